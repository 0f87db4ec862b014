//! The folder of notes: finding them, reading them, and the one way of changing them.

pub mod catalog;
pub mod history;
mod ignored;
pub mod key_files;
mod link_names;
pub mod links;
mod locate;
mod note;
mod obsidian;
mod path;
mod path_text;
mod privacy;
mod projects;
mod registry;
pub mod revert;
mod walk;
pub mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::locate::{Address, Purpose};
pub use self::note::{MAX_NOTE_BYTES, Note};
pub use self::obsidian::{DailyNote, TemplateSettings};
pub use self::path::{NotePath, usable_name};
pub use self::path_text::{
    file_name, folder_of, has_extension, is_note_name, is_under, may_hold_links, stem,
};
pub use self::privacy::{PRIVATE_FILE, PrivateRules};
pub use self::projects::{IMPORTED_FOLDER, Project, Section, holds_lessons, loose_name};
pub use self::registry::{Freshness, RegisteredProject};
use crate::config::{Config, Scope};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::platform::files;

/// A vault that existed when the call began.
#[derive(Clone, Debug)]
pub struct Vault {
    root: PathBuf,
    scopes: Vec<Scope>,
    private: Arc<PrivateRules>,
    private_places: privacy::TrackedPathStamps,
}

impl Vault {
    /// The configured vault, or the error that says how to get one.
    pub fn open(config: &Config) -> Result<Self> {
        match files::canonical(&config.vault) {
            Ok(root) if root.is_dir() => {
                let (private, private_places) = privacy::load(&root, &config.data_dir);
                Ok(Self { root, scopes: config.scopes.clone(), private, private_places })
            }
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

    /// What it hides from tools.
    pub fn private(&self) -> &PrivateRules {
        &self.private
    }

    /// Whether the file or folder at `path` is private.
    pub fn is_private(&self, path: &str) -> bool {
        self.private.is_private(path)
    }

    /// Whether the file at `path` is private, or is gone and was in a private folder that has since been renamed.
    pub fn is_or_was_private(&self, path: &str) -> bool {
        self.private.is_or_was_private(path)
    }

    /// Fails if a private folder has been renamed since the vault was opened, so that what was read may be private.
    pub fn check_private_unmoved(&self) -> Result<()> {
        self.private_places.check()
    }

    /// Whether a folder that is not private is at `path`, spelt so.
    fn has_folder(&self, path: &str) -> bool {
        self.root.join(path).is_dir() && !self.is_private(path)
    }

    /// The repository that it is in now.
    pub fn repo(&self) -> Option<Repo> {
        Repo::discover(&self.root)
    }
}
