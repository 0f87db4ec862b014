//! Counts what the sources outside the vault hold, and lists what is not read, for a person who wonders what hooks know.

use std::collections::{BTreeMap, HashSet};

use super::conventions::{Selection, collection_of};
use super::discovery::{SkipCause, citation_of};
use super::memory::MemoryKind;
use super::outside::{MAX_ENTRIES, MAX_RULES, OutsideSources, named_patterns};
use crate::config;
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::workspace::Call;

/// What is read outside the vault for one working folder.
#[derive(Default)]
pub struct SourceSurvey {
    /// The counts for each log and each folder of the checkout, by its path, and for the auto memory.
    pub counts: BTreeMap<String, SourceCounts>,
    /// The files that are not read, by the cause.
    pub skipped: BTreeMap<SkipCause, Vec<String>>,
    /// The patterns of the `sources` property that cover no file which is read.
    pub unmatched_patterns: Vec<String>,
    /// Whether files in unusual places may have been missed.
    pub is_search_incomplete: bool,
    /// Whether the checkout's entries or rules have reached their limit.
    pub is_at_entry_limit: bool,
}

/// What one log or folder holds.
#[derive(Default)]
pub struct SourceCounts {
    /// The current decisions.
    pub decisions: usize,
    /// The current rules.
    pub rules: usize,
    /// The other current lessons.
    pub lessons: usize,
    /// The current entries that are none of those.
    pub notes: usize,
    /// The entries that no longer hold.
    pub retired: usize,
}

/// Surveys the sources of the caller's working folder. `None` if that is in no repository and has no auto memory.
pub fn survey(call: &Call) -> Result<Option<SourceSurvey>> {
    let view = call.view()?;
    let workplace = Workplace::of_caller(call);
    let mut survey = SourceSurvey::default();
    if let Some(sources) = OutsideSources::of_auto_memory(call, &workplace) {
        let lessons = sources.memories(view).iter().filter(|memory| !memory.is_retired).count();
        survey.counts.insert(
            config::with_tilde(&sources.folder.root),
            SourceCounts { lessons, ..SourceCounts::default() },
        );
    }
    let Some(sources) = OutsideSources::of_checkout(call, &workplace, Selection::All) else {
        return Ok(if survey.counts.is_empty() { None } else { Some(survey) });
    };
    let files = &sources.found.files;
    let logs: HashSet<_> =
        files.iter().filter(|file| file.kind.is_log()).map(|file| file.path.as_str()).collect();
    let source_of = |path: &str| if logs.contains(path) { path.to_owned() } else { collection_of(path) };
    for file in files {
        survey.counts.entry(source_of(&file.path)).or_default();
    }
    let memories = sources.memories(view);
    for memory in &memories {
        let counts = survey.counts.entry(source_of(memory.path())).or_default();
        match memory.kind {
            _ if memory.is_retired => counts.retired += 1,
            _ if memory.rule().is_some() => counts.rules += 1,
            MemoryKind::Decision { .. } => counts.decisions += 1,
            MemoryKind::Lesson(_) | MemoryKind::LessonNote => counts.lessons += 1,
            MemoryKind::Note => counts.notes += 1,
        }
    }
    for (path, cause) in &sources.found.skipped {
        survey.skipped.entry(*cause).or_default().push(path.clone());
    }
    for pattern in named_patterns(view, &workplace) {
        let citation = citation_of(&pattern);
        if !files.iter().any(|file| citation.covers(&file.path)) {
            survey.unmatched_patterns.push(pattern);
        }
    }
    let decision_count =
        memories.iter().filter(|memory| matches!(memory.kind, MemoryKind::Decision { .. })).count();
    survey.is_at_entry_limit = decision_count.max(memories.len() - decision_count) >= MAX_ENTRIES
        || survey.counts.values().map(|counts| counts.rules).sum::<usize>() >= MAX_RULES;
    survey.is_search_incomplete = sources.found.is_incomplete;
    Ok(Some(survey))
}
