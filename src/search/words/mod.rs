//! Turns text into index terms, the same way for notes and for queries.
//!
//! `analyzer.rs` splits text into words, with `punctuated.rs` for dates, versions and names such as `C++`. `folding.rs`
//! normalizes each word's spelling, and `language.rs` stems it into a term. Read `analyzer.rs` first.

pub mod analyzer;
pub mod folding;
pub mod language;
mod punctuated;
pub mod word_lists;
