//! The stored record of one change set. The same JSON serves as intent, outbox entry and record of an idempotency key.

use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::change_set::RepeatableEdit;
use super::commit_check::CommitCheck;
use crate::git::{Attribution, CommitId};
use crate::vault::links::relink::LinkReplacement;

/// An idempotency key and the request that it stands for, both as hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdempotencyKey {
    pub(super) name: String,
    request: String,
}

impl IdempotencyKey {
    /// Hashes the key `name`, and the canonical text of the `request` that it was sent with.
    pub fn new(name: &str, request: &str) -> Self {
        Self { name: digest(name.as_bytes()), request: digest(request.as_bytes()) }
    }
}

/// The 128-bit hash of `bytes`, as 32 hex digits.
pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

/// What is remembered of a change set once it is applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    /// The paths to commit, relative to the vault's root.
    pub paths: Vec<String>,
    /// The subject of the commit.
    pub message: String,
    /// The reply to the caller, for a call that repeats the key.
    pub(super) reply: String,
    /// Whether the caller asked for a commit.
    pub(super) commit: bool,
    pub(super) key: Option<IdempotencyKey>,
    /// Whether the change renames the first of `paths` to the second.
    #[serde(default, alias = "step", deserialize_with = "read_is_move")]
    pub is_move: bool,
    /// The digest of the first note as the change left it; `None` after a delete or a move.
    pub(super) result: Option<String>,
    /// What a commit must contain to count as holding the change.
    #[serde(default)]
    pub(super) evidence: Vec<CommitCheck>,
    /// When the change was made, in seconds since 1970.
    #[serde(default)]
    pub(super) time: i64,
    /// Who made the change.
    #[serde(default)]
    pub attribution: Option<Attribution>,
    /// The commit that was current when the change was made.
    #[serde(default)]
    pub(super) head: Option<CommitId>,
}

/// Deserializes `is_move` from the flag itself, or from the `step` that versions 1 and 2 stored in its place.
fn read_is_move<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Flag(bool),
        Step(Version1Step),
    }
    Ok(match Stored::deserialize(deserializer)? {
        Stored::Flag(is_move) => is_move,
        Stored::Step(step) => matches!(step, Version1Step::Move(_)),
    })
}

/// A change set that is under way: all that another process needs to finish or cancel it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Intent {
    #[serde(flatten)]
    pub record: ChangeRecord,
    pub steps: Vec<Step>,
}

/// One rename on disk. Paths are relative to the vault's root, and `before` is the digest of the note that is expected.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    /// The staged file replaces the note, or creates it if `before` is `None`.
    Put { path: String, before: Option<String>, staged: StagedFile, rework: Option<RepeatableEdit> },
    /// The note is renamed to `slot`, out of the vault.
    Remove { path: String, before: String, slot: String },
    /// The file is renamed. Its `inode` (0 if unknown) tells it from a new file that took either name after a crash.
    Move { from: String, to: String, inode: u64 },
    /// The empty folders at and under `from` move to `to`.
    MoveFolder { from: String, to: String },
}

/// New bytes that wait in a slot. After the exchange the slot holds the old note, whose digest and inode differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StagedFile {
    pub slot: String,
    pub digest: String,
    /// The staged file's inode, or 0 if unknown.
    pub inode: u64,
}

impl Step {
    /// The note's path after the step. For a removal, the path that is removed.
    pub fn path(&self) -> &str {
        match self {
            Self::Put { path, .. }
            | Self::Remove { path, .. }
            | Self::Move { to: path, .. }
            | Self::MoveFolder { to: path, .. } => path,
        }
    }
}

/// The intent that a killed process of version 1 leaves. It has a single step.
#[derive(Deserialize)]
pub(super) struct Version1Intent {
    #[serde(flatten)]
    pub record: ChangeRecord,
    pub step: Version1Step,
}

/// The only step of an intent of version 1. `staged` is the name of a slot.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Version1Step {
    None,
    Put { staged: String },
    Remove,
    Move(Version1Move),
}

#[derive(Deserialize)]
pub(super) struct Version1Move {
    pub from: String,
    pub to: String,
    pub inode: u64,
    pub relinks: Vec<Version1Relink>,
}

/// A note whose links follow a move. `before` is its digest, and `staged` is the name of the slot with its new bytes.
#[derive(Deserialize)]
pub(super) struct Version1Relink {
    pub path: String,
    pub before: String,
    pub staged: String,
    pub swaps: Vec<LinkReplacement>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_move_is_recognised_in_the_records_of_every_version() {
        let old_move = json!({ "move": { "from": "a.md", "to": "b.md", "inode": 0, "relinks": [] } });
        for (field, value, is_move) in [
            ("step", old_move, true),
            ("step", json!("none"), false),
            ("is_move", json!(true), true),
            ("is_move", json!(false), false),
        ] {
            let stored =
                json!({ "paths": [], "message": "", "reply": "", "commit": true, "steps": [], field: value });
            let intent: Intent = serde_json::from_value(stored).unwrap();
            let written = json!(intent);
            assert_eq!((&written["is_move"], written.get("step")), (&json!(is_move), None));
        }
    }
}
