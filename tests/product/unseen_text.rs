//! `replace` overwrites nothing that the client has seen only a part of.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

const HOUSE: &str = "# House\n\n## Roof\n\nThe tiles are sound.\n\n## People\n\nThe plumber is Ada.\n\nSee [[Index]].\n\n- [ ] Call her\n";

fn replace(path: &str, heading: Option<&str>) -> Value {
    json!({ "path": path, "operation": "replace", "heading": heading, "content": "New.\n" })
}

#[test]
fn any_part_that_a_reply_has_shown_is_a_partial_read() {
    let sandbox = Sandbox::new(&format!("//- House.md\n{HOUSE}//- Index.md\n![[House#Roof]]\n"));
    for (tool, arguments) in [
        ("vault_search", json!({ "query": "who is the plumber" })),
        ("vault_search", json!({ "query": "Ada", "use_regex": true })),
        ("vault_search", json!({ "tasks": "open" })),
        ("vault_query", json!({ "path": "House", "view": "outline" })),
        ("vault_query", json!({ "path": "Index", "view": "links" })),
        ("vault_query", json!({ "path": "Index", "expand": true })),
    ] {
        let mut client = sandbox.serve();
        assert_has(&client.ok(tool, arguments), &["House.md"]);
        assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
    }
    for (tool, arguments) in [
        ("vault_patch", json!({ "path": "House", "find": "The plumber is Adda.", "replace": "x" })),
        ("vault_patch", json!({ "path": "House", "find": "Ada", "replace": "Bo", "dry_run": true })),
        ("vault_patch", json!({ "find": "Ada", "replace": "Bo", "replace_all": true, "dry_run": true })),
        ("vault_query", json!({ "path": "House", "revision": "HEAD", "heading": "People" })),
    ] {
        let mut client = sandbox.serve();
        assert_has(&format!("{:?}", client.call(tool, arguments)), &["plumber"]);
        assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
    }
    let mut client = sandbox.serve();
    client.ok("vault_search", json!({ "query": "plumber" }));
    assert_has(&client.refused("vault_write", replace("House", Some("People"))), &["only part"]);
    client.ok("vault_write", replace("House", Some("Roof")));
}

#[test]
fn what_a_hook_has_shown_reaches_the_server_after_each_clear() {
    let path = "10_projects/shop/adr/labels.md";
    let more = "Each further rack of printers is checked by hand. ".repeat(40);
    let sandbox = Sandbox::shop(&format!(
        "//- {path}\n# Parcel labels\n\n## Decision\n\nParcel labels are printed at the packing station, on thermal paper.\n\n{more}\n"
    ));
    let code = sandbox.code_repo("shop", "");
    let mut server = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "first")]);
    for (id, source) in [("first", "startup"), ("second", "clear"), ("third", "clear")] {
        let mut session = sandbox.session(id, &code);
        session.variables.push(("CLAUDE_PID", "4711"));
        session.start(source);
    }
    assert_has(
        &sandbox.session("third", &code).prompt("print parcel labels at the packing station"),
        &["thermal paper"],
    );
    for heading in [None, Some("Decision")] {
        assert_has(&server.refused("vault_write", replace(path, heading)), &["only part"]);
    }
}

#[test]
fn a_patch_does_not_make_a_partly_seen_line_read() {
    let sandbox =
        Sandbox::new(&format!("//- House.md\nThe plumber is Ada. {}\n", "More words. ".repeat(9000)));
    let mut client = sandbox.serve();
    client.ok("vault_query", json!({ "path": "House" }));
    client.ok("vault_patch", json!({ "path": "House", "find": "Ada", "replace": "Bo" }));
    assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
}

#[test]
fn a_note_of_very_many_lines_is_guarded_section_by_section() {
    let sandbox = Sandbox::new(&format!("//- House.md\n{HOUSE}\n## Log\n{}", "x\n".repeat(200_000)));
    let mut client = sandbox.serve();
    client.ok("vault_query", json!({ "path": "House", "heading": "Roof" }));
    client.ok("vault_query", json!({ "path": "House", "heading": "People" }));
    assert_has(&client.refused("vault_write", replace("House", None)), &["only part"]);
    sandbox.put("House.md", sandbox.text("House.md").replace("Ada", "Bo"));
    assert_has(
        &client.refused("vault_write", replace("House", Some("People"))),
        &["has changed near line 8"],
    );
    client.ok("vault_write", replace("House", Some("Roof")));
    client.ok("vault_query", json!({ "path": "House", "offset": 530, "max_lines": 3 }));
    assert_has(&client.refused("vault_write", replace("House", Some("Log"))), &["only part"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_to_a_note_that_was_read_needs_little_memory_for_each_line() {
    let peak_kilobytes = |line_count: usize| {
        let sandbox = Sandbox::new(&format!("//- log.md\nfirst{}last\n", "\n".repeat(line_count)));
        let mut client = sandbox.serve();
        client.ok("vault_query", json!({ "path": "log" }));
        let patches = [json!({ "find": "first", "replace": "1" }), json!({ "find": "last", "replace": "2" })];
        client.ok("vault_patch", json!({ "path": "log", "patches": patches }));
        client.kilobytes("VmHWM:").unwrap()
    };
    let growth = peak_kilobytes(1_300_000).saturating_sub(peak_kilobytes(300_000));
    assert!(growth < 20_000, "a million more lines took {growth} kB more");
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_by_heading_and_its_undo_need_little_memory_for_each_line() {
    let peak_kilobytes = |item_count: usize| {
        let items: String = (0..item_count).map(|number| format!("- {number:x}\n")).collect();
        let sandbox = Sandbox::new(&format!("//- log.md\n# Top\nfirst\n# Items\n{items}"));
        let mut client = sandbox.serve();
        client.ok("vault_write", json!({ "path": "log", "heading": "Top", "content": "second\n" }));
        sandbox.put("log.md", format!("# Top\nfirst\nsecond\n# Items\n{items}- later\n"));
        client.ok("vault_write", json!({ "path": "log", "operation": "restore" }));
        assert!(sandbox.text("log.md") == format!("# Top\nfirst\n# Items\n{items}- later\n"));
        client.kilobytes("VmHWM:").unwrap()
    };
    let growth = peak_kilobytes(450_000).saturating_sub(peak_kilobytes(150_000));
    assert!(growth < 35_000, "300,000 more lines took {growth} kB more");
}
