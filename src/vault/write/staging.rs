//! Turns a change set into steps: checks each note, keeps what it displaces, and writes its new bytes to a slot.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::PathBuf;

use super::change_set::{Change, RepeatableEdit};
use super::intent::{StagedFile, Step, digest};
use super::moving::not_moved;
use super::{WriteLock, check_size};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::platform::attributes;
use crate::platform::files::{self, Stamp};
use crate::vault::{Note, NotePath};

/// Steps that are ready to land, and the copies that were made of the text they displace.
#[derive(Default)]
pub(super) struct PreparedSteps {
    pub steps: Vec<Step>,
    pub kept: Vec<PathBuf>,
}

/// Who may read and write a staged file.
enum Permissions<'a> {
    Default,
    /// As the file that it replaces.
    Like(&'a NotePath),
    Mode(u32),
}

impl WriteLock<'_> {
    /// Does everything that can refuse `changes` before any note is touched.
    pub(super) fn prepare(&self, changes: &[Change]) -> Result<PreparedSteps> {
        let mut prepared = PreparedSteps::default();
        let mut moved_from = HashMap::new();
        for change in changes {
            // A note that an earlier change moves is still under its old name.
            let now_at = moved_from.get(change.path().as_str()).copied().unwrap_or(change.path());
            if let Err(error) = self.prepare_one(change, now_at, &mut prepared) {
                self.discard(&prepared);
                let is_for_links = change.is_relink() || self.vault.is_private(now_at.as_str());
                if !is_for_links || error.kind == crate::error::ErrorKind::Expired {
                    return Err(error);
                }
                return Err(not_moved(self.vault, now_at, error));
            }
            if let Change::Move { from, to } = change {
                moved_from.insert(to.as_str(), from);
            }
        }
        Ok(prepared)
    }

    /// Removes what was prepared for steps that no intent names.
    pub(super) fn discard(&self, prepared: &PreparedSteps) {
        for step in &prepared.steps {
            if let Step::Put { staged, .. } = step {
                let _ = fs::remove_file(self.journal.slot(&staged.slot));
            }
        }
        prepared.forget_kept();
    }

    fn prepare_one(&self, change: &Change, now_at: &NotePath, prepared: &mut PreparedSteps) -> Result<()> {
        self.deadline.check()?;
        match change {
            Change::Move { to, .. } | Change::MoveFolder { to, .. } => to.check_is_open()?,
            Change::Put { path, rework: Some(_), .. } => path.check_may_hold_links()?,
            _ => change.path().check_is_note()?,
        }
        if matches!(change, Change::Put { old: None, .. } | Change::Move { .. }) {
            self.check_is_free_in_git(change.path())?;
        }
        match change {
            // There is nothing to write, but the intent is stored all the same, for its key and its commit.
            Change::Put { old, new, .. } if old.as_ref() == Some(new) => {}
            Change::Put { path, old, new, rework } => {
                let step =
                    self.prepare_put(path, now_at, old.as_ref(), new, rework.clone(), &mut prepared.kept)?;
                prepared.steps.push(step);
            }
            Change::Revive { path, new } => {
                check_size(path, new.bytes.len())?;
                let permissions =
                    self.displaced.mode(path.as_str()).map_or(Permissions::Default, Permissions::Mode);
                let staged = self.stage(path, new, permissions).cannot(format!("write {path}"))?;
                prepared.steps.push(Step::Put { path: path.to_string(), before: None, staged, rework: None });
            }
            Change::Remove { path, old } => {
                if let Some(mode) = check_may_change(path)?.as_ref().and_then(files::mode_of) {
                    self.displaced.keep_mode(path.as_str(), mode);
                }
                prepared.kept.extend(self.displaced.keep(
                    self.journal.repo(),
                    path.as_str(),
                    old,
                    None,
                    self.deadline,
                )?);
                fail_point::reach("displaced-kept");
                let slot = self.journal.new_slot(path.folder());
                prepared.steps.push(Step::Remove {
                    path: path.to_string(),
                    before: digest(&old.bytes),
                    slot,
                });
            }
            Change::Move { from, to } => {
                let (_, metadata) = files::open_regular(from.absolute()).cannot(format!("move {from}"))?;
                let inode = Stamp::of(&metadata).inode;
                prepared.steps.push(Step::Move { from: from.to_string(), to: to.to_string(), inode });
            }
            Change::MoveFolder { from, to } => {
                prepared.steps.push(Step::MoveFolder { from: from.to_string(), to: to.to_string() });
            }
        }
        Ok(())
    }

    /// Refuses a new note where a sparse checkout leaves one off the disk, since its commit would overwrite that.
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

    /// The step that gives the note at `path`, which is at `now_at` until then, the bytes of `new`.
    pub(super) fn prepare_put(
        &self,
        path: &NotePath,
        now_at: &NotePath,
        old: Option<&Note>,
        new: &Note,
        rework: Option<RepeatableEdit>,
        kept: &mut Vec<PathBuf>,
    ) -> Result<Step> {
        check_size(path, new.bytes.len())?;
        let mut permissions = Permissions::Default;
        if let Some(old) = old {
            check_may_change(now_at)?;
            permissions = Permissions::Like(now_at);
            kept.extend(self.displaced.keep(
                self.journal.repo(),
                now_at.as_str(),
                old,
                Some(new),
                self.deadline,
            )?);
            fail_point::reach("displaced-kept");
        }
        let staged = self.stage(path, new, permissions).cannot(format!("write {path}"))?;
        Ok(Step::Put { path: path.to_string(), before: old.map(|old| digest(&old.bytes)), staged, rework })
    }

    /// Writes `note` to a synced file from which it can be renamed to `path`.
    fn stage(&self, path: &NotePath, note: &Note, permissions: Permissions) -> io::Result<StagedFile> {
        let slot = self.journal.new_slot(path.folder());
        let place = self.journal.slot(&slot);
        let write = || {
            let mut file = File::create_new(&place)?;
            match &permissions {
                Permissions::Default => {}
                Permissions::Like(original) => attributes::inherit(&file, original.absolute())?,
                Permissions::Mode(mode) => files::set_mode(&file, *mode),
            }
            fail_point::write("stage")?;
            file.write_all(&note.bytes)?;
            files::sync(&file)?;
            file.metadata()
        };
        let metadata = write().inspect_err(|_| drop(fs::remove_file(&place)))?;
        fail_point::reach("staged");
        Ok(StagedFile { slot, digest: digest(&note.bytes), inode: Stamp::of(&metadata).inode })
    }
}

impl PreparedSteps {
    /// Removes the copies of text that turned out not to be displaced.
    pub fn forget_kept(&self) {
        for copy in &self.kept {
            let _ = fs::remove_file(copy);
        }
    }
}

/// A rename would get past the file's own permissions, so they are asked first. A note that has just
/// gone passes, since the step itself notices that.
fn check_may_change(path: &NotePath) -> Result<Option<Metadata>> {
    let Ok(metadata) = path.absolute().metadata() else { return Ok(None) };
    if metadata.permissions().readonly() {
        return Err(Error::refused(
            format!("Cannot write {path}: the file is read-only."),
            "Ask the user to give it write permission.",
        ));
    }
    match File::options().append(true).open(path.absolute()) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io(format!("write {path}"), &error))
        }
        _ => Ok(Some(metadata)),
    }
}
