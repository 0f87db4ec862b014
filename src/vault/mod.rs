//! The folder of notes: finding them, reading them, and the one way of changing them.

pub mod catalog;
mod ignored;
pub mod links;
mod locate;
mod misspelling;
mod names;
mod note;
mod path;
mod projects;
pub mod relink;
pub mod versions;
pub mod write;

use std::path::{Path, PathBuf};

pub use self::locate::{Address, Purpose};
pub use self::note::{MAX_NOTE_BYTES, Note};
pub use self::path::{NotePath, file_name, folder_of, is_note_name, is_under, stem};
pub use self::projects::{Project, Section, holds_lessons, loose_name};
use crate::config::{Config, Scope};
use crate::error::{Error, Result};
use crate::git::Repo;

/// A vault that existed when the call began.
#[derive(Clone, Debug)]
pub struct Vault {
    root: PathBuf,
    scopes: Vec<Scope>,
}

impl Vault {
    /// The configured vault, or the error that says how to get one.
    pub fn open(config: &Config) -> Result<Self> {
        match dunce::canonicalize(&config.vault) {
            Ok(root) if root.is_dir() => Ok(Self { root, scopes: config.scopes.clone() }),
            _ => Err(Error::refused(
                format!("Vault not found at {}.", config.vault.display()),
                "Ask the user to set VAULT_PATH to their notes folder, or to run `hive-vault init`.",
            )),
        }
    }

    /// Its folder, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The rules in `.hiveignore` and among Obsidian's excluded files that cannot be understood.
    pub fn unusable_ignore_rules(&self) -> Vec<String> {
        ignored::IgnoreRules::new(ignored::RuleFiles::read(&self.root)).unusable
    }

    /// The repository that it is in now.
    pub fn repo(&self) -> Option<Repo> {
        Repo::discover(&self.root)
    }
}
