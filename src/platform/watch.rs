//! Change notices that are read on demand.
//!
//! The kernel queues an inotify event before the changing call returns, so draining the queue
//! just before an answer misses nothing. A watcher with a thread of its own cannot promise that.

pub use system::Watcher;
#[cfg(target_os = "linux")]
pub(super) use system::is_local;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;
    use std::sync::atomic::{AtomicBool, Ordering};

    use parking_lot::Mutex;
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    /// File systems that only this kernel can change: ext, xfs, btrfs, tmpfs, f2fs, zfs, overlay, bcachefs.
    const LOCAL: [u32; 8] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0xF2F5_2010, 0x2FC1_2FC1, 0x794C_7630, 0xCA45_1A4E];

    /// Whether `path` is on a file system that only this kernel can change.
    pub fn is_local(path: &Path) -> Result<bool, Errno> {
        rustix::fs::statfs(path).map(|system| LOCAL.contains(&(system.f_type as u32)))
    }

    /// Watches a set of folders.
    pub struct Watcher {
        queue: OwnedFd,
        folders: Mutex<HashMap<i32, String>>,
        incomplete: AtomicBool,
    }

    impl Watcher {
        /// A watcher with no folders, if the system has one to give.
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: Mutex::default(), incomplete: AtomicBool::new(false) })
        }

        /// Watches `folder`, whose entries are reported under `name`. Call it before listing the folder.
        pub fn add(&self, folder: &Path, name: &str) {
            let events = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::MOVE
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::ONLYDIR;
            let watch = is_local(folder).and_then(|local| {
                if local { inotify::add_watch(&self.queue, folder, events) } else { Err(Errno::NOTSUP) }
            });
            fail::fail_point!("watch-add", |_| self.incomplete.store(true, Ordering::Relaxed));
            match watch {
                Ok(id) => drop(self.folders.lock().insert(id, name.to_owned())),
                // Its parent reports when such a folder appears or becomes readable.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if !name.is_empty() => {}
                Err(_) => self.incomplete.store(true, Ordering::Relaxed),
            }
        }

        /// False when some folder could not be watched, as when the watches run out.
        pub fn is_complete(&self) -> bool {
            !self.incomplete.load(Ordering::Relaxed)
        }

        /// The paths touched since the last call, or `None` when some were missed.
        pub fn drain(&self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let mut folders = self.folders.lock();
            let mut touched = BTreeSet::new();
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(Errno::AGAIN) => return self.is_complete().then_some(touched),
                    Err(_) => return None,
                };
                if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
                    return None;
                }
                if event.events().contains(ReadFlags::IGNORED)
                    && folders.remove(&event.wd()).is_some_and(|name| name.is_empty())
                {
                    return None;
                }
                let name = event.file_name().and_then(|name| name.to_str().ok());
                match (folders.get(&event.wd()).map(String::as_str), name) {
                    (Some(""), Some(name)) => touched.insert(name.to_owned()),
                    (Some(folder), Some(name)) => touched.insert(format!("{folder}/{name}")),
                    _ => false,
                };
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::collections::BTreeSet;
    use std::path::Path;

    /// No other system tells of changes synchronously, so callers sweep instead.
    pub enum Watcher {}

    impl Watcher {
        /// Always `None`.
        pub fn new() -> Option<Self> {
            None
        }

        /// Unreachable without a watcher.
        pub fn add(&self, _folder: &Path, _name: &str) {
            match *self {}
        }

        /// Unreachable without a watcher.
        pub fn is_complete(&self) -> bool {
            match *self {}
        }

        /// Unreachable without a watcher.
        pub fn drain(&self) -> Option<BTreeSet<String>> {
            match *self {}
        }
    }
}
