//! Cuts a note into the pieces that are scored and shown: whole sentences, list items and rows.

use std::ops::Range;

use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::outline::Outline;
use crate::text::lines;

/// A block up to this long is one passage.
const WHOLE_CHARS: usize = 600;
/// A longer one is cut into pieces of up to this.
const PIECE_CHARS: usize = 420;
/// Properties that every note has. Their values are indexed, but they answer no question.
pub const BOOKKEEPING: [&str; 4] = ["id", "type", "status", "created"];

/// A piece of a note.
#[derive(Clone, Debug)]
pub struct Passage {
    pub range: Range<usize>,
    pub is_heading: bool,
    /// The index of the heading passage that it stands under.
    pub heading: Option<usize>,
}

/// The passages of a note in order: properties, then headings and blocks.
pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<Passage> {
    let properties = frontmatter.spans().filter(|(key, _)| !BOOKKEEPING.contains(key)).map(|(_, span)| span);
    let unparsed = frontmatter.problem.as_ref().map(|_| frontmatter.yaml.clone());
    let blocks = properties
        .chain(unparsed)
        .chain(outline.blocks.iter().cloned())
        .flat_map(|block| pieces(text, block))
        .map(|range| (range, false));
    let headings = outline.headings.iter().map(|heading| {
        (heading.start..heading.start + lines::starting_at(text, heading.start).text.len(), true)
    });
    let mut all: Vec<_> = blocks.chain(headings).collect();
    all.sort_by_key(|(range, _)| range.start);
    let mut current = None;
    let place = |(index, (range, is_heading))| {
        let heading = if is_heading { current.replace(index) } else { current };
        Passage { range, is_heading, heading }
    };
    all.into_iter().enumerate().map(place).collect()
}

fn pieces(text: &str, block: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut rest = text.get(block).unwrap_or_default().trim_end();
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let start = rest.as_ptr().addr() - text.as_ptr().addr();
        let offset_of = |chars| {
            if rest.len() <= chars { None } else { rest.char_indices().nth(chars).map(|(offset, _)| offset) }
        };
        let length = offset_of(WHOLE_CHARS)
            .and(offset_of(PIECE_CHARS))
            .map_or(rest.len(), |limit| cut(&rest[..limit]));
        let piece = rest[..length].trim_end().len();
        rest = rest[length..].trim_start();
        Some(start..start + piece)
    })
    .filter(|range| !range.is_empty())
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
