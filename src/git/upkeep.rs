//! Makes the repository, packs it, and mends its index.

use std::path::Path;

use super::command::Git;
use super::{CommitLock, Repo};
use crate::deadline::Deadline;
use crate::error::Result;

impl Repo {
    /// Makes `vault` a repository.
    pub fn create(vault: &Path, deadline: &Deadline) -> Result<()> {
        Git::at(vault).args(["init", "--quiet"]).bytes(deadline).map(drop)
    }

    /// Makes the index agree with our last commit on that commit's paths, unless it has been written since.
    ///
    /// `git commit --only` reads each file twice, for the index and for the commit. A write in between
    /// leaves the older text staged, and the user's next commit would take the change back.
    pub fn realign_index(&self, commit_lock: &CommitLock, deadline: &Deadline) -> Result<()> {
        let Some(last) = self.latest(1, deadline)?.pop().filter(|last| last.ours) else { return Ok(()) };
        let Some(index) = self.index_stamp() else { return Ok(()) };
        if index.modified / 1_000_000_000 > last.time + 1 {
            return Ok(());
        }
        let names = ["-z", "--name-only", "--relative", "--no-renames"];
        let committed = self
            .git()
            .args(["diff-tree", "-r", "--no-commit-id"])
            .args(names)
            .args([&last.id])
            .text(deadline)?;
        let staged = self.staged_against("HEAD", deadline)?;
        let lagging: Vec<_> =
            committed.split_terminator('\0').filter(|path| staged.contains(*path)).collect();
        self.unstage(&lagging, commit_lock, deadline)
    }

    /// Packs the repository if git finds that due.
    pub fn maintain(&self, deadline: &Deadline) -> Result<()> {
        let attached =
            Git::at(&self.vault).setting("gc.autoDetach=false").setting("maintenance.autoDetach=false");
        attached.args(["maintenance", "run", "--auto", "--quiet"]).bytes(deadline).map(drop)
    }
}
