//! What is in the vault right now, parsed, without reading it again.
//!
//! Parsed notes live in immutable shards, shared through the cache. There is no manifest: a record
//! counts while its stamp matches the file, so any set of shards gives a true answer. Notes that no
//! shard has yet go in small private ones, the overlay, until a fold shares them.

mod fold;
mod record;
mod shard;
mod snapshot;
mod sweep;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

pub use self::record::{Entry, LinkRef, anchor_hash, links_in};
pub use self::shard::Shard;
pub use self::snapshot::{Layer, Snapshot};
use self::sweep::Listed;
use super::Vault;
use super::ignored::{IgnoreRules, RuleFiles};
use crate::cache::Cache;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::platform::files::Stamp;
use crate::platform::watch::Watcher;

/// Changes beyond either size go straight to the shared cache, not to the overlay.
const OVERLAY_NOTES: usize = 64;
const OVERLAY_BYTES: u64 = 512 * 1024;

/// Derives from a new shard what others will want with it, before it replaces the old ones.
pub type Prepare = fn(&Shard);

/// The catalog of one process. Nothing is opened before the first call that needs it.
pub struct Catalog {
    cache_dir: PathBuf,
    prepare: Prepare,
    state: Mutex<Option<CurrentVault>>,
    folding: AtomicBool,
}

/// The vault that the catalog follows, and what is known of it.
struct CurrentVault {
    root: PathBuf,
    root_inode: u64,
    ignored: IgnoreRules,
    watcher: Option<Watcher>,
    /// Cleared once the system has failed to watch everything, so that it is not asked again.
    can_watch: bool,
    /// Set while changes that the watcher reported are not in the snapshot yet.
    behind: bool,
    snapshot: Arc<Snapshot>,
}

impl Catalog {
    /// An empty catalog.
    pub fn new(cache_dir: PathBuf, prepare: Prepare) -> Arc<Self> {
        Arc::new(Self { cache_dir, prepare, state: Mutex::default(), folding: AtomicBool::new(false) })
    }

    /// The vault with every change that was finished before this call.
    pub fn fresh(self: &Arc<Self>, vault: &Vault, deadline: &Deadline) -> Result<Arc<Snapshot>> {
        let mut slot = deadline.lock(&self.state)?;
        let root = vault.root();
        let root_inode = root.metadata().map_or(0, |metadata| Stamp::of(&metadata).inode);
        let rules = RuleFiles::read(root);
        slot.take_if(|state| {
            state.root != root || state.root_inode != root_inode || !state.snapshot.is_intact()
        });
        let state = slot.get_or_insert_with(|| CurrentVault {
            root: root.to_owned(),
            root_inode,
            ignored: IgnoreRules::new(rules.clone()),
            watcher: None,
            can_watch: true,
            behind: true,
            snapshot: Arc::new(Snapshot::empty(Cache::of(&self.cache_dir, root))),
        });
        if state.ignored.files != rules {
            (state.ignored, state.behind) = (IgnoreRules::new(rules), true);
        }
        if state.catch_up(deadline)? {
            self.fold_in_background();
        }
        Ok(Arc::clone(&state.snapshot))
    }

    /// How this process learns of changes, once it has looked.
    pub fn freshness(&self) -> Option<&'static str> {
        self.state.try_lock()?.as_ref().map(|state| if state.watcher.is_some() { "inotify" } else { "sweep" })
    }
}

impl CurrentVault {
    /// Brings the snapshot up to date, and says whether a fold is due.
    fn catch_up(&mut self, deadline: &Deadline) -> Result<bool> {
        let touched = self.watcher.as_ref().and_then(Watcher::drain).filter(|_| !self.behind);
        if touched.as_ref().is_some_and(BTreeSet::is_empty) {
            return Ok(false);
        }
        self.behind = true;
        if touched.is_none() {
            self.can_watch &= self.watcher.as_ref().is_none_or(Watcher::is_complete);
            self.watcher = self.can_watch.then(Watcher::new).flatten();
        }
        let places = touched.unwrap_or_else(|| BTreeSet::from([String::new()]));
        let listing = sweep::list(&self.root, &places, &self.ignored, self.watcher.as_ref());
        let snapshot = Arc::make_mut(&mut self.snapshot);
        let mut changed = snapshot.keep_unchanged(&self.root, &places, listing);
        let mut fold_due = false;
        let is_much = |changed: &[Listed]| {
            changed.len() > OVERLAY_NOTES
                || changed.iter().map(|file| file.stamp.size).sum::<u64>() > OVERLAY_BYTES
        };
        if !changed.is_empty() && (snapshot.layers().is_empty() || is_much(&changed)) {
            fold_due = snapshot.adopt_shared(&self.root, &mut changed);
            if snapshot.layers().is_empty() || is_much(&changed) {
                let _turn = snapshot.cache().wait_for_turn(deadline);
                fold_due |= snapshot.adopt_shared(&self.root, &mut changed);
                for shard in shard::build_shared(
                    snapshot.cache(),
                    &self.root,
                    &std::mem::take(&mut changed),
                    deadline,
                )? {
                    snapshot.add(shard);
                }
            }
        }
        if !changed.is_empty() {
            snapshot.add(shard::build_overlay(snapshot.cache(), &self.root, &changed)?);
        }
        snapshot.drop_empty_layers();
        self.behind = false;
        Ok(fold_due || fold::is_due(snapshot))
    }
}
