//! Who made each change in a commit, as its trailers tell. They are a stored format that every clone reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::text::footprint::Footprint;

/// One for each session in a commit, for people and for `git log --grep`.
pub(super) const SESSION_TRAILER: &str = "Hive-Session: ";
/// One for each change, in the order in which they were made. Its value is an [`Attribution`] in JSON.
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
    /// Who made it.
    #[serde(flatten)]
    pub author: Author,
    /// When, in microseconds since 1970. With its session, this names the change.
    pub time: i64,
    /// The kind of change.
    pub action: Action,
    /// What it was about, such as a lesson's title; may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The vault's place in the repository, which may hold other vaults; empty at the top.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vault: String,
    /// What it did to each note, in order.
    pub notes: Vec<NoteChange>,
    /// The folders that it moved, each from the first path to the second. Their files are among `notes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<(String, String)>,
    /// The changes that it took back.
    #[serde(default, skip_serializing_if = "ChangeIds::is_empty")]
    pub undoes: ChangeIds,
    /// Whether someone else had committed it before the commit that names it.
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
    /// Whether it takes earlier changes back.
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
    /// From the vault's root.
    pub path: String,
    /// Its path before, if it was moved. Its lines are as they were then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Its lines.
    #[serde(flatten)]
    pub footprint: Footprint,
}

/// Some changes, by session and time. A time alone names none, since two machines can write in one tick of a clock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangeIds(BTreeMap<String, BTreeSet<i64>>);

impl<'a> FromIterator<&'a Attribution> for ChangeIds {
    fn from_iter<I: IntoIterator<Item = &'a Attribution>>(changes: I) -> Self {
        let mut names = Self::default();
        for change in changes {
            names.add(change);
        }
        names
    }
}

impl ChangeIds {
    /// Adds `change`.
    pub fn add(&mut self, change: &Attribution) {
        self.0.entry(change.author.session.clone()).or_default().insert(change.time);
    }

    /// Adds all of `others`.
    pub fn add_all(&mut self, others: &Self) {
        for (session, times) in &others.0 {
            self.0.entry(session.clone()).or_default().extend(times);
        }
    }

    /// Whether `change` is among them.
    pub fn contains(&self, change: &Attribution) -> bool {
        self.0.get(&change.author.session).is_some_and(|times| times.contains(&change.time))
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Attribution {
    /// Whether it changed the note at `path`, or moved it away.
    pub fn touches(&self, path: &str) -> bool {
        self.notes.iter().any(|note| note.path == path || note.from.as_deref() == Some(path))
    }

    /// The old and the new path of each file that it moved.
    pub fn moves(&self) -> impl Iterator<Item = (&str, &str)> {
        self.notes.iter().filter_map(|note| Some((note.from.as_deref()?, note.path.as_str())))
    }

    /// Those in a commit's `message` that are about the vault at `prefix`, oldest first. A squash leaves the trailers of
    /// its commits all over the message, and may indent them.
    pub(super) fn read(message: &str, prefix: &str) -> Vec<Self> {
        let values = message.lines().filter_map(|line| line.trim_start().strip_prefix(CHANGE_TRAILER));
        let all = values.filter_map(|value| serde_json::from_str::<Self>(value).ok());
        let mut own: Vec<_> =
            all.filter(|change| change.vault == prefix && !change.notes.is_empty()).collect();
        own.sort_by_key(|change| change.time);
        own
    }

    /// A caller's `message`, so that [`Self::read`] finds no change in it.
    pub(super) fn escape(message: &str) -> String {
        message.replace(CHANGE_TRAILER, "Hive-Change - ")
    }

    /// The trailers for `changes`, each ended by a line break.
    pub(super) fn trailers(changes: &[Self]) -> String {
        let mut trailers = String::new();
        for Author { session, client } in changes.iter().map(|change| &change.author).collect::<BTreeSet<_>>()
        {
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
