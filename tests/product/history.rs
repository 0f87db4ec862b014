use serde_json::json;

use crate::support::{Sandbox, assert_has, has_mode, set_mode};

#[test]
fn restore_steps_back_and_can_itself_be_undone() {
    for sandbox in [Sandbox::new, Sandbox::without_git].map(|make| make("//- n.md\none\n")) {
        let mut client = sandbox.serve();
        sandbox.put("n.md", "typed by hand\n");
        client.append("n", "appended");
        let mut restore = || {
            client.ok("vault_write", json!({ "path": "n", "operation": "restore" }));
            sandbox.text("n.md")
        };
        assert_eq!(
            [restore(), restore(), restore()],
            ["typed by hand\n", "typed by hand\nappended\n", "typed by hand\n"]
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn a_deleted_note_comes_back_by_the_name_that_deleted_it() {
    let notes = [
        ("Why?.md", json!({ "path": "Why?" })),
        ("Cafe\u{301}.md", json!({ "path": "café" })),
        ("p/tasks.md", json!({ "project": "p", "section": "tasks" })),
    ];
    for (sandbox, is_committed) in
        [(Sandbox::new(""), true), (Sandbox::new(""), false), (Sandbox::without_git(""), false)]
    {
        let mut client = sandbox.serve();
        for (path, mut arguments) in notes.clone() {
            sandbox.put(path, b"only \xff copy");
            is_committed.then(|| client.ok("vault_commit", json!({})));
            for operation in ["delete", "restore"] {
                arguments["operation"] = operation.into();
                client.ok("vault_write", arguments.clone());
                assert_eq!(
                    std::fs::read(sandbox.vault.join(path)).ok().as_deref(),
                    (operation == "restore").then_some(&b"only \xff copy"[..])
                );
            }
        }
    }
}

#[test]
fn history_diff_and_revisions_follow_renames() {
    let sandbox = Sandbox::new("//- a.md\nfirst\n");
    sandbox.git("mv a.md b.md");
    sandbox.git("commit -qm renamed");
    let mut client = sandbox.serve();
    client.ok("vault_write", json!({ "path": "b", "operation": "move", "to": "c" }));
    sandbox.put("c.md", "never committed\n");
    client.ok("vault_write", json!({ "path": "c", "operation": "replace", "content": "last\n" }));
    let history = client.ok("vault_query", json!({ "path": "c", "view": "history" }));
    let texts: Vec<_> = history
        .lines()
        .map(|row| client.ok("vault_query", json!({ "path": "c", "revision": row.split(' ').nth(1) })))
        .collect();
    assert_eq!(texts, ["last\n", "never committed\n", "first\n", "first\n", "first\n"], "{history}");
    assert!(history.ends_with("Owner: start (as a.md)"));
    assert_has(
        &client.ok("vault_query", json!({ "path": "c", "view": "diff" })),
        &["-never committed\n+last"],
    );
    assert_has(
        &client.ok("vault_query", json!({ "path": "c", "view": "diff", "revision": "HEAD~3" })),
        &["-first\n+last"],
    );
    assert_has(
        &client.ok("vault_query", json!({ "path": "c", "view": "history", "max_lines": 2 })),
        &["truncated", "offset=3"],
    );
}

#[test]
fn restore_after_a_move_breaks_no_link_and_says_what_it_undid() {
    let sandbox = Sandbox::new("//- a/linking.md\n[s](../s.md)\n//- s.md\none\n");
    let mut client = sandbox.serve();
    let restore = |path| json!({ "path": path, "operation": "restore" });
    client.ok("vault_write", json!({ "path": "a/linking", "operation": "move", "to": "b/c/linking" }));
    assert_has(&client.refused("vault_write", restore("b/c/linking")), &["move from a/linking.md"]);
    client.append("s", "two");
    client.ok("vault_write", json!({ "path": "s", "operation": "move", "to": "t" }));
    assert_has(&client.ok("vault_write", restore("t")), &["It was s.md then"]);
    assert_eq!(sandbox.text("t.md"), "one\n");
}

#[test]
fn displaced_text_is_found_after_the_vault_is_renamed() {
    // A repository of its own, no repository, and a folder of a larger one.
    for (sandbox, inner) in
        [(Sandbox::new(""), ""), (Sandbox::without_git(""), ""), (Sandbox::new(""), "notes")]
    {
        std::fs::create_dir_all(sandbox.vault.join(inner)).unwrap();
        let mut folder = sandbox.vault.join(inner).canonicalize().unwrap();
        let call = |folder: &std::path::Path, operation| {
            let mut client = sandbox.serve_with(&[("VAULT_PATH", folder.to_str().unwrap())]);
            client.ok("vault_write", json!({ "path": "draft", "operation": operation }));
        };
        std::fs::write(folder.join("draft.md"), "only copy\n").unwrap();
        call(&folder, "delete");
        for name in ["second", "third"] {
            std::fs::rename(&folder, folder.with_file_name(name)).unwrap();
            folder.set_file_name(name);
            sandbox.serve_with(&[("VAULT_PATH", folder.to_str().unwrap())]).append("other.md", "x");
        }
        call(&folder, "restore");
        assert_eq!(std::fs::read_to_string(folder.join("draft.md")).unwrap(), "only copy\n");
    }
}

#[test]
fn a_restored_note_has_the_mode_that_it_had() {
    let sandbox = Sandbox::new("//- diary.md\nprivate\n");
    let (mut client, file) = (sandbox.serve(), sandbox.vault.join("diary.md"));
    set_mode(&file, 0o600);
    for operation in ["delete", "restore"] {
        client.ok("vault_write", json!({ "path": "diary", "operation": operation }));
    }
    assert!(has_mode(&file, 0o600));
}

#[test]
fn restore_undoes_the_clients_own_change_and_keeps_the_others() {
    for sandbox in [Sandbox::new, Sandbox::without_git].map(|make| make("//- n.md\n- one\n")) {
        let (mut mine, mut theirs) = (sandbox.serve(), sandbox.serve());
        let restore = json!({ "path": "n", "operation": "restore" });
        mine.append("n", "- mistake");
        theirs.append("n", "- real work");
        assert_has(&mine.ok("vault_write", restore.clone()), &["Restored n.md", "is kept"]);
        assert_eq!(sandbox.text("n.md"), "- one\n- real work\n");

        mine.ok("vault_patch", json!({ "path": "n", "find": "one", "replace": "mine" }));
        theirs.ok("vault_patch", json!({ "path": "n", "find": "mine", "replace": "theirs" }));
        assert_has(
            &mine.refused("vault_write", restore.clone()),
            &["You wrote:\n  - mine\nNow:\n  - theirs"],
        );
        theirs.ok("vault_write", json!({ "path": "n", "operation": "delete" }));
        assert_has(&mine.refused("vault_write", restore.clone()), &["someone else has deleted", "revision="]);

        // A client that has changed nothing undoes the last change.
        sandbox.serve().ok("vault_write", restore);
        assert_eq!(sandbox.text("n.md"), "- theirs\n- real work\n");
    }
}

#[test]
fn restore_knows_the_sessions_own_change_after_a_restart_and_says_whose_another_was() {
    let makers =
        [(Sandbox::new as fn(&str) -> Sandbox, true), (Sandbox::new, false), (Sandbox::without_git, true)];
    for (make, commit) in makers {
        let sandbox = make("//- n.md\n- one\n- two");
        let call = |session: &str, tool: &str, mut arguments: serde_json::Value| {
            (arguments["path"], arguments["commit"]) = ("n".into(), commit.into());
            sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", session)]).ok(tool, arguments)
        };
        call("anna", "vault_patch", json!({ "find": "one", "replace": "mistake" }));
        call("bob", "vault_write", json!({ "content": "- real work" }));
        call("anna", "vault_write", json!({ "operation": "restore" }));
        assert_eq!(sandbox.text("n.md"), "- one\n- two\n- real work\n");
        assert_has(
            &call("carl", "vault_write", json!({ "operation": "restore" })),
            &["a change by test, session anna"],
        );
        call("bob", "vault_write", json!({ "operation": "restore" }));
        assert_eq!(sandbox.text("n.md"), "- mistake\n- two");
    }
}

#[test]
fn restoring_what_is_undone_already_touches_no_other_change() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let (mut mine, restore) = (sandbox.serve(), json!({ "path": "n", "operation": "restore" }));
    mine.append("n", "mistake");
    sandbox.git("revert --no-edit HEAD");
    assert_has(&mine.refused("vault_write", restore.clone()), &["undone already"]);
    assert_has(&sandbox.serve().ok("vault_write", restore), &["a change that Owner committed"]);
}

#[test]
fn the_clients_own_change_is_found_after_someone_elses_move() {
    let sandbox = Sandbox::new("//- a.md\n- one\n");
    let (mut mine, mut theirs) = (sandbox.serve(), sandbox.serve());
    mine.append("a", "- mistake");
    theirs.ok("vault_write", json!({ "path": "a", "operation": "move", "to": "b" }));
    theirs.append("b", "- real work");
    mine.ok("vault_write", json!({ "path": "b", "operation": "restore" }));
    assert_eq!(sandbox.text("b.md"), "- one\n- real work\n");
}

#[test]
fn restoring_a_revision_counts_the_changes_that_it_removes() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let mut client = sandbox.serve();
    client.append("other", "x");
    let then = sandbox.git("rev-parse HEAD");
    client.append("n", "two");
    client.ok("vault_write", json!({ "path": "n", "content": "three", "commit": false }));
    client.append("n", "four");
    let restore = json!({ "path": "n", "operation": "restore", "revision": then.trim() });
    assert_has(&client.ok("vault_write", restore), &["That removed 3 later changes."]);
    assert_eq!(sandbox.text("n.md"), "one\n");
}

#[test]
fn restore_breaks_no_link_and_writes_into_no_other_note() {
    let sandbox = Sandbox::new("//- a.md\n[[b]]\n//- b.md\nx\n//- c.md\n[[b]]\n//- m.md\nalpha\n");
    let (mut mine, mut theirs) = (sandbox.serve(), sandbox.serve());
    let restore = |path| json!({ "path": path, "operation": "restore" });
    mine.append("a", "mistake");
    mine.ok("vault_write", json!({ "path": "b", "operation": "move", "to": "new" }));
    mine.ok("vault_write", restore("a"));
    assert_has(&mine.refused("vault_write", restore("c")), &["follow the move to new.md"]);
    assert_eq!([sandbox.text("a.md"), sandbox.text("c.md")], ["[[new]]\n"; 2]);

    theirs.ok("vault_write", json!({ "path": "m", "operation": "move", "to": "old" }));
    mine.append("m.md", "x\nsecret\ny");
    mine.ok("vault_patch", json!({ "path": "m", "find": "secret\n", "replace": "" }));
    assert_has(&mine.refused("vault_write", restore("old")), &["no earlier version"]);

    sandbox.put("new.md", "typed\n");
    assert_has(&theirs.ok("vault_write", restore("new")), &["an edit which git did not have"]);
}

fn commit_on(sandbox: &Sandbox, time: &str) {
    sandbox.git("add -A");
    let mut git = sandbox.command("git");
    git.current_dir(&sandbox.vault).env("GIT_COMMITTER_DATE", time).args(["commit", "-qm", "by hand"]);
    assert!(git.status().unwrap().success());
}

#[test]
fn a_date_is_the_note_at_the_end_of_that_day_in_the_users_zone() {
    let sandbox = Sandbox::new("");
    sandbox.put("old.md", "Cache\nRedis\n");
    commit_on(&sandbox, "2020-01-10T12:00:00+09:00");
    sandbox.git("mv old.md n.md");
    commit_on(&sandbox, "2020-02-01T12:00:00+09:00");
    sandbox.put("n.md", "Cache\nValkey\n");
    commit_on(&sandbox, "2020-03-16T00:00:00+09:00");
    sandbox.put("n.md", "Cache\nPostgres\n");
    let mut client = sandbox.serve_with(&[("TZ", "JST-9")]);
    let on = |day: &str| json!({ "path": "n", "revision": day });
    for (day, store) in
        [("2020-01-10", "Redis"), ("2020-03-15", "Redis"), ("2020-03-16", "Valkey"), ("today", "Postgres")]
    {
        assert_eq!(client.ok("vault_query", on(day)), format!("Cache\n{store}\n"), "{day}");
    }
    assert_has(
        &client.refused("vault_query", on("2020-01-09")),
        &["no version on 2020-01-09", "of 2020-01-10"],
    );
    assert_has(&client.refused("vault_query", on("2020-13-45")), &["not found"]);
    let restore = json!({ "path": "n", "operation": "restore", "revision": "2020-03-15" });
    assert_has(&client.ok("vault_write", restore), &["removed 2 later changes"]);
    assert_eq!(sandbox.committed("n.md"), "Cache\nRedis\n");
}

#[test]
fn restore_takes_back_a_change_whose_commit_the_owner_has_reset() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let mut client = sandbox.serve();
    client.append("n", "good");
    client.append("n", "wrong");
    sandbox.git("reset -q HEAD^");
    client.ok("vault_write", json!({ "path": "n", "operation": "restore" }));
    assert_eq!(sandbox.text("n.md"), "one\ngood\n");
}

#[test]
fn no_undo_brings_back_text_of_a_note_that_has_gone_private() {
    let text = "secret first line\nsecret second line\nsecret third line\n";
    for make in [Sandbox::new, Sandbox::without_git] {
        let sandbox = make(&format!("//- .hiveprivate\nPrivate/\n//- d.md\n{text}"));
        let mut client = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna")]);
        client.ok("vault_patch", json!({ "path": "d", "find": "secret second line\n", "replace": "" }));
        sandbox.put("Private/d.md", sandbox.text("d.md"));
        sandbox.put("d.md", "Moved.\n");
        for arguments in [
            json!({ "path": "d", "operation": "restore" }),
            json!({ "operation": "revert", "revision": "anna" }),
        ] {
            let reply = client.call("vault_write", arguments).unwrap();
            assert!(!format!("{reply:?}{}", sandbox.text("d.md")).contains("secret"), "{reply:?}");
        }
    }
}
