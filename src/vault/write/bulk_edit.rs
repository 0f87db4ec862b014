//! A bulk edit: one edit that is made wherever it matches, in any number of notes.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::markdown::edit::patch;
use crate::markdown::edit::tag_renaming::TagRename;
use crate::vault::MAX_NOTE_BYTES;

/// An edit that is made at every match in a text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BulkEdit {
    /// Applies each `(find, replacement)` pair, in order.
    Replace(Vec<(String, String)>),
    /// Renames a tag.
    RenameTag(TagRename),
}

impl BulkEdit {
    /// Returns the edited text, and the number of matches that were changed.
    pub fn apply(&self, text: &str) -> Result<(String, usize)> {
        match self {
            Self::Replace(pairs) => replace_each(text, pairs),
            Self::RenameTag(rename) => Ok(rename.apply(text)),
        }
    }
}

/// Applies each `(find, replacement)` pair to `text`, in order. Returns the new text and the total number of matches.
fn replace_each(text: &str, pairs: &[(String, String)]) -> Result<(String, usize)> {
    let mut text = text.to_owned();
    let mut total_matches = 0;
    for (find, replacement) in pairs {
        let Some((edited, matches)) = patch::apply_everywhere(&text, find, replacement, MAX_NOTE_BYTES)
        else {
            return Err(Error::refused("It would pass the limit of 10 MB a note.", "Use a shorter text."));
        };
        text = edited;
        total_matches += matches;
    }
    Ok((text, total_matches))
}
