//! One commit for every change in the outbox.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use super::status::Receipt;
use super::{COMMITTED_LATELY, Committer};
use crate::error::{Kind, Result};
use crate::fail_point;
use crate::git::{self, CommitLock};
use crate::vault::write::journal::Pending;

impl Committer<'_> {
    /// An error leaves the changes waiting; a refusal by git is each change's own receipt.
    pub(super) fn commit_outbox(&self, commit_lock: &CommitLock, retry_held: bool) -> Result<()> {
        self.repo.check_ready()?;
        self.settle(commit_lock)?;
        let waiting = self.journal.pending();
        match self.commit_in_batches(commit_lock, &waiting, retry_held) {
            // Trying the notes one by one would only run the signer again for each.
            Err(error) if error.kind == Kind::Uncommittable => {
                for pending in waiting.iter().filter(|pending| self.journal.is_waiting(&pending.ticket)) {
                    self.journal.answer(pending, &Receipt::Queued(error.cause.clone()), true);
                }
                Ok(())
            }
            result => result,
        }
    }

    fn commit_in_batches(
        &self,
        commit_lock: &CommitLock,
        waiting: &[Pending],
        retry_held: bool,
    ) -> Result<()> {
        let (held, fresh): (Vec<_>, Vec<_>) = waiting.iter().cloned().partition(|pending| pending.held);
        // History follows a move by its commit's subject, so each move ends a batch.
        for batch in fresh.split_inclusive(is_move) {
            self.commit_batch(commit_lock, batch)?;
        }
        if retry_held && !held.is_empty() { self.commit_batch(commit_lock, &held) } else { Ok(()) }
    }

    fn commit_batch(&self, commit_lock: &CommitLock, batch: &[Pending]) -> Result<()> {
        fail_point::reach("commit-begun");
        let started = std::time::Instant::now();
        let attempt =
            match self.repo.commit_paths(&paths_of(batch), &self.options(commit_lock, &message_of(batch))) {
                Ok(attempt) => attempt,
                Err(error) if matches!(error.kind, Kind::Busy | Kind::Expired) => {
                    // A change that has used up a whole deadline, as on a hung filter, must not
                    // do so for every later writer.
                    let stuck = batch.iter().filter(|pending| {
                        error.kind == Kind::Expired
                            && pending.age + started.elapsed() >= self.config.tool_timeout * 9 / 10
                    });
                    stuck.for_each(|pending| {
                        self.journal.answer(
                            pending,
                            &Receipt::Queued("git did not finish in time".to_owned()),
                            true,
                        )
                    });
                    return Err(error);
                }
                Err(error) if error.kind == Kind::Uncommittable => return Err(error),
                Err(error) => return self.isolate(commit_lock, batch, &error.cause),
            };
        fail_point::reach("commit-made");
        COMMITTED_LATELY.store(true, Ordering::Relaxed);
        for pending in batch {
            // Of a move, it is the new name that counts.
            let note = pending.record.paths.get(1).or(pending.record.paths.first());
            let receipt =
                match (attempt.left_out.iter().find(|(path, _)| Some(path) == note), &attempt.commit) {
                    (Some((_, left_out)), _) => Receipt::Skipped(left_out.reason().to_owned()),
                    (None, Some(id)) => Receipt::Committed(id.shortened()),
                    (None, None) => Receipt::Skipped("there was nothing to commit".to_owned()),
                };
            self.journal.answer(pending, &receipt, false);
            fail_point::reach("commit-answered");
        }
        Ok(())
    }

    /// Tries a refused batch note by note, so that one bad path holds back no other.
    fn isolate(&self, commit_lock: &CommitLock, batch: &[Pending], cause: &str) -> Result<()> {
        self.repo.check_ready()?;
        let mut by_note = batch.to_vec();
        by_note.sort_by(|a, b| a.record.paths.cmp(&b.record.paths));
        let groups: Vec<_> = by_note.chunk_by(|a, b| a.record.paths == b.record.paths).collect();
        if groups.len() > 1 {
            return groups.into_iter().try_for_each(|group| self.commit_batch(commit_lock, group));
        }
        tracing::warn!(paths = ?paths_of(batch), "git refused a commit");
        batch
            .iter()
            .for_each(|pending| self.journal.answer(pending, &Receipt::Queued(cause.to_owned()), true));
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
            self.journal.answer(pending, &Receipt::Committed(head.shortened()), false);
        }
        Ok(())
    }
}

fn is_move(pending: &Pending) -> bool {
    pending.record.is_move()
}

fn paths_of(batch: &[Pending]) -> Vec<String> {
    batch
        .iter()
        .flat_map(|pending| &pending.record.paths)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .cloned()
        .collect()
}

fn message_of(batch: &[Pending]) -> String {
    let mut subjects: Vec<_> = batch.iter().map(|pending| pending.record.message.as_str()).collect();
    subjects.sort_unstable();
    subjects.dedup();
    match subjects.as_slice() {
        [only] => (*only).to_owned(),
        _ => {
            let subject = batch
                .iter()
                .rfind(|pending| is_move(pending))
                .map_or(format!("vault: {} changes", batch.len()), |moved| moved.record.message.clone());
            format!("{subject}\n\n{}", subjects.join("\n"))
        }
    }
}
