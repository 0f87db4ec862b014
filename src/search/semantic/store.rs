//! Stores vectors by the hash of their passage, at one byte a dimension, in immutable files that all processes map.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::cache::{Archive, Cache, VECTORS_EXTENSION};
use crate::error::{Error, Result};

/// Beyond this many files, the small ones are merged.
const MAX_FILES: usize = 12;
/// How many vectors beyond twice the live ones are tolerated before the store is rewritten.
const DEAD_VECTOR_SLACK: usize = 1000;
const MIN_ROWS_PER_TASK: usize = 4096;

/// The contents of one file. Each row has a key, a scale and an equal share of `values`.
#[derive(Default, rkyv::Archive, rkyv::Serialize)]
struct VectorBlock {
    /// The hashes of the passages, sorted.
    keys: Vec<u64>,
    scales: Vec<f32>,
    values: Vec<i8>,
}

/// A borrowed, quantized unit vector. Each component is its byte in `values` times `scale`.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub scale: f32,
    pub values: &'a [i8],
}

/// The index of a vector's file in its store, and the vector's row in that file.
#[derive(Clone, Copy)]
pub struct VectorId(u32, u32);

/// The cosine of every stored vector to one other vector, by file and row.
pub struct Cosines(Vec<Vec<f32>>);

/// The vectors of one model, as of one listing of the cache.
pub struct VectorStore {
    cache: Cache,
    model_id: String,
    /// The names that the listing found, including those of files that could not be opened.
    names: Vec<String>,
    /// The open files with their names, largest first.
    files: Vec<(String, Arc<Archive<VectorBlock>>)>,
}

/// The owned form of a [`Vector`].
pub struct QuantizedVector {
    pub scale: f32,
    pub values: Vec<i8>,
}

impl QuantizedVector {
    /// Rounds `vector` to signed bytes, scaled so that its largest magnitude becomes 127.
    pub fn new(vector: &[f32]) -> Self {
        let max_magnitude = vector.iter().fold(f32::MIN_POSITIVE, |max, value| max.max(value.abs()));
        let scale = max_magnitude / 127.0;
        Self { scale, values: vector.iter().map(|value| (value / scale).round() as i8).collect() }
    }

    pub fn as_vector(&self) -> Vector<'_> {
        Vector { scale: self.scale, values: &self.values }
    }
}

impl Vector<'_> {
    /// The cosine of two unit vectors, which is their dot product.
    pub fn cosine(self, other: Vector) -> f32 {
        // The bytes are widened to 16 bits first, which the compiler turns into multiply-and-add instructions.
        let dot: i32 = self
            .values
            .iter()
            .zip(other.values)
            .map(|(a, b)| i32::from(i16::from(*a)) * i32::from(i16::from(*b)))
            .sum();
        dot as f32 * self.scale * other.scale
    }
}

impl Cosines {
    /// The cosine of the stored vector with this id.
    pub fn at(&self, VectorId(file, row): VectorId) -> f32 {
        self.0[file as usize][row as usize]
    }
}

impl VectorStore {
    /// Opens the vector files that `cache` has for `model_id`. The `previous` store is returned if the listing is
    /// unchanged, and otherwise its open files are reused.
    pub fn open(cache: &Cache, model_id: &str, previous: Option<&Arc<Self>>) -> Arc<Self> {
        let names: Vec<_> =
            cache.list(VECTORS_EXTENSION).into_iter().filter(|name| name.starts_with(model_id)).collect();
        let previous = previous.filter(|store| store.files.iter().all(|(_, block)| block.blob().is_intact()));
        if let Some(previous) = previous
            && previous.names == names
        {
            return Arc::clone(previous);
        }
        let mut files = Vec::new();
        for name in &names {
            let already_open =
                previous.and_then(|store| store.files.iter().find(|(open_name, _)| open_name == name));
            if let Some(file) = already_open {
                files.push(file.clone());
            } else if let Some(blob) = cache.open(&format!("{name}{VECTORS_EXTENSION}"))
                && let Some(block) = Archive::check(blob)
            {
                files.push((name.clone(), Arc::new(block)));
            }
        }
        files.sort_by_key(|(_, block)| std::cmp::Reverse(block.keys.len()));
        Arc::new(Self { cache: cache.clone(), model_id: model_id.to_owned(), names, files })
    }

    /// The id of the vector of the passage whose hash is `key`, if one is stored.
    pub fn find(&self, key: u64) -> Option<VectorId> {
        for (file, (_, block)) in (0..).zip(&self.files) {
            if let Ok(row) = block.keys.binary_search_by_key(&key, |stored| stored.to_native()) {
                return Some(VectorId(file, row as u32));
            }
        }
        None
    }

    /// The stored vector with this id.
    pub fn vector(&self, VectorId(file, row): VectorId) -> Vector<'_> {
        let (_, block) = &self.files[file as usize];
        let row = row as usize;
        let dimensions = block.values.len() / block.keys.len();
        Vector {
            scale: block.scales[row].into(),
            values: &block.values[row * dimensions..(row + 1) * dimensions],
        }
    }

    /// The cosine of every stored vector to `other`. The files are read front to back, since going note by note would
    /// miss the CPU's cache for every vector.
    pub fn cosines(&self, other: Vector) -> Cosines {
        let cosines_in_file = |(file, (_, block)): (u32, &(String, Arc<Archive<VectorBlock>>))| {
            let rows = (0..block.keys.len() as u32).into_par_iter().with_min_len(MIN_ROWS_PER_TASK);
            rows.map(|row| self.vector(VectorId(file, row)).cosine(other)).collect()
        };
        Cosines((0..).zip(&self.files).map(cosines_in_file).collect())
    }

    /// Writes `rows`, each a passage's hash and its vector, to a new file. They appear in the next store that is
    /// opened.
    pub fn add(&self, mut rows: Vec<(u64, Vector)>) -> Result<()> {
        rows.sort_unstable_by_key(|(key, _)| *key);
        rows.dedup_by_key(|(key, _)| *key);
        let mut block = VectorBlock::default();
        for (key, vector) in rows {
            block.keys.push(key);
            block.scales.push(vector.scale);
            block.values.extend(vector.values);
        }
        let store_error = || {
            Error::failed(
                format!("Cannot store vectors in {}.", self.cache.folder().display()),
                "Make it writable, or set HIVE_CACHE_DIR.",
            )
        };
        let bytes = rkyv::to_bytes::<rkyv::rancor::Failure>(&block).map_err(|_| store_error())?;
        let random_suffix = fastrand::u64(..) ^ u64::from(std::process::id());
        let name = format!("{}-{:016x}{VECTORS_EXTENSION}", self.model_id, random_suffix);
        // An empty block needs no file. A blob that is not shared exists only in memory, so its vectors would be lost.
        if block.keys.is_empty() || self.cache.store(&name, &bytes)?.is_shared() {
            Ok(())
        } else {
            Err(store_error())
        }
    }

    /// Merges files into one if there are too many, or if most vectors are dead. Merging drops the dead vectors, which
    /// are those whose keys are not in `live_keys`.
    pub fn compact(&self, live_keys: &FxHashSet<u64>) -> Result<()> {
        let kept_files = self.files_to_keep(live_keys.len());
        let mut rows = Vec::new();
        for (file, (_, block)) in (0..).zip(&self.files).skip(kept_files) {
            for (row, key) in (0..).zip(block.keys.iter()) {
                if live_keys.contains(&key.to_native()) {
                    rows.push((key.to_native(), self.vector(VectorId(file, row))));
                }
            }
        }
        self.add(rows)?;
        let is_kept = |name: &str| self.files[..kept_files].iter().any(|(kept, _)| kept == name);
        let is_merged = |name: &str| self.names.iter().any(|listed| listed == name) && !is_kept(name);
        self.cache.remove_where(|file| file.strip_suffix(VECTORS_EXTENSION).is_some_and(is_merged));
        Ok(())
    }

    /// How many of the largest files a compaction leaves as they are, given that `live_count` vectors are in use. It
    /// keeps none if most vectors are dead, and all if the files are few. Otherwise it keeps just the largest file,
    /// provided that this file holds most of the vectors.
    fn files_to_keep(&self, live_count: usize) -> usize {
        let stored_count: usize = self.files.iter().map(|(_, block)| block.keys.len()).sum();
        let is_mostly_dead = stored_count > 2 * live_count + DEAD_VECTOR_SLACK;
        if is_mostly_dead {
            return 0;
        }
        if self.files.len() <= MAX_FILES {
            return self.files.len();
        }
        let (_, largest) = &self.files[0];
        let largest_holds_majority = 2 * largest.keys.len() > stored_count;
        if largest_holds_majority { 1 } else { 0 }
    }

    /// Removes the vectors of every model but the one with this `id`.
    pub fn remove_others(cache: &Cache, id: &str) {
        cache.remove_where(|file| file.ends_with(VECTORS_EXTENSION) && !file.starts_with(id));
    }
}
