//! Looks into a commit before a reply says that it holds a change.
//!
//! Git reports success for a note that it overlooks, and takes a note as it is on disk, where someone
//! may have saved over the change.

use super::{CommitStatus, Committer};
use crate::error::Result;
use crate::git::{CommitId, ExclusionReason, FileStatus, Subject};
use crate::vault::write::{Applied, Change, CommitCheck, ExpectedContent};

/// How many of a note's commits since the change are looked into.
const MAX_COMMITS_SEARCHED: usize = 10;
/// Finding out why costs git a few runs for each note.
const MAX_EXPLAINED: usize = 10;

const MAX_COMMITS_AGAIN: usize = 2;

impl Committer<'_> {
    /// As [`Self::confirm`], but a change that is in its notes and not in the commit is committed again.
    /// That happens when git reads a note in the moment for which an editor's save has emptied it.
    pub(super) fn confirm_or_commit_again(&self, applied: &Applied, named: CommitId) -> CommitStatus {
        let mut status = self.confirm(applied, named);
        for _ in 0..MAX_COMMITS_AGAIN {
            if !matches!(status, CommitStatus::Lacking(ExclusionReason::ChangedAgain)) {
                break;
            }
            let Ok(Some(commit)) = self.commit_again(applied) else { break };
            status = self.confirm(applied, commit.shortened());
        }
        status
    }

    /// The new commit, or `None` if the change is not in its notes any more.
    fn commit_again(&self, applied: &Applied) -> Result<Option<CommitId>> {
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        let mut paths = Vec::new();
        {
            let _lock = self.write_lock()?;
            for evidence in applied.commit_checks.iter().filter(|evidence| !evidence.is_follower) {
                let note = self.vault.place(&evidence.path)?.read_when_saved()?;
                if !note.is_some_and(|note| evidence.sign.matches(&note.bytes)) {
                    return Ok(None);
                }
                paths.push(evidence.path.clone());
            }
        }
        self.settle(&commit_lock)?;
        let _write_lock = self.lock_against_stashing_hook()?;
        let message = Subject::Update(&paths.join(", ")).to_string();
        Ok(self.repo.commit_paths(&paths, &self.options(&commit_lock, &message))?.commit)
    }

    /// The commit that holds `applied`, which `named` should be, or why none does.
    fn confirm(&self, applied: &Applied, named: CommitId) -> CommitStatus {
        let (followers, own): (Vec<_>, Vec<_>) =
            applied.commit_checks.iter().partition(|one| one.is_follower);
        let lacking = |commit: &CommitId| own.iter().copied().find(|evidence| !self.shows(commit, evidence));
        let mut commit = named;
        if let Some(missed) = lacking(&commit) {
            // An earlier commit may have taken the change, before the note was changed again.
            let since =
                self.repo.commits_since(&missed.path, applied.time, self.deadline).unwrap_or_default();
            match since.iter().take(MAX_COMMITS_SEARCHED).find(|earlier| lacking(earlier).is_none()) {
                Some(earlier) => commit = earlier.shortened(),
                None => return CommitStatus::Lacking(self.why_not(&missed.path)),
            }
        }
        let (mut left_out, count) = (Vec::new(), applied.commit_checks.len());
        for follower in followers.into_iter().filter(|follower| !self.shows(&commit, follower)) {
            let reason = (left_out.len() < MAX_EXPLAINED).then(|| self.why_not(&follower.path));
            left_out.push((follower.path.clone(), reason));
        }
        match left_out.first() {
            Some((_, Some(reason))) if left_out.len() == count => CommitStatus::Lacking(*reason),
            _ => CommitStatus::Committed { commit, left_out },
        }
    }

    /// The old path of a note that was moved where git does not take it, and the commit, if git has committed its removal.
    pub(super) fn committed_removal(&self, applied: &Applied) -> Option<(String, CommitId)> {
        let Some(Change::Move { from, .. }) = applied.changes.first() else { return None };
        let matches = |revision| self.repo.blob_id(revision, from.as_str(), self.deadline).is_some();
        let head = self.repo.head(self.deadline)?;
        (matches("HEAD^") && !matches("HEAD")).then(|| (from.to_string(), head.shortened()))
    }

    fn shows(&self, commit: &CommitId, evidence: &CommitCheck) -> bool {
        match &evidence.sign {
            ExpectedContent::Gone => self.repo.blob_id(commit, &evidence.path, self.deadline).is_none(),
            ExpectedContent::Present => {
                self.repo.blob_id(commit, &self.repo.spelling(&evidence.path), self.deadline).is_some()
            }
            sign => self.repo.holds(commit, &evidence.path, |bytes| sign.matches(bytes), self.deadline),
        }
    }

    fn why_not(&self, path: &str) -> ExclusionReason {
        if self.repo.is_in_nested_repository(path) {
            return ExclusionReason::InAnotherRepository;
        }
        if self.repo.overlooked(self.deadline).unwrap_or_default().iter().any(|own| own == path) {
            return ExclusionReason::Overlooked;
        }
        match self.repo.status(&[path], self.deadline).unwrap_or_default().first() {
            Some((_, FileStatus::Ignored)) => ExclusionReason::Ignored,
            Some((_, FileStatus::Untracked)) => ExclusionReason::Untracked,
            _ => ExclusionReason::ChangedAgain,
        }
    }
}
