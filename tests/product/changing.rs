use serde_json::json;

use crate::support::{Sandbox, TASKS, assert_has, has_mode, set_mode, symlink};

#[test]
fn an_edit_keeps_the_bom_the_line_endings_and_the_mode() {
    let sandbox = Sandbox::new("//- n.md\n\u{feff}---\r\nid: n\r\n---\r\n## A\r\nbreak  \r\n\r\n## B\r\nend");
    set_mode(sandbox.vault.join("n.md"), 0o640);
    let mut client = sandbox.serve();
    client.ok("vault_write", json!({ "path": "n", "heading": "a", "content": "one\ntwo" }));
    client.append("n", "last");
    client.ok(
        "vault_patch",
        json!({ "path": "n", "find": "one two", "replace": "$1\n$&", "set_properties": "status: done" }),
    );
    assert_eq!(
        sandbox.text("n.md"),
        "\u{feff}---\r\nid: n\r\nstatus: done\r\n---\r\n## A\r\nbreak  \r\n$1\r\n$&\r\n\r\n## B\r\nend\r\nlast\r\n"
    );
    assert!(has_mode(sandbox.vault.join("n.md"), 0o640));
}

#[test]
fn new_notes_get_frontmatter_in_a_scope_and_replace_keeps_it() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_write", json!({ "project": "work:new", "section": "context", "operation": "create", "content": "# New\n" })), &["Created 50_work/new/00-context.md"]);
    client.ok(
        "vault_write",
        json!({ "project": "new", "path": "2026, a plan", "doc_type": "a: b", "content": "x" }),
    );
    client.ok("vault_write", json!({ "project": "new", "path": "2026, a plan", "operation": "replace", "content": "---\n## Rule\n---\n" }));
    let text = sandbox.text("50_work/new/2026, a plan.md");
    assert!(
        text.starts_with("---\nid: \"2026, a plan\"\ntype: \"a: b\"\nstatus: active\ncreated: \"20")
            && text.ends_with("\"\n---\n---\n## Rule\n---\n"),
        "{text}"
    );
    client.append("Plain", "x");
    assert_eq!(sandbox.text("Plain.md"), "x\n");
}

#[test]
fn a_refused_change_says_why_and_changes_nothing() {
    let sandbox =
        Sandbox::shop("//- Re\u{301}sume\u{301}.md\nx\n//- C.md\nx\n//- pic.png\nx\n//- locked.md\nx\n");
    set_mode(sandbox.vault.join("locked.md"), 0o444);
    symlink("C.md", sandbox.vault.join("alias.md")).unwrap();
    let adr = "10_projects/shop/adr/database.md";
    let writes = [
        (json!({ "path": "résumé", "operation": "create", "content": "x" }), "already exists"),
        (json!({ "project": "nope", "section": "tasks", "content": "x" }), "Project 'nope' not found"),
        (json!({ "project": "shop", "path": "adr/databse", "operation": "append", "content": "x" }), adr),
        (json!({ "path": "database", "content": "x" }), adr),
        (json!({ "path": "a?.md", "content": "x" }), "cannot hold"),
        (json!({ "path": "aux/n.md", "content": "x" }), "device"),
        (json!({ "path": "pic.exe", "operation": "delete" }), "not a Markdown note"),
        (json!({ "path": "C#", "operation": "delete" }), "not found"),
        (json!({ "path": "alias.md", "operation": "delete" }), "symbolic link"),
        (json!({ "path": "locked", "content": "x" }), "read-only"),
        (json!({ "path": TASKS, "operation": "restore", "heading": "Tasks" }), "`heading`"),
        (json!({ "path": TASKS, "operation": "replace" }), "`content` is missing"),
        (json!({ "path": TASKS, "heading": "Nope", "content": "x" }), "L1 Tasks"),
        (json!({ "path": TASKS, "operation": "move", "to": "c" }), "already exists"),
        (json!({ "path": TASKS, "operation": "restore", "revision": "--all" }), "not found"),
        (json!({ "path": TASKS, "content": "x".repeat((10 << 20) + 1) }), "10 MB"),
    ];
    let patches = [
        (json!({ "path": adr, "find": "o", "replace": "x" }), "Ambiguous"),
        (json!({ "path": adr, "find": "We chose Postgress", "replace": "x" }), "We chose Postgres rather"),
        (json!({ "path": adr, "find": "Mongo" }), "`replace` is missing"),
        (json!({ "path": adr, "find": "adr-1", "replace": "a: b" }), "frontmatter invalid"),
        (json!({ "path": adr, "find": "---\nid", "replace": "id" }), "frontmatter invalid"),
        (json!({ "path": adr, "set_properties": "a: [" }), "not valid YAML"),
        (
            json!({ "path": adr, "patches": [{ "find": "Mongo", "replace": "x" }, { "find": "absent", "replace": "" }] }),
            "patch 2 of 2",
        ),
        (
            json!({ "path": adr, "patches": vec![json!({ "find": "Mongo", "replace": "Mongo" }); 101] }),
            "limit of 100",
        ),
    ];
    let mut client = sandbox.serve();
    for (tool, (arguments, cause)) in
        writes.map(|case| ("vault_write", case)).into_iter().chain(patches.map(|case| ("vault_patch", case)))
    {
        assert_has(&client.refused(tool, arguments), &[cause]);
    }
    assert_has(
        &sandbox
            .serve_with(&[("HIVE_READ_ONLY", "true")])
            .refused("vault_write", json!({ "path": TASKS, "content": "x" })),
        &["HIVE_READ_ONLY"],
    );
    assert_eq!(
        (sandbox.git("status --porcelain"), sandbox.git("log --format=%s")),
        ("?? alias.md\n".to_owned(), "start\n".to_owned())
    );
}

#[test]
fn replace_never_overwrites_what_its_client_has_not_seen() {
    let original = "---\nid: n\n---\nfirst\n## A\na\n## B\nb\n";
    let replace = |heading: Option<&str>| json!({ "path": "n", "operation": "replace", "heading": heading, "content": "new\n" });
    let read = |window: serde_json::Value| {
        let mut arguments = window;
        arguments["path"] = "n".into();
        arguments
    };
    let edited = original.replace("\nb\n", "\nb\ntyped\n");
    let shortened = original.replace("first\n", "");
    // What is read, what someone else then saves, the heading that is replaced, and whether that is allowed.
    let cases = [
        (vec![], edited.as_str(), None, true),
        (vec![json!({})], original, None, true),
        (vec![json!({})], &edited, None, false),
        (vec![json!({})], &edited, Some("A"), true),
        (vec![json!({})], &edited, Some("B"), false),
        (vec![json!({})], &shortened, None, false),
        (vec![json!({})], "", None, false),
        (vec![json!({ "heading": "A" })], original, None, false),
        (vec![json!({ "heading": "A" })], original, Some("A"), true),
        (vec![json!({ "max_lines": 5 })], original, Some("A"), false),
        (vec![json!({ "max_lines": 5 }), json!({ "offset": 6 })], original, None, true),
    ];
    for (number, (windows, saved, heading, is_allowed)) in cases.into_iter().enumerate() {
        let sandbox = Sandbox::without_git(&format!("//- n.md\n{original}"));
        let mut client = sandbox.serve();
        for window in windows {
            client.ok("vault_query", read(window));
        }
        sandbox.put("n.md", saved);
        if heading.is_none() {
            client.append("n", "its own append is no read");
        }
        assert_eq!(
            client.call("vault_write", replace(heading)).unwrap().is_ok(),
            is_allowed,
            "case {number}"
        );
        client.ok("vault_query", read(json!({})));
        client.ok("vault_write", replace(heading));
    }
}

#[test]
fn a_lesson_is_recorded_once_and_a_similar_one_is_named() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    let lesson = |title, solution| json!({ "project": "shop", "title": title, "context": "c", "problem": "p", "solution": solution, "tags": "one, #two" });
    assert_has(&client.ok("capture_lesson", lesson("Clocks", "s")), &["Lesson captured"]);
    assert!(
        sandbox.committed("10_projects/shop/90-lessons.md").ends_with(
            "] Clocks\n**Context:** c\n**Problem:** p\n**Solution:** s\n**Tags:** `#one` `#two`\n"
        )
    );
    assert_has(&client.ok("capture_lesson", lesson("clocks  DRIFT", "s")), &["already exists"]);
    assert_has(
        &client.ok("capture_lesson", lesson("A webhook arrives twice", "deduplicate by the event id")),
        &["very similar to '[2026-02-01] Webhooks"],
    );
    assert_has(&client.ok("capture_lesson", lesson("Leak", "x</parameter>")), &["POSSIBLE_CORRUPTION"]);
}

#[test]
fn one_clients_changes_land_in_the_order_they_were_sent() {
    let sandbox = Sandbox::new("");
    let mut client = sandbox.serve();
    let sent: Vec<_> = (0..20)
        .map(|number| client.begin("vault_write", json!({ "path": "n.md", "content": number })))
        .collect();
    for id in sent {
        assert_has(&client.finish(id).unwrap().unwrap(), &["\"committed\": true"]);
    }
    assert_eq!(sandbox.committed("n.md"), (0..20).map(|number| format!("{number}\n")).collect::<String>());
}

#[test]
fn a_briefing_counts_as_reading_what_it_shows() {
    let sandbox = Sandbox::without_git(
        "//- p/context.md\n# P\n## Aim\nshort\n//- p/tasks.md\n# Tasks\nAsk first.\n- [x] old\n- [ ] one\n",
    );
    let mut client = sandbox.serve();
    let replace =
        |section| json!({ "project": "p", "section": section, "operation": "replace", "content": "mine" });
    client.ok("session_briefing", json!({ "project": "p" }));
    sandbox.serve().append("p/context.md", "theirs");
    assert_has(&client.refused("vault_write", replace("context")), &["has changed"]);
    assert_has(&client.refused("vault_write", replace("tasks")), &["only part"]);
    client.ok("session_briefing", json!({ "project": "p" }));
    client.ok("vault_write", replace("context"));
}

#[test]
fn a_name_with_unusual_spaces_gets_no_twin() {
    let sandbox =
        Sandbox::without_git("//- Call 9.15\u{202f}AM.md\nx\n//-  lead.md\nx\n//- n.md\n[[Call 9.15 AM]]\n");
    let mut client = sandbox.serve();
    for path in ["Call 9.15 AM.md", " lead.md", "lead.md"] {
        assert_has(&client.append(path, "y"), &["Updated"]);
    }
    assert_eq!([sandbox.text("Call 9.15\u{202f}AM.md"), sandbox.text(" lead.md")], ["x\ny\n", "x\ny\ny\n"]);
    assert_has(&client.ok("vault_health", json!({ "checks": ["links"] })), &["No issues"]);
}

#[test]
fn a_note_outside_the_project_is_not_overwritten_unseen() {
    let sandbox = Sandbox::shop("//- README.md\nthe vault's own\n");
    let mut client = sandbox.serve();
    let in_shop = |mut arguments: serde_json::Value| {
        arguments["project"] = "shop".into();
        arguments
    };
    let replace = in_shop(json!({ "path": "README.md", "operation": "replace", "content": "new\n" }));
    let delete = in_shop(json!({ "path": "README.md", "operation": "delete" }));
    for blind in
        [replace.clone(), delete, in_shop(json!({ "path": "README", "operation": "move", "to": "x" }))]
    {
        assert_has(&client.refused("vault_write", blind), &["README.md is outside it"]);
    }
    assert_eq!(sandbox.text("README.md"), "the vault's own\n");

    let climbing = in_shop(json!({ "path": "../blog/00-context.md", "operation": "delete" }));
    assert_has(&client.refused("vault_write", climbing), &["is outside it"]);
    let printed = in_shop(json!({ "path": "10_projects/blog/00-context.md", "operation": "delete" }));
    assert_has(&client.ok("vault_write", printed), &["00-context.md is outside the project shop."]);
    let patch = in_shop(json!({ "path": "README.md", "find": "own", "replace": "very own" }));
    assert_has(&client.ok("vault_patch", patch), &["README.md is outside the project shop."]);
    client.ok("vault_query", json!({ "path": "README.md" }));
    assert_has(&client.ok("vault_write", replace), &["README.md is outside the project shop."]);
}

#[test]
fn delete_with_a_heading_removes_that_part_alone() {
    let plan =
        "# Plan\r\n\r\n## Old ideas\r\nx\r\n### Older\r\ny\r\n\r\n## Next\r\nz\r\n\r\n## Last\r\nw\r\n";
    let sandbox =
        Sandbox::new(&format!("//- n.md\n{plan}//- board.md\n## A\n- a\n## B\n- b\n\n%% settings %%\n"));
    let mut client = sandbox.serve();
    let delete =
        |path: &str, heading: &str| json!({ "path": path, "operation": "delete", "heading": heading });
    assert_has(&client.refused("vault_write", delete("n", "Old")), &["only part of", "L3 Plan > Old ideas"]);
    assert_eq!(sandbox.text("n.md"), plan);
    assert_has(
        &client.ok("vault_write", delete("n", "old ideas")),
        &["Deleted 'Old ideas'", "subheadings Older"],
    );
    client.ok("vault_write", delete("n", "## Last"));
    assert_eq!(sandbox.committed("n.md"), "# Plan\r\n\r\n## Next\r\nz\r\n");
    client.ok("vault_write", json!({ "path": "n", "operation": "restore" }));
    assert!(sandbox.text("n.md").ends_with("z\r\n\r\n## Last\r\nw\r\n"));
    client.ok("vault_write", delete("board", "B"));
    assert_eq!(sandbox.text("board.md"), "## A\n- a\n\n%% settings %%\n");
}

#[test]
fn a_prepend_lands_under_the_frontmatter_or_the_heading_and_swallows_nothing() {
    let sandbox = Sandbox::without_git("");
    let mut client = sandbox.serve();
    for (before, heading, content, after) in [
        ("---\r\na: 1\r\n---\r\n\r\n- old\r\n", "", "- new", "---\r\na: 1\r\n---\r\n\r\n- new\r\n- old\r\n"),
        ("---\na: 1\n---", "", "New", "---\na: 1\n---\nNew\n"),
        ("Prose.\n", "", "- item", "- item\n\nProse.\n"),
        ("# A\n\nOld\n# B\n", "A", "New", "# A\n\nNew\nOld\n# B\n"),
        ("# A\n# B", "A", "New", "# A\nNew\n# B"),
    ] {
        sandbox.put("a.md", before);
        client.ok(
            "vault_write",
            json!({ "path": "a", "operation": "prepend", "heading": heading, "content": content }),
        );
        assert_eq!(sandbox.text("a.md"), after);
    }
    client.refused("vault_write", json!({ "path": "a", "operation": "prepend", "content": "```\nopen" }));
}
