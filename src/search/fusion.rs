//! Joins closeness in meaning to the score by words.

use super::index::Collection;
use super::knob;
use super::meaning::Similarity;
use super::rank::Candidate;

/// How many notes can be hits by meaning alone.
const CLOSEST: usize = 20;
/// No model's unrelated texts are much further apart than this.
const LOWEST_FLOOR: f32 = 0.22;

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
pub fn fuse(
    collection: &Collection,
    similarity: &Similarity,
    is_identifier: bool,
    candidates: &mut [Candidate],
) {
    let trust = if is_identifier { 0.2 } else { 1.0 };
    let measure = |candidate: &Candidate| {
        let rows = &collection.table(candidate.number).passages;
        let whole = similarity.whole(
            candidate.number,
            rows.iter().map(|row| {
                f32::from(row.words.to_native()).powf(knob("wpow", 0.5))
                    * if row.is_heading { knob("hw", 1.5) } else { 1.0 }
            }),
        );
        Some((similarity.best[candidate.number]?, whole))
    };
    let measures: Vec<_> = candidates.iter().map(measure).collect();
    let (passage_scale, whole_scale) = (
        Scale::of(measures.iter().flatten().map(|measure| measure.0)),
        Scale::of(measures.iter().flatten().map(|measure| measure.1)),
    );
    let by_words = candidates.iter().map(|candidate| candidate.score).fold(f32::EPSILON, f32::max);
    for (candidate, measure) in candidates.iter_mut().zip(measures) {
        // A note with no vectors yet is taken to be as close as its words suggest.
        let unknown = candidate.score / by_words;
        let (passage, whole) = measure.map_or((unknown, unknown), |(best, whole)| {
            (passage_scale.place(best), whole_scale.place(whole))
        });
        let words_before = candidate.passages.iter().copied().fold(0.0, f32::max);
        for (score, cosine) in candidate.passages.iter_mut().zip(similarity.cosines(candidate.number)) {
            *score += trust * knob("sp", 0.7) * cosine.map_or(*score, |cosine| passage_scale.place(cosine));
        }
        let joint = candidate.passages.iter().copied().fold(0.0, f32::max) - words_before;
        candidate.score +=
            trust * (knob("sb", 0.3) * passage + knob("sw", 0.7) * whole) + knob("sj", 0.5) * joint;
    }
}

/// Puts cosines between 0 and 1, where 1 is the best among the candidates.
struct Scale {
    low: f32,
    high: f32,
}

impl Scale {
    fn of(cosines: impl Iterator<Item = f32>) -> Self {
        let (low, high) =
            cosines.fold((1.0_f32, 0.0_f32), |(low, high), cosine| (low.min(cosine), high.max(cosine)));
        // When all are about as close, the differences are noise and must stay small.
        Self { low: low.min(high - knob("spread", 0.3)), high }
    }

    fn place(&self, cosine: f32) -> f32 {
        ((cosine - self.low) / (self.high - self.low)).max(0.0)
    }
}
