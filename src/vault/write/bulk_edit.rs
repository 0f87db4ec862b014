//! An edit that is made wherever it applies, in any number of notes.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::markdown::edit::patch;
use crate::markdown::edit::tag_renaming::TagRename;
use crate::vault::MAX_NOTE_BYTES;

/// The edit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BulkEdit {
    /// Replaces each first text with the second, in order.
    Replace(Vec<(String, String)>),
    /// Renames a tag.
    RenameTag(TagRename),
}

impl BulkEdit {
    /// What it makes of `text`, and in how many places it applies.
    pub fn apply(&self, text: &str) -> Result<(String, usize)> {
        match self {
            Self::Replace(pairs) => replace_each(text, pairs),
            Self::RenameTag(rename) => Ok(rename.apply(text)),
        }
    }
}

fn replace_each(text: &str, pairs: &[(String, String)]) -> Result<(String, usize)> {
    let (mut text, mut places) = (text.to_owned(), 0);
    for (find, replacement) in pairs {
        let (edited, count) =
            patch::apply_everywhere(&text, find, replacement, MAX_NOTE_BYTES).ok_or_else(|| {
                Error::refused("It would pass the limit of 10 MB a note.", "Use a shorter text.")
            })?;
        (text, places) = (edited, places + count);
    }
    Ok((text, places))
}
