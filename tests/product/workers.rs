use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, Provider, Sandbox, Seen, assert_has, eventually};

const KEY: &str = "sk-test-0123456789";

fn said(text: &str) -> (u16, String) {
    (200, json!({ "choices": [{ "message": { "content": text } }], "usage": { "prompt_tokens": 7, "completion_tokens": 3 } }).to_string())
}

/// Only for a test that waits for a timeout. On a busy machine, any other request could run into it too.
const SHORT_TIMEOUT: (&str, &str) = ("HIVE_HTTP_TIMEOUT", "3");

fn with_worker(sandbox: &Sandbox, provider: &Provider) -> Client {
    with_worker_and(sandbox, provider, &[])
}

fn with_worker_and(sandbox: &Sandbox, provider: &Provider, more: &[(&str, &str)]) -> Client {
    let url = format!("{}/base/v1/", provider.url);
    let worker =
        [("HIVE_WORKER_BASE_URL", &*url), ("HIVE_WORKER_MODEL", "small"), ("HIVE_WORKER_API_KEY", KEY)];
    sandbox.serve_with(&[&worker, more].concat())
}

/// An OpenRouter whose free model is out, and whose paid one can cost $0.21 at the default `max_tokens`.
fn openrouter(paid: impl Fn() -> (u16, String) + Send + Sync + 'static) -> Provider {
    Provider::start(move |seen| {
        match seen.body["model"].as_str() {
        None => (200, json!({ "data": [{ "id": "qwen/qwen3-coder", "pricing": { "prompt": "0", "completion": "0.00005", "overrides": [{ "completion": "0.0001" }] } }, { "id": "a/auto", "pricing": { "prompt": "-1", "completion": "-1" } }] }).to_string()),
        Some(model) if model.ends_with("free") => (404, "{}".to_owned()),
        Some(_) => paid(),
    }
    })
}

fn charged(cost: f64) -> (u16, String) {
    (200, json!({ "choices": [{ "message": { "content": "done" } }], "usage": { "cost": cost } }).to_string())
}

fn with_openrouter(sandbox: &Sandbox, provider: &Provider) -> Client {
    sandbox.serve_with(&openrouter_settings(provider))
}

fn openrouter_settings(provider: &Provider) -> [(&str, &str); 2] {
    [("HIVE_OPENROUTER_BASE_URL", &provider.url), ("HIVE_OPENROUTER_API_KEY", KEY)]
}

fn paid_task() -> Value {
    json!({ "prompt": "p", "max_cost_per_request": 0.5 })
}

fn long_note() -> Sandbox {
    Sandbox::shop(&format!(
        "//- long.md\n{}",
        (0..2000).map(|number| format!("fact {number}\n")).collect::<String>()
    ))
}

#[test]
fn each_protocol_gets_its_exact_url_and_body() {
    let provider = Provider::start(|seen| match seen.path.as_str() {
        "/o/api/chat" => {
            (200, json!({ "message": { "content": "<think>hm</think>hi" }, "eval_count": 4 }).to_string())
        }
        _ => (500, "{}".to_owned()),
    });
    let (sandbox, url) = (Sandbox::without_git(""), |path| format!("{}/{path}", provider.url));
    let mut client = sandbox.serve_with(&[
        ("HIVE_WORKER_BASE_URL", &url("w/v1/")),
        ("HIVE_WORKER_MODEL", "m"),
        ("HIVE_WORKER_API_KEY", KEY),
        ("HIVE_OLLAMA_ENDPOINT", &url("o")),
    ]);
    assert!(
        client
            .ok("delegate_task", json!({ "prompt": "p", "context": "c" }))
            .starts_with("hi\n\n[qwen2.5-coder:7b (ollama), 4 tokens, $0.0000, ")
    );
    let [worker, ollama]: [Seen; 2] = provider.seen().try_into().unwrap();
    let messages = json!([{ "role": "user", "content": "c\n\np" }]);
    assert_eq!(
        (worker.path.as_str(), worker.authorization, ollama.authorization),
        ("/w/v1/chat/completions", Some(format!("Bearer {KEY}")), None)
    );
    assert_eq!(
        worker.body,
        json!({ "model": "m", "messages": messages, "max_tokens": 2000, "stream": false })
    );
    let options = json!({ "num_ctx": 8192, "num_predict": 2000 });
    assert_eq!(
        ollama.body,
        json!({ "model": "qwen2.5-coder:7b", "messages": messages, "stream": false, "truncate": false, "shift": false, "think": false, "options": options })
    );
    assert_has(
        &client.refused("delegate_task", json!({ "prompt": "word ".repeat(40_000), "model": "ollama" })),
        &["too long"],
    );
}

#[test]
fn each_failure_is_named_and_no_key_is_repeated() {
    let failures = [
        (
            (401, format!(r#"{{"error": {{"message": "bad key {KEY}"}}}}"#)),
            "HTTP 401 (check the API key): bad key [key]",
        ),
        ((200, r#"{"error": "overloaded"}"#.to_owned()), "reported an error: overloaded"),
        (
            (200, r#"{"choices": [{"error": {"message": "upstream"}}]}"#.to_owned()),
            "reported an error: upstream",
        ),
        ((200, "<html>".to_owned()), "not JSON"),
        ((200, " ".repeat(9 << 20)), "too large"),
        ((307, String::new()), "redirect"),
        (said(" "), "empty"),
    ];
    let sandbox = Sandbox::without_git("");
    for (answer, cause) in failures {
        let provider = Provider::start(move |_| answer.clone());
        let reply = with_worker(&sandbox, &provider).refused("delegate_task", json!({ "prompt": "p" }));
        assert_has(&reply, &[cause, "- ollama: turned off", "- openrouter: no key", "Do the task directly"]);
    }
    assert!(
        sandbox
            .files_in("")
            .iter()
            .all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(KEY))
    );
}

#[test]
fn retry_after_is_waited_out_and_a_silent_provider_is_left_alone() {
    let count = AtomicUsize::new(0);
    let provider = Provider::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => (429, "{}".to_owned()),
        1 => said("second try"),
        _ => (std::thread::sleep(Duration::from_secs(30)), said("late")).1,
    });
    let sandbox = long_note();
    let mut client = with_worker_and(&sandbox, &provider, &[SHORT_TIMEOUT]);
    assert_has(&client.ok("delegate_task", json!({ "prompt": "p" })), &["second try"]);
    assert_has(
        &client.ok("delegate_task", json!({ "path": "long" })),
        &["Not summarized", "timed out", "fact 1999"],
    );
    assert_has(&client.refused("delegate_task", json!({ "prompt": "p" })), &["tried again in"]);
    assert_eq!(provider.seen().len(), 3);
}

#[test]
fn a_long_note_is_split_until_it_fits_and_none_of_it_is_cut() {
    let material = |seen: &Seen| seen.body["messages"][1]["content"].as_str().unwrap().to_owned();
    let provider = Provider::start(move |seen| {
        if material(seen).len() > 3000 {
            (400, r#"{"error": "exceeds the context size"}"#.to_owned())
        } else {
            said("gist")
        }
    });
    let sandbox = long_note();
    let mut client = with_worker(&sandbox, &provider);
    assert_has(
        &client.ok("delegate_task", json!({ "path": "long" })),
        &["Summary of long.md (2000 lines):\ngist\n"],
    );
    let taken: String = provider
        .seen()
        .iter()
        .map(material)
        .filter(|piece| piece.len() <= 3000 && !piece.contains("gist"))
        .collect();
    assert!(taken == sandbox.text("long.md"));
    assert_eq!(
        client.ok("delegate_task", json!({ "project": "blog" })),
        sandbox.text("10_projects/blog/00-context.md")
    );
}

#[test]
fn an_inherited_key_is_no_consent_for_a_notes_text() {
    let (provider, sandbox) = (Provider::start(|_| said("ok")), long_note());
    let mut client =
        sandbox.serve_with(&[("HIVE_OPENROUTER_BASE_URL", &provider.url), ("OPENROUTER_API_KEY", KEY)]);
    assert_has(
        &client.ok("delegate_task", json!({ "path": "long" })),
        &["HIVE_OPENROUTER_API_KEY", "fact 1999"],
    );
    assert_has(
        &client.ok("delegate_task", json!({ "question": "why postgres?" })),
        &["passages alone", "We chose Postgres"],
    );
    for model in ["openrouter-free", "openrouter", "vendor/model:free"] {
        let reply = client.ok("delegate_task", json!({ "path": "long", "model": model }));
        assert_has(&reply, &["only with HIVE_OPENROUTER_API_KEY"]);
    }
    assert!(provider.seen().is_empty());
    client.ok("delegate_task", json!({ "prompt": "p" }));
}

#[test]
fn a_call_cannot_send_a_note_to_ollamas_cloud() {
    let (provider, sandbox) = (Provider::start(|_| said("ok")), long_note());
    let mut client = sandbox.serve_with(&[("HIVE_OLLAMA_ENDPOINT", &provider.url)]);
    let reply = client.ok("delegate_task", json!({ "path": "long", "model": "big:120b-cloud" }));
    assert_has(&reply, &["only as HIVE_OLLAMA_MODEL"]);
    assert!(provider.seen().is_empty());
}

#[test]
fn citations_are_checked_against_the_passages() {
    let (provider, sandbox) = (
        Provider::start(|_| {
            said("For transactions [1], see [9], adr/invented.md, NEW.md, argv[0] and `a[7]`.")
        }),
        Sandbox::shop(""),
    );
    let reply = with_worker(&sandbox, &provider).ok("delegate_task", json!({ "question": "why not mongo?" }));
    assert_has(
        &reply,
        &[
            "transactions [1], see [unverified citation], [unverified citation], NEW.md [unverified citation], argv[0] and `a[7]`.",
            "Sources:\n[1] 10_projects/shop/adr/database.md#Database L8",
        ],
    );
}

#[test]
fn extracted_lessons_are_filtered_and_written_in_one_commit() {
    let lesson = |title, confidence| json!({ "title": title, "problem": "p\n# heading", "solution": "s", "confidence": confidence });
    let offered = json!([lesson("One", 0.9), lesson("one", 0.8), lesson("Weak", 0.2), lesson("Clocks drift", 1.0), lesson("Two", 0.7), { "title": "Empty", "confidence": 1 }]);
    let (provider, sandbox) = (
        Provider::start(move |_| said(&format!("Sure!\n```json\n{offered}\n```\nDone."))),
        Sandbox::shop(""),
    );
    assert_has(
        &with_worker(&sandbox, &provider)
            .ok("capture_lesson", json!({ "project": "shop", "text": "a session" })),
        &["already exists: 'Clocks drift'", "Left out 3"],
    );
    let added = sandbox.git("show --format= --unified=0");
    assert_eq!(
        added
            .lines()
            .filter(|line| line.starts_with("+#"))
            .map(|line| line.split_once("] ").unwrap().1)
            .collect::<Vec<_>>(),
        ["One", "Two"]
    );
}

#[test]
fn lessons_are_committed_to_a_repository_that_began_while_the_model_worked() {
    let turn = std::sync::Arc::new(std::sync::Barrier::new(2));
    let providers_turn = turn.clone();
    let provider = Provider::start(move |_| {
        providers_turn.wait();
        providers_turn.wait();
        said(r#"[{ "title": "One", "problem": "p", "solution": "s", "confidence": 1 }]"#)
    });
    let sandbox = Sandbox::without_git("//- 10_projects/shop/00-context.md\n# Shop\n");
    let mut client = with_worker(&sandbox, &provider);
    let capture = client.begin("capture_lesson", json!({ "project": "shop", "text": "a session" }));
    turn.wait();
    sandbox.git("init -q");
    turn.wait();
    assert_has(&client.finish(capture).unwrap().unwrap(), &["\"committed\": true"]);
}

#[test]
fn eight_processes_cannot_overspend_the_last_of_the_budget() {
    let provider = openrouter(|| (std::thread::sleep(Duration::from_millis(200)), charged(0.19)).1);
    let sandbox = Sandbox::without_git("");
    std::fs::create_dir_all(sandbox.data("")).unwrap();
    let earlier = "CREATE TABLE requests (id INTEGER PRIMARY KEY, timestamp, month, model, cost_usd, tokens, latency_ms, task_type);
        INSERT INTO requests VALUES (1, '', strftime('%Y-%m', 'now'), 'm', 0.5, 1, 1, ''), (2, '', '2020-01', 'm', 9, 1, 1, '');";
    rusqlite::Connection::open(sandbox.data("worker.db")).unwrap().execute_batch(earlier).unwrap();
    let mut clients: Vec<_> = (0..8).map(|_| with_openrouter(&sandbox, &provider)).collect();
    assert_has(
        &clients[0].refused("delegate_task", json!({ "prompt": "p" })),
        &["max_cost_per_request is 0"],
    );
    assert_has(
        &clients[0].refused("delegate_task", json!({ "prompt": "p", "max_cost_per_request": 0.1 })),
        &["could cost $0.2100"],
    );
    let sent: Vec<_> = clients.iter_mut().map(|client| client.begin("delegate_task", paid_task())).collect();
    let answers: Vec<_> =
        clients.iter_mut().zip(sent).filter_map(|(client, id)| client.finish(id).unwrap().ok()).collect();
    assert_eq!(answers.len(), 2);
    assert!(answers.iter().any(|answer| answer.contains("over 80%")));
    assert_has(
        &clients[0].ok("vault_health", json!({ "include_workers": true })),
        &["$0.8800 of $1.00", "$0.3800 metered, $0.5000 estimated"],
    );
}

#[test]
fn openrouter_is_told_the_price_that_was_reserved() {
    let (provider, sandbox) = (openrouter(|| charged(0.01)), long_note());
    let mut client = with_openrouter(&sandbox, &provider);
    client.ok("delegate_task", paid_task());
    let limits: Vec<_> = provider
        .seen()
        .iter()
        .filter_map(|seen| seen.body["provider"]["max_price"]["completion"].as_f64())
        .collect();
    assert_eq!(limits, [0.0, 100.0]);

    // The cap would cover the first pieces of this summary, but not all.
    sandbox.put("long.md", "a long line of facts and figures\n".repeat(9000));
    let requests = provider.seen().len();
    let summary = client
        .ok("delegate_task", json!({ "path": "long", "model": "openrouter", "max_cost_per_request": 0.3 }));
    assert!(summary.contains("over max_cost_per_request") && provider.seen().len() == requests);
}

#[test]
fn the_default_free_model_is_openrouters_own_choice() {
    let (provider, sandbox) = (Provider::start(|_| said("hi")), Sandbox::without_git(""));
    let reply = with_openrouter(&sandbox, &provider).ok("delegate_task", json!({ "prompt": "p" }));
    assert_has(&reply, &["openrouter/free (openrouter-free)"]);
    assert_eq!(provider.seen().len(), 1);
}

#[test]
fn doctor_names_a_model_that_is_not_listed() {
    let (provider, sandbox) = (openrouter(|| charged(0.0)), Sandbox::new(""));
    let settings = [
        ("HIVE_OPENROUTER_BASE_URL", &*provider.url),
        ("HIVE_OPENROUTER_API_KEY", KEY),
        ("HIVE_OPENROUTER_MODEL", "a/gone:free"),
    ];
    assert_has(
        &sandbox.run(&["doctor"], &settings).1,
        &["[warning] openrouter: it does not list a/gone:free."],
    );
}

#[test]
fn a_model_that_refuses_max_tokens_gets_the_newer_name_from_then_on() {
    let provider = Provider::start(|seen| match seen.body.get("max_tokens") {
        Some(_) => {
            (400, json!({ "error": { "message": "Use 'max_completion_tokens' instead." } }).to_string())
        }
        None => said("hi"),
    });
    let sandbox = Sandbox::without_git("");
    let mut client = with_worker(&sandbox, &provider);
    for _ in 0..2 {
        client.ok("delegate_task", json!({ "prompt": "p" }));
    }
    let limits: Vec<_> =
        provider.seen().iter().map(|seen| seen.body["max_completion_tokens"].as_u64()).collect();
    assert_eq!(limits, [None, Some(2000), Some(2000)]);
}

#[test]
fn lessons_are_asked_for_by_schema_unless_the_server_refuses_one() {
    let lessons = json!({ "lessons": [{ "title": "Retry", "problem": "p", "confidence": 0.9 }] }).to_string();
    let provider =
        Provider::start(move |seen| match (seen.path.as_str(), seen.body.get("response_format")) {
            ("/api/chat", _) => (200, json!({ "message": { "content": lessons } }).to_string()),
            (_, Some(_)) => (400, json!({ "error": "json_schema is not supported" }).to_string()),
            (_, None) => said(&lessons),
        });
    let sandbox = Sandbox::shop("");
    let ollama = sandbox.serve_with(&[("HIVE_OLLAMA_ENDPOINT", &provider.url)]);
    for (mut client, project) in [(ollama, "shop"), (with_worker(&sandbox, &provider), "blog")] {
        assert_has(
            &client.ok("capture_lesson", json!({ "project": project, "text": "t" })),
            &["captured: 'Retry'"],
        );
    }
    let seen = provider.seen();
    assert_eq!(seen[0].body["format"]["required"], json!(["lessons"]));
    assert_eq!(seen[1].body["response_format"]["json_schema"]["schema"], seen[0].body["format"]);
}

#[test]
fn one_server_error_does_not_end_the_use_of_schemas() {
    let lessons = json!({ "lessons": [{ "title": "Retry", "problem": "p", "confidence": 0.9 }] }).to_string();
    let has_failed = AtomicBool::new(false);
    let provider = Provider::start(move |seen| {
        let fails = seen.body.get("response_format").is_some() && !has_failed.swap(true, Ordering::Relaxed);
        if fails { (500, "overloaded".to_owned()) } else { said(&lessons) }
    });
    let sandbox = Sandbox::shop("");
    let mut client = with_worker(&sandbox, &provider);
    for project in ["shop", "blog"] {
        client.ok("capture_lesson", json!({ "project": project, "text": "t" }));
    }
    let has_schema: Vec<_> =
        provider.seen().iter().map(|seen| seen.body.get("response_format").is_some()).collect();
    assert_eq!(has_schema, [true, false, true]);
}

#[test]
fn a_request_that_never_reports_back_stays_counted() {
    let provider = openrouter(|| (std::thread::sleep(Duration::from_secs(30)), charged(0.0)).1);
    let sandbox = Sandbox::new("");
    let mut killed = with_openrouter(&sandbox, &provider);
    killed.begin("delegate_task", paid_task());
    eventually(|| provider.seen().iter().any(|seen| seen.body["model"] == "qwen/qwen3-coder"));
    drop(killed);
    let mut client = sandbox.serve_with(&[&openrouter_settings(&provider)[..], &[SHORT_TIMEOUT]].concat());
    assert_has(&client.refused("delegate_task", paid_task()), &["timed out"]);
    assert_has(&client.ok("vault_health", json!({ "include_workers": true })), &["$0.4200 estimated"]);
}

#[test]
fn an_unknown_price_or_an_unreadable_ledger_spends_nothing() {
    let (provider, sandbox) = (openrouter(|| charged(0.1)), Sandbox::without_git(""));
    std::fs::create_dir_all(sandbox.data("")).unwrap();
    std::fs::write(sandbox.data("worker.db"), [0x5a; 8192]).unwrap();
    let mut client = with_openrouter(&sandbox, &provider);
    for (model, cause) in [("a/auto", "it varies"), ("a/unlisted", "not listed"), ("openrouter", "ledger")] {
        assert_has(
            &client.refused(
                "delegate_task",
                json!({ "prompt": "p", "model": model, "max_cost_per_request": 1 }),
            ),
            &[cause, "nothing is spent"],
        );
    }
    assert!(provider.seen().iter().all(|seen| seen.path == "/models"));
}

#[test]
fn the_users_own_model_is_never_taken_for_openrouters() {
    let (worker, openrouter, sandbox) =
        (Provider::start(|_| said("ok")), openrouter(|| charged(0.1)), long_note());
    let mut client = sandbox.serve_with(&[
        ("HIVE_WORKER_BASE_URL", &worker.url),
        ("HIVE_OPENROUTER_BASE_URL", &openrouter.url),
        ("OPENROUTER_API_KEY", KEY),
    ]);
    assert_has(
        &client.ok("delegate_task", json!({ "path": "long", "model": "vendor/local" })),
        &["(worker)"],
    );
    assert!(openrouter.seen().is_empty());
}

#[test]
fn a_worker_that_reports_costs_is_held_to_the_budget() {
    let (provider, sandbox) = (Provider::start(|_| charged(0.6)), Sandbox::without_git(""));
    let mut client = with_worker(&sandbox, &provider);
    assert_has(&client.ok("delegate_task", json!({ "prompt": "p" })), &["$0.6000"]);
    assert_has(&client.refused("delegate_task", json!({ "prompt": "p" })), &["monthly budget"]);
}

#[test]
fn a_prompt_that_the_server_cut_in_silence_is_a_failure() {
    let reply =
        json!({ "choices": [{ "message": { "content": "half" } }], "usage": { "prompt_tokens": 4096 } });
    let (provider, sandbox) = (Provider::start(move |_| (200, reply.to_string())), Sandbox::without_git(""));
    let prompt = json!({ "prompt": "word ".repeat(40_000) });
    assert_has(
        &with_worker(&sandbox, &provider).refused("delegate_task", prompt),
        &["read only 4096 tokens"],
    );
}

#[test]
fn a_hung_worker_leaves_time_for_the_next_route() {
    let hung = Provider::start(|_| (std::thread::sleep(Duration::from_secs(30)), said("late")).1);
    let ollama = Provider::start(|_| (200, json!({ "message": { "content": "in time" } }).to_string()));
    let sandbox = Sandbox::without_git("");
    let settings = [
        ("HIVE_WORKER_BASE_URL", &*hung.url),
        ("HIVE_OLLAMA_ENDPOINT", &ollama.url),
        ("HIVE_TOOL_TIMEOUT", "9"),
    ];
    assert_has(&sandbox.serve_with(&settings).ok("delegate_task", json!({ "prompt": "p" })), &["in time"]);
}

/// Starts a server with `settings` and long timeouts, since a real model on a CPU can take minutes.
fn serve_for_real_model(sandbox: &Sandbox, settings: [(&str, &str); 2]) -> Client {
    let timeouts = [("HIVE_TOOL_TIMEOUT", "600"), ("HIVE_HTTP_TIMEOUT", "600")];
    let mut client = sandbox.serve_with(&[settings, timeouts].concat());
    client.timeout = Duration::from_secs(600);
    client
}

/// `make smoke` runs this on a real server.
#[test]
#[ignore = "needs a real OpenAI-compatible server at SMOKE_URL"]
fn smoke_worker_answers_and_summarizes() {
    let (url, model) =
        (std::env::var("SMOKE_URL").unwrap(), std::env::var("SMOKE_MODEL").unwrap_or_default());
    let sandbox = Sandbox::shop(&format!(
        "//- long.md\n{}",
        "The shop sells tea, and ships it on Mondays.\n".repeat(300)
    ));
    let mut client =
        serve_for_real_model(&sandbox, [("HIVE_WORKER_BASE_URL", &url), ("HIVE_WORKER_MODEL", &model)]);
    assert_has(&client.ok("vault_health", json!({ "include_workers": true })), &["worker: reachable"]);
    assert_has(
        &client.ok("delegate_task", json!({ "prompt": "What is the capital of France?", "max_tokens": 30 })),
        &["Paris", " tokens, $0.0000"],
    );
    assert_has(
        &client.ok("delegate_task", json!({ "path": "long", "max_tokens": 40 })),
        &["Summary of long.md"],
    );
}

#[test]
#[ignore = "needs a real Ollama at SMOKE_OLLAMA, with the model SMOKE_MODEL"]
fn smoke_ollama_answers_summarizes_and_extracts() {
    let [url, model] = ["SMOKE_OLLAMA", "SMOKE_MODEL"].map(|name| std::env::var(name).expect(name));
    let sandbox = Sandbox::shop(&format!(
        "//- long.md\n{}",
        "The shop sells tea, and ships it on Mondays.\n".repeat(60)
    ));
    let mut client =
        serve_for_real_model(&sandbox, [("HIVE_OLLAMA_ENDPOINT", &url), ("HIVE_OLLAMA_MODEL", &model)]);
    let receipt = format!("[{model} (ollama), ");
    let story = "Checkout retried a payment after a timeout and charged a customer twice. An idempotency key fixed it.";
    let calls = [
        ("delegate_task", json!({ "prompt": "What is the capital of France?", "max_tokens": 40 }), "Paris"),
        (
            "delegate_task",
            json!({ "question": "Why did we choose Postgres?", "max_tokens": 60 }),
            "adr/database.md",
        ),
        ("delegate_task", json!({ "path": "long", "max_tokens": 60 }), "Summary of long.md"),
        // A small model's lessons may be too poor to keep, but its reply must be data.
        (
            "capture_lesson",
            json!({ "project": "shop", "text": story, "min_confidence": 0, "max_lessons": 1 }),
            "esson",
        ),
    ];
    for (tool, arguments, wanted) in calls {
        let reply = client.ok(tool, arguments);
        println!("{reply}\n");
        assert_has(&reply, &[wanted, &receipt]);
    }
}
