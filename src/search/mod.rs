//! Finds notes and the passages in them that answer: by words, by literal text or by regex.

mod bm25;
mod index;
mod meaning;
mod query;
pub mod rank;
mod results;
pub mod scan;
pub mod similarity;
mod words;

pub use self::index::{Index, prepare};
pub use self::meaning::{SemanticSearch, SemanticStatus};
pub use self::rank::rank;
pub use self::results::filter::{AllowedParts, Filter};
pub use self::results::hit::{AnnotatedLesson, Excerpt, Hit, QueryAdjustments, SearchResults};
pub use self::results::path_filter::{PathFilter, Paths};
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
