//! Matching a few texts that are in no index, such as one project's lessons.

use std::collections::BTreeSet;
use std::collections::{HashMap, HashSet};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::search::bm25::{Bm25, idf};
use crate::search::query::parse::Query;
use crate::search::words::analyzer::{Analyzer, language_of};
use crate::search::words::language::Language;

const BM25: Bm25 = Bm25 { k1: 1.2, b: 0.5 };

/// How often each term stands in `text`.
fn counts(analyzer: &mut Analyzer, text: &str, language: Language) -> HashMap<Box<str>, f32> {
    let mut counts = HashMap::new();
    analyzer.terms(text, language, |term, _| *counts.entry(term.text.clone()).or_default() += 1.0);
    counts
}

/// The terms of `text` that are no stop words.
fn telling_terms(analyzer: &mut Analyzer, text: &str, language: Language) -> HashSet<Box<str>> {
    let mut terms = HashSet::new();
    analyzer.terms(text, language, |term, _| {
        if !term.is_stop_word {
            terms.insert(term.text.clone());
        }
    });
    terms
}

/// How well each text matches `query`, from 0 for not at all to 1 for the best.
pub fn relevance(query: &str, texts: &[&str]) -> Vec<f32> {
    let mut analyzer = Analyzer::default();
    let languages: Vec<_> = texts.iter().map(|text| language_of(text)).collect();
    let all: Vec<_> =
        texts.iter().zip(&languages).map(|(text, language)| counts(&mut analyzer, text, *language)).collect();
    let mean_length = texts.iter().map(|text| text.len() as f32).sum::<f32>() / texts.len() as f32;
    let mut scores = vec![0.0; texts.len()];
    for word in Query::parse(query, languages.iter().fold(0, |bits, language| bits | language.bit())).words {
        let frequencies: Vec<f32> = all
            .iter()
            .map(|counts| word.terms.iter().filter_map(|term| counts.get(term.as_str())).sum())
            .collect();
        let rarity =
            idf(frequencies.iter().filter(|frequency| **frequency > 0.0).count() as f32, texts.len() as f32);
        for ((score, frequency), text) in scores.iter_mut().zip(frequencies).zip(texts) {
            *score += word.weight * rarity * BM25.term_score(frequency, text.len() as f32 / mean_length);
        }
    }
    let best = scores.iter().copied().fold(f32::EPSILON, f32::max);
    scores.into_iter().map(|score| score / best).collect()
}

/// The share of words that `text` has in common with each of `others`, from 0 to 1.
pub fn likeness(text: &str, others: &[&str]) -> Vec<f32> {
    let (mut analyzer, language) = (Analyzer::default(), language_of(text));
    let own = telling_terms(&mut analyzer, text, language);
    others.iter().map(|other| dice(&own, &telling_terms(&mut analyzer, other, language))).collect()
}

/// For each of `texts`, the index of an earlier one with at least this `share` of words in common, if it has one.
pub fn earlier_twins(texts: &[String], share: f32, deadline: &Deadline) -> Result<Vec<Option<usize>>> {
    let mut analyzer = Analyzer::default();
    let all: Vec<_> =
        texts.iter().map(|text| telling_terms(&mut analyzer, text, language_of(text))).collect();
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for (index, terms) in all.iter().enumerate() {
        for term in terms {
            holders.entry(term).or_default().push(index);
        }
    }
    let mut twins = Vec::new();
    for (index, own) in all.iter().enumerate() {
        deadline.check()?;
        // A twin can lack only so many of its words, so it has one of that many rarest words and one more.
        let may_lack = own.len() - (own.len() as f32 * share / (2.0 - share)) as usize;
        let mut by_rarity: Vec<_> = own.iter().map(|term| &holders[&**term]).collect();
        by_rarity.sort_by_key(|holders| holders.len());
        let candidates: BTreeSet<_> = by_rarity
            .into_iter()
            .take(may_lack + 1)
            .flatten()
            .copied()
            .filter(|other| *other < index)
            .collect();
        twins.push(candidates.into_iter().find(|other| dice(own, &all[*other]) >= share));
    }
    Ok(twins)
}

fn dice(one: &HashSet<Box<str>>, other: &HashSet<Box<str>>) -> f32 {
    2.0 * one.intersection(other).count() as f32 / (one.len() + other.len()).max(1) as f32
}
