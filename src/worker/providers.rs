//! The state that all jobs of a process share: settings, HTTP clients, the ledger and caches.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::chat::Dialect;
use super::http::Http;
use super::prices::PriceCache;
use crate::config::{Config, SecretsMode, WorkerSettings};
use crate::trackers::Ledger;

/// The longest wait for the ledger's database.
pub const LEDGER_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Providers {
    pub config: WorkerSettings,
    /// Says whether keys are masked in requests.
    pub secrets: SecretsMode,
    pub http: Http,
    pub ledger: Ledger,
    pub prices: PriceCache,
    /// The dialect that last worked for each route, by the route's label.
    pub dialects: Mutex<HashMap<String, Dialect>>,
}

impl Providers {
    pub fn new(config: &Config) -> Self {
        let workers = config.worker_settings();
        let endpoints = [&workers.custom, &workers.openrouter, &workers.ollama, &config.embedding_endpoint()];
        Self {
            config: workers.clone(),
            secrets: config.secrets,
            http: Http::new(workers.http_timeout, &endpoints),
            ledger: Ledger::new(&config.db_path),
            prices: PriceCache::default(),
            dialects: Mutex::default(),
        }
    }
}
