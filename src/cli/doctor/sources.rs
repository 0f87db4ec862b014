//! Reports the lessons and decisions that are read from the working folder's repository, and the files that are not read.

use super::diagnosis::Diagnosis::{self, Fine, Warning};
use crate::memory::sources::{SkipCause, SourceCounts, SourceSurvey};
use crate::reply::counted;
use crate::secrets::without_secrets;
use crate::text::lines;

/// The most sources that get a line of their own, and the most files that one line names.
const MAX_SOURCES: usize = 20;
const MAX_NAMED: usize = 10;

/// A diagnosis for each source in `survey`, and for each reason why files are not read.
pub(super) fn diagnose(survey: &SourceSurvey) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for (path, counts) in survey.counts.iter().take(MAX_SOURCES) {
        diagnoses.push(Fine(format!("{} has {}", without_secrets(path), describe_counts(counts))));
    }
    match survey.counts.len() {
        0 => diagnoses.push(Fine("no file of decisions or lessons was found".to_owned())),
        count if count > MAX_SOURCES => {
            diagnoses.push(Fine(format!("and {}", counted(count - MAX_SOURCES, "more source"))))
        }
        _ => {}
    }
    for (cause, paths) in &survey.skipped {
        let reason = match cause {
            SkipCause::Ignored => "ignored by git",
            SkipCause::Link => "a symbolic link whose target is not a Markdown file of this repository",
            SkipCause::TooLarge => "over the limit of 1 MB a file",
            SkipCause::OverLimit => "past the limit of 2,000 files or 6 MB",
        };
        diagnoses.push(Warning(format!("not read, as {reason}: {}", list(paths))));
    }
    if !survey.unmatched_patterns.is_empty() {
        diagnoses.push(Warning(format!(
            "these patterns in the project's `sources` match no readable Markdown file: {}. Give paths from the repository's root.",
            list(&survey.unmatched_patterns)
        )));
    }
    if survey.is_at_entry_limit {
        diagnoses.push(Warning(
            "entries past the first 5,000 are not read, and rules past the first 50 count as lessons."
                .to_owned(),
        ));
    }
    if survey.is_search_incomplete {
        diagnoses.push(Warning(
            "git's index or a folder is too large to search, or the index is split or sparse. If a source was not \
             found, add its path to the project's `sources`."
                .to_owned(),
        ));
    }
    diagnoses
}

fn describe_counts(SourceCounts { decisions, rules, lessons, notes, retired }: &SourceCounts) -> String {
    let mut parts = Vec::new();
    for (count, noun) in [(decisions, "decision"), (rules, "rule"), (lessons, "lesson"), (notes, "note")] {
        if *count > 0 {
            parts.push(counted(*count, noun));
        }
    }
    if *retired > 0 {
        parts.push(format!("{retired} retired"));
    }
    if parts.is_empty() { "no entries".to_owned() } else { parts.join(", ") }
}

/// The first of `names`, and how many more there are.
fn list(names: &[String]) -> String {
    let named = lines::one_line(&without_secrets(&names[..names.len().min(MAX_NAMED)].join(", ")));
    if names.len() > MAX_NAMED { format!("{named} and {} more", names.len() - MAX_NAMED) } else { named }
}
