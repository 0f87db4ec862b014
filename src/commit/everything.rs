//! Commits the whole vault, for `vault_commit`, `init` and `sync`.

use std::sync::atomic::Ordering;
use std::time::Instant;

use super::{Committer, INDEX_LOCK_RETRY_PAUSE, INDEX_LOCK_TIMEOUT, MAINTENANCE_DUE, RetryPolicy};
use crate::error::{ErrorKind, Result};
use crate::git::{ChangeIds, CommitId, CommitLock, CommitOptions, ExclusionReason, FileStatus};
use crate::vault::PRIVATE_FILE;
use crate::vault::write::UnattributedChange;

/// The result of committing the whole vault.
#[derive(Default)]
pub struct WholeCommit {
    /// The new commit and its paths; `None` if there was nothing to commit.
    pub made: Option<(CommitId, Vec<String>)>,
    /// The files that git would have committed but that we excluded, each with the reason.
    pub withheld: Vec<(String, ExclusionReason)>,
}

impl Committer<'_> {
    /// Commits everything in the vault.
    pub fn commit_everything(&self, message: &str) -> Result<WholeCommit> {
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        self.commit_everything_while_locked(&commit_lock, message)
    }

    /// Commits everything in the vault, for a caller that holds the commit lock. The commit gets the trailers of the
    /// outbox entries, and of the unattributed changes: earlier changes whose trailers are in no commit yet.
    pub(super) fn commit_everything_while_locked(
        &self,
        commit_lock: &CommitLock,
        message: &str,
    ) -> Result<WholeCommit> {
        self.recover_interrupted_writes(commit_lock)?;
        let started = Instant::now();
        let unattributed = self.journal.unattributed_changes(None);
        let attributions = &self.attributions_of(&self.journal.outbox_entries(), &unattributed);
        let options = CommitOptions { attributions, ..self.commit_options(commit_lock, message) };
        let committed = loop {
            match self.commit_all_that_git_accepts(&options) {
                Err(error) if error.kind == ErrorKind::Busy && started.elapsed() < INDEX_LOCK_TIMEOUT => {
                    self.deadline.sleep(INDEX_LOCK_RETRY_PAUSE)?
                }
                result => break result?,
            }
        };
        MAINTENANCE_DUE.store(true, Ordering::Relaxed);
        if committed.made.is_some() && !unattributed.is_empty() {
            self.forget_changes_named_by_last_commit(unattributed);
        }
        // The commit above took the outbox's changes too. This pass leaves their receipts and removes their entries.
        let _ = self.commit_outbox(commit_lock, RetryPolicy::Retry);
        Ok(committed)
    }

    /// Deletes the journal's record of each `unattributed` change that the trailers of the last commit name.
    fn forget_changes_named_by_last_commit(&self, unattributed: Vec<UnattributedChange>) {
        let attributions = self.repo.latest_attributions(1, self.deadline).unwrap_or_default();
        let named: ChangeIds = attributions.iter().collect();
        for change in unattributed {
            if named.contains(&change.attribution) {
                change.forget();
            }
        }
    }

    /// Commits the whole vault. If a pre-commit hook refuses, git is asked again without the files that the hook
    /// objects to. Otherwise one such file would stop every sync.
    fn commit_all_that_git_accepts(&self, options: &CommitOptions) -> Result<WholeCommit> {
        let _write_lock = self.lock_against_stashing_hook()?;
        let error = match self.commit_all_except(Vec::new(), options) {
            Ok(committed) => return Ok(committed),
            Err(error) => error,
        };
        let may_be_hook_refusal =
            error.kind == ErrorKind::Failed && !self.config.no_verify && self.repo.has_pre_commit_hook();
        if !may_be_hook_refusal {
            return Err(error);
        }
        let Some(refused) = self.repo.refused_by_hook(options)? else { return Err(error) };
        let refused_paths: Vec<_> = refused.iter().map(String::as_str).collect();
        self.repo.unstage(&refused_paths, options.commit_lock, self.deadline)?;
        let withheld = refused.into_iter().map(|path| (path, ExclusionReason::RefusedByHook)).collect();
        self.commit_all_except(withheld, options)
    }

    /// Commits every changed file except those in `withheld`, files other than notes that hold a new secret, and an
    /// incomplete file of private rules. The result lists all the files that were withheld.
    fn commit_all_except(
        &self,
        mut withheld: Vec<(String, ExclusionReason)>,
        options: &CommitOptions,
    ) -> Result<WholeCommit> {
        let mut status = self.repo.status(&[""], self.deadline)?;
        // A clone that gets the private notes must get their rules too. So the rules file is committed even if git
        // ignores it, and its committed version stays while it is missing or half saved.
        match status.iter_mut().find(|(path, _)| path == PRIVATE_FILE) {
            Some((_, FileStatus::Changed)) if self.vault.private_rules().is_file_incomplete() => {
                self.repo.unstage(&[PRIVATE_FILE], options.commit_lock, self.deadline)?;
                withheld.push((PRIVATE_FILE.to_owned(), ExclusionReason::IncompletePrivacyRules));
            }
            Some((_, state @ FileStatus::Ignored)) => {
                self.repo.add_despite_ignore_rules(PRIVATE_FILE, options.commit_lock, self.deadline)?;
                *state = FileStatus::Changed;
            }
            _ => {}
        }
        let key_files = self.vault.key_files(self.repo, &status, self.deadline)?;
        withheld.extend(key_files.into_iter().map(|path| (path, ExclusionReason::HoldsKey)));
        let excluded: Vec<_> = withheld.iter().map(|(path, _)| path.as_str()).collect();
        let changed_paths: Vec<_> = status
            .iter()
            .filter(|(_, state)| matches!(state, FileStatus::Changed | FileStatus::AddedThenDeleted))
            .map(|(path, _)| path.clone())
            .collect();
        self.keep_staged_versions(&changed_paths)?;
        let new_commit = self.repo.commit_vault(&status, &excluded, options)?;
        Ok(WholeCommit { made: new_commit, withheld })
    }
}
