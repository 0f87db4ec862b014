//! Takes the text of notes that have become private out of the cache.

use std::collections::HashSet;
use std::sync::Arc;

use super::listing::ListedFile;
use super::pdf_texts;
use super::record::Entry;
use super::shard::{self, Shard};
use super::snapshot::Snapshot;
use crate::platform::files::Stamp;
use crate::vault::PrivateRules;

/// Removes each shard with a record of a private note, or of one of the `private_files` under a former path. Returns the
/// other notes of those shards, which need a new record.
pub fn purge(snapshot: &mut Snapshot, rules: &PrivateRules, private_files: &[Stamp]) -> Vec<ListedFile> {
    let cache = snapshot.cache().clone();
    pdf_texts::remove(&cache, private_files);
    let in_use = || snapshot.layers().iter().map(|layer| &layer.shard);
    let (_, mut shards) = shard::load(&cache, in_use());
    // Another process may have removed one already, and this one would still write its word index.
    let is_removed = |own: &&Arc<Shard>| !shards.iter().any(|shard| shard.name() == own.name());
    shards.extend(in_use().filter(is_removed).cloned().collect::<Vec<_>>());

    // A rename keeps these, and changes only the rest of a stamp.
    let content = |stamp: Stamp| (stamp.size, stamp.modified, stamp.inode);
    let private: HashSet<_> = private_files.iter().copied().map(content).collect();
    let outdated: Vec<Vec<_>> = shards.iter().map(|shard| outdated_in(snapshot, shard)).collect();
    let is_private =
        |entry: &&Entry| rules.covers_former_path(entry.path()) || private.contains(&content(entry.stamp()));
    let private_paths: HashSet<_> =
        outdated.iter().flatten().filter(is_private).map(|entry| entry.path()).collect();

    let mut names = Vec::new();
    for (shard, outdated) in shards.iter().zip(&outdated) {
        if outdated.iter().any(|entry| private_paths.contains(entry.path())) {
            names.push(shard.name().to_owned());
        }
    }
    if names.is_empty() {
        return Vec::new();
    }
    cache.remove(|file| names.iter().any(|name| file.starts_with(name)));
    snapshot.leave_shards(&names)
}

/// The records of `shard` that stand for no file. Those that are in use need no look.
fn outdated_in<'a>(snapshot: &Snapshot, shard: &'a Arc<Shard>) -> Vec<Entry<'a>> {
    let is_outdated =
        |entry: &Entry| snapshot.entry(entry.path()).is_none_or(|now| now.stamp() != entry.stamp());
    let layer = snapshot.layers().iter().find(|layer| Arc::ptr_eq(&layer.shard, shard));
    let unused =
        shard.entries().enumerate().filter(|(index, _)| layer.is_none_or(|layer| !layer.live[*index]));
    unused.map(|(_, entry)| entry).filter(is_outdated).collect()
}
