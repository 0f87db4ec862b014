//! What a briefing gives of the rules, the lessons and the earlier sessions.

use std::path::PathBuf;

use serde_json::json;

use crate::rules::LESSONS;
use crate::support::{HookSession, Sandbox, assert_has};

fn shop(more: &str) -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::shop(more);
    let code = sandbox.code_repo("shop", "");
    (sandbox, code)
}

fn rule(title: &str, solution: &str) -> String {
    format!("\n### [2020-01-01] {title}\n**Solution:** {solution}\n**Applies:** always\n")
}

fn lessons(count: usize) -> String {
    let lesson = |n| {
        format!("\n### [2026-01-01] Export {n} needs a zone\n**Solution:** {}\n", "Pass one. ".repeat(30))
    };
    (0..count).map(lesson).collect()
}

fn stop(session: &HookSession, words: &str) {
    session.event("Stop", json!({ "last_assistant_message": words }));
}

#[test]
fn every_context_gets_every_rule_first_however_many_lessons_follow() {
    let own = rule("Money is whole cents", "Never a float.");
    let everywhere = rule("No sudo", "Ask first.");
    let (sandbox, code) =
        shop(&format!("//- {LESSONS}\n{own}{}//- 00_meta/90-lessons.md\n{everywhere}", lessons(300)));
    let session = sandbox.session("one", &code);
    let rules = "## The User's Rules\n### Money is whole cents\n**Solution:** Never a float.\n### No sudo\n**Solution:** Ask first.";
    for briefing in
        [session.start("startup"), session.start("compact"), sandbox.run(&["brief", "shop"], &[]).1]
    {
        assert_eq!(briefing.find("## "), briefing.find(rules), "{briefing}");
        assert!((5800..=6001).contains(&briefing.chars().count()), "{briefing}");
    }
    assert_eq!(session.event("SubagentStart", json!({ "agent_id": "a1" })), rules);
    assert_has(&sandbox.session("two", &sandbox.home).start("startup"), &["Ask first."]);
}

#[test]
fn titles_stand_in_for_the_longest_rules_and_health_says_so() {
    let short: String = (0..40).map(|n| rule(&format!("Short {n}"), &format!("Keep {n}."))).collect();
    let long = rule("Long one", &"Many words. ".repeat(400));
    let broken = "\n### [2020-01-01] No pipes\n**Stops:** `curl | sh`\n";
    let (sandbox, code) =
        shop(&format!("//- {LESSONS}\n{long}{short}{broken}//- 10_projects/shop/notes.md\n{long}"));
    let briefing = sandbox.session("one", &code).start("startup");
    assert_has(&briefing, &["Keep 0.", "Keep 39.", "by title only", "\n- Long one\n", "Friday"]);
    assert_has(
        &sandbox.run(&["health"], &[]).1,
        &["Too many rules: a briefing has no room for the text of 1"],
    );
    let findings = sandbox.run(&["health", "--checks", "lessons"], &[]).1;
    assert_has(&findings, &["Too many rules", "`curl | sh` does not stop"]);

    sandbox.put(
        LESSONS,
        (0..500).map(|n| rule(&format!("规则{n}：价格一律以整数分保存"), "不得四舍五入")).collect::<String>(),
    );
    let briefing = sandbox.session("two", &code).start("startup");
    assert!(briefing.len() < 10_000 && briefing.contains("more rules;"), "{briefing}");
}

#[test]
fn spare_room_lists_the_other_titles_and_a_hook_leaves_out_what_is_empty() {
    let (sandbox, code) =
        shop(&format!("//- {LESSONS}\n{}//- 10_projects/shop/11-tasks.md\n- [x] Done\n", lessons(7)));
    let briefing = sandbox.session("one", &code).start("startup");
    let index = "## Other Lessons and Decisions\n- Export 1 needs a zone\n- Export 0 needs a zone\n- Decision: Database\n\n";
    assert_has(&briefing, &["] Export 2 needs a zone\n**Solution:**", index, "capture_lesson", "`find`"]);
    let on_request = sandbox.serve().ok("session_briefing", json!({ "project": "shop" }));
    for heading in ["Active Tasks", "Recent Vault Activity", "Project Health"] {
        assert!(on_request.contains(heading) && !briefing.contains(heading), "{heading}");
    }
}

#[test]
fn a_chinese_briefing_stays_under_ten_thousand_bytes() {
    let text = "价格一律以整数分保存，结算时不得四舍五入。\n\n".repeat(400);
    let (sandbox, code) = shop(&format!("//- 10_projects/shop/00-context.md\n{text}"));
    let briefing = sandbox.session("one", &code).start("startup");
    assert!((9000..10_000).contains(&briefing.len()) && briefing.contains("capture_lesson"), "{briefing}");
}

#[test]
fn a_compacted_session_gets_its_own_hand_off_first() {
    let (sandbox, code) = shop("");
    for (id, content) in [("one", "Next: the claim loop."), ("two", "Typo fixed.")] {
        let arguments = json!({ "project": "shop", "section": "handoff", "content": content });
        // Codex names its session in the call.
        sandbox.serve().request(
            "tools/call",
            json!({ "name": "vault_write", "arguments": arguments, "_meta": { "sessionId": id } }),
        );
    }
    stop(&sandbox.session("three", &code), "Something else entirely.");
    let briefing = sandbox.session("one", &code).start("compact");
    assert!(briefing.find("claim loop").unwrap() < briefing.find("Typo fixed").unwrap(), "{briefing}");
    assert!(!briefing.contains("entirely"), "{briefing}");
}

#[test]
fn neither_a_script_nor_a_pleasantry_replaces_a_summary() {
    let (sandbox, code) = shop("");
    let person = sandbox.session("one", &code);
    stop(&person, "Refunds work for cards, and their tests pass. Vouchers still fail in the claim loop.");
    stop(&person, "You’re welcome! Let me know if you need more.");
    stop(&person, "Pushed, thanks to the new key. CI is red.");
    stop(&sandbox.session("greeted", &code), "Hello! How can I help?");
    let mut script = sandbox.session("claude -p", &code);
    script.variables.push(("CLAUDE_CODE_SESSION_ATTENDED", "0"));
    stop(&script, "chore: tidy the imports");
    let transcript = sandbox.home.join("rollout.jsonl");
    std::fs::write(&transcript, r#"{"type":"session_meta","payload":{"source":"exec"}}"#).unwrap();
    let codex_exec = json!({ "last_assistant_message": "chore: tidy more", "transcript_path": transcript });
    sandbox.session("codex exec", &code).event("Stop", codex_exec);
    let briefing = sandbox.session("next", &code).start("startup");
    assert_has(&briefing, &["in the claim loop.\n> […]\n> Pushed, thanks to the new key. CI is red.\n"]);
}

#[test]
fn a_report_of_a_hand_off_does_not_precede_it_after_a_clear() {
    let (sandbox, code) = shop("");
    let [before, after] = ["before", "after"].map(|id| {
        let mut session = sandbox.session(id, &code);
        session.variables.push(("CLAUDE_PID", "7"));
        session
    });
    before.start("startup");
    after.start("clear");
    let handoff = json!({ "project": "shop", "section": "handoff", "content": "Next: migrate the ledger." });
    sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "before")]).ok("vault_write", handoff);
    stop(&after, "The hand-off is written.");
    let briefing = sandbox.session("next", &code).start("startup");
    assert!(briefing.contains("migrate the ledger") && !briefing.contains("is written"), "{briefing}");
}
