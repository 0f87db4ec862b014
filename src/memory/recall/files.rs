//! Which lessons cite a file that was read or edited.

use std::collections::HashSet;
use std::path::PathBuf;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::memories::Memory;
use crate::memory::project::working_folder::{CodeFile, WorkingFolder};
use crate::text::citation::Citation;

const MAX_OFFERED: usize = 3;
const MAX_FILES: usize = 20;

/// The `memories` that cite one of `paths`: first those that name the file itself, then those of a folder or a glob.
/// Those that have been `given` leave their places to the others.
pub(super) fn weigh(
    paths: &[PathBuf],
    place: &WorkingFolder,
    memories: Vec<Memory>,
    given: &HashSet<u64>,
) -> Vec<RecallCandidate> {
    let files: Vec<_> = paths.iter().filter_map(|path| place.code_file(path)).take(MAX_FILES).collect();
    let mut citing = Vec::new();
    for memory in memories {
        let cited = memory.lesson().map_or(&[][..], |lesson| &lesson.files.paths);
        let citations: Vec<_> = cited.iter().map(|typed| Citation::new(typed)).collect();
        if let Some(file) = files.iter().find(|file| citations.iter().any(|citation| covers(citation, file)))
        {
            let is_named = citations
                .iter()
                .any(|citation| file.from_top.ends_with(citation.base()) && !citation.base().is_empty());
            citing.push((memory, file, is_named));
        }
    }
    citing.sort_by_key(|(_, _, is_named)| !is_named);

    let (mut weighed, mut offered) = (Vec::new(), 0);
    for (memory, file, _) in citing {
        let verdict = if given.contains(&memory.hash()) {
            RecallVerdict::GivenBefore
        } else if offered == MAX_OFFERED {
            RecallVerdict::Outranked
        } else {
            RecallVerdict::Offered
        };
        let one = RecallCandidate::new(memory, MatchEvidence::Cites(file.from_top.clone()), verdict);
        offered += usize::from(one.is_offered());
        weighed.push(one);
    }
    weighed
}

/// People also cite a file by its name alone, or from their part of a monorepo. That counts unless the citation
/// has a meaning from the top.
fn covers(citation: &Citation, file: &CodeFile) -> bool {
    if citation.covers(&file.from_top) {
        return true;
    }
    let name = file.from_top.rsplit('/').next().unwrap_or_default();
    let is_meant =
        citation.covers(name) || file.from_working_folder.as_ref().is_some_and(|path| citation.covers(path));
    is_meant && !file.top.join(citation.base()).exists()
}
