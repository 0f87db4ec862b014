//! `vault_commit`: commits everything in the vault.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::RunInProse;
use super::{Call, Prose, counted};
use crate::error::{Error, Kind, Result};
use crate::git::{LeftOut, Repo};
use crate::reply::page::rows_within;
use crate::vault::is_note_name;

#[derive(Deserialize, JsonSchema)]
pub struct Commit {
    /// Default "vault: batch update".
    message: Option<String>,
}

impl RunInProse for Commit {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        call.workspace.config.check_writable()?;
        let committer = call.view()?.open.committer(call.deadline).ok_or_else(|| {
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
        let explain = |error: Error| {
            if error.kind == Kind::Expired {
                error.with_hint("No note changed; git log shows whether the commit was made.")
            } else {
                error
            }
        };
        let committed = committer.commit_everything(message).map_err(explain)?;
        let left_out = notes_left_out(call, committer.repo).map_err(explain)?;
        let done = match committed {
            Some((id, paths)) => format!("Committed {} ({}).", id.shortened(), counted(paths, "file")),
            None if left_out.is_empty() => "Working tree clean — nothing to commit.".to_owned(),
            None => "There is nothing to commit.".to_owned(),
        };
        if left_out.is_empty() {
            return Ok(done);
        }
        Ok(format!("{done}\nLeft out:\n{}", rows_within(&left_out, 2000, "path", "see git status --ignored")))
    }
}

/// A row for each note, and each folder of notes, that git leaves out.
fn notes_left_out(call: &Call, repo: &Repo) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for (path, reason) in repo.left_out(call.deadline)? {
        if path.split('/').any(|part| part.starts_with('.')) {
            continue;
        }
        let has_notes = match path.strip_suffix('/') {
            Some(folder) => call.snapshot()?.paths_under(folder).any(is_note_name),
            None => is_note_name(&path),
        };
        if has_notes {
            let reason = match reason {
                LeftOut::InAnotherRepository => "in another repository; commit there",
                other => other.reason(),
            };
            rows.push(format!("- {path} ({reason})"));
        }
    }
    Ok(rows)
}
