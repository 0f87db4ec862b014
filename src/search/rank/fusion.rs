//! Adds semantic similarity to the lexical scores of notes and passages.

use super::candidate::Candidate;
use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::search::query::parse::Query;
use crate::search::semantic::{Similarity, unit};

/// How many notes can be hits by semantic similarity alone.
const MAX_SEMANTIC_MATCHES: usize = 20;
/// The lower bound on the cosine of a match. No model puts unrelated texts much further apart than this.
const MIN_FLOOR: f32 = 0.22;
/// A semantic match must exceed the floor by at least this share of what the closest note exceeds it by.
const MIN_SHARE_OF_CLOSEST: f32 = 0.4;
/// How many of the best candidates the query vector is moved towards.
const FEEDBACK_NOTES: usize = 3;
/// How far the query vector is moved before it is compared with passages, and with whole notes.
const PASSAGE_QUERY_SHIFT: f32 = 0.3;
const NOTE_QUERY_SHIFT: f32 = 0.5;
/// The weight of a note's cosine, beside its lexical score, in choosing the best candidates.
const FEEDBACK_COSINE_WEIGHT: f32 = 2.0;
/// The share of a passage's cosine that comes from the next passage, which often names its subject.
const NEXT_PASSAGE_SHARE: f32 = 0.15;
/// The weight of a passage's normalized cosine in its score.
const PASSAGE_WEIGHT: f32 = 0.7;
/// The weights, in a note's score, of its closest passage's cosine and of the whole note's cosine.
const CLOSEST_PASSAGE_WEIGHT: f32 = 0.4;
const WHOLE_NOTE_WEIGHT: f32 = 1.0;
/// The weight, in a note's score, of having one passage that is good both lexically and semantically.
const AGREEMENT_WEIGHT: f32 = 0.7;
/// The factor on semantic scores if the query is an identifier, whose meaning a model hardly knows.
const IDENTIFIER_TRUST: f32 = 0.2;
/// The factor on a heading's weight in its note's vector.
const HEADING_WEIGHT: f32 = 1.5;
/// A scale spans at least this share of the range of cosines that the model uses.
const MIN_SCALE_SHARE: f32 = 0.4;
/// The least that a model's range of cosines is taken to be.
const MIN_MODEL_RANGE: f32 = 0.1;

/// The sorted numbers of the allowed notes that are semantically closest to the query.
pub fn closest_notes(similarity: &Similarity, is_allowed: impl Fn(&usize) -> bool) -> Vec<usize> {
    // The floor is the cosine that even a meaningless query reaches, so a match must exceed it.
    let floor = similarity.floor.max(MIN_FLOOR);
    let mut notes: Vec<_> = (0..similarity.best_cosines.len())
        .filter(|note| similarity.best_cosines[*note] > Some(floor))
        .filter(is_allowed)
        .collect();
    let cosine = |note: &usize| similarity.best_cosines[*note].unwrap_or_default();
    if notes.len() > MAX_SEMANTIC_MATCHES {
        notes.select_nth_unstable_by(MAX_SEMANTIC_MATCHES, |a, b| cosine(b).total_cmp(&cosine(a)));
        notes.truncate(MAX_SEMANTIC_MATCHES);
    }
    // These notes may share no word with the query, so each must be nearly as close as the closest.
    let best = notes.iter().map(cosine).fold(floor, f32::max);
    notes.retain(|note| cosine(note) - floor >= MIN_SHARE_OF_CLOSEST * (best - floor));
    notes.sort_unstable();
    notes
}

/// The cosines of one candidate to the query.
struct NoteCosines {
    closest_passage: f32,
    whole_note: f32,
}

/// Adds semantic similarity to the scores of each candidate and of its passages. Cosines are normalized among the
/// candidates first.
pub fn add_semantic_scores(
    collection: &Collection,
    similarity: &Similarity,
    query: &Query,
    candidates: &mut [Candidate],
) {
    let trust = if query.is_identifier { IDENTIFIER_TRUST } else { 1.0 };
    let (passage_cosines, note_cosines) = cosines_after_feedback(collection, similarity, candidates);
    let known_cosines = || note_cosines.iter().flatten();
    let passage_scale =
        CosineScale::from_cosines(known_cosines().map(|note| note.closest_passage), similarity.floor);
    let note_scale = CosineScale::from_cosines(known_cosines().map(|note| note.whole_note), similarity.floor);
    let best_lexical_score = candidates.iter().map(|candidate| candidate.score).fold(f32::EPSILON, f32::max);
    for (index, candidate) in candidates.iter_mut().enumerate() {
        // A note or passage with no vector yet is taken to be as close as its lexical score suggests.
        let mut closest_passage = candidate.score / best_lexical_score;
        let mut whole_note = closest_passage;
        if let Some(cosines) = &note_cosines[index] {
            closest_passage = passage_scale.normalize(cosines.closest_passage);
            whole_note = note_scale.normalize(cosines.whole_note);
        }
        let best_lexical_passage = candidate.best_passage_score();
        for (score, cosine) in candidate.passage_scores.iter_mut().zip(&passage_cosines[index]) {
            let semantic_score = cosine.map_or(*score, |cosine| passage_scale.normalize(cosine));
            *score += trust * PASSAGE_WEIGHT * semantic_score;
        }
        // The best passage score gains most when one passage is good both lexically and semantically.
        let agreement = candidate.best_passage_score() - best_lexical_passage;
        let semantic_score = CLOSEST_PASSAGE_WEIGHT * closest_passage + WHOLE_NOTE_WEIGHT * whole_note;
        candidate.score += trust * semantic_score + AGREEMENT_WEIGHT * agreement;
    }
}

/// The cosine of each passage of one note. `None` for a passage that has no vector.
type PassageCosines = Vec<Option<f32>>;

/// Moves the query vector towards the best candidates (Rocchio feedback), and compares each candidate with it. Returns,
/// by candidate, the smoothed cosines of its passages, and its cosines as a note if it has any vectors.
fn cosines_after_feedback(
    collection: &Collection,
    similarity: &Similarity,
    candidates: &[Candidate],
) -> (Vec<PassageCosines>, Vec<Option<NoteCosines>>) {
    let rows_of = |candidate: &Candidate| &collection.table(candidate.number).passages;
    let note_vectors: Vec<_> = candidates
        .iter()
        .map(|candidate| {
            similarity.note_vector(candidate.number, rows_of(candidate).iter().map(weight_in_note))
        })
        .collect();
    let query_vector = similarity.query_vector();
    let direction = feedback_direction(&query_vector, candidates, &note_vectors);
    let passage_query = shift_vector(&query_vector, &direction, PASSAGE_QUERY_SHIFT);
    let note_query = shift_vector(&query_vector, &direction, NOTE_QUERY_SHIFT);

    let mut passage_cosines: Vec<_> =
        candidates.iter().map(|candidate| similarity.cosines_to(candidate.number, &passage_query)).collect();
    let lowest_cosine = passage_cosines.iter().flatten().flatten().copied().fold(1.0, f32::min);
    let mut note_cosines = Vec::with_capacity(candidates.len());
    for (index, cosines) in passage_cosines.iter_mut().enumerate() {
        smooth_cosines(cosines, rows_of(&candidates[index]), lowest_cosine);
        let closest = cosines.iter().flatten().copied().reduce(f32::max);
        note_cosines.push(closest.map(|closest_passage| NoteCosines {
            closest_passage,
            whole_note: dot(&note_vectors[index], &note_query),
        }));
    }
    (passage_cosines, note_cosines)
}

/// A passage's weight in its note's vector: the root of its word count, and more for a heading.
fn weight_in_note(row: &ArchivedPassageRow) -> f32 {
    word_count(row).sqrt() * if row.is_heading { HEADING_WEIGHT } else { 1.0 }
}

/// The unit vector of `vector + distance * direction`.
fn shift_vector(vector: &[f32], direction: &[f32], distance: f32) -> Vec<f32> {
    unit(vector.iter().zip(direction).map(|(value, step)| value + distance * step).collect())
}

/// The direction that sets the best candidates apart: their centroid minus the centroid of all candidates.
/// `note_vectors` has each candidate's vector.
fn feedback_direction(query_vector: &[f32], candidates: &[Candidate], note_vectors: &[Vec<f32>]) -> Vec<f32> {
    let mut ranked = Vec::with_capacity(candidates.len());
    for (candidate, vector) in candidates.iter().zip(note_vectors) {
        ranked.push((candidate.score + FEEDBACK_COSINE_WEIGHT * dot(query_vector, vector), vector));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let centroid_of_best = |count: usize| {
        let sum_on_axis = |axis: usize| ranked.iter().take(count).map(|(_, vector)| vector[axis]).sum();
        unit((0..query_vector.len()).map(sum_on_axis).collect())
    };
    let best_centroid = centroid_of_best(FEEDBACK_NOTES);
    let overall_centroid = centroid_of_best(ranked.len());
    best_centroid.into_iter().zip(overall_centroid).map(|(best, overall)| best - overall).collect()
}

/// Blends each passage's cosine with the next passage's, and then moves it towards `baseline`, the cosine of unrelated
/// text. A shorter passage is moved further, since a short passage is close to many queries.
fn smooth_cosines(cosines: &mut [Option<f32>], rows: &[ArchivedPassageRow], baseline: f32) {
    for (index, row) in rows.iter().enumerate() {
        let next = cosines.get(index + 1).copied().flatten();
        if let Some(cosine) = &mut cosines[index] {
            let blended = *cosine + NEXT_PASSAGE_SHARE * (next.unwrap_or(*cosine) - *cosine);
            *cosine = baseline + (blended - baseline) * word_count(row) / (word_count(row) + 1.0);
        }
    }
}

fn word_count(row: &ArchivedPassageRow) -> f32 {
    row.words.to_native().into()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Maps cosines linearly to the range from 0 to 1, where 1 is the best among the candidates.
struct CosineScale {
    low: f32,
    high: f32,
}

impl CosineScale {
    /// A scale from the lowest to the highest of `cosines`, widened downwards if they are close together. `floor` is
    /// the cosine that a meaningless query reaches, so the model's useful range is from `floor` to 1.
    fn from_cosines(cosines: impl Iterator<Item = f32>, floor: f32) -> Self {
        let mut low = 1.0_f32;
        let mut high = 0.0_f32;
        for cosine in cosines {
            low = low.min(cosine);
            high = high.max(cosine);
        }
        // When all cosines are about equal, their differences are noise, which a narrow scale would magnify.
        let min_width = MIN_SCALE_SHARE * (1.0 - floor).max(MIN_MODEL_RANGE);
        Self { low: low.min(high - min_width), high }
    }

    /// The position of `cosine` on the scale: 0 at or below its low end, and 1 at its high end.
    fn normalize(&self, cosine: f32) -> f32 {
        ((cosine - self.low) / (self.high - self.low)).max(0.0)
    }
}
