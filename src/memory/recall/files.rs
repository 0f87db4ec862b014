//! Recalls the lessons that cite a file that was read or edited.

use std::collections::HashSet;
use std::path::PathBuf;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::pool::MemoryPool;
use crate::memory::project::working_folder::{CodeFile, WorkingFolder};
use crate::text::citation::Citation;
use crate::workspace::Call;

const MAX_OFFERED: usize = 3;
const MAX_FILES: usize = 20;

/// The memories that cite one of `paths`: first those that name the file itself, then those that cite a folder or a
/// glob. The first [`MAX_OFFERED`] that are neither retired nor in `delivered_hashes` are offered.
pub(super) fn find_candidates(
    call: &Call,
    paths: &[PathBuf],
    working_folder: &WorkingFolder,
    pool: &MemoryPool,
    delivered_hashes: &HashSet<u64>,
) -> Vec<RecallCandidate> {
    let files: Vec<_> = paths
        .iter()
        .take(MAX_FILES)
        .flat_map(|path| working_folder.code_files(&call.caller.resolve(path)))
        .collect();
    let mut matches = Vec::new();
    for memory in &pool.memories {
        let Some(lesson) = memory.lesson() else { continue };
        let citations: Vec<_> = lesson.files.paths.iter().map(|path| Citation::new(path)).collect();
        let is_cited = |file: &&CodeFile| citations.iter().any(|citation| file.is_covered_by(citation));
        let Some(file) = files.iter().find(is_cited) else { continue };
        let names_file = citations
            .iter()
            .any(|citation| file.from_root.ends_with(citation.base()) && !citation.base().is_empty());
        matches.push((memory, file, names_file));
    }
    matches.sort_by_key(|(_, _, names_file)| !names_file);

    let mut candidates = Vec::new();
    let mut offered_count = 0;
    for (memory, file, _) in matches {
        let verdict = if offered_count == MAX_OFFERED {
            RecallVerdict::Outranked
        } else if memory.open(call).is_some_and(|opened| delivered_hashes.contains(&opened.hash)) {
            RecallVerdict::AlreadyDelivered
        } else {
            RecallVerdict::Offered
        };
        let candidate = RecallCandidate::new(memory, MatchEvidence::Cites(file.from_root.clone()), verdict);
        if candidate.is_offered() {
            offered_count += 1;
        }
        candidates.push(candidate);
    }
    candidates
}
