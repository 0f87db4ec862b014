//! What a commit of the whole vault cannot take: inner repositories, and edits that git overlooks.

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::libgit2::git_dir_at;
use crate::git::{FileStatus, Repo};

pub(in crate::git) const SUBMODULE_MODE: &str = "160000";

/// Why a note, or an edit to it, is in no commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExclusionReason {
    /// Git ignores its path.
    Ignored,
    /// A folder above it is a repository of its own.
    InAnotherRepository,
    /// Git is told not to look for its edits.
    Overlooked,
    /// Nobody has added it to git.
    Untracked,
    /// Someone saved over the edit before git read the note.
    ChangedAgain,
    /// The pre-commit hook refuses it.
    Refused,
    /// It is no note, and holds a key that git does not have.
    HoldsKey,
    /// It is the file of private rules, and says less than is in force.
    Incomplete,
}

impl ExclusionReason {
    /// In words, as a receipt stores it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "git ignores this path",
            Self::InAnotherRepository => "the note is inside another repository",
            Self::Overlooked => "git is told to overlook its edits (skip-worktree or assume-unchanged)",
            Self::Untracked => "git does not track it",
            Self::HoldsKey => "it holds a key, so only the user's own `git add` commits it",
            Self::Incomplete => "it is missing, or has only just been cut short",
            Self::Refused => "the pre-commit hook refuses it",
            Self::ChangedAgain => {
                "the note was changed again before its commit, which lacks this change; read it, and its history has your text"
            }
        }
    }
}

/// A row of git's index.
struct Tracked {
    path: String,
    id: String,
    is_submodule: bool,
    is_overlooked: bool,
}

impl Repo {
    /// The files, and folders with a final `/`, that differ from the current commit and stay out of
    /// the next, each with the reason.
    pub fn left_out(&self, deadline: &Deadline) -> Result<Vec<(String, ExclusionReason)>> {
        let mut found = Vec::new();
        for (path, state) in self.status(&[""], deadline)? {
            if state == FileStatus::Ignored {
                found.push((path, ExclusionReason::Ignored));
            } else if is_inner_repository(&path, state) {
                found.push((path, ExclusionReason::InAnotherRepository));
            }
        }
        for tracked in self.tracked(&[""], deadline)? {
            let place = self.vault.join(&tracked.path);
            if tracked.is_submodule {
                let inner = git_dir_at(&place).and_then(|_| Self::discover(&place));
                let status = inner.and_then(|inner| inner.status(&[""], deadline).ok()).unwrap_or_default();
                let edited = status.into_iter().filter(|(_, state)| *state != FileStatus::Ignored);
                found.extend(edited.map(|(path, _)| {
                    (format!("{}/{path}", tracked.path), ExclusionReason::InAnotherRepository)
                }));
            } else if tracked.is_overlooked && place.is_file() {
                let id = self.git().args(["hash-object", "--", &tracked.path]).line(deadline)?;
                if id != tracked.id {
                    found.push((tracked.path, ExclusionReason::Overlooked));
                }
            }
        }
        Ok(found)
    }

    /// The files whose edits git has been told to overlook, so that its status does not show them.
    pub fn overlooked(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let tracked = self.tracked(&[""], deadline)?;
        Ok(tracked.into_iter().filter(|row| row.is_overlooked).map(|row| row.path).collect())
    }

    /// The paths in `status` that a commit of everything must pass over.
    ///
    /// An inner repository would be recorded as a pointer that no clone can follow, or fail the commit if
    /// it is empty. A submodule that is behind the commit recorded for it would undo what a sync brought.
    pub(super) fn to_pass_over<'a>(
        &self,
        status: &'a [(String, FileStatus)],
        deadline: &Deadline,
    ) -> Result<Vec<&'a str>> {
        let mut passed_over = Vec::new();
        for (path, state) in status {
            let is_submodule = *state == FileStatus::Changed && git_dir_at(&self.vault.join(path)).is_some();
            if is_inner_repository(path, *state) || (is_submodule && self.is_behind(path, deadline)?) {
                passed_over.push(path.as_str());
            }
        }
        Ok(passed_over)
    }

    fn is_behind(&self, submodule: &str, deadline: &Deadline) -> Result<bool> {
        let Some(recorded) = self.tracked(&[submodule], deadline)?.pop().filter(|row| row.is_submodule)
        else {
            return Ok(false);
        };
        let inside = Git::at(&self.vault.join(submodule));
        Ok(!inside.args(["merge-base", "--is-ancestor", &recorded.id, "HEAD"]).run(deadline)?.succeeded())
    }

    fn tracked(&self, paths: &[&str], deadline: &Deadline) -> Result<Vec<Tracked>> {
        let listing = self.git().args(["ls-files", "--stage", "-v", "-z"]).paths(paths).text(deadline)?;
        let parse = |row: &str| {
            let (fields, path) = row.split_once('\t')?;
            let mut fields = fields.split(' ');
            let (tag, mode, id) = (fields.next()?, fields.next()?, fields.next()?);
            Some(Tracked {
                path: path.to_owned(),
                id: id.to_owned(),
                is_submodule: mode == SUBMODULE_MODE,
                is_overlooked: tag != "H",
            })
        };
        Ok(listing.split('\0').filter_map(parse).collect())
    }
}

/// Git lists untracked files one by one, and stops at a folder only if that is a repository.
fn is_inner_repository(path: &str, state: FileStatus) -> bool {
    state == FileStatus::Untracked && path.ends_with('/')
}
