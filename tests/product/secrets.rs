use serde_json::json;

use crate::support::{Provider, Sandbox, assert_has, made_up_key};

#[test]
fn health_names_the_line_of_a_key_without_printing_it() {
    let sandbox = Sandbox::shop(&format!("//- old.md\n# Old\r\n\r\ntoken: {}\r\n", made_up_key()));
    let report = sandbox.serve().ok("vault_health", json!({ "checks": ["secrets"] }));
    assert_has(&report, &["Found 1 issue", "old.md:3: Secret (GitHub token)"]);
    assert!(!report.contains(&made_up_key()[4..10]));
}

#[test]
fn a_masked_key_reaches_no_file_by_any_way_of_writing() {
    let (sandbox, key) = (Sandbox::shop(""), made_up_key());
    let mut client = sandbox.serve_with(&[("HIVE_LOG_LEVEL", "trace")]);
    let properties = format!("a: Bearer {key}\nb: [x, {key}]");
    for (tool, arguments) in [
        ("capture_lesson", json!({ "project": "shop", "title": key, "problem": key, "tags": [key] })),
        (
            "vault_write",
            json!({ "path": "a", "content": format!("---\nt: {key} # {key}\nu: [{key}]\n---\n{key}"), "idempotency_key": "k" }),
        ),
        ("vault_write", json!({ "path": "b", "content": format!("{} HALF", &key[..20]), "doc_type": key })),
        ("vault_patch", json!({ "path": "b", "find": " HALF", "replace": &key[20..] })),
        ("vault_patch", json!({ "path": "b", "set_properties": properties })),
        ("vault_write", json!({ "path": "b", "operation": "replace", "content": key, "commit": false })),
        ("vault_commit", json!({ "message": format!("add {key}") })),
    ] {
        assert_has(&client.ok(tool, arguments), &["redacted before saving: GitHub token"]);
    }
    let mark = "[redacted: GitHub token]";
    assert_eq!(sandbox.text("a.md"), format!("---\nt: \"{mark}\" # {mark}\nu: [\"{mark}\"]\n---\n{mark}\n"));
    client
        .ok("vault_write", json!({ "path": "b", "operation": "replace", "content": "Known to its writer." }));
    assert_has(
        &client.refused("vault_write", json!({ "path": key, "content": "x" })),
        &["path holds a secret"],
    );
    client.close();
    assert!(!sandbox.git("log -p").contains(&key));
    for file in sandbox.files_in("..") {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(&key),
            "{}",
            file.display()
        );
    }
}

#[test]
fn a_key_that_the_note_had_is_left_alone() {
    let sandbox = Sandbox::new(&format!("//- n.md\nold {}\n", made_up_key()));
    let mut client = sandbox.serve_with(&[("HIVE_SECRETS", "refuse")]);
    client.append("n", "more");
    client.ok(
        "vault_write",
        json!({ "path": "n", "operation": "replace", "content": format!("new\n{}\n", made_up_key()) }),
    );
    assert_has(
        &client.refused("vault_write", json!({ "path": "n", "content": made_up_key() })),
        &["GitHub token", "refuse"],
    );
    assert_eq!(sandbox.text("n.md"), format!("new\n{}\n", made_up_key()));
}

#[test]
fn a_key_is_stored_as_sent_only_if_the_owner_says_so() {
    let sandbox = Sandbox::new("");
    assert_has(
        &sandbox.serve_with(&[("HIVE_SECRETS", "warn")]).append("a", &made_up_key()),
        &["stored as sent (GitHub token)"],
    );
    assert!(!sandbox.serve_with(&[("HIVE_SECRETS", "allow")]).append("b", &made_up_key()).contains("secret"));
    assert_eq!(
        [sandbox.committed("a.md"), sandbox.committed("b.md")],
        [made_up_key() + "\n", made_up_key() + "\n"]
    );
    assert_has(&sandbox.run(&["status"], &[("HIVE_SECRETS", "hide")]).1, &["mask, refuse, warn or allow"]);
}

#[test]
fn a_private_key_is_found_between_markers_that_the_note_had() {
    let sandbox = Sandbox::new(
        &["//- n.md\n-----BEGIN RSA", " PRIVATE KEY-----\nTODO\n-----END RSA PRIVATE KEY-----\nx\n"].concat(),
    );
    let mut client = sandbox.serve();
    client.ok("vault_patch", json!({ "path": "n", "find": "TODO", "replace": made_up_key()[4..] }));
    assert_eq!(sandbox.text("n.md"), "[redacted: private key]\nx\n");
}

#[test]
fn retracting_a_lesson_does_not_spread_the_key_in_its_title() {
    let sandbox = Sandbox::new(&format!("//- p/lessons.md\n### Use {}\nx\n", made_up_key()));
    sandbox.serve().ok("capture_lesson", json!({ "project": "p", "retract": "L1" }));
    assert_has(&sandbox.git("log -1 --format=%s"), &["Use [redacted"]);
    assert!(!sandbox.git("log -1").contains(&made_up_key()));
}

#[test]
fn a_named_password_reaches_no_commit() {
    let sandbox = Sandbox::shop("");
    let password = &made_up_key()[4..18];
    let mut client = sandbox.serve();
    let handoff = format!("Next: PGPASSWORD={password} psql");
    client.ok("vault_write", json!({ "project": "shop", "section": "handoff", "content": handoff }));
    client.ok(
        "capture_lesson",
        json!({ "project": "shop", "title": format!("Use --token {password}"), "solution": "x" }),
    );
    client.ok(
        "vault_patch",
        json!({ "project": "shop", "section": "context", "set_properties": format!("api_key: {password}") }),
    );
    let history = sandbox.git("log -p");
    assert!(!history.contains(password), "{history}");
    assert_has(&history, &["PGPASSWORD=[redacted: password] psql", "api_key: \"[redacted: API key]\""]);
}

#[test]
fn what_arrives_unasked_is_masked_and_counts_as_a_partial_read() {
    let key = made_up_key();
    // The key stands where a long line is cut, and half of it would have no known shape.
    let long_line = format!("{} {key} {}", "word ".repeat(1155), "word ".repeat(100));
    let sandbox = Sandbox::new(&format!(
        "//- shop/context.md\n# Shop\n\nThe upload needs {key} to work.\n\
         //- shop/tasks.md\n- [ ] Rotate {key}\n//- shop/handoff.md\n{long_line}\n\
         //- shop/lessons.md\n### [2020-01-01] Use {key}\n**Solution:** Export DB_PASSWORD={} first.\n**Files:** `a.py`\n\
         //- shop/adr/0001.md\n# Quokka wombat numbat\n\nWe sign the quokka wombat numbat with {key}.\n",
        &key[4..]
    ));
    sandbox.git(&format!("commit -q --amend -m {key}"));
    let code = sandbox.code_repo("shop", "");
    let session = sandbox.session("anna", &code);
    let mut client = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna")]);
    for said in [
        sandbox.session("other", &code).read("a.py"),
        session.prompt("Sign the quokka wombat numbat"),
        session.start("startup"),
        client.ok("session_briefing", json!({ "project": "shop" })),
    ] {
        assert!(said.contains("[redacted: GitHub token]") && !said.contains(&key[4..9]), "{said}");
    }
    assert_eq!(session.read("a.py"), "", "the briefing has given this lesson");

    let replace = json!({ "path": "shop/context.md", "operation": "replace", "content": "New" });
    assert_has(&client.refused("vault_write", replace.clone()), &["read only part"]);
    assert_has(&client.ok("vault_query", json!({ "path": "shop/context.md" })), &[&key]);
    client.ok("vault_write", replace);
    assert_has(&sandbox.run(&["brief", "shop"], &[("HIVE_SECRETS", "allow")]).1, &[&key]);
}

#[test]
fn no_key_is_sent_to_a_worker_or_an_embedding_server() {
    let key = made_up_key();
    let body = format!("deploy {}\n", &key[4..]).repeat(40).replace("deploy ", "deploy/");
    let private_key =
        ["-----BEGIN RSA", " PRIVATE KEY-----\n", &body, "-----END RSA PRIVATE KEY-----\n"].concat();
    let sandbox = Sandbox::new(&format!(
        "//- ops.md\nWe deploy with {key}.\n\n{private_key}\n{}",
        "A step.\n".repeat(60)
    ));
    let provider = Provider::start(|seen| {
        let vectors = vec![json!({ "embedding": [1, 0] }); seen.body["input"].as_array().map_or(0, Vec::len)];
        (200, json!({ "data": vectors, "choices": [{ "message": { "content": "[]" } }] }).to_string())
    });
    let variables = [
        ("HIVE_WORKER_BASE_URL", provider.url.as_str()),
        ("HIVE_EMBED_BASE_URL", &provider.url),
        ("HIVE_EMBED_MODEL", "small"),
        ("HIVE_SECRETS", "warn"),
    ];
    assert_eq!(sandbox.run(&["index", "--semantic"], &variables).0, 0);
    let mut client = sandbox.serve_with(&variables);
    for arguments in [
        json!({ "path": "ops" }),
        json!({ "path": "ops", "prompt": "Shorten it." }),
        json!({ "prompt": "Explain.", "context": key }),
        json!({ "question": format!("How do we deploy with {key}?") }),
    ] {
        let before = provider.seen().len();
        client.ok("delegate_task", arguments);
        assert!(provider.seen()[before..].iter().any(|seen| seen.body.to_string().contains("[redacted: ")));
    }
    for seen in provider.seen() {
        assert!(!seen.body.to_string().contains(&key[4..14]), "{}", seen.body);
    }
}

#[test]
fn a_file_of_keys_is_named_and_never_added_to_git() {
    let key = made_up_key();
    let settings = ".obsidian/plugins/chat/data.json";
    let sandbox = Sandbox::without_git(&format!(
        "//- Idea.md\nx\n//- .env\nTOKEN={key}\n//- {settings}\n{{\"apiKey\": \"{key}\"}}\n//- prices.csv\n1,2\n"
    ));
    assert_has(&sandbox.run(&["init"], &[]).1, &[".env holds a key", &format!("{settings} holds a key")]);
    assert_eq!(sandbox.git("ls-files"), ".gitignore\nIdea.md\nprices.csv\n");

    let utf16: Vec<_> = format!("\u{feff}{key}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.put("Ops/token.txt", utf16);
    sandbox.put("Ops/.pgpass", "db:5432:shop:ada:x\n");
    sandbox.put("Ops/Chrome.csv", "name,url,username,password\na,b,c,d\n");
    sandbox.put("Ops/signing.p12", b"0\x82\0");
    sandbox.put("prices.csv", format!("1,2\n3,{key}\n"));
    sandbox.put("Idea.md", "y\n");
    let mut client = sandbox.serve();
    let reply = client.ok("vault_commit", json!({}));
    assert_has(
        &reply,
        &["(1 file)", "- .env (it holds a key", "- Ops/token.txt (", "- Ops/signing.p12 (", "- prices.csv ("],
    );
    let moving = json!({ "operation": "move", "path": "Ops/", "to": "Old" });
    assert_has(&client.refused("vault_write", moving), &["holds a key"]);
    sandbox.git("init -q --bare ../remote.git");
    sandbox.git("remote add origin ../remote.git");
    assert_has(&sandbox.run(&["sync"], &[]).1, &["pushed", "Left out .env: it holds a key"]);
    assert!(!sandbox.git("log -p").contains(&key) && !sandbox.git("ls-files").contains("Ops"));

    sandbox.git("add prices.csv");
    client.ok("vault_commit", json!({}));
    assert_has(&sandbox.committed("prices.csv"), &[&key]);
}

#[test]
fn a_move_does_not_commit_a_note_that_git_ignores() {
    let sandbox = Sandbox::new("//- .gitignore\nLocal/\n//- Local/Bank.md\nx\n");
    let mut client = sandbox.serve();
    let move_to = |to: &str| json!({ "operation": "move", "path": "Local/Bank.md", "to": to });
    assert_has(&client.refused("vault_write", move_to("Bank.md")), &["git ignores Local/Bank.md"]);
    client.ok("vault_write", move_to("Local/Safe.md"));
    assert_eq!(sandbox.git("ls-files"), ".gitignore\n");
}

#[test]
fn doctor_finds_a_key_that_only_the_history_holds() {
    let key = made_up_key();
    let sandbox = Sandbox::new(&format!("//- Old note.md\n++ x\nUse {key}.\n"));
    let first = sandbox.git("rev-parse --short=10 HEAD");
    sandbox.put("Old note.md", "Use the keychain.\n");
    sandbox.git(&format!("commit -qam PGPASSWORD={}", &key[4..16]));
    sandbox.put(".env", &key);
    let report = sandbox.run(&["doctor"], &[]).1;
    let place =
        format!("holds 2 keys: GitHub token in Old note.md at {}, password in the message at", first.trim());
    assert_has(&report, &[&place, "Revoke each", "there is a key in .env"]);
    assert!(!report.contains(&key[4..10]));
}

#[test]
fn a_sync_names_a_withheld_file_that_another_machine_has_changed() {
    let sandbox = Sandbox::new("//- data.json\n{}\n");
    for line in [
        "clone -q --bare . ../remote.git",
        "remote add origin ../remote.git",
        "clone -q ../remote.git ../other",
    ] {
        sandbox.git(line);
    }
    sandbox.put("../other/data.json", "{ \"theme\": 1 }\n");
    let other = sandbox.vault.with_file_name("other");
    assert_eq!(sandbox.run(&["sync"], &[("VAULT_PATH", other.to_str().unwrap())]).0, 0);
    sandbox.put("data.json", made_up_key());
    assert_has(&sandbox.run(&["sync"], &[]).1, &["another machine changed data.json", "it holds a key"]);
    assert_eq!(sandbox.text("data.json"), made_up_key());
}
