//! Finds the notes that have some words in a row.

use super::parse::Word;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;

/// Those of the sorted `notes` that have the words of `phrase` in a row.
pub fn with_phrase(collection: &Collection, phrase: &[Word], notes: &[usize]) -> Vec<usize> {
    let mut has_phrase = vec![false; notes.len()];
    for zone in [Zone::Body, Zone::Name, Zone::Labels] {
        // For each note, where the phrase could start given the words so far.
        let mut starts = vec![Vec::new(); notes.len()];
        for (offset, word) in (0..).zip(phrase) {
            let mut kept = vec![Vec::new(); notes.len()];
            for term in &word.terms {
                collection.postings_among(zone, term, notes, |note, posting| {
                    let shifted = posting.positions().filter_map(|position| position.checked_sub(offset));
                    kept[note].extend(
                        shifted.filter(|start| offset == 0 || starts[note].binary_search(start).is_ok()),
                    );
                    kept[note].sort_unstable();
                });
            }
            starts = kept;
            if starts.iter().all(Vec::is_empty) {
                break;
            }
        }
        for (has, starts) in has_phrase.iter_mut().zip(&starts) {
            *has |= !starts.is_empty();
        }
    }
    notes.iter().zip(has_phrase).filter_map(|(note, has)| has.then_some(*note)).collect()
}
