//! Commits the changes in the outbox in batches, and leaves a receipt for each change.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::status::Receipt;
use super::{Committer, MAINTENANCE_DUE, RetryPolicy};
use crate::error::{ErrorKind, Result};
use crate::fail_point;
use crate::git::{self, Action, ChangeIds, CommitLock, CommitOptions, CommitOutcome, ExclusionReason};
use crate::vault::write::journal::OutboxEntry;

impl Committer<'_> {
    /// Commits the changes in the outbox. If this fails, the uncommitted changes stay in the outbox. A change that git
    /// refuses is not an error: it is held (kept in the outbox for a later retry), and its receipt has the reason.
    pub(super) fn commit_outbox(&self, commit_lock: &CommitLock, retry_policy: RetryPolicy) -> Result<()> {
        self.repo.check_ready()?;
        self.recover_interrupted_writes(commit_lock)?;
        let entries = self.journal.outbox_entries();
        match self.commit_in_batches(commit_lock, &entries, retry_policy) {
            // No commit can be made at all, so trying the notes one by one would only run the signer again for each.
            Err(error) if error.kind == ErrorKind::Uncommittable => {
                for entry in entries.iter().filter(|entry| self.journal.is_waiting(&entry.ticket)) {
                    self.journal.answer_and_hold(entry, &Receipt::Queued(error.cause.clone()));
                }
                Ok(())
            }
            result => result,
        }
    }

    /// Commits the new `entries`. Then, if `retry_policy` allows, commits the held entries, which git has refused
    /// before, in a batch of their own.
    fn commit_in_batches(
        &self,
        commit_lock: &CommitLock,
        entries: &[OutboxEntry],
        retry_policy: RetryPolicy,
    ) -> Result<()> {
        let (held_entries, new_entries): (Vec<_>, Vec<_>) =
            entries.iter().cloned().partition(|entry| entry.held);
        // History follows a move by its commit's subject, so each move ends a batch.
        for batch in new_entries.split_inclusive(|entry| entry.record.is_move) {
            self.commit_batch(commit_lock, batch)?;
        }
        if retry_policy == RetryPolicy::Retry && !held_entries.is_empty() {
            self.commit_batch(commit_lock, &held_entries)?;
        }
        Ok(())
    }

    /// Makes one commit of all the entries in `batch`, and answers each with a receipt. If git refuses the commit, the
    /// notes are tried one by one.
    fn commit_batch(&self, commit_lock: &CommitLock, batch: &[OutboxEntry]) -> Result<()> {
        fail_point::reach("commit-begun");
        let started = Instant::now();
        let paths = paths_of(batch);
        let message = commit_message(batch);
        let unattributed = self.journal.unattributed_changes(Some(&paths));
        let attributions = &self.attributions_of(batch, &unattributed);
        let options = CommitOptions { attributions, ..self.commit_options(commit_lock, &message) };
        let write_lock = self.lock_against_stashing_hook()?;
        let result =
            self.keep_staged_versions(&paths).and_then(|()| self.repo.commit_paths(&paths, &options));
        drop(write_lock);
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(error) if error.kind == ErrorKind::Expired => {
                self.hold_timed_out_entries(batch, started.elapsed());
                return Err(error);
            }
            Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Uncommittable) => {
                return Err(error);
            }
            Err(error) => {
                let cause = self.vault.private_rules().redact_error(error).cause;
                return self.commit_note_by_note(commit_lock, batch, &cause);
            }
        };
        fail_point::reach("commit-made");
        if let Err(error) = self.catch_up_after_reset(&paths, commit_lock) {
            tracing::warn!(error = ?error.kind, "the index lags behind a commit");
        }
        MAINTENANCE_DUE.store(true, Ordering::Relaxed);
        // The new commit's trailers record the unattributed changes, so the journal can forget them. A change that
        // touches an excluded path is kept for a later commit.
        for change in unattributed {
            if !outcome.excluded.iter().any(|(path, _)| change.attribution.touches(path)) {
                change.forget();
            }
        }
        self.answer_batch(batch, &outcome);
        Ok(())
    }

    /// Leaves a receipt with the commit's `outcome` for each entry of `batch`, and removes the entry from the outbox. A
    /// change that was not committed is remembered as unattributed, so that a later commit can carry its trailer.
    fn answer_batch(&self, batch: &[OutboxEntry], outcome: &CommitOutcome) {
        for entry in batch {
            let receipt = match (exclusion_reason(entry, outcome), &outcome.commit) {
                (Some(exclusion), _) => Receipt::Skipped(exclusion.reason().to_owned()),
                (None, Some(id)) => Receipt::Committed(id.clone()),
                (None, None) => Receipt::Skipped("there was nothing to commit".to_owned()),
            };
            if matches!(receipt, Receipt::Skipped(_)) {
                self.journal.keep_unattributed(entry);
            }
            self.journal.answer_and_remove(entry, &receipt);
            fail_point::reach("commit-answered");
        }
    }

    /// Makes an empty commit with the trailers of our changes that someone else has committed without them, so that
    /// other clones know which sessions made those changes.
    pub(super) fn commit_missing_attributions(&self, commit_lock: &CommitLock, message: &str) -> Result<()> {
        let unattributed = self.journal.unattributed_changes(None);
        let mut attributions = self.attributions_of(&[], &unattributed);
        attributions.retain(|attribution| attribution.in_earlier_commit);
        let _write_lock = self.lock_against_stashing_hook()?;
        self.repo.commit_missing_attributions(&CommitOptions {
            attributions: &attributions,
            ..self.commit_options(commit_lock, message)
        })?;
        let committed: ChangeIds = attributions.iter().collect();
        for change in unattributed {
            if committed.contains(&change.attribution) {
                change.forget();
            }
        }
        Ok(())
    }

    /// Handles a commit of `batch` that timed out after `commit_time`: each entry that has waited for nearly a whole
    /// call's timeout is held for a later retry. Otherwise a change that hangs git, as with a stuck filter, would time
    /// out every later writer too.
    fn hold_timed_out_entries(&self, batch: &[OutboxEntry], commit_time: Duration) {
        let max_wait = self.config.tool_timeout * 9 / 10;
        for entry in batch {
            if entry.age + commit_time >= max_wait {
                self.journal
                    .answer_and_hold(entry, &Receipt::Queued("git did not finish in time".to_owned()));
            }
        }
    }

    /// Retries a `batch` that git refused, making one commit for each set of paths, so that one bad path does not block
    /// the others. A batch whose entries all have the same paths cannot be split: its entries are held in the outbox,
    /// with `cause` in their receipts.
    fn commit_note_by_note(
        &self,
        commit_lock: &CommitLock,
        batch: &[OutboxEntry],
        cause: &str,
    ) -> Result<()> {
        self.repo.check_ready()?;
        let mut sorted_by_paths = batch.to_vec();
        sorted_by_paths.sort_by(|a, b| a.record.paths.cmp(&b.record.paths));
        let groups: Vec<_> = sorted_by_paths.chunk_by(|a, b| a.record.paths == b.record.paths).collect();
        if groups.len() > 1 {
            for group in groups {
                self.commit_batch(commit_lock, group)?;
            }
            return Ok(());
        }
        tracing::warn!(paths = ?paths_of(batch), "git refused a commit");
        for entry in batch {
            self.journal.answer_and_hold(entry, &Receipt::Queued(cause.to_owned()));
        }
        Ok(())
    }

    /// Removes from the outbox each entry whose paths have no uncommitted edits, for use while commits are left to
    /// obsidian-git. The entry is remembered as unattributed, since the plugin's commit lacks its trailer.
    pub(super) fn clear_entries_committed_by_others(&self) -> Result<()> {
        let entries = self.journal.outbox_entries();
        let status = self.repo.status(&paths_of(&entries), self.deadline)?;
        let Some(head) = self.repo.head(self.deadline) else { return Ok(()) };
        let is_dirty = |path: &String| {
            status
                .iter()
                .any(|(listed_path, state)| listed_path == path && *state != git::FileStatus::Ignored)
        };
        for entry in &entries {
            if !entry.record.paths.iter().any(is_dirty) {
                self.journal.keep_unattributed(entry);
                self.journal.answer_and_remove(entry, &Receipt::Committed(head.clone()));
            }
        }
        Ok(())
    }
}

/// Why git excluded the change `entry` from the commit with `outcome`, or `None` if the change counts as committed. A
/// change to several files counts as committed if at least one of its files was committed.
fn exclusion_reason<'a>(entry: &OutboxEntry, outcome: &'a CommitOutcome) -> Option<&'a ExclusionReason> {
    let reason_for = |path: &String| {
        outcome.excluded.iter().find(|(excluded_path, _)| excluded_path == path).map(|(_, reason)| reason)
    };
    let paths = &entry.record.paths;
    let moves_one_file = entry.record.is_move
        && entry
            .record
            .attribution
            .as_ref()
            .is_none_or(|change| change.action == Action::Move && change.folders.is_empty());
    if moves_one_file {
        // The paths of a move start with the old path and the new path. Only the new path counts.
        return reason_for(paths.get(1)?);
    }
    let are_all_excluded = paths.iter().all(|path| reason_for(path).is_some());
    if are_all_excluded { reason_for(paths.first()?) } else { None }
}

/// The paths of all the entries in `batch`, sorted and without duplicates.
fn paths_of(batch: &[OutboxEntry]) -> Vec<String> {
    let paths: BTreeSet<_> = batch.iter().flat_map(|entry| &entry.record.paths).collect();
    paths.into_iter().cloned().collect()
}

/// The commit message for `batch`. If the entries have different messages, the body lists them all. The subject is then
/// the last move's subject or, if there is no move, the number of changes.
fn commit_message(batch: &[OutboxEntry]) -> String {
    let mut messages: Vec<_> = batch.iter().map(|entry| entry.record.message.as_str()).collect();
    messages.sort_unstable();
    messages.dedup();
    if let [message] = messages.as_slice() {
        return (*message).to_owned();
    }
    let subject = match batch.iter().rfind(|entry| entry.record.is_move) {
        Some(last_move) => last_move.record.message.lines().next().unwrap_or_default().to_owned(),
        None => format!("vault: {} changes", batch.len()),
    };
    format!("{subject}\n\n{}", messages.join("\n"))
}
