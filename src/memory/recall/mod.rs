//! Decides which lessons and decisions a hook offers to the model. `memories.rs` and `decisions.rs` load the memories
//! of the current project and of `_meta`. The rule for the cue, in `prompts.rs`, `files.rs` or `failures.rs`, turns
//! them into candidates, each with a verdict. Read `recall` in this file first.

mod candidate;
mod decisions;
mod failures;
mod files;
mod memories;
mod prompts;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use self::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
pub use self::decisions::retired_among;
pub use self::memories::{Memory, MemoryKind};
pub use self::prompts::MIN_SIMILARITY;
use super::lessons::CodeCheck;
use super::project::workplace::Workplace;
use crate::error::Result;
use crate::vault::Project;
use crate::workspace::Call;

/// Something in a session to which a memory may be relevant.
pub enum Cue {
    /// The user has written this prompt.
    Prompt(String),
    /// These files were read or edited.
    Files(Vec<PathBuf>),
    /// A command failed with this output, in this folder if that is known.
    Failure { output: String, folder: Option<PathBuf> },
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
    /// The memories that match at least weakly, best first.
    pub candidates: Vec<RecallCandidate>,
}

/// Matches `cue` against the memories of the caller's project and of `_meta`, and decides which to offer. A memory
/// whose hash is in `delivered_hashes` is already in the model's context, and is not offered again.
pub fn recall(call: &Call, cue: &Cue, delivered_hashes: &HashSet<u64>) -> Result<Recall> {
    let view = call.view()?;
    let Workplace { working_folder, project } = Workplace::at(call, cue.folder());
    let projects: Vec<_> = project.iter().cloned().chain(view.meta_project()).collect();
    let notes = memories::project_notes(view, &projects)?;
    let mut memories = memories::load_lessons(view, &notes);
    if matches!(cue, Cue::Prompt(_)) {
        memories.extend(decisions::find_in(view, &notes));
    }
    let memory_count = memories.len();
    let mut candidates = match cue {
        Cue::Prompt(prompt) => prompts::find_candidates(prompt, memories),
        Cue::Files(paths) => match working_folder {
            Some(folder) => {
                let paths: Vec<_> = paths.iter().map(|path| call.caller.resolve(path)).collect();
                files::find_candidates(&paths, &folder, memories, delivered_hashes)
            }
            None => Vec::new(),
        },
        Cue::Failure { output, .. } => failures::find_candidates(output, memories),
    };
    for candidate in candidates.iter_mut().filter(|candidate| candidate.is_offered()) {
        if delivered_hashes.contains(&candidate.memory.hash()) {
            candidate.verdict = RecallVerdict::AlreadyDelivered;
        }
        candidate.memory.mask_secrets(call.caller.secrets);
    }
    add_code_changes(call, &mut candidates);
    Ok(Recall { project, memory_count, candidates })
}

/// Fills in `code_changes` for each offered lesson that cites files. This runs git, so other candidates are skipped.
fn add_code_changes(call: &Call, candidates: &mut [RecallCandidate]) {
    let mut lazy_code_check = None;
    for candidate in candidates.iter_mut().filter(|candidate| candidate.is_offered()) {
        if let MemoryKind::Lesson(lesson) = &candidate.memory.kind
            && !lesson.files.paths.is_empty()
        {
            let code_check = lazy_code_check.get_or_insert_with(|| CodeCheck::with_short_timeout(call));
            candidate.code_changes = code_check.changes(candidate.memory.path.as_str(), lesson);
        }
    }
}
