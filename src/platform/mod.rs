//! Everything that differs between operating systems. No other module has a `cfg` for the system.
//!
//! The files are independent helpers that higher modules call. Read `files.rs` first, for stamps and basic file
//! operations. `exchange.rs` and `attributes.rs` replace a file safely, `process.rs` controls child processes, and
//! `watch` reports changed paths.

pub mod allocator;
pub mod attributes;
mod disk;
pub mod exchange;
pub mod files;
#[cfg(windows)]
mod job;
pub mod process;
pub mod watch;
