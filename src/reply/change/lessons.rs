//! Renders the result of capturing lessons. Found lessons are rendered with the other searches, in
//! `reply/search/mod.rs`.

use serde_json::json;

use crate::markdown::lessons::rule::Rule;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::labels::{code_list, describe_stops};
use crate::reply::status::workers;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::summary::{CaptureStatus, CapturedLesson, CapturedLessons, Extraction, SimilarLessons};

const MAX_STORED_CHARS: usize = 2000;

/// Renders what happened to each of the `captured` lessons, and the worker's bill if a worker extracted them.
pub fn render_captured(captured: &CapturedLessons, audience: Audience) -> String {
    let mut rows = Vec::new();
    for CapturedLesson { title, status, looks_corrupt, rule } in &captured.lessons {
        rows.push(describe_status(status, title, &captured.path, audience));
        let is_saved = matches!(status, CaptureStatus::Recorded(_) | CaptureStatus::Replaces { .. });
        if is_saved && let Some(rule) = rule {
            rows.push(format!("It is a rule: every session gets it{}.", stops_clause(rule)));
        }
        match status {
            CaptureStatus::Recorded(similar) => rows.extend(describe_similar(similar, audience)),
            CaptureStatus::Replaces { old_rule: Some(old_rule), new_rule, .. } => {
                rows.extend(describe_lost_rule(old_rule, new_rule.as_ref()));
            }
            _ => {}
        }
        if *looks_corrupt && is_saved {
            rows.push(
                "POSSIBLE_CORRUPTION: it holds tool-call markup; check it, and mend it with vault_patch."
                    .to_owned(),
            );
        }
    }
    let has_replaced =
        captured.lessons.iter().any(|lesson| matches!(lesson.status, CaptureStatus::Replaces { .. }));
    if has_replaced && let Some(file) = &captured.unchanged_file {
        rows.push(format!(
            "The old one is retired for this user only: {file} is unchanged, and others still get it."
        ));
    }
    if let Some(extraction) = &captured.extraction {
        rows.push(render_extraction(extraction));
    }
    rows.join("\n")
}

/// Says whether the lesson called `title` was saved in the note at `path`, and if not, why and what to do.
fn describe_status(status: &CaptureStatus, title: &str, path: &NotePath, audience: Audience) -> String {
    match status {
        CaptureStatus::Recorded(_) => format!("Lesson captured: '{title}' → {path}"),
        CaptureStatus::Replaces { title: old_title, is_new: true, .. } => format!(
            "Lesson captured: '{title}' → {path}\nIt supersedes '{old_title}', which stays in the note, \
             marked."
        ),
        CaptureStatus::Replaces { title: old_title, is_new: false, .. } => {
            format!("'{old_title}' is now superseded by '{title}', in {path}.")
        }
        CaptureStatus::Duplicate => format!("Lesson already exists: '{title}'. Skipped as a duplicate."),
        CaptureStatus::Differs { stored } => format!(
            "Lesson already exists: '{title}'. Yours differs, and was skipped: it is not saved. \
             Stored:\n  {}\nTo correct it, {}.",
            quote_stored_lesson(stored),
            audience.pick(
                format!("send yours again with replaces={}", json!(title)),
                "add yours with --replaces and this title".to_owned()
            )
        ),
        CaptureStatus::WasRetired { stored } => format!(
            "Lesson already exists: '{title}', and is retired, so yours is not saved. \
             Stored:\n  {}\nIf it holds after all, say why in {}.",
            quote_stored_lesson(stored),
            audience.pick("`context`", "--text")
        ),
    }
}

/// A line for the older lesson that a new one nearly repeats, and one for those that it may contradict.
fn describe_similar(
    SimilarLessons { near_duplicate, nearest }: &SimilarLessons,
    audience: Audience,
) -> Vec<String> {
    let how_to_replace = audience.pick(
        "send this title again, with that one as `replaces`",
        "run `hive-vault lessons add` with this title, and with that one as --replaces",
    );
    let mut rows = Vec::new();
    if let Some(heading) = near_duplicate {
        rows.push(format!(
            "It is very similar to '{}'; consider merging them: {how_to_replace}.",
            lines::shorten(heading, 200)
        ));
    }
    if !nearest.is_empty() {
        let titles: Vec<_> = nearest.iter().map(|title| lines::shorten(title, 200)).collect();
        rows.push(format!("Nearest: '{}'. If it contradicts one, {how_to_replace}.", titles.join("', '")));
    }
    rows
}

/// Says what is lost when a correction replaces a lesson that had `old_rule`: being a rule at all, some of the blocked
/// patterns, or strictness. `None` if `new_rule` keeps all that. A correction does not inherit the old rule, since it
/// may say the opposite.
fn describe_lost_rule(old_rule: &Rule, new_rule: Option<&Rule>) -> Option<String> {
    let Some(new_rule) = new_rule else {
        return Some(format!(
            "The old one was a rule{}; this one is not, since it was not given as one.",
            stops_clause(old_rule)
        ));
    };
    let dropped: Vec<_> =
        old_rule.stops.iter().filter(|pattern| !new_rule.stops.contains(pattern)).cloned().collect();
    let mut losses = Vec::new();
    if !dropped.is_empty() {
        losses.push(format!("It no longer stops {}.", code_list(&dropped)));
    }
    if old_rule.is_strict && !new_rule.is_strict {
        losses.push("It is no longer strict.".to_owned());
    }
    if losses.is_empty() { None } else { Some(losses.join(" ")) }
}

/// The end of a sentence about `rule` that says what it stops, or the empty string.
fn stops_clause(rule: &Rule) -> String {
    describe_stops(rule).map_or(String::new(), |stops| format!(", and it {stops}"))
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
