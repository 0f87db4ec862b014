//! Commits some paths without `git commit`, which looks at every file of the vault and writes the whole index twice.
//!
//! Git still reads the files, through their filters, and still writes the index, the commit and the branch. Only the
//! trees are made here. Wherever `git commit` would do more, as for hooks and signing, it is left to do all of it.

use std::collections::HashMap;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid};

use super::{CommitId, CommitLock, Repo, identity};
use crate::deadline::Deadline;
use crate::error::Result;

/// The hooks that only `git commit` runs.
const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// The identity, and the settings that bring hooks or signing or change how objects are written.
const SETTINGS: &str =
    r"^(user\.(name|email)|commit\.gpgsign|hook\..*|core\.(hookspath|sharedrepository|fsync.*))$";
/// More paths than this may not fit on a command line.
const MAX_NAMED: usize = 20;

impl Repo {
    /// Commits `paths` as they are on disk. After `false` nothing is committed, and `git commit` must try.
    pub(super) fn commit_by_plumbing(
        &self,
        paths: &[&str],
        message: &str,
        commit_lock: &CommitLock,
        deadline: &Deadline,
    ) -> Result<bool> {
        let Some(parent) = self.head(deadline).filter(|_| self.has_no_hooks() && !self.may_be_sparse())
        else {
            return Ok(false);
        };
        let settings = self.git().args(["config", "--get-regexp", SETTINGS]).run(deadline)?;
        let settings = String::from_utf8_lossy(&settings.stdout);
        if !settings.lines().all(|line| line.starts_with("user.") || line == "commit.gpgsign false") {
            return Ok(false);
        }

        let listed = paths.iter().flat_map(|path| path.bytes().chain([0])).collect();
        let flags = ["update-index", "--add", "--remove", "--ignore-skip-worktree-entries", "-z", "--stdin"];
        if !self.git().args(flags).input(listed).under(commit_lock).run(deadline)?.succeeded() {
            return Ok(false);
        }
        let staged = self.staged(paths, deadline)?;
        let Some((tree, message)) =
            self.tree_with(&parent, paths, &staged).zip(git2::message_prettify(message, None).ok())
        else {
            return Ok(false);
        };
        let subject = format!("commit: {}", message.lines().next().unwrap_or_default());

        let git =
            identity::stand_ins(&settings).into_iter().fold(self.git(), |git, setting| git.setting(setting));
        let made = git
            .args(["commit-tree", "-p", &parent, &tree.to_string()])
            .input(message.into_bytes())
            .run(deadline)?;
        if !made.succeeded() {
            return Ok(false);
        }
        // This fails if someone else has committed meanwhile.
        let advance = [
            "update-ref",
            "-m",
            &subject,
            "HEAD",
            &String::from_utf8_lossy(made.stdout.trim_ascii()),
            &parent,
        ];
        Ok(self.git().args(advance).under(commit_lock).run(deadline)?.succeeded())
    }

    fn has_no_hooks(&self) -> bool {
        let Some(folder) = self.library().map(|library| library.commondir().join("hooks")) else {
            return false;
        };
        !HOOKS.iter().any(|hook| folder.join(hook).exists() || folder.join(format!("{hook}.exe")).exists())
    }

    /// The mode and the blob that the index has for each of `paths`, and perhaps for others.
    fn staged(&self, paths: &[&str], deadline: &Deadline) -> Result<HashMap<String, (String, String)>> {
        let named = if paths.len() <= MAX_NAMED { paths } else { &[""] };
        let listing = self.git().args(["ls-files", "--stage", "-z"]).paths(named).text(deadline)?;
        let entry = |row: &str| {
            let (fields, path) = row.split_once('\t')?;
            let mut fields = fields.split(' ').map(str::to_owned);
            Some((path.to_owned(), (fields.next()?, fields.next()?)))
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// The tree of `parent` with `paths` as they are `staged`, unless that is no change or one of them is no plain file.
    fn tree_with(
        &self,
        parent: &CommitId,
        paths: &[&str],
        staged: &HashMap<String, (String, String)>,
    ) -> Option<Oid> {
        let library = self.library()?;
        let commit = library.find_commit(parent.parse().ok()?).ok()?;
        let mut changes = TreeUpdateBuilder::new();
        for path in paths {
            let whole = format!("{}{path}", self.prefix);
            let change = match staged.get(*path) {
                Some((mode, blob)) if mode == "100644" => {
                    changes.upsert(whole, blob.parse().ok()?, FileMode::Blob)
                }
                Some((mode, blob)) if mode == "100755" => {
                    changes.upsert(whole, blob.parse().ok()?, FileMode::BlobExecutable)
                }
                None if self.vault.join(path).symlink_metadata().is_err()
                    && self.entry_id(&commit, path).is_some() =>
                {
                    changes.remove(whole)
                }
                _ => return None,
            };
            change.ok()?;
        }
        let tree = changes.create_updated(&library, &commit.tree().ok()?).ok()?;
        (tree != commit.tree_id()).then_some(tree)
    }
}
