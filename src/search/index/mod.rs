//! The inverted index: one segment for each shard of the catalog, presented to searches as one collection.
//!
//! [`Index`] opens segments from the cache or builds them, and [`Collection`] looks terms up across them. `segment.rs`
//! indexes a shard, and `postings.rs` encodes the lists of occurrences. Read this file first.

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

/// The records of all shards under one sequence of note numbers. An outdated record keeps its number, but stands for no
/// note.
pub struct Collection<'a> {
    pub(super) shards: Vec<IndexedShard<'a>>,
    /// One past the highest note number.
    pub(super) number_limit: usize,
}

/// One shard of a collection, with its segment.
pub(super) struct IndexedShard<'a> {
    pub layer: &'a Layer,
    pub segment: Arc<Segment>,
    /// The note number of the shard's first record.
    pub first_number: usize,
}

impl Index {
    /// Returns the collection for `snapshot`. Segments that are not open yet are read from the cache, or else built.
    pub fn collection<'a>(&self, snapshot: &'a Snapshot, deadline: &Deadline) -> Result<Collection<'a>> {
        let mut segments = deadline.lock(&self.segments)?;
        let shards: Vec<_> = snapshot.layers().iter().map(|layer| &*layer.shard).collect();
        // Close the segments whose shard has left the snapshot, or whose file was overwritten while it was mapped.
        segments.retain(|name, segment| {
            shards.iter().any(|shard| shard.name() == name) && segment.stored.blob().is_intact()
        });
        let mut missing = open_cached_segments(shards, &mut segments);
        // Another process may be building the same segments, so wait for its lock and then check the cache again.
        let shared_cache = missing.iter().find_map(|shard| shard.cache());
        let _build_lock = shared_cache.map(|cache| cache.wait_for_build_lock(deadline));
        missing = open_cached_segments(missing, &mut segments);

        let built_count = AtomicUsize::new(0);
        let build_with_progress = |shard: &&Shard| {
            deadline.check()?;
            let segment = build_segment(shard)?;
            if shared_cache.is_some() {
                deadline.report_progress(
                    built_count.fetch_add(1, Ordering::Relaxed) + 1,
                    missing.len(),
                    "indexing words",
                );
            }
            Ok((shard.name().to_owned(), Arc::new(segment)))
        };
        segments.extend(missing.par_iter().map(build_with_progress).collect::<Result<Vec<_>>>()?);
        if shared_cache.is_some() && !missing.is_empty() {
            crate::platform::allocator::release_freed();
        }

        let mut collection = Collection { shards: Vec::new(), number_limit: 0 };
        for layer in snapshot.layers() {
            let segment = Arc::clone(&segments[layer.shard.name()]);
            collection.shards.push(IndexedShard { layer, segment, first_number: collection.number_limit });
            collection.number_limit += layer.live.len();
        }
        Ok(collection)
    }
}

/// Adds to `segments` those that the cache has for `shards`, and returns the shards that still have no segment.
fn open_cached_segments<'a>(
    mut shards: Vec<&'a Shard>,
    segments: &mut HashMap<String, Arc<Segment>>,
) -> Vec<&'a Shard> {
    shards.retain(|shard| !segments.contains_key(shard.name()));
    let opened: Vec<_> = shards
        .par_iter()
        .filter_map(|shard| Some((shard.name().to_owned(), Arc::new(open_segment(shard)?))))
        .collect();
    segments.extend(opened);
    shards.retain(|shard| !segments.contains_key(shard.name()));
    shards
}

/// Builds and caches the segment of a new `shard`, so that the first search need not wait for it. A shard outside the
/// shared cache is skipped. A failure is ignored, since a search builds any missing segment.
pub fn prebuild_segment(shard: &Shard) {
    if shard.cache().is_some() {
        let _ = build_segment(shard);
        crate::platform::allocator::release_freed();
    }
}

/// The name of the cache file that holds the segment of `shard`.
fn segment_file_name(shard: &Shard) -> String {
    format!("{}.terms-{STEMMERS_VERSION}", shard.name())
}

/// Opens the cached segment of `shard`. `None` if it is missing, damaged or has the wrong number of notes.
fn open_segment(shard: &Shard) -> Option<Segment> {
    let blob = shard.cache()?.open(&segment_file_name(shard))?;
    Segment::open(blob).filter(|segment| segment.stored.notes.len() == shard.entries().len())
}

/// Indexes `shard`. If the shard is in the shared cache, the segment is stored there too, and replaces those of other
/// stemmer versions.
fn build_segment(shard: &Shard) -> Result<Segment> {
    let failed = |cause: &str| {
        Error::failed(format!("The search index could not be built: {cause}."), Hint::SearchLiterally)
    };
    let bytes = Segment::build(shard).map_err(|_| failed("it is too large"))?;
    let blob = match shard.cache() {
        Some(cache) => {
            let name = segment_file_name(shard);
            let any_version_prefix = format!("{}.terms-", shard.name());
            cache.remove_where(|file| file.starts_with(&any_version_prefix) && file != name);
            cache.store(&name, &bytes)?
        }
        None => Blob::private(&bytes)?,
    };
    Segment::open(blob).ok_or_else(|| failed("it does not open"))
}

impl<'a> Collection<'a> {
    /// The mask of the languages that the notes are written in.
    pub(super) fn languages(&self) -> u16 {
        self.shards.iter().fold(0, |bits, shard| bits | shard.segment.stored.languages.to_native())
    }

    /// The shard that holds the note with this `number`, and the note's record index in that shard.
    fn locate(&self, number: usize) -> (&IndexedShard<'a>, usize) {
        let shard = &self.shards[self.shards.partition_point(|shard| shard.first_number <= number) - 1];
        (shard, number - shard.first_number)
    }

    /// The catalog entry of the note with this `number`.
    pub(super) fn note(&self, number: usize) -> Entry<'a> {
        let (shard, record) = self.locate(number);
        shard.layer.shard.entry(record)
    }

    /// The word counts and passages of the note with this `number`.
    pub(super) fn table(&self, number: usize) -> &ArchivedNoteTable {
        let (shard, record) = self.locate(number);
        &shard.segment.stored.notes[record]
    }

    /// The number and the table of each note, without outdated records.
    pub(super) fn tables(&self) -> impl Iterator<Item = (usize, &ArchivedNoteTable)> {
        self.shards.iter().flat_map(|shard| {
            (shard.first_number..)
                .zip(shard.segment.stored.notes.iter())
                .filter(|(number, _)| shard.layer.live[number - shard.first_number])
        })
    }

    /// Calls `visit` with the number of each note that has `term` in `zone`, and the term's count there. Outdated
    /// records are skipped.
    pub(super) fn for_each_frequency(&self, zone: Zone, term: &str, mut visit: impl FnMut(usize, u32)) {
        let key = zone.key(term);
        for shard in &self.shards {
            for posting in shard.segment.postings(&key) {
                if shard.layer.live[posting.record] {
                    visit(shard.first_number + posting.record, posting.count);
                }
            }
        }
    }

    /// Whether any current note has `term`, in any zone.
    pub(super) fn has_term(&self, term: &String) -> bool {
        self.has_any_term(std::slice::from_ref(term), |_| true)
    }

    /// Whether a current note whose number passes `is_allowed` has one of `terms`, in any zone.
    pub(super) fn has_any_term(&self, terms: &[String], is_allowed: impl Fn(&usize) -> bool) -> bool {
        let shard_has_key = |shard: &IndexedShard, key: &str| {
            let mut records = shard.segment.postings(key).map(|posting| posting.record);
            records.any(|record| shard.layer.live[record] && is_allowed(&(shard.first_number + record)))
        };
        for zone in Zone::ALL {
            for term in terms {
                let key = zone.key(term);
                if self.shards.iter().any(|shard| shard_has_key(shard, &key)) {
                    return true;
                }
            }
        }
        false
    }

    /// Looks up `term` in `zone` for the note numbers in `notes`, which must be sorted. For each note that has the
    /// term, calls `visit` with the note's index in `notes` and its posting.
    pub(super) fn for_each_posting_among(
        &self,
        zone: Zone,
        term: &str,
        notes: &[usize],
        mut visit: impl FnMut(usize, &Posting),
    ) {
        let key = zone.key(term);
        for shard in &self.shards {
            let mut cursor = notes.partition_point(|note| *note < shard.first_number);
            let end = notes.partition_point(|note| *note < shard.first_number + shard.layer.live.len());
            if cursor == end {
                continue;
            }
            // The postings and `notes[cursor..end]` are both sorted, so one merge pass intersects them.
            let mut postings = shard.segment.postings(&key);
            while cursor < end
                && let Some(posting) = postings.next()
            {
                let number = shard.first_number + posting.record;
                while cursor < end && notes[cursor] < number {
                    cursor += 1;
                }
                if cursor < end && notes[cursor] == number {
                    visit(cursor, &posting);
                }
            }
        }
    }
}
