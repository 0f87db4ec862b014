//! Finds notes and the passages in them that answer: by words, by literal text or by regex.

mod analyzer;
mod bm25;
mod candidate;
mod compounds;
pub mod errors;
mod everyday;
mod feedback;
mod filter;
mod folding;
mod fusion;
mod hit;
mod index;
mod irregular_forms;
mod language;
mod lessons;
mod meaning;
mod newer;
mod pasted;
mod path_filter;
mod phrases;
mod places;
mod postings;
mod punctuated;
mod query;
mod rank;
pub mod resemblance;
pub mod scan;
mod scoring;
mod segment;
mod slips;
pub mod telling;
pub mod texts;
mod typos;
mod unknown;

pub use self::filter::{Filter, Parts};
pub use self::hit::{Excerpt, Found, Hit, JudgedLesson, Reading};
pub use self::index::{Index, prepare};
pub use self::meaning::{Meaning, MeaningStatus};
pub use self::path_filter::{PathFilter, Paths};
pub use self::rank::rank;
use crate::error::{Error, Result};

/// Of a regex, a literal text, a glob and the like.
const MAX_PATTERN_CHARS: usize = 1000;
const MAX_QUERY_CHARS: usize = 100_000;

/// Whether `text` is short enough to be matched as it is.
pub fn fits_a_pattern(text: &str) -> bool {
    text.chars().nth(MAX_PATTERN_CHARS).is_none()
}

/// Refuses a text that is to be matched as it is, and is over the limit.
pub fn check_length(pattern: &str) -> Result<()> {
    if !fits_a_pattern(pattern) {
        return Err(Error::refused(
            "The query is over the limit of 1,000 characters.",
            "Keep its key words.",
        ));
    }
    Ok(())
}

/// Refuses a query whose words are to be looked for, and that is over the limit.
pub fn check_length_of_words(query: &str) -> Result<()> {
    if query.chars().nth(MAX_QUERY_CHARS).is_some() {
        return Err(Error::refused(
            "The query is over the limit of 100,000 characters.",
            "Send its most telling part.",
        ));
    }
    Ok(())
}
