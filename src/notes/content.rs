//! The text that a caller brings for a note.

use crate::clock;
use crate::error::{Error, Result};
use crate::markdown::document::note_status::NoteStatus;
use crate::markdown::edit::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Syntax;
use crate::text::lines;
use crate::vault::{self, MAX_NOTE_BYTES, NotePath};
use crate::workspace::View;

/// So much of a new note is parsed for its status.
const STATUS_WITHIN: usize = 16 << 10;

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
    let frontmatter = |status: &str| -> String {
        let (id, doc_type) =
            (properties::scalar(vault::stem(path.as_str())), properties::scalar(doc_type.unwrap_or("note")));
        format!("---\nid: {id}\ntype: {doc_type}\nstatus: {status}\ncreated: \"{}\"\n---\n\n", clock::today())
    };
    // An ADR has its own status, and its type helps to tell that it is one.
    let as_active = frontmatter("active") + &content[..content.floor_char_boundary(STATUS_WITHIN)];
    let syntax = Syntax::of(&as_active);
    let frontmatter = frontmatter(
        NoteStatus::of(&as_active, &syntax.frontmatter, &syntax.outline).word.as_deref().unwrap_or("active"),
    );
    lines::with_ending(&frontmatter, lines::ending_of(content)) + content
}
