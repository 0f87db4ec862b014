//! Keeps a segment for each shard of the catalog, and presents them as one collection.

mod postings;
pub mod segment;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use self::postings::Posting;
use self::segment::{ArchivedNoteTable, Segment, Zone};
use super::words::language::STEMMERS_VERSION;
use crate::cache::Blob;
use crate::deadline::Deadline;
use crate::error::{Error, Hint, Result};
use crate::vault::catalog::{Entry, Layer, Shard, Snapshot};

/// The open segments of one process, by their shard's name.
#[derive(Default)]
pub struct Index {
    segments: Mutex<HashMap<String, Arc<Segment>>>,
}

/// The records of all shards under one numbering. The number of an outdated record stands for no note.
pub struct Collection<'a> {
    pub(super) parts: Vec<IndexedShard<'a>>,
    /// One past the highest number.
    pub(super) span: usize,
}

pub(super) struct IndexedShard<'a> {
    pub layer: &'a Layer,
    pub segment: Arc<Segment>,
    /// The number of its first record.
    pub first: usize,
}

impl Index {
    /// Opens or builds what `snapshot` needs.
    pub fn collection<'a>(&self, snapshot: &'a Snapshot, deadline: &Deadline) -> Result<Collection<'a>> {
        let mut segments = deadline.lock(&self.segments)?;
        let shards: Vec<_> = snapshot.layers().iter().map(|layer| &*layer.shard).collect();
        segments.retain(|name, segment| {
            shards.iter().any(|shard| shard.name() == name) && segment.stored.blob().is_intact()
        });
        let mut missing = open_stored(shards, &mut segments);
        // Another process may be building the same segments, so the cache is looked at again after the wait.
        let shared_cache = missing.iter().find_map(|shard| shard.cache());
        let _turn = shared_cache.map(|cache| cache.wait_for_turn(deadline));
        missing = open_stored(missing, &mut segments);

        let done = AtomicUsize::new(0);
        let build_one = |shard: &&Shard| {
            deadline.check()?;
            let segment = build(shard)?;
            if shared_cache.is_some() {
                deadline.report(done.fetch_add(1, Ordering::Relaxed) + 1, missing.len(), "indexing words");
            }
            Ok((shard.name().to_owned(), Arc::new(segment)))
        };
        segments.extend(missing.par_iter().map(build_one).collect::<Result<Vec<_>>>()?);
        if shared_cache.is_some() && !missing.is_empty() {
            crate::platform::allocator::release_freed();
        }

        let mut collection = Collection { parts: Vec::new(), span: 0 };
        for layer in snapshot.layers() {
            let segment = Arc::clone(&segments[layer.shard.name()]);
            collection.parts.push(IndexedShard { layer, segment, first: collection.span });
            collection.span += layer.live.len();
        }
        Ok(collection)
    }
}

/// Adds the segments that the cache has for `shards`, and returns the shards that still have none.
fn open_stored<'a>(
    mut shards: Vec<&'a Shard>,
    segments: &mut HashMap<String, Arc<Segment>>,
) -> Vec<&'a Shard> {
    shards.retain(|shard| !segments.contains_key(shard.name()));
    let opened: Vec<_> = shards
        .par_iter()
        .filter_map(|shard| Some((shard.name().to_owned(), Arc::new(open(shard)?))))
        .collect();
    segments.extend(opened);
    shards.retain(|shard| !segments.contains_key(shard.name()));
    shards
}

/// Builds the segment of a new shard ahead of any search.
pub fn prepare(shard: &Shard) {
    if shard.cache().is_some() {
        let _ = build(shard);
        crate::platform::allocator::release_freed();
    }
}

fn file_name(shard: &Shard) -> String {
    format!("{}.terms-{STEMMERS_VERSION}", shard.name())
}

fn open(shard: &Shard) -> Option<Segment> {
    Segment::open(shard.cache()?.open(&file_name(shard))?)
        .filter(|segment| segment.stored.notes.len() == shard.entries().len())
}

fn build(shard: &Shard) -> Result<Segment> {
    let failed = |cause: &str| {
        Error::failed(format!("The search index could not be built: {cause}."), Hint::SearchLiterally)
    };
    let bytes = Segment::build(shard).map_err(|_| failed("it is too large"))?;
    let blob = match shard.cache() {
        Some(cache) => {
            let (name, by_any_stemmers) = (file_name(shard), format!("{}.terms-", shard.name()));
            cache.remove(|file| file.starts_with(&by_any_stemmers) && file != name);
            cache.store(&name, &bytes)?
        }
        None => Blob::private(&bytes)?,
    };
    Segment::open(blob).ok_or_else(|| failed("it does not open"))
}

impl<'a> Collection<'a> {
    /// A bit for each language that some note is in.
    pub(super) fn languages(&self) -> u16 {
        self.parts.iter().fold(0, |bits, part| bits | part.segment.stored.languages.to_native())
    }

    fn locate(&self, number: usize) -> (&IndexedShard<'a>, usize) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= number) - 1];
        (part, number - part.first)
    }

    pub(super) fn note(&self, number: usize) -> Entry<'a> {
        let (part, record) = self.locate(number);
        part.layer.shard.entry(record)
    }

    pub(super) fn table(&self, number: usize) -> &ArchivedNoteTable {
        let (part, record) = self.locate(number);
        &part.segment.stored.notes[record]
    }

    /// The current notes' numbers and tables.
    pub(super) fn tables(&self) -> impl Iterator<Item = (usize, &ArchivedNoteTable)> {
        self.parts.iter().flat_map(|part| {
            (part.first..)
                .zip(part.segment.stored.notes.iter())
                .filter(|(number, _)| part.layer.live[number - part.first])
        })
    }

    /// Calls `found` with each current note that has `term` in `zone`, and how often.
    pub(super) fn frequencies(&self, zone: Zone, term: &str, mut found: impl FnMut(usize, u32)) {
        let key = zone.key(term);
        for part in &self.parts {
            for posting in part.segment.list(&key) {
                if part.layer.live[posting.record] {
                    found(part.first + posting.record, posting.count);
                }
            }
        }
    }

    /// Whether a current note that `is_allowed` has one of `terms`.
    pub(super) fn has_any(&self, terms: &[String], is_allowed: impl Fn(&usize) -> bool) -> bool {
        let has = |part: &IndexedShard, key: &str| {
            let mut records = part.segment.list(key).map(|posting| posting.record);
            records.any(|record| part.layer.live[record] && is_allowed(&(part.first + record)))
        };
        let zones = [Zone::Body, Zone::Name, Zone::Labels].into_iter();
        let mut keys = zones.flat_map(|zone| terms.iter().map(move |term| zone.key(term)));
        keys.any(|key| self.parts.iter().any(|part| has(part, &key)))
    }

    /// Calls `found` with the index in the sorted `notes` of each one that has `term`, and its posting.
    pub(super) fn postings_among(
        &self,
        zone: Zone,
        term: &str,
        notes: &[usize],
        mut found: impl FnMut(usize, &Posting),
    ) {
        let key = zone.key(term);
        for part in &self.parts {
            let mut next = notes.partition_point(|note| *note < part.first);
            let end = notes.partition_point(|note| *note < part.first + part.layer.live.len());
            if next == end {
                continue;
            }
            let mut list = part.segment.list(&key);
            while next < end
                && let Some(posting) = list.next()
            {
                let number = part.first + posting.record;
                while next < end && notes[next] < number {
                    next += 1;
                }
                if next < end && notes[next] == number {
                    found(next, &posting);
                }
            }
        }
    }
}
