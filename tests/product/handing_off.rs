use serde_json::json;

use crate::support::{Client, Sandbox, TASKS, assert_has, made_up_key};

const HANDOFFS: &str = "10_projects/shop/12-handoff.md";

fn hand_off(client: &mut Client, content: &str) -> String {
    client.ok("vault_write", json!({ "project": "shop", "section": "handoff", "content": content }))
}

#[test]
fn a_hand_off_replaces_only_its_own_sessions() {
    let sandbox = Sandbox::shop("");
    let code = sandbox.code_repo("shop", "");
    let (mut anna, mut ben) =
        (sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", code.to_str().unwrap())]), sandbox.serve());
    hand_off(&mut anna, "First thoughts.");
    hand_off(&mut ben, "Ben's state.");
    let again = json!({ "section": "handoff", "operation": "replace", "content": "Next: the claim loop." });
    assert_has(&anna.ok("vault_write", again.clone()), &["in place of", "\"committed\": true"]);
    let text = sandbox.committed(HANDOFFS);
    assert_has(
        &text,
        &[" on `main`\n", "-->\n\nNext: the claim loop.\n\n<!-- /handoff -->\n\n## ", "Ben's state.\n"],
    );
    assert!(!text.contains("First thoughts"));
    assert_has(&ben.refused("vault_write", again), &["Pass `project`"]);
}

#[test]
fn a_key_in_a_hand_off_is_masked_unless_allowed() {
    for (mode, is_kept) in [("", false), ("refuse", false), ("allow", true)] {
        let sandbox = Sandbox::shop("");
        let reply =
            hand_off(&mut sandbox.serve_with(&[("HIVE_SECRETS", mode)]), &format!("Use {}.", made_up_key()));
        assert_eq!(sandbox.text(HANDOFFS).contains(&made_up_key()), is_kept);
        assert_eq!(reply.contains("redacted"), !is_kept);
    }
}

#[test]
fn a_briefing_opens_with_this_branchs_hand_off_and_the_work_in_progress() {
    let backlog: String =
        (0..200).map(|number| format!("- [ ] Backlog item {number} for some day\n")).collect();
    let sandbox = Sandbox::shop("//- 00_meta/00-context.md\nAnswer in British English.\n");
    sandbox
        .put(TASKS, format!("# Tasks\n{backlog}## Blocked\n- [/] Port webhooks\n  after legal signs off\n"));
    let code = sandbox.code_repo("shop", "");
    let on = |branch: &str| {
        sandbox.git(&format!("-C {} checkout -q -B {branch}", code.display()));
        sandbox.serve_with(&[("CLAUDE_PROJECT_DIR", code.to_str().unwrap())])
    };
    for (branch, content) in [("refunds", "Stale."), ("refunds", "The claim loop."), ("docs", "The manual.")]
    {
        hand_off(&mut on(branch), content);
    }
    let briefing = on("refunds").ok("session_briefing", json!({}));
    let parts = [
        "Today is ",
        "claim loop",
        "manual",
        "### Blocked\n- [/] Port webhooks\n  after legal signs off\n### Other tasks\n- [ ] Backlog item 0",
        "more open tasks; vault_query",
        "British",
        "Friday",
        "Clocks drift",
    ];
    assert_has(&briefing, &parts);
    assert!(parts.is_sorted_by_key(|part| briefing.find(part)) && !briefing.contains("Stale."), "{briefing}");
    assert!((5800..=6000).contains(&briefing.chars().count()), "{}", briefing.len());
}

#[test]
fn every_part_of_an_overfull_briefing_gets_room_and_says_what_is_left() {
    let sandbox = Sandbox::shop("");
    let lines = |start: &str| format!("{start} {}\n", "wörd ".repeat(30)).repeat(90);
    for path in ["00_meta/00-context.md", "10_projects/shop/00-context.md"] {
        sandbox.put(path, lines("Rule"));
    }
    for path in ["00_meta/90-lessons.md", "10_projects/shop/90-lessons.md"] {
        sandbox.put(path, lines("### A lesson whose title takes some room\n"));
    }
    sandbox.put(TASKS, lines("- [/]"));
    let mut client = sandbox.serve();
    hand_off(&mut client, &lines("Next"));
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert!(briefing.chars().count() <= 6000);
    let parts: Vec<_> = briefing.split("\n## ").skip(1).take(7).collect();
    assert!(parts[..6].iter().all(|part| part.contains("wörd")), "{briefing}");
    assert!(parts[..4].iter().all(|part| part.trim_end().ends_with(']')), "{briefing}");
    assert_has(parts[6], &["more lessons]"]);
}
