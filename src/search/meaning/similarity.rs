//! How close each note and passage is to one query.

use std::sync::Arc;

use super::store::{Cosines, Vector, VectorId, VectorStore, quantize};
use super::unit;
use crate::search::index::Collection;

/// For each note of a segment, the id of each passage's vector, if it has one.
pub type VectorIds = Vec<Box<[Option<VectorId>]>>;

/// One query against one collection.
pub struct Similarity {
    store: Arc<VectorStore>,
    /// The first note's number and the ids, for each part of the collection.
    parts: Vec<(usize, Arc<VectorIds>)>,
    query: (f32, Vec<i8>),
    to_query: Cosines,
    /// By note: its closest passage's cosine, or `None` if none has a vector yet.
    pub best: Vec<Option<f32>>,
    /// What nonsense reaches with this model in this vault; anything lower is no match.
    pub floor: f32,
}

impl Similarity {
    pub(super) fn new(
        collection: &Collection,
        store: Arc<VectorStore>,
        ids: Vec<Arc<VectorIds>>,
        query: &[f32],
        floor: f32,
    ) -> Self {
        let parts = collection.parts.iter().map(|part| part.first).zip(ids).collect();
        let query = quantize(query);
        let to_query = store.cosines(Vector { scale: query.0, values: &query.1 });
        let mut similarity = Self { store, parts, query, to_query, best: Vec::new(), floor };
        let live: Vec<_> = collection.parts.iter().flat_map(|part| &part.layer.live).collect();
        let best =
            |note: usize| live[note].then(|| similarity.cosines(note).flatten().reduce(f32::max)).flatten();
        similarity.best = (0..collection.span).map(best).collect();
        similarity
    }

    fn cosines(&self, note: usize) -> impl Iterator<Item = Option<f32>> {
        self.ids(note).iter().map(|id| id.map(|id| self.to_query.at(id)))
    }

    /// The offset and cosine of each passage of the note at `path`, headings aside.
    pub fn passages_of(&self, collection: &Collection, path: &str) -> Vec<(usize, f32)> {
        let tables = collection.tables().filter(|(number, _)| collection.note(*number).path() == path);
        let rows = tables.flat_map(|(number, table)| table.passages.iter().zip(self.cosines(number)));
        rows.filter(|(row, _)| !row.is_heading)
            .filter_map(|(row, cosine)| Some((row.range().start, cosine?)))
            .collect()
    }

    /// A note as a whole: the unit sum of its passages, each with its weight.
    pub fn whole(&self, note: usize, weights: impl Iterator<Item = f32>) -> Vec<f32> {
        let mut sum = vec![0.0; self.query.1.len()];
        for (vector, weight) in
            self.vectors(note).zip(weights).filter_map(|(vector, weight)| Some((vector?, weight)))
        {
            for (sum, value) in sum.iter_mut().zip(vector.values) {
                *sum += weight * vector.scale * f32::from(*value);
            }
        }
        unit(sum)
    }

    /// The query's unit vector.
    pub fn query(&self) -> Vec<f32> {
        self.query.1.iter().map(|value| f32::from(*value) * self.query.0).collect()
    }

    /// The cosine of each passage of a note to another unit vector.
    pub fn cosines_to(&self, note: usize, query: &[f32]) -> Vec<Option<f32>> {
        let (scale, values) = quantize(query);
        self.vectors(note).map(|vector| Some(vector?.cosine(Vector { scale, values: &values }))).collect()
    }

    fn vectors(&self, note: usize) -> impl Iterator<Item = Option<Vector<'_>>> {
        self.ids(note).iter().map(|id| id.map(|id| self.store.vector(id)))
    }

    fn ids(&self, note: usize) -> &[Option<VectorId>] {
        let (first, ids) = &self.parts[self.parts.partition_point(|(first, _)| *first <= note) - 1];
        &ids[note - first]
    }
}
