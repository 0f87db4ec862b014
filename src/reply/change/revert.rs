//! Renders the result or the preview of reverting a session or a commit.

use crate::git::NoteChange;
use crate::reply::layout::hints::skipped_file_lines;
use crate::reply::layout::page::rows_within;
use crate::text::lines;
use crate::vault::is_under;
use crate::workspace::summary::RevertSummary;

/// Renders a finished revert.
pub fn render_applied(revert: &RevertSummary) -> String {
    format!("Reverted {}, keeping all other changes:\n{}", revert.target, render_details(revert))
}

/// Renders what a revert would do.
pub fn render_preview(revert: &RevertSummary) -> String {
    format!("Nothing changed. Reverting {} would do this:\n{}", revert.target, render_details(revert))
}

/// Renders a row for each folder and note that a revert changes. Then come the lines that stay because later text is
/// nested under them (`kept_parents`), and the skipped files.
fn render_details(RevertSummary { notes, folders, kept_parents, skipped, .. }: &RevertSummary) -> String {
    let mut rows: Vec<_> = folders.iter().map(|(from, to)| format!("- move {from}/ → {to}/")).collect();
    for note in notes {
        let moves_with_folder = note.from.is_some() && folders.iter().any(|(_, to)| is_under(&note.path, to));
        if !moves_with_folder {
            rows.push(note_row(note));
        }
    }
    let mut text = rows_within(&rows, 4000, "note", "the vault's history has all");
    if !kept_parents.is_empty() {
        let parents = lines::shorten(&kept_parents.join(" | "), 300);
        text += &format!("\nThese lines stay, since others' text stands in them: {parents}");
    }
    for line in skipped_file_lines(skipped) {
        text += &format!("\n{line}");
    }
    text
}

/// Renders what a revert does to one note: move, delete, bring back or edit it.
fn note_row(NoteChange { path, from, footprint }: &NoteChange) -> String {
    match from {
        Some(from) => format!("- move {from} → {path}"),
        None if footprint.after.is_none() => format!("- delete {path}"),
        None if footprint.before.is_none() => format!("- bring back {path}"),
        None => {
            let counts = footprint.line_counts();
            format!("- edit {path} (+{} -{})", counts.added, counts.removed)
        }
    }
}
