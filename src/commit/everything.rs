//! Commits the whole vault, for `vault_commit`, `init` and `sync`.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::{COMMITTED_LATELY, Committer, INDEX_LOCK_PATIENCE, RetryPolicy};
use crate::error::{ErrorKind, Result};
use crate::git::{CommitId, CommitLock, CommitOptions, ExclusionReason, FileStatus};
use crate::vault::PRIVATE_FILE;

/// What a commit of the whole vault came to.
#[derive(Default)]
pub struct WholeCommit {
    /// The commit and its paths, unless there was nothing to commit.
    pub made: Option<(CommitId, Vec<String>)>,
    /// The files that git would have taken and that were kept out, each with the reason.
    pub withheld: Vec<(String, ExclusionReason)>,
}

impl Committer<'_> {
    /// Commits everything in the vault.
    pub fn commit_everything(&self, message: &str) -> Result<WholeCommit> {
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        self.commit_everything_under(&commit_lock, message)
    }

    /// [`Self::commit_everything`] for a caller that holds the commit lock.
    pub(super) fn commit_everything_under(
        &self,
        commit_lock: &CommitLock,
        message: &str,
    ) -> Result<WholeCommit> {
        self.settle(commit_lock)?;
        let started = Instant::now();
        let unnamed = self.journal.unattributed_changes(None);
        let attributions = &self.attributions_of(&self.journal.pending(), &unnamed);
        let options = CommitOptions { attributions, ..self.options(commit_lock, message) };
        let committed = loop {
            match self.commit_all_that_git_accepts(&options) {
                Err(error) if error.kind == ErrorKind::Busy && started.elapsed() < INDEX_LOCK_PATIENCE => {
                    self.deadline.sleep(Duration::from_millis(15))?
                }
                committed => break committed?,
            }
        };
        COMMITTED_LATELY.store(true, Ordering::Relaxed);
        if committed.made.is_some() && !unnamed.is_empty() {
            let latest = self.repo.latest_attributions(1, self.deadline).unwrap_or_default();
            let named: HashSet<_> = latest.iter().map(|change| change.time).collect();
            for change in unnamed.into_iter().filter(|change| named.contains(&change.attribution.time)) {
                change.forget();
            }
        }
        // Whatever waited and is in that commit now only needs its receipt.
        let _ = self.commit_outbox(commit_lock, RetryPolicy::Retry);
        Ok(committed)
    }

    /// If a hook refuses, git is asked again without the files that it objects to. Otherwise one of them would stop every sync.
    fn commit_all_that_git_accepts(&self, options: &CommitOptions) -> Result<WholeCommit> {
        let _write_lock = self.lock_against_stashing_hook()?;
        match self.commit_all_but(Vec::new(), options) {
            Err(error)
                if error.kind == ErrorKind::Failed
                    && !self.config.no_verify
                    && self.repo.has_pre_commit_hook() =>
            {
                let Some(refused) = self.repo.refused_by_hook(options)? else { return Err(error) };
                let paths: Vec<_> = refused.iter().map(String::as_str).collect();
                self.repo.unstage(&paths, options.commit_lock, self.deadline)?;
                self.commit_all_but(
                    refused.into_iter().map(|path| (path, ExclusionReason::Refused)).collect(),
                    options,
                )
            }
            committed => committed,
        }
    }

    fn commit_all_but(
        &self,
        mut withheld: Vec<(String, ExclusionReason)>,
        options: &CommitOptions,
    ) -> Result<WholeCommit> {
        let mut status = self.repo.status(&[""], self.deadline)?;
        // A clone that gets the private notes must get their rules, whatever git ignores and though the file is missing.
        match status.iter_mut().find(|(path, _)| path == PRIVATE_FILE) {
            Some((_, FileStatus::Changed)) if self.vault.private().is_file_incomplete() => {
                self.repo.unstage(&[PRIVATE_FILE], options.commit_lock, self.deadline)?;
                withheld.push((PRIVATE_FILE.to_owned(), ExclusionReason::Incomplete));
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
        let changed =
            status.iter().filter(|(_, state)| matches!(state, FileStatus::Changed | FileStatus::Vanished));
        self.keep_staged_versions(&changed.map(|(path, _)| path.clone()).collect::<Vec<_>>())?;
        let made = self.repo.commit_vault(&status, &excluded, options)?;
        Ok(WholeCommit { made, withheld })
    }
}
