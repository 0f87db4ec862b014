//! Lists every file and folder of the vault by name, including the private ones.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::platform::files;
use crate::vault::path_text::join;

/// The sorted paths in a vault. Dot-files are skipped, and symbolic links are not followed.
#[derive(Default)]
pub struct FullListing {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// Whether a folder vanished during the listing, which may then lack that folder's new path.
    pub changed_while_listing: bool,
}

impl FullListing {
    /// Lists the vault at `root`, without what cannot be read, and records whether a folder vanished meanwhile.
    pub fn read(root: &Path) -> Self {
        let mut listing = Self::default();
        let mut folders_to_visit = vec![String::new()];
        while let Some(folder) = folders_to_visit.pop() {
            let entries = fs::read_dir(root.join(&folder));
            listing.changed_while_listing |= entries.as_ref().is_err_and(files::is_not_found);
            for entry in entries.into_iter().flatten().flatten() {
                // No tool can name a file whose name is not UTF-8.
                let Ok(name) = entry.file_name().into_string() else { continue };
                let Ok(kind) = entry.file_type() else { continue };
                if name.starts_with('.') {
                    continue;
                }
                let path = join(&folder, &name);
                if kind.is_dir() {
                    listing.folders.push(path.clone());
                    folders_to_visit.push(path);
                } else if kind.is_file() {
                    listing.files.push(path);
                }
            }
        }
        listing.files.sort_unstable();
        listing.folders.sort_unstable();
        listing
    }

    /// Whether the listing has a file or a folder at `path`.
    pub fn contains(&self, path: &str) -> bool {
        let is_in = |paths: &[String]| paths.binary_search_by(|listed| listed.as_str().cmp(path)).is_ok();
        is_in(&self.folders) || is_in(&self.files)
    }

    /// The sorted paths of the files that satisfy `predicate`.
    pub fn files_where(&self, predicate: impl Fn(&str) -> bool) -> Vec<String> {
        self.files.iter().filter(|path| predicate(path)).cloned().collect()
    }
}

/// Finds the paths of a listing by what a rename preserves: their [`files::identity`] and their size.
pub struct Identities<'a> {
    by_identity: HashMap<String, &'a str>,
    files_by_size: HashMap<u64, Vec<&'a str>>,
}

impl<'a> Identities<'a> {
    /// Indexes `listing`, at the cost of one `stat` for each path.
    pub fn read(root: &Path, listing: &'a FullListing) -> Self {
        let mut identities = Self { by_identity: HashMap::new(), files_by_size: HashMap::new() };
        for path in listing.folders.iter().chain(&listing.files) {
            let absolute = root.join(path);
            let Ok(metadata) = absolute.symlink_metadata() else { continue };
            if let Some(identity) = files::identity(&absolute) {
                identities.by_identity.insert(identity, path.as_str());
            }
            if metadata.is_file() {
                identities.files_by_size.entry(metadata.len()).or_default().push(path);
            }
        }
        identities
    }

    /// The path of the file or folder that has this [`files::identity`].
    pub fn path_of(&self, identity: &str) -> Option<&'a str> {
        self.by_identity.get(identity).copied()
    }

    /// The paths of the files that are exactly `size` bytes long.
    pub fn files_of_size(&self, size: u64) -> impl Iterator<Item = &'a str> {
        self.files_by_size.get(&size).into_iter().flatten().copied()
    }
}
