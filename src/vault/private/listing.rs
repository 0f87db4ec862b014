//! Lists every file and folder of the vault by name, the private ones too.

use std::fs;
use std::path::Path;

use crate::platform::files;

/// The paths in a vault, in order. Dot-files are left out, and symbolic links are not followed.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    /// Whether a folder went away while it was made, so that it may lack that folder's new path.
    pub is_disturbed: bool,
}

impl Listing {
    /// That of the vault at `root`.
    pub fn of(root: &Path) -> Self {
        let mut listing = Self::default();
        let mut unlisted = vec![String::new()];
        while let Some(folder) = unlisted.pop() {
            let entries = fs::read_dir(root.join(&folder));
            listing.is_disturbed |= entries.as_ref().is_err_and(files::is_absence);
            for entry in entries.into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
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
