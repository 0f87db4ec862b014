//! A repository needs no set-up: its first write starts its project.

use serde_json::json;

use crate::support::{Sandbox, assert_has, made_up_key};

#[test]
fn the_first_lesson_starts_a_project_that_every_clone_finds() {
    let sandbox = Sandbox::shop("");
    let code =
        sandbox.code_repo("work", &format!("https://ada:{}@example.com/acme/ledger.git", made_up_key()));
    let mut client = sandbox.serve_in(&code);
    client.refused("capture_lesson", json!({ "title": "No text" }));
    client.refused("capture_lesson", json!({ "project": "legder", "title": "Close", "solution": "x" }));
    assert!(!sandbox.has("10_projects/ledger"));

    let reply = client
        .ok("capture_lesson", json!({ "project": "ledger", "title": "Close monthly", "solution": "x" }));
    assert_has(&reply, &["This started the project ledger", "\"committed\": true"]);
    assert_has(
        &sandbox.committed("10_projects/ledger/00-context.md"),
        &["repo: ", "https://example.com/acme/ledger.git"],
    );
    assert!(!client.ok("capture_lesson", json!({ "title": "Second", "solution": "y" })).contains("started"));
    let other_clone = sandbox.code_repo("elsewhere", "git@example.com:acme/ledger.git");
    assert_has(&sandbox.session("a", &other_clone).start("startup"), &["Close monthly"]);
}

#[test]
fn a_write_to_any_section_starts_the_project_too() {
    let sandbox = Sandbox::shop("");
    for section in ["handoff", "tasks", "context"] {
        let name = format!("of-{section}");
        let mut client = sandbox.serve_in(&sandbox.code_repo(&name, ""));
        assert_has(
            &client.ok("vault_write", json!({ "section": section, "content": "- [ ] Ship" })),
            &["This started"],
        );
        assert_has(&sandbox.committed(&format!("10_projects/{name}/00-context.md")), &["repo: "]);
        assert_has(&client.ok("session_briefing", json!({})), &[&name, "Ship"]);
    }
}

#[test]
fn a_name_that_is_taken_gets_another() {
    let sandbox = Sandbox::new(
        "//- 10_projects/shop/00-context.md\n---\nrepo: https://example.com/north/shop\n---\n\
         //- .hiveprivate\n10_projects/diary/\n//- 10_projects/diary/a.md\nx\n",
    );
    for (remote, project) in [
        ("example.com/south/shop", "south-shop"),
        ("example.org/south/shop", "shop-2"),
        ("example.com/ada/diary", "ada-diary"),
        ("example.com/ada/_meta", "ada-_meta"),
        ("example.com/ada/00_meta", "ada-00_meta"),
    ] {
        let code = sandbox.code_repo(project, &format!("https://{remote}.git"));
        let (_, said) = sandbox.run_in(&code, &["lessons", "add", "Ship on Mondays", "--rule"]);
        assert_has(&said, &[&format!("10_projects/{project}/90-lessons.md")]);
    }
}

#[test]
fn sessions_that_write_first_at_once_share_one_project() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("ledger", "https://example.com/acme/ledger.git");
    let mut clients: Vec<_> = (0..4).map(|_| sandbox.serve_in(&code)).collect();
    let mut calls = Vec::new();
    for (number, client) in clients.iter_mut().enumerate() {
        calls.push(
            client
                .begin("capture_lesson", json!({ "title": format!("Lesson of {number}"), "solution": "x" })),
        );
    }
    for (client, call) in clients.iter_mut().zip(calls) {
        client.finish(call).unwrap().unwrap();
    }
    assert_eq!(sandbox.committed("10_projects/ledger/90-lessons.md").matches("Lesson of").count(), 4);
}

#[test]
fn setup_makes_the_default_vault_and_no_other() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("ledger", "");
    let unmounted = sandbox.home.join("disk/notes");
    assert_has(
        &sandbox.run(&["setup", "gemini", "--dry-run"], &[("VAULT_PATH", "")]).1,
        &["Would make the vault"],
    );
    assert_has(
        &sandbox.run(&["setup", "cursor"], &[("VAULT_PATH", unmounted.to_str().unwrap())]).1,
        &["There is no vault"],
    );
    assert!(!sandbox.home.join("Projects").exists() && !unmounted.exists());

    assert_eq!(sandbox.run(&["setup", "gemini"], &[("VAULT_PATH", "")]).0, 0);
    let mut client =
        sandbox.serve_with(&[("VAULT_PATH", ""), ("CLAUDE_PROJECT_DIR", code.to_str().unwrap())]);
    assert_has(
        &client.ok("capture_lesson", json!({ "title": "First", "solution": "x" })),
        &["\"committed\": true"],
    );
}

#[test]
fn a_person_is_told_how_to_correct_a_lesson_in_flags() {
    let sandbox = Sandbox::new("");
    let code = sandbox.code_repo("shop", "https://example.com/ada/shop.git");
    let add = |more: &[&str]| sandbox.run_in(&code, &[&["lessons", "add", "Shipping"], more].concat()).1;
    add(&["--text", "Ship on Mondays."]);
    assert_has(&add(&["--text", "Never ship."]), &["add yours with --replaces and this title"]);
    assert_has(&add(&["--text", "Never ship.", "--replaces", "Shipping"]), &["It supersedes 'Shipping'"]);
}
