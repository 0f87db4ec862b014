//! How alike a prompt and each of some texts are, from 0 to 1: the cosine of their tf-idf vectors. Unlike a search
//! score, that means the same for every prompt, so it can be held against a threshold.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::search::words::word_lists;

/// Rarity is reckoned as if so many more texts had none of the words. Among a handful, every word would seem common.
const IMAGINED_TEXTS: f32 = 100.0;
/// What an everyday word counts for, beside another.
const EVERYDAY_WEIGHT: f32 = 0.3;

/// A text to compare. The words of its title count twice, so `body` should have them too.
pub struct ComparedText<'a> {
    /// What it is about, in a line.
    pub title: &'a str,
    /// All of it.
    pub body: &'a str,
    /// The part of `body` that only says where it happened. Its words tell as much together as one other does.
    pub setting: &'a str,
}

/// How one text compares with the prompt.
#[derive(Clone, Default)]
pub struct CosineMatch {
    /// From 0, with no word in common, to 1.
    pub likeness: f32,
    /// The words that both have, apart from everyday ones, the weightiest first.
    pub telling_words: Vec<String>,
}

/// The resemblance of each of `texts` to `prompt`.
pub fn compare(prompt: &ComparedText, texts: &[ComparedText]) -> Vec<CosineMatch> {
    let mut terms = Terms::new(analyzer::language_of(prompt.body));
    let asked = terms.count(prompt);
    let counted: Vec<_> = texts.iter().map(|text| terms.count(text)).collect();
    let settings: Vec<_> = texts
        .iter()
        .map(|text| terms.count(&ComparedText { title: "", body: text.setting, setting: "" }))
        .collect();
    let mut having = vec![0.0_f32; terms.known.len()];
    for term in counted.iter().flat_map(Counts::keys) {
        having[*term] += 1.0;
    }
    let weight = |term: usize, count: f32| {
        let rarity = ((counted.len() as f32 + IMAGINED_TEXTS) / (having[term] + 1.0)).ln();
        (1.0 + count.ln()) * rarity * if terms.known[term].is_everyday { EVERYDAY_WEIGHT } else { 1.0 }
    };
    let length = |counts: &Counts| {
        counts.iter().map(|(term, count)| weight(*term, *count).powi(2)).sum::<f32>().sqrt()
    };

    let asked_length = length(&asked);
    let mut resemblances = Vec::new();
    for (counts, setting) in counted.iter().zip(&settings) {
        let mut shared = Vec::new();
        for (term, count) in counts {
            if let Some(times_asked) = asked.get(term) {
                shared.push((*term, weight(*term, *count) * weight(*term, *times_asked)));
            }
        }
        if shared.is_empty() {
            resemblances.push(CosineMatch::default());
            continue;
        }
        shared.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut telling_words, mut has_setting) = (Vec::new(), false);
        for (number, _) in &shared {
            let (term, is_setting) = (&terms.known[*number], setting.get(number) == counts.get(number));
            // Any two texts may share a `2` or an `x`.
            if !term.is_everyday && term.first_spelling.len() > 1 && !(is_setting && has_setting) {
                telling_words.push(term.first_spelling.clone());
                has_setting |= is_setting;
            }
        }
        resemblances.push(CosineMatch {
            likeness: shared.iter().map(|(_, product)| product).sum::<f32>()
                / (asked_length * length(counts)),
            telling_words,
        });
    }
    resemblances
}

/// How often a text has each term, by the term's number.
type Counts = FxHashMap<usize, f32>;

struct KnownTerm {
    first_spelling: String,
    is_everyday: bool,
}

/// Numbers the terms that it meets. All texts are stemmed in one language, or their terms would never meet.
struct Terms {
    language: Language,
    everyday: FxHashSet<String>,
    known: Vec<KnownTerm>,
    by_term: FxHashMap<String, usize>,
    /// Spares the stemming of a word that has been met. A stop word has no number.
    by_word: FxHashMap<String, Option<usize>>,
}

impl Terms {
    fn new(language: Language) -> Self {
        Self {
            language,
            everyday: word_lists::everyday_words().map(|word| language.term(word)).collect(),
            known: Vec::new(),
            by_term: FxHashMap::default(),
            by_word: FxHashMap::default(),
        }
    }

    fn count(&mut self, text: &ComparedText) -> Counts {
        let mut counts = Counts::default();
        for part in [text.title, text.body] {
            analyzer::split(part, |word, shape| {
                // In a script without spaces a pair stands for a word, and one character says too little.
                if shape != WordShape::Character
                    && let Some(number) = self.number_of(word)
                {
                    *counts.entry(number).or_default() += 1.0;
                }
            });
        }
        counts
    }

    fn number_of(&mut self, word: &str) -> Option<usize> {
        if let Some(number) = self.by_word.get(word) {
            return *number;
        }
        let folded = fold(word);
        let is_stop_word = self.language.is_stop_word(&folded) || Language::ENGLISH.is_stop_word(&folded);
        let number = (!is_stop_word).then(|| {
            *self.by_term.entry(self.language.term(&folded)).or_insert_with_key(|term| {
                self.known
                    .push(KnownTerm { first_spelling: folded, is_everyday: self.everyday.contains(term) });
                self.known.len() - 1
            })
        });
        self.by_word.insert(word.to_owned(), number);
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likeness_runs_from_nothing_shared_to_the_same_words() {
        let titled = |body| ComparedText { title: "", body, setting: "" };
        let texts = ["Retrying webhooks fails", "The test fails", "the of"].map(titled);
        let found = compare(&titled("the webhook retries failed"), &texts);
        assert!(
            found[0].likeness > 0.999 && (0.01..0.2).contains(&found[1].likeness) && found[2].likeness == 0.0
        );
        assert_eq!((found[0].telling_words.len(), found[1].telling_words.len()), (2, 0));
    }

    #[test]
    fn the_words_of_a_setting_count_as_one() {
        let text = ComparedText {
            title: "",
            body: "Rust pricing gateway: clone the key",
            setting: "Rust pricing gateway",
        };
        let prompt = ComparedText { title: "", body: "clone the Rust pricing gateway", setting: "" };
        assert_eq!(compare(&prompt, &[text])[0].telling_words.len(), 2);
    }
}
