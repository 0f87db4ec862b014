//! A file's bytes and the text in them.

use std::borrow::Cow;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::Path;

use super::NotePath;
use crate::error::{Cannot, Error, Result};
use crate::platform::{exchange, files};

/// The most that a note, or one call's content, may hold.
pub const MAX_NOTE_BYTES: usize = 10 * 1024 * 1024;
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// One version of a note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// As stored.
    pub bytes: Vec<u8>,
}

impl Note {
    /// The note at `path`, or `None` if there is none.
    pub fn read(path: &NotePath) -> Result<Option<Self>> {
        Ok(Self::read_with_metadata(path)?.map(|(note, _)| note))
    }

    /// The same, once a save that is under way has ended.
    pub fn read_when_saved(path: &NotePath) -> Result<Option<Self>> {
        exchange::wait_for_save(path.absolute());
        Self::read(path)
    }

    /// The bytes of the attachment at `path`, which must exist, unless they are more than `limit`.
    pub fn read_attachment(path: &NotePath, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let (file, metadata) = files::open_regular(path.absolute()).cannot(format!("read {path}"))?;
        if metadata.len() > limit as u64 {
            return Ok(None);
        }
        file.take(limit as u64).read_to_end(&mut bytes).cannot(format!("read {path}"))?;
        Ok(Some(bytes))
    }

    pub(super) fn read_with_metadata(path: &NotePath) -> Result<Option<(Self, Metadata)>> {
        if path.is_private() {
            return Ok(None);
        }
        match Self::read_file(path.absolute()) {
            Ok(read) => Ok(Some(read)),
            Err(error) if files::is_absence(&error) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::Other => {
                Err(Error::refused(format!("Cannot read {path}: {error}."), "Choose another note."))
            }
            Err(error) => Err(Error::io(format!("read {path}"), &error)),
        }
    }

    /// The metadata is from before the read, so a later edit always changes its stamp.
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

    /// Its text without a BOM, with `�` for what cannot be decoded.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }

    /// Its text, if writing that back would give the same bytes.
    pub fn editable_text(&self, path: &NotePath) -> Result<&str> {
        self.utf8().ok_or_else(|| {
            Error::refused(
                format!("{path} is not valid UTF-8, so an edit would damage it."),
                "Ask the user to save it as UTF-8; reading and searching it work.",
            )
        })
    }

    pub(super) fn utf8(&self) -> Option<&str> {
        str::from_utf8(self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes))
            .ok()
            .filter(|text| !text.contains('\0'))
    }

    /// A note with `text`, and a BOM if `original` has one.
    pub fn with_text(original: Option<&Self>, text: &str) -> Self {
        let bom = if original.is_some_and(|note| note.bytes.starts_with(BOM)) { BOM } else { b"" };
        Self { bytes: [bom, text.as_bytes()].concat() }
    }
}
