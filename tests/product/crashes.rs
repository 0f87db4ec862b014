use serde_json::{Value, json};

use crate::support::{Sandbox, TASKS, assert_has, eventually};

const WRITE_STEPS: [&str; 8] = [
    "displaced-kept",
    "staged",
    "intent-recorded",
    "checked",
    "exchanged",
    "renamed",
    "key-stored",
    "queued",
];
const COMMIT_STEPS: [&str; 4] = ["commit-begun", "commit-running", "commit-made", "commit-answered"];

fn die_at(sandbox: &Sandbox, step: &str, arguments: &Value) {
    let reply = sandbox
        .serve_with(&[("FAILPOINTS", &format!("{step}=return"))])
        .call("vault_write", arguments.clone());
    assert_eq!(reply, None, "{step} was not reached");
}

fn settles(sandbox: &Sandbox) {
    eventually(|| {
        sandbox.is_clean() && std::fs::read_dir(sandbox.vault.join(".git/hive/outbox")).unwrap().count() == 0
    });
    sandbox.git("fsck --no-dangling");
    assert!(!sandbox.has(".git/index.lock"));
}

#[test]
fn after_death_at_any_step_a_repeated_key_applies_once() {
    for step in WRITE_STEPS.into_iter().chain(COMMIT_STEPS) {
        let sandbox = Sandbox::shop("");
        let (before, write) =
            (sandbox.text(TASKS), json!({ "path": TASKS, "content": "once\n", "idempotency_key": "k" }));
        die_at(&sandbox, step, &write);
        assert!([before.clone(), format!("{before}\nonce\n")].contains(&sandbox.text(TASKS)), "{step}");
        // An edit in between would fool any recovery that compares contents.
        sandbox.put(TASKS, sandbox.text(TASKS) + "typed\n");
        let mut client = sandbox.serve();
        assert_has(&client.ok("vault_write", write), &["\"committed\": true"]);
        assert_eq!(sandbox.committed(TASKS).matches("once").count(), 1, "{step}");
        client.append(TASKS, "after");
        settles(&sandbox);
    }
}

#[test]
fn a_change_that_landed_is_committed_by_the_next_process_unasked() {
    for step in WRITE_STEPS[4..].iter().chain(&COMMIT_STEPS) {
        let sandbox = Sandbox::shop("");
        die_at(&sandbox, step, &json!({ "path": TASKS, "operation": "delete", "idempotency_key": "k" }));
        let _next = sandbox.serve();
        settles(&sandbox);
        assert_eq!(sandbox.committed(TASKS), "", "{step}");
    }
}

#[test]
fn a_move_cut_short_is_finished_or_never_began() {
    for (step, has_moved) in [
        ("staged", false),
        ("intent-recorded", false),
        ("renamed", true),
        ("checked", true),
        ("exchanged", true),
        ("followed", true),
        ("queued", true),
        ("commit-running", true),
    ] {
        let sandbox = Sandbox::new("//- old.md\ntext\n//- a.md\n[[old]]\n//- b.md\n[[old]]\n");
        die_at(&sandbox, step, &json!({ "path": "old", "operation": "move", "to": "new" }));
        sandbox.put("b.md", sandbox.text("b.md") + "typed\n");
        let (mut next, name) = (sandbox.serve(), if has_moved { "new" } else { "old" });
        assert_eq!(next.ok("vault_query", json!({ "path": "b" })), format!("[[{name}]]\ntyped\n"), "{step}");
        eventually(|| sandbox.committed("a.md") == format!("[[{name}]]\n"));
        assert_eq!(sandbox.git("ls-tree --name-only HEAD"), format!("a.md\nb.md\n{name}.md\n"));
    }
}

#[test]
fn a_move_cut_short_is_finished_though_an_editor_saves_under_the_old_name() {
    let sandbox = Sandbox::new("//- d/a.md\n[t](../t.md)\n//- t.md\nx\n//- c.md\n[[a]]\n//- z.md\n[[a]]\n");
    let mut client = sandbox.serve_with(&[("FAILPOINTS", "followed=1*off->return")]);
    assert_eq!(
        client.call("vault_write", json!({ "path": "d/a", "operation": "move", "to": "e/f/b" })),
        None
    );
    sandbox.put("d/a.md", "typed\n");
    let _next = sandbox.serve();
    eventually(|| sandbox.committed("z.md") == "[[b]]\n");
    assert_eq!([sandbox.text("c.md"), sandbox.text("d/a.md")], ["[[b]]\n", "typed\n"]);
}

#[test]
fn a_move_that_version_1_left_half_done_is_finished() {
    let sandbox = Sandbox::new("//- old.md\ntext\n//- a.md\n[[old]]\n//- b.md\n[[old]]\n");
    std::fs::rename(sandbox.vault.join("old.md"), sandbox.vault.join("new.md")).unwrap();
    sandbox.put("a.md", "[[new]]\n");
    sandbox.put("b.md", "[[old]] typed\n");
    sandbox.put(".git/hive/staging/2", "[[new]]\n");
    let relink =
        |path, staged| json!({ "path": path, "before": "0", "staged": staged, "swaps": [["[[old", "new"]] });
    let plan = json!({ "from": "old.md", "to": "new.md", "inode": 0, "relinks": [relink("a.md", "1"), relink("b.md", "2")] });
    let intent = json!({
        "paths": ["old.md", "new.md", "a.md", "b.md"], "message": "vault: move old.md → new.md", "reply": "",
        "commit": true, "key": null, "step": { "move": plan }, "result": null,
    });
    sandbox.put(".git/hive/intent", intent.to_string());
    let _next = sandbox.serve();
    settles(&sandbox);
    assert_eq!([sandbox.committed("a.md"), sandbox.committed("b.md")], ["[[new]]\n", "[[new]] typed\n"]);
    assert!(!sandbox.has(".git/hive/intent"));
}

#[test]
fn a_record_of_an_unknown_kind_is_kept_and_reported() {
    let sandbox = Sandbox::shop("");
    let record =
        r#"{"paths":[],"message":"","reply":"","commit":true,"key":null,"step":{"split":{}},"result":null}"#;
    let places = ["intent", "intents/1", "outbox/1"].map(|name| format!(".git/hive/{name}"));
    for place in &places {
        sandbox.put(place, record);
    }
    let mut client = sandbox.serve();
    assert_has(&client.append(TASKS, "- [ ] More"), &["\"committed\": true"]);
    for report in [
        client.ok("vault_health", json!({})),
        sandbox.run(&["doctor"], &[]).1,
        sandbox.run(&["status"], &[]).1,
    ] {
        assert_has(&report, &["3 records of an unknown kind"]);
    }
    assert_eq!(places.map(|place| sandbox.text(&place)), [record; 3]);
}

#[test]
fn a_full_disk_leaves_the_note_whole_and_the_key_unspent() {
    for write in ["displace", "stage", "intent"] {
        let sandbox = Sandbox::without_git("//- n.md\nonly copy\n");
        let mut client = sandbox.serve_with(&[("FAILPOINTS", &format!("{write}=1*return"))]);
        let patch = json!({ "path": "n", "find": "only", "replace": "new", "idempotency_key": "k" });
        assert_has(&client.refused("vault_patch", patch.clone()), &["no storage space"]);
        assert_eq!(sandbox.text("n.md"), "only copy\n");
        client.ok("vault_patch", patch);
        assert_eq!(sandbox.text("n.md"), "new copy\n");
    }
}

#[test]
fn a_key_is_bound_to_its_request_and_commits_no_later_edit() {
    let sandbox = Sandbox::shop("");
    let write = |content| json!({ "name": "vault_write", "arguments": { "path": TASKS, "content": content }, "_meta": { "hive/idempotencyKey": "k" } });
    sandbox.serve().request("tools/call", write("once"));
    sandbox.put(TASKS, sandbox.text(TASKS) + "a draft\n");
    let mut other = sandbox.serve();
    assert_has(&other.request("tools/call", write("once")).to_string(), &["Already applied"]);
    assert_has(&other.request("tools/call", write("other")).to_string(), &["different change"]);
    assert!(
        sandbox.committed(TASKS).ends_with("tests\n\nonce\n")
            && sandbox.text(TASKS).ends_with("once\na draft\n")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_index_lock_of_our_own_killed_git_is_cleared() {
    let sandbox = Sandbox::shop("");
    sandbox.hook("pre-commit", "rm $0; echo $PPID > .git/pid.new; mv .git/pid.new .git/pid; sleep 2");
    let mut client = sandbox.serve();
    client.begin("vault_write", json!({ "path": TASKS, "content": "a" }));
    eventually(|| sandbox.has(".git/pid"));
    drop(client);
    crate::support::signal(sandbox.text(".git/pid").trim().parse().unwrap(), "KILL");
    assert!(sandbox.has(".git/index.lock"));
    assert_has(&sandbox.serve().append(TASKS, "b"), &["\"committed\": true"]);
    assert!(sandbox.committed(TASKS).ends_with("a\nb\n"));
}

/// Has a server and its git killed together while git runs the hook or filter `stall`.
#[cfg(target_os = "linux")]
fn kill_both(sandbox: &Sandbox, tool: &str, arguments: Value) {
    let mut client = sandbox.serve();
    client.begin(tool, arguments);
    eventually(|| {
        sandbox.has(".git/pid") && (sandbox.has(".git/hive-commit.seen") || sandbox.has(".git/HEAD.lock"))
    });
    // On a busy machine, git can get that far before the server has recorded it.
    eventually(|| {
        sandbox.has(".git/hive-commit.child") && sandbox.text(".git/hive-commit.child").contains('\n')
    });
    drop(client);
    let git = sandbox.text(".git/hive-commit.child").lines().next().unwrap().to_owned();
    assert!(sandbox.command("kill").args(["-KILL", "--", &format!("-{git}")]).status().unwrap().success());
    eventually(|| !crate::support::is_running(&git));
}

#[cfg(target_os = "linux")]
fn with_a_stalling_filter() -> Sandbox {
    let sandbox = Sandbox::new("//- a.md\nx\n//- .gitattributes\n*.md filter=stall\n");
    sandbox.hook(
        "stall",
        "if [ -e .git/index.lock ] && [ ! -e .git/pid ]; then touch .git/pid; sleep 30; fi; cat",
    );
    sandbox.git("config filter.stall.clean .git/hooks/stall");
    sandbox
}

#[cfg(target_os = "linux")]
#[test]
fn commits_resume_wherever_the_server_and_its_git_were_killed_together() {
    let calls = [
        ("vault_write", json!({ "path": "new.md", "content": "y" })),
        ("vault_write", json!({ "path": "a.md", "content": "y" })),
        ("vault_commit", json!({})),
    ];
    for (tool, arguments) in calls {
        let sandbox = with_a_stalling_filter();
        sandbox.put("typed.md", "x\n");
        kill_both(&sandbox, tool, arguments);
        assert!(sandbox.has(".git/index.lock"));
        assert_has(&sandbox.serve().append("a.md", "z"), &["\"committed\": true"]);
    }
    let sandbox = Sandbox::new("//- a.md\nx\n");
    sandbox.hook(
        "reference-transaction",
        "if [ $1 = prepared ] && [ ! -e .git/pid ]; then touch .git/pid; sleep 30; fi",
    );
    kill_both(&sandbox, "vault_write", json!({ "path": "a.md", "content": "y" }));
    assert!(sandbox.has(".git/refs/heads/main.lock"));
    assert_has(&sandbox.serve().append("a.md", "z"), &["\"committed\": true"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_lock_that_took_the_place_of_ours_is_left_alone() {
    let sandbox = with_a_stalling_filter();
    kill_both(&sandbox, "vault_write", json!({ "path": "a.md", "content": "y" }));
    std::fs::remove_file(sandbox.vault.join(".git/index.lock")).unwrap();
    sandbox.put(".git/index.lock", "");
    assert_has(&sandbox.serve().append("a.md", "z"), &["\"committed\": false", "index.lock"]);
    assert!(sandbox.has(".git/index.lock"));
}
