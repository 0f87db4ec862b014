//! Writes and parses the subjects of our commits. They are a stored format: history and sync learn of moves, deletes
//! and restores from subjects, including those that other versions wrote.

use std::fmt::{self, Display};

/// The trailer that tells our commits from others, such as obsidian-git's.
pub(super) const TRAILER: &str = "Committed-by: hive-vault";

const MOVE: &str = "vault: move ";
const ARROW: &str = " → ";
const RESTORE: &str = "vault: restore ";
/// Separates the project from the titles of its lessons.
const BEFORE_TITLES: &str = " — ";
/// Separates the titles of lessons that one commit records.
pub const TITLE_SEPARATOR: &str = "; ";

/// The first line of a commit's message. Paths are relative to the vault's root.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The note was made.
    Create(&'a str),
    /// Text was added to the note.
    Update(&'a str),
    /// The note's text, or a heading's, was replaced.
    Replace(&'a str),
    /// The note was patched.
    Patch(&'a str),
    /// The note was deleted.
    Delete(&'a str),
    /// A file or a folder was moved. A folder's paths end in `/`.
    Move { from: &'a str, to: &'a str },
    /// A tag got a new name.
    RenameTag { old: &'a str, new: &'a str },
    /// The note was restored to the named version.
    Restore { path: &'a str, version: &'a str },
    /// One change to the note was undone.
    Undo(&'a str),
    /// The changes of a session or a commit were reverted. The body has a subject for each note.
    Revert(&'a str),
    /// A lesson was marked as wrong.
    Retract { project: &'a str, title: &'a str },
    /// Lessons were recorded.
    Lessons { project: &'a str, titles: &'a str },
    /// Files from outside the vault were copied into a project.
    Import { project: &'a str },
}

impl Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create(path) => write!(f, "vault: create {path}"),
            Self::Update(path) => write!(f, "vault: update {path}"),
            Self::Replace(path) => write!(f, "vault: replace {path}"),
            Self::Patch(path) => write!(f, "vault: patch {path}"),
            Self::Delete(path) => write!(f, "vault: delete {path}"),
            Self::Move { from, to } => write!(f, "{MOVE}{from}{ARROW}{to}"),
            Self::RenameTag { old, new } => write!(f, "vault: rename the tag {old}{ARROW}{new}"),
            Self::Restore { path, version } => write!(f, "{RESTORE}{path} to {version}"),
            Self::Undo(path) => write!(f, "{RESTORE}{path}, undoing one change"),
            Self::Revert(target) => write!(f, "vault: revert {target}"),
            Self::Retract { project, title } => {
                write!(f, "vault: retract a lesson of {project}{BEFORE_TITLES}{title}")
            }
            Self::Lessons { project, titles } => {
                write!(f, "vault: capture_lesson {project}{BEFORE_TITLES}{titles}")
            }
            Self::Import { project } => write!(f, "vault: import into {project}"),
        }
    }
}

impl Subject<'_> {
    /// Whether a line of `message` is this subject. A commit of several changes lists them in its body.
    pub(super) fn is_in(self, message: &str) -> bool {
        let subject = self.to_string();
        message.lines().any(|line| line == subject)
    }
}

/// The old and the new path, if `line` is the subject of a move. A name can contain an arrow, so prefer [`moved_from`]
/// or [`moved_to`] when one of the paths is known.
pub(super) fn stated_move(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix(MOVE)?.split_once(ARROW)
}

/// The old path, if `line` is the subject of a move to `to`.
pub(super) fn moved_from<'a>(line: &'a str, to: &str) -> Option<&'a str> {
    line.strip_prefix(MOVE)?.strip_suffix(to)?.strip_suffix(ARROW)
}

/// The new path, if `line` is the subject of a move away from `from`.
pub(super) fn moved_to<'a>(line: &'a str, from: &str) -> Option<&'a str> {
    line.strip_prefix(MOVE)?.strip_prefix(from)?.strip_prefix(ARROW)
}

/// The note's path, if `line` is the subject of a restore to a whole earlier version.
pub(super) fn restored_path(line: &str) -> Option<&str> {
    let (path, _version) = line.strip_prefix(RESTORE)?.rsplit_once(" to ")?;
    Some(path)
}

/// Whether `subject` records or retracts the lesson called `title`. The subject may truncate a long title.
pub fn subject_names_lesson(subject: &str, title: &str) -> bool {
    let Some((_, titles)) = subject.split_once(BEFORE_TITLES) else { return false };
    if titles.strip_suffix('…').is_some_and(|start| title.starts_with(start)) {
        return true;
    }
    // A title can contain the separator too, so the list is searched for the delimited title instead of being split.
    let delimited = |text| format!("{TITLE_SEPARATOR}{text}{TITLE_SEPARATOR}");
    delimited(titles).contains(&delimited(title))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_read_back_as_it_was_written() {
        let moved = Subject::Move { from: "a → b.md", to: "c.md" }.to_string();
        assert_eq!(moved_from(&moved, "c.md"), Some("a → b.md"));
        assert_eq!(moved_to(&moved, "a → b.md"), Some("c.md"));
        assert_eq!(moved_from(&moved, "b.md"), None);
        let restored = Subject::Restore { path: "how to.md", version: "HEAD~2" }.to_string();
        assert_eq!(restored_path(&restored), Some("how to.md"));
        let lessons = Subject::Lessons { project: "shop", titles: "Retry; then wait; Log it" }.to_string();
        let is_named =
            ["Retry; then wait", "Log it", "Log"].map(|title| subject_names_lesson(&lessons, title));
        assert_eq!(is_named, [true, true, false]);
    }
}
