//! Tells a person why a hook would offer one memory and not another.

use super::recall::{self, in_a_line};
use crate::memory::recall::{Cue, MIN_LIKENESS, MatchEvidence, Recall, RecallCandidate, RecallVerdict};
use crate::reply::layout::page::counted;
use crate::search::similarity::cosine::CosineMatch;

const MAX_LISTED: usize = 8;
const MAX_WORDS_LISTED: usize = 8;

/// What was looked at for `cue`, the verdict on the closest memories, and what the model would be told.
pub fn render(cue: &Cue, recalled: &Recall) -> String {
    let Recall { project, considered, weighed } = recalled;
    let place = match project {
        Some(project) => format!("in {}/ and _meta", in_a_line(&project.folder, 150)),
        None => "in _meta alone, since the working folder has no project".to_owned(),
    };
    let (looked_at, none_fits) = match cue {
        Cue::Prompt(_) if *considered != 1 => {
            (format!("{considered} lessons and decisions"), "shares a word with the prompt")
        }
        Cue::Prompt(_) => ("1 lesson or decision".to_owned(), "shares a word with the prompt"),
        Cue::Files(_) => (counted(*considered, "lesson"), "cites the file in the working folder's code"),
        Cue::Failure(_) => {
            (counted(*considered, "lesson"), "has the error's code, one of its lines or enough of one")
        }
    };
    let has_telling_word = |one: &&RecallCandidate| !matches!(&one.evidence, MatchEvidence::Words(words) if words.telling_words.is_empty());
    // The closest is shown in any case, since it is the one that a person wonders about.
    let weighed: Vec<_> =
        weighed.iter().take(1).chain(weighed.iter().skip(1).filter(has_telling_word)).collect();
    let mut rows = vec![format!("Looked at {looked_at} {place}.")];
    rows.extend(weighed.iter().take(MAX_LISTED).copied().map(row));
    if weighed.is_empty() {
        rows.push(format!("None {none_fits}."));
    } else if weighed.len() > MAX_LISTED {
        rows.push(format!("[truncated: {} more, none of them closer]", weighed.len() - MAX_LISTED));
    }
    rows.push(outcome(&recall::render(recalled).text));
    rows.join("\n")
}

/// That the model would be told `text`, which may be empty.
pub fn outcome(text: &str) -> String {
    if text.is_empty() {
        "\nThe hook would say nothing.".to_owned()
    } else {
        format!("\nThe hook would say:\n\n{text}")
    }
}

fn row(RecallCandidate { memory, evidence, verdict, .. }: &RecallCandidate) -> String {
    let verdict = match verdict {
        RecallVerdict::Offered => "Offered".to_owned(),
        RecallVerdict::Retired => "Not offered, since it no longer holds".to_owned(),
        RecallVerdict::GivenBefore => "Not offered, since this session has had it".to_owned(),
        RecallVerdict::TooUnlike => format!("Not offered, since its likeness is under {MIN_LIKENESS}"),
        RecallVerdict::TooFewWords => "Not offered, since it shares too few telling words".to_owned(),
        RecallVerdict::OneOfMany => "Not offered, since several others are about as alike".to_owned(),
        RecallVerdict::Outranked => "Not offered, since others are closer".to_owned(),
    };
    let evidence = match evidence {
        MatchEvidence::Words(CosineMatch { likeness, telling_words }) => {
            let words = telling_words[..telling_words.len().min(MAX_WORDS_LISTED)].join(", ");
            // Rounding down keeps a likeness that is just under the threshold from reading as equal to it.
            let likeness = (likeness * 100.0).floor() / 100.0;
            format!(
                "Likeness {likeness:.2}; shares {}",
                if words.is_empty() { "only everyday words" } else { &words }
            )
        }
        MatchEvidence::Cites(file) => format!("It cites {}", in_a_line(file, 150)),
        MatchEvidence::HasError(line) => format!("It fits the line: {}", in_a_line(line, 150)),
    };
    format!("- {} in {}\n  {verdict}. {evidence}", recall::name(memory), memory.path)
}
