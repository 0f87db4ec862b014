//! Records which parts of notes a reply has shown. That is known only after layout, so the reply lists the parts, and
//! they are recorded afterwards.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::lessons;
use crate::vault::{NotePath, is_note_name};
use crate::workspace::Call;

/// A part of a note that a reply has shown to its reader.
pub enum Shown {
    /// The `range` of the note's `text`, verbatim.
    Text { path: NotePath, text: Arc<str>, range: Range<usize> },
    /// Some lines of the note's `text`, which appear in the reply as lines of their own.
    Extract { path: NotePath, text: Arc<str> },
    /// Passages of a note, each with the number of its first line. An empty list means that the reply showed something
    /// else about the note, such as its outline.
    Passages { path: String, passages: Vec<(usize, String)> },
    /// The current lesson with this heading, in the note at `path`.
    Lesson { path: String, heading: String },
}

/// Records in the session which text of each note the client has seen, and counts a use of each lesson shown. `reply`
/// is the rendered text in which the `shown` items appeared.
pub fn record(call: &Call, shown: Vec<Shown>, reply: &str) {
    let mut passages_by_path = HashMap::<_, Vec<_>>::new();
    for item in shown {
        match item {
            Shown::Text { path, text, range } => call.session.reads.record_range(&path, &text, &range),
            Shown::Extract { path, text } => call.session.reads.record_extract(&path, &text, reply),
            Shown::Passages { path, passages } => passages_by_path.entry(path).or_default().extend(passages),
            Shown::Lesson { path, heading } => lessons::reinforce(call, &path, &heading),
        }
    }
    let Ok(view) = call.view() else { return };
    for (path, passages) in passages_by_path.iter().filter(|(path, _)| is_note_name(path)) {
        // Passages that came from the catalog are those of its text, even if the file has changed since.
        if let Some(note) = view.note_in_loaded_snapshot(path) {
            call.session.reads.record_passages(path, note.text(), passages);
        } else if let Ok(path) = view.resolve_path(path)
            && let Ok(Some(note)) = view.read(&path)
        {
            call.session.reads.record_passages(path.as_str(), &note.text(), passages);
        }
    }
}

impl Shown {
    /// Says that a reply showed `passage`, which starts at `line` of the note at `path`.
    pub fn passage(path: &str, line: usize, passage: &str) -> Self {
        Self::Passages { path: path.to_owned(), passages: vec![(line, passage.to_owned())] }
    }

    /// Says that a reply showed something about the note at `path` other than its lines, such as its outline.
    pub fn overview(path: &str) -> Self {
        Self::Passages { path: path.to_owned(), passages: Vec::new() }
    }
}
