//! The folders and globs that a search is limited to, or leaves out.

use globset::{GlobBuilder, GlobSet};

use crate::error::{Error, Result};
use crate::text::fold_name;
use crate::vault::is_under;

/// The default lets every path through.
#[derive(Default)]
pub struct PathFilter {
    /// Any of these will do.
    pub wanted: Vec<Paths>,
    /// None of these will.
    pub unwanted: Vec<Paths>,
}

/// Some of the vault's files.
pub enum Paths {
    /// The file at this path, or all that are in this folder.
    At(String),
    /// Those that this glob matches, with their paths in lower case.
    Glob(GlobSet),
}

impl PathFilter {
    /// Whether it lets every path through.
    pub fn is_open(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }

    /// Whether `path` passes.
    pub fn allows(&self, path: &str) -> bool {
        let is_in = |paths: &Paths| paths.contain(path);
        (self.wanted.is_empty() || self.wanted.iter().any(is_in)) && !self.unwanted.iter().any(is_in)
    }
}

impl Paths {
    /// Those that one of `patterns` matches, in any case.
    pub fn matching(patterns: &[String]) -> Result<Self> {
        let invalid = |error: globset::Error| {
            Error::refused(
                format!("Invalid pattern: {}.", error.kind()),
                "Use a glob such as *.md or adr/**.",
            )
        };
        // A set even for one, since a single glob's matcher panics on a pattern that is too large.
        let mut set = GlobSet::builder();
        for pattern in patterns {
            set.add(GlobBuilder::new(&fold_name(pattern)).literal_separator(true).build().map_err(invalid)?);
        }
        set.build().map(Self::Glob).map_err(invalid)
    }

    /// Whether `path` is one of them.
    pub fn contain(&self, path: &str) -> bool {
        match self {
            Self::At(place) => path == place || is_under(path, place),
            Self::Glob(glob) => glob.is_match(fold_name(path)),
        }
    }
}
