//! A note that may be a hit, and the choice of its passages to show.

use super::index::Collection;
use super::{Excerpt, Hit};

const EXCERPTS_PER_NOTE: usize = 14;
const SHORT_SECTION_WORDS: u32 = 110;
/// The worth of a passage shown for context, as a share of its note's best.
const CONTEXT: f32 = 0.7;
/// The least worth of the opening of a note that matches by a label.
const OPENING: f32 = 0.4;
/// What is left of the worth of a property or a bare heading.
const LABEL: f32 = 0.5;

pub struct Candidate {
    pub number: usize,
    /// The score of each passage, where the best of all candidates has about 1.
    pub passages: Vec<f32>,
    pub score: f32,
}

impl Candidate {
    /// `standing` is its score as a share of the top hit's.
    pub fn hit<'a>(&self, collection: &Collection<'a>, standing: f32) -> Hit<'a> {
        let rows = &collection.table(self.number).passages;
        let mut worths = self.passages.clone();
        let best = worths.iter().copied().fold(0.0, f32::max);
        // Steps and tables answer only when they are whole, so the top hit shows all of a short section.
        if let Some(&top) = best_rows(&worths, 1).first()
            && standing >= 1.0
            && rows[top].is_prose()
        {
            let section = (0..rows.len())
                .filter(|row| rows[*row].is_prose() && rows[*row].heading == rows[top].heading);
            let words: u32 = section.clone().map(|row| u32::from(rows[row].words.to_native())).sum();
            if words <= SHORT_SECTION_WORDS {
                section.for_each(|row| worths[row] = worths[row].max(CONTEXT * best));
            }
        }
        // A note that matches by a name, a title or a property says most in its opening.
        let by_label = (0..rows.len()).any(|row| rows[row].is_property && worths[row] > 0.5 * best)
            || !(0..rows.len()).any(|row| rows[row].is_prose() && worths[row] > 0.0);
        if let Some(opening) = rows.iter().position(|row| row.is_prose()).filter(|_| by_label) {
            worths[opening] = worths[opening].max(CONTEXT * best).max(OPENING);
        }
        for (row, worth) in worths.iter_mut().enumerate().filter(|(row, _)| !rows[*row].is_prose()) {
            // A heading is shown above its passages, and by itself only when it has none.
            let has_passages = rows[row].is_heading && rows.get(row + 1).is_some_and(|next| !next.is_heading);
            *worth *= if has_passages { 0.0 } else { LABEL };
        }
        let excerpt = |row: usize| Excerpt {
            range: rows[row].range(),
            line: rows[row].line.to_native() as usize,
            heading: rows
                .get(rows[row].heading.to_native() as usize)
                .filter(|_| !rows[row].is_heading)
                .map(|heading| heading.range()),
            matches: 0,
            worth: worths[row] * standing,
        };
        let excerpts = best_rows(&worths, EXCERPTS_PER_NOTE).into_iter().map(excerpt).collect();
        Hit { note: collection.note(self.number), excerpts, matches: 0 }
    }
}

/// The indexes of the highest `scores` above zero, highest first.
pub fn best_rows(scores: &[f32], limit: usize) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|row| scores[*row] > 0.0).collect();
    rows.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    rows.truncate(limit);
    rows
}
