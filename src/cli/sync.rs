//! `sync`: commits, fetches, rebases and pushes.

use std::process::ExitCode;

use super::{output, server};
use crate::commit::sync::SyncReport;
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};
use crate::workspace::OpenVault;

/// Syncs the vault with its remote, and prints the outcome. A failed sync exits with 1.
pub fn run() -> Result<ExitCode> {
    let workspace = server::open_workspace()?;
    workspace.config.check_writable()?;
    let vault = OpenVault::open(&workspace)?;
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let Some(committer) = vault.committer(&deadline) else {
        return Err(Error::refused(
            "The vault is not a git repository.",
            "Run `hive-vault init`, then add a remote.",
        ));
    };
    match committer.sync() {
        Ok(SyncReport { remote, received, pushed, withheld }) => {
            let pushed = if pushed { "pushed" } else { "nothing to push" };
            output::print(&format!("Synced with {remote}: {received} files received, {pushed}."));
            for (path, exclusion) in withheld {
                output::print(&format!("Left out {path}: {}.", exclusion.reason()));
            }
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) if error.kind == ErrorKind::Expired => {
            output::print_error(&Error::failed(
                "The sync ran out of time (HIVE_TOOL_TIMEOUT).",
                "Nothing is lost; sync again.",
            ));
        }
        Err(error) => output::print_error(&error),
    }
    Ok(ExitCode::FAILURE)
}
