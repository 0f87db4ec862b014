//! Checks a commit's content before a reply says that the commit holds a change.
//!
//! Git reports success for a note that it overlooks, and takes a note as it is on disk, where someone
//! may have saved over the change.

use super::{CommitStatus, Committer};
use crate::error::Result;
use crate::git::{CommitId, ExclusionReason, FileStatus, Subject};
use crate::vault::write::{Applied, Change, CommitCheck, ExpectedContent};

/// How many of a note's commits since a change are searched for that change.
const MAX_COMMITS_SEARCHED: usize = 10;
/// How many notes that are missing from a commit get a reason. Finding it costs a few git runs for each note.
const MAX_EXPLAINED: usize = 10;

/// How many more commits are tried for a change that is on disk but missing from its commit.
const MAX_COMMIT_RETRIES: usize = 2;

impl Committer<'_> {
    /// Checks that `reported_commit` holds the change `applied`, and commits again if the change is on disk but not in
    /// the commit. That happens when git reads a note at the moment when an editor's save has truncated it.
    pub(super) fn confirm_or_commit_again(
        &self,
        applied: &Applied,
        reported_commit: CommitId,
    ) -> CommitStatus {
        let mut status = self.confirm_commit(applied, reported_commit);
        for _ in 0..MAX_COMMIT_RETRIES {
            if !matches!(status, CommitStatus::MissingFromCommit(ExclusionReason::ChangedAgain)) {
                break;
            }
            let Ok(Some(commit)) = self.commit_again(applied) else { break };
            status = self.confirm_commit(applied, commit);
        }
        status
    }

    /// Commits the notes of `applied` once more, and returns HEAD afterwards. Returns `None` if the notes on disk no
    /// longer have the change. Followers are skipped: the notes whose links were only updated for a move, and all the
    /// files of a change to several files.
    fn commit_again(&self, applied: &Applied) -> Result<Option<CommitId>> {
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        let mut paths = Vec::new();
        {
            let _write_lock = self.take_write_lock()?;
            for check in applied.commit_checks.iter().filter(|check| !check.is_follower) {
                let note = self.vault.resolve_path(&check.path)?.read_when_saved()?;
                if !note.is_some_and(|note| check.sign.matches(&note.bytes)) {
                    return Ok(None);
                }
                paths.push(check.path.clone());
            }
        }
        self.recover_interrupted_writes(&commit_lock)?;
        let _write_lock = self.lock_against_stashing_hook()?;
        let message = Subject::Update(&paths.join(", ")).to_string();
        Ok(self.repo.commit_paths(&paths, &self.commit_options(&commit_lock, &message))?.commit)
    }

    /// Finds the commit that holds the change `applied`, and lists the notes that are missing from that commit. Usually
    /// it is `reported_commit`. If no commit holds the change, the status says why.
    fn confirm_commit(&self, applied: &Applied, reported_commit: CommitId) -> CommitStatus {
        // The change counts as committed even without a follower, such as a note whose links were updated for a move.
        let (optional_checks, required_checks): (Vec<_>, Vec<_>) =
            applied.commit_checks.iter().partition(|check| check.is_follower);
        let mut commit = reported_commit;
        if let Some(failed_check) = required_checks.iter().find(|check| !self.passes_check(&commit, check)) {
            // An earlier commit may have taken the change, before the note was changed again.
            let candidates =
                self.repo.commits_since(&failed_check.path, applied.time, self.deadline).unwrap_or_default();
            let holds_change =
                |commit: &CommitId| required_checks.iter().all(|check| self.passes_check(commit, check));
            match candidates.iter().take(MAX_COMMITS_SEARCHED).find(|candidate| holds_change(candidate)) {
                Some(earlier_commit) => commit = earlier_commit.clone(),
                None => return CommitStatus::MissingFromCommit(self.diagnose_missing(&failed_check.path)),
            }
        }
        let missing_notes = self.missing_notes(&commit, &optional_checks);
        // A change to several files has only optional checks, and counts as missing if all of them fail.
        if missing_notes.len() == applied.commit_checks.len()
            && let Some((_, Some(reason))) = missing_notes.first()
        {
            return CommitStatus::MissingFromCommit(*reason);
        }
        CommitStatus::Committed { commit: commit.shortened(), missing_paths: missing_notes }
    }

    /// The path of each of `checks` that `commit` fails. Only the first [`MAX_EXPLAINED`] paths come with a reason.
    fn missing_notes(
        &self,
        commit: &CommitId,
        checks: &[&CommitCheck],
    ) -> Vec<(String, Option<ExclusionReason>)> {
        let mut missing = Vec::new();
        for check in checks {
            if self.passes_check(commit, check) {
                continue;
            }
            let reason =
                if missing.len() < MAX_EXPLAINED { Some(self.diagnose_missing(&check.path)) } else { None };
            missing.push((check.path.clone(), reason));
        }
        missing
    }

    /// The old path of the note that `applied` moved, and the id of HEAD, if HEAD is the commit that removed the old
    /// path. It serves to report a move to a path that git excludes. `None` if `applied` is not such a move.
    pub(super) fn committed_removal(&self, applied: &Applied) -> Option<(String, CommitId)> {
        let Some(Change::Move { from, .. }) = applied.changes.first() else { return None };
        let has_old_path = |revision| self.repo.blob_id(revision, from.as_str(), self.deadline).is_some();
        let head = self.repo.head(self.deadline)?;
        if has_old_path("HEAD^") && !has_old_path("HEAD") {
            Some((from.to_string(), head.shortened()))
        } else {
            None
        }
    }

    /// Whether `commit` has the content that `check` expects at its path.
    fn passes_check(&self, commit: &CommitId, check: &CommitCheck) -> bool {
        match &check.sign {
            ExpectedContent::Gone => self.repo.blob_id(commit, &check.path, self.deadline).is_none(),
            ExpectedContent::Present => {
                self.repo.blob_id(commit, &self.repo.git_spelling(&check.path), self.deadline).is_some()
            }
            expected => {
                self.repo.file_satisfies(commit, &check.path, |bytes| expected.matches(bytes), self.deadline)
            }
        }
    }

    /// Asks git why a commit lacks the change to `path`. If git has no reason, the note must have been changed again.
    fn diagnose_missing(&self, path: &str) -> ExclusionReason {
        if self.repo.is_in_nested_repository(path) {
            return ExclusionReason::InAnotherRepository;
        }
        if self
            .repo
            .unchecked_files(self.deadline)
            .unwrap_or_default()
            .iter()
            .any(|overlooked_path| overlooked_path == path)
        {
            return ExclusionReason::AssumedUnchanged;
        }
        match self.repo.status(&[path], self.deadline).unwrap_or_default().first() {
            Some((_, FileStatus::Ignored)) => ExclusionReason::Ignored,
            Some((_, FileStatus::Untracked)) => ExclusionReason::Untracked,
            _ => ExclusionReason::ChangedAgain,
        }
    }
}
