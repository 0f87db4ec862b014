//! Finds the repository, and tells what its own folder shows without running git.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::libgit2::{Libgit2Handle, Libgit2Slot, git_dir_at, holds_home};
use crate::error::{Error, ErrorKind, Result};

/// A repository, seen from the vault inside it. Paths given to it count from the vault's root.
#[derive(Clone, Debug)]
pub struct Repo {
    pub(super) vault: PathBuf,
    pub(super) git_dir: PathBuf,
    /// The vault's place in the work tree, with a final `/`; empty at the top.
    pub(super) prefix: String,
    idle_library: Libgit2Slot,
    pub(super) ignores_case: OnceLock<bool>,
}

impl Repo {
    /// The repository that the vault is in, if any.
    pub fn discover(vault: &Path) -> Option<Self> {
        // If the vault's own repository is damaged, its notes must not go into one around it.
        let candidates = if vault.join(".git").exists() { 1 } else { usize::MAX };
        let (top, git_dir) =
            vault.ancestors().take(candidates).find_map(|top| Some((top, git_dir_at(top)?)))?;
        let prefix =
            vault.strip_prefix(top).ok()?.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        let repo = Self {
            vault: vault.to_owned(),
            git_dir,
            prefix,
            idle_library: Libgit2Slot::default(),
            ignores_case: OnceLock::new(),
        };
        // Notes go into a repository of dotfiles only if the owner has put some there.
        let is_only_nearby = top != vault && holds_home(top) && repo.lacks_vault();
        (!is_only_nearby).then_some(repo)
    }

    /// Whether the current commit is known to have nothing in the vault's folder.
    fn lacks_vault(&self) -> bool {
        let Some(library) = self.library() else { return false };
        let tree = library.head().and_then(|head| head.peel_to_tree());
        !tree.is_ok_and(|tree| tree.get_path(Path::new(&self.prefix)).is_ok())
    }

    /// The git folder of this work tree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The vault's place in the work tree; empty when it is the whole of it.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The top of the work tree.
    pub(super) fn top(&self) -> &Path {
        self.vault.ancestors().nth(self.prefix.matches('/').count()).unwrap_or(&self.vault)
    }

    /// The operation that the user is in the middle of, during which nothing may be committed.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        marks.into_iter().find(|(mark, _)| self.git_dir.join(mark).exists()).map(|(_, operation)| operation)
    }

    /// Whether commits go on no branch, where a checkout would leave them behind.
    pub fn is_detached(&self) -> bool {
        self.unfinished_operation().is_none() && self.branch_reference().is_none()
    }

    /// Has git ignore `patterns` in this clone alone.
    pub fn exclude(&self, patterns: &str) -> std::io::Result<()> {
        let folder =
            self.library().map_or(self.git_dir.clone(), |library| library.commondir().into()).join("info");
        std::fs::create_dir_all(&folder)?;
        let mut file = std::fs::File::options().create(true).append(true).open(folder.join("exclude"))?;
        write!(file, "\n{patterns}")
    }

    /// Git's own lock on the index.
    pub fn index_lock(&self) -> PathBuf {
        self.git_dir.join("index.lock")
    }

    /// Every lock of git's that a commit needs.
    pub fn commit_locks(&self) -> Vec<PathBuf> {
        let references = ["HEAD".to_owned()].into_iter().chain(self.branch_reference());
        references.map(|name| self.git_dir.join(format!("{name}.lock"))).chain([self.index_lock()]).collect()
    }

    /// Fails while the user's own git work stands in the way.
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

    /// libgit2's handle; `None` for a repository that it cannot open.
    pub(super) fn library(&self) -> Option<Libgit2Handle<'_>> {
        self.idle_library.take_or_open(&self.git_dir)
    }

    pub(super) fn branch_reference(&self) -> Option<String> {
        let head = crate::platform::files::read_settings(&self.git_dir.join("HEAD"))?;
        head.trim().strip_prefix("ref: ").map(str::to_owned)
    }
}
