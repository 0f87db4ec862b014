//! Forgives a word that no note has, by taking the one of the notes that it is a slip for.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::parse::{Query, Word};
use super::typo_model;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::can_be_misspelt;
use crate::search::words::folding::fold;

/// A correction is a guess, so it counts for less than a word that was typed.
const CORRECTED: f32 = 0.6;

impl Query {
    /// Replaces each word that no note has by the nearest one of the notes that `is_allowed`, and returns the pairs.
    pub fn forgive_typos(
        &mut self,
        collection: &Collection,
        is_allowed: &impl Fn(&usize) -> bool,
    ) -> Vec<(String, String)> {
        let mut corrections = Vec::new();
        // Nobody has typed a pasted text.
        if self.wordiness >= 1.0 {
            return corrections;
        }
        for index in 0..self.words.len() {
            let word = &self.words[index];
            let is_quoted =
                self.phrases.iter().flat_map(|(_, words)| words).any(|quoted| quoted.folded == word.folded);
            let mut variants = self.words.iter().filter(|own| own.folded == word.folded);
            if is_quoted
                || !word.is_typed
                || !can_be_misspelt(&word.folded)
                || variants.any(|own| collection.has_any(&own.terms, |_| true))
            {
                continue;
            }
            if let Some(meant) = self.likeliest_for(word, collection, is_allowed) {
                corrections.push((word.folded.clone(), meant.folded.clone()));
                self.words[index] = Word { weight: word.weight * CORRECTED, ..meant };
            }
        }
        corrections
    }

    /// Of the words nearest to `typed`, the one that most notes have.
    fn likeliest_for(
        &self,
        typed: &Word,
        collection: &Collection,
        is_allowed: &impl Fn(&usize) -> bool,
    ) -> Option<Word> {
        let mut candidates = Vec::new();
        for (distance, folded) in near_words(&typed.folded, collection) {
            let near = self.word(folded.to_owned(), typed.position);
            let notes = count_notes(collection, &near, is_allowed);
            if notes > 0 {
                candidates.push(((distance, Reverse(notes)), near));
            }
        }
        candidates.sort_by_key(|(order, _)| *order);
        candidates.into_iter().map(|(_, near)| near).find(|near| is_spelt_so(collection, near, is_allowed))
    }
}

/// Whether a current note has `word` in this very form. The vocabulary still has the words of notes that have
/// been deleted or made private, and another form of such a word may be in use.
fn is_spelt_so(collection: &Collection, word: &Word, is_allowed: &impl Fn(&usize) -> bool) -> bool {
    let mut is_found = false;
    for zone in [Zone::Body, Zone::Name, Zone::Labels] {
        for term in &word.terms {
            collection.frequencies(zone, term, |number, _| {
                let note = collection.note(number);
                is_found = is_found
                    || (is_allowed(&number)
                        && [note.path(), note.text()].iter().any(|text| fold(text).contains(&word.folded)));
            });
        }
    }
    is_found
}

/// A note counts once for each zone that it has `word` in.
fn count_notes(collection: &Collection, word: &Word, is_allowed: &impl Fn(&usize) -> bool) -> usize {
    let mut notes = 0;
    for zone in [Zone::Body, Zone::Name, Zone::Labels] {
        for term in &word.terms {
            collection.frequencies(zone, term, |number, _| notes += usize::from(is_allowed(&number)));
        }
    }
    notes
}

/// The indexed words within a typo of `word`, in order. Short words get less
/// room, since they have more neighbours.
fn near_words<'a>(word: &str, collection: &'a Collection) -> Vec<(usize, &'a str)> {
    let length = word.chars().count();
    let room = if length >= 9 { 2 } else { 1 };
    // Comparing which letters two words have is far quicker than their distance, and rules most words out.
    let letters = |word: &str| word.bytes().fold(0_u64, |set, byte| set | 1 << (byte % 64));
    let own = letters(word);
    let is_plausible = |known: &&str| {
        known.len().abs_diff(word.len()) <= 2 * room
            && (letters(known) ^ own).count_ones() as usize <= 2 * room + 1
    };
    let vocabulary = collection
        .parts
        .par_iter()
        .flat_map_iter(|part| part.segment.stored.vocabulary.iter().map(|known| known.as_str()));
    let mut near: Vec<_> = vocabulary
        .filter(is_plausible)
        .map(|known| (strsim::osa_distance(word, known), known))
        .filter(|(distance, known)| *distance <= room && typo_model::explain(word, known, room))
        .collect();
    near.sort_unstable();
    near.dedup();
    near
}
