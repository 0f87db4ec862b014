//! What a reply has shown. Only once it is laid out is that known, so the reply lists it, and it is
//! recorded afterwards.

use std::collections::HashMap;
use std::ops::Range;

use super::lessons;
use crate::vault::{NotePath, is_note_name};
use crate::workspace::Call;

/// Something that a reply put before its reader.
pub enum Shown {
    /// This range of a note, word for word.
    Text { path: NotePath, text: String, range: Range<usize> },
    /// Some lines of a note with this text, which stand in the reply as lines of their own.
    Extract { path: NotePath, text: String },
    /// These passages of the note at `path`, each with its first line. With none, it is something else of the note.
    Passages { path: String, passages: Vec<(usize, String)> },
    /// The current lesson with this heading, in the note at `path`.
    Lesson { path: String, heading: String },
}

/// Records what the client now knows of each note, and which lessons were needed. `reply` is the text that showed them.
pub fn record(call: &Call, shown: Vec<Shown>, reply: &str) {
    let mut passages_by_path = HashMap::<_, Vec<_>>::new();
    for one in shown {
        match one {
            Shown::Text { path, text, range } => call.session.reads.saw(&path, &text, &range),
            Shown::Extract { path, text } => call.session.reads.saw_extract(&path, &text, reply),
            Shown::Passages { path, passages } => passages_by_path.entry(path).or_default().extend(passages),
            Shown::Lesson { path, heading } => lessons::reinforce(call, &path, &heading),
        }
    }
    let Ok(view) = call.view() else { return };
    for (path, passages) in passages_by_path.iter().filter(|(path, _)| is_note_name(path)) {
        if let Ok(path) = view.place(path)
            && let Ok(Some(note)) = view.read(&path)
        {
            call.session.reads.saw_passages(&path, &note.text(), passages);
        }
    }
}

impl Shown {
    /// The `passage` that starts in this `line` of the note at `path`.
    pub fn passage(path: &str, line: usize, passage: &str) -> Self {
        Self::Passages { path: path.to_owned(), passages: vec![(line, passage.to_owned())] }
    }

    /// Something of the note at `path` other than its lines, such as its outline.
    pub fn glimpse(path: &str) -> Self {
        Self::Passages { path: path.to_owned(), passages: Vec::new() }
    }
}
