//! Cuts a note into the pieces that are scored and shown: whole sentences, list items and rows.

use std::ops::Range;

use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// A block up to this long is one passage.
const WHOLE_CHARS: usize = 600;
/// A longer one is cut into pieces of up to this.
const PIECE_CHARS: usize = 420;
/// Properties that every note has. Their values are indexed, but they answer no question.
pub const BOOKKEEPING: [&str; 4] = ["id", "type", "status", "created"];

/// A piece of a note.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Passage {
    /// Its text in the note.
    pub range: Range<usize>,
    /// Whether it is a heading's line.
    pub is_heading: bool,
    /// The index of the heading passage that it stands under.
    pub heading: Option<usize>,
}

/// The passages of a note in order: properties, then headings and blocks.
pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<Passage> {
    let mut passages = Vec::new();
    for (key, span) in frontmatter.spans() {
        if !BOOKKEEPING.contains(&key) {
            add_pieces(text, span, &mut passages);
        }
    }
    if frontmatter.problem.is_some() {
        add_pieces(text, frontmatter.yaml.clone(), &mut passages);
    }
    for block in &outline.blocks {
        add_pieces(text, block.clone(), &mut passages);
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

/// Adds `block` to `passages`: whole if it is short, else in pieces.
fn add_pieces(text: &str, block: Range<usize>, passages: &mut Vec<Passage>) {
    let mut rest = text.get(block.clone()).unwrap_or_default().trim_end();
    let end = block.start + rest.len();
    while !rest.is_empty() {
        let is_long = rest.len() > WHOLE_CHARS && rest.chars().nth(WHOLE_CHARS).is_some();
        let mut length = rest.len();
        if is_long && let Some((limit, _)) = rest.char_indices().nth(PIECE_CHARS) {
            length = cut(&rest[..limit]);
        }
        let (start, piece) = (end - rest.len(), rest[..length].trim_end());
        if !piece.is_empty() {
            passages.push(Passage { range: start..start + piece.len(), is_heading: false, heading: None });
        }
        rest = rest[length..].trim_start();
    }
}

/// The best place to end a piece within `window`: after a sentence, else a line, else a word.
fn cut(window: &str) -> usize {
    let ends_sentence = |(at, mark): (usize, &str)| {
        let end = at + mark.len();
        (!mark.is_ascii() || window[end..].starts_with(char::is_whitespace)).then_some(end)
    };
    let sentence = window.rmatch_indices(['.', '!', '?', '。', '！', '？']).find_map(ends_sentence);
    let candidates = [sentence, window.rfind(['\n', '\r']), window.rfind(' ')];
    candidates.into_iter().flatten().find(|end| *end > window.len() / 5).unwrap_or(window.len())
}

/// The words of a heading's line, without its marks.
pub fn heading_text(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#').trim_start();
    text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text)
}
