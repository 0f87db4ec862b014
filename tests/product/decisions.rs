use serde_json::json;

use crate::support::{Sandbox, assert_has};

const ADRS: &str = "\
//- adr/0004-dns.md
---
status: active
---
# 4. DNS
## Status
Superseded by [9. Hosts](0009-hosts.md)
## Decision
DNS: hosts end in dot internal. DNS is flat, and DNS is ours.
//- adr/0009-hosts.md
# 9. Hosts
## Status
Accepted
## Decision
One file of names.
//- adr/0015-zones.md
---
supersedes: ADR-9
---
# 15. Zones
## Status
Accepted
## Decision
A zone for each stack, which the long list of things that we run can look up by DNS when they need to.
//- adr/0016-mesh.md
---
status: proposed
supersedes: \"[[0015-zones]]\"
---
A mesh.
";

#[test]
fn a_replaced_decision_names_its_successor_and_ranks_under_it() {
    let sandbox = Sandbox::new(ADRS);
    let mut client = sandbox.serve();
    let label = "adr/0004-dns.md (superseded by adr/0009-hosts.md, and now by adr/0015-zones.md)";
    assert_has(&client.ok("vault_search", json!({ "query": "dot internal" })), &[label]);
    for ranked in [true, false] {
        assert_eq!(
            client.hits(json!({ "query": "dns", "ranked": ranked, "max_results": 1 })),
            ["adr/0015-zones.md"]
        );
    }
    assert_eq!(client.hits(json!({ "status_filter": "accepted" })), ["adr/0015-zones.md"]);
    assert_eq!(
        client.hits(json!({ "status_filter": "superseded" })),
        ["adr/0009-hosts.md", "adr/0004-dns.md"]
    );
    assert!(client.hits(json!({ "status_filter": "active" })).is_empty());
}

#[test]
fn a_read_says_what_the_shown_text_does_not() {
    let sandbox = Sandbox::new(ADRS);
    let mut client = sandbox.serve();
    client.ranked("dns");
    assert_eq!(client.ok("vault_query", json!({ "path": "0004-dns" })), sandbox.text("adr/0004-dns.md"));
    let part = client.ok("vault_query", json!({ "path": "0004-dns", "heading": "Decision" }));
    assert!(part.starts_with("[This note is superseded by adr/0009-hosts.md"), "{part}");
    assert_has(
        &client.ok("vault_query", json!({ "path": "adr/0009-hosts" })),
        &["superseded by adr/0015-zones.md"],
    );
    assert_eq!(
        sandbox.program(&["read", "0009-hosts"], &[]).output().unwrap().stdout,
        sandbox.text("adr/0009-hosts.md").as_bytes()
    );

    sandbox.put(".hiveprivate", "0015*");
    assert!(!client.ok("vault_query", json!({ "path": "adr/0009-hosts" })).contains("zones"));
}

#[test]
fn create_stamps_an_adrs_own_status() {
    let sandbox = Sandbox::new("");
    let create = json!({ "path": "n", "operation": "create", "doc_type": "adr", "content": "# Queue\n\n* Status: Proposed\n" });
    sandbox.serve().ok("vault_write", create);
    assert_has(&sandbox.text("n.md"), &["\nstatus: proposed\n"]);
}

#[test]
fn an_adr_that_is_accepted_later_retires_what_it_supersedes() {
    let sandbox = Sandbox::new("//- old.md\nFlat.\n");
    let mut client = sandbox.serve();
    let content = "# Zones\n## Status\nProposed\n\nSupersedes [old](old.md)\n";
    client.ok(
        "vault_write",
        json!({ "path": "new", "operation": "create", "doc_type": "adr", "content": content }),
    );
    assert!(client.hits(json!({ "status_filter": "superseded" })).is_empty());
    client.ok("vault_patch", json!({ "path": "new", "find": "Proposed", "replace": "Accepted" }));
    assert_eq!(client.hits(json!({ "status_filter": "superseded,proposed" })), ["old.md"]);
}
