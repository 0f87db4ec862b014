//! Reverts the changes of a session or a commit, and keeps everyone else's.

use crate::error::{Error, Hint, Result, SkippedFiles};
use crate::git::{Action, Attribution, ChangeIds, LoggedCommit};
use crate::text::lines;
use crate::vault::history::{ReplayedChange, RevertTarget, VisibleHistory};
use crate::vault::is_note_name;
use crate::vault::revert::{Conflict, ConflictCause, Reversal, RevertPlan};
use crate::vault::write::Change;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many};
use crate::workspace::summary::{RevertSummary, Summary};
use crate::workspace::{Call, View};

const MAX_CONFLICTS_LISTED: usize = 20;

/// What history says about a revert's target. It is read outside the write lock, since that is slow.
struct RevertHistory {
    target: RevertTarget,
    /// The changes to revert and the other changes to preserve, newest first.
    reversals: Vec<Reversal>,
    /// The ids of the changes to revert.
    undone: ChangeIds,
    /// The attachments and dot-files that a reverted commit changed. They stay as they are.
    non_note_paths: Vec<String>,
    /// The notes with changes by the target session that no commit of the branch records.
    off_branch: Vec<String>,
}

/// Reverts the changes of the session or the commit `id`, as one change.
pub fn revert(call: &Call, id: &str, commit: CommitMode) -> Result<ChangeResult> {
    let view = call.view()?;
    // An error is deferred until the idempotency key is checked, since a repeated call finds nothing left to revert.
    let history = read_history(call, id);
    change_many(call, None, commit, |writer| {
        let history = history?;
        let applied = writer.apply(|| {
            let (changes, summary) = plan(view, &history)?;
            Ok(PlannedEdit { changes, summary: Summary::Reverted(summary) })
        })?;
        writer.remove_emptied_folders(&applied);
        Ok(applied)
    })
}

/// A dry run of [`revert`].
pub fn preview(call: &Call, id: &str) -> Result<RevertSummary> {
    let view = call.view()?;
    let (_, summary) = plan(view, &read_history(call, id)?)?;
    Ok(summary)
}

/// Walks the commits from the present back to the first change of the session or commit `id`, and sorts each change
/// into those to revert and those to preserve. The id `last` stands for the latest change: any session's for a person, and
/// only its own for an assistant.
fn read_history(call: &Call, id: &str) -> Result<RevertHistory> {
    let view = call.view()?;
    let mut history = view.history()?;
    let (target, commits) = match id.trim() {
        "last" if call.caller.is_at_command_line() => history.resolve_last_change(None)?,
        "last" => history.resolve_last_change(Some(&call.caller.author.session))?,
        id => history.resolve_target(id)?,
    };
    let mut reversals = Vec::new();
    let mut ids_to_revert = ChangeIds::default();
    let mut non_note_paths = Vec::new();
    // These are the changes that a later revert has undone, unless that revert was undone in turn.
    let mut already_undone = ChangeIds::default();
    for commit in &commits {
        if target.includes_whole_commit(commit) {
            check_can_be_reverted(commit)?;
            non_note_paths.extend(unrevertable_paths(commit));
        }
        for mut replayed in history.replay(commit, &target)? {
            let attribution = commit.attributions.iter().find(|change| Some(change.time) == replayed.time);
            match attribution {
                Some(change) if already_undone.contains(change) => {
                    reversals.push(Reversal::OthersMoves(replayed.moves));
                }
                Some(change) if target.includes(commit, change) => {
                    ids_to_revert.add(change);
                    add_ignored_file_moves(view, &mut replayed)?;
                    reversals.push(Reversal::from_change(replayed, change.action == Action::Move));
                }
                Some(change) => {
                    already_undone.add_all(&change.undoes);
                    reversals.extend(lines_to_preserve(change));
                    reversals.push(Reversal::OthersMoves(replayed.moves));
                }
                // A change without an attribution is reverted only with its whole commit.
                None if target.includes_whole_commit(commit) => {
                    add_ignored_file_moves(view, &mut replayed)?;
                    reversals.push(Reversal::from_change(replayed, false));
                }
                None => reversals.push(Reversal::OthersMoves(replayed.moves)),
            }
        }
    }
    let off_branch = notes_changed_off_branch(&history, &target, &commits)?;
    Ok(RevertHistory { target, reversals, undone: ids_to_revert, non_note_paths, off_branch })
}

/// The attachments and dot-files that `commit` changed without a trailer for them. A revert leaves them as they are.
fn unrevertable_paths(commit: &LoggedCommit) -> impl Iterator<Item = String> {
    let paths = commit.files.iter().map(|file| file.path.clone());
    paths.filter(|path| !is_changeable(path) && !commit.has_trailer_for(path))
}

/// The lines that someone else's `change` wrote in each note, which a revert must keep.
fn lines_to_preserve(change: &Attribution) -> Vec<Reversal> {
    // An undo or a move writes no lines of its own, and the lines of a change that was committed earlier belong to that
    // earlier commit.
    if change.action.is_undo() || change.action == Action::Move || change.in_earlier_commit {
        return Vec::new();
    }
    change.notes.iter().map(|note| Reversal::OthersLines(note.path.clone(), note.footprint.clone())).collect()
}

/// The notes with changes by the `target` session that none of `commits` records, as after a `fixup` rebase. Empty if
/// the target is not a session.
fn notes_changed_off_branch(
    history: &VisibleHistory,
    target: &RevertTarget,
    commits: &[LoggedCommit],
) -> Result<Vec<String>> {
    let RevertTarget::Session(session) = target else { return Ok(Vec::new()) };
    let on_branch: ChangeIds = commits.iter().flat_map(|commit| &commit.attributions).collect();
    history
        .notes_with_dropped_changes(|change| change.author.session == *session && !on_branch.contains(change))
}

/// For each folder that `change` moved, adds the moves of the git-ignored files in it. No commit records those, but
/// they must move back with the rest.
fn add_ignored_file_moves(view: &View, change: &mut ReplayedChange) -> Result<()> {
    for (from, to) in &change.folders {
        for path in view.ignored_by_git(to)? {
            if !change.moves.iter().any(|(_, moved_to)| moved_to == path) {
                change.moves.push((format!("{from}{}", &path[to.len()..]), path.to_owned()));
            }
        }
    }
    Ok(())
}

/// Refuses to revert the first commit or a merge commit.
fn check_can_be_reverted(commit: &LoggedCommit) -> Result<()> {
    let (what, hint) = match commit.parents.len() {
        0 => ("the first commit, and reverting it would delete the notes", "Delete those that you mean."),
        1 => return Ok(()),
        _ => ("a merge", "Revert the session or the commits that it brought in."),
    };
    Err(Error::refused(format!("Nothing changed: {} is {what}.", commit.id.shortened()), hint))
}

/// Whether tools may change the file at `path`: it is a note, and no part of its path is hidden.
fn is_changeable(path: &str) -> bool {
    is_note_name(path) && !path.split('/').any(|part| part.starts_with('.'))
}

/// Computes the file changes of a revert against the current vault, and their summary. Fails if there is a conflict or
/// nothing to revert.
fn plan(view: &View, history: &RevertHistory) -> Result<(Vec<Change>, RevertSummary)> {
    let RevertHistory { target, reversals, undone, non_note_paths, off_branch } = history;
    let RevertPlan { changes, conflicts, kept_parents, already_undone: change_not_found } =
        view.plan_revert(reversals)?;
    if !conflicts.is_empty() {
        return Err(conflict_error(target, &conflicts));
    }
    let mut notes: Vec<_> = changes.iter().filter_map(Change::to_trailer_entry).collect();
    notes.retain(|note| !view.is_private(&note.path));
    let skipped_files =
        SkippedFiles { non_notes: non_note_paths.clone(), change_not_found, off_branch: off_branch.clone() };
    if notes.is_empty() {
        let cause = match target {
            RevertTarget::Change(..) => {
                format!(
                    "Nothing changed: {target} is undone already. An earlier one is undone by its commit."
                )
            }
            _ => format!("Nothing changed: no note has a change of {target} that is not undone already."),
        };
        return Err(Error::refused(cause, Hint::NotReverted(skipped_files)));
    }
    let summary = RevertSummary {
        target: target.clone(),
        undone: undone.clone(),
        notes,
        folders: changes.iter().filter_map(Change::moved_folder).collect(),
        kept_parents,
        skipped: skipped_files,
    };
    Ok((changes, summary))
}

/// The error that refuses to revert `target`, with a line for each of the first `conflicts`.
fn conflict_error(target: &RevertTarget, conflicts: &[Conflict]) -> Error {
    let mut cause =
        format!("Nothing changed: {target} cannot be taken back without touching others' changes.\n");
    for Conflict { path, reason: conflict_cause } in conflicts.iter().take(MAX_CONFLICTS_LISTED) {
        let reason = match conflict_cause {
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
        cause += &format!("- {}: {reason}\n", lines::one_line(path));
    }
    if conflicts.len() > MAX_CONFLICTS_LISTED {
        cause += &format!("- and {} more\n", conflicts.len() - MAX_CONFLICTS_LISTED);
    }
    Error::refused(cause, Hint::RevertLaterFirst)
}
