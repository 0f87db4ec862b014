//! Whether each provider answers, and what has been spent.

use std::time::Duration;

use serde_json::Value;

use super::providers::{LEDGER_PATIENCE, Providers};
use super::routes::Provider;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::trackers::Month;

const PROBE_PATIENCE: Duration = Duration::from_secs(3);

/// The budget and the providers.
pub struct WorkerStatus {
    /// The month so far, unless the ledger cannot be read.
    pub month: Result<Month>,
    /// In USD a month.
    pub budget: f64,
    /// Each provider, set up or not.
    pub providers: Vec<ProviderStatus>,
}

/// One provider.
pub struct ProviderStatus {
    /// Which one.
    pub provider: Provider,
    /// The models that we would ask it for.
    pub models: Vec<String>,
    /// Whether it answers.
    pub availability: Availability,
}

/// Whether a provider answers.
pub enum Availability {
    /// It is not set up, for this reason.
    Off(&'static str),
    /// It is set up but did not answer, for this reason.
    Down(String),
    /// It answered, with these models.
    Up(Vec<ListedModel>),
}

/// A model that a provider offers.
pub struct ListedModel {
    /// As the provider spells it.
    pub name: String,
    /// Ollama passes some models on to its cloud, so a local address does not prove that one runs here.
    pub runs_remotely: bool,
}

impl WorkerStatus {
    pub(super) fn of(providers: &Providers, deadline: &Deadline) -> Self {
        let month = providers.ledger.month(LEDGER_PATIENCE);
        let statuses = std::thread::scope(|scope| {
            let probes = [Provider::Custom, Provider::Ollama, Provider::OpenRouterPaid]
                .map(|provider| scope.spawn(move || ProviderStatus::of(provider, providers, deadline)));
            probes.into_iter().filter_map(|probe| probe.join().ok()).collect()
        });
        Self { month, budget: providers.config.budget, providers: statuses }
    }
}

impl ProviderStatus {
    fn of(provider: Provider, providers: &Providers, deadline: &Deadline) -> Self {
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
        let listed_model = |model: &Value| {
            let name = model[name_key].as_str()?;
            // OpenRouter lists hundreds, and only ours are of interest.
            if provider == Provider::OpenRouterPaid && !models.iter().any(|ours| ours == name) {
                return None;
            }
            Some(ListedModel {
                name: http.redact_answer(name),
                runs_remotely: model["remote_host"].is_string(),
            })
        };
        let availability = match http.request(endpoint, path, None, Some(PROBE_PATIENCE), deadline) {
            Ok(body) => Availability::Up(
                body[list_key].as_array().into_iter().flatten().filter_map(listed_model).collect(),
            ),
            Err(failure) => Availability::Down(failure.cause),
        };
        Self { provider, models, availability }
    }

    /// Those of our models that it answered without.
    pub fn unlisted_models(&self) -> Vec<&str> {
        let Availability::Up(listed) = &self.availability else { return Vec::new() };
        // To Ollama, a name without a tag means `latest`.
        let is_listed = |model: &str| {
            listed.iter().any(|own| own.name == model || own.name.strip_suffix(":latest") == Some(model))
        };
        self.models
            .iter()
            .map(String::as_str)
            .filter(|model| !model.is_empty() && !is_listed(model))
            .collect()
    }
}
