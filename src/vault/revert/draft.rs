//! The vault as it would be after some changes, held in memory until all of them are known to work.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::error::Result;
use crate::markdown::merge::undo::ReversePatch;
use crate::vault::write::{Change, RepeatableEdit};
use crate::vault::{MAX_NOTE_BYTES, Note, NotePath, may_hold_links};

/// An attachment, or a note that is too large to read, is only ever moved. This and its path stand for its bytes.
const STAND_IN: &str = "\0the file ";

/// Whether `change` would write or remove a file of which the draft has only a stand-in.
pub(super) fn touches_stand_in(change: &Change) -> bool {
    let old = match change {
        Change::Put { old, .. } => old.as_ref(),
        Change::Remove { old, .. } => Some(old),
        _ => None,
    };
    old.into_iter().chain(change.new_note()).any(|note| note.bytes.starts_with(STAND_IN.as_bytes()))
}

/// The places that have been looked at, by path.
#[derive(Default)]
pub(super) struct VaultDraft(BTreeMap<String, Place>);

struct Place {
    path: NotePath,
    on_disk: Option<Note>,
    note: Option<Note>,
    /// Where the file of `note` is on disk.
    origin: String,
}

impl VaultDraft {
    /// The note that would be at `path`.
    pub fn note(&mut self, path: &NotePath) -> Result<Option<&Note>> {
        Ok(self.place(path)?.note.as_ref())
    }

    pub fn put(&mut self, path: &NotePath, note: Option<Note>) -> Result<()> {
        self.place(path)?.note = note;
        Ok(())
    }

    /// Takes `path` for empty, though a disk that ignores case opens another note by that name.
    pub fn add_empty(&mut self, path: &NotePath) {
        let empty = Place { path: path.clone(), on_disk: None, note: None, origin: path.to_string() };
        self.0.entry(path.to_string()).or_insert(empty);
    }

    pub fn rename(&mut self, from: &NotePath, to: &NotePath) -> Result<()> {
        let source = self.place(from)?;
        let moved = (source.note.take(), std::mem::replace(&mut source.origin, from.to_string()));
        let target = self.place(to)?;
        (target.note, target.origin) = moved;
        Ok(())
    }

    /// Whether `path` has been looked at, and would have a note.
    pub fn has(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|place| place.note.is_some())
    }

    /// The paths that have been looked at, each with whether it would have a note.
    pub fn paths(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().map(|(path, place)| (path.as_str(), place.note.is_some()))
    }

    /// What makes the disk agree with it: the moves, and then the rest.
    pub fn changes(mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        // A note whose place another one takes, or that takes another's, is written rather than moved.
        let is_move = |place: &&Place| {
            let source = &self.0[&place.origin];
            place.on_disk.is_none()
                && place.note.is_some()
                && source.on_disk.is_some()
                && source.note.is_none()
        };
        let moves: Vec<_> = self
            .0
            .values()
            .filter(is_move)
            .map(|place| (self.0[&place.origin].path.clone(), place.path.clone()))
            .collect();
        for (from, to) in moves {
            let moved = self.0.get_mut(from.as_str()).and_then(|source| source.on_disk.take());
            if let (Some(moved), Some(target)) = (moved, self.0.get_mut(to.as_str())) {
                target.on_disk = Some(moved);
                changes.push(Change::Move { from, to });
            }
        }
        for Place { path, on_disk, note, .. } in self.0.into_values() {
            match (on_disk, note) {
                (None, Some(new)) => changes.push(Change::Revive { path, new }),
                (Some(old), None) => changes.push(Change::Remove { path, old }),
                (Some(old), Some(new)) if old != new => {
                    let rework = Some(RepeatableEdit::Undo(ReversePatch::of(&new.text(), &old.text())));
                    changes.push(Change::Put { path, old: Some(old), new, rework });
                }
                _ => {}
            }
        }
        changes
    }

    fn place(&mut self, path: &NotePath) -> Result<&mut Place> {
        Ok(match self.0.entry(path.to_string()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let is_text = may_hold_links(path.as_str())
                    && path.size().is_none_or(|size| size <= MAX_NOTE_BYTES as u64);
                let stand_in = || Note::with_text(None, &format!("{STAND_IN}{path}"));
                let note = if is_text { path.read()? } else { path.is_file().then(stand_in) };
                unknown.insert(Place {
                    path: path.clone(),
                    on_disk: note.clone(),
                    note,
                    origin: path.to_string(),
                })
            }
        })
    }
}
