//! Chooses the providers and models that a job may use, and their order.

use self::Provider::{Custom, Ollama, OpenRouterFree, OpenRouterPaid};
use super::{Job, JobKind, TextOrigin};
use crate::config::{Endpoint, WorkerSettings};

/// Every provider, in the order in which `auto` tries them.
const ALL_PROVIDERS: [Provider; 4] = [Custom, Ollama, OpenRouterFree, OpenRouterPaid];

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
    /// The name by which a job's `model` selects this provider.
    pub fn name(self) -> &'static str {
        match self {
            Self::Custom => "worker",
            Self::Ollama => "ollama",
            Self::OpenRouterFree => "openrouter-free",
            Self::OpenRouterPaid => "openrouter",
        }
    }

    /// The provider's URL, model and key from the settings.
    pub fn endpoint(self, config: &WorkerSettings) -> &Endpoint {
        match self {
            Self::Custom => &config.custom,
            Self::Ollama => &config.ollama,
            Self::OpenRouterFree | Self::OpenRouterPaid => &config.openrouter,
        }
    }

    /// The message about the setting that this provider lacks, or `None` if the provider is set up.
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

/// A provider and a model that a job can be sent to.
pub struct Route {
    pub provider: Provider,
    pub model: String,
    /// Whether the job may spend money on this route.
    pub may_cost: bool,
    /// Why the job may not use this route, or `None` if it may.
    pub blocked_reason: Option<&'static str>,
}

impl Route {
    /// `model (provider)`, or the provider's name if no model is set. It is shown to users and identifies the route.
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

/// The routes to try for `job`, in order: every provider for `auto`, and otherwise the one that the job names. Blocked
/// routes stay in the list, so that a failure can give their reasons.
pub fn plan(config: &WorkerSettings, job: &Job) -> Vec<Route> {
    let requested = job.model.trim();
    if requested.eq_ignore_ascii_case("auto") {
        ALL_PROVIDERS.into_iter().map(|provider| auto_route(provider, config, job)).collect()
    } else {
        vec![named_route(requested, config, job)]
    }
}

/// The route through `provider` for a job whose model is `auto`. The paid route is blocked if the job allows no cost.
fn auto_route(provider: Provider, config: &WorkerSettings, job: &Job) -> Route {
    let mut blocked_reason = provider_blocked_reason(provider, config, job);
    if blocked_reason.is_none() && provider == OpenRouterPaid && job.max_cost <= 0.0 {
        blocked_reason = Some("it costs money, and max_cost_per_request is 0");
    }
    Route {
        provider,
        model: configured_model(provider, config, job),
        may_cost: job.max_cost > 0.0,
        blocked_reason,
    }
}

/// The route for a job whose `requested` model is a provider's name or a model's id. Asking for a paid model allows a
/// cost even if the job sets no `max_cost`. Private text goes to a model in Ollama's cloud only if the user's settings
/// name that model.
fn named_route(requested: &str, config: &WorkerSettings, job: &Job) -> Route {
    let named_provider =
        ALL_PROVIDERS.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(requested));
    let (provider, model) = match named_provider {
        Some(provider) => (provider, configured_model(provider, config, job)),
        None => (provider_of_model(requested, config), requested.to_owned()),
    };
    let may_cost = provider == OpenRouterPaid || job.max_cost > 0.0;
    let mut blocked_reason = provider_blocked_reason(provider, config, job);
    let is_unapproved_cloud_model =
        provider == Ollama && is_ollama_cloud_model(&model) && model != config.ollama.model;
    if blocked_reason.is_none() && is_unapproved_cloud_model && job.text_origin == TextOrigin::Private {
        blocked_reason =
            Some("that model runs in Ollama's cloud, and gets a note's text only as HIVE_OLLAMA_MODEL");
    }
    Route { provider, model, may_cost, blocked_reason }
}

/// The model that the settings choose for `provider`. The custom server can have a separate model for questions.
fn configured_model(provider: Provider, config: &WorkerSettings, job: &Job) -> String {
    match (provider, &config.synth_model) {
        (Custom, Some(model)) if job.kind == JobKind::Question => model.clone(),
        (OpenRouterPaid, _) => config.paid_model.clone(),
        _ => provider.endpoint(config).model.clone(),
    }
}

/// Why `job` may not use `provider` with any model: a setting is missing, or the user has not agreed to send notes to
/// OpenRouter. Only the user can let a note's text leave the machine. `None` if the provider may be used.
fn provider_blocked_reason(provider: Provider, config: &WorkerSettings, job: &Job) -> Option<&'static str> {
    if let Some(reason) = provider.missing_setting(config) {
        return Some(reason);
    }
    let is_openrouter = matches!(provider, OpenRouterFree | OpenRouterPaid);
    if is_openrouter && job.text_origin == TextOrigin::Private && !config.openrouter_consent {
        return Some("a note's text goes there only with HIVE_OPENROUTER_API_KEY set");
    }
    None
}

/// Whether `model` has a cloud tag. A local Ollama forwards requests for such a model to Ollama's own servers.
fn is_ollama_cloud_model(model: &str) -> bool {
    let model = model.to_lowercase();
    model.ends_with(":cloud") || model.ends_with("-cloud")
}

/// The provider whose settings name `model`, or else a guess from the form of the model's id.
fn provider_of_model(model: &str, config: &WorkerSettings) -> Provider {
    for provider in ALL_PROVIDERS {
        let has_model = match provider {
            Custom => config.custom.model == model || config.synth_model.as_deref() == Some(model),
            OpenRouterPaid => config.paid_model == model,
            Ollama | OpenRouterFree => provider.endpoint(config).model == model,
        };
        if has_model && provider.missing_setting(config).is_none() {
            return provider;
        }
    }
    guess_provider(model, config)
}

/// The likeliest provider of a `model` that no setting names. A provider that is set up is preferred.
fn guess_provider(model: &str, config: &WorkerSettings) -> Provider {
    let is_set_up = |provider: Provider| provider.missing_setting(config).is_none();
    // OpenRouter's ids are `vendor/model`. Ollama's ids from a hub have a host name before the slash.
    let looks_like_openrouter = model.split_once('/').is_some_and(|(vendor, _)| !vendor.contains('.'));
    let openrouter = if is_free(model) { OpenRouterFree } else { OpenRouterPaid };
    // The user's own server may use such ids too. It is preferred for a paid model if the OpenRouter key comes only
    // from the general `OPENROUTER_API_KEY`, and not from our own setting.
    let custom_wins = is_set_up(Custom) && !config.openrouter_consent && !is_free(model);
    if looks_like_openrouter && !custom_wins && is_set_up(openrouter) {
        openrouter
    } else if is_set_up(Custom) {
        Custom
    } else if is_set_up(Ollama) {
        Ollama
    } else if looks_like_openrouter {
        openrouter
    } else {
        Custom
    }
}
