//! Changes that meet a stop, or the owner's own `stash`, `reset` and `rebase`.

use serde_json::{Value, json};

#[cfg(unix)]
use crate::support::Gate;
use crate::support::{Client, Sandbox, assert_has};

const NOTES: usize = 6;

fn many_notes() -> Sandbox {
    Sandbox::new(&(0..NOTES).map(|number| format!("//- n{number}.md\nAcme {number}\n")).collect::<String>())
}

fn rename_everywhere() -> Value {
    json!({ "find": "Acme", "replace": "Zeta", "replace_all": true })
}

fn renamed(sandbox: &Sandbox) -> usize {
    (0..NOTES).filter(|number| sandbox.text(&format!("n{number}.md")).contains("Zeta")).count()
}

/// A vault whose server died when two of the notes were changed.
fn half_changed() -> Sandbox {
    let sandbox = many_notes();
    let mut dying = sandbox.serve_with(&[("FAILPOINTS", "followed=return")]);
    assert_eq!(dying.call("vault_patch", rename_everywhere()), None);
    assert_eq!(renamed(&sandbox), 2);
    sandbox
}

/// The text of each version that the note's history lists.
fn versions(client: &mut Client, path: &str) -> Vec<String> {
    let history = client.ok("vault_query", json!({ "path": path, "view": "history" }));
    let names = history.lines().map(|row| row.split(' ').nth(1));
    names.map(|name| client.ok("vault_query", json!({ "path": path, "revision": name }))).collect()
}

#[cfg(unix)]
#[test]
fn a_server_that_is_asked_to_stop_finishes_the_change_that_it_has_begun() {
    for how in ["INT", "TERM", "end of input"] {
        let sandbox = many_notes();
        let gate = Gate::at(&sandbox, "followed");
        let exit = Gate::at(&sandbox, "ending");
        let mut client =
            sandbox.serve_with(&[("FAILPOINTS", &format!("{};{}", gate.setting(), exit.setting()))]);
        client.begin("vault_patch", rename_everywhere());
        gate.pass_after(|| {
            match how {
                "end of input" => drop(client.process.stdin.take()),
                signal => crate::support::signal(client.process.id(), signal),
            }
            exit.pass_after(|| assert_eq!(renamed(&sandbox), 2));
            // Without the wait, a server has ended by now.
            std::thread::sleep(std::time::Duration::from_millis(300));
        });
        assert!(client.close().success());
        assert_eq!(renamed(&sandbox), NOTES, "{how}");
    }
}

#[test]
fn half_a_change_is_reported_by_doctor_and_finished_by_any_other_command() {
    let sandbox = half_changed();
    assert_has(&sandbox.run(&["doctor"], &[]).1, &["A change was interrupted"]);
    assert_has(&sandbox.run(&["status"], &[("HIVE_READ_ONLY", "true")]).1, &["A change was interrupted"]);
    assert_eq!(sandbox.run(&["log"], &[]).0, 0);
    assert_eq!(renamed(&sandbox), NOTES);
}

#[test]
fn the_rest_of_a_change_is_dropped_once_the_owner_has_discarded_its_beginning() {
    for discard in ["reset -q --hard", "stash -q", "checkout -q ."] {
        let sandbox = half_changed();
        sandbox.git(discard);
        sandbox.serve().append("later", "x");
        assert!(renamed(&sandbox) == 0 && sandbox.is_clean(), "{discard}");
    }
    let sandbox = Sandbox::new("//- old.md\nx\n//- a.md\n[[old]]\n//- b.md\n[[old]]\n");
    let mut dying = sandbox.serve_with(&[("FAILPOINTS", "followed=return")]);
    assert_eq!(dying.call("vault_write", json!({ "path": "old", "operation": "move", "to": "new" })), None);
    sandbox.git("reset -q --hard");
    sandbox.serve().append("later", "x");
    assert_eq!([sandbox.text("a.md"), sandbox.text("b.md")], ["[[old]]\n"; 2]);
}

#[test]
fn a_beginning_that_the_owner_has_edited_or_stashed_and_popped_is_finished() {
    let sandbox = half_changed();
    sandbox.put("n0.md", "Zeta 0, edited\n");
    sandbox.put("n1.md", "Zeta 1, edited\n");
    sandbox.git("commit -qam backup");
    assert!(sandbox.run(&["log"], &[]).0 == 0 && renamed(&sandbox) == NOTES);

    let sandbox = half_changed();
    sandbox.git("stash -q");
    assert!(sandbox.run(&["log"], &[]).0 == 0 && renamed(&sandbox) == 0);
    sandbox.git("stash pop -q");
    assert!(sandbox.run(&["log"], &[]).0 == 0 && renamed(&sandbox) == NOTES);
}

#[test]
fn a_beginning_that_a_rebase_has_only_stashed_is_finished_afterwards() {
    let sandbox = half_changed();
    sandbox.git("commit -q --allow-empty -m mine");
    sandbox.try_git("rebase -q --autostash --exec false HEAD^").unwrap_err();
    assert!(sandbox.run(&["log"], &[]).0 == 0 && renamed(&sandbox) == 0);
    sandbox.git("rebase --abort");
    sandbox.serve().append("later", "x");
    assert_eq!(renamed(&sandbox), NOTES);
}

#[test]
fn a_stash_or_a_reset_in_the_middle_of_a_commit_leaves_no_reversal() {
    for command in ["stash -q", "reset -q --hard", "reset -q"] {
        let sandbox = Sandbox::new("//- a.md\none\n");
        let append = json!({ "path": "a", "content": "precious" });
        let reply = sandbox.write_around("commit-written", append, || drop(sandbox.git(command)));
        assert_has(&reply, &["\"committed\": true"]);
        assert!(sandbox.is_clean() && sandbox.text("a.md") == "one\nprecious\n", "{command}");
    }
}

#[test]
fn a_change_that_git_erases_before_its_commit_can_be_had_again() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    let append = json!({ "path": "a", "content": "precious" });
    let reply = sandbox.write_around("commit-begun", append, || drop(sandbox.git("reset -q --hard")));
    assert_has(&reply, &["\"committed\": false", "history has your text"]);
    assert!(versions(&mut sandbox.serve(), "a").contains(&"one\nprecious\n".to_owned()));
}

#[test]
fn history_lists_a_commit_that_has_left_the_branch_but_not_one_that_was_rebased() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    let mut client = sandbox.serve();
    client.append("a", "two");
    sandbox.git("-c user.name=Other commit -q --amend --no-edit");
    client.append("a", "precious");
    sandbox.git("reset -q --hard HEAD^");
    let mut texts = versions(&mut client, "a");
    texts.sort();
    assert_eq!(texts, ["one\n", "one\ntwo\n", "one\ntwo\nprecious\n"]);

    sandbox.put(".hiveprivate", "Diary\n");
    sandbox.put("Diary/d.md", "precious\ntwo\n");
    assert!(!versions(&mut client, "a").concat().contains("precious"));
    assert_has(
        &client.refused("vault_query", json!({ "path": "a", "revision": "HEAD@{1}" })),
        &["does not hold"],
    );
}

#[test]
fn a_staged_version_of_a_note_that_has_gone_private_is_not_listed() {
    let sandbox = Sandbox::new("//- .hiveprivate\nDiary\n//- a.md\none\n");
    sandbox.put("a.md", "a secret of mine\n");
    sandbox.git("add a.md");
    sandbox.put("Diary/d.md", sandbox.text("a.md"));
    sandbox.put("a.md", "one\n");
    let mut client = sandbox.serve();
    client.append("a", "two");
    assert_eq!(versions(&mut client, "a"), ["one\ntwo\n", "one\n"]);
}

#[test]
fn a_version_that_was_only_staged_is_kept_and_is_no_step_for_restore() {
    for (on_disk, is_whole_vault) in
        [("one\nanother try\n", false), ("one\n", false), ("one\nanother try\n", true)]
    {
        let sandbox = Sandbox::new("//- a.md\none\n");
        sandbox.put("a.md", "one\nthe good ending\n");
        sandbox.git("add a.md");
        sandbox.put("a.md", on_disk);
        let mut client = sandbox.serve();
        client.ok("vault_write", json!({ "path": "a", "content": "remark", "commit": !is_whole_vault }));
        client.ok("vault_commit", json!({}));
        assert!(versions(&mut client, "a").contains(&"one\nthe good ending\n".to_owned()));
        sandbox.serve().ok("vault_write", json!({ "path": "a", "operation": "restore" }));
        assert_eq!(sandbox.text("a.md"), on_disk);
    }
}
