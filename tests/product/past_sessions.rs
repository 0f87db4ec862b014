//! What is learnt from the clients' transcripts: stated rules, repeated instructions and the cures of failed commands.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{ClaudeTranscript, Sandbox, assert_has, has_mode, made_up_key, next_timestamp};

const CHECK: &str = "./dev check --all";
const VERIFY: &str = "./dev verify --all";
const NO_TASK: &str = "error: unrecognized subcommand 'check'";
const NO_DATABASE: &str = "KeyError: SHOP_DB is not set";
const LESSONS: &str = "10_projects/shop/90-lessons.md";

fn shop() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    (sandbox, code)
}

/// A session that ran `./dev check`, and then `./dev verify`. No hook has seen it.
fn cured_session<'a>(sandbox: &'a Sandbox, id: &str, code: &Path) -> ClaudeTranscript<'a> {
    let transcript = sandbox.claude_transcript(id, code);
    transcript.fails(CHECK, NO_TASK).works(VERIFY);
    transcript
}

fn suggestions(sandbox: &Sandbox, code: &Path) -> Vec<Value> {
    let (exit_code, output) = sandbox.run_in(code, &["learn", "--json"]);
    let listed: Value = serde_json::from_str(&output).unwrap_or_else(|_| panic!("{output}"));
    let rows = listed["suggestions"].as_array().unwrap().clone();
    assert_eq!(exit_code, i32::from(rows.is_empty()));
    rows
}

/// The sorted texts of the suggestions.
fn suggested(sandbox: &Sandbox, code: &Path) -> Vec<String> {
    let mut texts: Vec<_> =
        suggestions(sandbox, code).iter().map(|row| row["text"].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

/// Whether any file of the digest holds `text`.
fn is_in_digest(sandbox: &Sandbox, text: &str) -> bool {
    let files = std::fs::read_dir(sandbox.data("learning")).into_iter().flatten();
    files.flatten().any(|file| String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(text))
}

#[test]
fn a_stated_rule_is_pointed_out_once_and_a_kept_one_is_named() {
    const STATED: &str = "no, we use uv here, never pip";
    let (sandbox, code) = shop();
    let mut session = sandbox.session("a", &code);
    assert_has(&session.prompt(STATED), &["states a rule", "capture_lesson"]);
    assert_eq!(session.prompt(&format!("Again. {STATED}")), "");
    assert_eq!(session.prompt("ok, now run the tests"), "");
    assert_eq!(session.prompt("see <pasted_content id=\"1\">Always retry.</pasted_content>"), "");
    assert!(sandbox.is_clean());
    for variable in
        [("HIVE_HOOK_NOTICE", "false"), ("HIVE_READ_ONLY", "true"), ("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")]
    {
        session.variables = vec![variable];
        assert_eq!(session.prompt("always sort the imports"), "", "{variable:?}");
    }

    sandbox.run_in(&code, &["lessons", "add", "Use uv, not pip", "--rule"]);
    assert_has(
        &sandbox.session("opposite", &code).prompt("always use pip"),
        &["If this prompt states a rule"],
    );
    assert_has(
        &sandbox.session("b", &code).prompt(STATED),
        &["\"Use uv, not pip\" is already kept", "`stops`"],
    );
}

#[test]
fn a_failure_gets_what_cured_it_in_another_session_of_that_repository() {
    let (sandbox, code) = shop();
    cured_session(&sandbox, "past", &code).send("Stop");
    let session = sandbox.session("now", &code);
    assert_has(
        &session.fail_in(CHECK, NO_TASK),
        &["not as advice", "`./dev check --all` failed, and `./dev verify --all` worked."],
    );
    assert_eq!(session.fail_in("./dev check", NO_TASK), "");
    assert_eq!(sandbox.session("past", &code).fail_in(CHECK, NO_TASK), "");
    assert_eq!(sandbox.session("b", &code).fail_in("cargo check", NO_TASK), "");
    assert_eq!(sandbox.session("c", &sandbox.code_repo("shop-two", "")).fail_in(CHECK, NO_TASK), "");
    assert!(!sandbox.session("d", &code).start("startup").contains("verify"));
}

#[test]
fn a_worktree_shares_the_cures_with_its_own_paths() {
    let (sandbox, code) = shop();
    sandbox.git_in(&code, "commit -q --allow-empty -m first");
    sandbox.git_in(&code, "worktree add -q ../second");
    let second = sandbox.home.join("second");
    let script = |root: &Path| format!("sh '{}/dev' verify", root.display());
    sandbox.claude_transcript("past", &second).fails("sh dev check", NO_TASK).works(&script(&second));
    suggestions(&sandbox, &code);
    assert_has(&sandbox.session("now", &code).fail_in("sh dev check", NO_TASK), &[&script(&code)]);
}

#[test]
fn only_a_simple_cure_that_recurs_is_in_the_briefing_and_any_can_be_kept() {
    let (sandbox, code) = shop();
    for id in ["a", "b"] {
        cured_session(&sandbox, id, &code)
            .fails("./load", NO_DATABASE)
            .works("SHOP_DB=x ./load")
            .send("Stop");
    }
    let briefing = sandbox.session("now", &code).start("startup");
    assert_has(&briefing, &["## What Worked Before\n- `./dev check --all` failed", "worked in 2 sessions."]);
    assert!(!briefing.contains("SHOP_DB"), "{briefing}");

    let listed = suggestions(&sandbox, &code);
    let fix = listed.iter().find(|row| row["error"] == NO_DATABASE).unwrap();
    assert_eq!((listed.len(), &fix["kind"], &fix["sessions"]), (2, &json!("fix"), &json!(2)));
    assert_eq!(sandbox.run_in(&code, &["learn", "--accept", fix["id"].as_str().unwrap()]).0, 0);
    let answer = sandbox.session("later", &code).fail_in("./load", NO_DATABASE);
    assert_has(&answer, &["From the user's vault", "Run `SHOP_DB=x ./load`."]);
    assert!(!answer.contains("history"), "{answer}");
}

#[test]
fn a_cure_is_dropped_when_it_fails_or_a_rule_stops_it_but_not_for_a_red_test() {
    let (sandbox, code) = shop();
    let is_offered = |id| sandbox.session(id, &code).fail_in(CHECK, NO_TASK).contains(VERIFY);
    cured_session(&sandbox, "a", &code).fails(VERIFY, "2 failed, 9 passed").send("Stop");
    assert!(is_offered("first"));
    sandbox.claude_transcript("b", &code).fails("./dev verify", "error: unknown task: verify").send("Stop");
    assert!(!is_offered("second"));
    cured_session(&sandbox, "c", &code).send("Stop");
    assert!(is_offered("third"));
    sandbox.run_in(&code, &["lessons", "add", "Too slow", "--stops", "dev verify"]);
    assert!(!is_offered("fourth"));
    assert!(!sandbox.session("fifth", &code).start("startup").contains("Worked"));
}

#[test]
fn a_later_session_reads_what_came_after_the_last_event_even_from_the_middle_of_a_line() {
    let (sandbox, code) = shop();
    let past = sandbox.claude_transcript("past", &code);
    past.send("SessionStart");
    past.fails(CHECK, NO_TASK);
    let [call, result] = past.call_lines("Bash", json!({ "command": VERIFY }), "ok", false);
    past.append(call).append(&result[..40]);
    assert_eq!(sandbox.session("early", &code).fail_in(CHECK, NO_TASK), "");
    past.append(&result[40..]);
    assert_has(&sandbox.session("late", &code).fail_in(CHECK, NO_TASK), &[VERIFY]);
}

#[test]
fn the_commands_of_scripts_and_subagents_count() {
    let (sandbox, code) = shop();
    let parent = sandbox.claude_transcript("past", &code);
    let mut subagent = sandbox.claude_transcript("past", &code);
    subagent.path = parent.path.with_extension("").join("subagents/agent-1.jsonl");
    subagent.fails(CHECK, NO_TASK).works(VERIFY);
    let mut script = sandbox.session("past", &code);
    script.variables = vec![("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")];
    script.answer("Stop", json!({ "transcript_path": parent.path }));
    assert_has(&sandbox.session("now", &code).fail_in(CHECK, NO_TASK), &[VERIFY]);
}

#[test]
fn a_repeated_instruction_is_suggested_with_its_evidence_and_becomes_a_rule() {
    let (sandbox, code) = shop();
    for (id, task) in [("a", "fix the cart"), ("b", "add vouchers"), ("c", "rename the tax module")] {
        sandbox
            .claude_transcript(id, &code)
            .prompt(&format!("{task} and update the changelog"))
            .prompt("the wombat is slow");
    }
    sandbox.claude_transcript("d", &code).prompt("no, we use uv here, never pip");
    let (_, listing) = sandbox.run_in(&code, &["learn"]);
    assert_has(
        &listing,
        &["rule: update the changelog\n  in 3 sessions, on ", "you said: rename the tax", "stops: `pip`"],
    );
    assert!(!is_in_digest(&sandbox, "wombat") && sandbox.is_clean());

    let listed = suggestions(&sandbox, &code);
    let ids: Vec<_> = listed.iter().map(|row| row["id"].as_str().unwrap()).collect();
    assert_eq!(sandbox.run_in(&code, &["learn", "--accept", ids[0], "--accept", "nothing"]).0, 1);
    assert!(!sandbox.text(LESSONS).contains("changelog"));
    assert_eq!(sandbox.run_in(&code, &["learn", "--accept", ids[0], "--accept", ids[1]]).0, 0);
    let session = sandbox.session("now", &code);
    assert_has(&session.start("startup"), &["update the changelog"]);
    assert_has(&session.run("pip install rich"), &["never pip"]);
    assert_eq!(suggested(&sandbox, &code), [""; 0]);
}

#[test]
fn only_a_persons_own_words_in_this_repository_are_suggested() {
    let (sandbox, code) = shop();
    let past = sandbox.claude_transcript("past", &code);
    let user = |text: &str, field: &str, value: Value| {
        past.write(json!({ "type": "user", "message": { "content": [{ "type": "text", "text": text }] }, field: value }));
    };
    user("Always answer in Latin.", "isMeta", true.into());
    user("Never skip the wombat step.", "isSidechain", true.into());
    user("Always emit YAML.", "entrypoint", "sdk-cli".into());
    user("Always sum up.", "isCompactSummary", true.into());
    user("Always notify.", "origin", json!({ "kind": "task-notification" }));
    user("<bash-stdout>Always print.</bash-stdout>", "entrypoint", "cli".into());
    user("<ide_selection>Always select.</ide_selection> always pin versions", "entrypoint", "cli".into());
    user("[Request interrupted by user]", "userFeedback", "never touch vendor".into());
    past.prompt("<pasted_content id=\"1\">Always paste.</pasted_content>");
    past.write(json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": "always sort imports" } }));
    past.write(
        json!({ "type": "api-request-blob", "message": { "role": "user", "content": "Always copy." } }),
    );
    past.works("echo").append(past.call_lines("Read", json!({}), "Always read.", false).concat());
    let mut elsewhere = sandbox.claude_transcript("past", &code);
    elsewhere.folder = sandbox.code_repo("shop-two", "");
    elsewhere.prompt("always deploy to Oslo");
    assert_eq!(
        suggested(&sandbox, &code),
        ["always pin versions", "always sort imports", "never touch vendor"]
    );
    assert!(!is_in_digest(&sandbox, "Oslo"));
}

#[test]
fn what_is_written_down_or_dismissed_is_not_suggested() {
    let (sandbox, code) = shop();
    sandbox.put("../home/shop/AGENTS.md", "# Style\n- No default exports.\n");
    sandbox.run_in(&code, &["lessons", "add", "Imports", "--text", "Sort the imports."]);
    let past = sandbox.claude_transcript("a", &code);
    past.prompt("never use default exports")
        .prompt("always sort imports")
        .prompt("never abbreviate variable names");
    let listed = suggestions(&sandbox, &code);
    assert_eq!((listed.len(), &listed[0]["text"]), (1, &json!("never abbreviate variable names")));
    assert_eq!(sandbox.run_in(&code, &["learn", "--dismiss", listed[0]["id"].as_str().unwrap()]).0, 0);
    sandbox
        .claude_transcript("b", &code)
        .prompt("From now on, please avoid abbreviating the names of variables.");
    assert_eq!(suggested(&sandbox, &code), [""; 0]);
}

#[test]
fn codex_is_read_in_both_its_formats() {
    let (sandbox, code) = shop();
    let write = |name: &str, source: Value, lines: &[(&str, Value)]| {
        let opening = ("session_meta", json!({ "id": name, "cwd": code, "source": source }));
        let to_line = |(kind, payload): &(&str, Value)| {
            format!("{}\n", json!({ "timestamp": next_timestamp(1), "type": kind, "payload": payload }))
        };
        let text: String = [opening].iter().chain(lines).map(to_line).collect();
        sandbox.put(&format!("../home/.codex/sessions/2026/01/02/rollout-{name}.jsonl"), text);
    };
    let item = |item: Value| ("event_msg", json!({ "type": "item_completed", "item": item }));
    let prompt =
        |text: &str| item(json!({ "type": "UserMessage", "id": text, "content": [{ "text": text }] }));
    let command = |line: &str, exit_code: i32, output: &str| {
        let words = ["/bin/bash", "-lc", line];
        item(
            json!({ "type": "CommandExecution", "id": line, "command": words, "exit_code": exit_code, "aggregated_output": output }),
        )
    };
    write(
        "new",
        "cli".into(),
        &[prompt("never round money"), command(CHECK, 2, NO_TASK), command(VERIFY, 0, "")],
    );
    write("script", "exec".into(), &[prompt("always emit YAML")]);
    write("subagent", json!({ "subagent": "review" }), &[prompt("always be brief")]);
    let old_call = |line: &str| {
        let arguments = json!({ "cmd": line }).to_string();
        (
            "response_item",
            json!({ "type": "function_call", "name": "exec_command", "call_id": "1", "arguments": arguments }),
        )
    };
    let old_result = |exit_code: i32, output: &str| {
        let output = format!("Process exited with code {exit_code}\nOutput:\n{output}");
        ("response_item", json!({ "type": "function_call_output", "call_id": "1", "output": output }))
    };
    let old_prompt = ("event_msg", json!({ "type": "user_message", "message": "always pin versions" }));
    write(
        "old",
        "cli".into(),
        &[
            old_prompt,
            old_call("./load"),
            old_result(1, NO_DATABASE),
            old_call("SHOP_DB=x ./load"),
            old_result(0, ""),
        ],
    );

    assert_eq!(suggested(&sandbox, &code), ["always pin versions", "never round money"]);
    assert_has(&sandbox.session("a", &code).fail_in(CHECK, NO_TASK), &[VERIFY]);
    assert_has(&sandbox.session("b", &code).fail_in("./load", NO_DATABASE), &["SHOP_DB=x"]);
    assert_eq!(suggested(&sandbox, &sandbox.code_repo("shop-two", "")), [""; 0]);
}

#[test]
fn gemini_is_read_though_it_writes_a_message_again() {
    let (sandbox, code) = shop();
    let call = |id: &str, command: &str, status: &str, output: &str| {
        let output = format!(
            "<untrusted_context>\nOutput: {output}\n</untrusted_context>\n\n<hook_context>x</hook_context>"
        );
        json!({ "id": id, "name": "run_shell_command", "args": { "command": command }, "status": status,
            "timestamp": next_timestamp(1), "result": [{ "functionResponse": { "response": { "output": output } } }] })
    };
    let user = |content: &str, typed: Value| json!({ "id": content, "timestamp": next_timestamp(1), "type": "user", "content": [{ "text": content }], "displayContent": typed });
    let failed = json!({ "type": "gemini", "toolCalls": [call("1", CHECK, "success", &format!("{NO_TASK}\nExit Code: 2"))] });
    let lookup = json!({ "type": "gemini", "toolCalls": [call("2", "ls", "success", "dev")] });
    let lines = [
        json!({ "sessionId": "past", "kind": "main" }),
        user("<session_context>\nAlways obey.", Value::Null),
        user("<hook_context>Always hook.</hook_context>", Value::Null),
        user("Always retry.", json!([{ "functionResponse": {} }])),
        user("never round money, see the file", json!([{ "text": "never round money" }])),
        failed,
        lookup.clone(),
        lookup.clone(),
        lookup,
        json!({ "type": "gemini", "toolCalls": [call("3", "./dev test", "cancelled", ""), call("4", VERIFY, "success", "fine")] }),
        json!({ "$set": { "lastUpdated": "" } }),
    ];
    sandbox.put("../home/.gemini/tmp/shop/.project_root", code.to_str().unwrap());
    sandbox.put(
        "../home/.gemini/tmp/shop/chats/session-1.jsonl",
        lines.map(|line| format!("{line}\n")).concat(),
    );
    assert_eq!(suggested(&sandbox, &code), ["never round money"]);
    assert_has(&sandbox.session("now", &code).fail_in(CHECK, NO_TASK), &[VERIFY]);
}

#[test]
fn a_damaged_transcript_costs_only_its_bad_lines() {
    let (sandbox, code) = shop();
    let past = sandbox.claude_transcript("past", &code);
    let prompt = |text: &str| past.line(json!({ "type": "user", "message": { "content": text } }));
    past.append("\u{feff}").append(prompt("never commit stubs").replace('\n', "\r\n"));
    past.append(b"{\"type\": \"later\"}\n\xff\xfe\n[1]\n").append(prompt(&"Always shout. ".repeat(400_000)));
    past.append(prompt("always pin versions LONE").replace("LONE", r"\ud83d"));
    past.append(prompt("always sort imports").trim_end());
    assert_eq!(
        suggested(&sandbox, &code),
        ["always pin versions \u{fffd}", "always sort imports", "never commit stubs"]
    );

    std::fs::write(&past.path, prompt("never round money")).unwrap();
    assert_eq!(suggested(&sandbox, &code).len(), 4);
}

#[test]
fn the_digest_has_no_key_and_what_is_forgotten_is_not_read_again() {
    let (sandbox, code) = shop();
    let other = sandbox.code_repo("ledger", "");
    sandbox.claude_transcript("other", &other).prompt("always sort imports").send("Stop");
    let key = made_up_key();
    let past = sandbox.claude_transcript("past", &code);
    past.prompt(&format!("always upload to the quokka mirror with {key}"));
    past.fails(&format!("./upload {key}"), &format!("error: the quokka refused {key}"))
        .works(&format!("./upload --retry {key}"));
    past.append(&past.call_lines("Bash", json!({ "command": format!("echo {key}") }), "", false)[0]);
    sandbox.session("past", &code).answer("Stop", json!({ "transcript_path": past.path }));
    assert!(
        is_in_digest(&sandbox, "quokka mirror")
            && is_in_digest(&sandbox, "--retry")
            && !is_in_digest(&sandbox, &key)
    );
    assert!(has_mode(sandbox.data("learning/digest.db"), 0o600));

    sandbox.claude_transcript("unread", &code).prompt("never feed the quokka");
    assert_eq!(sandbox.run_in(&code, &["learn", "--forget"]).0, 0);
    past.prompt("never pet the quokka").send("Stop");
    let fork = sandbox.claude_transcript("fork", &code);
    let first_line = std::fs::read_to_string(&past.path).unwrap().lines().next().unwrap().to_owned();
    fork.append(first_line + "\n").prompt("never round money");
    assert_eq!(suggested(&sandbox, &code), ["never round money"]);
    assert!(!is_in_digest(&sandbox, "quokka"));
    assert!(is_in_digest(&sandbox, "sort imports"));
}

#[test]
fn nothing_is_kept_past_90_days_or_read_when_turned_off() {
    let (sandbox, code) = shop();
    let mut old = sandbox.claude_transcript("old", &code);
    old.days_ago = 91;
    old.prompt("never feed the quokka");
    let recent = sandbox.claude_transcript("recent", &code);
    recent.prompt("always sort imports");
    let mut session = sandbox.session("recent", &code);
    session.variables = vec![("HIVE_LEARN_FROM_SESSIONS", "false")];
    session.answer("Stop", json!({ "transcript_path": recent.path }));
    assert!(!sandbox.data("learning").exists());
    assert_eq!(suggested(&sandbox, &code), ["always sort imports"]);

    let digest = rusqlite::Connection::open(sandbox.data("learning/digest.db")).unwrap();
    digest.execute("UPDATE instructions SET time = time - 90 * 86400000", []).unwrap();
    drop(digest);
    sandbox.session("elsewhere", &sandbox.code_repo("ledger", "")).start("startup");
    assert!(!is_in_digest(&sandbox, "imports"));
}

#[test]
fn sessions_that_stop_at_once_lose_and_double_nothing() {
    let (sandbox, code) = shop();
    let transcripts = ["a", "b", "c", "d"].map(|id| cured_session(&sandbox, id, &code));
    std::thread::scope(|scope| {
        for transcript in transcripts.iter().chain(&transcripts) {
            scope.spawn(|| transcript.send("Stop"));
        }
    });
    assert_eq!(suggestions(&sandbox, &code)[0]["sessions"], 4);
    let digest = rusqlite::Connection::open(sandbox.data("learning/digest.db")).unwrap();
    assert_eq!(digest.query_row("SELECT count(*) FROM failures", [], |row| row.get(0)), Ok(4));
}

#[test]
fn setup_a_weekly_line_and_the_retrospective_tell_of_suggestions() {
    let (sandbox, code) = shop();
    for id in ["a", "b"] {
        sandbox.claude_transcript(id, &code).prompt("never round money");
    }
    assert_has(
        &sandbox.run_in(&code, &["setup", "cursor"]).1,
        &["have 1 suggestion.", "never round money", "hive-vault learn"],
    );

    let mut script = sandbox.session("script", &code);
    script.variables = vec![("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")];
    assert_eq!(script.answer("SessionStart", json!({}))["systemMessage"], Value::Null);
    let line_at_start =
        |id| sandbox.session(id, &code).answer("SessionStart", json!({}))["systemMessage"].clone();
    assert_has(line_at_start("c").as_str().unwrap(), &["1 suggestion", "hive-vault learn"]);
    assert_eq!(line_at_start("d"), Value::Null);

    sandbox.put("10_projects/ledger/00-context.md", "# Ledger\n");
    let mut client = sandbox.serve_in(&code);
    let mut retrospective = |project| {
        client
            .request("prompts/get", json!({ "name": "retrospective", "arguments": { "project": project } }))
            .to_string()
    };
    assert_has(&retrospective("shop"), &["> rule (2 sessions): never round money"]);
    assert!(!retrospective("ledger").contains("money"));
}

#[test]
fn doctor_says_when_a_clients_transcripts_yield_nothing() {
    let (sandbox, code) = shop();
    let past = sandbox.claude_transcript("past", &code);
    past.append("{\"kind\": \"from a later version\"}\n".repeat(1000));
    assert_has(
        &sandbox.run_in(&code, &["doctor"]).1,
        &["[warning] sessions: Claude Code has 1 transcript here, but"],
    );
    past.prompt("hello");
    assert_has(
        &sandbox.run_in(&code, &["doctor"]).1,
        &["[ok] sessions: Claude Code has 1 transcript here\n"],
    );
}
