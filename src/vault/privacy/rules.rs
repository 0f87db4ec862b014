//! The rules in force, and the questions that the rest of the program asks of them.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::listing::FullListing;
use super::patterns::Patterns;
use super::rules_file::PRIVATE_FILE;
use super::tracked_paths::{TrackedPath, rest_under};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::files;
use crate::text::{fold_name, lines};
use crate::vault::{file_name, folder_of, stem};

/// A name that only a rule for everything in its folder matches.
pub(super) const ANY_NAME: &str = "\u{1}";

/// The rules as they were when a call began.
#[derive(Debug, Default)]
pub struct PrivateRules {
    /// The vault's folder.
    pub(super) root: PathBuf,
    /// The newest version of the file that is in force.
    text: String,
    /// Every version that is in force. What one of them hides is hidden.
    versions: Vec<Patterns>,
    /// Whether the newest version is only the start of an earlier one, as in the middle of a save.
    is_cut_short: bool,
    renames: Vec<PrivateRename>,
    /// Why the file cannot be read. Everything is hidden then.
    problem: Option<String>,
    fingerprint: u64,
}

/// A private place that had another path, whose rules have followed it.
#[derive(Debug)]
pub struct PrivateRename {
    /// Its path then.
    pub from: String,
    /// Its path now.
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
    /// The rules of these versions of the file, oldest first, for a vault whose private `places` are known.
    pub(super) fn new(root: &Path, texts: &[String], places: &[TrackedPath]) -> Self {
        let versions =
            match texts.iter().map(|text| Patterns::compile(text, root)).collect::<Result<Vec<_>, _>>() {
                Ok(versions) => versions,
                Err(problem) => return Self::closed(root, problem),
            };
        let mut renames = Vec::new();
        for TrackedPath { path, former_paths, is_folder, .. } in places {
            let folded_to = fold_name(path);
            if versions.iter().all(|version| version.have_exception_for(&folded_to, *is_folder)) {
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
        let is_cut_short =
            texts.iter().any(|earlier| earlier.len() > text.len() && earlier.starts_with(&text));
        Self { root: root.to_owned(), text, versions, is_cut_short, renames, problem: None, fingerprint }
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

    /// Fails if the rules are not known. They then hide everything.
    pub fn check(&self) -> Result<()> {
        let Some(reason) = &self.problem else { return Ok(()) };
        Err(Error::failed(
            format!("The vault is closed, since its {PRIVATE_FILE} cannot be read: {reason}."),
            "Ask the user to mend that file.",
        ))
    }

    /// Whether they hide nothing.
    pub fn is_empty(&self) -> bool {
        self.problem.is_none() && self.versions.iter().all(Patterns::is_empty)
    }

    /// Whether the rules file says less than is in force, since it is missing or may be half saved.
    pub fn is_file_incomplete(&self) -> bool {
        self.is_cut_short || (!self.is_empty() && !self.root.join(PRIVATE_FILE).exists())
    }

    /// Changes whenever they may hide something else.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Whether the file or folder at `path` is private. The disk tells which of the two it is.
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
        FullListing::of(&self.root).files_where(|path| self.covers(path))
    }

    /// Whether a file at `path` is private, in any case and composition.
    pub fn covers(&self, path: &str) -> bool {
        self.hide(path, false)
    }

    /// Whether a file that was at `path` and is gone was private: it would be now, also in its folder's new place.
    pub fn covers_former_path(&self, path: &str) -> bool {
        if self.renames.is_empty() {
            return self.covers(path);
        }
        let folded = fold_name(path);
        let is_private_there = |rename: &PrivateRename| {
            rest_under(&folded, &rename.folded_from)
                .is_some_and(|rest| self.covers(&format!("{}{rest}", rename.to)))
        };
        self.covers(path) || self.renames.iter().any(is_private_there)
    }

    /// Whether `folder` is private: by a rule for itself, or by one for all that is in it, like `Diary/*`.
    pub fn covers_folder(&self, folder: &str) -> bool {
        if folder.is_empty() || !self.covers(&format!("{folder}/{ANY_NAME}")) {
            return false;
        }
        let is_hidden = |child: PathBuf| {
            self.hide(
                &format!("{folder}/{}", child.file_name().unwrap_or_default().display()),
                child.is_dir(),
            )
        };
        self.hide(folder, true) || files::children(&self.root.join(folder)).all(is_hidden)
    }

    /// Whether a rule hides the file or folder at `path` itself, or a folder above it.
    pub(super) fn hide(&self, path: &str, is_folder: bool) -> bool {
        if self.is_empty() {
            return false;
        }
        let path = fold_name(path);
        let was_hidden = |rename: &PrivateRename| {
            rest_under(&path, &rename.folded_to)
                .is_some_and(|rest| self.match_path(&format!("{}{rest}", rename.folded_from), is_folder))
        };
        self.problem.is_some() || self.match_path(&path, is_folder) || self.renames.iter().any(was_hidden)
    }

    /// The folder whose rename would expose the private `file`: the outermost private one above it, or else its own.
    pub(super) fn folder_that_matters<'a>(&self, file: &'a str) -> Option<&'a str> {
        let mut above = file.match_indices('/').map(|(end, _)| &file[..end]);
        let is_private_anywhere = || self.covers(&format!("{ANY_NAME}/{}", file_name(file)));
        let own = || Some(folder_of(file)).filter(|folder| !folder.is_empty() && !is_private_anywhere());
        above.find(|folder| self.hide(folder, true)).or_else(own)
    }

    /// Whether `file` is private by its whole name. To rename one out of a pattern like `*.private.md` is to publish it.
    pub(super) fn name_outright(&self, file: &str) -> bool {
        let name_start = file.len() - file_name(file).len();
        let stem_end = name_start + stem(file).len();
        let is_private_with_more =
            |at: &usize| self.covers(&format!("{}{ANY_NAME}{}", &file[..*at], &file[*at..]));
        self.covers(file) && ![name_start, stem_end].iter().any(is_private_with_more)
    }

    fn match_path(&self, folded: &str, is_folder: bool) -> bool {
        self.versions.iter().any(|version| version.hide(folded, is_folder))
    }

    /// The paths that rules name outright.
    pub(super) fn plain_paths(&self) -> impl Iterator<Item = &String> {
        self.versions.iter().flat_map(|version| &version.plain_paths)
    }

    /// The renames that alone keep some of the `private_files` hidden, since no rule has their new path.
    pub fn renames_without_rule(&self, private_files: &[String]) -> Vec<&PrivateRename> {
        let mut unruled: Vec<_> = private_files.iter().map(|path| fold_name(path)).collect();
        unruled.retain(|path| !self.match_path(path, false));
        let hides_one = |rename: &&PrivateRename| {
            let mut rests = unruled.iter().filter_map(|path| rest_under(path, &rename.folded_to));
            rests.any(|rest| self.match_path(&format!("{}{rest}", rename.folded_from), false))
        };
        self.renames.iter().filter(hides_one).collect()
    }

    /// The numbers of the lines that are meant to hide something, and match none of `paths`.
    pub fn idle_lines(&self, paths: &[String]) -> Vec<usize> {
        let folded: Vec<_> = paths.iter().map(|path| fold_name(path)).collect();
        let mut idle = Vec::new();
        for (number, line) in (1..).zip(lines::of(&self.text)) {
            if let Ok(alone) = Patterns::compile(line.text, &self.root)
                && !alone.is_empty()
                && !line.text.trim_start().starts_with('!')
                && !folded.iter().any(|path| alone.hide(path, false))
            {
                idle.push(number);
            }
        }
        idle
    }

    /// `error` without git's or a hook's own words, which can name a private note.
    pub fn discreet(&self, error: Error) -> Error {
        let cause = match error.kind {
            _ if self.is_empty() => return error,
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
    /// The pattern that matches its new path and no other.
    pub fn new_pattern(&self) -> String {
        format!("/{}{}", self.to, if self.is_folder { "/" } else { "" })
    }
}
