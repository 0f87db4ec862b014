//! One earlier change, in the form in which it is taken back. It holds no whole text that is not needed,
//! since a session can have changed a long note hundreds of times.

use xxhash_rust::xxh3::xxh3_64;

use crate::markdown::merge::undo::{Overlap, ReversePatch};
use crate::text::footprint::Footprint;
use crate::text::lines;
use crate::vault::history::{NoteEdit, ReplayedChange};
use crate::vault::write::check_frontmatter;
use crate::vault::{Note, holds_lessons};

/// One step on the way back from the present.
pub enum Reversal {
    /// Someone else moved these notes, each from the first path to the second. That stays.
    OthersMoves(Vec<(String, String)>),
    /// Someone else wrote these lines in the note at this path. They stay too.
    OthersLines(String, Footprint),
    /// A change to take back.
    Own(WantedChange),
}

/// A change to take back.
pub struct WantedChange {
    pub(super) moves: Vec<(String, String)>,
    pub(super) folders: Vec<(String, String)>,
    pub(super) edits: Vec<EditReversal>,
    pub(super) lost: Vec<String>,
    /// Whether its edits only had links follow its move, so that they can be worked out anew.
    pub(super) only_relinks: bool,
}

/// What a change did to one note's text.
pub struct EditReversal {
    pub(super) path: String,
    /// The hashes of the note's bytes; `None` for no note.
    before: Option<u64>,
    after: Option<u64>,
    means: Means,
}

enum Means {
    /// Taking its lines out. Its texts had this line ending throughout, if one is given.
    Lines(ReversePatch, Option<&'static str>),
    /// Putting this in the note's place, which needs the note to be just as the change left it.
    Whole(Option<Note>),
}

/// What stands in the way of taking a change back.
pub enum ConflictCause {
    /// Someone has changed its lines.
    SameLines(Overlap),
    /// The frontmatter would not be valid without it, after what someone has changed there.
    BreaksFrontmatter,
    /// Someone has deleted the note, or moved it without a commit.
    Gone,
    /// Someone has put another text in the note's place.
    Rewritten,
    /// Someone has added to its lesson, or written its lines anew.
    BuiltUpon,
    /// Someone has moved the note on.
    MovedAgain,
    /// Another note has the path that it is to move back to.
    NameTaken,
    /// A note that links to it cannot be changed.
    LinkCannotFollow,
    /// The text that the change removed is in no commit, and not kept on this machine.
    TextLost,
}

/// A note without one change.
pub struct Reverted {
    /// `None` if the change had made it, and nothing else is in it.
    pub note: Option<Note>,
    /// Whether it holds later changes too.
    pub kept_later_changes: bool,
    /// The change's own lines that stay, since later ones stand in them.
    pub kept_parents: Vec<String>,
}

impl Reversal {
    /// For a change that is to be taken back.
    pub fn own(
        ReplayedChange { moves, folders, edits, lost, .. }: ReplayedChange,
        only_relinks: bool,
    ) -> Self {
        Self::Own(WantedChange {
            moves,
            folders,
            edits: edits.into_iter().map(EditReversal::of).collect(),
            lost,
            only_relinks,
        })
    }
}

impl EditReversal {
    /// For the change from one text to the other.
    pub fn of(NoteEdit { path, before, after }: NoteEdit) -> Self {
        let old = before.as_ref().map_or(Some(""), with_bom);
        let means = match (old, after.as_ref().and_then(with_bom)) {
            (Some(old), Some(new)) => {
                Means::Lines(ReversePatch::of(old, new), only_ending(&[old, new].concat()))
            }
            _ => Means::Whole(before.clone()),
        };
        Self { path, before: hash_of(before.as_ref()), after: hash_of(after.as_ref()), means }
    }

    /// Whether `current` is just as the change left it.
    pub(super) fn is_untouched(&self, current: Option<&Note>) -> bool {
        hash_of(current) == self.after
    }

    /// Whether there was no note before the change.
    pub(super) fn is_creation(&self) -> bool {
        self.before.is_none()
    }

    /// Whether the note's `versions`, newest first, show that someone took the change back. Once others have written
    /// where its lines were, the note alone cannot tell that from an edit of those lines.
    pub(super) fn was_taken_back(&self, versions: &[Note]) -> bool {
        let mut is_gone_later = false;
        for version in versions {
            // A version in which its lines overlap with others' tells nothing.
            let Ok(reverted) = self.apply(Some(version)) else { continue };
            if reverted.note.as_ref() != Some(version) {
                return is_gone_later;
            }
            is_gone_later = true;
        }
        false
    }

    /// `current` without the change.
    pub fn apply(&self, current: Option<&Note>) -> Result<Reverted, ConflictCause> {
        let exactly = |note| Ok(Reverted { note, kept_later_changes: false, kept_parents: Vec::new() });
        if hash_of(current) == self.before || self.before == self.after {
            return exactly(current.cloned());
        }
        let (undo, ending, current) = match (&self.means, current) {
            (Means::Whole(before), _) if self.is_untouched(current) => return exactly(before.clone()),
            (_, None) => return Err(ConflictCause::Gone),
            (Means::Whole(_), Some(_)) => return Err(ConflictCause::Rewritten),
            (Means::Lines(undo, ending), Some(current)) => (undo, ending, current),
        };
        let now = with_bom(current).ok_or(ConflictCause::Rewritten)?;
        let undone = undo.apply(now).map_err(ConflictCause::SameLines)?;
        // Git may have converted the line endings of the texts that the change was worked out from.
        let text = match (ending, only_ending(now)) {
            (Some(then), Some(now)) if *then != now => lines::with_ending(&undone.text, now),
            _ => undone.text,
        };
        // Such a heading would stay as all that is left of its lesson, under a status that someone else gave it.
        if holds_lessons(&self.path) && undone.kept_parents.iter().any(|parent| parent.starts_with("### ")) {
            return Err(ConflictCause::BuiltUpon);
        }
        let is_gone = self.before.is_none() && text.trim_start_matches('\u{feff}').trim().is_empty();
        let note = Note { bytes: text.into_bytes() };
        if undone.kept_later_changes && check_frontmatter(&current.text(), &note.text()).is_err() {
            return Err(ConflictCause::BreaksFrontmatter);
        }
        Ok(Reverted {
            note: (!is_gone).then_some(note),
            kept_later_changes: undone.kept_later_changes,
            kept_parents: undone.kept_parents,
        })
    }
}

fn hash_of(note: Option<&Note>) -> Option<u64> {
    note.map(|note| xxh3_64(&note.bytes))
}

/// All of a note's bytes, if they are text.
fn with_bom(note: &Note) -> Option<&str> {
    note.utf8().and(str::from_utf8(&note.bytes).ok())
}

/// The line ending of `text`, if it has no other.
fn only_ending(text: &str) -> Option<&'static str> {
    let ending = lines::ending_of(text);
    (text.contains(ending) && lines::with_ending(text, ending) == text).then_some(ending)
}
