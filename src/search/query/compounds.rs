//! Matches a query word inside the compounds of German, Dutch and Swedish, and a compound by its parts. The notes' own
//! vocabulary stands in for a dictionary.

use super::parse::{Query, Word};
use crate::search::index::Collection;
use crate::search::words::language::Language;
use crate::text::lines;

/// Shorter stems occur inside other words by chance.
const MIN_PART_BYTES: usize = 4;
/// How much of a word's weight a note can get through a compound.
const COMPOUND_SHARE: f32 = 0.4;
/// A stem that occurs in more compounds than this is only a syllable.
const MAX_COMPOUNDS: usize = 200;
/// The rest of a compound must be this long to be a word. Anything shorter is an affix.
const MIN_REMAINDER_BYTES: usize = 3;

impl Query {
    /// Adds variants of each typed word: the compounds that contain it, and the two words that it is made of. A word
    /// that has variants gives up [`COMPOUND_SHARE`] of its weight, and each variant gets that amount.
    pub fn add_compounds(&mut self, collection: &Collection) {
        let languages = Language::all()
            .filter(|language| language.forms_compounds() && collection.languages() & language.bit() != 0);
        let mut variant_words = Vec::new();
        for language in languages {
            for word in self.words.iter_mut().filter(|word| word.is_typed) {
                let mut variants = Vec::new();
                if let Some(terms) = terms_with_compounds(collection, language, &word.folded) {
                    variants.push(terms);
                }
                if let Some([first, second]) = split_compound(collection, language, &word.folded) {
                    variants.push(vec![first]);
                    variants.push(vec![second]);
                }
                if variants.is_empty() {
                    continue;
                }
                let weight = COMPOUND_SHARE * word.weight;
                word.weight -= weight;
                for terms in variants {
                    variant_words.push(Word { terms, weight, is_typed: false, ..word.clone() });
                }
            }
        }
        self.words.extend(variant_words);
    }
}

/// The terms of the notes' compounds that contain the stem of `word`, followed by the term of `word` itself. `None` if
/// the stem is too short, or if there are no such compounds or too many.
fn terms_with_compounds(collection: &Collection, language: Language, word: &str) -> Option<Vec<String>> {
    let word_term = language.term(word);
    let (language_prefix, stem) = word_term.split_at(1);
    if stem.len() < MIN_PART_BYTES {
        return None;
    }
    let mut terms = Vec::new();
    for shard in &collection.shards {
        let compound_lines = shard.segment.stored.compounds.as_str();
        for offset in memchr::memmem::find_iter(compound_lines.as_bytes(), stem) {
            let compound = lines::around(compound_lines, offset);
            let stem_start = offset - compound.start;
            let bytes_before = stem_start.saturating_sub(language_prefix.len());
            let bytes_after = compound.text.len() - stem_start - stem.len();
            // The rest of the compound is the part before the stem or, if the stem comes first, the part after it.
            let remainder = if bytes_before > 0 { bytes_before } else { bytes_after };
            if compound.text.starts_with(language_prefix) && remainder >= MIN_REMAINDER_BYTES {
                terms.push(compound.text.to_owned());
            }
        }
    }
    terms.sort_unstable();
    terms.dedup();
    // The lists of compounds still include those of outdated records.
    terms.retain(|term| collection.has_term(term));
    if terms.is_empty() || terms.len() > MAX_COMPOUNDS {
        return None;
    }
    terms.push(word_term);
    Some(terms)
}

/// Splits `word` into two words that both occur in the notes, and returns their terms. A linking `s` is dropped here,
/// and the stemmer removes other linking letters.
fn split_compound(collection: &Collection, language: Language, word: &str) -> Option<[String; 2]> {
    for cut in MIN_PART_BYTES..=word.len().saturating_sub(MIN_PART_BYTES) {
        let Some((first, second)) = word.split_at_checked(cut) else { continue };
        let first = first.strip_suffix('s').unwrap_or(first);
        let terms = [language.term(first), language.term(second)];
        if terms.iter().all(|term| collection.has_term(term)) {
            return Some(terms);
        }
    }
    None
}
