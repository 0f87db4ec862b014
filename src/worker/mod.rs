//! Cheaper models: which to try, in what order, and at what cost. Only this module makes outbound requests.

mod chat;
mod conversation;
mod http;
#[cfg(feature = "local-embeddings")]
pub mod hub;
mod prices;
mod routes;
mod status;
pub mod text;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;

pub use self::conversation::Conversation;
pub use self::http::Failure;
use self::http::Http;
use self::routes::{Provider, Route};
pub use self::status::Availability;
use crate::config::{self, Config, Endpoint};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::trackers::Ledger;

/// The share of the budget from which replies warn.
const NEARLY_SPENT: f64 = 0.8;
const LEDGER_PATIENCE: Duration = Duration::from_secs(3);

/// What a call asks of a worker.
pub struct Job<'a> {
    /// `auto`, a route's name or a model's id.
    pub model: &'a str,
    /// The most that one reply may hold.
    pub max_tokens: u32,
    /// The most that the whole call may cost, in USD; 0 keeps `auto` off paid routes.
    pub max_cost: f64,
    /// Whether the text is, or will become, a note's.
    pub is_private: bool,
    /// What it is for, as the ledger records it.
    pub kind: JobKind,
    /// The JSON schema of a reply, if it is to be data.
    pub schema: Option<&'a serde_json::Value>,
}

/// The kinds of work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    /// The caller's own prompt.
    General,
    /// A note's summary.
    Summary,
    /// An answer from passages.
    Question,
    /// Lessons from a text.
    Lessons,
}

/// The providers of one process.
pub struct Workers {
    config: config::Workers,
    http: Http,
    ledger: Ledger,
    prices: prices::Prices,
    /// What each route's refusals have shown, by its label.
    dialects: Mutex<HashMap<String, chat::Dialect>>,
    /// Routes that are being left alone: until when, and why.
    resting: Mutex<HashMap<String, (Instant, String)>>,
}

impl Workers {
    /// Opens and contacts nothing yet.
    pub fn new(config: &Config) -> Self {
        let workers = &config.workers;
        Self {
            http: Http::new(
                workers.http_timeout,
                &[&workers.custom, &workers.openrouter, &workers.ollama, &config.embed],
            ),
            ledger: Ledger::new(&config.tracking.worker_db),
            config: workers.clone(),
            prices: prices::Prices::default(),
            dialects: Mutex::default(),
            resting: Mutex::default(),
        }
    }

    /// Gives `work` to each route in turn until one succeeds. Returns its result, and a
    /// line on model, tokens, cost and time.
    pub fn run<T>(
        &self,
        job: &Job,
        deadline: &Deadline,
        mut work: impl FnMut(&mut Conversation) -> Result<T, Failure>,
    ) -> Result<(T, String)> {
        let mut reasons = Vec::new();
        let routes = routes::plan(&self.config, job);
        for (tried, route) in (1..).zip(&routes) {
            let started = Instant::now();
            // An Ollama that is only assumed is no reason to hurry a slow worker.
            let is_fallback = |later: &Route| {
                later.barred.is_none() && (later.provider != Provider::Ollama || self.config.ollama_is_chosen)
            };
            let patience = routes[tried..].iter().any(is_fallback).then(|| deadline.remaining() * 2 / 3);
            let mut conversation = Conversation::new(self, route, job, patience, deadline);
            let attempt = self
                .check_available(route)
                .and_then(|()| work(&mut conversation).inspect_err(|failure| self.rest(route, failure)));
            match attempt {
                Ok(done) => {
                    return Ok((done, conversation.receipt(started.elapsed()) + &self.budget_warning()));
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
        let body = json!({ "model": endpoint.model, "input": texts });
        let answer = self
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

    fn check_available(&self, route: &Route) -> Result<(), Failure> {
        if let Some(reason) = route.barred {
            return Err(Failure::new(reason));
        }
        let resting =
            self.resting.lock().get(&route.label()).and_then(|(until, cause)| {
                Some((until.checked_duration_since(Instant::now())?, cause.clone()))
            });
        resting.map_or(Ok(()), |(left, cause)| {
            Err(Failure::new(format!("{cause}; it is tried again in {} s", left.as_secs() + 1)))
        })
    }

    fn rest(&self, route: &Route, failure: &Failure) {
        tracing::info!(route = route.label(), status = failure.status, "a worker failed");
        if let Some(rest) = failure.rest {
            self.resting.lock().insert(route.label(), (Instant::now() + rest, failure.cause.clone()));
        }
    }

    fn budget_warning(&self) -> String {
        let (spent, budget) = (
            self.ledger.month(Duration::from_millis(200)).map_or(0.0, |month| month.spent()),
            self.config.budget,
        );
        if spent > NEARLY_SPENT * budget {
            format!("\nWarning: over 80% of the monthly budget is spent (${spent:.2} of ${budget:.2}).")
        } else {
            String::new()
        }
    }
}
