//! The limits that every change must respect: the number of files, a note's size, and valid frontmatter.

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::vault::{MAX_NOTE_BYTES, NotePath};

/// The most files in one change. Git's time to commit grows faster than the number of paths.
const MAX_FILES: usize = 5000;

/// Refuses a change to more files than the limit.
pub fn check_file_count(file_count: usize) -> Result<()> {
    if file_count > MAX_FILES {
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

/// Refuses an edit from the text `old` to `new` that turns valid or absent frontmatter into broken frontmatter.
pub fn check_frontmatter(old: &str, new: &str) -> Result<()> {
    let before = Frontmatter::parse(old);
    let after = Frontmatter::parse(new);
    if before.problem.is_some() {
        return Ok(());
    }
    // A fence is a `---` line. If the frontmatter is gone but the note still starts with its YAML or with a fence, the
    // edit has removed one of the two fences.
    let has_lost_fence = !before.entries.is_empty()
        && !after.exists()
        && (new.starts_with(&old[before.yaml.clone()]) || new.starts_with("---"));
    let problem = match after.problem {
        Some(problem) => format!("line {}: {}", problem.line, problem.cause),
        None if has_lost_fence => "its `---` lines no longer enclose it".to_owned(),
        None => return Ok(()),
    };
    Err(Error::refused(
        format!("This would make the note's frontmatter invalid ({problem})."),
        Hint::KeepFrontmatterValid,
    ))
}
