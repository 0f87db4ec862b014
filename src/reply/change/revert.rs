//! The words for taking back a session or a commit.

use crate::git::NoteChange;
use crate::reply::layout::hints::left_as_is;
use crate::reply::layout::page::rows_within;
use crate::text::lines;
use crate::vault::is_under;
use crate::workspace::summary::RevertSummary;

pub fn done(revert: &RevertSummary) -> String {
    format!("Reverted {}, keeping all other changes:\n{}", revert.target, details(revert))
}

pub fn preview(revert: &RevertSummary) -> String {
    format!("Nothing changed. Reverting {} would do this:\n{}", revert.target, details(revert))
}

fn details(RevertSummary { notes, folders, kept_parents, left, .. }: &RevertSummary) -> String {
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

fn row(NoteChange { path, from, footprint }: &NoteChange) -> String {
    match from {
        Some(from) => format!("- move {from} → {path}"),
        None if footprint.after.is_none() => format!("- delete {path}"),
        None if footprint.before.is_none() => format!("- bring back {path}"),
        None => format!("- edit {path} (+{} -{})", footprint.lines_added(), footprint.lines_removed()),
    }
}
