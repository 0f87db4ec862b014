//! What differs between two commits, and their files as a checkout in the vault would write them.

use std::fs;
use std::path::PathBuf;

use crate::deadline::Deadline;
use crate::error::{Error, IoContext, Result};
use crate::git::commit::left_out::SUBMODULE_MODE;
use crate::git::{CommitId, CommitLock, Repo};

/// A file that differs between two commits.
pub struct FileDifference {
    /// From the top of the repository.
    pub path: String,
    /// Whether the earlier commit lacks it.
    pub added: bool,
    /// Whether the later commit lacks it.
    pub deleted: bool,
    /// Whether both have it with one mode.
    pub same_mode: bool,
    /// Whether it is a submodule, which is a folder on disk and has no bytes here.
    pub is_submodule: bool,
}

/// Some files of one commit, in a folder that is removed when this is dropped.
pub struct Export {
    folder: PathBuf,
}

impl Export {
    /// Where the file at `path` is, if it was exported.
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
    /// What differs from `old` in `new`. `None` stands for no files at all.
    pub fn differences(
        &self,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
        deadline: &Deadline,
    ) -> Result<Vec<FileDifference>> {
        let trees = [self.tree_or_empty(old, deadline)?, self.tree_or_empty(new, deadline)?];
        let flags = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let listing =
            String::from_utf8(self.git().args(flags).args(trees).bytes(deadline)?).map_err(|_| {
                Error::refused(
                    "A file that arrives has a name that is not UTF-8.",
                    "Bring it in with `git pull`.",
                )
            })?;
        let fields: Vec<_> = listing.split('\0').collect();
        let mut differences = Vec::new();
        for row in fields.chunks_exact(2) {
            let (before, after) = (row[0].get(1..7), row[0].get(8..14));
            let difference = |added, deleted, mode| FileDifference {
                path: row[1].to_owned(),
                added,
                deleted,
                same_mode: before == after,
                is_submodule: mode == Some(SUBMODULE_MODE),
            };
            let is_retyped = (before == Some(SUBMODULE_MODE)) != (after == Some(SUBMODULE_MODE));
            match row[0].chars().next_back() {
                Some('A') => differences.push(difference(true, false, after)),
                Some('D') => differences.push(difference(false, true, before)),
                _ if is_retyped => {
                    differences.extend([difference(false, true, before), difference(true, false, after)])
                }
                _ => differences.push(difference(false, false, after)),
            }
        }
        Ok(differences)
    }

    /// Writes out `paths` of `commit` through the vault's filters. `role` names the folder, so that the
    /// next export in that role clears away what a killed one left. Hold the commit lock.
    pub fn export<'a>(
        &self,
        role: &str,
        commit: Option<&CommitId>,
        paths: impl Iterator<Item = &'a str>,
        deadline: &Deadline,
    ) -> Result<Export> {
        let export = Export { folder: self.git_dir.join(format!("hive-{role}")) };
        let _ = fs::remove_dir_all(&export.folder);
        let listed: Vec<_> = paths.flat_map(|path| path.bytes().chain([0])).collect();
        if let Some(commit) = commit.filter(|_| !listed.is_empty()) {
            fs::create_dir(&export.folder).cannot("make a folder for the sync")?;
            let git = || self.git().variables([("GIT_INDEX_FILE", export.folder.join("index"))]);
            git().args(["read-tree", commit]).bytes(deadline)?;
            let flags = ["checkout-index", "-z", "--stdin", "--prefix"];
            // Git makes the folders of a prefix only at `/`, also on Windows.
            let prefix = export.file("").to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            git().args(flags).args([prefix]).input(listed).bytes(deadline)?;
        }
        Ok(export)
    }

    /// Moves the index and the branch from `old` to `new`, once the files are as `new` has them.
    pub fn advance(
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

    /// Makes the index have `paths` as the current commit does.
    pub fn unstage(&self, paths: &[&str], commit_lock: &CommitLock, deadline: &Deadline) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git().args(["reset", "--quiet"]).many_paths(paths).under(commit_lock).bytes(deadline).map(drop)
    }

    fn tree_or_empty(&self, commit: Option<&CommitId>, deadline: &Deadline) -> Result<String> {
        match commit {
            Some(commit) => Ok(commit.to_string()),
            None => self.git().args(["hash-object", "-t", "tree", "--stdin"]).line(deadline),
        }
    }
}
