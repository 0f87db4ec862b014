//! Applies the steps of an intent to the vault's files, and tells which steps are applied already.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::WriteLock;
use super::folder_contents::move_empty_folders;
use super::intent::{StagedFile, Step, digest};
use super::journal::OpenIntent;
use super::lock::EDITOR_CONFLICT_ATTEMPTS;
use super::staging::PreparedSteps;
use super::swap::{self, SwapOutcome};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::platform::files::{self, Stamp};
use crate::text::fold_name;
use crate::vault::Note;

/// How a step after the first one ended, if it did not fail.
enum StepOutcome {
    Applied,
    /// An editor's save had left nothing to change.
    NotNeeded,
}

impl WriteLock<'_> {
    /// Tries once to apply `step`. The outcome is a conflict if the note is not as the step expects it.
    pub(super) fn try_step(&self, step: &Step) -> Result<SwapOutcome> {
        // `.hive/` can arrive with a synced folder, so an intent's paths are checked like a caller's.
        let path = self.vault.resolve_as_spelt(step.path())?;
        if matches!(step, Step::Put { .. } | Step::Remove { .. }) {
            path.check_is_deletable()?;
        }
        let target = path.absolute();
        let outcome = match step {
            Step::Put { before: None, staged, .. } => {
                swap::create(&self.journal.slot_path(&staged.slot), target)
            }
            Step::Put { before: Some(before), staged, .. } => {
                swap::replace(&self.journal.slot_path(&staged.slot), target, |file| has_digest(file, before))
            }
            Step::Remove { before, slot, .. } => {
                swap::remove(&self.journal.slot_path(slot), target, |file| has_digest(file, before))
            }
            Step::Move { from, to, .. } => {
                self.move_file(from, to)?;
                Ok(SwapOutcome::Done)
            }
            Step::MoveFolder { from, .. } => {
                move_empty_folders(self.vault, &self.vault.resolve_as_spelt(from)?, &path);
                Ok(SwapOutcome::Done)
            }
        };
        outcome.cannot(format!("write {path}"))
    }

    /// Renames the file at `from` to `to`, creating the folders above `to`. Never overwrites another file.
    fn move_file(&self, from: &str, to: &str) -> Result<()> {
        let source = self.vault.resolve_as_spelt(from)?;
        let target = self.vault.resolve_as_spelt(to)?;
        // On a disk that ignores case, a `target` that differs only in case may have resolved to the old spelling.
        let target = target.with_equivalent_name(crate::vault::file_name(to)).unwrap_or(target);
        let changes_only_case = fold_name(from) == fold_name(to) && !files::has_exact_name(target.absolute());
        let rename = || {
            fs::create_dir_all(target.folder())?;
            if changes_only_case {
                files::rename(source.absolute(), target.absolute())
            } else {
                files::rename_no_replace(source.absolute(), target.absolute())
            }
        };
        rename().cannot(format!("move {from} to {to}"))
    }

    /// Applies every outstanding step of an intent whose first step is applied, and syncs the folders to disk.
    /// Returns the paths of the notes that could not be changed.
    pub(super) fn apply_remaining_steps(&self, open: &mut OpenIntent) -> Vec<String> {
        let mut failed_paths = Vec::new();
        for index in 0..open.intent.steps.len() {
            if index == 0 || self.is_step_applied(&open.intent.steps[index]) {
                // For an intent that replaces a single note, a hard link is a cheaper form of the same cleanup.
                if !self.journal.watch_by_hard_link(open) {
                    self.clean_up_applied_step(&open.intent.steps[index]);
                }
                continue;
            }
            let outcome = self.apply_step_with_retries(open, index);
            let step = &open.intent.steps[index];
            match outcome {
                Ok(StepOutcome::Applied) => self.clean_up_applied_step(step),
                Ok(StepOutcome::NotNeeded) => self.clean_up_unapplied_step(step),
                Err(error) => {
                    let path = step.path().to_owned();
                    tracing::warn!(?path, error = ?error.kind, "a note did not follow its change set");
                    failed_paths.push(path);
                    self.clean_up_unapplied_step(step);
                }
            }
            fail_point::reach("followed");
        }
        let folders: BTreeSet<_> =
            open.intent.steps.iter().map(|step| crate::vault::folder_of(step.path())).collect();
        for folder in folders {
            files::sync_folder(&self.vault.root.join(folder));
        }
        failed_paths
    }

    /// Applies the step at `index` of an intent that cannot be cancelled any more. If an editor has changed the note
    /// and the step has a repeatable edit, the step is recomputed from the note's new text, stored in the intent and
    /// tried again. Any other conflict is an error.
    fn apply_step_with_retries(&self, open: &mut OpenIntent, index: usize) -> Result<StepOutcome> {
        for _ in 0..EDITOR_CONFLICT_ATTEMPTS {
            let tried_step = open.intent.steps[index].clone();
            if self.try_step(&tried_step)? == SwapOutcome::Done {
                return Ok(StepOutcome::Applied);
            }
            let Step::Put { path, rework: Some(edit), .. } = &tried_step else { break };
            let path = self.vault.resolve_as_spelt(path)?;
            let Some(old) = path.read_when_saved()? else { break };
            let new = edit.apply(&path, &old)?;
            // An empty note is in the middle of a save, and what it will hold is unknown.
            if old.bytes.is_empty() {
                break;
            }
            if new == old {
                return Ok(StepOutcome::NotNeeded);
            }
            let mut prepared = PreparedSteps::default();
            open.intent.steps[index] =
                self.prepare_put(&path, &path, Some(&old), &new, Some(edit.clone()), &mut prepared)?;
            let synced = prepared.sync_staged_files();
            if let Err(error) = synced.and_then(|()| self.journal.store_intent(open)) {
                // The stored intent still has the tried step, so the intent in memory goes back to that step too.
                let recomputed_step = std::mem::replace(&mut open.intent.steps[index], tried_step);
                self.clean_up_unapplied_step(&recomputed_step);
                return Err(error);
            }
            self.clean_up_unapplied_step(&tried_step);
        }
        Err(Error::failed("Another program changed the note.", ""))
    }

    /// Whether the files on disk show that `step` was applied, however its note has changed since.
    pub(super) fn is_step_applied(&self, step: &Step) -> bool {
        match step {
            Step::Put { staged, .. } => !self.is_still_staged(staged),
            Step::Remove { path, slot, .. } => {
                self.journal.slot_path(slot).exists()
                    || self.vault.root.join(path).symlink_metadata().is_err()
            }
            Step::Move { from, to, inode } => self.is_move_applied(from, to, *inode),
            // Moving empty folders twice does no harm, so that step is always repeated.
            Step::MoveFolder { .. } => false,
        }
    }

    /// Whether the file with `inode` (0 if unknown) has been renamed from `from` to `to`. `to` must exist, and either
    /// have that inode or be the only one of the two paths that exists.
    fn is_move_applied(&self, from: &str, to: &str, inode: u64) -> bool {
        let root = &self.vault.root;
        let target_has_inode = inode != 0 && inode_of(&root.join(to)) == Some(inode);
        // If the move changes only the case, both names may open the file, so only the exact spelling counts.
        let changes_only_case = fold_name(from) == fold_name(to);
        let exists = |path: &str| {
            let file = root.join(path);
            if changes_only_case { files::has_exact_name(&file) } else { file.symlink_metadata().is_ok() }
        };
        exists(to) && (target_has_inode || !exists(from))
    }

    /// Whether the slot still holds the staged file. A match of either the inode or the digest is enough:
    /// an editor may have written into the file, which changes the digest, or the vault may have been
    /// copied, which changes the inode.
    fn is_still_staged(&self, staged: &StagedFile) -> bool {
        let slot = self.journal.slot_path(&staged.slot);
        (staged.inode != 0 && inode_of(&slot) == Some(staged.inode))
            || fs::read(slot).is_ok_and(|bytes| digest(&bytes) == staged.digest)
    }

    /// After `step` is applied: watches the file that it replaced or removed for late saves by an editor, or moves the
    /// displaced versions of a renamed note to the new path.
    pub(super) fn clean_up_applied_step(&self, step: &Step) {
        match step {
            Step::Put { before: None, .. } | Step::MoveFolder { .. } => {}
            Step::Put { path, before: Some(before), staged, .. } => {
                self.journal.watch_slot(&staged.slot, path, before, &self.displaced)
            }
            Step::Remove { path, before, slot } => {
                self.journal.watch_slot(slot, path, before, &self.displaced)
            }
            Step::Move { from, to, .. } => self.displaced.move_versions(from, to),
        }
    }

    /// Releases the slot of a step that will not be applied. An editor may have opened the staged file while it was
    /// swapped in for a moment, so the slot is watched for late saves instead of being deleted.
    pub(super) fn clean_up_unapplied_step(&self, step: &Step) {
        match step {
            Step::Put { path, staged, .. } => {
                self.journal.watch_slot(&staged.slot, path, &staged.digest, &self.displaced)
            }
            Step::Remove { path, before, slot } => {
                self.journal.watch_slot(slot, path, before, &self.displaced)
            }
            Step::Move { .. } | Step::MoveFolder { .. } => {}
        }
    }

    /// Cancels an intent whose first step is not applied, and releases its slots.
    pub(super) fn cancel_change_set(&self, open: &OpenIntent) -> Result<()> {
        // The intent is removed first: without its staged files, it would look like a change that was applied.
        self.journal.remove_intent(open).cannot("cancel an interrupted change")?;
        for step in &open.intent.steps {
            self.clean_up_unapplied_step(step);
        }
        Ok(())
    }
}

/// Whether `file` can be read as a note whose bytes have the digest `expected`.
fn has_digest(file: &Path, expected: &str) -> bool {
    Note::read_file(file).is_ok_and(|(note, _)| digest(&note.bytes) == expected)
}

fn inode_of(file: &Path) -> Option<u64> {
    file.metadata().ok().map(|metadata| Stamp::from_metadata(&metadata).inode)
}
