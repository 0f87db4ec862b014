//! Picks the telling words of a long query, such as a pasted error or a whole report.

use super::parse::{Query, Word};
use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;

/// More words change the order little, and each costs time.
const MAX_WORDS: usize = 60;
/// More numbers than this are those of lines, times and addresses, which match by chance.
const MAX_NUMBERS: usize = 10;
/// Of a text with more different words than this, the others are not even looked up.
const MAX_WORDS_WEIGHED: usize = 3000;

impl Query {
    /// Keeps only the words that are commonest in it and rarest in the notes, if it has too many.
    pub fn keep_telling_words(&mut self, collection: &Collection) {
        let is_number = |word: &Word| word.folded.bytes().all(|byte| byte.is_ascii_digit());
        let has_many_numbers = self.words.iter().filter(|word| is_number(word)).count() > MAX_NUMBERS;
        let is_known_word = |word: &Word| !is_number(word) && collection.has_any(&word.terms, |_| true);
        if self.wordiness >= 1.0
            && has_many_numbers
            && self.words.iter().take(MAX_WORDS_WEIGHED).any(is_known_word)
        {
            self.words.retain(|word| !is_number(word));
        }
        if self.words.len() <= MAX_WORDS {
            return;
        }
        // A trace tells its cause at one of its ends.
        if self.words.len() > MAX_WORDS_WEIGHED {
            self.words.drain(MAX_WORDS_WEIGHED / 2..self.words.len() - MAX_WORDS_WEIGHED / 2);
        }
        let (all, mut weighed) = (collection.tables().count() as f32, Vec::new());
        for word in std::mem::take(&mut self.words) {
            let mut notes = 0.0;
            for term in &word.terms {
                collection.frequencies(Zone::Body, term, |_, _| notes += 1.0);
            }
            if notes > 0.0 || collection.has_any(&word.terms, |_| true) {
                weighed.push((word.weight * idf(notes, all), word));
            }
        }
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.words = weighed.into_iter().take(MAX_WORDS).map(|(_, word)| word).collect();
    }
}
