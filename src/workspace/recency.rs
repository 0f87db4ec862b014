//! Finds the notes that changed recently. A clone or a checkout resets file times, so git is asked first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::clock;
use crate::deadline::Deadline;
use crate::error::{ErrorKind, Result};
use crate::git::{CommitFilter, FileStatus, IgnoredPaths, LastCommit, Repo};
use crate::vault::catalog::Entry;

/// How long a cached answer satisfies [`MaxAge::TenMinutes`].
const CACHE_TTL_SECONDS: i64 = 600;

/// How old an answer from git may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaxAge {
    /// Git is asked now.
    Fresh,
    /// An answer that this process got in the last ten minutes is good enough.
    TenMinutes,
}

/// The notes in a folder that had been edited recently, as git reported them at the time `asked_at`.
pub struct Edits {
    paths: HashSet<String>,
    asked_at: i64,
}

/// The latest [`Edits`] of each folder. Asking git takes longer than all the rest of a briefing.
#[derive(Default)]
pub struct EditsCache(Mutex<HashMap<String, Arc<Edits>>>);

impl Edits {
    /// Whether git reported `note` as edited, or its file has been written since git was asked.
    pub fn contains(&self, note: Entry) -> bool {
        self.paths.contains(note.path())
            || (note.modified() > self.asked_at && note.modified() <= clock::now())
    }
}

impl EditsCache {
    /// The edits in `folder`: the cached ones if `max_age` allows, or else new ones from `ask_git`, which are then
    /// cached.
    pub fn get(
        &self,
        folder: &str,
        max_age: MaxAge,
        ask_git: impl FnOnce() -> Result<Option<GitTimes>>,
    ) -> Result<Arc<Edits>> {
        let now = clock::now();
        if let Some(edits) = self.0.lock().get(folder)
            && max_age == MaxAge::TenMinutes
            && now - edits.asked_at < CACHE_TTL_SECONDS
        {
            return Ok(Arc::clone(edits));
        }
        let paths = ask_git()?.unwrap_or_default().changed_paths();
        let edits = Arc::new(Edits { paths, asked_at: now });
        self.0.lock().insert(folder.to_owned(), Arc::clone(&edits));
        Ok(edits)
    }
}

/// The committed and the uncommitted changes in one folder since some time.
#[derive(Default)]
pub struct GitTimes {
    committed: HashMap<String, LastCommit>,
    uncommitted: Vec<(String, FileStatus)>,
}

impl GitTimes {
    /// Asks git for the commits in `folder` since the time `since` that pass `filter`, and for the folder's status.
    /// `None` without a repository or if git fails. Only an expired deadline is an error.
    pub fn read(
        repo: Option<&Repo>,
        folder: &str,
        since: i64,
        filter: CommitFilter,
        deadline: &Deadline,
    ) -> Result<Option<Self>> {
        let Some(repo) = repo else { return Ok(None) };
        let ask_git = || -> Result<Self> {
            let committed = repo.commit_times(folder, since, filter, deadline)?;
            let uncommitted = repo.status(&[folder], deadline)?;
            Ok(Self { committed, uncommitted })
        };
        match ask_git() {
            Ok(times) => Ok(Some(times)),
            Err(error) if error.kind == ErrorKind::Expired => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The paths that were committed in the period, and the tracked paths with uncommitted changes.
    fn changed_paths(self) -> HashSet<String> {
        let edited = self.uncommitted.into_iter().filter(|(_, status)| *status == FileStatus::Changed);
        self.committed.into_keys().chain(edited.map(|(path, _)| path)).collect()
    }
}

/// The path and the change time of each of `notes` that changed at `since` or later. Commit times are used where git
/// has the note's current text, and file times otherwise.
pub fn changed_since<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    git: Option<&GitTimes>,
    since: i64,
) -> HashMap<String, i64> {
    let status = git.map_or(&[][..], |git| &git.uncommitted);
    let uncommitted: HashSet<_> = status.iter().map(|(path, _)| path.as_str()).collect();
    let ignored = IgnoredPaths::from_status(status);
    let mut changed = HashMap::new();
    for note in notes {
        let mut time = match git.and_then(|git| git.committed.get(note.path())) {
            // A root commit imports notes that may be much older, and only their file times tell how old.
            Some(last) if last.is_root => Some(last.time.min(note.modified())),
            Some(last) => Some(last.time),
            None => None,
        };
        let git_lacks_current_text =
            git.is_none() || uncommitted.contains(note.path()) || ignored.covers(note.path());
        if git_lacks_current_text {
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
