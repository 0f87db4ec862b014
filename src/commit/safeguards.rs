//! Keeps text from being lost where our commits meet the owner's own use of git.

use super::{CommitStatus, Committer};
use crate::error::Result;
use crate::git::{CommitLock, ExclusionReason};
use crate::vault::write::Applied;
use crate::vault::write::displaced::DisplacedStore;
use crate::vault::{Note, is_note_name};

impl Committer<'_> {
    /// A commit of `paths` takes them as they are on disk, in place of what is staged. So that is kept first.
    pub(super) fn keep_staged_versions(&self, paths: &[String]) -> Result<()> {
        let notes: Vec<_> = paths.iter().map(String::as_str).filter(|path| is_note_name(path)).collect();
        for path in self.repo.staged_among(&notes, self.deadline)? {
            let Some(bytes) = self.repo.staged_file(path, self.deadline)? else { continue };
            let on_disk = self.vault.place(path).and_then(|place| place.read()).unwrap_or(None);
            if !on_disk.is_some_and(|note| note.bytes.starts_with(&bytes)) {
                self.displaced().keep_staged(path, &Note { bytes })?;
            }
        }
        Ok(())
    }

    /// Keeps the text of a change that should be in a commit and is not. `git stash` saves the notes and then resets
    /// them, which erases a change that lands in between.
    pub(super) fn keep_uncommitted_text(&self, applied: &Applied, status: &Result<CommitStatus>) {
        let is_at_risk = |path: &str| match status {
            Ok(CommitStatus::Committed { left_out, .. }) => left_out.iter().any(|(own, _)| own == path),
            Ok(CommitStatus::Lacking(reason)) => {
                matches!(reason, ExclusionReason::ChangedAgain | ExclusionReason::Untracked)
            }
            Ok(CommitStatus::Queued(_)) | Err(_) => true,
            Ok(_) => false,
        };
        for change in applied.changes.iter().filter(|change| is_at_risk(change.path().as_str())) {
            if let Some(new) = change.new_note()
                && let Err(error) = self.displaced().keep_version(change.path().as_str(), new)
            {
                tracing::warn!(error = ?error.kind, "uncommitted text could not be kept");
            }
        }
    }

    /// After a `stash` or a `reset` between our staging of `paths` and their commit, the index and perhaps the notes
    /// show that commit reversed. They are brought up to it, as if the owner's command had come just after.
    pub(super) fn catch_up_after_reset(&self, paths: &[String], commit_lock: &CommitLock) -> Result<()> {
        if !commit_lock.take_index_rewritten() {
            return Ok(());
        }
        let _write_lock = if self.holds_write_lock { None } else { Some(self.write_lock()?) };
        self.repo.bring_up_to_head(paths, commit_lock, self.deadline)
    }

    fn displaced(&self) -> DisplacedStore {
        DisplacedStore::of(&self.config.data_dir, self.journal)
    }
}
