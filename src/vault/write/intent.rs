//! The record of one change set. The same JSON serves as intent, outbox entry and memory of its key.

use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::change_set::RepeatableEdit;
use super::evidence::CommitCheck;
use crate::git::{Attribution, CommitId};
use crate::vault::links::relink::LinkReplacement;

/// An idempotency key and the request that it stands for, both as hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdempotencyKey {
    pub(super) name: String,
    request: String,
}

impl IdempotencyKey {
    /// The key `name` for a request whose canonical text is `request`.
    pub fn new(name: &str, request: &str) -> Self {
        Self { name: digest(name.as_bytes()), request: digest(request.as_bytes()) }
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

/// What is remembered of a change set once it has landed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    /// The notes that its commit takes, from the vault's root.
    pub paths: Vec<String>,
    /// The subject of its commit.
    pub message: String,
    pub(super) reply: String,
    pub(super) commit: bool,
    pub(super) key: Option<IdempotencyKey>,
    /// Whether it renames its first path to its second.
    #[serde(default, alias = "step", deserialize_with = "read_is_move")]
    pub is_move: bool,
    /// The digest of the first note as the change left it; `None` after a delete or a move.
    pub(super) result: Option<String>,
    #[serde(default)]
    pub(super) evidence: Vec<CommitCheck>,
    /// In seconds since 1970.
    #[serde(default)]
    pub(super) time: i64,
    /// Who made it.
    #[serde(default)]
    pub attribution: Option<Attribution>,
    /// The commit that was current when it was made.
    #[serde(default)]
    pub(super) head: Option<CommitId>,
}

/// Versions 1 and 2 stored a `step` in place of the flag.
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

/// One rename. Paths count from the vault's root, and notes' bytes are given by their digests.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    /// The staged file takes the place of the note, or of nothing if `before` is `None`.
    Put { path: String, before: Option<String>, staged: StagedFile, rework: Option<RepeatableEdit> },
    /// The note is renamed to `slot`, out of the vault.
    Remove { path: String, before: String, slot: String },
    /// `inode` tells the moved note from a new one that took either name after a crash; 0 where unknown.
    Move { from: String, to: String, inode: u64 },
    /// The empty folders at and under `from` go to `to`.
    MoveFolder { from: String, to: String },
}

/// New bytes that wait in a slot. After an exchange the slot holds the old note, which these fields tell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StagedFile {
    pub slot: String,
    pub digest: String,
    /// 0 where unknown.
    pub inode: u64,
}

impl Step {
    /// Where the note is afterwards, or was until it was deleted.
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
