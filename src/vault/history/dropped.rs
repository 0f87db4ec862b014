//! The changes whose commits a reset, a squash or an aborted rebase has taken off the branch.

use std::collections::BTreeSet;

use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Attribution, LoggedCommit, NoteChange};

impl VisibleHistory<'_> {
    /// The notes that still show such a change, among those that `is_wanted`.
    pub fn notes_with_dropped_changes(
        &self,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        for commit in self.dropped_commits()? {
            for note in
                commit.attributions.iter().filter(|change| is_wanted(change)).flat_map(|change| &change.notes)
            {
                self.deadline.check()?;
                let path = self.path_now(&note.path)?;
                let is_private = [&note.path, &path].iter().any(|path| self.vault.is_or_was_private(path));
                if !is_private && self.still_shows(note, &path) {
                    paths.insert(path);
                }
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// Those commits that have a version of the note at `path` with a change that `is_wanted`, newest first. Each has
    /// only those changes.
    pub fn dropped_versions(
        &self,
        path: &str,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<LoggedCommit>> {
        let mut versions = Vec::new();
        for mut commit in self.dropped_commits()? {
            commit.attributions.retain(|change| change.touches(path) && is_wanted(change));
            if commit.attributions.is_empty() {
                continue;
            }
            let Some(note) = self.note_at(&commit.id, path)? else { continue };
            if !self.is_private_text(path, Some(note))? {
                versions.push(commit);
            }
        }
        Ok(versions)
    }

    fn dropped_commits(&self) -> Result<Vec<LoggedCommit>> {
        self.repo.map_or(Ok(Vec::new()), |repo| repo.dropped_commits(self.deadline))
    }

    /// Where the note that was at `path` has been moved to, or else `path`.
    fn path_now(&self, path: &str) -> Result<String> {
        let moved = match self.repo.zip(self.head()) {
            Some((repo, head)) if self.note_on_disk(path).is_none() => {
                repo.path_after_moves(&head, path, self.deadline)?
            }
            _ => None,
        };
        Ok(moved.unwrap_or(path.to_owned()))
    }

    /// Whether the note that is now at `path` has some of what `change` did to it.
    pub(super) fn still_shows(&self, change: &NoteChange, path: &str) -> bool {
        let is_deletion = change.from.is_none() && change.footprint.after.is_none();
        match self.note_on_disk(path) {
            None => is_deletion,
            Some(note) => change.from.is_some() || (!is_deletion && change.footprint.shows_in(&note.text())),
        }
    }
}
