//! The repository for whose use a digest is kept.

use std::path::{Path, PathBuf};

use crate::git::WorkTree;
use crate::memory::project::working_folder::WorkingFolder;
use crate::trackers::Digest;
use crate::workspace::Call;

/// A repository with all its worktrees, or a single folder that is in no repository.
pub struct Scope {
    /// The root of the worktree at hand, or the folder.
    pub root: PathBuf,
    /// What has been learnt there.
    pub(super) digest: Digest,
    tree: Option<WorkTree>,
    vault_root: PathBuf,
}

impl Scope {
    /// The scope of the caller's working folder. `None` if that is unknown, or the vault cannot be opened.
    pub fn of_caller(call: &Call) -> Option<Self> {
        Self::of_folder(call, &WorkingFolder::of_caller(call)?)
    }

    /// The scope of `working_folder`. `None` if the vault cannot be opened.
    pub(in crate::memory) fn of_folder(call: &Call, working_folder: &WorkingFolder) -> Option<Self> {
        let tree = working_folder.work_tree().cloned();
        let root = tree.as_ref().map_or(&working_folder.folder, |tree| &tree.root).clone();
        let digest = Digest::of_repository(
            &call.workspace.config,
            tree.as_ref().map_or(&root, |tree| &tree.main_root),
        );
        Some(Self { root, digest, tree, vault_root: call.view().ok()?.root().to_owned() })
    }

    /// The folders in or below which this scope's sessions start.
    pub(super) fn all_roots(&self) -> Vec<PathBuf> {
        self.tree.as_ref().map_or(vec![self.root.clone()], WorkTree::roots_of_all_worktrees)
    }

    /// The root of the worktree that `folder` is in. `None` if that folder is not in this scope.
    pub(super) fn root_around(&self, folder: &Path) -> Option<PathBuf> {
        // A relative path would be taken from this process's working folder.
        if !folder.is_absolute() {
            return None;
        }
        let found = WorkingFolder::discover(folder, &self.vault_root);
        match (found.work_tree(), &self.tree) {
            (Some(theirs), Some(ours)) if theirs.main_root == ours.main_root => Some(theirs.root.clone()),
            (None, None) if found.folder == self.root => Some(found.folder),
            _ => None,
        }
    }
}
