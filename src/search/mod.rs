//! Finds notes and the passages in them that answer: by words, by literal text or by regex.

mod analyzer;
mod candidate;
mod directory;
mod feedback;
mod filter;
mod folding;
mod fusion;
mod index;
mod irregular;
mod language;
mod meaning;
mod passages;
mod phrases;
mod query;
mod rank;
pub mod scan;
mod scoring;
mod segment;
pub mod texts;
mod typos;

use std::ops::Range;

pub use self::filter::Filter;
pub use self::index::{Index, prepare};
pub use self::meaning::Meaning;
pub use self::passages::heading_text;
pub use self::rank::rank;
use crate::error::{Error, Result};
use crate::vault::catalog::Entry;

const MAX_QUERY_CHARS: usize = 1000;

/// A passage worth showing.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// Its place in the note's text.
    pub range: Range<usize>,
    /// Its first line, from 1.
    pub line: usize,
    /// The line of the heading that it stands under.
    pub heading: Option<Range<usize>>,
    /// How well it answers, comparable across the hits of one search.
    pub worth: f32,
    /// How many of its note's `matches` it holds.
    pub matches: usize,
}

/// A note that matches.
pub struct Hit<'a> {
    /// The note.
    pub note: Entry<'a>,
    /// Its passages, best first.
    pub excerpts: Vec<Excerpt>,
    /// How many times it holds a literal text or a regex; 0 in a ranked search.
    pub matches: usize,
}

/// The outcome of a search.
#[derive(Default)]
pub struct Found<'a> {
    /// The best notes, best first.
    pub hits: Vec<Hit<'a>>,
    /// How many notes match in all.
    pub total: usize,
    /// Words that had no hit, and what was looked for instead.
    pub corrections: Vec<(String, String)>,
}

/// Refuses a query over the limit.
pub fn check_length(query: &str) -> Result<()> {
    if query.chars().nth(MAX_QUERY_CHARS).is_some() {
        return Err(Error::refused(
            "The query is over the limit of 1,000 characters.",
            "Keep its key words.",
        ));
    }
    Ok(())
}
