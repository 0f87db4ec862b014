//! Commits everything in the vault.

use crate::commit::WholeCommit;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, ExclusionReason};
use crate::workspace::change::commit_everything;
use crate::workspace::{Call, ScreeningReport};

/// What a commit of everything came to.
pub struct VaultCommit {
    /// The commit and how many files it holds, unless nothing had changed.
    pub made: Option<(CommitId, usize)>,
    /// The files and folders that are not in it.
    pub left_out: Vec<(String, ExclusionReason)>,
    /// Set if its message held keys.
    pub screened: Option<ScreeningReport>,
}

/// Commits whatever is uncommitted, ours or not.
pub fn commit(call: &Call, message: &str) -> Result<VaultCommit> {
    let WholeCommit { made, withheld: mut left_out } =
        commit_everything(call, message).map_err(explain_expiry)?;
    left_out.extend(call.view()?.left_out_of_git().map_err(explain_expiry)?);
    Ok(VaultCommit {
        screened: call.screening.outcome().filter(|_| made.is_some()),
        made: made.map(|(commit, paths)| (commit, paths.len())),
        left_out,
    })
}

fn explain_expiry(error: Error) -> Error {
    match error.kind {
        ErrorKind::Expired => error.with_hint("No note changed; git log shows whether the commit was made."),
        _ => error,
    }
}
