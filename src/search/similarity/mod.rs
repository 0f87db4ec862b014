//! Compares texts with each other directly.

pub mod cosine;
pub mod error_lines;
pub mod keywords;
pub mod unindexed;
