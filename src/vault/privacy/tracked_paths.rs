//! A file or folder that private rules depend on, with what it takes to know it again under another name.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::git::blob_id_of;
use crate::platform::files::{self, Stamp};

/// So many of a folder's private files stand for it.
pub const SAMPLE_SIZE: usize = 8;
const MAX_SAMPLED_BYTES: u64 = 1 << 20;

/// A private folder, a folder with private files, or a file that a rule names. It is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrackedPath {
    /// From the vault's root.
    pub path: String,
    /// The paths that it had before. A rule for one of them holds for it.
    pub former_paths: Vec<String>,
    pub is_folder: bool,
    /// Its inode and time of birth, which a rename keeps.
    pub identity: Option<String>,
    /// Some private files in it: the path from the folder, and the id that git gives the content. A checkout or a sync
    /// service renames a folder by making a new one, and only these stay the same.
    pub sample: Vec<(String, String)>,
    /// The length of a file, by which its copies are found.
    pub size: u64,
    /// When it was found to be nowhere, in seconds since 1970. It may yet turn up, as from a stash or the trash.
    pub lost_at: Option<i64>,
}

impl TrackedPath {
    /// The one that is at `path` now, and holds these `private_files`.
    pub fn observe(root: &Path, path: &str, is_folder: bool, private_files: &[&str]) -> Self {
        let sampled = |file: &&str| Some((rest_under(file, path)?.to_owned(), content_id(&root.join(file))?));
        let metadata = root.join(path).symlink_metadata().ok();
        Self {
            path: path.to_owned(),
            is_folder,
            identity: metadata.as_ref().and_then(files::identity),
            size: metadata.map_or(0, |metadata| metadata.len()),
            sample: private_files.iter().filter_map(sampled).take(SAMPLE_SIZE).collect(),
            ..Self::default()
        }
    }

    /// Whether it is still at its path. An editor's save gives a file a new identity, so only a folder's counts.
    pub fn is_in_place(&self, root: &Path) -> bool {
        let Ok(metadata) = root.join(&self.path).symlink_metadata() else { return false };
        !self.is_folder || files::identity(&metadata) == self.identity
    }

    /// Whether the first file of its sample is still there.
    pub fn has_first_sample(&self, root: &Path) -> bool {
        self.sample.first().is_none_or(|(rest, _)| root.join(format!("{}{rest}", self.path)).exists())
    }

    /// Whether `folder` has at least half of its sample.
    pub fn has_copy_at(&self, root: &Path, folder: &str) -> bool {
        let is_there = |(rest, id): &&(String, String)| {
            content_id(&root.join(format!("{folder}{rest}"))).as_ref() == Some(id)
        };
        !self.sample.is_empty() && 2 * self.sample.iter().filter(is_there).count() >= self.sample.len()
    }

    /// Records that it is at `path` now.
    pub fn move_to(&mut self, path: &str) {
        let former = std::mem::replace(&mut self.path, path.to_owned());
        self.add_former_path(former);
        self.lost_at = None;
    }

    /// Adds what an `earlier` record of the same path knows.
    pub fn take_over_from(&mut self, earlier: Self) {
        for former in earlier.former_paths {
            self.add_former_path(former);
        }
        // It was renamed again before it could be observed, or only git knew of it.
        if self.identity.is_none() && self.sample.is_empty() {
            (self.identity, self.sample, self.size) = (earlier.identity, earlier.sample, earlier.size);
        }
    }

    fn add_former_path(&mut self, former: String) {
        self.former_paths.retain(|known| *known != former && *known != self.path);
        if former != self.path {
            self.former_paths.push(former);
        }
    }
}

/// What follows `place` in `path`, if that is the place or lies in it: nothing, or a slash and more.
pub fn rest_under<'a>(path: &'a str, place: &str) -> Option<&'a str> {
    path.strip_prefix(place).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// An empty file is like too many others, and a large one takes too long.
fn content_id(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || !(1..=MAX_SAMPLED_BYTES).contains(&metadata.len()) {
        return None;
    }
    blob_id_of(&fs::read(file).ok()?)
}

/// The private places as they were when a call began. Its rules do not know of a rename that comes later.
#[derive(Clone, Debug, Default)]
pub struct TrackedPathStamps(Vec<(PathBuf, Option<Stamp>)>);

impl TrackedPathStamps {
    pub(super) fn of(root: &Path, places: &[TrackedPath]) -> Self {
        let present = places.iter().filter(|place| place.lost_at.is_none());
        let stamped = |place: &TrackedPath| {
            let path = root.join(&place.path);
            let stamp = path.symlink_metadata().ok().map(|metadata| Stamp::of(&metadata));
            (path, stamp.filter(|_| place.is_in_place(root)))
        };
        Self(present.map(stamped).collect())
    }

    /// Fails if one of them has been renamed since, so that what was read meanwhile may be private.
    pub fn check(&self) -> Result<()> {
        let is_unmoved = |(path, then): &(PathBuf, Option<Stamp>)| {
            let (Ok(metadata), Some(then)) = (path.symlink_metadata(), then) else { return false };
            let now = Stamp::of(&metadata);
            // A rename there and back shows only in the time of change. A save in the folder alters both times.
            let was_renamed =
                now.inode != then.inode || (now.changed != then.changed && now.modified == then.modified);
            !(metadata.is_dir() && was_renamed)
        };
        if self.0.iter().all(is_unmoved) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Busy,
            "Folders in the vault were being renamed during the call.",
            "Try again.",
        ))
    }
}
