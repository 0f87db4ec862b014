//! Literal and regex search, which scans the catalog's packed text and needs no index.

use std::ops::Range;

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::bm25::Bm25;
use super::results::filter::AllowedParts;
use super::results::hit::RETIRED_FACTOR;
use super::results::recency::{self, DateLookup};
use super::{Excerpt, Filter, Hit, SearchResults};
use crate::deadline::Deadline;
use crate::error::{Error, Hint, Result};
use crate::markdown::document::Document;
use crate::markdown::document::passages::Passage;
use crate::text::lines;
use crate::vault::catalog::Entry;
use crate::vault::stem;

const BM25: Bm25 = Bm25 { k1: 1.2, b: 0.4 };
/// Stands in for the mean length of the notes, which a scan does not know in advance.
const TYPICAL_NOTE_BYTES: f32 = 3000.0;
/// Matches past this many in one note do not change its rank.
const MAX_SCORED_MATCHES: usize = 12;
/// More excerpts than this would not fit in a reply.
const MAX_EXCERPTS: usize = 5000;

/// A note can restate a better hit only if it has at least this share of that hit's score.
const MIN_RESTATEMENT_SCORE_SHARE: f32 = 0.6;
/// How much of two notes' first matching lines is compared to detect a restatement.
const MAX_COMPARED_LINE_BYTES: usize = 600;
/// The weight of a match inside a longer word, where an ordinary match has 1.
const INSIDE_WORD_WEIGHT: f32 = 0.3;
/// The weight of a match in a heading.
const HEADING_WEIGHT: f32 = 3.0;
/// How far back from a match the start of its line is looked for.
const BYTES_BEFORE_MATCH: usize = 200;
/// How much of a line is shown from the start of a match that is in no passage.
const BYTES_AFTER_MATCH: usize = 300;
/// Each further excerpt of a note scores this share of the previous one, down to [`MIN_EXCERPT_SHARE`] of the first.
const EXCERPT_DECAY: f32 = 0.85;
const MIN_EXCERPT_SHARE: f32 = 0.5;
/// How quickly the scores of excerpts fall with their note's rank, and the rank at which they stop falling.
const RANK_DECAY: f32 = 0.06;
const MAX_DECAYED_RANK: usize = 12;
const MAX_COMPILED_REGEX_BYTES: usize = 4 << 20;
const NOTES_PER_TASK: usize = 1024;

/// A case-insensitive literal text or regex to search for.
pub struct Pattern {
    regex: Regex,
    matches_names: bool,
}

impl Pattern {
    /// A pattern that matches `text` literally, with composed or decomposed accents and any line ending.
    pub fn literal(text: &str) -> Result<Self> {
        let text = lines::with_ending(text, "\n");
        let composed: String = text.nfc().collect();
        let decomposed: String = text.nfd().collect();
        let mut alternatives = Vec::new();
        for form in [composed, decomposed, text] {
            alternatives.push(regex::escape(&form).replace('\n', r"(?:\r\n?|\n)"));
        }
        alternatives.sort();
        alternatives.dedup();
        Self::regex(&alternatives.join("|"))
    }

    /// Makes the pattern also find notes that match only in their name or an alias.
    pub fn including_note_names(self) -> Self {
        Self { matches_names: true, ..self }
    }

    /// Compiles a regular expression in which `^` and `$` match at each line.
    pub fn regex(pattern: &str) -> Result<Self> {
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(true)
            .multi_line(true)
            .crlf(true)
            .size_limit(MAX_COMPILED_REGEX_BYTES)
            .build()
            .map_err(|error| {
                let text = error.to_string();
                let cause = text
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
                    .trim_end_matches('.');
                Error::refused(format!("Invalid regex: {cause}."), Hint::FixRegex)
            })?;
        Ok(Self { regex, matches_names: false })
    }

    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// The matches in `text` that start inside the allowed `parts`.
    fn matches<'t>(&self, text: &'t str, parts: &AllowedParts) -> impl Iterator<Item = regex::Match<'t>> {
        self.regex.find_iter(text).filter(|found| parts.contains(found.start()))
    }

    /// Scores `note` by BM25 over its weighted matches, plus a bonus if its name matches. `None` if it is no hit.
    fn score(&self, note: Entry, parts: &AllowedParts) -> Option<f32> {
        let text = note.text();
        let scored_matches = self.matches(text, parts).take(MAX_SCORED_MATCHES);
        let frequency: f32 = scored_matches.map(|found| match_weight(text, found)).sum();
        let may_match_by_name_alone = self.matches_names && matches!(parts, AllowedParts::All);
        if frequency <= 0.0 && !may_match_by_name_alone {
            return None;
        }
        let score =
            BM25.term_score(frequency, text.len() as f32 / TYPICAL_NOTE_BYTES) + self.name_bonus(note);
        if score > 0.0 { Some(score) } else { None }
    }

    /// The bonus for the best match in the name or an alias of `note`: 0 for no match, and otherwise from 1 to 3, by
    /// how much of the name the match covers.
    fn name_bonus(&self, note: Entry) -> f32 {
        let mut bonus = 0.0_f32;
        for name in note.aliases().chain([stem(note.path())]) {
            if let Some(found) = self.regex.find(name) {
                bonus = bonus.max(1.0 + 2.0 * found.len() as f32 / name.len().max(1) as f32);
            }
        }
        bonus
    }

    /// Up to `limit` excerpts around the matches in `note`, in text order. The first scores `note_weight`, and later
    /// ones less.
    fn excerpts(&self, note: Entry, parts: &AllowedParts, note_weight: f32, limit: usize) -> Vec<Excerpt> {
        let text = note.text();
        let Document { passages, body_start, .. } = note.document();
        let mut match_starts = Vec::new();
        for found in self.matches(text, parts).take(MAX_SCORED_MATCHES * limit) {
            // Leading whitespace is skipped, since it may lie before the passage that holds the rest of the match.
            match_starts.push(found.end() - found.as_str().trim_start().len());
        }
        // A note that matches by its name alone shows its opening passage.
        if match_starts.is_empty()
            && let Some(opening) = passages.iter().find(|passage| passage.range.start >= body_start)
        {
            match_starts.push(opening.range.start);
        }
        let mut line_counter = lines::LineCounter::new(text);
        let mut excerpts = Vec::<Excerpt>::new();
        for start in match_starts {
            if excerpts.last().is_some_and(|last| last.range.contains(&start)) {
                continue;
            }
            if excerpts.len() == limit {
                break;
            }
            let (range, heading) = excerpt_ranges(text, &passages, start);
            if range.is_empty() || excerpts.last().is_some_and(|last| last.range == range) {
                continue;
            }
            let score = note_weight * EXCERPT_DECAY.powi(excerpts.len() as i32).max(MIN_EXCERPT_SHARE);
            let matches = self.regex.find_iter(&text[range.clone()]).count().max(1);
            let line = line_counter.line_at(range.start);
            excerpts.push(Excerpt { range, line, heading, score, matches, lesson: None });
        }
        excerpts
    }
}

/// How much a match counts towards its note's score: less inside a longer word, and more in a heading.
fn match_weight(text: &str, found: regex::Match) -> f32 {
    let is_inside_word = text[..found.start()].ends_with(char::is_alphanumeric)
        || text[found.end()..].starts_with(char::is_alphanumeric);
    let window_start = text.floor_char_boundary(found.start().saturating_sub(BYTES_BEFORE_MATCH));
    let before_match = &text[window_start..found.start()];
    let is_in_heading = lines::around(before_match, before_match.len()).text.starts_with('#');
    let word_weight = if is_inside_word { INSIDE_WORD_WEIGHT } else { 1.0 };
    let heading_weight = if is_in_heading { HEADING_WEIGHT } else { 1.0 };
    word_weight * heading_weight
}

/// The range to show for a match at `start`, and the range of the heading above it. The range to show is the match's
/// passage, or a clipped part of its line if the match is in no passage.
fn excerpt_ranges(text: &str, passages: &[Passage], start: usize) -> (Range<usize>, Option<Range<usize>>) {
    let heading_above = |passage: &Passage| {
        if passage.is_heading { None } else { passage.heading.map(|row| passages[row].range.clone()) }
    };
    let next_index = passages.partition_point(|passage| passage.range.start <= start);
    let last_started = passages[..next_index].last();
    if let Some(mut passage) = last_started
        && start <= passage.range.end
    {
        // A matching heading is shown above its first passage.
        if passage.is_heading
            && let Some(next) = passages.get(next_index)
            && !next.is_heading
        {
            passage = next;
        }
        return (passage.range.clone(), heading_above(passage));
    }
    let line = lines::around(text, start);
    let line_end = line.start + line.text.len();
    let clip_start = text.ceil_char_boundary(line.start.max(start.saturating_sub(BYTES_BEFORE_MATCH)));
    let clip_end = text.floor_char_boundary(line_end.min(start + BYTES_AFTER_MATCH));
    (clip_start..clip_end, last_started.and_then(heading_above))
}

/// A note that matches the pattern, with its score.
struct ScoredNote<'a> {
    score: f32,
    note: Entry<'a>,
}

/// Returns up to `limit` notes that match `pattern`, best first. With a filter on changes, the most recently changed
/// come first.
pub fn search<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    pattern: &Pattern,
    filter: &Filter,
    limit: usize,
    date_of: DateLookup,
    deadline: &Deadline,
) -> Result<SearchResults<'a>> {
    let notes: Vec<_> = notes.filter(|note| filter.allows(*note)).collect();
    let mut ranked: Vec<_> = notes
        .par_chunks(NOTES_PER_TASK)
        .flat_map_iter(|chunk| score_notes(chunk, pattern, filter, deadline))
        .collect();
    deadline.check()?;

    let changed_at = |note: Entry| filter.changed.as_ref().and_then(|times| times.get(note.path()));
    ranked.sort_by(|a, b| changed_at(b.note).cmp(&changed_at(a.note)).then(b.score.total_cmp(&a.score)));
    if filter.changed.is_none() {
        recency::promote_newer(
            &mut ranked,
            |scored| date_of(scored.note),
            |older, newer| is_restatement(older, newer, pattern, filter),
        );
        filter.successions.put_successors_first(&mut ranked, |scored| scored.note.path());
    }
    let hits = build_hits(&ranked[..limit.min(ranked.len())], pattern, filter);
    Ok(SearchResults { hits, total: ranked.len(), ..SearchResults::default() })
}

/// Scores those of `notes` that match `pattern`. Stops early once the deadline has passed.
fn score_notes<'a>(
    notes: &[Entry<'a>],
    pattern: &Pattern,
    filter: &Filter,
    deadline: &Deadline,
) -> Vec<ScoredNote<'a>> {
    // Each task uses its own clone of the regex, since threads that share one regex contend for its scratch space.
    let pattern = Pattern { regex: pattern.regex.clone(), matches_names: pattern.matches_names };
    let mut scored = Vec::new();
    for &note in notes {
        if deadline.check().is_err() {
            break;
        }
        let Some(mut score) = pattern.score(note, &filter.allowed_parts(note)) else { continue };
        if filter.successions.is_retired(note) {
            score *= RETIRED_FACTOR;
        }
        scored.push(ScoredNote { score, note });
    }
    scored
}

/// Whether `newer` scores nearly as well as `older`, and its first matching line restates that of `older`.
fn is_restatement<'a>(
    older: &ScoredNote<'a>,
    newer: &ScoredNote<'a>,
    pattern: &Pattern,
    filter: &Filter,
) -> bool {
    let first_matching_line = |note: Entry<'a>| {
        let found = pattern.matches(note.text(), &filter.allowed_parts(note)).next()?;
        let line = lines::around(note.text(), found.start()).text;
        Some(&line[..line.floor_char_boundary(MAX_COMPARED_LINE_BYTES)])
    };
    let Some(older_line) = first_matching_line(older.note) else { return false };
    let Some(newer_line) = first_matching_line(newer.note) else { return false };
    newer.score >= MIN_RESTATEMENT_SCORE_SHARE * older.score
        && recency::restates(older_line, newer_line, false)
}

/// Turns the `ranked` notes into hits with excerpts. Once [`MAX_EXCERPTS`] are used up, each note gets only a few.
fn build_hits<'a>(ranked: &[ScoredNote<'a>], pattern: &Pattern, filter: &Filter) -> Vec<Hit<'a>> {
    let mut excerpts_left = MAX_EXCERPTS;
    let mut hits = Vec::with_capacity(ranked.len());
    for (rank, &ScoredNote { note, .. }) in ranked.iter().enumerate() {
        let parts = filter.allowed_parts(note);
        let note_weight = 1.0 / (1.0 + RANK_DECAY * rank.min(MAX_DECAYED_RANK) as f32);
        let excerpts = pattern.excerpts(note, &parts, note_weight, excerpts_left.max(MAX_SCORED_MATCHES));
        excerpts_left = excerpts_left.saturating_sub(excerpts.len());
        let mut hit = Hit { note, matches: pattern.matches(note.text(), &parts).count(), excerpts };
        hit.annotate_lessons(&parts);
        hits.push(hit);
    }
    hits
}
