//! The commit trailers that record who made each change. They are a stored format that every clone reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::text::footprint::Footprint;

/// The trailer for each session in a commit, meant for people and for `git log --grep`.
pub(super) const SESSION_TRAILER: &str = "Hive-Session: ";
/// The trailer for each change in a commit, oldest first. Its value is an [`Attribution`] in JSON.
pub(super) const CHANGE_TRAILER: &str = "Hive-Change: ";

/// A client, and one session of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Author {
    /// The session's id, which has no spaces.
    pub session: String,
    /// What the client calls itself.
    pub client: String,
}

/// One change, and who made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribution {
    /// The client and the session that made the change.
    #[serde(flatten)]
    pub author: Author,
    /// When the change was made, in microseconds since 1970. Session and time together identify the change.
    pub time: i64,
    /// The kind of change.
    pub action: Action,
    /// What the change was about, such as a lesson's title. May be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The vault's path in the repository, which may hold other vaults. Empty if the vault is the root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vault: String,
    /// What the change did to each note, in order.
    pub notes: Vec<NoteChange>,
    /// The old and the new path of each moved folder. The files in those folders are among `notes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<(String, String)>,
    /// The earlier changes that this change reverted.
    #[serde(default, skip_serializing_if = "ChangeIds::is_empty")]
    pub undoes: ChangeIds,
    /// Whether someone else had already committed the change before the commit that carries this trailer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_earlier_commit: bool,
}

/// The kind of a change. Trailers and the log use the variant's name in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Append,
    Create,
    Delete,
    Handoff,
    Import,
    Lesson,
    Move,
    Patch,
    Prepend,
    Replace,
    Restore,
    Retract,
    Revert,
    /// A commit that no tool made. It appears in the log, and never in a trailer.
    Commit,
    /// An action that a newer version recorded.
    #[serde(untagged)]
    Other(String),
}

impl Action {
    /// Whether the action undoes earlier changes.
    pub fn is_undo(&self) -> bool {
        matches!(self, Self::Restore | Self::Revert)
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a change did to one note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoteChange {
    /// The note's path, relative to the vault's root.
    pub path: String,
    /// The note's old path, if it was moved. A move changes no lines, so its `footprint` is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The lines that the change wrote and removed.
    #[serde(flatten)]
    pub footprint: Footprint,
}

/// A set of changes, each identified by session and time. A time alone is not unique, since two machines can write in
/// the same clock tick.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangeIds(BTreeMap<String, BTreeSet<i64>>);

impl<'a> FromIterator<&'a Attribution> for ChangeIds {
    fn from_iter<I: IntoIterator<Item = &'a Attribution>>(changes: I) -> Self {
        let mut ids = Self::default();
        for change in changes {
            ids.add(change);
        }
        ids
    }
}

impl ChangeIds {
    /// Adds `change` to the set.
    pub fn add(&mut self, change: &Attribution) {
        self.0.entry(change.author.session.clone()).or_default().insert(change.time);
    }

    /// Adds every change in `other_ids` to the set.
    pub fn add_all(&mut self, other_ids: &Self) {
        for (session, times) in &other_ids.0 {
            self.0.entry(session.clone()).or_default().extend(times);
        }
    }

    /// Whether `change` is in the set.
    pub fn contains(&self, change: &Attribution) -> bool {
        self.0.get(&change.author.session).is_some_and(|times| times.contains(&change.time))
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Attribution {
    /// Whether this change edited the note at `path`, or moved a note to or from there.
    pub fn touches(&self, path: &str) -> bool {
        self.notes.iter().any(|note| note.path == path || note.from.as_deref() == Some(path))
    }

    /// The old and the new path of each file that this change moved.
    pub fn moves(&self) -> impl Iterator<Item = (&str, &str)> {
        self.notes.iter().filter_map(|note| Some((note.from.as_deref()?, note.path.as_str())))
    }

    /// Parses the change trailers in a commit's `message` that are about the vault at `prefix`, oldest first.
    pub(super) fn parse_trailers(message: &str, prefix: &str) -> Vec<Self> {
        // A squash scatters the trailers of its commits over the message and may indent them, so every line is tried.
        let mut changes: Vec<_> = message
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix(CHANGE_TRAILER))
            .filter_map(|json| serde_json::from_str::<Self>(json).ok())
            .filter(|change| change.vault == prefix && !change.notes.is_empty())
            .collect();
        changes.sort_by_key(|change| change.time);
        changes
    }

    /// Alters any change trailer in a caller's `message`, so that [`Self::parse_trailers`] cannot mistake it for ours.
    pub(super) fn escape(message: &str) -> String {
        message.replace(CHANGE_TRAILER, "Hive-Change - ")
    }

    /// Formats a session trailer for each author of `changes`, then a change trailer for each change, one to a line.
    pub(super) fn trailers(changes: &[Self]) -> String {
        let mut trailers = String::new();
        let authors: BTreeSet<_> = changes.iter().map(|change| &change.author).collect();
        for Author { session, client } in authors {
            trailers += &format!("{SESSION_TRAILER}{session} ({client})\n");
        }
        for json in changes.iter().filter_map(|change| serde_json::to_string(change).ok()) {
            trailers += &format!("{CHANGE_TRAILER}{json}\n");
        }
        trailers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_of_a_newer_version_keeps_its_name() {
        for (name, action) in [("move", Action::Move), ("split", Action::Other("split".to_owned()))] {
            assert_eq!(serde_json::from_value::<Action>(name.into()).unwrap(), action);
            assert_eq!(action.to_string(), name);
        }
    }
}
