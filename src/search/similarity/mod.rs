//! Compares texts with each other directly, for recall, duplicate detection and related notes.
//!
//! The files are independent. `term_index.rs` compares a prompt with some texts; read it first. `error_lines.rs` recognizes
//! a command's error in a text, `unindexed.rs` ranks and deduplicates texts that are in no index, and `keywords.rs`
//! picks a note's distinctive words.

pub mod error_lines;
pub mod keywords;
pub mod term_index;
pub mod unindexed;
