//! The vault as it would be after some changes, held in memory until all of them are known to work.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::error::Result;
use crate::markdown::merge::undo::ReversePatch;
use crate::vault::write::{Change, RepeatableEdit};
use crate::vault::{MAX_NOTE_BYTES, Note, NotePath, may_hold_links};

/// An attachment, or a note that is too large to read, is usually only moved. In the draft, this prefix and the file's
/// path stand for its bytes.
const PLACEHOLDER: &str = "\0the file ";

/// Whether `change` would write or remove a file for which the draft has only a placeholder, not the real bytes.
pub(super) fn touches_placeholder(change: &Change) -> bool {
    let old = match change {
        Change::Put { old, .. } => old.as_ref(),
        Change::Remove { old, .. } => Some(old),
        _ => None,
    };
    let is_placeholder = |note: &Note| note.bytes.starts_with(PLACEHOLDER.as_bytes());
    old.is_some_and(is_placeholder) || change.new_note().is_some_and(is_placeholder)
}

/// Reads the file at `path`, or returns a placeholder for an attachment or an oversized note. `None` if it is missing.
fn read_or_placeholder(path: &NotePath) -> Result<Option<Note>> {
    if may_hold_links(path.as_str()) && is_small_enough(path) {
        path.read()
    } else if path.is_file() {
        Ok(Some(Note::with_text(None, &format!("{PLACEHOLDER}{path}"))))
    } else {
        Ok(None)
    }
}

fn is_small_enough(path: &NotePath) -> bool {
    path.size().is_none_or(|size| size <= MAX_NOTE_BYTES as u64)
}

/// An in-memory overlay of the vault. A path is loaded from disk when it is first used.
#[derive(Default)]
pub(super) struct VaultDraft {
    entries: BTreeMap<String, DraftEntry>,
}

/// One path of the draft. A note of `None` means that there is no file.
struct DraftEntry {
    path: NotePath,
    on_disk: Option<Note>,
    drafted: Option<Note>,
    /// The path on disk of the file that `drafted` comes from. It differs from `path` after a rename.
    origin: String,
}

impl DraftEntry {
    /// The entry for a `path` that holds `note` both on disk and in the draft.
    fn unchanged(path: &NotePath, note: Option<Note>) -> Self {
        Self { path: path.clone(), on_disk: note.clone(), drafted: note, origin: path.to_string() }
    }
}

impl VaultDraft {
    /// The note that the draft has at `path`.
    pub fn note(&mut self, path: &NotePath) -> Result<Option<&Note>> {
        Ok(self.load_entry(path)?.drafted.as_ref())
    }

    /// Loads the real bytes of the file at `path` in place of a placeholder, so that it can be deleted. This does nothing
    /// if the path is loaded already, or the file is too large.
    pub fn load_attachment(&mut self, path: &NotePath) -> Result<()> {
        if !self.entries.contains_key(path.as_str()) && is_small_enough(path) {
            self.entries.insert(path.to_string(), DraftEntry::unchanged(path, path.read()?));
        }
        Ok(())
    }

    /// Sets the draft's note at `path`. `None` deletes it.
    pub fn put(&mut self, path: &NotePath, note: Option<Note>) -> Result<()> {
        self.load_entry(path)?.drafted = note;
        Ok(())
    }

    /// Records that `path` has no file, unless it is loaded already. The disk is not asked, because a disk that ignores
    /// case would open another note under that name.
    pub fn assume_vacant(&mut self, path: &NotePath) {
        self.entries.entry(path.to_string()).or_insert(DraftEntry::unchanged(path, None));
    }

    /// Moves the draft's note at `from` to `to`, and remembers which file on disk it comes from.
    pub fn rename(&mut self, from: &NotePath, to: &NotePath) -> Result<()> {
        let source = self.load_entry(from)?;
        let note = source.drafted.take();
        let origin = std::mem::replace(&mut source.origin, from.to_string());
        let target = self.load_entry(to)?;
        target.drafted = note;
        target.origin = origin;
        Ok(())
    }

    /// Whether `path` is loaded, and the draft has a note there.
    pub fn has_note(&self, path: &str) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.drafted.is_some())
    }

    /// The loaded paths, each with whether the draft has a note there.
    pub fn loaded_paths(&self) -> impl Iterator<Item = (&str, bool)> {
        self.entries.iter().map(|(path, entry)| (path.as_str(), entry.drafted.is_some()))
    }

    /// The changes that make the disk match the draft: first the moves, and then the writes and deletions.
    pub fn into_changes(mut self) -> Vec<Change> {
        let mut changes = self.extract_moves();
        for DraftEntry { path, on_disk, drafted, .. } in self.entries.into_values() {
            match (on_disk, drafted) {
                (None, Some(new)) => changes.push(Change::Recreate { path, new }),
                (Some(old), None) => changes.push(Change::Remove { path, old }),
                (Some(old), Some(new)) if old != new => {
                    // If an editor saves the note meanwhile, the change must be made again on the saved text. It is
                    // stored as the undo of an edit from `new` to `old`, which has the same effect.
                    let repeatable_edit =
                        Some(RepeatableEdit::Undo(ReversePatch::from_change(&new.text(), &old.text())));
                    changes.push(Change::Put { path, old: Some(old), new, repeatable_edit });
                }
                _ => {}
            }
        }
        changes
    }

    /// Returns a move for each renamed note, and updates the entries' `on_disk` as if those moves were applied.
    /// A note whose old path gets another note, or whose new path has a file on disk, is left to be written instead.
    fn extract_moves(&mut self) -> Vec<Change> {
        let mut renames = Vec::new();
        for target in self.entries.values() {
            let source = &self.entries[&target.origin];
            let is_target_new = target.on_disk.is_none() && target.drafted.is_some();
            let is_source_vacated = source.on_disk.is_some() && source.drafted.is_none();
            if is_target_new && is_source_vacated {
                renames.push((source.path.clone(), target.path.clone()));
            }
        }
        let mut moves = Vec::new();
        for (from, to) in renames {
            if let Some(source) = self.entries.get_mut(from.as_str())
                && let Some(note) = source.on_disk.take()
                && let Some(target) = self.entries.get_mut(to.as_str())
            {
                target.on_disk = Some(note);
                moves.push(Change::Move { from, to });
            }
        }
        moves
    }

    /// The draft's entry for `path`, which is read from disk on first use.
    fn load_entry(&mut self, path: &NotePath) -> Result<&mut DraftEntry> {
        match self.entries.entry(path.to_string()) {
            Entry::Occupied(loaded) => Ok(loaded.into_mut()),
            Entry::Vacant(vacant) => {
                Ok(vacant.insert(DraftEntry::unchanged(path, read_or_placeholder(path)?)))
            }
        }
    }
}
