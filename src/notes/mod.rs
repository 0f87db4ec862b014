//! What can be done with notes. Each function takes a call and returns a value, and has no words for it.

pub mod bulk_edit;
pub mod commit;
pub mod content;
pub mod expand;
pub mod links;
pub mod list;
pub mod log;
pub mod moving;
pub mod patch;
mod path_limits;
pub mod read;
mod restore;
pub mod revert;
pub mod search;
pub mod similar;
pub mod target;
pub mod tasks;
mod templates;
pub mod write;
