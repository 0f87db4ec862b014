//! Changes while a person's editor saves the same note.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, Gate, Sandbox};

/// The ways in which editors put a new line on disk.
#[derive(Clone, Copy, Debug)]
enum Saving {
    InPlace,
    ByRename,
    ByAppending,
}

const EVERY_SAVING: [Saving; 3] = [Saving::InPlace, Saving::ByRename, Saving::ByAppending];

fn save(file: &Path, line: &str, saving: Saving) {
    let text = fs::read_to_string(file).unwrap() + line;
    match saving {
        Saving::InPlace => fs::write(file, text).unwrap(),
        Saving::ByRename => {
            let draft = file.with_file_name(".draft");
            fs::write(&draft, text).unwrap();
            fs::rename(draft, file).unwrap();
        }
        Saving::ByAppending => {
            File::options().append(true).open(file).unwrap().write_all(line.as_bytes()).unwrap()
        }
    }
}

/// Makes a call, and runs `meanwhile` after its last check of the note and before its rename.
fn in_the_gap(sandbox: &Sandbox, more_points: &str, arguments: Value, meanwhile: impl FnOnce()) -> String {
    let gate = Gate::at(sandbox, "checked");
    let mut client = sandbox.serve_with(&[("FAILPOINTS", &(gate.setting() + more_points))]);
    let call = client.begin("vault_write", arguments);
    gate.pass_after(meanwhile);
    client.finish(call).unwrap().unwrap()
}

fn displaced_text(client: &mut Client, path: &str) -> String {
    let history = client.ok("vault_query", json!({ "path": path, "view": "history", "max_lines": 400 }));
    let names =
        history.lines().filter_map(|row| row.split(' ').nth(1)).filter(|name| name.starts_with("kept-"));
    names.map(|name| client.ok("vault_query", json!({ "path": path, "revision": name }))).collect()
}

#[test]
fn a_save_between_the_last_check_and_the_rename_stays_in_the_note() {
    for saving in EVERY_SAVING {
        let sandbox = Sandbox::new("//- n.md\n[[old]]\n//- old.md\nx\n");
        let note = sandbox.vault.join("n.md");
        in_the_gap(&sandbox, "", json!({ "path": "n", "content": "ours" }), || {
            save(&note, "typed\n", saving)
        });
        assert_eq!(sandbox.committed("n.md"), "[[old]]\ntyped\nours\n", "{saving:?}");
        let rename = json!({ "path": "old", "operation": "move", "to": "new" });
        in_the_gap(&sandbox, "", rename, || save(&note, "more\n", saving));
        assert_eq!(sandbox.committed("n.md"), "[[new]]\ntyped\nours\nmore\n", "{saving:?}");
    }
}

#[test]
fn a_disk_that_cannot_exchange_files_still_keeps_a_save_in_place() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let typing = || save(&sandbox.vault.join("n.md"), "typed\n", Saving::InPlace);
    in_the_gap(&sandbox, ";exchange=return", json!({ "path": "n", "content": "ours" }), typing);
    assert_eq!(sandbox.text("n.md"), "one\ntyped\nours\n");
}

#[test]
fn a_save_just_before_a_delete_comes_back_with_the_note() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let typing = || save(&sandbox.vault.join("n.md"), "typed\n", Saving::ByRename);
    in_the_gap(&sandbox, "", json!({ "path": "n", "operation": "delete" }), typing);
    sandbox.serve().ok("vault_write", json!({ "path": "n", "operation": "restore" }));
    assert_eq!(sandbox.text("n.md"), "one\ntyped\n");
}

#[test]
fn what_is_written_into_the_old_file_afterwards_is_kept() {
    let sandbox = Sandbox::new("//- n.md\none\n");
    let mut client = sandbox.serve();
    let mut held = File::options().append(true).open(sandbox.vault.join("n.md")).unwrap();
    client.append("n", "ours");
    held.write_all(b"late\n").unwrap();
    assert_eq!(displaced_text(&mut client, "n"), "one\nlate\n");
    assert_eq!(sandbox.text("n.md"), "one\nours\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_note_that_is_empty_only_for_its_save_is_not_taken_for_empty() {
    let sandbox = Sandbox::new("//- n.md\nmy text\n");
    let gate = Gate::at(&sandbox, "save-awaited");
    let mut client = sandbox.serve_with(&[("FAILPOINTS", &gate.setting())]);
    let mut saving = File::create(sandbox.vault.join("n.md")).unwrap();
    let call = client.begin("vault_write", json!({ "path": "n", "content": "ours" }));
    gate.pass_after(move || saving.write_all(b"my text, and more\n").unwrap());
    crate::support::assert_has(&client.finish(call).unwrap().unwrap(), &["\"committed\": true"]);
    assert_eq!(sandbox.text("n.md"), "my text, and more\nours\n");
    crate::support::eventually(|| fs::read_dir(sandbox.vault.join(".git/hive/slots")).unwrap().count() == 0);
}

#[test]
fn every_save_of_a_busy_editor_is_in_the_note_in_git_or_displaced() {
    let sandbox = Sandbox::new("//- n.md\n[[name0]]\n//- name0.md\nx\n");
    let (mut client, done) = (sandbox.serve(), AtomicBool::new(false));
    let saves = std::thread::scope(|scope| {
        let editor = scope.spawn(|| {
            let (mut random, mut saves) = (fastrand::Rng::with_seed(1), 0);
            while !done.load(Ordering::Relaxed) && saves < 5000 {
                save(
                    &sandbox.vault.join("n.md"),
                    &format!("<save {saves}>\n"),
                    EVERY_SAVING[random.usize(0..3)],
                );
                saves += 1;
                std::thread::sleep(Duration::from_millis(random.u64(0..40)));
            }
            saves
        });
        for round in 0..10 {
            for _ in 0..6 {
                client.call("vault_write", json!({ "path": "n", "content": "ours" }));
            }
            let (from, to) = (format!("name{round}"), format!("name{}", round + 1));
            client.call("vault_write", json!({ "path": from, "operation": "move", "to": to }));
        }
        done.store(true, Ordering::Relaxed);
        editor.join().unwrap()
    });
    let everywhere = sandbox.text("n.md") + &sandbox.git("log -p") + &displaced_text(&mut client, "n");
    let lost: Vec<_> = (0..saves).filter(|save| !everywhere.contains(&format!("<save {save}>"))).collect();
    assert_eq!(lost, [0; 0]);
    assert!(sandbox.has("name10.md") && sandbox.text("n.md").contains("ours"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_keeps_the_notes_extended_attributes_and_acl() {
    // The owner may read and write, the user 4242 may read, and the mask allows that.
    let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 4, 4242), (4, 0, !0), (16, 4, !0), (32, 0, !0)];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        acl.extend([&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let sandbox = Sandbox::new("//- n.md\none\n");
    let file = sandbox.vault.join("n.md");
    let mut attributes = vec![("user.xdg.tags", b"urgent".to_vec()), ("system.posix_acl_access", acl)];
    // Not every disk keeps both.
    attributes.retain(|(name, value)| xattr::set(&file, name, value).is_ok());
    sandbox.serve().append("n", "two");
    assert_eq!(sandbox.text("n.md"), "one\ntwo\n");
    for (name, value) in attributes {
        assert_eq!(xattr::get(&file, name).unwrap(), Some(value), "{name}");
    }
}
