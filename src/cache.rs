//! The disposable cache: immutable, checksummed files that every process maps.
//!
//! Nothing here fails a call. A file that is missing or damaged is absent, and one that cannot be
//! written lives in this process's memory.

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

/// Raise it when a parser, the analyzer or what is stored of them changes. Notes are then parsed again.
const VERSION: u32 = 4;
/// Vectors take minutes to make, so every later cache takes them over. If their own format changes,
/// give them a new extension.
pub const VECTORS_EXTENSION: &str = ".vectors";
/// Names the model of the vectors, and is taken over with them.
pub const VECTORS_MARKER: &str = "semantic.marker";
const CHECKSUM: usize = 8;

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
    file: Option<(File, Stamp)>,
}

impl Cache {
    /// The cache of the vault at `root`. It takes over from the caches that earlier versions left.
    pub fn take_over(cache_dir: &Path, root: &Path) -> Self {
        let vault = xxh3_64(root.as_os_str().as_encoded_bytes());
        let folder_of = |version: u32| cache_dir.join(format!("index-v{version}-{vault:016x}"));
        let cache = Self { folder: folder_of(VERSION) };
        for earlier in (1..VERSION).rev().map(folder_of) {
            if earlier.is_dir() && cache.move_vectors_from(&earlier).is_ok() {
                let _ = fs::remove_dir_all(earlier);
            }
        }
        cache
    }

    /// The marker moves last, so that nobody finds it without its vectors and embeds the notes again.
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

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// How many bytes it holds.
    pub fn size(&self) -> u64 {
        fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    /// The file called `name`, if it is whole.
    pub fn open(&self, name: &str) -> Option<Blob> {
        let (file, _) = files::open_regular(&self.folder.join(name)).ok()?;
        let blob = Blob::map(file).ok()?;
        let (bytes, checksum) = blob.0.map.split_last_chunk::<CHECKSUM>()?;
        (xxh3_64(bytes).to_le_bytes() == *checksum).then_some(blob)
    }

    /// Publishes `bytes` as `name`, or keeps them in memory if that fails.
    pub fn store(&self, name: &str, bytes: &[u8]) -> Result<Blob> {
        // No fsync: the checksum catches what a power cut leaves.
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

    /// The names of the files that end in `extension`, without it, in order.
    pub fn list(&self, extension: &str) -> Vec<String> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut stems: Vec<_> =
            names.filter_map(|name| Some(name.to_str()?.strip_suffix(extension)?.to_owned())).collect();
        stems.sort();
        stems
    }

    /// Removes the files that `is_dead` names, and those that a killed process left half written.
    pub fn remove(&self, is_dead: impl Fn(&str) -> bool) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let abandoned =
                name.starts_with("partial-") && files::age(&entry.path()) > Duration::from_secs(600);
            if abandoned || is_dead(&name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Waits for the turn to build. The lock only saves double work, so without it the caller goes on.
    pub fn wait_for_turn(&self, deadline: &Deadline) -> Option<FileLock> {
        files::create_private_folder(&self.folder).ok()?;
        let patience = (deadline.remaining() / 3).min(Duration::from_secs(20));
        FileLock::take(&self.folder.join("build.lock"), "index", patience, deadline).ok()
    }

    /// The lock for the background job `name`: `Ok(None)` if another process is at it.
    pub fn try_turn(&self, name: &str) -> io::Result<Option<FileLock>> {
        files::create_private_folder(&self.folder)?;
        FileLock::try_take(&self.folder.join(format!("{name}.lock")))
    }
}

impl Blob {
    /// A copy of `bytes` that only this process has.
    pub fn private(bytes: &[u8]) -> Result<Self> {
        let copy = || {
            let mut map = MmapMut::map_anon(bytes.len() + CHECKSUM)?;
            map[..bytes.len()].copy_from_slice(bytes);
            map.make_read_only()
        };
        Ok(Self(Arc::new(Mapping { map: copy().cannot("hold the index in memory")?, file: None })))
    }

    fn map(file: File) -> io::Result<Self> {
        let stamp = Stamp::of(&file.metadata()?);
        // SAFETY: we never write to a published file, and `is_intact` is asked before each use in
        // case someone else has.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(Self(Arc::new(Mapping { map, file: Some((file, stamp)) })))
    }

    /// Whether other processes can see it.
    pub fn is_shared(&self) -> bool {
        self.0.file.is_some()
    }

    /// False if its file was overwritten in place, after which reading the mapping could crash.
    pub fn is_intact(&self) -> bool {
        self.0.file.as_ref().is_none_or(|(file, then)| {
            file.metadata()
                .map(|metadata| Stamp::of(&metadata))
                .is_ok_and(|now| (now.size, now.modified) == (then.size, then.modified))
        })
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.map[..self.0.map.len().saturating_sub(CHECKSUM)]
    }
}

/// A blob that holds an archived `T`, checked once.
pub struct Archive<T> {
    blob: Blob,
    holds: std::marker::PhantomData<fn() -> T>,
}

impl<T: rkyv::Archive> Archive<T> {
    /// The archive in `blob`, if that is what it holds.
    pub fn check(blob: Blob) -> Option<Self>
    where
        T::Archived:
            for<'a> rkyv::bytecheck::CheckBytes<rkyv::api::high::HighValidator<'a, rkyv::rancor::Failure>>,
    {
        rkyv::access::<T::Archived, rkyv::rancor::Failure>(&blob).ok()?;
        Some(Self { blob, holds: std::marker::PhantomData })
    }

    /// The bytes underneath.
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
