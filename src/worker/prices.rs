//! What OpenRouter's models cost at most.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::http::{Http, RequestFailure};
use crate::config::Endpoint;
use crate::deadline::Deadline;

/// With the user's own key for a provider, OpenRouter can add a twentieth to that provider's bill.
const WITH_OWN_KEY_FEE: f64 = 1.05;
const KNOWN_FOR: Duration = Duration::from_secs(3600);

/// In USD, at the dearest tier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    prompt_token: f64,
    reply_token: f64,
    request: f64,
}

#[derive(Default)]
pub struct Prices(Mutex<HashMap<String, (Instant, Price)>>);

impl Price {
    pub fn of(&self, prompt_tokens: f64, reply_tokens: f64) -> f64 {
        self.request + self.prompt_token * prompt_tokens + self.reply_token * reply_tokens
    }

    /// The most that a request with so many bytes of prompt can cost.
    pub fn at_worst(&self, prompt_bytes: usize, max_tokens: u32) -> f64 {
        // No token is shorter than a byte, so this bounds the prompt whatever the tokenizer.
        WITH_OWN_KEY_FEE * self.of((prompt_bytes + 64) as f64, max_tokens.into())
    }

    /// As OpenRouter's `max_price`. The listed price is only its first provider's, and a dearer one
    /// would serve unless it is told not to.
    pub fn as_limit(&self) -> Value {
        // Rounded, since a float just under the listed price would bar every provider.
        let per_million = |usd: f64| (usd * 1e15).round() / 1e9;
        json!({ "prompt": per_million(self.prompt_token), "completion": per_million(self.reply_token), "request": self.request })
    }

    /// `None` for a price that is missing, or `-1` for one that varies.
    fn parse(pricing: &Value) -> Option<Self> {
        let usd = |value: &Value| {
            value
                .as_f64()
                .or_else(|| value.as_str()?.parse().ok())
                .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        };
        let dearest = |keys: &[&str]| {
            let tiers = std::iter::once(pricing).chain(pricing["overrides"].as_array().into_iter().flatten());
            tiers
                .flat_map(|tier| keys.iter().filter_map(|key| tier.get(key)))
                .try_fold(0.0, |most: f64, value| Some(most.max(usd(value)?)))
        };
        usd(&pricing["prompt"]).and(usd(&pricing["completion"]))?;
        Some(Self {
            prompt_token: dearest(&["prompt", "input_cache_write"])?,
            reply_token: dearest(&["completion", "internal_reasoning"])?,
            request: dearest(&["request"])?,
        })
    }
}

impl Prices {
    pub fn of(
        &self,
        model: &str,
        http: &Http,
        openrouter: &Endpoint,
        deadline: &Deadline,
    ) -> Result<Price, RequestFailure> {
        if let Some((_, price)) = self.0.lock().get(model).filter(|(at, _)| at.elapsed() < KNOWN_FOR) {
            return Ok(*price);
        }
        let unknown = |cause: &str| {
            RequestFailure::new(format!("the price of {model} is unknown ({cause}), so nothing is spent"))
        };
        let models = http
            .request(openrouter, "models", None, Some(Duration::from_secs(10)), deadline)
            .map_err(|failure| unknown(&failure.cause))?;
        let listed = models["data"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|listed| listed["id"] == model)
            .ok_or_else(|| unknown("it is not listed"))?;
        let price = Price::parse(&listed["pricing"]).ok_or_else(|| unknown("it varies"))?;
        self.0.lock().insert(model.to_owned(), (Instant::now(), price));
        Ok(price)
    }
}
