//! Finds the notes that have some words in a row.

use super::index::Collection;
use super::query::Word;
use super::segment::Zone;

/// Those of the sorted `notes` that have the words of `phrase` in a row.
pub fn with_phrase(collection: &Collection, phrase: &[Word], notes: &[usize]) -> Vec<usize> {
    let mut has_phrase = vec![false; notes.len()];
    for zone in [Zone::Body, Zone::Name, Zone::Labels] {
        // For each note, where the phrase could start given the words so far.
        let mut starts = vec![Vec::new(); notes.len()];
        for (offset, word) in (0..).zip(phrase) {
            let mut kept = vec![Vec::new(); notes.len()];
            for term in &word.terms {
                collection.positions(zone, term, notes, |note, positions| {
                    let shifted = positions.iter().filter_map(|position| position.checked_sub(offset));
                    kept[note] = shifted
                        .filter(|start| offset == 0 || starts[note].binary_search(start).is_ok())
                        .collect();
                });
            }
            starts = kept;
        }
        for (has, starts) in has_phrase.iter_mut().zip(&starts) {
            *has |= !starts.is_empty();
        }
    }
    notes.iter().zip(has_phrase).filter_map(|(note, has)| has.then_some(*note)).collect()
}
