//! A note that may be a hit, and the choice of its passages to show.

use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::search::results::filter::AllowedParts;
use crate::search::results::recency::BestPassage;
use crate::search::{Excerpt, Hit};

const EXCERPTS_PER_NOTE: usize = 14;
/// In bytes.
const LONGEST_SENTENCE: usize = 1100;
const SHORT_SECTION_WORDS: u32 = 110;
/// The worth of a passage shown for context, as a share of its note's best.
const CONTEXT: f32 = 0.7;
/// The least worth of the opening of a note that matches by a label.
const OPENING: f32 = 0.4;
/// What is left of the worth of a property or a bare heading.
const LABEL: f32 = 0.5;

pub struct Candidate {
    /// The note's number in the collection.
    pub number: usize,
    /// The score of each passage, where the best of all candidates has about 1.
    pub passages: Vec<f32>,
    pub score: f32,
    /// What may be shown of it.
    pub parts: AllowedParts,
    /// The position of each match in it, and the index of its word in the query, in order.
    pub matches: Vec<(u32, usize)>,
}

impl Candidate {
    pub fn best_passage(&self) -> f32 {
        self.passages.iter().copied().fold(0.0, f32::max)
    }

    /// What it says to the query.
    pub fn statement<'a>(&self, collection: &Collection<'a>) -> BestPassage<'a> {
        let rows = &collection.table(self.number).passages;
        let Some(best) = best_rows(&self.passages, 1).pop() else { return BestPassage::default() };
        let end = rows.get(best + 1).map_or(u32::MAX, |next| next.position.to_native());
        let in_best = self
            .matches
            .iter()
            .filter(|(position, _)| (rows[best].position.to_native()..end).contains(position));
        BestPassage {
            text: &collection.note(self.number).text()[rows[best].range()],
            words: in_best.map(|(_, word)| *word).collect(),
            score: self.passages[best],
            note_score: self.score,
        }
    }

    /// `standing` is its score as a share of the top hit's.
    pub fn hit<'a>(&self, collection: &Collection<'a>, standing: f32) -> Hit<'a> {
        let rows = &collection.table(self.number).passages;
        let (mut worths, best) = (self.passages.clone(), self.best_passage());
        if standing >= 1.0 {
            raise_short_section(rows, &mut worths, best);
        }
        raise_opening(rows, &mut worths, best);
        lower_labels(rows, &mut worths);
        for (row, worth) in rows.iter().zip(&mut worths) {
            if !self.parts.contain(row.range().start) {
                *worth = 0.0;
            }
        }
        let text = collection.note(self.number).text();
        let mut excerpts = Vec::<Excerpt>::new();
        for row in best_rows(&worths, EXCERPTS_PER_NOTE) {
            let (first, last) = whole_sentence(text, rows, row);
            let range = rows[first].range().start..rows[last].range().end;
            if excerpts
                .iter()
                .any(|earlier| earlier.range.start < range.end && range.start < earlier.range.end)
            {
                continue;
            }
            let heading = rows.get(rows[row].heading.to_native() as usize).filter(|_| !rows[row].is_heading);

            excerpts.push(Excerpt {
                range,
                line: rows[first].line.to_native() as usize,
                heading: heading.map(|heading| heading.range()),
                matches: 0,
                worth: worths[row] * standing,
                lesson: None,
            });
        }
        let mut hit = Hit { note: collection.note(self.number), excerpts, matches: 0 };
        hit.tell_lessons_apart(&self.parts);
        hit
    }
}

/// The first and the last row of the sentence that `row` is a piece of, as far as that is not too long to show.
fn whole_sentence(text: &str, rows: &[ArchivedPassageRow], row: usize) -> (usize, usize) {
    let runs_on = |before: &ArchivedPassageRow, after: &ArchivedPassageRow| {
        text.get(before.range().end..after.range().start) == Some(" ")
            && !text[before.range()].ends_with(['.', '!', '?'])
    };
    let fits =
        |first: usize, last: usize| rows[last].range().end - rows[first].range().start <= LONGEST_SENTENCE;
    let (mut first, mut last) = (row, row);
    while first > 0 && runs_on(&rows[first - 1], &rows[first]) && fits(first - 1, last) {
        first -= 1;
    }
    while last + 1 < rows.len() && runs_on(&rows[last], &rows[last + 1]) && fits(first, last + 1) {
        last += 1;
    }
    (first, last)
}

/// Steps and tables answer only when they are whole, so all of a short section around the best passage is shown.
fn raise_short_section(rows: &[ArchivedPassageRow], worths: &mut [f32], best: f32) {
    let Some(top) = best_rows(worths, 1).pop().map(|row| &rows[row]).filter(|top| top.is_prose()) else {
        return;
    };
    let section: Vec<_> =
        (0..rows.len()).filter(|row| rows[*row].is_prose() && rows[*row].heading == top.heading).collect();
    let words: u32 = section.iter().map(|row| u32::from(rows[*row].words.to_native())).sum();
    if words <= SHORT_SECTION_WORDS {
        for row in section {
            worths[row] = worths[row].max(CONTEXT * best);
        }
    }
}

/// A note that matches by a name, a title or a property says most in its opening.
fn raise_opening(rows: &[ArchivedPassageRow], worths: &mut [f32], best: f32) {
    let property_matches =
        rows.iter().zip(&*worths).any(|(row, worth)| row.is_property && *worth > 0.5 * best);
    let prose_matches = rows.iter().zip(&*worths).any(|(row, worth)| row.is_prose() && *worth > 0.0);
    if (property_matches || !prose_matches)
        && let Some(opening) = rows.iter().position(|row| row.is_prose())
    {
        worths[opening] = worths[opening].max(CONTEXT * best).max(OPENING);
    }
}

/// A heading is shown above its passages, so by itself only when it has none.
fn lower_labels(rows: &[ArchivedPassageRow], worths: &mut [f32]) {
    for (index, row) in rows.iter().enumerate() {
        if row.is_heading && rows.get(index + 1).is_some_and(|next| !next.is_heading) {
            worths[index] = 0.0;
        } else if !row.is_prose() {
            worths[index] *= LABEL;
        }
    }
}

/// The indexes of the highest `scores` above zero, highest first.
pub fn best_rows(scores: &[f32], limit: usize) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|row| scores[*row] > 0.0).collect();
    rows.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    rows.truncate(limit);
    rows
}
