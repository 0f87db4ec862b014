//! The privacy rules in force, and the questions that the rest of the program asks of them.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::listing::FullListing;
use super::patterns::Patterns;
use super::rules_file::PRIVATE_FILE;
use super::tracked_paths::{TrackedPath, suffix_under};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::files;
use crate::text::{fold_name, lines};
use crate::vault::{file_name, folder_of, stem};

/// A placeholder name for probing the rules: only a wildcard matches it.
pub(super) const ANY_NAME: &str = "\u{1}";

/// The privacy rules as they were when a call began.
#[derive(Debug, Default)]
pub struct PrivateRules {
    /// The vault's folder.
    pub(super) root: PathBuf,
    /// The text of the newest version of `.hiveprivate` that is in force.
    text: String,
    /// Every version that is in force. A path is hidden if any version hides it.
    versions: Vec<Patterns>,
    /// Whether the newest version is only a prefix of an earlier one, as in the middle of a save.
    is_truncated: bool,
    renames: Vec<PrivateRename>,
    /// Why `.hiveprivate` cannot be read or compiled. If this is set, everything is hidden.
    problem: Option<String>,
    fingerprint: u64,
}

/// A rename of a tracked file or folder. The rules for its old path also apply to its new path.
#[derive(Debug)]
pub struct PrivateRename {
    /// The old path.
    pub from: String,
    /// The current path.
    pub to: String,
    is_folder: bool,
    folded_from: String,
    folded_to: String,
}

impl PartialEq for PrivateRules {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl PrivateRules {
    /// Compiles the `texts` of `.hiveprivate`, oldest first, and extends them over the renames of the `tracked` paths.
    /// If any text does not compile, the result hides everything.
    pub(super) fn new(root: &Path, texts: &[String], tracked: &[TrackedPath]) -> Self {
        let mut versions = Vec::new();
        for text in texts {
            match Patterns::compile(text, root) {
                Ok(patterns) => versions.push(patterns),
                Err(problem) => return Self::closed(root, problem),
            }
        }
        let mut renames = Vec::new();
        for TrackedPath { path, former_paths, is_folder, .. } in tracked {
            let folded_to = fold_name(path);
            // An exception for the new path keeps the rules of the old path from following it.
            if versions.iter().all(|version| version.has_exception_for(&folded_to, *is_folder)) {
                continue;
            }
            renames.extend(former_paths.iter().map(|from| PrivateRename {
                from: from.clone(),
                to: path.clone(),
                is_folder: *is_folder,
                folded_from: fold_name(from),
                folded_to: folded_to.clone(),
            }));
        }
        let fingerprint = xxh3_64(format!("{texts:?}{renames:?}").as_bytes());
        let text = texts.last().cloned().unwrap_or_default();
        let is_truncated =
            texts.iter().any(|earlier| earlier.len() > text.len() && earlier.starts_with(&text));
        Self { root: root.to_owned(), text, versions, is_truncated, renames, problem: None, fingerprint }
    }

    /// Rules that hide everything, because of `problem`.
    pub(super) fn closed(root: &Path, problem: String) -> Self {
        Self {
            root: root.to_owned(),
            fingerprint: xxh3_64(problem.as_bytes()),
            problem: Some(problem),
            ..Self::default()
        }
    }

    /// Fails if `.hiveprivate` could not be read, in which case the rules hide everything.
    pub fn check(&self) -> Result<()> {
        let Some(reason) = &self.problem else { return Ok(()) };
        Err(Error::failed(
            format!("The vault is closed, since its {PRIVATE_FILE} cannot be read: {reason}."),
            "Ask the user to mend that file.",
        ))
    }

    /// Whether the rules hide nothing.
    pub fn is_empty(&self) -> bool {
        self.problem.is_none() && self.versions.iter().all(Patterns::is_empty)
    }

    /// Whether `.hiveprivate` lacks rules that are in force, because it is missing or may be half saved.
    pub fn is_file_incomplete(&self) -> bool {
        self.is_truncated || (!self.is_empty() && !self.root.join(PRIVATE_FILE).exists())
    }

    /// A hash that changes whenever the rules may hide different paths.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Whether the file or folder at `path` is private. The disk is asked which of the two it is.
    pub fn is_private(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/');
        if self.is_empty() || path.is_empty() {
            return false;
        }
        if self.root.join(path).is_dir() { self.covers_folder(path) } else { self.covers(path) }
    }

    /// Whether the file at `path` is private, or is gone and was in a private folder that has since been renamed.
    pub fn is_or_was_private(&self, path: &str) -> bool {
        self.is_private(path) || (self.covers_former_path(path) && !self.root.join(path).exists())
    }

    /// The path of every private file. This lists the whole vault.
    pub fn private_files(&self) -> Vec<String> {
        if self.is_empty() {
            return Vec::new();
        }
        FullListing::read(&self.root).files_where(|path| self.covers(path))
    }

    /// Whether a file at `path` would be private, ignoring case and Unicode form. The disk is not asked.
    pub fn covers(&self, path: &str) -> bool {
        self.hides(path, false)
    }

    /// Whether a file that used to be at `path` counts as private: the rules hide `path` itself, or the path that a
    /// tracked rename has turned it into.
    pub fn covers_former_path(&self, path: &str) -> bool {
        if self.renames.is_empty() {
            return self.covers(path);
        }
        let folded = fold_name(path);
        let is_private_after = |rename: &PrivateRename| {
            suffix_under(&folded, &rename.folded_from)
                .is_some_and(|suffix| self.covers(&format!("{}{suffix}", rename.to)))
        };
        self.covers(path) || self.renames.iter().any(is_private_after)
    }

    /// Whether `folder` is private: by a rule for the folder itself, or by a rule like `Diary/*` that hides all of its
    /// current entries and any new one.
    pub fn covers_folder(&self, folder: &str) -> bool {
        // The placeholder name tests whether any new file in the folder would be private.
        if folder.is_empty() || !self.covers(&format!("{folder}/{ANY_NAME}")) {
            return false;
        }
        let is_hidden = |child: PathBuf| {
            let child_path = format!("{folder}/{}", child.file_name().unwrap_or_default().display());
            self.hides(&child_path, child.is_dir())
        };
        self.hides(folder, true) || files::children(&self.root.join(folder)).all(is_hidden)
    }

    /// Whether a rule hides `path` or a folder above it, under its current name or a name from before a tracked rename.
    /// True for every path if the rules could not be read.
    pub(super) fn hides(&self, path: &str, is_folder: bool) -> bool {
        if self.is_empty() {
            return false;
        }
        let folded = fold_name(path);
        let was_hidden_before = |rename: &PrivateRename| {
            rename.folded_old_path(&folded).is_some_and(|old_path| self.matches_pattern(&old_path, is_folder))
        };
        self.problem.is_some()
            || self.matches_pattern(&folded, is_folder)
            || self.renames.iter().any(was_hidden_before)
    }

    /// The folder whose rename would expose the private `file`: its outermost private ancestor, or else its parent. The
    /// parent is left out, giving `None`, if it is the vault's root or the file's name is private in any folder.
    pub(super) fn folder_to_track<'a>(&self, file: &'a str) -> Option<&'a str> {
        let mut ancestors = file.match_indices('/').map(|(end, _)| &file[..end]);
        if let Some(outermost) = ancestors.find(|folder| self.hides(folder, true)) {
            return Some(outermost);
        }
        let parent = folder_of(file);
        let is_private_anywhere = || self.covers(&format!("{ANY_NAME}/{}", file_name(file)));
        if parent.is_empty() || is_private_anywhere() { None } else { Some(parent) }
    }

    /// Whether `file` is private because a rule gives its full name, so that a longer name would not be private. Only
    /// such files are tracked: renaming a file out of a pattern like `*.private.md` is a way to publish it.
    pub(super) fn hides_by_full_name(&self, file: &str) -> bool {
        let name_start = file.len() - file_name(file).len();
        let stem_end = name_start + stem(file).len();
        // If the file stays private with a character added before or after its stem, a wildcard matches it.
        let is_private_with_insertion_at =
            |offset: usize| self.covers(&format!("{}{ANY_NAME}{}", &file[..offset], &file[offset..]));
        self.covers(file)
            && !is_private_with_insertion_at(name_start)
            && !is_private_with_insertion_at(stem_end)
    }

    /// Whether any version's patterns hide the `folded` path, without regard to renames.
    fn matches_pattern(&self, folded: &str, is_folder: bool) -> bool {
        self.versions.iter().any(|version| version.hides(folded, is_folder))
    }

    /// The paths that the rules name without wildcards.
    pub(super) fn plain_paths(&self) -> impl Iterator<Item = &String> {
        self.versions.iter().flat_map(|version| &version.plain_paths)
    }

    /// The tracked renames that hide some of the `private_files` only through a rule for the old path, because no rule
    /// matches the new path.
    pub fn renames_without_rule(&self, private_files: &[String]) -> Vec<&PrivateRename> {
        let mut unmatched_files: Vec<_> = private_files.iter().map(|path| fold_name(path)).collect();
        unmatched_files.retain(|path| !self.matches_pattern(path, false));
        let hides_unmatched_file = |rename: &&PrivateRename| {
            let mut old_paths = unmatched_files.iter().filter_map(|path| rename.folded_old_path(path));
            old_paths.any(|old_path| self.matches_pattern(&old_path, false))
        };
        self.renames.iter().filter(hides_unmatched_file).collect()
    }

    /// The numbers, from 1, of the lines in `.hiveprivate` that are meant to hide something but match none of `paths`.
    pub fn unmatched_lines(&self, paths: &[String]) -> Vec<usize> {
        let folded_paths: Vec<_> = paths.iter().map(|path| fold_name(path)).collect();
        let mut line_numbers = Vec::new();
        for (number, line) in (1..).zip(lines::of(&self.text)) {
            let Ok(patterns) = Patterns::compile(line.text, &self.root) else { continue };
            let is_hiding_rule = !patterns.is_empty() && !line.text.trim_start().starts_with('!');
            if is_hiding_rule && !folded_paths.iter().any(|path| patterns.hides(path, false)) {
                line_numbers.push(number);
            }
        }
        line_numbers
    }

    /// Replaces the cause of a conflict or a failure with a generic one, because the output of git or a hook can name a
    /// private note. Other errors, and all errors in a vault without private rules, are returned unchanged.
    pub fn redact_error(&self, error: Error) -> Error {
        if self.is_empty() {
            return error;
        }
        let cause = match error.kind {
            ErrorKind::Conflict => "Git has unresolved merge conflicts.",
            ErrorKind::Failed => {
                "git failed or a hook refused; the user sees why by committing in the vault by hand."
            }
            _ => return error,
        };
        Error { cause: cause.to_owned(), ..error }
    }
}

impl PrivateRename {
    /// What `folded_path` was called before this rename, or `None` if the rename did not affect it.
    fn folded_old_path(&self, folded_path: &str) -> Option<String> {
        let suffix = suffix_under(folded_path, &self.folded_to)?;
        Some(format!("{}{suffix}", self.folded_from))
    }

    /// The line for `.hiveprivate` that matches the new path and no other.
    pub fn new_pattern(&self) -> String {
        format!("/{}{}", self.to, if self.is_folder { "/" } else { "" })
    }
}
