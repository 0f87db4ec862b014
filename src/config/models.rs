//! The settings of language and embedding models, grouped by provider.

use std::time::Duration;

use super::environment::variable;
use super::settings::Config;
use super::values::{ApiKey, BaseUrl};

/// Where a model is served.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The base URL without a final slash; `None` turns the provider off.
    pub url: Option<String>,
    /// The model's name; may be empty.
    pub model: String,
    /// The bearer key, if the server needs one.
    pub key: Option<ApiKey>,
}

impl Endpoint {
    /// Whether the server's address is a loopback one.
    pub fn is_on_this_machine(&self) -> bool {
        let Some(Ok(url)) = self.url.as_deref().map(url::Url::parse) else { return false };
        match url.host() {
            Some(url::Host::Domain(name)) => name == "localhost",
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }
}

/// The providers that `delegate_task` can use.
#[derive(Clone, Debug)]
pub struct WorkerSettings {
    /// Any OpenAI-compatible server.
    pub custom: Endpoint,
    /// A local Ollama.
    pub ollama: Endpoint,
    /// Whether the user set Ollama's endpoint, as opposed to leaving the default.
    pub ollama_is_chosen: bool,
    /// OpenRouter, with its free model.
    pub openrouter: Endpoint,
    /// Whether the OpenRouter key is in our own setting, and not just inherited from `OPENROUTER_API_KEY`.
    pub openrouter_consent: bool,
    /// OpenRouter's paid model.
    pub paid_model: String,
    /// The most that may be spent in a month, in USD.
    pub budget: f64,
    /// The custom worker's model for answering questions.
    pub synth_model: Option<String>,
    /// The timeout of one HTTP request.
    pub http_timeout: Duration,
}

impl Endpoint {
    fn new(url: Option<&BaseUrl>, model: &str, key: Option<&ApiKey>) -> Self {
        Self { url: url.map(|url| url.0.clone()), model: model.to_owned(), key: key.cloned() }
    }
}

impl Config {
    /// The settings of the language model providers. The OpenRouter key falls back to `OPENROUTER_API_KEY`.
    pub fn worker_settings(&self) -> WorkerSettings {
        let inherited_key = variable("OPENROUTER_API_KEY").map(ApiKey);
        let openrouter_key = self.openrouter_api_key.as_ref().or(inherited_key.as_ref());
        WorkerSettings {
            custom: Endpoint::new(
                self.worker_base_url.as_ref(),
                &self.worker_model,
                self.worker_api_key.as_ref(),
            ),
            ollama: Endpoint::new(
                self.ollama_endpoint.as_ref(),
                &self.ollama_model,
                self.ollama_api_key.as_ref(),
            ),
            ollama_is_chosen: self.ollama_is_chosen,
            openrouter: Endpoint::new(
                Some(&self.openrouter_base_url),
                &self.openrouter_model,
                openrouter_key,
            ),
            openrouter_consent: self.openrouter_api_key.is_some(),
            paid_model: self.openrouter_paid_model.clone(),
            budget: self.openrouter_budget,
            synth_model: self.synth_model.clone(),
            http_timeout: self.http_timeout,
        }
    }

    /// The endpoint of the embedding model. Without a URL, the model runs in this process.
    pub fn embedding_endpoint(&self) -> Endpoint {
        Endpoint::new(self.embed_base_url.as_ref(), &self.embed_model, self.embed_api_key.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_is_on_this_machine() {
        let is_local = |url: &str| {
            Endpoint { url: Some(url.to_owned()), model: String::new(), key: None }.is_on_this_machine()
        };
        assert!(["http://localhost:1/v1", "http://127.0.0.1", "http://[::1]:1"].into_iter().all(is_local));
        assert!(!["https://localhost.example.com", "http://192.0.2.1"].into_iter().any(is_local));
    }
}
