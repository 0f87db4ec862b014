//! The operations on notes: reading, listing, searching and changing them.
//!
//! Each operation takes a `Call`, resolves the note's name with `target.rs`, and then reads through the call's `View`
//! or applies a change through `workspace::change`. It returns a value, which `reply` turns into text. Read `target.rs`
//! first, and then `read.rs` or `write.rs`.

mod bases;
pub mod bulk_edit;
pub mod commit;
pub mod content;
pub mod expand;
pub mod links;
pub mod list;
pub mod log;
pub mod moving;
pub mod patch;
mod path_filter;
pub mod read;
mod restore;
pub mod revert;
pub mod search;
pub mod similar;
pub mod target;
pub mod tasks;
mod templates;
pub mod write;
