//! Takes changes back one by one, the newest first, in a draft of the vault.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::draft::{VaultDraft, touches_stand_in};
use super::reversal::{ConflictCause, Reversal, Reverted, WantedChange};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::text::footprint::Footprint;
use crate::vault::catalog::Snapshot;
use crate::vault::links::relink::{Moves, Relinker};
use crate::vault::write::{Change, RepeatableEdit};
use crate::vault::{Note, NotePath, Vault, file_name, may_hold_links};

/// What a revert comes to.
pub struct RevertPlan {
    /// What is to happen, unless there are conflicts.
    pub changes: Vec<Change>,
    /// The notes that it cannot be done in, each once.
    pub conflicts: Vec<Conflict>,
    /// The reverted changes' own lines that stay, since later ones stand in them.
    pub kept_parents: Vec<String>,
    /// The notes that had a change to take back and are left as they are, since it is not there any more.
    pub passed_over: Vec<String>,
}

/// Gives the latest versions of a note, newest first.
pub type Versions<'a> = &'a dyn Fn(&NotePath) -> Result<Vec<Note>>;

/// A note in which a change cannot be taken back.
pub struct Conflict {
    /// From the vault's root.
    pub path: String,
    /// Why not.
    pub obstacle: ConflictCause,
}

struct Planner<'a> {
    vault: &'a Vault,
    snapshot: &'a Snapshot,
    versions: Versions<'a>,
    deadline: &'a Deadline,
    draft: VaultDraft,
    /// Where the notes that others have moved since are in the draft, by their paths at this point of the past.
    moved_to: HashMap<String, String>,
    /// The moves that have been taken back. One that was named late is met again in the commit that holds it.
    moved_back: HashSet<(String, String)>,
    /// The folders that move back, each from the first place to the second.
    folders: Vec<(NotePath, NotePath)>,
    /// What others have written since this point of the past, by the note's path in the draft.
    others_lines: HashMap<String, Vec<Footprint>>,
    conflicts: BTreeMap<String, ConflictCause>,
    kept_parents: Vec<String>,
    passed_over: BTreeSet<String>,
}

/// The changes that carry out `reversals`, which come newest first, on the vault as it is now.
pub fn plan(
    vault: &Vault,
    snapshot: &Snapshot,
    reversals: &[Reversal],
    versions: Versions,
    deadline: &Deadline,
) -> Result<RevertPlan> {
    let mut planner = Planner {
        vault,
        snapshot,
        versions,
        deadline,
        draft: VaultDraft::default(),
        moved_to: HashMap::new(),
        others_lines: HashMap::new(),
        moved_back: HashSet::new(),
        folders: Vec::new(),
        conflicts: BTreeMap::new(),
        kept_parents: Vec::new(),
        passed_over: BTreeSet::new(),
    };
    for reversal in reversals {
        deadline.check()?;
        match reversal {
            Reversal::OthersMoves(moves) => planner.follow(moves),
            Reversal::OthersLines(path, footprint) => {
                let path = planner.moved_to.get(path).unwrap_or(path);
                planner.others_lines.entry(path.clone()).or_default().push(footprint.clone());
            }
            Reversal::Own(change) => planner.take_back(change)?,
        }
    }
    let mut changes = planner.draft.changes();
    for change in &changes {
        planner.passed_over.remove(change.path().as_str());
        if touches_stand_in(change) {
            planner.conflicts.insert(change.path().to_string(), ConflictCause::NameTaken);
        }
    }
    // The first change decides, and its note is named if it fails.
    changes.sort_by_key(|change| vault.is_private(change.path().as_str()));
    changes.extend(planner.folders.into_iter().map(|(from, to)| Change::MoveFolder { from, to }));
    let conflicts =
        planner.conflicts.into_iter().map(|(path, obstacle)| Conflict { path, obstacle }).collect();
    Ok(RevertPlan {
        changes,
        conflicts,
        kept_parents: planner.kept_parents,
        passed_over: planner.passed_over.into_iter().collect(),
    })
}

impl Planner<'_> {
    fn follow(&mut self, moves: &[(String, String)]) {
        let moves: Vec<_> = moves.iter().filter(|own| !self.moved_back.remove(*own)).collect();
        let now_at: Vec<_> =
            moves.iter().map(|(_, to)| self.moved_to.remove(to).unwrap_or(to.clone())).collect();
        self.moved_to.extend(moves.iter().map(|(from, _)| from.clone()).zip(now_at));
    }

    /// Where the note that was at `path` is in the draft, unless no tool may change it.
    fn place(&self, path: &str) -> Option<NotePath> {
        let path = self.moved_to.get(path).map_or(path, String::as_str);
        let place = self.vault.place(path).ok().filter(|place| !place.is_private() && !place.is_folder())?;
        // Names match across case, and the draft may have the note under the other spelling.
        Some(place.respelt(file_name(path)).filter(|_| self.draft.has(path)).unwrap_or(place))
    }

    fn refuse(&mut self, path: &str, obstacle: ConflictCause) {
        self.conflicts.entry(path.to_owned()).or_insert(obstacle);
    }

    fn take_back(&mut self, change: &WantedChange) -> Result<()> {
        for path in change.lost.iter().filter(|_| !change.only_relinks) {
            self.refuse(path, ConflictCause::TextLost);
        }
        // The notes that are just as before the change, and so have the links that they had.
        let mut as_before = HashSet::new();
        for edit in &change.edits {
            let Some(place) = self.place(&edit.path).filter(|_| may_hold_links(&edit.path)) else { continue };
            let current = self.draft.note(&place)?;
            if change.only_relinks && !edit.is_untouched(current) {
                continue;
            }
            // Whoever has removed the note has taken back all that was done in it after it was made.
            if current.is_none() && edit.is_creation() {
                self.conflicts.remove(place.as_str());
            }
            let others_lines = self.others_lines.get(place.as_str()).map_or(&[][..], Vec::as_slice);
            match edit.apply(current).and_then(|reverted| checked(&place, current, reverted, others_lines)) {
                Ok(reverted) => {
                    if reverted.note.as_ref() == current {
                        self.passed_over.insert(place.to_string());
                    }
                    if !reverted.kept_later_changes {
                        as_before.insert(place.to_string());
                    }
                    self.kept_parents.extend(reverted.kept_parents);
                    self.draft.put(&place, reverted.note)?;
                }
                Err(ConflictCause::SameLines(_)) if edit.was_taken_back(&(self.versions)(&place)?) => {
                    self.passed_over.insert(place.to_string());
                }
                Err(obstacle) => self.refuse(place.as_str(), obstacle),
            }
        }
        self.move_back(change, &as_before)
    }

    /// Takes back the moves of `change`, and has the links follow in all notes but those that are `as_before`.
    fn move_back(&mut self, change: &WantedChange, as_before: &HashSet<String>) -> Result<()> {
        let mut renames = Vec::new();
        for (from, to) in &change.moves {
            self.deadline.check()?;
            renames.extend(self.way_back(from, to)?);
        }
        let open =
            |path: &str| self.vault.place(path).ok().filter(|place| !place.is_private() && !path.is_empty());
        let folders: Vec<_> =
            change.folders.iter().filter_map(|(from, to)| open(to).zip(open(from))).collect();
        if !renames.is_empty() {
            let moves = Moves {
                files: renames.iter().map(|(source, target)| (source.as_str(), target.as_str())).collect(),
                folders: folders.iter().map(|(source, target)| (source.as_str(), target.as_str())).collect(),
            };
            self.relink(moves, &renames, as_before)?;
        }
        for (source, target) in renames {
            self.draft.rename(&source, &target)?;
            if let Some(lines) = self.others_lines.remove(source.as_str()) {
                self.others_lines.insert(target.to_string(), lines);
            }
        }
        self.folders.extend(folders);
        Ok(())
    }

    /// The places that take a file which was moved from `from` to `to` back, if that is to be done.
    fn way_back(&mut self, from: &str, to: &str) -> Result<Option<(NotePath, NotePath)>> {
        if let Some(now_at) = self.moved_to.get(to).filter(|now_at| *now_at != to).cloned() {
            if now_at != from {
                self.refuse(&now_at, ConflictCause::MovedAgain);
            }
            self.follow(&[(from.to_owned(), to.to_owned())]);
            return Ok(None);
        }
        self.moved_to.remove(from);
        let (Some(source), Some(mut target)) = (self.place(to), self.place(from)) else { return Ok(None) };
        if target == source
            && let Some(respelt) = source.respelt(file_name(from)).filter(|respelt| *respelt != source)
        {
            self.draft.add_empty(&respelt);
            target = respelt;
        }
        match (self.draft.note(&source)?.is_some(), self.draft.note(&target)?.is_some()) {
            (true, false) => {
                self.moved_back.insert((from.to_owned(), to.to_owned()));
                return Ok(Some((source, target)));
            }
            (true, true) if source != target => self.refuse(from, ConflictCause::NameTaken),
            (false, false) => self.refuse(to, ConflictCause::Gone),
            // Someone has moved it back already.
            (_, true) => {}
        }
        Ok(None)
    }

    /// Respells the links that `moves`, between the places of `renames`, would break, in all notes but those in `skipped`.
    fn relink(
        &mut self,
        moves: Moves,
        renames: &[(NotePath, NotePath)],
        skipped: &HashSet<String>,
    ) -> Result<()> {
        let moving: HashMap<_, _> = renames.iter().map(|(source, _)| (source.as_str(), source)).collect();
        let drafted: HashMap<_, _> =
            self.draft.paths().map(|(path, has_note)| (path.to_owned(), has_note)).collect();
        let drafted_notes =
            || drafted.iter().filter(|(_, has_note)| **has_note).map(|(path, _)| path.as_str());
        let mut paths: Vec<_> = self.snapshot.paths().filter(|path| !drafted.contains_key(*path)).collect();
        paths.extend(drafted_notes().filter(|path| !self.vault.is_private(path)));

        let relinker = Relinker::new(self.vault, self.snapshot, &paths, moves);
        let sources: BTreeSet<_> = relinker.affected().into_iter().chain(drafted_notes()).collect();
        for source in
            sources.into_iter().filter(|source| may_hold_links(source) && !skipped.contains(*source))
        {
            self.deadline.check()?;
            let place = moving
                .get(source)
                .map(|place| (*place).clone())
                .or_else(|| self.vault.real_place(source).ok());
            let Some(place) = place.filter(|place| place.as_str() == source) else { continue };
            // What cannot be read has no links that we know of.
            let Ok(Some(note)) = self.draft.note(&place) else { continue };
            let swaps = relinker.swaps(source, &note.text());
            if swaps.is_empty() {
                continue;
            }
            match RepeatableEdit::Relink(swaps).apply(&place, note) {
                Ok(relinked) => self.draft.put(&place, Some(relinked))?,
                Err(_) => self.refuse(renames[0].0.as_str(), ConflictCause::LinkCannotFollow),
            }
        }
        Ok(())
    }
}

/// `reverted`, unless putting it in the place of `current` would do harm.
fn checked(
    place: &NotePath,
    current: Option<&Note>,
    reverted: Reverted,
    others_lines: &[Footprint],
) -> Result<Reverted, ConflictCause> {
    if place.check_is_not_link().is_err() {
        return Err(ConflictCause::Rewritten);
    }
    let [old, new] = [current, reverted.note.as_ref()].map(|note| note.map(Note::text).unwrap_or_default());
    if Footprint::is_any_lost(others_lines, &old, &new) {
        return Err(ConflictCause::BuiltUpon);
    }
    Ok(reverted)
}
