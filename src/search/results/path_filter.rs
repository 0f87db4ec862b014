//! The folders and globs that a search includes or excludes.

use globset::{GlobBuilder, GlobSet};

use crate::error::{Error, Result};
use crate::text::fold_name;
use crate::vault::is_under;

/// Conditions on a note's path. The default lets every path through.
#[derive(Default)]
pub struct PathFilter {
    /// A path must be in one of these sets, if any are given.
    pub include: Vec<Paths>,
    /// A path must be in none of these sets.
    pub exclude: Vec<Paths>,
}

/// A set of vault paths.
pub enum Paths {
    /// The file at this path, or every file under this folder.
    At(String),
    /// The paths whose lower-case form matches these globs.
    Glob(GlobSet),
}

impl PathFilter {
    /// Whether the filter has no conditions, and so lets every path through.
    pub fn allows_everything(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    /// Whether `path` is included and not excluded.
    pub fn allows(&self, path: &str) -> bool {
        let has_path = |paths: &Paths| paths.contains(path);
        (self.include.is_empty() || self.include.iter().any(has_path)) && !self.exclude.iter().any(has_path)
    }
}

impl Paths {
    /// The set of paths that match one of the glob `patterns`, ignoring case.
    pub fn from_globs(patterns: &[String]) -> Result<Self> {
        let invalid = |error: globset::Error| {
            Error::refused(
                format!("Invalid pattern: {}.", error.kind()),
                "Use a glob such as *.md or adr/**.",
            )
        };
        // Even one pattern goes into a set, since a single glob's matcher panics on a pattern that is too large.
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let glob = GlobBuilder::new(&fold_name(pattern)).literal_separator(true).build();
            set.add(glob.map_err(invalid)?);
        }
        set.build().map(Self::Glob).map_err(invalid)
    }

    /// Whether `path` is in the set.
    pub fn contains(&self, path: &str) -> bool {
        match self {
            Self::At(file_or_folder) => path == file_or_folder || is_under(path, file_or_folder),
            Self::Glob(glob) => glob.is_match(fold_name(path)),
        }
    }
}
