//! The words for one edit to many notes.

use super::moved::mentioned;
use crate::reply::layout::page::{counted, rows_within};
use crate::text::lines;
use crate::workspace::summary::{BulkEditSummary, EditedNote};

pub fn done(swept: &BulkEditSummary) -> String {
    let paths: Vec<_> = swept.notes.iter().map(|note| note.path.as_str()).collect();
    format!("Changed {}: {}{}", extent(swept), lines::shorten(&paths.join(", "), 400), remarks(swept))
}

pub fn preview(swept: &BulkEditSummary) -> String {
    let row = |EditedNote { path, places, sample }: &EditedNote| format!("- {path} ({places}): {sample}");
    let rows: Vec<_> = swept.notes.iter().map(row).collect();
    format!(
        "Nothing changed. This would change {}; the first in each would read:\n{}{}",
        extent(swept),
        rows_within(&rows, 4000, "note", "limit `path` to see them"),
        remarks(swept)
    )
}

fn extent(BulkEditSummary { notes, .. }: &BulkEditSummary) -> String {
    format!(
        "{} in {}",
        counted(notes.iter().map(|note| note.places).sum(), "place"),
        counted(notes.len(), "note")
    )
}

fn remarks(swept: &BulkEditSummary) -> String {
    let mut text = String::new();
    if !swept.unreadable.is_empty() {
        let paths = lines::shorten(&swept.unreadable.join(", "), 500);
        text += &format!("\nLeft out, since they are too large, not UTF-8 or not readable: {paths}");
    }
    if swept.broken_links > 0 {
        let links = counted(swept.broken_links, "link");
        text += &format!("\nWarning: this breaks {links}. To rename a note with its links, move it.");
    }
    if swept.merges_tags {
        text += "\nThe new tag is in use already, so the two become one.";
    }
    text + &mentioned(&swept.mentions, str::to_owned)
}
