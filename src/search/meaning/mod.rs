//! Search by meaning. It is on once `index --semantic` has left its marker in the cache.

mod backlog;
#[cfg(feature = "local-embeddings")]
mod bert;
mod embedder;
#[cfg(feature = "local-embeddings")]
mod integer_layer;
mod model;
#[cfg(feature = "local-embeddings")]
mod recipe;
mod similarity;
mod store;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::backlog::{embed_missing, is_worth_embedding};
use self::embedder::{Embedder, broken};
pub use self::model::unit;
use self::model::{Fingerprint, TextRole};
pub use self::similarity::Similarity;
use self::similarity::VectorIds;
use self::store::VectorStore;
use super::index::{Collection, Index};
use crate::cache::{Cache, VECTORS_MARKER};
use crate::config::Endpoint;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::vault::catalog::Snapshot;
use crate::worker::Workers;

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// After a failure, search goes by words alone for this long.
const REST: Duration = Duration::from_secs(30);
const QUERY_PATIENCE: Duration = Duration::from_secs(5);
/// Each model has its own scale, so what counts as no match is measured with queries that mean nothing.
const NONSENSE: [&str; 5] =
    ["zxqv wplk", "blorf quux snarg", "qqqjjj", "vrmph oolgat zib", "kwyjibo fnord xyzzy"];

/// Whether search by meaning is on.
pub enum SemanticStatus {
    /// The vault has no vectors.
    Off,
    /// With this model.
    On(String),
    /// The vectors of this model must be made again, which the next search starts.
    Outdated(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Marker {
    /// The model's name, and its server's if it is remote.
    model: String,
    /// Where a local model is, so that a server needs neither the network nor the hub's variables.
    folder: Option<PathBuf>,
    /// Names the model's vectors. It changes when the model behind the name does.
    id: String,
    /// The cosine that nonsense reaches in this vault. Anything lower is no match.
    floor: f32,
    /// Of the model as it was read when the vectors were made.
    #[serde(default)]
    fingerprint: Fingerprint,
}

/// What this process has loaded so far.
#[derive(Default)]
struct Loaded {
    embedder: Option<(String, Arc<Embedder>)>,
    store: Option<Arc<VectorStore>>,
    /// By shard, for the current store.
    ids: HashMap<String, Arc<VectorIds>>,
    trouble: Option<(Instant, Error)>,
}

/// The embedding model and the vectors of one process.
pub struct SemanticSearch {
    endpoint: Endpoint,
    workers: Arc<Workers>,
    state: Mutex<Loaded>,
    catching_up: AtomicBool,
}

impl SemanticSearch {
    /// Loads nothing yet.
    pub fn new(endpoint: Endpoint, workers: Arc<Workers>) -> Arc<Self> {
        Arc::new(Self { endpoint, workers, state: Mutex::default(), catching_up: AtomicBool::new(false) })
    }

    /// Whether `index --semantic` has been run for the vault of this cache.
    pub fn is_on(&self, cache: &Cache) -> bool {
        read_marker(cache).is_some()
    }

    /// How close the notes are to `query`; `None` when search has to go by words alone.
    /// Passages that have no vector yet are embedded in the background.
    pub fn similarity(
        self: &Arc<Self>,
        index: &Arc<Index>,
        snapshot: &Arc<Snapshot>,
        collection: &Collection,
        query: &str,
        deadline: &Deadline,
    ) -> Option<Similarity> {
        let marker = read_marker(snapshot.cache())?;
        if self.state.lock().trouble.as_ref().is_some_and(|(at, _)| at.elapsed() < REST) {
            return None;
        }
        let compare = || {
            let embedder = self.embedder(&marker, deadline)?;
            // Vectors that were pooled or prompted wrongly are of no use until they are made again.
            if embedder.fingerprint() != marker.fingerprint {
                self.catch_up_in_background(index, snapshot);
                return Ok(None);
            }
            let (store, ids, is_complete) = self.ids(snapshot.cache(), &marker, collection);
            if !is_complete {
                self.catch_up_in_background(index, snapshot);
            }
            if embedder.is_gibberish(query) {
                return Ok(None);
            }
            let vector = embedder.embed(&[query], TextRole::Query, Some(QUERY_PATIENCE), deadline)?.pop();
            Ok(vector.map(|vector| Similarity::new(collection, store, ids, &vector, marker.floor)))
        };
        compare().inspect_err(|error| self.note_trouble(error, deadline)).ok().flatten()
    }

    /// Tries the model. The error says why search by meaning does not work.
    pub fn status(&self, cache: &Cache, deadline: &Deadline) -> Result<SemanticStatus> {
        let Some(marker) = read_marker(cache) else { return Ok(SemanticStatus::Off) };
        if let Some((_, error)) = self.state.lock().trouble.as_ref().filter(|(at, _)| at.elapsed() < REST) {
            return Err(error.clone());
        }
        let embedder = self.embedder(&marker, deadline)?;
        embedder.embed(&["ready"], TextRole::Query, Some(QUERY_PATIENCE), deadline)?;
        if embedder.fingerprint() != marker.fingerprint {
            return Ok(SemanticStatus::Outdated(marker.model));
        }
        Ok(SemanticStatus::On(marker.model))
    }

    /// Fetches the model if need be, embeds what has no vector, and turns search by meaning on.
    /// Returns the model's name and how many passages were new.
    pub fn build(
        &self,
        collection: &Collection,
        cache: &Cache,
        deadline: &Deadline,
    ) -> Result<(String, usize)> {
        let earlier = read_marker(cache).filter(|marker| self.is_wanted(marker));
        let model = earlier.as_ref().map_or_else(
            || self.configured_model().unwrap_or_else(|| DEFAULT_MODEL.to_owned()),
            |marker| marker.model.clone(),
        );
        let at_hand = earlier
            .as_ref()
            .and_then(|marker| marker.folder.clone())
            .filter(|folder| folder.join("model.safetensors").exists());
        let folder =
            self.endpoint.url.is_none().then(|| Embedder::fetch(&model, at_hand, deadline)).transpose()?;
        let _turn = loop {
            match cache.try_turn("embed") {
                Ok(None) => deadline.sleep(Duration::from_millis(200))?,
                turn => break turn,
            }
        };
        self.embed_all(model, folder, collection, cache, deadline)
    }

    /// Embeds what has no vector of this model, and writes the marker. Call it with the turn to embed.
    fn embed_all(
        &self,
        model: String,
        folder: Option<PathBuf>,
        collection: &Collection,
        cache: &Cache,
        deadline: &Deadline,
    ) -> Result<(String, usize)> {
        let mut marker =
            Marker { model, folder, id: String::new(), floor: 1.0, fingerprint: Fingerprint::default() };
        let embedder = self.embedder(&marker, deadline)?;
        let nonsense = embedder.embed(&NONSENSE, TextRole::Query, None, deadline)?;
        let weights = marker.folder.as_ref().and_then(|folder| {
            folder.join("model.safetensors").metadata().and_then(|file| file.modified()).ok()
        });
        marker.fingerprint = embedder.fingerprint();
        let identity =
            format!("{} {weights:?} {}{}", marker.model, nonsense[0].len(), marker.fingerprint.passages);
        marker.id = format!("{:016x}", xxh3_64(identity.as_bytes()));
        let publish = || self.write_marker(marker.clone(), &nonsense, collection, cache);
        // Another model's vectors stay in use until these are whole.
        let is_in_use = read_marker(cache).is_some_and(|earlier| earlier.id != marker.id);
        let publish_early = || if is_in_use { Ok(()) } else { publish() };
        let embedded = embed_missing(&embedder, cache, &marker.id, collection, &publish_early, deadline)?;
        publish()?;
        VectorStore::remove_others(cache, &marker.id);
        Ok((marker.model, embedded))
    }

    /// Turns search by meaning on for the vectors that are stored so far. `nonsense` sets the floor.
    fn write_marker(
        &self,
        mut marker: Marker,
        nonsense: &[Vec<f32>],
        collection: &Collection,
        cache: &Cache,
    ) -> Result<()> {
        let (store, ids, _) = self.ids(cache, &marker, collection);
        let reach = |query: &Vec<f32>| {
            let similarity = Similarity::new(collection, Arc::clone(&store), ids.clone(), query, 0.0);
            similarity.best.into_iter().flatten().fold(0.0, f32::max)
        };
        marker.floor = nonsense.iter().map(reach).sum::<f32>() / NONSENSE.len() as f32;
        cache.store(VECTORS_MARKER, &serde_json::to_vec(&marker).unwrap_or_default()).map(drop)
    }

    fn configured_model(&self) -> Option<String> {
        let host = self
            .endpoint
            .url
            .as_deref()
            .and_then(|url| url::Url::parse(url).ok()?.host_str().map(|host| format!(" at {host}")));
        Some(self.endpoint.model.clone() + &host.unwrap_or_default()).filter(|model| !model.is_empty())
    }

    /// With no model configured, whichever local one the vectors were made with will do.
    fn is_wanted(&self, marker: &Marker) -> bool {
        self.configured_model().map_or(marker.folder.is_some(), |model| model == marker.model)
    }

    fn embedder(&self, marker: &Marker, deadline: &Deadline) -> Result<Arc<Embedder>> {
        if !self.is_wanted(marker) {
            return Err(broken(&format!(
                "of the stored vectors, {}, is not the one that HIVE_EMBED_* names",
                marker.model
            )));
        }
        let mut state = deadline.lock(&self.state)?;
        if let Some((_, embedder)) = state.embedder.as_ref().filter(|(id, _)| *id == marker.id) {
            return Ok(Arc::clone(embedder));
        }
        let embedder = Arc::new(marker.folder.as_deref().map_or_else(
            || Ok(Embedder::Remote(Arc::clone(&self.workers), self.endpoint.clone())),
            Embedder::load,
        )?);
        state.embedder = Some((marker.id.clone(), Arc::clone(&embedder)));
        Ok(embedder)
    }

    /// The current store, the vectors' ids for each part, and whether every current passage has one.
    fn ids(
        &self,
        cache: &Cache,
        marker: &Marker,
        collection: &Collection,
    ) -> (Arc<VectorStore>, Vec<Arc<VectorIds>>, bool) {
        let mut state = self.state.lock();
        let store = VectorStore::open(cache, &marker.id, state.store.as_ref());
        let is_same =
            state.store.replace(Arc::clone(&store)).is_some_and(|earlier| Arc::ptr_eq(&earlier, &store));
        state
            .ids
            .retain(|name, _| is_same && collection.parts.iter().any(|part| part.layer.shard.name() == name));
        let (mut all, mut is_complete) = (Vec::new(), true);
        for part in &collection.parts {
            let notes = &part.segment.stored.notes;
            let look_up = || {
                Arc::new(
                    notes
                        .iter()
                        .map(|note| note.passages.iter().map(|row| store.find(row.key.into())).collect())
                        .collect(),
                )
            };
            let ids = state.ids.entry(part.layer.shard.name().to_owned()).or_insert_with(look_up);
            let mut current = notes.iter().zip(ids.iter()).zip(&part.layer.live).filter(|(_, live)| **live);
            is_complete &= current.all(|((note, ids), _)| {
                note.passages.iter().zip(ids).all(|(row, id)| id.is_some() || !is_worth_embedding(row))
            });
            all.push(Arc::clone(ids));
        }
        (store, all, is_complete)
    }

    fn catch_up_in_background(self: &Arc<Self>, index: &Arc<Index>, snapshot: &Arc<Snapshot>) {
        if self.catching_up.swap(true, Ordering::SeqCst) {
            return;
        }
        let (meaning, index, snapshot) = (Arc::clone(self), Arc::clone(index), Arc::clone(snapshot));
        std::thread::spawn(move || {
            // A pool of its own, so that searches never queue behind it.
            let threads = (rayon::current_num_threads() / 2).max(1);
            let deadline = Deadline::none();
            if let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(threads).build()
                && let Err(error) = pool.install(|| meaning.catch_up(&index, &snapshot, &deadline))
            {
                meaning.note_trouble(&error, &deadline);
            }
            meaning.catching_up.store(false, Ordering::SeqCst);
        });
    }

    /// Embeds what has no vector, or everything if the vectors are outdated, unless another process is at it.
    fn catch_up(&self, index: &Index, snapshot: &Snapshot, deadline: &Deadline) -> Result<()> {
        let cache = snapshot.cache();
        let Ok(Some(_turn)) = cache.try_turn("embed") else { return Ok(()) };
        let Some(marker) = read_marker(cache) else { return Ok(()) };
        let (embedder, collection) =
            (self.embedder(&marker, deadline)?, index.collection(snapshot, deadline)?);
        if embedder.fingerprint() == marker.fingerprint {
            embed_missing(&embedder, cache, &marker.id, &collection, &|| Ok(()), deadline)?;
        } else {
            self.embed_all(marker.model, marker.folder, &collection, cache, deadline)?;
        }
        Ok(())
    }

    fn note_trouble(&self, error: &Error, deadline: &Deadline) {
        if deadline.check().is_ok() {
            tracing::warn!("search by meaning failed; a health check says why");
            self.state.lock().trouble = Some((Instant::now(), error.clone()));
        }
    }
}

fn read_marker(cache: &Cache) -> Option<Marker> {
    serde_json::from_slice(&cache.open(VECTORS_MARKER)?).ok()
}
