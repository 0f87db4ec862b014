//! Picks the distinctive words of a long query, such as a pasted error or a whole report.

use super::parse::{Query, Word};
use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;

/// The most words that are searched for. More would change the ranking little, and each costs time.
const MAX_WORDS: usize = 60;
/// A text with more numbers than this has line numbers, times and addresses, which match by chance.
const MAX_NUMBERS: usize = 10;
/// The most distinct words that are looked up in the index.
const MAX_CANDIDATES: usize = 3000;

impl Query {
    /// Shortens a long query to the [`MAX_WORDS`] words with the highest tf-idf: common in the query and rare in the
    /// notes. Shortening also drops the words that no note has. A pasted text may lose its numbers first.
    pub fn keep_distinctive_words(&mut self, collection: &Collection) {
        self.drop_incidental_numbers(collection);
        if self.words.len() <= MAX_WORDS {
            return;
        }
        // The middle is dropped, since a stack trace states its cause at one of its ends.
        if self.words.len() > MAX_CANDIDATES {
            self.words.drain(MAX_CANDIDATES / 2..self.words.len() - MAX_CANDIDATES / 2);
        }
        let note_count = collection.tables().count() as f32;
        let mut scored_words = Vec::new();
        for word in std::mem::take(&mut self.words) {
            let mut matching_notes = 0.0;
            for term in &word.terms {
                collection.for_each_frequency(Zone::Body, term, |_, _| matching_notes += 1.0);
            }
            // `matching_notes` counts only bodies, but a word that occurs only in a name or a label is kept too.
            if matching_notes > 0.0 || collection.has_any_term(&word.terms, |_| true) {
                scored_words.push((word.weight * idf(matching_notes, note_count), word));
            }
        }
        scored_words.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.words = scored_words.into_iter().take(MAX_WORDS).map(|(_, word)| word).collect();
    }

    /// Removes the numbers from a pasted text that has many of them, provided that some other word of it occurs in the
    /// notes.
    fn drop_incidental_numbers(&mut self, collection: &Collection) {
        let is_number = |word: &Word| word.folded.bytes().all(|byte| byte.is_ascii_digit());
        let is_known_word = |word: &Word| !is_number(word) && collection.has_any_term(&word.terms, |_| true);
        let has_many_numbers = self.words.iter().filter(|word| is_number(word)).count() > MAX_NUMBERS;
        if self.pasted_share >= 1.0
            && has_many_numbers
            && self.words.iter().take(MAX_CANDIDATES).any(is_known_word)
        {
            self.words.retain(|word| !is_number(word));
        }
    }
}
