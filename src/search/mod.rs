//! Finds the notes and passages that answer a query: by words, by literal text or by regex.
//!
//! In a ranked search, `words` turns text into terms, `index` stores the notes' terms, `query` parses the query, and
//! `rank` scores the notes with `bm25.rs` and, if semantic search is on, with the vectors in `semantic`. `scan.rs` does
//! literal and regex search without an index. Both return the types in `results`. `similarity` compares texts directly.
//! Read `rank/mod.rs` first.

mod bm25;
mod index;
mod query;
pub mod rank;
mod results;
pub mod scan;
mod semantic;
pub mod similarity;
pub mod words;

pub use self::index::segment::passage_key;
pub use self::index::{Index, prebuild_segment};
pub use self::rank::rank;
pub use self::results::filter::{AllowedParts, Filter};
pub use self::results::hit::{AnnotatedLesson, Excerpt, Hit, QueryAdjustments, SearchResults};
pub use self::results::path_filter::{PathFilter, Paths};
pub use self::semantic::{KeyCosines, SemanticSearch, SemanticStatus};
use crate::error::{Error, Result};

/// The longest regex, literal text or glob that is accepted.
const MAX_PATTERN_CHARS: usize = 1000;
/// The longest query that a ranked search accepts.
const MAX_QUERY_CHARS: usize = 100_000;

/// Whether `text` is short enough to be used as a regex, a literal text or a glob.
pub fn fits_pattern_limit(text: &str) -> bool {
    text.chars().nth(MAX_PATTERN_CHARS).is_none()
}

/// Refuses a regex, literal text or glob that is longer than [`MAX_PATTERN_CHARS`].
pub fn check_pattern_length(pattern: &str) -> Result<()> {
    if !fits_pattern_limit(pattern) {
        return Err(Error::refused(
            "The query is over the limit of 1,000 characters.",
            "Keep its key words.",
        ));
    }
    Ok(())
}

/// Refuses a ranked-search query that is longer than [`MAX_QUERY_CHARS`].
pub fn check_query_length(query: &str) -> Result<()> {
    if query.chars().nth(MAX_QUERY_CHARS).is_some() {
        return Err(Error::refused(
            "The query is over the limit of 100,000 characters.",
            "Send its most telling part.",
        ));
    }
    Ok(())
}
