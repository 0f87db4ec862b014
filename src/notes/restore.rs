//! Undoes the client's last change to a note, or brings a whole version back.

use crate::error::{Error, ErrorKind, Hint, Result, UndoMethod};
use crate::markdown::merge::undo::Overlap;
use crate::text::footprint::LineRun;
use crate::vault::history::versions::{KEPT_MARK, MAX_COUNTED, Timeline, Version};
use crate::vault::history::{OwnChange, OwnEdit};
use crate::vault::revert::{ConflictCause, EditReversal, Reverted};
use crate::vault::write::Change;
use crate::vault::{Note, NotePath};
use crate::workspace::change::{AppliedEdit, PlannedEdit, Writer};
use crate::workspace::summary::{ChangedBy, LaterChanges, RestoredTo, Summary};
use crate::workspace::{Call, View};

const ONE_VERSION_AGO: usize = 1;

/// What a restore is to do. It is chosen outside the lock, since reading history takes time.
pub struct RestorePlan {
    step: Step,
    /// The note's path at the time of the text that comes back, if that was another.
    former_path: Option<String>,
}

enum Step {
    /// Takes the client's change out of whatever the note holds by then.
    Undo(EditReversal),
    /// Puts the version that the caller named in the note's place.
    PutNamed { note: Note, to: RestoredTo },
    /// Puts the previous version in the note's place, provided that the note is still `planned_against`.
    PutPrevious { note: Note, to: RestoredTo, planned_against: Option<Note> },
}

pub fn plan(call: &Call, path: &NotePath, revision: Option<&str>) -> Result<RestorePlan> {
    let view = call.view()?;
    let (current, timeline) = (view.read(path)?, &view.timeline(path));
    if let Some(revision) = revision {
        return named_version(timeline, revision, current.as_ref());
    }
    match view.past_of_notes().last_change_by(&call.caller.author.session, path)? {
        None => previous_version(view, timeline, current),
        Some(OwnChange::Edit(edit)) => without_own_edit(view, timeline, current, edit),
        Some(OwnChange::Move(former)) => Err(was_moved(path, &former)),
        Some(OwnChange::Relink(moved)) => Err(Error::refused(
            format!("Your last change to {path} only had its links follow the move to {moved}."),
            Hint::RestoreOtherwise(UndoMethod::MovingLinkedNote),
        )),
    }
}

pub fn carry_out(writer: &Writer, path: &NotePath, plan: &RestorePlan) -> Result<AppliedEdit> {
    writer.apply(|| {
        let on_disk = writer.read(path)?;
        let (new, to) = match (&plan.step, &on_disk) {
            (Step::Undo(reversal), _) => without_change(path, on_disk.as_ref(), reversal)?,
            (Step::PutNamed { note, to }, _) => (note.clone(), to.clone()),
            (Step::PutPrevious { note, to, planned_against }, _) if *planned_against == on_disk => {
                (note.clone(), to.clone())
            }
            _ => {
                let cause = format!("{path} changed just now, so its last change is another one.");
                return Err(Error::new(ErrorKind::Busy, cause, Hint::ChooseRevision));
            }
        };
        let change = match &on_disk {
            Some(on_disk) => Change::put(path, Some(on_disk), new),
            None => Change::Revive { path: path.clone(), new },
        };
        let summary = Summary::Restored { path: path.clone(), to, former_path: plan.former_path.clone() };
        Ok(PlannedEdit { changes: vec![change], summary })
    })
}

/// The plan that takes `edit` back.
fn without_own_edit(
    view: &View,
    timeline: &Timeline,
    current: Option<Note>,
    edit: OwnEdit,
) -> Result<RestorePlan> {
    let (path, footprint) = (timeline.path, &edit.footprint);
    let refuse = |cause: String, means| Err(Error::refused(cause, Hint::RestoreOtherwise(means)));
    let now = current.as_ref().map(|note| LineRun::of(&note.text()));
    if footprint.before.is_none() && now == footprint.after {
        if edit.is_undo {
            return refuse(format!("Your last change to {path} brought it back."), UndoMethod::Deleting);
        }
        // A restore never deletes a note, but an earlier one of this name may have been deleted.
        return previous_version(view, timeline, current);
    }
    // Git has erased the change, as by aborting a rebase, and what is wanted is to have it back.
    if edit.is_latest && now == footprint.before && was_erased(timeline, current.as_ref(), footprint.after)? {
        return previous_version(view, timeline, current);
    }
    if current.is_none() && footprint.after.is_some() {
        return Err(deleted_since(timeline)?);
    }
    let Some(texts) = edit.texts else {
        let cause = format!(
            "Not restored: the lines of your last change to {path} have been changed since, or the text before it is no longer kept."
        );
        return refuse(cause, UndoMethod::Patching);
    };
    let former_path = Some(edit.path).filter(|then| then != path.as_str());
    Ok(RestorePlan { step: Step::Undo(EditReversal::of(texts)), former_path })
}

/// Whether the version before `current` is displaced text with these `lines`.
fn was_erased(timeline: &Timeline, current: Option<&Note>, lines: Option<LineRun>) -> Result<bool> {
    let Some((name, note)) = timeline.before(current)? else { return Ok(false) };
    Ok(name.starts_with(KEPT_MARK) && Some(LineRun::of(&note.text())) == lines)
}

fn named_version(timeline: &Timeline, revision: &str, current: Option<&Note>) -> Result<RestorePlan> {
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
    Ok(RestorePlan { step: Step::PutNamed { note, to }, former_path })
}

/// The plan that undoes the last change, whoever made it.
fn previous_version(view: &View, timeline: &Timeline, current: Option<Note>) -> Result<RestorePlan> {
    let path = timeline.path;
    let Some((version, note)) = timeline.before(current.as_ref())? else {
        if let Some(aside) =
            timeline.history(MAX_COUNTED)?.iter().find(|version| matches!(version, Version::Dropped(_)))
        {
            let cause = format!("Not restored: the last change to {path} is no longer on this branch.");
            return Err(Error::refused(cause, Hint::RestoreVersion(aside.name())));
        }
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
    let undid = changed_by(view, timeline, current.as_ref(), &version)?;
    let to = RestoredTo::Previous { version, undid };
    Ok(RestorePlan { step: Step::PutPrevious { note, to, planned_against: current }, former_path })
}

/// Who changed the note from the version called `previous` to `current`.
fn changed_by(view: &View, timeline: &Timeline, current: Option<&Note>, previous: &str) -> Result<ChangedBy> {
    let last_commit = match timeline.versions(1)?.pop() {
        // If that is the previous version itself, the change is in no commit.
        Some(newest) if newest.name() == previous => None,
        Some(Version::Commit(commit)) => Some(commit),
        _ => None,
    };
    let named = last_commit.as_ref().map_or(&[][..], |commit| &commit.attributions);
    Ok(match (view.past_of_notes().author_of(timeline.path.as_str(), current, named)?, last_commit) {
        (Some(author), _) => ChangedBy::Session(author),
        (None, Some(commit)) => ChangedBy::Committer(commit.author),
        (None, None) => ChangedBy::Unknown,
    })
}

fn without_change(
    path: &NotePath,
    current: Option<&Note>,
    reversal: &EditReversal,
) -> Result<(Note, RestoredTo)> {
    let refuse = |cause: String, means| Err(Error::refused(cause, Hint::RestoreOtherwise(means)));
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
