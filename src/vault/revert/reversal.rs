//! One earlier change, in the form in which it is undone. It holds whole texts only where they are needed, since a
//! session can have changed a long note hundreds of times.

use xxhash_rust::xxh3::xxh3_64;

use crate::markdown::lessons::is_lesson_heading;
use crate::markdown::merge::undo::{Overlap, ReversePatch};
use crate::text::footprint::Footprint;
use crate::text::lines;
use crate::vault::history::{NoteEdit, ReplayedChange};
use crate::vault::write::check_frontmatter;
use crate::vault::{Note, holds_lessons};

/// One event that a revert meets as it walks back through history.
pub enum Reversal {
    /// Someone else moved these notes, each from the first path to the second. The moves stay.
    OthersMoves(Vec<(String, String)>),
    /// Someone else wrote these lines in the note at this path. The lines stay.
    OthersLines(String, Footprint),
    /// A change to undo.
    Undo(ChangeReversal),
}

/// A change to undo.
pub struct ChangeReversal {
    /// The old and the new path of each file that the change moved.
    pub(super) moves: Vec<(String, String)>,
    /// The old and the new path of each folder that the change moved.
    pub(super) folders: Vec<(String, String)>,
    pub(super) edits: Vec<EditReversal>,
    /// The paths of the notes whose text before the change cannot be reconstructed.
    pub(super) lost: Vec<String>,
    /// Whether the edits only rewrote links to follow the change's moves, so that their undo can be computed anew.
    pub(super) only_relinks: bool,
}

/// What is needed to undo one change's edit of one note.
pub struct EditReversal {
    pub(super) path: String,
    /// The hash of the note's bytes before the edit; `None` if there was no note.
    hash_before: Option<u64>,
    /// The hash of the note's bytes after the edit; `None` if the edit deleted the note.
    hash_after: Option<u64>,
    method: UndoMethod,
}

/// How an edit is undone.
enum UndoMethod {
    /// Takes the edit's lines out. `line_ending` is set if the texts before and after the edit used only that ending.
    Patch { patch: ReversePatch, line_ending: Option<&'static str> },
    /// Puts the whole earlier note back, which needs the note to be exactly as the edit left it.
    Restore(Option<Note>),
}

/// Why a change cannot be undone.
pub enum ConflictCause {
    /// Someone has edited the lines that the change wrote.
    SameLines(Overlap),
    /// The frontmatter would be invalid without the change, after what someone has edited there.
    BreaksFrontmatter,
    /// Someone has deleted the note, or moved it without a commit.
    Gone,
    /// Someone has replaced the note with another text.
    Rewritten,
    /// Someone has added to the lesson that the change wrote, or has written the same lines again.
    BuiltUpon,
    /// Someone has moved the note again.
    MovedAgain,
    /// Another note has the path that the note is to move back to.
    NameTaken,
    /// A note that links to the moved note cannot be changed.
    LinkCannotFollow,
    /// The text that the change removed is in no commit, and not kept on this machine.
    TextLost,
}

/// A note after one change is undone.
pub struct Reverted {
    /// The new content. `None` if the change had created the note, and nothing else is in it.
    pub note: Option<Note>,
    /// Whether the note also has later changes, which were kept.
    pub kept_later_changes: bool,
    /// The lines that the change wrote and that stay, because later lines are nested under them.
    pub kept_parents: Vec<String>,
}

impl Reverted {
    /// The result of an undo that needed no merge with later changes.
    fn unmerged(note: Option<Note>) -> Self {
        Self { note, kept_later_changes: false, kept_parents: Vec::new() }
    }
}

impl Reversal {
    /// The reversal that undoes `change`. `only_relinks` says that its edits only rewrote links to follow its moves.
    pub fn from_change(change: ReplayedChange, only_relinks: bool) -> Self {
        Self::Undo(ChangeReversal {
            moves: change.moves,
            folders: change.folders,
            edits: change.edits.into_iter().map(EditReversal::from_edit).collect(),
            lost: change.lost_paths,
            only_relinks,
        })
    }
}

impl EditReversal {
    /// Prepares the undo of `edit`: a reverse patch if both sides are text, or else the whole earlier note. A note that
    /// the edit created counts as empty text before it.
    pub fn from_edit(edit: NoteEdit) -> Self {
        let NoteEdit { path, before, after } = edit;
        let old_text = before.as_ref().map_or(Some(""), text_with_bom);
        let new_text = after.as_ref().and_then(text_with_bom);
        let method = match (old_text, new_text) {
            (Some(old), Some(new)) => UndoMethod::Patch {
                patch: ReversePatch::from_change(old, new),
                line_ending: uniform_line_ending(&[old, new].concat()),
            },
            _ => UndoMethod::Restore(before.clone()),
        };
        Self { path, hash_before: hash_of(before.as_ref()), hash_after: hash_of(after.as_ref()), method }
    }

    /// Whether the note `current` is exactly as the edit left it.
    pub(super) fn is_untouched(&self, current: Option<&Note>) -> bool {
        hash_of(current) == self.hash_after
    }

    /// Whether there was no note before the edit.
    pub(super) fn is_creation(&self) -> bool {
        self.hash_before.is_none()
    }

    /// Whether the note's `versions`, newest first, show that someone has undone the edit: a version without the edit
    /// is newer than the last one with it. Once others have written where the edit's lines were, the current note alone
    /// cannot tell an undo from a change to those lines.
    pub(super) fn was_already_undone(&self, versions: &[Note]) -> bool {
        let mut newer_version_lacks_edit = false;
        for version in versions {
            // A version in which the edit's lines overlap with other changes is no evidence either way.
            let Ok(reverted) = self.apply(Some(version)) else { continue };
            let contains_edit = reverted.note.as_ref() != Some(version);
            if contains_edit {
                return newer_version_lacks_edit;
            }
            newer_version_lacks_edit = true;
        }
        false
    }

    /// Returns the note `current` with the edit undone, or the reason why that is not possible. `None` is a
    /// missing note.
    pub fn apply(&self, current: Option<&Note>) -> Result<Reverted, ConflictCause> {
        let has_nothing_to_undo = hash_of(current) == self.hash_before || self.hash_before == self.hash_after;
        if has_nothing_to_undo {
            return Ok(Reverted::unmerged(current.cloned()));
        }
        match (&self.method, current) {
            (UndoMethod::Restore(before), _) if self.is_untouched(current) => {
                Ok(Reverted::unmerged(before.clone()))
            }
            (_, None) => Err(ConflictCause::Gone),
            (UndoMethod::Restore(_), Some(_)) => Err(ConflictCause::Rewritten),
            (UndoMethod::Patch { patch, line_ending }, Some(current)) => {
                self.apply_patch(patch, *line_ending, current)
            }
        }
    }

    /// Takes the edit's lines out of `current` with `patch`. `patch_line_ending` is the line ending of the patch's
    /// texts, if they had only one. A note that the edit created is deleted if it ends up blank. Fails if the lines
    /// overlap later changes, or if the result would have a broken lesson or broken frontmatter.
    fn apply_patch(
        &self,
        patch: &ReversePatch,
        patch_line_ending: Option<&str>,
        current: &Note,
    ) -> Result<Reverted, ConflictCause> {
        let current_text = text_with_bom(current).ok_or(ConflictCause::Rewritten)?;
        let undone = patch.apply(current_text).map_err(ConflictCause::SameLines)?;
        // Git may have converted the line endings of the texts that the patch was computed from.
        let text = match (patch_line_ending, uniform_line_ending(current_text)) {
            (Some(old_ending), Some(ending)) if old_ending != ending => {
                lines::with_ending(&undone.text, ending)
            }
            _ => undone.text,
        };
        // Someone has added lines, such as a status, under a lesson that the edit wrote. The undo would leave only the
        // lesson's heading and those lines.
        if holds_lessons(&self.path) && undone.kept_parents.iter().any(|parent| is_lesson_heading(parent)) {
            return Err(ConflictCause::BuiltUpon);
        }
        let deletes_note = self.is_creation() && text.trim_start_matches('\u{feff}').trim().is_empty();
        let note = Note { bytes: text.into_bytes() };
        if undone.kept_later_changes && check_frontmatter(&current.text(), &note.text()).is_err() {
            return Err(ConflictCause::BreaksFrontmatter);
        }
        Ok(Reverted {
            note: if deletes_note { None } else { Some(note) },
            kept_later_changes: undone.kept_later_changes,
            kept_parents: undone.kept_parents,
        })
    }
}

fn hash_of(note: Option<&Note>) -> Option<u64> {
    note.map(|note| xxh3_64(&note.bytes))
}

/// All of a note's bytes as text, including any byte order mark. `None` if the note is not UTF-8 text.
fn text_with_bom(note: &Note) -> Option<&str> {
    note.utf8()?;
    str::from_utf8(&note.bytes).ok()
}

/// The line ending that `text` uses throughout. `None` if it mixes endings, or has none.
fn uniform_line_ending(text: &str) -> Option<&'static str> {
    let ending = lines::dominant_ending(text);
    let is_uniform = text.contains(ending) && lines::with_ending(text, ending) == text;
    if is_uniform { Some(ending) } else { None }
}
