//! A client's working folder, and the git repositories around it.

use std::path::{Path, PathBuf};

use crate::config;
use crate::git::{WorkTree, without_credentials};
use crate::platform::files::{canonical_as_far_as_exists, canonical_or_given, with_slashes};
use crate::text::citation::Citation;
use crate::workspace::Call;

/// A working folder, and the repositories around it.
pub struct WorkingFolder {
    pub(in crate::memory) folder: PathBuf,
    /// The work trees that contain the folder, innermost first.
    pub(super) trees: Vec<WorkTree>,
}

/// A file of the code that the client works on. Its relative paths are separated by `/`.
pub struct CodeFile {
    /// The root of the file's repository, or the working folder if there is no repository.
    pub root: PathBuf,
    /// The file's path relative to `root`.
    pub from_root: String,
    /// The file's path relative to the working folder, if it is inside that folder.
    pub from_working_folder: Option<String>,
}

impl CodeFile {
    /// Whether `citation` refers to this file. A citation normally starts at the repository's root. People also cite a
    /// bare file name, or a path from their part of a monorepo, and that counts unless the cited path exists at the root.
    pub fn is_covered_by(&self, citation: &Citation) -> bool {
        if citation.covers(&self.from_root) {
            return true;
        }
        let file_name = self.from_root.rsplit('/').next().unwrap_or_default();
        let matches_shorter_path = citation.covers(file_name)
            || self.from_working_folder.as_ref().is_some_and(|path| citation.covers(path));
        matches_shorter_path && !self.root.join(citation.base()).exists()
    }
}

impl WorkingFolder {
    /// The caller's working folder, or `None` if it is unknown or the vault cannot be opened.
    pub fn of_caller(call: &Call) -> Option<Self> {
        Some(Self::discover(Path::new(call.caller.folder.as_ref()?), call.view().ok()?.root()))
    }

    /// Finds the repositories around `folder`. Those rooted at `vault` or at the home folder hold no code, and are
    /// skipped.
    pub fn discover(folder: &Path, vault: &Path) -> Self {
        let folder = canonical_as_far_as_exists(folder);
        let home = canonical_or_given(&config::home());
        let trees = WorkTree::all_containing(&folder)
            .filter(|tree| tree.root != vault && tree.root != home)
            .collect();
        Self { folder, trees }
    }

    /// The innermost repository's work tree.
    pub fn work_tree(&self) -> Option<&WorkTree> {
        self.trees.first()
    }

    /// The branch that is checked out in the innermost repository.
    pub fn branch(&self) -> Option<String> {
        self.trees.first()?.branch()
    }

    /// Identifies the innermost repository: by its first remote's URL without credentials, or by its main worktree's
    /// folder if that remote is missing or a relative path.
    pub fn repository(&self) -> Option<String> {
        let tree = self.trees.first()?;
        match tree.remotes().first().filter(|url| !url.starts_with('.')) {
            Some(url) => Some(without_credentials(url)),
            None => tree.main_root.to_str().map(str::to_owned),
        }
    }

    /// The value for a context note's `repo` property that selects this folder: `repository` or `repository#subfolder`.
    /// `None` outside a repository.
    pub fn as_repo_property(&self) -> Option<String> {
        let repository = self.repository()?;
        let subfolder = with_slashes(self.relative_to(self.trees.first()?));
        Some(if subfolder.is_empty() { repository } else { format!("{repository}#{subfolder}") })
    }

    /// The locations of the file at `path`, which is absolute or relative to the working folder. There is one for each work
    /// tree that contains the file and belongs to a repository that the working folder is in, so from inside a submodule a
    /// file has two. If the working folder is in no repository, it serves as the root.
    pub fn locations_of(&self, path: &Path) -> Vec<CodeFile> {
        let joined = self.folder.join(path);
        let (Some(parent), Some(name)) = (joined.parent(), joined.file_name()) else { return Vec::new() };
        // Only the parent is canonicalized, since the file itself may be a link or have just been deleted.
        let parent = canonical_as_far_as_exists(parent);
        let file = parent.join(name);
        let roots = if self.trees.is_empty() {
            vec![self.folder.clone()]
        } else {
            WorkTree::all_containing(&parent)
                .filter(|tree| self.is_in_repository_of(tree))
                .map(|tree| tree.root)
                .collect()
        };
        let mut files = Vec::new();
        for root in roots {
            let Ok(from_root) = file.strip_prefix(&root).map(with_slashes) else { continue };
            let from_working_folder = file.strip_prefix(&self.folder).ok().map(with_slashes);
            files.push(CodeFile { root, from_root, from_working_folder });
        }
        files
    }

    /// Whether the working folder is in `tree`, or in another worktree of the same repository.
    pub(super) fn is_in_repository_of(&self, tree: &WorkTree) -> bool {
        self.trees.iter().any(|enclosing| enclosing.main_root == tree.main_root)
    }

    /// The working folder's path relative to the root of `tree`.
    pub(super) fn relative_to(&self, tree: &WorkTree) -> &Path {
        self.folder.strip_prefix(&tree.root).unwrap_or(Path::new(""))
    }
}

/// Whether `folder` is inside `start_folder`, or in any worktree of the repository that contains `start_folder`.
pub fn is_same_codebase(folder: &str, start_folder: &str) -> bool {
    let folder = canonical_or_given(Path::new(folder));
    let start_folder = canonical_or_given(Path::new(start_folder));
    if folder.starts_with(&start_folder) {
        return true;
    }
    let Some(start_tree) = WorkTree::all_containing(&start_folder).next() else { return false };
    WorkTree::all_containing(&folder).any(|tree| tree.main_root == start_tree.main_root)
}
