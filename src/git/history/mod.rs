//! Reads the commits of the vault's repository.
//!
//! Start with `stored.rs`, which reads what one commit holds at a path. `revisions.rs` lists the commits that touched a
//! path, and `log.rs` lists commits with all their files and trailers. `activity.rs` caches both for briefings.
//! `folders.rs` finds renamed folders, and `additions.rs` lists all the text that commits have added.

pub mod activity;
pub mod additions;
pub mod folders;
pub mod log;
pub mod revisions;
mod stored;
