//! The changes whose commits a reset, a squash or an aborted rebase has taken off the branch.

use std::collections::BTreeSet;

use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Attribution, LoggedCommit, NoteChange};

impl VisibleHistory<'_> {
    /// The current paths of the notes that still contain a change whose commit has left the branch. Only the changes
    /// that pass `is_wanted` count, and private notes are omitted.
    pub fn notes_with_dropped_changes(
        &self,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        for commit in self.dropped_commits()? {
            let wanted_changes = commit.attributions.iter().filter(|change| is_wanted(change));
            for note_change in wanted_changes.flat_map(|change| &change.notes) {
                self.deadline.check()?;
                let current_path = self.current_path(&note_change.path)?;
                let is_private = self.vault.is_or_was_private(&note_change.path)
                    || self.vault.is_or_was_private(&current_path);
                if !is_private && self.is_still_in_effect(note_change, &current_path) {
                    paths.insert(current_path);
                }
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// The commits that have left the branch and changed the note at `path`, newest first. Each keeps only its changes
    /// to that note that pass `is_wanted`. A commit without such a change, or whose text is private now, is omitted.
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

    /// Our commits that have left the branch. There are none without a repository.
    fn dropped_commits(&self) -> Result<Vec<LoggedCommit>> {
        let Some(repo) = self.repo else { return Ok(Vec::new()) };
        repo.dropped_commits(self.deadline)
    }

    /// The path to which commits have moved the note that was at `path`. `path` itself if a note is still
    /// there, or if no commit has moved it.
    fn current_path(&self, path: &str) -> Result<String> {
        if let Some(repo) = self.repo
            && let Some(head) = self.head()
            && self.note_on_disk(path).is_none()
            && let Some(new_path) = repo.path_after_moves(&head, path, self.deadline)?
        {
            return Ok(new_path);
        }
        Ok(path.to_owned())
    }

    /// Whether the note that is now at `path` still shows some of `change`: it is missing after a deletion, exists
    /// after a move, or has some of an edit's lines.
    pub(super) fn is_still_in_effect(&self, change: &NoteChange, path: &str) -> bool {
        let is_move = change.from.is_some();
        let is_deletion = !is_move && change.footprint.after.is_none();
        match self.note_on_disk(path) {
            None => is_deletion,
            Some(note) => is_move || (!is_deletion && change.footprint.is_in_effect_in(&note.text())),
        }
    }
}
