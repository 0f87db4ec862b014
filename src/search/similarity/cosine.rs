//! The similarity of a prompt to each of some texts, from 0 to 1: the cosine of their tf-idf vectors. Unlike a search
//! score, a cosine means the same for every prompt, so it can be compared with a threshold.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::search::words::word_lists;

/// The idf is computed as if this many more texts had none of the words. Among a handful of texts, every word would
/// seem common.
const IDF_SMOOTHING_TEXTS: f32 = 100.0;
/// The weight of an everyday word, where any other word has 1.
const EVERYDAY_WEIGHT: f32 = 0.3;

/// A text to compare. The title's words are meant to count twice, so `body` should include them.
pub struct ComparedText<'a> {
    /// The text's subject, in one line.
    pub title: &'a str,
    /// The whole text.
    pub body: &'a str,
    /// The part of `body` that only says where something happened. Together its words count as one distinctive word.
    pub setting: &'a str,
}

/// How one text compares with the prompt.
#[derive(Clone, Default)]
pub struct CosineMatch {
    /// The cosine, from 0 for no word in common to 1.
    pub similarity: f32,
    /// The words that both texts have, without everyday words, highest weight first.
    pub distinctive_words: Vec<String>,
}

/// Compares `prompt` with each of `texts`, and returns one match for each, in order.
pub fn compare(prompt: &ComparedText, texts: &[ComparedText]) -> Vec<CosineMatch> {
    let mut dictionary = TermDictionary::new(analyzer::language_of(prompt.body));
    let prompt_counts = dictionary.count_terms(prompt);
    let text_counts: Vec<_> = texts.iter().map(|text| dictionary.count_terms(text)).collect();
    let setting_counts: Vec<_> = texts
        .iter()
        .map(|text| dictionary.count_terms(&ComparedText { title: "", body: text.setting, setting: "" }))
        .collect();
    let tf_idf = TfIdf::new(&dictionary, &text_counts);
    let prompt_norm = tf_idf.norm(&prompt_counts);

    let mut matches = Vec::new();
    for (counts, setting_counts) in text_counts.iter().zip(&setting_counts) {
        let products = tf_idf.shared_term_products(counts, &prompt_counts);
        if products.is_empty() {
            matches.push(CosineMatch::default());
            continue;
        }
        let dot_product: f32 = products.iter().map(|(_, product)| product).sum();
        let shared_ids = products.iter().map(|(id, _)| *id);
        matches.push(CosineMatch {
            similarity: dot_product / (prompt_norm * tf_idf.norm(counts)),
            distinctive_words: dictionary.distinctive_spellings(shared_ids, counts, setting_counts),
        });
    }
    matches
}

/// Weights terms by their frequency in one text and their rarity among the compared texts.
struct TfIdf<'a> {
    dictionary: &'a TermDictionary,
    text_count: f32,
    /// How many of the texts have each term, by the term's id.
    document_frequencies: Vec<f32>,
}

impl<'a> TfIdf<'a> {
    fn new(dictionary: &'a TermDictionary, text_counts: &[TermCounts]) -> Self {
        let mut document_frequencies = vec![0.0; dictionary.terms.len()];
        for id in text_counts.iter().flat_map(TermCounts::keys) {
            document_frequencies[*id] += 1.0;
        }
        Self { dictionary, text_count: text_counts.len() as f32, document_frequencies }
    }

    /// The tf-idf weight of the term with this `id` in a text that has it `count` times.
    fn weight(&self, id: usize, count: f32) -> f32 {
        let idf = ((self.text_count + IDF_SMOOTHING_TEXTS) / (self.document_frequencies[id] + 1.0)).ln();
        let everyday_factor = if self.dictionary.terms[id].is_everyday { EVERYDAY_WEIGHT } else { 1.0 };
        (1.0 + count.ln()) * idf * everyday_factor
    }

    /// The Euclidean length of a text's tf-idf vector.
    fn norm(&self, counts: &TermCounts) -> f32 {
        counts.iter().map(|(id, count)| self.weight(*id, *count).powi(2)).sum::<f32>().sqrt()
    }

    /// The id of each term that a text shares with the prompt, and the product of its two weights, highest first.
    fn shared_term_products(&self, text: &TermCounts, prompt: &TermCounts) -> Vec<(usize, f32)> {
        let mut products = Vec::new();
        for (&id, &text_count) in text {
            if let Some(&prompt_count) = prompt.get(&id) {
                products.push((id, self.weight(id, text_count) * self.weight(id, prompt_count)));
            }
        }
        products.sort_by(|a, b| b.1.total_cmp(&a.1));
        products
    }
}

/// How often a text has each term, by the term's id.
type TermCounts = FxHashMap<usize, f32>;

struct KnownTerm {
    first_spelling: String,
    is_everyday: bool,
}

/// Gives each term an id, which is its index in `terms`. All texts are stemmed in one language, or their terms would
/// never match.
struct TermDictionary {
    language: Language,
    everyday: FxHashSet<String>,
    terms: Vec<KnownTerm>,
    id_by_term: FxHashMap<String, usize>,
    /// A cache that saves stemming a word twice. A stop word has no id.
    id_by_word: FxHashMap<String, Option<usize>>,
}

impl TermDictionary {
    fn new(language: Language) -> Self {
        Self {
            language,
            everyday: word_lists::everyday_words().map(|word| language.term(word)).collect(),
            terms: Vec::new(),
            id_by_term: FxHashMap::default(),
            id_by_word: FxHashMap::default(),
        }
    }

    /// Counts the terms in the title and the body of `text`, without stop words.
    fn count_terms(&mut self, text: &ComparedText) -> TermCounts {
        let mut counts = TermCounts::default();
        for part in [text.title, text.body] {
            analyzer::for_each_word(part, |word, shape| {
                // In a script without spaces a pair stands for a word, and one character says too little.
                if shape != WordShape::Character
                    && let Some(id) = self.term_id(word)
                {
                    *counts.entry(id).or_default() += 1.0;
                }
            });
        }
        counts
    }

    /// The id of the term of `word`, which is added to the dictionary if it is new. `None` for a stop word.
    fn term_id(&mut self, word: &str) -> Option<usize> {
        if let Some(id) = self.id_by_word.get(word) {
            return *id;
        }
        let folded = fold(word);
        if self.language.is_stop_word(&folded) || Language::ENGLISH.is_stop_word(&folded) {
            self.id_by_word.insert(word.to_owned(), None);
            return None;
        }
        let id = *self.id_by_term.entry(self.language.term(&folded)).or_insert_with_key(|term| {
            let is_everyday = self.everyday.contains(term);
            self.terms.push(KnownTerm { first_spelling: folded, is_everyday });
            self.terms.len() - 1
        });
        self.id_by_word.insert(word.to_owned(), Some(id));
        Some(id)
    }

    /// The spellings of the terms in `ids`, without everyday words and single characters. Of the terms that a text has
    /// only in its setting, just the first is kept.
    fn distinctive_spellings(
        &self,
        ids: impl Iterator<Item = usize>,
        text_counts: &TermCounts,
        setting_counts: &TermCounts,
    ) -> Vec<String> {
        let mut spellings = Vec::new();
        let mut has_setting_term = false;
        for id in ids {
            let term = &self.terms[id];
            // Any two texts may share a `2` or an `x`.
            let is_distinctive = !term.is_everyday && term.first_spelling.len() > 1;
            let is_only_in_setting = setting_counts.get(&id) == text_counts.get(&id);
            if is_distinctive && !(is_only_in_setting && has_setting_term) {
                spellings.push(term.first_spelling.clone());
                has_setting_term |= is_only_in_setting;
            }
        }
        spellings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_runs_from_nothing_shared_to_the_same_words() {
        let titled = |body| ComparedText { title: "", body, setting: "" };
        let texts = ["Retrying webhooks fails", "The test fails", "the of"].map(titled);
        let found = compare(&titled("the webhook retries failed"), &texts);
        assert!(
            found[0].similarity > 0.999
                && (0.01..0.2).contains(&found[1].similarity)
                && found[2].similarity == 0.0
        );
        assert_eq!((found[0].distinctive_words.len(), found[1].distinctive_words.len()), (2, 0));
    }

    #[test]
    fn the_words_of_a_setting_count_as_one() {
        let text = ComparedText {
            title: "",
            body: "Rust pricing gateway: clone the key",
            setting: "Rust pricing gateway",
        };
        let prompt = ComparedText { title: "", body: "clone the Rust pricing gateway", setting: "" };
        assert_eq!(compare(&prompt, &[text])[0].distinctive_words.len(), 2);
    }
}
