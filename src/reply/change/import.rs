//! Renders the result or the preview of an import.

use crate::reply::layout::page::{counted, rows_within};
use crate::text::lines;
use crate::workspace::summary::{ImportSummary, SkipReason};

/// Renders a finished import: how many notes it added or updated, and the details.
pub fn render_applied(import: &ImportSummary) -> String {
    match import.added.len() + import.updated.len() {
        0 => format!("Nothing to bring into {}.{}", import.project, render_details(import)),
        notes => {
            format!("Imported {} into {}.{}", counted(notes, "note"), import.project, render_details(import))
        }
    }
}

/// Renders what an import would do.
pub fn render_preview(import: &ImportSummary) -> String {
    let notes = counted(import.added.len() + import.updated.len(), "note");
    format!("Nothing changed. This would bring {notes} into {}.{}", import.project, render_details(import))
}

/// Renders the notes that an import updates and adds, the number of unchanged files, the skipped files with their
/// reasons, and the notes whose originals are gone. Each part starts with a line break.
fn render_details(
    ImportSummary { added, updated, unchanged, skipped, orphans, .. }: &ImportSummary,
) -> String {
    let mut text = String::new();
    let mut rows: Vec<_> = updated.iter().map(|path| format!("- update {path}")).collect();
    rows.extend(added.iter().map(|path| format!("- add {path}")));
    if !rows.is_empty() {
        text += &format!(
            "\n{}",
            rows_within(&rows, 3000, "note", "`hive-vault log` lists all that were imported")
        );
    }
    if *unchanged > 0 {
        text += &format!("\nUnchanged since the last import: {}.", counted(*unchanged, "file"));
    }
    let rows: Vec<_> = skipped
        .iter()
        .map(|(name, reason)| format!("- {}: {}", lines::one_line(name), describe_skip_reason(reason)))
        .collect();
    if !rows.is_empty() {
        text += &format!(
            "\nLeft out:\n{}",
            rows_within(&rows, 20_000, "file", "import a smaller folder to see them")
        );
    }
    if !orphans.is_empty() {
        let paths = lines::shorten(&orphans.join(", "), 3000);
        text += &format!("\nThe originals of these are gone; delete those that no longer hold: {paths}");
    }
    text
}

/// Why a file was not imported, and what the user can do about it.
fn describe_skip_reason(reason: &SkipReason) -> &str {
    match reason {
        SkipReason::BothChanged => {
            "The note and its original have both changed. The note stays. To take the original instead, \
             delete the note and import the file by name."
        }
        SkipReason::NotMarked => {
            "The note has no `imported from` comment, so it counts as yours. Move it to import the file."
        }
        SkipReason::Deleted => {
            "Its copy was deleted or moved away. Import the file by name to bring it back."
        }
        SkipReason::Private => "A rule in .hiveprivate covers its place.",
        SkipReason::IsLink => "It is a symbolic link. Import it by name.",
        SkipReason::NotMarkdown => "It is not Markdown.",
        SkipReason::HiddenOrIgnored => "It is hidden, or ignored by git. Import it by name.",
        SkipReason::OutsideRepository => {
            "An include is followed only within its repository. Import it by name."
        }
        SkipReason::TooLarge => "It is over the limit of 10 MB a note. Split it.",
        SkipReason::NotText => "It is not valid UTF-8. Save it as that.",
        SkipReason::Unreadable(cause) => cause,
    }
}
