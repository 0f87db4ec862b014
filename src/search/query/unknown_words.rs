//! Finds the words of a query that no note has, so that a reply does not seem to be about them.

use unicode_normalization::char::is_combining_mark;

use super::parse::{Query, Word};
use crate::search::index::Collection;
use crate::text::is_unspaced;

/// The first words of a pasted text tell enough.
const MAX_WORDS_LOOKED_UP: usize = 100;

impl Query {
    /// The words that no note which `is_allowed` has in any form, as they were typed.
    pub fn unknown_words(&self, collection: &Collection, is_allowed: impl Fn(&usize) -> bool) -> Vec<String> {
        let is_known = |word: &Word| {
            let mut forms = self.words.iter().filter(|form| form.folded == word.folded);
            // A tone mark and the letter after it end countless words of Thai.
            !word.folded.starts_with(is_combining_mark)
                && forms.any(|form| collection.has_any(&form.terms, &is_allowed))
        };
        let subjects: Vec<_> =
            self.words.iter().filter(|word| word.is_subject()).take(MAX_WORDS_LOOKED_UP).collect();
        let is_pair = |word: &Word| word.folded.starts_with(is_unspaced);
        let mut unknown = Vec::new();
        // Pairs of characters straddle words, so only a whole run of them can be called unknown.
        for run in subjects.chunk_by(|a, b| is_pair(a) && is_pair(b) && a.position + 1 == b.position) {
            let is_part_of_last = unknown.last().is_some_and(|last: &String| last.contains(&run[0].written));
            if !is_part_of_last && !run.iter().any(|word| is_known(word)) {
                let ends = run[1..].iter().filter_map(|pair| pair.written.chars().last());
                unknown.push(run[0].written.chars().chain(ends).collect());
            }
        }
        unknown
    }
}
