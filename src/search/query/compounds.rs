//! Finds words inside the compounds of German, Dutch and Swedish, and a compound by its words. The notes' own
//! vocabulary stands in for a dictionary.

use super::parse::{Query, Word};
use crate::search::index::Collection;
use crate::search::words::language::Language;
use crate::text::lines;

/// Shorter stems stand inside other words by chance.
const SHORTEST_PART: usize = 4;
/// How much of a word's weight a note can get through a compound.
const SHARE: f32 = 0.4;
/// A stem that more compounds have is a syllable.
const MAX_COMPOUNDS: usize = 200;

impl Query {
    /// Adds, for each word, the compounds that hold it and the words that it is made of.
    pub fn add_compounds(&mut self, collection: &Collection) {
        let languages =
            Language::all().filter(|own| own.joins_words() && collection.languages() & own.bit() != 0);
        let mut added = Vec::new();
        for language in languages {
            for word in self.words.iter_mut().filter(|word| word.is_typed) {
                let parts =
                    parts_of(collection, language, &word.folded).into_iter().flatten().map(|term| vec![term]);
                let variants: Vec<_> =
                    holding(collection, language, &word.folded).into_iter().chain(parts).collect();
                if variants.is_empty() {
                    continue;
                }
                let weight = SHARE * word.weight;
                word.weight -= weight;
                added.extend(variants.into_iter().map(|terms| Word {
                    terms,
                    weight,
                    is_typed: false,
                    ..word.clone()
                }));
            }
        }
        self.words.extend(added);
    }
}

/// The term of `word`, with those of the compounds that hold it, if there are any.
fn holding(collection: &Collection, language: Language, word: &str) -> Option<Vec<String>> {
    let own = language.term(word);
    let (mark, stem) = own.split_at(1);
    let mut terms = Vec::new();
    for part in collection.parts.iter().filter(|_| stem.len() >= SHORTEST_PART) {
        let all = part.segment.stored.compounds.as_str();
        for at in memchr::memmem::find_iter(all.as_bytes(), stem) {
            let line = lines::around(all, at);
            let before = (at - line.start).saturating_sub(mark.len());
            let after = line.text.len() - (at - line.start) - stem.len();
            // What stands beside it must be long enough for a word, and is otherwise an affix.
            if line.text.starts_with(mark) && (before >= 3 || (before == 0 && after >= 3)) {
                terms.push(line.text.to_owned());
            }
        }
    }
    terms.sort_unstable();
    terms.dedup();
    terms.retain(|term| collection.has_any(std::slice::from_ref(term), |_| true));
    (1..=MAX_COMPOUNDS).contains(&terms.len()).then(|| [terms, vec![own]].concat())
}

/// The terms of two words of the notes that make up `word`. The stemmer takes off the letter that joins them.
fn parts_of(collection: &Collection, language: Language, word: &str) -> Option<[String; 2]> {
    let cuts =
        (SHORTEST_PART..=word.len().saturating_sub(SHORTEST_PART)).filter(|at| word.is_char_boundary(*at));
    let mut pairs = cuts
        .map(|at| word.split_at(at))
        .map(|(first, last)| [language.term(first.strip_suffix('s').unwrap_or(first)), language.term(last)]);
    pairs.find(|pair| pair.iter().all(|term| collection.has_any(std::slice::from_ref(term), |_| true)))
}
