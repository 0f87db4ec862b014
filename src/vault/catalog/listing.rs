//! Lists the files under some paths of the vault, with their stamps, and applies the privacy and ignore rules.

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

/// How the catalog treats a file.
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

/// Lists every file at or under `paths`, sorted by path, and registers folders and notes with `watcher`. Symbolic links
/// are not followed: their target is either listed by its real path or outside the vault.
pub fn list(
    root: &Path,
    paths: &BTreeSet<String>,
    ignored: &IgnoreRules,
    private: &PrivateRules,
    watcher: Option<&dyn Watcher>,
) -> Vec<ListedFile> {
    let lister = Lister { root, ignored, private, watcher };
    let mut files = Vec::new();
    for path in paths {
        // A late event can name a path whose folder has since become a symbolic link.
        if path.split('/').any(is_invisible) || !has_only_real_ancestors(root, path) {
            continue;
        }
        let Ok(metadata) = root.join(path).symlink_metadata() else { continue };
        if metadata.is_dir() {
            files.extend(lister.list_folder(path));
        } else {
            files.push(lister.list_file(path.clone(), &metadata));
        }
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    files
}

/// Whether every ancestor of `path` below `root` is a folder, and not a symbolic link to one.
fn has_only_real_ancestors(root: &Path, path: &str) -> bool {
    let mut ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
    ancestors.all(|ancestor| root.join(ancestor).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()))
}

struct Lister<'a> {
    root: &'a Path,
    ignored: &'a IgnoreRules,
    private: &'a PrivateRules,
    watcher: Option<&'a dyn Watcher>,
}

impl Lister<'_> {
    /// Starts to watch `folder`, and lists its files at any depth. Subfolders are listed in parallel.
    fn list_folder(&self, folder: &str) -> Vec<ListedFile> {
        let absolute = self.root.join(folder);
        if let Some(watcher) = self.watcher {
            watcher.add(&absolute, folder);
        }
        let mut files = Vec::new();
        let mut subfolders = Vec::new();
        for entry in fs::read_dir(absolute).into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if is_invisible(&name) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                subfolders.push(join(folder, &name));
            } else if let Ok(metadata) = entry.metadata() {
                files.push(self.list_file(join(folder, &name), &metadata));
            }
        }
        files.par_extend(subfolders.par_iter().flat_map_iter(|subfolder| self.list_folder(subfolder)));
        files
    }

    /// Describes the file at `path`, and registers it with the watcher if it is to be parsed.
    fn list_file(&self, path: String, metadata: &Metadata) -> ListedFile {
        let role = self.role_of(&path, metadata);
        if role == FileRole::Note
            && let Some(watcher) = self.watcher
        {
            watcher.add_file(&self.root.join(&path), &path, metadata);
        }
        ListedFile { path, stamp: Stamp::from_metadata(metadata), role }
    }

    /// Classifies the file at `path`. Privacy takes precedence over everything else.
    fn role_of(&self, path: &str, metadata: &Metadata) -> FileRole {
        if self.private.covers(path) {
            return FileRole::Private;
        }
        // A line break in a name would forge lines in every reply that prints it.
        let is_searchable = metadata.is_file() && is_searchable_name(path) && !path.contains(['\n', '\r']);
        if !is_searchable {
            return FileRole::Other;
        }
        if !self.ignored.covers(path) {
            return FileRole::Note;
        }
        if is_note_name(path) { FileRole::Hidden } else { FileRole::Other }
    }
}
