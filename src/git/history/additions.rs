//! All the text that commits have added, including what later ones removed.

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};

/// Starts the line with a commit's id.
const COMMIT_MARK: char = '\u{1}';

/// The lines that one commit added to one file, or that commit's message.
pub struct Addition {
    /// The commit.
    pub commit: CommitId,
    /// The file, or `None` for the message.
    pub path: Option<String>,
    /// The lines.
    pub text: String,
}

/// The part of `git log --patch` that a line is in.
enum Part {
    Message,
    FileHeader,
    Hunks,
}

impl Repo {
    /// What the last `limit` commits added to the vault, as git stores it, newest first.
    pub fn additions(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Addition>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let git = self.git().setting("core.quotePath=false").setting("log.showRoot=true");
        let log = git
            .args([
                "log",
                "--no-color",
                "--no-show-signature",
                "--no-renames",
                "--relative",
                "--patch",
                "--unified=0",
            ])
            .args(["--no-ext-diff", "--no-textconv", "--no-prefix", &format!("--max-count={limit}")])
            // The message is indented, so that none of its lines is taken for a file's header.
            .args(["--format=%x01%H%n%w(0,1,1)%B"])
            .args((!self.prefix.is_empty()).then_some("."))
            .text(deadline)?;
        let mut additions = Vec::<Addition>::new();
        let mut part = Part::Message;
        for line in log.split_inclusive('\n') {
            if let Some(id) = line.strip_prefix(COMMIT_MARK) {
                part = Part::Message;
                additions.push(Addition {
                    commit: CommitId::new(id.trim()),
                    path: None,
                    text: String::new(),
                });
                continue;
            }
            let Some(last) = additions.last_mut() else { continue };
            match part {
                _ if line.starts_with("diff --git ") => part = Part::FileHeader,
                Part::Message => last.text += line,
                Part::Hunks => last.text += line.strip_prefix('+').unwrap_or_default(),
                Part::FileHeader => {
                    if let Some(path) = line.strip_prefix("+++ ") {
                        let commit = last.commit.clone();
                        additions.push(Addition {
                            commit,
                            path: Some(path.trim_end().to_owned()),
                            text: String::new(),
                        });
                        part = Part::Hunks;
                    }
                }
            }
        }
        Ok(additions)
    }
}
