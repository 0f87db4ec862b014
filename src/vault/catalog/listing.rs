//! Lists the files at some places in the vault, with their stamps.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::Path;

use rayon::prelude::*;

use crate::platform::files::Stamp;
use crate::platform::watch::Watcher;
use crate::vault::PrivateRules;
use crate::vault::ignored::{IgnoreRules, is_invisible};
use crate::vault::path_text::{is_note_name, is_searchable_name, join};

/// A file found on disk.
#[derive(Clone, Debug)]
pub struct ListedFile {
    pub path: String,
    pub stamp: Stamp,
    pub role: FileRole,
}

/// What a file is to the catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// A note, a canvas or a PDF to parse and search.
    Note,
    /// A note that the ignore rules hide; links may still name it.
    Hidden,
    /// Any file that `.hiveprivate` names. It is never read, except to keep its links working.
    Private,
    /// An attachment or a symbolic link, known by name only.
    Other,
}

/// Every file at or under `places`, in order. Symbolic links are not followed: what they lead to
/// is either listed by its real path or outside the vault.
pub fn list(
    root: &Path,
    places: &BTreeSet<String>,
    ignored: &IgnoreRules,
    private: &PrivateRules,
    watcher: Option<&dyn Watcher>,
) -> Vec<ListedFile> {
    let lister = Lister { root, ignored, private, watcher };
    let mut files = Vec::new();
    for place in places.iter().filter(|place| !place.split('/').any(is_invisible)) {
        // A late event can name a path whose folder has since become a link.
        let is_real = place
            .match_indices('/')
            .all(|(end, _)| root.join(&place[..end]).symlink_metadata().is_ok_and(|above| above.is_dir()));
        match root.join(place).symlink_metadata().ok().filter(|_| is_real) {
            Some(metadata) if metadata.is_dir() => files.extend(lister.folder(place)),
            Some(metadata) => files.push(lister.file(place.clone(), &metadata)),
            None => {}
        }
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    files
}

struct Lister<'a> {
    root: &'a Path,
    ignored: &'a IgnoreRules,
    private: &'a PrivateRules,
    watcher: Option<&'a dyn Watcher>,
}

impl Lister<'_> {
    fn folder(&self, folder: &str) -> Vec<ListedFile> {
        let absolute = self.root.join(folder);
        if let Some(watcher) = self.watcher {
            watcher.add(&absolute, folder);
        }
        let (mut files, mut subfolders) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(absolute).into_iter().flatten().flatten() {
            let Some(name) = entry.file_name().into_string().ok().filter(|name| !is_invisible(name)) else {
                continue;
            };
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                subfolders.push(join(folder, &name));
            } else if let Ok(metadata) = entry.metadata() {
                files.push(self.file(join(folder, &name), &metadata));
            }
        }
        files.par_extend(subfolders.par_iter().flat_map_iter(|subfolder| self.folder(subfolder)));
        files
    }

    fn file(&self, path: String, metadata: &Metadata) -> ListedFile {
        // A line break in a name would forge lines in every reply that prints it.
        let role = match metadata.is_file() && is_searchable_name(&path) && !path.contains(['\n', '\r']) {
            _ if self.private.covers(&path) => FileRole::Private,
            true if !self.ignored.covers(&path) => FileRole::Note,
            true if is_note_name(&path) => FileRole::Hidden,
            _ => FileRole::Other,
        };
        if let Some(watcher) = self.watcher.filter(|_| role == FileRole::Note) {
            watcher.add_file(&self.root.join(&path), &path, metadata);
        }
        ListedFile { path, stamp: Stamp::of(metadata), role }
    }
}
