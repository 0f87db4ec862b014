//! Parsing and editing of a note's text. Everything here is pure, and offsets are bytes.

pub mod containing;
pub mod dates;
pub mod document;
pub mod embeds;
pub mod frontmatter;
pub mod handoffs;
pub mod headings;
pub mod import_mark;
mod joining;
pub mod lesson_files;
pub mod lesson_format;
pub mod lesson_status;
pub mod lesson_writing;
pub mod links;
pub mod masking;
pub mod merge;
mod merge_checks;
pub mod metadata;
mod nesting;
pub mod note_status;
mod opaque;
pub mod outline;
pub mod passages;
pub mod patch;
pub mod properties;
pub mod property_values;
pub mod prose;
pub mod references;
pub mod sections;
pub mod status;
pub mod tag_renaming;
pub mod tags;
pub mod task_marks;
pub mod tasks;
pub mod template;
pub mod undo;
pub mod yaml;

/// Whether `text` holds something that a template fills in: Obsidian's own, Templater's or a script's.
pub fn is_placeholder(text: &str) -> bool {
    ["{{", "<%", "${", "{%"].iter().any(|mark| text.contains(mark))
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
