//! Builds and loads shards: immutable files of parsed notes with their text, sorted by path.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::listing::ListedFile;
use super::record::{Entry, NoteRecord};
use crate::cache::{Archive, Blob, Cache};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::vault::MAX_NOTE_BYTES;

const EXTENSION: &str = ".notes";
/// The bytes of text in a full shard. This bounds a builder's memory and what one compaction rewrites.
pub const FULL_SHARD_BYTES: u64 = 4 << 20;
/// The estimated size of a record apart from its note's text.
pub const RECORD_OVERHEAD_BYTES: u64 = 256;

/// Builds the data that is derived from a new shard, before that shard replaces the old ones.
pub type Prepare = fn(&Shard);

/// The text and the parse of some notes, as they were when the shard was built.
pub struct Shard {
    name: String,
    cache: Cache,
    contents: Archive<ShardContents>,
    is_overlay: bool,
    claimants: OnceLock<Vec<usize>>,
}

/// A shard's stored form. The texts are contiguous, in the records' order, so that a literal search reads nothing else.
#[derive(rkyv::Archive, rkyv::Serialize)]
struct ShardContents {
    records: Vec<NoteRecord>,
    texts: Vec<String>,
}

impl Shard {
    /// The shard's unique name, under which data that is derived from it can be cached.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cache that holds the shard, or `None` if the shard exists only in this process.
    pub fn cache(&self) -> Option<&Cache> {
        if self.contents.blob().is_shared() { Some(&self.cache) } else { None }
    }

    /// All notes in the shard, including outdated ones.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        (0..self.contents.records.len()).map(|index| self.entry(index))
    }

    /// The note at `index`.
    pub fn entry(&self, index: usize) -> Entry<'_> {
        Entry { record: &self.contents.records[index], text: &self.contents.texts[index] }
    }

    /// The indexes of the notes that name a successor or a note that they replace. Computed on first use.
    pub(super) fn claimants(&self) -> &[usize] {
        let names_another = |index: &usize| {
            let note = self.entry(*index);
            note.successor().is_some() || note.supersedes().next().is_some()
        };
        self.claimants.get_or_init(|| (0..self.entries().len()).filter(names_another).collect())
    }

    /// The index of the record for `path`, if the shard has one.
    pub(super) fn find(&self, path: &str) -> Option<usize> {
        self.contents.records.binary_search_by(|record| record.path.as_str().cmp(path)).ok()
    }

    pub(super) fn is_overlay(&self) -> bool {
        self.is_overlay
    }

    pub(super) fn blob(&self) -> &Blob {
        self.contents.blob()
    }
}

/// The shards in a cache.
pub struct CachedShards {
    /// The names of all shard files, including damaged ones.
    pub names: Vec<String>,
    /// The shards that are intact.
    pub shards: Vec<Arc<Shard>>,
}

/// Whether `cache` has a shard.
pub fn are_any_in(cache: &Cache) -> bool {
    !cache.list(EXTENSION).is_empty()
}

/// Opens every shard in `cache`, in parallel. A shard that is `already_open` is reused instead of being checked again.
pub fn load<'a>(cache: &Cache, already_open: impl Iterator<Item = &'a Arc<Shard>>) -> CachedShards {
    let already_open: Vec<_> = already_open.collect();
    let open_shard = |name: &String| {
        if let Some(shard) = already_open.iter().find(|shard| shard.name == *name) {
            return Some(Arc::clone(shard));
        }
        let blob = cache.open(&format!("{name}{EXTENSION}"))?;
        let contents = Archive::check(blob)?;
        Some(Arc::new(Shard {
            claimants: OnceLock::new(),
            name: name.clone(),
            cache: cache.clone(),
            contents,
            is_overlay: false,
        }))
    };
    let names = cache.list(EXTENSION);
    let shards = names.par_iter().filter_map(open_shard).collect();
    CachedShards { names, shards }
}

/// Parses `files` into shards in the cache, in parallel. Each shard is published as soon as it is done, so an
/// interrupted build is not wasted.
pub fn build_shared(
    cache: &Cache,
    root: &Path,
    files: &[ListedFile],
    deadline: &Deadline,
) -> Result<Vec<Arc<Shard>>> {
    let groups = split_evenly(files);
    let parsed_count = AtomicUsize::new(0);
    let build_group = |group: &&[ListedFile]| {
        deadline.check()?;
        let shard = build(cache, root, group, Storage::Cache)?;
        let parsed_before = parsed_count.fetch_add(group.len(), Ordering::Relaxed);
        deadline.report_progress(parsed_before + group.len(), files.len(), "reading notes");
        Ok(shard)
    };
    let shards = groups.par_iter().map(build_group).collect();
    crate::platform::allocator::release_freed();
    shards
}

/// Splits `files` into runs of about equal size, one for each shard. Equal sizes keep every core busy to the end, both
/// while the shards are built and while they are indexed.
fn split_evenly(files: &[ListedFile]) -> Vec<&[ListedFile]> {
    let estimated_bytes =
        |file: &ListedFile| file.stamp.size.min(MAX_NOTE_BYTES as u64) + RECORD_OVERHEAD_BYTES;
    let total_bytes: u64 = files.iter().map(estimated_bytes).sum();
    let group_count = if total_bytes > FULL_SHARD_BYTES / 2 {
        total_bytes.div_ceil(FULL_SHARD_BYTES).next_multiple_of(2)
    } else {
        1
    };
    let target_bytes = total_bytes / group_count;
    let mut groups = Vec::new();
    let mut group_start = 0;
    let mut group_bytes = 0;
    for (index, file) in files.iter().enumerate() {
        group_bytes += estimated_bytes(file);
        let is_last = index + 1 == files.len();
        if group_bytes > target_bytes || is_last {
            groups.push(&files[group_start..=index]);
            group_start = index + 1;
            group_bytes = 0;
        }
    }
    groups
}

/// Where a new shard is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Cache,
    Overlay,
}

/// Parses a few changed files into an overlay shard, which exists only in this process's memory.
pub fn build_overlay(cache: &Cache, root: &Path, files: &[ListedFile]) -> Result<Arc<Shard>> {
    build(cache, root, files, Storage::Overlay)
}

/// Reads and parses `files` into one shard with a random name.
fn build(cache: &Cache, root: &Path, files: &[ListedFile], storage: Storage) -> Result<Arc<Shard>> {
    let packing_error = || Error::failed("The catalog could not be packed.", "Try again.");
    let (records, texts) = files.iter().map(|file| NoteRecord::read(cache, root, file)).unzip();
    let bytes = rkyv::to_bytes::<rkyv::rancor::Failure>(&ShardContents { records, texts })
        .map_err(|_| packing_error())?;
    let name = format!("{:032x}", fastrand::u128(..) ^ u128::from(std::process::id()));
    let is_overlay = storage == Storage::Overlay;
    let blob = if is_overlay {
        Blob::private(&bytes)?
    } else {
        cache.store(&format!("{name}{EXTENSION}"), &bytes)?
    };
    Ok(Arc::new(Shard {
        claimants: OnceLock::new(),
        name,
        cache: cache.clone(),
        contents: Archive::check(blob).ok_or_else(packing_error)?,
        is_overlay,
    }))
}
