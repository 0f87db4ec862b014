//! Change notices that are read on demand.
//!
//! The kernel queues an inotify event before the changing call returns, so draining the queue
//! just before an answer misses nothing. A watcher with a thread of its own cannot promise that.
//!
//! A folder's watch misses what is written through another name of a file: a hard link, or the source of
//! a mount. So files are watched too: always those that have another name, and as many others as can be
//! afforded, since any file may get one.

pub use system::Watcher;
#[cfg(target_os = "linux")]
pub(super) use system::is_local;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::{BTreeSet, HashMap};
    use std::fs::{self, File, Metadata};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::{Path, PathBuf};
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::{Duration, Instant};

    use parking_lot::Mutex;
    use rustix::event::{PollFd, PollFlags, Timespec};
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    /// File systems that only this kernel can change: ext, xfs, btrfs, tmpfs, f2fs, zfs, overlay, bcachefs.
    const LOCAL: [u32; 8] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0xF2F5_2010, 0x2FC1_2FC1, 0x794C_7630, 0xCA45_1A4E];

    const MOUNTS: &str = "/proc/self/mountinfo";
    /// All of a user's programs share the system's watches, so plain files get only this share of them.
    const SHARE_FOR_FILES: usize = 64;
    /// With some files unwatched, everything is listed again this often, in case one has got a second name.
    const TRUSTED_FOR: Duration = Duration::from_secs(60);

    /// Whether `path` is on a file system that only this kernel can change.
    pub fn is_local(path: &Path) -> Result<bool, Errno> {
        rustix::fs::statfs(path).map(|system| LOCAL.contains(&(system.f_type as u32)))
    }

    /// Watches a set of folders.
    pub struct Watcher {
        queue: OwnedFd,
        /// The names under which each watched folder or file is in the vault.
        names: Mutex<HashMap<i32, Vec<Box<str>>>>,
        /// Polling it tells of any mount or unmount since it was opened.
        mount_table: Option<File>,
        mount_points: Vec<PathBuf>,
        max_watches: usize,
        started: Instant,
        skipped_files: AtomicBool,
        incomplete: AtomicBool,
    }

    impl Watcher {
        /// A watcher with no folders, if the system has one to give.
        pub fn new() -> Option<Self> {
            let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                names: Mutex::default(),
                mount_table: File::open(MOUNTS).ok(),
                mount_points: fs::read_to_string(MOUNTS)
                    .unwrap_or_default()
                    .lines()
                    .filter_map(mount_point)
                    .collect(),
                max_watches: limit.trim().parse::<usize>().unwrap_or(0) / SHARE_FOR_FILES,
                started: Instant::now(),
                skipped_files: AtomicBool::new(false),
                incomplete: AtomicBool::new(false),
            })
        }

        /// Watches `file` itself, under `name`, if it needs that or it can be afforded. Call it before reading it.
        pub fn add_file(&self, file: &Path, name: &str, metadata: &Metadata) {
            let is_mounted = self.mount_points.iter().any(|point| point.as_os_str() == file.as_os_str());
            let has_another_name = metadata.nlink() > 1 || is_mounted;
            if !has_another_name && self.names.lock().len() >= self.max_watches {
                self.skipped_files.store(true, Ordering::Relaxed);
                return;
            }
            let events =
                WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW;
            match inotify::add_watch(&self.queue, file, events | WatchFlags::MASK_ADD) {
                Ok(_) if is_mounted && is_local(file) != Ok(true) => {
                    self.incomplete.store(true, Ordering::Relaxed)
                }
                Ok(id) => self.remember(id, name),
                Err(Errno::NOSPC) if has_another_name => self.incomplete.store(true, Ordering::Relaxed),
                Err(_) => self.skipped_files.store(true, Ordering::Relaxed),
            }
        }

        /// A name that is out of date stays, and costs one needless look.
        fn remember(&self, id: i32, name: &str) {
            let mut names = self.names.lock();
            let own = names.entry(id).or_insert_with(|| Vec::with_capacity(1));
            if !own.iter().any(|known| **known == *name) {
                own.push(name.into());
            }
        }

        fn have_mounts_changed(&self) -> bool {
            let Some(table) = &self.mount_table else { return false };
            let at_once = Timespec { tv_sec: 0, tv_nsec: 0 };
            rustix::event::poll(&mut [PollFd::new(table, PollFlags::PRI)], Some(&at_once))
                .is_ok_and(|ready| ready > 0)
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
                Ok(id) => self.remember(id, name),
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
            let is_overdue =
                self.skipped_files.load(Ordering::Relaxed) && self.started.elapsed() > TRUSTED_FOR;
            if is_overdue || self.have_mounts_changed() {
                return None;
            }
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let mut names = self.names.lock();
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
                    && names.remove(&event.wd()).is_some_and(|own| own.iter().any(|name| name.is_empty()))
                {
                    return None;
                }
                let is_of_folder = event.events().contains(ReadFlags::ISDIR);
                for watched in names.get(&event.wd()).into_iter().flatten() {
                    match event.file_name().map(|entry| entry.to_str()) {
                        Some(Ok(entry)) if watched.is_empty() => touched.insert(entry.to_owned()),
                        Some(Ok(entry)) => touched.insert(format!("{watched}/{entry}")),
                        None if !is_of_folder => touched.insert(watched.to_string()),
                        Some(Err(_)) | None => false,
                    };
                }
            }
        }
    }

    /// The fifth field of a row of the mount table, in which a few characters are written in octal.
    fn mount_point(row: &str) -> Option<PathBuf> {
        let field = row.split(' ').nth(4)?;
        Some(
            field
                .replace("\\040", " ")
                .replace("\\011", "\t")
                .replace("\\012", "\n")
                .replace("\\134", "\\")
                .into(),
        )
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::collections::BTreeSet;
    use std::path::Path;

    /// No other system tells of changes synchronously, so callers list the vault instead.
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
        pub fn add_file(&self, _file: &Path, _name: &str, _metadata: &std::fs::Metadata) {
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
