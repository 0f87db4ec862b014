//! Renders the result or the preview of a bulk edit.

use std::collections::BTreeMap;

use super::moved::render_mentions;
use crate::reply::layout::page::{counted, rows_within};
use crate::text::lines;
use crate::vault::is_note_name;
use crate::vault::write::Obstacle;
use crate::workspace::summary::{BulkEditSummary, EditedNote};

/// Renders an applied bulk edit: how much it changed, the paths of the notes, and any warnings.
pub fn render_applied(summary: &BulkEditSummary) -> String {
    let paths: Vec<_> = summary.notes.iter().map(|note| note.path.as_str()).collect();
    format!(
        "Changed {}: {}{}",
        describe_extent(summary),
        lines::shorten(&paths.join(", "), 400),
        render_warnings(summary)
    )
}

/// Renders what a bulk edit would do, with a sample of the result from each note, and any warnings.
pub fn render_preview(summary: &BulkEditSummary) -> String {
    let row = |EditedNote { path, change_count: places, sample }: &EditedNote| {
        format!("- {path} ({places}): {sample}")
    };
    let rows: Vec<_> = summary.notes.iter().map(row).collect();
    format!(
        "Nothing changed. This would change {}; the first in each would read:\n{}{}",
        describe_extent(summary),
        rows_within(&rows, 4000, "note", "limit `path` to see them"),
        render_warnings(summary)
    )
}

/// How much a bulk edit changes, such as `5 places in 2 notes`.
fn describe_extent(BulkEditSummary { notes, .. }: &BulkEditSummary) -> String {
    format!(
        "{} in {}",
        counted(notes.iter().map(|note| note.change_count).sum(), "place"),
        counted(
            notes.len(),
            if notes.iter().all(|note| is_note_name(note.path.as_str())) { "note" } else { "file" }
        )
    )
}

/// Renders the warnings about a bulk edit: skipped files, kept and broken links, merged names, and remaining mentions of the
/// old name. Each starts with a line break.
fn render_warnings(summary: &BulkEditSummary) -> String {
    let mut text = String::new();
    let mut paths_by_obstacle = BTreeMap::<_, Vec<&str>>::new();
    for (obstacle, path) in &summary.skipped {
        paths_by_obstacle.entry(obstacle).or_default().push(path);
    }
    for (obstacle, paths) in paths_by_obstacle {
        let explanation = match obstacle {
            Obstacle::Unreadable => "Left out, since they are too large, not UTF-8 or not readable",
            Obstacle::InvalidYaml => "The YAML of these is not valid and is unchanged, so patch it as text",
            Obstacle::OutsideValues => {
                "These keep the text in a base's or a canvas's code, names or settings"
            }
            Obstacle::HasBothNames => "Left out, since they have both properties",
            Obstacle::EntangledProperties => {
                "Left out, since other properties would change too (YAML anchors or flow style)"
            }
        };
        text += &format!("\n{explanation}: {}", lines::shorten(&paths.join(", "), 500));
    }
    if summary.kept_in_links > 0 {
        let matches = counted(summary.kept_in_links, "match");
        text += &format!("\nLeft in link targets: {matches}. To rename a note with its links, move it.");
    }
    if summary.broken_links > 0 {
        let links = counted(summary.broken_links, "link");
        text += &format!("\nWarning: this breaks {links}. To rename a note with its links, move it.");
    }
    if summary.merges_names {
        text += "\nThe new name is in use already, so the two become one.";
    }
    text + &render_mentions(&summary.mentions, str::to_owned)
}
