use serde_json::json;

use crate::support::{Client, Sandbox, TASKS, assert_has};

fn session(sandbox: &Sandbox, id: &str) -> Client {
    sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", id)])
}

#[test]
fn a_commit_names_every_session_whose_change_it_holds() {
    let sandbox = Sandbox::shop("//- .gitignore\nscratch.md\n");
    let (mut anna, mut other) = (session(&sandbox, "anna\n1"), sandbox.serve());
    anna.ok("vault_write", json!({ "path": TASKS, "content": "- [ ] Quietly", "commit": false }));
    anna.ok("vault_write", json!({ "path": "scratch", "content": "Ignored", "commit": false }));
    anna.ok("vault_write", json!({ "path": "later", "content": "Later", "commit": false }));
    other.append(TASKS, "- [ ] Loudly");
    let trailers = sandbox.git("log -1 --format=%(trailers)");
    assert_has(&trailers, &["Hive-Session: anna_1 (test)\n", "Hive-Session: s-", "Committed-by: hive-vault"]);
    assert_eq!(trailers.matches("Hive-Change").count(), 2);
    assert!(!trailers.contains("Quietly"));
    let history = anna.ok("vault_query", json!({ "path": TASKS, "view": "history" }));
    assert_has(&history, &["[test, session anna_1] [test, session s-"]);

    other.ok("vault_commit", json!({}));
    let trailers = sandbox.git("log -1 --format=%(trailers)");
    assert_has(&trailers, &["anna_1", "later.md"]);
    assert!(!trailers.contains("scratch") && !trailers.contains("11-tasks"), "{trailers}");
}

#[test]
fn a_change_that_another_commit_took_is_named_once() {
    let sandbox = Sandbox::shop("");
    let mut dying =
        sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna"), ("FAILPOINTS", "queued=return")]);
    assert_eq!(dying.call("vault_write", json!({ "path": TASKS, "content": "x" })), None);
    sandbox.git("commit -qam theirs");
    sandbox.put("staged.md", "mine");
    sandbox.git("add staged.md");
    let _next = sandbox.serve();
    crate::support::eventually(|| sandbox.git("log --format=%B").matches("Hive-Session: anna").count() == 1);
    assert_eq!(sandbox.git("status --porcelain"), "A  staged.md\n");
}

#[test]
fn history_takes_a_folder_or_the_whole_vault() {
    let sandbox = Sandbox::shop("");
    session(&sandbox, "anna").append(TASKS, "x");
    let mut bob = session(&sandbox, "bob");
    bob.append("10_projects/blog/00-context.md", "y");
    let mut history = |mut arguments: serde_json::Value| {
        arguments["view"] = "history".into();
        bob.ok("vault_query", arguments)
    };
    let whole = history(json!({}));
    assert_eq!(whole.lines().count(), 3);
    assert_has(
        &whole,
        &["blog/00-context.md [test, session bob]\n", "session anna", "start (", "and 2 more)"],
    );
    let shop = history(json!({ "path": "10_projects/shop" }));
    assert!(shop.contains("anna") && !shop.contains("blog"), "{shop}");
    assert_eq!(history(json!({ "project": "shop", "path": "." })), shop);
    assert_eq!(history(json!({ "project": "shop" })).lines().count(), 1);
    assert_has(&history(json!({ "max_lines": 1, "offset": 2 })), &["anna", "offset=3"]);
}

#[test]
fn the_log_gives_each_session_its_own_lines_of_a_shared_commit() {
    let sandbox = Sandbox::shop("");
    let (mut anna, mut bob) = (session(&sandbox, "anna"), session(&sandbox, "bob"));
    anna.ok("vault_write", json!({ "path": TASKS, "content": "- [ ] Hers\u{1b}[2J", "commit": false }));
    bob.append(TASKS, "- [ ] His");
    bob.append(TASKS, "- [ ] His too");
    bob.ok("capture_lesson", json!({ "project": "shop", "title": "Back off", "solution": "Wait." }));
    for number in 0..40 {
        anna.ok("vault_write", json!({ "path": format!("n{number}"), "content": "x", "commit": false }));
    }
    let log = |words: &[&str]| sandbox.run(&[&["log"], words].concat(), &[]).1;
    let overview = log(&["--since", "today"]);
    assert_has(
        &overview,
        &["# bob  test", "+2        append ×2", "lesson \"Back off\"", "32 more files; see --session anna"],
    );
    assert!(overview.lines().count() < 30, "{overview}");
    let hers = log(&["--session", "anna", "--patch"]);
    assert!(
        hers.contains("\n+- [ ] Hers�[2J\n") && !hers.contains("His") && hers.contains("uncommitted"),
        "{hers}"
    );

    sandbox.run(&["undo", "bob"], &[]);
    let data: serde_json::Value = serde_json::from_str(&log(&["--session", "bob", "--json"])).unwrap();
    let first = &data["sessions"][0]["changes"][0];
    assert_eq!((&first["undone"], &first["files"][0]["added"]), (&json!(true), &json!(1)));
    assert_has(&log(&["--since", "soon"]), &["write it as 90m"]);
    assert_has(&log(&["--since", "2999-01-01"]), &["Nothing has changed since 2999-01-01"]);
}

#[test]
fn a_sync_tells_other_clones_of_a_change_that_the_owner_committed() {
    let sandbox = Sandbox::shop("");
    sandbox.git("init -q --bare ../remote.git");
    sandbox.git("remote add origin ../remote.git");
    session(&sandbox, "anna").ok("vault_write", json!({ "path": TASKS, "content": "x", "commit": false }));
    sandbox.git("commit -qam backup");
    for _ in 0..2 {
        assert_eq!(sandbox.run(&["sync"], &[]).0, 0);
    }
    assert_eq!(sandbox.git("-C ../remote.git log main").matches("Hive-Session: anna").count(), 1);
}
