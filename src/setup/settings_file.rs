//! Reads one of a client's settings files, and replaces it without losing the client's own changes.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{json_text, toml_text};
use crate::error::{Error, IoContext, Result};
use crate::platform::{attributes, files};

const BOM: &str = "\u{feff}";
const MAX_BYTES: u64 = 200 << 20;

/// A settings file as it was read.
pub struct SettingsFile {
    path: PathBuf,
    /// `None` if there is no such file.
    text: Option<String>,
    /// The parsed contents, always an object.
    pub value: Value,
}

impl SettingsFile {
    /// Reads the JSON or TOML file at `path`. A missing or blank file gives an empty object.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).cannot("read it")?;
        let body = text.as_deref().unwrap_or_default().trim_start_matches(BOM);
        let value = if is_toml(path) { toml_text::parse_value(body) } else { json_text::parse_value(body) }?;
        Ok(Self { path: path.to_owned(), text, value })
    }

    /// The file's text, edited so that it parses to `target`. A byte order mark is kept, and nothing is written.
    pub fn edit_to_match(&self, target: &Value) -> Result<String> {
        let text = self.text.as_deref().unwrap_or_default();
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        let body = &text[bom.len()..];
        let body = if is_toml(&self.path) {
            toml_text::edit_to_match(body, target)
        } else {
            json_text::edit_to_match(body, target)
        };
        let body = body.ok_or_else(|| {
            Error::refused(
                "It is written in a form that setup cannot edit.",
                "Edit it by hand, as the manual's page on clients shows.",
            )
        })?;
        Ok(format!("{bom}{body}"))
    }

    /// Replaces the file with `text` atomically. Fails if the file is read-only, or has changed since it was read.
    pub fn save(&self, text: &str) -> Result<()> {
        // A file that is kept with other dotfiles is a symlink. Writing to its target keeps the link intact.
        let real_path = if self.path.is_symlink() {
            files::canonical(&self.path).cannot("follow its link")?
        } else {
            self.path.clone()
        };
        if fs::metadata(&real_path).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Error::refused("It is read-only.", "Make it writable, or edit it by hand."));
        }
        let replacement = attributes::stage_replacement(&real_path, text.as_bytes()).cannot("write it")?;
        if read_text(&real_path).cannot("read it")? != self.text {
            return Err(Error::refused("Its client changed it just now.", "Run setup again."));
        }
        replacement.persist(&real_path).map(drop).map_err(|error| error.error).cannot("write it")
    }
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

/// The text of the regular file at `path`, or `None` if there is no such file.
fn read_text(path: &Path) -> io::Result<Option<String>> {
    match files::open_regular(path) {
        Ok((_, metadata)) if metadata.len() > MAX_BYTES => Err(io::Error::other("it is over 200 MB")),
        Ok((file, _)) => io::read_to_string(file).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
