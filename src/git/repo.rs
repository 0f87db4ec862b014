//! Finds the vault's repository, and reads its state from the git directory without running git.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::libgit2::{Libgit2Handle, Libgit2Slot, git_dir_at, holds_home};
use crate::error::{Error, ErrorKind, Result};

/// The repository that contains the vault. Paths passed to its methods are relative to the vault's root.
#[derive(Clone, Debug)]
pub struct Repo {
    pub(super) vault: PathBuf,
    pub(super) git_dir: PathBuf,
    /// The vault's path in the work tree, with a final `/`. Empty if the vault is the root.
    pub(super) prefix: String,
    libgit2_slot: Libgit2Slot,
    /// The value of `core.ignorecase`, read on first use.
    pub(super) ignores_case: OnceLock<bool>,
}

impl Repo {
    /// Finds the repository that contains `vault`, if there is one.
    pub fn discover(vault: &Path) -> Option<Self> {
        // If the vault's own repository is damaged, its notes must not go into an enclosing one.
        let folders_to_try = if vault.join(".git").exists() { 1 } else { usize::MAX };
        let (root, git_dir) =
            vault.ancestors().take(folders_to_try).find_map(|folder| Some((folder, git_dir_at(folder)?)))?;
        let repo = Self {
            vault: vault.to_owned(),
            git_dir,
            prefix: folder_prefix(root, vault)?,
            libgit2_slot: Libgit2Slot::default(),
            ignores_case: OnceLock::new(),
        };
        // A repository that contains the home folder is for dotfiles, and is often public. It is used only if the owner
        // has already committed something in the vault's folder.
        if root != vault && holds_home(root) && repo.head_lacks_vault() {
            return None;
        }
        Some(repo)
    }

    /// Whether HEAD has nothing in the vault's folder, which is also the case before the first commit. If libgit2
    /// cannot open the repository, the folder is assumed to be committed.
    fn head_lacks_vault(&self) -> bool {
        let Some(libgit2) = self.libgit2() else { return false };
        let tree = libgit2.head().and_then(|head| head.peel_to_tree());
        !tree.is_ok_and(|tree| tree.get_path(Path::new(&self.prefix)).is_ok())
    }

    /// The git directory of this work tree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The vault's path in the work tree, with a final `/`. Empty if the vault is the root.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The root folder of the work tree, which is the vault or a folder above it.
    pub(super) fn work_tree_root(&self) -> &Path {
        self.vault.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.vault)
    }

    /// The name of the git operation in progress, such as "merge", if any. Nothing may be committed during one.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let marker_files = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        marker_files
            .into_iter()
            .find(|(file, _)| self.git_dir.join(file).exists())
            .map(|(_, operation)| operation)
    }

    /// Whether HEAD is detached outside any git operation, so that a checkout would leave new commits behind.
    pub fn is_detached(&self) -> bool {
        self.unfinished_operation().is_none() && self.branch_ref().is_none()
    }

    /// Appends `patterns` to `info/exclude`, so that git ignores them in this clone only.
    pub fn exclude(&self, patterns: &str) -> std::io::Result<()> {
        let info_dir = match self.libgit2() {
            Some(libgit2) => libgit2.commondir().join("info"),
            None => self.git_dir.join("info"),
        };
        std::fs::create_dir_all(&info_dir)?;
        let mut file = std::fs::File::options().create(true).append(true).open(info_dir.join("exclude"))?;
        write!(file, "\n{patterns}")
    }

    /// The path of git's own `index.lock`.
    pub fn index_lock(&self) -> PathBuf {
        self.git_dir.join("index.lock")
    }

    /// The paths of the lock files that git takes for a commit: those of HEAD, the current branch and the index.
    pub fn git_lock_files(&self) -> Vec<PathBuf> {
        let mut lock_files = vec![self.git_dir.join("HEAD.lock")];
        if let Some(branch) = self.branch_ref() {
            lock_files.push(self.git_dir.join(format!("{branch}.lock")));
        }
        lock_files.push(self.index_lock());
        lock_files
    }

    /// Fails if a commit is impossible now, because a git operation is in progress or the index is locked.
    pub fn check_ready(&self) -> Result<()> {
        if let Some(operation) = self.unfinished_operation() {
            return Err(Error::refused(
                format!("A git {operation} is in progress."),
                "Ask the user to finish or abort it.",
            ));
        }
        if self.index_lock().exists() {
            return Err(Error::new(
                ErrorKind::Busy,
                "Another program holds git's index.lock.",
                "If no git is running, ask the user to delete it.",
            ));
        }
        Ok(())
    }

    /// Whether a folder above `path`, inside the vault, is a repository of its own.
    pub fn is_in_nested_repository(&self, path: &str) -> bool {
        path.match_indices('/').any(|(end, _)| git_dir_at(&self.vault.join(&path[..end])).is_some())
    }

    /// Borrows libgit2's handle on the repository. `None` if libgit2 cannot open it.
    pub(super) fn libgit2(&self) -> Option<Libgit2Handle<'_>> {
        self.libgit2_slot.take_or_open(&self.git_dir)
    }

    /// The ref that HEAD points to, such as `refs/heads/main`. `None` if HEAD is detached or unreadable.
    pub(super) fn branch_ref(&self) -> Option<String> {
        let head = crate::platform::files::read_settings(&self.git_dir.join("HEAD"))?;
        head.trim().strip_prefix("ref: ").map(str::to_owned)
    }
}

/// The path of `folder` relative to `root`, with a `/` after each part. `None` if `folder` is outside `root`.
pub(super) fn folder_prefix(root: &Path, folder: &Path) -> Option<String> {
    let relative = folder.strip_prefix(root).ok()?;
    Some(relative.iter().map(|part| format!("{}/", part.to_string_lossy())).collect())
}
