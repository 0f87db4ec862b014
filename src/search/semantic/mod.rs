//! Semantic search: compares the embedding of a query with those of the notes' passages. It is on once `index
//! --semantic` has written its marker to the cache.
//!
//! `backlog.rs` passes passages to `embedder.rs`, which calls a server or the local model in `bert.rs`, and `store.rs`
//! keeps the vectors. For each query, [`SemanticSearch`] returns a [`Similarity`], which ranking adds to the lexical
//! scores. Read this file first.

mod backlog;
#[cfg(feature = "local-embeddings")]
mod bert;
mod embedder;
#[cfg(feature = "local-embeddings")]
mod integer_layer;
mod model;
#[cfg(feature = "local-embeddings")]
mod pipeline;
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
use self::embedder::{Embedder, model_error};
pub use self::model::unit;
use self::model::{Fingerprint, TextRole};
pub use self::similarity::Similarity;
use self::similarity::VectorIds;
use self::store::{QuantizedVector, VectorStore};
use super::index::{Collection, Index, IndexedShard};
use crate::cache::{Cache, VECTORS_MARKER};
use crate::config::Endpoint;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::logging::LogError;
use crate::vault::catalog::Snapshot;
use crate::worker::Workers;

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// After a failure, search is lexical only for this long.
const RETRY_DELAY: Duration = Duration::from_secs(30);
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// Each model has its own scale, so the cosine that means "no match" is measured with these meaningless queries.
const NONSENSE_QUERIES: [&str; 5] =
    ["zxqv wplk", "blorf quux snarg", "qqqjjj", "vrmph oolgat zib", "kwyjibo fnord xyzzy"];

/// Whether semantic search is on.
pub enum SemanticStatus {
    /// The vault has no vectors.
    Off,
    /// Semantic search works, with the model of this name.
    On(String),
    /// The vectors of the model of this name must be recomputed, which the next search starts.
    Outdated(String),
}

/// The cosines of some passages to a query.
pub struct KeyCosines {
    /// The cosine of each passage, or `None` for one that has no vector.
    pub cosines: Vec<Option<f32>>,
    /// The cosine that nonsense reaches with this model in this vault.
    pub floor: f32,
}

/// The cache file that turns semantic search on and describes the stored vectors.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct VectorsMarker {
    /// The model's name, followed by its server's host if it is remote.
    model: String,
    /// Where a local model is, so that a server needs neither the network nor the hub's variables.
    folder: Option<PathBuf>,
    /// The prefix of the model's vector files. It changes when the model behind the name does.
    id: String,
    /// The cosine that nonsense reaches in this vault. Anything lower is no match.
    floor: f32,
    /// The model's fingerprint at the time when the vectors were made.
    #[serde(default)]
    fingerprint: Fingerprint,
}

/// What this process has loaded so far.
#[derive(Default)]
struct LoadedState {
    /// The embedder, after the id of the marker that it was loaded for.
    embedder: Option<(String, Arc<Embedder>)>,
    store: Option<Arc<VectorStore>>,
    /// The ids of each shard's vectors in `store`, by the shard's name.
    ids_by_shard: HashMap<String, Arc<VectorIds>>,
    last_failure: Option<(Instant, Error)>,
}

/// The stored vectors of one collection.
struct CollectionVectors {
    store: Arc<VectorStore>,
    /// The ids of each shard's vectors, in the order of the collection's shards.
    ids: Vec<Arc<VectorIds>>,
    /// Whether every current passage that is worth embedding has a vector.
    is_complete: bool,
}

/// The embedding model and the vectors of one process.
pub struct SemanticSearch {
    endpoint: Endpoint,
    workers: Arc<Workers>,
    state: Mutex<LoadedState>,
    catching_up: AtomicBool,
}

impl SemanticSearch {
    /// Creates the search without loading a model or any vectors.
    pub fn new(endpoint: Endpoint, workers: Arc<Workers>) -> Arc<Self> {
        Arc::new(Self { endpoint, workers, state: Mutex::default(), catching_up: AtomicBool::new(false) })
    }

    /// Whether `index --semantic` has been run for the vault of this cache.
    pub fn is_on(&self, cache: &Cache) -> bool {
        read_marker(cache).is_some()
    }

    /// The semantic similarity of the notes to `query`. `None` if semantic search is off, fails or cannot judge the
    /// query, and search has to be lexical only. Passages that have no vector yet are embedded in the background.
    pub fn similarity(
        self: &Arc<Self>,
        index: &Arc<Index>,
        snapshot: &Arc<Snapshot>,
        collection: &Collection,
        query: &str,
        deadline: &Deadline,
    ) -> Option<Similarity> {
        let marker = read_marker(snapshot.cache())?;
        if self.recent_failure().is_some() {
            return None;
        }
        let compare = || {
            let embedder = self.embedder(&marker, deadline)?;
            // Vectors that were made with other pooling or prompts are useless until they are recomputed.
            if embedder.fingerprint() != marker.fingerprint {
                self.catch_up_in_background(index, snapshot);
                return Ok(None);
            }
            let CollectionVectors { store, ids, is_complete } =
                self.load_vectors(snapshot.cache(), &marker, collection);
            if !is_complete {
                self.catch_up_in_background(index, snapshot);
            }
            if embedder.is_gibberish(query) {
                return Ok(None);
            }
            let vector = embedder.embed(&[query], TextRole::Query, Some(QUERY_TIMEOUT), deadline)?.pop();
            Ok(vector.map(|vector| Similarity::new(collection, store, ids, &vector, marker.floor)))
        };
        compare().unwrap_or_else(|error| {
            self.record_failure(&error, deadline);
            None
        })
    }

    /// The cosine of `query` to the stored vector of each passage in `keys`, which are the hashes of the passages'
    /// texts. `None` if semantic search is off, fails or cannot judge the query. Also `None` if the model runs on
    /// another machine, since the query may be a prompt that the user has not chosen to send there.
    pub fn local_cosines(
        &self,
        cache: &Cache,
        query: &str,
        keys: &[u64],
        deadline: &Deadline,
    ) -> Option<KeyCosines> {
        let marker = read_marker(cache)?;
        if marker.folder.is_none() && !self.endpoint.is_on_this_machine() {
            return None;
        }
        let embedder = self.embedder(&marker, deadline).ok_or_log("the embedding model was not loaded")?;
        if embedder.fingerprint() != marker.fingerprint || embedder.is_gibberish(query) {
            return None;
        }
        let vectors = embedder.embed(&[query], TextRole::Query, Some(deadline.remaining()), deadline);
        let query_vector = QuantizedVector::new(vectors.ok_or_log("a prompt was not embedded")?.first()?);
        let store = VectorStore::open(cache, &marker.id, None);
        let cosine_of = |key: &u64| Some(store.vector(store.find(*key)?).cosine(query_vector.as_vector()));
        Some(KeyCosines { cosines: keys.iter().map(cosine_of).collect(), floor: marker.floor })
    }

    /// Reports the status after a test query to the model. An error says why semantic search does not work.
    pub fn status(&self, cache: &Cache, deadline: &Deadline) -> Result<SemanticStatus> {
        let Some(marker) = read_marker(cache) else { return Ok(SemanticStatus::Off) };
        if let Some(error) = self.recent_failure() {
            return Err(error);
        }
        let embedder = self.embedder(&marker, deadline)?;
        embedder.embed(&["ready"], TextRole::Query, Some(QUERY_TIMEOUT), deadline)?;
        if embedder.fingerprint() != marker.fingerprint {
            return Ok(SemanticStatus::Outdated(marker.model));
        }
        Ok(SemanticStatus::On(marker.model))
    }

    /// Fetches the model if necessary, embeds the passages that have no vector, and turns semantic search on. Returns
    /// the model's name and how many passages were embedded.
    pub fn build(
        &self,
        collection: &Collection,
        cache: &Cache,
        deadline: &Deadline,
    ) -> Result<(String, usize)> {
        let (model, previous_folder) = match read_marker(cache) {
            Some(marker) if self.matches_configuration(&marker) => (marker.model, marker.folder),
            _ => (self.configured_model().unwrap_or_else(|| DEFAULT_MODEL.to_owned()), None),
        };
        let previous_folder = previous_folder.filter(|folder| folder.join("model.safetensors").exists());
        let is_local = self.endpoint.url.is_none();
        let folder = if is_local { Some(Embedder::fetch(&model, previous_folder, deadline)?) } else { None };
        // Wait while another process embeds. If the lock cannot be used at all, go on without it.
        let _embed_lock = loop {
            match cache.try_lock_job("embed") {
                Ok(None) => deadline.sleep(LOCK_POLL_INTERVAL)?,
                lock_or_error => break lock_or_error,
            }
        };
        self.embed_all(model, folder, collection, cache, deadline)
    }

    /// Embeds every passage that has no vector of `model`, writes the marker, and removes other models' vectors.
    /// Returns the model's name and how many passages were embedded. The caller must hold the `embed` lock.
    fn embed_all(
        &self,
        model: String,
        folder: Option<PathBuf>,
        collection: &Collection,
        cache: &Cache,
        deadline: &Deadline,
    ) -> Result<(String, usize)> {
        // The id and the fingerprint are filled in once the model is loaded, and the floor by `write_marker`.
        let mut marker = VectorsMarker {
            model,
            folder,
            id: String::new(),
            floor: 1.0,
            fingerprint: Fingerprint::default(),
        };
        let embedder = self.embedder(&marker, deadline)?;
        let nonsense_vectors = embedder.embed(&NONSENSE_QUERIES, TextRole::Query, None, deadline)?;
        marker.fingerprint = embedder.fingerprint();
        marker.id = vectors_id(&marker, nonsense_vectors[0].len());
        let publish = || self.write_marker(marker.clone(), &nonsense_vectors, collection, cache);
        // Another model's vectors stay in use until the new ones are complete.
        let other_model_is_in_use = read_marker(cache).is_some_and(|current| current.id != marker.id);
        let publish_early = || if other_model_is_in_use { Ok(()) } else { publish() };
        let embedded = embed_missing(&embedder, cache, &marker.id, collection, &publish_early, deadline)?;
        publish()?;
        VectorStore::remove_others(cache, &marker.id);
        Ok((marker.model, embedded))
    }

    /// Stores `marker`, which turns semantic search on for the vectors stored so far. The marker's floor, the cosine
    /// below which nothing counts as a match, is set to the mean of the best cosines that the `nonsense_vectors` reach.
    fn write_marker(
        &self,
        mut marker: VectorsMarker,
        nonsense_vectors: &[Vec<f32>],
        collection: &Collection,
        cache: &Cache,
    ) -> Result<()> {
        let CollectionVectors { store, ids, .. } = self.load_vectors(cache, &marker, collection);
        let best_cosine = |query: &Vec<f32>| {
            let similarity = Similarity::new(collection, Arc::clone(&store), ids.clone(), query, 0.0);
            similarity.best_cosines.into_iter().flatten().fold(0.0, f32::max)
        };
        marker.floor = nonsense_vectors.iter().map(best_cosine).sum::<f32>() / NONSENSE_QUERIES.len() as f32;
        cache.store(VECTORS_MARKER, &serde_json::to_vec(&marker).unwrap_or_default()).map(drop)
    }

    /// The configured model as a marker names it: `<model>`, or `<model> at <host>` if it is remote. `None` if nothing
    /// is configured.
    fn configured_model(&self) -> Option<String> {
        let mut name = self.endpoint.model.clone();
        if let Some(url) = &self.endpoint.url
            && let Ok(url) = url::Url::parse(url)
            && let Some(host) = url.host_str()
        {
            name += &format!(" at {host}");
        }
        if name.is_empty() { None } else { Some(name) }
    }

    /// Whether the stored vectors were made with the configured model. With none configured, any local model will do.
    fn matches_configuration(&self, marker: &VectorsMarker) -> bool {
        match self.configured_model() {
            Some(model) => model == marker.model,
            None => marker.folder.is_some(),
        }
    }

    /// The embedder for the model in `marker`, which is loaded on first use. Fails if another model is configured.
    fn embedder(&self, marker: &VectorsMarker, deadline: &Deadline) -> Result<Arc<Embedder>> {
        if !self.matches_configuration(marker) {
            return Err(model_error(&format!(
                "of the stored vectors, {}, is not the one that HIVE_EMBED_* names",
                marker.model
            )));
        }
        let mut state = deadline.lock(&self.state)?;
        if let Some((id, embedder)) = &state.embedder
            && *id == marker.id
        {
            return Ok(Arc::clone(embedder));
        }
        let embedder = Arc::new(match &marker.folder {
            Some(folder) => Embedder::load(folder)?,
            None => Embedder::Remote(Arc::clone(&self.workers), self.endpoint.clone()),
        });
        state.embedder = Some((marker.id.clone(), Arc::clone(&embedder)));
        Ok(embedder)
    }

    /// Opens the current vector store, and finds the vector of each passage of `collection` in it. A shard's ids are
    /// cached for as long as the store is unchanged.
    fn load_vectors(
        &self,
        cache: &Cache,
        marker: &VectorsMarker,
        collection: &Collection,
    ) -> CollectionVectors {
        let mut state = self.state.lock();
        let store = VectorStore::open(cache, &marker.id, state.store.as_ref());
        let is_same_store = state.store.as_ref().is_some_and(|previous| Arc::ptr_eq(previous, &store));
        state.store = Some(Arc::clone(&store));
        let is_in_collection =
            |name: &str| collection.shards.iter().any(|shard| shard.layer.shard.name() == name);
        state.ids_by_shard.retain(|name, _| is_same_store && is_in_collection(name));

        let mut ids = Vec::new();
        let mut is_complete = true;
        for shard in &collection.shards {
            let name = shard.layer.shard.name().to_owned();
            let shard_ids =
                state.ids_by_shard.entry(name).or_insert_with(|| Arc::new(find_vector_ids(shard, &store)));
            is_complete &= is_fully_embedded(shard, shard_ids);
            ids.push(Arc::clone(shard_ids));
        }
        CollectionVectors { store, ids, is_complete }
    }

    /// Starts a thread that runs [`Self::catch_up`], unless this process already has one.
    fn catch_up_in_background(self: &Arc<Self>, index: &Arc<Index>, snapshot: &Arc<Snapshot>) {
        if self.catching_up.swap(true, Ordering::SeqCst) {
            return;
        }
        let search = Arc::clone(self);
        let index = Arc::clone(index);
        let snapshot = Arc::clone(snapshot);
        std::thread::spawn(move || {
            // The work gets its own thread pool, so that searches never queue behind it.
            let threads = (rayon::current_num_threads() / 2).max(1);
            let deadline = Deadline::none();
            if let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(threads).build()
                && let Err(error) = pool.install(|| search.catch_up(&index, &snapshot, &deadline))
            {
                search.record_failure(&error, &deadline);
            }
            search.catching_up.store(false, Ordering::SeqCst);
        });
    }

    /// Embeds the passages that have no vector, or all passages if the vectors are outdated. Does nothing while another
    /// process is embedding.
    fn catch_up(&self, index: &Index, snapshot: &Snapshot, deadline: &Deadline) -> Result<()> {
        let cache = snapshot.cache();
        let Ok(Some(_embed_lock)) = cache.try_lock_job("embed") else { return Ok(()) };
        let Some(marker) = read_marker(cache) else { return Ok(()) };
        let embedder = self.embedder(&marker, deadline)?;
        let collection = index.collection(snapshot, deadline)?;
        if embedder.fingerprint() == marker.fingerprint {
            embed_missing(&embedder, cache, &marker.id, &collection, &|| Ok(()), deadline)?;
        } else {
            self.embed_all(marker.model, marker.folder, &collection, cache, deadline)?;
        }
        Ok(())
    }

    /// The last failure, if it was less than [`RETRY_DELAY`] ago.
    fn recent_failure(&self) -> Option<Error> {
        match &self.state.lock().last_failure {
            Some((failed_at, error)) if failed_at.elapsed() < RETRY_DELAY => Some(error.clone()),
            _ => None,
        }
    }

    /// Logs a warning, remembers `error` and suspends semantic search for [`RETRY_DELAY`]. Does nothing if `deadline`
    /// has passed, since the call may simply have run out of time.
    fn record_failure(&self, error: &Error, deadline: &Deadline) {
        if deadline.check().is_ok() {
            tracing::warn!("search by meaning failed; a health check says why");
            self.state.lock().last_failure = Some((Instant::now(), error.clone()));
        }
    }
}

/// The id of a model's vectors: a hash of its name, the modification time of its weights, the number of `dimensions`,
/// and its fingerprint for passages.
fn vectors_id(marker: &VectorsMarker, dimensions: usize) -> String {
    let weights_modified = marker
        .folder
        .as_ref()
        .and_then(|folder| folder.join("model.safetensors").metadata().and_then(|file| file.modified()).ok());
    let identity =
        format!("{} {weights_modified:?} {}{}", marker.model, dimensions, marker.fingerprint.passages);
    format!("{:016x}", xxh3_64(identity.as_bytes()))
}

/// Looks up the vector of each passage of each note of `shard` in `store`.
fn find_vector_ids(shard: &IndexedShard, store: &VectorStore) -> VectorIds {
    let notes = shard.segment.stored.notes.iter();
    notes.map(|note| note.passages.iter().map(|row| store.find(row.key.into())).collect()).collect()
}

/// Whether `ids` has a vector for every passage of the current notes of `shard` that is worth embedding.
fn is_fully_embedded(shard: &IndexedShard, ids: &VectorIds) -> bool {
    for ((note, passage_ids), is_live) in shard.segment.stored.notes.iter().zip(ids).zip(&shard.layer.live) {
        let mut passages = note.passages.iter().zip(passage_ids);
        if *is_live && passages.any(|(row, id)| id.is_none() && is_worth_embedding(row)) {
            return false;
        }
    }
    true
}

/// The marker in `cache`. `None` if it is missing or unreadable, which means that semantic search is off.
fn read_marker(cache: &Cache) -> Option<VectorsMarker> {
    serde_json::from_slice(&cache.open(VECTORS_MARKER)?).ok()
}
