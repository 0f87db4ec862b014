//! Undoes the client's last change to a note, or brings a whole version back.

use crate::error::{Error, Hint, Kind, Result, UndoBy};
use crate::markdown::undo::{Overlap, Undo};
use crate::vault::versions::{MAX_COUNTED, Timeline, Version};
use crate::vault::write::{self, Change};
use crate::vault::{Note, NotePath};
use crate::workspace::Call;
use crate::workspace::change::{Edit, Landed, Writer};
use crate::workspace::session::{OwnChange, fingerprint};
use crate::workspace::summary::{LaterChanges, RestoredTo, Summary};

const ONE_VERSION_AGO: usize = 1;

/// What a restore is to do. It is chosen outside the lock, since reading history takes time.
pub struct Plan {
    step: Step,
    /// The note's path at the time of the text that comes back, if that was another.
    former_path: Option<String>,
}

enum Step {
    /// Takes the client's change out of whatever the note holds by then.
    Undo(Undo),
    /// Puts the version that the caller named in the note's place.
    PutNamed { note: Note, to: RestoredTo },
    /// Puts the previous version in the note's place, provided that the note is still `planned_against`.
    PutPrevious { note: Note, to: RestoredTo, planned_against: Option<Note> },
}

pub fn plan(call: &Call, path: &NotePath, revision: Option<&str>) -> Result<Plan> {
    let view = call.view()?;
    let (current, timeline) = (view.read(path)?, &view.timeline(path));
    if let Some(revision) = revision {
        return named_version(timeline, revision, current.as_ref());
    }
    let current_fingerprint = current.as_ref().map(fingerprint);
    let refuse = |cause: String, means| Err(Error::refused(cause, Hint::RestoreOtherwise(means)));
    match own_change(call, timeline)? {
        None => previous_version(timeline, current),
        Some(OwnChange::Whole { left, .. }) if left == current_fingerprint => {
            previous_version(timeline, current)
        }
        // Aborting a merge has erased the change, and what is wanted is to have it back.
        Some(OwnChange::Edit { abortable_to: Some(before), .. }) if Some(before) == current_fingerprint => {
            previous_version(timeline, current)
        }
        Some(_) if current.is_none() => Err(deleted_since(timeline)?),
        Some(OwnChange::Edit { undo, former_path, .. }) => Ok(Plan { step: Step::Undo(undo), former_path }),
        Some(OwnChange::Whole { undo: Some(undo), .. }) => {
            Ok(Plan { step: Step::Undo(undo), former_path: None })
        }
        Some(OwnChange::Whole { undo: None, .. }) => refuse(
            format!("Not restored: someone else has written {path} since your last change to it."),
            UndoBy::Reading,
        ),
        Some(OwnChange::Revival) => {
            refuse(format!("Your last change to {path} brought it back."), UndoBy::Deleting)
        }
        Some(OwnChange::Relink(moved)) => refuse(
            format!("Your last change to {path} only had its links follow the move to {moved}."),
            UndoBy::MovingLinkedNote,
        ),
        Some(OwnChange::Move(former)) => Err(was_moved(path, &former)),
    }
}

pub fn carry_out(writer: &Writer, path: &NotePath, plan: &Plan) -> Result<Landed> {
    writer.apply(|| {
        let on_disk = writer.read(path)?;
        let (new, to) = match (&plan.step, &on_disk) {
            (Step::Undo(undo), Some(on_disk)) => without_change(path, on_disk, undo)?,
            (Step::PutNamed { note, to }, _) => (note.clone(), to.clone()),
            (Step::PutPrevious { note, to, planned_against }, _) if *planned_against == on_disk => {
                (note.clone(), to.clone())
            }
            _ => {
                let cause = format!("{path} changed just now, so its last change is another one.");
                return Err(Error::new(Kind::Busy, cause, Hint::ChooseRevision));
            }
        };
        let change = match &on_disk {
            Some(on_disk) => Change::put(path, Some(on_disk), new),
            None => Change::Revive { path: path.clone(), new },
        };
        let summary = Summary::Restored { path: path.clone(), to, former_path: plan.former_path.clone() };
        Ok(Edit { changes: vec![change], summary })
    })
}

/// The client's last change to the note, under this name or one that it had before someone else moved it.
fn own_change(call: &Call, timeline: &Timeline) -> Result<Option<OwnChange>> {
    let (own_changes, path) = (&call.session.own_changes, timeline.path);
    if let Some(change) = own_changes.last(path.as_str()) {
        return Ok(Some(change));
    }
    for former in timeline.former_paths()? {
        let Some(change @ OwnChange::Edit { .. }) = own_changes.last(&former) else { continue };
        if call.view()?.place(&former)?.exists() {
            return Err(Error::refused(
                format!(
                    "Not restored: {path} was {former}, and your change there may be to the note that has that name now."
                ),
                Hint::RestoreOtherwise(UndoBy::Patching),
            ));
        }
        return Ok(Some(change));
    }
    Ok(None)
}

fn named_version(timeline: &Timeline, revision: &str, current: Option<&Note>) -> Result<Plan> {
    let note = timeline.at(revision)?;
    let version = timeline.version_named(revision)?;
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
    Ok(Plan { step: Step::PutNamed { note, to }, former_path })
}

/// The plan that undoes the last change, whoever made it.
fn previous_version(timeline: &Timeline, current: Option<Note>) -> Result<Plan> {
    let path = timeline.path;
    let Some((version, note)) = timeline.before(current.as_ref())? else {
        return Err(Error::refused(
            format!("{path} has no earlier version to restore."),
            Hint::UndoCreationOrMove,
        ));
    };
    let former_path = match timeline.former_path(&version)? {
        // The move rewrote the note's relative links, and the old ones would be broken here.
        Some((former, ONE_VERSION_AGO)) => return Err(was_moved(path, &former)),
        former => former.map(|(former, _)| former),
    };
    // The newest commit differs from the note only if the note was edited by hand since.
    let undid_uncommitted_edit = current.is_some()
        && matches!(timeline.versions(1)?.first(), Some(newest @ Version::Commit(_)) if newest.name() == version);
    let to = RestoredTo::Previous { version, undid_uncommitted_edit };
    Ok(Plan { step: Step::PutPrevious { note, to, planned_against: current }, former_path })
}

fn without_change(path: &NotePath, current: &Note, undo: &Undo) -> Result<(Note, RestoredTo)> {
    current.editable_text(path)?;
    // The undo was recorded on the note's bytes, so here the text keeps its BOM.
    let text = String::from_utf8_lossy(&current.bytes);
    let undone = undo.apply(&text).map_err(|overlap| overlap_error(path, &overlap))?;
    let new = Note { bytes: undone.text.into_bytes() };
    if undone.kept_later_changes {
        write::check_frontmatter(&current.text(), &new.text())?;
    }
    Ok((
        new,
        RestoredTo::BeforeOwnEdit {
            kept_later_changes: undone.kept_later_changes,
            kept_parents: undone.kept_parents,
        },
    ))
}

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
        Hint::RestoreOtherwise(UndoBy::Patching),
    )
}

fn deleted_since(timeline: &Timeline) -> Result<Error> {
    let hint = match timeline.before(None)? {
        Some((version, _)) => Hint::RestoreVersion(version),
        None => Hint::SearchForMoved,
    };
    let cause = format!(
        "Not restored: someone else has deleted or moved {} since your last change to it.",
        timeline.path
    );
    Ok(Error::refused(cause, hint))
}

fn was_moved(path: &NotePath, former: &str) -> Error {
    Error::refused(format!("The last change to {path} was its move from {former}."), Hint::MoveBack)
}
