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

/// The whole vault, including private notes, for background jobs and the owner's commands. Tools get a `View` instead.
pub struct OpenVault<'a> {
    /// The notes' folder.
    pub vault: Vault,
    workspace: &'a Workspace,
    /// Opened on first use, since that means finding the repository, which a plain read does not need.
    journal: OnceLock<Journal>,
}

/// What to index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    /// The word index.
    Words,
    /// The word index, including all PDFs, however long they take to read.
    WordsAndPdfs,
    /// The word index, including all PDFs, and the vectors for semantic search.
    WordsAndVectors,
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
    /// Opens the configured vault. If there is none, the error says how to get one.
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        Ok(Self { vault: Vault::open(&workspace.config)?, workspace, journal: OnceLock::new() })
    }

    /// The vault's folder, with symbolic links resolved.
    pub fn root(&self) -> &Path {
        self.vault.root()
    }

    /// The journal, which holds the state that all processes on this vault share.
    pub fn journal(&self) -> &Journal {
        self.journal.get_or_init(|| Journal::locate(&self.vault))
    }

    /// The repository that contains the vault, if any.
    pub fn repo(&self) -> Option<&Repo> {
        self.journal().repo()
    }

    /// The vault's folder in the cache.
    pub fn cache(&self) -> Cache {
        self.workspace.catalog.cache(&self.vault)
    }

    /// A committer for the vault. `None` if the vault is not in a repository.
    pub fn committer<'b>(&'b self, deadline: &'b Deadline) -> Option<Committer<'b>> {
        Some(Committer {
            config: &self.workspace.config,
            vault: &self.vault,
            journal: self.journal(),
            repo: self.repo()?,
            deadline,
            holds_write_lock: false,
        })
    }

    /// The files other than notes that hold a secret key which is not yet staged or committed. Ignored files are
    /// omitted.
    pub fn uncommitted_key_files(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let Some(repo) = self.repo() else { return Ok(Vec::new()) };
        self.vault.key_files(repo, &repo.status(&[""], deadline)?, deadline)
    }

    /// Whether semantic search is on, or why it does not work.
    pub fn semantic_status(&self, deadline: &Deadline) -> Result<SemanticStatus> {
        self.workspace.semantic.status(&self.cache(), deadline)
    }

    /// Brings the index in the cache folder up to date, to the extent that `indexing` asks for. Fails if the cache
    /// cannot be written.
    pub fn build_index(&self, indexing: Indexing, deadline: &Deadline) -> Result<Indexed> {
        let Workspace { catalog, index, semantic, .. } = self.workspace;
        let mut snapshot = self.snapshot(deadline)?;
        let total_pdfs = catalog.unread_pdfs();
        while indexing != Indexing::Words && catalog.unread_pdfs() > 0 {
            let finished_pdfs = total_pdfs.saturating_sub(catalog.unread_pdfs());
            deadline.report_progress(finished_pdfs, total_pdfs, "reading PDFs");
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
        if indexing == Indexing::WordsAndVectors {
            let (model, embedded) = semantic.build(&collection, snapshot.cache(), deadline)?;
            indexed.model = Some(model);
            indexed.embedded = embedded;
        }
        catalog.finish_compaction(deadline);
        Ok(indexed)
    }

    /// A snapshot of the catalog that includes every change finished before now.
    pub(super) fn snapshot(&self, deadline: &Deadline) -> Result<Arc<Snapshot>> {
        self.workspace.catalog.fresh_snapshot(&self.vault, deadline)
    }

    /// The store of note versions that were overwritten before git saw them.
    pub(super) fn displaced(&self) -> DisplacedStore {
        DisplacedStore::locate(&self.workspace.config.data_dir, self.journal())
    }

    /// Waits up to `timeout` for the vault's write lock.
    pub(super) fn write_lock<'b>(
        &'b self,
        timeout: Duration,
        deadline: &'b Deadline,
    ) -> Result<WriteLock<'b>> {
        WriteLock::take(&self.vault, self.journal(), &self.workspace.config.data_dir, timeout, deadline)
    }

    /// Finishes or cancels a change that a killed process left half done. It only takes the write lock, since taking
    /// that lock performs the recovery. If the lock is still held after `timeout`, the open change belongs to a live
    /// process and is left alone.
    pub fn recover_interrupted_change(&self, timeout: Duration, deadline: &Deadline) {
        if !self.workspace.config.read_only && self.journal().has_open_intent() {
            let _ = self.write_lock(timeout, deadline);
        }
    }
}
