//! Lessons and the code that they cite.

use crate::error::{Error, Result};
use crate::markdown::lesson_files::CitedFiles;
use crate::text::citation::{self, Citation};
use crate::text::lines;
use crate::workspace::Call;

const MAX_FILES: usize = 50;
const MAX_PATH_CHARS: usize = 500;

/// The `typed` paths as a new lesson cites them: from the top of the caller's code, with its commit.
pub fn cite(call: &Call, typed: &[String]) -> Result<CitedFiles> {
    if typed.len() > MAX_FILES {
        return Err(Error::refused(
            "There are more `files` than the limit of 50.",
            "Cite their folder, or a glob.",
        ));
    }
    let checkout = if typed.is_empty() { None } else { call.checkout() };
    let mut files = CitedFiles::default();
    for typed in typed {
        let path = citation::tidy(&call.screening.text(typed)?);
        if path.contains(|c: char| c.is_control() || c == '`') || path.chars().count() > MAX_PATH_CHARS {
            return Err(Error::refused(
                format!("'{}' in `files` is not a path.", lines::shorten(&lines::one_line(&path), 80)),
                "Give each path or glob by itself, in at most 500 characters.",
            ));
        }
        let path = checkout.as_ref().map_or(path.clone(), |checkout| checkout.path_from_top(&path));
        if !path.is_empty() && !files.paths.contains(&path) {
            files.paths.push(path);
        }
    }
    // Without a commit the lesson is saved all the same.
    if let Some(checkout) = checkout
        && let Ok(Some((commit, is_edited))) = checkout.state_of(&citations(&files), call.deadline)
    {
        (files.commit, files.had_uncommitted_edits) = (Some(commit), is_edited);
    }
    Ok(files)
}

fn citations(files: &CitedFiles) -> Vec<Citation> {
    files.paths.iter().take(MAX_FILES).map(|path| Citation::new(path)).collect()
}
