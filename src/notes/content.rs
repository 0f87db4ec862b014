//! Checks the text that a caller sends for a note, and adds frontmatter to a new note.

use crate::clock;
use crate::error::{Error, Result};
use crate::markdown::document::note_status::NoteStatus;
use crate::markdown::edit::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Syntax;
use crate::text::lines;
use crate::vault::{self, MAX_NOTE_BYTES, NotePath};
use crate::workspace::View;

/// How much of a new note's content is parsed to find its status.
const STATUS_SEARCH_BYTES: usize = 16 << 10;

/// Refuses `texts` if together they exceed the size limit of a note, or if one has a NUL character.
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

/// The text of a new note. Frontmatter is generated if the note has a `doc_type` or is in a scope (a top-level folder
/// of projects), unless `content` has its own.
pub fn new_note(view: &View, path: &NotePath, content: &str, doc_type: Option<&str>) -> String {
    let wants_frontmatter = doc_type.is_some() || view.scope_of(path.as_str()).is_some();
    if !wants_frontmatter || Frontmatter::is_at_start_of(content) {
        return content.to_owned();
    }
    // Content such as an architecture decision record (ADR) states its own status. The status is read from a draft with
    // frontmatter, because the note's type helps to recognize an ADR.
    let content_start = &content[..content.floor_char_boundary(STATUS_SEARCH_BYTES)];
    let draft = new_frontmatter(path, doc_type, "active") + content_start;
    let syntax = Syntax::parse(&draft);
    let status = NoteStatus::parse(&draft, &syntax.frontmatter, &syntax.outline);
    let frontmatter = new_frontmatter(path, doc_type, status.word.as_deref().unwrap_or("active"));
    lines::with_ending(&frontmatter, lines::dominant_ending(content)) + content
}

/// The frontmatter block for a note that is created at `path` today, followed by a blank line.
fn new_frontmatter(path: &NotePath, doc_type: Option<&str>, status: &str) -> String {
    let id = properties::scalar(vault::stem(path.as_str()));
    let doc_type = properties::scalar(doc_type.unwrap_or("note"));
    format!("---\nid: {id}\ntype: {doc_type}\nstatus: {status}\ncreated: \"{}\"\n---\n\n", clock::today())
}
