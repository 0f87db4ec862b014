//! Reads what a commit holds at a path. libgit2 answers where it can, since a git process costs milliseconds.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::text::fold_name;

/// The git attributes that can make a file on disk differ from its blob.
const CONVERSION_ATTRIBUTES: [&str; 5] = ["filter", "text", "eol", "ident", "working-tree-encoding"];

/// The type of a regular file, in the bits of a mode above the 12 permission bits.
const REGULAR_FILE: i32 = 0o10;

/// A note's state in HEAD.
#[derive(Debug)]
pub struct CommittedNote {
    /// The id of HEAD.
    pub commit: CommitId,
    /// The id of the note's blob, or `None` if HEAD lacks the note.
    pub blob: Option<String>,
}

impl Repo {
    /// The id of HEAD. `None` before the first commit.
    pub fn head(&self, deadline: &Deadline) -> Option<CommitId> {
        match self.libgit2() {
            Some(libgit2) => libgit2.refname_to_id("HEAD").ok().map(CommitId::new),
            None => self.resolve_commit("HEAD", deadline).ok().flatten(),
        }
    }

    /// Opens the repository and reads HEAD's tree, which later questions of this call then find in libgit2's cache.
    pub fn preload_head(&self) {
        if let Some(libgit2) = self.libgit2() {
            let _ = libgit2.head().and_then(|head| head.peel_to_tree());
        }
    }

    /// HEAD and its blob for `path`. `None` before the first commit.
    pub fn committed_note(&self, path: &str, deadline: &Deadline) -> Option<CommittedNote> {
        let commit = self.head(deadline)?;
        Some(CommittedNote { blob: self.blob_id(&commit, &self.git_spelling(path), deadline), commit })
    }

    /// Whether git ignores the file at `path`: an ignore rule matches it, and HEAD does not already have it.
    pub fn ignores(&self, path: &str, deadline: &Deadline) -> bool {
        let matches_ignore_rule = match self.libgit2() {
            Some(libgit2) => libgit2.is_path_ignored(format!("{}{path}", self.prefix)) == Ok(true),
            None => self.git().args(["check-ignore", "--quiet", "--", path]).bytes(deadline).is_ok(),
        };
        matches_ignore_rule
            && self.committed_note(path, deadline).is_none_or(|committed| committed.blob.is_none())
    }

    /// The id of the blob or tree that `revision` has at `path`, which must match in case. `None` if there is none.
    pub fn blob_id(&self, revision: &str, path: &str, deadline: &Deadline) -> Option<String> {
        let Some(libgit2) = self.libgit2() else {
            let name = format!("{revision}:{}{path}", self.prefix);
            return self.git().args(["rev-parse", "--verify", "--quiet", &name]).line(deadline).ok();
        };
        let commit = libgit2.revparse_single(revision).ok()?.peel_to_commit().ok()?;
        self.tree_entry_id(&commit, path).map(|id| id.to_string())
    }

    /// Whether the file that `commit` has at `path` satisfies `predicate`, either as stored or as a checkout would
    /// write it. False if there is no such file.
    pub fn file_satisfies(
        &self,
        commit: &CommitId,
        path: &str,
        predicate: impl Fn(&[u8]) -> bool,
        deadline: &Deadline,
    ) -> bool {
        let path = &self.git_spelling(path);
        if let Some(libgit2) = self.libgit2() {
            let Ok(commit) = libgit2.revparse_single(commit).and_then(|object| object.peel_to_commit())
            else {
                return false;
            };
            let Some(id) = self.tree_entry_id(&commit, path) else { return false };
            if let Ok(blob) = libgit2.find_blob(id) {
                if predicate(blob.content()) {
                    return true;
                }
                if !self.may_convert(&libgit2, path) {
                    return false;
                }
            }
        }
        // Only the git program runs filters.
        self.show(commit, path, deadline).is_ok_and(|bytes| predicate(&bytes))
    }

    /// The bytes of the regular file that `commit` has at `path`, as a checkout would write them. `None` for a missing
    /// path, and for a folder or a symbolic link, whose contents in git are the names of other files.
    pub fn file_at(&self, commit: &CommitId, path: &str, deadline: &Deadline) -> Result<Option<Vec<u8>>> {
        if let Some(libgit2) = self.libgit2() {
            let tree = libgit2.revparse_single(commit).and_then(|object| object.peel_to_tree());
            let entry = tree.and_then(|tree| tree.get_path(Path::new(&format!("{}{path}", self.prefix))));
            let Some(entry) = entry.ok().filter(|entry| entry.filemode() >> 12 == REGULAR_FILE) else {
                return Ok(None);
            };
            if !self.may_convert(&libgit2, path)
                && let Ok(blob) = libgit2.find_blob(entry.id())
            {
                return Ok(Some(blob.content().to_vec()));
            }
        } else {
            let listing = self.git().args(["ls-tree", commit]).paths(&[path]).text(deadline)?;
            // The mode of a regular file is 100644 or 100755.
            if !listing.starts_with("100") {
                return Ok(None);
            }
        }
        self.show(commit, path, deadline).map(Some)
    }

    /// The unfiltered bytes that `commit` has at `path`, if libgit2 can read them. Unlike [`Self::file_at`], this does
    /// not check for filters, which would load the whole index.
    pub fn blob_at(&self, commit: &CommitId, path: &str) -> Option<Vec<u8>> {
        let libgit2 = self.libgit2()?;
        let commit = libgit2.find_commit(commit.parse().ok()?).ok()?;
        let blob = libgit2.find_blob(self.tree_entry_id(&commit, path)?).ok()?;
        Some(blob.content().to_vec())
    }

    /// The staged text of `path`, as a checkout would write it. Empty if the index lacks the path.
    pub fn staged_text(&self, path: &str, deadline: &Deadline) -> Result<String> {
        let bytes = self.staged_file(path, deadline)?.unwrap_or_default();
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Whether the `committed` version of `path` is exactly `bytes`, so that git can restore them.
    pub fn has_bytes(
        &self,
        committed: &CommittedNote,
        path: &str,
        bytes: &[u8],
        deadline: &Deadline,
    ) -> bool {
        let Some(id) = &committed.blob else { return false };
        // With many writers, a note is usually its blob plus a few appends. If `bytes` start with the blob, they match
        // only if nothing was appended, so the slower check for filters is skipped.
        if let Some(libgit2) = self.libgit2()
            && let Ok(blob) = id.parse().and_then(|id| libgit2.find_blob(id))
            && let Some(appended) = bytes.strip_prefix(blob.content())
        {
            return appended.is_empty();
        }
        self.file_satisfies(&committed.commit, path, |stored| stored == bytes, deadline)
    }

    /// `path` as git spells it. Where the file system ignores case or Unicode composition, git keeps the first spelling
    /// that it saw of a path, and does not match the path in any other spelling.
    pub fn git_spelling(&self, path: &str) -> String {
        let Some(libgit2) = self.libgit2() else { return path.to_owned() };
        let precomposes =
            std::env::consts::OS == "macos" && is_config_true(&libgit2, "core.precomposeunicode");
        let path = if precomposes { path.nfc().collect() } else { path.to_owned() };
        let ignores_case = *self.ignores_case.get_or_init(|| is_config_true(&libgit2, "core.ignorecase"));
        if !ignores_case {
            return path;
        }
        let in_head = self.spelling_in_head(&libgit2, &path);
        // `core.ignorecase` may have been copied from another file system. If only one of the two spellings exists on
        // disk, case does matter here, and the caller's spelling is kept.
        let may_be_same_file = self.vault.join(&in_head).exists() == self.vault.join(&path).exists();
        if may_be_same_file { in_head } else { path }
    }

    /// `path` with each part in the case that HEAD has for it. Parts that HEAD lacks are unchanged.
    fn spelling_in_head(&self, libgit2: &git2::Repository, path: &str) -> String {
        let head = libgit2.head().and_then(|head| head.peel_to_commit()).ok();
        let mut folder = head.and_then(|head| self.vault_tree(libgit2, &head));
        let mut parts = Vec::new();
        for part in path.split('/') {
            match folder.take().and_then(|tree| find_entry_ignoring_case(&tree, part)) {
                Some((name, id)) => {
                    parts.push(name);
                    folder = libgit2.find_tree(id).ok();
                }
                None => parts.push(part.to_owned()),
            }
        }
        parts.join("/")
    }

    /// The tree of the vault's folder in `commit`. `None` if the commit lacks that folder.
    pub(super) fn vault_tree<'r>(
        &self,
        libgit2: &'r git2::Repository,
        commit: &git2::Commit,
    ) -> Option<git2::Tree<'r>> {
        let id = if self.prefix.is_empty() { commit.tree_id() } else { self.tree_entry_id(commit, "")? };
        libgit2.find_tree(id).ok()
    }

    /// Whether a filter or a line-ending conversion may make the checked-out file at `path` differ from its blob. An
    /// attribute that cannot be read counts as set.
    fn may_convert(&self, libgit2: &git2::Repository, path: &str) -> bool {
        let path = format!("{}{path}", self.prefix);
        let is_set = |name: &&str| {
            let value = libgit2.get_attr(Path::new(&path), name, git2::AttrCheckFlags::FILE_THEN_INDEX);
            value.map_or(true, |value| value.is_some())
        };
        is_config_true(libgit2, "core.autocrlf") || CONVERSION_ATTRIBUTES.iter().any(is_set)
    }

    /// The id of the blob or tree that `commit` has at `path`, which is relative to the vault.
    pub(in crate::git) fn tree_entry_id(&self, commit: &git2::Commit, path: &str) -> Option<git2::Oid> {
        Some(commit.tree().ok()?.get_path(Path::new(&format!("{}{path}", self.prefix))).ok()?.id())
    }
}

/// The name and id of the entry in `folder` that matches `name`, ignoring case and Unicode composition. An exact match
/// wins.
fn find_entry_ignoring_case(folder: &git2::Tree, name: &str) -> Option<(String, git2::Oid)> {
    if let Some(entry) = folder.get_name(name) {
        return Some((name.to_owned(), entry.id()));
    }
    let folded_name = fold_name(name);
    let mut entries =
        folder.iter().map(|entry| (String::from_utf8_lossy(entry.name_bytes()).into_owned(), entry.id()));
    entries.find(|(entry_name, _)| fold_name(entry_name) == folded_name)
}

/// Whether the boolean git `setting` is true. False if it is unset or unreadable.
fn is_config_true(libgit2: &git2::Repository, setting: &str) -> bool {
    libgit2.config().and_then(|config| config.get_bool(setting)).unwrap_or(false)
}
