//! The cosines of each note and passage to one query.

use std::sync::Arc;

use super::store::{Cosines, QuantizedVector, Vector, VectorId, VectorStore};
use super::unit;
use crate::search::index::Collection;

/// For each note of a segment, the id of each passage's vector, if it has one.
pub type VectorIds = Vec<Box<[Option<VectorId>]>>;

/// The semantic similarity of one query to the notes of one collection.
pub struct Similarity {
    store: Arc<VectorStore>,
    /// For each shard of the collection, the number of its first note and the ids of its vectors.
    shards: Vec<(usize, Arc<VectorIds>)>,
    query: QuantizedVector,
    query_cosines: Cosines,
    /// By note number, the cosine of the note's closest passage. `None` if the note is outdated or has no vector yet.
    pub best_cosines: Vec<Option<f32>>,
    /// The cosine that nonsense reaches with this model in this vault. Anything lower is no match.
    pub floor: f32,
}

impl Similarity {
    /// Compares the `query` vector with every vector in `store`. `ids` has one entry for each shard of `collection`.
    pub(super) fn new(
        collection: &Collection,
        store: Arc<VectorStore>,
        ids: Vec<Arc<VectorIds>>,
        query: &[f32],
        floor: f32,
    ) -> Self {
        let shards = collection.shards.iter().map(|shard| shard.first_number).zip(ids).collect();
        let query = QuantizedVector::new(query);
        let query_cosines = store.cosines(query.as_vector());
        let mut similarity = Self { store, shards, query, query_cosines, best_cosines: Vec::new(), floor };
        let is_live: Vec<_> = collection.shards.iter().flat_map(|shard| &shard.layer.live).collect();
        let best_cosine = |note: usize| {
            if *is_live[note] { similarity.cosines(note).flatten().reduce(f32::max) } else { None }
        };
        similarity.best_cosines = (0..collection.number_limit).map(best_cosine).collect();
        similarity
    }

    /// The cosine of each passage of a note to the query. `None` for a passage that has no vector.
    fn cosines(&self, note: usize) -> impl Iterator<Item = Option<f32>> {
        self.ids(note).iter().map(|id| id.map(|id| self.query_cosines.at(id)))
    }

    /// The byte offset and the cosine of each passage of the note at `path`. Headings and passages that have no vector
    /// are omitted.
    pub fn passage_cosines(&self, collection: &Collection, path: &str) -> Vec<(usize, f32)> {
        let mut passages = Vec::new();
        for (number, table) in collection.tables() {
            if collection.note(number).path() != path {
                continue;
            }
            for (row, cosine) in table.passages.iter().zip(self.cosines(number)) {
                if !row.is_heading
                    && let Some(cosine) = cosine
                {
                    passages.push((row.range().start, cosine));
                }
            }
        }
        passages
    }

    /// The unit vector of a whole note: the sum of its passages' vectors, each multiplied by its entry in `weights`.
    pub fn note_vector(&self, note: usize, weights: impl Iterator<Item = f32>) -> Vec<f32> {
        let mut sums = vec![0.0; self.query.values.len()];
        for (vector, weight) in self.vectors(note).zip(weights) {
            let Some(vector) = vector else { continue };
            for (sum, value) in sums.iter_mut().zip(vector.values) {
                *sum += weight * vector.scale * f32::from(*value);
            }
        }
        unit(sums)
    }

    /// The query's unit vector, converted back to floats.
    pub fn query_vector(&self) -> Vec<f32> {
        self.query.values.iter().map(|value| f32::from(*value) * self.query.scale).collect()
    }

    /// The cosine of each passage of a note to the unit vector `target`. `None` for a passage that has no vector.
    pub fn cosines_to(&self, note: usize, target: &[f32]) -> Vec<Option<f32>> {
        let target = QuantizedVector::new(target);
        self.vectors(note).map(|vector| vector.map(|vector| vector.cosine(target.as_vector()))).collect()
    }

    /// The vector of each passage of a note. `None` for a passage that has no vector.
    fn vectors(&self, note: usize) -> impl Iterator<Item = Option<Vector<'_>>> {
        self.ids(note).iter().map(|id| id.map(|id| self.store.vector(id)))
    }

    /// The vector id of each passage of the note with the number `note`.
    fn ids(&self, note: usize) -> &[Option<VectorId>] {
        let shard_index = self.shards.partition_point(|(first_number, _)| *first_number <= note) - 1;
        let (first_number, ids) = &self.shards[shard_index];
        &ids[note - first_number]
    }
}
