//! Parses a query, and fits its words to those of the index.

mod compounds;
mod line_weights;
mod long_queries;
pub mod parse;
pub mod phrases;
mod typo_model;
mod typos;
mod unknown_words;
