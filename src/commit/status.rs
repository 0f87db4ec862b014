//! What became of a change in git.

use serde::{Deserialize, Serialize};

use crate::git::{CommitId, ExclusionReason};

/// What the process that commits leaves in the journal for the one that made the change.
/// Either may be of another version, so this is a stored format and its reasons are words.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Receipt {
    Committed(CommitId),
    /// It stays in the outbox, for this reason.
    Queued(String),
    /// It will not be committed, for this reason.
    Skipped(String),
}

/// Whether a change that is on disk is in git too.
pub enum CommitStatus {
    /// It is.
    Committed {
        /// The commit that was seen to hold it.
        commit: CommitId,
        /// The notes that only followed the change and are not in that commit. The first few have a reason.
        left_out: Vec<(String, Option<ExclusionReason>)>,
    },
    /// Git reported success, but no commit holds the change.
    Lacking(ExclusionReason),
    /// It will not be committed.
    Skipped {
        /// As its receipt has it.
        reason: String,
        /// The old path of a note that was moved out of git's reach, and the commit by which other clones lose it.
        only_removal_of: Option<(String, CommitId)>,
    },
    /// It waits in the outbox, because of this.
    Queued(String),
    /// It waits for obsidian-git.
    LeftToObsidianGit,
    /// Its intent is still open, and the next holder of the write lock queues it.
    OutboxUnwritable,
    /// The caller wanted no commit.
    NotWanted,
    /// The vault is not in git.
    NoRepository,
}
