use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually, made_up_key, set_modified};

const RULES: &str = "//- 00_meta/00-context.md\nAnswer in British English.\n";

#[test]
fn a_session_is_briefed_once_until_a_compaction() {
    let sandbox = Sandbox::shop(RULES);
    let code = sandbox.code_repo("shop", "");
    let session = sandbox.session("one", &code);
    assert_has(&session.start("startup"), &["# Session Briefing — shop", "Friday", "British"]);
    assert_eq!([session.start("startup"), session.start("resume")], ["", ""]);
    assert_has(&session.start("compact"), &["Friday"]);
    assert_eq!(session.start("compact"), "", "the same event, through a second registration");
    assert_has(&sandbox.session("two", &code).start("startup"), &["Friday"]);
    assert!(sandbox.is_clean());
}

#[test]
fn hooks_that_run_at_once_give_one_briefing() {
    let sandbox = Sandbox::shop("");
    let session = sandbox.session("one", &sandbox.code_repo("shop", ""));
    let said = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| session.start("startup"))).map(|hook| hook.join().unwrap())
    });
    assert_eq!(said.iter().filter(|text| !text.is_empty()).count(), 1);
}

#[test]
fn a_folder_without_a_project_gets_the_standing_rules_and_advice_once() {
    let sandbox = Sandbox::shop(&format!("{RULES}//- .hiveprivate\n10_projects/blog/\n"));
    let session = sandbox.session("one", &sandbox.code_repo("blog", ""));
    let first = session.start("startup");
    assert_has(&first, &["British", "The first lesson or hand-off starts one"]);
    assert!(!first.contains("Postgres") && !first.contains("shop"), "{first}");
    let later = session.start("compact");
    assert!(later.contains("British") && !later.contains("init"), "{later}");
    std::fs::remove_dir_all(sandbox.vault.join("00_meta")).unwrap();
    assert_eq!(session.start("resume"), "");
}

#[test]
fn cursor_is_answered_in_its_own_format() {
    let sandbox = Sandbox::shop("");
    let roots = [sandbox.code_repo("shop", "")];
    let event =
        json!({ "hook_event_name": "sessionStart", "conversation_id": "c", "workspace_roots": roots });
    let output = sandbox.feed(&["hook"], &[], format!("\u{feff}{event}").as_bytes());
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_has(answer["additional_context"].as_str().unwrap(), &["Friday"]);
}

#[test]
fn copilot_is_answered_in_its_own_format_and_its_subagents_get_the_rules() {
    let sandbox = Sandbox::shop("//- 00_meta/90-lessons.md\n### No sudo\n**Applies:** always\n");
    let code = sandbox.code_repo("shop", "");
    for event in [
        json!({ "hook_event_name": "SessionStart", "session_id": "c", "timestamp": "2026-01-01T00:00:00Z", "cwd": code }),
        json!({ "sessionId": "c", "agentName": "explore", "agent_id": "a", "cwd": code }),
    ] {
        let answer: Value =
            serde_json::from_slice(&sandbox.feed(&["hook"], &[], event.to_string().as_bytes()).stdout)
                .unwrap();
        assert_has(answer["additionalContext"].as_str().unwrap(), &["No sudo"]);
        assert!(answer.get("systemMessage").is_none());
    }
}

#[test]
fn a_flag_can_name_the_vault() {
    let sandbox = Sandbox::shop("");
    let event =
        json!({ "hook_event_name": "SessionStart", "cwd": sandbox.code_repo("shop", "") }).to_string();
    let words = ["hook", "--env", &format!("VAULT_PATH={}", sandbox.vault.display())];
    let output = sandbox.feed(&words, &[("HIVE_VAULT_PATH", "/absent")], event.as_bytes());
    assert_has(&String::from_utf8(output.stdout).unwrap(), &["Friday"]);
}

#[test]
fn whatever_is_wrong_a_hook_is_silent_and_succeeds() {
    let sandbox = Sandbox::shop("");
    let start =
        json!({ "hook_event_name": "SessionStart", "cwd": sandbox.code_repo("shop", "") }).to_string();
    let is_harmless = |words: &[&str], variables: &[(&str, &str)], input: &str| {
        let output = sandbox.feed(words, variables, input.as_bytes());
        output.status.success() && output.stdout.is_empty()
    };
    for input in ["", "{not json", "[]", r#"{"hook_event_name": "New"}"#, &"[".repeat(100_000)] {
        assert!(is_harmless(&["hook"], &[], input));
    }
    for variable in
        [("VAULT_PATH", "/absent"), ("HIVE_TOOL_TIMEOUT", "soon"), ("HIVE_HOOK_BRIEFING", "false")]
    {
        assert!(is_harmless(&["hook"], &[variable], &start), "{variable:?}");
    }
    assert!(is_harmless(&["hook", "--from-a-later-version"], &[], &start));
    assert!(
        !is_harmless(&["hook"], &[("HIVE_DATA_DIR", "/dev/null/data")], &start),
        "a briefing needs no log"
    );
    std::fs::create_dir(sandbox.vault.join(".hiveprivate")).unwrap();
    assert!(is_harmless(&["hook"], &[], &start));

    let mut waiting = sandbox.program(&["hook"], &[]).stdin(Stdio::piped()).spawn().unwrap();
    let _never_closed = waiting.stdin.take();
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn last_words_open_the_next_session_until_a_hand_off_is_newer() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    let message = format!(
        "## Done\n{}{} {} Refund tests remain.",
        "a".repeat(280),
        made_up_key().replace("ghp", " ghp"),
        "b".repeat(900)
    );
    let first = sandbox.session("one", &code);
    assert_eq!(first.event("Stop", json!({ "last_assistant_message": message })), "");
    assert!(!first.start("compact").contains("Last Words"), "its own");
    let next = sandbox.session("two", &code).start("startup");
    assert_has(
        &next,
        &[
            "## Last Words\nAn earlier session on `main` stopped at",
            "\n> ## Done\n",
            " […] ",
            "tests remain.\n",
        ],
    );
    assert!(!sandbox.session("other", &sandbox.code_repo("blog", "")).start("startup").contains("Refund"));
    let kept = sandbox.files_in(".local/share/hive/hooks");
    assert!(
        kept.iter().all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("ghp_"))
            && sandbox.is_clean()
    );

    let mut unwilling = sandbox.session("three", &code);
    unwilling.variables.push(("HIVE_HOOK_LAST_WORDS", "false"));
    unwilling.event("AfterAgent", json!({ "prompt_response": "Not to be kept." }));
    assert!(!unwilling.start("startup").contains("Last Words"));
    assert_has(&sandbox.session("four", &code).start("startup"), &["tests remain"]);

    sandbox
        .serve()
        .ok("vault_write", json!({ "project": "shop", "section": "handoff", "content": "All done." }));
    assert!(!sandbox.session("five", &code).start("startup").contains("tests remain"));
}

#[test]
fn what_hooks_keep_is_removed_after_two_weeks() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    sandbox.session("one", &code).event("Stop", json!({ "last_assistant_message": "Long ago." }));
    let (kept, then) =
        (sandbox.files_in(".local/share/hive/hooks"), SystemTime::now() - Duration::from_secs(15 * 86_400));
    for path in kept.iter().flat_map(|file| [file, file.parent().unwrap()]) {
        set_modified(path, then);
    }
    assert!(!sandbox.session("two", &code).start("startup").contains("Long ago"));
    assert!(!kept.is_empty() && kept.iter().all(|file| !file.exists()));
}

#[test]
fn what_a_hook_showed_counts_for_the_guard_of_replace() {
    let (context, lessons) = ("10_projects/shop/00-context.md", "10_projects/shop/90-lessons.md");
    let sandbox = Sandbox::shop("");
    let session = sandbox.session("one", &sandbox.code_repo("shop", ""));
    let mut client = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "one")]);
    let replace = |path: &str| json!({ "path": path, "operation": "replace", "content": "Mine.\n" });

    assert_has(&session.prompt("deduplicate webhooks"), &["event id"]);
    sandbox.run(&["brief", "blog"], &[("CLAUDE_CODE_SESSION_ID", "one")]);
    assert_has(&client.refused("vault_write", replace(lessons)), &["read only part"]);

    session.start("startup");
    sandbox.put(context, "# Shop\n\nNever deploy on Monday.\n");
    assert_has(&client.refused("vault_write", replace(context)), &["has changed"]);
    sandbox.put(context, "Never deploy on Monday.\n");
    session.start("compact");
    client.ok("vault_write", replace(context));
    client.ok("vault_write", replace(lessons));
}

#[test]
fn the_goodbye_after_a_hand_off_does_not_stand_above_it() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    let handoff = json!({ "project": "shop", "section": "handoff", "content": "Refunds remain." });
    sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "one")]).ok("vault_write", handoff);
    sandbox.session("one", &code).event("Stop", json!({ "last_assistant_message": "Saved. Bye!" }));
    let briefing = sandbox.session("two", &code).start("startup");
    assert!(briefing.contains("Refunds remain.") && !briefing.contains("Bye"), "{briefing}");
}

#[test]
fn a_hook_logs_why_it_failed_and_never_the_prompt() {
    let sandbox = Sandbox::shop("");
    let log = sandbox.data("hive-hooks.log");
    let mut session = sandbox.session("s", &sandbox.home);
    session.prompt("walrus");
    assert!(!log.exists());

    session.event("UserPromptSubmit", json!({ "prompt": ["walrus"] }));
    session.variables.push(("HIVE_VAULT_PATH", "/no/such/vault"));
    assert_eq!(session.prompt("walrus"), "");
    let log = std::fs::read_to_string(log).unwrap();
    assert_has(&log, &["could not parse its event", "a hook failed", "Vault not found"]);
    assert!(!log.contains("walrus"), "{log}");
}

#[test]
fn a_hook_whose_input_never_ends_logs_its_timeout() {
    let sandbox = Sandbox::without_git("");
    let log = sandbox.data("hive-hooks.log");
    // On a busy machine the hook may end before its line is written, so it gets several tries.
    eventually(|| {
        let mut hook = sandbox.program(&["hook"], &[]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        let _open_input = hook.stdin.take();
        assert!(hook.wait().unwrap().success());
        std::fs::read_to_string(&log).is_ok_and(|text| text.contains("a hook ran out of time"))
    });
}
