//! A throwaway worktree to rebase in. In the vault, a rebase would write conflict markers into
//! notes, and its abort would erase what was typed meanwhile.

use std::fs;
use std::path::PathBuf;

use super::renames::BodyStart;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::{Git, failure};
use crate::git::message::TRAILER;
use crate::git::{CommitId, CommitLock, Repo};

const NAME: &str = "hive-sync-";
/// Writers wait while commits are replayed, so more than this many are merged in one step.
const MAX_REPLAYED: usize = 300;
const SETTINGS: [&str; 8] = [
    // The user's hooks are for the user's work tree, and have seen these commits once.
    "core.hooksPath=/dev/null",
    // Nobody edits here, and a blob with the wrong line endings would otherwise look edited.
    "core.ignoreStat=true",
    "merge.default=hive-vault",
    // Emptying a folder of notes does not mean that new ones belong elsewhere.
    "merge.directoryRenames=false",
    "rerere.enabled=false",
    "rebase.updateRefs=false",
    "rebase.autoSquash=false",
    "rebase.rebaseMerges=false",
];

/// The worktree, removed when dropped.
pub struct ScratchWorktree<'a> {
    repo: &'a Repo,
    folder: PathBuf,
    common_dir: PathBuf,
    settings: Vec<String>,
}

/// How joining two lines of history ended.
pub enum IntegrationOutcome {
    /// In this commit.
    At(CommitId),
    /// In a conflict in these files.
    Conflict(Vec<String>),
    /// Before it began: one side changed these files, and the other deleted them or may have renamed them.
    Gone(Vec<String>),
}

impl<'a> ScratchWorktree<'a> {
    /// Checks `commit` out. Call it under the sync lock, since it clears away what a killed sync left.
    pub fn at(repo: &'a Repo, commit: &CommitId, deadline: &Deadline) -> Result<Self> {
        let fixed = SETTINGS.into_iter().chain(repo.missing_identity(deadline)?).map(str::to_owned);
        let scratch = Self {
            repo,
            folder: repo.git_dir.join(format!("{NAME}{:08x}", fastrand::u32(..))),
            common_dir: repo.vault.join(repo.git().args(["rev-parse", "--git-common-dir"]).line(deadline)?),
            settings: fixed.chain([merge_driver()]).chain(filters_off(repo, deadline)?).collect(),
        };
        scratch.remove_all();
        let add = scratch.with_settings(repo.git()).args(["worktree", "add", "--quiet", "--detach"]);
        add.args([&scratch.folder]).args([commit]).bytes(deadline)?;
        Ok(scratch)
    }

    /// Puts `ours` on top of `theirs`, which is checked out, merging notes with our own driver.
    ///
    /// A rebase keeps history straight, but drops what a merge commit added and can trip over an edit
    /// that was undone later. So it is checked against a merge of the two tips, which wins where they differ.
    pub fn join(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        body_start: BodyStart,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<IntegrationOutcome> {
        let own = self.git().args(["rev-list", "--parents", ours, "--not", theirs]).text(deadline)?;
        if own.is_empty() {
            return Ok(IntegrationOutcome::At(theirs.to_owned()));
        }
        let doubtful = self.repo.doubtful_renames(ours, theirs, body_start, deadline)?;
        if !doubtful.is_empty() {
            return Ok(IntegrationOutcome::Gone(doubtful));
        }
        let message = format!("vault: merge\n\n{TRAILER}");
        let flags = ["--no-ff", "--no-log", "--no-verify-signatures", "--allow-unrelated-histories"];
        let merged = self.attempt(
            self.git().args(["merge", "-m", &message]).args(flags),
            [ours],
            commit_lock,
            deadline,
        )?;
        let has_merges = own.lines().any(|commit| commit.split(' ').count() > 2);
        if has_merges || (own.lines().count() > MAX_REPLAYED && matches!(merged, IntegrationOutcome::At(_))) {
            return Ok(merged);
        }
        self.git().args(["reset", "--quiet", "--hard"]).bytes(deadline)?;
        let flags = ["rebase", "--merge", "--no-fork-point", "--reapply-cherry-picks", "--empty=drop"];
        let rebased = self.attempt(self.git().args(flags), [theirs, ours], commit_lock, deadline)?;
        Ok(match (&merged, &rebased) {
            (IntegrationOutcome::At(one), IntegrationOutcome::At(other))
                if self.repo.differences(Some(one), Some(other), deadline)?.is_empty() =>
            {
                rebased
            }
            // Step by step, git can follow a note that was moved and then rewritten.
            (IntegrationOutcome::Conflict(_), IntegrationOutcome::At(_)) => rebased,
            _ => merged,
        })
    }

    fn attempt<const N: usize>(
        &self,
        git: Git,
        commits: [&CommitId; N],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<IntegrationOutcome> {
        let output =
            git.args(["--quiet", "--no-autostash"]).args(commits).under(commit_lock).run(deadline)?;
        if output.succeeded() {
            return self
                .git()
                .args(["rev-parse", "HEAD"])
                .line(deadline)
                .map(|id| IntegrationOutcome::At(CommitId::new(id)));
        }
        let conflicted = self.git().args(["diff", "--name-only", "-z", "--diff-filter=U"]).text(deadline)?;
        let conflicted: Vec<_> = conflicted.split_terminator('\0').map(str::to_owned).collect();
        if conflicted.is_empty() {
            Err(failure(&output))
        } else {
            Ok(IntegrationOutcome::Conflict(conflicted))
        }
    }

    fn git<'b>(&self) -> Git<'b> {
        self.with_settings(Git::at(&self.folder).without_maintenance())
    }

    fn with_settings<'b>(&self, git: Git<'b>) -> Git<'b> {
        self.settings.iter().map(String::as_str).fold(git, Git::setting)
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

impl Drop for ScratchWorktree<'_> {
    fn drop(&mut self) {
        self.remove_all();
    }
}

fn merge_driver() -> String {
    let program = crate::platform::process::program();
    // Git gives the driver to a shell, after expanding `%`.
    let program =
        program.to_string_lossy().trim_end_matches(" (deleted)").replace('\'', r"'\''").replace('%', "%%");
    format!("merge.hive-vault.driver='{program}' merge-driver -- %O %A %B %P")
}

/// Merging works on blobs as they are stored, and git-crypt's filter finds no key from another worktree.
fn filters_off(repo: &Repo, deadline: &Deadline) -> Result<Vec<String>> {
    let query = ["config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|smudge|process|required)$"];
    let names = repo.git().args(query).run(deadline)?.stdout;
    Ok(String::from_utf8_lossy(&names).lines().map(|name| format!("{name}=")).collect())
}
