//! Asks the repository of the client's code what has happened to cited files. That repository is only ever read.

use std::path::{Path, PathBuf};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::libgit2::git_dir_at;
use crate::git::repo::folder_prefix;
use crate::platform::files;
use crate::text::citation::{self, Citation};

/// A file that was renamed more often than this counts as gone.
const MAX_RENAMES: usize = 10;

/// What has happened to cited code since a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeChange {
    /// The code's text has changed.
    Edited,
    /// The file was renamed to `to`, and its text may have changed too.
    Renamed { to: String, is_edited: bool },
    /// The code was deleted.
    Gone,
}

/// A row of `git diff --name-status`.
struct NameStatusRow {
    /// Such as `M`, `D` or `R100`.
    status: String,
    path: String,
    renamed_to: Option<String>,
}

/// The work tree of the code that a client works on.
pub struct Checkout {
    root: PathBuf,
    /// The client's folder relative to `root`, with a final `/`. Empty if it is the root.
    working_folder: String,
    /// The vault's folder relative to `root`, if it is inside. Its notes are not code, and some may be private.
    vault: Option<String>,
}

impl Checkout {
    /// The innermost work tree that contains `folder`. `None` if there is none, or if its root is the vault itself.
    pub fn containing(folder: &Path, vault: &Path) -> Option<Self> {
        let folder = files::canonical(folder).ok()?;
        let root = folder.ancestors().find(|ancestor| git_dir_at(ancestor).is_some())?;
        if root == vault {
            return None;
        }
        Some(Self {
            root: root.to_owned(),
            working_folder: folder_prefix(root, &folder)?,
            vault: folder_prefix(root, vault),
        })
    }

    /// Makes a path that the client typed relative to the work tree's root. `typed` may be an absolute path in the work
    /// tree, or the path of existing code relative to the client's folder. Any other path is only normalized.
    pub fn path_from_root(&self, typed: &str) -> String {
        let typed = citation::normalize_path(typed);
        let path = Path::new(&typed);
        if let Some(relative) = self.strip_root(path) {
            return relative.to_owned();
        }
        if path.is_absolute() || typed.contains("..") {
            return typed;
        }
        let in_working_folder = format!("{}{typed}", self.working_folder);
        let exists_as_code = !self.is_in_vault(&in_working_folder)
            && self.root.join(Citation::new(&in_working_folder).base()).exists();
        if exists_as_code { in_working_folder } else { typed }
    }

    /// The part of an absolute `path` below the work tree's root. `None` if `path` is relative or leads elsewhere.
    fn strip_root<'a>(&self, path: &'a Path) -> Option<&'a str> {
        // The client may know the work tree by a path that goes through a symbolic link.
        let root_as_typed = path.ancestors().find(|ancestor| {
            ancestor.is_absolute() && files::canonical(ancestor).is_ok_and(|real| real == self.root)
        })?;
        path.strip_prefix(root_as_typed).ok()?.to_str()
    }

    /// The abbreviated id of HEAD, and whether any of the `cited` files has uncommitted changes. `None` if none of
    /// those files is in this work tree, since they then belong to another repository.
    pub fn head_and_dirty_state(
        &self,
        cited: &[Citation],
        deadline: &Deadline,
    ) -> Result<Option<(String, bool)>> {
        let lists_cited_file = |args: &[&str]| -> Result<bool> {
            let listing = self.limit_to_cited(self.git().args(args), cited).text(deadline)?;
            Ok(listing.split('\0').any(|path| cited.iter().any(|citation| citation.covers(path))))
        };
        let has_untracked = lists_cited_file(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        if !has_untracked && !lists_cited_file(&["ls-files", "-z"])? {
            return Ok(None);
        }
        let head = self.git().args(["rev-parse", "--short", "HEAD"]).line(deadline)?;
        let is_dirty = has_untracked || lists_cited_file(&["diff", "-z", "--name-only", "HEAD"])?;
        Ok(Some((head, is_dirty)))
    }

    /// The name of the work tree's root folder.
    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The paths that the file `typed` had before its renames. Empty if it is not a code file in this work tree.
    pub fn former_paths(&self, typed: &str, deadline: &Deadline) -> Result<Vec<String>> {
        let path = self.path_from_root(typed);
        if self.is_in_vault(&path) || !self.root.join(&path).is_file() {
            return Ok(Vec::new());
        }
        let git = self.git().args([
            "log",
            "-z",
            "--no-show-signature",
            "--follow",
            "--format=",
            "--name-status",
            "--diff-filter=R",
        ]);
        Ok(name_status_rows(git.paths(&[path]), deadline)?.into_iter().map(|row| row.path).collect())
    }

    fn is_in_vault(&self, path: &str) -> bool {
        self.vault.as_ref().is_some_and(|vault| path.starts_with(vault))
    }

    /// The id of the last commit made at or before `until`, in seconds since 1970. `None` if no commit is that old.
    pub fn commit_at(&self, until: i64, deadline: &Deadline) -> Result<Option<String>> {
        let commit = self
            .git()
            .args(["rev-list", "-1", &format!("--min-age={until}"), "HEAD", "--"])
            .line(deadline)?;
        Ok(if commit.is_empty() { None } else { Some(commit) })
    }

    /// The first commit after `commit` that changed one of the `cited` files.
    pub fn next_commit(
        &self,
        commit: &str,
        cited: &[Citation],
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let git = self.git().args(["rev-list", "--reverse", "HEAD", "--not", commit]);
        Ok(self.limit_to_cited(git, cited).text(deadline)?.lines().next().map(str::to_owned))
    }

    /// What has happened to each of `cited` since `commit`, including uncommitted edits. An entry is `None` if that
    /// code is unchanged. Fails if the repository lacks `commit`, as another project's repository or a shallow clone
    /// does.
    pub fn changes_since(
        &self,
        commit: &str,
        cited: &[Citation],
        deadline: &Deadline,
    ) -> Result<Vec<Option<CodeChange>>> {
        let diff = self.limit_to_cited(self.diff_command(&["--no-renames", commit]), cited);
        let all_rows = name_status_rows(diff, deadline)?;
        let mut changes = Vec::new();
        for citation in cited {
            let rows: Vec<_> = all_rows.iter().filter(|row| citation.covers(&row.path)).collect();
            let change = if rows.is_empty() {
                None
            } else if rows.iter().all(|row| row.status == "D")
                && !self.has_tracked_file(citation, deadline)?
            {
                Some(self.trace_missing_file(&rows[0].path, commit, deadline)?)
            } else {
                Some(CodeChange::Edited)
            };
            changes.push(change);
        }
        Ok(changes)
    }

    /// Whether `cited` covers at least one tracked file that exists on disk.
    fn has_tracked_file(&self, cited: &Citation, deadline: &Deadline) -> Result<bool> {
        let listing = self
            .limit_to_cited(self.git().args(["ls-files", "-z"]), std::slice::from_ref(cited))
            .text(deadline)?;
        Ok(listing.split('\0').any(|path| cited.covers(path) && self.root.join(path).exists()))
    }

    /// Finds out whether the file that `commit` had at `path`, and that is missing now, was renamed or deleted.
    fn trace_missing_file(&self, path: &str, commit: &str, deadline: &Deadline) -> Result<CodeChange> {
        if let Some(row) = self.find_rename(path, &[commit], deadline)?
            && let Some(to) = row.renamed_to
        {
            // The status `R100` means a rename with identical content.
            return Ok(CodeChange::Renamed { to, is_edited: row.status != "R100" });
        }
        // One diff misses a file that was renamed and later rewritten, since the texts are too different. So the
        // renames are followed commit by commit.
        let mut path = path.to_owned();
        let mut since = commit.to_owned();
        for _ in 0..MAX_RENAMES {
            let Some(deletion) = self.first_commit_deleting(&path, &since, deadline)? else { break };
            let rename = self.find_rename(&path, &[&format!("{deletion}^"), &deletion], deadline)?;
            let Some(to) = rename.and_then(|row| row.renamed_to) else { break };
            if self.root.join(&to).exists() {
                return Ok(CodeChange::Renamed { to, is_edited: true });
            }
            path = to;
            since = deletion;
        }
        Ok(CodeChange::Gone)
    }

    /// The row of `git diff <revisions>` that renames the file at `path`, if git detects such a rename.
    fn find_rename(
        &self,
        path: &str,
        revisions: &[&str],
        deadline: &Deadline,
    ) -> Result<Option<NameStatusRow>> {
        let diff = self.diff_command(&["--find-renames", "--diff-filter=R"]).args(revisions);
        // The new path can be anywhere, so the diff covers every file outside the vault.
        let renames = name_status_rows(self.limit_to_cited(diff, &[Citation::new("**")]), deadline)?;
        Ok(renames.into_iter().find(|row| row.path == path))
    }

    /// The id of the first commit after `since` that deleted `path` or renamed it away.
    fn first_commit_deleting(&self, path: &str, since: &str, deadline: &Deadline) -> Result<Option<String>> {
        let log = self
            .git()
            .args(["log", "--no-show-signature", "--no-renames", "--reverse", "--format=%H", "--no-patch"])
            .args(["--diff-filter=D", "HEAD", "--not", since])
            .paths(&[path])
            .text(deadline)?;
        Ok(log.lines().next().map(str::to_owned))
    }

    /// Starts a `git diff --name-status` with further `arguments`.
    fn diff_command<'a>(&self, arguments: &[&str]) -> Git<'a> {
        self.git().args(["diff", "-z", "--name-status", "--no-ext-diff", "--no-color"]).args(arguments)
    }

    /// Starts a git command in the work tree. Lazy fetching is off, so that a partial clone never goes to the network.
    fn git<'a>(&self) -> Git<'a> {
        Git::at(&self.root).without_maintenance().variables([("GIT_NO_LAZY_FETCH", "1")])
    }

    /// Limits `git` to the files and folders that `cited` can cover, excluding the vault and paths outside the work
    /// tree.
    fn limit_to_cited<'a>(&self, git: Git<'a>, cited: &[Citation]) -> Git<'a> {
        let is_inside = |base: &&str| !base.starts_with('/') && !base.split('/').any(|part| part == "..");
        let bases: Vec<_> = cited.iter().map(Citation::base).filter(is_inside).collect();
        // With no pathspec git would match every file, so `.git` is passed to match none.
        let git = git.paths(if bases.is_empty() { &[".git"] } else { &bases });
        git.args(self.vault.iter().map(|vault| format!(":(exclude,literal){vault}")))
    }
}

/// Runs a git command that prints `--name-status -z` output, and parses its rows.
fn name_status_rows(git: Git, deadline: &Deadline) -> Result<Vec<NameStatusRow>> {
    let listing = git.text(deadline)?;
    let mut fields = listing.split('\0').map(str::to_owned);
    let mut rows = Vec::new();
    while let (Some(status), Some(path)) = (fields.next(), fields.next()) {
        let renamed_to = if status.starts_with('R') { fields.next() } else { None };
        rows.push(NameStatusRow { status, path, renamed_to });
    }
    Ok(rows)
}
