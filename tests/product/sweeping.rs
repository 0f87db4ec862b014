use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually};

const NOTES: &str = "\
//- a.md
Acme and Acme, not acme.
//- Work/b.md
---
client: Acme
---
//- Work/skip.md
Acme
//- Secret/c.md
Acme
//- .hiveprivate
Secret/
//- .hiveignore
Work/skip.md
";

fn replacing(more: Value) -> Value {
    let mut arguments = json!({ "find": "Acme", "replace": "Initech", "replace_all": true });
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn replaced_in(sandbox: &Sandbox) -> Vec<&'static str> {
    let all = ["a.md", "Work/b.md", "Work/skip.md", "Secret/c.md"];
    all.into_iter().filter(|path| sandbox.text(path).contains("Initech")).collect()
}

#[test]
fn every_match_is_replaced_in_one_commit_that_a_revert_takes_back() {
    let sandbox = Sandbox::new(NOTES);
    sandbox.put("old.md", b"Acme \xe9");
    let mut client = sandbox.serve();
    let preview = client.ok("vault_patch", replacing(json!({ "dry_run": true })));
    assert_has(
        &preview,
        &["4 places in 3 notes", "- a.md (2): Initech and Initech, not acme.", "not readable: old.md"],
    );
    assert!(replaced_in(&sandbox).is_empty());

    assert_has(
        &client.ok("vault_patch", replacing(json!({}))),
        &["Changed 4 places in 3 notes", "\"committed\": true"],
    );
    assert_eq!(replaced_in(&sandbox), ["a.md", "Work/b.md", "Work/skip.md"]);
    assert_eq!(sandbox.git("log --format=%s"), "vault: patch 3 notes\nstart\n");
    client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
    assert_eq!(sandbox.git("diff HEAD~2 --stat"), "");
}

#[test]
fn a_path_limits_what_is_replaced() {
    for (path, wanted) in
        [("a", &["a.md"][..]), ("Work", &["Work/b.md", "Work/skip.md"]), ("!Work/s*", &["a.md", "Work/b.md"])]
    {
        let sandbox = Sandbox::new(NOTES);
        sandbox.serve().ok("vault_patch", replacing(json!({ "path": path })));
        assert_eq!(replaced_in(&sandbox), wanted);
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_stay() {
    let sandbox = Sandbox::new("");
    sandbox.put("a.md", "\u{feff}one\r\ntwo\r\none\r\ntwo\r\n");
    sandbox.serve().ok("vault_patch", replacing(json!({ "find": "one\ntwo", "replace": "1\n2" })));
    assert_eq!(sandbox.text("a.md"), "\u{feff}1\r\n2\r\n1\r\n2\r\n");
}

#[test]
fn one_note_that_cannot_take_it_stops_all() {
    let sandbox = Sandbox::new(NOTES);
    let mut client = sandbox.serve();
    for (more, cause) in [
        (json!({ "replace": "Initech: [" }), "Work/b.md: This would make the note's frontmatter invalid"),
        (json!({ "find": "ACME" }), "not found"),
        (json!({ "path": "Secret" }), "not found"),
        (json!({ "path": "!Works" }), "Did you mean: Work?"),
        (json!({ "path": "," }), "not found"),
        (json!({ "replace": "x".repeat(6 << 20), "path": "a.md" }), "limit of 10 MB"),
        (json!({ "set_properties": "a: 1" }), "two calls"),
    ] {
        assert_has(&client.refused("vault_patch", replacing(more)), &[cause]);
    }
    assert!(sandbox.is_clean());
}

#[test]
fn a_kill_leaves_all_replaced_or_none_whatever_an_editor_does_next() {
    for (step, count) in [("staged", 0), ("intent-recorded", 0), ("renamed", 3), ("followed", 3)] {
        let sandbox = Sandbox::new(NOTES);
        let mut dying = sandbox.serve_with(&[("FAILPOINTS", &format!("{step}=return"))]);
        assert_eq!(dying.call("vault_patch", replacing(json!({}))), None);
        sandbox.put("a.md", sandbox.text("a.md") + "typed\n");
        sandbox.serve().append("a.md", "after");
        eventually(|| sandbox.is_clean());
        assert_eq!(replaced_in(&sandbox).len(), count, "{step}");
        assert_has(&sandbox.text("a.md"), &["typed"]);
    }
}

#[test]
fn a_key_that_is_being_removed_stays_out_of_the_journal() {
    let key = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let sandbox = Sandbox::new(&format!("//- a.md\n{key}\n//- b.md\n{key}\n"));
    sandbox.serve().ok("vault_patch", replacing(json!({ "find": key, "idempotency_key": "k" })));
    let keys = std::fs::read_dir(sandbox.vault.join(".git/hive/keys")).unwrap();
    let stored: Vec<_> = keys.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(stored.len() == 1 && !stored[0].contains(&key));
}

#[test]
fn a_patch_of_one_note_is_previewed_as_a_diff() {
    let sandbox = Sandbox::new(NOTES);
    let arguments = json!({ "path": "Work/b", "set_properties": "client: Initech", "dry_run": true });
    assert_has(&sandbox.serve().ok("vault_patch", arguments), &["\n-client: Acme\n+client: Initech\n"]);
    assert!(sandbox.is_clean() && replaced_in(&sandbox).is_empty());
}

#[test]
fn a_tag_is_renamed_with_its_children_and_what_still_names_it_is_listed() {
    let sandbox = Sandbox::new(
        "//- a.md\n---\ntags: [wip]\n---\n#wip/draft #wiper\n//- b.md\n#WIP\n//- c.md\n#wiper\n\
         //- d.base\nfilters: file.hasTag(\"wip\")\n",
    );
    let mut client = sandbox.serve();
    assert_has(&client.refused("vault_patch", json!({ "rename_tag": "wipe -> x" })), &["no note", "wiper"]);
    assert_has(
        &client.refused("vault_patch", json!({ "rename_tag": "wip -> in work" })),
        &["cannot be a tag"],
    );
    assert_has(&client.refused("vault_patch", json!({ "rename_tag": "wip" })), &["old -> new"]);
    let reply = client.ok("vault_patch", json!({ "rename_tag": "wip -> doing" }));
    assert_has(&reply, &["3 places in 2 notes: a.md, b.md\n", "of 1 file: d.base:1\n"]);
    assert_eq!(sandbox.committed("a.md"), "---\ntags: [doing]\n---\n#doing/draft #wiper\n");
    assert_eq!(sandbox.git("log -1 --format=%s"), "vault: rename the tag wip → doing\n");
    client.ok("vault_write", json!({ "operation": "revert", "revision": "HEAD" }));
    assert_eq!(sandbox.git("diff HEAD~2 --stat"), "");
}

#[test]
fn links_that_would_break_and_tags_that_would_merge_are_told() {
    let sandbox = Sandbox::new("//- Acme.md\n#a #b\n//- n.md\n[[Acme]] [[Acme Ltd]]\n");
    let mut client = sandbox.serve();
    assert_has(&client.ok("vault_patch", replacing(json!({ "dry_run": true }))), &["this breaks 1 link."]);
    assert_has(&client.ok("vault_patch", json!({ "rename_tag": "a -> B" })), &["the two become one"]);
}
