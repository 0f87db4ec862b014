//! Merges the overlay and sparse shards into full shards that every process can use.

use std::path::Path;
use std::sync::Arc;

use super::listing::ListedFile;
use super::pdf_texts;
use super::record::Entry;
use super::shard::{self, CachedShards, FULL_SHARD_BYTES, Prepare, RECORD_OVERHEAD_BYTES, Shard};
use super::snapshot::{Layer, Snapshot};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::vault::is_note_name;

/// The most notes in the overlay. A larger change goes straight to the shared cache.
pub const MAX_OVERLAY_NOTES: usize = 64;
/// The most bytes in the overlay. A larger change goes straight to the shared cache.
pub const MAX_OVERLAY_BYTES: u64 = 512 * 1024;
/// The most small layers before compaction is due. Every layer adds a little time to each search.
const MAX_SMALL_LAYERS: usize = 24;
/// A shard below this size counts as small.
const SMALL_SHARD_BYTES: u64 = FULL_SHARD_BYTES / 8;

/// Whether `snapshot` has too many small layers or too large an overlay, and should be compacted.
pub fn is_due(snapshot: &Snapshot) -> bool {
    let overlay_layers = || snapshot.layers().iter().filter(|layer| layer.shard.is_overlay());
    let small_layers =
        snapshot.layers().iter().filter(|layer| (layer.shard.blob().len() as u64) < SMALL_SHARD_BYTES);
    small_layers.count() > MAX_SMALL_LAYERS
        || overlay_layers().flat_map(Layer::entries).count() > MAX_OVERLAY_NOTES
        || overlay_layers().map(live_bytes).sum::<u64>() > MAX_OVERLAY_BYTES
}

/// Rewrites the overlay and the sparse shards of `snapshot` as full shards in the cache, and deletes the shards that
/// are not needed any more. Returns the kept and the new shards, or `None` if another process is building.
pub fn compact(mut snapshot: Snapshot, root: &Path, prepare: Prepare) -> Result<Option<Vec<Arc<Shard>>>> {
    let cache = snapshot.cache().clone();
    // With no writable cache there is no lock either, and the shards are merged in memory.
    let _build_lock = match cache.try_lock_job("build") {
        Ok(None) => return Ok(None),
        lock => lock,
    };
    let CachedShards { names: cached_names, mut shards } = shard::load(&cache, snapshot.shards());
    let in_memory_shards = snapshot.shards().filter(|shard| !shard.is_overlay() && shard.cache().is_none());
    shards.extend(in_memory_shards.cloned());
    switch_to_shards(&mut snapshot, root, &shards);

    // Dense shards stay as they are, and the notes of all other shards are packed anew.
    shards.retain(|shard| {
        snapshot.layers().iter().any(|layer| Arc::ptr_eq(&layer.shard, shard) && is_dense(layer))
    });
    for shard in shard::build_shared(&cache, root, &notes_outside(&snapshot, &shards), &Deadline::none())? {
        prepare(&shard);
        shards.push(shard);
    }

    let obsolete_names: Vec<_> =
        cached_names.iter().filter(|name| !shards.iter().any(|shard| shard.name() == *name)).collect();
    cache.remove_where(|file| obsolete_names.iter().any(|name| file.starts_with(*name)));
    let attachments = snapshot.entries().filter(|entry| !is_note_name(entry.path()));
    pdf_texts::prune(&cache, attachments.map(Entry::stamp));
    Ok(Some(shards))
}

/// Whether the layer's current records fill at least half of its shard, and amount to at least [`SMALL_SHARD_BYTES`].
fn is_dense(layer: &Layer) -> bool {
    let shard_bytes = layer.shard.blob().len() as u64;
    live_bytes(layer) >= SMALL_SHARD_BYTES.max(shard_bytes / 2)
}

/// Makes `snapshot` use the records in `shards` for every note that has a current one there.
pub fn switch_to_shards(snapshot: &mut Snapshot, root: &Path, shards: &[Arc<Shard>]) {
    let mut notes = notes_outside(snapshot, shards);
    snapshot.adopt(root, shards, &mut notes);
    snapshot.drop_empty_layers();
}

/// The notes for which `snapshot` uses a record that is in none of `shards`, sorted by path.
fn notes_outside(snapshot: &Snapshot, shards: &[Arc<Shard>]) -> Vec<ListedFile> {
    let other_layers =
        snapshot.layers().iter().filter(|layer| !shards.iter().any(|shard| Arc::ptr_eq(shard, &layer.shard)));
    let mut notes: Vec<_> =
        other_layers.flat_map(Layer::entries).map(|(_, entry)| entry.as_listed()).collect();
    notes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    notes
}

/// Estimates how many bytes of the layer's shard belong to current records, in proportion to their text.
fn live_bytes(layer: &Layer) -> u64 {
    let weight = |entry: Entry| entry.text().len() as u64 + RECORD_OVERHEAD_BYTES;
    let total_weight: u64 = layer.shard.entries().map(weight).sum();
    let live_weight: u64 = layer.entries().map(|(_, entry)| weight(entry)).sum();
    let shard_bytes = layer.shard.blob().len() as u64;
    live_weight * shard_bytes / total_weight.max(1)
}
