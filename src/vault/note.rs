//! A note's bytes, and their conversion to and from text.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::platform::files;

/// The most that a note, or one call's content, may hold.
pub const MAX_NOTE_BYTES: usize = 10 * 1024 * 1024;
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// One version of a note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The file's content, exactly as stored.
    pub bytes: Vec<u8>,
}

impl Note {
    /// Reads the regular file at `path`, and fails if it exceeds [`MAX_NOTE_BYTES`]. The metadata is taken before the
    /// read, so that any later edit changes the stamp.
    pub(super) fn read_file(path: &Path) -> io::Result<(Self, Metadata)> {
        let too_large = || io::Error::other("it is over the limit of 10 MB a note");
        let (file, metadata) = files::open_regular(path)?;
        if metadata.len() > MAX_NOTE_BYTES as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(MAX_NOTE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_NOTE_BYTES { Err(too_large()) } else { Ok((Self { bytes }, metadata)) }
    }

    /// The note's text without a BOM, with `�` in place of bytes that cannot be decoded.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }

    /// The note's text for editing. Fails, naming `path`, if writing the text back would not give the same bytes.
    pub fn editable_text(&self, path: impl Display) -> Result<&str> {
        self.utf8().ok_or_else(|| {
            Error::refused(
                format!("{path} is not valid UTF-8, so an edit would damage it."),
                "Ask the user to save it as UTF-8; reading and searching it work.",
            )
        })
    }

    /// The note's text without a BOM, or `None` if it is not valid UTF-8 or contains a NUL.
    pub(super) fn utf8(&self) -> Option<&str> {
        let without_bom = self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes);
        let text = str::from_utf8(without_bom).ok()?;
        if text.contains('\0') { None } else { Some(text) }
    }

    /// A note with `text`, and a BOM if `original` has one.
    pub fn with_text(original: Option<&Self>, text: &str) -> Self {
        let bom = if original.is_some_and(|note| note.bytes.starts_with(BOM)) { BOM } else { b"" };
        Self { bytes: [bom, text.as_bytes()].concat() }
    }
}
