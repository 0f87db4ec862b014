//! An immutable file of parsed notes with their text, sorted by path.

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
/// The text in a full shard. It bounds a builder's memory and what one compaction rewrites.
pub const FULL_BYTES: u64 = 4 << 20;

/// Derives from a new shard what others will want with it, before it replaces the old ones.
pub type Prepare = fn(&Shard);

/// Some notes as they were at one time.
pub struct Shard {
    name: String,
    cache: Cache,
    contents: Archive<Contents>,
    is_overlay: bool,
    claimants: OnceLock<Vec<usize>>,
}

/// The texts stand together, in the records' order, so that a literal search reads nothing else.
#[derive(rkyv::Archive, rkyv::Serialize)]
struct Contents {
    records: Vec<NoteRecord>,
    texts: Vec<String>,
}

impl Shard {
    /// Unique, so what is derived from a shard can be kept under this name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cache that it is in, unless it lives in this process only.
    pub fn cache(&self) -> Option<&Cache> {
        self.contents.blob().is_shared().then_some(&self.cache)
    }

    /// Its notes, current or not.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        (0..self.contents.records.len()).map(|index| self.entry(index))
    }

    /// The note at `index`.
    pub fn entry(&self, index: usize) -> Entry<'_> {
        Entry { record: &self.contents.records[index], text: &self.contents.texts[index] }
    }

    /// The indexes of the notes that name a successor or a note that they replace.
    pub(super) fn claimants(&self) -> &[usize] {
        let names_another = |index: &usize| {
            let note = self.entry(*index);
            note.successor().is_some() || note.supersedes().next().is_some()
        };
        self.claimants.get_or_init(|| (0..self.entries().len()).filter(names_another).collect())
    }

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

/// The names of the shards in the cache, and those of them that are whole. `open` ones are reused.
pub fn load<'a>(cache: &Cache, open: impl Iterator<Item = &'a Arc<Shard>>) -> (Vec<String>, Vec<Arc<Shard>>) {
    let open: Vec<_> = open.collect();
    let load = |name: &String| {
        if let Some(shard) = open.iter().find(|shard| shard.name == *name) {
            return Some(Arc::clone(shard));
        }
        let contents = Archive::check(cache.open(&format!("{name}{EXTENSION}"))?)?;
        Some(Arc::new(Shard {
            claimants: OnceLock::new(),
            name: name.clone(),
            cache: cache.clone(),
            contents,
            is_overlay: false,
        }))
    };
    let names = cache.list(EXTENSION);
    let shards = names.par_iter().filter_map(load).collect();
    (names, shards)
}

/// Parses `files` into shards in the cache. Each is published when done, so a cut build is not wasted.
pub fn build_shared(
    cache: &Cache,
    root: &Path,
    files: &[ListedFile],
    deadline: &Deadline,
) -> Result<Vec<Arc<Shard>>> {
    let groups = equal_groups(files);
    let done = AtomicUsize::new(0);
    let build_group = |group: &&[ListedFile]| {
        deadline.check()?;
        let shard = build(cache, root, group, Home::Cache)?;
        deadline.report(
            done.fetch_add(group.len(), Ordering::Relaxed) + group.len(),
            files.len(),
            "reading notes",
        );
        Ok(shard)
    };
    let shards = groups.par_iter().map(build_group).collect();
    crate::platform::allocator::release_freed();
    shards
}

/// Cuts `files` into shards of about equal size, so that every core is busy to the end, here and when they are indexed.
fn equal_groups(files: &[ListedFile]) -> Vec<&[ListedFile]> {
    let weight = |file: &ListedFile| file.stamp.size.min(MAX_NOTE_BYTES as u64) + 256;
    let total: u64 = files.iter().map(weight).sum();
    let count = if total > FULL_BYTES / 2 { total.div_ceil(FULL_BYTES).next_multiple_of(2) } else { 1 };
    let (mut groups, mut start, mut filled) = (Vec::new(), 0, 0);
    for (index, file) in files.iter().enumerate() {
        filled += weight(file);
        if filled > total / count || index + 1 == files.len() {
            groups.push(&files[start..=index]);
            (start, filled) = (index + 1, 0);
        }
    }
    groups
}

/// Where a new shard goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Cache,
    Overlay,
}

/// Parses a few changed files into a private shard.
pub fn build_overlay(cache: &Cache, root: &Path, files: &[ListedFile]) -> Result<Arc<Shard>> {
    build(cache, root, files, Home::Overlay)
}

fn build(cache: &Cache, root: &Path, files: &[ListedFile], home: Home) -> Result<Arc<Shard>> {
    let unpacked = || Error::failed("The catalog could not be packed.", "Try again.");
    let (records, texts) = files.iter().map(|file| NoteRecord::read(cache, root, file)).unzip();
    let bytes =
        rkyv::to_bytes::<rkyv::rancor::Failure>(&Contents { records, texts }).map_err(|_| unpacked())?;
    let name = format!("{:032x}", fastrand::u128(..) ^ u128::from(std::process::id()));
    let is_overlay = home == Home::Overlay;
    let blob = if is_overlay {
        Blob::private(&bytes)?
    } else {
        cache.store(&format!("{name}{EXTENSION}"), &bytes)?
    };
    Ok(Arc::new(Shard {
        claimants: OnceLock::new(),
        name,
        cache: cache.clone(),
        contents: Archive::check(blob).ok_or_else(unpacked)?,
        is_overlay,
    }))
}
