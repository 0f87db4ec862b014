//! Lists all the text that commits have added, including text that later commits removed.

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};

/// Starts the line with a commit's id.
const COMMIT_MARK: char = '\u{1}';

/// The lines that one commit added to one file, or that commit's message.
pub struct Addition {
    /// The commit that added the text.
    pub commit: CommitId,
    /// The file's path, or `None` for the commit's message.
    pub path: Option<String>,
    /// The added lines.
    pub text: String,
}

/// The part of `git log --patch` that a line is in.
enum LogSection {
    Message,
    FileHeader,
    Hunks,
}

impl Repo {
    /// The text that the last `limit` commits added to the vault, as git stores it, and their messages. Newest first.
    pub fn additions(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Addition>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let mut git = self
            .git()
            .settings(&["core.quotePath=false", "log.showRoot=true"])
            .args(["log", "--no-color", "--no-show-signature", "--no-renames", "--relative"])
            .args(["--patch", "--unified=0"])
            .args(["--no-ext-diff", "--no-textconv", "--no-prefix", &format!("--max-count={limit}")])
            // The message is indented, so that none of its lines is taken for a file's header.
            .args(["--format=%x01%H%n%w(0,1,1)%B"]);
        if !self.prefix.is_empty() {
            git = git.args(["."]);
        }
        Ok(parse_additions(&git.text(deadline)?))
    }
}

/// Splits the output of `git log --patch` into one [`Addition`] for each commit's message and one for each file.
fn parse_additions(log: &str) -> Vec<Addition> {
    let mut additions = Vec::new();
    let mut section = LogSection::Message;
    for line in log.split_inclusive('\n') {
        if let Some(id) = line.strip_prefix(COMMIT_MARK) {
            section = LogSection::Message;
            additions.push(Addition { commit: CommitId::new(id.trim()), path: None, text: String::new() });
            continue;
        }
        let Some(current) = additions.last_mut() else { continue };
        if line.starts_with("diff --git ") {
            section = LogSection::FileHeader;
            continue;
        }
        match section {
            LogSection::Message => current.text += line,
            LogSection::Hunks => current.text += line.strip_prefix('+').unwrap_or_default(),
            LogSection::FileHeader => {
                if let Some(path) = line.strip_prefix("+++ ") {
                    let commit = current.commit.clone();
                    let path = Some(path.trim_end().to_owned());
                    additions.push(Addition { commit, path, text: String::new() });
                    section = LogSection::Hunks;
                }
            }
        }
    }
    additions
}
