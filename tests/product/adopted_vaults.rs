//! Projects stay in reach in a vault that has a layout of its own.

use serde_json::json;

use crate::support::{Sandbox, TASKS, assert_has};

#[test]
fn standing_rules_and_a_scope_folder_hide_no_project() {
    let sandbox = Sandbox::new(
        "//- Inbox/idea.md\nAn idea.\n//- shop/a.md\nx\n//- Projects/Blog/Blog.md\n- [ ] Post\n",
    );
    let (code, mut client) = (sandbox.code_repo("shop", ""), sandbox.serve());
    client.ok(
        "capture_lesson",
        json!({ "project": "shop", "title": "Clocks drift", "solution": "Use the monotonic clock." }),
    );
    for (number, (project, folder)) in
        [("_meta", "00_meta"), ("flat", "flat"), ("work:api", "50_work/api")].into_iter().enumerate()
    {
        client.ok(
            "vault_write",
            json!({ "project": project, "section": "context", "operation": "create", "content": "x" }),
        );
        assert!(sandbox.has(&format!("{folder}/00-context.md")));
        assert_has(&sandbox.session(&number.to_string(), &code).start("startup"), &["Clocks drift"]);
        assert_has(&client.ok("vault_list", json!({})), &["shop"]);
        assert_has(&client.ok("session_briefing", json!({ "project": "blog" })), &["- [ ] Post"]);
        assert_has(
            &client.ok("vault_search", json!({ "project": "inbox", "query": "idea" })),
            &["Inbox/idea.md"],
        );
    }
    client.ok(
        "vault_write",
        json!({ "project": "inbox", "section": "context", "operation": "create", "content": "x" }),
    );
    assert!(sandbox.has("50_work/inbox/00-context.md"));
}

#[test]
fn no_new_note_hides_a_section_and_one_that_the_owner_made_is_named() {
    let sandbox = Sandbox::shop("//- other.md\nx\n");
    let mut client = sandbox.serve();
    let hiding = "10_projects/shop/tasks.md";
    for arguments in [
        json!({ "project": "shop", "path": "tasks", "content": "- [ ] Ship" }),
        json!({ "path": hiding, "operation": "create", "content": "x" }),
        json!({ "path": "other", "operation": "move", "to": hiding }),
    ] {
        assert_has(&client.refused("vault_write", arguments), &[TASKS]);
    }
    client.ok("vault_write", json!({ "path": TASKS, "operation": "move", "to": hiding }));
    sandbox.put(TASKS, "- [ ] By hand\n");
    assert_has(
        &client.ok("session_briefing", json!({ "project": "shop" })),
        &["Write tests", &format!("wins: {TASKS}")],
    );
}

#[test]
fn a_main_note_is_the_context_and_its_tasks_are_listed() {
    let main = "# Shop\n\nWe sell bicycles.\n\n- [ ] Mend the cart\n  before May\n\nWe ship weekly.\n";
    let sandbox = Sandbox::new(&format!("//- Projects/Shop/Shop.md\n{main}"));
    let (code, mut client) = (sandbox.code_repo("shop", ""), sandbox.serve());
    let context = "## Context\n### Shop\nWe sell bicycles.\nWe ship weekly.\n";
    assert_has(
        &sandbox.session("1", &code).start("startup"),
        &["## Active Tasks\n- [ ] Mend the cart\n  before May", context],
    );
    assert_eq!(client.ok("vault_query", json!({ "project": "shop", "section": "context" })), main);

    client.ok("vault_write", json!({ "project": "shop", "section": "tasks", "content": "- [ ] Ship" }));
    // Version 0.2.0 put such a note beside the main one.
    sandbox.put("Projects/Shop/00-context.md", "---\nid: shop\n---\n# shop\n");
    assert_has(
        &sandbox.session("2", &code).start("startup"),
        &["- [ ] Ship", "Main Note\n- [ ] Mend the cart", context],
    );
}
