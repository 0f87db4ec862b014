//! A shortlisted note with its scores, and the choice of its excerpts.

use super::scoring::WordMatch;
use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::search::results::filter::AllowedParts;
use crate::search::results::recency::BestPassage;
use crate::search::{Excerpt, Hit};

const EXCERPTS_PER_NOTE: usize = 14;
/// An excerpt is extended to a whole sentence only up to this length.
const MAX_SENTENCE_BYTES: usize = 1100;
/// A section with up to this many words is shown whole.
const SHORT_SECTION_WORDS: u32 = 110;
/// The score of a passage that is shown for context, as a share of its note's best passage score.
const CONTEXT_SHARE: f32 = 0.7;
/// The least score of the opening of a note that matches by a name or a label.
const MIN_OPENING_SCORE: f32 = 0.4;
/// The factor on the score of a property or of a heading with no text under it.
const LABEL_FACTOR: f32 = 0.5;
/// A property counts as matching if it scores more than this share of the note's best passage.
const MATCHING_PROPERTY_SHARE: f32 = 0.5;

/// A note whose passages have been scored.
pub struct Candidate {
    /// The note's number in the collection.
    pub number: usize,
    /// The score of each passage. Once normalized, the best among all candidates is about 1.
    pub passage_scores: Vec<f32>,
    pub score: f32,
    /// The parts of the note that may be shown.
    pub allowed_parts: AllowedParts,
    /// The occurrences of query words in the note, sorted by position.
    pub matches: Vec<WordMatch>,
}

impl Candidate {
    pub fn best_passage_score(&self) -> f32 {
        self.passage_scores.iter().copied().fold(0.0, f32::max)
    }

    /// The text, query words and score of the note's best passage. Empty if no passage scores above zero.
    pub fn best_passage<'a>(&self, collection: &Collection<'a>) -> BestPassage<'a> {
        let rows = &collection.table(self.number).passages;
        let Some(best_row) = best_rows(&self.passage_scores, 1).pop() else { return BestPassage::default() };
        let start = rows[best_row].position.to_native();
        let end = rows.get(best_row + 1).map_or(u32::MAX, |next| next.position.to_native());
        let matches_inside = self.matches.iter().filter(|found| (start..end).contains(&found.position));
        BestPassage {
            text: &collection.note(self.number).text()[rows[best_row].range()],
            words: matches_inside.map(|found| found.word_index).collect(),
            score: self.passage_scores[best_row],
            note_score: self.score,
        }
    }

    /// Turns the candidate into a hit with its best passages as excerpts. `relative_score` is the candidate's score as
    /// a share of the top hit's, and scales the excerpts' scores.
    pub fn to_hit<'a>(&self, collection: &Collection<'a>, relative_score: f32) -> Hit<'a> {
        let note = collection.note(self.number);
        let rows = &collection.table(self.number).passages;
        let is_top_hit = relative_score >= 1.0;
        let scores = self.display_scores(rows, is_top_hit);
        let mut excerpts = Vec::<Excerpt>::new();
        for row in best_rows(&scores, EXCERPTS_PER_NOTE) {
            let (first, last) = whole_sentence(note.text(), rows, row);
            let range = rows[first].range().start..rows[last].range().end;
            let overlaps =
                |earlier: &Excerpt| earlier.range.start < range.end && range.start < earlier.range.end;
            if excerpts.iter().any(overlaps) {
                continue;
            }
            let heading =
                if rows[row].is_heading { None } else { rows.get(rows[row].heading.to_native() as usize) };
            excerpts.push(Excerpt {
                range,
                line: rows[first].line.to_native() as usize,
                heading: heading.map(|heading| heading.range()),
                matches: 0,
                score: scores[row] * relative_score,
                lesson: None,
            });
        }
        let mut hit = Hit { note, excerpts, matches: 0 };
        hit.annotate_lessons(&self.allowed_parts);
        hit
    }

    /// The passage scores, adjusted for choosing excerpts: useful context is raised, headings and properties are
    /// lowered, and passages that the filter excludes get 0.
    fn display_scores(&self, rows: &[ArchivedPassageRow], is_top_hit: bool) -> Vec<f32> {
        let mut scores = self.passage_scores.clone();
        let best_score = self.best_passage_score();
        if is_top_hit {
            raise_short_section(rows, &mut scores, best_score);
        }
        raise_opening(rows, &mut scores, best_score);
        lower_labels(rows, &mut scores);
        for (row, score) in rows.iter().zip(&mut scores) {
            if !self.allowed_parts.contains(row.range().start) {
                *score = 0.0;
            }
        }
        scores
    }
}

/// The first and last row of the sentence that the passage at `row` is part of, since a long sentence is split into
/// several passages. The span is not extended past [`MAX_SENTENCE_BYTES`].
fn whole_sentence(text: &str, rows: &[ArchivedPassageRow], row: usize) -> (usize, usize) {
    let continues_sentence = |before: &ArchivedPassageRow, after: &ArchivedPassageRow| {
        text.get(before.range().end..after.range().start) == Some(" ")
            && !text[before.range()].ends_with(['.', '!', '?'])
    };
    let fits =
        |first: usize, last: usize| rows[last].range().end - rows[first].range().start <= MAX_SENTENCE_BYTES;
    let mut first = row;
    let mut last = row;
    while first > 0 && continues_sentence(&rows[first - 1], &rows[first]) && fits(first - 1, last) {
        first -= 1;
    }
    while last + 1 < rows.len() && continues_sentence(&rows[last], &rows[last + 1]) && fits(first, last + 1) {
        last += 1;
    }
    (first, last)
}

/// If the best passage is in a short section, raises the scores of all of the section's prose so that it is shown
/// whole. A list of steps or a table is useful only when it is complete.
fn raise_short_section(rows: &[ArchivedPassageRow], scores: &mut [f32], best_score: f32) {
    let Some(best_row) = best_rows(scores, 1).pop() else { return };
    let top = &rows[best_row];
    if !top.is_prose() {
        return;
    }
    let section: Vec<_> =
        (0..rows.len()).filter(|row| rows[*row].is_prose() && rows[*row].heading == top.heading).collect();
    let words: u32 = section.iter().map(|row| u32::from(rows[*row].words.to_native())).sum();
    if words <= SHORT_SECTION_WORDS {
        for row in section {
            scores[row] = scores[row].max(CONTEXT_SHARE * best_score);
        }
    }
}

/// Raises the first prose passage if the note matches by a property, or has no matching prose. The opening says most
/// about a note that matches by a name, a title or a property.
fn raise_opening(rows: &[ArchivedPassageRow], scores: &mut [f32], best_score: f32) {
    let property_matches = rows
        .iter()
        .zip(&*scores)
        .any(|(row, score)| row.is_property && *score > MATCHING_PROPERTY_SHARE * best_score);
    let prose_matches = rows.iter().zip(&*scores).any(|(row, score)| row.is_prose() && *score > 0.0);
    if (property_matches || !prose_matches)
        && let Some(opening) = rows.iter().position(|row| row.is_prose())
    {
        scores[opening] = scores[opening].max(CONTEXT_SHARE * best_score).max(MIN_OPENING_SCORE);
    }
}

/// Lowers the scores of properties and headings. A heading with passages under it gets 0, since an excerpt of those
/// passages shows the heading anyway.
fn lower_labels(rows: &[ArchivedPassageRow], scores: &mut [f32]) {
    for (index, row) in rows.iter().enumerate() {
        if row.is_heading && rows.get(index + 1).is_some_and(|next| !next.is_heading) {
            scores[index] = 0.0;
        } else if !row.is_prose() {
            scores[index] *= LABEL_FACTOR;
        }
    }
}

/// The indexes of up to `limit` highest `scores` above zero, highest first.
pub fn best_rows(scores: &[f32], limit: usize) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|row| scores[*row] > 0.0).collect();
    rows.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    rows.truncate(limit);
    rows
}
