//! Parses a query, and adapts its words to those of the index.
//!
//! `parse.rs` turns the text into weighted words and phrases; read it first. The index then refines the words:
//! `compounds.rs` adds variants, `unknown_words.rs` reports words that no note has, `typos.rs` corrects them, and
//! `long_queries.rs` drops the least distinctive. `phrases.rs` finds the notes that have a phrase.

mod compounds;
mod line_weights;
mod long_queries;
pub mod parse;
pub mod phrases;
mod typo_model;
mod typos;
mod unknown_words;
