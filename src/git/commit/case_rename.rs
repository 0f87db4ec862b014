//! Commits a rename that changes only case, on a file system where both names open the same file.
//!
//! `git commit --only` checks on disk whether the old name is gone, and on such a file system it never is.

use std::collections::HashMap;
use std::fs;

use crate::error::Result;
use crate::git::{CommitOptions, Repo};
use crate::platform::files;
use crate::text::fold_name;

impl Repo {
    /// The subset of `paths` that are different spellings of one file, as the old and the new name are after a rename
    /// that changes only case.
    pub(super) fn case_renamed_paths<'a>(&self, paths: &'a [String]) -> Vec<&'a String> {
        let mut by_folded_name = HashMap::<_, Vec<_>>::new();
        for path in paths {
            by_folded_name.entry(fold_name(path)).or_default().push(path);
        }
        // A path is an alias if it opens a file although the folder lists that file under another spelling.
        let is_alias = |path: &&String| {
            let file = self.vault.join(path);
            file.exists() && !files::has_exact_name(&file)
        };
        let mut renamed = Vec::new();
        for spellings in by_folded_name.into_values() {
            if spellings.len() > 1 && spellings.iter().any(is_alias) {
                renamed.extend(spellings.into_iter().filter(|path| !self.is_in_nested_repository(path)));
            }
        }
        renamed
    }

    /// Commits the `case_renamed` files under the names that their folders list, together with `other_paths`. The
    /// commit is built in a temporary index, and the real index is updated afterwards.
    pub(super) fn commit_case_rename(
        &self,
        case_renamed: &[&String],
        other_paths: &[&str],
        options: &CommitOptions,
    ) -> Result<()> {
        let CommitOptions { commit_lock, deadline, .. } = *options;
        let temp_index = self.git_dir.join("hive-respelling.index");
        let _ = fs::remove_file(&temp_index);
        let _ = fs::remove_file(temp_index.with_added_extension("lock"));
        let git = || self.git().variables([("GIT_INDEX_FILE", &temp_index)]).under(commit_lock);
        if self.head(deadline).is_some() {
            git().args(["read-tree", "HEAD"]).bytes(deadline)?;
        }

        // Every spelling is removed, and only the one on disk is added back.
        let mut all_spellings: Vec<_> = case_renamed.iter().map(|path| self.git_spelling(path)).collect();
        all_spellings.extend(case_renamed.iter().map(ToString::to_string));
        git().args(["update-index", "--force-remove", "--"]).args(&all_spellings).bytes(deadline)?;
        let mut to_add: Vec<_> = case_renamed.iter().map(|path| path.as_str()).collect();
        to_add.retain(|path| files::has_exact_name(&self.vault.join(path)));
        to_add.extend(other_paths);
        git().args(self.add_args()).paths_via_stdin(&to_add).bytes(deadline)?;

        self.commit_if_changed(&[], &CommitOptions { index: Some(&temp_index), ..*options })?;
        let _ = fs::remove_file(&temp_index);
        let mut touched: Vec<_> = all_spellings.iter().map(String::as_str).collect();
        touched.extend(other_paths);
        self.unstage(&touched, commit_lock, deadline)
    }
}
