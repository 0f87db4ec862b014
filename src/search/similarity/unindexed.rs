//! Ranks and compares a few texts that are in no index, such as one project's lessons.

use std::collections::{HashMap, HashSet};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::search::bm25::{Bm25, idf};
use crate::search::query::parse::Query;
use crate::search::words::analyzer::{Analyzer, language_of};
use crate::search::words::language::Language;

const BM25: Bm25 = Bm25 { k1: 1.2, b: 0.5 };

/// How often each term occurs in `text`.
fn count_terms(analyzer: &mut Analyzer, text: &str, language: Language) -> HashMap<Box<str>, f32> {
    let mut counts = HashMap::new();
    analyzer.terms(text, language, |term, _| *counts.entry(term.text.clone()).or_default() += 1.0);
    counts
}

/// The distinct terms of `text`, without stop words.
fn content_terms(analyzer: &mut Analyzer, text: &str, language: Language) -> HashSet<Box<str>> {
    let mut terms = HashSet::new();
    analyzer.terms(text, language, |term, _| {
        if !term.is_stop_word {
            terms.insert(term.text.clone());
        }
    });
    terms
}

/// The BM25 score of each of `texts` for `query`, scaled so that the best is 1. A text that does not match gets 0.
pub fn relevance(query: &str, texts: &[&str]) -> Vec<f32> {
    let mut analyzer = Analyzer::default();
    let mut language_mask = 0;
    let mut term_counts = Vec::with_capacity(texts.len());
    for text in texts {
        let language = language_of(text);
        language_mask |= language.bit();
        term_counts.push(count_terms(&mut analyzer, text, language));
    }
    let mean_length = texts.iter().map(|text| text.len() as f32).sum::<f32>() / texts.len() as f32;
    let mut scores = vec![0.0; texts.len()];
    for word in Query::parse(query, language_mask).words {
        let frequencies: Vec<f32> = term_counts
            .iter()
            .map(|counts| word.terms.iter().filter_map(|term| counts.get(term.as_str())).sum())
            .collect();
        let matching_texts = frequencies.iter().filter(|frequency| **frequency > 0.0).count();
        let word_idf = idf(matching_texts as f32, texts.len() as f32);
        for (index, text) in texts.iter().enumerate() {
            let relative_length = text.len() as f32 / mean_length;
            scores[index] += word.weight * word_idf * BM25.term_score(frequencies[index], relative_length);
        }
    }
    let best = scores.iter().copied().fold(f32::EPSILON, f32::max);
    scores.into_iter().map(|score| score / best).collect()
}

/// The similarity of `text` to each of `others`, from 0 to 1: the Dice coefficient of their terms without stop words.
pub fn word_similarities(text: &str, others: &[&str]) -> Vec<f32> {
    let mut analyzer = Analyzer::default();
    let language = language_of(text);
    let terms = content_terms(&mut analyzer, text, language);
    others
        .iter()
        .map(|other| dice_coefficient(&terms, &content_terms(&mut analyzer, other, language)))
        .collect()
}

/// For each of `texts`, the index of the first earlier text whose Dice coefficient with it is at least
/// `min_similarity`, or `None` if there is no such near-duplicate.
pub fn earlier_duplicates(
    texts: &[String],
    min_similarity: f32,
    deadline: &Deadline,
) -> Result<Vec<Option<usize>>> {
    let mut analyzer = Analyzer::default();
    let term_sets: Vec<_> =
        texts.iter().map(|text| content_terms(&mut analyzer, text, language_of(text))).collect();
    let mut texts_by_term = HashMap::<&str, Vec<usize>>::new();
    for (index, terms) in term_sets.iter().enumerate() {
        for term in terms {
            texts_by_term.entry(term).or_default().push(index);
        }
    }
    let mut duplicates = Vec::new();
    for (index, terms) in term_sets.iter().enumerate() {
        deadline.check()?;
        // Prefix filter: a near-duplicate lacks at most `max_missing` of this text's terms, so it has one of the
        // `max_missing + 1` rarest. Only those terms are counted, since the common ones have long lists.
        let min_shared = (terms.len() as f32 * min_similarity / (2.0 - min_similarity)) as usize;
        let max_missing = terms.len() - min_shared;
        let mut posting_lists: Vec<_> = terms.iter().map(|term| &texts_by_term[&**term]).collect();
        posting_lists.sort_by_key(|list| list.len());
        posting_lists.truncate(max_missing + 1);
        let common_term_count = terms.len() - posting_lists.len();
        let mut shared_rare_terms = vec![0_u32; index];
        for list in posting_lists {
            for other in list.iter().take_while(|other| **other < index) {
                shared_rare_terms[*other] += 1;
            }
        }
        let is_duplicate = |other: &usize| {
            let other_terms = &term_sets[*other];
            // The bound assumes that the other text has all of the common terms, and spares most comparisons.
            let most_shared = shared_rare_terms[*other] as usize + common_term_count;
            dice(most_shared, terms.len(), other_terms.len()) >= min_similarity
                && dice_coefficient(terms, other_terms) >= min_similarity
        };
        duplicates.push((0..index).filter(|other| shared_rare_terms[*other] > 0).find(is_duplicate));
    }
    Ok(duplicates)
}

/// The overlap of two sets of terms, from 0 for disjoint sets to 1 for equal ones.
fn dice_coefficient(first: &HashSet<Box<str>>, second: &HashSet<Box<str>>) -> f32 {
    dice(first.intersection(second).count(), first.len(), second.len())
}

/// The Dice coefficient of two sets with these sizes, which have `shared` members in common.
fn dice(shared: usize, first_size: usize, second_size: usize) -> f32 {
    2.0 * shared as f32 / (first_size + second_size).max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filters_find_the_same_duplicates_as_a_comparison_of_all_pairs() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts = Vec::new();
        for _ in 0..150 {
            let words: Vec<_> = (0..random.usize(1..14)).map(|_| format!("w{}x", random.u8(..30))).collect();
            texts.push(words.join(" "));
        }
        let borrowed: Vec<_> = texts.iter().map(String::as_str).collect();
        let mut expected = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            expected.push(word_similarities(text, &borrowed[..index]).iter().position(|dice| *dice >= 0.6));
        }
        assert!(expected.iter().any(Option::is_some) && expected[1..].iter().any(Option::is_none));
        assert_eq!(earlier_duplicates(&texts, 0.6, &Deadline::none()).unwrap(), expected);
    }
}
