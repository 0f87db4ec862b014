//! Carries out a change set from start to end: stage it, store its intent, land it, and queue its commit.

use std::path::Path;
use std::time::{Duration, Instant};

use super::change_set::{Change, ChangeSet};
use super::displaced::DisplacedStore;
use super::evidence::CommitCheck;
use super::intent::{self, ChangeRecord, IdempotencyKey, Intent, Step};
use super::journal::{Journal, OpenIntent, Ticket};
use super::lock::{ATTEMPTS, WriteLock};
use super::swap::SwapOutcome;
use crate::deadline::{self, Deadline, FileLock};
use crate::error::{Error, ErrorKind, Result};
use crate::fail_point;
use crate::vault::{Note, Vault};

/// Attempts that fail quickly go on for this long.
const EDITOR_PATIENCE: Duration = Duration::from_secs(2);

/// What a call asks of any change.
#[derive(Clone, Debug)]
pub struct ApplyOptions {
    /// Whether it is to be committed.
    pub commit: bool,
    /// Its idempotency key.
    pub key: Option<IdempotencyKey>,
}

/// A change that is on disk.
pub struct Applied {
    /// The notes that should have followed the first change, and are as another program saved them.
    pub unfollowed: Vec<String>,
    /// Its place in the outbox, if a commit is owed.
    pub ticket: Option<Ticket>,
    /// What its commit must show.
    pub evidence: Vec<CommitCheck>,
    /// When it was made, in seconds since 1970.
    pub time: i64,
    /// What was changed; empty for a repeat of an earlier call.
    pub changes: Vec<Change>,
}

impl<'a> WriteLock<'a> {
    /// Waits for the lock, then settles whatever a killed process left open.
    pub fn take(
        vault: &'a Vault,
        journal: &'a Journal,
        data_dir: &Path,
        patience: Duration,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        journal.create()?;
        journal.remember_place();
        let lock = Self {
            _lock: FileLock::take(journal.lock_file(), "write", patience, deadline)?,
            vault,
            journal,
            displaced: DisplacedStore::of(data_dir, journal),
            deadline,
        };
        lock.settle()?;
        Ok(lock)
    }

    /// The earlier change with the same key, if there was one, and what its caller was told.
    /// Its commit is queued again in case it is missing.
    pub fn repeat(&self, terms: &ApplyOptions) -> Result<Option<(Applied, String)>> {
        let Some(key) = &terms.key else { return Ok(None) };
        let Some(mut record) = self.journal.recall(key)? else { return Ok(None) };
        if record.key.as_ref() != Some(key) {
            return Err(Error::refused(
                "This idempotency_key was already used for a different change.",
                "Use a new key for each change.",
            ));
        }
        if !self.may_lack_commit(&record) {
            record.paths.clear();
        }
        record.commit = terms.commit;
        // The change itself has been named, or still waits to be.
        record.attribution = None;
        let ticket = self.journal.enqueue(&record)?;
        let ChangeRecord { evidence, time, reply, .. } = record;
        Ok(Some((Applied { ticket, evidence, time, changes: Vec::new(), unfollowed: Vec::new() }, reply)))
    }

    /// False once the change is committed and its note has been edited since. That edit is not ours to commit.
    fn may_lack_commit(&self, record: &ChangeRecord) -> bool {
        if !record.commit || self.journal.pending().iter().any(|pending| pending.record.key == record.key) {
            return true;
        }
        let note = record.paths.first().and_then(|path| Note::read_file(&self.vault.root.join(path)).ok());
        !record.is_move && note.map(|(note, _)| intent::digest(&note.bytes)) == record.result
    }

    /// Carries out the change set that `work_out` makes. It is asked again if the first note changes meanwhile.
    /// `work_out` also returns a value for the caller, who gets the one from the attempt that succeeded.
    pub fn apply<T>(
        &self,
        terms: &ApplyOptions,
        mut work_out: impl FnMut() -> Result<(ChangeSet, T)>,
    ) -> Result<(Applied, T)> {
        let started = Instant::now();
        let mut attempts = 0;
        loop {
            self.deadline.check()?;
            let (set, value) = work_out()?;
            let prepared = self.prepare(&set.changes)?;
            let record = self.record_of(&set, terms, &prepared.steps);
            let mut open = OpenIntent::new(Intent { record, steps: prepared.steps.clone() });
            let _landing = deadline::delay_exit();
            self.journal.open_intent(&mut open).inspect_err(|_| self.discard(&prepared))?;
            fail_point::reach("intent-recorded");
            let landed = self.land_first(&open);
            if matches!(landed, Ok(SwapOutcome::Done)) {
                return Ok((self.conclude(open, set.changes), value));
            }
            self.cancel(&open)?;
            prepared.forget_kept();
            // Only a note that changed meanwhile is worth another attempt.
            landed?;
            attempts += 1;
            if attempts >= ATTEMPTS && started.elapsed() > EDITOR_PATIENCE {
                return Err(Error::new(
                    ErrorKind::Busy,
                    format!("Another program keeps changing {}.", open.intent.steps[0].path()),
                    "Nothing changed; try again.",
                ));
            }
        }
    }

    /// Tries the first step. Once that has landed, the change set cannot be cancelled.
    fn land_first(&self, open: &OpenIntent) -> Result<SwapOutcome> {
        let Some(first) = open.intent.steps.first() else { return Ok(SwapOutcome::Done) };
        self.deadline.begin_change()?;
        let landed = self.land(first);
        if matches!(landed, Ok(SwapOutcome::Done)) {
            fail_point::reach("renamed");
        } else {
            self.deadline.abandon_change();
        }
        landed
    }

    /// Lands the other steps, and turns the intent into a key and an outbox entry. The change is on disk
    /// by now, so trouble here is no error: the intent stays open for the next holder of the lock.
    fn conclude(&self, mut open: OpenIntent, mut changes: Vec<Change>) -> Applied {
        let mut unfollowed = self.finish(&mut open);
        let is_unfollowed = |path: &str| unfollowed.iter().any(|own| own == path);
        changes.retain(|change| !matches!(change, Change::Put { path, .. } if is_unfollowed(path.as_str())));
        // We cannot commit during a rebase, and aborting it would erase this change, so the new text is kept too.
        if self.is_git_mid_operation() {
            for change in &changes {
                if let Some(new) = change.new_note() {
                    let _ = self.displaced.keep_anyway(change.path().as_str(), new);
                }
            }
        }
        let ticket = self
            .journal
            .close_intent(&open)
            .inspect_err(|error| tracing::warn!(cause = error.cause, "an intent stays open"));
        let ChangeRecord { mut evidence, time, .. } = open.intent.record;
        // Those notes are reported as unfollowed, and not again as missing from the commit.
        evidence.retain(|evidence| !(evidence.is_follower && is_unfollowed(&evidence.path)));
        unfollowed.retain(|path| !self.vault.is_private(path));
        changes.retain(|change| !self.vault.is_private(change.path().as_str()));
        Applied { ticket: ticket.ok().flatten(), unfollowed, evidence, time, changes }
    }

    fn record_of(&self, set: &ChangeSet, terms: &ApplyOptions, steps: &[Step]) -> ChangeRecord {
        let mut paths = Vec::new();
        for (index, change) in set.changes.iter().enumerate() {
            let path = change.path().to_string();
            match change {
                Change::Move { from, .. } => paths.extend([from.to_string(), path]),
                Change::MoveFolder { .. } => {}
                // A draft that the user has kept out of git stays out when only its links follow a move.
                Change::Put { .. } if index > 0 && change.is_relink() && !self.is_tracked(&path) => {}
                Change::Put { .. } | Change::Revive { .. } | Change::Remove { .. } => paths.push(path),
            }
        }
        let result = set.changes.first().and_then(Change::new_note).map(|new| intent::digest(&new.bytes));
        let mut evidence = CommitCheck::of(&set.changes);
        evidence.retain(|evidence| !self.vault.is_private(&evidence.path));
        ChangeRecord {
            paths,
            message: set.message.clone(),
            reply: set.reply.clone(),
            commit: terms.commit,
            key: terms.key.clone(),
            is_move: matches!(steps.first(), Some(Step::Move { .. })),
            result,
            evidence,
            attribution: set.attribution.clone(),
            head: self.journal.repo().and_then(|repo| repo.head(self.deadline)),
            time: jiff::Timestamp::now().as_second(),
        }
    }

    fn is_tracked(&self, path: &str) -> bool {
        let committed = self.journal.repo().and_then(|repo| repo.committed(path, self.deadline));
        committed.is_none_or(|committed| committed.blob.is_some())
    }
}
