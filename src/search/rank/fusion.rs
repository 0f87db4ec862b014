//! Joins closeness in meaning to the score by words.

use super::candidate::Candidate;
use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::search::meaning::{Similarity, unit};
use crate::search::query::parse::Query;

/// How many notes can be hits by meaning alone.
const CLOSEST: usize = 20;
/// No model's unrelated texts are much further apart than this.
const LOWEST_FLOOR: f32 = 0.22;
/// How many of the best candidates the query is moved towards.
const LEADERS: usize = 3;
/// How far it is moved, to compare it with passages and with whole notes.
const PULL: (f32, f32) = (0.3, 0.5);
/// The share of a passage's closeness that comes from the next one, which often names its subject.
const FROM_NEXT: f32 = 0.15;
/// What closeness adds to a passage's score.
const PASSAGE_WEIGHT: f32 = 0.7;
/// What a note's score gets from its closest passage, and from the note as a whole.
const NOTE_WEIGHTS: (f32, f32) = (0.4, 1.0);
/// What it gets when one passage is good by words and by meaning at once.
const AGREEMENT_WEIGHT: f32 = 0.7;

/// The allowed notes that are closest to the query, by number.
pub fn closest(similarity: &Similarity, is_allowed: impl Fn(&usize) -> bool) -> Vec<usize> {
    let floor = similarity.floor.max(LOWEST_FLOOR);
    let mut notes: Vec<_> = (0..similarity.best.len())
        .filter(|note| similarity.best[*note] > Some(floor))
        .filter(is_allowed)
        .collect();
    let cosine = |note: &usize| similarity.best[*note].unwrap_or_default();
    if notes.len() > CLOSEST {
        notes.select_nth_unstable_by(CLOSEST, |a, b| cosine(b).total_cmp(&cosine(a)));
        notes.truncate(CLOSEST);
    }
    // With no word in common, a note must be nearly as close as the closest.
    let best = notes.iter().map(cosine).fold(floor, f32::max);
    notes.retain(|note| cosine(note) - floor >= 0.4 * (best - floor));
    notes.sort_unstable();
    notes
}

/// Adds to each candidate, and to its passages, how close they are among the candidates.
pub fn fuse(collection: &Collection, similarity: &Similarity, typed: &Query, candidates: &mut [Candidate]) {
    // A model knows little of what an identifier means.
    let trust = if typed.is_identifier { 0.2 } else { 1.0 };
    let rows = |candidate: &Candidate| &collection.table(candidate.number).passages;
    let weight = |row: &ArchivedPassageRow| words(row).sqrt() * if row.is_heading { 1.5 } else { 1.0 };
    let wholes: Vec<_> = candidates
        .iter()
        .map(|candidate| similarity.whole(candidate.number, rows(candidate).iter().map(weight)))
        .collect();
    let query = similarity.query();
    let lead = lead(&query, candidates, &wholes);
    let moved = |pull: f32| unit(query.iter().zip(&lead).map(|(own, lead)| own + pull * lead).collect());
    let (for_passages, for_wholes) = (moved(PULL.0), moved(PULL.1));

    let mut passages: Vec<_> =
        candidates.iter().map(|candidate| similarity.cosines_to(candidate.number, &for_passages)).collect();
    let unrelated = passages.iter().flatten().flatten().copied().fold(1.0, f32::min);
    for (candidate, cosines) in candidates.iter().zip(&mut passages) {
        temper(cosines, rows(candidate), unrelated);
    }
    let measure = |(cosines, whole): (&Vec<Option<f32>>, &Vec<f32>)| {
        Some((cosines.iter().flatten().copied().reduce(f32::max)?, dot(whole, &for_wholes)))
    };
    let measures: Vec<_> = passages.iter().zip(&wholes).map(measure).collect();
    let (passage_scale, whole_scale) = (
        Scale::of(measures.iter().flatten().map(|measure| measure.0), similarity.floor),
        Scale::of(measures.iter().flatten().map(|measure| measure.1), similarity.floor),
    );
    let by_words = candidates.iter().map(|candidate| candidate.score).fold(f32::EPSILON, f32::max);
    for ((candidate, measure), cosines) in candidates.iter_mut().zip(measures).zip(passages) {
        // A note with no vectors yet is taken to be as close as its words suggest.
        let unknown = candidate.score / by_words;
        let (passage, whole) = measure.map_or((unknown, unknown), |(best, whole)| {
            (passage_scale.place(best), whole_scale.place(whole))
        });
        let words_before = candidate.best_passage();
        for (score, cosine) in candidate.passages.iter_mut().zip(cosines) {
            *score += trust * PASSAGE_WEIGHT * cosine.map_or(*score, |cosine| passage_scale.place(cosine));
        }
        let agreement = candidate.best_passage() - words_before;
        candidate.score +=
            trust * (NOTE_WEIGHTS.0 * passage + NOTE_WEIGHTS.1 * whole) + AGREEMENT_WEIGHT * agreement;
    }
}

/// What sets the best candidates apart from the rest, as a direction.
fn lead(query: &[f32], candidates: &[Candidate], wholes: &[Vec<f32>]) -> Vec<f32> {
    let promise = |(candidate, whole): (&Candidate, &Vec<f32>)| candidate.score + 2.0 * dot(query, whole);
    let mut order: Vec<_> = candidates.iter().zip(wholes).map(promise).zip(wholes).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let centre = |count: usize| {
        let sum = |axis: usize| order.iter().take(count).map(|(_, whole)| whole[axis]).sum();
        unit((0..query.len()).map(sum).collect())
    };
    centre(LEADERS).into_iter().zip(centre(order.len())).map(|(leaders, all)| leaders - all).collect()
}

/// Blends each passage with the next, and draws short ones, which are close to much, towards `unrelated`.
fn temper(cosines: &mut [Option<f32>], rows: &[ArchivedPassageRow], unrelated: f32) {
    for (index, row) in rows.iter().enumerate() {
        let next = cosines.get(index + 1).copied().flatten();
        if let Some(own) = &mut cosines[index] {
            let blended = *own + FROM_NEXT * (next.unwrap_or(*own) - *own);
            *own = unrelated + (blended - unrelated) * words(row) / (words(row) + 1.0);
        }
    }
}

fn words(row: &ArchivedPassageRow) -> f32 {
    row.words.to_native().into()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Puts cosines between 0 and 1, where 1 is the best among the candidates.
struct Scale {
    low: f32,
    high: f32,
}

impl Scale {
    /// `floor` is what nonsense reaches, and so tells how much of the range the model uses.
    fn of(cosines: impl Iterator<Item = f32>, floor: f32) -> Self {
        let (low, high) =
            cosines.fold((1.0_f32, 0.0_f32), |(low, high), cosine| (low.min(cosine), high.max(cosine)));
        // When all are about as close, the differences are noise and must stay small.
        Self { low: low.min(high - 0.4 * (1.0 - floor).max(0.1)), high }
    }

    fn place(&self, cosine: f32) -> f32 {
        ((cosine - self.low) / (self.high - self.low)).max(0.0)
    }
}
