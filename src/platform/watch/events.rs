//! A watcher that uses the system's asynchronous file events, and synchronizes with them through a cookie.
//!
//! These events arrive on a thread, some time after the change. So a drain first makes a change of its own, the
//! cookie, and waits for its event: all earlier ones have arrived by then. A cookie is an empty folder that is
//! removed at once, in a place where neither git nor Obsidian looks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

use super::watcher::Watcher;
use crate::platform::{disk, files};

const COOKIE_PREFIX: &str = ".hive-cookie-";
/// How long a drain waits for its cookie's event.
const COOKIE_TIMEOUT: Duration = Duration::from_millis(500);
/// The most changed paths that are recorded. With more, listing everything is no slower.
const MAX_PATHS: usize = 5000;

/// Watches everything under a root.
pub struct Events {
    os_watcher: RecommendedWatcher,
    inbox: Arc<Inbox>,
    cookie_folder: PathBuf,
    /// The files with several hard links. A write through another link sends no event here, so each drain reports them.
    linked_files: Mutex<BTreeSet<String>>,
    incomplete: AtomicBool,
}

/// The state that is shared with the thread that delivers the system's events.
struct Inbox {
    root: PathBuf,
    is_invisible: fn(&str) -> bool,
    pending: Mutex<PendingEvents>,
    cookie_arrived: Condvar,
}

/// The events that have arrived since the last drain.
#[derive(Default)]
struct PendingEvents {
    /// Each path, with true if it was created, removed or renamed, and false if it was only modified.
    paths: BTreeMap<String, bool>,
    /// Whether events were lost or dropped, so that `paths` is incomplete.
    has_lost_events: bool,
    /// The cookie that a drain waits for. Its event sets this to `None`.
    awaited_cookie: Option<PathBuf>,
}

impl Events {
    /// Starts to watch `root`. Returns `None` if it is not on a local disk, or if the system cannot watch it.
    pub fn new(root: &Path, is_invisible: fn(&str) -> bool) -> Option<Self> {
        // On a network disk, another machine's changes may raise no events. Our own marker folders (the cookies) still
        // would, so the watcher would wrongly seem up to date.
        if !disk::is_local(root).ok()? {
            return None;
        }
        let cookie_folder = cookie_folder(root).ok()?;
        let inbox = Arc::new(Inbox {
            root: root.to_owned(),
            is_invisible,
            pending: Mutex::default(),
            cookie_arrived: Condvar::new(),
        });
        let receiver = Arc::clone(&inbox);
        let config =
            notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut os_watcher = RecommendedWatcher::new(move |event| receiver.record(event), config).ok()?;
        os_watcher.watch(root, RecursiveMode::Recursive).ok()?;

        remove_leftover_cookies(&cookie_folder);
        Some(Self {
            os_watcher,
            inbox,
            cookie_folder,
            linked_files: Mutex::default(),
            incomplete: AtomicBool::new(false),
        })
    }

    /// Creates a cookie (a short-lived marker folder) and waits for its event, by which time all earlier events have
    /// arrived. Returns false if the cookie cannot be created, or if its event does not arrive in time.
    fn wait_for_earlier_events(&self) -> bool {
        let cookie = self.cookie_folder.join(format!("{COOKIE_PREFIX}{:016x}", fastrand::u64(..)));
        self.inbox.pending.lock().awaited_cookie = Some(cookie.clone());
        if fs::create_dir(&cookie).is_err() {
            return false;
        }
        let _ = fs::remove_dir(&cookie);
        let mut pending = self.inbox.pending.lock();
        self.inbox.cookie_arrived.wait_while_for(
            &mut pending,
            |pending| pending.awaited_cookie.is_some(),
            COOKIE_TIMEOUT,
        );
        pending.awaited_cookie.is_none()
    }

    /// The path to list again after an event about `name`: `name` itself if it exists, or else its nearest existing
    /// ancestor. `None` if that path is not spelt as on disk, in which case the whole vault must be listed. This
    /// happens when an event names a file as a program typed it: in another case, or by its short name on Windows.
    fn path_to_list(&self, name: &str) -> Option<String> {
        let path = self.inbox.root.join(name);
        for ancestor in path.ancestors() {
            if let Ok(canonical) = files::canonical(ancestor) {
                return if canonical == ancestor { self.inbox.relative_path(ancestor) } else { None };
            }
        }
        None
    }
}

impl Watcher for Events {
    fn add(&self, folder: &Path, _name: &str) {
        if disk::is_local(folder).is_ok_and(|is_local| !is_local) {
            self.incomplete.store(true, Ordering::Relaxed);
        }
    }

    fn add_file(&self, _file: &Path, name: &str, metadata: &Metadata) {
        if files::has_hard_links(metadata) {
            self.linked_files.lock().insert(name.to_owned());
        }
    }

    fn is_complete(&self) -> bool {
        !self.incomplete.load(Ordering::Relaxed)
    }

    fn has_blind_spots(&self) -> bool {
        true
    }

    fn drain(&self) -> Option<BTreeSet<String>> {
        if !self.is_complete() {
            return None;
        }
        if !self.wait_for_earlier_events() {
            self.incomplete.store(true, Ordering::Relaxed);
            return None;
        }
        let pending = std::mem::take(&mut *self.inbox.pending.lock());
        if pending.has_lost_events {
            return None;
        }
        if !pending.paths.is_empty() {
            // On Linux the event thread reports a new folder before it starts to watch the folder. This query waits for
            // that thread, so the watch is in place afterwards.
            self.os_watcher.watched_paths().ok()?;
        }
        let mut touched = std::mem::take(&mut *self.linked_files.lock());
        for (name, was_added_or_removed) in pending.paths {
            // A folder that was only modified is skipped, since Windows reports the folder along with each file in it.
            if was_added_or_removed || !self.inbox.root.join(&name).is_dir() {
                touched.insert(self.path_to_list(&name)?);
            }
        }
        Some(touched)
    }
}

impl Inbox {
    /// Records the paths of `event` for the next drain, and wakes the drain whose cookie it reports.
    fn record(&self, event: notify::Result<Event>) {
        fail::fail_point!("watch-event", |_| ());
        let mut pending = self.pending.lock();
        let event = match event {
            Ok(event) if !event.need_rescan() => event,
            _ => {
                pending.has_lost_events = true;
                return;
            }
        };
        let was_added_or_removed = match event.kind {
            EventKind::Modify(change) => matches!(change, ModifyKind::Name(_)),
            _ => true,
        };
        for path in &event.paths {
            if pending.awaited_cookie.take_if(|cookie| cookie == path).is_some() {
                self.cookie_arrived.notify_all();
            }
            let Some(name) = self.relative_path(path) else {
                pending.has_lost_events = true;
                continue;
            };
            if name.is_empty() {
                // If the root itself was replaced, anything in it may have changed.
                pending.has_lost_events |= was_added_or_removed;
            } else if name.split('/').any(self.is_invisible) {
                continue;
            } else if pending.paths.len() < MAX_PATHS {
                *pending.paths.entry(name).or_default() |= was_added_or_removed;
            } else {
                pending.has_lost_events = true;
            }
        }
    }

    /// `path` relative to the root, with `/` as separator, or `None` if it lies outside the root.
    fn relative_path(&self, path: &Path) -> Option<String> {
        let parts: Vec<_> =
            path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
        Some(parts.join("/"))
    }
}

/// The folder in which cookies are made, which must be under `root` to cause events. That is `.git` if there is such a
/// folder. Otherwise a `.hive` folder is created, with a `.gitignore` that excludes all its contents.
fn cookie_folder(root: &Path) -> io::Result<PathBuf> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    let git_folder = root.join(".git");
    if is_folder(&git_folder) {
        return Ok(git_folder);
    }
    let hive_folder = root.join(".hive");
    if !is_folder(&hive_folder) {
        fs::create_dir(&hive_folder)?;
    }
    let gitignore = hive_folder.join(".gitignore");
    if gitignore.symlink_metadata().is_err() {
        fs::write(gitignore, "*\n")?;
    }
    Ok(hive_folder)
}

/// Removes the cookies in `folder` that a killed process created and never removed.
fn remove_leftover_cookies(folder: &Path) {
    for child in files::children(folder) {
        if child.file_name().is_some_and(|name| name.to_string_lossy().starts_with(COOKIE_PREFIX)) {
            let _ = fs::remove_dir(child);
        }
    }
}
