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

/// The most that Hugging Face's embedding server takes.
const REMOTE_BATCH: usize = 32;

pub enum Embedder {
    #[cfg(feature = "local-embeddings")]
    Local(Box<Bert>),
    Remote(Arc<Workers>, Endpoint),
}

#[cfg(feature = "local-embeddings")]
impl Embedder {
    /// The folder of the local model `name`, which is a folder already or is fetched from the hub.
    /// `at_hand` is where it was last time.
    pub fn fetch(name: &str, at_hand: Option<PathBuf>, deadline: &Deadline) -> Result<PathBuf> {
        let own_folder = crate::platform::files::canonical(name).ok().filter(|folder| folder.is_dir());
        match own_folder {
            Some(folder) => Ok(at_hand.unwrap_or(folder)),
            None => crate::worker::hub::fetch(name, at_hand, deadline),
        }
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let loaded = Bert::load(folder).map(|model| Self::Local(Box::new(model)));
        crate::platform::allocator::release_freed();
        loaded.map_err(|fault| broken(&format!("in {} cannot be loaded: {fault}", folder.display())))
    }
}

#[cfg(not(feature = "local-embeddings"))]
impl Embedder {
    pub fn fetch(_name: &str, _at_hand: Option<PathBuf>, _deadline: &Deadline) -> Result<PathBuf> {
        Err(Error::refused(
            "This build has no local embeddings.",
            "Set HIVE_EMBED_BASE_URL, or install with the default features.",
        ))
    }

    pub fn load(_folder: &Path) -> Result<Self> {
        Err(broken("cannot run in a build without local embeddings"))
    }
}

impl Embedder {
    /// `patience` bounds the wait for a server.
    pub fn embed(
        &self,
        texts: &[&str],
        #[cfg_attr(not(feature = "local-embeddings"), expect(unused_variables))] role: TextRole,
        patience: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<f32>>> {
        let vectors = match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(model) => {
                model.embed(texts, role).map_err(|fault| broken(&format!("does not run: {fault}")))?
            }
            Self::Remote(workers, endpoint) => texts
                .chunks(REMOTE_BATCH)
                .map(|batch| workers.embed(endpoint, batch, patience, deadline))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        };
        Ok(vectors.into_iter().map(unit).collect())
    }

    /// The secrets in a note's `text` that the model must not get. A local one may get all.
    pub fn to_withhold(&self, text: &str) -> Vec<FoundSecret> {
        match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(_) => Vec::new(),
            Self::Remote(workers, _) => workers.secrets().to_withhold(text),
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            #[cfg(feature = "local-embeddings")]
            Self::Local(model) => model.recipe.fingerprint.clone(),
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

pub fn broken(how: &str) -> Error {
    Error::failed(format!("The embedding model {how}."), "Run `hive-vault index --semantic`.")
}
