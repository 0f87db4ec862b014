//! Which providers a job may go to, in order.

use super::{Job, JobKind};
use crate::config::{Endpoint, WorkerSettings};

/// Where a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// The user's own OpenAI-compatible server.
    Custom,
    /// A local Ollama.
    Ollama,
    /// OpenRouter, with a model that costs nothing.
    OpenRouterFree,
    /// OpenRouter, with a paid model.
    OpenRouterPaid,
}

impl Provider {
    /// What `model` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Custom => "worker",
            Self::Ollama => "ollama",
            Self::OpenRouterFree => "openrouter-free",
            Self::OpenRouterPaid => "openrouter",
        }
    }

    pub fn endpoint(self, config: &WorkerSettings) -> &Endpoint {
        match self {
            Self::Custom => &config.custom,
            Self::Ollama => &config.ollama,
            Self::OpenRouterFree | Self::OpenRouterPaid => &config.openrouter,
        }
    }

    /// Why it cannot be used at all, if so.
    pub fn missing_setting(self, config: &WorkerSettings) -> Option<&'static str> {
        match self {
            Self::Custom if config.custom.url.is_none() => Some("not configured (HIVE_WORKER_BASE_URL)"),
            Self::Ollama if config.ollama.url.is_none() => Some("turned off (HIVE_OLLAMA_ENDPOINT)"),
            Self::OpenRouterFree | Self::OpenRouterPaid if config.openrouter.key.is_none() => {
                Some("no key (HIVE_OPENROUTER_API_KEY)")
            }
            _ => None,
        }
    }
}

pub struct Route {
    pub provider: Provider,
    pub model: String,
    /// Whether the call lets it cost money.
    pub may_cost: bool,
    /// Why this job may not take it.
    pub barred: Option<&'static str>,
}

impl Route {
    pub fn label(&self) -> String {
        if self.model.is_empty() {
            self.provider.name().to_owned()
        } else {
            format!("{} ({})", self.model, self.provider.name())
        }
    }
}

/// Whether OpenRouter's id says that a model costs nothing.
pub fn is_free(model: &str) -> bool {
    model.ends_with(":free") || model == "openrouter/free"
}

pub fn plan(config: &WorkerSettings, job: &Job) -> Vec<Route> {
    use Provider::{Custom, Ollama, OpenRouterFree, OpenRouterPaid};
    let usual_model = |provider: Provider| match (provider, &config.synth_model) {
        (Custom, Some(model)) if job.kind == JobKind::Question => model.clone(),
        (OpenRouterPaid, _) => config.paid_model.clone(),
        _ => provider.endpoint(config).model.clone(),
    };
    let all = [Custom, Ollama, OpenRouterFree, OpenRouterPaid];
    let wanted = job.model.trim();
    if wanted.eq_ignore_ascii_case("auto") {
        let barred = |provider: Provider| match provider {
            OpenRouterFree | OpenRouterPaid if job.is_private && !config.openrouter_consent => Some(
                "a note's text goes there only with HIVE_OPENROUTER_API_KEY set, or when `model` chooses it",
            ),
            OpenRouterPaid if job.max_cost <= 0.0 => Some("it costs money, and max_cost_per_request is 0"),
            _ => None,
        };
        return all
            .map(|provider| Route {
                provider,
                model: usual_model(provider),
                may_cost: job.max_cost > 0.0,
                barred: provider.missing_setting(config).or(barred(provider)),
            })
            .into();
    }
    let is_set_up = |provider: &Provider| provider.missing_setting(config).is_none();
    let serves_wanted = |provider: &Provider| {
        let own =
            if *provider == OpenRouterPaid { &config.paid_model } else { &provider.endpoint(config).model };
        own == wanted || (*provider == Custom && config.synth_model.as_deref() == Some(wanted))
    };
    let named = all.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(wanted));
    let provider =
        named.or_else(|| all.into_iter().filter(is_set_up).find(serves_wanted)).unwrap_or_else(|| {
            // OpenRouter's ids are `vendor/model`; Ollama's from a hub have a host in front.
            let on_openrouter = wanted
                .split_once('/')
                .filter(|(vendor, _)| !vendor.contains('.'))
                .map(|_| if is_free(wanted) { OpenRouterFree } else { OpenRouterPaid });
            // The user's own server may name its models that way too, and wins over a
            // key that was only inherited.
            let is_meant = config.openrouter_consent || !is_set_up(&Custom) || is_free(wanted);
            on_openrouter
                .filter(|_| is_meant)
                .into_iter()
                .chain([Custom, Ollama])
                .find(is_set_up)
                .or(on_openrouter)
                .unwrap_or(Custom)
        });
    let model = named.map_or_else(|| wanted.to_owned(), usual_model);
    vec![Route {
        provider,
        model,
        may_cost: provider == OpenRouterPaid || job.max_cost > 0.0,
        barred: provider.missing_setting(config),
    }]
}
