//! Runs `git status`: which files differ from HEAD, and which are ignored.

use std::collections::{BTreeSet, HashSet};

use super::Repo;
use crate::deadline::Deadline;
use crate::error::Result;

/// The most paths that are put on one command line.
const MAX_PATHS_PER_COMMAND: usize = 100;

/// How a path differs from the current commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    /// Tracked, and changed or deleted.
    Changed,
    /// Staged as new, then deleted: there is nothing to commit.
    AddedThenDeleted,
    /// Not tracked.
    Untracked,
    /// Not tracked, and ignored. A folder ends in `/`.
    Ignored,
    /// In an unresolved conflict.
    Conflicted,
}

/// The paths that a status shows as ignored.
pub struct IgnoredPaths<'a>(HashSet<&'a str>);

impl<'a> IgnoredPaths<'a> {
    /// Collects the ignored paths in `status`.
    pub fn from_status(status: &'a [(String, FileStatus)]) -> Self {
        let ignored = status.iter().filter(|(_, state)| *state == FileStatus::Ignored);
        Self(ignored.map(|(path, _)| path.as_str()).collect())
    }

    /// Whether `path` or a folder above it is ignored. An empty entry means that the whole vault is ignored.
    pub fn covers(&self, path: &str) -> bool {
        let mut parent_folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        parent_folders.any(|folder| self.0.contains(folder)) || self.0.contains(path) || self.0.contains("")
    }
}

/// The paths that a status was asked about, sorted.
struct PathSelection<'a>(BTreeSet<&'a str>);

impl<'a> PathSelection<'a> {
    fn new(paths: &'a [impl AsRef<str>]) -> Self {
        Self(paths.iter().map(AsRef::as_ref).collect())
    }

    /// Whether the status entry `entry` is a selected path, lies under one, or is a folder that contains one.
    fn overlaps(&self, entry: &str) -> bool {
        let mut parent_folders = entry.match_indices('/').map(|(slash, _)| &entry[..slash]);
        if self.0.contains(entry)
            || self.0.contains("")
            || parent_folders.any(|folder| self.0.contains(folder))
        {
            return true;
        }
        let is_folder = entry.is_empty() || entry.ends_with('/');
        is_folder && self.0.range(entry..).next().is_some_and(|path| path.starts_with(entry))
    }
}

impl Repo {
    /// The changed, untracked and ignored paths at or under `paths`. The empty path means the whole vault.
    pub fn status(
        &self,
        paths: &[impl AsRef<str>],
        deadline: &Deadline,
    ) -> Result<Vec<(String, FileStatus)>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        if paths.len() > MAX_PATHS_PER_COMMAND {
            // Git compares each file with each pathspec, so one look at the whole vault is quicker.
            let mut entries = self.status(&[""], deadline)?;
            let selection = PathSelection::new(paths);
            entries.retain(|(path, _)| selection.overlaps(path));
            return Ok(entries);
        }
        let flags = [
            "status",
            "--porcelain=v1",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=dirty",
        ];
        let listing = self.git().args(flags).paths(paths).text(deadline)?;
        Ok(listing.split('\0').filter_map(|row| self.parse_status_row(row)).collect())
    }

    /// Whether the vault is a subfolder of a repository that ignores it, as a dotfiles repository may.
    pub fn ignores_vault(&self, deadline: &Deadline) -> bool {
        // `note.md` stands for any note in the vault, and need not exist.
        let check = self.git().args(["check-ignore", "--quiet", "--no-index", "note.md"]);
        !self.prefix.is_empty() && check.run(deadline).is_ok_and(|output| output.succeeded())
    }

    /// Whether git tracks a file at `path` that the sparse checkout leaves off the disk.
    pub fn is_outside_checkout(&self, path: &str, deadline: &Deadline) -> Result<bool> {
        if !self.may_be_sparse() {
            return Ok(false);
        }
        let listing = self.git().args(["ls-files", "-t"]).paths(&[path]).text(deadline)?;
        // The tag `S` marks a skip-worktree entry.
        Ok(listing.starts_with("S "))
    }

    /// Whether the repository has sparse-checkout patterns, which may or may not be in force.
    pub(super) fn may_be_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists()
    }

    /// Parses a row `XY path` of `git status --porcelain` into a path relative to the vault and its status.
    fn parse_status_row(&self, row: &str) -> Option<(String, FileStatus)> {
        let state = match row.get(..2)? {
            "??" => FileStatus::Untracked,
            "!!" => FileStatus::Ignored,
            "AD" => FileStatus::AddedThenDeleted,
            "DD" | "AA" | "AU" | "UA" | "UD" | "DU" | "UU" => FileStatus::Conflicted,
            _ => FileStatus::Changed,
        };
        // An ignored folder above the vault lacks the prefix. It becomes the empty path, which covers the whole vault.
        let path = row.get(3..)?.strip_prefix(&self.prefix).unwrap_or_default();
        Some((path.to_owned(), state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_takes_the_entries_that_git_would_list_for_its_paths() {
        let selection = PathSelection::new(&["notes/a.md", "build/out/b.md", "drafts"]);
        for entry in ["notes/a.md", "build/", "build/out/", "drafts/", "drafts/c.md", ""] {
            assert!(selection.overlaps(entry), "{entry}");
        }
        for entry in ["notes/a.md.bak", "notes/b.md", "notes/a", "build/cache/", "drafts-old/c.md", "note/"] {
            assert!(!selection.overlaps(entry), "{entry}");
        }
    }
}
