//! Every reply and every command's output, word for word. `docs/contributing.md` says how to accept a change.
//!
//! Each script in `tests/fixtures/transcripts` runs on a fresh copy of `vault.txt`. A line is one of:
//! `TOOL JSON`, `other TOOL JSON` for a second client, `$ WORDS` for a command, `! git WORDS`,
//! `! put PATH TEXT`, or `! repeat PATH COUNT TEXT`, in which `{n}` counts up.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Client, Provider, Sandbox};

fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/transcripts/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn assert_transcript(name: &str, settings: &[(&str, &str)]) {
    let sandbox = Sandbox::new(&fixture("vault"));
    let (mut client, mut other) = (sandbox.serve_with(settings), sandbox.serve_with(settings));
    let mut transcript = String::new();
    for line in fixture(name).lines() {
        let output = match line.split_once(' ').unwrap() {
            ("!", step) => prepare(&sandbox, step),
            ("$", words) => {
                let (code, output) = sandbox.run(&words.split(' ').collect::<Vec<_>>(), settings);
                format!("{output}[exit {code}]")
            }
            ("other", call) => reply_to(&mut other, call),
            _ => reply_to(&mut client, line),
        };
        transcript += &format!(">>> {line}\n{output}\n\n");
    }
    insta::assert_snapshot!(name, without_what_varies(&transcript, &sandbox));
}

fn reply_to(client: &mut Client, call: &str) -> String {
    let (tool, arguments) = call.split_once(' ').unwrap();
    match client.call(tool, serde_json::from_str(arguments).unwrap()).unwrap() {
        Ok(reply) => reply,
        Err(error) => format!("ERROR: {error}"),
    }
}

fn prepare(sandbox: &Sandbox, step: &str) -> String {
    let (verb, rest) = step.split_once(' ').unwrap();
    if verb == "git" {
        return sandbox.git(rest);
    }
    let (path, text) = rest.split_once(' ').unwrap();
    let mut text = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\0", "\0");
    if verb == "repeat" {
        let (count, piece) = text.split_once(' ').unwrap();
        text = (1..=count.parse().unwrap()).map(|n: u32| piece.replace("{n}", &n.to_string())).collect();
    }
    sandbox.put(path, text);
    String::new()
}

fn without_what_varies(transcript: &str, sandbox: &Sandbox) -> String {
    let in_json = |path: &std::path::Path| path.to_str().unwrap().replace('\\', r"\\");
    let mut text = transcript
        .replace(&in_json(&sandbox.vault), "[vault]")
        .replace(&in_json(&sandbox.home), "[home]")
        .replace(sandbox.vault.to_str().unwrap(), "[vault]")
        .replace(sandbox.home.to_str().unwrap(), "[home]")
        .replace(&format!("version: {}", env!("CARGO_PKG_VERSION")), "version: [version]");
    for (pattern, placeholder) in [
        // The fixture's own dates are all in 2020.
        (r"20(2[1-9]|[3-9]\d)-\d\d-\d\d( \d\d:\d\d(-\d\d:\d\d)?)?", "[today]"),
        (r"kept-\d+", "[kept]"),
        (r"\bs-[0-9a-f]{10}\b", "[session]"),
        (r"\b[0-9a-f]{16}\b", "[hash]"),
        (r"\b[0-9a-f]{10}\b", "[commit]"),
        (r"\d+\.\d ?(s|MB)\b", "[figure]"),
        (r#""bytes": \d+"#, r#""bytes": [figure]"#),
        (r"(inotify|events|sweep), search", "[watcher], search"),
        (r"(?m)hive -- .*$", "hive -- [program]"),
    ] {
        text = Regex::new(pattern).unwrap().replace_all(&text, placeholder).into_owned();
    }
    let with_slashes = |path: &regex::Captures| path[0].replace(r"\\", "/").replace('\\', "/");
    Regex::new(r"\[(home|vault)\]\S*").unwrap().replace_all(&text, with_slashes).into_owned()
}

#[test]
fn the_tool_list_and_the_instructions() {
    let sandbox = Sandbox::without_git("");
    let mut client = Client::spawn(sandbox.program(&[], &[]));
    let mut offer = json!({ "instructions": client.initialize("2025-06-18")["instructions"] });
    for list in ["tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        offer[list] = client.request(list, json!({}));
    }
    insta::assert_snapshot!("tool_list", format!("{offer:#}"));
}

#[test]
fn reading() {
    assert_transcript("reading", &[]);
}

#[test]
fn searching() {
    assert_transcript("searching", &[]);
}

#[test]
fn briefing() {
    assert_transcript("briefing", &[]);
}

#[test]
fn writing() {
    assert_transcript("writing", &[]);
}

#[test]
fn history() {
    assert_transcript("history", &[]);
}

#[test]
fn correcting() {
    assert_transcript("correcting", &[("CLAUDE_CODE_SESSION_ID", "anna"), ("HIVE_SECRETS", "warn")]);
}

#[test]
fn commands() {
    assert_transcript("commands", &[]);
}

#[test]
fn delegating() {
    let provider = Provider::start(|seen| {
        if seen.path.ends_with("/models") {
            return (200, json!({ "data": [{ "id": "small" }] }).to_string());
        }
        let answer = json!({
            "choices": [{ "message": { "content": stand_in_answer(&seen.body) } }],
            "usage": { "prompt_tokens": 30, "completion_tokens": 12 },
        });
        (200, answer.to_string())
    });
    assert_transcript(
        "delegating",
        &[("HIVE_WORKER_BASE_URL", &provider.url), ("HIVE_WORKER_MODEL", "small")],
    );
}

fn stand_in_answer(request: &Value) -> String {
    let request = request["messages"].to_string();
    if request.contains("Extract at most") {
        let sure = json!({ "title": "Test first", "problem": "Bugs.", "confidence": 0.9 });
        let unsure = json!({ "title": "Guess", "problem": "Unknown.", "confidence": 0.1 });
        json!({ "lessons": [sure, unsure] }).to_string()
    } else if request.contains("Which database") {
        "Postgres [1], not Oracle [9].".to_owned()
    } else {
        "Something short.".to_owned()
    }
}
