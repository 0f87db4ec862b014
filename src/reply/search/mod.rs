//! The words of a search's reply, for notes and for lessons.

pub mod tasks;
mod warnings;

use std::collections::BTreeSet;

use serde_json::json;

use super::layout::audience::Audience;
use super::layout::caveats;
use super::layout::excerpts::{self, ReplyBudget, ShownHit, ShownPassage};
use super::layout::page::{PAGE_CHARS, counted};
use super::layout::rendered::{ExitVerdict, Reply};
use super::layout::table::{self, Offset};
use crate::clock;
use crate::memory::lessons::{FoundLesson, FoundLessons, RankBy};
use crate::memory::shown::Shown;
use crate::notes::search::{FoundNotes, MatchMethod};
use crate::query::Cell;
use crate::search::{Filter, Hit};
use crate::text::lines;
use crate::trackers::LessonUsage;

/// What a reply aims at for each hit. Fewer than `FEWEST_HITS` get the room of that many.
const CHARS_PER_HIT: usize = 400;
const FEWEST_HITS: usize = 10;
/// What the notice of further hits takes at most.
const LAST_LINE_CHARS: usize = 75;
const MAX_REASONS: usize = 3;
const MAX_LESSON_CHARS: usize = 20_000;

pub fn notes(search: &FoundNotes, room: ReplyBudget, audience: Audience) -> Reply {
    let mut caveats = warnings::as_lines(&search.slips) + &warnings::caveats(search);
    if search.unread_pdfs > 0 {
        caveats += &format!("\nNot searched yet: {}, still being read.", counted(search.unread_pdfs, "PDF"));
    }
    hits_or_table(search, &caveats, room, audience).with_caveats(&caveats)
}

fn hits_or_table(search: &FoundNotes, caveats: &str, mut room: ReplyBudget, audience: Audience) -> Reply {
    let FoundNotes { found, filter, .. } = search;
    let title = format!("{} ({}){caveats}", counted(found.total, "note"), mode_of(search, audience));
    if let Some(table) = &search.table {
        let title = if table.total == 0 { format!("No matches found.{caveats}") } else { title };
        return table::render(&title, table, "note", Offset::Skips, room, audience);
    }
    let mut hits = Vec::new();
    for ((hit, reasons), date) in found.hits.iter().zip(&search.reasons).zip(&search.dates) {
        // A hit among recent changes has the day of its change beside its path.
        let date = filter.changed.is_none().then(|| date.to_string());
        let shown = ShownHit { date, remark: remark(hit, filter, reasons), ..ShownHit::of(hit.note.path()) };
        if !room.take(&shown.text(audience)) && !hits.is_empty() {
            break;
        }
        hits.push(shown);
    }
    // Scripts read the mode, so it has the same words for every audience.
    let mode = mode_of(search, Audience::Model);
    let spent = PAGE_CHARS - room.characters + title.chars().count() + LAST_LINE_CHARS;
    let is_literal =
        matches!(search.method, MatchMethod::Regex | MatchMethod::Literal | MatchMethod::FewLiteral);
    let aim =
        if is_literal && room.is_lifted() { PAGE_CHARS } else { CHARS_PER_HIT * hits.len().max(FEWEST_HITS) };
    excerpts::fill(&mut hits, &found.hits, aim.saturating_sub(spent), room, audience);

    let next = match (found.total, search.method) {
        (0, MatchMethod::Similar) => "No other note has its words.",
        (_, MatchMethod::Similar) => "these are less alike",
        (0, MatchMethod::Filter) if filter.changed.as_ref().is_some_and(|changed| changed.is_empty()) => {
            "No note has changed in that time."
        }
        (0, _) if !filter.is_open() => "Try fewer filters.",
        (0, MatchMethod::Regex | MatchMethod::Literal) => audience.pick(
            "ranked=true also finds other forms of the words.",
            "Use --ranked instead to find other forms of the words.",
        ),
        (0, _) => "Try other words.",
        _ if hits.len() == found.hits.len() => audience.pick("raise max_results", "raise --limit"),
        _ if room.lines <= 1 => "raise max_lines",
        _ => audience.pick("narrow with `project` or a filter", "narrow with --project or a filter"),
    };
    let mut reply = list_hits(title, found.total, Some(search.skipped), &hits, next, audience);
    if found.total == 0 {
        reply.text += caveats;
    }
    reply.data = Some(json!({ "mode": mode, "total": found.total, "hits": hits }));
    for hit in hits {
        reply.shown.extend(hit.passages.iter().map(|own| Shown::passage(&hit.path, own.line, &own.text)));
        let headings: BTreeSet<_> =
            hit.passages.into_iter().filter_map(|passage| passage.current_lesson).collect();
        reply
            .shown
            .extend(headings.into_iter().map(|heading| Shown::Lesson { path: hit.path.clone(), heading }));
    }
    reply
}

/// `limit_argument` is the tool's name for the most lessons to find.
pub fn lessons(
    found: &FoundLessons,
    mut room: ReplyBudget,
    limit_argument: &str,
    audience: Audience,
) -> Reply {
    let (mut hits, mut shown) = (Vec::new(), Vec::new());
    for lesson in &found.best {
        let hit = whole_lesson(lesson);
        if !room.take(&hit.text(audience)) && !hits.is_empty() {
            break;
        }
        if lesson.judged.retired.is_none() && !lesson.lesson().heading.is_empty() {
            shown.push(Shown::Lesson { path: hit.path.clone(), heading: lesson.lesson().heading.clone() });
        }
        shown.extend(hit.passages.iter().map(|own| Shown::passage(&hit.path, own.line, &own.text)));
        hits.push(hit);
    }
    let order = match found.rank_by.unwrap_or(RankBy::Bm25) {
        RankBy::Bm25 => "match",
        RankBy::Reinforcements => "reinforcements",
        RankBy::Confidence => "confidence",
        RankBy::Hybrid => "match and confidence",
    };
    let next = match found.total {
        0 => "No lesson has these words; vault_search covers all notes.",
        _ if hits.len() < found.limit => "raise max_lines or narrow the query",
        _ => &format!("raise {limit_argument}"),
    };
    let skipped = (limit_argument == "max_results").then_some(found.skipped);
    let title = format!("{} (by {order})", counted(found.total, "lesson"));
    Reply { shown, ..list_hits(title, found.total, skipped, &hits, next, audience) }
}

/// `next` says how to get the rest, or what to try when there is nothing. `skipped` is unset for a tool that has
/// no offset.
fn list_hits(
    title: String,
    total: usize,
    skipped: Option<usize>,
    hits: &[ShownHit],
    next: &str,
    audience: Audience,
) -> Reply {
    if total == 0 {
        return Reply {
            verdict: ExitVerdict::NothingFound,
            ..Reply::of(format!("No matches found. {next}"))
        };
    }
    let mut text = title;
    for hit in hits {
        text += &format!("\n{}", hit.text(audience));
    }
    let shown = skipped.unwrap_or(0) + hits.len();
    if shown < total {
        let by_offset = format!(", or continue with {}offset={shown}", audience.pick("", "--"));
        let by_offset = if skipped.is_some() { &by_offset } else { "" };
        text += &format!("\n[truncated: {} more; {next}{by_offset}]", total - shown);
    }
    Reply::of(text)
}

fn mode_of(search: &FoundNotes, audience: Audience) -> String {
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
    for (typed, meant) in search.found.reading.corrections.iter().take(5) {
        mode += &format!("; read {typed} as {meant}");
    }
    if search.is_sorted {
        mode += "; sorted";
    } else if search.filter.changed.is_some() {
        mode += "; newest first";
    }
    mode
}

/// When the note changed, if recent ones were asked for, the values that it was chosen by, and the status of
/// one that is retired.
fn remark(hit: &Hit, filter: &Filter, reasons: &[(String, Cell)]) -> Option<String> {
    let mut remarks = Vec::new();
    if let Some(time) = filter.changed.as_ref().and_then(|changed| changed.get(hit.note.path())) {
        remarks.push(clock::local_time(*time).date().to_string());
    }
    for (name, value) in reasons.iter().filter(|(_, value)| !value.text.is_empty()).take(MAX_REASONS) {
        remarks.push(lines::shorten(&lines::one_line(&format!("{name}: {}", value.text)), 80));
    }
    remarks.extend(filter.successions.retirement_of(hit.note).as_ref().map(caveats::of_note));
    if remarks.is_empty() { None } else { Some(remarks.join(", ")) }
}

fn whole_lesson(found: &FoundLesson) -> ShownHit {
    let whole = lines::with_ending(found.text().trim_start_matches([' ', '#']), "\n");
    let mut text = lines::shorten(&whole, MAX_LESSON_CHARS);
    if text != whole {
        let left = whole.chars().count() - MAX_LESSON_CHARS;
        text += &format!("\n[truncated: {left} more characters; read it with vault_query's `heading`]");
    }
    let mut hit = ShownHit::of(found.note.path());
    let LessonUsage { reinforcements, confidence } = found.standing;
    let mut remarks = Vec::from_iter(caveats::of_lesson(&found.judged));
    if reinforcements > 0 && found.judged.retired.is_none() {
        remarks.push(format!("reinforced {reinforcements}×, confidence {confidence:.2}"));
    }
    hit.remark = (!remarks.is_empty()).then(|| remarks.join("; "));
    let line = lines::number_at(found.note.text(), found.lesson().range.start);
    hit.passages.push(ShownPassage { line, text, ..ShownPassage::default() });
    hit
}
