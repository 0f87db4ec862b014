//! Commits a change of case alone, on a disk where both names open the same file.
//!
//! `git commit --only` asks the disk whether the old name is gone, and there it never is.

use std::collections::HashMap;
use std::fs;

use crate::error::Result;
use crate::git::{CommitOptions, Repo};
use crate::platform::files;
use crate::text::fold_name;

impl Repo {
    /// Those of `paths` that are spellings of one file.
    pub(super) fn respelt_notes<'a>(&self, paths: &'a [String]) -> Vec<&'a String> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for path in paths {
            by_name.entry(fold_name(path)).or_default().push(path);
        }
        let is_only_an_alias = |path: &&String| {
            let file = self.vault.join(path);
            file.exists() && !files::is_listed(&file)
        };
        let groups =
            by_name.into_values().filter(|names| names.len() > 1 && names.iter().any(is_only_an_alias));
        groups.flatten().filter(|path| !self.is_in_nested_repository(path)).collect()
    }

    /// Commits the notes of `respelt` under the names that the disk lists, along with `others`.
    pub(super) fn commit_respelling(
        &self,
        respelt: &[&String],
        others: &[&str],
        options: &CommitOptions,
    ) -> Result<()> {
        let (commit_lock, deadline) = (options.commit_lock, options.deadline);
        let index = self.git_dir.join("hive-respelling.index");
        for leftover in [index.clone(), index.with_added_extension("lock")] {
            let _ = fs::remove_file(leftover);
        }
        let git = || self.git().variables([("GIT_INDEX_FILE", &index)]).under(commit_lock);
        if self.head(deadline).is_some() {
            git().args(["read-tree", "HEAD"]).bytes(deadline)?;
        }
        let mut names: Vec<_> = respelt.iter().map(|path| self.spelling(path)).collect();
        names.extend(respelt.iter().map(ToString::to_string));
        git().args(["update-index", "--force-remove", "--"]).args(&names).bytes(deadline)?;
        let listed =
            respelt.iter().map(|path| path.as_str()).filter(|path| files::is_listed(&self.vault.join(path)));
        let to_add: Vec<_> = listed.chain(others.iter().copied()).collect();
        git().args(self.add_command()).many_paths(&to_add).bytes(deadline)?;
        self.commit_if_changed(&[], &CommitOptions { index: Some(&index), ..*options })?;
        let _ = fs::remove_file(&index);
        let touched: Vec<_> = names.iter().map(String::as_str).chain(others.iter().copied()).collect();
        self.unstage(&touched, commit_lock, deadline)
    }
}
