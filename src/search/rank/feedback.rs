//! Pseudo-relevance feedback: the best notes' own words help to order the others.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::candidate::{Candidate, best_rows};
use super::scoring::Scorer;
use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::Analyzer;
use crate::search::words::language::Language;

/// How many of the best notes give words, and from how many passages each.
const NOTES: usize = 6;
const PASSAGES: usize = 10;
/// How many of their commonest words are weighed by rarity, and how many of those are kept.
const WORDS_WEIGHED: usize = 30;
const WORDS_KEPT: usize = 12;
/// What the note that has the most of those words gains.
const WEIGHT: f32 = 0.7;
/// About half a megabyte.
const WORDS_REMEMBERED: usize = 4000;

/// Kept between searches, since stemming the same words again would be a quarter of each.
static ANALYZER: Mutex<Option<Analyzer>> = Mutex::new(None);

/// Raises the `candidates`, sorted best first, that share the words of the best. It adds no hit.
pub fn raise_alike(collection: &Collection, scorer: &Scorer, candidates: &mut [Candidate], wordiness: f32) {
    // A whole text has words enough of its own.
    if candidates.len() < 3 || wordiness >= 1.0 {
        return;
    }
    let mut best = Vec::new();
    for candidate in candidates.iter().take(NOTES) {
        let (text, rows) =
            (collection.note(candidate.number).text(), &collection.table(candidate.number).passages);
        let share = (candidate.score / candidates[0].score).powi(2);
        let top = best_rows(&candidate.passages, PASSAGES);
        best.extend(top.iter().map(|row| (candidate.number, share, &text[rows[*row].range()])));
    }
    let mut numbers: Vec<_> = candidates.iter().map(|candidate| candidate.number).collect();
    numbers.sort_unstable();
    let mut scores = vec![0.0; numbers.len()];
    for (term, weight) in typical_terms(collection, scorer.note_count(), &best) {
        collection.postings_among(Zone::Body, &term, &numbers, |index, posting| {
            scores[index] += weight * scorer.in_body(numbers[index], posting.count);
        });
    }
    let top = scores.iter().copied().fold(f32::EPSILON, f32::max);
    for candidate in candidates {
        let score = numbers.binary_search(&candidate.number).map_or(0.0, |index| scores[index]);
        candidate.score += (1.0 - wordiness) * WEIGHT * score / top;
    }
}

/// The terms that are common in the `best` texts and rare elsewhere, each with its weight. Each text comes with its
/// note's number and its weight.
fn typical_terms(
    collection: &Collection,
    note_count: f32,
    best: &[(usize, f32, &str)],
) -> Vec<(Box<str>, f32)> {
    let mut analyzer = ANALYZER.lock().take().unwrap_or_default();
    let mut shares = FxHashMap::<Box<str>, f32>::default();
    for (note, weight, text) in best {
        // About every tenth byte begins a word that counts.
        let share = weight / (text.len() as f32 / 10.0 + 10.0);
        analyzer.terms(text, Language(collection.table(*note).language), |term, _| {
            if term.is_stop_word || term.text.len() <= 3 {
                return;
            }
            match shares.get_mut(&term.text) {
                Some(known) => *known += share,
                None => drop(shares.insert(term.text.clone(), share)),
            }
        });
    }
    *ANALYZER.lock() = Some(analyzer).filter(|analyzer| analyzer.word_count() < WORDS_REMEMBERED);
    let commonest = heaviest(shares.into_iter().collect(), WORDS_WEIGHED);
    let rarity = |term: &str| {
        let key = Zone::Body.key(term);
        idf(
            collection.parts.iter().map(|part| part.segment.list(&key).records_left()).sum::<u32>() as f32,
            note_count,
        )
    };
    let weigh = |(term, share): (Box<str>, f32)| {
        let weight = share * rarity(&term).powi(2);
        (term, weight)
    };
    heaviest(commonest.into_iter().map(weigh).collect(), WORDS_KEPT)
}

fn heaviest(mut terms: Vec<(Box<str>, f32)>, count: usize) -> Vec<(Box<str>, f32)> {
    if terms.len() > count {
        terms.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        terms.truncate(count);
    }
    terms
}
