//! The vault as a reader sees it. Every note, name and commit that a reply can show comes through here.

use std::sync::{Arc, OnceLock};

use super::handle::Workspace;
use super::open_vault::OpenVault;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::vault::Project;
use crate::vault::catalog::Snapshot;

/// One call's view of the vault.
pub struct View<'a> {
    pub open: OpenVault<'a>,
    deadline: &'a Deadline,
    /// Taken when it is first needed, so that reading one note never waits for the catalog.
    snapshot: OnceLock<Arc<Snapshot>>,
}

impl<'a> View<'a> {
    /// The configured vault, or the error that says how to get one.
    pub fn of(workspace: &'a Workspace, deadline: &'a Deadline) -> Result<Self> {
        Ok(Self { open: OpenVault::of(workspace)?, deadline, snapshot: OnceLock::new() })
    }

    pub fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        if let Some(snapshot) = self.snapshot.get() {
            return Ok(snapshot);
        }
        let snapshot = self.open.snapshot(self.deadline)?;
        Ok(self.snapshot.get_or_init(|| snapshot))
    }
}

/// Projects, and places by their names. These ask the disk.
impl View<'_> {
    /// The project that `name` means.
    pub fn project(&self, name: &str) -> Result<Project> {
        self.open.vault.project(name)
    }
}
