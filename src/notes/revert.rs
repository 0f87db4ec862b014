//! Takes back a session's or a commit's changes, and keeps everyone else's.

use crate::error::{Error, Hint, Result, SkippedFiles};
use crate::git::{Action, ChangeIds, LoggedCommit};
use crate::text::lines;
use crate::vault::history::{ReplayedChange, RevertTarget, VisibleHistory};
use crate::vault::is_note_name;
use crate::vault::revert::{Conflict, ConflictCause, Reversal, RevertPlan};
use crate::vault::write::Change;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::{RevertSummary, Summary};
use crate::workspace::{Call, View};

const MAX_CONFLICTS_NAMED: usize = 20;

/// What is to be taken back. It is gathered outside the lock, since reading history takes time.
struct Gathered {
    target: RevertTarget,
    reversals: Vec<Reversal>,
    undone: ChangeIds,
    left_alone: Vec<String>,
    off_branch: Vec<String>,
}

/// Takes back the changes of the session or the commit called `id`, as one change.
pub fn revert(call: &Call, id: &str, commit: CommitMode) -> Result<ChangeResult> {
    let view = call.view()?;
    // An error waits until the key has been checked, since a repeat finds nothing left to take back.
    let gathered = gather(view, id);
    change_many(call, None, commit, |writer| {
        let gathered = gathered?;
        let landed = writer.apply(|| {
            let (changes, revert) = work_out(view, &gathered)?;
            Ok(PlannedEdit { changes, summary: Summary::Reverted(revert) })
        })?;
        writer.remove_emptied_folders(&landed);
        Ok(landed)
    })
}

/// What [`revert`] would do.
pub fn preview(call: &Call, id: &str) -> Result<RevertSummary> {
    let view = call.view()?;
    Ok(work_out(view, &gather(view, id)?)?.1)
}

fn gather(view: &View, id: &str) -> Result<Gathered> {
    let mut past = view.past()?;
    let (target, commits) = past.back_to(id.trim())?;
    let (mut reversals, mut undone, mut left_alone) = (Vec::new(), ChangeIds::default(), Vec::new());
    // The changes that a revert has taken back already, unless that revert is undone itself.
    let mut already_undone = ChangeIds::default();
    for commit in &commits {
        if target.is_whole(commit) {
            check_can_be_reverted(commit)?;
            left_alone.extend(
                commit
                    .files
                    .iter()
                    .map(|file| file.path.clone())
                    .filter(|path| !is_changeable(path) && !commit.names_change_to(path)),
            );
        }
        for mut replayed in past.replay(commit, &target)? {
            let change = commit.attributions.iter().find(|change| Some(change.time) == replayed.time);
            let is_wanted = change.map_or(target.is_whole(commit), |change| target.includes(commit, change));
            let is_undone = change.is_some_and(|change| already_undone.contains(change));
            if is_wanted && !is_undone {
                if let Some(change) = change {
                    undone.add(change);
                }
                add_unnamed_moves(view, &mut replayed)?;
                reversals.push(Reversal::own(
                    replayed,
                    change.is_some_and(|change| change.action == Action::Move),
                ));
                continue;
            }
            if let Some(change) = change.filter(|_| !is_undone) {
                already_undone.add_all(&change.undoes);
                // What these put in a note is the work of whoever wrote it first.
                if !change.action.is_undo() && change.action != Action::Move && !change.in_earlier_commit {
                    reversals.extend(
                        change
                            .notes
                            .iter()
                            .map(|note| Reversal::OthersLines(note.path.clone(), note.footprint.clone())),
                    );
                }
            }
            reversals.push(Reversal::OthersMoves(replayed.moves));
        }
    }
    let off_branch = off_branch(&past, &target, &commits)?;
    Ok(Gathered { target, reversals, undone, left_alone, off_branch })
}

/// The notes with changes of a session that no commit of the branch names any more, as after a `fixup`.
fn off_branch(past: &VisibleHistory, target: &RevertTarget, commits: &[LoggedCommit]) -> Result<Vec<String>> {
    let RevertTarget::Session(session) = target else { return Ok(Vec::new()) };
    let named: ChangeIds = commits.iter().flat_map(|commit| &commit.attributions).collect();
    past.notes_with_dropped_changes(|change| change.author.session == *session && !named.contains(change))
}

/// No commit names the files of a moved folder that git ignores, but they belong with the others.
fn add_unnamed_moves(view: &View, change: &mut ReplayedChange) -> Result<()> {
    for (from, to) in &change.folders {
        for path in view.ignored_by_git(to)? {
            if !change.moves.iter().any(|(_, named)| named == path) {
                change.moves.push((format!("{from}{}", &path[to.len()..]), path.to_owned()));
            }
        }
    }
    Ok(())
}

fn check_can_be_reverted(commit: &LoggedCommit) -> Result<()> {
    let (what, hint) = match commit.parents.len() {
        0 => ("the first commit, and reverting it would delete the notes", "Delete those that you mean."),
        1 => return Ok(()),
        _ => ("a merge", "Revert the session or the commits that it brought in."),
    };
    Err(Error::refused(format!("Nothing changed: {} is {what}.", commit.id.shortened()), hint))
}

fn is_changeable(path: &str) -> bool {
    is_note_name(path) && !path.split('/').any(|part| part.starts_with('.'))
}

fn work_out(view: &View, gathered: &Gathered) -> Result<(Vec<Change>, RevertSummary)> {
    let Gathered { target, reversals, undone, left_alone, off_branch } = gathered;
    let RevertPlan { changes, conflicts, kept_parents, passed_over } = view.plan_revert(reversals)?;
    if !conflicts.is_empty() {
        return Err(conflict_error(target, &conflicts));
    }
    let mut notes: Vec<_> = changes.iter().filter_map(Change::for_trailer).collect();
    notes.retain(|note| !view.is_private(&note.path));
    let left = SkippedFiles { no_notes: left_alone.clone(), passed_over, off_branch: off_branch.clone() };
    if notes.is_empty() {
        let cause = format!("Nothing changed: no note has a change of {target} that is not undone already.");
        return Err(Error::refused(cause, Hint::NotReverted(left)));
    }
    let revert = RevertSummary {
        target: target.clone(),
        undone: undone.clone(),
        notes,
        folders: changes.iter().filter_map(Change::moved_folder).collect(),
        kept_parents,
        left,
    };
    Ok((changes, revert))
}

fn conflict_error(target: &RevertTarget, conflicts: &[Conflict]) -> Error {
    let mut cause =
        format!("Nothing changed: {target} cannot be taken back without touching others' changes.\n");
    for Conflict { path, obstacle } in conflicts.iter().take(MAX_CONFLICTS_NAMED) {
        let why = match obstacle {
            ConflictCause::SameLines(overlap) => {
                &format!("the same lines have been changed since, near line {}", overlap.line)
            }
            ConflictCause::BreaksFrontmatter => {
                "its frontmatter has been changed since, and would not be valid"
            }
            ConflictCause::Gone => "it has been deleted or moved since",
            ConflictCause::Rewritten => "it has been written anew since",
            ConflictCause::BuiltUpon => "a later change builds on its lines",
            ConflictCause::MovedAgain => "it has been moved again since",
            ConflictCause::NameTaken => "another note has this name now",
            ConflictCause::LinkCannotFollow => "a link to it could not follow its move back",
            ConflictCause::TextLost => {
                "its lines were changed again before a commit, or its earlier text is not at hand"
            }
        };
        cause += &format!("- {}: {why}\n", lines::one_line(path));
    }
    if conflicts.len() > MAX_CONFLICTS_NAMED {
        cause += &format!("- and {} more\n", conflicts.len() - MAX_CONFLICTS_NAMED);
    }
    Error::refused(cause, Hint::RevertLaterFirst)
}
