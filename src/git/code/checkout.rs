//! The repository of the code that a client works on. It is only ever read.

use std::path::{Path, PathBuf};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::libgit2::git_dir_at;
use crate::platform::files;
use crate::text::citation::{self, Citation};

/// A file that was renamed more often than this counts as gone.
const MAX_RENAMES: usize = 10;

/// What has become of some cited code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeChange {
    /// Its text has changed.
    Edited,
    /// It is at this path now, with the same text or not.
    Renamed { to: String, is_edited: bool },
    /// It is not there any more.
    Gone,
}

/// A row of `git diff --name-status`.
struct Difference {
    /// Such as `M`, `D` or `R100`.
    status: String,
    path: String,
    renamed_to: Option<String>,
}

/// A work tree of code.
pub struct Checkout {
    top: PathBuf,
    /// The client's folder in it, with a final `/`; empty at the top.
    working_folder: String,
    /// The vault's folder, if that lies in it. Its notes are no code, and some may be private.
    vault: Option<String>,
}

impl Checkout {
    /// The one that `folder` is in, unless that is none but the vault's own.
    pub fn around(folder: &Path, vault: &Path) -> Option<Self> {
        let folder = files::canonical(folder).ok()?;
        let top = folder.ancestors().find(|above| git_dir_at(above).is_some()).filter(|top| *top != vault)?;
        let from_top = |inner: &Path| -> Option<String> {
            Some(
                inner
                    .strip_prefix(top)
                    .ok()?
                    .iter()
                    .map(|part| format!("{}/", part.to_string_lossy()))
                    .collect(),
            )
        };
        Some(Self { top: top.to_owned(), working_folder: from_top(&folder)?, vault: from_top(vault) })
    }

    /// `typed` as it counts from the top. It may be absolute, or count from the client's folder.
    pub fn path_from_top(&self, typed: &str) -> String {
        let typed = citation::tidy(typed);
        let path = Path::new(&typed);
        // The client may know the checkout by a path that goes through a link.
        let is_top =
            |above: &&Path| above.is_absolute() && files::canonical(above).is_ok_and(|real| real == self.top);
        if let Some(inside) =
            path.ancestors().find(is_top).and_then(|top| path.strip_prefix(top).ok()?.to_str())
        {
            return inside.to_owned();
        }
        let from_working_folder = format!("{}{typed}", self.working_folder);
        let exists =
            |path: &str| !self.is_in_vault(path) && self.top.join(Citation::new(path).base()).exists();
        if !path.is_absolute() && !typed.contains("..") && exists(&from_working_folder) {
            from_working_folder
        } else {
            typed
        }
    }

    /// The current commit, shortened, and whether the `cited` files differ from it. `None` if none of them is
    /// here, since they are then some other repository's.
    pub fn state_of(&self, cited: &[Citation], deadline: &Deadline) -> Result<Option<(String, bool)>> {
        let listed = |flags: &[&str]| -> Result<bool> {
            let listing = self.among(self.git().args(flags), cited).text(deadline)?;
            Ok(listing.split('\0').any(|path| cited.iter().any(|citation| citation.covers(path))))
        };
        let has_new_files = listed(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        if !has_new_files && !listed(&["ls-files", "-z"])? {
            return Ok(None);
        }
        let commit = self.git().args(["rev-parse", "--short", "HEAD"]).line(deadline)?;
        Ok(Some((commit, has_new_files || listed(&["diff", "-z", "--name-only", "HEAD"])?)))
    }

    /// The name of its folder.
    pub fn name(&self) -> String {
        self.top.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The earlier paths of the file that `typed` names, if that is here.
    pub fn former_paths(&self, typed: &str, deadline: &Deadline) -> Result<Vec<String>> {
        let path = self.path_from_top(typed);
        if self.is_in_vault(&path) || !self.top.join(&path).is_file() {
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
        Ok(differences(git.paths(&[path]), deadline)?.into_iter().map(|row| row.path).collect())
    }

    fn is_in_vault(&self, path: &str) -> bool {
        self.vault.as_ref().is_some_and(|vault| path.starts_with(vault))
    }

    /// The last commit up to the time `until`.
    pub fn commit_at(&self, until: i64, deadline: &Deadline) -> Result<Option<String>> {
        let commit = self
            .git()
            .args(["rev-list", "-1", &format!("--min-age={until}"), "HEAD", "--"])
            .line(deadline)?;
        Ok((!commit.is_empty()).then_some(commit))
    }

    /// The first commit after `commit` that changed one of the `cited` files.
    pub fn next_commit(
        &self,
        commit: &str,
        cited: &[Citation],
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let git = self.git().args(["rev-list", "--reverse", "HEAD", "--not", commit]);
        Ok(self.among(git, cited).text(deadline)?.lines().next().map(str::to_owned))
    }

    /// What has become of each of `cited` since `commit`, uncommitted edits included. An error if the repository
    /// lacks that commit, as another project's or a shallow one does.
    pub fn changes_since(
        &self,
        commit: &str,
        cited: &[Citation],
        deadline: &Deadline,
    ) -> Result<Vec<Option<CodeChange>>> {
        let all = differences(self.among(self.diff(&["--no-renames", commit]), cited), deadline)?;
        let mut changes = Vec::new();
        for citation in cited {
            let own: Vec<_> = all.iter().filter(|row| citation.covers(&row.path)).collect();
            let is_all_deleted = own.iter().all(|row| row.status == "D");
            changes.push(match own.as_slice() {
                [] => None,
                [first, ..] if is_all_deleted && !self.has_any(citation, deadline)? => {
                    Some(self.follow(&first.path, commit, deadline)?)
                }
                _ => Some(CodeChange::Edited),
            });
        }
        Ok(changes)
    }

    fn has_any(&self, cited: &Citation, deadline: &Deadline) -> Result<bool> {
        let listing =
            self.among(self.git().args(["ls-files", "-z"]), std::slice::from_ref(cited)).text(deadline)?;
        Ok(listing.split('\0').any(|path| cited.covers(path) && self.top.join(path).exists()))
    }

    /// Where the file went that `commit` had at `path`. A file that was renamed and later rewritten is no longer
    /// like its old self, so failing a direct comparison it is followed commit by commit.
    fn follow(&self, path: &str, commit: &str, deadline: &Deadline) -> Result<CodeChange> {
        let rename_of = |path: &str, range: &[&str]| -> Result<Option<Difference>> {
            let git = self.diff(&["--find-renames", "--diff-filter=R"]).args(range);
            Ok(differences(self.among(git, &[Citation::new("**")]), deadline)?
                .into_iter()
                .find(|row| row.path == path))
        };
        if let Some(Difference { status, renamed_to: Some(to), .. }) = rename_of(path, &[commit])? {
            return Ok(CodeChange::Renamed { to, is_edited: status != "R100" });
        }
        let (mut path, mut since) = (path.to_owned(), commit.to_owned());
        for _ in 0..MAX_RENAMES {
            let git = self.git().args([
                "log",
                "--no-show-signature",
                "--no-renames",
                "--reverse",
                "--format=%H",
                "--no-patch",
                "--diff-filter=D",
                "HEAD",
                "--not",
                &since,
            ]);
            let Some(removal) = git.paths(&[&path]).text(deadline)?.lines().next().map(str::to_owned) else {
                break;
            };
            let Some(to) =
                rename_of(&path, &[&format!("{removal}^"), &removal])?.and_then(|row| row.renamed_to)
            else {
                break;
            };
            if self.top.join(&to).exists() {
                return Ok(CodeChange::Renamed { to, is_edited: true });
            }
            (path, since) = (to, removal);
        }
        Ok(CodeChange::Gone)
    }

    fn diff<'a>(&self, arguments: &[&str]) -> Git<'a> {
        self.git().args(["diff", "-z", "--name-status", "--no-ext-diff", "--no-color"]).args(arguments)
    }

    /// A partial clone must not go to the network for what it lacks.
    fn git<'a>(&self) -> Git<'a> {
        Git::at(&self.top).without_maintenance().variables([("GIT_NO_LAZY_FETCH", "1")])
    }

    /// Limits `git` to the folders and files that `cited` can cover.
    fn among<'a>(&self, git: Git<'a>, cited: &[Citation]) -> Git<'a> {
        let is_inside = |base: &&str| !base.starts_with('/') && !base.split('/').any(|part| part == "..");
        let bases: Vec<_> = cited.iter().map(Citation::base).filter(is_inside).collect();
        // With no path at all, git would take every one.
        let git = git.paths(if bases.is_empty() { &[".git"] } else { &bases });
        git.args(self.vault.iter().map(|vault| format!(":(exclude,literal){vault}")))
    }
}

fn differences(diff: Git, deadline: &Deadline) -> Result<Vec<Difference>> {
    let listing = diff.text(deadline)?;
    let (mut fields, mut rows) = (listing.split('\0').map(str::to_owned), Vec::new());
    while let (Some(status), Some(path)) = (fields.next(), fields.next()) {
        let renamed_to = if status.starts_with('R') { fields.next() } else { None };
        rows.push(Difference { status, path, renamed_to });
    }
    Ok(rows)
}
