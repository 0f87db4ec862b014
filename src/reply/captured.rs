//! The words for recording lessons. Those for finding them are with the other searches, in `search.rs`.

use super::workers;
use crate::text::lines;
use crate::workspace::summary::{Extraction, OfferedLesson, OfferedLessons};

pub fn offered(offered: &OfferedLessons) -> String {
    let mut rows = Vec::new();
    for OfferedLesson { title, is_recorded, similar_to, looks_corrupt } in &offered.lessons {
        if !is_recorded {
            rows.push(format!("Lesson already exists: '{title}'. Skipped as a duplicate."));
            continue;
        }
        rows.push(format!("Lesson captured: '{title}' → {}", offered.path));
        if let Some(heading) = similar_to {
            rows.push(format!(
                "It is very similar to '{}'; consider merging them.",
                lines::shorten(heading, 200)
            ));
        }
        if *looks_corrupt {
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
