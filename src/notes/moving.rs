//! Moves a note, an attachment or a folder.

use super::target::{self, NoteName, missing_under_lock};
use crate::error::{MissingNoteAdvice, Result};
use crate::vault::write::{Change, MoveSummary};
use crate::vault::{NotePath, Project, Purpose};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::Summary;

/// Gives what is called `name` the path `to`, and respells the links to it.
pub fn move_to(call: &Call, name: NoteName, to: &str, commit: CommitMode) -> Result<ChangeResult> {
    let project = call.project(name.project)?;
    let from = source(call, name, project.as_ref())?;
    let changed = change_many(call, project.as_ref(), commit, |writer| {
        let landed = writer.apply(|| {
            let (changes, moved) = plan(call, name, project.as_ref(), &from, to)?;
            Ok(PlannedEdit { changes, summary: Summary::Moved(moved) })
        })?;
        for change in landed.changes() {
            if let Change::Move { from, to } = change {
                call.session.reads.moved(from, Some(to));
            }
        }
        Ok(landed)
    });
    changed.map_err(|error| target::name_missing_note(call, error, &from, MissingNoteAdvice::List))
}

/// What [`move_to`] would do.
pub fn preview(call: &Call, name: NoteName, to: &str) -> Result<MoveSummary> {
    let project = call.project(name.project)?;
    let from = source(call, name, project.as_ref())?;
    let planned = plan(call, name, project.as_ref(), &from, to);
    Ok(planned.map_err(|error| target::name_missing_note(call, error, &from, MissingNoteAdvice::List))?.1)
}

/// A note wins over a folder of its name, unless the path ends in a slash.
fn source(call: &Call, name: NoteName, project: Option<&Project>) -> Result<NotePath> {
    let (view, address) = (call.view()?, name.address(project));
    let mut path = view.locate(address, Purpose::Note)?;
    if !path.is_file()
        && let Some(folder) = view.locate(address, Purpose::Folder).ok().filter(NotePath::is_folder)
    {
        path = folder;
    }
    target::check_is_meant(call, name, project, &path)?;
    Ok(path)
}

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
    // Whoever ends both paths in a slash writes all folders so, and then the slash alone does not mean "into".
    let both_end_in_slash = name.path.is_some_and(|path| path.ends_with('/')) && to != "/";
    let view = call.view()?;
    let to =
        view.destination(from, project, if both_end_in_slash { to.trim_end_matches('/') } else { to })?;
    call.screening.check_path(to.as_str())?;
    view.check_hides_no_section(&to, Some(from))?;
    view.plan_move(from, &to)
}
