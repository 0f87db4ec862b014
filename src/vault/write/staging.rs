//! Turns a change set into steps: checks each note, keeps what it displaces, and writes its new bytes to a slot.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::PathBuf;

use super::change_set::{Change, RepeatableEdit};
use super::intent::{StagedFile, Step, digest};
use super::moving::relink_error;
use super::{WriteLock, check_size};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::fail_point;
use crate::platform::attributes;
use crate::platform::files::{self, Stamp};
use crate::vault::{Note, NotePath};

/// The most staged files that are kept open until they are synced. macOS allows a process 256 open files.
const MAX_UNSYNCED_FILES: usize = 64;

/// Steps that are ready to be applied.
#[derive(Default)]
pub(super) struct PreparedSteps {
    pub steps: Vec<Step>,
    /// The files in which the text that the steps displace was saved.
    pub displaced_copies: Vec<PathBuf>,
    /// The staged files that may not be on the disk yet. They stay open, since a network disk can report a failed write
    /// only to the handle that made it.
    unsynced_files: Vec<File>,
}

/// The permissions that a staged file gets.
enum StagedPermissions<'a> {
    Default,
    /// The permissions of the file at this path, which the staged file replaces.
    CopiedFrom(&'a NotePath),
    Mode(u32),
}

impl WriteLock<'_> {
    /// Turns `changes` into steps. This does everything that can refuse a change, and touches no note yet.
    pub(super) fn prepare(&self, changes: &[Change]) -> Result<PreparedSteps> {
        let mut prepared = PreparedSteps::default();
        let mut moved_from = HashMap::new();
        for change in changes {
            // A note that an earlier change of the set moves is still under its old name.
            let current_path = moved_from.get(change.path().as_str()).copied().unwrap_or(change.path());
            if let Err(error) = self.prepare_change(change, current_path, &mut prepared) {
                self.discard_prepared(&prepared);
                // A private note is only ever changed to update its links, and its error must not reveal its name.
                let is_link_update = change.is_relink() || self.vault.is_private(current_path.as_str());
                if is_link_update && error.kind != ErrorKind::Expired {
                    return Err(relink_error(self.vault, current_path, error));
                }
                return Err(error);
            }
            if let Change::Move { from, to } = change {
                moved_from.insert(to.as_str(), from);
            }
        }
        prepared.sync_staged_files().inspect_err(|_| self.discard_prepared(&prepared))?;
        Ok(prepared)
    }

    /// Deletes the staged files and displaced copies of steps for which no intent was stored.
    pub(super) fn discard_prepared(&self, prepared: &PreparedSteps) {
        for step in &prepared.steps {
            if let Step::Put { staged, .. } = step {
                let _ = fs::remove_file(self.journal.slot_path(&staged.slot));
            }
        }
        prepared.remove_displaced_copies();
    }

    /// Checks `change` and adds its step to `prepared`. `current_path` is where the note is before any step is applied.
    fn prepare_change(
        &self,
        change: &Change,
        current_path: &NotePath,
        prepared: &mut PreparedSteps,
    ) -> Result<()> {
        self.deadline.check()?;
        self.check_target_path(change)?;
        if prepared.unsynced_files.len() >= MAX_UNSYNCED_FILES {
            prepared.sync_staged_files()?;
        }
        let step = match change {
            // There is nothing to write, but the intent is stored all the same, for its key and its commit.
            Change::Put { old, new, .. } if old.as_ref() == Some(new) => return Ok(()),
            Change::Put { path, old, new, repeatable_edit } => {
                self.prepare_put(path, current_path, old.as_ref(), new, repeatable_edit.clone(), prepared)?
            }
            Change::Recreate { path, new } => self.prepare_revive(path, new, prepared)?,
            Change::Remove { path, old } => self.prepare_remove(path, old, &mut prepared.displaced_copies)?,
            Change::Move { from, to } => {
                let (_, metadata) = files::open_regular(from.absolute()).cannot(format!("move {from}"))?;
                Step::Move {
                    from: from.to_string(),
                    to: to.to_string(),
                    inode: Stamp::from_metadata(&metadata).inode,
                }
            }
            Change::MoveFolder { from, to } => {
                Step::MoveFolder { from: from.to_string(), to: to.to_string() }
            }
        };
        prepared.steps.push(step);
        Ok(())
    }

    /// Refuses `change` if its kind of change is not allowed at its path.
    fn check_target_path(&self, change: &Change) -> Result<()> {
        match change {
            Change::Move { to, .. } | Change::MoveFolder { to, .. } => to.check_is_not_private()?,
            Change::Put { path, repeatable_edit: Some(_), .. } => path.check_may_hold_links()?,
            _ => change.path().check_is_deletable()?,
        }
        if matches!(change, Change::Put { old: None, .. } | Change::Move { .. }) {
            self.check_is_free_in_git(change.path())?;
        }
        Ok(())
    }

    /// Refuses a new note at a path that git has but a sparse checkout keeps off the disk. Its commit would overwrite
    /// the file in git.
    fn check_is_free_in_git(&self, path: &NotePath) -> Result<()> {
        let Some(repo) = self.journal.repo() else { return Ok(()) };
        if repo.is_outside_checkout(path.as_str(), self.deadline)? {
            return Err(Error::refused(
                format!("{path} already exists in git, outside this sparse checkout."),
                "Ask the user to add its folder with `git sparse-checkout add`, or choose another path.",
            ));
        }
        Ok(())
    }

    /// Backs up `old`, writes `new` to a slot, and returns the step that puts `new` at `path`. `current_path` is where
    /// the note is now, which differs if an earlier step moves it. `rework` recomputes `new` if an editor saves the
    /// note meanwhile. The backup and the staged file are added to `prepared`.
    pub(super) fn prepare_put(
        &self,
        path: &NotePath,
        current_path: &NotePath,
        old: Option<&Note>,
        new: &Note,
        rework: Option<RepeatableEdit>,
        prepared: &mut PreparedSteps,
    ) -> Result<Step> {
        check_size(path, new.bytes.len())?;
        let mut permissions = StagedPermissions::Default;
        if let Some(old) = old {
            check_is_writable(current_path)?;
            permissions = StagedPermissions::CopiedFrom(current_path);
            let repo = self.journal.repo();
            let copy = self.displaced.keep_unless_in_git(
                repo,
                current_path.as_str(),
                old,
                Some(new),
                self.deadline,
            )?;
            prepared.displaced_copies.extend(copy);
            fail_point::reach("displaced-kept");
        }
        let staged = self.stage(path, new, permissions, prepared).cannot(format!("write {path}"))?;
        Ok(Step::Put { path: path.to_string(), before: old.map(|old| digest(&old.bytes)), staged, rework })
    }

    /// Stages `new` with the mode that the deleted note at `path` had, and returns the step that recreates the note.
    fn prepare_revive(&self, path: &NotePath, new: &Note, prepared: &mut PreparedSteps) -> Result<Step> {
        check_size(path, new.bytes.len())?;
        let permissions = match self.displaced.mode_at_deletion(path.as_str()) {
            Some(mode) => StagedPermissions::Mode(mode),
            None => StagedPermissions::Default,
        };
        let staged = self.stage(path, new, permissions, prepared).cannot(format!("write {path}"))?;
        Ok(Step::Put { path: path.to_string(), before: None, staged, rework: None })
    }

    /// Saves the mode and the text `old` of the note at `path`, and returns the step that removes the note.
    /// The file that saves `old` joins `displaced_copies`.
    fn prepare_remove(
        &self,
        path: &NotePath,
        old: &Note,
        displaced_copies: &mut Vec<PathBuf>,
    ) -> Result<Step> {
        let metadata = check_is_writable(path)?;
        if let Some(mode) = metadata.as_ref().and_then(files::mode_of) {
            self.displaced.keep_mode(path.as_str(), mode);
        }
        let copy = self.displaced.keep_unless_in_git(
            self.journal.repo(),
            path.as_str(),
            old,
            None,
            self.deadline,
        )?;
        displaced_copies.extend(copy);
        fail_point::reach("displaced-kept");
        let slot = self.journal.new_slot_name(path.folder());
        Ok(Step::Remove { path: path.to_string(), before: digest(&old.bytes), slot })
    }

    /// Writes `note` to a new slot from which it can be renamed to `path`, and leaves it to `prepared` to sync. A failure
    /// removes the slot.
    fn stage(
        &self,
        path: &NotePath,
        note: &Note,
        permissions: StagedPermissions,
        prepared: &mut PreparedSteps,
    ) -> io::Result<StagedFile> {
        let slot = self.journal.new_slot_name(path.folder());
        let slot_file = self.journal.slot_path(&slot);
        let mut write = || {
            let mut file = File::create_new(&slot_file)?;
            match &permissions {
                StagedPermissions::Default => {}
                StagedPermissions::CopiedFrom(original) => attributes::inherit(&file, original.absolute())?,
                StagedPermissions::Mode(mode) => files::set_mode(&file, *mode),
            }
            fail_point::write("stage")?;
            file.write_all(&note.bytes)?;
            files::start_writeback(&file);
            let metadata = file.metadata();
            prepared.unsynced_files.push(file);
            metadata
        };
        let metadata = write().inspect_err(|_| drop(fs::remove_file(&slot_file)))?;
        fail_point::reach("staged");
        Ok(StagedFile { slot, digest: digest(&note.bytes), inode: Stamp::from_metadata(&metadata).inode })
    }
}

impl PreparedSteps {
    /// Waits until the staged files are on the disk, and closes them. Many are written before the first is waited for, so
    /// that the disk can take them together.
    pub fn sync_staged_files(&mut self) -> Result<()> {
        for file in self.unsynced_files.drain(..) {
            files::sync(&file).cannot("write the change to the disk")?;
        }
        Ok(())
    }

    /// Deletes the saved copies of the old text, for steps that were not applied and so displaced nothing.
    pub fn remove_displaced_copies(&self) {
        for copy in &self.displaced_copies {
            let _ = fs::remove_file(copy);
        }
    }
}

/// Refuses a note without write permission, which a rename would bypass. Returns the note's metadata, or `None` if
/// the note has just disappeared. That is not an error here, since applying the step notices it.
fn check_is_writable(path: &NotePath) -> Result<Option<Metadata>> {
    let Ok(metadata) = path.absolute().metadata() else { return Ok(None) };
    if metadata.permissions().readonly() {
        return Err(Error::refused(
            format!("Cannot write {path}: the file is read-only."),
            "Ask the user to give it write permission.",
        ));
    }
    // Opening the file, without writing, also tests what the mode bits do not show, such as another owner.
    match File::options().append(true).open(path.absolute()) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io(format!("write {path}"), &error))
        }
        _ => Ok(Some(metadata)),
    }
}
