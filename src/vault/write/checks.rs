//! What no change may do to a note.

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::vault::{MAX_NOTE_BYTES, NotePath};

/// Git's time to commit grows faster than the number of paths.
const MAX_FILES: usize = 5000;

/// Refuses a change to more files than the limit.
pub fn check_count(files: usize) -> Result<()> {
    if files > MAX_FILES {
        return Err(Error::refused(
            "Nothing changed: that is over the limit of 5,000 files in one change.",
            "Take one subfolder at a time.",
        ));
    }
    Ok(())
}

/// Refuses a note of more bytes than the limit.
pub fn check_size(path: &NotePath, size: usize) -> Result<()> {
    if size > MAX_NOTE_BYTES {
        return Err(Error::refused(
            format!("{path} would pass the limit of 10 MB a note."),
            "Continue in a new note.",
        ));
    }
    Ok(())
}

/// Refuses a change that turns usable frontmatter, or none, into broken frontmatter.
pub fn check_frontmatter(old: &str, new: &str) -> Result<()> {
    let (before, after) = (Frontmatter::of(old), Frontmatter::of(new));
    let lost_fence = !before.entries.is_empty()
        && !after.exists()
        && [&old[before.yaml.clone()], "---"].iter().any(|start| new.starts_with(start));
    let problem = after.problem.map(|problem| format!("line {}: {}", problem.line, problem.cause));
    match problem.or_else(|| lost_fence.then(|| "its `---` lines no longer enclose it".to_owned())) {
        Some(problem) if before.problem.is_none() => Err(Error::refused(
            format!("This would make the note's frontmatter invalid ({problem})."),
            Hint::KeepFrontmatterValid,
        )),
        _ => Ok(()),
    }
}
