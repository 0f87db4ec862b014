//! Repositories as people really have them set up.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, assert_has, eventually, set_modified};

const COMMITTED: &str = "\"committed\": true";

#[test]
#[cfg_attr(windows, ignore = "Windows forbids one of its names")]
fn a_colon_in_a_folder_above_the_vault_is_no_obstacle() {
    let mut sandbox = Sandbox::new("//- a.md\none\n");
    let place = sandbox.home.join("work: 2026/vault");
    fs::create_dir(place.parent().unwrap()).unwrap();
    fs::rename(&sandbox.vault, &place).unwrap();
    sandbox.vault = place;
    assert_has(&sandbox.serve().ok("vault_write", json!({ "path": "a", "content": "two" })), &[COMMITTED]);
    assert_eq!(sandbox.committed("a.md"), "one\ntwo\n");
}

#[test]
fn a_split_index_in_a_repository_of_many_files_loses_no_note() {
    let sandbox = Sandbox::new("//- a.md\none\n//- b.md\nx\n");
    sandbox.git("config core.splitIndex true");
    sandbox.git("config feature.manyFiles true");
    let mut client = sandbox.serve();
    for path in ["a.md", "c.md", "b.md"] {
        assert_has(&client.append(path, "two"), &[COMMITTED]);
    }
    assert_eq!(sandbox.git("ls-tree --name-only HEAD"), "a.md\nb.md\nc.md\n");
}

#[test]
fn an_identity_that_is_removed_meanwhile_is_stood_in_for() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    let mut client = sandbox.serve();
    client.append("a", "two");
    sandbox.git("config --remove-section user");
    assert_has(&client.append("a", "three"), &[COMMITTED]);
    assert_eq!(sandbox.git("log -2 --format=%an"), "hive-vault\nOwner\n");
}

#[test]
fn a_failing_signer_runs_once_for_all_waiting_notes() {
    let sandbox = Sandbox::new("");
    sandbox.hook("signer", "echo run >> .git/asked; exit 1");
    sandbox.git("config commit.gpgsign true");
    sandbox.git(&format!("config gpg.program {}/.git/hooks/signer", sandbox.vault.display()));
    let mut client = sandbox.serve();
    for number in 0..6 {
        assert_has(&client.append(&format!("n{number}.md"), "x"), &["\"committed\": false", "sign"]);
    }
    client.close();
    sandbox.put(".git/asked", "");
    let mut next = sandbox.serve();
    eventually(|| !sandbox.text(".git/asked").is_empty());
    // This change gets the commit lock only once that retry is over.
    next.append("last.md", "x");
    assert_eq!(sandbox.text(".git/asked"), "run\nrun\n");
}

#[test]
fn text_that_git_holds_in_another_form_is_not_kept_again() {
    let with_crlf = Sandbox::new("//- a.md\nn=0;\n");
    with_crlf.git("config core.autocrlf true");
    fs::remove_file(with_crlf.vault.join("a.md")).unwrap();
    with_crlf.git("checkout a.md");
    let with_sha256 = Sandbox::without_git("//- a.md\nn=0;\n");
    for command in
        ["init -q --object-format=sha256", "add -A", "-c user.name=o -c user.email=o commit -qm start"]
    {
        with_sha256.git(command);
    }
    for sandbox in [with_crlf, with_sha256] {
        let mut client = sandbox.serve();
        assert_has(
            &client.ok("vault_patch", json!({ "path": "a", "find": "0", "replace": "1" })),
            &[COMMITTED],
        );
        let history = client.ok("vault_query", json!({ "path": "a", "view": "history" }));
        assert!(history.lines().count() == 2 && !history.contains("kept-"), "{history}");
    }
}

#[test]
fn a_note_that_git_overlooks_is_not_called_committed() {
    let sandbox = Sandbox::new("//- a.md\n[[old]]\n//- old.md\nx\n");
    sandbox.git("update-index --skip-worktree a.md");
    sandbox.put("draft.md", "[[old]]\n");
    let mut client = sandbox.serve();
    assert_has(&client.append("a", "two"), &["\"committed\": false", "skip-worktree"]);
    assert_has(
        &client.ok("vault_write", json!({ "path": "old", "operation": "move", "to": "new" })),
        &["Not in the commit: a.md (git is told to overlook", "draft.md (git does not track it)", COMMITTED],
    );
}

#[test]
fn a_change_that_is_saved_over_before_its_commit_is_not_called_committed() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    let append = json!({ "path": "a", "content": "two" });
    let reply = sandbox.write_around("commit-begun", append, || sandbox.put("a.md", "one\ntyped\n"));
    assert_has(&reply, &["\"committed\": false", "changed again"]);
}

#[test]
fn a_repeat_names_the_commit_that_holds_its_change() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    let (mut client, change) =
        (sandbox.serve(), json!({ "path": "a", "content": "two", "idempotency_key": "k" }));
    let first = client.ok("vault_write", change.clone());
    client.ok("vault_patch", json!({ "path": "a", "find": "two", "replace": "three" }));
    assert_eq!(client.ok("vault_write", change).lines().last(), first.lines().last());
}

#[test]
#[ignore = "needs CASELESS_DIR on a disk that ignores case; `make test-caseless` runs it"]
fn caseless_disk_commits_a_note_under_any_spelling() {
    let disk = tempfile::tempdir_in(std::env::var("CASELESS_DIR").unwrap()).unwrap();
    let mut sandbox = Sandbox::without_git("");
    sandbox.vault = disk.path().canonicalize().unwrap();
    sandbox.put("p/Note.md", "one\n");
    sandbox.put("links.md", "[x](p/Note.md)\n");
    sandbox.put("Other.md", "one\n");
    sandbox.git("init -q");
    let mut client = sandbox.serve();
    client.ok("vault_commit", json!({}));
    assert_has(&client.append("P/note.md", "two"), &["p/Note.md", COMMITTED]);
    assert_eq!(sandbox.committed("p/Note.md"), "one\ntwo\n");
    // Renamed by hand, it keeps its old name in git.
    fs::rename(sandbox.vault.join("Other.md"), sandbox.vault.join("other.md")).unwrap();
    assert_has(&client.append("other.md", "more"), &[COMMITTED]);
    let moved =
        client.ok("vault_write", json!({ "path": "p/Note.md", "operation": "move", "to": "p/note.md" }));
    assert_has(&moved, &[COMMITTED]);
    assert_eq!(sandbox.git("ls-tree -r --name-only HEAD"), "Other.md\nlinks.md\np/note.md\n");
    assert_eq!(
        [sandbox.committed("links.md"), sandbox.committed("Other.md")],
        ["[x](p/note.md)\n", "one\nmore\n"]
    );
    assert!(sandbox.is_clean());
}

#[test]
fn in_a_sparse_checkout_new_notes_are_committed_and_absent_ones_are_safe() {
    let sandbox = Sandbox::new("//- in/a.md\none\n//- out/b.md\nonly in git\n");
    sandbox.git("sparse-checkout set in");
    let mut client = sandbox.serve();
    for content in ["one", "two"] {
        assert_has(&client.append("out/new.md", content), &[COMMITTED]);
    }
    assert_has(
        &client.refused("vault_write", json!({ "path": "out/b.md", "content": "x" })),
        &["sparse checkout"],
    );
    sandbox.put("out/typed.md", "by hand\n");
    client.ok("vault_commit", json!({}));
    let committed = ["new", "b", "typed"].map(|name| sandbox.committed(&format!("out/{name}.md")));
    assert_eq!(committed, ["one\ntwo\n", "only in git\n", "by hand\n"]);
}

#[test]
fn a_commit_of_everything_names_the_notes_that_git_leaves_out() {
    let sandbox = Sandbox::new("//- a.md\none\n//- .gitignore\nscratch/\n");
    sandbox.put("team/t.md", "one\n");
    for command in ["init -q", "add -A", "-c user.name=o -c user.email=o commit -qm one"] {
        sandbox.git(&format!("-C team {command}"));
    }
    sandbox.git("add team");
    sandbox.git("init -q empty");
    sandbox.git("update-index --skip-worktree a.md");
    for path in ["a.md", "b.md", "team/t.md", "empty/e.md", "scratch/s.md"] {
        sandbox.put(path, "two\n");
    }
    let mut client = sandbox.serve();
    let left_out =
        ["- a.md (git is told", "- team/t.md (in another", "- empty/ (in another", "- scratch/ (git ignores"];
    for done in ["Committed", "nothing to commit"] {
        let reply = client.ok("vault_commit", json!({}));
        assert_has(&reply, &[done]);
        assert_has(&reply, &left_out);
    }
    assert_eq!(sandbox.git("ls-tree --name-only HEAD"), ".gitignore\na.md\nb.md\nteam\n");
}

#[test]
fn putting_a_vault_in_git_does_not_make_its_notes_new() {
    let sandbox = Sandbox::without_git("//- old.md\nx\n//- new.md\nx\n");
    let last_year = std::time::SystemTime::now() - std::time::Duration::from_secs(400 * 86_400);
    set_modified(&sandbox.vault.join("old.md"), last_year);
    assert_eq!(sandbox.run(&["init"], &[]).0, 0);
    assert_eq!(sandbox.serve().hits(json!({ "since_days": 7 })), ["new.md"]);
}

#[test]
fn a_write_between_gits_two_reads_leaves_nothing_older_staged() {
    let sandbox = Sandbox::new("//- a.md\none\n//- .gitattributes\na.md filter=typing\n");
    // The filter stands in for a writer: it adds a line once git has read the note for its index.
    sandbox.hook("typing", "cat; if [ -e .git/index.lock ] && [ ! -e .git/typed ]; then touch .git/typed; echo typed >> a.md; fi");
    sandbox.git("config filter.typing.clean .git/hooks/typing");
    // Only the whole of `git commit`, which a hook calls for, reads a note twice.
    sandbox.hook("post-commit", "true");
    let mut client = sandbox.serve();
    client.append("a", "two");
    assert_eq!(sandbox.committed("a.md"), "one\ntwo\ntyped\n");
    eventually(|| sandbox.is_clean());
}

#[test]
fn a_move_out_of_gits_reach_says_that_its_removal_is_committed() {
    let sandbox = Sandbox::new("//- a.md\nx\n//- .gitignore\nscratch/\n");
    let reply =
        sandbox.serve().ok("vault_write", json!({ "path": "a", "operation": "move", "to": "scratch/a" }));
    assert_has(&reply, &["\"committed\": false", "only the removal of a.md is committed"]);
}

#[test]
fn a_note_that_git_read_in_the_middle_of_a_save_is_committed_again() {
    let sandbox = Sandbox::new("//- a.md\none\n");
    sandbox.hook("post-commit", "rm $0; printf 'one\\ntwo\\ntyped\\n' > a.md");
    let append = json!({ "path": "a", "content": "two" });
    let reply = sandbox.write_around("commit-begun", append, || sandbox.put("a.md", ""));
    assert_has(&reply, &[COMMITTED]);
    assert_eq!(sandbox.committed("a.md"), "one\ntwo\ntyped\n");
}

#[test]
fn notes_do_not_go_into_a_repository_of_dotfiles_unasked() {
    let sandbox = Sandbox::without_git("//- ../home/notes/a.md\nx\n");
    let (dotfiles, notes) = (sandbox.code_repo("", ""), sandbox.home.join("notes"));
    let in_notes = [("VAULT_PATH", notes.to_str().unwrap())];
    assert_has(&sandbox.serve_with(&in_notes).append("a.md", "y"), &["not a git repository"]);
    assert_has(&sandbox.run(&["init"], &in_notes).1, &["It is now in git"]);
    assert_eq!(sandbox.git(&format!("-C {} ls-files", dotfiles.display())), "");
}
