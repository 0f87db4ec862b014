//! Finds the words of a query that no note has, so that a reply does not seem to be about them.

use unicode_normalization::char::is_combining_mark;

use super::parse::{Query, Word};
use crate::search::index::Collection;
use crate::text::is_unspaced;

/// For a pasted text, checking the first words is enough.
const MAX_WORDS_LOOKED_UP: usize = 100;

impl Query {
    /// The words of the query that no allowed note has in any form, as they were typed. Words that only frame the
    /// question, such as "mention", are not reported.
    pub fn unknown_words(&self, collection: &Collection, is_allowed: impl Fn(&usize) -> bool) -> Vec<String> {
        let is_known = |word: &Word| {
            let mut forms = self.words.iter().filter(|form| form.folded == word.folded);
            // A pair that starts with a tone mark proves nothing, since such pairs end countless Thai words.
            !word.folded.starts_with(is_combining_mark)
                && forms.any(|form| collection.has_any_term(&form.terms, &is_allowed))
        };
        let subjects: Vec<_> =
            self.words.iter().filter(|word| word.is_subject()).take(MAX_WORDS_LOOKED_UP).collect();
        let mut unknown = Vec::<String>::new();
        // Text without spaces, such as Chinese, is split into overlapping pairs of characters, which straddle its
        // words. A run of pairs is therefore unknown only if all of them are. Any other word is a run by itself.
        for run in subjects.chunk_by(|first, second| are_overlapping_pairs(first, second)) {
            // The parts of an identifier follow the whole, and are not reported again if the whole was.
            let is_already_reported = unknown.last().is_some_and(|last| last.contains(&run[0].written));
            if !is_already_reported && !run.iter().any(|word| is_known(word)) {
                unknown.push(text_of_run(run));
            }
        }
        unknown
    }
}

/// Whether two query words are consecutive character pairs of an unspaced script.
fn are_overlapping_pairs(first: &Word, second: &Word) -> bool {
    first.folded.starts_with(is_unspaced)
        && second.folded.starts_with(is_unspaced)
        && first.position + 1 == second.position
}

/// The text that a run of overlapping pairs was cut from: the first pair, then the last character of each later one.
fn text_of_run(run: &[&Word]) -> String {
    let later_characters = run[1..].iter().filter_map(|pair| pair.written.chars().last());
    run[0].written.chars().chain(later_characters).collect()
}
