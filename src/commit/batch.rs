//! One commit for every change in the outbox.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::status::Receipt;
use super::{COMMITTED_LATELY, Committer, RetryPolicy};
use crate::error::{ErrorKind, Result};
use crate::fail_point;
use crate::git::{self, Action, CommitLock, CommitOptions, CommitOutcome, ExclusionReason};
use crate::vault::write::journal::OutboxEntry;

impl Committer<'_> {
    /// After an error the changes still wait. If git refuses a change, that is no error, and its receipt says so.
    pub(super) fn commit_outbox(&self, commit_lock: &CommitLock, held: RetryPolicy) -> Result<()> {
        self.repo.check_ready()?;
        self.settle(commit_lock)?;
        let waiting = self.journal.pending();
        match self.commit_in_batches(commit_lock, &waiting, held) {
            // Trying the notes one by one would only run the signer again for each.
            Err(error) if error.kind == ErrorKind::Uncommittable => {
                for pending in waiting.iter().filter(|pending| self.journal.is_waiting(&pending.ticket)) {
                    self.journal.answer_and_hold(pending, &Receipt::Queued(error.cause.clone()));
                }
                Ok(())
            }
            result => result,
        }
    }

    fn commit_in_batches(
        &self,
        commit_lock: &CommitLock,
        waiting: &[OutboxEntry],
        held: RetryPolicy,
    ) -> Result<()> {
        let (held_changes, fresh): (Vec<_>, Vec<_>) =
            waiting.iter().cloned().partition(|pending| pending.held);
        // History follows a move by its commit's subject, so each move ends a batch.
        for batch in fresh.split_inclusive(|pending| pending.record.is_move) {
            self.commit_batch(commit_lock, batch)?;
        }
        if held == RetryPolicy::Retry && !held_changes.is_empty() {
            self.commit_batch(commit_lock, &held_changes)
        } else {
            Ok(())
        }
    }

    fn commit_batch(&self, commit_lock: &CommitLock, batch: &[OutboxEntry]) -> Result<()> {
        fail_point::reach("commit-begun");
        let started = Instant::now();
        let (paths, message) = (paths_of(batch), message_of(batch));
        let unnamed = self.journal.unattributed_changes(Some(&paths));
        let attributions = &self.attributions_of(batch, &unnamed);
        let options = CommitOptions { attributions, ..self.options(commit_lock, &message) };
        let write_lock = self.lock_against_stashing_hook()?;
        let attempt =
            self.keep_staged_versions(&paths).and_then(|()| self.repo.commit_paths(&paths, &options));
        drop(write_lock);
        let attempt = match attempt {
            Ok(attempt) => attempt,
            Err(error) if error.kind == ErrorKind::Expired => {
                self.hold_stuck(batch, started.elapsed());
                return Err(error);
            }
            Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Uncommittable) => {
                return Err(error);
            }
            Err(error) => {
                return self.commit_note_by_note(
                    commit_lock,
                    batch,
                    &self.vault.private().discreet(error).cause,
                );
            }
        };
        fail_point::reach("commit-made");
        if let Err(error) = self.catch_up_after_reset(&paths, commit_lock) {
            tracing::warn!(error = ?error.kind, "the index lags behind a commit");
        }
        COMMITTED_LATELY.store(true, Ordering::Relaxed);
        for change in unnamed {
            if !attempt.left_out.iter().any(|(path, _)| change.attribution.touches(path)) {
                change.forget();
            }
        }
        for pending in batch {
            let receipt = match (why_left_out(pending, &attempt), &attempt.commit) {
                (Some(left_out), _) => Receipt::Skipped(left_out.reason().to_owned()),
                (None, Some(id)) => Receipt::Committed(id.shortened()),
                (None, None) => Receipt::Skipped("there was nothing to commit".to_owned()),
            };
            if matches!(receipt, Receipt::Skipped(_)) {
                self.journal.keep_unattributed(pending);
            }
            self.journal.answer_and_remove(pending, &receipt);
            fail_point::reach("commit-answered");
        }
        Ok(())
    }

    /// Names the changes that others have committed for us, in an empty commit, so that other clones know their sessions.
    pub(super) fn commit_names(&self, commit_lock: &CommitLock, message: &str) -> Result<()> {
        let unnamed = self.journal.unattributed_changes(None);
        let mut attributions = self.attributions_of(&[], &unnamed);
        attributions.retain(|change| change.in_earlier_commit);
        let _write_lock = self.lock_against_stashing_hook()?;
        self.repo.commit_attributions_alone(&CommitOptions {
            attributions: &attributions,
            ..self.options(commit_lock, message)
        })?;
        for change in unnamed {
            if attributions.iter().any(|named| named.time == change.attribution.time) {
                change.forget();
            }
        }
        Ok(())
    }

    /// A change that has used up a whole deadline, as on a hung filter, must not do so for every later writer.
    fn hold_stuck(&self, batch: &[OutboxEntry], tried_for: Duration) {
        for pending in batch {
            if pending.age + tried_for >= self.config.tool_timeout * 9 / 10 {
                self.journal
                    .answer_and_hold(pending, &Receipt::Queued("git did not finish in time".to_owned()));
            }
        }
    }

    /// Tries a refused batch note by note, so that one bad path holds back no other.
    fn commit_note_by_note(
        &self,
        commit_lock: &CommitLock,
        batch: &[OutboxEntry],
        cause: &str,
    ) -> Result<()> {
        self.repo.check_ready()?;
        let mut by_note = batch.to_vec();
        by_note.sort_by(|a, b| a.record.paths.cmp(&b.record.paths));
        let groups: Vec<_> = by_note.chunk_by(|a, b| a.record.paths == b.record.paths).collect();
        if groups.len() > 1 {
            return groups.into_iter().try_for_each(|group| self.commit_batch(commit_lock, group));
        }
        tracing::warn!(paths = ?paths_of(batch), "git refused a commit");
        for pending in batch {
            self.journal.answer_and_hold(pending, &Receipt::Queued(cause.to_owned()));
        }
        Ok(())
    }

    /// While commits are left to obsidian-git, takes what it has committed out of the outbox.
    pub(super) fn clear_what_others_committed(&self) -> Result<()> {
        let waiting = self.journal.pending();
        let dirty = self.repo.status(&paths_of(&waiting), self.deadline)?;
        let Some(head) = self.repo.head(self.deadline) else { return Ok(()) };
        let is_dirty = |path: &String| {
            dirty.iter().any(|(dirty, state)| dirty == path && *state != git::FileStatus::Ignored)
        };
        for pending in waiting.iter().filter(|pending| !pending.record.paths.iter().any(is_dirty)) {
            self.journal.keep_unattributed(pending);
            self.journal.answer_and_remove(pending, &Receipt::Committed(head.shortened()));
        }
        Ok(())
    }
}

/// Why git does not take the change. One to many files counts as taken if any of them is.
fn why_left_out<'a>(pending: &OutboxEntry, attempt: &'a CommitOutcome) -> Option<&'a ExclusionReason> {
    let why = |path: &String| attempt.left_out.iter().find(|(own, _)| own == path).map(|(_, why)| why);
    let (paths, attribution) = (&pending.record.paths, &pending.record.attribution);
    if pending.record.is_move
        && attribution
            .as_ref()
            .is_none_or(|change| change.action == Action::Move && change.folders.is_empty())
    {
        // Of a move, it is the new name that counts.
        return why(paths.get(1)?);
    }
    let are_all_left_out = paths.iter().all(|path| why(path).is_some());
    if are_all_left_out { why(paths.first()?) } else { None }
}

fn paths_of(batch: &[OutboxEntry]) -> Vec<String> {
    batch
        .iter()
        .flat_map(|pending| &pending.record.paths)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .cloned()
        .collect()
}

fn message_of(batch: &[OutboxEntry]) -> String {
    let mut subjects: Vec<_> = batch.iter().map(|pending| pending.record.message.as_str()).collect();
    subjects.sort_unstable();
    subjects.dedup();
    match subjects.as_slice() {
        [only] => (*only).to_owned(),
        _ => {
            let subject = batch
                .iter()
                .rfind(|pending| pending.record.is_move)
                .map_or(format!("vault: {} changes", batch.len()), |moved| {
                    moved.record.message.lines().take(1).collect()
                });
            format!("{subject}\n\n{}", subjects.join("\n"))
        }
    }
}
