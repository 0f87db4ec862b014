//! The interface that every watcher implements, and the choice among watchers.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::Path;

/// How changes are to be noticed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By reading Linux's inotify queue. No other system has such a queue.
    Inotify,
    /// By the system's events, with a cookie that marks their end.
    Events,
    /// By listing the vault for each answer.
    Listing,
}

impl Method {
    /// The fastest method on this system.
    pub const BEST: Self = if cfg!(target_os = "linux") { Self::Inotify } else { Self::Events };
}

/// Watches the folders and files under a root.
pub trait Watcher: Send + Sync {
    /// Watches `folder`, whose entries are reported under `name`. Call it before listing the folder.
    fn add(&self, folder: &Path, name: &str);

    /// Watches `file` itself under `name`, if the folder's watch may not be enough. Call it before reading the file.
    fn add_file(&self, file: &Path, name: &str, metadata: &Metadata);

    /// False when something could not be watched, or the disk has sent no events.
    fn is_complete(&self) -> bool;

    /// Whether a write through a new second name of a file, such as a hard link, can go unreported.
    fn has_blind_spots(&self) -> bool;

    /// The paths touched since the last call and before this one, or `None` when some may have been missed.
    fn drain(&self) -> Option<BTreeSet<String>>;
}
