//! What the owner's git hooks mean for our commits.

use super::Repo;
use crate::platform::files;

/// The hooks that only `git commit` runs.
const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// A hook whose path or text has one of these may take the unstaged edits out of the work tree while it runs.
const STASHING_TOOLS: [&str; 6] = ["stash", "pre_commit", "prek", "lefthook", "lint-staged", "husky"];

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

    /// Whether the pre-commit hook may stash unstaged edits, and then reset the work tree to put them back.
    pub fn has_stashing_hook(&self) -> bool {
        let chosen_folder =
            self.library().and_then(|library| library.config().ok()?.get_path("core.hookspath").ok());
        let folder = match (&chosen_folder, self.library()) {
            (Some(chosen), _) => self.top().join(chosen),
            (None, Some(library)) => library.commondir().join("hooks"),
            (None, None) => self.git_dir.join("hooks"),
        };
        let Some(script) = files::read_settings(&folder.join("pre-commit")) else { return false };
        let chosen_folder = chosen_folder.unwrap_or_default();
        STASHING_TOOLS
            .iter()
            .any(|tool| script.contains(tool) || chosen_folder.to_string_lossy().contains(tool))
    }
}
