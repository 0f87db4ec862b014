use serde_json::json;

use crate::support::{Sandbox, assert_has, made_up_key};

#[test]
fn health_names_the_line_of_a_key_without_printing_it() {
    let sandbox = Sandbox::shop(&format!("//- old.md\n# Old\r\n\r\ntoken: {}\r\n", made_up_key()));
    let report = sandbox.serve().ok("vault_health", json!({ "checks": ["secrets"] }));
    assert_has(&report, &["Found 1 issue", "old.md:3: Secret (GitHub token)"]);
    assert!(!report.contains(&made_up_key()[4..10]));
}

#[test]
fn a_masked_key_reaches_no_file_by_any_way_of_writing() {
    let (sandbox, key) = (Sandbox::shop(""), made_up_key());
    let mut client = sandbox.serve_with(&[("HIVE_LOG_LEVEL", "trace")]);
    let properties = format!("a: Bearer {key}\nb: [x, {key}]");
    for (tool, arguments) in [
        ("capture_lesson", json!({ "project": "shop", "title": key, "problem": key, "tags": [key] })),
        (
            "vault_write",
            json!({ "path": "a", "content": format!("---\nt: {key} # {key}\nu: [{key}]\n---\n{key}"), "idempotency_key": "k" }),
        ),
        ("vault_write", json!({ "path": "b", "content": format!("{} HALF", &key[..20]), "doc_type": key })),
        ("vault_patch", json!({ "path": "b", "find": " HALF", "replace": &key[20..] })),
        ("vault_patch", json!({ "path": "b", "set_properties": properties })),
        ("vault_write", json!({ "path": "b", "operation": "replace", "content": key, "commit": false })),
        ("vault_commit", json!({ "message": format!("add {key}") })),
    ] {
        assert_has(&client.ok(tool, arguments), &["redacted before saving: GitHub token"]);
    }
    let mark = "[redacted: GitHub token]";
    assert_eq!(sandbox.text("a.md"), format!("---\nt: \"{mark}\" # {mark}\nu: [\"{mark}\"]\n---\n{mark}\n"));
    client
        .ok("vault_write", json!({ "path": "b", "operation": "replace", "content": "Known to its writer." }));
    assert_has(
        &client.refused("vault_write", json!({ "path": key, "content": "x" })),
        &["path holds a secret"],
    );
    client.close();
    assert!(!sandbox.git("log -p").contains(&key));
    for file in sandbox.files_in("..") {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(&key),
            "{}",
            file.display()
        );
    }
}

#[test]
fn a_key_that_the_note_had_is_left_alone() {
    let sandbox = Sandbox::new(&format!("//- n.md\nold {}\n", made_up_key()));
    let mut client = sandbox.serve_with(&[("HIVE_SECRETS", "refuse")]);
    client.append("n", "more");
    client.ok(
        "vault_write",
        json!({ "path": "n", "operation": "replace", "content": format!("new\n{}\n", made_up_key()) }),
    );
    assert_has(
        &client.refused("vault_write", json!({ "path": "n", "content": made_up_key() })),
        &["GitHub token", "refuse"],
    );
    assert_eq!(sandbox.text("n.md"), format!("new\n{}\n", made_up_key()));
}

#[test]
fn a_key_is_stored_as_sent_only_if_the_owner_says_so() {
    let sandbox = Sandbox::new("");
    assert_has(
        &sandbox.serve_with(&[("HIVE_SECRETS", "warn")]).append("a", &made_up_key()),
        &["stored as sent (GitHub token)"],
    );
    assert!(!sandbox.serve_with(&[("HIVE_SECRETS", "allow")]).append("b", &made_up_key()).contains("secret"));
    assert_eq!(
        [sandbox.committed("a.md"), sandbox.committed("b.md")],
        [made_up_key() + "\n", made_up_key() + "\n"]
    );
    assert_has(&sandbox.run(&["status"], &[("HIVE_SECRETS", "hide")]).1, &["mask, refuse, warn or allow"]);
}

#[test]
fn a_private_key_is_found_between_markers_that_the_note_had() {
    let sandbox = Sandbox::new(
        &["//- n.md\n-----BEGIN RSA", " PRIVATE KEY-----\nTODO\n-----END RSA PRIVATE KEY-----\nx\n"].concat(),
    );
    let mut client = sandbox.serve();
    client.ok("vault_patch", json!({ "path": "n", "find": "TODO", "replace": made_up_key()[4..] }));
    assert_eq!(sandbox.text("n.md"), "[redacted: private key]\nx\n");
}

#[test]
fn retracting_a_lesson_does_not_spread_the_key_in_its_title() {
    let sandbox = Sandbox::new(&format!("//- p/lessons.md\n### Use {}\nx\n", made_up_key()));
    sandbox.serve().ok("capture_lesson", json!({ "project": "p", "retract": "L1" }));
    assert_has(&sandbox.git("log -1 --format=%s"), &["Use [redacted"]);
    assert!(!sandbox.git("log -1").contains(&made_up_key()));
}

#[test]
fn a_named_password_reaches_no_commit() {
    let sandbox = Sandbox::shop("");
    let password = &made_up_key()[4..18];
    let mut client = sandbox.serve();
    let handoff = format!("Next: PGPASSWORD={password} psql");
    client.ok("vault_write", json!({ "project": "shop", "section": "handoff", "content": handoff }));
    client.ok(
        "capture_lesson",
        json!({ "project": "shop", "title": format!("Use --token {password}"), "solution": "x" }),
    );
    client.ok(
        "vault_patch",
        json!({ "project": "shop", "section": "context", "set_properties": format!("api_key: {password}") }),
    );
    let history = sandbox.git("log -p");
    assert!(!history.contains(password), "{history}");
    assert_has(&history, &["PGPASSWORD=[redacted: password] psql", "api_key: \"[redacted: API key]\""]);
}
