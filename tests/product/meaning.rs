use serde_json::{Value, json};

use crate::support::{Provider, Sandbox, assert_has, eventually};

const NOTES: &str = "\
//- broker.md
RabbitMQ was removed from our stack in March, since nobody used the message broker.
//- lunch.md
The canteen serves soup on Mondays and fish on Fridays.
//- hiring.md
Two engineers start in June; their laptops are ordered.
//- errors.md
The gateway answers ERR-1042 when a card has expired.
";
const PARAPHRASE: &str = "Why did we drop the queue?";

/// Embeds by topic: one dimension for each, and a last one for texts on none of them.
fn embedding_server() -> Provider {
    let topics = [
        ["rabbitmq", "queue"],
        ["soup", "hungry"],
        ["bicycle", "cycling"],
        ["err-1042", "gateway"],
        ["engineers", "staff"],
    ];
    Provider::start(move |seen| {
        let embed = |(index, text): (usize, &Value)| {
            let mut vector: Vec<_> = topics
                .iter()
                .map(|words| {
                    f32::from(words.iter().any(|word| text.as_str().unwrap().to_lowercase().contains(word)))
                })
                .collect();
            vector.push(f32::from(vector.iter().all(|value| *value == 0.0)));
            json!({ "index": index, "embedding": vector })
        };
        (200, json!({ "data": seen.body["input"].as_array().unwrap().iter().enumerate().rev().map(embed).collect::<Vec<_>>() }).to_string())
    })
}

#[test]
fn vectors_are_made_once_and_follow_edits_in_the_background() {
    let (provider, sandbox) = (embedding_server(), Sandbox::without_git(NOTES));
    let settings = [("HIVE_EMBED_BASE_URL", provider.url.as_str()), ("HIVE_EMBED_MODEL", "topics")];
    let mut client = sandbox.serve_with(&settings);
    assert!(client.ranked(PARAPHRASE).is_empty() && provider.seen().is_empty());
    assert_has(&sandbox.run(&["index", "--semantic"], &settings).1, &["Embedded 4 new passages"]);
    assert_eq!(client.ranked(PARAPHRASE), ["broker.md"]);
    for arguments in [
        json!({ "query": "zxqv blorp" }),
        json!({ "query": "\"soup on Tuesdays\"" }),
        json!({ "query": PARAPHRASE, "status_filter": "done" }),
    ] {
        assert_has(&client.ok("vault_search", arguments), &["No matches found"]);
    }
    client.ok("vault_write", json!({ "path": "broker.md", "operation": "move", "to": "old/" }));
    client.append("lunch.md", "\nA bicycle rack stands outside.");
    assert_eq!(client.ranked("rack"), ["lunch.md"]);
    eventually(|| client.ranked("cycling") == ["lunch.md"]);
    let passages =
        |word| provider.seen().iter().filter(|seen| seen.body["input"].to_string().contains(word)).count();
    assert_eq!([passages("RabbitMQ"), passages("canteen"), passages("bicycle")], [1, 1, 1]);
}

#[test]
fn a_server_gets_32_texts_at_most_and_its_own_words_are_passed_on() {
    let notes: String = (0..40).map(|number| format!("//- n{number}.md\nnote number {number}\n")).collect();
    let (provider, sandbox) = (embedding_server(), Sandbox::without_git(&notes));
    assert_eq!(sandbox.run(&["index", "--semantic"], &[("HIVE_EMBED_BASE_URL", &provider.url)]).0, 0);
    assert_eq!(
        provider.seen().iter().map(|seen| seen.body["input"].as_array().unwrap().len()).max(),
        Some(32)
    );
    let full = Provider::start(|_| (413, json!({ "message": "batch too large", "code": 413 }).to_string()));
    assert_has(
        &sandbox.run(&["index", "--semantic"], &[("HIVE_EMBED_BASE_URL", &full.url)]).1,
        &["batch too large"],
    );
}

#[test]
fn with_the_model_broken_search_goes_on_by_words_and_health_says_why() {
    let (working, broken, sandbox) =
        (embedding_server(), Provider::start(|_| (500, "{}".to_owned())), Sandbox::without_git(NOTES));
    assert_eq!(sandbox.run(&["index", "--semantic"], &[("HIVE_EMBED_BASE_URL", &working.url)]).0, 0);
    let mut client = sandbox.serve_with(&[("HIVE_EMBED_BASE_URL", &broken.url)]);
    assert_eq!(client.ranked("soup"), ["lunch.md"]);
    assert_has(&client.ok("vault_health", json!({})), &["search by meaning: not working", "HTTP 500"]);
}

#[cfg(feature = "local-embeddings")]
#[test]
fn a_model_that_cannot_be_had_is_named_and_search_goes_on() {
    let (hub, sandbox) = (Provider::start(|_| (404, String::new())), Sandbox::without_git(NOTES));
    for (model, cause) in [("no/such", "Cannot fetch the model no/such"), (".", "config.json is missing")] {
        let (code, output) =
            sandbox.run(&["index", "--semantic"], &[("HF_ENDPOINT", &hub.url), ("HIVE_EMBED_MODEL", model)]);
        assert_eq!(code, 2);
        assert_has(&output, &[cause]);
    }
    assert_eq!(hub.seen()[0].path, "/no/such/resolve/main/config.json");
    assert_eq!(sandbox.serve().ranked("soup"), ["lunch.md"]);
}

#[cfg(feature = "local-embeddings")]
#[test]
fn an_empty_token_file_is_no_token() {
    let (hub, sandbox) = (Provider::start(|_| (404, String::new())), Sandbox::without_git(NOTES));
    let home = sandbox.vault.join(".hub").display().to_string();
    for (saved, sent) in [("\n", None), ("made-up\n", Some("Bearer made-up"))] {
        sandbox.put(".hub/token", saved);
        sandbox.run(&["index", "--semantic"], &[("HF_ENDPOINT", &hub.url), ("HF_HOME", &home)]);
        assert_eq!(hub.seen().last().unwrap().authorization.as_deref(), sent);
    }
}

#[cfg(feature = "local-embeddings")]
#[test]
fn the_hubs_own_variables_choose_the_cache_and_the_token() {
    let (hub, sandbox) = (Provider::start(|_| (404, String::new())), Sandbox::without_git(NOTES));
    sandbox.put(".hub/models--a--cached/refs/main", "0a");
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        sandbox.put(&format!(".hub/models--a--cached/snapshots/0a/{file}"), "");
    }
    let cache = sandbox.vault.join(".hub").display().to_string();
    let index = |model| {
        let settings = [
            ("HF_ENDPOINT", &*hub.url),
            ("HF_HUB_CACHE", &cache),
            ("HF_TOKEN", "made-up"),
            ("HIVE_EMBED_MODEL", model),
        ];
        sandbox.run(&["index", "--semantic"], &settings).1
    };
    assert_has(&index("a/absent"), &["Cannot fetch"]);
    assert_eq!(hub.seen()[0].authorization.as_deref(), Some("Bearer made-up"));
    assert_has(&index("a/cached"), &[&crate::support::native("snapshots/0a"), "cannot be loaded"]);
}

#[cfg(feature = "local-embeddings")]
#[test]
#[ignore = "downloads the default model; `make test-model` runs it"]
fn model_finds_a_paraphrase_that_shares_no_word() {
    let sandbox = Sandbox::without_git(&format!(
        "{NOTES}//- p/lessons.md\n### [2026-01-01] Webhooks arrive twice\nThe payment provider sends a webhook twice, so deduplicate by event id.\n"
    ));
    sandbox.embed_with_default_model();
    let mut client = sandbox.serve();
    for (query, note) in
        [(PARAPHRASE, "broker.md"), ("what is there to eat", "lunch.md"), ("ERR-1042", "errors.md")]
    {
        assert_eq!(client.ranked(query).first().map(String::as_str), Some(note), "{query}");
    }
    for nonsense in ["xyzzyq", "flurble wozzit", "asdkjh qwpoei zmxncb"] {
        assert_eq!(client.ranked(nonsense), [""; 0]);
    }
    let lesson = json!({ "project": "p", "title": "Duplicate webhook deliveries", "solution": "Payment callbacks can be delivered repeatedly; ignore event identifiers already handled." });
    assert_has(&client.ok("capture_lesson", lesson), &["very similar"]);
}

#[cfg(feature = "local-embeddings")]
#[test]
#[ignore = "downloads the default model; `make test-model` runs it"]
fn model_vectors_are_made_again_when_their_pooling_was_wrong() {
    let sandbox = Sandbox::without_git(NOTES);
    sandbox.embed_with_default_model();
    let hub = std::env::home_dir()
        .unwrap()
        .join(".cache/huggingface/hub/models--sentence-transformers--all-MiniLM-L6-v2");
    let snapshot = hub.join("snapshots").join(std::fs::read_to_string(hub.join("refs/main")).unwrap().trim());
    let model = sandbox.home.join("model");
    std::fs::create_dir_all(model.join("1_Pooling")).unwrap();
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        crate::support::symlink(snapshot.join(file), model.join(file)).unwrap();
    }
    let settings = [("HIVE_EMBED_MODEL", model.to_str().unwrap())];
    assert_has(&sandbox.run(&["index", "--semantic"], &settings).1, &["Embedded 4 new"]);
    let vectors = || {
        let files = sandbox.files_in(".cache").into_iter();
        files.filter(|file| file.extension().is_some_and(|end| end == "vectors")).collect::<Vec<_>>()
    };
    let by_mean = vectors();

    std::fs::write(model.join("1_Pooling/config.json"), r#"{"pooling_mode": "cls"}"#).unwrap();
    let mut client = sandbox.serve_with(&settings);
    assert_has(&client.ok("vault_health", json!({})), &["made again"]);
    eventually(|| client.ranked(PARAPHRASE).first().is_some_and(|hit| hit == "broker.md"));
    assert!(vectors().iter().all(|file| !by_mean.contains(file)));
}

#[test]
fn the_newest_notes_are_embedded_first_and_help_before_the_rest_are() {
    let old: String = (0..700).map(|nth| format!("An old remark, number {nth}.\n\n")).collect();
    let sandbox = Sandbox::without_git(&format!("//- archive.md\n---\ndate: 2001-01-01\n---\n{old}{NOTES}"));
    let provider = Provider::start(|seen| {
        let texts = seen.body["input"].as_array().unwrap();
        if seen.body.to_string().contains("number 699") {
            return (400, "{}".to_owned());
        }
        let embed = |(index, text): (usize, &Value)| {
            let is_about_queues = ["RabbitMQ", "queue"].iter().any(|word| text.to_string().contains(word));
            json!({ "index": index, "embedding": [f32::from(is_about_queues), f32::from(!is_about_queues)] })
        };
        (200, json!({ "data": texts.iter().enumerate().map(embed).collect::<Vec<_>>() }).to_string())
    });
    let settings = [("HIVE_EMBED_BASE_URL", provider.url.as_str()), ("HIVE_EMBED_MODEL", "topics")];
    assert!(!sandbox.run(&["index", "--semantic"], &settings).1.contains("Embedded"));

    assert!(!provider.seen()[1].body["input"][0].to_string().contains("old remark"));
    let marker = sandbox.files_in(".cache").into_iter().filter(|file| file.ends_with("semantic.marker"));
    assert_eq!(marker.count(), 1);
}

#[test]
fn a_prompt_gets_a_title_by_its_meaning_from_a_server_on_this_machine() {
    let provider = embedding_server();
    let sandbox =
        Sandbox::shop("//- 10_projects/shop/adr/broker.md\n# RabbitMQ is gone\n\nNobody used it.\n");
    let code = sandbox.code_repo("shop", "");
    sandbox.put(
        "00_meta/90-lessons.md",
        "### Soup on Mondays\n\n### Bicycle rack is full\n\n### Two engineers start\n",
    );
    let settings = [("HIVE_EMBED_BASE_URL", provider.url.as_str()), ("HIVE_EMBED_MODEL", "topics")];
    let mut session = sandbox.session("one", &code);
    session.variables.extend(settings);
    assert_eq!(session.prompt("Bring back the queue"), "");
    assert_eq!(sandbox.run(&["index", "--semantic"], &settings).0, 0);
    assert!(session.prompt("Bring the queue back").ends_with("):\n- Decision: RabbitMQ is gone"));
}
