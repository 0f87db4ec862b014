//! Keeps a parse of every note up to date, so that a call need not read the vault again.
//!
//! Parsed notes live in immutable shards, shared through the cache. There is no manifest: a record counts while its
//! stamp matches the file, so any set of shards gives a true answer. Notes that no shard has yet go in small
//! process-local shards, the overlay, until compaction moves them to the cache.
//!
//! On each call, [`Catalog`] asks its watcher for the changed paths, lists them (`listing.rs`), parses the changed
//! notes (`record.rs`, `shard.rs`) and returns a [`Snapshot`]. Read this file first, then `snapshot.rs`.

mod compaction;
mod listing;
mod pdf_texts;
mod purge;
mod record;
mod retirement_scan;
mod shard;
mod snapshot;
mod succession;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::compaction::{MAX_OVERLAY_BYTES, MAX_OVERLAY_NOTES};
use self::listing::{FileRole, ListedFile};
pub use self::record::{Entry, LinkRef};
use self::shard::Prepare;
pub use self::shard::Shard;
pub use self::snapshot::{Layer, Snapshot};
pub use self::succession::{SuccessionClaims, Successions};
use super::ignored::{IgnoreRules, RuleFiles, is_invisible};
use super::{NotePath, PrivateRules, Vault};
use crate::cache::Cache;
use crate::deadline::{Deadline, POLL_INTERVAL};
use crate::error::Result;
use crate::platform::files::Stamp;
use crate::platform::watch::{self, Method, Watcher};

/// After this many failed watchers in a row, no further one is started. One or two can fail on a busy machine.
const MAX_FAILED_WATCHERS: u32 = 3;
/// How long a watcher with blind spots is trusted. Then everything is listed again.
const MAX_WATCHER_AGE: Duration = Duration::from_secs(60);
/// The age from which [`Catalog::renew_watcher`] replaces such a watcher, so that no call has to.
const RENEWAL_AGE: Duration = Duration::from_secs(50);
/// A catalog that was last loaded or used this long ago lets its watcher expire, so that a forgotten server does no work.
const MAX_IDLE_TIME: Duration = Duration::from_secs(3600);

/// The catalog of one process. Nothing is opened before the first call that needs it.
pub struct Catalog {
    cache_dir: PathBuf,
    /// The root of the vault that was last used, and that vault's cache.
    cache: Mutex<Option<(PathBuf, Cache)>>,
    prepare: Prepare,
    watch: Method,
    current: Mutex<Option<CurrentVault>>,
    is_compacting: AtomicBool,
    /// Set while a background refresh continues after its caller stopped waiting.
    is_refreshing_in_background: AtomicBool,
}

/// The vault that the catalog follows, with its rules, its watcher and its latest snapshot.
struct CurrentVault {
    root: PathBuf,
    root_inode: u64,
    ignored: IgnoreRules,
    private: Arc<PrivateRules>,
    watcher: Option<Box<dyn Watcher>>,
    watcher_started: Instant,
    /// When a snapshot was last asked for.
    last_used: Instant,
    watch: Method,
    /// How many watchers in a row have failed to watch everything.
    failed_watchers: u32,
    /// Set while the snapshot may lack changes that the watcher will not report, so that the whole vault must be
    /// listed.
    needs_full_listing: bool,
    snapshot: Arc<Snapshot>,
    pdfs: pdf_texts::PdfQueue,
}

impl Catalog {
    /// Creates an empty catalog. `prepare` runs on each shard that compaction builds.
    pub fn new(cache_dir: PathBuf, prepare: Prepare, watch: Method) -> Arc<Self> {
        Arc::new(Self {
            cache_dir,
            cache: Mutex::default(),
            prepare,
            watch,
            current: Mutex::default(),
            is_compacting: AtomicBool::new(false),
            is_refreshing_in_background: AtomicBool::new(false),
        })
    }

    /// The cache of `vault`, opened on first use and then remembered. Opening migrates the caches of earlier versions,
    /// which must not be repeated, since such a version may still be running and filling its folder again.
    pub fn cache(&self, vault: &Vault) -> Cache {
        let mut opened = self.cache.lock();
        opened.take_if(|(root, _)| root != vault.root());
        let (_, cache) = opened.get_or_insert_with(|| {
            (vault.root().to_owned(), Cache::open_and_migrate(&self.cache_dir, vault.root()))
        });
        cache.clone()
    }

    /// Refreshes the catalog, and returns a snapshot with every change that finished before this call. Starts a
    /// background compaction if one is due. Fails if the privacy rules cannot be read.
    pub fn fresh_snapshot(self: &Arc<Self>, vault: &Vault, deadline: &Deadline) -> Result<Arc<Snapshot>> {
        vault.private_rules.check()?;
        let mut guard = deadline.lock(&self.current)?;
        let root = vault.root();
        let root_inode = root.metadata().map_or(0, |metadata| Stamp::from_metadata(&metadata).inode);
        let rule_files = RuleFiles::read(root);
        // The catalog starts over for another vault, a replaced root folder or an overwritten shard.
        guard.take_if(|current| {
            current.root != root || current.root_inode != root_inode || !current.snapshot.is_intact()
        });
        let current = guard.get_or_insert_with(|| CurrentVault {
            root: root.to_owned(),
            root_inode,
            ignored: IgnoreRules::new(rule_files.clone()),
            private: Arc::clone(&vault.private_rules),
            watcher: None,
            watcher_started: Instant::now(),
            last_used: Instant::now(),
            watch: self.watch,
            failed_watchers: 0,
            needs_full_listing: true,
            pdfs: pdf_texts::PdfQueue::default(),
            snapshot: Arc::new(Snapshot::empty(self.cache(vault))),
        });
        current.last_used = Instant::now();
        current.update_rules(rule_files, &vault.private_rules);
        let mut is_compaction_due = current.refresh(vault, deadline)?;
        // The refresh may have queued PDFs. A second refresh adds those whose text is ready after a short wait.
        if current.pdfs.wait_briefly(deadline) {
            is_compaction_due |= current.refresh(vault, deadline)?;
        }
        if is_compaction_due {
            self.compact_in_background();
        }
        Ok(Arc::clone(&current.snapshot))
    }

    /// Whether the cache has parsed notes of `vault`, so that a first snapshot is quick.
    pub fn is_cached(&self, vault: &Vault) -> bool {
        shard::are_any_in(&self.cache(vault))
    }

    /// Lists the vault again under a new watcher if the present one is about to expire, and the catalog is in use. Call
    /// it every few seconds. It does nothing while the catalog is locked.
    pub fn renew_watcher(self: &Arc<Self>, vault: &Vault, deadline: &Deadline) -> Result<()> {
        let last_used = {
            let Some(mut guard) = self.current.try_lock() else { return Ok(()) };
            let Some(current) = guard.as_mut() else { return Ok(()) };
            if !current.has_blind_watcher_older_than(RENEWAL_AGE)
                || current.last_used.elapsed() > MAX_IDLE_TIME
            {
                return Ok(());
            }
            current.needs_full_listing = true;
            current.last_used
        };
        let refreshed = self.fresh_snapshot(vault, deadline);
        // The renewal itself is no use of the catalog.
        if let Some(current) = self.current.lock().as_mut() {
            current.last_used = last_used;
        }
        refreshed.map(drop)
    }

    /// A snapshot for a caller that can do without one, or `None` if the refresh fails or takes longer than `timeout`.
    /// A refresh that times out continues in the background. Without a watcher, the snapshot may be stale.
    pub fn snapshot_within(self: &Arc<Self>, vault: &Vault, timeout: Duration) -> Option<Arc<Snapshot>> {
        // Without a watcher, a refresh lists the whole vault and would take too long.
        if let Some(snapshot) = self.last_unwatched_snapshot(vault) {
            return Some(snapshot);
        }
        if self.is_refreshing_in_background.load(Ordering::SeqCst)
            || crate::fail_point::write("catalog-ready").is_err()
        {
            return None;
        }
        let catalog = Arc::clone(self);
        let vault = vault.clone();
        let (sender, receiver) = mpsc::channel();
        let refresh = move || {
            let _ = sender.send(catalog.fresh_snapshot(&vault, &Deadline::none()));
            catalog.is_refreshing_in_background.store(false, Ordering::SeqCst);
        };
        let thread = std::thread::Builder::new().spawn(refresh).ok()?;
        let Ok(refreshed) = receiver.recv_timeout(timeout) else {
            self.is_refreshing_in_background.store(!thread.is_finished(), Ordering::SeqCst);
            return None;
        };
        refreshed.ok()
    }

    /// The latest snapshot, possibly stale, if `vault` has no watcher and the snapshot is complete, intact and made
    /// under the same privacy rules. `None` otherwise, or while the catalog is locked.
    fn last_unwatched_snapshot(&self, vault: &Vault) -> Option<Arc<Snapshot>> {
        let guard = self.current.try_lock()?;
        let current = guard.as_ref()?;
        let is_usable = current.watcher.is_none()
            && !current.needs_full_listing
            && current.root == vault.root()
            && current.private == vault.private_rules
            && current.snapshot.is_intact();
        if is_usable { Some(Arc::clone(&current.snapshot)) } else { None }
    }

    /// How many PDFs are still being read, and so are not searched yet. Zero while the catalog is locked.
    pub fn unread_pdfs(&self) -> usize {
        let Some(guard) = self.current.try_lock() else { return 0 };
        guard.as_ref().map_or(0, |current| current.pdfs.len())
    }

    /// Waits until a running compaction ends or `deadline` passes. A process calls this before it exits.
    pub fn finish_compaction(&self, deadline: &Deadline) {
        while self.is_compacting.load(Ordering::SeqCst) {
            if deadline.sleep(POLL_INTERVAL).is_err() {
                return;
            }
        }
    }

    /// Starts a compaction on its own thread, unless one is running.
    fn compact_in_background(self: &Arc<Self>) {
        if self.is_compacting.swap(true, Ordering::SeqCst) {
            return;
        }
        let catalog = Arc::clone(self);
        std::thread::spawn(move || {
            if let Err(error) = catalog.compact() {
                tracing::warn!(cause = error.cause, "the catalog was not compacted");
            }
            catalog.is_compacting.store(false, Ordering::SeqCst);
        });
    }

    /// Compacts a copy of the snapshot, so that calls can go on meanwhile, then switches the live one to the new
    /// shards.
    fn compact(&self) -> Result<()> {
        let (root, copy) = match self.current.lock().as_ref() {
            Some(current) => (current.root.clone(), Snapshot::clone(&current.snapshot)),
            None => return Ok(()),
        };
        if let Some(shards) = compaction::compact(copy, &root, self.prepare)?
            && let Some(current) = self.current.lock().as_mut()
            && current.root == root
        {
            compaction::switch_to_shards(Arc::make_mut(&mut current.snapshot), &root, &shards);
        }
        Ok(())
    }

    /// How this process learns of changes. It reports listing if it has no watcher, or while the catalog is locked.
    pub fn watch_method(&self) -> Method {
        let Some(guard) = self.current.try_lock() else { return Method::Listing };
        let has_watcher = guard.as_ref().is_some_and(|current| current.watcher.is_some());
        if has_watcher { self.watch } else { Method::Listing }
    }
}

impl Vault {
    /// The text of the PDF at `path` as Markdown. The text is extracted once and then comes from `cache`.
    pub fn pdf_text(&self, cache: &Cache, path: &NotePath, deadline: &Deadline) -> Result<String> {
        pdf_texts::text_of(cache, path.absolute(), deadline)
    }
}

impl CurrentVault {
    /// Adopts the ignore rules and the privacy rules if they have changed, which makes the next refresh list
    /// everything.
    fn update_rules(&mut self, rule_files: RuleFiles, private: &Arc<PrivateRules>) {
        if self.ignored.files != rule_files {
            self.ignored = IgnoreRules::new(rule_files);
            self.needs_full_listing = true;
        }
        if self.private != *private {
            self.private = Arc::clone(private);
            self.needs_full_listing = true;
        }
    }

    /// Brings the snapshot up to date with the disk, and returns whether compaction is due.
    fn refresh(&mut self, vault: &Vault, deadline: &Deadline) -> Result<bool> {
        let paths = self.take_paths_to_list();
        if paths.is_empty() {
            return Ok(false);
        }
        // If a step below fails, the drained events are gone, and the next refresh must list everything.
        self.needs_full_listing = true;
        let files = listing::list(&self.root, &paths, &self.ignored, &self.private, self.watcher.as_deref());
        vault.check_no_private_rename()?;
        let private_stamps: Vec<_> =
            files.iter().filter(|file| file.role == FileRole::Private).map(|file| file.stamp).collect();

        let snapshot = Arc::make_mut(&mut self.snapshot);
        let unparsed = snapshot.apply_listing(&self.root, &paths, files);
        let has_unused_shards = add_records(snapshot, &self.root, &self.pdfs, unparsed, deadline)?;
        // Purging private text deletes whole shards, so the other notes in them must be parsed again.
        if !private_stamps.is_empty() {
            let without_record = purge::purge(snapshot, &self.private, &private_stamps);
            if !without_record.is_empty() {
                add_shared_shards(snapshot, &self.root, &without_record, deadline)?;
            }
        }
        snapshot.drop_empty_layers();
        self.needs_full_listing = false;
        Ok(has_unused_shards || compaction::is_due(snapshot))
    }

    /// Drains the paths that the watcher saw change, and the PDFs whose text has become available. If changes may have
    /// been missed, this restarts the watcher and returns only the empty path, which stands for the whole vault.
    fn take_paths_to_list(&mut self) -> BTreeSet<String> {
        let finished_pdfs = self.pdfs.take_finished();
        if !self.has_blind_watcher_older_than(MAX_WATCHER_AGE)
            && let Some(watcher) = &self.watcher
            && let Some(mut changed) = watcher.drain()
        {
            self.failed_watchers = 0;
            if !self.needs_full_listing {
                changed.extend(finished_pdfs);
                return changed;
            }
        }
        self.restart_watcher();
        BTreeSet::from([String::new()])
    }

    /// Whether the watcher has blind spots, and was started more than `age` ago.
    fn has_blind_watcher_older_than(&self, age: Duration) -> bool {
        self.watcher.as_ref().is_some_and(|watcher| watcher.has_blind_spots())
            && self.watcher_started.elapsed() > age
    }

    /// Replaces the watcher with a new one, or with none after too many have failed in a row.
    fn restart_watcher(&mut self) {
        if self.watcher.as_ref().is_some_and(|watcher| !watcher.is_complete()) {
            self.failed_watchers += 1;
        }
        let method = if self.failed_watchers < MAX_FAILED_WATCHERS { self.watch } else { Method::Listing };
        self.watcher = watch::start(method, &self.root, is_invisible);
        self.watcher_started = Instant::now();
    }
}

/// Gives each of the `unparsed` files a record in `snapshot`: from the cache, or by parsing it into a shared or an
/// overlay shard. A PDF whose text is not cached is queued instead. Returns whether the cache has unused shards.
fn add_records(
    snapshot: &mut Snapshot,
    root: &Path,
    pdfs: &pdf_texts::PdfQueue,
    mut unparsed: Vec<ListedFile>,
    deadline: &Deadline,
) -> Result<bool> {
    let mut has_unused_shards = false;
    if belongs_in_cache(snapshot, &unparsed) {
        has_unused_shards = snapshot.adopt_shared(root, &mut unparsed);
    }
    for path in pdfs.enqueue_unread(snapshot.cache(), root, &mut unparsed) {
        snapshot.add_as_attachment(&path);
    }
    if belongs_in_cache(snapshot, &unparsed) {
        // Another process may be parsing the same notes, so the cache is looked at again after the wait.
        let _build_lock = snapshot.cache().wait_for_build_lock(deadline);
        has_unused_shards |= snapshot.adopt_shared(root, &mut unparsed);
        add_shared_shards(snapshot, root, &unparsed, deadline)?;
    } else if !unparsed.is_empty() {
        snapshot.add(shard::build_overlay(snapshot.cache(), root, &unparsed)?);
    }
    Ok(has_unused_shards)
}

/// Parses `files` into shards in the cache, and adds those shards to `snapshot`.
fn add_shared_shards(
    snapshot: &mut Snapshot,
    root: &Path,
    files: &[ListedFile],
    deadline: &Deadline,
) -> Result<()> {
    for shard in shard::build_shared(snapshot.cache(), root, files, deadline)? {
        snapshot.add(shard);
    }
    Ok(())
}

/// Whether the `unparsed` notes go in shared shards instead of this process's overlay. They do if the snapshot has no
/// notes yet, or if they are too many or too large for the overlay.
fn belongs_in_cache(snapshot: &Snapshot, unparsed: &[ListedFile]) -> bool {
    let bytes: u64 = unparsed.iter().map(|file| file.stamp.size).sum();
    let is_first_load = snapshot.layers().is_empty() && !unparsed.is_empty();
    is_first_load || unparsed.len() > MAX_OVERLAY_NOTES || bytes > MAX_OVERLAY_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watcher_with_blind_spots_is_renewed_before_it_expires_while_the_catalog_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault::at(&folder.path().join("vault"));
        let catalog = Catalog::new(folder.path().join("cache"), |_| {}, Method::Events);
        catalog.fresh_snapshot(&vault, &Deadline::none()).unwrap();
        let is_renewed = |watcher_age: Duration, idle_time: Duration| {
            // A machine that has just started has no such instants.
            let started = Instant::now().checked_sub(watcher_age)?;
            let last_used = Instant::now().checked_sub(idle_time)?;
            {
                let mut current = catalog.current.lock();
                current.as_mut().unwrap().watcher_started = started;
                current.as_mut().unwrap().last_used = last_used;
            }
            catalog.renew_watcher(&vault, &Deadline::none()).unwrap();
            let current = catalog.current.lock();
            assert_eq!(current.as_ref().unwrap().last_used, last_used);
            Some(current.as_ref().unwrap().watcher_started != started)
        };
        assert_eq!(is_renewed(Duration::ZERO, Duration::ZERO), Some(false));
        assert_ne!(is_renewed(MAX_WATCHER_AGE, Duration::ZERO), Some(false));
        assert_ne!(is_renewed(MAX_WATCHER_AGE, 2 * MAX_IDLE_TIME), Some(true));
    }
}
