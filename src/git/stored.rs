//! What a commit holds at a path. libgit2 answers where it can, since a process costs milliseconds.

use std::path::Path;

use super::Repo;
use crate::deadline::Deadline;

/// The attributes under which a file on disk differs from its blob.
const CONVERSIONS: [&str; 5] = ["filter", "text", "eol", "ident", "working-tree-encoding"];

/// A note as the current commit has it.
#[derive(Debug)]
pub struct Committed {
    /// The current commit.
    pub commit: String,
    /// The note's blob there, if it is tracked.
    pub blob: Option<String>,
}

impl Repo {
    /// What the current commit has at `path`; `None` before the first commit.
    pub fn committed(&self, path: &str, deadline: &Deadline) -> Option<Committed> {
        let commit = self.head(deadline)?;
        Some(Committed { blob: self.blob_id(&commit, path, deadline), commit })
    }

    /// The id of what `commit` has at `path`.
    pub fn blob_id(&self, commit: &str, path: &str, deadline: &Deadline) -> Option<String> {
        let Some(library) = self.library() else {
            let name = format!("{commit}:{}{path}", self.prefix);
            return self.git().args(["rev-parse", "--verify", "--quiet", &name]).line(deadline).ok();
        };
        let commit = library.revparse_single(commit).ok()?.peel_to_commit().ok()?;
        self.entry_id(&commit, path).map(|id| id.to_string())
    }

    /// Whether the bytes that `commit` has at `path` pass `test`, as stored or as a checkout writes them.
    pub fn holds(&self, commit: &str, path: &str, test: impl Fn(&[u8]) -> bool, deadline: &Deadline) -> bool {
        if let Some(library) = self.library() {
            let commit = library.revparse_single(commit).and_then(|object| object.peel_to_commit());
            let Some(id) = commit.ok().and_then(|commit| self.entry_id(&commit, path)) else { return false };
            if let Ok(blob) = library.find_blob(id) {
                if test(blob.content()) {
                    return true;
                }
                if !self.may_convert(&library, path) {
                    return false;
                }
            }
        }
        self.show(commit, path, deadline).is_ok_and(|bytes| test(&bytes))
    }

    fn may_convert(&self, library: &git2::Repository, path: &str) -> bool {
        let path = format!("{}{path}", self.prefix);
        let is_set = |name: &&str| {
            let value = library.get_attr(Path::new(&path), name, git2::AttrCheckFlags::FILE_THEN_INDEX);
            value.map_or(true, |value| value.is_some())
        };
        is_on(library, "core.autocrlf") || CONVERSIONS.iter().any(is_set)
    }

    pub(super) fn entry_id(&self, commit: &git2::Commit, path: &str) -> Option<git2::Oid> {
        Some(commit.tree().ok()?.get_path(Path::new(&format!("{}{path}", self.prefix))).ok()?.id())
    }
}

fn is_on(library: &git2::Repository, setting: &str) -> bool {
    library.config().and_then(|config| config.get_bool(setting)).unwrap_or(false)
}
