//! Keeps text from being lost where our commits meet the owner's own use of git.

use super::{CommitStatus, Committer};
use crate::error::Result;
use crate::git::{CommitLock, ExclusionReason};
use crate::vault::write::Applied;
use crate::vault::write::displaced::DisplacedStore;
use crate::vault::{Note, is_note_name};

impl Committer<'_> {
    /// Saves the staged version of each note among `paths` to the store of displaced text, because a commit takes the
    /// notes from disk and overwrites what is staged. A staged text that the note on disk still starts with is skipped.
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

    /// Saves the new text of the notes of `applied` to the store of displaced text, if `status` shows that they should
    /// have been committed and were not. The text may exist nowhere else: `git stash` saves the notes and then resets
    /// them, which erases a change that is applied between those two steps.
    pub(super) fn keep_uncommitted_text(&self, applied: &Applied, status: &Result<CommitStatus>) {
        let is_at_risk = |path: &str| match status {
            Ok(CommitStatus::Committed { missing_paths, .. }) => {
                missing_paths.iter().any(|(missing_path, _)| missing_path == path)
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

    /// Brings the index and the notes at `paths` up to our latest commit, if another program rewrote the index between
    /// our staging and that commit, as `git stash` and `git reset` do. Otherwise the index, and perhaps the notes,
    /// would keep their text from before the commit, which would look like an edit that undoes the commit.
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
