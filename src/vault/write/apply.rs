//! Carries out a change set from start to end: stage it, store its intent, apply its steps, and queue its commit.

use std::path::Path;
use std::time::{Duration, Instant};

use super::change_set::{Change, ChangeSet};
use super::commit_check::CommitCheck;
use super::displaced::DisplacedStore;
use super::intent::{self, ChangeRecord, IdempotencyKey, Intent, Step};
use super::journal::{Journal, OpenIntent, Ticket};
use super::lock::{EDITOR_CONFLICT_ATTEMPTS, WriteLock};
use super::swap::SwapOutcome;
use crate::deadline::{self, Deadline, FileLock};
use crate::error::{Error, ErrorKind, Result};
use crate::fail_point;
use crate::vault::{Note, Vault};

/// A change whose note an editor keeps saving is retried for at least this long.
const MIN_RETRY_TIME: Duration = Duration::from_secs(2);

/// The options of a call that hold for any kind of change.
#[derive(Clone, Debug)]
pub struct ApplyOptions {
    /// Whether to queue a commit for the change.
    pub commit: bool,
    /// The call's idempotency key.
    pub key: Option<IdempotencyKey>,
}

/// A change set that is on disk.
pub struct Applied {
    /// The notes that should have changed after the first one, but are left as another program saved them.
    pub unapplied_paths: Vec<String>,
    /// The change's entry in the outbox, if a commit was queued.
    pub ticket: Option<Ticket>,
    /// What a commit must contain to count as holding the change.
    pub commit_checks: Vec<CommitCheck>,
    /// When the change was made, in seconds since 1970.
    pub time: i64,
    /// The changes to notes that are not private; empty for a repeat of an earlier call.
    pub changes: Vec<Change>,
}

impl<'a> WriteLock<'a> {
    /// Waits at most `timeout` for the write lock, then recovers the changes that a killed process left open.
    pub fn take(
        vault: &'a Vault,
        journal: &'a Journal,
        data_dir: &Path,
        timeout: Duration,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        journal.create()?;
        journal.record_current_root();
        if let Some(repo) = journal.repo() {
            // A change asks git about its notes, and other writers should not wait while the repository is opened.
            repo.preload_head();
        }
        let lock = Self {
            _lock: FileLock::take(journal.lock_file(), "write", timeout, deadline)?,
            vault,
            journal,
            displaced: DisplacedStore::locate(data_dir, journal),
            deadline,
        };
        lock.recover_open_intents()?;
        Ok(lock)
    }

    /// Handles a call that repeats an idempotency key: returns the earlier change and its stored reply, and queues the
    /// commit again in case it is missing. `None` if the call has no key, or the key is new.
    pub fn repeat_earlier_change(&self, options: &ApplyOptions) -> Result<Option<(Applied, String)>> {
        let Some(key) = &options.key else { return Ok(None) };
        let Some(mut record) = self.journal.record_for_key(key)? else { return Ok(None) };
        // The record was found by the key's name alone. This comparison also covers the request.
        if record.key.as_ref() != Some(key) {
            return Err(Error::refused(
                "This idempotency_key was already used for a different change.",
                "Use a new key for each change.",
            ));
        }
        if !self.may_need_commit(&record) {
            record.paths.clear();
        }
        record.commit = options.commit;
        // Only the original change names its author in a commit's trailer, so the repeat must not name it again.
        record.attribution = None;
        let ticket = self.journal.enqueue(&record)?;
        let applied = Applied {
            ticket,
            commit_checks: record.evidence,
            time: record.time,
            changes: Vec::new(),
            unapplied_paths: Vec::new(),
        };
        Ok(Some((applied, record.reply)))
    }

    /// Whether a repeated call should commit the paths of the earlier change `record` again. True if no commit was
    /// asked for then, or that commit is still queued. Otherwise the note must still be as the change left it, because
    /// a later edit is not ours to commit, and a move is never committed again.
    fn may_need_commit(&self, record: &ChangeRecord) -> bool {
        if !record.commit || self.journal.outbox_entries().iter().any(|entry| entry.record.key == record.key)
        {
            return true;
        }
        let on_disk = record.paths.first().and_then(|path| Note::read_file(&self.vault.root.join(path)).ok());
        let digest_on_disk = on_disk.map(|(note, _)| intent::digest(&note.bytes));
        !record.is_move && digest_on_disk == record.result
    }

    /// Applies the change set that `plan` returns. If another program changes the set's first note meanwhile, `plan` is
    /// called again. `plan` also returns a value for the caller, who gets the one from the attempt that succeeded.
    pub fn apply<T>(
        &self,
        options: &ApplyOptions,
        mut plan: impl FnMut() -> Result<(ChangeSet, T)>,
    ) -> Result<(Applied, T)> {
        let started = Instant::now();
        let mut attempts = 0;
        loop {
            self.deadline.check()?;
            let (change_set, value) = plan()?;
            let prepared = self.prepare(&change_set.changes)?;
            let record = self.build_record(&change_set, options, &prepared.steps);
            let mut open_intent = OpenIntent::new(Intent { record, steps: prepared.steps.clone() });
            let _exit_guard = deadline::delay_exit();
            self.journal.store_intent(&mut open_intent).inspect_err(|_| self.discard_prepared(&prepared))?;
            fail_point::reach("intent-recorded");
            let first_outcome = self.try_first_step(&open_intent);
            if matches!(first_outcome, Ok(SwapOutcome::Done)) {
                return Ok((self.complete_change_set(open_intent, change_set.changes), value));
            }
            self.cancel_change_set(&open_intent)?;
            prepared.remove_displaced_copies();
            // An error ends the call. Only a note that changed meanwhile is worth another attempt.
            first_outcome?;
            attempts += 1;
            if attempts >= EDITOR_CONFLICT_ATTEMPTS && started.elapsed() > MIN_RETRY_TIME {
                return Err(Error::new(
                    ErrorKind::Busy,
                    format!("Another program keeps changing {}.", open_intent.intent.steps[0].path()),
                    "Nothing changed; try again.",
                ));
            }
        }
    }

    /// Tries the intent's first step once. After that step is applied, the change set cannot be cancelled.
    fn try_first_step(&self, open: &OpenIntent) -> Result<SwapOutcome> {
        let Some(first) = open.intent.steps.first() else { return Ok(SwapOutcome::Done) };
        self.deadline.begin_change()?;
        let outcome = self.try_step(first);
        if matches!(outcome, Ok(SwapOutcome::Done)) {
            fail_point::reach("renamed");
        } else {
            self.deadline.abandon_change();
        }
        outcome
    }

    /// Applies the steps after the first, stores the idempotency key and queues the commit. The first step is on disk
    /// already, so a failure here is not an error: the intent stays open for the next holder of the lock.
    fn complete_change_set(&self, mut open: OpenIntent, mut changes: Vec<Change>) -> Applied {
        let mut failed_paths = self.apply_remaining_steps(&mut open);
        let has_failed = |path: &str| failed_paths.iter().any(|failed| failed == path);
        changes.retain(|change| !matches!(change, Change::Put { path, .. } if has_failed(path.as_str())));
        // No commit is possible during a rebase or merge, and aborting that operation would erase this change. So the
        // new text is backed up as displaced text too.
        if self.is_git_mid_operation() {
            for change in &changes {
                if let Some(new) = change.new_note() {
                    let _ = self.displaced.keep_version(change.path().as_str(), new);
                }
            }
        }
        let ticket = self.journal.close_intent(&open).unwrap_or_else(|error| {
            tracing::warn!(cause = error.cause, "an intent stays open");
            None
        });
        let ChangeRecord { evidence: mut commit_checks, time, .. } = open.intent.record;
        // A note that could not be changed is reported as such, and not again as missing from the commit.
        commit_checks.retain(|check| !(check.is_follower && has_failed(&check.path)));
        failed_paths.retain(|path| !self.vault.is_private(path));
        changes.retain(|change| !self.vault.is_private(change.path().as_str()));
        Applied { ticket, unapplied_paths: failed_paths, commit_checks, time, changes }
    }

    /// Builds the journal's record of `change_set`, whose prepared steps are `steps`.
    fn build_record(&self, change_set: &ChangeSet, options: &ApplyOptions, steps: &[Step]) -> ChangeRecord {
        let paths = self.paths_to_commit(&change_set.changes);
        let first_new_note = change_set.changes.first().and_then(Change::new_note);
        let mut commit_checks = CommitCheck::for_changes(&change_set.changes);
        commit_checks.retain(|check| !self.vault.is_private(&check.path));
        ChangeRecord {
            paths,
            message: change_set.message.clone(),
            reply: change_set.reply.clone(),
            commit: options.commit,
            key: options.key.clone(),
            is_move: matches!(steps.first(), Some(Step::Move { .. })),
            result: first_new_note.map(|note| intent::digest(&note.bytes)),
            evidence: commit_checks,
            attribution: change_set.attribution.clone(),
            head: self.journal.repo().and_then(|repo| repo.head(self.deadline)),
            time: jiff::Timestamp::now().as_second(),
        }
    }

    /// The paths that the commit of `changes` must include. A move has its old path and then its new one.
    fn paths_to_commit(&self, changes: &[Change]) -> Vec<String> {
        let mut paths = Vec::new();
        for (index, change) in changes.iter().enumerate() {
            let path = change.path().to_string();
            match change {
                Change::Move { from, .. } => paths.extend([from.to_string(), path]),
                Change::MoveFolder { .. } => {}
                // A draft that the user has kept out of git stays out when only its links follow a move.
                Change::Put { .. } if index > 0 && change.is_relink() && !self.is_tracked(&path) => {}
                Change::Put { .. } | Change::Recreate { .. } | Change::Remove { .. } => paths.push(path),
            }
        }
        paths
    }

    /// Whether the current commit has `path`. Also true without a repository or before its first commit, since nothing
    /// shows then that the user keeps the file out of git.
    fn is_tracked(&self, path: &str) -> bool {
        let committed = self.journal.repo().and_then(|repo| repo.committed_note(path, self.deadline));
        committed.is_none_or(|committed| committed.blob.is_some())
    }
}
