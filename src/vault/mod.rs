//! The folder of notes: finding them, reading them and changing them. No other module touches a note's file.
//!
//! Each call opens a [`Vault`], which loads the privacy rules. `locate.rs`, `projects.rs` and `sections.rs` interpret
//! the caller's arguments, and `path.rs` turns the result into a checked [`NotePath`]; read `path.rs` first. A single note is read
//! through its `NotePath`, queries over many notes use `catalog` and `links`, and every change goes through `write`.
//! `history` and `revert` work on earlier versions.

pub mod catalog;
pub mod derived;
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
mod periodic_notes;
mod portable_names;
mod privacy;
mod projects;
mod registry;
pub mod revert;
mod sections;
mod spelling;
mod walk;
pub mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::locate::{Address, Purpose};
pub use self::note::{MAX_NOTE_BYTES, Note};
pub use self::obsidian::TemplateSettings;
pub use self::path::NotePath;
pub use self::path_text::{
    file_name, folder_of, has_extension, is_deletable_name, is_markdown_name, is_note_name, is_under,
    may_hold_links, stem,
};
pub use self::periodic_notes::{PeriodicNote, split_periodic_name};
pub use self::portable_names::sanitize_name;
pub use self::privacy::{PRIVATE_FILE, PrivateRules};
pub use self::projects::{IMPORTED_FOLDER, META_SLUG, Project, loose_name};
pub use self::registry::{Freshness, RegisteredProject};
pub use self::sections::{Section, holds_lessons};
use crate::config::{Config, Scope};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::platform::files;

/// A vault that existed when the call began.
#[derive(Clone, Debug)]
pub struct Vault {
    root: PathBuf,
    scopes: Vec<Scope>,
    private_rules: Arc<PrivateRules>,
    /// The private paths as they were when the vault was opened, to detect a rename during the call.
    private_stamps: privacy::TrackedPathStamps,
    folder_listings: Arc<spelling::FolderListings>,
}

impl Vault {
    /// Opens the configured vault and loads its privacy rules. Fails if its folder does not exist.
    pub fn open(config: &Config) -> Result<Self> {
        match files::canonical(&config.vault) {
            Ok(root) if root.is_dir() => {
                let (private_rules, private_stamps) = privacy::load(&root, &config.data_dir);
                Ok(Self {
                    root,
                    scopes: config.scopes.clone(),
                    private_rules,
                    private_stamps,
                    folder_listings: Arc::default(),
                })
            }
            _ => Err(Error::refused(
                format!("Vault not found at {}.", config.vault.display()),
                "Ask the user to set VAULT_PATH to their notes folder, or to run `hive-vault init`.",
            )),
        }
    }

    /// A vault without scopes or private notes in the folder `root`, which is created if it is missing.
    #[cfg(test)]
    fn at(root: &Path) -> Self {
        std::fs::create_dir_all(root).unwrap();
        Self {
            root: files::canonical(root).unwrap(),
            scopes: Vec::new(),
            private_rules: Arc::default(),
            private_stamps: Default::default(),
            folder_listings: Arc::default(),
        }
    }

    /// The vault's folder, with symbolic links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The rules in `.hiveignore` and in Obsidian's excluded files that do not parse.
    pub fn unusable_ignore_rules(&self) -> Vec<String> {
        ignored::IgnoreRules::new(ignored::RuleFiles::read(&self.root)).unusable
    }

    /// The rules that decide what is hidden from tools.
    pub fn private_rules(&self) -> &PrivateRules {
        &self.private_rules
    }

    /// Whether the file or folder at `path` is private.
    pub fn is_private(&self, path: &str) -> bool {
        self.private_rules.is_private(path)
    }

    /// Whether the file at `path` is private, or is gone and was in a private folder that has since been renamed.
    pub fn is_or_was_private(&self, path: &str) -> bool {
        self.private_rules.is_or_was_private(path)
    }

    /// Fails if a private folder was renamed after the vault was opened, since the call may have read private text.
    pub fn check_no_private_rename(&self) -> Result<()> {
        self.private_stamps.check()
    }

    /// Whether a folder exists at exactly `path` and is not private.
    fn has_folder(&self, path: &str) -> bool {
        self.root.join(path).is_dir() && !self.is_private(path)
    }

    /// The git repository that contains the vault, looked up anew on each call.
    pub fn repo(&self) -> Option<Repo> {
        Repo::discover(&self.root)
    }
}
