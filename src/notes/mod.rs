//! What can be done with notes. Each function takes a call and returns a value, and has no words for it.

pub mod links;
pub mod list;
pub mod read;
pub mod search;
pub mod target;
