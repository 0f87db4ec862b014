//! What a reply has shown. Only once it is laid out is that known, so the reply lists it, and it is
//! recorded afterwards.

use std::ops::Range;

use super::lessons;
use crate::vault::NotePath;
use crate::workspace::Call;

/// Something that a reply put before its reader.
pub enum Shown {
    /// This range of a note, word for word.
    Text { path: NotePath, text: String, range: Range<usize> },
    /// Some lines of a note, which is not enough to replace it.
    Extract { path: NotePath, text: String },
    /// The current lesson with this heading, in the note at `path`.
    Lesson { path: String, heading: String },
}

/// Records what the client now knows of each note, and which lessons were needed.
pub fn record(call: &Call, shown: Vec<Shown>) {
    for one in shown {
        match one {
            Shown::Text { path, text, range } => call.session.reads.saw(&path, &text, &range),
            Shown::Extract { path, text } => call.session.reads.saw_extract(&path, &text),
            Shown::Lesson { path, heading } => lessons::reinforce(call, &path, &heading),
        }
    }
}
