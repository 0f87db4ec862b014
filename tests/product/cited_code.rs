use std::path::PathBuf;

use serde_json::json;

use crate::support::{Client, Sandbox, assert_has};

const LESSONS: &str = "10_projects/shop/90-lessons.md";
const CODE: &str = "//- src/pay/retry.py\nTRIES = 7\nWAIT = 2\nJITTER = 1\nCAP = 60\n//- billing/tax/vat.go\npackage tax\n//- README\nx\n";

/// A vault, a repository of code, and a client that works in a folder of that.
fn working_in(folder: &str) -> (Sandbox, Sandbox, Client) {
    let (sandbox, code) = (Sandbox::shop(""), Sandbox::new(CODE));
    let client = serve_in(&sandbox, code.vault.join(folder));
    (sandbox, code, client)
}

fn serve_in(sandbox: &Sandbox, folder: PathBuf) -> Client {
    sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", folder.to_str().unwrap())])
}

fn capture(client: &mut Client, title: &str, files: &[&str]) {
    client.ok(
        "capture_lesson",
        json!({ "project": "shop", "title": title, "solution": "So.", "files": files }),
    );
}

#[test]
fn files_are_stored_from_the_top_with_the_commit() {
    let (sandbox, code, mut client) = working_in("src");
    capture(&mut client, "Here", &["pay/retry.py:3", code.vault.join("billing/**").to_str().unwrap()]);
    capture(&mut client, "Elsewhere", &["lib/other.rs", "../up"]);
    let commit = code.git("rev-parse --short HEAD");
    let here = format!("**Files:** `src/pay/retry.py` `billing/**` (at {})\n", commit.trim());
    assert_has(&sandbox.text(LESSONS), &[&here, "**Files:** `lib/other.rs` `../up`\n"]);
    let forged = json!({ "project": "shop", "title": "x", "solution": "x", "files": ["a`\n### b"] });
    assert_has(&client.refused("capture_lesson", forged), &["not a path"]);
}

#[test]
fn a_search_for_a_path_finds_what_cites_it() {
    let (_sandbox, _code, mut client) = working_in("");
    capture(&mut client, "Seven tries", &["src/pay/retry.py"]);
    capture(&mut client, "Round half up", &["billing/**"]);
    for (path, wanted, other) in
        [("/work/shop/billing/tax/vat.go", "Round", "Seven"), ("retry.py", "Seven", "Round")]
    {
        let found = client.ok("capture_lesson", json!({ "find": path }));
        assert!(found.contains(wanted) && !found.contains(other), "{found}");
        assert_has(&client.ok("vault_search", json!({ "query": path })), &[wanted]);
    }
    assert_has(&client.ok("capture_lesson", json!({ "find": "src/ship/label.py" })), &["No matches"]);
}

fn remark(client: &mut Client, title: &str) -> String {
    let reply = client.ok("capture_lesson", json!({ "find": title, "max_lessons": 1 }));
    let remarks = reply.lines().nth(1).unwrap().split_once(" (").map_or("", |(_, remarks)| remarks);
    remarks
        .split([';', ')'])
        .next()
        .filter(|first| !first.starts_with("reinforced"))
        .unwrap_or_default()
        .to_owned()
}

#[test]
fn a_lesson_follows_its_file_through_edits_and_renames() {
    let (sandbox, code, mut client) = working_in("");
    capture(&mut client, "Seven tries", &["src/pay/retry.py"]);
    capture(&mut client, "Round half up", &["billing/**"]);
    code.put("README", "other");
    assert_eq!(remark(&mut client, "Seven tries"), "");
    code.git("mv src/pay/retry.py src/again.py");
    code.git("commit -qam rename");
    assert_eq!(remark(&mut client, "Seven tries"), "src/pay/retry.py renamed to src/again.py");
    assert_has(&client.ok("capture_lesson", json!({ "find": "src/again.py" })), &["Seven tries"]);
    code.put("src/again.py", "rewritten\n");
    assert_eq!(
        remark(&mut client, "Seven tries"),
        "src/pay/retry.py renamed to src/again.py and changed since"
    );
    code.git("rm -qf src/again.py");
    assert_eq!(remark(&mut client, "Seven tries"), "src/pay/retry.py gone");

    code.put("billing/tax/vat.go", "package vat\n");
    assert_has(
        &client.ok("session_briefing", json!({ "project": "shop" })),
        &["\n(billing/** changed since)"],
    );
    assert_has(&client.ok("vault_search", json!({ "query": "half up" })), &["up (billing/** changed since)"]);

    code.git("commit -qam later");
    code.git(&format!("clone -q --depth 1 file://{} ../shallow", code.vault.display()));
    for folder in [code.vault.join("../shallow"), code.home.clone(), code.home.join("missing")] {
        assert_eq!(remark(&mut serve_in(&sandbox, folder), "Round half up"), "");
    }
}

#[test]
fn the_commit_of_the_fix_is_not_held_against_its_lesson() {
    let (_sandbox, code, mut client) = working_in("");
    code.put("src/pay/retry.py", "TRIES = 3\n");
    capture(&mut client, "Three tries", &["src/pay/retry.py"]);
    assert_eq!(remark(&mut client, "Three tries"), "");
    code.git("commit -qam fix");
    assert_eq!(remark(&mut client, "Three tries"), "");
    code.put("src/pay/retry.py", "TRIES = 9\n");
    assert_eq!(remark(&mut client, "Three tries"), "src/pay/retry.py changed since");
}

#[test]
fn health_lists_changed_code_twins_and_missing_successors() {
    let (sandbox, code, mut client) = working_in("");
    capture(&mut client, "Seven tries", &["src/pay/retry.py"]);
    assert_has(&client.ok("vault_health", json!({ "checks": ["lessons"] })), &["No issues"]);
    code.git("rm -q src/pay/retry.py");
    let twin = "\n### A webhook arrives twice\nDeduplicate by the event id.\n\n### Old\nStatus: superseded by \"Lost\"\n";
    sandbox.put(LESSONS, sandbox.text(LESSONS) + twin);
    let report = client.ok("vault_health", json!({ "checks": ["lessons"] }));
    assert_has(
        &report,
        &[
            "Found 3 issues",
            ":9: Lesson 'Seven tries': src/pay/retry.py gone",
            "'Webhooks arrive twice' (line 3)",
            "'Lost'",
        ],
    );
    assert_has(
        &sandbox.run(&["health", "--checks", "lessons"], &[]).1,
        &["files of 1 lesson were not compared"],
    );
}
