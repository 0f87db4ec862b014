//! Carries out the steps of an intent.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::WriteLock;
use super::folder_contents::carry_empty_folders;
use super::intent::{StagedFile, Step, digest};
use super::journal::OpenIntent;
use super::lock::ATTEMPTS;
use super::swap::{self, SwapOutcome};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::platform::files::{self, Stamp};
use crate::text::fold_name;
use crate::vault::Note;

/// How a note came to agree with its change set.
enum Followed {
    Changed,
    /// An editor's save had left nothing to change.
    Already,
}

impl WriteLock<'_> {
    /// Tries one step once.
    pub(super) fn land(&self, step: &Step) -> Result<SwapOutcome> {
        // `.hive/` can arrive with a synced folder, so an intent's paths are checked like a caller's.
        let place = self.vault.real_place(step.path())?;
        if matches!(step, Step::Put { .. } | Step::Remove { .. }) {
            place.check_may_hold_links()?;
        }
        let target = place.absolute();
        let holds = |wanted: &str, file: &Path| {
            Note::read_file(file).is_ok_and(|(note, _)| digest(&note.bytes) == wanted)
        };
        let swapped = match step {
            Step::Put { before: None, staged, .. } => swap::create(&self.journal.slot(&staged.slot), target),
            Step::Put { before: Some(before), staged, .. } => {
                swap::replace(&self.journal.slot(&staged.slot), target, |file| holds(before, file))
            }
            Step::Remove { before, slot, .. } => {
                swap::remove(&self.journal.slot(slot), target, |file| holds(before, file))
            }
            Step::Move { from, to, .. } => return self.rename(from, to).map(|()| SwapOutcome::Done),
            Step::MoveFolder { from, .. } => {
                carry_empty_folders(self.vault, &self.vault.real_place(from)?, &place);
                Ok(SwapOutcome::Done)
            }
        };
        swapped.cannot(format!("write {place}"))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let source = self.vault.real_place(from)?;
        let target = self.vault.real_place(to)?;
        // Names match across case, so for a change of case alone `place` has found the note itself.
        let target = target.respelt(crate::vault::file_name(to)).unwrap_or(target);
        let is_respelling = fold_name(from) == fold_name(to) && !files::is_listed(target.absolute());
        let rename = || {
            fs::create_dir_all(target.folder())?;
            if is_respelling {
                files::rename(source.absolute(), target.absolute())
            } else {
                files::rename_new(source.absolute(), target.absolute())
            }
        };
        rename().cannot(format!("move {from} to {to}"))
    }

    /// Lands every step after the first, which has landed. Returns the notes that could not be changed.
    pub(super) fn finish(&self, open: &mut OpenIntent) -> Vec<String> {
        let mut unchanged = Vec::new();
        for index in 0..open.intent.steps.len() {
            if index == 0 || self.has_landed(&open.intent.steps[index]) {
                if !self.journal.watch_by_link(open) {
                    self.tidy_after(&open.intent.steps[index]);
                }
                continue;
            }
            match self.land_despite_editors(open, index) {
                Ok(Followed::Changed) => self.tidy_after(&open.intent.steps[index]),
                Ok(Followed::Already) => self.release_unlanded(&open.intent.steps[index]),
                Err(error) => {
                    let path = open.intent.steps[index].path().to_owned();
                    tracing::warn!(?path, error = ?error.kind, "a note did not follow its change set");
                    unchanged.push(path);
                    self.release_unlanded(&open.intent.steps[index]);
                }
            }
            fail_point::reach("followed");
        }
        let folders: BTreeSet<_> =
            open.intent.steps.iter().map(|step| crate::vault::folder_of(step.path())).collect();
        for folder in folders {
            files::sync_folder(&self.vault.root.join(folder));
        }
        unchanged
    }

    /// Lands a step that can no longer be called off, working it out again whenever its note has changed.
    fn land_despite_editors(&self, open: &mut OpenIntent, index: usize) -> Result<Followed> {
        for _ in 0..ATTEMPTS {
            let step = open.intent.steps[index].clone();
            if self.land(&step)? == SwapOutcome::Done {
                return Ok(Followed::Changed);
            }
            let Step::Put { path, rework: Some(rework), .. } = &step else { break };
            let path = self.vault.real_place(path)?;
            let Some(old) = path.read_when_saved()? else { break };
            let new = rework.apply(&path, &old)?;
            // An empty note is in the middle of a save, and what it will hold is unknown.
            if old.bytes.is_empty() {
                break;
            }
            if new == old {
                return Ok(Followed::Already);
            }
            open.intent.steps[index] =
                self.prepare_put(&path, &path, Some(&old), &new, Some(rework.clone()), &mut Vec::new())?;
            if let Err(error) = self.journal.open_intent(open) {
                self.release_unlanded(&std::mem::replace(&mut open.intent.steps[index], step));
                return Err(error);
            }
            self.release_unlanded(&step);
        }
        Err(Error::failed("Another program changed the note.", ""))
    }

    /// Whether `step` has happened, however its note has changed since.
    pub(super) fn has_landed(&self, step: &Step) -> bool {
        let root = &self.vault.root;
        match step {
            Step::Put { staged, .. } => !self.is_still_staged(staged),
            Step::Remove { path, slot, .. } => {
                self.journal.slot(slot).exists() || root.join(path).symlink_metadata().is_err()
            }
            Step::Move { from, to, inode } => {
                let is_same_file = *inode != 0 && inode_of(&root.join(to)) == Some(*inode);
                // Only exact names count where the move changes case alone.
                let is_respelling = fold_name(from) == fold_name(to);
                let is_there = |path: &str| {
                    let file = root.join(path);
                    if is_respelling { files::is_listed(&file) } else { file.symlink_metadata().is_ok() }
                };
                is_there(to) && (is_same_file || !is_there(from))
            }
            Step::MoveFolder { .. } => false,
        }
    }

    /// Whether the slot still holds the new file. Its inode or its digest is enough to tell: an editor may have
    /// written into it, which changes the digest, or the vault may have been copied, which changes the inode.
    fn is_still_staged(&self, staged: &StagedFile) -> bool {
        let slot = self.journal.slot(&staged.slot);
        (staged.inode != 0 && inode_of(&slot) == Some(staged.inode))
            || fs::read(slot).is_ok_and(|bytes| digest(&bytes) == staged.digest)
    }

    /// Has the file that a step took out watched for late saves, or displaced text follow a move.
    pub(super) fn tidy_after(&self, landed: &Step) {
        match landed {
            Step::Put { before: None, .. } | Step::MoveFolder { .. } => {}
            Step::Put { path, before: Some(before), staged: StagedFile { slot, .. }, .. }
            | Step::Remove { path, before, slot } => self.journal.watch(slot, path, before, &self.displaced),
            Step::Move { from, to, .. } => self.displaced.follow_move(from, to),
        }
    }

    /// An editor may have opened a staged file while it was swapped in for a moment, so it is watched, not removed.
    pub(super) fn release_unlanded(&self, step: &Step) {
        match step {
            Step::Put { path, staged, .. } => {
                self.journal.watch(&staged.slot, path, &staged.digest, &self.displaced)
            }
            Step::Remove { path, before, slot } => self.journal.watch(slot, path, before, &self.displaced),
            Step::Move { .. } | Step::MoveFolder { .. } => {}
        }
    }

    /// Calls off an intent whose first step has not landed.
    pub(super) fn cancel(&self, open: &OpenIntent) -> Result<()> {
        // The intent goes first: without its staged files, it would read as a change that landed.
        self.journal.cancel_intent(open).cannot("cancel an interrupted change")?;
        for step in &open.intent.steps {
            self.release_unlanded(step);
        }
        Ok(())
    }
}

fn inode_of(file: &Path) -> Option<u64> {
    file.metadata().ok().map(|metadata| Stamp::of(&metadata).inode)
}
