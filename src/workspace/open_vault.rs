//! The vault with its journal, repository and cache, as they are for one call or one background job.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::Serialize;

use super::handle::Workspace;
use crate::cache::Cache;
use crate::commit::Committer;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::search::SemanticStatus;
use crate::vault::Vault;
use crate::vault::catalog::Snapshot;
use crate::vault::write::WriteLock;
use crate::vault::write::displaced::DisplacedStore;
use crate::vault::write::journal::Journal;

/// All of the vault, for upkeep and for the owner's commands. Tools get a `View` of it instead.
pub struct OpenVault<'a> {
    /// The notes' folder.
    pub vault: Vault,
    workspace: &'a Workspace,
    /// Finding it means looking for the repository, which a plain read has no need of.
    journal: OnceLock<Journal>,
}

/// What to index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    /// The words.
    Words,
    /// That of the PDFs too, however long they take to read.
    WordsAndPdfs,
    /// And the vectors.
    WordsAndMeaning,
}

/// What was indexed.
#[derive(Serialize)]
pub struct Indexed {
    /// How many notes are searchable.
    pub notes: usize,
    /// The embedding model, if one ran.
    pub model: Option<String>,
    /// How many passages had no vector before.
    pub embedded: usize,
}

impl<'a> OpenVault<'a> {
    /// The configured vault, or the error that says how to get one.
    pub fn of(workspace: &'a Workspace) -> Result<Self> {
        Ok(Self { vault: Vault::open(&workspace.config)?, workspace, journal: OnceLock::new() })
    }

    /// The notes' folder, with links resolved.
    pub fn root(&self) -> &Path {
        self.vault.root()
    }

    /// The state that all processes on this vault share.
    pub fn journal(&self) -> &Journal {
        self.journal.get_or_init(|| Journal::of(&self.vault))
    }

    /// The repository that it is in.
    pub fn repo(&self) -> Option<&Repo> {
        self.journal().repo()
    }

    /// Its folder in the cache.
    pub fn cache(&self) -> Cache {
        self.workspace.catalog.cache(&self.vault)
    }

    /// What commits for it, if it is in a repository.
    pub fn committer<'b>(&'b self, deadline: &'b Deadline) -> Option<Committer<'b>> {
        let (config, vault, journal) = (&self.workspace.config, &self.vault, self.journal());
        Some(Committer { config, vault, journal, repo: self.repo()?, deadline, holds_write_lock: false })
    }

    /// The files of keys that git neither has nor ignores.
    pub fn uncommitted_key_files(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let Some(repo) = self.repo() else { return Ok(Vec::new()) };
        self.vault.key_files(repo, &repo.status(&[""], deadline)?, deadline)
    }

    /// Whether search by meaning is on, or why it does not work.
    pub fn meaning_status(&self, deadline: &Deadline) -> Result<SemanticStatus> {
        self.workspace.meaning.status(&self.cache(), deadline)
    }

    /// Brings the cache up to date on disk.
    pub fn build_index(&self, indexing: Indexing, deadline: &Deadline) -> Result<Indexed> {
        let Workspace { catalog, index, meaning, .. } = self.workspace;
        let mut snapshot = self.snapshot(deadline)?;
        let pdfs = catalog.unread_pdfs();
        while indexing != Indexing::Words && catalog.unread_pdfs() > 0 {
            deadline.report(pdfs.saturating_sub(catalog.unread_pdfs()), pdfs, "reading PDFs");
            deadline.sleep(Duration::from_millis(500))?;
            snapshot = self.snapshot(deadline)?;
        }
        if snapshot.is_only_in_memory() {
            return Err(Error::failed(
                format!("Cannot write the index in {}.", snapshot.cache().folder().display()),
                "Make it writable, or set HIVE_CACHE_DIR.",
            ));
        }
        let collection = index.collection(&snapshot, deadline)?;
        let mut indexed = Indexed { notes: snapshot.note_count(), model: None, embedded: 0 };
        if indexing == Indexing::WordsAndMeaning {
            let (model, embedded) = meaning.build(&collection, snapshot.cache(), deadline)?;
            (indexed.model, indexed.embedded) = (Some(model), embedded);
        }
        catalog.finish_compaction(deadline);
        Ok(indexed)
    }

    /// Every file, with every change that was finished before now.
    pub(super) fn snapshot(&self, deadline: &Deadline) -> Result<Arc<Snapshot>> {
        self.workspace.catalog.fresh(&self.vault, deadline)
    }

    pub(super) fn displaced(&self) -> DisplacedStore {
        DisplacedStore::of(&self.workspace.config.data_dir, self.journal())
    }

    pub(super) fn write_lock<'b>(
        &'b self,
        patience: Duration,
        deadline: &'b Deadline,
    ) -> Result<WriteLock<'b>> {
        WriteLock::take(&self.vault, self.journal(), &self.workspace.config.data_dir, patience, deadline)
    }

    /// Taking the write lock finishes or cancels what a killed process left. If a live one holds the lock
    /// for longer than `patience`, the open change is its own.
    pub fn settle_interrupted_change(&self, patience: Duration, deadline: &Deadline) {
        if !self.workspace.config.read_only && self.journal().has_open_intent() {
            let _ = self.write_lock(patience, deadline);
        }
    }
}
