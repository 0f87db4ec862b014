//! Builds the caches ahead of any call.

use serde::Serialize;

use super::Hive;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::vault::Vault;

/// What `index` did.
#[derive(Serialize)]
pub struct Built {
    /// How many notes are searchable.
    pub notes: usize,
    /// The embedding model, if one ran.
    pub model: Option<String>,
    /// How many passages had no vector before.
    pub embedded: usize,
}

impl Hive {
    /// Brings the catalog and the index up to date on disk, and with `semantic` the vectors too.
    pub fn build_caches(&self, semantic: bool, deadline: &Deadline) -> Result<Built> {
        let snapshot = self.catalog.fresh(&Vault::open(&self.config)?, deadline)?;
        if snapshot.is_only_in_memory() {
            return Err(Error::failed(
                format!("Cannot write the index in {}.", snapshot.cache().folder().display()),
                "Make it writable, or set HIVE_CACHE_DIR.",
            ));
        }
        let collection = self.index.collection(&snapshot, deadline)?;
        let (model, embedded) = semantic
            .then(|| self.meaning.build(&collection, snapshot.cache(), deadline))
            .transpose()?
            .unzip();
        self.catalog.finish_compaction(deadline);
        Ok(Built { notes: snapshot.note_count(), model, embedded: embedded.unwrap_or(0) })
    }

    /// The embedding model's name or `off`, or why search by meaning does not work.
    pub fn describe_meaning(&self, vault: &Vault, deadline: &Deadline) -> Result<String> {
        self.meaning.describe(&self.catalog.cache(vault), deadline)
    }
}
