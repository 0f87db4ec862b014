//! A change to any number of notes, as a value. [`WriteLock::apply`](super::WriteLock::apply) carries it out.

use serde::{Deserialize, Serialize};

use super::bulk_edit::BulkEdit;
use crate::error::{Error, Result};
use crate::git::{Attribution, NoteChange};
use crate::markdown::merge::undo::ReversePatch;
use crate::text::footprint::Footprint;
use crate::vault::links::relink::{self, LinkReplacement};
use crate::vault::{Note, NotePath, is_note_name};

/// Changes that are applied together or not at all.
///
/// The first change is the point of no return. Until it is applied, nothing has happened. Once it is, the others
/// follow, if need be in the next process after a kill. A note that another program keeps changing meanwhile is
/// left as that program saved it, and its path is reported to the caller.
pub struct ChangeSet {
    /// What happens to each note, in order.
    pub changes: Vec<Change>,
    /// The commit's subject.
    pub message: String,
    /// The reply to the caller. It is stored for a call that repeats the idempotency key.
    pub reply: String,
    /// Who makes the change, for the commit's trailers. `None` if the set changes nothing.
    pub attribution: Option<Attribution>,
}

/// What happens to one note.
pub enum Change {
    /// Creates the note, or replaces its bytes.
    Put {
        /// The note's path after any earlier move in the same set.
        path: NotePath,
        /// The content that `new` was computed from; `None` if there was no note.
        old: Option<Note>,
        /// The content afterwards.
        new: Note,
        /// How to compute `new` again if an editor saves the note after the set's first change is applied.
        repeatable_edit: Option<RepeatableEdit>,
    },
    /// Recreates a deleted note, with the file mode that it had.
    Recreate {
        /// The path of the deleted note.
        path: NotePath,
        /// The content afterwards.
        new: Note,
    },
    /// Deletes the note.
    Remove {
        /// The note's path.
        path: NotePath,
        /// The content that is deleted.
        old: Note,
    },
    /// Renames the file.
    Move {
        /// The current path.
        from: NotePath,
        /// The new path.
        to: NotePath,
    },
    /// Moves the empty folders that remain after earlier changes have moved a folder's files.
    MoveFolder {
        /// The folder's current path.
        from: NotePath,
        /// The folder's new path.
        to: NotePath,
    },
}

impl Change {
    /// A change that replaces `old` with `new` at `path`, and is not recomputed if an editor saves the note meanwhile.
    pub fn put(path: &NotePath, old: Option<&Note>, new: Note) -> Self {
        Self::Put { path: path.clone(), old: old.cloned(), new, repeatable_edit: None }
    }

    /// The note's path after the change. For a deletion, the path that is deleted.
    pub fn path(&self) -> &NotePath {
        match self {
            Self::Put { path, .. }
            | Self::Recreate { path, .. }
            | Self::Remove { path, .. }
            | Self::Move { to: path, .. }
            | Self::MoveFolder { to: path, .. } => path,
        }
    }

    /// Whether the change only rewrites a note's links to follow a move.
    pub fn is_relink(&self) -> bool {
        matches!(self, Self::Put { repeatable_edit: Some(RepeatableEdit::Relink(_)), .. })
    }

    /// The entry that describes the change in a commit's trailer. `None` for a folder move, or if the bytes stay equal.
    pub fn to_trailer_entry(&self) -> Option<NoteChange> {
        let (old_note, moved_from) = match self {
            Self::Put { old, new, .. } if old.as_ref() == Some(new) => return None,
            Self::Put { old, .. } => (old.as_ref(), None),
            Self::Recreate { .. } => (None, None),
            Self::Remove { old, .. } => (Some(old), None),
            Self::Move { from, .. } => (None, Some(from.to_string())),
            Self::MoveFolder { .. } => return None,
        };
        let old_text = old_note.map(Note::text);
        let new_text = self.new_note().map(Note::text);
        Some(NoteChange {
            path: self.path().to_string(),
            from: moved_from,
            footprint: Footprint::from_change(old_text.as_deref(), new_text.as_deref()),
        })
    }

    /// The content that the change writes. `None` for a deletion or a move.
    pub fn new_note(&self) -> Option<&Note> {
        match self {
            Self::Put { new, .. } | Self::Recreate { new, .. } => Some(new),
            Self::Remove { .. } | Self::Move { .. } | Self::MoveFolder { .. } => None,
        }
    }

    /// The old and the new path of the folder, if the change is a folder move.
    pub fn moved_folder(&self) -> Option<(String, String)> {
        let Self::MoveFolder { from, to } = self else { return None };
        Some((from.to_string(), to.to_string()))
    }
}

/// An edit that can be made on any text. It is stored, so that another process can finish the set.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RepeatableEdit {
    /// Rewrites these links.
    Relink(Vec<LinkReplacement>),
    /// Takes an earlier change out of the text.
    Undo(ReversePatch),
    /// Makes a bulk edit wherever it matches.
    Sweep(BulkEdit),
}

impl RepeatableEdit {
    /// Returns `note` with the edit applied. Fails if the edit conflicts with the text or breaks the frontmatter.
    pub fn apply(&self, path: &NotePath, note: &Note) -> Result<Note> {
        let text = note.editable_text(path)?;
        let edited = match self {
            Self::Relink(replacements) => relink::apply(path.as_str(), text, replacements),
            Self::Sweep(bulk_edit) => bulk_edit.apply(path.as_str(), text)?.text,
            Self::Undo(reverse_patch) => match reverse_patch.apply(text) {
                Ok(undone) => undone.text,
                Err(_) => return Err(Error::failed("Another program changed the same lines.", "")),
            },
        };
        if is_note_name(path.as_str()) {
            super::check_frontmatter(text, &edited)?;
        }
        Ok(Note::with_text(Some(note), &edited))
    }
}
