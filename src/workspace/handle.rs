//! The [`Workspace`], which owns the settings and everything that a process keeps between calls.

use std::sync::{Arc, Once};
use std::time::Duration;

use super::note_dates::NoteDates;
use super::recency::EditsCache;
use super::telemetry::Telemetry;
use crate::config::Config;
use crate::git::ActivityCache;
use crate::search::{self, Index, SemanticSearch};
use crate::trackers::Trackers;
use crate::vault::catalog::Catalog;
use crate::worker::Workers;

/// The state of one process. It does not hold the vault, which can appear, move or get a repository at any time: each
/// call or background job opens it afresh, as an `OpenVault`.
pub struct Workspace {
    /// The settings.
    pub config: Config,
    /// The model providers.
    pub workers: Arc<Workers>,
    /// The stored statistics of use and cost.
    pub trackers: Trackers,
    /// How long this process's calls have taken.
    pub telemetry: Telemetry,
    pub(super) catalog: Arc<Catalog>,
    pub(super) index: Arc<Index>,
    pub(super) semantic: Arc<SemanticSearch>,
    pub(super) activity: ActivityCache,
    pub(super) edits: EditsCache,
    pub(super) dates: NoteDates,
    /// Lets only the process's first call recover an interrupted change.
    pub(super) first_call: Once,
}

impl Workspace {
    /// Creates the workspace, without opening any file yet.
    pub fn new(config: Config) -> Arc<Self> {
        let workers = Arc::new(Workers::new(&config));
        Arc::new(Self {
            catalog: Catalog::new(config.cache_dir.clone(), search::prebuild_segment, config.watch()),
            index: Arc::default(),
            semantic: SemanticSearch::new(config.embedding_endpoint(), Arc::clone(&workers)),
            workers,
            trackers: Trackers::new(&config),
            activity: ActivityCache::default(),
            telemetry: Telemetry::default(),
            edits: EditsCache::default(),
            dates: NoteDates::default(),
            first_call: Once::new(),
            config,
        })
    }

    /// Writes the trackers' buffered counts to disk, waiting only briefly.
    pub fn flush(&self) {
        self.trackers.flush(Duration::from_millis(60));
    }
}
