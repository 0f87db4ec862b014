//! What the owner's git hooks mean for our commits.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::command::Git;
use crate::git::{CommitOptions, Repo};
use crate::platform::files;

/// The hooks that only `git commit` runs.
const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// A hook whose path or text has one of these may take the unstaged edits out of the work tree while it runs.
const STASHING_TOOLS: [&str; 6] = ["stash", "pre_commit", "prek", "lefthook", "lint-staged", "husky"];
/// Enough to find two refused files among a thousand. After that, whole groups count as refused.
const MAX_TRIALS: usize = 40;

impl Repo {
    /// Whether the usual folder of hooks is known to have none for a commit.
    pub(super) fn has_no_hooks(&self) -> bool {
        let Some(folder) = self.library().map(|library| library.commondir().join("hooks")) else {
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

    /// Whether the pre-commit hook may stash unstaged edits, and then reset the work tree to put them back.
    pub fn has_stashing_hook(&self) -> bool {
        let hook = self.pre_commit_hook();
        let Some(script) = files::read_settings(&hook) else { return false };
        let place = hook.strip_prefix(self.top()).unwrap_or(Path::new("")).to_string_lossy();
        STASHING_TOOLS.iter().any(|tool| script.contains(tool) || place.contains(tool))
    }

    fn pre_commit_hook(&self) -> PathBuf {
        let Some(library) = self.library() else { return self.git_dir.join("hooks/pre-commit") };
        let folder = match library.config().and_then(|config| config.get_path("core.hookspath")) {
            Ok(chosen) => self.top().join(chosen),
            Err(_) => library.commondir().join("hooks"),
        };
        folder.join("pre-commit")
    }

    /// The staged files that the pre-commit hook refuses, found by bisection. `None` if it refuses whatever is committed.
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
            if trials < MAX_TRIALS && group.len() > 1 {
                groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
            } else {
                refused.extend(group.iter().map(|path| (*path).to_owned()));
            }
        }
        Ok(Some(refused))
    }

    /// Begins a commit of `paths` and has it fail in the editor, which git starts once the pre-commit hook has passed.
    fn passes_hook(&self, paths: &[&str], options: &CommitOptions) -> Result<bool> {
        let git = self.missing_identity(options.deadline)?.into_iter().fold(self.git(), Git::setting);
        let git = git.variables([("GIT_EDITOR", "false")]);
        let git = git.args([
            "commit",
            "--quiet",
            "--only",
            "--allow-empty",
            "--no-status",
            "--edit",
            "--message=trial",
        ]);
        let git = if paths.is_empty() { git } else { git.many_paths(paths) };
        let output = git.under(options.commit_lock).run(options.deadline)?;
        Ok(output.stderr.contains("problem with the editor"))
    }
}
