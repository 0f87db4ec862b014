//! Records which code files a lesson cites, and later detects whether they have changed.

use std::collections::HashMap;
use std::time::Duration;

use crate::clock;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::{Checkout, CodeChange};
use crate::markdown::lessons::Lesson;
use crate::markdown::lessons::cited_files::CitedFiles;
use crate::memory::project::working_folder::WorkingFolder;
use crate::memory::sources::OpenMemory;
use crate::search::Hit;
use crate::text::citation::{self, Citation};
use crate::text::lines;
use crate::vault::{file_name, folder_of, loose_name};
use crate::workspace::Call;

const MAX_FILES: usize = 50;
const MAX_PATH_CHARS: usize = 500;
const QUICK_CHECK_TIMEOUT: Duration = Duration::from_millis(1500);

/// Validates the `files` argument of a new lesson. Returns its distinct paths, relative to the root of the caller's
/// repository, with the commit that the repository is at.
pub fn resolve_cited_files(call: &Call, typed_paths: &[String]) -> Result<CitedFiles> {
    if typed_paths.len() > MAX_FILES {
        return Err(Error::refused(
            "There are more `files` than the limit of 50.",
            "Cite their folder, or a glob.",
        ));
    }
    let checkout = if typed_paths.is_empty() { None } else { call.checkout() };
    let mut files = CitedFiles::default();
    for typed in typed_paths {
        let path = citation::normalize_path(&call.screening.screen_text(typed)?);
        if path.contains(|c: char| c.is_control() || c == '`') || path.chars().count() > MAX_PATH_CHARS {
            return Err(Error::refused(
                format!("'{}' in `files` is not a path.", lines::shorten(&lines::one_line(&path), 80)),
                "Give each path or glob by itself, in at most 500 characters.",
            ));
        }
        let path = checkout.as_ref().map_or(path.clone(), |checkout| checkout.path_from_root(&path));
        if !path.is_empty() && !files.paths.contains(&path) {
            files.paths.push(path);
        }
    }
    // If git cannot tell the commit, the lesson is saved without one.
    if let Some(checkout) = checkout
        && let Ok(Some((commit, is_edited))) =
            checkout.head_and_dirty_state(&to_citations(&files), call.deadline)
    {
        files.commit = Some(commit);
        files.had_uncommitted_edits = is_edited;
    }
    Ok(files)
}

/// Parses the first [`MAX_FILES`] paths and globs of `files`.
fn to_citations(files: &CitedFiles) -> Vec<Citation> {
    files.paths.iter().take(MAX_FILES).map(|path| Citation::new(path)).collect()
}

/// A memory that a reply shows.
#[derive(Clone)]
pub struct ShownMemory {
    /// The memory and its text.
    pub memory: OpenMemory,
    /// The cited files that have changed since it was recorded.
    pub code_changes: Vec<(String, CodeChange)>,
}

/// Detects changes to the files that lessons cite, in the caller's repository.
pub struct CodeCheck {
    checkout: Option<Checkout>,
    deadline: Deadline,
}

impl CodeCheck {
    /// A check with a short timeout, for a reply that must not wait for a slow repository. Changes that are not found
    /// in time are not reported.
    pub fn with_short_timeout(call: &Call) -> Self {
        Self { checkout: call.checkout(), deadline: short_deadline(call) }
    }

    /// Like [`Self::with_short_timeout`], for the repository of `working_folder` in place of the caller's.
    pub fn in_folder(call: &Call, working_folder: Option<&WorkingFolder>) -> Self {
        let checkout =
            working_folder.and_then(|code| Checkout::containing(&code.folder, call.view().ok()?.root()));
        Self { checkout, deadline: short_deadline(call) }
    }

    /// A check that may use all of the call's remaining time.
    pub(super) fn with_call_deadline(call: &Call) -> Self {
        Self { checkout: call.checkout(), deadline: call.deadline.clone() }
    }

    /// Each file cited by `lesson` that has changed since the lesson was recorded, with its change. `path` is the
    /// lesson's note. The list is also empty if the code cannot be checked.
    pub fn changes(&self, path: &str, lesson: &Lesson) -> Vec<(String, CodeChange)> {
        self.changes_if_known(path, lesson).unwrap_or_default()
    }

    /// The changed files that `lesson`, in the note at `path`, cites. Empty for a retired lesson. `None` if the code
    /// cannot be checked, as when the caller has no repository or git fails.
    pub(super) fn changes_if_known(&self, path: &str, lesson: &Lesson) -> Option<Vec<(String, CodeChange)>> {
        if lesson.files.paths.is_empty() || !lesson.is_current() {
            return Some(Vec::new());
        }
        let checkout = self.checkout.as_ref()?;
        // An error is normal here: another project's repository or a shallow clone lacks the lesson's commit.
        self.changes_in_checkout(checkout, path, lesson).ok()?
    }

    /// `memory` with the changes to the files that it cites.
    pub fn annotate(&self, memory: OpenMemory) -> ShownMemory {
        let code_changes = memory.lesson().map(|lesson| self.changes(memory.path(), lesson));
        ShownMemory { memory, code_changes: code_changes.unwrap_or_default() }
    }

    /// Annotates each lesson excerpt in `hits` with the changes to the files that its lesson cites.
    pub fn annotate_hits(&self, hits: &mut [Hit]) {
        for hit in hits {
            let mut changes_by_lesson = HashMap::new();
            for annotated in hit.excerpts.iter_mut().filter_map(|excerpt| excerpt.lesson.as_mut()) {
                let changes = changes_by_lesson
                    .entry(annotated.lesson.range.start)
                    .or_insert_with(|| self.changes(hit.note.path(), &annotated.lesson));
                annotated.code_changes.clone_from(changes);
            }
        }
    }

    /// The files cited by `lesson`, in the note at `path`, that have changed in `checkout` since the lesson was
    /// recorded. `None` if there is no commit to compare with.
    fn changes_in_checkout(
        &self,
        checkout: &Checkout,
        path: &str,
        lesson: &Lesson,
    ) -> Result<Option<Vec<(String, CodeChange)>>> {
        let citations = to_citations(&lesson.files);
        let Some(mut baseline) = self.commit_when_recorded(checkout, path, lesson)? else { return Ok(None) };
        // Edits that were uncommitted when the lesson was recorded are part of what it describes. So the baseline is
        // the next commit to its files, and until that commit exists, edits are not reported.
        let mut ignores_edits = false;
        if lesson.files.had_uncommitted_edits {
            match checkout.next_commit(&baseline, &citations, &self.deadline)? {
                Some(next_commit) => baseline = next_commit,
                None => ignores_edits = true,
            }
        }
        let change_per_file = checkout.changes_since(&baseline, &citations, &self.deadline)?;
        let mut changes = Vec::new();
        for (cited_path, change) in lesson.files.paths.iter().zip(change_per_file) {
            match change {
                Some(CodeChange::Edited) if ignores_edits => {}
                Some(change) => changes.push((cited_path.clone(), change)),
                None => {}
            }
        }
        Ok(Some(changes))
    }

    /// The commit that the code was at when `lesson` was recorded, or `None` if that is unknown. For a lesson that
    /// names no commit, it is looked up by date, but only if `checkout` has the name of the note's folder.
    fn commit_when_recorded(
        &self,
        checkout: &Checkout,
        note_path: &str,
        lesson: &Lesson,
    ) -> Result<Option<String>> {
        if let Some(commit) = &lesson.files.commit {
            return Ok(Some(commit.clone()));
        }
        let Some(date) = lesson.date() else { return Ok(None) };
        if loose_name(file_name(folder_of(note_path))) != loose_name(&checkout.name()) {
            return Ok(None);
        }
        checkout.commit_at(clock::end_of(date), &self.deadline)
    }
}

fn short_deadline(call: &Call) -> Deadline {
    Deadline::after(QUICK_CHECK_TIMEOUT.min(call.deadline.remaining() / 2))
}
