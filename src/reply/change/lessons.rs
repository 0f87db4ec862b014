//! The words for recording lessons. Those for finding them are with the other searches, in `search.rs`.

use serde_json::json;

use crate::reply::status::workers;
use crate::text::lines;
use crate::workspace::summary::{CaptureStatus, CapturedLesson, CapturedLessons, Extraction};

const MAX_STORED_CHARS: usize = 2000;

pub fn offered(offered: &CapturedLessons) -> String {
    let mut rows = Vec::new();
    for CapturedLesson { title, fate, looks_corrupt } in &offered.lessons {
        let shown = |stored: &str| {
            lines::shorten(
                &lines::with_ending(stored.trim_start_matches(['#', ' ']), "\n  "),
                MAX_STORED_CHARS,
            )
        };
        let (path, is_saved) =
            (&offered.path, matches!(fate, CaptureStatus::Recorded { .. } | CaptureStatus::Replaces { .. }));
        rows.push(match fate {
CaptureStatus::Recorded { similar_to: None } => format!("Lesson captured: '{title}' → {path}"),
CaptureStatus::Recorded { similar_to: Some(heading) } => format!("Lesson captured: '{title}' → {path}\nIt is very similar to '{}'; consider merging them: send this title again, with that one as `replaces`.", lines::shorten(heading, 200)),
CaptureStatus::Replaces { title: old, is_new: true } => format!("Lesson captured: '{title}' → {path}\nIt supersedes '{old}', which stays in the note, marked."),
CaptureStatus::Replaces { title: old, is_new: false } => format!("'{old}' is now superseded by '{title}', in {path}."),
CaptureStatus::Duplicate => format!("Lesson already exists: '{title}'. Skipped as a duplicate."),
CaptureStatus::Differs { stored } => format!("Lesson already exists: '{title}'. Yours differs, and was skipped: it is not saved. Stored:\n  {}\nTo correct it, send yours again with replaces={}.", shown(stored), json!(title)),
CaptureStatus::WasRetired { stored } => format!("Lesson already exists: '{title}', and is retired, so yours is not saved. Stored:\n  {}\nIf it holds after all, say why in `context`.", shown(stored)),
});
        if *looks_corrupt && is_saved {
            rows.push(
                "POSSIBLE_CORRUPTION: it holds tool-call markup; check it, and mend it with vault_patch."
                    .to_owned(),
            );
        }
    }
    if let Some(done) = &offered.extraction {
        rows.push(extraction(done));
    }
    rows.join("\n")
}

pub fn none_extracted(done: &Extraction) -> String {
    format!("No lessons to record.\n{}", extraction(done))
}

fn extraction(Extraction { rejected, bill }: &Extraction) -> String {
    let bill = workers::bill(bill);
    if *rejected == 0 {
        return bill;
    }
    format!("Left out {rejected}: under min_confidence, incomplete, repeated or past max_lessons.\n{bill}")
}
