//! Parsing and editing of a note's text. Everything here is pure, and offsets are bytes.

pub mod dates;
pub mod frontmatter;
mod joining;
pub mod lessons;
pub mod lines;
pub mod links;
pub mod merge;
mod merge_checks;
pub mod metadata;
mod nesting;
mod opaque;
pub mod outline;
pub mod patch;
pub mod properties;
pub mod sections;
mod tags;
pub mod tasks;
pub mod undo;
mod yaml;

use unicode_normalization::UnicodeNormalization;

/// A name in the form in which names are compared: composed, in lower case, and with plain spaces.
/// A no-break space looks like any other, and Obsidian takes it for one.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        let plain = |c: char| if c.is_whitespace() && !c.is_control() { ' ' } else { c };
        name.nfc().flat_map(char::to_lowercase).map(plain).collect()
    }
}

/// Chinese, Japanese, Korean and Thai, where spaces do not show the words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E01}'..='\u{0EFF}' | '\u{1100}'..='\u{11FF}' | '\u{3005}'
        | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}'
        | '\u{20000}'..='\u{323AF}')
}

/// The runs of digits in `text`.
pub fn numbers_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_numeric()).filter(|digits| !digits.is_empty())
}

/// Whether `text` holds something that a template fills in: Obsidian's own, Templater's or a script's.
pub fn is_placeholder(text: &str) -> bool {
    ["{{", "<%", "${", "{%"].iter().any(|mark| text.contains(mark))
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
