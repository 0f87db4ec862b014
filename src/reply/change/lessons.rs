//! Renders the result of capturing lessons. Found lessons are rendered with the other searches, in
//! `reply/search/mod.rs`.

use serde_json::json;

use crate::reply::status::workers;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::summary::{CaptureStatus, CapturedLesson, CapturedLessons, Extraction};

const MAX_STORED_CHARS: usize = 2000;

/// Renders what happened to each of the `captured` lessons, and the worker's bill if a worker extracted them.
pub fn render_captured(captured: &CapturedLessons) -> String {
    let mut rows = Vec::new();
    for CapturedLesson { title, status, looks_corrupt } in &captured.lessons {
        rows.push(describe_status(status, title, &captured.path));
        let is_saved = matches!(status, CaptureStatus::Recorded { .. } | CaptureStatus::Replaces { .. });
        if *looks_corrupt && is_saved {
            rows.push(
                "POSSIBLE_CORRUPTION: it holds tool-call markup; check it, and mend it with vault_patch."
                    .to_owned(),
            );
        }
    }
    if let Some(extraction) = &captured.extraction {
        rows.push(render_extraction(extraction));
    }
    rows.join("\n")
}

/// Says whether the lesson called `title` was saved in the note at `path`, and if not, why and what to do.
fn describe_status(status: &CaptureStatus, title: &str, path: &NotePath) -> String {
    match status {
        CaptureStatus::Recorded { similar_to: None } => format!("Lesson captured: '{title}' → {path}"),
        CaptureStatus::Recorded { similar_to: Some(heading) } => format!(
            "Lesson captured: '{title}' → {path}\nIt is very similar to '{}'; consider merging them: \
             send this title again, with that one as `replaces`.",
            lines::shorten(heading, 200)
        ),
        CaptureStatus::Replaces { title: old_title, is_new: true } => format!(
            "Lesson captured: '{title}' → {path}\nIt supersedes '{old_title}', which stays in the note, \
             marked."
        ),
        CaptureStatus::Replaces { title: old_title, is_new: false } => {
            format!("'{old_title}' is now superseded by '{title}', in {path}.")
        }
        CaptureStatus::Duplicate => format!("Lesson already exists: '{title}'. Skipped as a duplicate."),
        CaptureStatus::Differs { stored } => format!(
            "Lesson already exists: '{title}'. Yours differs, and was skipped: it is not saved. \
             Stored:\n  {}\nTo correct it, send yours again with replaces={}.",
            quote_stored_lesson(stored),
            json!(title)
        ),
        CaptureStatus::WasRetired { stored } => format!(
            "Lesson already exists: '{title}', and is retired, so yours is not saved. \
             Stored:\n  {}\nIf it holds after all, say why in `context`.",
            quote_stored_lesson(stored)
        ),
    }
}

/// A `stored` lesson's text for a reply: without its heading marks, with its later lines indented, and shortened.
fn quote_stored_lesson(stored: &str) -> String {
    let indented = lines::with_ending(stored.trim_start_matches(['#', ' ']), "\n  ");
    lines::shorten(&indented, MAX_STORED_CHARS)
}

/// Renders the result of an `extraction` that gave no lesson to record.
pub fn render_none_extracted(extraction: &Extraction) -> String {
    format!("No lessons to record.\n{}", render_extraction(extraction))
}

/// Renders the worker's bill, after the number of rejected lessons if there are any.
fn render_extraction(Extraction { rejected, bill }: &Extraction) -> String {
    let bill = workers::render_bill(bill);
    if *rejected == 0 {
        return bill;
    }
    format!("Left out {rejected}: under min_confidence, incomplete, repeated or past max_lessons.\n{bill}")
}
