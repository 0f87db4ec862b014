//! Ranks the newer of two notes first when they say much the same, since a fact may have changed between them.

use std::collections::BTreeSet;

use jiff::civil::DateTime;

use crate::search::similarity::unindexed::word_similarities;
use crate::vault::catalog::Entry;

/// A function that returns a note's date.
pub type DateLookup<'a> = &'a dyn Fn(Entry) -> DateTime;

/// How many of the best hits are compared.
const MAX_COMPARED_HITS: usize = 10;
/// English words that signal that a fact has changed.
const CHANGE_WORDS: &str = "added adjusted changed decreased extended increased instead longer lowered moved new now \
    postponed raised reduced replaced rescheduled revised shortened switched update updated";
/// Two passages that share at least this fraction of their words are about the same thing.
const SAME_TOPIC_SIMILARITY: f32 = 0.6;
/// Two passages that share less than this fraction are about different things.
const MIN_SIMILARITY: f32 = 0.15;
/// What a newer passage must reach if it mentions a change or repeats the older passage.
const LENIENT: Thresholds =
    Thresholds { note_score: 0.5, passage_score: 0.6, older_words: 0.5, query_words: 0.4 };
/// What any other newer passage must reach.
const STRICT: Thresholds =
    Thresholds { note_score: 0.8, passage_score: 0.9, older_words: 0.75, query_words: 0.5 };

/// The minimum shares at which a newer passage counts as answering the query like an older one.
struct Thresholds {
    /// The newer note's score, as a share of the older note's.
    note_score: f32,
    /// The newer passage's score, as a share of the older passage's.
    passage_score: f32,
    /// The weight of the query words in both passages, as a share of the weight of those in the older passage.
    older_words: f32,
    /// The weight of the query words in both passages, as a share of the weight of the whole query.
    query_words: f32,
}

/// A note's best passage for a query.
#[derive(Default)]
pub struct BestPassage<'a> {
    pub text: &'a str,
    /// The indexes of the query words that occur in the passage.
    pub words: BTreeSet<usize>,
    pub score: f32,
    pub note_score: f32,
}

impl BestPassage<'_> {
    /// Whether `newer` answers the query about as well as this passage, with the same query words, and restates it.
    /// `word_weights` has the weight of each query word.
    pub fn is_restated_by(&self, newer: &Self, word_weights: &[f32]) -> bool {
        let shared_weight: f32 = self.words.intersection(&newer.words).map(|word| word_weights[*word]).sum();
        let older_weight: f32 = self.words.iter().map(|word| word_weights[*word]).sum();
        let query_weight: f32 = word_weights.iter().sum();
        let reaches = |thresholds: &Thresholds| {
            newer.note_score >= thresholds.note_score * self.note_score
                && newer.score >= thresholds.passage_score * self.score
                && shared_weight >= thresholds.older_words * older_weight
                && shared_weight >= thresholds.query_words * query_weight
        };
        // A passage that meets only the lenient thresholds must also mention a change or closely repeat this one.
        reaches(&LENIENT) && restates(self.text, newer.text, reaches(&STRICT))
    }
}

/// Whether `newer` repeats or updates what `older` says. A few shared words are enough if `newer` mentions a change, or
/// if the caller knows that both texts answer the query alike.
pub fn restates(older: &str, newer: &str, answers_query_alike: bool) -> bool {
    let similarity = word_similarities(older, &[newer])[0];
    if similarity >= SAME_TOPIC_SIMILARITY {
        return true;
    }
    similarity >= MIN_SIMILARITY && (answers_query_alike || mentions_change(newer))
}

/// Whether `text` has one of the [`CHANGE_WORDS`].
fn mentions_change(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    words.any(|word| CHANGE_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}

/// Moves newer hits in front of the older hits that they restate. For each of the top hits in `ranked`, the newest
/// lower-ranked hit that is newer and restates it is moved just before it. All other hits keep their order.
/// `is_restated_by` is called with the better-ranked hit first.
pub fn promote_newer<T>(
    ranked: &mut [T],
    date_of: impl Fn(&T) -> DateTime,
    mut is_restated_by: impl FnMut(&T, &T) -> bool,
) {
    let compared = ranked.len().min(MAX_COMPARED_HITS);
    let mut dates: Vec<_> = ranked[..compared].iter().map(date_of).collect();
    for rank in 0..compared {
        let mut newest = rank;
        for later in rank + 1..compared {
            if dates[later] > dates[newest] && is_restated_by(&ranked[rank], &ranked[later]) {
                newest = later;
            }
        }
        ranked[rank..=newest].rotate_right(1);
        dates[rank..=newest].rotate_right(1);
    }
}
