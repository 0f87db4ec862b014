//! Wraps every change to notes in the locks, the idempotency check, the session's read tracking and the commit.
//!
//! A tool hands the [`Writer`] a [`PlannedEdit`], or a [`Rewrite`] of one note, and gets an [`AppliedEdit`] once that
//! is on disk. [`change`] then waits for the commit and returns a [`ChangeResult`], from which the reply is made.

use std::borrow::Cow;

use super::call::Call;
use super::summary::{ChangeReport, OutsideProject, Summary};
use crate::commit::{CommitStatus, RetryPolicy, WholeCommit};
use crate::error::{Error, Result};
use crate::git::{Attribution, Repo};
use crate::trackers::Access;
use crate::vault::write::{self, Applied, ApplyOptions, Change, ChangeSet, WriteLock};
use crate::vault::{self, Note, NotePath, Project};

/// When a change is committed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitMode {
    /// Before the call answers.
    Now,
    /// Whenever someone next commits the whole vault.
    Later,
}

/// The result of a change that is on disk.
pub struct ChangeResult {
    /// Which call made the change, and what it did.
    pub origin: Origin,
    /// The notes that the change had to skip, because another program kept changing them.
    pub skipped_paths: Vec<String>,
    /// Whether the change is committed.
    pub commit: CommitStatus,
}

/// Which call made a change.
pub enum Origin {
    /// This call made the change.
    ThisCall(Box<ChangeReport>),
    /// An earlier call with the same idempotency key made the change, and got this reply.
    EarlierCall(String),
}

/// What a tool wants to happen to some notes.
pub struct PlannedEdit {
    /// The changes, in order. The first is to the note that the edit is about.
    pub changes: Vec<Change>,
    /// What the changes amount to, for the commit's subject and the reply.
    pub summary: Summary,
}

/// What a tool wants one note's text to be.
pub struct Rewrite {
    /// The note's whole new text.
    pub text: String,
    /// What the new text amounts to, for the commit's subject and the reply.
    pub summary: Summary,
}

/// Proof that a [`Writer`] has carried out an edit.
pub struct AppliedEdit {
    applied: Applied,
    report: ChangeReport,
}

/// Applies edits for a call that holds the write lock.
pub struct Writer<'a> {
    call: &'a Call<'a>,
    project: Option<&'a Project>,
    lock: WriteLock<'a>,
    options: ApplyOptions,
}

impl AppliedEdit {
    /// The applied changes to files that are not private.
    pub fn changes(&self) -> &[Change] {
        &self.applied.changes
    }

    /// The new text of the edit's first note. Empty if the first change wrote no note.
    pub fn text(&self) -> Cow<'_, str> {
        match self.applied.changes.first().and_then(Change::new_note) {
            Some(note) => note.text(),
            None => Cow::Borrowed(""),
        }
    }
}

impl CommitMode {
    /// Interprets a tool's optional `commit` argument. Only an explicit `false` defers the commit.
    pub fn from_argument(commit: Option<bool>) -> Self {
        if commit == Some(false) { Self::Later } else { Self::Now }
    }
}

/// Runs `edit` under the write lock and waits for the commit. If the call's idempotency key has been used before,
/// `edit` is skipped and the earlier change is returned. `project` is the one that the caller named.
pub fn change(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    edit: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<ChangeResult> {
    let (applied, origin) = write_once(call, project, commit, edit)?;
    await_commit(call, applied, origin, commit)
}

/// Like [`change`], for an edit of several notes. It also holds the commit lock while writing, so that no commit can
/// take half of the edit.
pub fn change_many(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    edit: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<ChangeResult> {
    let open = &call.view()?.open;
    // Such an edit needs the catalog, which is loaded first so that no lock is held through a cold start.
    open.snapshot(call.deadline)?;
    let commit_lock = match open.repo() {
        Some(repo) => Some(repo.commit_lock(call.workspace.config.lock_timeout, call.deadline)?),
        None => None,
    };
    let (applied, origin) = write_once(call, project, commit, edit)?;
    drop(commit_lock);
    await_commit(call, applied, origin, commit)
}

/// Runs `look` under the write lock, so that `look` never sees another process's change half applied. Fails on a
/// read-only vault.
pub fn between_changes<T>(call: &Call, look: impl FnOnce() -> T) -> Result<T> {
    let config = &call.workspace.config;
    config.check_writable()?;
    let _lock = call.view()?.open.write_lock(config.lock_timeout, call.deadline)?;
    Ok(look())
}

/// The change that an earlier call made with this call's idempotency key, if there was one.
pub fn earlier_change(call: &Call) -> Result<Option<ChangeResult>> {
    if !call.is_repeat() {
        return Ok(None);
    }
    // For a repeated key, `change` returns the earlier change without running the closure. The closure runs only if the
    // key has expired since the check above.
    let expired = Error::refused("The idempotency_key has just expired.", "Send the call again.");
    change(call, None, CommitMode::Now, |_| Err(expired)).map(Some)
}

/// Commits everything in the vault with `message`. Private files are committed like any others, but the result does not
/// name them. If only private files were committed, the result reports no commit.
pub fn commit_everything(call: &Call, message: &str) -> Result<WholeCommit> {
    let Some(committer) = call.view()?.open.committer(call.deadline) else {
        return Err(Error::refused(
            "The vault is not a git repository; its notes are saved all the same.",
            "`hive-vault init` makes it one.",
        ));
    };
    let private = committer.vault.private_rules();
    let message = call.screening.screen_text(message)?;
    let WholeCommit { made: mut new_commit, mut withheld } =
        committer.commit_everything(&message).map_err(|error| private.redact_error(error))?;
    if let Some((_, paths)) = &mut new_commit {
        paths.retain(|path| !committer.vault.is_or_was_private(path));
    }
    withheld.retain(|(path, _)| !committer.vault.is_or_was_private(path));
    Ok(WholeCommit { made: new_commit.filter(|(_, paths)| !paths.is_empty()), withheld })
}

/// Commits the changes that a killed process left in the outbox, unless another process is already doing so.
pub fn commit_leftovers(call: &Call) -> Result<()> {
    call.workspace.config.check_writable()?;
    let Some(committer) = call.view()?.open.committer(call.deadline) else { return Ok(()) };
    committer.reconcile(RetryPolicy::Skip)
}

/// Takes the write lock and runs `edit`, unless a change with the call's idempotency key has already been applied.
/// Returns the applied change, and which call made it.
fn write_once(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    edit: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<(Applied, Origin)> {
    let config = &call.workspace.config;
    config.check_writable()?;
    let lock = call.view()?.open.write_lock(config.lock_timeout, call.deadline)?;
    let options = ApplyOptions { commit: commit == CommitMode::Now, key: call.key.clone() };
    if let Some((earlier, reply)) = lock.repeat_earlier_change(&options)? {
        call.deadline.mark_changed();
        return Ok((earlier, Origin::EarlierCall(reply)));
    }
    let AppliedEdit { applied, report } = edit(&Writer { call, project, lock, options })?;
    Ok((applied, Origin::ThisCall(Box::new(report))))
}

/// Waits for the commit of the `applied` change, if it is in the outbox, and builds the call's result.
fn await_commit(call: &Call, applied: Applied, origin: Origin, mode: CommitMode) -> Result<ChangeResult> {
    // The client's next change may start now, and share this commit.
    call.deadline.let_next_change_start();
    let commit = match (call.view()?.open.committer(call.deadline), &applied.ticket) {
        (Some(committer), Some(ticket)) => committer.await_commit(&applied, ticket)?,
        // A change has no ticket if it is not in the outbox.
        (Some(_), None) if mode == CommitMode::Now => CommitStatus::OutboxUnwritable,
        (Some(_), None) => CommitStatus::NotWanted,
        (None, _) => CommitStatus::NoRepository,
    };
    Ok(ChangeResult { origin, skipped_paths: applied.unapplied_paths, commit })
}

/// Whether `change` writes a note with exactly the contents that it already has.
fn is_no_op(change: &Change) -> bool {
    matches!(change, Change::Put { old, new, .. } if old.as_ref() == Some(new))
}

impl Writer<'_> {
    /// Reads the file that is about to be changed, once any save in progress has ended. `None` if it does not exist.
    pub fn read(&self, path: &NotePath) -> Result<Option<Note>> {
        path.check_is_deletable()?;
        path.read_when_saved()
    }

    /// Applies the edit that `plan` returns. `plan` is called again if an editor saves one of the notes meanwhile.
    pub fn apply(&self, mut plan: impl FnMut() -> Result<PlannedEdit>) -> Result<AppliedEdit> {
        let (applied, report) = self.lock.apply(&self.options, || {
            let PlannedEdit { mut changes, summary } = plan()?;
            // A change that starts a new project also gets that project's context note.
            let started_project = match self.call.new_project.get() {
                Some(new) if new.add_context_to(&mut changes)? => Some(new.project.slug.clone()),
                _ => None,
            };
            self.call.view()?.check_private_unmoved()?;
            let message = summary.message();
            let attribution = self.attribution(&changes, &summary)?;
            let report = ChangeReport {
                summary,
                started_project,
                changed_nothing: changes.iter().all(is_no_op),
                outside: self.outside_project(&changes),
                screened: self.call.screening.report(),
            };
            let reply = (self.call.describe)(&report);
            Ok((ChangeSet { changes, message, attribution, reply }, report))
        })?;
        Ok(AppliedEdit { applied, report })
    }

    /// Removes the folders that the moves of `applied_edit` have left empty.
    pub fn remove_emptied_folders(&self, applied_edit: &AppliedEdit) {
        for change in applied_edit.changes() {
            if let Change::Move { from, .. } | Change::MoveFolder { from, .. } = change {
                self.lock.remove_empty_folders_above(from);
            }
        }
    }

    /// Replaces the text of the note at `path` with what `plan` returns, and records that the client knows the new
    /// text. `plan` gets the current text, or `None` if the note does not exist, and may be called more than once.
    pub fn rewrite(
        &self,
        path: &NotePath,
        mut plan: impl FnMut(Option<&str>) -> Result<Rewrite>,
    ) -> Result<AppliedEdit> {
        path.check_is_editable()?;
        // These keep the texts of the last attempt, which is the one that gets applied.
        let mut old_text = None;
        let mut new_text = String::new();
        let applied_edit = self.apply(|| {
            let note = self.read(path)?;
            let old = note.as_ref().map(|note| note.editable_text(path)).transpose()?;
            let Rewrite { mut text, summary } = plan(old)?;
            // The context note of a new project must name the project's repository.
            if let Some(new_project) = self.call.new_project.get()
                && new_project.context == *path
            {
                text = new_project.with_repo(&text)?;
            }
            let text = self.call.screening.screen_note(old.unwrap_or_default(), text)?;
            write::check_frontmatter(old.unwrap_or_default(), &text)?;
            if note.is_none() {
                self.check_new_note_path(path)?;
            }
            let change = Change::put(path, note.as_ref(), Note::with_text(note.as_ref(), &text));
            old_text = old.map(str::to_owned);
            new_text = text;
            Ok(PlannedEdit { changes: vec![change], summary })
        })?;
        let reads = &self.call.session.reads;
        match old_text {
            Some(old_text) => reads.record_write(path, &old_text, &new_text),
            None => reads.record_range(path, &new_text, &(0..new_text.len())),
        }
        self.call.record_access(self.project, path, Access::Write);
        Ok(applied_edit)
    }

    /// Refuses a new note whose `path` contains a secret, has an unusable name, or would hide a section's note.
    fn check_new_note_path(&self, path: &NotePath) -> Result<()> {
        self.call.screening.check_path(path.as_str())?;
        path.check_new_names()?;
        self.call.view()?.check_hides_no_section(path, None)
    }

    /// Builds the commit trailer for `changes`, omitting private notes. `None` if no note is left to record.
    fn attribution(&self, changes: &[Change], summary: &Summary) -> Result<Option<Attribution>> {
        let open = &self.call.view()?.open;
        let mut notes: Vec<_> = changes.iter().filter_map(Change::to_trailer_entry).collect();
        notes.retain(|note| !open.vault.is_private(&note.path));
        if notes.is_empty() {
            return Ok(None);
        }
        Ok(Some(Attribution {
            author: self.call.caller.author.clone(),
            time: jiff::Timestamp::now().as_microsecond(),
            action: summary.action(),
            title: summary.title(),
            vault: open.repo().map_or("", Repo::prefix).to_owned(),
            notes,
            folders: changes.iter().filter_map(Change::moved_folder).collect(),
            undoes: summary.undoes(),
            in_earlier_commit: false,
        }))
    }

    /// The path of the first change, together with the project that the caller named, if the path lies outside that
    /// project. For a move, the destination is checked first and then the source.
    fn outside_project(&self, changes: &[Change]) -> Option<OutsideProject> {
        let project = self.project?;
        let paths = match changes.first()? {
            Change::Move { from, to } => vec![to, from],
            change => vec![change.path()],
        };
        let path = paths.into_iter().find(|path| !vault::is_under(path.as_str(), &project.folder))?;
        Some(OutsideProject { path: path.clone(), project: project.slug.clone() })
    }
}
