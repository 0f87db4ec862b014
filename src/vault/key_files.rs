//! Finds files of secrets among the notes, such as `.env` or a plugin's `data.json`, so that none is added to git.

use std::path::Path;

use super::{Vault, file_name, has_extension, is_note_name};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{FileStatus, Repo};
use crate::platform::files;
use crate::secrets;

/// Files with these extensions hold private keys in a binary form, which no secret pattern finds.
const KEY_STORE_EXTENSIONS: [&str; 4] = ["p12", "pfx", "jks", "keystore"];
/// Files with these names hold bare secrets, without a label that a secret pattern could match.
const KEY_FILE_NAMES: [&str; 4] = [".pgpass", "pgpass.conf", ".htpasswd", "master.key"];

impl Vault {
    /// The paths in `status` whose files hold a secret that the owner has not already staged or committed. Notes and
    /// plugin bundles are not checked.
    pub fn key_files(
        &self,
        repo: &Repo,
        status: &[(String, FileStatus)],
        deadline: &Deadline,
    ) -> Result<Vec<String>> {
        let mut key_files = Vec::new();
        for (path, state) in status {
            deadline.check()?;
            let file = self.root.join(path);
            let is_plain_file = || file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
            if is_note_name(path) || is_plugin_code(path) || !is_plain_file() {
                continue;
            }
            let has_new_key = match state {
                FileStatus::Untracked => {
                    is_key_store(path) || is_password_export(path, &file) || !keys_in(&file).is_empty()
                }
                // A plugin's settings are often committed before a key is typed into them.
                FileStatus::Changed => {
                    let keys = keys_in(&file);
                    if keys.is_empty() {
                        continue;
                    }
                    let staged = repo.staged_text(path, deadline)?;
                    keys.iter().any(|key| !staged.contains(key))
                }
                FileStatus::Ignored | FileStatus::AddedThenDeleted | FileStatus::Conflicted => false,
            };
            if has_new_key {
                key_files.push(path.clone());
            }
        }
        Ok(key_files)
    }
}

/// Whether `path` is an Obsidian plugin's bundle. Bundles are published, so a key in one is not the owner's secret.
pub fn is_plugin_code(path: &str) -> bool {
    path.starts_with(".obsidian/plugins/") && file_name(path) == "main.js"
}

/// Whether the file's name alone shows that it holds secrets.
fn is_key_store(path: &str) -> bool {
    KEY_FILE_NAMES.contains(&file_name(path))
        || KEY_STORE_EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Whether `file` is a CSV table with a password column, as browsers and password managers export.
fn is_password_export(path: &str, file: &Path) -> bool {
    if !has_extension(path, "csv") {
        return false;
    }
    let text = files::read_settings(file).unwrap_or_default();
    let header = text.lines().next().unwrap_or_default().to_lowercase();
    header.split([',', ';']).any(|column| column.trim_matches(['"', ' ']).ends_with("password"))
}

/// The text of each secret in `file`. A binary or unreadable file has none.
fn keys_in(file: &Path) -> Vec<String> {
    if files::is_binary(file) {
        return Vec::new();
    }
    let text = files::read_settings(file).unwrap_or_default();
    secrets::find(&text).into_iter().map(|secret| text[secret.range].to_owned()).collect()
}
