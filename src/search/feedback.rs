//! Pseudo-relevance feedback: the best notes' own words help to order the others.

use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::index::Collection;
use super::knob;
use super::language::Language;
use super::query::Word;
use super::scoring::idf;

/// Words that mark the `best` texts, given as a note's number, its weight and a piece of it.
pub fn words(collection: &Collection, note_count: f32, best: &[(usize, f32, &str)]) -> Vec<Word> {
    let mut analyzer = Analyzer::default();
    let mut shares = FxHashMap::<Box<str>, f32>::default();
    for (note, weight, text) in best {
        let mut terms = Vec::new();
        analyzer.terms(text, Language(collection.table(*note).language), |term, _| {
            terms.extend((!term.is_stop_word && term.text.len() > 3).then(|| term.text.clone()))
        });
        let share = weight / (terms.len() as f32 + 10.0);
        terms.into_iter().for_each(|term| *shares.entry(term).or_default() += share);
    }
    let mut commonest: Vec<_> = shares.into_iter().collect();
    let by_share = |a: &(Box<str>, f32), b: &(Box<str>, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
    commonest.sort_unstable_by(by_share);
    commonest.truncate(knob("fcand", 40.0) as usize);
    for (term, share) in &mut commonest {
        let notes: u32 = collection.parts.iter().map(|part| part.segment.rough_count(term)).sum();
        *share *= idf(notes as f32, note_count);
    }
    commonest.sort_unstable_by(by_share);
    commonest.truncate(knob("fterms", 12.0) as usize);
    let total: f32 = commonest.iter().map(|(_, share)| share).sum();
    commonest
        .into_iter()
        .map(|(term, share)| Word {
            folded: String::new(),
            terms: vec![term.into()],
            weight: share / total,
            position: 0,
        })
        .collect()
}
