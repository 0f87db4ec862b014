//! Removes the text of notes that have become private from the cache.

use std::collections::HashSet;
use std::sync::Arc;

use super::listing::ListedFile;
use super::pdf_texts;
use super::record::Entry;
use super::shard::{self, Shard};
use super::snapshot::Snapshot;
use crate::platform::files::Stamp;
use crate::vault::PrivateRules;
use crate::vault::derived::DerivedValues;

/// Deletes the cached PDF texts and derived values of the private files, and every shard that has a record of a private
/// note. Returns the other current notes of those shards, which need a new record. `private_stamps` identify the
/// private files, so that a record under a former path is found too.
pub fn purge(snapshot: &mut Snapshot, rules: &PrivateRules, private_stamps: &[Stamp]) -> Vec<ListedFile> {
    let cache = snapshot.cache().clone();
    pdf_texts::remove(&cache, private_stamps);
    let derived_values = DerivedValues::new(&cache, rules);
    derived_values.remove_outdated();
    derived_values.remove_if_private_files_differ(private_stamps);
    let mut shards = shard::load(&cache, snapshot.shards()).shards;
    // Shards that this process uses are checked even if another process has deleted them from the cache. Otherwise this
    // process could still write their word index, with the private words, to the cache.
    let not_in_cache: Vec<_> = snapshot
        .shards()
        .filter(|in_use| !shards.iter().any(|cached| cached.name() == in_use.name()))
        .cloned()
        .collect();
    shards.extend(not_in_cache);

    let names = shards_with_private_records(snapshot, &shards, rules, private_stamps);
    if names.is_empty() {
        return Vec::new();
    }
    derived_values.remove_all();
    cache.remove_where(|file| names.iter().any(|name| file.starts_with(name)));
    snapshot.remove_shards(&names)
}

/// The names of the `shards` that have a record of a private note. Only outdated records are checked, since the
/// snapshot uses no record of a private file. A note is private if `rules` cover its path, or if any of its records has
/// the stamp of a private file.
fn shards_with_private_records(
    snapshot: &Snapshot,
    shards: &[Arc<Shard>],
    rules: &PrivateRules,
    private_stamps: &[Stamp],
) -> Vec<String> {
    // A rename preserves these fields of a stamp.
    let file_key = |stamp: Stamp| (stamp.size, stamp.modified, stamp.inode);
    let private_keys: HashSet<_> = private_stamps.iter().copied().map(file_key).collect();
    let outdated_by_shard: Vec<Vec<_>> =
        shards.iter().map(|shard| outdated_records(snapshot, shard)).collect();

    let mut private_paths = HashSet::new();
    for entry in outdated_by_shard.iter().flatten() {
        if rules.covers_former_path(entry.path()) || private_keys.contains(&file_key(entry.stamp())) {
            private_paths.insert(entry.path());
        }
    }
    let mut names = Vec::new();
    for (shard, outdated) in shards.iter().zip(&outdated_by_shard) {
        if outdated.iter().any(|entry| private_paths.contains(entry.path())) {
            names.push(shard.name().to_owned());
        }
    }
    names
}

/// The records of `shard` whose path `snapshot` lacks, or has with another stamp.
fn outdated_records<'a>(snapshot: &Snapshot, shard: &'a Arc<Shard>) -> Vec<Entry<'a>> {
    let layer = snapshot.layers().iter().find(|layer| Arc::ptr_eq(&layer.shard, shard));
    let mut outdated = Vec::new();
    for (index, entry) in shard.entries().enumerate() {
        // A record that is in use is current, which saves the look-up.
        let is_in_use = layer.is_some_and(|layer| layer.live[index]);
        if !is_in_use && snapshot.entry(entry.path()).is_none_or(|current| current.stamp() != entry.stamp()) {
            outdated.push(entry);
        }
    }
    outdated
}
