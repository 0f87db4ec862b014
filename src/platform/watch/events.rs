//! The system's own events, made exact by a cookie.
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
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

use super::watcher::{TRUSTED_FOR, Watcher};
use crate::platform::{disk, files};

const COOKIE_PREFIX: &str = ".hive-cookie-";
/// How long a cookie's event is waited for.
const PATIENCE: Duration = Duration::from_millis(500);
/// With more paths than this, listing everything is no slower.
const MAX_PATHS: usize = 5000;

/// Watches everything under a root.
pub struct Events {
    system: RecommendedWatcher,
    inbox: Arc<Inbox>,
    cookie_folder: PathBuf,
    /// What is written through another hard link sends no event here, so these count as touched each time.
    linked_files: Mutex<BTreeSet<String>>,
    started: Instant,
    incomplete: AtomicBool,
}

/// Where the system's thread leaves what it hears.
struct Inbox {
    root: PathBuf,
    is_invisible: fn(&str) -> bool,
    heard: Mutex<Heard>,
    cookie_arrived: Condvar,
}

#[derive(Default)]
struct Heard {
    /// Each path, and whether it came or went rather than only changed.
    paths: BTreeMap<String, bool>,
    has_missed_some: bool,
    awaited_cookie: Option<PathBuf>,
}

impl Events {
    /// Starts to watch, if the system can.
    pub fn new(root: &Path, is_invisible: fn(&str) -> bool) -> Option<Self> {
        // A network disk reports our cookies, and perhaps nothing that another machine does.
        if !disk::is_local(root).ok()? {
            return None;
        }
        let cookie_folder = cookie_folder(root).ok()?;
        let inbox = Arc::new(Inbox {
            root: root.to_owned(),
            is_invisible,
            heard: Mutex::default(),
            cookie_arrived: Condvar::new(),
        });
        let receiver = Arc::clone(&inbox);
        let config =
            notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut system = RecommendedWatcher::new(move |event| receiver.take(event), config).ok()?;
        system.watch(root, RecursiveMode::Recursive).ok()?;

        remove_leftover_cookies(&cookie_folder);
        Some(Self {
            system,
            inbox,
            cookie_folder,
            linked_files: Mutex::default(),
            started: Instant::now(),
            incomplete: AtomicBool::new(false),
        })
    }

    /// Waits until every change that was made before this call has been heard. Returns whether that is so.
    fn wait_for_earlier_events(&self) -> bool {
        let cookie = self.cookie_folder.join(format!("{COOKIE_PREFIX}{:016x}", fastrand::u64(..)));
        self.inbox.heard.lock().awaited_cookie = Some(cookie.clone());
        if fs::create_dir(&cookie).is_err() {
            return false;
        }
        let _ = fs::remove_dir(&cookie);
        let mut heard = self.inbox.heard.lock();
        self.inbox.cookie_arrived.wait_while_for(
            &mut heard,
            |heard| heard.awaited_cookie.is_some(),
            PATIENCE,
        );
        heard.awaited_cookie.is_none()
    }

    /// Where to look after an event about `name`, or `None` for everywhere. An event can name a file as a program typed
    /// it: in another case, or by its short name on Windows. Only what still exists shows its true spelling.
    fn place_of(&self, name: &str) -> Option<String> {
        let path = self.inbox.root.join(name);
        let (existing, real) =
            path.ancestors().find_map(|above| Some((above, files::canonical(above).ok()?)))?;
        self.inbox.name_of(existing).filter(|_| real == existing)
    }
}

impl Watcher for Events {
    fn add(&self, folder: &Path, _name: &str) {
        if disk::is_local(folder).is_ok_and(|is_local| !is_local) {
            self.incomplete.store(true, Ordering::Relaxed);
        }
    }

    fn add_file(&self, _file: &Path, name: &str, metadata: &Metadata) {
        if files::has_another_name(metadata) {
            self.linked_files.lock().insert(name.to_owned());
        }
    }

    fn is_complete(&self) -> bool {
        !self.incomplete.load(Ordering::Relaxed)
    }

    fn drain(&self) -> Option<BTreeSet<String>> {
        if !self.is_complete() || self.started.elapsed() > TRUSTED_FOR {
            return None;
        }
        if !self.wait_for_earlier_events() {
            self.incomplete.store(true, Ordering::Relaxed);
            return None;
        }
        let heard = std::mem::take(&mut *self.inbox.heard.lock());
        if heard.has_missed_some {
            return None;
        }
        if !heard.paths.is_empty() {
            // On Linux the thread reports a new folder before it watches it, and answers only after both.
            self.system.watched_paths().ok()?;
        }
        let mut touched = std::mem::take(&mut *self.linked_files.lock());
        for (name, came_or_went) in heard.paths {
            // Windows reports a folder as changed along with each file in it.
            if came_or_went || !self.inbox.root.join(&name).is_dir() {
                touched.insert(self.place_of(&name)?);
            }
        }
        Some(touched)
    }
}

impl Inbox {
    fn take(&self, event: notify::Result<Event>) {
        fail::fail_point!("watch-event", |_| ());
        let mut heard = self.heard.lock();
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            heard.has_missed_some = true;
            return;
        };
        let came_or_went = match event.kind {
            EventKind::Modify(change) => matches!(change, ModifyKind::Name(_)),
            _ => true,
        };
        for path in &event.paths {
            if heard.awaited_cookie.take_if(|cookie| cookie == path).is_some() {
                self.cookie_arrived.notify_all();
            }
            match self.name_of(path) {
                Some(name) if name.is_empty() => heard.has_missed_some |= came_or_went,
                Some(name) if name.split('/').any(self.is_invisible) => {}
                Some(name) if heard.paths.len() < MAX_PATHS => {
                    *heard.paths.entry(name).or_default() |= came_or_went
                }
                _ => heard.has_missed_some = true,
            }
        }
    }

    /// `path` from the root, with slashes.
    fn name_of(&self, path: &Path) -> Option<String> {
        let parts: Vec<_> =
            path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
        Some(parts.join("/"))
    }
}

/// Cookies must be under `root` to be heard. Without a `.git` folder there, they go in one that git is told to ignore.
fn cookie_folder(root: &Path) -> io::Result<PathBuf> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    let (git, own) = (root.join(".git"), root.join(".hive"));
    if is_folder(&git) {
        return Ok(git);
    }
    if !is_folder(&own) {
        fs::create_dir(&own)?;
    }
    if own.join(".gitignore").symlink_metadata().is_err() {
        fs::write(own.join(".gitignore"), "*\n")?;
    }
    Ok(own)
}

/// A process can be killed between making a cookie and removing it.
fn remove_leftover_cookies(folder: &Path) {
    for child in files::children(folder) {
        if child.file_name().is_some_and(|name| name.to_string_lossy().starts_with(COOKIE_PREFIX)) {
            let _ = fs::remove_dir(child);
        }
    }
}
