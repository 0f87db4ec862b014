use serde_json::json;

use crate::support::{Client, SHOP, Sandbox, TASKS, assert_has, native, signal};

#[test]
fn ten_flat_tools_fit_their_budget() {
    let sandbox = Sandbox::without_git("");
    let mut client = Client::spawn(sandbox.program(&[], &[]));
    assert!(client.initialize("2025-06-18")["instructions"].as_str().unwrap().chars().count() <= 1200);
    let tools = client.request("tools/list", json!({}))["tools"].take();
    let listing = tools.to_string();
    assert_eq!(tools.as_array().unwrap().len(), 10);
    assert!(listing.len() <= 14_000, "{}", listing.len());
    for word in ["anyOf", "oneOf", "allOf", "$ref", "\"type\":[", "null"] {
        assert!(!listing.contains(word), "{word}");
    }
    let writers: Vec<_> = tools
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["annotations"]["readOnlyHint"] == false)
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(writers, ["vault_write", "vault_patch", "capture_lesson", "vault_commit"]);
}

#[test]
fn every_revision_is_served() {
    let sandbox = Sandbox::without_git(SHOP);
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Client::spawn(sandbox.program(&[], &[]));
        assert_eq!(client.initialize(revision)["protocolVersion"], revision);
        assert_has(&client.ok("vault_list", json!({})), &["projects/shop"]);
    }
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let reply = Client::spawn(sandbox.program(&[], &[]))
        .request("tools/call", json!({ "name": "vault_list", "_meta": meta }));
    assert_has(&reply.to_string(), &["projects/shop"]);
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.write("{not json");
    assert_has(&client.ok("vault_query", json!({ "project": "Shop", "path": null, "heading": "", "max_lines": "50", "wait_for_previous": true })), &["Friday"]);
    assert_eq!(client.hits(json!({ "q": "post.res", "regex": "true", "limit": 1.0 })).len(), 1);
    client.ok("vault_patch", json!({ "file": TASKS, "patches": r#"[{"old_string": "Write", "new_text": "Run"}]"#, "set_properties": { "n": 1 } }));
    assert_eq!(sandbox.text(TASKS), "---\nn: 1\n---\n# Tasks\n\n- [ ] Run tests\n");
    assert_has(
        &client.refused("vault_search", json!({ "query": "x", "taag": "y" })),
        &["`taag`", "tag_filter"],
    );
    assert_has(
        &client.refused("vault_query", json!({ "project": "shop", "max_lines": -1 })),
        &["`max_lines`", "whole number"],
    );
    assert_has(
        &client.refused("vault_write", json!({ "path": TASKS, "operation": "insert" })),
        &["append, prepend, create"],
    );
}

#[test]
fn without_a_vault_or_a_data_folder_it_still_answers() {
    let sandbox = Sandbox::without_git("//- a.md\ntext\n");
    let reply = sandbox.serve_with(&[("VAULT_PATH", "/no/such/vault")]).refused("vault_list", json!({}));
    assert_has(&reply, &["Vault not found", &native("/no/such/vault"), "VAULT_PATH", "hive-vault init"]);
    let unwritable = sandbox.vault.join("a.md/inside");
    let mut client = sandbox.serve_with(&[
        ("HIVE_DATA_DIR", unwritable.to_str().unwrap()),
        ("HIVE_CACHE_DIR", unwritable.to_str().unwrap()),
    ]);
    assert_eq!(client.ranked("text"), ["a.md"]);
    client.append("a.md", "more");
    assert_has(
        &client.refused("vault_write", json!({ "path": "a.md", "operation": "delete" })),
        &["HIVE_DATA_DIR"],
    );
    assert_eq!(sandbox.text("a.md"), "text\nmore\n");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn it_leaves_cleanly_and_its_log_holds_no_text() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve_with(&[("HIVE_LOG_LEVEL", "trace")]);
    client.append(TASKS, "walrus");
    client.refused("vault_patch", json!({ "path": TASKS, "find": "walruses", "replace": "" }));
    let log = sandbox.data(&format!("hive-{}.log", client.process.id()));
    assert!(client.close().success());
    let log = std::fs::read_to_string(log).unwrap();
    assert_has(&log, &["tool=\"vault_write\"", "deadline_s=60", "elapsed_ms=", "write_lock_wait_ms="]);
    assert!(!log.contains("walrus"));
    for name in ["INT", "TERM"] {
        let mut client = sandbox.serve();
        signal(client.process.id(), name);
        assert!(client.process.wait().unwrap().success());
    }
}

#[test]
fn resources_prompts_and_completions_work() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    for (uri, wanted) in [
        ("projects", "projects/blog"),
        ("health", "## server"),
        ("projects/projects%3Ashop/tasks", "Write tests"),
        ("projects/nope/tasks", "not found"),
    ] {
        assert_has(
            &client.request("resources/read", json!({ "uri": format!("hive://{uri}") })).to_string(),
            &[wanted],
        );
    }
    assert_eq!(
        client.request("resources/templates/list", json!({}))["resourceTemplates"].as_array().unwrap().len(),
        3
    );
    assert_eq!(client.request("prompts/list", json!({}))["prompts"].as_array().unwrap().len(), 4);
    assert_has(
        &client
            .request("prompts/get", json!({ "name": "vault_sync", "arguments": { "project": "shop" } }))
            .to_string(),
        &["shop", "vault_patch"],
    );
    let typed = json!({ "ref": { "type": "ref/prompt", "name": "vault_sync" }, "argument": { "name": "project", "value": "SH" } });
    assert_eq!(client.request("completion/complete", typed)["completion"]["values"], json!(["shop"]));
}

#[test]
fn a_first_build_reports_rising_progress() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = sandbox.serve();
    client.request("tools/call", json!({ "name": "vault_search", "arguments": { "query": "x", "ranked": true }, "_meta": { "progressToken": 7 } }));
    let steps: Vec<_> =
        client.notifications.iter().map(|step| step["params"]["progress"].as_f64().unwrap()).collect();
    assert_eq!(steps, [1.0, 2.0]);
}

#[test]
fn a_request_that_cannot_be_taken_is_answered_under_its_id() {
    let sandbox = Sandbox::without_git("");
    let mut client = sandbox.serve();
    let contents = [
        (r#""half an emoji \ud83d""#.to_owned(), "half of a character"),
        ("[".repeat(200) + &"]".repeat(200), "less deeply"),
        ("NaN".to_owned(), "not valid JSON"),
        (format!("[{}0]", "0,".repeat(200_000)), "100,000 JSON values"),
        (format!("\"{}\"", "x".repeat(13 << 20)), "10 MB"),
    ];
    for (id, (content, cause)) in (900..).zip(contents) {
        client.write(&format!(
            r#"{{"method":"tools/call","params":{{"name":"vault_write","arguments":{{"path":"a.md","content":{content}}}}},"jsonrpc":"2.0","id":{id}}}"#
        ));
        assert_has(client.wait(id).unwrap()["message"].as_str().unwrap(), &[cause]);
    }
    assert!(!sandbox.has("a.md"));
    assert_has(&client.append("a.md", "text"), &["Created"]);
}

#[test]
fn a_batch_is_answered_in_one_array() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = Client::spawn(sandbox.program(&[], &[]));
    client.initialize("2025-03-26");
    let batch = json!([
        { "jsonrpc": "2.0", "id": "a", "method": "ping" },
        { "jsonrpc": "2.0", "method": "notifications/roots/list_changed" },
        { "jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": { "name": "vault_list" } },
        { "id": "c" },
        { "jsonrpc": "2.0", "id": "a", "method": "ping" },
        { "jsonrpc": "2.0", "id": null, "method": "ping" },
        { "jsonrpc": "2.0", "id": "d", "method": "ping", "error": null },
    ]);
    client.write(&batch.to_string());
    crate::support::eventually(|| {
        client.request("ping", json!({})).is_object() && !client.notifications.is_empty()
    });
    let answers = client.notifications[0].as_array().unwrap();
    let answer = |id| answers.iter().rfind(|answer| answer["id"] == id).unwrap().to_string();
    assert_eq!(answers.len(), 6);
    assert_has(
        &[answer("a"), answer("b"), answer("c")].concat(),
        &["\"result\":{}", "projects/shop", "-32600"],
    );
}

#[test]
fn a_cursor_that_we_never_gave_is_refused() {
    let sandbox = Sandbox::without_git("");
    let mut client = sandbox.serve();
    for list in ["tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        assert_eq!(client.request(list, json!({ "cursor": "page-2" }))["code"], -32602, "{list}");
    }
}

#[test]
fn a_huge_list_inside_a_string_is_refused_unparsed() {
    let sandbox = Sandbox::without_git(SHOP);
    let mut client = sandbox.serve();
    for tags in [format!("[{}0]", "0,".repeat(200_000)), "a,".repeat(200_000)] {
        assert_has(
            &client.refused("capture_lesson", json!({ "find": "x", "tags": tags })),
            &["100,000 values"],
        );
    }
}
