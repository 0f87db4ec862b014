//! Renders search results. For notes, `render_notes` puts the caveats of `warnings.rs` under the title, lists as many
//! hits as fit, and has `layout/excerpts.rs` fill the rest of the budget with passages. Lessons are shown whole, and
//! tasks as a table (`tasks.rs`). Read `render_notes` first.

pub mod tasks;
mod warnings;

use std::collections::BTreeSet;

use serde_json::json;

use super::layout::audience::Audience;
use super::layout::caveats;
use super::layout::excerpts::{self, ReplyBudget, ShownHit, ShownPassage};
use super::layout::page::{PAGE_CHARS, counted};
use super::layout::rendered::{ExitVerdict, Reply};
use super::layout::table::{self, Continuation};
use crate::clock;
use crate::memory::lessons::{FoundLesson, FoundLessons, LessonFile, RankBy};
use crate::memory::shown::Shown;
use crate::notes::search::{FoundNotes, MatchMethod};
use crate::query::Cell;
use crate::reply::layout::labels::{location, memory_label};
use crate::search::{Filter, Hit};
use crate::text::lines;
use crate::trackers::LessonUsage;

/// The target length of a reply for each hit. A reply with fewer than [`MIN_BUDGETED_HITS`] gets the target of that
/// many.
const TARGET_CHARS_PER_HIT: usize = 400;
const MIN_BUDGETED_HITS: usize = 10;
/// The most that the closing notice of further hits takes.
const TRUNCATION_NOTICE_CHARS: usize = 75;
/// The most property values that are shown beside a hit's path.
const MAX_REASONS: usize = 3;
/// The most corrected typos that the title names.
const MAX_CORRECTIONS: usize = 5;
const MAX_LESSON_CHARS: usize = 20_000;

/// Renders the notes that a search found, as a table if columns were requested and otherwise as hits with passages.
/// Caveats about the search follow the title.
pub fn render_notes(search: &FoundNotes, budget: ReplyBudget, audience: Audience) -> Reply {
    let mut caveats = warnings::render_mistakes(&search.likely_mistakes) + &warnings::render_caveats(search);
    caveats += &table::unjudged_notice(&search.unjudged_paths);
    if search.unread_pdfs > 0 {
        caveats += &format!("\nNot searched yet: {}, still being read.", counted(search.unread_pdfs, "PDF"));
    }
    let title =
        format!("{} ({}){caveats}", counted(search.results.total, "note"), describe_mode(search, audience));
    let reply = match &search.table {
        Some(table) => {
            let title = if table.total == 0 { format!("No matches found.{caveats}") } else { title };
            table::render(&title, table, "note", Continuation::SkipCount, budget, audience)
        }
        None => render_hits(search, title, &caveats, budget, audience),
    };
    reply.with_caveats(&caveats)
}

/// Renders the hits of `search` under `title`, with as many hits and passages as fit in `budget`. `title` already
/// contains `caveats`. A reply without hits has no title, so there `caveats` is appended instead.
fn render_hits(
    search: &FoundNotes,
    title: String,
    caveats: &str,
    mut budget: ReplyBudget,
    audience: Audience,
) -> Reply {
    let found = &search.results;
    let mut hits = hits_that_fit(search, &mut budget, audience);
    let used_chars = PAGE_CHARS - budget.characters + title.chars().count() + TRUNCATION_NOTICE_CHARS;
    let is_literal =
        matches!(search.method, MatchMethod::Regex | MatchMethod::Literal | MatchMethod::FewLiteral);
    // A caller who raises the line limit of a literal search wants every match, so passages may fill the page.
    let target_chars = if is_literal && budget.is_above_default() {
        PAGE_CHARS
    } else {
        TARGET_CHARS_PER_HIT * hits.len().max(MIN_BUDGETED_HITS)
    };
    excerpts::add_passages(&mut hits, &found.hits, target_chars.saturating_sub(used_chars), budget, audience);

    let next_step = if found.total == 0 {
        advice_for_no_hits(search, audience)
    } else {
        advice_for_more_hits(search, hits.len(), budget, audience)
    };
    let mut reply = list_hits(title, found.total, Some(search.skipped), &hits, next_step, audience);
    if found.total == 0 {
        reply.text += caveats;
    }
    // Scripts read the mode, so it has the same wording for every audience.
    let mode = describe_mode(search, Audience::Model);
    reply.data = Some(json!({ "mode": mode, "total": found.total, "hits": hits }));
    reply.shown = passages_and_lessons_shown(hits);
    reply
}

/// The first hits of `search`, still without passages: as many as fit in `budget`, and at least one. Their path and
/// date lines are deducted from `budget`.
fn hits_that_fit(search: &FoundNotes, budget: &mut ReplyBudget, audience: Audience) -> Vec<ShownHit> {
    let mut shown_hits = Vec::new();
    for ((hit, reasons), date) in search.results.hits.iter().zip(&search.reasons).zip(&search.dates) {
        let mut shown_hit = ShownHit::new(hit.note.path());
        shown_hit.remark = hit_remark(hit, &search.filter, reasons);
        // In a search for recent changes, the remark already gives the day of the change.
        if search.filter.changed.is_none() {
            shown_hit.date = Some(date.to_string());
        }
        if !budget.take(&shown_hit.render(audience)) && !shown_hits.is_empty() {
            break;
        }
        shown_hits.push(shown_hit);
    }
    shown_hits
}

/// A sentence for a `search` that found nothing, which says why or what to try.
fn advice_for_no_hits(search: &FoundNotes, audience: Audience) -> &'static str {
    let no_note_changed = search.filter.changed.as_ref().is_some_and(|changed| changed.is_empty());
    match search.method {
        MatchMethod::Similar => "No other note has its words.",
        MatchMethod::Filter if no_note_changed => "No note has changed in that time.",
        _ if search.has_repository_sources => audience.pick(
            "This covers the vault only; capture_lesson `find` also searches the repository's lessons and decisions.",
            "This covers the vault only; `hive-vault brief` lists the repository's lessons and decisions.",
        ),
        _ if !search.filter.allows_everything() => "Try fewer filters.",
        MatchMethod::Regex | MatchMethod::Literal => audience.pick(
            "ranked=true also finds other forms of the words.",
            "Use --ranked instead to find other forms of the words.",
        ),
        _ => "Try other words.",
    }
}

/// How to get the hits after the first `shown_count`, depending on which limit cut the list: the number of results, of
/// lines or of characters. `budget` is what remained after the path and date lines of the shown hits.
fn advice_for_more_hits(
    search: &FoundNotes,
    shown_count: usize,
    budget: ReplyBudget,
    audience: Audience,
) -> &'static str {
    if matches!(search.method, MatchMethod::Similar) {
        "these are less alike"
    } else if shown_count == search.results.hits.len() {
        audience.pick("raise max_results", "raise --limit")
    } else if budget.lines <= 1 {
        "raise max_lines"
    } else {
        audience.pick("narrow with `project` or a filter", "narrow with --project or a filter")
    }
}

/// A [`Shown`] entry for each passage of `hits`, and one for each current lesson that those passages belong to.
fn passages_and_lessons_shown(hits: Vec<ShownHit>) -> Vec<Shown> {
    let mut shown = Vec::new();
    for hit in hits {
        let mut lesson_headings = BTreeSet::new();
        for passage in hit.passages {
            shown.push(Shown::passage(&hit.path, passage.line, &passage.text));
            lesson_headings.extend(passage.current_lesson);
        }
        for heading in lesson_headings {
            shown.push(Shown::Lesson { path: hit.path.clone(), heading });
        }
    }
    shown
}

/// Renders as many of the `found` lessons as fit in `budget`, each in full, and at least one. `limit_argument` is the
/// name of the calling tool's argument for the number of results.
pub fn render_lessons(
    found: &FoundLessons,
    mut budget: ReplyBudget,
    limit_argument: &str,
    audience: Audience,
) -> Reply {
    let mut hits = Vec::new();
    let mut shown = Vec::new();
    for lesson in &found.lessons {
        let hit = lesson_as_hit(lesson);
        if !budget.take(&hit.render(audience)) && !hits.is_empty() {
            break;
        }
        if lesson.annotated.retired.is_none() && !lesson.lesson().heading.is_empty() {
            shown.push(Shown::Lesson { path: hit.path.clone(), heading: lesson.lesson().heading.clone() });
        }
        if matches!(lesson.file, LessonFile::Note(_)) {
            shown.extend(
                hit.passages.iter().map(|passage| Shown::passage(&hit.path, passage.line, &passage.text)),
            );
        }
        hits.push(hit);
    }
    let order = match found.rank_by.unwrap_or(RankBy::Bm25) {
        RankBy::Bm25 => "match",
        RankBy::Reinforcements => "reinforcements",
        RankBy::Confidence => "confidence",
        RankBy::Hybrid => "match and confidence",
    };
    let next_step = if found.total == 0 {
        "No lesson has these words; vault_search covers all notes."
    } else if hits.len() < found.limit {
        "raise max_lines or narrow the query"
    } else {
        &format!("raise {limit_argument}")
    };
    // Only vault_search, whose limit is called `max_results`, has an `offset` argument.
    let skipped = if limit_argument == "max_results" { Some(found.skipped) } else { None };
    // `memory` is set for a find outside the vault's lessons notes, which may be a decision and not a lesson.
    let noun = if found.lessons.iter().any(|lesson| lesson.memory.is_some()) { "result" } else { "lesson" };
    let title = format!("{} (by {order})", counted(found.total, noun));
    Reply { shown, ..list_hits(title, found.total, skipped, &hits, next_step, audience) }
}

/// Renders `title` and `hits`, with a notice if more of the `total` remain. `next_step` says how to get those, or what
/// to try if `total` is 0. `skipped` counts the hits on earlier pages, and is `None` for a tool without an offset.
fn list_hits(
    title: String,
    total: usize,
    skipped: Option<usize>,
    hits: &[ShownHit],
    next_step: &str,
    audience: Audience,
) -> Reply {
    if total == 0 {
        return Reply {
            verdict: ExitVerdict::NothingFound,
            ..Reply::from_text(format!("No matches found. {next_step}"))
        };
    }
    let mut text = title;
    for hit in hits {
        text += &format!("\n{}", hit.render(audience));
    }
    let next_offset = skipped.unwrap_or(0) + hits.len();
    if next_offset < total {
        let offset_advice = match skipped {
            Some(_) => format!(", or continue with {}offset={next_offset}", audience.pick("", "--")),
            None => String::new(),
        };
        text += &format!("\n[truncated: {} more; {next_step}{offset_advice}]", total - next_offset);
    }
    Reply::from_text(text)
}

/// Says for the title how `search` matched, which typos it corrected, and whether the hits are in a special order.
fn describe_mode(search: &FoundNotes, audience: Audience) -> String {
    let mut mode = String::from(match search.method {
        MatchMethod::Filter => "by filter",
        MatchMethod::Regex => "regex",
        MatchMethod::Literal => "literal",
        MatchMethod::FewLiteral => {
            audience.pick("literal; ranked=true finds related ones", "literal; --ranked finds related ones")
        }
        MatchMethod::Ranked => "ranked",
        MatchMethod::Similar => "the most similar first",
        MatchMethod::NoLiteralSoRanked => "no literal match; ranked",
    });
    for (typed, corrected) in search.results.adjustments.corrections.iter().take(MAX_CORRECTIONS) {
        mode += &format!("; read {typed} as {corrected}");
    }
    if search.is_sorted {
        mode += "; sorted";
    } else if search.filter.changed.is_some() {
        mode += "; newest first";
    }
    mode
}

/// The text beside a hit's path, if any: the day of the note's change in a search for recent changes, the property
/// values by which the note was chosen (`reasons`), and whether the note is retired.
fn hit_remark(hit: &Hit, filter: &Filter, reasons: &[(String, Cell)]) -> Option<String> {
    let mut remarks = Vec::new();
    if let Some(time) = filter.changed.as_ref().and_then(|changed| changed.get(hit.note.path())) {
        remarks.push(clock::local_time(*time).date().to_string());
    }
    for (name, value) in reasons.iter().filter(|(_, value)| !value.text.is_empty()).take(MAX_REASONS) {
        remarks.push(lines::shorten(&lines::one_line(&format!("{name}: {}", value.text)), 80));
    }
    if let Some(retirement) = filter.successions.retirement_of(hit.note) {
        remarks.push(caveats::of_retired_note(&retirement));
    }
    if remarks.is_empty() { None } else { Some(remarks.join(", ")) }
}

/// A hit whose only passage is the `found` lesson, cut at [`MAX_LESSON_CHARS`]. The hit's remark gives the lesson's
/// caveat and usage, after its kind and title if it is not from a lessons note of the vault.
fn lesson_as_hit(found: &FoundLesson) -> ShownHit {
    let start = found.lesson().range.end - found.text().trim_start().len();
    let mut visible_text = found.masked_text.as_deref().unwrap_or(found.text()).trim();
    if found.memory.is_none() {
        visible_text = visible_text.trim_start_matches([' ', '#']);
    }
    let full_text = lines::with_ending(visible_text, "\n");
    let mut text = lines::shorten(&full_text, MAX_LESSON_CHARS);
    if text != full_text {
        let omitted_chars = full_text.chars().count() - MAX_LESSON_CHARS;
        let how_to_read = match found.file {
            LessonFile::Note(_) => "read it with vault_query's `heading`",
            LessonFile::Outside { .. } => "read its file",
        };
        text += &format!("\n[truncated: {omitted_chars} more characters; {how_to_read}]");
    }
    let mut hit = ShownHit::new(&found.memory.as_ref().map_or(found.file.path().to_owned(), location));
    let LessonUsage { reinforcements, confidence } = found.usage;
    let mut remarks = Vec::from_iter(found.memory.as_ref().map(memory_label));
    if let Some(caveat) = caveats::of_lesson(&found.annotated) {
        remarks.push(caveat);
    }
    if reinforcements > 0 && found.annotated.retired.is_none() {
        remarks.push(format!("reinforced {reinforcements}×, confidence {confidence:.2}"));
    }
    if !remarks.is_empty() {
        hit.remark = Some(remarks.join("; "));
    }
    let line = lines::number_at(found.file.text(), start);
    hit.passages.push(ShownPassage { line, text, ..ShownPassage::default() });
    hit
}
