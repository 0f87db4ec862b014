//! Reconstructs the text of each note just before and just after a change.
//!
//! A commit shows only the sum of its changes and of the owner's edits. So its changes are taken out of its
//! notes one by one, the newest first, by the footprints in its trailers.

use std::collections::{HashMap, HashSet};
use std::iter;

use super::sessions::RevertTarget;
use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Attribution, FileChangeKind, LoggedCommit, NoteChange};
use crate::text::footprint::{Footprint, LineRun};
use crate::vault::write::displaced::DisplacedVersion;
use crate::vault::{Note, is_note_name, may_hold_links};

/// How many versions of a note are searched for a change's text. A commit's trailers may name a change that lies that
/// many versions further back.
const VERSIONS_SEARCHED: usize = 12;

/// A note at one time, or `None` while there was none.
type NoteState = Option<Note>;

/// One change, with the reconstructed text of the notes that it edited.
#[derive(Default)]
pub struct ReplayedChange {
    /// The change's time, which identifies it. `None` stands for the part of a commit that no trailer names.
    pub time: Option<i64>,
    /// The old and the new path of each note that the change moved.
    pub moves: Vec<(String, String)>,
    /// The old and the new path of each folder that the change moved.
    pub folders: Vec<(String, String)>,
    /// The edits to the notes, by their paths after the moves.
    pub edits: Vec<NoteEdit>,
    /// The paths of the notes whose text before the change cannot be reconstructed.
    pub lost_paths: Vec<String>,
}

/// One note before and after a change.
pub struct NoteEdit {
    /// The note's path, relative to the vault's root.
    pub path: String,
    /// The note before the change, or `None` if the change created it.
    pub before: Option<Note>,
    /// The note after the change, or `None` if the change deleted it.
    pub after: Option<Note>,
}

/// The state of a walk back through the changes of one commit.
struct CommitReplay<'a> {
    history: &'a VisibleHistory<'a>,
    commit: &'a LoggedCommit,
    /// For each of the commit's attributions, whether the caller wants that change's edits.
    is_wanted: Vec<bool>,
    /// Each note as it was before the changes that have been undone so far.
    notes: HashMap<String, NoteState>,
    /// The edits, by attribution index and path, that were undone together with a later edit to the same note.
    already_undone: HashSet<(usize, String)>,
    /// A cache of each note's displaced versions, oldest first.
    displaced: HashMap<String, Vec<DisplacedVersion>>,
}

impl VisibleHistory<'_> {
    /// Reconstructs the changes of `commit`: first the part that no trailer names, then the named changes, newest
    /// first. A change that is not part of `target` gets only its moves, and no edits.
    pub fn replay(&self, commit: &LoggedCommit, target: &RevertTarget) -> Result<Vec<ReplayedChange>> {
        let mut changes = vec![self.replay_unattributed(commit, target.includes_whole_commit(commit))?];
        changes.extend(self.replay_attributed(commit, |change| target.includes(commit, change))?);
        Ok(changes)
    }

    /// Reconstructs the changes that the trailers of `commit` name, newest first. A change that does not pass
    /// `is_wanted` gets only its moves, and no edits.
    pub(super) fn replay_attributed(
        &self,
        commit: &LoggedCommit,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<ReplayedChange>> {
        let mut replay = CommitReplay {
            history: self,
            commit,
            is_wanted: commit.attributions.iter().map(is_wanted).collect(),
            notes: HashMap::new(),
            already_undone: HashSet::new(),
            displaced: HashMap::new(),
        };
        let mut changes = Vec::new();
        for index in (0..commit.attributions.len()).rev() {
            changes.push(replay.undo_change(index)?);
        }
        Ok(changes)
    }

    /// Reconstructs what `commit` did to the notes that its trailers do not name, such as the owner's own edits.
    /// Without `with_edits`, only the moves are listed.
    fn replay_unattributed(&self, commit: &LoggedCommit, with_edits: bool) -> Result<ReplayedChange> {
        let mut replayed = ReplayedChange::default();
        for file in &commit.files {
            if !is_note_name(&file.path) || commit.has_trailer_for(&file.path) {
                continue;
            }
            self.deadline.check()?;
            let mut path_before = &file.path;
            if let FileChangeKind::MovedFrom(from) = &file.kind {
                replayed.moves.push((from.clone(), file.path.clone()));
                path_before = from;
            }
            if !with_edits {
                continue;
            }
            // `Appeared` marks a file that came from a private or hidden place, so its earlier text must not be read.
            if file.kind == FileChangeKind::Appeared {
                replayed.lost_paths.push(file.path.clone());
                continue;
            }
            let before = match commit.parents.first() {
                Some(parent) if file.kind != FileChangeKind::Added => self.note_at(parent, path_before)?,
                _ => None,
            };
            let after = self.note_at(&commit.id, &file.path)?;
            if before != after {
                replayed.edits.push(NoteEdit { path: file.path.clone(), before, after });
            }
        }
        Ok(replayed)
    }

    /// Reads the note at `path` from the disk. `None` if it is missing or cannot be read.
    pub(super) fn note_on_disk(&self, path: &str) -> Option<Note> {
        self.vault.resolve_path(path).ok()?.read().ok()?
    }

    /// Finds the displaced text, of any note that is not private, whose line count and hash are `fingerprint`.
    /// Displaced versions follow their note through later moves, so the path that it had at the time may not find them.
    fn find_displaced_text(&self, fingerprint: LineRun) -> Option<Note> {
        let local = self.local.as_ref()?;
        let by_fingerprint = self.displaced_by_fingerprint.get_or_init(|| {
            let mut by_fingerprint = HashMap::new();
            for version in local.displaced.versions_of_notes(|path| !self.vault.is_private(path)) {
                if self.deadline.check().is_err() {
                    break;
                }
                if let Some(note) = version.read() {
                    by_fingerprint.insert(fingerprint_of(&note), version);
                }
            }
            by_fingerprint
        });
        by_fingerprint.get(&fingerprint)?.read()
    }
}

impl CommitReplay<'_> {
    /// Undoes the commit's change at `index` in the replay's notes, and returns what that change did. Changes must be
    /// undone newest first.
    fn undo_change(&mut self, index: usize) -> Result<ReplayedChange> {
        let change = &self.commit.attributions[index];
        let mut replayed = ReplayedChange {
            time: Some(change.time),
            folders: change.folders.clone(),
            ..ReplayedChange::default()
        };
        // The text before this change is needed only if this change or an older one is wanted.
        let needs_text = self.is_wanted[..=index].contains(&true);
        for note_change in change.notes.iter().rev() {
            self.history.deadline.check()?;
            let path = &note_change.path;
            if let Some(from) = &note_change.from {
                replayed.moves.push((from.clone(), path.clone()));
                if needs_text && may_hold_links(from) {
                    self.undo_move(from, path)?;
                }
            } else if needs_text && !self.already_undone.contains(&(index, path.clone())) {
                let edit = self.undo_edit(index, note_change)?;
                if self.is_wanted[index] {
                    match edit {
                        Some(edit) => replayed.edits.push(edit),
                        None => replayed.lost_paths.push(path.clone()),
                    }
                }
            }
        }
        Ok(replayed)
    }

    /// The note at `path` at the point that the replay has reached.
    fn current_note(&self, path: &str) -> Result<NoteState> {
        if let Some(note) = self.notes.get(path) {
            return Ok(note.clone());
        }
        // A commit without an id stands for the uncommitted changes, whose result is on disk.
        if self.commit.id.is_empty() {
            return Ok(self.history.note_on_disk(path));
        }
        self.history.note_at(&self.commit.id, path)
    }

    /// Undoes a move from `from` to `to` in the replay's notes.
    fn undo_move(&mut self, from: &str, to: &str) -> Result<()> {
        self.notes.insert(from.to_owned(), self.current_note(to)?);
        self.notes.insert(to.to_owned(), None);
        Ok(())
    }

    /// Undoes `change`, which is the edit to one note by the commit's change at `index`, and returns the note before
    /// and after that edit. `None` if the text before the edit cannot be reconstructed.
    fn undo_edit(&mut self, index: usize, change: &NoteChange) -> Result<Option<NoteEdit>> {
        let path = &change.path;
        let after = self.current_note(path)?;
        let time = self.commit.attributions[index].time;
        // The text that the change itself displaced comes first, since only that is exact to the byte.
        let mut candidates = self.displaced_since(time, path, after.as_ref(), 1);
        candidates.extend(self.versions_in_parent(path)?);
        let mut before = self.find_state_before(index, change, after.as_ref(), &candidates);
        // Only now are the candidates added that are slower to find.
        if before.is_none() {
            candidates.extend(self.displaced_since(time, path, after.as_ref(), VERSIONS_SEARCHED));
            candidates.extend(self.more_candidates(change)?);
            before = self.find_state_before(index, change, after.as_ref(), &candidates);
        }
        if let Some(before) = before {
            self.notes.insert(path.clone(), before.clone());
            return Ok(Some(NoteEdit { path: path.clone(), before, after }));
        }
        if let Some(edit) = self.find_edit_in_other_version(change, &candidates) {
            return Ok(Some(edit));
        }
        // If the note is as it was before the edit, someone has discarded the edit, and nothing is left to undo.
        if after.as_ref().map(fingerprint_of) == change.footprint.before {
            return Ok(Some(NoteEdit { path: path.clone(), before: after.clone(), after }));
        }
        Ok(None)
    }

    /// Finds a version of the note that contains the edit `change`, for when the edit's own commit does not. Returns
    /// that version with and without the edit. The versions tried are a missing note (which fits a deletion), each of
    /// `candidates`, and the note on disk.
    fn find_edit_in_other_version(&self, change: &NoteChange, candidates: &[Note]) -> Option<NoteEdit> {
        let on_disk = self.history.note_on_disk(&change.path);
        let existing_versions = candidates.iter().chain(&on_disk).map(Some);
        for after in iter::once(None).chain(existing_versions) {
            if let Some(before) = state_without_edit(&change.footprint, after, candidates) {
                return Some(NoteEdit { path: change.path.clone(), before, after: after.cloned() });
            }
        }
        None
    }

    /// The note as it was before `change`, an edit within the commit's change at `index`. `after` is the note after the
    /// edit, and `candidates` are other versions of it. If that state cannot be found, this falls back to the state
    /// before the consecutive edits that end with this one.
    fn find_state_before(
        &mut self,
        index: usize,
        change: &NoteChange,
        after: Option<&Note>,
        candidates: &[Note],
    ) -> Option<NoteState> {
        state_without_edit(&change.footprint, after, candidates)
            .or_else(|| self.undo_run_of_edits(index, &change.path, after, candidates))
    }

    /// Walks back from the commit's change at `last_index` through consecutive edits to `path`, until the state before
    /// one of them is among `candidates`. Returns that state, and marks all those edits as undone. This is needed when
    /// a session changed a note several times before a commit: git then has the text before the first edit, but none of
    /// the texts in between.
    fn undo_run_of_edits(
        &mut self,
        last_index: usize,
        path: &str,
        after: Option<&Note>,
        candidates: &[Note],
    ) -> Option<NoteState> {
        let mut fingerprint = after.map(fingerprint_of);
        let mut run = Vec::new();
        for (index, change) in self.commit.attributions[..=last_index].iter().enumerate().rev() {
            let Some(edit) = change.notes.iter().rfind(|note| note.path == path) else { continue };
            // A run cannot span a move, an edit by someone else in between, or both wanted and unwanted changes.
            let continues_run = edit.from.is_none()
                && edit.footprint.after == fingerprint
                && self.is_wanted[index] == self.is_wanted[last_index];
            if !continues_run {
                return None;
            }
            fingerprint = edit.footprint.before;
            run.push((index, path.to_owned()));
            if let Some(before) = find_by_fingerprint(fingerprint, candidates) {
                self.already_undone.extend(run);
                return Some(before);
            }
        }
        None
    }

    /// The notes that the commit's parent has at `path`, and at the paths that the commit moved that note from.
    fn versions_in_parent(&self, path: &str) -> Result<Vec<Note>> {
        let Some(parent) = self.commit.parents.first() else { return Ok(Vec::new()) };
        let mut paths = vec![path];
        for change in self.commit.attributions.iter().rev() {
            let former_paths: Vec<_> =
                change.moves().filter(|(_, to)| paths.contains(to)).map(|(from, _)| from).collect();
            paths.extend(former_paths);
        }
        let mut versions = Vec::new();
        for path in paths {
            versions.extend(self.history.note_at(parent, path)?);
        }
        Ok(versions)
    }

    /// The texts of the first `count` versions of the note at `path` that were displaced at `time` or later. The text
    /// before an append is not stored, so it is recovered from the start of `later_text`.
    fn displaced_since(
        &mut self,
        time: i64,
        path: &str,
        later_text: Option<&Note>,
        count: usize,
    ) -> Vec<Note> {
        let Some(local) = &self.history.local else { return Vec::new() };
        let oldest_first = self.displaced.entry(path.to_owned()).or_insert_with(|| {
            local.displaced.versions(path).into_iter().rev().filter(|version| !version.was_staged()).collect()
        });
        let start = oldest_first.partition_point(|version| version.micros < time);
        let mut texts = Vec::new();
        for version in oldest_first[start..].iter().take(count) {
            if let Some(text) = version.read() {
                texts.push(text);
            } else if let Some(later_text) = later_text {
                texts.extend(version.recover_prefix_from(later_text));
            }
        }
        texts
    }

    /// More versions that may contain `change` or the lines that it removed: displaced texts under any path that equal
    /// the note before or after the change, and the note in older commits.
    fn more_candidates(&self, change: &NoteChange) -> Result<Vec<Note>> {
        let mut candidates = Vec::new();
        for fingerprint in [change.footprint.before, change.footprint.after].into_iter().flatten() {
            candidates.extend(self.history.find_displaced_text(fingerprint));
        }
        if let Some(repo) = self.history.repo
            && let Some(parent) = self.commit.parents.first()
        {
            for revision in repo.log(parent, &change.path, VERSIONS_SEARCHED, self.history.deadline)? {
                candidates.extend(self.history.note_at(&revision.id, &change.path)?);
            }
        }
        Ok(candidates)
    }
}

/// The note `after` with the edit `footprint` undone; `Some(None)` if the edit created the note. `None` if `after` does
/// not contain the edit, or none of the other versions in `candidates` has the lines that the edit removed.
fn state_without_edit(footprint: &Footprint, after: Option<&Note>, candidates: &[Note]) -> Option<NoteState> {
    let is_as_edit_left_it = after.map(fingerprint_of) == footprint.after;
    if is_as_edit_left_it && let Some(before) = find_by_fingerprint(footprint.before, candidates) {
        return Some(before);
    }
    // Lines can be taken out only if the note exists, and the edit did not delete it.
    let (Some(after), Some(_)) = (after, footprint.after) else { return None };
    let candidate_texts: Vec<_> = candidates.iter().map(|note| note.text().into_owned()).collect();
    let text = footprint.revert_in(after.utf8()?, &candidate_texts)?;
    Some(Some(Note::with_text(Some(after), &text)))
}

/// Finds the note with `fingerprint` among `candidates`; `None` if there is no match. A `fingerprint` of `None` stands
/// for a missing note, which needs no candidate, so the result is then `Some(None)`.
fn find_by_fingerprint(fingerprint: Option<LineRun>, candidates: &[Note]) -> Option<NoteState> {
    let Some(fingerprint) = fingerprint else { return Some(None) };
    let note = candidates.iter().find(|note| fingerprint_of(note) == fingerprint)?;
    Some(Some(note.clone()))
}

/// The count and hash of all the lines of `note`, as a footprint records the text before and after a change.
fn fingerprint_of(note: &Note) -> LineRun {
    LineRun::from_text(&note.text())
}
