//! The types that ranked and literal search share: what a search may return, and what it does return.
//!
//! `filter.rs` and `path_filter.rs` decide which notes qualify, `recency.rs` reorders the best by date, and
//! `lessons.rs` annotates their excerpts. Read `hit.rs` first, which defines the results.

pub mod filter;
pub mod hit;
mod lessons;
pub mod path_filter;
pub mod recency;
