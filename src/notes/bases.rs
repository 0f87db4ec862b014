//! Keeps a change from leaving a base that does not parse.

use crate::error::{Error, Result};
use crate::markdown::parse::yaml;
use crate::query::base_mistakes;
use crate::vault::{NotePath, has_extension};
use crate::workspace::Call;

/// Whether the file at `path` is a base.
pub fn is_base(path: &NotePath) -> bool {
    has_extension(path.as_str(), "base")
}

/// Refuses the `new` text of the file at `path`, if that is a base and the text has a mistake that `old` has not. A
/// base that is no YAML may be repaired in several steps.
pub fn check_still_parses(call: &Call, path: &NotePath, old: &str, new: &str) -> Result<()> {
    if !is_base(path) || yaml::parse(old).is_err() {
        return Ok(());
    }
    // The mask of a key is checked too, since it could end an unquoted value.
    let new = &call.screening.screen_note(old, new.to_owned())?;
    let old_mistakes = base_mistakes(old);
    match base_mistakes(new).into_iter().find(|mistake| !old_mistakes.contains(mistake)) {
        Some(mistake) => {
            Err(Error::refused(format!("Nothing changed. {mistake}"), "Correct it, and send it again."))
        }
        None => Ok(()),
    }
}

/// The error for an edit of the base at `path` that suits only Markdown, such as one under a heading.
pub fn not_markdown_error(path: &NotePath) -> Error {
    Error::refused(format!("{path} is a base, and not Markdown."), "Replace a text in it, or all of it.")
}
