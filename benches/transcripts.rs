//! Times the first read of transcripts, and a stop at the end of a short transcript and of a long one.
#![expect(clippy::disallowed_methods, reason = "benchmarks start the program and git themselves")]

#[path = "../tests/product/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{ClaudeTranscript, Sandbox, assert_has};

const MEGABYTE: usize = 1_000_000;
const ROUNDS: usize = 21;

/// One turn of about 100 KB: a prompt, the client's own bookkeeping, ten files that are read, eight commands that work, and a
/// failure with its cure.
fn turn(transcript: &ClaudeTranscript, number: usize) -> String {
    let source = "    let total = items.iter().map(|item| item.price(\"net\")).sum();\n".repeat(45);
    let prompt = format!("Fix the total of cart {number}. It is off by a cent. Then update the changelog.");
    let mut lines = vec![
        transcript.line(json!({ "type": "user", "origin": { "kind": "human" }, "message": { "content": prompt } })),
        transcript.line(json!({ "type": "attachment", "attachment": { "type": "prompt_snapshot", "text": source.repeat(5) } })),
    ];
    for _ in 0..10 {
        lines.extend(transcript.call_lines("Read", json!({ "file_path": "src/cart.rs" }), &source, false));
    }
    let run = |command: &str, output: &str, is_error| {
        transcript.call_lines("Bash", json!({ "command": command }), output, is_error)
    };
    for _ in 0..8 {
        lines.extend(run("cargo test 2>&1 | tail -20", &"test cart::total ... ok\n".repeat(20), false));
    }
    lines.extend(run("./dev check", "Exit code 2\nerror: unknown task: check", true));
    lines.extend(run("./dev verify", "fine", false));
    lines.concat()
}

/// Appends turns to `transcript` until it has grown by `bytes`.
fn grow(transcript: &ClaudeTranscript, bytes: usize) {
    let mut written = 0;
    while written < bytes {
        let text = turn(transcript, written);
        written += text.len();
        transcript.append(text);
    }
}

/// Runs `learn` in `code`. Returns its time, and the most memory that it was seen to have in MB, where the system tells.
fn time_learn(sandbox: &Sandbox, code: &Path) -> (Duration, Option<u64>) {
    let started = Instant::now();
    let mut child =
        sandbox.program(&["learn"], &[]).current_dir(code).stdout(Stdio::piped()).spawn().unwrap();
    let mut peak_megabytes = None;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        if let Some(value) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            peak_megabytes =
                value.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kilobytes| kilobytes / 1000);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let elapsed = started.elapsed();
    assert_has(
        &String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(),
        &["changelog", "./dev verify"],
    );
    (elapsed, peak_megabytes)
}

/// Prints the speed and the memory of a first read of 200 MB, in ordinary lines and with one line of 50 MB.
fn time_first_reads() {
    println!("| the first read of 200 MB in 50 sessions | MB a second | peak memory, MB |\n|---|---|---|");
    for (label, long_line_megabytes) in [("ordinary lines", 0), ("with a line of 50 MB", 50)] {
        let sandbox = Sandbox::shop("");
        let code = sandbox.code_repo("shop", "");
        let image = "A".repeat(long_line_megabytes * MEGABYTE);
        sandbox
            .claude_transcript("0", &code)
            .write(json!({ "type": "user", "message": { "content": [{ "data": image }] } }));
        for number in 0..50 {
            grow(
                &sandbox.claude_transcript(&number.to_string(), &code),
                (200 - long_line_megabytes) * MEGABYTE / 50,
            );
        }
        let (elapsed, peak) = time_learn(&sandbox, &code);
        let peak = peak.map_or("unknown".to_owned(), |megabytes| megabytes.to_string());
        println!("| {label} | {:.0} | {peak} |", 200.0 / elapsed.as_secs_f64());
    }
}

/// Prints what a stop costs after one more turn, at the end of 1 MB and of 100 MB.
fn time_stops() {
    let sandboxes = [Sandbox::shop(""), Sandbox::shop("")];
    let mut sessions = Vec::new();
    for (sandbox, megabytes) in sandboxes.iter().zip([1, 100]) {
        let transcript = sandbox.claude_transcript("long", &sandbox.code_repo("shop", ""));
        grow(&transcript, megabytes * MEGABYTE);
        sandbox.run_in(&transcript.folder, &["learn"]);
        sessions.push((transcript, Vec::new()));
    }
    for round in 0..ROUNDS {
        for (transcript, samples) in &mut sessions {
            transcript.append(turn(transcript, round));
            let started = Instant::now();
            transcript.send("Stop");
            samples.push(started.elapsed());
        }
    }
    let [short, long] = [0, 1].map(|index| {
        let samples = &mut sessions[index].1;
        samples.sort();
        samples[ROUNDS / 2].as_secs_f64() * 1e3
    });
    println!("\n| a stop | after 1 MB, ms | after 100 MB, ms | ratio |\n|---|---|---|---|");
    println!("| with one new turn | {short:.1} | {long:.1} | {:.1}× |", long / short);
}

fn main() {
    time_first_reads();
    time_stops();
}
