//! Commits everything in the vault.

use crate::commit::WholeCommit;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, ExclusionReason};
use crate::workspace::change::commit_everything;
use crate::workspace::{Call, ScreeningReport};

/// The result of committing the whole vault.
pub struct VaultCommit {
    /// The commit and its number of files; `None` if nothing had changed.
    pub commit: Option<(CommitId, usize)>,
    /// The files and folders that were excluded from the commit, each with the reason.
    pub excluded: Vec<(String, ExclusionReason)>,
    /// Set if the commit's message contained secrets.
    pub screened: Option<ScreeningReport>,
}

/// Commits every uncommitted change in the vault, whoever made it.
pub fn commit(call: &Call, message: &str) -> Result<VaultCommit> {
    let WholeCommit { made: new_commit, withheld: mut exclusions } =
        commit_everything(call, message).map_err(add_timeout_hint)?;
    exclusions.extend(call.view()?.excluded_from_git().map_err(add_timeout_hint)?);
    let screening_report = call.screening.report();
    Ok(VaultCommit {
        screened: if new_commit.is_some() { screening_report } else { None },
        commit: new_commit.map(|(commit, paths)| (commit, paths.len())),
        excluded: exclusions,
    })
}

/// If `error` is a timeout, gives it a hint on how to tell whether the commit was made.
fn add_timeout_hint(error: Error) -> Error {
    match error.kind {
        ErrorKind::Expired => error.with_hint("No note changed; git log shows whether the commit was made."),
        _ => error,
    }
}
