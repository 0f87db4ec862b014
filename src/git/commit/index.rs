//! Compares git's index with HEAD, and brings stale entries up to date.

use std::collections::HashSet;
use std::path::Path;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, CommitLock, Repo};
use crate::platform::files::Stamp;

/// The size of the flags between the blob id and the path in an index entry.
const ENTRY_FLAGS_BYTES: usize = 2;
/// For more paths than this, parsing the index once is quicker than searching its bytes for each path.
const MAX_PATHS_FOR_BYTE_SEARCH: usize = 16;

impl Repo {
    /// The subset of `paths` whose version in the index differs from HEAD's. Empty before the first commit.
    pub fn staged_among<'a>(&self, paths: &[&'a str], deadline: &Deadline) -> Result<Vec<&'a str>> {
        let Some(head) = self.head(deadline) else { return Ok(Vec::new()) };
        if paths.is_empty() || self.index_bytes_match_head(&head, paths, deadline) {
            return Ok(Vec::new());
        }
        if self.libgit2().is_some()
            && let Ok(index) = git2::Index::open(&self.git_dir.join("index"))
        {
            let is_staged = |path: &&str| {
                let entry = index.get_path(Path::new(&format!("{}{path}", self.prefix)), 0);
                entry.is_some_and(|entry| Some(entry.id.to_string()) != self.blob_id(&head, path, deadline))
            };
            return Ok(paths.iter().copied().filter(is_staged).collect());
        }
        // libgit2 cannot read this index, so git is asked.
        let staged = self.staged_against(&head, deadline)?;
        Ok(paths.iter().copied().filter(|path| staged.contains(*path)).collect())
    }

    /// Whether a search of the index file's raw bytes proves that the index and `head` have the same blob for each of
    /// `paths`. `false` only means that nothing was proved. Parsing the index instead would make every commit a third
    /// slower.
    fn index_bytes_match_head(&self, head: &CommitId, paths: &[&str], deadline: &Deadline) -> bool {
        if paths.len() > MAX_PATHS_FOR_BYTE_SEARCH {
            return false;
        }
        let Ok(index) = std::fs::read(self.git_dir.join("index")) else { return false };
        paths.iter().all(|path| {
            let Some(blob) = self.blob_id(head, path, deadline) else { return false };
            let Ok(blob) = blob.parse::<git2::Oid>() else { return false };
            contains_index_entry(&index, blob.as_bytes(), &format!("{}{path}", self.prefix))
        })
    }

    /// The staged bytes of `path`, as a checkout would write them. `None` if git cannot give them, as for an untracked
    /// file.
    pub fn staged_file(&self, path: &str, deadline: &Deadline) -> Result<Option<Vec<u8>>> {
        // The empty commit id makes the object name `:path`, which is git's syntax for the index.
        let bytes = self.show(&CommitId::default(), path, deadline).ok();
        deadline.check()?;
        Ok(bytes)
    }

    /// Updates the index and the files on disk from HEAD's parent to HEAD.
    ///
    /// Git refuses that update if it would overwrite an edited file. The files are then left alone, and only index
    /// entries are reset to HEAD: the entries of `paths` that still match the parent commit.
    pub fn fast_forward_to_head(
        &self,
        paths: &[String],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<()> {
        let fast_forward = self.git().args(["read-tree", "-m", "-u", "HEAD^", "HEAD"]).under(commit_lock);
        if fast_forward.run(deadline)?.succeeded() {
            return Ok(());
        }
        let differs_from_parent = self.staged_against("HEAD^", deadline)?;
        let stale_paths: Vec<_> =
            paths.iter().map(String::as_str).filter(|path| !differs_from_parent.contains(*path)).collect();
        self.unstage(&stale_paths, commit_lock, deadline)
    }

    /// The paths at which the index differs from `commit`.
    pub(in crate::git) fn staged_against(
        &self,
        commit: &str,
        deadline: &Deadline,
    ) -> Result<HashSet<String>> {
        let flags =
            ["diff-index", "--cached", "-z", "--name-only", "--relative", "--no-renames", commit, "--"];
        Ok(self.git().args(flags).text(deadline)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The size, times and inode of the index file, which show whether it has been rewritten.
    pub(in crate::git) fn index_stamp(&self) -> Option<Stamp> {
        self.git_dir.join("index").metadata().ok().map(|metadata| Stamp::from_metadata(&metadata))
    }
}

/// Whether the raw bytes of an `index` file have an entry for `path` with `blob_id`. In the index's usual format, an
/// entry ends with the blob's id, the flags and the NUL-terminated path.
fn contains_index_entry(index: &[u8], blob_id: &[u8], path: &str) -> bool {
    let terminated_path = format!("{path}\0");
    memchr::memmem::find_iter(index, blob_id).any(|id_start| {
        let path_start = id_start + blob_id.len() + ENTRY_FLAGS_BYTES;
        index.get(path_start..).is_some_and(|rest| rest.starts_with(terminated_path.as_bytes()))
    })
}
