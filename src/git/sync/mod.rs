//! The git operations of `sync`.

pub mod export;
pub mod remote;
mod renames;
pub mod scratch;
