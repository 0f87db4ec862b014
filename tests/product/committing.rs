use std::fs;

use serde_json::json;

use crate::support::{Sandbox, TASKS, assert_has, eventually, is_running, made_up_key, program, set_mode};

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn a_commit_holds_our_paths_alone() {
    let sandbox = Sandbox::shop("//- a*.md\nx\n//- ab.md\nx\n");
    sandbox.put("mine.md", "staged\n");
    sandbox.git("add mine.md");
    sandbox.put("ab.md", "edited\n");
    let reply = sandbox.serve_with(&[("GIT_DIR", "/elsewhere")]).append("a*.md", "y");
    assert!(
        reply.ends_with(&format!(
            "{{\"committed\": true, \"commit\": \"{}\"}}",
            &sandbox.git("rev-parse HEAD")[..10]
        )),
        "{reply}"
    );
    assert_eq!(sandbox.git("show --name-only --format="), "a*.md\n");
    assert_eq!(sandbox.git("status --porcelain"), " M ab.md\nA  mine.md\n");
}

#[test]
fn filters_and_hooks_apply_and_a_missing_identity_is_stood_in_for() {
    let sandbox = Sandbox::new("//- .gitattributes\n*.md filter=rot\n");
    sandbox.put(".git/config", "[filter \"rot\"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m\n");
    sandbox.hook("post-commit", "head -c 3000000 /dev/zero >&2; touch .git/ran");
    let mut client = sandbox.serve();
    client.append("secret.md", "hello");
    assert_eq!(
        (sandbox.committed("secret.md").as_str(), sandbox.git("log -1 --format=%an").trim()),
        ("uryyb\n", "hive-vault")
    );
    assert!(sandbox.has(".git/ran"));
    assert_eq!(client.ok("vault_query", json!({ "path": "secret", "revision": "HEAD" })), "hello\n");
}

#[test]
fn an_ignored_note_is_written_and_never_committed() {
    let sandbox = Sandbox::new("//- secret.md\nold\n");
    sandbox.git("rm -q --cached secret.md");
    sandbox.put(".gitignore", "secret.md\nprivate/\n");
    let mut client = sandbox.serve();
    for path in ["secret.md", "private/n.md"] {
        assert_has(&client.append(path, "password"), &["\"committed\": false", "ignores"]);
    }
    client.ok("vault_commit", json!({}));
    assert_eq!(sandbox.git("ls-tree -r --name-only HEAD"), ".gitignore\n");
    assert_has(&client.ok("vault_commit", json!({})), &["nothing to commit"]);
}

#[test]
fn a_vault_inside_a_repository_commits_nothing_outside_itself() {
    let sandbox = Sandbox::new("//- notes/p/a.md\none\n//- code.rs\nx\n");
    sandbox.put("code.rs", "staged");
    sandbox.git("add code.rs");
    let mut client = sandbox.serve_with(&[("VAULT_PATH", sandbox.vault.join("notes").to_str().unwrap())]);
    client.append("p/a.md", "two");
    client.ok("vault_write", json!({ "path": "p/b.md", "content": "x", "commit": false }));
    client.ok("vault_commit", json!({ "message": "# batch" }));
    assert_eq!(
        (sandbox.git("status --porcelain").as_str(), sandbox.git("log -1 --format=%s").trim()),
        ("M  code.rs\n", "# batch")
    );
    assert_eq!(client.ok("vault_query", json!({ "path": "p/a.md", "revision": "HEAD~2" })), "one\n");
}

#[test]
fn during_a_conflict_notes_are_saved_and_survive_the_abort() {
    let sandbox = Sandbox::new("//- a.md\nx\n//- b.md\nx\n");
    for branch in ["-b laptop", "main"] {
        sandbox.git(&format!("checkout -q {branch}"));
        sandbox.put("a.md", branch);
        sandbox.git("commit -qam edit");
    }
    sandbox.try_git("rebase laptop").unwrap_err();
    let mut client = sandbox.serve();
    assert_has(&client.append("b.md", "important"), &["\"committed\": false", "rebase"]);
    assert_has(&client.refused("vault_commit", json!({})), &["a.md"]);
    sandbox.git("rebase --abort");
    client.ok("vault_write", json!({ "path": "b.md", "operation": "restore" }));
    assert_eq!(sandbox.committed("b.md"), "x\nimportant\n");
}

#[test]
fn a_foreign_index_lock_is_left_alone_and_a_later_process_commits() {
    let sandbox = Sandbox::shop("");
    sandbox.put(".git/index.lock", "");
    let mut client = sandbox.serve();
    assert_has(&client.append(TASKS, "late"), &["\"committed\": false", "index.lock"]);
    client.ok("vault_write", json!({ "path": "mine.md", "content": "x", "commit": false }));
    drop(client);
    fs::remove_file(sandbox.vault.join(".git/index.lock")).unwrap();
    let _later = sandbox.serve();
    eventually(|| sandbox.committed(TASKS).ends_with("late\n"));
    assert_eq!(sandbox.committed("mine.md"), "");
}

const HANG: &str = "rm $0; trap '' TERM; echo $$ > .git/pid.new; mv .git/pid.new .git/pid; sleep 100";

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn a_hook_that_ignores_sigterm_is_killed_at_the_deadline() {
    let sandbox = Sandbox::shop("");
    sandbox.hook("pre-commit", HANG);
    let mut client = sandbox.serve_with(&[("HIVE_TOOL_TIMEOUT", "3")]);
    let stuck = client.begin("vault_write", json!({ "path": TASKS, "content": "a" }));
    eventually(|| sandbox.has(".git/pid"));
    assert!(client.ok("vault_query", json!({ "path": TASKS })).ends_with("a\n"));
    assert_has(
        &client.finish(stuck).unwrap().unwrap_err(),
        &["partial state — disk write succeeded", "Do not send it again"],
    );
    // The answer does not wait out the two seconds that the hook is given to end.
    assert!(is_running(&sandbox.text(".git/pid")));
    eventually(|| !is_running(&sandbox.text(".git/pid")) && sandbox.committed(TASKS).ends_with("a\n"));
    assert_has(
        &client.ok("vault_health", json!({ "include_runtime": true })),
        &["deadline_kills: 1", "competing_pid_count: 0", "vault_write: 1 calls"],
    );
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn cancelling_a_call_ends_its_children() {
    let sandbox = Sandbox::shop("");
    sandbox.hook("pre-commit", HANG);
    let mut client = sandbox.serve_with(&[("HIVE_TOOL_TIMEOUT", "500")]);
    let id = client.begin("vault_write", json!({ "path": TASKS, "content": "a" }));
    eventually(|| sandbox.has(".git/pid"));
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually(|| !is_running(&sandbox.text(".git/pid")));
    assert_has(&client.append(TASKS, "b"), &["\"committed\": true"]);
}

#[test]
fn a_note_that_moved_during_the_wait_for_the_lock_is_offered_at_its_new_place() {
    let sandbox = Sandbox::new("//- old/plan.md\ntext\n//- new/other.md\ntext\n");
    let lock = fs::File::create(sandbox.vault.join(".git/hive.lock")).unwrap();
    lock.lock().unwrap();
    let mut client = sandbox.serve();
    let delete = client.begin("vault_write", json!({ "path": "old/plan.md", "operation": "delete" }));
    // This waits for the catalog, as the delete does before it asks for the lock.
    client.ok("vault_search", json!({ "query": "text" }));
    fs::rename(sandbox.vault.join("old/plan.md"), sandbox.vault.join("new/plan.md")).unwrap();
    drop(lock);
    assert_has(&client.finish(delete).unwrap().unwrap_err(), &["not found. Nearest: new/plan.md."]);
}

#[test]
fn no_write_lands_after_its_call_has_timed_out() {
    let sandbox = Sandbox::shop("");
    let lock = fs::File::create(sandbox.vault.join(".git/hive.lock")).unwrap();
    lock.lock().unwrap();
    let mut client =
        sandbox.serve_with(&[("HIVE_TOOL_TIMEOUT", "0.3"), ("FAILPOINTS", "intent-recorded=sleep(600)")]);
    assert_has(
        &client.refused("vault_write", json!({ "path": TASKS, "content": "waited for the lock" })),
        &["nothing changed"],
    );
    drop(lock);
    assert_has(
        &client.refused("vault_write", json!({ "path": TASKS, "content": "was slow" })),
        &["nothing changed"],
    );
    assert_has(&sandbox.serve().append(TASKS, "next"), &["\"committed\": true"]);
    assert!(sandbox.text(TASKS).ends_with("Write tests\n\nnext\n"));
}

#[test]
fn a_repeat_that_times_out_does_not_claim_that_nothing_changed() {
    let sandbox = Sandbox::shop("");
    let change = json!({ "path": TASKS, "content": "once", "idempotency_key": "k" });
    sandbox.serve().ok("vault_write", change.clone());
    let lock = fs::File::create(sandbox.vault.join(".git/hive.lock")).unwrap();
    lock.lock().unwrap();
    let reply = sandbox.serve_with(&[("HIVE_TOOL_TIMEOUT", "1")]).refused("vault_write", change);
    assert_has(&reply, &["disk write succeeded"]);
}

#[test]
fn a_path_that_git_refuses_holds_back_no_other() {
    let sandbox = Sandbox::new("");
    sandbox.hook("pre-commit", "! git diff --cached --name-only | grep bad");
    sandbox.put(".git/index.lock", "");
    let mut client = sandbox.serve();
    for path in ["bad.md", "good.md"] {
        client.begin("vault_write", json!({ "path": path, "content": "x" }));
    }
    eventually(|| sandbox.has("good.md"));
    fs::remove_file(sandbox.vault.join(".git/index.lock")).unwrap();
    eventually(|| sandbox.committed("good.md") == "x\n");
    assert_eq!(sandbox.committed("bad.md"), "");
}

#[test]
fn a_note_that_the_owners_scanner_refuses_is_saved_and_holds_back_no_other() {
    let sandbox = Sandbox::shop("");
    sandbox.git("init -q --bare ../remote.git");
    sandbox.git("remote add origin ../remote.git");
    let scanner =
        format!("! git diff --cached | grep -q BUYER || {{ echo Found {}; exit 1; }}", made_up_key());
    sandbox.hook("pre-commit", &scanner);
    let mut client = sandbox.serve();
    for path in [TASKS, "new.md"] {
        assert_has(
            &client.append(path, "The BUYER"),
            &["\"committed\": false", "Found [redacted: GitHub token]"],
        );
        assert_has(&sandbox.text(path), &["The BUYER"]);
    }
    client.ok("capture_lesson", json!({ "project": "shop", "title": "The BUYER pays", "solution": "x" }));
    assert_has(&client.append("other.md", "Fine."), &["\"committed\": true"]);
    eventually(|| sandbox.git("diff --cached --name-only").is_empty());
    sandbox.put("typed.md", "By hand.\n");
    sandbox.put("typed too.md", "The BUYER, by hand.\n");
    assert_has(
        &client.ok("vault_commit", json!({})),
        &["(1 file)", "- new.md (the pre-commit hook refuses it)", "- typed too.md (the"],
    );
    sandbox.put("typed.md", "By hand, again.\n");
    assert_has(&sandbox.run(&["sync"], &[]).1, &["pushed", "Left out new.md: the pre-commit hook"]);
    let pushed = sandbox.git("-C ../remote.git log -p main");
    assert!(pushed.contains("By hand, again.") && !pushed.contains("BUYER"), "{pushed}");

    let mut skipping = sandbox.serve_with(&[("HIVE_GIT_COMMIT_NO_VERIFY", "true")]);
    assert_has(&skipping.append("new.md", "More."), &["\"committed\": true"]);
}

#[test]
fn a_hook_that_stashes_unstaged_edits_undoes_no_other_writers_change() {
    let sandbox = Sandbox::new("//- a.md\na\n//- b.md\nb\n");
    // As the pre-commit framework does when its stash no longer applies.
    let stashing = "rm $0; git diff > .git/stash.patch; git checkout -q -- .; touch .git/begun; sleep 0.5; \
                    git checkout -q -- .; git apply .git/stash.patch";
    sandbox.hook("pre-commit", stashing);
    sandbox.put("b.md", "b\ntyped\n");
    let [mut first, mut second] = [sandbox.serve(), sandbox.serve()];
    let call = first.begin("vault_write", json!({ "path": "a.md", "content": "one" }));
    eventually(|| sandbox.has(".git/begun"));
    second.append("b.md", "two");
    first.finish(call).unwrap().unwrap();
    assert_eq!([sandbox.committed("a.md"), sandbox.committed("b.md")], ["a\none\n", "b\ntyped\ntwo\n"]);
}

#[test]
fn many_processes_share_commits_and_lose_nothing() {
    let sandbox = Sandbox::shop("");
    sandbox.hook("post-commit", "sleep 0.05");
    std::thread::scope(|scope| {
        for (writer, mut client) in (0..12).map(|writer| (writer, sandbox.serve())).collect::<Vec<_>>() {
            let sandbox = &sandbox;
            scope.spawn(move || {
                for mark in (0..5).map(|number| format!("<{writer}-{number}>")) {
                    client.append(TASKS, &mark);
                    assert_eq!(sandbox.committed(TASKS).matches(&mark).count(), 1);
                }
            });
        }
    });
    assert_eq!(sandbox.text(TASKS).matches('<').count(), 60);
    assert!(sandbox.is_clean() && sandbox.git("log --oneline").lines().count() < 50);
}

#[test]
fn commits_are_left_to_obsidian_git_until_it_stalls() {
    let settings = ".obsidian/plugins/obsidian-git/data.json";
    let sandbox =
        Sandbox::shop(&format!("//- .gitignore\n.obsidian\n//- {settings}\n{{\"autoSaveInterval\": 10}}"));
    let mut client = sandbox.serve_with(&[("HIVE_AUTO_DEFER_TO_EXTERNAL_COMMITTER", "true")]);
    assert_has(&client.append(TASKS, "deferred"), &["\"committed\": false", "obsidian-git"]);
    assert_has(&client.ok("vault_health", json!({})), &["obsidian-git is set to commit every 10 min"]);
    sandbox.put(settings, r#"{"autoSaveInterval": 0.000001}"#);
    assert_has(&client.append("other.md", "x"), &["\"committed\": true"]);
    assert!(sandbox.committed(TASKS).ends_with("deferred\n"));
}

#[test]
fn a_commit_is_the_same_whether_or_not_a_hook_needs_the_whole_of_git_commit() {
    let outcomes = [false, true].map(|has_hook| {
        let sandbox = Sandbox::new(
            "//- .gitattributes\n*.md text\n//- a/b/n.md\none\r\n//- a/gone.md\nx\n//- own.md\nx\n",
        );
        if has_hook {
            sandbox.hook("post-commit", "true");
        }
        sandbox.put("own.md", "staged by the owner\n");
        sandbox.git("add own.md");
        sandbox.git("config committer.email machine@example.com");
        sandbox.put("run.md", "x\n");
        set_mode(sandbox.vault.join("run.md"), 0o755);
        let trace = sandbox.home.join("trace");
        let mut client =
            sandbox.serve_with(&[("GIT_TRACE", trace.to_str().unwrap()), ("GIT_AUTHOR_NAME", "Zoë")]);
        client.append("run.md", "executable");
        client.append("a/gone.md", "stored as it is");
        client.append("a/b/n.md", "two");
        client.ok("vault_write", json!({ "operation": "move", "path": "a/b", "to": "c" }));
        client.ok("vault_write", json!({ "operation": "delete", "path": "a/gone.md" }));
        assert_eq!(sandbox.text("../home/trace").contains("git commit "), has_hook);
        sandbox.git("fsck --strict --no-dangling");
        ["log --format=%T,%an,%ae,%cn,%ce,%s", "reflog --format=%gs", "status --porcelain"]
            .map(|command| sandbox.git(command))
    });
    assert_eq!(outcomes[0], outcomes[1]);
    assert_eq!(outcomes[0][2], "M  own.md\n");
}

#[test]
fn a_git_that_waits_for_a_filter_at_the_deadline_leaves_no_lock() {
    let sandbox = Sandbox::shop("");
    // A daemon is a program that every system here has, and that never ends.
    let never_ending = format!("'{}' serve", program().replace('\\', "/"));
    let settings = format!("[filter \"slow\"]\nclean = {never_ending}\nrequired = true\n");
    sandbox.put(".git/config", sandbox.text(".git/config") + &settings);
    sandbox.put(".git/info/attributes", "*.md filter=slow\n");
    let mut client = sandbox.serve_with(&[("HIVE_TOOL_TIMEOUT", "3")]);
    let call = client.begin("vault_write", json!({ "path": TASKS, "content": "kept" }));
    eventually(|| !sandbox.files_in(".local/share/hive/daemon").is_empty());
    std::fs::remove_file(sandbox.vault.join(".git/info/attributes")).unwrap();

    let (Ok(reply) | Err(reply)) = client.finish(call).unwrap();

    assert_has(&reply, &["partial state"]);
    eventually(|| sandbox.committed(TASKS).contains("kept"));
}
