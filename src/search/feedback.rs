//! Pseudo-relevance feedback: the best notes' own words help to order the others.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::candidate::{Candidate, best_rows};
use super::index::Collection;
use super::language::Language;
use super::query::Word;
use super::scoring::{Scorer, idf};
use super::segment::Zone;

/// How many of the best notes give words, and from how many passages each.
const NOTES: usize = 6;
const PASSAGES: usize = 10;
/// How many of their commonest words are weighed by rarity, and how many of those are kept.
const WORDS_WEIGHED: usize = 40;
const WORDS_KEPT: usize = 12;
/// What the note that has the most of those words gains.
const WEIGHT: f32 = 0.7;
/// About half a megabyte.
const WORDS_REMEMBERED: usize = 4000;

/// Kept between searches, since stemming the same words again would be a quarter of each.
static ANALYZER: Mutex<Option<Analyzer>> = Mutex::new(None);

/// Raises the `candidates`, sorted best first, that share the words of the best. It adds no hit.
pub fn raise_alike(
    collection: &Collection,
    scorer: &mut Scorer,
    candidates: &mut [Candidate],
    wordiness: f32,
) {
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
    let mut scores = vec![0.0; collection.span];
    for word in typical_words(collection, scorer.note_count(), &best) {
        scorer.add_word(&word, &mut scores);
    }
    let top = candidates.iter().map(|candidate| scores[candidate.number]).fold(f32::EPSILON, f32::max);
    for candidate in candidates {
        candidate.score += (1.0 - wordiness) * WEIGHT * scores[candidate.number] / top;
    }
}

/// The words that are common in the `best` texts and rare elsewhere. Each text comes with its note's number
/// and its weight.
fn typical_words(collection: &Collection, note_count: f32, best: &[(usize, f32, &str)]) -> Vec<Word> {
    let mut analyzer = ANALYZER.lock().take().unwrap_or_default();
    let mut shares = FxHashMap::<Box<str>, f32>::default();
    for (note, weight, text) in best {
        let mut terms = Vec::new();
        analyzer.terms(text, Language(collection.table(*note).language), |term, _| {
            if !term.is_stop_word && term.text.len() > 3 {
                terms.push(term.text.clone());
            }
        });
        let share = weight / (terms.len() as f32 + 10.0);
        for term in terms {
            *shares.entry(term).or_default() += share;
        }
    }
    *ANALYZER.lock() = Some(analyzer).filter(|analyzer| analyzer.word_count() < WORDS_REMEMBERED);
    let mut commonest: Vec<_> = shares.into_iter().collect();
    let by_share = |a: &(Box<str>, f32), b: &(Box<str>, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
    commonest.sort_unstable_by(by_share);
    commonest.truncate(WORDS_WEIGHED);
    for (term, share) in &mut commonest {
        let notes: u32 =
            collection.parts.iter().map(|part| part.segment.list(Zone::Body, term).records_left()).sum();
        *share *= idf(notes as f32, note_count);
    }
    commonest.sort_unstable_by(by_share);
    commonest.truncate(WORDS_KEPT);
    let total: f32 = commonest.iter().map(|(_, share)| share).sum();
    commonest
        .into_iter()
        .map(|(term, share)| Word {
            written: String::new(),
            folded: String::new(),
            terms: vec![term.into()],
            weight: share / total,
            position: 0,
            is_typed: false,
        })
        .collect()
}
