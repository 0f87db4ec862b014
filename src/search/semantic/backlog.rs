//! Embeds the passages that have no vector yet, those of the newest notes first.

use std::cell::LazyCell;
use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::embedder::Embedder;
use super::model::TextRole;
use super::store::{QuantizedVector, VectorStore};
use crate::cache::Cache;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::document::passages::heading_text;
use crate::search::index::Collection;
use crate::search::index::segment::ArchivedPassageRow;
use crate::secrets::mask_part;

/// How many passages are embedded between two saves, which is the most that an interrupted build loses.
const BATCH_SIZE: usize = 512;

/// Whether a passage has enough words to embed. Lexical search already finds a single word.
pub fn is_worth_embedding(row: &ArchivedPassageRow) -> bool {
    row.words >= 2
}

/// Embeds and stores each passage that has no vector under `model_id`, and returns how many there were. `publish` makes
/// the vectors stored so far available to searches, and is called after batches 1, 2, 4, 8 and so on.
pub fn embed_missing(
    embedder: &Embedder,
    cache: &Cache,
    model_id: &str,
    collection: &Collection,
    publish: &dyn Fn() -> Result<()>,
    deadline: &Deadline,
) -> Result<usize> {
    let mut store = VectorStore::open(cache, model_id, None);
    let Backlog { live_keys, missing } = find_backlog(embedder, &store, collection);
    for (batch_index, batch) in missing.chunks(BATCH_SIZE).enumerate() {
        deadline.check()?;
        deadline.report_progress(batch_index * BATCH_SIZE, missing.len(), "embedding passages");
        let texts: Vec<_> = batch.iter().map(|(_, text)| text.as_str()).collect();
        let vectors = embedder.embed(&texts, TextRole::Passage, None, deadline)?;
        let quantized: Vec<_> = vectors.iter().map(|vector| QuantizedVector::new(vector)).collect();
        let keys = batch.iter().map(|(key, _)| *key);
        store.add(keys.zip(quantized.iter().map(QuantizedVector::as_vector)).collect())?;
        if (batch_index + 1).is_power_of_two() {
            publish()?;
            // Compacting keeps the files few, since a search looks for each passage in every file.
            store = VectorStore::open(cache, model_id, Some(&store));
            store.compact(&live_keys)?;
        }
    }
    store = VectorStore::open(cache, model_id, Some(&store));
    store.compact(&live_keys)?;
    crate::platform::allocator::release_freed();
    Ok(missing.len())
}

/// The passages of a collection that are worth embedding.
struct Backlog {
    /// The keys of all of these passages, with or without a vector.
    live_keys: FxHashSet<u64>,
    /// The key and the text of each passage that has no vector, newest note first.
    missing: Vec<(u64, String)>,
}

/// Lists the passages of `collection` that have no vector in `store`. If `embedder` is a server, the secrets in their
/// texts are masked as configured.
fn find_backlog(embedder: &Embedder, store: &VectorStore, collection: &Collection) -> Backlog {
    let mut live_keys = FxHashSet::default();
    let mut missing = Vec::new();
    for number in newest_first(collection) {
        let text = collection.note(number).text();
        // Secrets are looked for in the whole note, since a passage may hold only a part of one.
        let secrets = LazyCell::new(|| embedder.secrets_to_withhold(text));
        for row in collection.table(number).passages.iter().filter(|row| is_worth_embedding(row)) {
            let key = row.key.to_native();
            if live_keys.insert(key) && store.find(key).is_none() {
                let masked = mask_part(text, row.range(), &secrets);
                let passage = if row.is_heading { heading_text(&masked).to_owned() } else { masked };
                missing.push((key, passage));
            }
        }
    }
    Backlog { live_keys, missing }
}

/// The numbers of the current notes, newest first: by the date in a note's properties, or else its modification time.
fn newest_first(collection: &Collection) -> Vec<usize> {
    let mut numbers: Vec<_> = collection.tables().map(|(number, _)| number).collect();
    numbers.sort_by_cached_key(|number| {
        let note = collection.note(*number);
        Reverse(note.latest_date().unwrap_or_else(|| clock::local_time(note.modified()).datetime()))
    });
    numbers
}
