//! Turns text into terms, the same way for notes and for queries.

pub mod analyzer;
pub mod folding;
pub mod language;
mod punctuated;
pub mod word_lists;
