//! The repository of the code that a client works on. It is only ever read.

use std::path::{Path, PathBuf};

use super::command::Git;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::text::citation::{self, Citation};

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
        let folder = dunce::canonicalize(folder).ok()?;
        let top = folder.ancestors().find(|above| above.join(".git").exists()).filter(|top| *top != vault)?;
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
        let is_top = |above: &&Path| {
            above.is_absolute() && dunce::canonicalize(above).is_ok_and(|real| real == self.top)
        };
        if let Some(inside) =
            path.ancestors().find(is_top).and_then(|top| path.strip_prefix(top).ok()?.to_str())
        {
            return inside.to_owned();
        }
        let from_working_folder = format!("{}{typed}", self.working_folder);
        let exists = |path: &str| self.top.join(Citation::new(path).base()).exists();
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
