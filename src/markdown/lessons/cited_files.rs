//! The line on which a lesson cites its code: ``**Files:** `src/pay.py` `billing/**` (at 3f2a9c1)``.

use std::fmt::{self, Display};

/// Follows the commit if the files differed from it.
const UNCOMMITTED: &str = "with uncommitted edits";

/// The code that a lesson is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct CitedFiles {
    /// Paths and globs, from the top of the code's repository.
    pub paths: Vec<String>,
    /// The commit that the code was at, in hexadecimal.
    pub commit: Option<String>,
    /// Whether the files had edits that the commit lacks, as they do right after a fix.
    pub had_uncommitted_edits: bool,
}

impl CitedFiles {
    /// What `line` cites, if it is such a line. The label is in bold, since a pasted `Files: 3` cites nothing.
    pub fn in_line(line: &str) -> Option<Self> {
        let line = line.trim_start_matches([' ', '\t', '-', '+']).trim_start_matches("* ");
        let labels = ["**files:**", "**files**:", "**file:**", "**file**:"];
        let label = labels
            .iter()
            .find(|label| line.get(..label.len()).is_some_and(|own| own.eq_ignore_ascii_case(label)))?;
        let value = line[label.len()..].trim();
        let (listed, stamp) =
            value.strip_suffix(')').and_then(|rest| rest.rsplit_once("(at ")).unwrap_or((value, ""));
        let commit = stamp.split([' ', ',']).next().map(|id| id.trim_matches('`'));
        let commit = commit.filter(|id| id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let paths: Vec<_> = if listed.contains('`') {
            listed.split('`').skip(1).step_by(2).map(str::trim).collect()
        } else {
            listed.split([' ', ',', '\t']).collect()
        };
        Some(Self {
            paths: paths.into_iter().filter(|path| !path.is_empty()).map(str::to_owned).collect(),
            commit: commit.map(str::to_owned),
            had_uncommitted_edits: stamp.contains(UNCOMMITTED),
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
