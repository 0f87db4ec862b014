//! A throwaway worktree to merge and rebase in. In the vault, a rebase would write conflict markers into notes, and
//! aborting it would erase what was typed meanwhile.

use std::fs;
use std::path::PathBuf;

use super::renames::BodyStart;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::{Git, git_error};
use crate::git::message::TRAILER;
use crate::git::{CommitId, CommitLock, Repo};

/// The start of every scratch worktree's folder name.
const NAME: &str = "hive-sync-";
/// Writers wait while a rebase replays commits, so more commits than this are merged in one step instead.
const MAX_REPLAYED: usize = 300;
/// The fixed `-c` settings of every git command in a scratch worktree.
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

/// A temporary linked worktree inside the git directory, removed on drop.
pub struct ScratchWorktree<'a> {
    repo: &'a Repo,
    folder: PathBuf,
    common_dir: PathBuf,
    settings: Vec<String>,
}

/// The result of integrating our commits with the remote's.
pub enum IntegrationOutcome {
    /// The histories were integrated, and this commit is the result.
    Integrated(CommitId),
    /// Git found conflicts in these files.
    Conflict(Vec<String>),
    /// Nothing was tried, because one side edited these files and the other deleted them or may have renamed them.
    UncertainRenames(Vec<String>),
}

impl<'a> ScratchWorktree<'a> {
    /// Creates a scratch worktree with `commit` checked out. The caller must hold the sync lock, since this also
    /// removes the worktrees that a killed sync left.
    pub fn create(repo: &'a Repo, commit: &CommitId, deadline: &Deadline) -> Result<Self> {
        let fallback_identity = repo.missing_identity(deadline)?;
        let folder = repo.git_dir.join(format!("{NAME}{:08x}", fastrand::u32(..)));
        let common_dir = repo.vault.join(repo.git().args(["rev-parse", "--git-common-dir"]).line(deadline)?);
        let mut settings: Vec<_> = SETTINGS.into_iter().chain(fallback_identity).map(str::to_owned).collect();
        settings.push(merge_driver_setting());
        settings.extend(settings_to_disable_filters(repo, deadline)?);

        let scratch = Self { repo, folder, common_dir, settings };
        scratch.remove_scratch_worktrees();
        let worktree_add =
            repo.git().settings(&scratch.settings).args(["worktree", "add", "--quiet", "--detach"]);
        worktree_add.args([&scratch.folder]).args([commit]).bytes(deadline)?;
        Ok(scratch)
    }

    /// Integrates `ours` with `theirs`, which must be checked out. Notes are merged by our own merge driver.
    ///
    /// A rebase keeps history linear, but drops what a merge commit added and can conflict on an edit that was later
    /// undone. So both a merge and a rebase are tried, and the rebase is used if it gives the same files or if only the
    /// merge conflicts. The rebase is skipped if we have merge commits, or very many commits that merged cleanly.
    pub fn integrate(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        body_start: BodyStart,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<IntegrationOutcome> {
        // Each line is the id of a commit that only we have, followed by the ids of its parents.
        let our_commits = self.git().args(["rev-list", "--parents", ours, "--not", theirs]).text(deadline)?;
        if our_commits.is_empty() {
            return Ok(IntegrationOutcome::Integrated(theirs.to_owned()));
        }
        let uncertain = self.repo.uncertain_renames(ours, theirs, body_start, deadline)?;
        if !uncertain.is_empty() {
            return Ok(IntegrationOutcome::UncertainRenames(uncertain));
        }

        let message = format!("vault: merge\n\n{TRAILER}");
        let merge_flags = ["--no-ff", "--no-log", "--no-verify-signatures", "--allow-unrelated-histories"];
        let merge = self.git().args(["merge", "-m", &message]).args(merge_flags);
        let merged = self.run_integration(merge, &[ours], commit_lock, deadline)?;
        let has_merge_commits = our_commits.lines().any(|ids| ids.split(' ').count() > 2);
        let is_too_long_to_replay = our_commits.lines().count() > MAX_REPLAYED;
        if has_merge_commits || (is_too_long_to_replay && matches!(merged, IntegrationOutcome::Integrated(_)))
        {
            return Ok(merged);
        }

        self.git().args(["reset", "--quiet", "--hard"]).bytes(deadline)?;
        let rebase = self.git().args([
            "rebase",
            "--merge",
            "--no-fork-point",
            "--reapply-cherry-picks",
            "--empty=drop",
        ]);
        let rebased = self.run_integration(rebase, &[theirs, ours], commit_lock, deadline)?;
        let prefers_rebase = match (&merged, &rebased) {
            (IntegrationOutcome::Integrated(merge_tip), IntegrationOutcome::Integrated(rebase_tip)) => {
                self.repo.differences(Some(merge_tip), Some(rebase_tip), deadline)?.is_empty()
            }
            // A rebase goes commit by commit, so unlike a merge it can follow a note that was moved and then rewritten.
            (IntegrationOutcome::Conflict(_), IntegrationOutcome::Integrated(_)) => true,
            _ => false,
        };
        Ok(if prefers_rebase { rebased } else { merged })
    }

    /// Runs the merge or rebase command `git` on `commits`. Returns the new HEAD or the conflicted files, and fails if
    /// git failed for any other reason.
    fn run_integration(
        &self,
        git: Git,
        commits: &[&CommitId],
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<IntegrationOutcome> {
        let output =
            git.args(["--quiet", "--no-autostash"]).args(commits).under(commit_lock).run(deadline)?;
        if output.succeeded() {
            let head = self.git().args(["rev-parse", "HEAD"]).line(deadline)?;
            return Ok(IntegrationOutcome::Integrated(CommitId::new(head)));
        }
        let listing = self.git().args(["diff", "--name-only", "-z", "--diff-filter=U"]).text(deadline)?;
        let conflicted: Vec<_> = listing.split_terminator('\0').map(str::to_owned).collect();
        if conflicted.is_empty() {
            Err(git_error(&output))
        } else {
            Ok(IntegrationOutcome::Conflict(conflicted))
        }
    }

    /// Starts a git command in the scratch worktree.
    fn git<'b>(&self) -> Git<'b> {
        Git::at(&self.folder).without_maintenance().settings(&self.settings)
    }

    /// Removes every scratch worktree and git's record of it, including those that a killed sync left.
    fn remove_scratch_worktrees(&self) {
        let Ok(entries) = fs::read_dir(&self.repo.git_dir) else { return };
        for entry in entries.flatten() {
            let name = entry.file_name();
            if name.to_string_lossy().starts_with(NAME) {
                let _ = fs::remove_dir_all(self.common_dir.join("worktrees").join(&name));
                let _ = fs::remove_dir_all(self.repo.git_dir.join(&name));
            }
        }
    }
}

impl Drop for ScratchWorktree<'_> {
    fn drop(&mut self) {
        self.remove_scratch_worktrees();
    }
}

/// The setting that makes this program's `merge-driver` subcommand git's merge driver.
fn merge_driver_setting() -> String {
    let program = crate::platform::process::program_path();
    // Linux appends " (deleted)" to the path of a replaced executable. Git expands `%` in the driver and then passes it
    // to a shell, so `%` and `'` are escaped.
    let program =
        program.to_string_lossy().trim_end_matches(" (deleted)").replace('\'', r"'\''").replace('%', "%%");
    format!("merge.hive-vault.driver='{program}' merge-driver -- %O %A %B %P")
}

/// The settings that turn off every configured git filter. Merging needs no filters, since it works on blobs as they
/// are stored, and git-crypt's filter would fail because it cannot find its key from another worktree.
fn settings_to_disable_filters(repo: &Repo, deadline: &Deadline) -> Result<Vec<String>> {
    let query = ["config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|smudge|process|required)$"];
    let names = repo.git().args(query).run(deadline)?.stdout;
    Ok(String::from_utf8_lossy(&names).lines().map(|name| format!("{name}=")).collect())
}
