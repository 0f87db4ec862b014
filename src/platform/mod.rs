//! The one seam between the product and the operating system. No other module has a `cfg` for it.

pub mod allocator;
pub mod attributes;
mod disk;
pub mod exchange;
pub mod files;
#[cfg(windows)]
mod job;
pub mod process;
pub mod watch;
