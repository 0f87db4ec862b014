//! Sync: commit, fetch, rebase elsewhere, bring the result in, push. No lock that writers need is held
//! while the network is waited on.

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

const MESSAGE: &str = "vault: sync";
const CONFLICT: &str = "sync-conflict";
const LAST_ATTEMPT: &str = "sync-attempted";
const ROUNDS: u64 = 25;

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

/// Why the last sync was rolled back, until one succeeds.
pub fn conflict(journal: &Journal) -> Option<String> {
    files::read_settings(&journal.path(CONFLICT))
}

impl Committer<'_> {
    /// Syncs now, after any sync that is under way.
    pub fn sync(&self) -> Result<SyncReport> {
        self.journal.create()?;
        let _turn =
            FileLock::take(&self.journal.path("sync.lock"), "sync", self.deadline.limit(), self.deadline)?;
        self.sync_in_turn()
    }

    /// Syncs unless some process is at it or has tried within `interval`.
    pub fn sync_if_due(&self, interval: Duration) -> Result<()> {
        self.journal.create()?;
        let turn = FileLock::try_take(&self.journal.path("sync.lock")).cannot("take the sync lock")?;
        let last = self.journal.path(LAST_ATTEMPT);
        if turn.is_some() && (!last.exists() || files::age(&last) >= interval) {
            self.sync_in_turn().map(drop)
        } else {
            Ok(())
        }
    }

    fn sync_in_turn(&self) -> Result<SyncReport> {
        let (repo, deadline) = (self.repo, self.deadline);
        let _ = fs::write(self.journal.path(LAST_ATTEMPT), "\n");
        if !repo.prefix().is_empty() {
            return Err(Error::refused(
                "The vault is only a folder of its repository, and a sync would change files outside it.",
                "Use git itself, or give the vault its own repository.",
            ));
        }
        let upstream = repo.upstream(deadline)?;
        let commit_lock = repo.commit_lock(self.config.lock_timeout, deadline)?;
        let withheld = self.commit_everything_under(&commit_lock, MESSAGE)?.withheld;
        self.commit_names(&commit_lock, MESSAGE)?;
        drop(commit_lock);
        let mut synced = SyncReport {
            remote: format!("{}/{}", upstream.remote, upstream.branch()),
            withheld,
            ..SyncReport::default()
        };
        for round in 0..ROUNDS {
            // Machines that lost a race to push wait for different times.
            deadline.sleep(Duration::from_millis(fastrand::u64(0..=round * 60)))?;
            let theirs = repo.fetch(&upstream, deadline)?;
            fail_point::reach("sync-fetched");
            if let Some(theirs) = &theirs
                && !self.has_commit(theirs)?
            {
                match self.take_in(&upstream, theirs) {
                    Ok(Some(files)) => synced.received += files,
                    Ok(None) => continue,
                    Err(error) if error.kind == ErrorKind::Busy => continue,
                    Err(error) => return Err(error),
                }
            }
            let _ = fs::remove_file(self.journal.path(CONFLICT));
            let Some(ours) = repo.head(deadline).filter(|ours| Some(ours) != theirs.as_ref()) else {
                return Ok(synced);
            };
            if repo.push(&upstream, &ours, deadline)? {
                return Ok(SyncReport { pushed: true, ..synced });
            }
        }
        Err(Error::new(
            ErrorKind::Busy,
            "The remote, or the notes that it changes, kept changing during the sync.",
            "Nothing is lost; sync again.",
        ))
    }

    fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        match self.repo.head(self.deadline) {
            Some(head) => self.repo.is_ancestor(commit, &head, self.deadline),
            None => Ok(false),
        }
    }

    /// Puts our commits on top of `theirs`. `None` if a hand edit got in the way, and it must be done again.
    fn take_in(&self, upstream: &Upstream, theirs: &CommitId) -> Result<Option<usize>> {
        let (repo, deadline) = (self.repo, self.deadline);
        let scratch = ScratchWorktree::at(repo, theirs, deadline)?;
        // Writers wait from here to the end. Otherwise a busy vault would change faster than it can be synced.
        let commit_lock = repo.commit_lock(self.config.lock_timeout, deadline)?;
        self.settle(&commit_lock)?;
        let lock = self.write_lock()?;
        let committed =
            Committer { holds_write_lock: true, ..*self }.commit_everything_under(&commit_lock, MESSAGE)?;
        let ours = repo.head(deadline);
        let body_start = |text: &str| Frontmatter::of(text).body_start;
        let joined = match &ours {
            Some(ours) => scratch.join(ours, theirs, body_start, &commit_lock, deadline)?,
            None => IntegrationOutcome::At(theirs.to_owned()),
        };
        let result = match joined {
            IntegrationOutcome::At(result) => result,
            IntegrationOutcome::Conflict(paths) => {
                let how = "both machines changed the same lines, or their changes do not fit together";
                return Err(self.note_conflict(upstream, &paths, how, ""));
            }
            // The user's own git would guess at a rename too, so the advice turns that off.
            IntegrationOutcome::Gone(paths) => {
                let how = "one machine changed it and the other deleted or renamed it";
                return Err(self.note_conflict(upstream, &paths, how, " -X no-renames"));
            }
        };
        fail_point::reach("sync-rebased");
        repo.check_ready()?;
        if !committed.withheld.is_empty() {
            let arriving = repo.differences(ours.as_ref(), Some(&result), deadline)?;
            let is_arriving =
                |(path, _): &&(String, ExclusionReason)| arriving.iter().any(|file| file.path == *path);
            if let Some((path, left_out)) = committed.withheld.iter().find(is_arriving) {
                return Err(self.stop_until_resolved(format!(
                    "Sync stopped: another machine changed {path}, which has edits here that are not committed ({}). \
                     Commit, stash or discard them in the vault.",
                    left_out.reason()
                )));
            }
        }
        if repo.head(deadline) == ours {
            lock.check_out_commit(repo, ours.as_ref(), &result, &commit_lock)
        } else {
            Ok(None)
        }
    }

    fn note_conflict(&self, upstream: &Upstream, paths: &[String], how: &str, pull_options: &str) -> Error {
        let cause = format!(
            "Sync conflict in {}: {how}, so it was rolled back. To \
             resolve it, run `git pull --rebase{pull_options} {} {}` in the vault.",
            lines::shorten(&paths.join(", "), 1000),
            upstream.remote,
            upstream.branch()
        );
        self.stop_until_resolved(cause)
    }

    /// Keeps `cause` for `doctor` and the briefing, since a sync in the background has nobody to tell.
    fn stop_until_resolved(&self, cause: String) -> Error {
        let _ = fs::write(self.journal.path(CONFLICT), &cause);
        Error::refused(cause, "Your notes are as they were.")
    }
}
