//! `sync`: commits, fetches, rebases and pushes.

use std::process::ExitCode;

use super::{output, server};
use crate::commit::sync::SyncReport;
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};
use crate::workspace::OpenVault;

pub fn run() -> Result<ExitCode> {
    let workspace = server::for_command()?;
    workspace.config.check_writable()?;
    let (vault, deadline) = (OpenVault::of(&workspace)?, Deadline::after(workspace.config.tool_timeout));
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
            for (path, left_out) in withheld {
                output::print(&format!("Left out {path}: {}.", left_out.reason()));
            }
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) if error.kind == ErrorKind::Expired => {
            output::complain(&Error::failed(
                "The sync ran out of time (HIVE_TOOL_TIMEOUT).",
                "Nothing is lost; sync again.",
            ));
        }
        Err(error) => output::complain(&error),
    }
    Ok(ExitCode::FAILURE)
}
