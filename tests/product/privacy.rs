use serde_json::json;

use crate::support::{Sandbox, assert_has};

#[test]
fn a_change_to_the_rules_holds_from_the_next_call() {
    let sandbox =
        Sandbox::shop("//- Diary/Monday.md\nOur universe of postgres.\n//- school.md\nA university.\n");
    let mut client = sandbox.serve();
    assert!(client.ranked("postgres").contains(&"Diary/Monday.md".to_owned()));
    client.ok("session_briefing", json!({ "project": "blog" }));
    sandbox.put(".hiveprivate", "\u{feff}diary/*\r\nblog/\r\n");
    assert_eq!(client.ranked("postgres"), ["10_projects/shop/adr/database.md"]);
    assert!(!client.ok("vault_search", json!({ "query": "univrese" })).contains("universe"));
    for (tool, arguments) in [("vault_list", json!({})), ("vault_health", json!({ "include_usage": true }))] {
        let reply = client.ok(tool, arguments);
        assert!(!reply.contains("Diary") && !reply.contains("blog"), "{reply}");
    }
    sandbox.put(".hiveprivate", "");
    assert_has(&client.ok("vault_query", json!({ "path": "Monday" })), &["universe"]);
}

#[test]
fn rules_that_cannot_be_read_close_the_vault() {
    let sandbox = Sandbox::shop("");
    let (mut client, file) = (sandbox.serve(), sandbox.vault.join(".hiveprivate"));
    let mut assert_closed = |reason: &str| {
        for (tool, arguments) in [
            ("vault_query", json!({ "project": "shop" })),
            ("vault_search", json!({ "query": "postgres" })),
            ("vault_write", json!({ "path": "n", "content": "x" })),
        ] {
            assert_has(&client.refused(tool, arguments), &[".hiveprivate cannot be read", reason]);
        }
        assert_has(&sandbox.run(&["index"], &[]).1, &[".hiveprivate cannot be read"]);
    };
    sandbox.put(".hiveprivate", b"Tageb\xfccher/\n");
    assert_closed("not UTF-8");
    sandbox.put(".hiveprivate", "a\n[z-a]\n");
    assert_closed("line 2");
    std::fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("nowhere", &file).unwrap();
    assert_closed("no such file");
    std::fs::remove_file(&file).unwrap();
    std::fs::create_dir(&file).unwrap();
    assert_closed("not a regular file");
}

#[test]
fn a_move_keeps_private_links_working_but_never_crosses_the_line() {
    let sandbox =
        Sandbox::new("//- .hiveprivate\nDiary/\n//- Diary/Day.md\n[[Plan]]\n//- Plan.md\n[[Day]]\n");
    let mut client = sandbox.serve();
    let move_to = |from: &str, to: &str| json!({ "path": from, "operation": "move", "to": to });
    let reply = client.ok("vault_write", move_to("Plan", "Roadmap"));
    assert!(reply.starts_with("Moved Plan.md → Roadmap.md.\n{\"committed\": true"), "{reply}");
    assert_eq!(sandbox.committed("Diary/Day.md"), "[[Roadmap]]\n");
    assert_has(&client.refused("vault_write", move_to("Roadmap", "diary/")), &["closed that path"]);
    assert_has(&client.refused("vault_write", move_to("Diary/Day", "Day")), &["not found"]);
    let mut write = |path: &str| client.refused("vault_write", json!({ "path": path, "content": "x" }));
    assert_eq!(write("Diary/Day"), write("Diary/Night"));

    sandbox.put("Diary/Day.md", b"[[Roadmap]] \xff");
    assert!(!client.refused("vault_write", move_to("Roadmap", "Plan")).contains("Day"));
}

#[test]
fn a_private_name_does_not_hide_its_public_namesake() {
    let sandbox = Sandbox::shop("//- .hiveprivate\n/*\n!/10_projects/\n//- database.md\nPrivate.\n");
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_query", json!({ "path": "database" })), &["Postgres"]);
    assert_has(&client.ok("vault_list", json!({})), &["projects/shop"]);
}

#[test]
fn a_note_that_was_moved_into_the_private_part_leaves_no_past() {
    let sandbox = Sandbox::new(
        "//- .hiveprivate\nDiary/\n//- p/a.md\nBiopsy one\n//- p/b.md\nBiopsy two\n//- p/gone.md\nPlain\n",
    );
    let mut client = sandbox.serve();
    client.append("p/a.md", "Biopsy again");
    sandbox.put("Diary/keep.md", "");
    sandbox.git("mv p/a.md Diary/first.md");
    sandbox.git("rm -q p/gone.md");
    sandbox.git("commit -qm Hide-the-Biopsy");
    sandbox.put("Diary/first.md", "Rewritten since.");
    std::fs::rename(sandbox.vault.join("p/b.md"), sandbox.vault.join("Diary/second.md")).unwrap();

    for path in ["p/a.md", "a", "p/b.md", "b", "Diary/first.md"] {
        for more in [
            json!({ "view": "history" }),
            json!({ "view": "diff" }),
            json!({ "revision": "HEAD~1" }),
            json!({ "revision": "today" }),
        ] {
            let mut arguments = more;
            arguments["path"] = path.into();
            client.refused("vault_query", arguments);
        }
        client.refused("vault_write", json!({ "path": path, "operation": "restore", "revision": "HEAD~1" }));
    }
    client.refused("vault_query", json!({ "path": "p/", "revision": "HEAD~1" }));
    client.refused("vault_query", json!({ "path": "p/gone", "revision": "HEAD^{/Biopsy}~1" }));
    let history = client.ok("vault_query", json!({ "path": "gone", "view": "history" }));
    assert_has(&history, &["Owner: changes (deleted)"]);
    assert!(!client.ok("session_briefing", json!({ "project": "p" })).contains("a.md"));

    client.ok("vault_write", json!({ "path": "p/a.md", "operation": "create", "content": "New\n" }));
    assert_eq!(client.ok("vault_query", json!({ "path": "p/a", "view": "history" })).lines().count(), 1);
    client.refused("vault_query", json!({ "path": "p/a", "revision": "HEAD~2" }));
}
