//! Learns which paths have changed, so that an answer need not list the whole vault.
//!
//! The catalog registers folders and files with a [`Watcher`] while it lists them, and drains the changed paths before
//! each answer. Read `watcher.rs` first; `inotify.rs` and `events.rs` are the two implementations.

mod events;
#[cfg(target_os = "linux")]
mod inotify;
mod watcher;

use std::path::Path;

pub use self::watcher::{Method, Watcher};

/// Starts a watcher for the canonical `root`. Returns `None` if `method` is listing or is not available. The watcher
/// may skip the names for which `is_invisible` holds.
pub fn start(method: Method, root: &Path, is_invisible: fn(&str) -> bool) -> Option<Box<dyn Watcher>> {
    match method {
        #[cfg(target_os = "linux")]
        Method::Inotify => Some(Box::new(inotify::Inotify::new()?)),
        Method::Events => Some(Box::new(events::Events::new(root, is_invisible)?)),
        _ => None,
    }
}
