//! Decides which lessons and decisions a hook offers to the model. `pool.rs` loads the memories that hold
//! where the cue happened. The rule for the cue, in `prompts.rs`, `files.rs` or `failures.rs`, turns them into candidates, each
//! with a verdict. `titles.rs` picks a few titles for a prompt that no memory fits clearly. Read `recall` in this file first.

mod candidate;
mod failures;
mod files;
mod pool;
mod prompts;
mod question;
mod titles;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use self::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use self::pool::MemoryPool;
pub use self::prompts::MIN_SIMILARITY;
pub use self::question::Prompt;
use super::lessons::{CodeCheck, ShownMemory};
use super::project::workplace::Workplace;
use super::sources::{Memory, OpenMemory, Origin, Selection};
use crate::error::Result;
use crate::shell::Dialect;
use crate::vault::Project;
use crate::workspace::Call;

/// Something in a session to which a memory may be relevant.
pub enum Cue {
    /// The user has written this prompt.
    Prompt(Prompt),
    /// These files were read or edited.
    Files(Vec<PathBuf>),
    /// This command line failed with this output, in this folder if that is known.
    Failure { command: String, dialect: Dialect, output: String, folder: Option<PathBuf> },
}

impl Cue {
    /// The folder in which the cue happened, if that may differ from the working folder.
    fn folder(&self) -> Option<&Path> {
        match self {
            Self::Prompt(_) => None,
            Self::Files(paths) => paths.first()?.parent(),
            Self::Failure { folder, .. } => folder.as_deref(),
        }
    }
}

/// The memories that were found for a cue.
pub struct Recall {
    /// The project of the working folder.
    pub project: Option<Project>,
    /// How many memories were compared with the cue.
    pub memory_count: usize,
    /// How many of them are outside the vault.
    pub outside_count: usize,
    /// The memories that match at least weakly, best first.
    pub candidates: Vec<RecallCandidate>,
    /// The memories whose text is offered, best first, each with what it has in common with the cue.
    pub offered: Vec<(ShownMemory, MatchEvidence)>,
    /// The memories whose title alone is offered, best first. Empty if any text is offered.
    pub titled: Vec<OpenMemory>,
}

/// Matches `cue` against the memories that hold where it happened, and decides which to offer. A memory
/// whose hash is in `delivered_hashes` is already in the model's context, and is not offered again.
pub fn recall(call: &Call, cue: &Cue, delivered_hashes: &HashSet<u64>) -> Result<Recall> {
    let workplace = Workplace::at(call, cue.folder());
    let selection = if matches!(cue, Cue::Prompt(_)) { Selection::All } else { Selection::Lessons };
    let pool = MemoryPool::load(call, &workplace, selection)?;
    let Workplace { working_folder, project, .. } = workplace;
    let mut likely = Vec::new();
    let mut candidates = match cue {
        Cue::Prompt(prompt) => {
            let candidates;
            (candidates, likely) = match_prompt(prompt, &pool, call.workspace.config.hook_titles);
            candidates
        }
        Cue::Files(paths) => match &working_folder {
            Some(folder) => files::find_candidates(call, paths, folder, &pool, delivered_hashes),
            None => Vec::new(),
        },
        Cue::Failure { output, .. } => failures::find_candidates(output, &pool),
    };
    let code_check = LazyCell::new(|| CodeCheck::in_folder(call, working_folder.as_ref()));
    let mut offered = Vec::new();
    for candidate in candidates.iter_mut().filter(|candidate| candidate.is_offered()) {
        let Some(memory) = candidate.memory.open(call) else { continue };
        if delivered_hashes.contains(&memory.hash) {
            candidate.verdict = RecallVerdict::AlreadyDelivered;
        } else {
            offered.push((code_check.annotate(memory), candidate.evidence.clone()));
        }
    }
    let mut titled: Vec<_> = likely.iter().filter_map(|memory| memory.open(call)).collect();
    titled.retain(|memory| {
        !delivered_hashes.contains(&memory.hash) && !delivered_hashes.contains(&memory.id())
    });
    let outside_count = pool.memories.iter().filter(|memory| memory.origin() != Origin::UserVault).count();
    Ok(Recall { project, memory_count: pool.memories.len(), outside_count, candidates, offered, titled })
}

/// The candidates for `prompt`: those for its question if one of them is offered, and otherwise those for all of it. If
/// none is offered and titles are wanted, also the memories that are merely likely.
fn match_prompt<'a>(
    prompt: &Prompt,
    pool: &'a MemoryPool,
    wants_titles: bool,
) -> (Vec<RecallCandidate>, Vec<&'a Memory>) {
    let is_answered = |candidates: &[RecallCandidate]| candidates.iter().any(RecallCandidate::is_offered);
    let question = prompt.question.as_ref().unwrap_or(&prompt.whole);
    let word_matches = prompts::match_words(question, pool);
    let mut candidates = prompts::find_candidates(&word_matches, pool);
    if !is_answered(&candidates) && prompt.question.is_some() {
        candidates = prompts::find_candidates(&prompts::match_words(&prompt.whole, pool), pool);
    }
    if is_answered(&candidates) || !wants_titles || prompt.is_question_extracted {
        return (candidates, Vec::new());
    }
    (candidates, titles::likely_memories(question, &word_matches, pool))
}
