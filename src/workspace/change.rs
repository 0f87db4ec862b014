//! What surrounds every change: the locks, the idempotency key, the client's session and the commit.
//!
//! A tool hands the [`Writer`] an [`PlannedEdit`], or a [`Rewrite`] of one note, and gets [`AppliedEdit`] once that is on
//! disk. [`change`] then waits for the commit and returns [`ChangeResult`], from which the reply is made.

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
    /// Whenever someone commits the whole vault.
    Later,
}

/// A change that is on disk.
pub struct ChangeResult {
    /// Which call made it, and what it did.
    pub origin: Origin,
    /// The notes whose links should have followed, and could not.
    pub unfollowed: Vec<String>,
    /// Whether it is in git.
    pub commit: CommitStatus,
}

/// Which call made a change.
pub enum Origin {
    /// This call made it.
    ThisCall(Box<ChangeReport>),
    /// An earlier call with the same idempotency key made it, and was told this.
    EarlierCall(String),
}

/// What a tool wants to happen to some notes.
pub struct PlannedEdit {
    /// In order. The first is the note that the edit is about.
    pub changes: Vec<Change>,
    /// What that amounts to.
    pub summary: Summary,
}

/// What a tool wants one note's text to be.
pub struct Rewrite {
    /// All of it.
    pub text: String,
    /// What that amounts to.
    pub summary: Summary,
}

/// Proof that a [`Writer`] has carried out an edit.
pub struct AppliedEdit(Applied, ChangeReport);

/// A call that holds the write lock.
pub struct Writer<'a> {
    call: &'a Call<'a>,
    project: Option<&'a Project>,
    lock: WriteLock<'a>,
    terms: ApplyOptions,
}

impl AppliedEdit {
    /// What happened to the files that are not private.
    pub fn changes(&self) -> &[Change] {
        &self.0.changes
    }

    /// The text that the edit gave its first note.
    pub fn text(&self) -> Cow<'_, str> {
        self.0.changes.first().and_then(Change::new_note).map_or(Cow::Borrowed(""), Note::text)
    }
}

impl CommitMode {
    /// From a tool's `commit` argument.
    pub fn from_argument(commit: Option<bool>) -> Self {
        if commit == Some(false) { Self::Later } else { Self::Now }
    }
}

/// Runs `make` under the write lock, unless the call's key says that it has run, and waits for the commit.
/// `project` is the one that the caller named.
pub fn change(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    make: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<ChangeResult> {
    let (applied, origin) = write_once(call, project, commit, make)?;
    await_commit(call, applied, origin, commit)
}

/// As [`change`], for an edit of several notes. No commit runs while it lands, since one could take half of it.
pub fn change_many(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    make: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<ChangeResult> {
    let (view, patience) = (call.view()?, call.workspace.config.lock_timeout);
    // Such an edit needs the catalog, which is warmed first so that no lock is held through a cold start.
    view.open.snapshot(call.deadline)?;
    let commit_lock = view.open.repo().map(|repo| repo.commit_lock(patience, call.deadline)).transpose()?;
    let (applied, origin) = write_once(call, project, commit, make)?;
    drop(commit_lock);
    await_commit(call, applied, origin, commit)
}

/// The change that an earlier call made under this call's key, if there was one.
pub fn earlier_change(call: &Call) -> Result<Option<ChangeResult>> {
    if !call.is_repeat() {
        return Ok(None);
    }
    // `change` answers a repeat without running the closure, which runs only if the key has just expired.
    let expired = Error::refused("The idempotency_key has just expired.", "Send the call again.");
    change(call, None, CommitMode::Now, |_| Err(expired)).map(Some)
}

/// Commits everything in the vault. The result tells nothing of private files.
pub fn commit_everything(call: &Call, message: &str) -> Result<WholeCommit> {
    let Some(committer) = call.view()?.open.committer(call.deadline) else {
        return Err(Error::refused(
            "The vault is not a git repository; its notes are saved all the same.",
            "`hive-vault init` makes it one.",
        ));
    };
    let private = committer.vault.private();
    let WholeCommit { mut made, mut withheld } = committer
        .commit_everything(&call.screening.text(message)?)
        .map_err(|error| private.discreet(error))?;
    if let Some((_, paths)) = &mut made {
        paths.retain(|path| !committer.vault.is_or_was_private(path));
    }
    withheld.retain(|(path, _)| !committer.vault.is_or_was_private(path));
    Ok(WholeCommit { made: made.filter(|(_, paths)| !paths.is_empty()), withheld })
}

/// Commits the changes that a killed process left waiting, unless another process is at it.
pub fn commit_leftovers(call: &Call) -> Result<()> {
    call.workspace.config.check_writable()?;
    call.view()?
        .open
        .committer(call.deadline)
        .map_or(Ok(()), |committer| committer.reconcile(RetryPolicy::Leave))
}

fn write_once(
    call: &Call,
    project: Option<&Project>,
    commit: CommitMode,
    make: impl FnOnce(&Writer) -> Result<AppliedEdit>,
) -> Result<(Applied, Origin)> {
    let config = &call.workspace.config;
    config.check_writable()?;
    let lock = call.view()?.open.write_lock(config.lock_timeout, call.deadline)?;
    let terms = ApplyOptions { commit: commit == CommitMode::Now, key: call.key.clone() };
    if let Some((earlier, reply)) = lock.repeat(&terms)? {
        call.deadline.inherit_change();
        return Ok((earlier, Origin::EarlierCall(reply)));
    }
    let AppliedEdit(applied, done) = make(&Writer { call, project, lock, terms })?;
    Ok((applied, Origin::ThisCall(Box::new(done))))
}

fn await_commit(call: &Call, applied: Applied, origin: Origin, commit: CommitMode) -> Result<ChangeResult> {
    // The client's next change may start now, and share this commit.
    call.deadline.let_next_change_start();
    let commit = match (call.view()?.open.committer(call.deadline), &applied.ticket) {
        (Some(committer), Some(ticket)) => committer.await_commit(&applied, ticket)?,
        (Some(_), None) if commit == CommitMode::Now => CommitStatus::OutboxUnwritable,
        (Some(_), None) => CommitStatus::NotWanted,
        (None, _) => CommitStatus::NoRepository,
    };
    Ok(ChangeResult { origin, unfollowed: applied.unfollowed, commit })
}

impl Writer<'_> {
    /// The note that is about to be changed, or `None` if there is none yet.
    pub fn read(&self, path: &NotePath) -> Result<Option<Note>> {
        path.check_is_note()?;
        path.read_when_saved()
    }

    /// Carries out the edit that `work_out` makes. It is asked again if an editor saves meanwhile.
    pub fn apply(&self, mut work_out: impl FnMut() -> Result<PlannedEdit>) -> Result<AppliedEdit> {
        let (applied, done) = self.lock.apply(&self.terms, || {
            let PlannedEdit { changes, summary } = work_out()?;
            self.call.view()?.check_private_unmoved()?;
            let (message, attribution) = (summary.message(), self.attribution(&changes, &summary)?);
            let done = ChangeReport {
                summary,
                changed_nothing: changes.iter().all(
                    |change| matches!(change, Change::Put { old, new, .. } if old.as_ref() == Some(new)),
                ),
                outside: self.outside_project(&changes),
                screened: self.call.screening.outcome(),
            };
            Ok((ChangeSet { changes, message, attribution, reply: (self.call.describe)(&done) }, done))
        })?;
        Ok(AppliedEdit(applied, done))
    }

    /// Removes the folders that the moves of `landed` have left empty.
    pub fn remove_emptied_folders(&self, landed: &AppliedEdit) {
        for change in landed.changes() {
            if let Change::Move { from, .. } | Change::MoveFolder { from, .. } = change {
                self.lock.remove_empty_folders_above(from);
            }
        }
    }

    /// Gives the note at `path` the text that `work_out` makes of its text, which is `None` if there is no note.
    pub fn rewrite(
        &self,
        path: &NotePath,
        mut work_out: impl FnMut(Option<&str>) -> Result<Rewrite>,
    ) -> Result<AppliedEdit> {
        let (mut old_text, mut new_text) = (None, String::new());
        let landed = self.apply(|| {
            let note = self.read(path)?;
            let old = note.as_ref().map(|note| note.editable_text(path)).transpose()?;
            let Rewrite { text, summary } = work_out(old)?;
            let text = self.call.screening.note(old.unwrap_or_default(), text)?;
            write::check_frontmatter(old.unwrap_or_default(), &text)?;
            if note.is_none() {
                self.call.screening.check_path(path.as_str())?;
                path.check_new_names()?;
                self.call.view()?.check_hides_no_section(path, None)?;
            }
            let change = Change::put(path, note.as_ref(), Note::with_text(note.as_ref(), &text));
            (old_text, new_text) = (old.map(str::to_owned), text);
            Ok(PlannedEdit { changes: vec![change], summary })
        })?;
        let reads = &self.call.session.reads;
        match old_text {
            Some(old_text) => reads.wrote(path, &old_text, &new_text),
            None => reads.saw(path, &new_text, &(0..new_text.len())),
        }
        self.call.count_use(self.project, path, Access::Write);
        Ok(landed)
    }

    fn attribution(&self, changes: &[Change], summary: &Summary) -> Result<Option<Attribution>> {
        let open = &self.call.view()?.open;
        let mut notes: Vec<_> = changes.iter().filter_map(Change::for_trailer).collect();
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

    fn outside_project(&self, changes: &[Change]) -> Option<OutsideProject> {
        let project = self.project?;
        let places = match changes.first()? {
            Change::Move { from, to } => vec![to, from],
            change => vec![change.path()],
        };
        let path = places.into_iter().find(|place| !vault::is_under(place.as_str(), &project.folder))?;
        Some(OutsideProject { path: path.clone(), project: project.slug.clone() })
    }
}
