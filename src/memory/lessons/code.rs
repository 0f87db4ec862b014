//! Lessons and the code that they cite.

use std::collections::HashMap;
use std::time::Duration;

use crate::clock;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::{Checkout, CodeChange};
use crate::logging::LogError;
use crate::markdown::lessons::Lesson;
use crate::markdown::lessons::cited_files::CitedFiles;
use crate::search::Hit;
use crate::text::citation::{self, Citation};
use crate::text::lines;
use crate::vault::{file_name, folder_of, loose_name};
use crate::workspace::Call;

const MAX_FILES: usize = 50;
const MAX_PATH_CHARS: usize = 500;
const PATIENCE: Duration = Duration::from_millis(1500);

/// The `typed` paths as a new lesson cites them: from the top of the caller's code, with its commit.
pub fn cite(call: &Call, typed: &[String]) -> Result<CitedFiles> {
    if typed.len() > MAX_FILES {
        return Err(Error::refused(
            "There are more `files` than the limit of 50.",
            "Cite their folder, or a glob.",
        ));
    }
    let checkout = if typed.is_empty() { None } else { call.checkout() };
    let mut files = CitedFiles::default();
    for typed in typed {
        let path = citation::tidy(&call.screening.text(typed)?);
        if path.contains(|c: char| c.is_control() || c == '`') || path.chars().count() > MAX_PATH_CHARS {
            return Err(Error::refused(
                format!("'{}' in `files` is not a path.", lines::shorten(&lines::one_line(&path), 80)),
                "Give each path or glob by itself, in at most 500 characters.",
            ));
        }
        let path = checkout.as_ref().map_or(path.clone(), |checkout| checkout.path_from_top(&path));
        if !path.is_empty() && !files.paths.contains(&path) {
            files.paths.push(path);
        }
    }
    // Without a commit the lesson is saved all the same.
    if let Some(checkout) = checkout
        && let Ok(Some((commit, is_edited))) = checkout.state_of(&citations(&files), call.deadline)
    {
        (files.commit, files.had_uncommitted_edits) = (Some(commit), is_edited);
    }
    Ok(files)
}

fn citations(files: &CitedFiles) -> Vec<Citation> {
    files.paths.iter().take(MAX_FILES).map(|path| Citation::new(path)).collect()
}

/// Compares lessons with the caller's code.
pub struct CodeCheck {
    checkout: Option<Checkout>,
    deadline: Deadline,
}

impl CodeCheck {
    /// For a reply that must not wait for a slow repository. What is not known in time goes without a remark.
    pub fn brief(call: &Call) -> Self {
        Self {
            checkout: call.checkout(),
            deadline: Deadline::after(PATIENCE.min(call.deadline.remaining() / 2)),
        }
    }

    /// For a check that may take the whole call.
    pub(super) fn thorough(call: &Call) -> Self {
        Self { checkout: call.checkout(), deadline: call.deadline.clone() }
    }

    /// What has changed of the files that a `lesson` in the note at `path` cites. Nothing is said without its code.
    pub fn changes(&self, path: &str, lesson: &Lesson) -> Vec<(String, CodeChange)> {
        self.changes_if_known(path, lesson).unwrap_or_default()
    }

    /// The same, or `None` if its code is not at hand.
    pub(super) fn changes_if_known(&self, path: &str, lesson: &Lesson) -> Option<Vec<(String, CodeChange)>> {
        if lesson.files.paths.is_empty() || !lesson.is_current() {
            return Some(Vec::new());
        }
        self.compare(self.checkout.as_ref()?, path, lesson)
            .ok_or_log("a lesson was not compared with its code")?
    }

    /// Adds to the lessons among `hits` what has changed of their code.
    pub fn remark_on(&self, hits: &mut [Hit]) {
        for hit in hits {
            let mut known = HashMap::new();
            for judged in hit.excerpts.iter_mut().filter_map(|excerpt| excerpt.lesson.as_mut()) {
                let changes = known
                    .entry(judged.lesson.range.start)
                    .or_insert_with(|| self.changes(hit.note.path(), &judged.lesson));
                judged.code.clone_from(changes);
            }
        }
    }

    fn compare(
        &self,
        checkout: &Checkout,
        path: &str,
        lesson: &Lesson,
    ) -> Result<Option<Vec<(String, CodeChange)>>> {
        let (files, cited, deadline) = (&lesson.files, citations(&lesson.files), &self.deadline);
        // A lesson that was typed without a commit goes by its date, in the repository that has its project's name.
        let is_its_code = || loose_name(file_name(folder_of(path))) == loose_name(&checkout.name());
        let mut since = match (&files.commit, lesson.date()) {
            (Some(commit), _) => Some(commit.clone()),
            (None, Some(date)) if is_its_code() => checkout.commit_at(clock::end_of(date), deadline)?,
            (None, _) => None,
        };
        let mut awaits_its_commit = false;
        if let Some(commit) = since.clone().filter(|_| files.had_uncommitted_edits) {
            let next = checkout.next_commit(&commit, &cited, deadline)?;
            (awaits_its_commit, since) = (next.is_none(), next.or(since));
        }
        let Some(since) = since else { return Ok(None) };
        let changes = files.paths.iter().zip(checkout.changes_since(&since, &cited, deadline)?);
        let mut changes: Vec<_> =
            changes.filter_map(|(path, change)| Some((path.clone(), change?))).collect();
        changes.retain(|(_, change)| !(awaits_its_commit && *change == CodeChange::Edited));
        Ok(Some(changes))
    }
}
