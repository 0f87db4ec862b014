//! What is in the vault right now, parsed, without reading it again.
//!
//! Parsed notes live in immutable shards, shared through the cache. There is no manifest: a record
//! counts while its stamp matches the file, so any set of shards gives a true answer. Notes that no
//! shard has yet go in small private ones, the overlay, until compaction moves them to the cache.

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
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use self::compaction::{OVERLAY_BYTES, OVERLAY_NOTES};
use self::listing::{FileRole, ListedFile};
pub use self::record::{Entry, LinkRef};
use self::shard::Prepare;
pub use self::shard::Shard;
pub use self::snapshot::{Layer, Snapshot};
pub use self::succession::{NOT_IN_FORCE, SuccessionClaims, Successions};
use super::ignored::{IgnoreRules, RuleFiles, is_invisible};
use super::{NotePath, PrivateRules, Vault};
use crate::cache::Cache;
use crate::deadline::{Deadline, GLANCE};
use crate::error::Result;
use crate::platform::files::Stamp;
use crate::platform::watch::{self, Method, Watcher};

/// After so many in a row, the system is not asked again. One or two can fail on a machine that is only busy.
const MAX_FAILED_WATCHERS: u32 = 3;

/// The catalog of one process. Nothing is opened before the first call that needs it.
pub struct Catalog {
    cache_dir: PathBuf,
    /// With the root of the vault that it is for.
    cache: Mutex<Option<(PathBuf, Cache)>>,
    prepare: Prepare,
    watch: Method,
    current: Mutex<Option<CurrentVault>>,
    is_compacting: AtomicBool,
    /// Set while a caller that did not wait has left the catalog to catch up by itself.
    is_catching_up: AtomicBool,
}

/// The vault that the catalog follows, and what is known of it.
struct CurrentVault {
    root: PathBuf,
    root_inode: u64,
    ignored: IgnoreRules,
    private: Arc<PrivateRules>,
    watcher: Option<Box<dyn Watcher>>,
    watch: Method,
    /// How many watchers in a row have failed to watch everything.
    failed_watchers: u32,
    /// Set while changes that the watcher reported are not in the snapshot yet.
    is_behind: bool,
    snapshot: Arc<Snapshot>,
    pdfs: pdf_texts::PdfQueue,
}

impl Catalog {
    /// An empty catalog.
    pub fn new(cache_dir: PathBuf, prepare: Prepare, watch: Method) -> Arc<Self> {
        Arc::new(Self {
            cache_dir,
            cache: Mutex::default(),
            prepare,
            watch,
            current: Mutex::default(),
            is_compacting: AtomicBool::new(false),
            is_catching_up: AtomicBool::new(false),
        })
    }

    /// The vault's cache. A process takes over from earlier versions only once, since one of them may still
    /// be running and filling its folder again.
    pub fn cache(&self, vault: &Vault) -> Cache {
        let mut known = self.cache.lock();
        known.take_if(|(root, _)| root != vault.root());
        let take_over = || (vault.root().to_owned(), Cache::take_over(&self.cache_dir, vault.root()));
        known.get_or_insert_with(take_over).1.clone()
    }

    /// The vault with every change that was finished before this call.
    pub fn fresh(self: &Arc<Self>, vault: &Vault, deadline: &Deadline) -> Result<Arc<Snapshot>> {
        vault.private.check()?;
        let mut slot = deadline.lock(&self.current)?;
        let root = vault.root();
        let root_inode = root.metadata().map_or(0, |metadata| Stamp::of(&metadata).inode);
        let rules = RuleFiles::read(root);
        slot.take_if(|current| {
            current.root != root || current.root_inode != root_inode || !current.snapshot.is_intact()
        });
        let current = slot.get_or_insert_with(|| CurrentVault {
            root: root.to_owned(),
            root_inode,
            ignored: IgnoreRules::new(rules.clone()),
            private: Arc::clone(&vault.private),
            watcher: None,
            watch: self.watch,
            failed_watchers: 0,
            is_behind: true,
            pdfs: pdf_texts::PdfQueue::default(),
            snapshot: Arc::new(Snapshot::empty(self.cache(vault))),
        });
        if current.ignored.files != rules {
            (current.ignored, current.is_behind) = (IgnoreRules::new(rules), true);
        }
        if current.private != vault.private {
            (current.private, current.is_behind) = (Arc::clone(&vault.private), true);
        }
        let mut is_compaction_due = current.catch_up(vault, deadline)?;
        if current.pdfs.wait_briefly(deadline) {
            is_compaction_due |= current.catch_up(vault, deadline)?;
        }
        if is_compaction_due {
            self.compact_in_background();
        }
        Ok(Arc::clone(&current.snapshot))
    }

    /// As [`Self::fresh`], for a caller that can do without it and waits no longer than `patience`. Where changes
    /// are not watched, an earlier snapshot under the same rules will do, since listing the vault would take too long.
    pub fn soon(self: &Arc<Self>, vault: &Vault, patience: Duration) -> Option<Arc<Snapshot>> {
        if let Some(slot) = self.current.try_lock()
            && let Some(current) = slot.as_ref()
            && current.watcher.is_none()
            && !current.is_behind
            && current.root == vault.root()
            && current.private == vault.private
            && current.snapshot.is_intact()
        {
            return Some(Arc::clone(&current.snapshot));
        }
        if self.is_catching_up.load(Ordering::SeqCst) || crate::fail_point::write("catalog-ready").is_err() {
            return None;
        }
        let (catalog, vault, (sender, receiver)) = (Arc::clone(self), vault.clone(), mpsc::channel());
        let catch_up = move || {
            let _ = sender.send(catalog.fresh(&vault, &Deadline::none()));
            catalog.is_catching_up.store(false, Ordering::SeqCst);
        };
        let thread = std::thread::Builder::new().spawn(catch_up).ok()?;
        let snapshot = receiver.recv_timeout(patience).ok();
        if snapshot.is_none() {
            self.is_catching_up.store(!thread.is_finished(), Ordering::SeqCst);
        }
        snapshot?.ok()
    }

    /// How many PDFs are still being read, and so are not searched yet.
    pub fn unread_pdfs(&self) -> usize {
        self.current.try_lock().and_then(|current| Some(current.as_ref()?.pdfs.len())).unwrap_or(0)
    }

    /// Waits for a compaction that is under way, for a process that is about to end.
    pub fn finish_compaction(&self, deadline: &Deadline) {
        while self.is_compacting.load(Ordering::SeqCst) {
            if deadline.sleep(GLANCE).is_err() {
                return;
            }
        }
    }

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

    /// Works on a copy of the snapshot, so that calls go on meanwhile.
    fn compact(&self) -> Result<()> {
        let (root, copy) = match self.current.lock().as_ref() {
            Some(current) => (current.root.clone(), Snapshot::clone(&current.snapshot)),
            None => return Ok(()),
        };
        if let Some(shards) = compaction::compact(copy, &root, self.prepare)?
            && let Some(current) = self.current.lock().as_mut()
            && current.root == root
        {
            compaction::point_at(Arc::make_mut(&mut current.snapshot), &root, &shards);
        }
        Ok(())
    }

    /// How this process learns of changes.
    pub fn watch_method(&self) -> Method {
        let has_watcher = self
            .current
            .try_lock()
            .is_some_and(|current| current.as_ref().is_some_and(|own| own.watcher.is_some()));
        if has_watcher { self.watch } else { Method::Listing }
    }
}

impl Vault {
    /// The text of the PDF at `path` as Markdown. It is read only once.
    pub fn pdf_text(&self, cache: &Cache, path: &NotePath, deadline: &Deadline) -> Result<String> {
        pdf_texts::text_of(cache, path.absolute(), deadline)
    }
}

impl CurrentVault {
    /// Brings the snapshot up to date, and says whether compaction is due.
    fn catch_up(&mut self, vault: &Vault, deadline: &Deadline) -> Result<bool> {
        let read_pdfs = self.pdfs.take_read();
        let touched = self.watcher.as_ref().and_then(|watcher| watcher.drain());
        if touched.is_some() {
            self.failed_watchers = 0;
        }
        let places = match touched {
            Some(touched) if !self.is_behind && touched.is_empty() && read_pdfs.is_empty() => {
                return Ok(false);
            }
            Some(touched) if !self.is_behind => touched.into_iter().chain(read_pdfs).collect(),
            _ => {
                self.start_watching();
                BTreeSet::from([String::new()])
            }
        };
        self.is_behind = true;
        let files = listing::list(&self.root, &places, &self.ignored, &self.private, self.watcher.as_deref());
        vault.check_private_unmoved()?;
        let private_files: Vec<_> =
            files.iter().filter(|file| file.role == FileRole::Private).map(|file| file.stamp).collect();
        let snapshot = Arc::make_mut(&mut self.snapshot);
        let mut unparsed = snapshot.keep_unchanged(&self.root, &places, files);
        let mut has_unused_shards = false;
        if belongs_in_cache(snapshot, &unparsed) {
            has_unused_shards = snapshot.adopt_shared(&self.root, &mut unparsed);
        }
        for path in self.pdfs.set_aside(snapshot.cache(), &self.root, &mut unparsed) {
            snapshot.know_by_name(&path);
        }
        if belongs_in_cache(snapshot, &unparsed) {
            // Another process may be parsing the same notes, so the cache is looked at again after the wait.
            let _turn = snapshot.cache().wait_for_turn(deadline);
            has_unused_shards |= snapshot.adopt_shared(&self.root, &mut unparsed);
            for shard in shard::build_shared(snapshot.cache(), &self.root, &unparsed, deadline)? {
                snapshot.add(shard);
            }
        } else if !unparsed.is_empty() {
            snapshot.add(shard::build_overlay(snapshot.cache(), &self.root, &unparsed)?);
        }
        if !private_files.is_empty() {
            let without_record = purge::purge(snapshot, &self.private, &private_files);
            if !without_record.is_empty() {
                for shard in shard::build_shared(snapshot.cache(), &self.root, &without_record, deadline)? {
                    snapshot.add(shard);
                }
            }
        }
        snapshot.drop_empty_layers();
        self.is_behind = false;
        Ok(has_unused_shards || compaction::is_due(snapshot))
    }

    fn start_watching(&mut self) {
        if self.watcher.as_ref().is_some_and(|watcher| !watcher.is_complete()) {
            self.failed_watchers += 1;
        }
        let method = if self.failed_watchers < MAX_FAILED_WATCHERS { self.watch } else { Method::Listing };
        self.watcher = watch::start(method, &self.root, is_invisible);
    }
}

/// Whether `unparsed` notes are the first or too many for the overlay.
fn belongs_in_cache(snapshot: &Snapshot, unparsed: &[ListedFile]) -> bool {
    let bytes: u64 = unparsed.iter().map(|file| file.stamp.size).sum();
    let is_first = snapshot.layers().is_empty() && !unparsed.is_empty();
    is_first || unparsed.len() > OVERLAY_NOTES || bytes > OVERLAY_BYTES
}
