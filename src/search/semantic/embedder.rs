//! Turns texts into unit vectors, in process or through a server.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "local-embeddings")]
use super::bert::Bert;
use super::model::{Fingerprint, TextRole};
use super::unit;
use crate::config::Endpoint;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::secrets::FoundSecret;
use crate::worker::Workers;

/// The most texts that Hugging Face's embedding server accepts in one request.
const REMOTE_BATCH_SIZE: usize = 32;

/// An embedding model, in this process or behind a server.
pub enum Embedder {
    #[cfg(feature = "local-embeddings")]
    Local(Box<Bert>),
    Remote(Arc<Workers>, Endpoint),
}

#[cfg(feature = "local-embeddings")]
impl Embedder {
    /// The folder of the local model `name`, which is either a folder's path or a model to fetch from the hub.
    /// `previous_folder` is where the model was last time, and takes precedence over a path in `name`.
    pub fn fetch(name: &str, previous_folder: Option<PathBuf>, deadline: &Deadline) -> Result<PathBuf> {
        let local_folder = crate::platform::files::canonical(name).ok().filter(|folder| folder.is_dir());
        match local_folder {
            Some(folder) => Ok(previous_folder.unwrap_or(folder)),
            None => crate::worker::hub::fetch(name, previous_folder, deadline),
        }
    }

    /// Loads the local model in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let loaded = Bert::load(folder).map(|model| Self::Local(Box::new(model)));
        crate::platform::allocator::release_freed();
        loaded.map_err(|cause| model_error(&format!("in {} cannot be loaded: {cause}", folder.display())))
    }
}

#[cfg(not(feature = "local-embeddings"))]
impl Embedder {
    /// Always fails, since this build cannot run a local model.
    pub fn fetch(_name: &str, _previous_folder: Option<PathBuf>, _deadline: &Deadline) -> Result<PathBuf> {
        Err(Error::refused(
            "This build has no local embeddings.",
            "Set HIVE_EMBED_BASE_URL, or install with the default features.",
        ))
    }

    /// Always fails, since this build cannot run a local model.
    pub fn load(_folder: &Path) -> Result<Self> {
        Err(model_error("cannot run in a build without local embeddings"))
    }
}

impl Embedder {
    /// Returns a unit vector for each of `texts`. `timeout` bounds the wait for a server.
    pub fn embed(
        &self,
        texts: &[&str],
        #[cfg_attr(not(feature = "local-embeddings"), expect(unused_variables))] role: TextRole,
        timeout: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<f32>>> {
        let vectors = match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(model) => {
                model.embed(texts, role).map_err(|cause| model_error(&format!("does not run: {cause}")))?
            }
            Self::Remote(workers, endpoint) => texts
                .chunks(REMOTE_BATCH_SIZE)
                .map(|batch| workers.embed(endpoint, batch, timeout, deadline))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        };
        Ok(vectors.into_iter().map(unit).collect())
    }

    /// The secrets in a note's `text` that must be masked before the model gets it. There are none for a local model.
    pub fn secrets_to_withhold(&self, text: &str) -> Vec<FoundSecret> {
        match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(_) => Vec::new(),
            Self::Remote(workers, _) => workers.secrets_mode().secrets_to_mask(text),
        }
    }

    /// The fingerprint of the model's prompts, pooling and dense layers. It is empty for a remote model.
    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(model) => model.pipeline.fingerprint.clone(),
            Self::Remote(..) => Fingerprint::default(),
        }
    }

    /// Whether `text` is known to mean nothing to the model.
    pub fn is_gibberish(&self, text: &str) -> bool {
        match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(model) => model.is_gibberish(text),
            Self::Remote(..) => !text.contains(char::is_alphabetic),
        }
    }
}

/// The error "The embedding model `problem`.", with the advice to index again.
pub fn model_error(problem: &str) -> Error {
    Error::failed(format!("The embedding model {problem}."), "Run `hive-vault index --semantic`.")
}
