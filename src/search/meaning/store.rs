//! Vectors by the hash of their passage, a byte a dimension, in immutable files that all processes map.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::cache::{Archive, Cache, VECTORS_EXTENSION};
use crate::error::{Error, Result};

/// Beyond this many files, the small ones are merged.
const MAX_FILES: usize = 12;

#[derive(Default, rkyv::Archive, rkyv::Serialize)]
struct Block {
    /// In order.
    keys: Vec<u64>,
    scales: Vec<f32>,
    values: Vec<i8>,
}

/// A unit vector, rounded: its values times its scale.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub scale: f32,
    pub values: &'a [i8],
}

/// A vector's file and its row there.
#[derive(Clone, Copy)]
pub struct VectorId(u32, u32);

/// The cosine of every stored vector to one other.
pub struct Cosines(Vec<Vec<f32>>);

/// The vectors of one model, as of one listing of the cache.
pub struct VectorStore {
    cache: Cache,
    model: String,
    names: Vec<String>,
    files: Vec<(String, Arc<Archive<Block>>)>,
}

/// Rounds a vector to bytes, and returns its scale with them.
pub fn quantize(vector: &[f32]) -> (f32, Vec<i8>) {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
    (scale, vector.iter().map(|value| (value / scale).round() as i8).collect())
}

impl Vector<'_> {
    pub fn cosine(self, other: Vector) -> f32 {
        // Widened to 16 bits first, which the compiler turns into multiply-and-add instructions.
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
    pub fn at(&self, VectorId(file, row): VectorId) -> f32 {
        self.0[file as usize][row as usize]
    }
}

impl VectorStore {
    /// What the cache has now for `model`; `known` itself if nothing has changed.
    pub fn open(cache: &Cache, model: &str, known: Option<&Arc<Self>>) -> Arc<Self> {
        let names: Vec<_> =
            cache.list(VECTORS_EXTENSION).into_iter().filter(|name| name.starts_with(model)).collect();
        let known = known.filter(|known| known.files.iter().all(|(_, block)| block.blob().is_intact()));
        if let Some(known) = known.filter(|known| known.names == names) {
            return Arc::clone(known);
        }
        let open = |name: &String| {
            let reused = known.and_then(|known| known.files.iter().find(|(own, _)| own == name)).cloned();
            reused.or_else(|| {
                Some((
                    name.clone(),
                    Arc::new(Archive::check(cache.open(&format!("{name}{VECTORS_EXTENSION}"))?)?),
                ))
            })
        };
        let mut files: Vec<_> = names.iter().filter_map(open).collect();
        files.sort_by_key(|(_, block)| std::cmp::Reverse(block.keys.len()));
        Arc::new(Self { cache: cache.clone(), model: model.to_owned(), names, files })
    }

    pub fn find(&self, key: u64) -> Option<VectorId> {
        (0..).zip(&self.files).find_map(|(file, (_, block))| {
            Some(VectorId(file, block.keys.binary_search_by_key(&key, |key| key.to_native()).ok()? as u32))
        })
    }

    pub fn vector(&self, VectorId(file, row): VectorId) -> Vector<'_> {
        let (block, row) = (&self.files[file as usize].1, row as usize);
        let width = block.values.len() / block.keys.len();
        Vector { scale: block.scales[row].into(), values: &block.values[row * width..(row + 1) * width] }
    }

    /// Reads the files front to back. Note by note, every vector would miss the CPU's cache.
    pub fn cosines(&self, other: Vector) -> Cosines {
        let of_file = |(file, (_, block)): (u32, &(String, Arc<Archive<Block>>))| {
            let rows = (0..block.keys.len() as u32).into_par_iter().with_min_len(4096);
            rows.map(|row| self.vector(VectorId(file, row)).cosine(other)).collect()
        };
        Cosines((0..).zip(&self.files).map(of_file).collect())
    }

    /// Publishes more vectors. They show in the next store that is opened.
    pub fn add(&self, mut rows: Vec<(u64, Vector)>) -> Result<()> {
        rows.sort_unstable_by_key(|(key, _)| *key);
        rows.dedup_by_key(|(key, _)| *key);
        let mut block = Block::default();
        for (key, vector) in rows {
            block.keys.push(key);
            block.scales.push(vector.scale);
            block.values.extend(vector.values);
        }
        let unstored = || {
            Error::failed(
                format!("Cannot store vectors in {}.", self.cache.folder().display()),
                "Make it writable, or set HIVE_CACHE_DIR.",
            )
        };
        let bytes = rkyv::to_bytes::<rkyv::rancor::Failure>(&block).map_err(|_| unstored())?;
        let name = format!(
            "{}-{:016x}{VECTORS_EXTENSION}",
            self.model,
            fastrand::u64(..) ^ u64::from(std::process::id())
        );
        if block.keys.is_empty() || self.cache.store(&name, &bytes)?.is_shared() {
            Ok(())
        } else {
            Err(unstored())
        }
    }

    /// Merges small files, and drops the vectors not in `live` once they are most of the store.
    pub fn compact(&self, live: &FxHashSet<u64>) -> Result<()> {
        let stored: usize = self.files.iter().map(|(_, block)| block.keys.len()).sum();
        let is_mostly_dead = stored > 2 * live.len() + 1000;
        let has_one_large_file =
            self.files.first().is_some_and(|(_, largest)| 2 * largest.keys.len() > stored);
        // The files are sorted largest first, and so many of them stay as they are.
        let kept_files = match self.files.len() {
            _ if is_mostly_dead => 0,
            count if count <= MAX_FILES => count,
            _ if has_one_large_file => 1,
            _ => 0,
        };
        let mut rows = Vec::new();
        for (file, (_, block)) in (0..).zip(&self.files).skip(kept_files) {
            for (row, key) in (0..).zip(block.keys.iter()) {
                if live.contains(&key.to_native()) {
                    rows.push((key.to_native(), self.vector(VectorId(file, row))));
                }
            }
        }
        self.add(rows)?;
        let is_kept = |name: &str| self.files[..kept_files].iter().any(|(kept, _)| kept == name);
        let is_merged = |name: &str| self.names.iter().any(|listed| listed == name) && !is_kept(name);
        self.cache.remove(|file| file.strip_suffix(VECTORS_EXTENSION).is_some_and(is_merged));
        Ok(())
    }

    /// Removes the vectors of every model but the one with this `id`.
    pub fn remove_others(cache: &Cache, id: &str) {
        cache.remove(|file| file.ends_with(VECTORS_EXTENSION) && !file.starts_with(id));
    }
}
