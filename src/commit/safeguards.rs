//! Keeps text from being lost where our commits meet the owner's own use of git.

use super::{CommitStatus, Committer};
use crate::error::Result;
use crate::git::{CommitLock, ExclusionReason};
use crate::vault::write::Applied;
use crate::vault::write::displaced::DisplacedStore;
use crate::vault::{Note, is_note_name};

impl Committer<'_> {
    /// Saves as displaced text each note among `paths` as it is staged in git's index, unless the note on disk starts
    /// with that text. A commit of `paths` takes them as they are on disk, which would lose what is staged.
    pub(super) fn keep_staged_versions(&self, paths: &[String]) -> Result<()> {
        let note_paths: Vec<_> = paths.iter().map(String::as_str).filter(|path| is_note_name(path)).collect();
        for path in self.repo.staged_among(&note_paths, self.deadline)? {
            let Some(staged_bytes) = self.repo.staged_file(path, self.deadline)? else { continue };
            let on_disk =
                self.vault.resolve_path(path).and_then(|note_path| note_path.read()).unwrap_or(None);
            if !on_disk.is_some_and(|note| note.bytes.starts_with(&staged_bytes)) {
                self.displaced_store().keep_staged(path, &Note { bytes: staged_bytes })?;
            }
        }
        Ok(())
    }

    /// Saves as displaced text the new text of each note of `applied` that should be in a commit but, by `status`, is
    /// not. `git stash` saves the notes and then resets them, which erases a change that is applied in between.
    pub(super) fn keep_uncommitted_text(&self, applied: &Applied, status: &Result<CommitStatus>) {
        let is_at_risk = |path: &str| match status {
            Ok(CommitStatus::Committed { missing_paths: left_out, .. }) => {
                left_out.iter().any(|(missing_path, _)| missing_path == path)
            }
            Ok(CommitStatus::MissingFromCommit(reason)) => {
                matches!(reason, ExclusionReason::ChangedAgain | ExclusionReason::Untracked)
            }
            Ok(CommitStatus::Queued(_)) | Err(_) => true,
            Ok(_) => false,
        };
        for change in applied.changes.iter().filter(|change| is_at_risk(change.path().as_str())) {
            if let Some(new) = change.new_note()
                && let Err(error) = self.displaced_store().keep_version(change.path().as_str(), new)
            {
                tracing::warn!(error = ?error.kind, "uncommitted text could not be kept");
            }
        }
    }

    /// Brings the index and the notes at `paths` up to our latest commit, if the owner ran `git stash` or `git reset`
    /// between our staging and that commit. The index, and perhaps the notes, would otherwise show the commit reversed.
    /// The result is as if the owner's command had come just after the commit.
    pub(super) fn catch_up_after_reset(&self, paths: &[String], commit_lock: &CommitLock) -> Result<()> {
        if !commit_lock.take_index_rewritten() {
            return Ok(());
        }
        let _write_lock = if self.holds_write_lock { None } else { Some(self.take_write_lock()?) };
        self.repo.fast_forward_to_head(paths, commit_lock, self.deadline)
    }

    fn displaced_store(&self) -> DisplacedStore {
        DisplacedStore::locate(&self.config.data_dir, self.journal)
    }
}
