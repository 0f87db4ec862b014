use serde_json::json;

use crate::asking::rows;
use crate::support::{Sandbox, assert_has};

#[test]
fn tags_and_properties_count_each_note_once() {
    let sandbox = Sandbox::without_git(
        "//- a.md\n---\ntags: [WIP]\nRating: 7\nby: ['[[b]]']\n---\n#wip/draft `#code` #wip\nrating:: 8\n\
         //- Sub/b.md\n#wip/old #café\nrating:: high\n",
    );
    let mut client = sandbox.serve();
    let mut listed = |arguments| {
        rows(&client.ok("vault_list", arguments))
            .iter()
            .map(|row| row.join(" "))
            .collect::<Vec<_>>()
            .join("; ")
    };
    assert_eq!(listed(json!({ "view": "tags" })), "wip 2; café 1; wip/draft 1; wip/old 1");
    assert_eq!(listed(json!({ "view": "tags", "pattern": "wip/*", "offset": 1 })), "wip/old 1");
    assert_eq!(listed(json!({ "view": "tags", "path": "Sub" })), "café 1; wip 1; wip/old 1");
    assert_eq!(
        listed(json!({ "view": "properties" })),
        "rating 2 number, string; by 1 list of links; tags 1 list"
    );
    assert_has(&sandbox.run(&["list", "--view", "tags", "--json"], &[]).1, &["\"notes\": 2"]);
}

#[test]
fn a_long_listing_goes_on_at_its_offset() {
    let sandbox = Sandbox::without_git(
        &(1000..1400).map(|n| format!("//- f/{n}{}.md\n", "x".repeat(100))).collect::<String>(),
    );
    let mut client = sandbox.serve();
    let first = client.ok("vault_list", json!({ "path": "f" }));
    let offset = first.rsplit_once("offset=").unwrap().1.trim_end_matches(']');
    let both = first.clone() + &client.ok("vault_list", json!({ "path": "f", "offset": offset }));
    assert_eq!(both.matches("- f/").count(), 400);
}

#[test]
fn an_orphan_is_a_note_that_nothing_links_to() {
    let sandbox = Sandbox::without_git(
        "//- hub.md\n[[leaf]] %% [[lonely]] %%\n//- leaf.md\n//- lonely.md\n[[lonely]] [[nowhere]]\n//- 10_projects/shop/00-context.md\n\
         //- .hiveignore\nexcluded.md\n//- excluded.md\n[[cited]]\n//- cited.md\n",
    );
    let report = sandbox.serve().ok("vault_health", json!({ "checks": ["orphans"] }));
    let found: Vec<_> = report.lines().filter(|line| line.contains("Orphan")).collect();
    assert_eq!(
        found,
        [
            "[warning] lonely.md:1: Orphan: no links to it or from it",
            "[warning] hub.md:1: Orphan: nothing links to it"
        ]
    );
}

#[test]
fn similar_notes_share_the_rare_words() {
    let others: String = (0..8).map(|n| format!("//- other{n}.md\nA meeting about the budget.\n")).collect();
    let sandbox = Sandbox::without_git(&format!(
        "//- a.md\nSourdough starter meeting: rye flour, budget.\n//- b.md\nFeed the starter rye.\n//- alone.md\nQuokka\n{others}"
    ));
    let mut client = sandbox.serve();
    let reply = client.ok("vault_query", json!({ "path": "a", "view": "similar" }));
    assert!(reply.contains("first)\n### b.md") && !reply.contains("### a.md"), "{reply}");
    assert_has(&client.ok("vault_query", json!({ "path": "alone", "view": "similar" })), &["No other note"]);
}

#[test]
fn a_template_is_no_orphan() {
    let sandbox =
        Sandbox::new("//- .obsidian/templates.json\n{\"folder\": \"T\"}\n//- T/Book.md\n//- alone.md\n");
    let report = sandbox.serve().ok("vault_health", json!({ "checks": ["orphans"] }));
    assert!(report.contains("alone.md") && !report.contains("Book"), "{report}");
}
