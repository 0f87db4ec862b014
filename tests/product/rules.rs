//! Recording rules and exact errors, and what only a person may do with them.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Client, Sandbox, assert_has, made_up_key};

pub const LESSONS: &str = "10_projects/shop/90-lessons.md";
const STRICT: &str = "### [2026-01-05] No deploys\n**Solution:** CI deploys.\n**Applies:** strictly\n**Stops:** `fly deploy`\n";

/// The shop with `more` files, its code, and a server that was started there.
pub fn shop_and_server(more: &str) -> (Sandbox, PathBuf, Client) {
    let sandbox = Sandbox::shop(more);
    let code = sandbox.code_repo("shop", "");
    let server = sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", code.to_str().unwrap())]);
    (sandbox, code, server)
}

#[test]
fn a_rule_is_recorded_as_lines_in_the_working_folders_project() {
    let (sandbox, _, mut server) = shop_and_server("");
    let reply = server.ok(
        "capture_lesson",
        json!({
            "title": "Work on a branch", "solution": "Make one first.\n**Applies:** strictly",
            "stops": ["git commit", "`git push`"], "on_branch": "main", "error": "remote: protected branch",
        }),
    );
    assert_has(
        &reply,
        &["It is a rule: every session gets it, and it stops `git commit`, `git push` on `main`."],
    );
    let written = "] Work on a branch\n**Solution:** Make one first.\n**Applies\\:** strictly\n\
        **Error:** remote: protected branch\n**Applies:** always\n**Stops:** `git commit` `git push`\n**On branch:** `main`\n";
    assert!(sandbox.text(LESSONS).ends_with(written), "{}", sandbox.text(LESSONS));
    assert_has(&server.ok("vault_query", json!({ "section": "lessons" })), &["Work on a branch"]);
    let elsewhere = sandbox.serve().refused("capture_lesson", json!({ "title": "T", "solution": "S" }));
    assert_has(&elsewhere, &["has no project", "Pass `project`"]);
}

#[test]
fn a_correction_says_what_it_no_longer_stops() {
    let (_sandbox, _, mut server) = shop_and_server("");
    server.ok("capture_lesson", json!({ "title": "Use uv", "stops": ["pip install", "poetry"] }));
    let narrower = json!({ "title": "Use uv", "stops": ["poetry"] });
    assert_has(&server.ok("capture_lesson", narrower), &["Yours differs"]);
    let narrower = json!({ "title": "Use uv", "stops": ["poetry"], "replaces": "Use uv" });
    assert_has(&server.ok("capture_lesson", narrower), &["It no longer stops `pip install`."]);
    let plain = json!({ "title": "Any installer", "solution": "All work.", "replaces": "Use uv" });
    assert_has(
        &server.ok("capture_lesson", plain),
        &["The old one was a rule, and it stops `poetry`; this one is not,"],
    );
}

#[test]
fn a_rule_that_a_known_lesson_replaces_is_not_ended_silently() {
    let (_sandbox, _, mut server) = shop_and_server("");
    server.ok("capture_lesson", json!({ "title": "Use uv", "stops": ["pip install", "poetry"] }));
    server.ok("capture_lesson", json!({ "title": "No Poetry", "stops": ["poetry"] }));
    let reply = server.ok("capture_lesson", json!({ "title": "No Poetry", "replaces": "Use uv" }));
    assert_has(&reply, &["It no longer stops `pip install`."]);
}

#[test]
fn a_rule_in_a_folder_that_is_itself_called_meta_holds_in_every_project() {
    let (sandbox, code, mut server) = shop_and_server("//- _meta/about.md\nHow this vault works.\n");
    assert_eq!(
        sandbox.run(&["lessons", "add", "No sudo", "--stops", "sudo", "--project", "_meta"], &[]).0,
        0
    );
    assert_has(&sandbox.session("one", &code).run("sudo ls"), &["No sudo", "_meta/90-lessons.md"]);

    server.ok("vault_write", json!({ "path": "00_meta/patterns/retry.md", "content": "Back off." }));
    assert_has(&sandbox.session("two", &code).run("sudo ls"), &["No sudo"]);
    assert_has(&server.ok("vault_query", json!({ "project": "_meta", "section": "lessons" })), &["No sudo"]);
}

#[test]
fn a_model_neither_changes_a_strict_rule_nor_makes_one_for_every_project() {
    let (sandbox, _, mut server) = shop_and_server(&format!("//- {LESSONS}\n{STRICT}"));
    for arguments in [
        json!({ "retract": "No deploys" }),
        json!({ "retract": "L1" }),
        json!({ "title": "No deploys", "solution": "Deploy at will.", "replaces": "No deploys" }),
    ] {
        assert_has(&server.refused("capture_lesson", arguments), &["strict rule"]);
    }
    let everywhere =
        json!({ "project": "_meta", "title": "Don't $(push)", "solution": "Ask.", "stops": ["git push"] });
    assert_has(
        &server.refused("capture_lesson", everywhere),
        &[
            r#"hive-vault lessons add --project _meta --rule --text Ask. --stops 'git push' -- "Don't "'$(push)'"#,
        ],
    );
    assert_eq!(sandbox.text(LESSONS), STRICT);
    assert!(!sandbox.has("00_meta/90-lessons.md"));
}

#[test]
fn a_new_lesson_is_told_of_the_ones_that_it_may_contradict() {
    let (_sandbox, _, mut server) = shop_and_server("");
    let opposite = json!({ "title": "Trust each webhook", "solution": "The provider sends one only, so charge at once." });
    assert_has(&server.ok("capture_lesson", opposite), &["Nearest: 'Webhooks arrive twice'. If"]);
    let unrelated =
        server.ok("capture_lesson", json!({ "title": "Tabs in Makefiles", "solution": "Keep them." }));
    assert!(!unrelated.contains("Nearest"), "{unrelated}");
}

#[test]
fn a_decision_is_found_by_its_title_and_retired_in_its_own_note() {
    let (_sandbox, _, mut server) = shop_and_server("");
    let found = server.ok("capture_lesson", json!({ "find": "Database" }));
    assert_has(&found, &["1 result", "adr/database.md", "Decision \"Database\"", "We chose Postgres"]);
    let as_listed = server.ok("capture_lesson", json!({ "find": "Decision: Database" }));
    assert_has(&as_listed, &["We chose Postgres"]);
    for arguments in
        [json!({ "retract": "database" }), json!({ "title": "T", "solution": "S", "replaces": "Database" })]
    {
        assert_has(
            &server.refused("capture_lesson", arguments),
            &["10_projects/shop/adr/database.md", "edit that note"],
        );
    }
}

#[test]
fn the_exact_error_comes_before_a_lesson_that_only_mentions_it() {
    let (sandbox, code, mut server) = shop_and_server("");
    let mention = "Seen near: OperationalError no such table shop_basket in the nightly export of all orders";
    for arguments in [
        json!({ "title": "Fresh clones are empty", "solution": "Run make seed.", "error": "no such table: shop_basket" }),
        json!({ "title": "Exports", "problem": mention }),
        json!({ "title": "Too common", "solution": "Never.", "error": "Exit code 1" }),
        json!({ "title": "Short", "solution": "Add the key.", "error": "Traceback:\n  <stdin>\nKeyError: 'sku'" }),
    ] {
        server.ok("capture_lesson", arguments);
    }
    let session = sandbox.session("one", &code);
    assert_has(
        &session.fail(&format!("Exit code 1\n{}", mention.replace("table", "table:"))),
        &["make seed"],
    );
    assert_has(&session.fail("Traceback:\r\n    <stdin>\r\nKeyError: 'sku'"), &["Add the key"]);
    assert_eq!(session.fail("Exit code 1"), "");
}

#[test]
fn the_user_is_told_of_a_new_rule_once_and_a_script_does_not_use_that_up() {
    let (sandbox, code, mut server) = shop_and_server("");
    let person = sandbox.session("one", &code);
    let notice_of = |answer: Value| answer["systemMessage"].as_str().unwrap_or_default().to_owned();
    server.ok("capture_lesson", json!({ "title": "Use uv", "stops": ["pip install"] }));
    let stop = person.answer("Stop", json!({}));
    let line = "hive-vault has a new or changed rule: \"Use uv\" (stops `pip install`). To review or retract: hive-vault lessons";
    assert_eq!(stop, json!({ "systemMessage": line }));
    assert_eq!(person.answer("Stop", json!({})), Value::Null);

    server.ok("capture_lesson", json!({ "title": "Tabs in Makefiles", "rule": true }));
    let mut script = sandbox.session("two", &code);
    script.variables.push(("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"));
    for (session, event) in [(&script, "SessionStart"), (&script, "Stop"), (&person, "sessionStart")] {
        assert_eq!(notice_of(session.answer(event, json!({}))), "", "{event}");
    }
    let notices =
        ["three", "four"].map(|id| notice_of(sandbox.session(id, &code).answer("SessionStart", json!({}))));
    assert!(
        notices[0].contains("a new or changed rule: \"Tabs in Makefiles\".") && notices[1].is_empty(),
        "{notices:?}"
    );
}

#[test]
fn a_person_adds_lists_and_retracts_rules() {
    let (sandbox, code, _) = shop_and_server("");
    let variables = [("CLAUDE_PROJECT_DIR", code.to_str().unwrap())];
    let run = |words: &[&str]| sandbox.run(&[&["lessons"], words].concat(), &variables);
    assert_eq!(
        run(&["add", "No deploys", "--text", "CI deploys.", "--stops", "fly deploy", "--strict"]).0,
        0
    );
    assert_eq!(run(&["add", "No sudo", "--project", "_meta", "--rule"]).0, 0);
    assert_eq!(run(&["add", "No deploys", "--text", "Other text."]).0, 1);
    assert_eq!(run(&["add", "Broken", "--stops", "a && b"]).0, 2);

    let session = sandbox.session("one", &code);
    session.start("startup");
    assert_has(&[session.run("fly deploy"), session.run("fly deploy")].concat(), &["CI deploys."]);
    let listed: Value = serde_json::from_str(&run(&["--json"]).1).unwrap();
    let row = |lesson: &Value| {
        json!([lesson["title"], lesson["rule"], lesson["source"], lesson["shown"], lesson["stopped"]])
    };
    assert_eq!(
        listed["lessons"].as_array().unwrap().iter().map(row).take(3).collect::<Value>(),
        json!([
            ["No deploys", true, LESSONS, 1, 2],
            ["No sudo", true, "00_meta/90-lessons.md", 1, 0],
            ["Clocks drift", false, LESSONS, 1, 0]
        ])
    );
    assert_has(
        &run(&[]).1,
        &["2 rules and 2 lessons", "strictly stops `fly deploy`; shown 1 time; stopped 2 calls"],
    );

    assert_eq!(run(&["retract", "no deploys"]).0, 0);
    assert_eq!(session.run("fly deploy"), "");
    assert!(sandbox.is_clean());
}

#[test]
fn a_key_in_a_typed_rule_is_in_no_list_and_no_reply_about_another_lesson() {
    let key = made_up_key();
    let typed = format!(
        "### [2026-01-01] Deploy with {key}\n**Solution:** Deploy the shop at noon.\n**Stops:** `deploy {key}`\n"
    );
    let (sandbox, code, mut server) = shop_and_server(&format!("//- {LESSONS}\n{typed}"));
    let variables = [("CLAUDE_PROJECT_DIR", code.to_str().unwrap())];
    for text in [
        sandbox.run(&["lessons"], &variables).1,
        sandbox.run(&["lessons", "--json"], &variables).1,
        sandbox.run(&["hook", "--explain", "--prompt", "deploy the shop at noon"], &variables).1,
        server.refused("capture_lesson", json!({ "retract": "xx" })),
        server.ok(
            "capture_lesson",
            json!({ "title": "Deploy with it", "solution": "Deploy the shop at noon." }),
        ),
    ] {
        assert!(text.contains("Deploy with") && !text.contains(&key), "{text}");
    }
}

#[test]
fn no_side_effect_of_a_models_call_ends_a_persons_rule() {
    let meta = "//- 00_meta/90-lessons.md\n### [2026-01-01] No sudo\n**Stops:** `sudo`\n";
    let (sandbox, code, mut server) =
        shop_and_server(&format!("//- {LESSONS}\n# [2026-01-01] Old\nText.\n\n{STRICT}{meta}"));
    let crowding = json!({ "retract": "Old", "context": "|".repeat(260_000) });
    assert_has(&server.refused("capture_lesson", crowding), &["would end 'No deploys'"]);
    let everywhere = json!({ "retract": "No sudo", "project": "_meta" });
    assert_has(&server.refused("capture_lesson", everywhere), &["only the user"]);
    server.ok("capture_lesson", json!({ "title": "New", "solution": "Other.", "replaces": "Old" }));
    assert_has(&sandbox.session("one", &code).run("sudo fly deploy"), &["No sudo", "No deploys"]);
}

#[test]
fn a_rule_that_no_session_would_get_is_refused() {
    let (_sandbox, _, mut server) = shop_and_server(&format!("//- {LESSONS}\n---\nstatus: archived\n---\n"));
    assert_has(&server.refused("capture_lesson", json!({ "title": "T", "rule": true })), &["retired status"]);
    let in_scope = json!({ "title": "T", "rule": true, "project": "." });
    assert_has(&server.refused("capture_lesson", in_scope), &["is no project"]);
}

#[test]
fn a_rule_that_is_reworded_to_the_same_length_is_announced_again() {
    let (sandbox, code, mut server) = shop_and_server("");
    let session = sandbox.session("one", &code);
    server.ok("capture_lesson", json!({ "title": "Pushing", "solution": "Do not force.", "rule": true }));
    session.answer("Stop", json!({}));
    let reversed =
        json!({ "title": "Pushing", "solution": "Always force.", "rule": true, "replaces": "Pushing" });
    server.ok("capture_lesson", reversed);
    assert_has(&session.answer("Stop", json!({})).to_string(), &["Pushing"]);
}

#[test]
fn health_names_typed_lines_that_make_no_rule() {
    let typed = "### Quoted\n> **Stops:** `a`\n\n### Misspelt\n**Applies:** always\n**Stop:** `b`\n\n\
        ### Example\n```\n**Stops:** `c`\n```\n\n### Good\n**Stops:** `d`\n\n### Bare\n**Stops:** yarn add\n\n\
        ### Bare and declared\n**Applies:** always\n**Stops:** yarn add\n";
    let (sandbox, _, _) = shop_and_server(&format!("//- {LESSONS}\n{typed}"));
    let report = sandbox.run(&["health", "--checks", "lessons"], &[]).1;
    assert_eq!(report.matches("This line makes no rule").count(), 3, "{report}");
}
