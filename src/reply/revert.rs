//! The words for taking back a session or a commit.

use super::page::rows_within;
use crate::error::LeftAsIs;
use crate::git::NoteChange;
use crate::text::lines;
use crate::vault::is_under;
use crate::workspace::summary::Revert;

pub fn done(revert: &Revert) -> String {
    format!("Reverted {}, keeping all other changes:\n{}", revert.target, details(revert))
}

pub fn preview(revert: &Revert) -> String {
    format!("Nothing changed. Reverting {} would do this:\n{}", revert.target, details(revert))
}

fn details(Revert { notes, folders, kept_parents, left, .. }: &Revert) -> String {
    let mut rows: Vec<_> = folders.iter().map(|(from, to)| format!("- move {from}/ → {to}/")).collect();
    let is_in_moved_folder = |note: &&NoteChange| folders.iter().any(|(_, to)| is_under(&note.path, to));
    rows.extend(notes.iter().filter(|note| note.from.is_none() || !is_in_moved_folder(note)).map(row));
    let mut text = rows_within(&rows, 4000, "note", "the vault's history has all");
    if !kept_parents.is_empty() {
        let parents = lines::shorten(&kept_parents.join(" | "), 300);
        text += &format!("\nThese lines stay, since others' text stands in them: {parents}");
    }
    for line in left_as_is(left) {
        text += &format!("\n{line}");
    }
    text
}

/// A line for each kind of file that is left as it is.
pub(super) fn left_as_is(LeftAsIs { no_notes, passed_over, off_branch }: &LeftAsIs) -> Vec<String> {
    let kinds = [
        ("Left as they are, since they are no notes", no_notes),
        (
            "Passed over, since the change is undone already, or its lines or its note were moved by hand",
            passed_over,
        ),
        (
            "Not taken back, since a squash or a reset has dropped the commits that named the changes",
            off_branch,
        ),
    ];
    let named = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
    named
        .map(|(why, paths)| format!("{why}: {}", lines::shorten(&lines::one_line(&paths.join(", ")), 1500)))
        .collect()
}

fn row(NoteChange { path, from, footprint }: &NoteChange) -> String {
    match from {
        Some(from) => format!("- move {from} → {path}"),
        None if footprint.after.is_none() => format!("- delete {path}"),
        None if footprint.before.is_none() => format!("- bring back {path}"),
        None => format!("- edit {path} (+{} -{})", footprint.lines_added(), footprint.lines_removed()),
    }
}
