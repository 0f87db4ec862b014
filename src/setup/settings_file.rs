//! One of a client's files of settings: its value, and a careful way of changing it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{json_text, toml_text};
use crate::error::{Error, IoContext, Result};
use crate::platform::{attributes, files};

const BOM: &str = "\u{feff}";
const MAX_BYTES: u64 = 200 << 20;

/// A file of settings as it was read.
pub struct SettingsFile {
    path: PathBuf,
    /// `None` if there is no such file.
    text: Option<String>,
    /// What it says; an object.
    pub value: Value,
}

impl SettingsFile {
    /// The JSON or TOML file at `path`. One that is missing or blank says nothing.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).cannot("read it")?;
        let body = text.as_deref().unwrap_or_default().trim_start_matches(BOM);
        let value = if is_toml(path) { toml_text::value_of(body) } else { json_text::value_of(body) }?;
        Ok(Self { path: path.to_owned(), text, value })
    }

    /// Its text once it says `wanted`.
    pub fn text_saying(&self, wanted: &Value) -> Result<String> {
        let text = self.text.as_deref().unwrap_or_default();
        let (bom, body) = text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body));
        let body = if is_toml(&self.path) {
            toml_text::saying(body, wanted)
        } else {
            json_text::saying(body, wanted)
        };
        let body = body.ok_or_else(|| {
            Error::refused(
                "It is written in a form that setup cannot edit.",
                "Edit it by hand, as the manual's page on clients shows.",
            )
        })?;
        Ok(format!("{bom}{body}"))
    }

    /// Gives it `text` in one step, unless it has changed since it was read.
    pub fn save(&self, text: &str) -> Result<()> {
        // A file that is kept with other dotfiles is a link, and stays one.
        let real = if self.path.is_symlink() {
            files::canonical(&self.path).cannot("follow its link")?
        } else {
            self.path.clone()
        };
        if fs::metadata(&real).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Error::refused("It is read-only.", "Make it writable, or edit it by hand."));
        }
        let new = attributes::stage_replacement(&real, text.as_bytes()).cannot("write it")?;
        if read_text(&real).cannot("read it")? != self.text {
            return Err(Error::refused("Its client changed it just now.", "Run setup again."));
        }
        new.persist(&real).map(drop).map_err(|error| error.error).cannot("write it")
    }
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

fn read_text(path: &Path) -> io::Result<Option<String>> {
    match files::open_regular(path) {
        Ok((_, metadata)) if metadata.len() > MAX_BYTES => Err(io::Error::other("it is over 200 MB")),
        Ok((file, _)) => io::read_to_string(file).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
