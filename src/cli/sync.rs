//! `sync`.

use std::process::ExitCode;

use super::{output, server};
use crate::commit::Committer;
use crate::deadline::Deadline;
use crate::error::{Error, Kind, Result};
use crate::vault::Vault;
use crate::vault::write::journal::Journal;

pub fn run() -> Result<ExitCode> {
    let hive = server::for_command()?;
    let config = &hive.config;
    config.check_writable()?;
    let vault = Vault::open(config)?;
    let journal = Journal::of(&vault);
    let repo = journal.repo().ok_or_else(|| {
        Error::refused("The vault is not a git repository.", "Run `hive-vault init`, then add a remote.")
    })?;
    match (Committer {
        config,
        vault: &vault,
        journal: &journal,
        repo,
        deadline: &Deadline::after(config.tool_timeout),
    })
    .sync()
    {
        Ok(synced) => {
            let pushed = if synced.pushed { "pushed" } else { "nothing to push" };
            output::print(&format!(
                "Synced with {}: {} files received, {pushed}.",
                synced.remote, synced.received
            ));
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            let out_of_time = || {
                Error::failed("The sync ran out of time (HIVE_TOOL_TIMEOUT).", "Nothing is lost; sync again.")
            };
            output::complain(&if error.kind == Kind::Expired { out_of_time() } else { error });
            Ok(ExitCode::FAILURE)
        }
    }
}
