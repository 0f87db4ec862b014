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

#[test]
fn a_days_name_is_in_the_language_of_the_existing_notes() {
    for (format, existing, wanted) in [
        ("YYYY-MM-DD dddd", &["2026-03-05 Donnerstag"][..], "2026-10-06 Dienstag"),
        ("YYYY/MM-MMMM/DD ddd", &["2026/03-März/05 Do."], "2026/10-Oktober/06 Di."),
        ("D MMMM YYYY", &["5 марта 2026"], "6 октября 2026"),
        ("dddd D MMM YYYY", &["jeudi 5 mars 2026"], "mardi 6 oct. 2026"),
        ("yyyy-MM-DD ddd", &["2026-03-05 Thu", "2026-10-06 Meeting"], "2026-10-06 Tue"),
        (
            "YYYY-MM-DD dddd",
            &["2026-03-05 Thursday", "2026-03-06 viernes", "2026-03-07 sábado"],
            "2026-10-06 martes",
        ),
    ] {
        let sandbox = Sandbox::without_git("");
        sandbox.put(".obsidian/daily-notes.json", json!({ "folder": "D", "format": format }).to_string());
        for name in existing {
            sandbox.put(&format!("D/{name}.md"), "Dentist\n");
        }
        let mut client = sandbox.serve();
        let mut write = |path| client.ok("vault_write", json!({ "path": path, "content": "Milk" }));
        assert_has(&write("daily:2026-03-05"), &[&format!("Updated D/{}.md", existing[0])]);
        assert_has(&write("daily:2026-10-06"), &[&format!("Created D/{wanted}.md")]);
    }
}

#[test]
fn a_weeks_note_follows_the_plugin_and_links_to_its_days() {
    let sandbox = Sandbox::without_git(
        "//- T/Week.md\n{{date}} [[{{monday}}]] {{sunday:D}}\n//- T/Day.md\n[[{{yesterday}}]]\n",
    );
    let daily = json!({ "enabled": true, "format": "DD.MM.YYYY", "template": "T/Day" });
    let set_format = |format| {
        let weekly = json!({ "enabled": true, "format": format, "folder": "W", "template": "T/Week" });
        sandbox.put(
            ".obsidian/plugins/periodic-notes/data.json",
            json!({ "daily": daily, "weekly": weekly }).to_string(),
        );
    };
    let mut client = sandbox.serve();
    let mut create = |path| client.ok("vault_write", json!({ "path": path, "operation": "create" }));
    set_format("gggg-[W]ww");
    create("weekly:2026-03-15");
    assert_eq!(sandbox.text("W/2026-W12.md"), "2026-W12 [[16.03.2026]] 15\n");
    set_format("GGGG-[W]WW");
    create("weekly:2026-03-15");
    assert_eq!(sandbox.text("W/2026-W11.md"), "2026-W11 [[09.03.2026]] 15\n");
    create("daily:2026-03-15");
    assert_eq!(sandbox.text("15.03.2026.md"), "[[14.03.2026]]\n");
}

#[test]
fn the_daily_folder_moves_only_once_the_settings_name_the_new_one() {
    let sandbox = Sandbox::new(
        "//- .obsidian/daily-notes.json\n{\"folder\": \"Log/Days\"}\n//- Log/Days/2026-03-16.md\nx\n",
    );
    let mut client = sandbox.serve();
    let arguments = json!({ "operation": "move", "path": "Log/", "to": "Journal" });
    assert_has(
        &client.refused("vault_write", arguments.clone()),
        &["daily notes in Log/Days", "Obsidian first"],
    );
    sandbox.put(".obsidian/daily-notes.json", r#"{"folder": "Journal/Days"}"#);
    client.ok("vault_write", arguments);
    assert_has(&client.append("daily:2026-03-16", "y"), &["Updated Journal/Days/2026-03-16.md"]);
}

#[test]
fn a_private_notes_name_does_not_show_in_the_language_of_another() {
    let sandbox = Sandbox::without_git(
        "//- .obsidian/daily-notes.json\n{\"format\": \"YYYY-MM-DD dddd\"}\n//- .hiveprivate\n2026-03-16*\n//- 2026-03-16 Montag.md\nx\n",
    );
    assert_has(&sandbox.serve().append("daily:2026-03-23", "y"), &["2026-03-23 Monday.md"]);
}
