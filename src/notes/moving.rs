//! Moves a note, an attachment or a folder.

use super::target::{self, NoteName, missing_under_lock};
use crate::error::{MissingNoteAdvice, Result};
use crate::vault::write::{Change, MoveSummary};
use crate::vault::{NotePath, Project, Purpose};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::Summary;

/// Moves the note, attachment or folder called `name` to the path `to`, and rewrites the links to it.
pub fn move_to(call: &Call, name: NoteName, to: &str, commit: CommitMode) -> Result<ChangeResult> {
    let project = call.project(name.project)?;
    let from = resolve_source(call, name, project.as_ref())?;
    let result = change_many(call, project.as_ref(), commit, |writer| {
        let applied = writer.apply(|| {
            let (changes, summary) = plan(call, name, project.as_ref(), &from, to)?;
            Ok(PlannedEdit { changes, summary: Summary::Moved(summary) })
        })?;
        for change in applied.changes() {
            if let Change::Move { from, to } = change {
                call.session.reads.record_move(from, Some(to));
            }
        }
        Ok(applied)
    });
    result.map_err(|error| target::complete_missing_note_error(call, error, &from, MissingNoteAdvice::List))
}

/// A dry run of [`move_to`].
pub fn preview(call: &Call, name: NoteName, to: &str) -> Result<MoveSummary> {
    let project = call.project(name.project)?;
    let from = resolve_source(call, name, project.as_ref())?;
    let (_, summary) = plan(call, name, project.as_ref(), &from, to)
        .map_err(|error| target::complete_missing_note_error(call, error, &from, MissingNoteAdvice::List))?;
    Ok(summary)
}

/// The path of the file or folder to move. A note wins over a folder of the same name, unless the path ends in a slash.
fn resolve_source(call: &Call, name: NoteName, project: Option<&Project>) -> Result<NotePath> {
    let view = call.view()?;
    let address = name.address(project);
    let mut path = view.locate(address, Purpose::Note)?;
    if !path.is_file()
        && let Ok(folder) = view.locate(address, Purpose::Folder)
        && folder.is_folder()
    {
        path = folder;
    }
    target::check_not_outside_project(call, name, project, &path)?;
    Ok(path)
}

/// Computes the changes that move `from` to `to` and rewrite links, and their summary. `name` is the source as the
/// caller wrote it.
fn plan(
    call: &Call,
    name: NoteName,
    project: Option<&Project>,
    from: &NotePath,
    to: &str,
) -> Result<(Vec<Change>, MoveSummary)> {
    if !from.exists() {
        return Err(missing_under_lock());
    }
    // A final slash on `to` means "into this folder". If the source ends in a slash too, the slash only marks a
    // folder's name, so it is dropped from `to`.
    let ignores_final_slash = name.path.is_some_and(|path| path.ends_with('/')) && to != "/";
    let view = call.view()?;
    let to = if ignores_final_slash { to.trim_end_matches('/') } else { to };
    let to = view.destination(from, project, to)?;
    call.screening.check_path(to.as_str())?;
    view.check_hides_no_section(&to, Some(from))?;
    view.plan_move(from, &to)
}
