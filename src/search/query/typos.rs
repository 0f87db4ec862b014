//! Corrects a query word that no note has to the word of the notes that it is most likely a typo for.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::parse::{Query, Word};
use super::typo_model;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::can_be_misspelt;
use crate::search::words::folding::fold;

/// A correction is a guess, so it counts for less than a word that was typed.
const CORRECTION_WEIGHT: f32 = 0.6;
/// A shorter word may have only one typo, since it has more neighbours that are real words.
const MIN_CHARS_FOR_TWO_TYPOS: usize = 9;

impl Query {
    /// Replaces each word that no note has by its best correction from the allowed notes. Returns each replaced word
    /// with its correction.
    pub fn correct_typos(
        &mut self,
        collection: &Collection,
        is_allowed: &impl Fn(&usize) -> bool,
    ) -> Vec<(String, String)> {
        let mut corrections = Vec::new();
        // A pasted text was not typed, so it has no typos.
        if self.pasted_share >= 1.0 {
            return corrections;
        }
        for index in 0..self.words.len() {
            let word = &self.words[index];
            if self.may_be_typo(word, collection)
                && let Some(correction) = self.best_correction(word, collection, is_allowed)
            {
                corrections.push((word.folded.clone(), correction.folded.clone()));
                self.words[index] = Word { weight: word.weight * CORRECTION_WEIGHT, ..correction };
            }
        }
        corrections
    }

    /// Whether `word` qualifies for correction: it was typed outside quotes, and no note has any variant of it.
    fn may_be_typo(&self, word: &Word, collection: &Collection) -> bool {
        let mut quoted_words = self.phrases.iter().flat_map(|(_, words)| words);
        let is_quoted = quoted_words.any(|quoted| quoted.folded == word.folded);
        if is_quoted || !word.is_typed || !can_be_misspelt(&word.folded) {
            return false;
        }
        let mut variants = self.words.iter().filter(|variant| variant.folded == word.folded);
        !variants.any(|variant| collection.has_any_term(&variant.terms, |_| true))
    }

    /// The word of the allowed notes with the smallest edit distance to `typed`. A tie goes to the word that more notes
    /// have.
    fn best_correction(
        &self,
        typed: &Word,
        collection: &Collection,
        is_allowed: &impl Fn(&usize) -> bool,
    ) -> Option<Word> {
        let mut candidates = Vec::new();
        for (distance, folded) in near_words(&typed.folded, collection) {
            let candidate = self.new_word(folded.to_owned(), typed.position);
            let note_count = count_notes(collection, &candidate, is_allowed);
            if note_count > 0 {
                candidates.push((distance, note_count, candidate));
            }
        }
        candidates.sort_by_key(|(distance, note_count, _)| (*distance, Reverse(*note_count)));
        let mut best_first = candidates.into_iter().map(|(_, _, candidate)| candidate);
        best_first.find(|candidate| has_exact_spelling(collection, candidate, is_allowed))
    }
}

/// Whether the folded text or path of a current, allowed note contains `word` in this spelling. The index alone cannot
/// tell: its vocabulary still has the words of deleted and private notes, and such a word shares its stem with other
/// inflections that allowed notes may use.
fn has_exact_spelling(collection: &Collection, word: &Word, is_allowed: &impl Fn(&usize) -> bool) -> bool {
    let contains_word = |text: &str| fold(text).contains(&word.folded);
    let mut is_found = false;
    for zone in Zone::ALL {
        for term in &word.terms {
            collection.for_each_frequency(zone, term, |number, _| {
                if !is_found && is_allowed(&number) {
                    let note = collection.note(number);
                    is_found = contains_word(note.path()) || contains_word(note.text());
                }
            });
        }
    }
    is_found
}

/// Counts the allowed notes that have `word`. A note counts once for each zone and term that matches.
fn count_notes(collection: &Collection, word: &Word, is_allowed: &impl Fn(&usize) -> bool) -> usize {
    let mut notes = 0;
    for zone in Zone::ALL {
        for term in &word.terms {
            collection.for_each_frequency(zone, term, |number, _| notes += usize::from(is_allowed(&number)));
        }
    }
    notes
}

/// The indexed words that `word` is a plausible typo for, as pairs of the edit distance and the word, nearest first.
fn near_words<'a>(word: &str, collection: &'a Collection) -> Vec<(usize, &'a str)> {
    let max_typos = if word.chars().count() >= MIN_CHARS_FOR_TWO_TYPOS { 2 } else { 1 };
    // Comparing lengths and sets of letters is far quicker than the edit distance, and rules most words out.
    let letter_set = |word: &str| word.bytes().fold(0_u64, |set, byte| set | 1 << (byte % 64));
    let word_letters = letter_set(word);
    let passes_prefilter = |known: &&str| {
        known.len().abs_diff(word.len()) <= 2 * max_typos
            && (letter_set(known) ^ word_letters).count_ones() as usize <= 2 * max_typos + 1
    };
    let vocabulary = collection
        .shards
        .par_iter()
        .flat_map_iter(|shard| shard.segment.stored.vocabulary.iter().map(|known| known.as_str()));
    let mut near: Vec<_> = vocabulary
        .filter(passes_prefilter)
        .map(|known| (strsim::osa_distance(word, known), known))
        .filter(|(distance, known)| {
            *distance <= max_typos && typo_model::is_plausible_typo(word, known, max_typos)
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    near
}
