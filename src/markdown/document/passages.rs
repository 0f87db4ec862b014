//! Cuts a note into passages, the pieces that search scores and shows: whole sentences, list items and rows.

use std::ops::Range;

use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// A block of up to this many characters is one passage.
const MAX_UNSPLIT_CHARS: usize = 600;
/// A longer block is split into pieces of up to this many characters.
const MAX_PIECE_CHARS: usize = 420;
/// Properties that every note has. Their values are indexed, but they answer no question.
pub const BOOKKEEPING_KEYS: [&str; 4] = ["id", "type", "status", "created"];

/// A piece of a note.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Passage {
    /// The passage's range in the note.
    pub range: Range<usize>,
    /// Whether the passage is a heading's line.
    pub is_heading: bool,
    /// The index, among the note's passages, of the nearest heading above this passage.
    pub heading: Option<usize>,
}

/// The passages of the note `text` in order: its properties, then its headings and blocks.
pub fn split_note(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<Passage> {
    let mut passages = Vec::new();
    for (key, span) in frontmatter.spans() {
        if !BOOKKEEPING_KEYS.contains(&key) {
            add_passages(text, span, &mut passages);
        }
    }
    // Invalid frontmatter has no properties, so its raw YAML is added to keep it searchable.
    if frontmatter.problem.is_some() {
        add_passages(text, frontmatter.yaml.clone(), &mut passages);
    }
    for block in &outline.blocks {
        add_passages(text, block.clone(), &mut passages);
    }
    for heading in &outline.headings {
        let end = heading.start + lines::starting_at(text, heading.start).text.len();
        passages.push(Passage { range: heading.start..end, is_heading: true, heading: None });
    }
    passages.sort_by_key(|passage| passage.range.start);
    let mut last_heading = None;
    for (index, passage) in passages.iter_mut().enumerate() {
        passage.heading = last_heading;
        if passage.is_heading {
            last_heading = Some(index);
        }
    }
    passages
}

/// Adds the range `block` of `text` to `passages`. Pieces are split off its front until the remainder is short enough
/// to be one passage.
fn add_passages(text: &str, block: Range<usize>, passages: &mut Vec<Passage>) {
    let mut rest = text.get(block.clone()).unwrap_or_default().trim_end();
    let end = block.start + rest.len();
    while !rest.is_empty() {
        let is_long = rest.len() > MAX_UNSPLIT_CHARS && rest.chars().nth(MAX_UNSPLIT_CHARS).is_some();
        let mut length = rest.len();
        if is_long && let Some((limit, _)) = rest.char_indices().nth(MAX_PIECE_CHARS) {
            length = split_point(&rest[..limit]);
        }
        let start = end - rest.len();
        let piece = rest[..length].trim_end();
        if !piece.is_empty() {
            passages.push(Passage { range: start..start + piece.len(), is_heading: false, heading: None });
        }
        rest = rest[length..].trim_start();
    }
}

/// The offset at which to end a piece within `window`: after its last sentence, else its last line, else its last word.
/// An offset in the first fifth is rejected as too early. If no offset remains, the whole window is used.
fn split_point(window: &str) -> usize {
    let sentence_end = window.rmatch_indices(['.', '!', '?', '。', '！', '？']).find_map(|(at, mark)| {
        let end = at + mark.len();
        let ends_sentence = !mark.is_ascii() || window[end..].starts_with(char::is_whitespace);
        ends_sentence.then_some(end)
    });
    let candidates = [sentence_end, window.rfind(['\n', '\r']), window.rfind(' ')];
    candidates.into_iter().flatten().find(|end| *end > window.len() / 5).unwrap_or(window.len())
}

/// The words of a heading's line, without its marks.
pub fn heading_text(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#').trim_start();
    // Trailing `#` marks are removed only after a space, so that `C#` stays whole.
    text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text)
}
