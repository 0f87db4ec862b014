//! Learns which paths have changed, so that an answer need not list the whole vault.

mod events;
#[cfg(target_os = "linux")]
mod inotify;
mod watcher;

use std::path::Path;

pub use self::watcher::{Method, Watcher};

/// A watcher for the canonical `root`, if there is one to be had. It may pass over names that are `invisible`.
pub fn start(method: Method, root: &Path, is_invisible: fn(&str) -> bool) -> Option<Box<dyn Watcher>> {
    match method {
        #[cfg(target_os = "linux")]
        Method::Inotify => Some(Box::new(inotify::Inotify::new()?)),
        Method::Events => Some(Box::new(events::Events::new(root, is_invisible)?)),
        _ => None,
    }
}
