//! What differs from the current commit.

use std::collections::HashSet;

use super::Repo;
use crate::deadline::Deadline;
use crate::error::Result;

/// More paths than this are not put on a command line.
const MAX_ARGUMENTS: usize = 100;

/// How a path differs from the current commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    /// Tracked, and changed or deleted.
    Changed,
    /// Staged as new, then deleted: there is nothing to commit.
    Vanished,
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
    /// Those in `status`.
    pub fn among(status: &'a [(String, FileStatus)]) -> Self {
        let ignored = status.iter().filter(|(_, state)| *state == FileStatus::Ignored);
        Self(ignored.map(|(path, _)| path.as_str()).collect())
    }

    /// Whether `path` is ignored, by itself or with a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        folders.chain([path, ""]).any(|own| self.0.contains(own))
    }
}

impl Repo {
    /// The paths at or under `paths` that are not as committed. The empty path is the whole vault.
    pub fn status(
        &self,
        paths: &[impl AsRef<str>],
        deadline: &Deadline,
    ) -> Result<Vec<(String, FileStatus)>> {
        let mut found = Vec::new();
        for chunk in paths.chunks(MAX_ARGUMENTS) {
            let flags = [
                "status",
                "--porcelain=v1",
                "-z",
                "--no-renames",
                "--untracked-files=all",
                "--ignored=matching",
                "--ignore-submodules=dirty",
            ];
            let listing = self.git().args(flags).paths(chunk).text(deadline)?;
            found.extend(listing.split('\0').filter_map(|row| self.parse_row(row)));
        }
        Ok(found)
    }

    /// Whether the vault lies in a repository that takes none of it, as one of dotfiles may.
    pub fn ignores_vault(&self, deadline: &Deadline) -> bool {
        let check = self.git().args(["check-ignore", "--quiet", "--no-index", "note.md"]);
        !self.prefix.is_empty() && check.run(deadline).is_ok_and(|output| output.succeeded())
    }

    /// Whether git has a file at `path` that the sparse checkout leaves off the disk.
    pub fn is_outside_checkout(&self, path: &str, deadline: &Deadline) -> Result<bool> {
        if !self.may_be_sparse() {
            return Ok(false);
        }
        Ok(self.git().args(["ls-files", "-t"]).paths(&[path]).text(deadline)?.starts_with("S "))
    }

    pub(super) fn may_be_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists()
    }

    fn parse_row(&self, row: &str) -> Option<(String, FileStatus)> {
        let state = match row.get(..2)? {
            "??" => FileStatus::Untracked,
            "!!" => FileStatus::Ignored,
            "AD" => FileStatus::Vanished,
            "DD" | "AA" | "AU" | "UA" | "UD" | "DU" | "UU" => FileStatus::Conflicted,
            _ => FileStatus::Changed,
        };
        // An ignored folder above the vault covers all of it.
        Some((row.get(3..)?.strip_prefix(&self.prefix).unwrap_or_default().to_owned(), state))
    }
}
