//! The last change that one client made to each note, so that its `restore` undoes nobody else's.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::per_note::PerNote;
use crate::markdown::undo::Undo;
use crate::vault::write::Change;
use crate::vault::{Note, NotePath};

/// One client's last change to a note.
#[derive(Clone, Serialize, Deserialize)]
pub enum OwnChange {
    /// It changed the text.
    Edit {
        undo: Undo,
        /// The note's name then, if the client has moved it since.
        former_path: Option<String>,
        /// The [`fingerprint`] from before, if aborting a merge or rebase can bring the note back to that.
        abortable_to: Option<u64>,
    },
    /// It made or deleted the note, or changed one that is not text. The note's history has what was before.
    Whole {
        /// The [`fingerprint`] of what it left.
        left: Option<u64>,
        /// Removes a new note's text from among later additions.
        undo: Option<Undo>,
    },
    /// It brought the deleted note back.
    Revival,
    /// It moved the note from this path.
    Move(String),
    /// It only respelt the note's links, by moving the note at this path.
    Relink(String),
}

#[derive(Default)]
pub struct OwnChanges(PerNote<OwnChange>);

/// Whether git was in the middle of a merge or rebase when a change was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GitState {
    Settled,
    Abortable,
}

pub fn fingerprint(note: &Note) -> u64 {
    xxh3_64(&note.bytes)
}

impl OwnChanges {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(PerNote::in_folder(folder))
    }

    pub fn last(&self, path: &str) -> Option<OwnChange> {
        self.0.get(path)
    }

    /// Notes the changes of one set that has landed.
    pub fn record(&self, changes: &[Change], git: GitState) {
        let mut moved_from = HashMap::<&str, &NotePath>::new();
        for change in changes {
            let own = match change {
                Change::Put { old, new, .. } if old.as_ref() == Some(new) => continue,
                // The move rewrote the note's own links, and the old ones would be broken in the new place.
                Change::Put { path, .. }
                    if change.is_relink()
                        && let Some(from) = moved_from.get(path.as_str()) =>
                {
                    OwnChange::Move(from.to_string())
                }
                // Undoing that would break the links again, so an earlier edit is what there is to undo.
                Change::Put { path, .. }
                    if change.is_relink()
                        && let Some(Change::Move { to, .. }) = changes.first() =>
                {
                    self.last(path.as_str()).unwrap_or_else(|| OwnChange::Relink(to.to_string()))
                }
                Change::Put { old, new, .. } => edit(old.as_ref(), new, git),
                Change::MoveFolder { .. } => continue,
                Change::Revive { .. } => OwnChange::Revival,
                Change::Remove { .. } => OwnChange::Whole { left: None, undo: None },
                Change::Move { from, to } => {
                    moved_from.insert(to.as_str(), from);
                    match self.0.take(from.as_str()) {
                        Some(OwnChange::Edit { undo, former_path, abortable_to }) => OwnChange::Edit {
                            undo,
                            former_path: former_path.or(Some(from.to_string())),
                            abortable_to,
                        },
                        _ => OwnChange::Move(from.to_string()),
                    }
                }
            };
            self.0.update(change.path().as_str(), |_| Some(own));
        }
    }
}

fn edit(old: Option<&Note>, new: &Note, git: GitState) -> OwnChange {
    let left = Some(fingerprint(new));
    match (old.map(|old| str::from_utf8(&old.bytes)), str::from_utf8(&new.bytes)) {
        (Some(Ok(old_text)), Ok(new_text)) => OwnChange::Edit {
            undo: Undo::of(old_text, new_text),
            former_path: None,
            abortable_to: old.filter(|_| git == GitState::Abortable).map(fingerprint),
        },
        (None, Ok(new_text)) => OwnChange::Whole { left, undo: Some(Undo::of("", new_text)) },
        _ => OwnChange::Whole { left, undo: None },
    }
}
