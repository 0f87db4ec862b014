//! Embeds the passages that have no vector yet, those of the newest notes first.

use std::cell::LazyCell;
use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::embedder::Embedder;
use super::model::TextRole;
use super::store::{Vector, VectorStore, quantize};
use crate::cache::Cache;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::document::passages::heading_text;
use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::secrets::mask_part;

/// Passages embedded between two saves, so the most that a cut build loses.
const ROUND: usize = 512;

/// A single word is found as a word.
pub fn is_worth_embedding(row: &ArchivedPassageRow) -> bool {
    row.words >= 2
}

/// Stores a vector of the model with this `id` for each passage that lacks one, and returns how many did. `publish` is
/// called after the first round and whenever their number has doubled, so that searches need not wait for the rest.
pub fn embed_missing(
    embedder: &Embedder,
    cache: &Cache,
    id: &str,
    collection: &Collection,
    publish: &dyn Fn() -> Result<()>,
    deadline: &Deadline,
) -> Result<usize> {
    let mut store = VectorStore::open(cache, id, None);
    let (mut live, mut missing) = (FxHashSet::default(), Vec::new());
    for number in newest_first(collection) {
        let text = collection.note(number).text();
        // They are looked for in the whole note, since a passage may hold only a part of one.
        let secrets = LazyCell::new(|| embedder.to_withhold(text));
        for row in collection.table(number).passages.iter().filter(|row| is_worth_embedding(row)) {
            let key = row.key.to_native();
            if live.insert(key) && store.find(key).is_none() {
                let passage = mask_part(text, row.range(), &secrets);
                missing.push((key, if row.is_heading { heading_text(&passage).to_owned() } else { passage }));
            }
        }
    }
    for (round, passages) in missing.chunks(ROUND).enumerate() {
        deadline.check()?;
        deadline.report(round * ROUND, missing.len(), "embedding passages");
        let texts: Vec<_> = passages.iter().map(|(_, text)| text.as_str()).collect();
        let vectors = embedder.embed(&texts, TextRole::Passage, None, deadline)?;
        let rounded: Vec<_> = vectors.iter().map(|vector| quantize(vector)).collect();
        let stored = rounded.iter().map(|(scale, values)| Vector { scale: *scale, values });
        store.add(passages.iter().map(|(key, _)| *key).zip(stored).collect())?;
        if (round + 1).is_power_of_two() {
            publish()?;
            // A search looks for each passage in every file.
            store = VectorStore::open(cache, id, Some(&store));
            store.compact(&live)?;
        }
    }
    store = VectorStore::open(cache, id, Some(&store));
    store.compact(&live)?;
    crate::platform::allocator::release_freed();
    Ok(missing.len())
}

fn newest_first(collection: &Collection) -> Vec<usize> {
    let mut numbers: Vec<_> = collection.tables().map(|(number, _)| number).collect();
    numbers.sort_by_cached_key(|number| {
        let note = collection.note(*number);
        Reverse(note.dated().unwrap_or_else(|| clock::local_time(note.modified()).datetime()))
    });
    numbers
}
