//! `vault_write(operation=restore)`: undoes the client's last change to a note, or brings a whole version back.

use super::change::{Told, Writer};
use super::{Call, counted};
use crate::error::{Error, Kind, Result};
use crate::git::Subject;
use crate::markdown::undo::{Overlap, Undo};
use crate::text::lines;
use crate::vault::versions::{MAX_COUNTED, Timeline, Version};
use crate::vault::write::{self, Change, ChangeSet};
use crate::vault::{Note, NotePath, Project};
use crate::workspace::session::{OwnChange, fingerprint};

const ONE_VERSION_AGO: usize = 1;
const WHOLE_VERSION: &str = "pass a `revision` from view=history to bring back a whole version";

/// What a restore is to do. It is chosen outside the lock, since reading history takes time.
pub enum Plan {
    /// Takes the client's change out of whatever the note holds by then.
    Undo { undo: Undo, remark: String },
    /// Puts this version in the note's place.
    Version {
        name: String,
        note: Note,
        remark: String,
        /// What the note held when the version was chosen, if the choice depends on that.
        chosen_at: Option<Option<Note>>,
    },
}

pub fn plan(call: &Call, path: &NotePath, revision: Option<&str>) -> Result<Plan> {
    let current = Note::read(path)?;
    let timeline = &call.view()?.timeline(path);
    if let Some(revision) = revision {
        let note = timeline.at(revision)?;
        let removed = match timeline.changes_since(revision.trim(), current.as_ref())? {
            _ if current.as_ref() == Some(&note) => " It had that text already.".to_owned(),
            MAX_COUNTED => format!(" That removed {MAX_COUNTED} or more later changes."),
            count => format!(" That removed {}.", counted(count, "later change")),
        };
        let remark = removed + &moved_remark(timeline.former_path(revision)?.map(|(former, _)| former));
        return Ok(Plan::Version { name: revision.to_owned(), note, remark, chosen_at: None });
    }
    let now = current.as_ref().map(fingerprint);
    match own_change(call, timeline)? {
        None => last_version(timeline, current),
        Some(OwnChange::Whole { left, .. }) if left == now => last_version(timeline, current),
        // An abort has erased the change, and what is wanted is to have it back.
        Some(OwnChange::Edit { abortable_to: Some(before), .. }) if Some(before) == now => {
            last_version(timeline, current)
        }
        Some(_) if current.is_none() => Err(deleted_since(timeline)?),
        Some(OwnChange::Edit { undo, former_path, .. }) => {
            Ok(Plan::Undo { undo, remark: moved_remark(former_path) })
        }
        Some(OwnChange::Whole { undo: Some(undo), .. }) => Ok(Plan::Undo { undo, remark: String::new() }),
        Some(OwnChange::Whole { undo: None, .. }) => Err(Error::refused(
            format!("Not restored: someone else has written {path} since your last change to it."),
            format!("Read it, or {WHOLE_VERSION}."),
        )),
        Some(OwnChange::Revival) => Err(Error::refused(
            format!("Your last change to {path} brought it back."),
            format!("Undo that with operation=delete, or {WHOLE_VERSION}."),
        )),
        Some(OwnChange::Relink(moved)) => Err(Error::refused(
            format!("Your last change to {path} only had its links follow the move to {moved}."),
            format!("Move that note back, or {WHOLE_VERSION}."),
        )),
        Some(OwnChange::Move(former)) => Err(was_moved(path, &former)),
    }
}

pub fn carry_out(writer: &Writer, project: Option<&Project>, path: &NotePath, plan: &Plan) -> Result<Told> {
    writer.apply(project, || {
        let current = writer.read(path)?;
        let (new, name, remark) = match (plan, &current) {
            (Plan::Undo { undo, remark }, Some(current)) => {
                let (new, kept) = without_change(path, current, undo)?;
                (new, "its text before your last edit", format!("{kept}{remark}"))
            }
            (Plan::Version { name, note, remark, chosen_at }, _)
                if chosen_at.as_ref().is_none_or(|chosen_at| *chosen_at == current) =>
            {
                (note.clone(), name.as_str(), remark.clone())
            }
            _ => {
                return Err(Error::new(
                    Kind::Busy,
                    format!("{path} changed just now, so its last change is another one."),
                    "Check view=history, and pass `revision`.",
                ));
            }
        };
        let change = match &current {
            Some(current) => Change::put(path, Some(current), new),
            None => Change::Revive { path: path.clone(), new },
        };
        let message = match plan {
            Plan::Undo { .. } => Subject::Undo(path.as_str()).to_string(),
            Plan::Version { .. } => Subject::Restore { path: path.as_str(), version: name }.to_string(),
        };
        Ok(ChangeSet { changes: vec![change], message, reply: format!("Restored {path} to {name}.{remark}") })
    })
}

/// The client's last change to the note, under this name or one that it had before someone else moved it.
fn own_change(call: &Call, timeline: &Timeline) -> Result<Option<OwnChange>> {
    if let Some(change) = call.session.own_changes.last(timeline.path.as_str()) {
        return Ok(Some(change));
    }
    for former in timeline.former_paths()? {
        let Some(change @ OwnChange::Edit { .. }) = call.session.own_changes.last(&former) else { continue };
        if call.vault()?.place(&former)?.exists() {
            return Err(Error::refused(
                format!(
                    "Not restored: {} was {former}, and your change there may be to the note that has that name now.",
                    timeline.path
                ),
                format!("Use vault_patch, or {WHOLE_VERSION}."),
            ));
        }
        return Ok(Some(change));
    }
    Ok(None)
}

/// The plan that undoes the last change, whoever made it.
fn last_version(timeline: &Timeline, current: Option<Note>) -> Result<Plan> {
    let path = timeline.path;
    let Some((name, note)) = timeline.before(current.as_ref())? else {
        return Err(Error::refused(
            format!("{path} has no earlier version to restore."),
            "Check its path; to undo its creation use operation=delete, or a move with operation=move.",
        ));
    };
    match timeline.former_path(&name)? {
        // The move rewrote the note's relative links, and the old ones would be broken here.
        Some((former, ONE_VERSION_AGO)) => Err(was_moved(path, &former)),
        former => {
            let mut remark = moved_remark(former.map(|(former, _)| former));
            // The newest version differs from the note only if the note was edited by hand since.
            if current.is_some()
                && matches!(timeline.versions(1)?.first(), Some(newest @ Version::Commit(_)) if newest.name() == name)
            {
                remark += " That undid an edit which git did not have; another restore brings it back.";
            }
            Ok(Plan::Version { name, note, remark, chosen_at: Some(current) })
        }
    }
}

/// The note without the client's change, and words on what it keeps.
fn without_change(path: &NotePath, current: &Note, undo: &Undo) -> Result<(Note, String)> {
    current.editable_text(path)?;
    let text = String::from_utf8_lossy(&current.bytes);
    let undone = undo.apply(&text).map_err(|overlap| overlap_error(path, &overlap))?;
    let new = Note { bytes: undone.text.into_bytes() };
    if !undone.kept_later_changes {
        return Ok((new, String::new()));
    }
    write::check_frontmatter(&current.text(), &new.text())?;
    let mut kept = " What others have changed since is kept.".to_owned();
    if !undone.kept_parents.is_empty() {
        let parents = lines::shorten(&undone.kept_parents.join(" | "), 300);
        kept += &format!(" So are these lines of yours, which their text stands in: {parents}");
    }
    Ok((new, kept))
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
        format!("Use vault_patch, or {WHOLE_VERSION}."),
    )
}

fn deleted_since(timeline: &Timeline) -> Result<Error> {
    let hint = match timeline.before(None)? {
        Some((name, _)) => format!("To bring back its last text, pass revision={name}."),
        None => "vault_search finds it if it was moved.".to_owned(),
    };
    let cause = format!(
        "Not restored: someone else has deleted or moved {} since your last change to it.",
        timeline.path
    );
    Ok(Error::refused(cause, hint))
}

fn was_moved(path: &NotePath, former: &str) -> Error {
    Error::refused(
        format!("The last change to {path} was its move from {former}."),
        "Undo that with operation=move, or pass `revision`.",
    )
}

fn moved_remark(former_path: Option<String>) -> String {
    former_path.map_or(String::new(), |former| {
        format!(" It was {former} then; only its text is restored, and operation=move moves it.")
    })
}
