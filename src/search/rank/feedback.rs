//! Pseudo-relevance feedback: reranks the candidates by the terms that are typical of the best ones.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::candidate::{Candidate, best_rows};
use super::scoring::Scorer;
use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::Analyzer;
use crate::search::words::language::Language;

/// How many of the best notes supply feedback terms, and from how many passages each.
const FEEDBACK_NOTES: usize = 6;
const PASSAGES_PER_NOTE: usize = 10;
/// How many of their commonest terms are weighted by idf, and how many of those are kept.
const CANDIDATE_TERMS: usize = 30;
const FEEDBACK_TERMS: usize = 12;
/// What the note that best matches the feedback terms gains.
const MAX_BOOST: f32 = 0.7;
/// The shared analyzer is dropped once it has cached this many words, which take about half a megabyte.
const MAX_CACHED_WORDS: usize = 4000;
const MIN_CANDIDATES: usize = 3;
/// The shortest feedback term, including its one-byte language prefix.
const MIN_TERM_BYTES: usize = 4;

/// Kept between searches, since stemming the same words again would take a quarter of each search's time.
static ANALYZER: Mutex<Option<Analyzer>> = Mutex::new(None);

/// A passage of one of the best candidates, from which feedback terms are drawn.
struct FeedbackPassage<'a> {
    note_number: usize,
    weight: f32,
    text: &'a str,
}

/// Boosts the `candidates` that contain the terms typical of the best ones. `candidates` must be sorted best first. The
/// boost shrinks to nothing as `pasted_share` goes from 0 (a question) to 1 (a pasted text).
pub fn boost_similar_to_best(
    collection: &Collection,
    scorer: &Scorer,
    candidates: &mut [Candidate],
    pasted_share: f32,
) {
    // A pasted text has enough words of its own.
    if candidates.len() < MIN_CANDIDATES || pasted_share >= 1.0 {
        return;
    }
    let passages = feedback_passages(collection, candidates);
    let mut numbers: Vec<_> = candidates.iter().map(|candidate| candidate.number).collect();
    numbers.sort_unstable();
    let mut feedback_scores = vec![0.0; numbers.len()];
    for (term, weight) in typical_terms(collection, scorer.note_count(), &passages) {
        collection.for_each_posting_among(Zone::Body, &term, &numbers, |index, posting| {
            feedback_scores[index] += weight * scorer.body_term_score(numbers[index], posting.count);
        });
    }
    let best_score = feedback_scores.iter().copied().fold(f32::EPSILON, f32::max);
    for candidate in candidates {
        let score = numbers.binary_search(&candidate.number).map_or(0.0, |index| feedback_scores[index]);
        candidate.score += (1.0 - pasted_share) * MAX_BOOST * score / best_score;
    }
}

/// The best passages of the first `candidates`, each weighted by the square of its note's score relative to the best.
fn feedback_passages<'a>(collection: &Collection<'a>, candidates: &[Candidate]) -> Vec<FeedbackPassage<'a>> {
    let mut passages = Vec::new();
    for candidate in candidates.iter().take(FEEDBACK_NOTES) {
        let note_number = candidate.number;
        let note_text = collection.note(note_number).text();
        let rows = &collection.table(note_number).passages;
        let weight = (candidate.score / candidates[0].score).powi(2);
        for row in best_rows(&candidate.passage_scores, PASSAGES_PER_NOTE) {
            passages.push(FeedbackPassage { note_number, weight, text: &note_text[rows[row].range()] });
        }
    }
    passages
}

/// The terms that are common in `passages` and rare in the collection, each with its weight.
fn typical_terms(
    collection: &Collection,
    note_count: f32,
    passages: &[FeedbackPassage],
) -> Vec<(Box<str>, f32)> {
    let mut terms = top_terms(term_frequencies(collection, passages).into_iter().collect(), CANDIDATE_TERMS);
    for (term, weight) in &mut terms {
        let key = Zone::Body.key(term);
        let document_frequency: u32 =
            collection.shards.iter().map(|shard| shard.segment.postings(&key).records_left()).sum();
        *weight *= idf(document_frequency as f32, note_count).powi(2);
    }
    top_terms(terms, FEEDBACK_TERMS)
}

/// Each term's relative frequency in a passage times the passage's weight, summed over `passages`. Stop words and very
/// short terms are skipped.
fn term_frequencies(collection: &Collection, passages: &[FeedbackPassage]) -> FxHashMap<Box<str>, f32> {
    let mut analyzer = ANALYZER.lock().take().unwrap_or_default();
    let mut frequencies = FxHashMap::<Box<str>, f32>::default();
    for passage in passages {
        // The word count is estimated at one word per ten bytes. Ten words are added, so that the terms of a very short
        // passage do not dominate.
        let smoothed_word_count = passage.text.len() as f32 / 10.0 + 10.0;
        let occurrence_weight = passage.weight / smoothed_word_count;
        let language = Language(collection.table(passage.note_number).language);
        analyzer.terms(passage.text, language, |term, _| {
            if term.is_stop_word || term.text.len() < MIN_TERM_BYTES {
                return;
            }
            if let Some(frequency) = frequencies.get_mut(&term.text) {
                *frequency += occurrence_weight;
            } else {
                frequencies.insert(term.text.clone(), occurrence_weight);
            }
        });
    }
    *ANALYZER.lock() = Some(analyzer).filter(|analyzer| analyzer.word_count() < MAX_CACHED_WORDS);
    frequencies
}

/// Keeps the `count` terms with the highest weights, in no particular order. Ties are broken alphabetically.
fn top_terms(mut terms: Vec<(Box<str>, f32)>, count: usize) -> Vec<(Box<str>, f32)> {
    if terms.len() > count {
        terms.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        terms.truncate(count);
    }
    terms
}
