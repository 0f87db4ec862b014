//! Decides when to commit. Writers leave their changes in the outbox; whoever holds the commit lock
//! commits all of them at once, and the rest wait for their receipts.

mod batch;
mod confirm;
mod everything;
pub mod obsidian_git;
mod safeguards;
mod status;
pub mod sync;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use self::everything::WholeCommit;
pub use self::status::CommitStatus;
use self::status::Receipt;
use crate::config::Config;
use crate::deadline::{Deadline, FileLock};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Attribution, CommitLock, CommitOptions, Repo};
use crate::vault::Vault;
use crate::vault::write::journal::{Journal, OutboxEntry, Ticket};
use crate::vault::write::{Applied, UnattributedChange, WriteLock};

/// How long someone else's `index.lock` may hold up a reply.
const INDEX_LOCK_PATIENCE: Duration = Duration::from_secs(3);

static COMMITTED_LATELY: AtomicBool = AtomicBool::new(false);
/// Set while the index has not been looked at since a change of this process was committed, by any process.
static INDEX_UNCHECKED: AtomicBool = AtomicBool::new(false);

/// What to do about the changes that git has refused before, which are held in the outbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    /// Try them again.
    Retry,
    /// Leave them for later.
    Leave,
}

/// Commits for one call.
#[derive(Clone, Copy)]
pub struct Committer<'a> {
    /// The settings.
    pub config: &'a Config,
    /// The vault.
    pub vault: &'a Vault,
    /// Its outbox.
    pub journal: &'a Journal,
    /// Its repository.
    pub repo: &'a Repo,
    /// The call's deadline.
    pub deadline: &'a Deadline,
    /// Whether its caller holds the write lock, which cannot be taken twice.
    pub holds_write_lock: bool,
}

impl Committer<'_> {
    /// Waits until the change is in git, and commits it if nobody else does. Only the deadline is an error.
    pub fn await_commit(&self, applied: &Applied, ticket: &Ticket) -> Result<CommitStatus> {
        if self.is_deferring() {
            return Ok(CommitStatus::LeftToObsidianGit);
        }
        let status = self.commit_status(applied, ticket);
        self.keep_uncommitted_text(applied, &status);
        status
    }

    fn commit_status(&self, applied: &Applied, ticket: &Ticket) -> Result<CommitStatus> {
        let mut waited = Duration::ZERO;
        let receipt = self.wait_or_commit(ticket, &mut waited);
        self.deadline.record_wait("commit", waited);
        match receipt {
            Ok(Receipt::Committed(commit)) => {
                INDEX_UNCHECKED.store(true, Ordering::Relaxed);
                let status = self.confirm_or_commit_again(applied, commit);
                // A check that ran out of time looks like one that found the change missing.
                if !matches!(&status, CommitStatus::Committed { left_out, .. } if left_out.is_empty()) {
                    self.deadline.check()?;
                }
                Ok(status)
            }
            Ok(Receipt::Skipped(reason)) => {
                Ok(CommitStatus::Skipped { reason, only_removal_of: self.committed_removal(applied) })
            }
            Ok(Receipt::Queued(reason)) => Ok(CommitStatus::Queued(reason)),
            Err(error) if error.kind == ErrorKind::Expired => Err(error),
            Err(error) => Ok(CommitStatus::Queued(self.vault.private().discreet(error).cause)),
        }
    }

    /// Polls rather than waits for the commit lock, since the lock is not needed if its holder commits for us.
    fn wait_or_commit(&self, ticket: &Ticket, waited: &mut Duration) -> Result<Receipt> {
        let started = Instant::now();
        let mut git_busy_since = None;
        while self.journal.is_waiting(ticket) {
            let pause = if let Some(commit_lock) = self.repo.try_commit_lock()? {
                match self.commit_if_waiting(ticket, &commit_lock) {
                    Ok(()) => break,
                    Err(error) => {
                        let busy_for = git_busy_since.get_or_insert_with(Instant::now).elapsed();
                        if error.kind != ErrorKind::Busy || busy_for >= INDEX_LOCK_PATIENCE {
                            return Err(error);
                        }
                        Duration::from_millis(15)
                    }
                }
            } else if started.elapsed() > self.config.lock_timeout {
                return Err(FileLock::busy("commit", self.config.lock_timeout));
            } else {
                (started.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(20))
            };
            self.deadline.sleep(pause)?;
            *waited += pause;
        }
        let lost = || Receipt::Queued("its receipt was lost; see git log".to_owned());
        Ok(self.journal.take_receipt(ticket).unwrap_or_else(lost))
    }

    fn commit_if_waiting(&self, ticket: &Ticket, commit_lock: &CommitLock) -> Result<()> {
        if self.journal.is_waiting(ticket) {
            self.commit_outbox(commit_lock, RetryPolicy::Leave)?;
        }
        if self.journal.is_waiting(ticket) {
            return Err(Error::failed("The outbox could not be updated.", ""));
        }
        Ok(())
    }

    /// Commits what earlier calls and dead processes left.
    pub fn reconcile(&self, held: RetryPolicy) -> Result<()> {
        let is_due = self.journal.has_open_intent()
            || self.journal.has_unfinished_checkout()
            || self.journal.pending().iter().any(|pending| held == RetryPolicy::Retry || !pending.held);
        if !is_due {
            return Ok(());
        }
        let Some(commit_lock) = self.repo.try_commit_lock()? else { return Ok(()) };
        self.settle(&commit_lock)?;
        if self.is_deferring() {
            self.clear_what_others_committed()
        } else {
            self.commit_outbox(&commit_lock, held)
        }
    }

    /// Mends the index if a recent commit left it behind, once no change waits.
    pub fn check_index(&self) -> Result<()> {
        if !INDEX_UNCHECKED.load(Ordering::Relaxed) || !self.journal.pending().is_empty() {
            return Ok(());
        }
        let Some(commit_lock) = self.repo.try_commit_lock()? else { return Ok(()) };
        INDEX_UNCHECKED.store(false, Ordering::Relaxed);
        self.repo.check_ready()?;
        self.repo.realign_index(&commit_lock, self.deadline)
    }

    /// Lets git pack the repository if we have committed since it last could. It
    /// holds no lock that writers need.
    pub fn maintain(&self) -> Result<()> {
        if !COMMITTED_LATELY.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        match FileLock::try_take(&self.repo.git_dir().join("hive-maintenance.lock")) {
            Ok(Some(_turn)) => self.repo.maintain(self.deadline),
            _ => Ok(()),
        }
    }

    /// Settles a move or a sync that a killed process left, so that no commit captures half of it.
    fn settle(&self, commit_lock: &CommitLock) -> Result<()> {
        if self.journal.has_open_intent() || self.journal.has_unfinished_checkout() {
            self.write_lock()?.finish_or_roll_back_checkout(self.repo, commit_lock)?;
        }
        Ok(())
    }

    /// Who made each of these changes, oldest first.
    fn attributions_of(&self, waiting: &[OutboxEntry], unnamed: &[UnattributedChange]) -> Vec<Attribution> {
        let mut all: Vec<_> =
            waiting.iter().filter_map(|pending| pending.record.attribution.clone()).collect();
        all.extend(unnamed.iter().map(|change| change.attribution_for_next_commit(self.repo, self.deadline)));
        all.sort_by_key(|change| change.time);
        all
    }

    fn write_lock(&self) -> Result<WriteLock<'_>> {
        WriteLock::take(
            self.vault,
            self.journal,
            &self.config.data_dir,
            self.config.lock_timeout,
            self.deadline,
        )
    }

    /// Keeps writers out while a pre-commit hook runs that stashes the unstaged edits. It would undo a change made meanwhile.
    fn lock_against_stashing_hook(&self) -> Result<Option<WriteLock<'_>>> {
        if self.config.no_verify || self.holds_write_lock || !self.repo.has_stashing_hook() {
            return Ok(None);
        }
        self.write_lock().map(Some)
    }

    fn is_deferring(&self) -> bool {
        self.config.auto_defer
            && obsidian_git::is_healthy(self.vault, self.repo, &self.journal.pending(), self.deadline)
    }

    fn options<'a>(&'a self, commit_lock: &'a CommitLock, message: &'a str) -> CommitOptions<'a> {
        CommitOptions {
            message,
            attributions: &[],
            no_verify: self.config.no_verify,
            commit_lock,
            deadline: self.deadline,
            index: None,
        }
    }
}
