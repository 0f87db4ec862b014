//! A throwaway worktree to rebase in. In the vault, a rebase would write conflict markers into
//! notes, and its abort would erase what was typed meanwhile.

use std::fs;
use std::path::{Path, PathBuf};

use super::command::{Git, failure};
use super::{Lease, Repo};
use crate::deadline::Deadline;
use crate::error::{Error, Result};

const NAME: &str = "hive-sync-";

/// The worktree, removed when dropped.
pub struct Scratch<'a> {
    repo: &'a Repo,
    folder: PathBuf,
    common_dir: PathBuf,
}

/// How a rebase ended.
pub enum Rebased {
    /// At this commit, which the worktree now holds.
    To(String),
    /// In a conflict in these files.
    Conflict(Vec<String>),
}

/// A file that differs between two commits.
pub struct Difference {
    /// From the top of the repository.
    pub path: String,
    /// Whether the later commit lacks it.
    pub deleted: bool,
    /// Whether both have it with one mode.
    pub same_mode: bool,
}

impl<'a> Scratch<'a> {
    /// Checks `commit` out. Call it under the sync lock, since it clears away what a killed sync left.
    pub fn at(repo: &'a Repo, commit: &str, deadline: &Deadline) -> Result<Self> {
        let common_dir = repo
            .vault
            .join(repo.git().args(["rev-parse", "--git-common-dir"]).text(deadline)?.trim_end_matches('\n'));
        let scratch =
            Self { repo, folder: repo.git_dir.join(format!("{NAME}{:08x}", fastrand::u32(..))), common_dir };
        scratch.remove_all();
        without_hooks(repo.git())
            .args(["worktree", "add", "--quiet", "--detach"])
            .args([&scratch.folder])
            .args([commit])
            .bytes(deadline)?;
        Ok(scratch)
    }

    /// Where its files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Replays the commits of `ours` that `theirs` lacks on top of it, merging notes with our own driver.
    pub fn rebase(&self, ours: &str, theirs: &str, lease: &Lease, deadline: &Deadline) -> Result<Rebased> {
        let program = crate::platform::process::program();
        // Git gives the driver to a shell, after expanding `%`.
        let program = program
            .to_string_lossy()
            .trim_end_matches(" (deleted)")
            .replace('\'', r"'\''")
            .replace('%', "%%");
        let driver = format!("merge.hive-vault.driver='{program}' merge-driver -- %O %A %B %P");
        let settings = [
            driver.as_str(),
            "merge.default=hive-vault",
            "rerere.enabled=false",
            "rebase.updateRefs=false",
            "rebase.autoSquash=false",
            "rebase.rebaseMerges=false",
        ];
        let git =
            settings.into_iter().chain(self.repo.missing_identity(deadline)?).fold(self.git(), Git::setting);
        let output = git
            .args(["rebase", "--quiet", "--merge", "--no-fork-point", "--no-autostash", theirs, ours])
            .under(lease)
            .run(deadline)?;
        if output.succeeded() {
            return Ok(Rebased::To(self.git().args(["rev-parse", "HEAD"]).text(deadline)?.trim().to_owned()));
        }
        let conflicted = self.git().args(["diff", "--name-only", "-z", "--diff-filter=U"]).text(deadline)?;
        let conflicted: Vec<_> = conflicted.split_terminator('\0').map(str::to_owned).collect();
        if conflicted.is_empty() { Err(failure(&output)) } else { Ok(Rebased::Conflict(conflicted)) }
    }

    fn git<'b>(&self) -> Git<'b> {
        without_hooks(Git::at(&self.folder).without_maintenance())
    }

    fn remove_all(&self) {
        let ours =
            fs::read_dir(&self.repo.git_dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
        for name in ours.filter(|name| name.to_string_lossy().starts_with(NAME)) {
            let _ = fs::remove_dir_all(self.common_dir.join("worktrees").join(&name));
            let _ = fs::remove_dir_all(self.repo.git_dir.join(&name));
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.remove_all();
    }
}

/// The user's hooks are for the user's work tree, and have seen these commits once.
fn without_hooks(git: Git) -> Git {
    git.setting("core.hooksPath=/dev/null")
}

impl Repo {
    /// What differs from `old`, or from nothing, in `new`.
    pub fn differences(&self, old: Option<&str>, new: &str, deadline: &Deadline) -> Result<Vec<Difference>> {
        let old = self.tree_or_empty(old, deadline)?;
        let listing = self
            .git()
            .args(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules", &old, new])
            .bytes(deadline)?;
        let listing = String::from_utf8(listing).map_err(|_| {
            Error::refused(
                "A file that arrives has a name that is not UTF-8.",
                "Bring it in with `git pull --rebase`.",
            )
        })?;
        let fields: Vec<_> = listing.split('\0').collect();
        let parse = |row: &[&str]| Difference {
            path: row[1].to_owned(),
            deleted: row[0].ends_with('D'),
            same_mode: row[0].get(1..7) == row[0].get(8..14),
        };
        Ok(fields.chunks_exact(2).map(parse).collect())
    }

    /// Moves the index and the branch from `old` to `new`, once the files are as `new` has them.
    pub fn advance(&self, old: Option<&str>, new: &str, lease: &Lease, deadline: &Deadline) -> Result<()> {
        let tree = self.tree_or_empty(old, deadline)?;
        self.git().args(["read-tree", "-m", "-i", &tree, new]).under(lease).bytes(deadline)?;
        self.git()
            .args(["update-ref", "-m", "hive-vault sync", "HEAD", new, old.unwrap_or_default()])
            .under(lease)
            .bytes(deadline)?;
        self.git().args(["update-index", "-q", "--refresh"]).under(lease).run(deadline).map(drop)
    }

    fn tree_or_empty(&self, commit: Option<&str>, deadline: &Deadline) -> Result<String> {
        commit.map_or_else(
            || {
                Ok(self
                    .git()
                    .args(["hash-object", "-t", "tree", "--stdin"])
                    .text(deadline)?
                    .trim()
                    .to_owned())
            },
            |commit| Ok(commit.to_owned()),
        )
    }
}
