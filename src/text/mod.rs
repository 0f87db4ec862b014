//! Helpers for plain text, with no knowledge of Markdown. All offsets are in bytes.
//!
//! The files are independent tools that take a string and return a value. Read `lines.rs` first: it defines what a line
//! is. `diff.rs` compares sequences, and `footprint.rs` records a diff as hashes.

pub mod budget;
pub mod citation;
pub mod diff;
pub mod footprint;
pub mod json;
pub mod lines;
pub mod locale;
pub mod moment;
mod names;
pub mod radicals;

pub use self::diff::{DiffStep, changed_regions, diff};
pub use self::names::{SOFT_HYPHEN, fold_name, is_unspaced, list_has, nearest, numbers_in};
