//! Repositories as people really have them set up.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, assert_has};

const COMMITTED: &str = "\"committed\": true";

#[test]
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
