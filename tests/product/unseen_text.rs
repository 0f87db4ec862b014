//! `replace` overwrites nothing that the client has seen only a part of.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

const HOUSE: &str = "# House\n\n## Roof\n\nThe tiles are sound.\n\n## People\n\nThe plumber is Ada.\n\nSee [[Index]].\n\n- [ ] Call her\n";

fn replace(path: &str, heading: Option<&str>) -> Value {
    json!({ "path": path, "operation": "replace", "heading": heading, "content": "New.\n" })
}

#[test]
fn any_part_that_a_reply_has_shown_is_a_partial_read() {
    let sandbox = Sandbox::new(&format!("//- House.md\n{HOUSE}//- Index.md\n![[House#Roof]]\n"));
    for (tool, arguments) in [
        ("vault_search", json!({ "query": "who is the plumber" })),
        ("vault_search", json!({ "query": "Ada", "use_regex": true })),
        ("vault_search", json!({ "tasks": "open" })),
        ("vault_query", json!({ "path": "House", "view": "outline" })),
        ("vault_query", json!({ "path": "Index", "view": "links" })),
        ("vault_query", json!({ "path": "Index", "expand": true })),
    ] {
        let mut client = sandbox.serve();
        assert_has(&client.ok(tool, arguments), &["House.md"]);
        assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
    }
    for (tool, arguments) in [
        ("vault_patch", json!({ "path": "House", "find": "The plumber is Adda.", "replace": "x" })),
        ("vault_patch", json!({ "path": "House", "find": "Ada", "replace": "Bo", "dry_run": true })),
        ("vault_patch", json!({ "find": "Ada", "replace": "Bo", "replace_all": true, "dry_run": true })),
        ("vault_query", json!({ "path": "House", "revision": "HEAD", "heading": "People" })),
    ] {
        let mut client = sandbox.serve();
        assert_has(&format!("{:?}", client.call(tool, arguments)), &["plumber"]);
        assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
    }
    let mut client = sandbox.serve();
    client.ok("vault_search", json!({ "query": "plumber" }));
    assert_has(&client.refused("vault_write", replace("House", Some("People"))), &["only part"]);
    client.ok("vault_write", replace("House", Some("Roof")));
}

#[test]
fn what_a_hook_has_shown_reaches_the_server_after_each_clear() {
    let path = "10_projects/shop/adr/labels.md";
    let more = "Each further rack of printers is checked by hand. ".repeat(40);
    let sandbox = Sandbox::shop(&format!(
        "//- {path}\n# Parcel labels\n\n## Decision\n\nParcel labels are printed at the packing station, on thermal paper.\n\n{more}\n"
    ));
    let code = sandbox.code_repo("shop", "");
    let mut server = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "first")]);
    for (id, source) in [("first", "startup"), ("second", "clear"), ("third", "clear")] {
        let mut session = sandbox.session(id, &code);
        session.variables.push(("CLAUDE_PID", "4711"));
        session.start(source);
    }
    assert_has(
        &sandbox.session("third", &code).prompt("print parcel labels at the packing station"),
        &["thermal paper"],
    );
    for heading in [None, Some("Decision")] {
        assert_has(&server.refused("vault_write", replace(path, heading)), &["only part"]);
    }
}
