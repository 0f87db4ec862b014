//! Files of keys that lie among the notes, such as `.env` or a plugin's `data.json`. We never add one to git.

use std::path::Path;

use super::{Vault, file_name, has_extension, is_note_name};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{FileStatus, Repo};
use crate::platform::files;
use crate::secrets;

/// These hold private keys in a binary form, which no pattern finds.
const KEY_STORE_EXTENSIONS: [&str; 4] = ["p12", "pfx", "jks", "keystore"];
/// These hold nothing but keys, with no name beside them.
const KEY_FILE_NAMES: [&str; 4] = [".pgpass", "pgpass.conf", ".htpasswd", "master.key"];

impl Vault {
    /// The files in `status` that are no notes, and hold a key that the owner has not given to git.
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
                    let staged =
                        if keys.is_empty() { String::new() } else { repo.staged_text(path, deadline)? };
                    keys.iter().any(|key| !staged.contains(key))
                }
                FileStatus::Ignored | FileStatus::Vanished | FileStatus::Conflicted => false,
            };
            if has_new_key {
                key_files.push(path.clone());
            }
        }
        Ok(key_files)
    }
}

/// A plugin's bundle is published, so whatever looks like a key in it is not the owner's.
pub fn is_plugin_code(path: &str) -> bool {
    path.starts_with(".obsidian/plugins/") && file_name(path) == "main.js"
}

fn is_key_store(path: &str) -> bool {
    KEY_FILE_NAMES.contains(&file_name(path))
        || KEY_STORE_EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Browsers and password managers export a table with a column of passwords.
fn is_password_export(path: &str, file: &Path) -> bool {
    if !has_extension(path, "csv") {
        return false;
    }
    let text = files::read_settings(file).unwrap_or_default();
    let header = text.lines().next().unwrap_or_default().to_lowercase();
    header.split([',', ';']).any(|column| column.trim_matches(['"', ' ']).ends_with("password"))
}

fn keys_in(file: &Path) -> Vec<String> {
    if files::is_binary(file) {
        return Vec::new();
    }
    let text = files::read_settings(file).unwrap_or_default();
    secrets::find(&text).into_iter().map(|secret| text[secret.range].to_owned()).collect()
}
