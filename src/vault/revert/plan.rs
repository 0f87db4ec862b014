//! Undoes changes one by one, the newest first, in a draft of the vault.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::draft::{VaultDraft, touches_placeholder};
use super::reversal::{ChangeReversal, ConflictCause, EditReversal, Reversal};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::text::footprint::Footprint;
use crate::vault::catalog::Snapshot;
use crate::vault::links::relink::{Moves, Relinker};
use crate::vault::write::{Change, RepeatableEdit};
use crate::vault::{Note, NotePath, Vault, file_name, is_deletable_name, may_hold_links};

/// The result of planning a revert.
pub struct RevertPlan {
    /// The changes to apply, provided that there are no conflicts.
    pub changes: Vec<Change>,
    /// The notes in which the revert is not possible, each listed once.
    pub conflicts: Vec<Conflict>,
    /// The lines that the reverted changes wrote and that stay, because later lines are nested under them.
    pub kept_parents: Vec<String>,
    /// The notes that are left as they are, because the change to undo is not in them any more.
    pub already_undone: Vec<String>,
}

/// Reads the latest versions of a note, newest first.
pub type VersionReader<'a> = &'a dyn Fn(&NotePath) -> Result<Vec<Note>>;

/// A note in which a change cannot be undone.
pub struct Conflict {
    /// The note's path, relative to the vault's root.
    pub path: String,
    /// Why the change cannot be undone.
    pub reason: ConflictCause,
}

/// The state of a revert while it walks back through history.
struct RevertPlanner<'a> {
    vault: &'a Vault,
    snapshot: &'a Snapshot,
    read_versions: VersionReader<'a>,
    deadline: &'a Deadline,
    draft: VaultDraft,
    /// For each note that others have moved since this point in history: its path then, and its path in the draft.
    moved_to: HashMap<String, String>,
    /// The moves that have been undone, as old and new path. A move whose trailer came in a later commit is met again
    /// in the commit that holds it.
    undone_moves: HashSet<(String, String)>,
    /// The folders to move back, each from the first path to the second.
    folder_moves: Vec<(NotePath, NotePath)>,
    /// The lines that others have written since this point in history, by the note's path in the draft.
    others_lines: HashMap<String, Vec<Footprint>>,
    conflicts: BTreeMap<String, ConflictCause>,
    kept_parents: Vec<String>,
    /// The notes in which a change to undo was no longer present.
    already_reverted: BTreeSet<String>,
}

/// Plans the changes that carry out `reversals`, which come newest first, on the vault as it is now.
pub fn plan(
    vault: &Vault,
    snapshot: &Snapshot,
    reversals: &[Reversal],
    read_versions: VersionReader,
    deadline: &Deadline,
) -> Result<RevertPlan> {
    let mut planner = RevertPlanner {
        vault,
        snapshot,
        read_versions,
        deadline,
        draft: VaultDraft::default(),
        moved_to: HashMap::new(),
        others_lines: HashMap::new(),
        undone_moves: HashSet::new(),
        folder_moves: Vec::new(),
        conflicts: BTreeMap::new(),
        kept_parents: Vec::new(),
        already_reverted: BTreeSet::new(),
    };
    for reversal in reversals {
        deadline.check()?;
        match reversal {
            Reversal::OthersMoves(moves) => planner.record_kept_moves(moves),
            Reversal::OthersLines(path, footprint) => {
                let draft_path = planner.moved_to.get(path).unwrap_or(path);
                planner.others_lines.entry(draft_path.clone()).or_default().push(footprint.clone());
            }
            Reversal::Undo(change) => planner.undo_change(change)?,
        }
    }
    Ok(planner.into_plan())
}

impl RevertPlanner<'_> {
    /// Turns the finished draft into the plan's changes, and collects the conflicts.
    fn into_plan(mut self) -> RevertPlan {
        let mut changes = self.draft.into_changes();
        for change in &changes {
            self.already_reverted.remove(change.path().as_str());
            // A file whose bytes were not loaded can only be moved. A write or deletion means that two files need one
            // name.
            if touches_placeholder(change) {
                self.conflicts.insert(change.path().to_string(), ConflictCause::NameTaken);
            }
        }
        // Private notes go last, because an error about a change set's first change names that change's note.
        changes.sort_by_key(|change| self.vault.is_private(change.path().as_str()));
        changes.extend(self.folder_moves.into_iter().map(|(from, to)| Change::MoveFolder { from, to }));
        RevertPlan {
            changes,
            conflicts: self.conflicts.into_iter().map(|(path, reason)| Conflict { path, reason }).collect(),
            kept_parents: self.kept_parents,
            already_undone: self.already_reverted.into_iter().collect(),
        }
    }

    /// Records `moves` (old and new path) that stay in effect, so that older changes to an old path find the note where
    /// the draft has it. A move that was undone already is skipped.
    fn record_kept_moves(&mut self, moves: &[(String, String)]) {
        // The moves happened at once, so all new paths are looked up before any old path is added.
        let mut draft_paths = Vec::new();
        for old_and_new in moves {
            if self.undone_moves.remove(old_and_new) {
                continue;
            }
            let (from, to) = old_and_new;
            let draft_path = self.moved_to.remove(to).unwrap_or_else(|| to.clone());
            draft_paths.push((from.clone(), draft_path));
        }
        self.moved_to.extend(draft_paths);
    }

    /// The path in the draft of the note that was at `historic_path`. `None` if no tool may change it, because it is
    /// invalid, private or a folder.
    fn path_in_draft(&self, historic_path: &str) -> Option<NotePath> {
        let path = self.moved_to.get(historic_path).map_or(historic_path, String::as_str);
        let resolved = self.vault.resolve_path(path).ok()?;
        if resolved.is_private() || resolved.is_folder() {
            return None;
        }
        // Names match across case, so `resolved` has the spelling on disk, but the draft may use the
        // spelling of `path`.
        match resolved.with_equivalent_name(file_name(path)) {
            Some(exact_spelling) if self.draft.has_note(path) => Some(exact_spelling),
            _ => Some(resolved),
        }
    }

    /// Records a conflict in the note at `path`, unless that note has one already.
    fn add_conflict(&mut self, path: &str, cause: ConflictCause) {
        self.conflicts.entry(path.to_owned()).or_insert(cause);
    }

    /// Undoes `change` in the draft, first its edits and then its moves. What cannot be undone becomes a conflict.
    fn undo_change(&mut self, change: &ChangeReversal) -> Result<()> {
        // Link rewrites can be computed again from the moves, so their lost text is no conflict.
        if !change.only_relinks {
            for path in &change.lost {
                self.add_conflict(path, ConflictCause::TextLost);
            }
        }
        // These notes are exactly as they were before the change, so their links need no rewriting.
        let mut restored_paths = HashSet::new();
        for edit in &change.edits {
            let Some(path) = self.path_in_draft(&edit.path) else { continue };
            if !is_deletable_name(&edit.path) {
                continue;
            }
            self.draft.load_attachment(&path)?;
            // In a note that has changed since, `undo_moves` rewrites the links instead.
            if change.only_relinks && !edit.is_untouched(self.draft.note(&path)?) {
                continue;
            }
            if self.undo_edit(edit, &path)? {
                restored_paths.insert(path.to_string());
            }
        }
        self.undo_moves(change, &restored_paths)
    }

    /// Undoes `edit` in the draft's note at `path`, or records a conflict. Returns true if the edit was undone and no
    /// later changes had to be kept.
    fn undo_edit(&mut self, edit: &EditReversal, path: &NotePath) -> Result<bool> {
        let current = self.draft.note(path)?;
        // The note's creation is to be undone and the note is gone already, so conflicts in its later edits are moot.
        if current.is_none() && edit.is_creation() {
            self.conflicts.remove(path.as_str());
        }
        let others_lines = self.others_lines.get(path.as_str()).map(Vec::as_slice).unwrap_or_default();
        let outcome = edit.apply(current).and_then(|reverted| {
            check_is_safe(path, current, reverted.note.as_ref(), others_lines)?;
            Ok(reverted)
        });
        match outcome {
            Ok(reverted) => {
                if reverted.note.as_ref() == current {
                    self.already_reverted.insert(path.to_string());
                }
                self.kept_parents.extend(reverted.kept_parents);
                self.draft.put(path, reverted.note)?;
                Ok(!reverted.kept_later_changes)
            }
            Err(ConflictCause::SameLines(_)) if edit.was_already_undone(&(self.read_versions)(path)?) => {
                self.already_reverted.insert(path.to_string());
                Ok(false)
            }
            Err(cause) => {
                self.add_conflict(path.as_str(), cause);
                Ok(false)
            }
        }
    }

    /// Moves the files and folders of `change` back in the draft, and rewrites the links to them in every
    /// note that is not in `restored_paths`.
    fn undo_moves(&mut self, change: &ChangeReversal, restored_paths: &HashSet<String>) -> Result<()> {
        let mut renames = Vec::new();
        for (from, to) in &change.moves {
            self.deadline.check()?;
            renames.extend(self.plan_move_back(from, to)?);
        }
        let mut folder_moves = Vec::new();
        for (from, to) in &change.folders {
            if let (Some(source), Some(target)) = (self.movable_folder(to), self.movable_folder(from)) {
                folder_moves.push((source, target));
            }
        }
        if !renames.is_empty() {
            let moves = Moves {
                files: renames.iter().map(|(source, target)| (source.as_str(), target.as_str())).collect(),
                folders: folder_moves
                    .iter()
                    .map(|(source, target)| (source.as_str(), target.as_str()))
                    .collect(),
            };
            self.rewrite_links(moves, &renames, restored_paths)?;
        }
        for (source, target) in renames {
            self.draft.rename(&source, &target)?;
            if let Some(lines) = self.others_lines.remove(source.as_str()) {
                self.others_lines.insert(target.to_string(), lines);
            }
        }
        self.folder_moves.extend(folder_moves);
        Ok(())
    }

    /// Resolves the folder at `path`. `None` if it is invalid, private or the vault's root.
    fn movable_folder(&self, path: &str) -> Option<NotePath> {
        let folder = self.vault.resolve_path(path).ok()?;
        if folder.is_private() || path.is_empty() { None } else { Some(folder) }
    }

    /// Returns the source and the target of the rename that undoes a move from `from` to `to`. `None` if the file is
    /// back already or out of a tool's reach, or if there is a conflict, which is recorded.
    fn plan_move_back(&mut self, from: &str, to: &str) -> Result<Option<(NotePath, NotePath)>> {
        // If others have moved the file since, it is left where they put it. That is a conflict unless they moved it
        // back to `from`.
        if let Some(current_path) = self.moved_to.get(to).cloned()
            && current_path != to
        {
            if current_path != from {
                self.add_conflict(&current_path, ConflictCause::MovedAgain);
            }
            self.record_kept_moves(&[(from.to_owned(), to.to_owned())]);
            return Ok(None);
        }
        self.moved_to.remove(from);
        let (Some(source), Some(mut target)) = (self.path_in_draft(to), self.path_in_draft(from)) else {
            return Ok(None);
        };
        // If the move changed only the case, both names resolve to one file, so the old spelling is set explicitly.
        if target == source
            && let Some(old_spelling) = source.with_equivalent_name(file_name(from))
            && old_spelling != source
        {
            self.draft.assume_vacant(&old_spelling);
            target = old_spelling;
        }
        let source_exists = self.draft.note(&source)?.is_some();
        let target_exists = self.draft.note(&target)?.is_some();
        match (source_exists, target_exists) {
            (true, false) => {
                self.undone_moves.insert((from.to_owned(), to.to_owned()));
                return Ok(Some((source, target)));
            }
            (true, true) if source != target => self.add_conflict(from, ConflictCause::NameTaken),
            (false, false) => self.add_conflict(to, ConflictCause::Gone),
            // Someone has moved the file back already.
            (_, true) => {}
        }
        Ok(None)
    }

    /// Rewrites, in the draft, the links that `moves` would break, in every note that is not in `skipped_paths`.
    /// `renames` has the same file moves as resolved paths, and must not be empty.
    fn rewrite_links(
        &mut self,
        moves: Moves,
        renames: &[(NotePath, NotePath)],
        skipped_paths: &HashSet<String>,
    ) -> Result<()> {
        let moving_files: HashMap<_, _> =
            renames.iter().map(|(source, _)| (source.as_str(), source)).collect();
        let loaded_paths: HashMap<_, _> =
            self.draft.loaded_paths().map(|(path, has_note)| (path.to_owned(), has_note)).collect();
        let drafted_notes: Vec<_> =
            loaded_paths.iter().filter(|(_, has_note)| **has_note).map(|(path, _)| path.as_str()).collect();
        // Links are resolved against the snapshot's files, with the draft laid over them.
        let mut vault_paths: Vec<_> =
            self.snapshot.paths().filter(|path| !loaded_paths.contains_key(*path)).collect();
        vault_paths.extend(drafted_notes.iter().filter(|path| !self.vault.is_private(path)));

        let relinker = Relinker::new(self.vault, self.snapshot, &vault_paths, moves);
        let linking_files: BTreeSet<_> = relinker.affected_files().into_iter().chain(drafted_notes).collect();
        for file in linking_files {
            if !may_hold_links(file) || skipped_paths.contains(file) {
                continue;
            }
            self.deadline.check()?;
            let path = match moving_files.get(file) {
                Some(&path) => path.clone(),
                None => match self.vault.resolve_ignoring_privacy(file) {
                    Ok(path) if path.as_str() == file => path,
                    _ => continue,
                },
            };
            // A file that cannot be read has no links that we know of.
            let Ok(Some(note)) = self.draft.note(&path) else { continue };
            let replacements = relinker.replacements(file, &note.text());
            if replacements.is_empty() {
                continue;
            }
            match RepeatableEdit::Relink(replacements).apply(&path, note) {
                Ok(relinked) => self.draft.put(&path, Some(relinked))?,
                Err(_) => {
                    let (first_moved_file, _) = &renames[0];
                    self.add_conflict(first_moved_file.as_str(), ConflictCause::LinkCannotFollow);
                }
            }
        }
        Ok(())
    }
}

/// Fails if replacing the note `current` at `path` with `reverted` would do harm: `path` has become a symbolic link,
/// or lines that others wrote (`others_lines`) would be lost.
fn check_is_safe(
    path: &NotePath,
    current: Option<&Note>,
    reverted: Option<&Note>,
    others_lines: &[Footprint],
) -> Result<(), ConflictCause> {
    if path.check_is_not_link().is_err() {
        return Err(ConflictCause::Rewritten);
    }
    let current_text = current.map(Note::text).unwrap_or_default();
    let reverted_text = reverted.map(Note::text).unwrap_or_default();
    if Footprint::loses_added_lines(others_lines, &current_text, &reverted_text) {
        return Err(ConflictCause::BuiltUpon);
    }
    Ok(())
}
