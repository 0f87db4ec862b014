//! Caches values that are derived from a few notes, such as their lessons. A hook's process is too short-lived to parse
//! those notes for every event, or to wait for the catalog.

use std::fs;
use std::hash::{Hash, Hasher};
use std::time::{Duration, SystemTime};

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::Failure;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use xxhash_rust::xxh3::Xxh3;

use super::path::NotePath;
use super::privacy::PrivateRules;
use crate::cache::Cache;
use crate::platform::files::{self, Stamp};

const EXTENSION: &str = ".derived";
/// A value that has not been stored again for this long is removed, since its notes may be gone.
const MAX_AGE: Duration = Duration::from_secs(30 * 86_400);

/// A value that can be stored in the cache.
pub trait Cacheable: Sized {
    /// The value's stored form.
    fn to_bytes(&self) -> Option<AlignedVec>;
    /// The value that `bytes` hold, or `None` if they hold none of this type.
    fn from_bytes(bytes: &[u8]) -> Option<Self>;
}

impl<T> Cacheable for T
where
    T: rkyv::Archive + for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>,
    T::Archived:
        for<'a> CheckBytes<HighValidator<'a, Failure>> + rkyv::Deserialize<T, HighDeserializer<Failure>>,
{
    fn to_bytes(&self) -> Option<AlignedVec> {
        rkyv::to_bytes(self).ok()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        rkyv::from_bytes(bytes).ok()
    }
}

/// The derived values in a vault's cache. A file's name starts with the privacy rules' fingerprint, since a value may
/// hold titles from a note that later rules hide.
pub struct DerivedValues<'a> {
    cache: &'a Cache,
    name_prefix: String,
}

impl<'a> DerivedValues<'a> {
    /// The values in `cache` that were derived under these privacy `rules`.
    pub fn new(cache: &'a Cache, rules: &PrivateRules) -> Self {
        Self { cache, name_prefix: format!("{:016x}-", rules.fingerprint()) }
    }

    /// The value called `name`, if it was stored for this `version` of what it is derived from.
    pub fn load<T: Cacheable>(&self, name: &impl Hash, version: u64) -> Option<T> {
        let blob = self.cache.open(&self.file_name(name))?;
        // `store` appends the version to the value's bytes.
        T::from_bytes(blob.strip_suffix(&version.to_le_bytes())?)
    }

    /// Stores `value` in place of any other version of the value called `name`.
    pub fn store(&self, name: &impl Hash, version: u64, value: &impl Cacheable) {
        let Some(mut bytes) = value.to_bytes() else { return };
        bytes.extend_from_slice(&version.to_le_bytes());
        // The cache logs a failure, and the value is then computed again next time.
        let _ = self.cache.store(&self.file_name(name), &bytes);
        self.remove_outdated();
    }

    /// Removes the values that are old, or were derived under other privacy rules.
    pub fn remove_outdated(&self) {
        self.cache.remove_where(|file| {
            file.ends_with(EXTENSION)
                && (!file.starts_with(&self.name_prefix)
                    || files::age(&self.cache.folder().join(file)) > MAX_AGE)
        });
    }

    /// Removes every value if the set of private files has changed since the last call, because a value may come from a
    /// note that has since moved into a private folder.
    pub fn remove_if_private_files_differ(&self, private_stamps: &[Stamp]) {
        const NAME: &str = "private files";
        let mut inodes: Vec<_> = private_stamps.iter().map(|stamp| stamp.inode).collect();
        inodes.sort_unstable();
        // A marker value, whose version is the hash of the inodes, remembers the set from the last call.
        if self.load::<bool>(&NAME, hash_of(&inodes)).is_none() {
            self.remove_all();
            self.store(&NAME, hash_of(&inodes), &true);
        }
    }

    /// Removes every value.
    pub fn remove_all(&self) {
        self.cache.remove_where(|file| file.ends_with(EXTENSION));
    }

    fn file_name(&self, name: &impl Hash) -> String {
        format!("{}{:016x}{EXTENSION}", self.name_prefix, hash_of(name))
    }
}

/// A number that changes whenever one of `notes` does. `None` if one of them has changed so recently that a further
/// edit could leave its stamp as it is.
pub fn version_of(notes: &[NotePath]) -> Option<u64> {
    let now = SystemTime::now();
    let mut stamps = Vec::new();
    for note in notes {
        let stamp = fs::metadata(note.absolute()).map(|metadata| Stamp::from_metadata(&metadata)).ok();
        if stamp.is_some_and(|stamp| !stamp.is_settled(now)) {
            return None;
        }
        stamps.push((note.as_str(), note.is_private(), stamp));
    }
    Some(hash_of(&stamps))
}

/// The hash of `value`, which is the same in every process of one build.
pub fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.finish()
}
