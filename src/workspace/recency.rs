//! When notes last changed. A clone or a checkout resets file times, so git is asked first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::clock;
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::git::{CommitFilter, FileStatus, IgnoredPaths, LastCommit, Repo};
use crate::vault::catalog::Entry;

/// In seconds.
const REMEMBERED_FOR: i64 = 600;

/// How old an answer from git may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaxAge {
    /// Git is asked now.
    Fresh,
    /// An earlier answer of this process will do.
    TenMinutes,
}

/// The notes in a folder that git had seen edited lately, when it was asked.
pub struct Edits {
    paths: HashSet<String>,
    asked_at: i64,
}

/// The last [`Edits`] of each folder. Asking git takes longer than all the rest of a briefing.
#[derive(Default)]
pub struct EditsCache(Mutex<HashMap<String, Arc<Edits>>>);

impl Edits {
    /// Whether `note` is among them, or its file has been written since git was asked.
    pub fn include(&self, note: Entry) -> bool {
        self.paths.contains(note.path()) || (self.asked_at + 1..=clock::now()).contains(&note.modified())
    }
}

impl EditsCache {
    /// The edits in `folder`, from `ask_git` unless those that are remembered will do.
    pub fn get(
        &self,
        folder: &str,
        max_age: MaxAge,
        ask_git: impl FnOnce() -> Result<Option<GitTimes>>,
    ) -> Result<Arc<Edits>> {
        let now = clock::now();
        if let Some(edits) = self.0.lock().get(folder)
            && max_age == MaxAge::TenMinutes
            && now - edits.asked_at < REMEMBERED_FOR
        {
            return Ok(Arc::clone(edits));
        }
        let edits = Arc::new(Edits { paths: ask_git()?.unwrap_or_default().changed_paths(), asked_at: now });
        self.0.lock().insert(folder.to_owned(), Arc::clone(&edits));
        Ok(edits)
    }
}

/// What git knows of the changes in one folder since some time.
#[derive(Default)]
pub struct GitTimes {
    committed: HashMap<String, LastCommit>,
    uncommitted: Vec<(String, FileStatus)>,
}

impl GitTimes {
    /// `None` without a repository, or if git fails.
    pub fn of(
        repo: Option<&Repo>,
        folder: &str,
        since: i64,
        counted: CommitFilter,
        deadline: &Deadline,
    ) -> Result<Option<Self>> {
        let Some(repo) = repo else { return Ok(None) };
        let ask = || -> Result<Self> {
            let committed = repo.commit_times(folder, since, counted, deadline)?;
            Ok(Self { committed, uncommitted: repo.status(&[folder], deadline)? })
        };
        match ask() {
            Err(error) if error.kind == ErrorKind::Expired => Err(error),
            answer => Ok(answer.ok()),
        }
    }

    /// The paths that were committed, or are tracked and differ from their commit.
    fn changed_paths(self) -> HashSet<String> {
        let edited = self.uncommitted.into_iter().filter(|(_, status)| *status == FileStatus::Changed);
        self.committed.into_keys().chain(edited.map(|(path, _)| path)).collect()
    }
}

/// Those of `notes` that changed at `since` or later, with when. Without `git`, file times decide.
pub fn changed_since<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    git: Option<&GitTimes>,
    since: i64,
) -> HashMap<String, i64> {
    let status = git.map_or(&[][..], |git| &git.uncommitted);
    let uncommitted: HashSet<_> = status.iter().map(|(path, _)| path.as_str()).collect();
    let ignored = IgnoredPaths::among(status);
    let mut changed = HashMap::new();
    for note in notes {
        let mut time = match git.and_then(|git| git.committed.get(note.path())) {
            // A vault that is put in git has old notes, and only their files know how old.
            Some(last) if last.is_first => Some(last.time.min(note.modified())),
            Some(last) => Some(last.time),
            None => None,
        };
        if git.is_none() || uncommitted.contains(note.path()) || ignored.covers(note.path()) {
            time = time.max(Some(note.modified()));
        }
        if let Some(time) = time
            && time >= since
        {
            changed.insert(note.path().to_owned(), time);
        }
    }
    changed
}
