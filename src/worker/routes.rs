//! Which providers a job may go to, in order.

use self::Provider::{Custom, Ollama, OpenRouterFree, OpenRouterPaid};
use super::{Job, JobKind, TextOrigin};
use crate::config::{Endpoint, WorkerSettings};

/// In the order in which `auto` tries them.
const ALL: [Provider; 4] = [Custom, Ollama, OpenRouterFree, OpenRouterPaid];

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

/// The routes to try, in order. Those that are barred stay in the list, so that a failure can say why.
pub fn plan(config: &WorkerSettings, job: &Job) -> Vec<Route> {
    let wanted = job.model.trim();
    if wanted.eq_ignore_ascii_case("auto") {
        let route = |provider: Provider| Route {
            provider,
            model: usual_model(provider, config, job),
            may_cost: job.max_cost > 0.0,
            barred: why_barred(provider, config, job).or(why_too_dear(provider, job)),
        };
        return ALL.map(route).into();
    }
    let (provider, model) =
        match ALL.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(wanted)) {
            Some(named) => (named, usual_model(named, config, job)),
            None => (provider_of_model(wanted, config), wanted.to_owned()),
        };
    let may_cost = provider == OpenRouterPaid || job.max_cost > 0.0;
    let mut barred = why_barred(provider, config, job);
    if provider == Ollama
        && job.material == TextOrigin::Private
        && is_in_cloud(&model)
        && model != config.ollama.model
    {
        barred = barred
            .or(Some("that model runs in Ollama's cloud, and gets a note's text only as HIVE_OLLAMA_MODEL"));
    }
    vec![Route { provider, model, may_cost, barred }]
}

fn usual_model(provider: Provider, config: &WorkerSettings, job: &Job) -> String {
    match (provider, &config.synth_model) {
        (Custom, Some(model)) if job.kind == JobKind::Question => model.clone(),
        (OpenRouterPaid, _) => config.paid_model.clone(),
        _ => provider.endpoint(config).model.clone(),
    }
}

/// Only the user can let a note's text leave the machine, so this holds whichever model the call names.
fn why_barred(provider: Provider, config: &WorkerSettings, job: &Job) -> Option<&'static str> {
    let is_openrouter = matches!(provider, OpenRouterFree | OpenRouterPaid);
    let lacks_consent = is_openrouter && job.material == TextOrigin::Private && !config.openrouter_consent;
    let for_consent =
        lacks_consent.then_some("a note's text goes there only with HIVE_OPENROUTER_API_KEY set");
    provider.missing_setting(config).or(for_consent)
}

fn why_too_dear(provider: Provider, job: &Job) -> Option<&'static str> {
    (provider == OpenRouterPaid && job.max_cost <= 0.0)
        .then_some("it costs money, and max_cost_per_request is 0")
}

/// A local Ollama forwards requests for a model with such a tag to its makers' servers.
fn is_in_cloud(model: &str) -> bool {
    let model = model.to_lowercase();
    model.ends_with(":cloud") || model.ends_with("-cloud")
}

/// The provider that is set up for `model`, else the likeliest one.
fn provider_of_model(model: &str, config: &WorkerSettings) -> Provider {
    let is_set_up = |provider: Provider| provider.missing_setting(config).is_none();
    for provider in ALL {
        let has_model = match provider {
            Custom => config.custom.model == model || config.synth_model.as_deref() == Some(model),
            OpenRouterPaid => config.paid_model == model,
            Ollama | OpenRouterFree => provider.endpoint(config).model == model,
        };
        if has_model && is_set_up(provider) {
            return provider;
        }
    }
    // OpenRouter's ids are `vendor/model`; Ollama's from a hub have a host in front.
    let looks_like_openrouters = model.split_once('/').is_some_and(|(vendor, _)| !vendor.contains('.'));
    let openrouter = if is_free(model) { OpenRouterFree } else { OpenRouterPaid };
    // The user's own server may name its models that way too, and wins over a key that was only inherited.
    let own_server_wins = is_set_up(Custom) && !config.openrouter_consent && !is_free(model);
    if looks_like_openrouters && !own_server_wins && is_set_up(openrouter) {
        return openrouter;
    }
    let if_none_is_set_up = if looks_like_openrouters { openrouter } else { Custom };
    [Custom, Ollama].into_iter().find(|provider| is_set_up(*provider)).unwrap_or(if_none_is_set_up)
}
