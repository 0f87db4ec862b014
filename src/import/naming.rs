//! Gives source files the stable names by which a repeated import recognizes them. A file in a repository has the same
//! name in every clone.

use std::path::{Path, PathBuf};

use crate::config;
use crate::git::WorkTree;
use crate::platform::files;
use crate::vault::file_name;

/// Names the files in one source folder, and the files that they link to.
pub(super) struct SourceNamer {
    folder: PathBuf,
    /// The repository that contains the folder, if any.
    repository: Option<SourceRepository>,
}

/// The git repository that source files are in.
struct SourceRepository {
    root: PathBuf,
    /// The path of its first remote, or else its location on this machine.
    name: String,
}

impl SourceNamer {
    /// The namer for the files in `folder`. It looks for an enclosing git repository.
    pub fn for_folder(folder: &Path) -> Self {
        // A home folder that is kept in git is no project's code.
        let home = files::canonical(config::home()).unwrap_or_default();
        let tree = WorkTree::all_containing(folder).next().filter(|tree| tree.root != home);
        let repository = tree.map(|tree| SourceRepository { name: tree.name(), root: tree.root });
        Self { folder: folder.to_owned(), repository }
    }

    /// The repository's root, which a link that starts with `/` is relative to.
    pub fn repository_root(&self) -> Option<&Path> {
        self.repository.as_ref().map(|repository| repository.root.as_path())
    }

    /// The stable name of `file`: the repository's name and the path in it, or else the file's path on this machine.
    pub fn name_of(&self, file: &Path) -> String {
        match &self.repository {
            Some(SourceRepository { root, name }) if file.starts_with(root) => {
                format!("{name}/{}", relative_path(root, file))
            }
            _ => config::with_tilde(file),
        }
    }

    /// The path that the copy of `file` should have under the import folder. It starts with the last part of the
    /// repository's name, or else with the source folder's name.
    pub fn short_name_of(&self, file: &Path) -> String {
        match &self.repository {
            Some(SourceRepository { root, name }) => {
                format!("{}/{}", file_name(name), relative_path(root, file))
            }
            None => relative_path(self.folder.parent().unwrap_or(&self.folder), file),
        }
    }

    /// Whether the stable `name` lies in the source folder, but no such file exists.
    pub fn is_deleted_file(&self, name: &str) -> bool {
        let folder_prefix = format!("{}/", self.name_of(&self.folder).trim_end_matches('/'));
        name.strip_prefix(&folder_prefix).is_some_and(|relative| !self.folder.join(relative).exists())
    }
}

/// `path` relative to its ancestor `folder`, with `/` as the separator.
fn relative_path(folder: &Path, path: &Path) -> String {
    files::with_slashes(path.strip_prefix(folder).unwrap_or(path))
}
