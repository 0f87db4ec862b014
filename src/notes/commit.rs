//! Commits everything in the vault.

use crate::error::{Error, Kind, Result};
use crate::git::{CommitId, LeftOut};
use crate::workspace::Call;
use crate::workspace::change::commit_everything;

/// What a commit of everything came to.
pub struct VaultCommit {
    /// The commit and how many files it holds, unless nothing had changed.
    pub made: Option<(CommitId, usize)>,
    /// The notes and folders that git did not take.
    pub left_out: Vec<(String, LeftOut)>,
}

/// Commits whatever is uncommitted, ours or not.
pub fn commit(call: &Call, message: &str) -> Result<VaultCommit> {
    let made = commit_everything(call, message).map_err(explain_expiry)?;
    Ok(VaultCommit { made, left_out: call.view()?.left_out_of_git().map_err(explain_expiry)? })
}

fn explain_expiry(error: Error) -> Error {
    match error.kind {
        Kind::Expired => error.with_hint("No note changed; git log shows whether the commit was made."),
        _ => error,
    }
}
