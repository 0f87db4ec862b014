//! Matching a few texts that are in no index, such as one project's lessons.

use std::collections::{HashMap, HashSet};

use super::analyzer::{Analyzer, language_of};
use super::language::Language;
use super::query::Query;
use super::scoring::{idf, saturate};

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
            *score += word.weight
                * rarity
                * saturate(frequency / (0.5 + 0.5 * text.len() as f32 / mean_length), 1.2);
        }
    }
    let best = scores.iter().copied().fold(f32::EPSILON, f32::max);
    scores.into_iter().map(|score| score / best).collect()
}

/// The share of words that `text` has in common with each of `others`, from 0 to 1.
pub fn likeness(text: &str, others: &[&str]) -> Vec<f32> {
    let (mut analyzer, language) = (Analyzer::default(), language_of(text));
    let own = telling_terms(&mut analyzer, text, language);
    let dice = |other: &&str| {
        let theirs = telling_terms(&mut analyzer, other, language);
        2.0 * theirs.intersection(&own).count() as f32 / (own.len() + theirs.len()).max(1) as f32
    };
    others.iter().map(dice).collect()
}
