//! Undoes the client's last change to a note, or restores a whole earlier version.

use crate::error::{Error, ErrorKind, Hint, Result, UndoMethod};
use crate::markdown::merge::undo::Overlap;
use crate::text::footprint::LineRun;
use crate::vault::history::versions::{DISPLACED_PREFIX, MAX_COUNTED, Timeline, Version};
use crate::vault::history::{SessionChange, SessionEdit};
use crate::vault::revert::{ConflictCause, EditReversal, Reverted};
use crate::vault::write::Change;
use crate::vault::{Note, NotePath};
use crate::workspace::change::{AppliedEdit, PlannedEdit, Writer};
use crate::workspace::summary::{ChangedBy, LaterChanges, RestoredTo, Summary};
use crate::workspace::{Call, View};

const ONE_VERSION_AGO: usize = 1;

/// What a restore will do. It is planned outside the write lock, since reading history is slow.
pub struct RestorePlan {
    action: RestoreAction,
    /// The note's path at the time of the restored text, if it differs from the current one.
    former_path: Option<String>,
}

enum RestoreAction {
    /// Reverses the client's edit in whatever text the note has by then.
    Undo(EditReversal),
    /// Replaces the note with the version that the caller named.
    PutNamed { note: Note, to: RestoredTo },
    /// Replaces the note with its previous version, provided that it still equals `planned_against`.
    PutPrevious { note: Note, to: RestoredTo, planned_against: Option<Note> },
}

/// Plans the restore of the note at `path`: to `revision` if given, else by undoing this session's last change to it,
/// else to its previous version. Refuses if the session's last change was a move or only updated links.
pub fn plan(call: &Call, path: &NotePath, revision: Option<&str>) -> Result<RestorePlan> {
    let view = call.view()?;
    let current = view.read(path)?;
    let timeline = &view.timeline(path);
    if let Some(revision) = revision {
        return plan_named_version(timeline, revision, current.as_ref());
    }
    match view.note_history().last_change_by(&call.caller.author.session, path)? {
        None => plan_previous_version(view, timeline, current),
        Some(SessionChange::Edit(edit)) => plan_undo(view, timeline, current, edit),
        Some(SessionChange::Move(former)) => Err(moved_error(path, &former)),
        Some(SessionChange::Relink(moved)) => Err(Error::refused(
            format!("Your last change to {path} only had its links follow the move to {moved}."),
            Hint::RestoreOtherwise(UndoMethod::MovingLinkedNote),
        )),
    }
}

/// Applies `plan` to the note at `path` as it is under the write lock. A deleted note is recreated.
pub fn apply(writer: &Writer, path: &NotePath, plan: &RestorePlan) -> Result<AppliedEdit> {
    writer.apply(|| {
        let on_disk = writer.read(path)?;
        let (new, restored_to) = match &plan.action {
            RestoreAction::Undo(reversal) => apply_reversal(path, on_disk.as_ref(), reversal)?,
            RestoreAction::PutPrevious { planned_against, .. } if *planned_against != on_disk => {
                let cause = format!("{path} changed just now, so its last change is another one.");
                return Err(Error::new(ErrorKind::Busy, cause, Hint::ChooseRevision));
            }
            RestoreAction::PutNamed { note, to } | RestoreAction::PutPrevious { note, to, .. } => {
                (note.clone(), to.clone())
            }
        };
        let change = match &on_disk {
            Some(on_disk) => Change::put(path, Some(on_disk), new),
            None => Change::Recreate { path: path.clone(), new },
        };
        let summary =
            Summary::Restored { path: path.clone(), to: restored_to, former_path: plan.former_path.clone() };
        Ok(PlannedEdit { changes: vec![change], summary })
    })
}

/// Plans to undo `edit`, the session's last change to the note. `current` is `None` if the note does not exist.
fn plan_undo(
    view: &View,
    timeline: &Timeline,
    current: Option<Note>,
    edit: SessionEdit,
) -> Result<RestorePlan> {
    let path = timeline.path;
    let footprint = &edit.footprint;
    let refuse = |cause: String, method| Err(Error::refused(cause, Hint::RestoreOtherwise(method)));
    let current_lines = current.as_ref().map(|note| LineRun::from_text(&note.text()));
    let edit_created_note = footprint.before.is_none();
    // The edit created the note, and its text has not changed since.
    if edit_created_note && current_lines == footprint.after {
        if edit.is_undo {
            return refuse(format!("Your last change to {path} brought it back."), UndoMethod::Deleting);
        }
        // Undoing a creation would delete the note, which a restore never does. But an earlier note of this
        // name may have been deleted, and can be restored.
        return plan_previous_version(view, timeline, current);
    }
    // If git has erased the edit, as an aborted rebase does, there is nothing to undo. The previous version, which has
    // the edit, is restored instead.
    if edit.is_latest
        && current_lines == footprint.before
        && was_erased(timeline, current.as_ref(), footprint.after)?
    {
        return plan_previous_version(view, timeline, current);
    }
    if current.is_none() && footprint.after.is_some() {
        return Err(deleted_since_error(timeline)?);
    }
    let Some(texts) = edit.texts else {
        let cause = format!(
            "Not restored: the lines of your last change to {path} have been changed since, or the text before it is no longer kept."
        );
        return refuse(cause, UndoMethod::Patching);
    };
    let former_path = if edit.path == path.as_str() { None } else { Some(edit.path) };
    Ok(RestorePlan { action: RestoreAction::Undo(EditReversal::from_edit(texts)), former_path })
}

/// Whether the version before `current` matches `edited_lines` and is displaced text, that is, text which was
/// overwritten before git recorded it.
fn was_erased(timeline: &Timeline, current: Option<&Note>, edited_lines: Option<LineRun>) -> Result<bool> {
    let Some((name, note)) = timeline.last_differing_version(current)? else { return Ok(false) };
    Ok(name.starts_with(DISPLACED_PREFIX) && Some(LineRun::from_text(&note.text())) == edited_lines)
}

/// Plans to restore the version `revision`, and counts the later changes that this discards.
fn plan_named_version(timeline: &Timeline, revision: &str, current: Option<&Note>) -> Result<RestorePlan> {
    let note = timeline.read_at(revision)?;
    let version = timeline.resolve_revision(revision)?;
    let revision = version.as_deref().unwrap_or(revision);
    let removed = if current == Some(&note) {
        LaterChanges::SameText
    } else {
        match timeline.changes_since(revision.trim(), current)? {
            MAX_COUNTED => LaterChanges::AtLeast(MAX_COUNTED),
            count => LaterChanges::Exactly(count),
        }
    };
    let former_path = timeline.former_path(revision)?.map(|(former, _)| former);
    let to = RestoredTo::Named { version: revision.to_owned(), removed };
    Ok(RestorePlan { action: RestoreAction::PutNamed { note, to }, former_path })
}

/// Plans to restore the version before `current`, which undoes the last change whoever made it. Refuses if there is no
/// such version or the last change was a move.
fn plan_previous_version(view: &View, timeline: &Timeline, current: Option<Note>) -> Result<RestorePlan> {
    let path = timeline.path;
    let Some((version, note)) = timeline.last_differing_version(current.as_ref())? else {
        let versions = timeline.restorable_versions(MAX_COUNTED)?;
        if let Some(dropped) = versions.iter().find(|version| matches!(version, Version::Dropped(_))) {
            let cause = format!("Not restored: the last change to {path} is no longer on this branch.");
            return Err(Error::refused(cause, Hint::RestoreVersion(dropped.name())));
        }
        return Err(Error::refused(
            format!("{path} has no earlier version to restore."),
            Hint::UndoCreationOrMove,
        ));
    };
    let former_path = match timeline.former_path(&version)? {
        // The last change was a move. It rewrote the note's relative links, so the links in the previous version would
        // be broken at the new path.
        Some((former, ONE_VERSION_AGO)) => return Err(moved_error(path, &former)),
        Some((former, _)) => Some(former),
        None => None,
    };
    let changed_by = last_change_author(view, timeline, current.as_ref(), &version)?;
    let to = RestoredTo::Previous { version, undid: changed_by };
    Ok(RestorePlan { action: RestoreAction::PutPrevious { note, to, planned_against: current }, former_path })
}

/// Who changed the note from the version called `previous` to `current`: a session if one is recorded, else the author
/// of the last commit.
fn last_change_author(
    view: &View,
    timeline: &Timeline,
    current: Option<&Note>,
    previous: &str,
) -> Result<ChangedBy> {
    let last_commit = match timeline.versions(1)?.pop() {
        // If the newest recorded version is the previous one, the change is uncommitted.
        Some(newest) if newest.name() == previous => None,
        Some(Version::Commit(commit)) => Some(commit),
        _ => None,
    };
    let attributions = last_commit.as_ref().map_or(&[][..], |commit| &commit.attributions);
    if let Some(author) = view.note_history().author_of(timeline.path.as_str(), current, attributions)? {
        return Ok(ChangedBy::Session(author));
    }
    Ok(match last_commit {
        Some(commit) => ChangedBy::Committer(commit.author),
        None => ChangedBy::Unknown,
    })
}

/// Reverses the client's edit in `current`, the note at `path`. Returns the restored note and its description, or an
/// error that says why the edit cannot be undone.
fn apply_reversal(
    path: &NotePath,
    current: Option<&Note>,
    reversal: &EditReversal,
) -> Result<(Note, RestoredTo)> {
    let refuse = |cause: String, method| Err(Error::refused(cause, Hint::RestoreOtherwise(method)));
    match reversal.apply(current) {
        Ok(Reverted { note, .. }) if note.as_ref() == current => refuse(
            format!(
                "Nothing changed: your last change to {path} is undone already, or its lines were moved and edited."
            ),
            UndoMethod::Reading,
        ),
        Ok(Reverted { note: Some(note), .. }) if current.is_none() => Ok((note, RestoredTo::BeforeOwnDelete)),
        Ok(Reverted { note: Some(note), kept_later_changes, kept_parents }) => {
            Ok((note, RestoredTo::BeforeOwnEdit { kept_later_changes, kept_parents }))
        }
        Ok(Reverted { note: None, .. }) => {
            refuse(format!("Your last change to {path} made it."), UndoMethod::Deleting)
        }
        Err(ConflictCause::SameLines(overlap)) => Err(overlap_error(path, &overlap)),
        Err(ConflictCause::BuiltUpon | ConflictCause::BreaksFrontmatter) => refuse(
            format!("Not restored: a later change to {path} builds on your lines."),
            UndoMethod::Patching,
        ),
        Err(_) => refuse(
            format!("Not restored: someone else has written {path} since your last change to it."),
            UndoMethod::Reading,
        ),
    }
}

/// The error that someone else has changed the lines to restore. It quotes all three versions of them.
fn overlap_error(path: &NotePath, overlap: &Overlap) -> Error {
    let quoted = |text: &str| {
        if text.is_empty() { " nothing".to_owned() } else { format!("\n  {}", text.replace('\n', "\n  ")) }
    };
    Error::refused(
        format!(
            "Not restored: someone else has changed the same lines of {path} since, at line {}.\n\
             Before your change:{}\nYou wrote:{}\nNow:{}\n",
            overlap.line,
            quoted(&overlap.before),
            quoted(&overlap.written),
            quoted(&overlap.now)
        ),
        Hint::RestoreOtherwise(UndoMethod::Patching),
    )
}

/// Builds the error that someone else has deleted or moved the note, with its last version as a hint if there is one.
fn deleted_since_error(timeline: &Timeline) -> Result<Error> {
    let hint = match timeline.last_differing_version(None)? {
        Some((version, _)) => Hint::RestoreVersion(version),
        None => Hint::SearchForMoved,
    };
    let cause = format!(
        "Not restored: someone else has deleted or moved {} since your last change to it.",
        timeline.path
    );
    Ok(Error::refused(cause, hint))
}

/// The error that the last change to `path` was a move from `former`, which a restore does not undo.
fn moved_error(path: &NotePath, former: &str) -> Error {
    Error::refused(format!("The last change to {path} was its move from {former}."), Hint::MoveBack)
}
