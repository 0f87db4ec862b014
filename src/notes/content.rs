//! The text that a caller brings for a note.

use crate::clock;
use crate::error::{Error, Result};
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::properties;
use crate::text::lines;
use crate::vault::{self, MAX_NOTE_BYTES, NotePath};
use crate::workspace::View;

/// Refuses text that no note can hold.
pub fn check_content<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut size = 0;
    for text in texts {
        size += text.len();
        if size > MAX_NOTE_BYTES {
            return Err(Error::refused(
                "The content is over the limit of 10 MB a call.",
                "Split it into several notes.",
            ));
        }
        if text.contains('\0') {
            return Err(Error::refused(
                "The content holds a NUL character, which would make the note binary.",
                "Remove it.",
            ));
        }
    }
    Ok(())
}
/// The text of a new note: `content`, under frontmatter if the note is in a scope or has a type.
pub fn new_note(view: &View, path: &NotePath, content: &str, doc_type: Option<&str>) -> String {
    let wants_frontmatter = doc_type.is_some() || view.scope_of(path.as_str()).is_some();
    if !wants_frontmatter || Frontmatter::is_brought_by(content) {
        return content.to_owned();
    }
    let (id, doc_type) =
        (properties::scalar(vault::stem(path.as_str())), properties::scalar(doc_type.unwrap_or("note")));
    let frontmatter =
        format!("---\nid: {id}\ntype: {doc_type}\nstatus: active\ncreated: \"{}\"\n---\n\n", clock::today());
    lines::with_ending(&frontmatter, lines::ending_of(content)) + content
}
