//! The record of a file or folder that private rules depend on, with what is needed to recognize it after a rename.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::git::blob_id_of;
use crate::platform::files::{self, Stamp};

/// How many of a folder's private files are sampled to recognize it by content.
pub const SAMPLE_SIZE: usize = 8;
const MAX_SAMPLED_BYTES: u64 = 1 << 20;

/// A private folder, a folder with private files, or a file that a rule names. This is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrackedPath {
    /// The current path, relative to the vault's root.
    pub path: String,
    /// The earlier paths. A rule for any of them applies to the current path too.
    pub former_paths: Vec<String>,
    pub is_folder: bool,
    /// The inode and the creation time, which a rename preserves.
    pub identity: Option<String>,
    /// Some of its private files, each as the suffix after `path` and the git blob id of its content. A checkout or a
    /// sync service renames a folder by making a new one, and only these stay the same.
    pub sample: Vec<(String, String)>,
    /// The length of a file, by which its copies are found.
    pub size: u64,
    /// When the path was found missing, in seconds since 1970. It may still return, as from a stash or the trash.
    pub lost_at: Option<i64>,
}

impl TrackedPath {
    /// Records the file or folder that is at `path`, with a sample of `private_files`, the private files in it.
    pub fn observe(root: &Path, path: &str, is_folder: bool, private_files: &[&str]) -> Self {
        let sample_entry = |file: &&str| {
            let suffix = suffix_under(file, path)?;
            let blob_id = sample_blob_id(&root.join(file))?;
            Some((suffix.to_owned(), blob_id))
        };
        let metadata = root.join(path).symlink_metadata().ok();
        Self {
            path: path.to_owned(),
            is_folder,
            identity: files::identity(&root.join(path)),
            size: metadata.map_or(0, |metadata| metadata.len()),
            sample: private_files.iter().filter_map(sample_entry).take(SAMPLE_SIZE).collect(),
            ..Self::default()
        }
    }

    /// Whether the file or folder is still at its path. Only a folder must have kept its identity, since an editor's
    /// save gives a file a new one.
    pub fn is_unmoved(&self, root: &Path) -> bool {
        let absolute = root.join(&self.path);
        absolute.symlink_metadata().is_ok()
            && (!self.is_folder || files::identity(&absolute) == self.identity)
    }

    /// Whether the first sampled file still exists. True if the sample is empty.
    pub fn has_first_sample(&self, root: &Path) -> bool {
        self.sample.first().is_none_or(|(suffix, _)| root.join(format!("{}{suffix}", self.path)).exists())
    }

    /// Whether at least half of the sampled files exist, unchanged, at the path `candidate`. False without a sample.
    pub fn has_copy_at(&self, root: &Path, candidate: &str) -> bool {
        let mut matching_files = 0;
        for (suffix, blob_id) in &self.sample {
            let file = root.join(format!("{candidate}{suffix}"));
            if sample_blob_id(&file).as_ref() == Some(blob_id) {
                matching_files += 1;
            }
        }
        !self.sample.is_empty() && 2 * matching_files >= self.sample.len()
    }

    /// Records a rename to `path`, and clears the mark as lost.
    pub fn move_to(&mut self, path: &str) {
        let former = std::mem::replace(&mut self.path, path.to_owned());
        self.add_former_path(former);
        self.lost_at = None;
    }

    /// Merges in another `record` of the same path. Its former paths are always added. Its identity, sample and size
    /// are taken only if `self` has neither an identity nor a sample.
    pub fn merge(&mut self, record: Self) {
        for former in record.former_paths {
            self.add_former_path(former);
        }
        // Both are missing if the path was renamed again before it could be observed, or if only git knew of it.
        if self.identity.is_none() && self.sample.is_empty() {
            self.identity = record.identity;
            self.sample = record.sample;
            self.size = record.size;
        }
    }

    /// Appends `former` to the former paths, which never hold a duplicate or the current path.
    fn add_former_path(&mut self, former: String) {
        self.former_paths.retain(|known| *known != former && *known != self.path);
        if former != self.path {
            self.former_paths.push(former);
        }
    }
}

/// The part of `path` after `ancestor`: empty if the two are equal, and starting with a slash if `path` lies inside
/// `ancestor`. `None` otherwise.
pub fn suffix_under<'a>(path: &'a str, ancestor: &str) -> Option<&'a str> {
    path.strip_prefix(ancestor).filter(|suffix| suffix.is_empty() || suffix.starts_with('/'))
}

/// The git blob id of `file`, or `None` if it is unfit for a sample: an empty file is like too many others, and a large
/// one takes too long to hash.
fn sample_blob_id(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || !(1..=MAX_SAMPLED_BYTES).contains(&metadata.len()) {
        return None;
    }
    blob_id_of(&fs::read(file).ok()?)
}

/// The stamps of the tracked paths when a call began. They detect a later rename, which the call's rules do not cover.
/// A path has no stamp if it had already moved.
#[derive(Clone, Debug, Default)]
pub struct TrackedPathStamps(Vec<(PathBuf, Option<Stamp>)>);

impl TrackedPathStamps {
    /// Takes the stamp of each of the `tracked_paths` that is not lost.
    pub(super) fn read(root: &Path, tracked_paths: &[TrackedPath]) -> Self {
        let mut stamps = Vec::new();
        for tracked in tracked_paths.iter().filter(|tracked| tracked.lost_at.is_none()) {
            let path = root.join(&tracked.path);
            let stamp = match path.symlink_metadata() {
                Ok(metadata) if tracked.is_unmoved(root) => Some(Stamp::from_metadata(&metadata)),
                _ => None,
            };
            stamps.push((path, stamp));
        }
        Self(stamps)
    }

    /// Fails if a tracked path has moved since the stamps were taken, because the call may have read private text.
    pub fn check(&self) -> Result<()> {
        if !self.0.iter().any(|(path, stamp)| has_moved(path, *stamp)) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Busy,
            "Folders in the vault were being renamed during the call.",
            "Try again.",
        ))
    }
}

/// Whether the file or folder at `path` has moved since it had the stamp `before`. True if the path or the stamp is
/// missing. Otherwise only a folder can count as moved, since every save changes a file's stamp.
fn has_moved(path: &Path, before: Option<Stamp>) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return true };
    let Some(before) = before else { return true };
    let now = Stamp::from_metadata(&metadata);
    // A rename there and back alters only the change time. A save in the folder alters the modification time too.
    let was_renamed_back = now.changed != before.changed && now.modified == before.modified;
    metadata.is_dir() && (now.inode != before.inode || was_renamed_back)
}
