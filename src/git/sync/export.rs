//! Lists the files that differ between two commits, exports them as a checkout would write them, and advances the
//! branch.

use std::fs;
use std::path::PathBuf;

use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::git::commit::excluded::SUBMODULE_MODE;
use crate::git::{CommitId, CommitLock, Repo};

/// A file that differs between two commits.
pub struct FileDifference {
    /// The file's path, relative to the repository's root.
    pub path: String,
    /// Whether the older commit lacks the file.
    pub added: bool,
    /// Whether the newer commit lacks the file.
    pub deleted: bool,
    /// Whether both commits have the file with the same mode.
    pub same_mode: bool,
    /// Whether the path is a submodule, which is a folder on disk and has no bytes to export.
    pub is_submodule: bool,
}

/// Some files of one commit, in a temporary folder that is removed on drop.
pub struct Export {
    folder: PathBuf,
}

impl Export {
    /// The location of the exported copy of `path`. It exists only if `path` was exported.
    pub fn file(&self, path: &str) -> PathBuf {
        self.folder.join("files").join(path)
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Repo {
    /// The files that differ between the commits `old` and `new`. `None` stands for the empty tree.
    pub fn differences(
        &self,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
        deadline: &Deadline,
    ) -> Result<Vec<FileDifference>> {
        let trees = [self.tree_or_empty(old, deadline)?, self.tree_or_empty(new, deadline)?];
        let args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let output = self.git().args(args).args(trees).bytes(deadline)?;
        let listing = String::from_utf8(output).map_err(|_| {
            Error::refused(
                "A file that arrives has a name that is not UTF-8.",
                "Bring it in with `git pull`.",
            )
        })?;
        let mut fields = listing.split('\0');
        let mut differences = Vec::new();
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            differences.extend(parse_raw_diff_row(header, path));
        }
        Ok(differences)
    }

    /// Writes `paths` of `commit` to a temporary folder, through the vault's git filters. Without a commit, the export
    /// is empty. The folder is named after `role`, so that the next export in that role removes what a killed process
    /// left. The caller must hold the commit lock.
    pub fn export<'a>(
        &self,
        role: &str,
        commit: Option<&CommitId>,
        paths: impl Iterator<Item = &'a str>,
        deadline: &Deadline,
    ) -> Result<Export> {
        let export = Export { folder: self.git_dir.join(format!("hive-{role}")) };
        let _ = fs::remove_dir_all(&export.folder);
        let path_list: Vec<_> = paths.flat_map(|path| path.bytes().chain([0])).collect();
        if let Some(commit) = commit
            && !path_list.is_empty()
        {
            fs::create_dir(&export.folder).cannot("make a folder for the sync")?;
            let git = || self.git().variables([("GIT_INDEX_FILE", export.folder.join("index"))]);
            git().args(["read-tree", commit]).bytes(deadline)?;
            // Git creates the folders in `--prefix` only if `/` separates them, even on Windows.
            let prefix = export.file("").to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            git()
                .args(["checkout-index", "-z", "--stdin", "--prefix", &prefix])
                .input(path_list)
                .bytes(deadline)?;
        }
        Ok(export)
    }

    /// Moves the index and the branch from the commit `old` to `new`. The files on disk must already match `new`.
    pub fn advance_branch(
        &self,
        old: Option<&CommitId>,
        new: &CommitId,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<()> {
        let tree = self.tree_or_empty(old, deadline)?;
        self.git().args(["read-tree", "-m", "-i", &tree, new]).under(commit_lock).bytes(deadline)?;
        crate::fail_point::reach("sync-staged");
        self.git()
            .args(["update-ref", "-m", "hive-vault sync", "HEAD", new, old.map_or("", |old| old)])
            .under(commit_lock)
            .bytes(deadline)?;
        self.git().args(["update-index", "-q", "--refresh"]).under(commit_lock).run(deadline).map(drop)
    }

    /// Resets the index entries of `paths` to their versions in HEAD.
    pub fn unstage(&self, paths: &[&str], commit_lock: &CommitLock, deadline: &Deadline) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git()
            .args(["reset", "--quiet"])
            .paths_via_stdin(paths)
            .under(commit_lock)
            .bytes(deadline)
            .map(drop)
    }

    /// A name that git accepts as a tree: the id of `commit`, or for `None` the id of the empty tree.
    fn tree_or_empty(&self, commit: Option<&CommitId>, deadline: &Deadline) -> Result<String> {
        match commit {
            Some(commit) => Ok(commit.to_string()),
            None => self.git().args(["hash-object", "-t", "tree", "--stdin"]).line(deadline),
        }
    }
}

/// Parses a row of `git diff-tree --raw`, whose `header` is `:<old mode> <new mode> <old id> <new id> <status>`. A
/// change between a file and a submodule becomes a deletion and an addition.
fn parse_raw_diff_row(header: &str, path: &str) -> Vec<FileDifference> {
    let old_mode = header.get(1..7);
    let new_mode = header.get(8..14);
    let was_submodule = old_mode == Some(SUBMODULE_MODE);
    let is_submodule = new_mode == Some(SUBMODULE_MODE);
    let modification = || FileDifference {
        path: path.to_owned(),
        added: false,
        deleted: false,
        same_mode: old_mode == new_mode,
        is_submodule,
    };
    let addition = || FileDifference { added: true, ..modification() };
    let deletion = || FileDifference { deleted: true, is_submodule: was_submodule, ..modification() };
    if header.ends_with('A') {
        vec![addition()]
    } else if header.ends_with('D') {
        vec![deletion()]
    } else if was_submodule != is_submodule {
        vec![deletion(), addition()]
    } else {
        vec![modification()]
    }
}
