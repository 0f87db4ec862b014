//! Inspects the owner's git hooks, and finds the files that the pre-commit hook refuses.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{CommitOptions, Repo};
use crate::platform::files;

/// The hooks that only `git commit` runs.
const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// A hook whose path or script contains one of these words may stash unstaged edits while it runs.
const STASHING_TOOLS: [&str; 6] = ["stash", "pre_commit", "prek", "lefthook", "lint-staged", "husky"];
/// The most runs of the hook in a bisection: enough to find two refused files among a thousand. After that, whole
/// groups count as refused.
const MAX_TRIALS: usize = 40;

impl Repo {
    /// Whether the default hooks folder is free of commit hooks. `core.hooksPath` is not considered. If libgit2 cannot
    /// open the repository, hooks are assumed to exist.
    pub(super) fn has_no_hooks(&self) -> bool {
        let Some(folder) = self.libgit2().map(|libgit2| libgit2.commondir().join("hooks")) else {
            return false;
        };
        !COMMIT_HOOKS
            .iter()
            .any(|hook| folder.join(hook).exists() || folder.join(format!("{hook}.exe")).exists())
    }

    /// Whether git has a pre-commit hook to run.
    pub fn has_pre_commit_hook(&self) -> bool {
        self.pre_commit_hook().exists()
    }

    /// Whether the pre-commit hook may stash unstaged edits, and later reset the work tree to restore them.
    pub fn has_stashing_hook(&self) -> bool {
        let hook = self.pre_commit_hook();
        let Some(script) = files::read_settings(&hook) else { return false };
        let hook_path = hook.strip_prefix(self.work_tree_root()).unwrap_or(Path::new("")).to_string_lossy();
        STASHING_TOOLS.iter().any(|tool| script.contains(tool) || hook_path.contains(tool))
    }

    /// The path at which git looks for the pre-commit hook, honouring `core.hooksPath`. The file may not exist.
    fn pre_commit_hook(&self) -> PathBuf {
        let Some(libgit2) = self.libgit2() else { return self.git_dir.join("hooks/pre-commit") };
        let folder = match libgit2.config().and_then(|config| config.get_path("core.hookspath")) {
            Ok(configured) => self.work_tree_root().join(configured),
            Err(_) => libgit2.commondir().join("hooks"),
        };
        folder.join("pre-commit")
    }

    /// The staged files that the pre-commit hook refuses, found by bisection. `None` if the hook refuses even an empty
    /// commit.
    pub fn refused_by_hook(&self, options: &CommitOptions) -> Result<Option<Vec<String>>> {
        if !self.passes_hook(&[], options)? {
            return Ok(None);
        }
        let flags = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--relative"];
        let listing = self.git().args(flags).text(options.deadline)?;
        let staged: Vec<_> = listing.split_terminator('\0').collect();
        let mut refused = Vec::new();
        let mut groups = VecDeque::from([staged.as_slice()]);
        let mut trials = 0;
        while let Some(group) = groups.pop_front() {
            trials += 1;
            if trials <= MAX_TRIALS && self.passes_hook(group, options)? {
                continue;
            }
            // The group was refused, or is untested because the trials have run out. It is split only while trials
            // remain.
            if trials < MAX_TRIALS && group.len() > 1 {
                let (first_half, second_half) = group.split_at(group.len() / 2);
                groups.extend([first_half, second_half]);
            } else {
                refused.extend(group.iter().map(|path| (*path).to_owned()));
            }
        }
        Ok(Some(refused))
    }

    /// Whether the pre-commit hook accepts a commit of `paths`. Nothing is committed: the trial uses an editor that
    /// always fails, and git starts the editor only after the hook has passed.
    fn passes_hook(&self, paths: &[&str], options: &CommitOptions) -> Result<bool> {
        let fallback_identity = self.missing_identity(options.deadline)?;
        let mut git = self.git().settings(&fallback_identity).variables([("GIT_EDITOR", "false")]).args([
            "commit",
            "--quiet",
            "--only",
            "--allow-empty",
            "--no-status",
            "--edit",
            "--message=trial",
        ]);
        if !paths.is_empty() {
            git = git.paths_via_stdin(paths);
        }
        let output = git.under(options.commit_lock).run(options.deadline)?;
        Ok(output.stderr.contains("problem with the editor"))
    }
}
