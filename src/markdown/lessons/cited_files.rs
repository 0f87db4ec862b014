//! Reads and writes the line on which a lesson cites code: ``**Files:** `src/pay.py` `billing/**` (at 3f2a9c1)``.

use std::fmt::{self, Display};

use crate::markdown::parse::status_words::field_value;

/// The words after the commit id that say that the files differed from that commit.
const UNCOMMITTED: &str = "with uncommitted edits";

/// The length of the shortest abbreviated commit id that is accepted.
const MIN_COMMIT_DIGITS: usize = 4;

/// The code that a lesson is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct CitedFiles {
    /// Paths and globs, relative to the root of the code's repository.
    pub paths: Vec<String>,
    /// The commit that the code was at, in hexadecimal.
    pub commit: Option<String>,
    /// Whether the files had edits that the commit lacks, as they do right after a fix.
    pub had_uncommitted_edits: bool,
}

impl CitedFiles {
    /// Parses a `**Files:**` line; `None` for any other line.
    pub fn parse_line(line: &str) -> Option<Self> {
        let value = field_value(line, "Files").or(field_value(line, "File"))?;
        let (path_list, commit_note) =
            value.strip_suffix(')').and_then(|rest| rest.rsplit_once("(at ")).unwrap_or((value, ""));
        let commit = commit_note.split([' ', ',']).next().map(|id| id.trim_matches('`'));
        let commit = commit
            .filter(|id| id.len() >= MIN_COMMIT_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let paths: Vec<_> = if path_list.contains('`') {
            // Every second piece lies between a pair of backticks.
            path_list.split('`').skip(1).step_by(2).map(str::trim).collect()
        } else {
            path_list.split([' ', ',', '\t']).collect()
        };
        Some(Self {
            paths: paths.into_iter().filter(|path| !path.is_empty()).map(str::to_owned).collect(),
            commit: commit.map(str::to_owned),
            had_uncommitted_edits: commit_note.contains(UNCOMMITTED),
        })
    }
}

impl Display for CitedFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("**Files:**")?;
        for path in &self.paths {
            write!(f, " `{path}`")?;
        }
        match &self.commit {
            Some(commit) if self.had_uncommitted_edits => write!(f, " (at {commit} {UNCOMMITTED})"),
            Some(commit) => write!(f, " (at {commit})"),
            None => Ok(()),
        }
    }
}
