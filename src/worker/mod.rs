//! Runs jobs on cheaper language models, and accounts for their cost. Only this module makes outbound requests.
//!
//! Start with [`Workers::run`] in this file. It gets the routes for a [`Job`] from `routes.rs`, and tries each through
//! a [`Conversation`], which checks the price and the budget, builds requests with `chat.rs` and sends them with
//! `http.rs`. `hub.rs` downloads embedding models, and `status.rs` probes the providers.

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
use serde_json::{Value, json};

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

/// The language model providers of one process.
pub struct Workers {
    providers: Providers,
    /// The routes that are skipped after a failure, by label.
    cooldowns: Mutex<HashMap<String, Cooldown>>,
}

/// Until when a route is skipped, and the failure that caused it.
struct Cooldown {
    until: Instant,
    cause: String,
}

impl Workers {
    /// Creates the workers without opening a file or a connection.
    pub fn new(config: &Config) -> Self {
        Self { providers: Providers::new(config), cooldowns: Mutex::default() }
    }

    /// Runs `work` on each of the job's routes in turn until one succeeds, and returns its result with the bill. If
    /// all fail, the error lists the reason for each.
    pub fn run<T>(
        &self,
        job: &Job,
        deadline: &Deadline,
        mut work: impl FnMut(&mut Conversation) -> Result<T, RequestFailure>,
    ) -> Result<(T, Bill)> {
        let mut reasons = Vec::new();
        let routes = routes::plan(&self.providers.config, job);
        for (index, route) in routes.iter().enumerate() {
            let started = Instant::now();
            // A third of the remaining time is reserved if a later route could take over.
            let has_fallback = routes[index + 1..].iter().any(|later| self.is_fallback(later));
            let request_timeout = if has_fallback { Some(deadline.remaining() * 2 / 3) } else { None };
            let mut conversation = Conversation::new(&self.providers, route, job, request_timeout, deadline);
            let attempt = match self.check_available(route) {
                Ok(()) => work(&mut conversation).inspect_err(|failure| self.record_failure(route, failure)),
                Err(failure) => Err(failure),
            };
            match attempt {
                Ok(result) => return Ok((result, conversation.bill(started.elapsed()))),
                Err(failure) => reasons.push(format!(
                    "- {}: {}{}",
                    route.provider.name(),
                    failure.cause,
                    conversation.wasted_cost_note()
                )),
            }
            deadline.check()?;
        }
        Err(Error::failed(format!("No worker answered:\n{}\n", reasons.join("\n")), "Do the task directly."))
    }

    /// The month's spending, and whether each provider answers. The providers are probed in parallel.
    pub fn status(&self, deadline: &Deadline) -> WorkerStatus {
        WorkerStatus::probe(&self.providers, deadline)
    }

    /// The setting that says whether keys are masked in requests.
    pub fn secrets_mode(&self) -> SecretsMode {
        self.providers.secrets
    }

    /// Gets one vector for each of `texts` from an OpenAI-compatible `/embeddings`. Secrets are masked first.
    pub fn embed(
        &self,
        endpoint: &Endpoint,
        texts: &[&str],
        timeout: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<f32>>> {
        let failed = |cause: &str| {
            Error::failed(
                format!("The embedding server gave no vectors: {cause}."),
                "Check HIVE_EMBED_BASE_URL and HIVE_EMBED_MODEL.",
            )
        };
        let input: Vec<_> = texts.iter().map(|text| self.providers.secrets.mask_outgoing(text)).collect();
        let body = json!({ "model": endpoint.model, "input": input });
        let answer = self
            .providers
            .http
            .request(endpoint, "embeddings", Some(&body), timeout, deadline)
            .map_err(|failure| failed(&failure.cause))?;
        parse_embeddings(&answer, texts.len())
            .ok_or_else(|| failed("its reply does not have one for each text"))
    }

    /// Whether time should be reserved for `route` while an earlier route runs. No time is reserved for a blocked
    /// route, or for an Ollama at the default address, which the user may not have at all.
    fn is_fallback(&self, route: &Route) -> bool {
        let is_assumed_ollama = route.provider == Provider::Ollama && !self.providers.config.ollama_is_chosen;
        route.blocked_reason.is_none() && !is_assumed_ollama
    }

    /// Fails if `route` is blocked for this job, or is still in its cooldown after a failure.
    fn check_available(&self, route: &Route) -> Result<(), RequestFailure> {
        if let Some(reason) = route.blocked_reason {
            return Err(RequestFailure::new(reason));
        }
        if let Some(Cooldown { until, cause }) = self.cooldowns.lock().get(&route.label())
            && let Some(remaining) = until.checked_duration_since(Instant::now())
        {
            return Err(RequestFailure::new(format!(
                "{cause}; it is tried again in {} s",
                remaining.as_secs() + 1
            )));
        }
        Ok(())
    }

    /// Logs a failure of `route`, and starts the route's cooldown if the failure asks for one.
    fn record_failure(&self, route: &Route, failure: &RequestFailure) {
        tracing::info!(route = route.label(), status = failure.status, "a worker failed");
        if let Some(duration) = failure.cooldown {
            let cooldown = Cooldown { until: Instant::now() + duration, cause: failure.cause.clone() };
            self.cooldowns.lock().insert(route.label(), cooldown);
        }
    }
}

/// The vectors in an `/embeddings` response, in the order of the inputs. There must be `expected_count` of them, all
/// non-empty, finite and of the same length; otherwise the result is `None`.
fn parse_embeddings(response: &Value, expected_count: usize) -> Option<Vec<Vec<f32>>> {
    let mut rows: Vec<_> = response["data"].as_array().into_iter().flatten().collect();
    rows.sort_by_key(|row| row["index"].as_u64());
    let vectors: Vec<Vec<f32>> =
        rows.iter().map(|row| serde_json::from_value(row["embedding"].clone()).unwrap_or_default()).collect();
    let is_valid = |vector: &Vec<f32>| {
        !vector.is_empty() && vector.len() == vectors[0].len() && vector.iter().all(|value| value.is_finite())
    };
    if vectors.len() == expected_count && vectors.iter().all(is_valid) { Some(vectors) } else { None }
}
