//! Floors for the quality of ranking and recall, on the model-labelled set in `tests/fixtures/quality`.
//!
//! Each floor lies at or just under the measured figure, so a change to a tuned constant that costs quality fails here.
//! `make test-one T=quality::` prints the figures and the misses. Raise a floor when its figure rises.

use serde_json::json;

use crate::support::{HookSession, Sandbox};

const NOTES: &str = include_str!("../fixtures/quality/notes.txt");
const LESSONS: &str = include_str!("../fixtures/quality/lessons.txt");
const QUESTIONS: &str = include_str!("../fixtures/quality/questions.tsv");
const PROMPTS: &str = include_str!("../fixtures/quality/prompts.tsv");
const FAILURES: &str = include_str!("../fixtures/quality/failures.tsv");
/// The label of a cue to which no memory applies.
const NO_MEMORY: &str = "-";

fn vault() -> Sandbox {
    Sandbox::without_git(&format!("{NOTES}{LESSONS}"))
}

fn rows<const COLUMNS: usize>(table: &str) -> Vec<[&str; COLUMNS]> {
    table.lines().map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap()).collect()
}

/// Prints the mean of `scores`, and checks it against `floor`.
#[track_caller]
fn assert_mean_at_least(name: &str, scores: &[f64], floor: f64) {
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    println!("{name}: {mean:.3} over {}", scores.len());
    assert!(mean >= floor, "{name} is {mean:.3}, under its floor of {floor}");
}

#[test]
fn search_ranks_the_answering_note_high_and_shows_the_answer() {
    let sandbox = vault();
    let mut client = sandbox.serve();
    let mut reciprocal_ranks = Vec::new();
    let mut answers_shown = Vec::new();
    for [question, note, answer] in rows(QUESTIONS) {
        let index = client.ranked(question).iter().position(|hit| hit == note);
        reciprocal_ranks.push(index.map_or(0.0, |index| 1.0 / (index + 1) as f64));
        let reply = client.ok("vault_search", json!({ "query": question, "ranked": true, "max_results": 3 }));
        answers_shown.push(f64::from(reply.contains(answer)));
        if index != Some(0) || !reply.contains(answer) {
            println!("miss: {question} (index {index:?}, answer shown: {})", reply.contains(answer));
        }
    }
    assert_mean_at_least("mean reciprocal rank", &reciprocal_ranks, 0.93);
    assert_mean_at_least("answer shown in the first three hits", &answers_shown, 0.97);
}

/// For each cue with a memory, whether the hook offered it. Then, for each cue without one, whether it kept silent.
fn score_hook(table: &str, send: impl Fn(&HookSession, &str) -> String) -> (Vec<f64>, Vec<f64>) {
    let sandbox = vault();
    let code = sandbox.code_repo("courier", "");
    let mut offered = Vec::new();
    let mut silent = Vec::new();
    for (number, [cue, title]) in rows(table).into_iter().enumerate() {
        let reply = send(&sandbox.session(&number.to_string(), &code), &cue.replace("\\n", "\n"));
        let is_right = if title == NO_MEMORY { reply.is_empty() } else { reply.contains(title) };
        let scores = if title == NO_MEMORY { &mut silent } else { &mut offered };
        scores.push(f64::from(is_right));
        if !is_right {
            println!("miss: {cue} (got {:?})", reply.lines().nth(2));
        }
    }
    (offered, silent)
}

#[test]
fn a_prompt_recalls_its_memory_and_others_get_silence() {
    let (offered, silent) = score_hook(PROMPTS, |session, prompt| session.prompt(prompt));
    assert_mean_at_least("prompts that got their memory or its title", &offered, 0.92);
    assert_mean_at_least("other prompts that got no title", &silent, 0.83);
    let only_text = |said: String| if said.starts_with("From the") { said } else { String::new() };
    let (offered, silent) = score_hook(PROMPTS, |session, prompt| only_text(session.prompt(prompt)));
    assert_mean_at_least("prompts that got their memory's text", &offered, 0.88);
    assert_mean_at_least("other prompts that got no text", &silent, 0.93);
}

#[test]
fn a_failure_recalls_its_lesson_and_others_get_silence() {
    let (offered, silent) = score_hook(FAILURES, |session, output| session.fail(output));
    assert_mean_at_least("failures that got their lesson", &offered, 1.0);
    assert_mean_at_least("other failures met with silence", &silent, 1.0);
}
