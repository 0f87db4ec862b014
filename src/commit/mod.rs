//! Decides when to commit. Writers leave their changes in the journal's outbox. Whoever holds the commit lock commits
//! all of them at once (`batch.rs`) and leaves a receipt for each (`status.rs`), while the other writers wait for their
//! receipts. Each writer then checks that the commit really has its change (`confirm.rs`).
//!
//! Start with [`Committer::await_commit`] in this file. `everything.rs` commits the whole vault, and `sync.rs`
//! exchanges commits with the remote.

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
const INDEX_LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// The pause before git is tried again while someone else has its `index.lock`.
const INDEX_LOCK_RETRY_PAUSE: Duration = Duration::from_millis(15);
/// The bounds of the pause between two looks at the outbox while another process has the commit lock.
const MIN_POLL_PAUSE: Duration = Duration::from_millis(2);
const MAX_POLL_PAUSE: Duration = Duration::from_millis(20);

/// Set if this process has committed since it last ran git's maintenance.
static MAINTENANCE_DUE: AtomicBool = AtomicBool::new(false);
/// Set if a change of this process was committed, by any process, since git's index was last checked.
static INDEX_NEEDS_CHECK: AtomicBool = AtomicBool::new(false);

/// What to do about the changes that git has refused before, which are held in the outbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    /// Try to commit the held changes again.
    Retry,
    /// Leave the held changes for later.
    Skip,
}

/// Makes the commits of one call.
#[derive(Clone, Copy)]
pub struct Committer<'a> {
    /// The settings.
    pub config: &'a Config,
    /// The vault.
    pub vault: &'a Vault,
    /// The vault's journal, which has the outbox.
    pub journal: &'a Journal,
    /// The vault's repository.
    pub repo: &'a Repo,
    /// The call's deadline.
    pub deadline: &'a Deadline,
    /// Whether the caller holds the write lock, which cannot be taken twice.
    pub holds_write_lock: bool,
}

impl Committer<'_> {
    /// Waits until the change `applied`, whose outbox entry is `ticket`, is in git, and commits it if no other process
    /// does. Only an expired deadline is an error. Any other failure is reported in the status.
    pub fn await_commit(&self, applied: &Applied, ticket: &Ticket) -> Result<CommitStatus> {
        if self.defers_to_obsidian_git() {
            return Ok(CommitStatus::LeftToObsidianGit);
        }
        let status = self.commit_and_confirm(applied, ticket);
        self.keep_uncommitted_text(applied, &status);
        status
    }

    /// Waits for the receipt of `ticket`, committing if necessary, and turns the receipt into the status of `applied`.
    /// A receipt that reports a commit is checked against that commit's content.
    fn commit_and_confirm(&self, applied: &Applied, ticket: &Ticket) -> Result<CommitStatus> {
        let mut waited = Duration::ZERO;
        let receipt = self.wait_for_receipt(ticket, &mut waited);
        self.deadline.record_wait("commit", waited);
        match receipt {
            Ok(Receipt::Committed(commit)) => {
                INDEX_NEEDS_CHECK.store(true, Ordering::Relaxed);
                let status = self.confirm_or_commit_again(applied, commit);
                let is_fully_committed = matches!(
                    &status,
                    CommitStatus::Committed { missing_paths, .. } if missing_paths.is_empty()
                );
                // A check that runs out of time also reports the change as missing, so a timeout is ruled out first.
                if !is_fully_committed {
                    self.deadline.check()?;
                }
                Ok(status)
            }
            Ok(Receipt::Skipped(reason)) => {
                Ok(CommitStatus::Skipped { reason, committed_removal: self.committed_removal(applied) })
            }
            Ok(Receipt::Queued(reason)) => Ok(CommitStatus::Queued(reason)),
            Err(error) if error.kind == ErrorKind::Expired => Err(error),
            Err(error) => Ok(CommitStatus::Queued(self.vault.private_rules().redact_error(error).cause)),
        }
    }

    /// Waits until the outbox entry `ticket` has been handled, and returns its receipt. Whenever the commit lock is
    /// free, this process commits the outbox itself. The time spent sleeping is added to `waited`.
    ///
    /// The lock is polled rather than awaited, because the process that holds the lock may commit our change for us.
    fn wait_for_receipt(&self, ticket: &Ticket, waited: &mut Duration) -> Result<Receipt> {
        let started = Instant::now();
        let mut git_busy_since = None;
        while self.journal.is_waiting(ticket) {
            let pause = if let Some(commit_lock) = self.repo.try_commit_lock()? {
                let Err(error) = self.commit_if_waiting(ticket, &commit_lock) else { break };
                let busy_for = git_busy_since.get_or_insert_with(Instant::now).elapsed();
                if error.kind != ErrorKind::Busy || busy_for >= INDEX_LOCK_TIMEOUT {
                    return Err(error);
                }
                INDEX_LOCK_RETRY_PAUSE
            } else if started.elapsed() > self.config.lock_timeout {
                return Err(FileLock::busy_error("commit", self.config.lock_timeout));
            } else {
                // The polling slows down as the wait grows longer.
                (started.elapsed() / 8).clamp(MIN_POLL_PAUSE, MAX_POLL_PAUSE)
            };
            self.deadline.sleep(pause)?;
            *waited += pause;
        }
        let receipt = self.journal.take_receipt(ticket);
        Ok(receipt.unwrap_or_else(|| Receipt::Queued("its receipt was lost; see git log".to_owned())))
    }

    /// Commits the outbox, unless the previous holder of `commit_lock` has already handled `ticket`. Fails if the
    /// ticket is still waiting afterwards.
    fn commit_if_waiting(&self, ticket: &Ticket, commit_lock: &CommitLock) -> Result<()> {
        if self.journal.is_waiting(ticket) {
            self.commit_outbox(commit_lock, RetryPolicy::Skip)?;
        }
        if self.journal.is_waiting(ticket) {
            return Err(Error::failed("The outbox could not be updated.", ""));
        }
        Ok(())
    }

    /// Recovers and commits what earlier calls and dead processes left unfinished. Does nothing if another
    /// process has the commit lock.
    pub fn reconcile(&self, retry_policy: RetryPolicy) -> Result<()> {
        let has_work = self.journal.has_open_intent()
            || self.journal.has_unfinished_checkout()
            || self
                .journal
                .outbox_entries()
                .iter()
                .any(|entry| retry_policy == RetryPolicy::Retry || !entry.held);
        if !has_work {
            return Ok(());
        }
        let Some(commit_lock) = self.repo.try_commit_lock()? else { return Ok(()) };
        self.recover_interrupted_writes(&commit_lock)?;
        if self.defers_to_obsidian_git() {
            self.clear_entries_committed_by_others()
        } else {
            self.commit_outbox(&commit_lock, retry_policy)
        }
    }

    /// Repairs git's index if a recent commit left the index out of date. Does nothing while changes wait in the
    /// outbox, or while another process has the commit lock.
    pub fn repair_index_if_needed(&self) -> Result<()> {
        if !INDEX_NEEDS_CHECK.load(Ordering::Relaxed) || !self.journal.outbox_entries().is_empty() {
            return Ok(());
        }
        let Some(commit_lock) = self.repo.try_commit_lock()? else { return Ok(()) };
        INDEX_NEEDS_CHECK.store(false, Ordering::Relaxed);
        self.repo.check_ready()?;
        self.repo.realign_index(&commit_lock, self.deadline)
    }

    /// Lets git pack the repository, if this process has committed since it last ran the maintenance. Does nothing
    /// while another process runs the maintenance. Writers are not blocked, since the lock is a separate one.
    pub fn run_git_maintenance(&self) -> Result<()> {
        if !MAINTENANCE_DUE.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        match FileLock::try_take(&self.repo.git_dir().join("hive-maintenance.lock")) {
            Ok(Some(_maintenance_lock)) => self.repo.maintain(self.deadline),
            _ => Ok(()),
        }
    }

    /// Finishes or rolls back a change set or a sync that a killed process left half done, so that no commit captures a
    /// partial state.
    fn recover_interrupted_writes(&self, commit_lock: &CommitLock) -> Result<()> {
        if self.journal.has_open_intent() || self.journal.has_unfinished_checkout() {
            // Taking the write lock recovers the open intents, which are the journal's records of unfinished change
            // sets.
            self.take_write_lock()?.finish_or_roll_back_checkout(self.repo, commit_lock)?;
        }
        Ok(())
    }

    /// The attributions for a commit of the outbox `entries` and the `unattributed` changes, oldest first.
    fn attributions_of(
        &self,
        entries: &[OutboxEntry],
        unattributed: &[UnattributedChange],
    ) -> Vec<Attribution> {
        let mut attributions: Vec<_> =
            entries.iter().filter_map(|entry| entry.record.attribution.clone()).collect();
        for change in unattributed {
            attributions.push(change.attribution_for_next_commit(self.repo, self.deadline));
        }
        attributions.sort_by_key(|attribution| attribution.time);
        attributions
    }

    /// Waits for the write lock. Taking the lock also recovers any change that a killed process left half done.
    fn take_write_lock(&self) -> Result<WriteLock<'_>> {
        WriteLock::take(
            self.vault,
            self.journal,
            &self.config.data_dir,
            self.config.lock_timeout,
            self.deadline,
        )
    }

    /// Takes the write lock if a pre-commit hook will run that stashes the unstaged edits, since that hook would undo a
    /// change made meanwhile. `None` if there is no such hook, or the caller holds the lock already.
    fn lock_against_stashing_hook(&self) -> Result<Option<WriteLock<'_>>> {
        if self.config.no_verify || self.holds_write_lock || !self.repo.has_stashing_hook() {
            return Ok(None);
        }
        self.take_write_lock().map(Some)
    }

    /// Whether commits are left to the obsidian-git plugin: the settings allow that, and the plugin is
    /// really committing.
    fn defers_to_obsidian_git(&self) -> bool {
        self.config.auto_defer
            && obsidian_git::is_committing(
                self.vault,
                self.repo,
                &self.journal.outbox_entries(),
                self.deadline,
            )
    }

    /// The options for a commit with `message` and no attributions.
    fn commit_options<'a>(&'a self, commit_lock: &'a CommitLock, message: &'a str) -> CommitOptions<'a> {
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
