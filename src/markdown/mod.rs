//! Parsing and editing of a note's text. Everything here is pure, and offsets are bytes.

pub mod document;
pub mod edit;
pub mod handoffs;
pub mod import_mark;
pub mod lessons;
pub mod merge;
pub mod parse;
pub mod prose;

/// Whether `text` holds something that a template fills in: Obsidian's own, Templater's or a script's.
pub fn is_placeholder(text: &str) -> bool {
    ["{{", "<%", "${", "{%"].iter().any(|mark| text.contains(mark))
}

/// The label and the value of a line like `**Problem:** text`.
pub fn split_bold_label(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("**")?.split_once(":**")
}

/// The lines of `text` that a reader sees: none is blank, or only an HTML comment.
pub fn visible_lines(text: &str) -> Vec<&str> {
    let is_comment = |line: &str| {
        line.trim_start().starts_with("<!--")
            && line.split_once("-->").is_some_and(|(_, after)| after.is_empty())
    };
    let all = crate::text::lines::of(text).map(|line| line.text.trim_end());
    all.filter(|line| !line.is_empty() && !is_comment(line)).collect()
}

/// Parsing costs a few hundred bytes for each line or link, however short.
pub const MAX_INDEXED_MARKS: usize = 250_000;

/// As much of the start of `text` as is parsed ahead for search: all but the end of a very dense note.
pub fn indexed_part(text: &str) -> &str {
    if text.len() < MAX_INDEXED_MARKS {
        return text;
    }
    let is_mark = |pair: &[u8]| matches!(pair, [b'[' | b'|' | b'*', _] | [b'\n', b' '..=u8::MAX]);
    let mut marks = text.as_bytes().windows(2).enumerate().filter(|(_, pair)| is_mark(pair));
    marks.nth(MAX_INDEXED_MARKS).map_or(text, |(at, _)| &text[..at])
}
