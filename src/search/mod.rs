//! Finds notes and the passages in them that answer: by words, by literal text or by regex.

mod analyzer;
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
mod path_filter;
mod phrases;
mod postings;
mod punctuated;
mod query;
mod rank;
pub mod resemblance;
pub mod scan;
mod scoring;
mod segment;
pub mod telling;
pub mod texts;
mod typos;

pub use self::filter::{Filter, Parts};
pub use self::hit::{Excerpt, Found, Hit, JudgedLesson};
pub use self::index::{Index, prepare};
pub use self::meaning::{Meaning, MeaningStatus};
pub use self::path_filter::{PathFilter, Paths};
pub use self::rank::rank;
use crate::error::{Error, Result};

const MAX_QUERY_CHARS: usize = 1000;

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
