//! Finds what a commit of the whole vault excludes: ignored files, nested repositories, and edits that git is told not
//! to look for.

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::libgit2::git_dir_at;
use crate::git::{FileStatus, Repo};

/// The file mode of a submodule in a tree or in the index.
pub(in crate::git) const SUBMODULE_MODE: &str = "160000";

/// Why a note, or an edit to it, is in no commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExclusionReason {
    /// Git ignores the note's path.
    Ignored,
    /// A folder above the note is a repository of its own.
    InAnotherRepository,
    /// The note is marked skip-worktree or assume-unchanged, so git does not look for edits to it.
    AssumedUnchanged,
    /// Nobody has added the file to git.
    Untracked,
    /// Someone saved over the edit before git read the note.
    ChangedAgain,
    /// The pre-commit hook refuses the file.
    RefusedByHook,
    /// The file is not a note, and holds a key that git does not have yet.
    HoldsKey,
    /// The file holds the privacy rules, and lacks some that are in force.
    IncompletePrivacyRules,
}

impl ExclusionReason {
    /// The reason in words, as a receipt stores it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "git ignores this path",
            Self::InAnotherRepository => "the note is inside another repository",
            Self::AssumedUnchanged => "git is told to overlook its edits (skip-worktree or assume-unchanged)",
            Self::Untracked => "git does not track it",
            Self::HoldsKey => "it holds a key, so only the user's own `git add` commits it",
            Self::IncompletePrivacyRules => "it is missing, or has only just been cut short",
            Self::RefusedByHook => "the pre-commit hook refuses it",
            Self::ChangedAgain => {
                "the note was changed again before its commit, which lacks this change; read it, and its history has your text"
            }
        }
    }
}

/// An entry of git's index.
struct IndexEntry {
    path: String,
    /// The id of the blob, or of a submodule's commit.
    id: String,
    is_submodule: bool,
    /// Whether git does not check the file for edits, as with skip-worktree or assume-unchanged.
    is_unchecked: bool,
}

impl IndexEntry {
    /// Parses a row of `git ls-files --stage -v`: `<tag> <mode> <id> <stage>\t<path>`.
    fn parse(row: &str) -> Option<Self> {
        let (fields, path) = row.split_once('\t')?;
        let mut fields = fields.split(' ');
        let tag = fields.next()?;
        let mode = fields.next()?;
        let id = fields.next()?;
        Some(Self {
            path: path.to_owned(),
            id: id.to_owned(),
            is_submodule: mode == SUBMODULE_MODE,
            // `H` is the tag of an ordinary tracked file.
            is_unchecked: tag != "H",
        })
    }
}

impl Repo {
    /// The paths that differ from HEAD but would be excluded from the next commit, each with the reason. A folder's
    /// path ends in `/`.
    pub fn excluded_paths(&self, deadline: &Deadline) -> Result<Vec<(String, ExclusionReason)>> {
        let mut excluded = Vec::new();
        for (path, state) in self.status(&[""], deadline)? {
            if state == FileStatus::Ignored {
                excluded.push((path, ExclusionReason::Ignored));
            } else if is_nested_repository(&path, state) {
                excluded.push((path, ExclusionReason::InAnotherRepository));
            }
        }
        for entry in self.index_entries(&[""], deadline)? {
            if entry.is_submodule {
                for path in self.changes_in_submodule(&entry.path, deadline) {
                    excluded.push((path, ExclusionReason::InAnotherRepository));
                }
            } else if entry.is_unchecked && self.vault.join(&entry.path).is_file() {
                let id_on_disk = self.git().args(["hash-object", "--", &entry.path]).line(deadline)?;
                if id_on_disk != entry.id {
                    excluded.push((entry.path, ExclusionReason::AssumedUnchanged));
                }
            }
        }
        Ok(excluded)
    }

    /// The changed and untracked files in `submodule`, relative to the vault. Empty if it is not checked out or git
    /// fails.
    fn changes_in_submodule(&self, submodule: &str, deadline: &Deadline) -> Vec<String> {
        let folder = self.vault.join(submodule);
        if git_dir_at(&folder).is_none() {
            return Vec::new();
        }
        let Some(repo) = Self::discover(&folder) else { return Vec::new() };
        let mut status = repo.status(&[""], deadline).unwrap_or_default();
        status.retain(|(_, state)| *state != FileStatus::Ignored);
        status.into_iter().map(|(path, _)| format!("{submodule}/{path}")).collect()
    }

    /// The files that are marked skip-worktree or assume-unchanged, whose edits `git status` does not show.
    pub fn unchecked_files(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let entries = self.index_entries(&[""], deadline)?;
        Ok(entries.into_iter().filter(|entry| entry.is_unchecked).map(|entry| entry.path).collect())
    }

    /// The nested repositories and outdated submodules in `status`, which a commit of the whole vault must skip.
    ///
    /// Git would record a nested repository as a pointer that no clone can follow, and fails on an empty one.
    /// Committing a submodule that is behind its recorded commit would undo the update that a sync brought.
    pub(super) fn repositories_to_skip<'a>(
        &self,
        status: &'a [(String, FileStatus)],
        deadline: &Deadline,
    ) -> Result<Vec<&'a str>> {
        let mut skipped = Vec::new();
        for (path, state) in status {
            let is_submodule = *state == FileStatus::Changed && git_dir_at(&self.vault.join(path)).is_some();
            if is_nested_repository(path, *state)
                || (is_submodule && self.is_submodule_behind(path, deadline)?)
            {
                skipped.push(path.as_str());
            }
        }
        Ok(skipped)
    }

    /// Whether the submodule's HEAD lacks the commit that the vault's index records for it.
    fn is_submodule_behind(&self, submodule: &str, deadline: &Deadline) -> Result<bool> {
        let recorded = self.index_entries(&[submodule], deadline)?.pop();
        let Some(recorded) = recorded.filter(|entry| entry.is_submodule) else { return Ok(false) };
        let git =
            Git::at(&self.vault.join(submodule)).args(["merge-base", "--is-ancestor", &recorded.id, "HEAD"]);
        let has_recorded_commit = git.run(deadline)?.succeeded();
        Ok(!has_recorded_commit)
    }

    /// The index entries at or under `paths`. The empty path means the whole vault.
    fn index_entries(&self, paths: &[&str], deadline: &Deadline) -> Result<Vec<IndexEntry>> {
        let listing = self.git().args(["ls-files", "--stage", "-v", "-z"]).paths(paths).text(deadline)?;
        Ok(listing.split('\0').filter_map(IndexEntry::parse).collect())
    }
}

/// Whether a row of the status is an untracked repository. Git lists untracked files one by one, and lists a folder
/// only if it is a repository.
fn is_nested_repository(path: &str, state: FileStatus) -> bool {
    state == FileStatus::Untracked && path.ends_with('/')
}
