//! Decides what is worth saying unasked. Each kind of cue has a file with its rule.

mod candidate;
mod decisions;
mod failures;
mod files;
mod memories;
mod prompts;

use std::collections::HashSet;
use std::path::PathBuf;

pub use self::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
pub use self::decisions::retired_among;
pub use self::memories::{Memory, MemoryKind};
pub use self::prompts::MIN_LIKENESS;
use super::lessons::CodeCheck;
use super::project::resolve::project_at;
use super::project::working_folder::WorkingFolder;
use crate::error::Result;
use crate::vault::{Freshness, Project};
use crate::workspace::Call;

/// Something in a session that a memory may bear on.
pub enum Cue {
    /// The user has written this.
    Prompt(String),
    /// These files were read or edited.
    Files(Vec<PathBuf>),
    /// A command failed with this output.
    Failure(String),
}

/// What a cue has brought to mind.
pub struct Recall {
    /// The project of the working folder.
    pub project: Option<Project>,
    /// How many memories were looked at.
    pub considered: usize,
    /// The memories that have anything to do with it, the closest first.
    pub weighed: Vec<RecallCandidate>,
}

/// What `cue` brings to mind, for a model that has been `given` the texts with these hashes.
pub fn recall(call: &Call, cue: &Cue, given: &HashSet<u64>) -> Result<Recall> {
    let (view, whereabouts) = (call.view()?, WorkingFolder::of_caller(call));
    let project = whereabouts.as_ref().and_then(|place| project_at(place, view, Freshness::Cached));
    let projects: Vec<_> = project.iter().cloned().chain(view.meta_project()).collect();
    let notes = memories::notes_of(view, &projects)?;
    let mut memories = memories::lessons(view, &notes);
    if matches!(cue, Cue::Prompt(_)) {
        memories.extend(decisions::among(view, &notes));
    }
    let considered = memories.len();
    let mut weighed = match cue {
        Cue::Prompt(prompt) => prompts::weigh(prompt, memories),
        Cue::Files(paths) => {
            whereabouts.map_or(Vec::new(), |place| files::weigh(paths, &place, memories, given))
        }
        Cue::Failure(output) => failures::weigh(output, memories),
    };
    for one in weighed.iter_mut().filter(|one| one.is_offered()) {
        if given.contains(&one.memory.hash()) {
            one.verdict = RecallVerdict::GivenBefore;
        }
        one.memory.mask_keys(call.caller.secrets);
    }
    remark_on_code(call, &mut weighed);
    Ok(Recall { project, considered, weighed })
}

/// This asks git, so it is done only for the few lessons that are offered.
fn remark_on_code(call: &Call, weighed: &mut [RecallCandidate]) {
    let mut check = None;
    for one in weighed.iter_mut().filter(|one| one.is_offered()) {
        if let MemoryKind::Lesson(lesson) = &one.memory.kind
            && !lesson.files.paths.is_empty()
        {
            one.code =
                check.get_or_insert_with(|| CodeCheck::brief(call)).changes(one.memory.path.as_str(), lesson);
        }
    }
}
