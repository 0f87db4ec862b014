//! Parses and edits a note's text. Everything here is pure, and all offsets are in bytes.
//!
//! `parse` turns text into frontmatter and an outline. `document` derives from those what the catalog stores, `lessons`
//! reads and writes lessons, `edit` splices changes into the text, and `merge` combines or undoes changes. Read
//! `parse/outline.rs` first.

pub mod document;
pub mod edit;
pub mod handoffs;
pub mod import_mark;
pub mod lessons;
pub mod merge;
pub mod parse;
pub mod prose;

/// Whether `text` contains a template placeholder: Obsidian's own, Templater's or a script's.
pub fn is_placeholder(text: &str) -> bool {
    ["{{", "<%", "${", "{%"].iter().any(|mark| text.contains(mark))
}

/// The label and the value of a line like `**Problem:** text`.
pub fn split_bold_label(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("**")?.split_once(":**")
}

/// The lines of `text`, with trailing whitespace trimmed, that are neither blank nor just an HTML comment.
pub fn visible_lines(text: &str) -> Vec<&str> {
    let is_comment = |line: &str| {
        line.trim_start().starts_with("<!--")
            && line.split_once("-->").is_some_and(|(_, after)| after.is_empty())
    };
    let trimmed_lines = crate::text::lines::of(text).map(|line| line.text.trim_end());
    trimmed_lines.filter(|line| !line.is_empty() && !is_comment(line)).collect()
}

/// The most lines, links and similar marks of a note that are indexed. Parsing costs a few hundred bytes of memory for
/// each, however short it is.
pub const MAX_INDEXED_MARKS: usize = 250_000;

/// The prefix of `text` that is parsed for the search index: the whole text, unless it has more than
/// [`MAX_INDEXED_MARKS`] marks. A mark is a `[`, `|` or `*`, or the start of a non-empty line.
pub fn indexed_part(text: &str) -> &str {
    if text.len() < MAX_INDEXED_MARKS {
        return text;
    }
    let is_mark = |pair: &[u8]| matches!(pair, [b'[' | b'|' | b'*', _] | [b'\n', b' '..=u8::MAX]);
    let mut marks = text.as_bytes().windows(2).enumerate().filter(|(_, pair)| is_mark(pair));
    marks.nth(MAX_INDEXED_MARKS).map_or(text, |(at, _)| &text[..at])
}
