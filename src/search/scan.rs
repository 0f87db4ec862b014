//! Literal and regex search, over the catalog's packed text.

use std::ops::Range;

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::bm25::Bm25;
use super::results::filter::AllowedParts;
use super::results::hit::RETIRED;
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
const ENOUGH: usize = 12;
/// More excerpts than this would not fit in a reply.
const MAX_EXCERPTS: usize = 5000;

/// Two notes say the same if one has this share of the other's score, and their first matching lines are alike.
const SAME_SCORE: f32 = 0.6;
const LONGEST_STATEMENT: usize = 600;

/// What to look for, in any case.
pub struct Pattern {
    regex: Regex,
    in_names: bool,
}

impl Pattern {
    /// `text` itself, however its accents are composed and its lines end.
    pub fn literal(text: &str) -> Result<Self> {
        let text = lines::with_ending(text, "\n");
        let mut forms = [text.nfc().collect::<String>(), text.nfd().collect(), text]
            .map(|form| regex::escape(&form).replace('\n', r"(?:\r\n?|\n)"))
            .to_vec();
        forms.sort();
        forms.dedup();
        Self::regex(&forms.join("|"))
    }

    /// The same pattern, which also finds a note by its name.
    pub fn or_in_names(self) -> Self {
        Self { in_names: true, ..self }
    }

    /// A regular expression, where `^` and `$` match at each line.
    pub fn regex(pattern: &str) -> Result<Self> {
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(true)
            .multi_line(true)
            .crlf(true)
            .size_limit(4 << 20)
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
        Ok(Self { regex, in_names: false })
    }

    /// Whether `text` holds it.
    pub fn is_in(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    fn matches<'t>(&self, text: &'t str, parts: &AllowedParts) -> impl Iterator<Item = regex::Match<'t>> {
        self.regex.find_iter(text).filter(|found| parts.contain(found.start()))
    }

    fn score(&self, note: Entry, parts: &AllowedParts) -> Option<f32> {
        let text = note.text();
        let weight = |found: regex::Match| {
            let in_word = text[..found.start()].ends_with(char::is_alphanumeric)
                || text[found.end()..].starts_with(char::is_alphanumeric);
            let line_start = text.floor_char_boundary(found.start().saturating_sub(200));
            let in_heading = lines::around(&text[line_start..found.start()], found.start() - line_start)
                .text
                .starts_with('#');
            (if in_word { 0.3 } else { 1.0 }) * if in_heading { 3.0 } else { 1.0 }
        };
        let frequency: f32 = self.matches(text, parts).take(ENOUGH).map(weight).sum();
        if frequency <= 0.0 && (!self.in_names || matches!(parts, AllowedParts::Only(_))) {
            return None;
        }
        let share =
            |name: &str| Some(1.0 + 2.0 * self.regex.find(name)?.len() as f32 / name.len().max(1) as f32);
        let named = note.aliases().chain([stem(note.path())]).filter_map(share).fold(0.0, f32::max);
        let score = BM25.term_score(frequency, text.len() as f32 / TYPICAL_NOTE_BYTES) + named;
        (score > 0.0).then_some(score)
    }

    /// The passages that hold a match, or the lines where a match is in none.
    fn excerpts(&self, note: Entry, parts: &AllowedParts, standing: f32, limit: usize) -> Vec<Excerpt> {
        let (text, Document { passages, body_start, .. }) = (note.text(), note.document());
        let mut starts = Vec::new();
        for found in self.matches(text, parts).take(ENOUGH * limit) {
            starts.push(found.end() - found.as_str().trim_start().len());
        }
        // A note that matches by its name alone shows its opening.
        if starts.is_empty()
            && let Some(opening) = passages.iter().find(|passage| passage.range.start >= body_start)
        {
            starts.push(opening.range.start);
        }
        let mut numbering = lines::LineCounter::of(text);
        let mut excerpts = Vec::<Excerpt>::new();
        for start in starts {
            if excerpts.last().is_some_and(|last| last.range.contains(&start)) {
                continue;
            }
            if excerpts.len() == limit {
                break;
            }
            let (range, heading) = to_show(text, &passages, start);
            if !range.is_empty() && excerpts.last().is_none_or(|last| last.range != range) {
                let worth = standing * 0.85_f32.powi(excerpts.len() as i32).max(0.5);
                let matches = self.regex.find_iter(&text[range.clone()]).count().max(1);
                excerpts.push(Excerpt {
                    line: numbering.at(range.start),
                    range,
                    heading,
                    worth,
                    matches,
                    lesson: None,
                });
            }
        }
        excerpts
    }
}

/// The text to show for a match at `start`, and the line of the heading above that.
fn to_show(text: &str, passages: &[Passage], start: usize) -> (Range<usize>, Option<Range<usize>>) {
    let heading_above = |passage: &Passage| {
        if passage.is_heading { None } else { passage.heading.map(|row| passages[row].range.clone()) }
    };
    let next = passages.partition_point(|passage| passage.range.start <= start);
    let previous = passages[..next].last();
    if let Some(mut passage) = previous
        && start <= passage.range.end
    {
        // A matching heading is shown above its first passage.
        if passage.is_heading
            && let Some(first) = passages.get(next)
            && !first.is_heading
        {
            passage = first;
        }
        return (passage.range.clone(), heading_above(passage));
    }
    let line = lines::around(text, start);
    let from = text.ceil_char_boundary(line.start.max(start.saturating_sub(200)));
    let to = text.floor_char_boundary((line.start + line.text.len()).min(start + 300));
    (from..to, previous.and_then(heading_above))
}

/// The `limit` notes that hold `pattern`, best first.
pub fn search<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    pattern: &Pattern,
    filter: &Filter,
    limit: usize,
    dating: DateLookup,
    deadline: &Deadline,
) -> Result<SearchResults<'a>> {
    let notes: Vec<_> = notes.filter(|note| filter.allows(*note)).collect();
    let scan = |chunk: &[Entry<'a>]| {
        // A regex has one scratch space for its owner and a contended pool for everyone else.
        let own = Pattern { regex: pattern.regex.clone(), in_names: pattern.in_names };
        chunk
            .iter()
            .take_while(|_| deadline.check().is_ok())
            .filter_map(|note| Some((own.score(*note, &filter.parts_of(*note))?, *note)))
            .map(|(score, note)| {
                (if filter.successions.is_retired(note) { score * RETIRED } else { score }, note)
            })
            .collect::<Vec<_>>()
    };
    let mut scored: Vec<_> = notes.par_chunks(1024).flat_map_iter(scan).collect();
    deadline.check()?;
    let changed = |note: &Entry| filter.changed.as_ref().and_then(|changed| changed.get(note.path()));
    scored.sort_by(|a, b| changed(&b.1).cmp(&changed(&a.1)).then(b.0.total_cmp(&a.0)));
    if filter.changed.is_none() {
        let first_line = |note: &Entry<'a>| {
            let found = pattern.matches(note.text(), &filter.parts_of(*note)).next()?;
            let line = lines::around(note.text(), found.start()).text;
            Some(&line[..line.floor_char_boundary(LONGEST_STATEMENT)])
        };
        let says_the_same = |(score, note): &(f32, Entry<'a>), (other_score, other): &(f32, Entry<'a>)| {
            let lines =
                first_line(note).zip(first_line(other)).filter(|_| *other_score >= SAME_SCORE * score);
            lines.is_some_and(|(own, others)| recency::restates(own, others, false))
        };
        recency::put_first(&mut scored, |(_, note)| dating(*note), says_the_same);
        filter.successions.put_successors_first(&mut scored, |(_, note)| note.path());
    }
    let mut excerpts_left = MAX_EXCERPTS;
    let hit = |(rank, (_, note)): (usize, &(f32, Entry<'a>))| {
        let parts = filter.parts_of(*note);
        let standing = 1.0 / (1.0 + 0.06 * rank.min(12) as f32);
        let excerpts = pattern.excerpts(*note, &parts, standing, excerpts_left.max(ENOUGH));
        excerpts_left = excerpts_left.saturating_sub(excerpts.len());
        let mut hit = Hit { note: *note, matches: pattern.matches(note.text(), &parts).count(), excerpts };
        hit.tell_lessons_apart(&parts);
        hit
    };
    Ok(SearchResults {
        hits: scored.iter().take(limit).enumerate().map(hit).collect(),
        total: scored.len(),
        ..SearchResults::default()
    })
}
