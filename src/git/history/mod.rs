//! Reads the commits of the vault's repository.

pub mod activity;
pub mod additions;
pub mod folders;
pub mod log;
pub mod revisions;
mod stored;
