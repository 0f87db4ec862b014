//! Cheaper models: which to try, in what order, and at what cost. Only this module makes outbound requests.

mod chat;
mod conversation;
mod http;
#[cfg(feature = "local-embeddings")]
pub mod hub;
mod job;
mod prices;
mod providers;
mod routes;
mod status;
pub mod text;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;

pub use self::conversation::Conversation;
pub use self::http::RequestFailure;
pub use self::job::{Bill, Job, JobKind, TextOrigin};
use self::providers::Providers;
pub use self::routes::Provider;
use self::routes::Route;
pub use self::status::{Availability, ListedModel, ProviderStatus, WorkerStatus};
use crate::config::{Config, Endpoint, SecretsMode};
use crate::deadline::Deadline;
use crate::error::{Error, Result};

/// The providers of one process.
pub struct Workers {
    providers: Providers,
    /// Routes that are being left alone: until when, and why.
    resting: Mutex<HashMap<String, (Instant, String)>>,
}

impl Workers {
    /// Opens and contacts nothing yet.
    pub fn new(config: &Config) -> Self {
        Self { providers: Providers::new(config), resting: Mutex::default() }
    }

    /// Gives `work` to each route in turn until one succeeds. Returns its result with the bill.
    pub fn run<T>(
        &self,
        job: &Job,
        deadline: &Deadline,
        mut work: impl FnMut(&mut Conversation) -> Result<T, RequestFailure>,
    ) -> Result<(T, Bill)> {
        let mut reasons = Vec::new();
        let routes = routes::plan(&self.providers.config, job);
        for (tried, route) in (1..).zip(&routes) {
            let started = Instant::now();
            // Time is kept back for a later route, but not for an Ollama that the user never set up.
            let is_fallback = |later: &Route| {
                later.barred.is_none()
                    && (later.provider != Provider::Ollama || self.providers.config.ollama_is_chosen)
            };
            let patience = routes[tried..].iter().any(is_fallback).then(|| deadline.remaining() * 2 / 3);
            let mut conversation = Conversation::new(&self.providers, route, job, patience, deadline);
            let attempt = self
                .check_available(route)
                .and_then(|()| work(&mut conversation).inspect_err(|failure| self.rest(route, failure)));
            match attempt {
                Ok(done) => {
                    return Ok((done, conversation.bill(started.elapsed())));
                }
                Err(failure) => reasons.push(format!(
                    "- {}: {}{}",
                    route.provider.name(),
                    failure.cause,
                    conversation.wasted()
                )),
            }
            deadline.check()?;
        }
        Err(Error::failed(format!("No worker answered:\n{}\n", reasons.join("\n")), "Do the task directly."))
    }

    /// The month's spending, and whether each provider answers. They are all asked at once.
    pub fn status(&self, deadline: &Deadline) -> WorkerStatus {
        WorkerStatus::of(&self.providers, deadline)
    }

    /// The setting that says whether keys are masked in requests.
    pub fn secrets(&self) -> SecretsMode {
        self.providers.secrets
    }

    /// One vector for each of `texts`, from an OpenAI-compatible `/embeddings`.
    pub fn embed(
        &self,
        endpoint: &Endpoint,
        texts: &[&str],
        patience: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<f32>>> {
        let failed = |cause: &str| {
            Error::failed(
                format!("The embedding server gave no vectors: {cause}."),
                "Check HIVE_EMBED_BASE_URL and HIVE_EMBED_MODEL.",
            )
        };
        let input: Vec<_> = texts.iter().map(|text| self.providers.secrets.outgoing(text)).collect();
        let body = json!({ "model": endpoint.model, "input": input });
        let answer = self
            .providers
            .http
            .request(endpoint, "embeddings", Some(&body), patience, deadline)
            .map_err(|failure| failed(&failure.cause))?;
        let mut rows: Vec<_> = answer["data"].as_array().into_iter().flatten().collect();
        rows.sort_by_key(|row| row["index"].as_u64());
        let vectors: Vec<Vec<f32>> = rows
            .iter()
            .map(|row| serde_json::from_value(row["embedding"].clone()).unwrap_or_default())
            .collect();
        let is_sound = |vector: &Vec<f32>| {
            !vector.is_empty()
                && vector.len() == vectors[0].len()
                && vector.iter().all(|value| value.is_finite())
        };
        if vectors.len() == texts.len() && vectors.iter().all(is_sound) {
            Ok(vectors)
        } else {
            Err(failed("its reply does not have one for each text"))
        }
    }

    fn check_available(&self, route: &Route) -> Result<(), RequestFailure> {
        if let Some(reason) = route.barred {
            return Err(RequestFailure::new(reason));
        }
        let resting =
            self.resting.lock().get(&route.label()).and_then(|(until, cause)| {
                Some((until.checked_duration_since(Instant::now())?, cause.clone()))
            });
        resting.map_or(Ok(()), |(left, cause)| {
            Err(RequestFailure::new(format!("{cause}; it is tried again in {} s", left.as_secs() + 1)))
        })
    }

    fn rest(&self, route: &Route, failure: &RequestFailure) {
        tracing::info!(route = route.label(), status = failure.status, "a worker failed");
        if let Some(rest) = failure.rest {
            self.resting.lock().insert(route.label(), (Instant::now() + rest, failure.cause.clone()));
        }
    }
}
