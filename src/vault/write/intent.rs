//! The record of one change. The same JSON serves as intent, outbox entry and memory of its key.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::vault::relink::Swap;

/// An idempotency key and the request that it stands for, both as hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub(super) name: String,
    request: String,
}

impl Key {
    /// The key `name` for a request whose canonical text is `request`.
    pub fn new(name: &str, request: &str) -> Self {
        Self { name: digest(name.as_bytes()), request: digest(request.as_bytes()) }
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

/// One change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The notes that it touches, from the vault's root.
    pub paths: Vec<String>,
    /// The subject of its commit.
    pub message: String,
    pub(super) reply: String,
    pub(super) commit: bool,
    pub(super) key: Option<Key>,
    pub(super) step: Step,
    /// The digest of the note as the change left it; `None` after a delete or a move.
    pub(super) result: Option<String>,
}

impl Record {
    /// Whether it renames its first path to its second.
    pub fn is_move(&self) -> bool {
        matches!(self.step, Step::Move(_))
    }
}

/// The step on disk that decides whether the change happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    None,
    Put { staged: String },
    Remove,
    Move(MovePlan),
}

/// A rename, and the notes whose links follow it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MovePlan {
    pub from: String,
    pub to: String,
    /// Tells the moved note from a new one that took either name after a crash; 0 where unknown.
    pub inode: u64,
    pub relinks: Vec<Relink>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Relink {
    /// Where the note is after the rename.
    pub path: String,
    /// The digest of the bytes that `staged` was made from.
    pub before: String,
    pub staged: String,
    /// Lets the links be rewritten again if the note has been edited since.
    pub swaps: Vec<Swap>,
}

impl Step {
    pub fn staged(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        match self {
            Self::None | Self::Remove => Box::new(std::iter::empty()),
            Self::Put { staged } => Box::new(std::iter::once(staged.as_str())),
            Self::Move(plan) => Box::new(plan.relinks.iter().map(|relink| relink.staged.as_str())),
        }
    }
}
