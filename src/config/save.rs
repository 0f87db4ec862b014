//! Changes one setting in the config file, and leaves the rest as it was typed.

use std::fs;
use std::io;
use std::path::Path;

use super::environment::config_file;
use crate::error::{IoContext, Result};
use crate::platform::{attributes, files};

/// Saves `vault` as the default vault in the config file.
pub fn save_vault_path(vault: &Path) -> Result<()> {
    // A config file that is kept with other dotfiles is a symlink. Writing to its target keeps the link intact.
    let file = files::canonical(config_file()).unwrap_or_else(|_| config_file());
    write_vault_path(&file, vault).cannot(format!("save the vault's path in {}", file.display()))
}

/// Sets `vault_path` in the TOML `file` and replaces the file atomically, unless it already has that value.
fn write_vault_path(file: &Path, vault: &Path) -> io::Result<()> {
    let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
    let mut settings: toml_edit::DocumentMut = text.parse().map_err(io::Error::other)?;
    let path = vault.to_str().ok_or_else(|| io::Error::other("the vault's path is not UTF-8"))?;
    if settings.get("vault_path").and_then(|saved| saved.as_str()) == Some(path) {
        return Ok(());
    }
    settings["vault_path"] = toml_edit::value(path);
    let replacement = attributes::stage_replacement(file, settings.to_string().as_bytes())?;
    replacement.persist(file).map(drop).map_err(|error| error.error)
}
