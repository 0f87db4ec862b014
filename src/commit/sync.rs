//! Syncs with the remote: commit, fetch, rebase in a scratch worktree, check out the result, push. No lock that writers
//! need is held while waiting for the network.

use std::fs;
use std::time::Duration;

use super::Committer;
use crate::deadline::FileLock;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::fail_point;
use crate::git::{CommitId, ExclusionReason, IntegrationOutcome, ScratchWorktree, Upstream};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::platform::files;
use crate::text::lines;
use crate::vault::write::journal::Journal;

const COMMIT_MESSAGE: &str = "vault: sync";
/// The journal's file with the reason why the last sync stopped.
const CONFLICT_FILE: &str = "sync-conflict";
/// The journal's file whose modification time is the start of the last sync.
const LAST_ATTEMPT_FILE: &str = "sync-attempted";
/// How many times a sync tries to fetch, integrate and push before it gives up.
const MAX_ROUNDS: u64 = 25;
/// With each round, the random pause before it may be this many milliseconds longer.
const BACKOFF_STEP_MILLIS: u64 = 60;

/// What a sync did.
#[derive(Debug, Default)]
pub struct SyncReport {
    /// The remote and its branch.
    pub remote: String,
    /// How many files arrived or changed.
    pub received: usize,
    /// Whether commits were pushed.
    pub pushed: bool,
    /// The files that were kept out of git, each with the reason.
    pub withheld: Vec<(String, ExclusionReason)>,
}

/// Why the last sync was rolled back. `None` once a later sync has got past the conflict.
pub fn last_conflict(journal: &Journal) -> Option<String> {
    files::read_settings(&journal.path(CONFLICT_FILE))
}

impl Committer<'_> {
    /// Syncs now, after any sync that is under way.
    pub fn sync(&self) -> Result<SyncReport> {
        self.journal.create()?;
        let _sync_lock =
            FileLock::take(&self.journal.path("sync.lock"), "sync", self.deadline.limit(), self.deadline)?;
        self.sync_while_locked()
    }

    /// Syncs, unless another process is syncing or a sync was attempted within the last `interval`.
    pub fn sync_if_due(&self, interval: Duration) -> Result<()> {
        self.journal.create()?;
        let lock = FileLock::try_take(&self.journal.path("sync.lock")).cannot("take the sync lock")?;
        let Some(_sync_lock) = lock else { return Ok(()) };
        let last_attempt = self.journal.path(LAST_ATTEMPT_FILE);
        if !last_attempt.exists() || files::age(&last_attempt) >= interval {
            self.sync_while_locked()?;
        }
        Ok(())
    }

    /// Commits the whole vault, and then exchanges commits with the upstream branch. The caller must hold
    /// the sync lock.
    fn sync_while_locked(&self) -> Result<SyncReport> {
        let _ = fs::write(self.journal.path(LAST_ATTEMPT_FILE), "\n");
        if !self.repo.prefix().is_empty() {
            return Err(Error::refused(
                "The vault is only a folder of its repository, and a sync would change files outside it.",
                "Use git itself, or give the vault its own repository.",
            ));
        }
        let upstream = self.repo.upstream(self.deadline)?;
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        let withheld = self.commit_everything_while_locked(&commit_lock, COMMIT_MESSAGE)?.withheld;
        self.commit_missing_attributions(&commit_lock, COMMIT_MESSAGE)?;
        drop(commit_lock);
        let report = SyncReport {
            remote: format!("{}/{}", upstream.remote, upstream.branch()),
            withheld,
            ..SyncReport::default()
        };
        self.pull_and_push(&upstream, report)
    }

    /// Fetches from `upstream`, integrates its commits and pushes ours, and returns `report` with what was exchanged.
    /// If the remote or the local notes change between those steps, it starts over, for up to [`MAX_ROUNDS`] rounds.
    fn pull_and_push(&self, upstream: &Upstream, mut report: SyncReport) -> Result<SyncReport> {
        for round in 0..MAX_ROUNDS {
            // The pause is random, so that machines that lost a race to push do not collide again.
            self.deadline.sleep(Duration::from_millis(fastrand::u64(0..=round * BACKOFF_STEP_MILLIS)))?;
            let theirs = self.repo.fetch(upstream, self.deadline)?;
            fail_point::reach("sync-fetched");
            if let Some(theirs) = &theirs
                && !self.is_on_branch(theirs)?
            {
                match self.integrate_remote(upstream, theirs) {
                    Ok(Some(file_count)) => report.received += file_count,
                    Ok(None) => continue,
                    Err(error) if error.kind == ErrorKind::Busy => continue,
                    Err(error) => return Err(error),
                }
            }
            let _ = fs::remove_file(self.journal.path(CONFLICT_FILE));
            let Some(ours) = self.repo.head(self.deadline) else { return Ok(report) };
            if theirs.as_ref() == Some(&ours) {
                return Ok(report);
            }
            if self.repo.push(upstream, &ours, self.deadline)? {
                report.pushed = true;
                return Ok(report);
            }
        }
        Err(Error::new(
            ErrorKind::Busy,
            "The remote, or the notes that it changes, kept changing during the sync.",
            "Nothing is lost; sync again.",
        ))
    }

    /// Whether `commit` is the current commit or one of its ancestors.
    fn is_on_branch(&self, commit: &CommitId) -> Result<bool> {
        match self.repo.head(self.deadline) {
            Some(head) => self.repo.is_ancestor(commit, &head, self.deadline),
            None => Ok(false),
        }
    }

    /// Puts our commits on top of the remote's commit `theirs`, and checks out the result in the vault. Returns how
    /// many files changed, or `None` if an edit or a commit by hand got in the way, so that the caller must try again.
    fn integrate_remote(&self, upstream: &Upstream, theirs: &CommitId) -> Result<Option<usize>> {
        let scratch = ScratchWorktree::create(self.repo, theirs, self.deadline)?;
        // Writers wait from here to the end. Otherwise a busy vault would change faster than it can be synced.
        let commit_lock = self.repo.commit_lock(self.config.lock_timeout, self.deadline)?;
        self.recover_interrupted_writes(&commit_lock)?;
        let write_lock = self.take_write_lock()?;
        let locked_committer = Committer { holds_write_lock: true, ..*self };
        let committed = locked_committer.commit_everything_while_locked(&commit_lock, COMMIT_MESSAGE)?;
        let ours = self.repo.head(self.deadline);
        let body_start = |text: &str| Frontmatter::parse(text).body_start;
        let outcome = match &ours {
            Some(ours) => scratch.integrate(ours, theirs, body_start, &commit_lock, self.deadline)?,
            None => IntegrationOutcome::Integrated(theirs.to_owned()),
        };
        let integrated = self.commit_or_conflict(outcome, upstream)?;
        fail_point::reach("sync-rebased");
        self.repo.check_ready()?;
        self.check_withheld_files_are_untouched(&committed.withheld, ours.as_ref(), &integrated)?;
        if self.repo.head(self.deadline) != ours {
            return Ok(None);
        }
        write_lock.check_out_commit(self.repo, ours.as_ref(), &integrated, &commit_lock)
    }

    /// Returns the commit that the integration with `upstream` produced. If `outcome` is a conflict instead, records
    /// the conflict and returns it as the error.
    fn commit_or_conflict(&self, outcome: IntegrationOutcome, upstream: &Upstream) -> Result<CommitId> {
        match outcome {
            IntegrationOutcome::Integrated(commit) => Ok(commit),
            IntegrationOutcome::Conflict(paths) => {
                let reason = "both machines changed the same lines, or their changes do not fit together";
                Err(self.record_conflict(upstream, &paths, reason, ""))
            }
            // The user's own `git pull` could guess a wrong rename too, so the advised command turns rename detection
            // off.
            IntegrationOutcome::UncertainRenames(paths) => {
                let reason = "one machine changed it and the other deleted or renamed it";
                Err(self.record_conflict(upstream, &paths, reason, " -X no-renames"))
            }
        }
    }

    /// Stops the sync if going from the commit `ours` to `integrated` would change one of the `withheld` files, whose
    /// local edits were kept out of our commit.
    fn check_withheld_files_are_untouched(
        &self,
        withheld: &[(String, ExclusionReason)],
        ours: Option<&CommitId>,
        integrated: &CommitId,
    ) -> Result<()> {
        if withheld.is_empty() {
            return Ok(());
        }
        let incoming = self.repo.differences(ours, Some(integrated), self.deadline)?;
        for (path, exclusion) in withheld {
            if incoming.iter().any(|file| file.path == *path) {
                return Err(self.record_stop(format!(
                    "Sync stopped: another machine changed {path}, which has edits here that are not committed ({}). \
                     Commit, stash or discard them in the vault.",
                    exclusion.reason()
                )));
            }
        }
        Ok(())
    }

    /// Records and returns the error for a conflict in `paths`. The error advises running `git pull --rebase` with
    /// `pull_options`, which must be empty or start with a space.
    fn record_conflict(
        &self,
        upstream: &Upstream,
        paths: &[String],
        reason: &str,
        pull_options: &str,
    ) -> Error {
        let cause = format!(
            "Sync conflict in {}: {reason}, so it was rolled back. To \
             resolve it, run `git pull --rebase{pull_options} {} {}` in the vault.",
            lines::shorten(&paths.join(", "), 1000),
            upstream.remote,
            upstream.branch()
        );
        self.record_stop(cause)
    }

    /// Returns the error that stops a sync for `cause`. The cause is also saved for `doctor` and the briefing, since a
    /// sync in the background has nobody to tell.
    fn record_stop(&self, cause: String) -> Error {
        let _ = fs::write(self.journal.path(CONFLICT_FILE), &cause);
        Error::refused(cause, "Your notes are as they were.")
    }
}
