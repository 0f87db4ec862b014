//! Creates the repository, runs git's maintenance, and repairs the index.

use std::path::Path;

use super::command::Git;
use super::{CommitLock, Repo};
use crate::deadline::Deadline;
use crate::error::Result;

const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;

impl Repo {
    /// Runs `git init` in `vault`.
    pub fn create(vault: &Path, deadline: &Deadline) -> Result<()> {
        Git::at(vault).args(["init", "--quiet"]).bytes(deadline).map(drop)
    }

    /// If we made the vault's latest commit, resets the index to HEAD on the paths that the commit changed. Does
    /// nothing if the index was written more than a second after that commit, since the user may have staged something.
    ///
    /// `git commit --only` reads each file twice, for the index and for the commit. A write in between leaves the older
    /// text staged, and the user's next commit would revert the change.
    pub fn realign_index(&self, commit_lock: &CommitLock, deadline: &Deadline) -> Result<()> {
        let Some(head) = self.latest_commits(1, deadline)?.pop().filter(|head| head.ours) else {
            return Ok(());
        };
        let Some(index_stamp) = self.index_stamp() else { return Ok(()) };
        if index_stamp.modified / NANOSECONDS_PER_SECOND > head.time + 1 {
            return Ok(());
        }
        let committed_paths = self
            .git()
            .args(["diff-tree", "-r", "--no-commit-id"])
            .args(["-z", "--name-only", "--relative", "--no-renames"])
            .args([&head.id])
            .text(deadline)?;
        let staged = self.staged_against("HEAD", deadline)?;
        let stale: Vec<_> =
            committed_paths.split_terminator('\0').filter(|path| staged.contains(*path)).collect();
        self.unstage(&stale, commit_lock, deadline)
    }

    /// Runs git's automatic maintenance in the foreground, which packs the repository if that is due.
    pub fn maintain(&self, deadline: &Deadline) -> Result<()> {
        let foreground_git =
            Git::at(&self.vault).setting("gc.autoDetach=false").setting("maintenance.autoDetach=false");
        foreground_git.args(["maintenance", "run", "--auto", "--quiet"]).bytes(deadline).map(drop)
    }
}
