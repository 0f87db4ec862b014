//! Linux's change notices, read on demand.
//!
//! The kernel queues an inotify event before the changing call returns, so draining the queue
//! just before an answer misses nothing. A watcher with a thread of its own cannot promise that.
//!
//! A folder's watch misses what is written through another name of a file: a hard link, or the source of
//! a mount. So files are watched too: always those that have another name, and as many others as can be
//! afforded, since any file may get one. Those others wait for the first drain, which a command that gives one
//! answer never makes.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::watcher::{TRUSTED_FOR, Watcher};
use crate::platform::disk;
use crate::platform::files::{self, Stamp};

const MOUNTS: &str = "/proc/self/mountinfo";
/// All of a user's programs share the system's watches, so plain files get only this share of them.
const SHARE_FOR_FILES: usize = 64;

/// Watches a set of folders.
pub struct Inotify {
    queue: OwnedFd,
    /// The names under which each watched folder or file is in the vault.
    names: Mutex<HashMap<i32, Vec<Box<str>>>>,
    /// Until the first drain, the files that are to be watched then, each with its name and as it was listed.
    waiting: Mutex<Option<Vec<(PathBuf, String, Stamp)>>>,
    /// Polling it tells of any mount or unmount since it was opened.
    mount_table: Option<File>,
    mount_points: Vec<PathBuf>,
    max_watches: usize,
    started: Instant,
    skipped_files: AtomicBool,
    incomplete: AtomicBool,
}

impl Inotify {
    /// A watcher with no folders, if the system has one to give.
    pub fn new() -> Option<Self> {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        Some(Self {
            queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            names: Mutex::default(),
            waiting: Mutex::new(Some(Vec::new())),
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

    fn watch_file(&self, file: &Path, name: &str) -> Result<(), Errno> {
        let events =
            WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW;
        let watch = inotify::add_watch(&self.queue, file, events | WatchFlags::MASK_ADD);
        self.skipped_files.fetch_or(watch.is_err_and(|error| error != Errno::NOENT), Ordering::Relaxed);
        watch.map(|id| self.remember(id, name))
    }

    /// Watches the files that have waited, and returns the names of those that have changed meanwhile.
    fn watch_waiting_files(&self) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        let waiting = self.waiting.lock().take();
        for (file, name, stamp) in waiting.into_iter().flatten() {
            let _ = self.watch_file(&file, &name);
            if !file.symlink_metadata().is_ok_and(|now| Stamp::of(&now) == stamp) {
                changed.insert(name);
            }
        }
        changed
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
}

impl Watcher for Inotify {
    fn add_file(&self, file: &Path, name: &str, metadata: &Metadata) {
        let is_mounted = self.mount_points.iter().any(|point| point.as_os_str() == file.as_os_str());
        if is_mounted && !disk::is_local(file).unwrap_or(false) {
            self.incomplete.store(true, Ordering::Relaxed);
        } else if is_mounted || files::has_another_name(metadata) {
            if self.watch_file(file, name) == Err(Errno::NOSPC) {
                self.incomplete.store(true, Ordering::Relaxed);
            }
        } else if let Some(waiting) = self.waiting.lock().as_mut() {
            if waiting.len() < self.max_watches {
                waiting.push((file.to_owned(), name.to_owned(), Stamp::of(metadata)));
            } else {
                self.skipped_files.store(true, Ordering::Relaxed);
            }
        } else if self.names.lock().len() < self.max_watches {
            let _ = self.watch_file(file, name);
        } else {
            self.skipped_files.store(true, Ordering::Relaxed);
        }
    }

    fn add(&self, folder: &Path, name: &str) {
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ONLYDIR;
        let watch = match disk::is_local(folder) {
            Ok(false) => Err(Errno::NOTSUP),
            _ => inotify::add_watch(&self.queue, folder, events),
        };
        fail::fail_point!("watch-add", |_| self.incomplete.store(true, Ordering::Relaxed));
        match watch {
            Ok(id) => self.remember(id, name),
            // Its parent reports when such a folder appears or becomes readable.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if !name.is_empty() => {}
            Err(_) => self.incomplete.store(true, Ordering::Relaxed),
        }
    }

    fn is_complete(&self) -> bool {
        !self.incomplete.load(Ordering::Relaxed)
    }

    fn drain(&self) -> Option<BTreeSet<String>> {
        let is_overdue = self.skipped_files.load(Ordering::Relaxed) && self.started.elapsed() > TRUSTED_FOR;
        if is_overdue || self.have_mounts_changed() {
            return None;
        }
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        let mut touched = self.watch_waiting_files();
        let mut names = self.names.lock();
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
