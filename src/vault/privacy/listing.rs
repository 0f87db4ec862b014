//! Lists every file and folder of the vault by name, the private ones too.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::platform::files;
use crate::vault::path_text::join;

/// The paths in a vault, in order. Dot-files are left out, and symbolic links are not followed.
#[derive(Default)]
pub struct FullListing {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// Whether a folder went away while it was made, so that it may lack that folder's new path.
    pub is_disturbed: bool,
}

impl FullListing {
    /// That of the vault at `root`.
    pub fn of(root: &Path) -> Self {
        let mut listing = Self::default();
        let mut unlisted = vec![String::new()];
        while let Some(folder) = unlisted.pop() {
            let entries = fs::read_dir(root.join(&folder));
            listing.is_disturbed |= entries.as_ref().is_err_and(files::is_absence);
            for entry in entries.into_iter().flatten().flatten() {
                // No tool can name a file whose name is not UTF-8.
                let Ok(name) = entry.file_name().into_string() else { continue };
                let path = join(&folder, &name);
                match entry.file_type() {
                    _ if name.starts_with('.') => {}
                    Ok(kind) if kind.is_dir() => {
                        listing.folders.push(path.clone());
                        unlisted.push(path);
                    }
                    Ok(kind) if kind.is_file() => listing.files.push(path),
                    _ => {}
                }
            }
        }
        listing.files.sort_unstable();
        listing.folders.sort_unstable();
        listing
    }

    /// Whether it has a file or a folder at `path`.
    pub fn has(&self, path: &str) -> bool {
        [&self.folders, &self.files]
            .iter()
            .any(|paths| paths.binary_search_by(|own| own.as_str().cmp(path)).is_ok())
    }

    /// The files for which `is_wanted` holds.
    pub fn files_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.files.iter().filter(|path| is_wanted(path)).cloned().collect()
    }
}

/// The paths of a listing by what a rename keeps of them. It takes a `stat` of each.
pub struct Identities<'a> {
    by_identity: HashMap<String, &'a str>,
    files_by_size: HashMap<u64, Vec<&'a str>>,
}

impl<'a> Identities<'a> {
    pub fn of(root: &Path, listing: &'a FullListing) -> Self {
        let mut identities = Self { by_identity: HashMap::new(), files_by_size: HashMap::new() };
        for path in listing.folders.iter().chain(&listing.files) {
            let Ok(metadata) = root.join(path).symlink_metadata() else { continue };
            identities
                .by_identity
                .extend(files::identity(&metadata).map(|identity| (identity, path.as_str())));
            if metadata.is_file() {
                identities.files_by_size.entry(metadata.len()).or_default().push(path);
            }
        }
        identities
    }

    pub fn path_of(&self, identity: &str) -> Option<&'a str> {
        self.by_identity.get(identity).copied()
    }

    pub fn files_of_size(&self, size: u64) -> impl Iterator<Item = &'a str> {
        self.files_by_size.get(&size).into_iter().flatten().copied()
    }
}
