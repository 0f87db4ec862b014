//! The disposable cache: immutable, checksummed files that every process maps.
//!
//! Cache trouble does not fail a call. A damaged file counts as missing, and a file that cannot be written is held in
//! this process's memory.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use memmap2::{Mmap, MmapMut};
use xxhash_rust::xxh3::xxh3_64;

use crate::deadline::{Deadline, FileLock};
use crate::error::{IoContext, Result};
use crate::platform::files::{self, Stamp};

/// Raise this when a parser, the analyzer or their stored output changes. Notes are then parsed again.
const VERSION: u32 = 6;
/// The extension of vector files. Vectors take minutes to compute, so they migrate to every later cache version. If
/// their own format changes, give them a new extension.
pub const VECTORS_EXTENSION: &str = ".vectors";
/// The file that names the model of the vectors, and migrates with them.
pub const VECTORS_MARKER: &str = "semantic.marker";
/// The length of the checksum at the end of each file.
const CHECKSUM_BYTES: usize = 8;
/// A temporary file that is older than this was left by a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);
/// The longest wait for another process's build.
const MAX_BUILD_WAIT: Duration = Duration::from_secs(20);

/// One vault's folder in the cache.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// Immutable bytes, aligned to a page.
#[derive(Clone, Debug)]
pub struct Blob(Arc<Mapping>);

#[derive(Debug)]
struct Mapping {
    map: Mmap,
    /// The mapped file and its stamp at the time of mapping. `None` for an anonymous mapping.
    file: Option<(File, Stamp)>,
}

impl Cache {
    /// Opens the cache of the vault at `root`. Moves in the vectors from the caches of earlier versions, and deletes
    /// those caches.
    pub fn open_and_migrate(cache_dir: &Path, root: &Path) -> Self {
        let vault_hash = xxh3_64(root.as_os_str().as_encoded_bytes());
        let folder_of = |version: u32| cache_dir.join(format!("index-v{version}-{vault_hash:016x}"));
        let cache = Self { folder: folder_of(VERSION) };
        for earlier in (1..VERSION).rev().map(folder_of) {
            if earlier.is_dir() && cache.move_vectors_from(&earlier).is_ok() {
                let _ = fs::remove_dir_all(earlier);
            }
        }
        cache
    }

    /// Moves the vector files and their marker from `folder` into this cache. The marker moves last, so that no process
    /// finds it without its vectors and embeds the notes again.
    fn move_vectors_from(&self, folder: &Path) -> io::Result<()> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name();
            if name.to_string_lossy().ends_with(VECTORS_EXTENSION) {
                names.push(name);
            }
        }
        if !self.folder.join(VECTORS_MARKER).exists() {
            names.push(VECTORS_MARKER.into());
        }
        files::create_private_folder(&self.folder)?;
        for name in names {
            match fs::rename(folder.join(&name), self.folder.join(&name)) {
                // There was no marker, or another process has moved the file.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                moved => moved?,
            }
        }
        Ok(())
    }

    /// The cache's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The total size of the cache's files, in bytes.
    pub fn size(&self) -> u64 {
        self.entries().filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    /// The entries of the cache's folder. Empty if the folder cannot be read.
    fn entries(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten()
    }

    /// Maps the file called `name`. Returns `None` if it is missing or its checksum is wrong.
    pub fn open(&self, name: &str) -> Option<Blob> {
        let (file, _) = files::open_regular(&self.folder.join(name)).ok()?;
        let blob = Blob::map(file).ok()?;
        let (bytes, checksum) = blob.0.map.split_last_chunk::<CHECKSUM_BYTES>()?;
        if xxh3_64(bytes).to_le_bytes() == *checksum { Some(blob) } else { None }
    }

    /// Atomically writes `bytes` and their checksum as the file `name`, and maps it. If that fails, the returned blob
    /// is a copy in memory.
    pub fn store(&self, name: &str, bytes: &[u8]) -> Result<Blob> {
        // The file is not synced, because the checksum detects the damage of a power cut.
        let publish = || {
            files::create_private_folder(&self.folder)?;
            let mut file = tempfile::Builder::new().prefix("partial-").tempfile_in(&self.folder)?;
            file.write_all(bytes)?;
            file.write_all(&xxh3_64(bytes).to_le_bytes())?;
            Blob::map(file.persist(self.folder.join(name))?)
        };
        publish().or_else(|error| {
            tracing::warn!(%error, "the cache is not writable; holding the index in memory");
            Blob::private(bytes)
        })
    }

    /// The sorted names of the files that end in `extension`, with the extension removed.
    pub fn list(&self, extension: &str) -> Vec<String> {
        let names = self.entries().map(|entry| entry.file_name());
        let mut stems: Vec<_> =
            names.filter_map(|name| Some(name.to_str()?.strip_suffix(extension)?.to_owned())).collect();
        stems.sort();
        stems
    }

    /// Removes the files whose names satisfy `is_obsolete`, and those that a killed process left half written.
    pub fn remove_where(&self, is_obsolete: impl Fn(&str) -> bool) {
        for entry in self.entries() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_abandoned = name.starts_with("partial-") && files::age(&entry.path()) > ABANDONED_AFTER;
            if is_abandoned || is_obsolete(&name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Waits for the build lock, for at most a third of the remaining time. The lock only saves duplicate work, so on
    /// `None` the caller builds without it.
    pub fn wait_for_build_lock(&self, deadline: &Deadline) -> Option<FileLock> {
        files::create_private_folder(&self.folder).ok()?;
        let timeout = (deadline.remaining() / 3).min(MAX_BUILD_WAIT);
        FileLock::take(&self.folder.join("build.lock"), "index", timeout, deadline).ok()
    }

    /// Takes the lock of the background job `name` without waiting. Returns `Ok(None)` if another process holds it.
    pub fn try_lock_job(&self, name: &str) -> io::Result<Option<FileLock>> {
        files::create_private_folder(&self.folder)?;
        FileLock::try_take(&self.folder.join(format!("{name}.lock")))
    }
}

impl Blob {
    /// Copies `bytes` into an anonymous mapping that only this process has.
    pub fn private(bytes: &[u8]) -> Result<Self> {
        let copy = || {
            // The unused space for a checksum gives the mapping the layout of a cache file.
            let mut map = MmapMut::map_anon(bytes.len() + CHECKSUM_BYTES)?;
            map[..bytes.len()].copy_from_slice(bytes);
            map.make_read_only()
        };
        Ok(Self(Arc::new(Mapping { map: copy().cannot("hold the index in memory")?, file: None })))
    }

    /// Maps `file`, and records its stamp for [`Self::is_intact`].
    fn map(file: File) -> io::Result<Self> {
        let stamp = Stamp::from_metadata(&file.metadata()?);
        // SAFETY: we never write to a published file, and `is_intact` is asked before each use in
        // case someone else has.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(Self(Arc::new(Mapping { map, file: Some((file, stamp)) })))
    }

    /// Whether the blob is a file in the cache, which other processes can see.
    pub fn is_shared(&self) -> bool {
        self.0.file.is_some()
    }

    /// False if the blob's file was overwritten in place, after which reading the mapping could crash.
    pub fn is_intact(&self) -> bool {
        let Some((file, when_mapped)) = &self.0.file else { return true };
        let Ok(metadata) = file.metadata() else { return false };
        let now = Stamp::from_metadata(&metadata);
        now.size == when_mapped.size && now.modified == when_mapped.modified
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.map[..self.0.map.len().saturating_sub(CHECKSUM_BYTES)]
    }
}

/// A blob that holds an archived `T`, validated once.
pub struct Archive<T> {
    blob: Blob,
    archived_type: std::marker::PhantomData<fn() -> T>,
}

impl<T: rkyv::Archive> Archive<T> {
    /// Validates `blob` as an archived `T`, and returns `None` if it is not one.
    pub fn check(blob: Blob) -> Option<Self>
    where
        T::Archived:
            for<'a> rkyv::bytecheck::CheckBytes<rkyv::api::high::HighValidator<'a, rkyv::rancor::Failure>>,
    {
        rkyv::access::<T::Archived, rkyv::rancor::Failure>(&blob).ok()?;
        Some(Self { blob, archived_type: std::marker::PhantomData })
    }

    /// The blob that holds the archive.
    pub fn blob(&self) -> &Blob {
        &self.blob
    }
}

impl<T: rkyv::Archive> Deref for Archive<T> {
    type Target = T::Archived;

    fn deref(&self) -> &T::Archived {
        // SAFETY: `check` validated these bytes, which do not change.
        unsafe { rkyv::access_unchecked(&self.blob) }
    }
}
