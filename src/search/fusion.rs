//! Joins closeness in meaning to the score by words.

use super::candidate::Candidate;
use super::index::Collection;
use super::knob;
use super::meaning::{Similarity, unit};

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
    let whole = |candidate: &Candidate| {
        let rows = &collection.table(candidate.number).passages;
        similarity.whole(
            candidate.number,
            rows.iter().map(|row| {
                f32::from(row.words.to_native()).powf(knob("wpow", 0.5))
                    * if row.is_heading { knob("hw", 1.5) } else { 1.0 }
            }),
        )
    };
    let wholes: Vec<_> = candidates.iter().map(whole).collect();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let q = similarity.query();
    let sum =
        |which: &[usize]| unit((0..q.len()).map(|d| which.iter().map(|w| wholes[*w][d]).sum()).collect());
    let mut order: Vec<_> = (0..wholes.len()).collect();
    let key = |n: &usize| candidates[*n].score + knob("ro", 2.0) * dot(&q, &wholes[*n]);
    order.sort_by(|a, b| key(b).total_cmp(&key(a)));
    let (mean, top) = (sum(&order), sum(&order[..order.len().min(knob("rk", 3.0) as usize)]));
    let along = dot(&q, &mean);
    let moved = |neg: f32, pos: f32| {
        unit(
            (0..q.len())
                .map(|d| q[d] - neg * along * mean[d] + pos * (top[d] - knob("rc", 1.0) * mean[d]))
                .collect(),
        )
    };
    let (qp, qw) = (moved(knob("pneg", 0.0), knob("ppos", 0.0)), moved(knob("wneg", 0.0), knob("wpos", 0.0)));
    let nb = knob("snb", 0.0);
    let na = knob("sna", 0.0);
    let all: Vec<Vec<Option<f32>>> = candidates
        .iter()
        .map(|c| {
            let raw = similarity.cosines_to(c.number, &qp);
            let rows = &collection.table(c.number).passages;
            (0..raw.len())
                .map(|i| {
                    let own = raw[i]?;
                    let at = |j: usize| raw.get(j).copied().flatten().unwrap_or(own);
                    let w = f32::from(rows[i].words.to_native());
                    Some(
                        (own + nb * (at(i.wrapping_sub(1)) - own) + na * (at(i + 1) - own))
                            * (w / (w + knob("sshort", 0.0))),
                    )
                })
                .collect()
        })
        .collect();
    let measures: Vec<_> = all
        .iter()
        .zip(&wholes)
        .map(|(cosines, whole)| Some((cosines.iter().flatten().copied().reduce(f32::max)?, dot(whole, &qw))))
        .collect();
    let (passage_scale, whole_scale) = (
        Scale::of(measures.iter().flatten().map(|measure| measure.0)),
        Scale::of(measures.iter().flatten().map(|measure| measure.1)),
    );
    let by_words = candidates.iter().map(|candidate| candidate.score).fold(f32::EPSILON, f32::max);
    for ((candidate, measure), cosines) in candidates.iter_mut().zip(measures).zip(all) {
        // A note with no vectors yet is taken to be as close as its words suggest.
        let unknown = candidate.score / by_words;
        let (passage, whole) = measure.map_or((unknown, unknown), |(best, whole)| {
            (passage_scale.place(best), whole_scale.place(whole))
        });
        let words_before = candidate.passages.iter().copied().fold(0.0, f32::max);
        for (score, cosine) in candidate.passages.iter_mut().zip(cosines) {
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
