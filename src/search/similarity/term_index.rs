//! An inverted index of a project's memories, which compares a prompt with each of them.
//!
//! The similarity is the cosine of tf-idf vectors, from 0 to 1. Unlike a search score, it means the same for every
//! prompt, so it can be compared with a threshold. A short prompt has a low cosine with any long text, so each match also
//! has a BM25 score. Terms are stored as hashes, so the index holds no text.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::search::bm25::Bm25;
use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::search::words::word_lists;

/// The idf is computed as if this many more texts had none of the words. Among a handful of texts, every word would
/// seem common.
const IDF_SMOOTHING_TEXTS: f32 = 100.0;
/// The weight of an everyday word, where any other word has 1.
const EVERYDAY_WEIGHT: f32 = 0.3;
const BM25: Bm25 = Bm25 { k1: 1.2, b: 0.5 };
/// The counterparts of the two constants above for the BM25 score.
const BM25_SMOOTHING_TEXTS: f32 = 20.0;
const BM25_EVERYDAY_WEIGHT: f32 = 0.5;
/// The BM25 score covers only this much of a text, where its subject is stated.
const OPENING_CHARS: usize = 1500;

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
pub struct WordMatch {
    /// The cosine, from 0 for no word in common to 1.
    pub similarity: f32,
    /// The BM25 score of the text's opening, in units of a word that no other text has. So it does not grow with the
    /// number of texts, among which chance matches get rarer words.
    pub opening_score: f32,
    /// The words that both texts have, without everyday words, highest weight first.
    pub distinctive_words: Vec<String>,
}

/// The terms of some texts. All are stemmed in one language, the prompt's, or their terms would never match.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct TermIndex {
    language: u8,
    /// The hash of each term, sorted, with the end of its postings. They start where those of the previous term end.
    terms: Vec<(u64, u32)>,
    postings: Vec<Posting>,
    /// The Euclidean length of each text's tf-idf vector.
    norms: Vec<f32>,
    /// The number of terms in each text's opening.
    opening_lengths: Vec<f32>,
}

/// The occurrences of one term in one text.
#[derive(Clone, Copy, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Posting {
    text: u32,
    count: u16,
    count_in_opening: u16,
    is_only_in_setting: bool,
}

/// A term that a text shares with the prompt.
struct SharedTerm<'a> {
    term: &'a KnownTerm,
    /// The product of the term's weights in the two texts.
    product: f32,
    /// What the term adds to the BM25 score.
    opening_score: f32,
    is_only_in_setting: bool,
}

impl ComparedText<'_> {
    /// The language that the text is written in.
    pub fn language(&self) -> Language {
        analyzer::language_of(self.body)
    }
}

impl TermIndex {
    /// Indexes `texts` in `language`.
    pub fn build(texts: &[ComparedText], language: Language) -> Self {
        let mut dictionary = TermDictionary::new(language);
        let mut postings_by_term = Vec::<Vec<Posting>>::new();
        let mut opening_lengths = Vec::new();
        for (number, text) in (0..).zip(texts) {
            let counts = dictionary.count_terms(&[text.title, text.body]);
            let setting_counts = dictionary.count_terms(&[text.setting]);
            let opening_counts = match text.body.char_indices().nth(OPENING_CHARS) {
                Some((end, _)) => dictionary.count_terms(&[text.title, &text.body[..end]]),
                None => counts.clone(),
            };
            opening_lengths.push(opening_counts.values().copied().map(f32::from).sum());
            postings_by_term.resize_with(dictionary.terms.len(), Vec::new);
            for (id, count) in counts {
                let is_only_in_setting = setting_counts.get(&id) == Some(&count);
                let count_in_opening = opening_counts.get(&id).copied().unwrap_or(0);
                postings_by_term[id].push(Posting {
                    text: number,
                    count,
                    count_in_opening,
                    is_only_in_setting,
                });
            }
        }
        let mut terms: Vec<_> = dictionary.terms.iter().zip(postings_by_term).collect();
        terms.sort_unstable_by_key(|(term, _)| term.hash);

        let mut index = Self {
            language: language.0,
            terms: Vec::new(),
            postings: Vec::new(),
            norms: vec![0.0; texts.len()],
            opening_lengths,
        };
        for (term, postings) in terms {
            let term_weight = index.term_weight(term, postings.len());
            for posting in &postings {
                index.norms[posting.text as usize] += (frequency_weight(posting.count) * term_weight).powi(2);
            }
            index.postings.extend(postings);
            index.terms.push((term.hash, index.postings.len() as u32));
        }
        for norm in &mut index.norms {
            *norm = norm.sqrt();
        }
        index
    }

    /// Compares `prompt` with the indexed texts. Returns the number and the match of each text that shares a term with
    /// it, in the order of the texts.
    pub fn compare(&self, prompt: &ComparedText) -> Vec<(usize, WordMatch)> {
        let mut dictionary = TermDictionary::new(Language(self.language));
        let prompt_counts = dictionary.count_terms(&[prompt.title, prompt.body]);
        let mut prompt_square_sum = 0.0;
        let text_count = self.norms.len() as f32;
        let mean_opening_length = self.opening_lengths.iter().sum::<f32>() / text_count;
        let smoothed_idf =
            |matching: f32| ((text_count + 1.0 + BM25_SMOOTHING_TEXTS) / (matching + 1.0)).ln();
        let mut shared_by_text = BTreeMap::<_, Vec<_>>::new();
        for (id, term) in dictionary.terms.iter().enumerate() {
            let postings = self.postings_of(term);
            let term_weight = self.term_weight(term, postings.len());
            let prompt_weight = frequency_weight(prompt_counts[&id]) * term_weight;
            prompt_square_sum += prompt_weight.powi(2);
            let openings_with_term =
                postings.iter().filter(|posting| posting.count_in_opening > 0).count() as f32;
            // The idf is scaled so that a term which only one opening has gets 1.
            let bm25_idf = smoothed_idf(openings_with_term) / smoothed_idf(1.0);
            let bm25_weight = if term.is_everyday { BM25_EVERYDAY_WEIGHT * bm25_idf } else { bm25_idf };
            for posting in postings {
                let relative_length = self.opening_lengths[posting.text as usize] / mean_opening_length;
                shared_by_text.entry(posting.text as usize).or_default().push(SharedTerm {
                    term,
                    product: prompt_weight * frequency_weight(posting.count) * term_weight,
                    opening_score: bm25_weight
                        * BM25.term_score(posting.count_in_opening.into(), relative_length),
                    is_only_in_setting: posting.is_only_in_setting,
                });
            }
        }
        let mut matches = Vec::new();
        for (number, shared_terms) in shared_by_text {
            let dot_product: f32 = shared_terms.iter().map(|shared| shared.product).sum();
            let similarity = dot_product / (prompt_square_sum.sqrt() * self.norms[number]);
            let opening_score = shared_terms.iter().map(|shared| shared.opening_score).sum();
            matches.push((
                number,
                WordMatch { similarity, opening_score, distinctive_words: distinctive_words(shared_terms) },
            ));
        }
        matches
    }

    /// The postings of `term`, which are empty if no text has it.
    fn postings_of(&self, term: &KnownTerm) -> &[Posting] {
        let Ok(position) = self.terms.binary_search_by_key(&term.hash, |(hash, _)| *hash) else { return &[] };
        let start = position.checked_sub(1).map_or(0, |previous| self.terms[previous].1);
        &self.postings[start as usize..self.terms[position].1 as usize]
    }

    /// The idf of a `term` that `text_count` of the texts have. It is lowered for an everyday word, which nearly every
    /// text about code has.
    fn term_weight(&self, term: &KnownTerm, text_count: usize) -> f32 {
        let idf = ((self.norms.len() as f32 + IDF_SMOOTHING_TEXTS) / (text_count as f32 + 1.0)).ln();
        if term.is_everyday { EVERYDAY_WEIGHT * idf } else { idf }
    }
}

/// The weight of `count` occurrences of a term.
fn frequency_weight(count: u16) -> f32 {
    1.0 + f32::from(count).ln()
}

/// The spellings of the `shared_terms`, highest weight first, without everyday words and single characters. Of the
/// terms that occur only in [`ComparedText::setting`], which says where something happened, just the first is kept.
fn distinctive_words(mut shared_terms: Vec<SharedTerm>) -> Vec<String> {
    shared_terms.sort_by(|a, b| b.product.total_cmp(&a.product));
    let mut spellings = Vec::new();
    let mut has_setting_term = false;
    for SharedTerm { term, is_only_in_setting, .. } in shared_terms {
        // Any two texts may share a `2` or an `x`.
        let is_distinctive = !term.is_everyday && term.first_spelling.len() > 1;
        if is_distinctive && !(is_only_in_setting && has_setting_term) {
            spellings.push(term.first_spelling.clone());
            has_setting_term |= is_only_in_setting;
        }
    }
    spellings
}

/// How often a text has each term, by the term's id.
type TermCounts = FxHashMap<usize, u16>;

struct KnownTerm {
    hash: u64,
    first_spelling: String,
    is_everyday: bool,
}

/// Gives each term an id, which is its index in `terms`.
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
        let mut everyday: FxHashSet<_> =
            word_lists::everyday_words().map(|word| language.term(word)).collect();
        analyzer::for_each_word(word_lists::FILLER, |word, _| {
            everyday.insert(language.term(&fold(word)));
        });
        Self {
            language,
            everyday,
            terms: Vec::new(),
            id_by_term: FxHashMap::default(),
            id_by_word: FxHashMap::default(),
        }
    }

    /// Counts the terms in the `parts` of a text, without stop words.
    fn count_terms(&mut self, parts: &[&str]) -> TermCounts {
        let mut counts = TermCounts::default();
        for part in parts {
            analyzer::for_each_word(part, |word, shape| {
                // In a script without spaces a pair stands for a word, and one character says too little.
                if shape != WordShape::Character
                    && let Some(id) = self.term_id(word)
                {
                    let count = counts.entry(id).or_default();
                    *count = count.saturating_add(1);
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
            let is_everyday = self.everyday.contains(term) || word_lists::is_grammatical_pair(&folded);
            self.terms.push(KnownTerm {
                hash: xxh3_64(term.as_bytes()),
                first_spelling: folded,
                is_everyday,
            });
            self.terms.len() - 1
        });
        self.id_by_word.insert(word.to_owned(), Some(id));
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(prompt: &str, texts: &[ComparedText]) -> Vec<(usize, WordMatch)> {
        TermIndex::build(texts, Language::ENGLISH).compare(&ComparedText {
            title: "",
            body: prompt,
            setting: "",
        })
    }

    #[test]
    fn similarity_runs_from_nothing_shared_to_the_same_words() {
        let texts = ["Retrying webhooks fails", "the of", "The test fails"];
        let texts = texts.map(|body| ComparedText { title: "", body, setting: "" });
        let [(0, same), (2, barely)] = &compare("the webhook retries failed", &texts)[..] else { panic!() };
        assert!(same.similarity > 0.999 && (0.01..0.2).contains(&barely.similarity));
        assert_eq!((same.distinctive_words.len(), barely.distinctive_words.len()), (2, 0));
    }

    #[test]
    fn the_words_of_a_setting_count_as_one() {
        let text = ComparedText {
            title: "",
            body: "Rust pricing gateway: clone the key",
            setting: "Rust pricing gateway",
        };
        assert_eq!(compare("clone the Rust pricing gateway", &[text])[0].1.distinctive_words.len(), 2);
    }
}
