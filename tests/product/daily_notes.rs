use serde_json::json;

use crate::support::{Sandbox, assert_has};

const VAULT: &str = r#"//- .obsidian/daily-notes.json
{ "folder": "/Days/", "format": "YYYY/DD.MM.YY", "template": "T/Day" }
//- .obsidian/templates.json
{ "folder": "T", "dateFormat": "D MMM" }
//- T/Day.md
---
day: {{date:YYYY-MM-DD}}
---
# {{date}}

## Log

## Mood
//- T/Book.md
# {{title}}
"#;

#[test]
fn a_days_note_starts_from_the_owners_template_once() {
    let sandbox = Sandbox::new(VAULT);
    let mut client = sandbox.serve();
    let mut log = |content| {
        client.ok("vault_write", json!({ "path": "daily:2020-03-01", "heading": "Log", "content": content }))
    };
    assert_has(&log("- one"), &["Created Days/2020/01.03.20.md from T/Day.md."]);
    assert_has(&log("- two"), &["Updated"]);
    assert_eq!(
        sandbox.committed("Days/2020/01.03.20.md"),
        "---\nday: 2020-03-01\n---\n# 1 Mar\n\n## Log\n- one\n- two\n\n## Mood\n"
    );
    assert_has(&client.ok("vault_query", json!({ "path": "daily:2020-03-01#Log" })), &["- two"]);
    assert_has(&client.refused("vault_query", json!({ "path": "daily:tomorrow" })), &["Note 'Days/20"]);
    assert_has(
        &client.refused("vault_write", json!({ "path": "daily:soon", "content": "x" })),
        &["names no day"],
    );
    client.refused("vault_write", json!({ "path": "daily:today", "heading": "Nowhere", "content": "x" }));
    assert_eq!(sandbox.git("ls-files Days").lines().count(), 1);
}

#[test]
fn periodic_notes_wins_while_it_is_on() {
    let sandbox = Sandbox::without_git(VAULT);
    let mut client = sandbox.serve();
    let daily = json!({ "enabled": true, "folder": "P", "format": "gggg-[W]ww-d", "template": "Gone" });
    sandbox
        .put(".obsidian/plugins/periodic-notes/data.json", format!("\u{feff}{}", json!({ "daily": daily })));
    let write = json!({ "path": "daily:2020-03-01", "content": "x" });
    assert_has(&client.ok("vault_write", write.clone()), &["Created P/2020-W10-0.md. The template"]);
    sandbox.put(".obsidian/community-plugins.json", "[]");
    assert_has(&client.ok("vault_write", write.clone()), &["Created Days/"]);
    sandbox.put(".hiveprivate", "Days/\n");
    assert!(!client.refused("vault_query", json!({ "path": "daily:today" })).contains("Days"));
    sandbox.put(".obsidian/daily-notes.json", "{");
    assert_has(&client.refused("vault_write", write), &["daily-notes.json is not valid JSON"]);
}

#[test]
fn a_new_note_starts_from_the_template_that_is_named() {
    let sandbox = Sandbox::without_git(VAULT);
    let mut client = sandbox.serve();
    client.ok("vault_write", json!({ "path": "Dune", "template": "Book" }));
    client.ok(
        "vault_write",
        json!({ "path": "Emma", "operation": "create", "template": "[[Book]]", "content": "Good." }),
    );
    assert_eq!([sandbox.text("Dune.md"), sandbox.text("Emma.md")], ["# Dune\n", "# Emma\nGood.\n"]);
    assert_has(
        &client.refused("vault_write", json!({ "path": "Dune", "template": "Book" })),
        &["already exists"],
    );
    assert_has(&client.refused("vault_write", json!({ "path": "Pulp", "template": "Bok" })), &["T/Book.md"]);
}

#[test]
fn content_sets_the_properties_of_a_template() {
    let sandbox = Sandbox::new("//- Film.md\n---\nkind: film\nrating:\n---\n<% tp.date.now() %>\n");
    let content = "---\nrating: 6\n---\nGood.";
    let reply =
        sandbox.serve().ok("vault_write", json!({ "path": "Heat", "template": "Film", "content": content }));
    assert!(reply.contains("Templater code was not run"), "{reply}");
    assert_eq!(sandbox.text("Heat.md"), "---\nkind: film\nrating: 6\n---\n<% tp.date.now() %>\nGood.\n");
}
