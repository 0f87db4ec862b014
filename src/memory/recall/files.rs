//! Recalls the lessons that cite a file that was read or edited.

use std::collections::HashSet;
use std::path::PathBuf;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::pool::MemoryPool;
use crate::git::CodeChange;
use crate::memory::lessons::CodeCheck;
use crate::memory::project::working_folder::{CodeFile, WorkingFolder};
use crate::memory::sources;
use crate::text::citation::Citation;
use crate::vault::derived;
use crate::workspace::Call;

const MAX_OFFERED: usize = 3;
const MAX_FILES: usize = 20;
/// Git is asked about the missing files of this many lessons, the newest first.
const MAX_LESSONS_TRACED: usize = 20;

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
        .flat_map(|path| working_folder.locations_of(&call.caller.resolve(path)))
        .collect();
    let mut matches = Vec::new();
    let new_paths = if files.is_empty() { Vec::new() } else { renamed_files(call, working_folder, pool) };
    for (index, memory) in pool.memories.iter().enumerate() {
        let Some(lesson) = memory.lesson() else { continue };
        let own_new_paths =
            new_paths.iter().filter(|(lesson_index, _)| *lesson_index == index).map(|(_, path)| path);
        let citations: Vec<_> =
            lesson.files.paths.iter().chain(own_new_paths).map(|path| Citation::new(path)).collect();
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

/// The new path of each cited file that has been renamed, after the index of its lesson in `pool`. That takes git, so it is
/// cached until git's index changes.
fn renamed_files(call: &Call, working_folder: &WorkingFolder, pool: &MemoryPool) -> Vec<(usize, String)> {
    let Some(tree) = working_folder.work_tree() else { return Vec::new() };
    let Some(index_stamp) = tree.index_stamp() else { return Vec::new() };
    let trace = || {
        let is_missing = |path: &String| !path.contains(['*', '?']) && !tree.root.join(path).exists();
        let code_check = CodeCheck::in_folder(call, Some(working_folder));
        let mut new_paths = Vec::new();
        let mut traced_count = 0;
        for (index, memory) in pool.memories.iter().enumerate() {
            let Some(lesson) = memory.lesson() else { continue };
            if traced_count == MAX_LESSONS_TRACED
                || memory.is_retired
                || !lesson.files.paths.iter().any(is_missing)
            {
                continue;
            }
            traced_count += 1;
            for (_, change) in code_check.changes(memory.path(), lesson) {
                if let CodeChange::Renamed { to, .. } = change {
                    new_paths.push((index, to));
                }
            }
        }
        Some(new_paths)
    };
    let version = derived::hash_of(&(sources::version_of(&pool.memories), index_stamp));
    pool.view.cached(("renamed files", &tree.root), Some(version), trace).unwrap_or_default()
}
