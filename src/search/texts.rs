//! Matching a few texts that are in no index, such as one project's lessons.

use std::collections::HashMap;

use super::analyzer::{Analyzer, language_of};
use super::language::Language;
use super::query::Query;
use super::scoring::{idf, saturate};

type Counts = HashMap<Box<str>, f32>;

fn counts(analyzer: &mut Analyzer, text: &str, language: Language, with_stop_words: bool) -> Counts {
    let mut counts = Counts::new();
    analyzer.terms(text, language, |term, _| {
        if with_stop_words || !term.is_stop_word {
            *counts.entry(term.text.clone()).or_default() += 1.0;
        }
    });
    counts
}

/// How well each text matches `query`, from 0 for not at all to 1 for the best.
pub fn relevance(query: &str, texts: &[&str]) -> Vec<f32> {
    let mut analyzer = Analyzer::default();
    let languages: Vec<_> = texts.iter().map(|text| language_of(text)).collect();
    let all: Vec<_> = texts
        .iter()
        .zip(&languages)
        .map(|(text, language)| counts(&mut analyzer, text, *language, true))
        .collect();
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
    let own = counts(&mut analyzer, text, language, false);
    let dice = |other: &&str| {
        let theirs = counts(&mut analyzer, other, language, false);
        2.0 * theirs.keys().filter(|term| own.contains_key(*term)).count() as f32
            / (own.len() + theirs.len()).max(1) as f32
    };
    others.iter().map(dice).collect()
}
