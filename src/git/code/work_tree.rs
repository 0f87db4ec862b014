//! What tells one repository of code from another. Hooks ask on every event, so its files are read and no git is started.

use std::path::{Path, PathBuf};

use crate::git::libgit2::{git_dir_at, holds_home};
use crate::platform::files;

/// A checked-out repository.
pub struct WorkTree {
    /// Its folder.
    pub top: PathBuf,
    /// The folder of the repository that it is a linked worktree of; else `top`.
    pub main_top: PathBuf,
    git_dir: PathBuf,
    /// Holds what all worktrees of the repository share.
    common_dir: PathBuf,
}

impl WorkTree {
    /// Those that `folder` is in, from the inside out, as a submodule is in its parent.
    pub fn all_around(folder: &Path) -> impl Iterator<Item = Self> {
        folder.ancestors().filter_map(Self::at)
    }

    fn at(top: &Path) -> Option<Self> {
        let git_dir = git_dir_at(top)?;
        let linked_to = files::read_settings(&git_dir.join("commondir"))
            .and_then(|common| files::canonical(git_dir.join(common.trim())).ok());
        let main_top = match &linked_to {
            // A bare repository is often kept as `.bare`, beside its worktrees.
            Some(common) if common.file_name()?.as_encoded_bytes().starts_with(b".") => common.parent()?,
            Some(bare) => bare,
            None => top,
        };
        let main_top = main_top.to_owned();
        Some(Self {
            top: top.to_owned(),
            main_top,
            common_dir: linked_to.unwrap_or(git_dir.clone()),
            git_dir,
        })
    }

    /// Whether it holds the user's home folder, and so dotfiles rather than code.
    pub fn holds_home(&self) -> bool {
        holds_home(&self.top)
    }

    /// The URLs of its remotes, `origin`'s first.
    pub fn remotes(&self) -> Vec<String> {
        let mut urls = Vec::new();
        let Ok(config) = git2::Config::open(&self.common_dir.join("config")) else { return urls };
        let Ok(mut entries) = config.entries(None) else { return urls };
        while let Some(Ok(entry)) = entries.next() {
            let name = String::from_utf8_lossy(entry.name_bytes());
            if name.starts_with("remote.") && name.ends_with(".url") && entry.has_value() {
                let place = if name == "remote.origin.url" { 0 } else { urls.len() };
                urls.insert(place, String::from_utf8_lossy(entry.value_bytes()).into_owned());
            }
        }
        urls
    }

    /// The branch that is checked out, if one is.
    pub fn branch(&self) -> Option<String> {
        let head = files::read_settings(&self.git_dir.join("HEAD"))?;
        // A repository that keeps its references in a reftable has this stand-in there.
        let branch = head.trim().strip_prefix("ref: refs/heads/").filter(|branch| *branch != ".invalid")?;
        Some(branch.to_owned())
    }
}
