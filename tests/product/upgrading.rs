//! Opens what earlier releases stored. Each fixture's README says what that is.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::support::{Provider, Sandbox, TASKS, assert_has, eventually};

fn fixture(part: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(part)
}

fn copy(part: &str, to: &Path) {
    let from = fixture(part);
    for entry in ignore::WalkBuilder::new(&from).standard_filters(false).build() {
        let file = entry.unwrap().into_path();
        if file.is_file() {
            let target = to.join(file.strip_prefix(&from).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::write(target, fs::read(file).unwrap()).unwrap();
        }
    }
}

fn copy_state(version: &str, sandbox: &Sandbox) {
    let root = sandbox.vault.as_os_str().as_encoded_bytes();
    let displaced = sandbox.data("displaced").join(&format!("{:032x}", xxh3_128(root))[..16]);
    copy(&format!("{version}/vault"), &sandbox.vault);
    copy(&format!("{version}/journal"), &sandbox.vault.join(".git/hive"));
    copy(&format!("{version}/data"), &sandbox.data(""));
    copy(&format!("{version}/displaced"), &displaced);
}

/// A vault as version 1 left it, and its cache folder. Version 1 named that folder and the displaced
/// text's after the vault's path.
fn as_version_1_left_it() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new(&format!("//- {TASKS}\n# Tasks\n\n- [ ] Write tests\n"));
    let root = sandbox.vault.as_os_str().as_encoded_bytes();
    let cache = sandbox.home.join(format!(".cache/hive/index-v1-{:016x}", xxh3_64(root)));
    copy_state("version-1", &sandbox);
    copy("version-1/cache", &cache);
    (sandbox, cache)
}

#[test]
fn its_owed_commit_is_made_and_its_key_holds() {
    let (sandbox, _) = as_version_1_left_it();
    let mut client = sandbox.serve();
    eventually(|| sandbox.committed(TASKS).contains("Owed"));
    let repeat = json!({ "path": TASKS, "content": "- [ ] Owed", "idempotency_key": "once" });
    assert_has(&client.ok("vault_write", repeat), &["Already applied"]);
    assert_eq!(sandbox.text(TASKS).matches("Owed").count(), 1);
}

#[test]
fn its_displaced_text_and_its_counts_are_there() {
    let (sandbox, _) = as_version_1_left_it();
    let mut client = sandbox.serve();
    client.ok("vault_write", json!({ "path": "draft.md", "operation": "restore" }));
    assert_eq!(sandbox.text("draft.md"), "Never in git.\n");
    assert_has(&client.ok("capture_lesson", json!({ "find": "webhooks" })), &["reinforced 3×"]);
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert!(briefing.find("## Active Tasks").unwrap() < briefing.find("## Context").unwrap(), "{briefing}");
    let usage = client.ok("vault_health", json!({ "include_usage": true, "usage_days": 100_000 }));
    assert_has(&usage, &["- delegate_task: 1 call,"]);
    // The budget counts only this month, so the old request is looked up in the ledger once that is opened.
    assert_has(&client.ok("vault_health", json!({ "include_workers": true })), &["spent this month"]);
    let ledger = rusqlite::Connection::open(sandbox.data("worker.db")).unwrap();
    assert_eq!(ledger.query_row("SELECT total(cost_usd) FROM requests", [], |row| row.get(0)), Ok(0.25));
}

#[test]
fn its_vectors_are_taken_over_and_the_rest_of_its_cache_is_removed() {
    let (sandbox, old_cache) = as_version_1_left_it();
    // The model that made the vectors gave this one to every text about queues.
    let provider = Provider::start(|seen| {
        let data = vec![json!({ "embedding": [1, 0, 0] }); seen.body["input"].as_array().unwrap().len()];
        (200, json!({ "data": data }).to_string())
    });
    let mut client =
        sandbox.serve_with(&[("HIVE_EMBED_BASE_URL", &provider.url), ("HIVE_EMBED_MODEL", "topics")]);
    assert_eq!(client.ranked("Why did we drop the queue?"), ["broker.md"]);
    assert!(provider.seen().iter().all(|seen| !seen.body.to_string().contains("RabbitMQ")));
    assert!(!old_cache.exists());
}

#[test]
fn what_version_2_stored_opens_whole() {
    let sandbox = Sandbox::new("");
    let history = fs::File::open(fixture("version-2/history.fast-export")).unwrap();
    let mut import = sandbox.command("git");
    import.current_dir(&sandbox.vault).args(["fast-import", "--quiet", "--force"]).stdin(history);
    assert!(import.status().unwrap().success());
    sandbox.git("reset -q --hard");
    copy_state("version-2", &sandbox);

    let mut client = sandbox.serve();
    let tasks = "10_projects/shop/tasks.md";
    eventually(|| sandbox.committed(tasks).contains("Owed"));
    let repeat = json!({ "path": tasks, "content": "- [ ] Owed", "idempotency_key": "once" });
    assert_has(&client.ok("vault_write", repeat), &["Already applied"]);
    client.ok("vault_write", json!({ "path": "draft.md", "operation": "restore" }));
    assert_eq!(sandbox.text("draft.md"), "Never in git.\n");
    assert_has(&client.ok("capture_lesson", json!({ "find": "wall clock" })), &["reinforced 2×"]);
    assert!(client.ranked("biopsy").is_empty());

    assert_eq!(sandbox.run(&["undo", "session-two"], &[]).0, 0);
    assert_has(&sandbox.text(TASKS), &["Owed"]);
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert_has(&briefing, &["Next: the claim loop.", "monotonic"]);
    assert!(!briefing.contains("It is fine."), "{briefing}");
}
