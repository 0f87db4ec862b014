//! Identifies a code repository by its root, remotes and branch, and tells which files it tracks or ignores. Hooks ask
//! on every event, so this reads git's files and starts no process.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::remote_name::RemoteName;
use crate::config;
use crate::git::libgit2::{git_dir_at, holds_home};
use crate::platform::files::{self, Stamp};

/// A larger index, of about 200,000 files, would take a hook too long and too much memory to load.
const MAX_INDEX_BYTES: u64 = 24 << 20;

/// A checked-out repository.
#[derive(Clone)]
pub struct WorkTree {
    /// The root folder of this work tree.
    pub root: PathBuf,
    /// For a linked worktree, the root of the main repository. Otherwise this work tree's own root.
    pub main_root: PathBuf,
    git_dir: PathBuf,
    /// The git directory that all worktrees of the repository share.
    common_dir: PathBuf,
}

/// Tells which files a work tree ignores. Its repository is opened when that is first asked.
pub struct IgnoreCheck<'a> {
    root: &'a Path,
    repository: OnceCell<Option<git2::Repository>>,
}

impl IgnoreCheck<'_> {
    /// Whether git's ignore rules match `path`, which is relative to the work tree's root. If the rules cannot be read,
    /// every file counts as ignored.
    pub fn is_ignored(&self, path: &str) -> bool {
        let repository = self.repository.get_or_init(|| git2::Repository::open(self.root).ok());
        repository.as_ref().is_none_or(|repository| repository.is_path_ignored(path).unwrap_or(true))
    }
}

impl WorkTree {
    /// The work trees that contain `folder`, innermost first: a submodule comes before its parent.
    pub fn all_containing(folder: &Path) -> impl Iterator<Item = Self> {
        folder.ancestors().filter_map(Self::open)
    }

    /// Opens the work tree whose root is `root`. `None` if that folder is not the root of one.
    fn open(root: &Path) -> Option<Self> {
        let git_dir = git_dir_at(root)?;
        // Only a linked worktree has a `commondir` file, which points to the main repository's git directory.
        let main_git_dir = files::read_settings(&git_dir.join("commondir"))
            .and_then(|relative| files::canonical(git_dir.join(relative.trim())).ok());
        let main_root = match &main_git_dir {
            // A hidden git directory, such as `.git` or a bare repository in `.bare`, lies inside the main root.
            Some(hidden) if hidden.file_name()?.as_encoded_bytes().starts_with(b".") => hidden.parent()?,
            Some(bare) => bare,
            None => root,
        };
        Some(Self {
            root: root.to_owned(),
            main_root: main_root.to_owned(),
            common_dir: main_git_dir.unwrap_or(git_dir.clone()),
            git_dir,
        })
    }

    /// The roots of the repository's main work tree and of its linked ones.
    pub fn roots_of_all_worktrees(&self) -> Vec<PathBuf> {
        let mut roots = vec![self.main_root.clone()];
        for linked in files::children(&self.common_dir.join("worktrees")) {
            // This file has the path of the `.git` file in the linked work tree.
            if let Some(git_file) = files::read_settings(&linked.join("gitdir")) {
                roots.extend(linked.join(git_file.trim()).parent().map(files::canonical_as_far_as_exists));
            }
        }
        roots
    }

    /// Whether the work tree contains the user's home folder, and so holds dotfiles rather than code.
    pub fn holds_home(&self) -> bool {
        holds_home(&self.root)
    }

    /// The stamp of git's index, which changes when a file is renamed, committed or checked out.
    pub fn index_stamp(&self) -> Option<Stamp> {
        std::fs::metadata(self.git_dir.join("index")).ok().as_ref().map(Stamp::from_metadata)
    }

    /// The sorted paths in git's index that are `wanted`. `None` if the index is too large, split or sparse.
    pub fn tracked_files(&self, wanted: impl Fn(&str) -> bool) -> Option<Vec<String>> {
        if self.index_stamp()?.size > MAX_INDEX_BYTES {
            return None;
        }
        let index = git2::Index::open(&self.git_dir.join("index")).ok()?;
        Some(
            index
                .iter()
                .filter_map(|entry| String::from_utf8(entry.path).ok())
                .filter(|path| wanted(path))
                .collect(),
        )
    }

    /// Whether the canonical `path` is in this work tree, and not in a repository that is nested in it.
    pub fn holds_directly(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
            && path
                .ancestors()
                .take_while(|folder| *folder != self.root)
                .all(|folder| !folder.join(".git").exists())
    }

    /// A check for the files that this work tree ignores.
    pub fn ignore_check(&self) -> IgnoreCheck<'_> {
        IgnoreCheck { root: &self.root, repository: OnceCell::new() }
    }

    /// A name for the repository that all its clones share: the path of the first remote, such as `acme/shop`. Without
    /// a remote, the name is the repository's folder on this machine.
    pub fn name(&self) -> String {
        match self.remotes().first() {
            Some(remote) => RemoteName::parse(remote).path().to_owned(),
            None => config::with_tilde(&self.main_root),
        }
    }

    /// The URLs of the repository's remotes, with `origin` first.
    pub fn remotes(&self) -> Vec<String> {
        let mut urls = Vec::new();
        let Ok(config) = git2::Config::open(&self.common_dir.join("config")) else { return urls };
        let Ok(mut entries) = config.entries(None) else { return urls };
        while let Some(Ok(entry)) = entries.next() {
            let name = String::from_utf8_lossy(entry.name_bytes());
            if name.starts_with("remote.") && name.ends_with(".url") && entry.has_value() {
                let position = if name == "remote.origin.url" { 0 } else { urls.len() };
                urls.insert(position, String::from_utf8_lossy(entry.value_bytes()).into_owned());
            }
        }
        urls
    }

    /// The short name of the checked-out branch. `None` if HEAD is detached, or if the HEAD file does not name the
    /// branch.
    pub fn branch(&self) -> Option<String> {
        let head = files::read_settings(&self.git_dir.join("HEAD"))?;
        // A repository that keeps its refs in a reftable has the placeholder `.invalid` in its HEAD file.
        let branch = head.trim().strip_prefix("ref: refs/heads/").filter(|branch| *branch != ".invalid")?;
        Some(branch.to_owned())
    }
}
