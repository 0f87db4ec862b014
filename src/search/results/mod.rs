//! What a search returns, and which notes it may return.

pub mod filter;
pub mod hit;
mod lessons;
pub mod path_filter;
pub mod recency;
