//! Fetches and caches the prices of OpenRouter's models, and computes the most that a request can cost.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::http::{Http, RequestFailure};
use crate::config::Endpoint;
use crate::deadline::Deadline;

/// With the user's own key for a provider, OpenRouter can add a twentieth to that provider's bill.
const WITH_OWN_KEY_FEE: f64 = 1.05;
const CACHE_LIFETIME: Duration = Duration::from_secs(3600);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// The tokens that are added to a prompt's size when bounding its cost.
const PROMPT_MARGIN_TOKENS: usize = 64;

/// A model's prices in USD, at its most expensive tier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    per_prompt_token: f64,
    per_reply_token: f64,
    per_request: f64,
}

/// The price of each model by its id, with the time at which it was fetched.
#[derive(Default)]
pub struct PriceCache(Mutex<HashMap<String, (Instant, Price)>>);

impl Price {
    /// The cost in USD of one request with these token counts.
    pub fn cost(&self, prompt_tokens: f64, reply_tokens: f64) -> f64 {
        self.per_request + self.per_prompt_token * prompt_tokens + self.per_reply_token * reply_tokens
    }

    /// The most that a request can cost in USD, given the size of its prompt and the limit on its reply.
    pub fn max_cost(&self, prompt_bytes: usize, max_tokens: u32) -> f64 {
        // No token is shorter than a byte, so this bounds the prompt whatever the tokenizer.
        let max_prompt_tokens = prompt_bytes + PROMPT_MARGIN_TOKENS;
        WITH_OWN_KEY_FEE * self.cost(max_prompt_tokens as f64, max_tokens.into())
    }

    /// This price as OpenRouter's `max_price` limit. The listed price is only that of a model's first provider, and
    /// without the limit a more expensive provider could serve the request.
    pub fn to_max_price_json(self) -> Value {
        // The result is rounded, since a float just under the listed price would exclude every provider.
        let per_million = |usd: f64| (usd * 1e15).round() / 1e9;
        json!({
            "prompt": per_million(self.per_prompt_token),
            "completion": per_million(self.per_reply_token),
            "request": self.per_request,
        })
    }

    /// Parses a model's `pricing` from OpenRouter. `None` if the prompt or completion price is missing, or if any price
    /// is `-1`, which means that it varies.
    fn parse(pricing: &Value) -> Option<Self> {
        if parse_usd(&pricing["prompt"]).is_none() || parse_usd(&pricing["completion"]).is_none() {
            return None;
        }
        Some(Self {
            per_prompt_token: highest_price(pricing, &["prompt", "input_cache_write"])?,
            per_reply_token: highest_price(pricing, &["completion", "internal_reasoning"])?,
            per_request: highest_price(pricing, &["request"])?,
        })
    }
}

/// The highest price under any of `keys` in `pricing` and its override tiers, or 0 if none is listed. `None` if one of
/// those prices is not valid.
fn highest_price(pricing: &Value, keys: &[&str]) -> Option<f64> {
    let override_tiers = pricing["overrides"].as_array().into_iter().flatten();
    let mut highest: f64 = 0.0;
    for tier in std::iter::once(pricing).chain(override_tiers) {
        for key in keys {
            if let Some(price) = tier.get(key) {
                highest = highest.max(parse_usd(price)?);
            }
        }
    }
    Some(highest)
}

/// Parses a price that is a JSON number or a numeric string. `None` if it is negative or not finite.
fn parse_usd(value: &Value) -> Option<f64> {
    let usd = match value {
        Value::String(text) => text.parse().ok()?,
        _ => value.as_f64()?,
    };
    if usd.is_finite() && usd >= 0.0 { Some(usd) } else { None }
}

impl PriceCache {
    /// The price of `model`: from the cache if it is fresh, and otherwise from OpenRouter's list of models.
    pub fn get_or_fetch(
        &self,
        model: &str,
        http: &Http,
        openrouter: &Endpoint,
        deadline: &Deadline,
    ) -> Result<Price, RequestFailure> {
        if let Some((fetched_at, price)) = self.0.lock().get(model)
            && fetched_at.elapsed() < CACHE_LIFETIME
        {
            return Ok(*price);
        }
        let unknown_price = |cause: &str| {
            RequestFailure::new(format!("the price of {model} is unknown ({cause}), so nothing is spent"))
        };
        let response = http
            .request(openrouter, "models", None, Some(FETCH_TIMEOUT), deadline)
            .map_err(|failure| unknown_price(&failure.cause))?;
        let mut listings = response["data"].as_array().into_iter().flatten();
        let listing = listings
            .find(|listing| listing["id"] == model)
            .ok_or_else(|| unknown_price("it is not listed"))?;
        let price = Price::parse(&listing["pricing"]).ok_or_else(|| unknown_price("it varies"))?;
        self.0.lock().insert(model.to_owned(), (Instant::now(), price));
        Ok(price)
    }
}
