//! What can be done with notes. Each function takes a call and returns a value, and has no words for it.

pub mod list;
