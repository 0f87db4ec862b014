//! Explains to a person why a hook would offer one memory and not another.

use super::recall::short_line;
use crate::memory::recall::{Cue, MIN_SIMILARITY, MatchEvidence, Recall, RecallCandidate, RecallVerdict};
use crate::reply::layout::labels::{location, memory_label};
use crate::reply::layout::page::counted;

const MAX_LISTED: usize = 8;
const MAX_WORDS_LISTED: usize = 8;

/// Renders what was searched for `cue`, the verdict on the closest memories, and what the hook would tell the model.
pub fn render(cue: &Cue, recalled: &Recall, hook_output: &str) -> String {
    let Recall { project, memory_count, outside_count, candidates, .. } = recalled;
    let in_vault = match project {
        Some(project) => format!("in {}/ and _meta", short_line(&project.folder, 150)),
        None => "in _meta alone, since the working folder has no project".to_owned(),
    };
    let searched_in = match memory_count - outside_count {
        _ if *outside_count == 0 => in_vault,
        0 => "outside the vault".to_owned(),
        vault_count => format!("({outside_count} outside the vault, and {vault_count} {in_vault})"),
    };
    let searched = match cue {
        Cue::Prompt(_) if *memory_count == 1 => "1 lesson or decision".to_owned(),
        Cue::Prompt(_) => format!("{memory_count} lessons and decisions"),
        Cue::Files(_) | Cue::Failure { .. } => counted(*memory_count, "lesson"),
    };
    let mut listed = Vec::new();
    for (rank, candidate) in candidates.iter().enumerate() {
        // The closest candidate is always listed, since it is the one that a person wonders about.
        if rank == 0 || !shares_only_common_words(candidate) {
            listed.push(candidate);
        }
    }
    let mut rows = vec![format!("Looked at {searched} {searched_in}.")];
    rows.extend(listed.iter().take(MAX_LISTED).copied().map(render_candidate));
    if listed.is_empty() {
        let criterion = match cue {
            Cue::Prompt(_) => "shares a word with the prompt",
            Cue::Files(_) => "cites the file in the working folder's code",
            Cue::Failure { .. } => "has the error's code, one of its lines or enough of one",
        };
        rows.push(format!("None {criterion}."));
    } else if listed.len() > MAX_LISTED {
        rows.push(format!("[truncated: {} more, none of them closer]", listed.len() - MAX_LISTED));
    }
    rows.push(render_hook_output(hook_output));
    rows.join("\n")
}

/// Whether `candidate` matched a prompt without sharing any distinctive word with it.
fn shares_only_common_words(candidate: &RecallCandidate) -> bool {
    matches!(&candidate.evidence, MatchEvidence::Words(word_match) if word_match.distinctive_words.is_empty())
}

/// The end of an explanation, which says that the hook would tell the model `text`, or nothing if `text` is empty.
pub fn render_hook_output(text: &str) -> String {
    if text.is_empty() {
        "\nThe hook would say nothing.".to_owned()
    } else {
        format!("\nThe hook would say:\n\n{text}")
    }
}

/// Renders a candidate on two lines: its title and path, and then its verdict and evidence.
fn render_candidate(RecallCandidate { memory, evidence, verdict }: &RecallCandidate) -> String {
    let verdict = match verdict {
        RecallVerdict::Offered => "Offered".to_owned(),
        RecallVerdict::Retired => "Not offered, since it no longer holds".to_owned(),
        RecallVerdict::AlreadyDelivered => "Not offered, since this session has had it".to_owned(),
        RecallVerdict::LowSimilarity => format!("Not offered, since its likeness is under {MIN_SIMILARITY}"),
        RecallVerdict::TooFewWords => "Not offered, since it shares too few telling words".to_owned(),
        RecallVerdict::OneOfMany => "Not offered, since several others are about as alike".to_owned(),
        RecallVerdict::Outranked => "Not offered, since others are closer".to_owned(),
    };
    let evidence = match evidence {
        MatchEvidence::Words(word_match) => {
            let words = &word_match.distinctive_words;
            let listed_words = words[..words.len().min(MAX_WORDS_LISTED)].join(", ");
            let shared = if listed_words.is_empty() { "only everyday words" } else { &listed_words };
            // Rounding down keeps a similarity that is just under the threshold from reading as equal to it.
            let similarity = (word_match.similarity * 100.0).floor() / 100.0;
            format!("Likeness {similarity:.2}; shares {shared}")
        }
        MatchEvidence::Cites(file) => format!("It cites {}", short_line(file, 150)),
        MatchEvidence::HasError(line) => format!("It fits the line: {}", short_line(line, 150)),
    };
    format!("- {} in {}\n  {verdict}. {evidence}", memory_label(memory), location(memory))
}
