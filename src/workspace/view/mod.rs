//! The vault as a reader sees it. Every note, name and commit that a reply can show comes through a [`View`], and no
//! private one does.
//!
//! Start with this file, which opens the view and takes its snapshot of the catalog. The other files group its methods
//! by their source: `disk.rs` asks the file system, `catalog.rs` the catalog and the search index, and `history.rs` git
//! and the journal.

mod catalog;
mod disk;
mod history;

use std::sync::{Arc, OnceLock};

use super::handle::Workspace;
use super::open_vault::OpenVault;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::vault::catalog::Snapshot;

/// One call's view of the vault.
pub struct View<'a> {
    pub(super) open: OpenVault<'a>,
    workspace: &'a Workspace,
    /// The deadline of the call that reads through this view.
    pub deadline: &'a Deadline,
    /// Taken when it is first needed, so that reading one note never waits for the catalog.
    snapshot: OnceLock<Arc<Snapshot>>,
}

impl<'a> View<'a> {
    /// Opens a view of the configured vault. Fails if there is no vault, or if its privacy rules are unusable.
    pub fn open(workspace: &'a Workspace, deadline: &'a Deadline) -> Result<Self> {
        let open = OpenVault::open(workspace)?;
        open.vault.private_rules().check()?;
        Ok(Self { open, workspace, deadline, snapshot: OnceLock::new() })
    }

    /// The view's snapshot of the catalog. It is taken on first use, and stays the same for the life of the view.
    fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        if let Some(snapshot) = self.snapshot.get() {
            return Ok(snapshot);
        }
        let snapshot = self.open.snapshot(self.deadline)?;
        Ok(self.snapshot.get_or_init(|| snapshot))
    }
}
