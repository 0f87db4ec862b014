//! `vault_commit`: commits everything in the vault.

use schemars::JsonSchema;
use serde::Deserialize;

use super::registry::Run;
use super::{Call, Outcome, counted};
use crate::commit::Committer;
use crate::error::{Error, Kind, Result};
use crate::git;
use crate::vault::write::journal::Journal;

#[derive(Deserialize, JsonSchema)]
pub struct Commit {
    /// Default "vault: batch update".
    message: Option<String>,
}

impl Run for Commit {
    fn run(self, call: &Call) -> Result<impl Outcome + use<>> {
        call.hive.config.check_writable()?;
        let vault = call.vault()?;
        let journal = Journal::of(vault);
        let repo = journal.repo().ok_or_else(|| {
            Error::refused(
                "The vault is not a git repository; its notes are saved all the same.",
                "`hive-vault init` makes it one.",
            )
        })?;
        let message = self
            .message
            .as_deref()
            .map(str::trim)
            .filter(|message| !message.is_empty())
            .unwrap_or("vault: batch update");
        let committer =
            Committer { config: &call.hive.config, vault, journal: &journal, repo, deadline: call.deadline };
        let explain = |error: Error| {
            if error.kind == Kind::Expired {
                Error {
                    hint: "No note changed; git log shows whether the commit was made.".to_owned(),
                    ..error
                }
            } else {
                error
            }
        };
        Ok(match committer.commit_everything(message).map_err(explain)? {
            Some((id, paths)) => format!("Committed {} ({}).", git::short(&id), counted(paths, "file")),
            None => "Working tree clean — nothing to commit.".to_owned(),
        })
    }
}
