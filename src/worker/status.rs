//! Whether each provider answers, and what has been spent.

use std::time::Duration;

use serde::Serialize;

use super::routes::Provider;
use super::{LEDGER_PATIENCE, Workers};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::trackers::Month;

const REMOTE: &str = " (runs remotely)";
const PROBE_PATIENCE: Duration = Duration::from_secs(3);

/// How a provider stands.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Availability {
    /// It is not set up, for this reason.
    Off(&'static str),
    /// It is set up but did not answer, for this reason.
    Down(String),
    /// It answered, with these models.
    Up(Vec<String>),
}

/// One provider.
#[derive(Debug, Serialize)]
pub struct ProviderStatus {
    /// What `model` calls it.
    pub name: &'static str,
    /// The models that we would ask it for.
    pub model: String,
    /// How it stands.
    pub reach: Availability,
}

impl ProviderStatus {
    /// Those of our models that it answered without.
    pub fn unlisted_models(&self) -> Vec<&str> {
        let Availability::Up(listed) = &self.reach else { return Vec::new() };
        let is_listed = |model: &str| {
            let mut names = listed.iter().map(|name| name.trim_end_matches(REMOTE));
            // To Ollama, a name without a tag means `latest`.
            names.any(|name| name == model || name.strip_suffix(":latest") == Some(model))
        };
        self.model.split(", ").filter(|model| !model.is_empty() && !is_listed(model)).collect()
    }
}

impl Workers {
    /// The month so far, and the budget.
    pub fn budget(&self) -> (Result<Month>, f64) {
        (self.ledger.month(LEDGER_PATIENCE), self.config.budget)
    }

    /// Asks every provider that is set up for its models, all at once.
    pub fn probe(&self, deadline: &Deadline) -> Vec<ProviderStatus> {
        std::thread::scope(|scope| {
            let probes = [Provider::Custom, Provider::Ollama, Provider::OpenRouterPaid]
                .map(|provider| scope.spawn(move || self.probe_one(provider, deadline)));
            probes.into_iter().filter_map(|probe| probe.join().ok()).collect()
        })
    }

    fn probe_one(&self, provider: Provider, deadline: &Deadline) -> ProviderStatus {
        let endpoint = provider.endpoint(&self.config);
        let (path, list, name) = if provider == Provider::Ollama {
            ("api/tags", "models", "name")
        } else {
            ("models", "data", "id")
        };
        let ours = [endpoint.model.as_str(), &self.config.paid_model];
        let ours = &ours[..if provider == Provider::OpenRouterPaid { 2 } else { 1 }];
        let listed = |body: serde_json::Value| {
            let describe = |model: &serde_json::Value| {
                let id = model[name]
                    .as_str()
                    .filter(|id| provider != Provider::OpenRouterPaid || ours.contains(id))?;
                // A local address does not prove that the model runs on this machine.
                Some(self.http.redact_answer(id) + if model["remote_host"].is_string() { REMOTE } else { "" })
            };
            Availability::Up(body[list].as_array().into_iter().flatten().filter_map(describe).collect())
        };
        let ask = || {
            self.http
                .request(endpoint, path, None, Some(PROBE_PATIENCE), deadline)
                .map_or_else(|failure| Availability::Down(failure.cause), listed)
        };
        ProviderStatus {
            name: provider.name(),
            model: ours.join(", "),
            reach: provider.missing_setting(&self.config).map_or_else(ask, Availability::Off),
        }
    }
}
