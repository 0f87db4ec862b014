//! A watcher that reads Linux's inotify queue on demand.
//!
//! The kernel queues an inotify event before the changing call returns, so draining the queue
//! just before an answer misses nothing. A watcher with a thread of its own cannot promise that.
//!
//! A folder's watch misses what is written through another name of a file: a hard link, or the source of a mount. So
//! files are watched too: always those that have another name, and all others if the budget allows, since any file
//! may get one. Watching those others is deferred to the first drain, which a one-shot command never makes.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::watcher::Watcher;
use crate::platform::disk;
use crate::platform::files::{self, Stamp};

const MOUNTS: &str = "/proc/self/mountinfo";
/// All of a user's programs share the system's watches, so the budget for plain files is the limit divided by this.
const WATCH_LIMIT_DIVISOR: usize = 64;

/// Watches a set of folders.
pub struct Inotify {
    queue: OwnedFd,
    /// For each watch descriptor, the paths in the vault of the watched folder or file.
    names: Mutex<HashMap<i32, Vec<Box<str>>>>,
    /// The plain files that the first drain will start to watch. `None` after that drain.
    deferred: Mutex<Option<Vec<DeferredFile>>>,
    /// The open mount table. Polling it reports any mount or unmount since it was opened.
    mount_table: Option<File>,
    mount_points: Vec<PathBuf>,
    /// The budget of watches, beyond which plain files are not watched.
    max_watches: usize,
    /// Set once a file has gone without a watch.
    skipped_files: AtomicBool,
    /// Set once something that needs a watch could not get one.
    incomplete: AtomicBool,
}

/// A plain file whose watch is put off until the first drain.
struct DeferredFile {
    absolute: PathBuf,
    /// The path in the vault.
    name: String,
    /// The file's stamp when it was listed.
    stamp: Stamp,
}

impl Inotify {
    /// Creates a watcher with no watches, or returns `None` if the system has no inotify instance to give.
    pub fn new() -> Option<Self> {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        Some(Self {
            queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            names: Mutex::default(),
            deferred: Mutex::new(Some(Vec::new())),
            mount_table: File::open(MOUNTS).ok(),
            mount_points: fs::read_to_string(MOUNTS)
                .unwrap_or_default()
                .lines()
                .filter_map(mount_point)
                .collect(),
            max_watches: limit.trim().parse::<usize>().unwrap_or(0) / WATCH_LIMIT_DIVISOR,
            skipped_files: AtomicBool::new(false),
            incomplete: AtomicBool::new(false),
        })
    }

    /// Watches `file` under the vault path `name`. Any failure other than a missing file also sets `skipped_files`.
    fn watch_file(&self, file: &Path, name: &str) -> Result<(), Errno> {
        let events =
            WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW;
        let watch = inotify::add_watch(&self.queue, file, events | WatchFlags::MASK_ADD);
        if watch.is_err_and(|error| error != Errno::NOENT) {
            self.skipped_files.store(true, Ordering::Relaxed);
        }
        self.add_name(watch?, name);
        Ok(())
    }

    /// Watches a plain file, which is neither hard-linked nor mounted, if the budget of watches allows. Before the
    /// first drain, the file is only queued to be watched by that drain.
    fn watch_plain_file(&self, file: &Path, name: &str, metadata: &Metadata) {
        // Watching only some of the files would cost time and watches, and promise nothing.
        if self.has_blind_spots() {
            return;
        }
        if let Some(deferred) = self.deferred.lock().as_mut() {
            if deferred.len() < self.max_watches {
                deferred.push(DeferredFile {
                    absolute: file.to_owned(),
                    name: name.to_owned(),
                    stamp: Stamp::from_metadata(metadata),
                });
            } else {
                deferred.clear();
                self.skipped_files.store(true, Ordering::Relaxed);
            }
        } else if self.names.lock().len() < self.max_watches {
            let _ = self.watch_file(file, name);
        } else {
            self.skipped_files.store(true, Ordering::Relaxed);
        }
    }

    /// Watches the deferred files, and returns the names of those that have changed since they were listed.
    fn watch_deferred_files(&self) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        let deferred = self.deferred.lock().take();
        for DeferredFile { absolute, name, stamp } in deferred.unwrap_or_default() {
            let _ = self.watch_file(&absolute, &name);
            let is_unchanged =
                absolute.symlink_metadata().is_ok_and(|metadata| Stamp::from_metadata(&metadata) == stamp);
            if !is_unchanged {
                changed.insert(name);
            }
        }
        changed
    }

    /// Records `name` as a vault path of the watch `descriptor`. An outdated name stays, and only costs a needless
    /// check.
    fn add_name(&self, descriptor: i32, name: &str) {
        let mut names = self.names.lock();
        let watch_names = names.entry(descriptor).or_insert_with(|| Vec::with_capacity(1));
        if !watch_names.iter().any(|known| **known == *name) {
            watch_names.push(name.into());
        }
    }

    /// Whether anything has been mounted or unmounted. This does not block.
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
        // Another machine can change a file that is mounted from a network disk, and no event would report that.
        if is_mounted && !disk::is_local(file).unwrap_or(false) {
            self.incomplete.store(true, Ordering::Relaxed);
        } else if is_mounted || files::has_hard_links(metadata) {
            if self.watch_file(file, name) == Err(Errno::NOSPC) {
                self.incomplete.store(true, Ordering::Relaxed);
            }
        } else {
            self.watch_plain_file(file, name, metadata);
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
            Ok(descriptor) => self.add_name(descriptor, name),
            // The parent's watch reports when such a folder appears or becomes readable. The root has no parent watch.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if !name.is_empty() => {}
            Err(_) => self.incomplete.store(true, Ordering::Relaxed),
        }
    }

    fn is_complete(&self) -> bool {
        !self.incomplete.load(Ordering::Relaxed)
    }

    fn has_blind_spots(&self) -> bool {
        self.skipped_files.load(Ordering::Relaxed)
    }

    fn drain(&self) -> Option<BTreeSet<String>> {
        if self.have_mounts_changed() {
            return None;
        }
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        let mut touched = self.watch_deferred_files();
        let mut names = self.names.lock();
        loop {
            let event = match events.next() {
                Ok(event) => event,
                // The queue is empty, so every change has been seen.
                Err(Errno::AGAIN) if self.is_complete() => return Some(touched),
                Err(_) => return None,
            };
            if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
                return None;
            }
            // The kernel has removed a watch. If that was the root's, whose name is empty, nothing more is reported.
            if event.events().contains(ReadFlags::IGNORED)
                && let Some(removed_names) = names.remove(&event.wd())
                && removed_names.iter().any(|name| name.is_empty())
            {
                return None;
            }
            for watched in names.get(&event.wd()).into_iter().flatten() {
                touched.extend(touched_path(&event, watched));
            }
        }
    }
}

/// The vault path that `event` reports, given the path of the `watched` file or folder. `None` for an event about a
/// watched folder itself, and for a name that is not UTF-8.
fn touched_path(event: &inotify::Event, watched: &str) -> Option<String> {
    let Some(entry) = event.file_name() else {
        let is_folder = event.events().contains(ReadFlags::ISDIR);
        return if is_folder { None } else { Some(watched.to_owned()) };
    };
    let entry = entry.to_str().ok()?;
    Some(if watched.is_empty() { entry.to_owned() } else { format!("{watched}/{entry}") })
}

/// The mount point in a row of the mount table: its fifth field, with the octal escapes decoded.
fn mount_point(row: &str) -> Option<PathBuf> {
    let field = row.split(' ').nth(4)?;
    let decoded =
        field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\");
    Some(decoded.into())
}
