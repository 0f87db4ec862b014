//! What git's index has beside the current commit.

use std::collections::HashSet;
use std::path::Path;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, CommitLock, Repo};
use crate::platform::files::Stamp;

/// For more paths, parsing the index once is quicker than searching it for each.
const MAX_SEARCHED: usize = 16;

impl Repo {
    /// Those of `paths` of which the index has another version than the current commit.
    pub fn staged_among<'a>(&self, paths: &[&'a str], deadline: &Deadline) -> Result<Vec<&'a str>> {
        let Some(head) = self.head(deadline).filter(|_| !paths.is_empty()) else { return Ok(Vec::new()) };
        if self.are_plainly_unstaged(&head, paths, deadline) {
            return Ok(Vec::new());
        }
        if self.library().is_some()
            && let Ok(index) = git2::Index::open(&self.git_dir.join("index"))
        {
            let is_staged = |path: &&str| {
                let entry = index.get_path(Path::new(&format!("{}{path}", self.prefix)), 0);
                entry.is_some_and(|entry| Some(entry.id.to_string()) != self.blob_id(&head, path, deadline))
            };
            return Ok(paths.iter().copied().filter(is_staged).collect());
        }
        let staged = self.staged_against(&head, deadline)?;
        Ok(paths.iter().copied().filter(|path| staged.contains(*path)).collect())
    }

    /// Whether the index's bytes show at once that it has a few `paths` as `head` does. Parsing it would make every commit
    /// a third slower. In its usual format, an entry ends with its blob's id, two bytes of flags and its path.
    fn are_plainly_unstaged(&self, head: &CommitId, paths: &[&str], deadline: &Deadline) -> bool {
        if paths.len() > MAX_SEARCHED {
            return false;
        }
        let Ok(index) = std::fs::read(self.git_dir.join("index")) else { return false };
        paths.iter().all(|path| {
            let Some(blob) = self.blob_id(head, path, deadline).and_then(|id| id.parse::<git2::Oid>().ok())
            else {
                return false;
            };
            let (id, name) = (blob.as_bytes(), format!("{}{path}\0", self.prefix));
            let has_name = |at: usize| {
                index.get(at + id.len() + 2..).is_some_and(|rest| rest.starts_with(name.as_bytes()))
            };
            memchr::memmem::find_iter(&index, id).any(has_name)
        })
    }

    /// The bytes that the index has at `path`, as a checkout writes them.
    pub fn staged_file(&self, path: &str, deadline: &Deadline) -> Result<Option<Vec<u8>>> {
        // A path after a bare colon names the index.
        let bytes = self.show(&CommitId::default(), path, deadline).ok();
        deadline.check()?;
        Ok(bytes)
    }

    /// Gives the index the current commit's version of those `paths` for which it still has the parent's. The files get it too,
    /// unless one of them has been edited.
    pub fn bring_up_to_head(
        &self,
        paths: &[String],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<()> {
        let fast_forward = self.git().args(["read-tree", "-m", "-u", "HEAD^", "HEAD"]).under(commit_lock);
        if fast_forward.run(deadline)?.succeeded() {
            return Ok(());
        }
        let unlike_parent = self.staged_against("HEAD^", deadline)?;
        let behind: Vec<_> =
            paths.iter().map(String::as_str).filter(|path| !unlike_parent.contains(*path)).collect();
        self.unstage(&behind, commit_lock, deadline)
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

    pub(in crate::git) fn index_stamp(&self) -> Option<Stamp> {
        self.git_dir.join("index").metadata().ok().map(|metadata| Stamp::of(&metadata))
    }
}
