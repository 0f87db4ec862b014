//! A change to any number of notes, as a value. [`WriteLock::apply`](super::WriteLock::apply) carries it out.

use serde::{Deserialize, Serialize};

use super::bulk_edit::BulkEdit;
use crate::error::{Error, Result};
use crate::git::{Attribution, NoteChange};
use crate::markdown::merge::undo::ReversePatch;
use crate::text::footprint::Footprint;
use crate::vault::links::relink::{self, LinkReplacement};
use crate::vault::{Note, NotePath, is_note_name};

/// Changes that land together or not at all.
///
/// The first change decides. Until it has landed, nothing has happened; once it has, the others follow,
/// if need be in the next process after a kill. A note that another program keeps changing meanwhile is
/// left as that program saved it, and is reported as unfollowed.
pub struct ChangeSet {
    /// What happens to each note, in order.
    pub changes: Vec<Change>,
    /// The commit's subject.
    pub message: String,
    /// What the caller is told. It is stored for a call that repeats the idempotency key.
    pub reply: String,
    /// Who makes it, for the commit's trailers. `None` if it changes nothing.
    pub attribution: Option<Attribution>,
}

/// What happens to one note.
pub enum Change {
    /// It gets new bytes.
    Put {
        /// Where it is when its turn comes.
        path: NotePath,
        /// What `new` was worked out from; `None` if there was no note.
        old: Option<Note>,
        /// What it holds afterwards.
        new: Note,
        /// How to work `new` out again if an editor saves the note after the set has begun to land.
        rework: Option<RepeatableEdit>,
    },
    /// It was deleted, and comes back with the mode that it had.
    Revive {
        /// Where it was.
        path: NotePath,
        /// What it holds afterwards.
        new: Note,
    },
    /// It is deleted.
    Remove {
        /// Where it is.
        path: NotePath,
        /// What it holds.
        old: Note,
    },
    /// It gets a new name.
    Move {
        /// Its name now.
        from: NotePath,
        /// Its name afterwards.
        to: NotePath,
    },
    /// It is a folder whose files the earlier changes have moved. The folders that are empty now follow.
    MoveFolder {
        /// Its name now.
        from: NotePath,
        /// Its name afterwards.
        to: NotePath,
    },
}

impl Change {
    /// Gives the note at `path`, which was `old`, the bytes of `new`.
    pub fn put(path: &NotePath, old: Option<&Note>, new: Note) -> Self {
        Self::Put { path: path.clone(), old: old.cloned(), new, rework: None }
    }

    /// Where the note is afterwards, or was until it was deleted.
    pub fn path(&self) -> &NotePath {
        match self {
            Self::Put { path, .. }
            | Self::Revive { path, .. }
            | Self::Remove { path, .. }
            | Self::Move { to: path, .. }
            | Self::MoveFolder { to: path, .. } => path,
        }
    }

    /// Whether it only has a note's links follow a move.
    pub fn is_relink(&self) -> bool {
        matches!(self, Self::Put { rework: Some(RepeatableEdit::Relink(_)), .. })
    }

    /// How a trailer tells of it, unless it changes nothing.
    pub fn for_trailer(&self) -> Option<NoteChange> {
        let (old, from) = match self {
            Self::Put { old, new, .. } if old.as_ref() == Some(new) => return None,
            Self::Put { old, .. } => (old.as_ref(), None),
            Self::Revive { .. } => (None, None),
            Self::Remove { old, .. } => (Some(old), None),
            Self::Move { from, .. } => (None, Some(from.to_string())),
            Self::MoveFolder { .. } => return None,
        };
        let (old, new) = (old.map(Note::text), self.new_note().map(Note::text));
        Some(NoteChange {
            path: self.path().to_string(),
            from,
            footprint: Footprint::of(old.as_deref(), new.as_deref()),
        })
    }

    /// What the note holds afterwards, if the change gives it new bytes.
    pub fn new_note(&self) -> Option<&Note> {
        match self {
            Self::Put { new, .. } | Self::Revive { new, .. } => Some(new),
            Self::Remove { .. } | Self::Move { .. } | Self::MoveFolder { .. } => None,
        }
    }

    /// The old and the new path, if it moves a folder.
    pub fn moved_folder(&self) -> Option<(String, String)> {
        let Self::MoveFolder { from, to } = self else { return None };
        Some((from.to_string(), to.to_string()))
    }
}

/// An edit that can be made on any text. It is stored, so that another process can finish the set.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RepeatableEdit {
    /// Respells these links.
    Relink(Vec<LinkReplacement>),
    /// Takes this change out.
    Undo(ReversePatch),
    /// Makes this edit wherever it applies.
    Sweep(BulkEdit),
}

impl RepeatableEdit {
    /// What the edit makes of `note`.
    pub fn apply(&self, path: &NotePath, note: &Note) -> Result<Note> {
        let text = note.editable_text(path)?;
        let edited = match self {
            Self::Relink(swaps) => relink::apply(path.as_str(), text, swaps),
            Self::Sweep(sweep) => sweep.apply(text)?.0,
            Self::Undo(undo) => {
                undo.apply(text)
                    .map_err(|_| Error::failed("Another program changed the same lines.", ""))?
                    .text
            }
        };
        if is_note_name(path.as_str()) {
            super::check_frontmatter(text, &edited)?;
        }
        Ok(Note::with_text(Some(note), &edited))
    }
}
