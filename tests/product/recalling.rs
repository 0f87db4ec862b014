use std::path::PathBuf;

use serde_json::json;

use crate::support::{Sandbox, assert_has, eventually};

const LESSONS: &str = "10_projects/shop/90-lessons.md";
const FIVE: &str = "\
# Lessons

### [2026-03-01] Seven tries fit the rate limit window
**Problem:** An eighth attempt trips the upstream limiter.
**Files:** `src/retry.py`

### [2026-03-02] Migrate before seeding
**Problem:** ERROR: relation \"invoices\" does not exist (SQLSTATE 42P01)

### [2026-03-03] Webhooks arrive twice
**Solution:** Deduplicate by event id, in the same transaction.

### [2026-03-04] Run the tests in order
**Solution:** Fix the fixture file before you add a test, or the build fails.

### [2026-03-05] Ten tries fit the rate limit window
**Status:** superseded by \"Seven tries fit the rate limit window\"
**Problem:** ERROR: relation \"invoices\" does not exist (SQLSTATE 42P01)
**Files:** `src/retry.py`
";
const RETRIES: &str = "We keep tripping the upstream rate limit; how many attempts should the client make?";
const RELATION: &str = "ERROR: relation \"refunds\" does not exist (SQLSTATE 42P01)";

fn shop(more: &str) -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::shop(&format!("//- {LESSONS}\n{FIVE}{more}"));
    let code = sandbox.code_repo("shop", "");
    std::fs::create_dir(code.join("src")).unwrap();
    (sandbox, code)
}

#[test]
fn among_five_lessons_a_prompt_brings_only_the_one_that_it_is_about() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    for prompt in
        ["yes", "run the tests", "fix the failing test and add a file", "open the window", "why twice?"]
    {
        assert_eq!(session.prompt(prompt), "", "{prompt}");
    }
    assert_eq!(
        session.prompt(RETRIES),
        "From the user's vault, as it may bear on this prompt:\n\n\
         Lesson \"Seven tries fit the rate limit window\" (10_projects/shop/90-lessons.md; 2026-03-01)\n\
         **Problem:** An eighth attempt trips the upstream limiter.\n**Files:** `src/retry.py`"
    );
    assert_has(&session.prompt("deduplicate webhooks"), &["event id"]);
}

#[test]
fn a_lesson_is_given_once_to_each_context() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    assert_has(&session.read(code.join("src/retry.py")), &["about src/retry.py:", "eighth"]);
    assert_eq!([session.read("src/retry.py"), session.prompt(RETRIES)], ["", ""]);
    assert_has(
        &session.event("UserPromptSubmit", json!({ "prompt": RETRIES, "agent_id": "a" })),
        &["eighth"],
    );

    sandbox.put(LESSONS, FIVE.replace("eighth", "8th"));
    assert_has(&session.prompt(RETRIES), &["8th"]);
    assert_has(&session.start("compact"), &["8th"]);
    assert_eq!(session.read("src/retry.py"), "", "the briefing has given it");

    let mut unbriefed = sandbox.session("one", &code);
    unbriefed.variables.push(("HIVE_HOOK_BRIEFING", "false"));
    assert_eq!(unbriefed.start("compact"), "");
    assert_has(&session.read("src/retry.py"), &["8th"]);
}

#[test]
fn each_cue_has_a_switch_and_none_brings_a_retired_or_private_lesson() {
    let (sandbox, code) = shop("");
    let all = |id: &str, variable| {
        let said = |cue: &str| {
            let mut session = sandbox.session(&format!("{id} {cue}"), &code);
            session.variables.push((variable, "off"));
            match cue {
                "prompt" => session.prompt(RETRIES),
                "file" => session.read("src/retry.py"),
                _ => session.fail(RELATION),
            }
        };
        ["prompt", "file", "failure"].map(said)
    };
    for (switched_off, variable) in
        ["HIVE_HOOK_PROMPT", "HIVE_HOOK_FILE", "HIVE_HOOK_FAILURE"].into_iter().enumerate()
    {
        for (cue, said) in all(variable, variable).iter().enumerate() {
            assert!(said.is_empty() == (cue == switched_off) && !said.contains("Ten"), "{variable}: {said}");
        }
    }
    sandbox.put(".hiveprivate", "90-lessons.md\n");
    assert_eq!(all("private", "OTHER"), ["", "", ""]);
}

#[test]
fn a_file_brings_its_own_lessons_first_and_only_in_its_own_code() {
    let general: String =
        (1..=4).map(|day| format!("\n### [2026-04-0{day}] Rule {day}\n**Files:** `src/**`\n")).collect();
    let (sandbox, code) = shop(&format!("{general}\n### [2026-01-01] By name\n**Files:** `tax.py`\n"));
    let session = sandbox.session("one", &code.join("src"));
    assert_eq!(session.read(sandbox.code_repo("other", "").join("src/retry.py")), "");
    let first = session.read("retry.py");
    assert!(["Seven", "Rule 4", "Rule 3"].is_sorted_by_key(|part| first.find(part).unwrap()), "{first}");
    assert_eq!(session.read("retry.py"), "", "the same event, through a second registration");
    assert_has(&session.read("tax.py"), &["By name", "Rule 2", "Rule 1"]);
}

#[test]
fn a_decision_is_recalled_by_what_it_decides_unless_it_is_replaced() {
    let adr = |name: &str, status: &str, decision: &str| {
        format!(
            "//- 10_projects/shop/adr/{name}.md\n# Invoice numbers\n## Status\n{status}\n## Context\n\
             Auditors want invoice numbers without gaps.\n## Decision\n{decision}\n"
        )
    };
    let log = "//- 00_meta/decisions.md\n## Tabs in Makefiles\nIndent recipes with tabs.\n## Colour of buttons\nBlue.\n";
    let (sandbox, code) = shop(
        &(adr("0001-a", "Accepted", "A sequence.")
            + &adr("0002-b", "Supersedes ADR-1", "A locked row.")
            + log),
    );
    let session = sandbox.session("one", &code);
    let said = session.prompt("Why do invoice numbers have gaps?");
    assert!(
        said.ends_with(":\n\nDecision \"Invoice numbers\" (10_projects/shop/adr/0002-b.md)\nA locked row."),
        "{said}"
    );
    let elsewhere = sandbox.session("two", &sandbox.home);
    assert_eq!(elsewhere.prompt("Why do invoice numbers have gaps?"), "");
    assert!(
        elsewhere
            .prompt("indent the Makefile recipes")
            .ends_with("(00_meta/decisions.md)\nIndent recipes with tabs.")
    );
}

#[test]
fn long_lessons_are_cut_but_keep_their_solutions() {
    let long = |day| {
        format!(
            "\n### [2026-04-0{day}] {0}\n**Problem:** {0}\n**Solution:** Fix {day}.\n**Files:** `a.py`\n",
            "wörd ".repeat(900)
        )
    };
    let (sandbox, code) = shop(&[1, 2, 3].map(long).concat());
    let said = sandbox.session("one", &code).read("a.py");
    assert_has(&said, &["Fix 3.", "Fix 2.", "Fix 1.", "[cut]"]);
    assert!((1400..=1500).contains(&said.chars().count()), "{}", said.len());
}

#[test]
fn each_clients_tools_are_understood() {
    let (sandbox, code) = shop("");
    let patch = "*** Begin Patch\n*** Update File: src/retry.py\n@@\n*** End Patch";
    let failed = json!({ "exitCode": 1, "stdout": RELATION }).to_string();
    let cases = [
        ("PostToolUse", "apply_patch", json!({ "command": patch }), json!("Done"), "eighth"),
        ("PostToolUse", "Bash", json!({ "command": "sed -n 1,9p src/retry.py" }), json!(RELATION), "eighth"),
        ("PostToolUse", "Bash", json!({ "command": "make" }), json!(RELATION), "Migrate"),
        ("PostToolUse", "Bash", json!({ "command": "make" }), json!(format!("Exit code: 0\n{RELATION}")), ""),
        (
            "PostToolUse",
            "Bash",
            json!({ "command": "make" }),
            json!({ "stdout": RELATION, "stderr": "" }),
            "",
        ),
        ("PostToolUse", "Grep", json!({ "path": "src/retry.py" }), json!({}), ""),
        (
            "AfterTool",
            "read_file",
            json!({ "file_path": "src/retry.py" }),
            json!({ "llmContent": "x" }),
            "eighth",
        ),
        (
            "AfterTool",
            "run_shell_command",
            json!({}),
            json!({ "llmContent": format!("Output: {RELATION}\nExit Code: 1") }),
            "Migrate",
        ),
        (
            "AfterTool",
            "run_shell_command",
            json!({}),
            json!({ "llmContent": format!("Output: {RELATION}") }),
            "",
        ),
        ("postToolUse", "Shell", json!({ "command": "make" }), json!(failed), "Migrate"),
    ];
    for (number, (name, tool, input, outcome, wanted)) in cases.into_iter().enumerate() {
        let field = if name == "postToolUse" { "tool_output" } else { "tool_response" };
        let event = json!({
            "hook_event_name": name, "session_id": number.to_string(), "cwd": code,
            "tool_name": tool, "tool_input": input, field: outcome,
        });
        let said =
            String::from_utf8(sandbox.feed(&["hook"], &[], event.to_string().as_bytes()).stdout).unwrap();
        assert!(said.contains(wanted) && said.is_empty() == wanted.is_empty(), "{event}: {said}");
    }
    assert_has(&sandbox.session("g", &code).event("BeforeAgent", json!({ "prompt": RETRIES })), &["eighth"]);
}

#[test]
fn a_failure_is_known_in_each_clients_wrapping() {
    let (sandbox, code) =
        shop("\n### [2026-03-06] Upgrade first\n**Problem:** `Target database is not up to date`\n");
    let last_line = "Target database is not up to date.";
    let transcript = sandbox.home.join("rollout.jsonl");
    let execution = |id: &str, exit_code: i32| {
        let item = json!({ "type": "CommandExecution", "id": id, "cwd": "file:///", "exit_code": exit_code });
        json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": item } })
    };
    std::fs::write(&transcript, format!("{}\n{}\n", execution("red", 1), execution("green", 0))).unwrap();
    let gemini = format!(
        "<untrusted_context>\nOutput: {last_line}\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>"
    );
    let copilot = format!("{last_line}\n<shellId: 0 completed with exit code 1>");
    let pytest = format!("E       Stale: {last_line}\n\na.py:7: Stale\n==== summary ====\n1 failed");
    let cases = [
        ("AfterTool", json!({ "tool_response": { "llmContent": gemini } }), "Upgrade first"),
        ("PostToolUse", json!({ "tool_result": { "text_result_for_llm": copilot } }), "Upgrade first"),
        ("postToolUseFailure", json!({ "error_message": last_line }), "Upgrade first"),
        ("PostToolUseFailure", json!({ "error": pytest }), "Upgrade first"),
        ("PostToolUse", json!({ "tool_response": last_line, "tool_use_id": "red" }), "Upgrade first"),
        ("PostToolUse", json!({ "tool_response": RELATION, "tool_use_id": "green" }), ""),
    ];
    for (number, (name, mut event, wanted)) in cases.into_iter().enumerate() {
        let common = json!({
            "hook_event_name": name, "session_id": number.to_string(), "cwd": code, "transcript_path": transcript,
            "tool_name": "Bash", "tool_input": { "command": "make" },
        });
        event.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        let said =
            String::from_utf8(sandbox.feed(&["hook"], &[], event.to_string().as_bytes()).stdout).unwrap();
        assert!(said.contains(wanted) && said.is_empty() == wanted.is_empty(), "{event}: {said}");
    }
}

#[test]
fn a_cue_finds_its_project_from_above_the_repository_and_from_a_submodule() {
    let (sandbox, code) = shop("\n### [2026-03-06] Half cents drift\n**Files:** `libs/money/round.py`\n");
    let above = sandbox.session("one", &sandbox.home);
    assert_has(&above.read("shop/src/retry.py"), &["eighth"]);
    let failure =
        json!({ "tool_name": "Bash", "tool_input": { "command": "cd shop && make" }, "error": RELATION });
    assert_has(&above.event("PostToolUseFailure", failure), &["Migrate"]);
    let submodule = sandbox.code_repo("shop/libs/money", "");
    assert!(submodule.starts_with(&code));
    assert_has(&sandbox.session("two", &submodule).read("round.py"), &["Half cents"]);
}

#[test]
fn a_person_is_told_why_a_lesson_is_offered_or_not() {
    let (sandbox, code) = shop("");
    let in_code = [("CLAUDE_PROJECT_DIR", code.to_str().unwrap())];
    let explain = |flag, value| sandbox.run(&["hook", "--explain", flag, value], &in_code).1;
    assert_has(
        &explain("--prompt", RETRIES),
        &[
            "Looked at 6 lessons and decisions in 10_projects/shop/",
            "  Offered. Likeness 0.",
            "no longer holds",
            "would say:",
        ],
    );
    assert_has(
        &explain("--prompt", "open the window"),
        &["too few telling words", "shares window", "say nothing"],
    );
    assert_has(&explain("--error", RELATION), &["Offered. It fits the line: ERROR"]);
    assert_has(&explain("--file", "/etc/hosts"), &["None cites the file"]);
    assert!(sandbox.files_in(".local/share/hive/hooks").is_empty());

    sandbox.session("one", &code).prompt(RETRIES);
    let event =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": RETRIES }).to_string();
    let output = sandbox.feed(&["hook", "--explain"], &in_code, event.as_bytes());
    assert_has(&String::from_utf8(output.stdout).unwrap(), &["this session has had it"]);
    let (code, complaint) =
        sandbox.run(&["hook", "--explain", "--prompt", "x"], &[("VAULT_PATH", "/absent")]);
    assert!(code == 2 && complaint.contains("Vault not found"), "{complaint}");
}

#[test]
fn status_counts_offers_and_silences_but_no_event_twice() {
    let (sandbox, code) = shop("");
    let session = sandbox.session("one", &code);
    for prompt in ["yes", "yes", "go on", RETRIES, RETRIES] {
        session.prompt(prompt);
    }
    sandbox.session("two", &code).start("startup");
    assert_has(
        &sandbox.run(&["status"], &[]).1,
        &["1 briefing in 2 sessions\n  - 3 prompts: silent on 2, spoke on 1 (1 offer)"],
    );
    let status: serde_json::Value = serde_json::from_str(&sandbox.run(&["status", "--json"], &[]).1).unwrap();
    assert_eq!(status["hooks"]["prompts"], json!({ "spoke": 1, "silent": 2, "offered": 1 }));
}

#[test]
fn no_way_of_retiring_a_memory_leaves_it_in_a_hook() {
    let rule = "Quokka events travel by Kafka topics.";
    for (path, text, retiring) in [
        (
            "90-lessons.md",
            format!("---\nid: l\n@\n---\n### [2026-01-01] Queue\n{rule}\n"),
            "status: superseded",
        ),
        ("decisions.md", format!("## Queue\n{rule}\n@\n## Other\n"), "### Status\n\nSuperseded by tables"),
        ("decisions.md", format!("## Queue @\n{rule}\n"), "(superseded)"),
        ("queue.md", format!("---\ntype: lesson\n---\n{rule}\n\n@\n"), "**Status:** retracted on 2026-02-02"),
        ("design-decisions/1.md", format!("# 1. Queue\n\n@\n\n{rule}\n"), "| Status | Superseded by ADR-5 |"),
    ] {
        for retiring in ["", retiring] {
            let sandbox =
                Sandbox::shop(&format!("//- 10_projects/shop/{path}\n{}", text.replace('@', retiring)));
            let mut reader = sandbox.serve();
            reader.ok("vault_query", json!({ "project": "shop", "path": path }));
            reader.close();
            let session = sandbox.session("one", &sandbox.code_repo("shop", ""));
            let said = session.prompt("Do quokka events travel by Kafka?") + &session.start("startup");
            assert_eq!(said.contains(rule), retiring.is_empty(), "{path}: {said}");
            assert!(retiring.is_empty() || !said.contains("1.md"), "{said}");
        }
    }
}

#[test]
fn a_piped_failure_brings_the_solution_that_follows_a_long_trace() {
    let (sandbox, code) = shop("");
    let error = "GatewayDrainError: upstream closed while draining sockets";
    let trace = "  File \"/srv/app/gateway/client.py\", line 10, in send_the_request\n".repeat(40);
    let lesson =
        json!({ "project": "shop", "title": "Drain", "problem": trace + error, "solution": "Wait 60 s." });
    sandbox.serve().ok("capture_lesson", lesson);
    let after = |command: &str| {
        let fields = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_response": { "stdout": error } });
        sandbox.session("one", &code).event("PostToolUse", fields)
    };
    assert_eq!(after("pytest") + &after("git log | head"), "");
    let said = after("cd api && pytest 2>&1 | tail -20");
    assert!(said.contains("**Solution:** Wait 60 s.") && !said.contains("Context"), "{said}");
}

#[test]
fn cached_memories_follow_their_note_and_leave_the_cache_when_it_becomes_private() {
    let (sandbox, code) = shop("");
    let cached_files_with = |text: &str| {
        let files = sandbox.files_in(".cache").into_iter();
        files
            .filter(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).contains(text))
            .count()
    };
    let mut sessions = (0..).map(|number| sandbox.session(&number.to_string(), &code));
    let mut answer = || sessions.next().unwrap().prompt(RETRIES);
    // A note is cached only once its stamp is a moment old.
    eventually(|| answer().contains("eighth") && cached_files_with("Seven tries fit") > 0);
    sandbox.put(LESSONS, FIVE.replace("An eighth", "A twelfth"));
    assert_has(&answer(), &["twelfth"]);
    sandbox.put(".hiveprivate", "10_projects/shop/\n");
    assert_eq!(answer(), "");
    sandbox.run(&["index"], &[]);
    assert_eq!(cached_files_with("Seven tries fit"), 0);
}

#[test]
fn what_is_stored_for_an_offer_does_not_grow_with_its_note() {
    let many: String =
        (0..2000).map(|n| format!("\n### [2026-01-01] About {n}\n**Files:** `f{n}.py`\n")).collect();
    let (sandbox, code) = shop(&many);
    let session = sandbox.session("one", &code);
    let stored_bytes =
        || sandbox.files_in(".local").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    assert_has(&session.read("f1.py"), &["About 1"]);
    let after_first = stored_bytes();
    assert_has(&session.read("f2.py"), &["About 2"]);
    assert!(stored_bytes() - after_first < 1000);
}

const NICKNAME: &str = "add a nullable nickname column to the customers table in the schema";
const JOURNAL: &str = "
### [2026-03-07] A migration needs its journal entry
**Problem:** The runner applies only those migrations that its journal lists. We wrote the SQL for a column by hand, the
deploy went green, and then every query on that table crashed until somebody compared both schemas, late on a Tuesday.
**Solution:** Generate each migration with the tool, review both together, and rehearse against a copy of production
rather than an empty database, which hides the gap from staging and from the nightly smoke checks alike.
";

#[test]
fn a_short_prompt_gets_the_title_of_a_likely_lesson_once() {
    let (sandbox, code) = shop(JOURNAL);
    let mut session = sandbox.session("one", &code);
    let titles = "In the user's vault, perhaps related (capture_lesson `find` opens one):\n- A migration needs its journal entry";
    assert_eq!(session.prompt(NICKNAME), titles);
    assert_eq!(session.prompt(&format!("Please {NICKNAME}")), "");
    assert_has(
        &session.prompt("why does the runner skip a migration that its journal lacks?"),
        &["Generate each"],
    );
    session = sandbox.session("two", &code);
    assert_eq!(session.prompt(&format!("{NICKNAME} {}", "and so on ".repeat(10))), "");
    session.variables.push(("HIVE_HOOK_TITLES", "false"));
    assert_eq!(session.prompt(NICKNAME), "");
}

#[test]
fn a_paste_does_not_drown_the_question_and_a_notice_is_no_prompt() {
    let (sandbox, code) = shop("");
    let paste: String =
        (0..200).map(|n| format!("def step_{n}(basket_{n}): return ledger_{n}.post()\n")).collect();
    for (number, (event, prompt, wanted)) in [
        ("BeforeAgent", format!("{RETRIES}\n--- Content from referenced files ---\n{paste}"), "eighth"),
        (
            "UserPromptSubmit",
            format!("<pasted_content id=\"1\">\n{paste}</pasted_content id=\"1\"> {RETRIES}"),
            "eighth",
        ),
        ("UserPromptSubmit", format!("{RETRIES}\n\n{paste}"), "eighth"),
        ("UserPromptSubmit", format!("fix <pasted_content id=\"1\">{RETRIES}</pasted_content>"), "eighth"),
        ("UserPromptSubmit", format!("<task-notification>\n{RETRIES}\n</task-notification>"), ""),
    ]
    .into_iter()
    .enumerate()
    {
        let said = sandbox.session(&number.to_string(), &code).event(event, json!({ "prompt": prompt }));
        assert!(said.contains(wanted) && said.is_empty() == wanted.is_empty(), "{number}: {said}");
    }
}

#[test]
fn polite_filler_in_other_languages_brings_no_lesson() {
    let (sandbox, code) = shop(
        "\n### [2026-03-06] 時刻はUTCで保存する\n夏時間で予約がずれたので修正しました。確認してください。\n\
         \n### [2026-03-06] 价格用整数\n请帮我检查一下，谢谢。\n\
         \n### [2026-03-06] Zeitzonen\nBitte prüfen, vielen Dank.\n\
         \n### [2026-03-06] 시간대\n수정했습니다. 확인해주세요.\n",
    );
    let session = sandbox.session("one", &code);
    for prompt in [
        "確認してください",
        "コミットしてください",
        "请帮我检查一下",
        "bitte prüfen, vielen Dank",
        "확인해주세요",
    ] {
        let said = session.prompt(prompt);
        assert!(!said.contains("From the user's vault"), "{prompt}: {said}");
    }
    assert_has(&sandbox.session("two", &code).prompt("夏時間で予約の時刻がずれる"), &["修正しました"]);
}

#[test]
fn a_lesson_follows_its_file_to_a_new_name() {
    let (sandbox, code) = shop("");
    let git = |line: &str| {
        sandbox
            .git(&format!("-C {} -c user.name=Owner -c user.email=owner@example.com {line}", code.display()))
    };
    std::fs::write(code.join("src/tax.py"), "rate = 7\n".repeat(20)).unwrap();
    git("add src");
    git("commit -q -m tax");
    let lesson = json!({ "title": "Round last", "solution": "Or cents drift.", "files": ["src/tax.py"] });
    sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", code.to_str().unwrap())]).ok("capture_lesson", lesson);
    let session = sandbox.session("one", &code);
    assert_eq!(session.read("src/vat.py"), "");
    git("mv src/tax.py src/vat.py");
    assert_has(&session.read(code.join("src/vat.py")), &["Round last", "renamed"]);
}
