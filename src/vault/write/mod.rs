//! The one write path. Every change is a function from the old note to the new, run by [`WriteLock::edit`].
//!
//! A change is staged in a synced temporary file, named in a synced intent, and renamed into place.
//! The temporary file is gone exactly when the change landed, so whoever takes the lock after a
//! crash can tell, however the note has changed since.

mod arrivals;
pub mod displaced;
mod intent;
pub mod journal;
mod moving;

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::displaced::Displaced;
use self::intent::Step;
pub use self::intent::{Key, Record};
use self::journal::{Journal, Ticket};
use super::{MAX_NOTE_BYTES, Note, NotePath, Vault};
use crate::deadline::{Deadline, FileLock};
use crate::error::{Cannot, Error, Kind, Result};
use crate::fail_point;
use crate::markdown::frontmatter::Frontmatter;
use crate::platform::files;

/// How often a change is worked out again when an editor saves the note under it.
const ATTEMPTS: usize = 8;

/// What a change does to its note.
pub enum Effect {
    /// Gives it these bytes.
    Put(Note),
    /// Gives it bytes that it had before, under a name that was good enough then.
    PutBack(Note),
    /// Deletes it.
    Remove,
}

impl Effect {
    fn note(&self) -> Option<&Note> {
        match self {
            Self::Put(note) | Self::PutBack(note) => Some(note),
            Self::Remove => None,
        }
    }
}

/// A change, worked out from the note as it is.
pub struct Edit {
    /// What happens to the note.
    pub effect: Effect,
    /// The commit's subject.
    pub message: String,
    /// What the caller is told, now and when it repeats its key.
    pub reply: String,
}

/// What a call asks of any change.
#[derive(Clone, Debug)]
pub struct Terms {
    /// Whether it is to be committed.
    pub commit: bool,
    /// Its idempotency key.
    pub key: Option<Key>,
}

/// A change that is on disk.
pub struct Applied {
    /// What the caller is told.
    pub reply: String,
    /// Its place in the outbox, if a commit is owed.
    pub ticket: Option<Ticket>,
}

/// The right to change notes, held by one process at a time.
pub struct WriteLock<'a> {
    _lock: FileLock,
    vault: &'a Vault,
    journal: &'a Journal,
    deadline: &'a Deadline,
}

impl<'a> WriteLock<'a> {
    /// Waits for the lock, then settles whatever a killed process left open.
    pub fn take(
        vault: &'a Vault,
        journal: &'a Journal,
        patience: Duration,
        deadline: &'a Deadline,
    ) -> Result<Self> {
        journal.create()?;
        let lock = Self {
            _lock: FileLock::take(journal.lock_file(), "write", patience, deadline)?,
            vault,
            journal,
            deadline,
        };
        lock.settle()?;
        Ok(lock)
    }

    /// The earlier change with the same key, if there was one. Its commit is
    /// queued again in case it is missing.
    pub fn repeat(&self, terms: &Terms) -> Result<Option<Applied>> {
        let Some(key) = &terms.key else { return Ok(None) };
        let Some(record) = self.journal.recall(key)? else { return Ok(None) };
        if record.key.as_ref() != Some(key) {
            return Err(Error::refused(
                "This idempotency_key was already used for a different change.",
                "Use a new key for each change.",
            ));
        }
        let reply = format!("{}\n(Already applied under this idempotency_key; not repeated.)", record.reply);
        // Once the change is committed, later edits to its note are someone else's to commit.
        let now = || {
            Some(intent::digest(&Note::read_file(&self.vault.root.join(record.paths.first()?)).ok()?.0.bytes))
        };
        let is_owed = !record.commit
            || self.journal.pending().iter().any(|pending| pending.record.key == record.key)
            || (!record.is_move() && now() == record.result);
        let paths = if is_owed { record.paths.clone() } else { Vec::new() };
        Ok(Some(Applied {
            reply,
            ticket: self.journal.enqueue(&Record { commit: terms.commit, paths, ..record })?,
        }))
    }

    /// Applies what `work_out` makes of the note at `path`. It runs again if the note changes meanwhile.
    pub fn edit(
        &self,
        path: &NotePath,
        terms: &Terms,
        displaced: &Displaced,
        mut work_out: impl FnMut(Option<&Note>) -> Result<Edit>,
    ) -> Result<Applied> {
        path.check_is_note()?;
        for _ in 0..ATTEMPTS {
            self.deadline.check()?;
            let (old, metadata) = Note::read_with_metadata(path)?.unzip();
            let Edit { effect, message, reply } = work_out(old.as_ref())?;
            let mut record = Record {
                paths: vec![path.to_string()],
                message,
                reply,
                commit: terms.commit,
                key: terms.key.clone(),
                step: Step::None,
                result: effect.note().map(|note| intent::digest(&note.bytes)),
            };
            let new = effect.note();
            if new.map(|note| &note.bytes) == old.as_ref().map(|note| &note.bytes) {
                // Nothing to write, though the key is spent and a commit may still be owed.
                self.journal.open_intent(&record)?;
                return Ok(self.conclude(record));
            }
            match (&metadata, &effect) {
                (Some(metadata), _) => check_may_change(path, metadata)?,
                (None, Effect::Put(_)) => path.check_new_names()?,
                (None, _) => {}
            }
            check_size(path, new.map_or(0, |new| new.bytes.len()))?;
            if let Some(old) = &old {
                displaced.keep(self.journal.repo(), path, old, new)?;
                fail_point::reach("displaced-kept");
            }
            if self.land(path, old.as_ref().zip(metadata.as_ref()), new, &mut record)? {
                // Aborting a rebase erases what is not committed, and we cannot commit during one.
                if let Some(new) = new
                    .filter(|_| self.journal.repo().is_some_and(|repo| repo.unfinished_operation().is_some()))
                {
                    let _ = displaced.keep(None, path, new, None);
                }
                return Ok(self.conclude(record));
            }
        }
        Err(Error::new(
            Kind::Busy,
            format!("Another program keeps changing {path}."),
            "Nothing changed; try again.",
        ))
    }

    /// Stages, records and renames. False if the note is no longer `old`.
    fn land(
        &self,
        path: &NotePath,
        old: Option<(&Note, &Metadata)>,
        new: Option<&Note>,
        record: &mut Record,
    ) -> Result<bool> {
        let (action, target) = (format!("write {path}"), path.absolute());
        let folder = path.folder();
        let staged = new
            .map(|new| self.stage(folder, new, old.map(|(_, metadata)| metadata)))
            .transpose()
            .cannot(&action)?;
        record.step =
            staged.as_ref().map_or(Step::Remove, |staged| Step::Put { staged: self.journal.name_of(staged) });
        let attempt = || {
            self.journal.open_intent(record)?;
            fail_point::reach("intent-recorded");
            if Note::read(path)?.map(|note| note.bytes).as_ref() != old.map(|(note, _)| &note.bytes) {
                return Ok(false);
            }
            self.deadline.begin_change()?;
            let renamed = match (&staged, old) {
                (Some(staged), Some(_)) => fs::rename(staged, target),
                (Some(staged), None) => {
                    fs::create_dir_all(folder).and_then(|()| files::rename_new(staged, target))
                }
                (None, _) => fs::remove_file(target),
            };
            match renamed.inspect_err(|_| self.deadline.abandon_change()) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && target.exists() => Ok(false),
                renamed => renamed.map(|()| true).cannot(&action),
            }
        };
        let landed = attempt();
        if matches!(landed, Ok(true)) {
            fail_point::reach("renamed");
            files::sync_folder(folder);
        } else {
            self.give_up(staged.as_slice());
        }
        landed
    }

    /// Writes `note` to a synced temporary file from which it can be renamed into `folder`.
    fn stage(&self, folder: &Path, note: &Note, original: Option<&Metadata>) -> io::Result<PathBuf> {
        let staged = self.journal.staging_place(folder);
        let write = || {
            let mut file = File::create_new(&staged)?;
            original.map_or(Ok(()), |original| files::inherit_access(&file, original))?;
            fail_point::write("stage")?;
            file.write_all(&note.bytes)?;
            file.sync_all()
        };
        write().inspect_err(|_| drop(fs::remove_file(&staged)))?;
        fail_point::reach("staged");
        Ok(staged)
    }

    /// The intent goes first: without its file, it would read as a change that landed.
    fn give_up(&self, staged: &[PathBuf]) {
        if self.journal.cancel_intent().is_ok() {
            staged.iter().for_each(|file| drop(fs::remove_file(file)));
        }
    }

    /// Turns the intent into a key and an outbox entry. The change is on disk by now, so trouble
    /// here is no error: the intent stays open for the next holder of the lock.
    fn conclude(&self, record: Record) -> Applied {
        let ticket = self
            .journal
            .close_intent(&record)
            .inspect_err(|error| tracing::warn!(cause = error.cause, "an intent stays open"));
        Applied { ticket: ticket.ok().flatten(), reply: record.reply }
    }

    fn settle(&self) -> Result<()> {
        let Some(record) = self.journal.intent()? else { return Ok(()) };
        let is_there = |path: &str| self.vault.root.join(path).symlink_metadata().is_ok();
        let landed = match &record.step {
            Step::None => true,
            Step::Put { staged } => !self.journal.staged(staged).exists(),
            Step::Remove => !record.paths.iter().any(|path| is_there(path)),
            Step::Move(plan) => self.has_moved(plan),
        };
        tracing::warn!(landed, paths = ?record.paths, "settling an interrupted change");
        if !landed {
            self.journal.cancel_intent().cannot("cancel an interrupted change")?;
            record.step.staged().for_each(|staged| drop(fs::remove_file(self.journal.staged(staged))));
            return Ok(());
        }
        if let Step::Move(plan) = &record.step {
            self.finish_move(plan);
        }
        self.journal.close_intent(&record).map(drop)
    }
}

/// A rename would get past the file's own permissions, so they are asked first.
fn check_may_change(path: &NotePath, metadata: &Metadata) -> Result<()> {
    if metadata.permissions().readonly() {
        return Err(Error::refused(
            format!("Cannot write {path}: the file is read-only."),
            "Ask the user to give it write permission.",
        ));
    }
    File::options().append(true).open(path.absolute()).map(drop).cannot(format!("write {path}"))
}

/// Refuses a note of more bytes than the limit.
pub fn check_size(path: &NotePath, size: usize) -> Result<()> {
    if size > MAX_NOTE_BYTES {
        return Err(Error::refused(
            format!("{path} would pass the limit of 10 MB a note."),
            "Continue in a new note.",
        ));
    }
    Ok(())
}

/// Refuses a change that turns usable frontmatter, or none, into broken frontmatter.
pub fn check_frontmatter(old: &str, new: &str) -> Result<()> {
    let (before, after) = (Frontmatter::of(old), Frontmatter::of(new));
    let lost_fence = !before.entries.is_empty()
        && !after.exists()
        && [&old[before.yaml.clone()], "---"].iter().any(|start| new.starts_with(start));
    let problem = after.problem.map(|problem| format!("line {}: {}", problem.line, problem.cause));
    match problem.or_else(|| lost_fence.then(|| "its `---` lines no longer enclose it".to_owned())) {
        Some(problem) if before.problem.is_none() => Err(Error::refused(
            format!("This would make the note's frontmatter invalid ({problem})."),
            "Nothing changed. Quote values that hold `: `, or use vault_patch's set_properties.",
        )),
        _ => Ok(()),
    }
}
