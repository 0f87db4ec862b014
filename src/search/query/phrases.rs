//! Finds the notes that contain a phrase, from the positions in the index.

use super::parse::Word;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;

/// Filters the sorted note numbers in `notes` to those that have the words of `phrase` consecutively in some zone.
pub fn notes_with_phrase(collection: &Collection, phrase: &[Word], notes: &[usize]) -> Vec<usize> {
    let mut has_phrase = vec![false; notes.len()];
    for zone in Zone::ALL {
        for (index, starts) in phrase_starts(collection, zone, phrase, notes).iter().enumerate() {
            has_phrase[index] |= !starts.is_empty();
        }
    }
    (0..notes.len()).filter(|index| has_phrase[*index]).map(|index| notes[index]).collect()
}

/// For each of the sorted `notes`, the positions in `zone` at which `phrase` starts. Every position of the first word
/// is a possible start. A start is kept only if each later word occurs at its own offset from that start.
fn phrase_starts(collection: &Collection, zone: Zone, phrase: &[Word], notes: &[usize]) -> Vec<Vec<u32>> {
    let mut starts = vec![Vec::new(); notes.len()];
    for (offset, word) in (0..).zip(phrase) {
        let mut confirmed = vec![Vec::new(); notes.len()];
        for term in &word.terms {
            collection.for_each_posting_among(zone, term, notes, |index, posting| {
                for start in posting.positions().filter_map(|position| position.checked_sub(offset)) {
                    if offset == 0 || starts[index].binary_search(&start).is_ok() {
                        confirmed[index].push(start);
                    }
                }
                confirmed[index].sort_unstable();
            });
        }
        starts = confirmed;
        if starts.iter().all(Vec::is_empty) {
            break;
        }
    }
    starts
}
