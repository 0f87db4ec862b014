//! The vault as a reader sees it. Every note, name and commit that a reply can show comes through here, and
//! no private one does.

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
    /// When its reader must be done.
    pub deadline: &'a Deadline,
    /// Taken when it is first needed, so that reading one note never waits for the catalog.
    snapshot: OnceLock<Arc<Snapshot>>,
}

impl<'a> View<'a> {
    /// The configured vault, or the error that says how to get one.
    pub fn of(workspace: &'a Workspace, deadline: &'a Deadline) -> Result<Self> {
        let open = OpenVault::of(workspace)?;
        open.vault.private().check()?;
        Ok(Self { open, workspace, deadline, snapshot: OnceLock::new() })
    }

    fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        if let Some(snapshot) = self.snapshot.get() {
            return Ok(snapshot);
        }
        let snapshot = self.open.snapshot(self.deadline)?;
        Ok(self.snapshot.get_or_init(|| snapshot))
    }
}
