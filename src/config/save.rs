//! Changes one setting in the config file, and leaves the rest as it was typed.

use std::fs;
use std::io;
use std::path::Path;

use super::environment::config_file;
use crate::error::{IoContext, Result};
use crate::platform::{attributes, files};

/// Makes `vault` the default vault.
pub fn save_vault_path(vault: &Path) -> Result<()> {
    // A config file kept with other dotfiles is a link, and stays one.
    let file = files::canonical(config_file()).unwrap_or_else(|_| config_file());
    let save = || {
        let text = if file.exists() { fs::read_to_string(&file)? } else { String::new() };
        let mut settings: toml_edit::DocumentMut = text.parse().map_err(io::Error::other)?;
        let path = vault.to_str().ok_or_else(|| io::Error::other("the vault's path is not UTF-8"))?;
        if settings.get("vault_path").and_then(|saved| saved.as_str()) == Some(path) {
            return Ok(());
        }
        settings["vault_path"] = toml_edit::value(path);
        let new = attributes::stage_replacement(&file, settings.to_string().as_bytes())?;
        new.persist(&file).map(drop).map_err(|error| error.error)
    };
    save().cannot(format!("save the vault's path in {}", file.display()))
}
