//! Probes whether each provider answers, and reads the month's spending.

use std::time::Duration;

use serde_json::Value;

use super::providers::{LEDGER_TIMEOUT, Providers};
use super::routes::Provider;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::trackers::Month;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// The state of the budget and of every provider.
pub struct WorkerStatus {
    /// This month's spending, unless the ledger cannot be read.
    pub month: Result<Month>,
    /// The monthly budget, in USD.
    pub budget: f64,
    /// Each provider, set up or not.
    pub providers: Vec<ProviderStatus>,
}

/// The result of probing one provider.
pub struct ProviderStatus {
    /// The provider that was probed.
    pub provider: Provider,
    /// The models that the settings choose for this provider.
    pub models: Vec<String>,
    /// Whether the provider answers.
    pub availability: Availability,
}

/// Whether a provider answers.
pub enum Availability {
    /// The provider is not set up, for this reason.
    Off(&'static str),
    /// The provider is set up but did not answer, for this reason.
    Down(String),
    /// The provider answered, and offers these models.
    Up(Vec<ListedModel>),
}

/// A model that a provider offers.
pub struct ListedModel {
    /// The model's name, as the provider spells it.
    pub name: String,
    /// Whether Ollama forwards this model to its cloud. A local address does not prove that a model runs locally.
    pub runs_remotely: bool,
}

impl WorkerStatus {
    /// Reads the month's spending, then probes all providers in parallel.
    pub(super) fn probe(providers: &Providers, deadline: &Deadline) -> Self {
        let month = providers.ledger.month_totals(LEDGER_TIMEOUT);
        let statuses = std::thread::scope(|scope| {
            // One probe covers both OpenRouter providers, since they share an endpoint.
            let probes = [Provider::Custom, Provider::Ollama, Provider::OpenRouterPaid]
                .map(|provider| scope.spawn(move || ProviderStatus::probe(provider, providers, deadline)));
            probes.into_iter().filter_map(|probe| probe.join().ok()).collect()
        });
        Self { month, budget: providers.config.budget, providers: statuses }
    }
}

impl ProviderStatus {
    /// Asks `provider` for its list of models, unless it is not set up.
    fn probe(provider: Provider, providers: &Providers, deadline: &Deadline) -> Self {
        let Providers { config, http, .. } = providers;
        let endpoint = provider.endpoint(config);
        let mut models = vec![endpoint.model.clone()];
        if provider == Provider::OpenRouterPaid {
            models.push(config.paid_model.clone());
        }
        if let Some(reason) = provider.missing_setting(config) {
            return Self { provider, models, availability: Availability::Off(reason) };
        }
        let (path, list_key, name_key) = match provider {
            Provider::Ollama => ("api/tags", "models", "name"),
            _ => ("models", "data", "id"),
        };
        let parse_model = |model: &Value| {
            let name = model[name_key].as_str()?;
            // OpenRouter lists hundreds of models, so only the configured ones are kept.
            if provider == Provider::OpenRouterPaid && !models.iter().any(|ours| ours == name) {
                return None;
            }
            Some(ListedModel {
                name: http.redact_answer(name),
                runs_remotely: model["remote_host"].is_string(),
            })
        };
        let availability = match http.request(endpoint, path, None, Some(PROBE_TIMEOUT), deadline) {
            Ok(body) => Availability::Up(
                body[list_key].as_array().into_iter().flatten().filter_map(parse_model).collect(),
            ),
            Err(failure) => Availability::Down(failure.cause),
        };
        Self { provider, models, availability }
    }

    /// The configured models that the provider does not list. Empty if the provider did not answer.
    pub fn unlisted_models(&self) -> Vec<&str> {
        let Availability::Up(listed) = &self.availability else { return Vec::new() };
        // To Ollama, a name without a tag means `latest`.
        let is_listed = |model: &str| {
            listed
                .iter()
                .any(|offered| offered.name == model || offered.name.strip_suffix(":latest") == Some(model))
        };
        self.models
            .iter()
            .map(String::as_str)
            .filter(|model| !model.is_empty() && !is_listed(model))
            .collect()
    }
}
