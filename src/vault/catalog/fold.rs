//! Shares the overlay and rewrites sparse shards, in the background, in whichever process gets the lock.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::shard::{self, FULL_BYTES, Shard};
use super::snapshot::{Layer, Snapshot};
use super::sweep::{Listed, Role};
use super::{Catalog, OVERLAY_BYTES, OVERLAY_NOTES};
use crate::deadline::Deadline;
use crate::error::Result;

/// Every layer adds a little to each search.
const MAX_SMALL_LAYERS: usize = 24;

/// Whether the overlay has grown enough to be worth sharing.
pub fn is_due(snapshot: &Snapshot) -> bool {
    let overlay = || snapshot.layers().iter().filter(|layer| layer.shard.is_overlay());
    let small = snapshot.layers().iter().filter(|layer| (layer.shard.blob().len() as u64) < FULL_BYTES / 8);
    small.count() > MAX_SMALL_LAYERS
        || overlay().flat_map(Layer::entries).count() > OVERLAY_NOTES
        || overlay().map(live_bytes).sum::<u64>() > OVERLAY_BYTES
}

impl Catalog {
    pub(super) fn fold_in_background(self: &Arc<Self>) {
        if self.folding.swap(true, Ordering::SeqCst) {
            return;
        }
        let catalog = Arc::clone(self);
        std::thread::spawn(move || {
            if let Err(error) = catalog.fold() {
                tracing::warn!(cause = error.cause, "the overlay was not folded");
            }
            catalog.folding.store(false, Ordering::SeqCst);
        });
    }

    /// Waits for a fold that is under way, for a process that is about to end.
    pub fn finish_folding(&self, deadline: &Deadline) {
        while self.folding.load(Ordering::SeqCst) {
            if deadline.sleep(crate::deadline::GLANCE).is_err() {
                return;
            }
        }
    }

    fn fold(&self) -> Result<()> {
        let Some((root, mut plan)) =
            self.state.lock().as_ref().map(|state| (state.root.clone(), Snapshot::clone(&state.snapshot)))
        else {
            return Ok(());
        };
        let cache = plan.cache().clone();
        // With no writable cache there is no lock either, and the fold merges in memory.
        let _turn = match cache.try_turn("build") {
            Ok(None) => return Ok(()),
            turn => turn,
        };
        let (names, mut shards) = shard::load(&cache, plan.layers().iter().map(|layer| &layer.shard));
        let in_memory = plan
            .layers()
            .iter()
            .map(|layer| &layer.shard)
            .filter(|shard| !shard.is_overlay() && shard.cache().is_none());
        shards.extend(in_memory.cloned());
        rehome(&mut plan, &root, &shards);
        let is_dense =
            |layer: &&Layer| live_bytes(layer) >= (FULL_BYTES / 8).max(layer.shard.blob().len() as u64 / 2);
        shards.retain(|shard| {
            plan.layers().iter().filter(is_dense).any(|layer| Arc::ptr_eq(&layer.shard, shard))
        });
        let built = shard::build_shared(&cache, &root, &outside(&plan, &shards), &Deadline::none())?;
        built.iter().for_each(|shard| (self.prepare)(shard));
        shards.extend(built);
        let retired: Vec<_> =
            names.iter().filter(|name| !shards.iter().any(|shard| shard.name() == *name)).collect();
        cache.remove(|file| retired.iter().any(|name| file.starts_with(*name)));
        if let Some(state) = self.state.lock().as_mut().filter(|state| state.root == root) {
            rehome(Arc::make_mut(&mut state.snapshot), &root, &shards);
        }
        Ok(())
    }
}

/// Moves each note to its record in `shards`, where there is one.
fn rehome(snapshot: &mut Snapshot, root: &Path, shards: &[Arc<Shard>]) {
    let mut notes = outside(snapshot, shards);
    snapshot.adopt(root, shards, &mut notes);
    snapshot.drop_empty_layers();
}

/// The notes whose current record is in none of `shards`, by path.
fn outside(snapshot: &Snapshot, shards: &[Arc<Shard>]) -> Vec<Listed> {
    let layers =
        snapshot.layers().iter().filter(|layer| !shards.iter().any(|shard| Arc::ptr_eq(shard, &layer.shard)));
    let mut notes: Vec<_> = layers
        .flat_map(Layer::entries)
        .map(|(_, entry)| Listed { path: entry.path().to_owned(), stamp: entry.stamp(), role: Role::Note })
        .collect();
    notes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    notes
}

/// The share of a shard's size that its current records make up.
fn live_bytes(layer: &Layer) -> u64 {
    let weight = |text: &str| text.len() as u64 + 256;
    let all: u64 = layer.shard.entries().map(|entry| weight(entry.text())).sum();
    layer.entries().map(|(_, entry)| weight(entry.text())).sum::<u64>() * layer.shard.blob().len() as u64
        / all.max(1)
}
