//! What a commit holds at a path. libgit2 answers where it can, since a process costs milliseconds.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::text::fold_name;

/// The attributes under which a file on disk differs from its blob.
const CONVERSIONS: [&str; 5] = ["filter", "text", "eol", "ident", "working-tree-encoding"];

/// The top bits of its mode.
const REGULAR_FILE: i32 = 0o10;

/// A note as the current commit has it.
#[derive(Debug)]
pub struct CommittedNote {
    /// The current commit.
    pub commit: CommitId,
    /// The note's blob there, if it is tracked.
    pub blob: Option<String>,
}

impl Repo {
    /// The id of the current commit; `None` before the first.
    pub fn head(&self, deadline: &Deadline) -> Option<CommitId> {
        match self.library() {
            Some(library) => library.refname_to_id("HEAD").ok().map(CommitId::new),
            None => self.commit_id("HEAD", deadline).ok().flatten(),
        }
    }

    /// What the current commit has at `path`; `None` before the first commit.
    pub fn committed(&self, path: &str, deadline: &Deadline) -> Option<CommittedNote> {
        let commit = self.head(deadline)?;
        Some(CommittedNote { blob: self.blob_id(&commit, &self.spelling(path), deadline), commit })
    }

    /// Whether git's rules keep the file at `path` out, which they do not once it is in a commit.
    pub fn ignores(&self, path: &str, deadline: &Deadline) -> bool {
        let is_matched = match self.library() {
            Some(library) => library.is_path_ignored(format!("{}{path}", self.prefix)) == Ok(true),
            None => self.git().args(["check-ignore", "--quiet", "--", path]).bytes(deadline).is_ok(),
        };
        is_matched && self.committed(path, deadline).is_none_or(|committed| committed.blob.is_none())
    }

    /// The id of what `revision` has at `path`, spelt exactly so.
    pub fn blob_id(&self, revision: &str, path: &str, deadline: &Deadline) -> Option<String> {
        let Some(library) = self.library() else {
            let name = format!("{revision}:{}{path}", self.prefix);
            return self.git().args(["rev-parse", "--verify", "--quiet", &name]).line(deadline).ok();
        };
        let commit = library.revparse_single(revision).ok()?.peel_to_commit().ok()?;
        self.entry_id(&commit, path).map(|id| id.to_string())
    }

    /// Whether the bytes that `commit` has at `path` pass `test`, as stored or as a checkout writes them.
    pub fn holds(
        &self,
        commit: &CommitId,
        path: &str,
        test: impl Fn(&[u8]) -> bool,
        deadline: &Deadline,
    ) -> bool {
        let path = &self.spelling(path);
        if let Some(library) = self.library() {
            let commit = library.revparse_single(commit).and_then(|object| object.peel_to_commit());
            let Some(id) = commit.ok().and_then(|commit| self.entry_id(&commit, path)) else { return false };
            if let Ok(blob) = library.find_blob(id) {
                if test(blob.content()) {
                    return true;
                }
                if !self.may_convert(&library, path) {
                    return false;
                }
            }
        }
        self.show(commit, path, deadline).is_ok_and(|bytes| test(&bytes))
    }

    /// The bytes of the plain file that `commit` has at `path`, as a checkout writes them. A folder or a symbolic
    /// link is none: what git holds of those are other files' names.
    pub fn file_at(&self, commit: &CommitId, path: &str, deadline: &Deadline) -> Result<Option<Vec<u8>>> {
        let is_file = if let Some(library) = self.library() {
            let tree = library.revparse_single(commit).and_then(|object| object.peel_to_tree());
            let entry = tree.and_then(|tree| tree.get_path(Path::new(&format!("{}{path}", self.prefix))));
            let Some(entry) = entry.ok().filter(|entry| entry.filemode() >> 12 == REGULAR_FILE) else {
                return Ok(None);
            };
            if !self.may_convert(&library, path)
                && let Ok(blob) = library.find_blob(entry.id())
            {
                return Ok(Some(blob.content().to_vec()));
            }
            true
        } else {
            self.git().args(["ls-tree", commit]).paths(&[path]).text(deadline)?.starts_with("100")
        };
        if is_file { self.show(commit, path, deadline).map(Some) } else { Ok(None) }
    }

    /// The blob that `commit` has at `path`, if it can be read without a process. Unlike [`Self::file_at`], this does not
    /// ask about filters, which takes a look at the whole index.
    pub fn blob_at(&self, commit: &CommitId, path: &str) -> Option<Vec<u8>> {
        let library = self.library()?;
        let id = self.entry_id(&library.find_commit(commit.parse().ok()?).ok()?, path)?;
        Some(library.find_blob(id).ok()?.content().to_vec())
    }

    /// The text that the index has at `path`, as a checkout writes it. It is empty if the index has none.
    pub fn staged_text(&self, path: &str, deadline: &Deadline) -> Result<String> {
        let bytes = self.staged_file(path, deadline)?.unwrap_or_default();
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Whether git can give back exactly `bytes` for `path` from `committed`.
    pub fn has_bytes(
        &self,
        committed: &CommittedNote,
        path: &str,
        bytes: &[u8],
        deadline: &Deadline,
    ) -> bool {
        let Some(id) = &committed.blob else { return false };
        // Among many writers a note is usually its blob plus a few appends, which settles it at once.
        if let Some(library) = self.library()
            && let Ok(blob) = id.parse().and_then(|id| library.find_blob(id))
            && let Some(appended) = bytes.strip_prefix(blob.content())
        {
            return appended.is_empty();
        }
        self.holds(&committed.commit, path, |stored| stored == bytes, deadline)
    }

    /// How git spells `path`. Where the disk ignores case or composition, git keeps the spelling that it
    /// first saw, and matches no other.
    pub fn spelling(&self, path: &str) -> String {
        let Some(library) = self.library() else { return path.to_owned() };
        let composes = std::env::consts::OS == "macos" && is_on(&library, "core.precomposeunicode");
        let path = if composes { path.nfc().collect() } else { path.to_owned() };
        if !*self.ignores_case.get_or_init(|| is_on(&library, "core.ignorecase")) {
            return path;
        }
        let top = library.head().and_then(|head| head.peel_to_commit()).ok();
        let vault = match self.prefix.as_str() {
            "" => top.map(|commit| commit.tree_id()),
            _ => top.and_then(|commit| self.entry_id(&commit, "")),
        };
        let mut folder = vault.and_then(|id| library.find_tree(id).ok());
        let mut parts = Vec::new();
        for part in path.split('/') {
            let entry = folder.and_then(|folder| entry_named(&folder, part));
            folder = entry.as_ref().and_then(|(_, id)| library.find_tree(*id).ok());
            parts.push(entry.map_or(part.to_owned(), |(name, _)| name));
        }
        let spelt = parts.join("/");
        // The setting may have come along from another disk, and here the two names may be two files.
        if self.vault.join(&spelt).exists() == self.vault.join(&path).exists() { spelt } else { path }
    }

    fn may_convert(&self, library: &git2::Repository, path: &str) -> bool {
        let path = format!("{}{path}", self.prefix);
        let is_set = |name: &&str| {
            let value = library.get_attr(Path::new(&path), name, git2::AttrCheckFlags::FILE_THEN_INDEX);
            value.map_or(true, |value| value.is_some())
        };
        is_on(library, "core.autocrlf") || CONVERSIONS.iter().any(is_set)
    }

    pub(in crate::git) fn entry_id(&self, commit: &git2::Commit, path: &str) -> Option<git2::Oid> {
        Some(commit.tree().ok()?.get_path(Path::new(&format!("{}{path}", self.prefix))).ok()?.id())
    }
}

/// The name and id of the entry called `name`, in any case or composition.
fn entry_named(folder: &git2::Tree, name: &str) -> Option<(String, git2::Oid)> {
    if let Some(entry) = folder.get_name(name) {
        return Some((name.to_owned(), entry.id()));
    }
    let wanted = fold_name(name);
    let mut entries =
        folder.iter().map(|entry| (String::from_utf8_lossy(entry.name_bytes()).into_owned(), entry.id()));
    entries.find(|(own, _)| fold_name(own) == wanted)
}

fn is_on(library: &git2::Repository, setting: &str) -> bool {
    library.config().and_then(|config| config.get_bool(setting)).unwrap_or(false)
}
