//! The text that a caller brings for a note.

use crate::error::{Error, Result};
use crate::vault::MAX_NOTE_BYTES;

/// Refuses text that no note can hold.
pub fn check_content<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut size = 0;
    for text in texts {
        size += text.len();
        if size > MAX_NOTE_BYTES {
            return Err(Error::refused(
                "The content is over the limit of 10 MB a call.",
                "Split it into several notes.",
            ));
        }
        if text.contains('\0') {
            return Err(Error::refused(
                "The content holds a NUL character, which would make the note binary.",
                "Remove it.",
            ));
        }
    }
    Ok(())
}
