//! Merges the overlay and sparse shards into full shards that every process can use.

use std::path::Path;
use std::sync::Arc;

use super::listing::ListedFile;
use super::pdf_texts;
use super::shard::{self, FULL_BYTES, Prepare, Shard};
use super::snapshot::{Layer, Snapshot};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::vault::is_note_name;

/// Changes beyond either size go straight to the shared cache, not to the overlay.
pub const OVERLAY_NOTES: usize = 64;
pub const OVERLAY_BYTES: u64 = 512 * 1024;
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

/// Rewrites the overlay and the sparse shards of `snapshot` as full shards in the cache, and returns all
/// the shards that are worth keeping. `None` if another process is building.
pub fn compact(mut snapshot: Snapshot, root: &Path, prepare: Prepare) -> Result<Option<Vec<Arc<Shard>>>> {
    let cache = snapshot.cache().clone();
    // With no writable cache there is no lock either, and the shards are merged in memory.
    let _turn = match cache.try_turn("build") {
        Ok(None) => return Ok(None),
        turn => turn,
    };
    let (names, mut shards) = shard::load(&cache, snapshot.layers().iter().map(|layer| &layer.shard));
    for Layer { shard, .. } in snapshot.layers() {
        if !shard.is_overlay() && shard.cache().is_none() {
            shards.push(Arc::clone(shard));
        }
    }
    point_at(&mut snapshot, root, &shards);
    shards.retain(|shard| {
        snapshot.layers().iter().any(|layer| Arc::ptr_eq(&layer.shard, shard) && is_dense(layer))
    });
    for shard in shard::build_shared(&cache, root, &outside(&snapshot, &shards), &Deadline::none())? {
        prepare(&shard);
        shards.push(shard);
    }
    let retired: Vec<_> =
        names.iter().filter(|name| !shards.iter().any(|shard| shard.name() == *name)).collect();
    cache.remove(|file| retired.iter().any(|name| file.starts_with(*name)));
    pdf_texts::prune(
        &cache,
        snapshot.entries().filter(|entry| !is_note_name(entry.path())).map(|entry| entry.stamp()),
    );
    Ok(Some(shards))
}

/// Whether the shard is large, and at least half of it is current.
fn is_dense(layer: &Layer) -> bool {
    live_bytes(layer) >= (FULL_BYTES / 8).max(layer.shard.blob().len() as u64 / 2)
}

/// Points each note at its record in `shards`, where there is one.
pub fn point_at(snapshot: &mut Snapshot, root: &Path, shards: &[Arc<Shard>]) {
    let mut notes = outside(snapshot, shards);
    snapshot.adopt(root, shards, &mut notes);
    snapshot.drop_empty_layers();
}

/// The notes whose current record is in none of `shards`, by path.
fn outside(snapshot: &Snapshot, shards: &[Arc<Shard>]) -> Vec<ListedFile> {
    let layers =
        snapshot.layers().iter().filter(|layer| !shards.iter().any(|shard| Arc::ptr_eq(shard, &layer.shard)));
    let mut notes: Vec<_> = layers.flat_map(Layer::entries).map(|(_, entry)| entry.as_listed()).collect();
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
