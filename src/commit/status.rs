//! The outcome of committing a change: as the stored receipt, and as the status that a reply reports.

use serde::{Deserialize, Serialize};

use crate::git::{CommitId, ExclusionReason};

/// What the committing process leaves in the journal for the process that made the change.
/// The two may be of different versions, so this is a stored format, and its reasons are text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Receipt {
    /// The change is in this commit.
    Committed(CommitId),
    /// The change stays in the outbox, for this reason.
    Queued(String),
    /// The change will not be committed, for this reason.
    Skipped(String),
}

/// Whether a change that is on disk is in git too.
pub enum CommitStatus {
    /// The change is committed.
    Committed {
        /// The commit that was checked to hold the change.
        commit: CommitId,
        /// The notes that only followed the change and are not in that commit. The first few have a reason.
        missing_paths: Vec<(String, Option<ExclusionReason>)>,
    },
    /// Git reported success, but no commit holds the change.
    MissingFromCommit(ExclusionReason),
    /// The change will not be committed.
    Skipped {
        /// The reason, from the receipt.
        reason: String,
        /// For a note that was moved to a path that git excludes: its old path, and the commit that removed that path.
        /// Other clones lose the note by that commit.
        committed_removal: Option<(String, CommitId)>,
    },
    /// The change waits in the outbox, for this reason.
    Queued(String),
    /// The change waits for obsidian-git to commit it.
    LeftToObsidianGit,
    /// The change's intent is still open, and the next holder of the write lock will queue its commit.
    OutboxUnwritable,
    /// The caller asked for no commit.
    NotWanted,
    /// The vault is not in git.
    NoRepository,
}
