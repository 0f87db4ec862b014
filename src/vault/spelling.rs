//! Lists folders to find how a typed name is spelt on disk, since names match across case and Unicode form.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::platform::files::Stamp;
use crate::text::fold_name;

/// The entries of one folder, sorted by their keys.
#[derive(Debug)]
pub(super) struct Listing(Vec<ListedName>);

#[derive(Debug)]
struct ListedName {
    /// The name's [`loose_key`].
    key: String,
    name: String,
    /// False for a symbolic link to a folder.
    is_folder: bool,
}

impl Listing {
    /// The names that equal `name` apart from case, Unicode form and outer spaces.
    pub fn names_like(&self, name: &str) -> impl Iterator<Item = &String> {
        let key = loose_key(name);
        let first = self.0.partition_point(|entry| entry.key < key);
        self.0[first..].iter().take_while(move |entry| entry.key == key).map(|entry| &entry.name)
    }

    /// The names of the subfolders.
    pub fn folder_names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|entry| entry.is_folder).map(|entry| entry.name.as_str())
    }
}

/// The folders that one call has listed, each with its stamp at that time. Without this cache, a change to every note
/// of a folder would list the folder once for each note.
#[derive(Debug, Default)]
pub(super) struct FolderListings(Mutex<HashMap<PathBuf, (Stamp, Arc<Listing>)>>);

impl FolderListings {
    /// The spelling that `folder` has on disk for the name `typed`: the exact name, else the name in another Unicode
    /// form, else the only name that differs in case or outer spaces. Returns `typed` if nothing matches, and fails if
    /// it is ambiguous.
    pub fn name_on_disk(&self, folder: &Path, typed: &str) -> Result<String> {
        let exists = |name: &str| folder.join(name).symlink_metadata().is_ok();
        // If another spelling opens too, the disk may ignore case or Unicode form. The folder must then be listed to
        // find the stored spelling, which is the one that git uses.
        if exists(typed) && !other_spellings(typed).iter().any(|spelling| exists(spelling)) {
            return Ok(typed.to_owned());
        }
        let mut candidates = self.similar_names_in(folder, typed);
        let exact_index = candidates.iter().position(|name| name == typed);
        let best_index =
            exact_index.or_else(|| candidates.iter().position(|name| name.nfc().eq(typed.nfc())));
        if let Some(index) = best_index {
            return Ok(candidates.swap_remove(index));
        }
        if candidates.len() > 1 {
            return Err(Error::refused(
                format!("Ambiguous: '{typed}' could be {}.", candidates.join(" or ")),
                "Give its exact case.",
            ));
        }
        Ok(candidates.pop().unwrap_or_else(|| typed.to_owned()))
    }

    /// The names in `folder` that equal `typed` once folded, or if there are none, once folded and trimmed.
    fn similar_names_in(&self, folder: &Path, typed: &str) -> Vec<String> {
        let Some(listing) = self.listing(folder) else { return Vec::new() };
        let mut similar: Vec<_> = listing.names_like(typed).cloned().collect();
        let folded = fold_name(typed);
        if similar.iter().any(|name| fold_name(name) == folded) {
            similar.retain(|name| fold_name(name) == folded);
        }
        similar
    }

    /// The current names in `folder`. `None` if it cannot be listed.
    pub fn listing(&self, folder: &Path) -> Option<Arc<Listing>> {
        let now = SystemTime::now();
        let stamp = Stamp::from_metadata(&folder.metadata().ok()?);
        if let Some((listed_stamp, listing)) = self.0.lock().get(folder)
            && *listed_stamp == stamp
        {
            return Some(listing.clone());
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder).ok()?.flatten() {
            if let Ok(name) = entry.file_name().into_string() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                entries.push(ListedName { key: loose_key(&name), name, is_folder });
            }
        }
        entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        let listing = Arc::new(Listing(entries));
        if stamp.is_settled(now) {
            self.0.lock().insert(folder.to_owned(), (stamp, listing.clone()));
        }
        Some(listing)
    }
}

/// `name` folded and trimmed. A space at the edge of a name is lost when a reply's path is typed again.
fn loose_key(name: &str) -> String {
    fold_name(name.trim())
}

/// Variants of `name` in other cases and Unicode forms, which open the same file only on a disk that ignores those.
fn other_spellings(name: &str) -> Vec<String> {
    let mut spellings =
        vec![name.to_ascii_uppercase(), name.to_lowercase(), name.nfc().collect(), name.nfd().collect()];
    if !name.is_ascii() {
        spellings.push(name.to_uppercase());
    }
    spellings.retain(|spelling| spelling != name);
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_listed_once_until_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("First.md"), "").unwrap();
        while !Stamp::from_metadata(&folder.metadata().unwrap()).is_settled(SystemTime::now()) {
            std::thread::yield_now();
        }
        let listings = FolderListings::default();
        assert!(Arc::ptr_eq(&listings.listing(folder).unwrap(), &listings.listing(folder).unwrap()));
        assert_eq!(listings.name_on_disk(folder, "first.md").unwrap(), "First.md");

        fs::write(folder.join("Second.md"), "").unwrap();
        assert_eq!(listings.name_on_disk(folder, "second.md").unwrap(), "Second.md");
    }
}
