//! Sends the requests of one job on one route, checks each against the cost limits, and totals their cost.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::prices::Price;
use super::providers::{LEDGER_TIMEOUT, Providers};
use super::routes::{self, Provider, Route};
use super::{Bill, Job, RequestFailure, chat, text};
use crate::deadline::Deadline;
use crate::error::{Error, Hint};
use crate::trackers::Charge;

/// No text is sent in more pieces than this.
const MAX_PIECES: usize = 40;
/// Replies warn once this share of the monthly budget is spent.
const BUDGET_WARNING_SHARE: f64 = 0.8;
/// A piece that overflows the context is split again only if it has more than twice this many tokens.
const SMALLEST_PIECE_TOKENS: usize = 200;
/// The ledger gets at least this long, even when the call's time is up.
const MIN_LEDGER_TIMEOUT: Duration = Duration::from_millis(100);
/// A lower count of prompt tokens is not taken as a sign that the server truncated the prompt.
const MIN_TRUNCATED_PROMPT_TOKENS: usize = 1000;

/// The requests of one job to one model.
pub struct Conversation<'a> {
    providers: &'a Providers,
    route: &'a Route,
    job: &'a Job<'a>,
    deadline: &'a Deadline,
    /// How long one request may take, when that must leave time for another route.
    request_timeout: Option<Duration>,
    /// The cost and the tokens of all requests so far.
    total: Charge,
    /// Whether any reply stopped at `max_tokens`.
    was_truncated: bool,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        providers: &'a Providers,
        route: &'a Route,
        job: &'a Job,
        request_timeout: Option<Duration>,
        deadline: &'a Deadline,
    ) -> Self {
        Self {
            providers,
            route,
            job,
            deadline,
            request_timeout,
            total: Charge { metered: true, ..Charge::default() },
            was_truncated: false,
        }
    }

    /// Masks the secrets in `material`, and returns the model's answer to it. `instruction` is the system prompt, and
    /// may be empty.
    pub fn ask(&mut self, instruction: &str, material: &str) -> Result<String, RequestFailure> {
        self.ask_masked(instruction, &self.providers.secrets.mask_outgoing(material))
    }

    /// Asks the model about `material`, whose secrets are already masked. If the server rejects `max_tokens` or the
    /// JSON schema, the request is retried with `max_completion_tokens` or without the schema. The form that works,
    /// called the dialect, is remembered for the route, unless the failure may have been transient.
    fn ask_masked(&mut self, instruction: &str, material: &str) -> Result<String, RequestFailure> {
        let label = self.route.label();
        let mut dialect = self.providers.dialects.lock().get(&label).copied().unwrap_or_default();
        let mut is_dialect_certain = true;
        loop {
            let failure = match self.send_request(dialect, instruction, material) {
                Ok(answer) => {
                    if is_dialect_certain {
                        self.providers.dialects.lock().insert(label, dialect);
                    }
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            let is_refusal = matches!(failure.status, Some(400 | 422));
            let may_be_about_schema =
                (is_refusal || matches!(failure.status, Some(500 | 501))) && !is_context_overflow(&failure);
            if is_refusal
                && !dialect.wants_max_completion_tokens
                && failure.cause.contains("max_completion_tokens")
            {
                dialect.wants_max_completion_tokens = true;
            } else if may_be_about_schema && self.job.schema.is_some() && !dialect.refuses_schema {
                dialect.refuses_schema = true;
                // Some servers answer a schema with 500, but that status is also used for transient errors.
                is_dialect_certain = failure.status != Some(500);
            } else {
                return Err(failure);
            }
        }
    }

    /// Sends one chat request in `dialect` if the cost limits allow it, records its cost, and returns the answer.
    fn send_request(
        &mut self,
        dialect: chat::Dialect,
        instruction: &str,
        material: &str,
    ) -> Result<String, RequestFailure> {
        let (path, mut body) =
            chat::build_request(self.route, dialect, instruction, material, self.job.max_tokens)?;
        let price = self.price()?;
        if matches!(self.route.provider, Provider::OpenRouterFree | Provider::OpenRouterPaid) {
            body["provider"] = json!({ "max_price": price.to_max_price_json() });
        }
        let mut prompt_bytes = instruction.len() + material.len();
        if let Some(schema) = self.job.schema
            && !dialect.refuses_schema
        {
            chat::require_schema(self.route, &mut body, schema);
            prompt_bytes += schema.to_string().len();
        }
        let max_cost = self.checked_max_cost(price, prompt_bytes)?;
        let answer = self.post_and_charge(path, &body, price, max_cost)?;
        self.was_truncated |= answer.is_truncated;
        self.check_prompt_not_truncated(&answer, material)?;
        if answer.text.is_empty() {
            return Err(RequestFailure::new("its reply was empty"));
        }
        Ok(self.providers.http.redact_answer(&answer.text))
    }

    /// The most that a request with `prompt_bytes` of prompt can cost, in USD. Fails if the job may not spend that.
    fn checked_max_cost(&self, price: Price, prompt_bytes: usize) -> Result<f64, RequestFailure> {
        let listed_cost = price.max_cost(prompt_bytes, self.job.max_tokens);
        self.check_may_spend(listed_cost)?;
        if self.route.provider != Provider::Custom {
            return Ok(listed_cost);
        }
        // The user's own server has no price list, so the highest cost that it has reported serves as the estimate.
        let highest_cost = self.providers.ledger.max_request_cost(&self.route.model, self.ledger_timeout());
        // A route that must be free is not checked against this estimate, since any earlier cost would block it.
        if self.route.may_cost {
            self.check_may_spend(highest_cost)?;
        }
        Ok(highest_cost)
    }

    /// Posts a chat request, and adds its charge to the ledger and the job's total. `max_cost` is reserved from the
    /// monthly budget while the request runs, and nothing is sent if it does not fit.
    fn post_and_charge(
        &mut self,
        path: &str,
        body: &Value,
        price: Price,
        max_cost: f64,
    ) -> Result<chat::ChatAnswer, RequestFailure> {
        let Providers { config, http, ledger, .. } = self.providers;
        let model = &self.route.model;
        let purpose = self.job.kind.name();
        let reservation = if max_cost > 0.0 {
            let reserved = ledger.reserve(model, purpose, max_cost, config.budget, self.ledger_timeout());
            Some(reserved.map_err(ledger_failure)?)
        } else {
            None
        };

        let started = Instant::now();
        let endpoint = self.route.provider.endpoint(config);
        let answer = http
            .request(endpoint, path, Some(body), self.request_timeout, self.deadline)
            .map(|response| chat::parse_answer(self.route, &response));

        let charge = charge_for(&answer, price, max_cost, started.elapsed());
        if let Some(reservation) = reservation {
            ledger.settle(reservation, charge, self.ledger_timeout());
        } else if let Some(charge) = charge {
            ledger.record(model, purpose, charge, self.ledger_timeout());
        }
        if let Some(charge) = charge {
            self.total.cost += charge.cost;
            self.total.metered &= charge.metered;
            self.total.tokens += charge.tokens;
        }
        answer
    }

    /// How long to wait for the ledger's database: the call's remaining time, within fixed bounds.
    fn ledger_timeout(&self) -> Duration {
        self.deadline.remaining().clamp(MIN_LEDGER_TIMEOUT, LEDGER_TIMEOUT)
    }

    /// Fails if the user's own server read less than a quarter of the tokens estimated for `material`. Ollama behind
    /// `/v1` truncates a long prompt silently, and only its token count shows that.
    fn check_prompt_not_truncated(
        &self,
        answer: &chat::ChatAnswer,
        material: &str,
    ) -> Result<(), RequestFailure> {
        let tokens_read = answer.prompt_tokens as usize;
        if self.route.provider == Provider::Custom
            && tokens_read >= MIN_TRUNCATED_PROMPT_TOKENS
            && tokens_read < text::estimate_tokens(material) / 4
        {
            return Err(RequestFailure::new(format!(
                "the input is too long: it read only {} tokens",
                answer.prompt_tokens
            )));
        }
        Ok(())
    }

    /// Splits `material` into pieces that fit the model's context, and returns the model's answer to each, in order.
    /// A piece that the server rejects as too long is split again.
    pub fn ask_in_pieces(
        &mut self,
        instruction: &str,
        material: &str,
    ) -> Result<Vec<String>, RequestFailure> {
        let material = self.providers.secrets.mask_outgoing(material);
        // This is a stack, with the next piece at its end.
        let mut pending = text::split_into_pieces(&material, max_piece_tokens(self.route.provider));
        pending.reverse();
        // The total is checked first, because stopping halfway at the cost limit would pay for useless answers.
        let price = self.price()?;
        let max_cost = |piece: &&str| price.max_cost(instruction.len() + piece.len(), self.job.max_tokens);
        self.check_may_spend(pending.iter().map(max_cost).sum())?;
        let mut answers = Vec::new();
        while let Some(piece) = pending.pop() {
            if answers.len() + pending.len() >= MAX_PIECES {
                return Err(RequestFailure::new(format!(
                    "the input is too long: it would take over {MAX_PIECES} requests"
                )));
            }
            match self.ask_masked(instruction, piece) {
                Ok(answer) => answers.push(answer),
                Err(failure) => {
                    let tokens = text::estimate_tokens(piece);
                    if !is_context_overflow(&failure) || tokens <= 2 * SMALLEST_PIECE_TOKENS {
                        return Err(failure);
                    }
                    // Three fifths, and not a half, leaves room to cut at a line break and usually still get two
                    // pieces.
                    let smaller_pieces = text::split_into_pieces(piece, tokens * 3 / 5);
                    pending.extend(smaller_pieces.into_iter().rev());
                }
            }
        }
        Ok(answers)
    }

    /// Fails if the job may not spend a further `cost` in USD, because this route allows no spending or the total would
    /// exceed the job's limit. A cost of 0 is always allowed, and a `max_cost` of 0 sets no limit here.
    fn check_may_spend(&self, cost: f64) -> Result<(), RequestFailure> {
        let new_total = self.total.cost + cost;
        let is_over_limit = self.job.max_cost > 0.0 && new_total > self.job.max_cost;
        if cost > 0.0 && (!self.route.may_cost || is_over_limit) {
            return Err(RequestFailure::new(format!(
                "it could cost ${new_total:.4}, over max_cost_per_request; raise that or lower max_tokens"
            )));
        }
        Ok(())
    }

    /// The listed price of the route's model. It is zero except for OpenRouter's paid models.
    fn price(&self) -> Result<Price, RequestFailure> {
        let Providers { config, http, prices, .. } = self.providers;
        let has_price = match self.route.provider {
            Provider::OpenRouterPaid => true,
            // The setting may name a model that is not free after all.
            Provider::OpenRouterFree => !routes::is_free(&self.route.model),
            Provider::Custom | Provider::Ollama => false,
        };
        if !has_price {
            return Ok(Price::default());
        }
        prices.get_or_fetch(&self.route.model, http, &config.openrouter, self.deadline)
    }

    /// A suffix for a failure's message that gives the cost incurred anyway. Empty if the job cost nothing.
    pub(super) fn wasted_cost_note(&self) -> String {
        if self.total.cost > 0.0 {
            format!(" (${:.4} is counted for it)", self.total.cost)
        } else {
            String::new()
        }
    }

    /// The job's total usage, with a warning if most of the month's budget is spent.
    pub(super) fn bill(&self, elapsed: Duration) -> Bill {
        let Providers { config, ledger, .. } = self.providers;
        let spent = ledger.month_totals(Duration::from_millis(200)).map_or(0.0, |month| month.spent());
        let is_nearly_spent = spent > BUDGET_WARNING_SHARE * config.budget;
        Bill {
            route: self.route.label(),
            tokens: self.total.tokens,
            cost: self.total.cost,
            is_estimated: !self.total.metered,
            elapsed,
            was_truncated: self.was_truncated,
            budget_warning: if is_nearly_spent { Some((spent, config.budget)) } else { None },
        }
    }
}

/// Converts the ledger's `error` to a failure that has its cause and any advice.
fn ledger_failure(error: Error) -> RequestFailure {
    match error.hint {
        Hint::Advice(advice) => RequestFailure::new(format!("{} {advice}", error.cause)),
        _ => RequestFailure::new(error.cause),
    }
}

/// The most tokens of material that one request to `provider` should hold.
fn max_piece_tokens(provider: Provider) -> usize {
    match provider {
        // This server's context size is unknown. It may be Ollama behind `/v1`, which truncates silently at 4,096.
        Provider::Custom => 3000,
        Provider::Ollama => 5500,
        Provider::OpenRouterFree | Provider::OpenRouterPaid => 24_000,
    }
}

/// The charge for one request: the cost that the provider reported, else its tokens at `price`, else `max_cost`. A
/// failure that the provider may have billed is charged `max_cost`, and one that cost nothing gives `None`.
fn charge_for(
    answer: &Result<chat::ChatAnswer, RequestFailure>,
    price: Price,
    max_cost: f64,
    latency: Duration,
) -> Option<Charge> {
    let answer = match answer {
        Ok(answer) => answer,
        Err(failure) if failure.may_be_billed && max_cost > 0.0 => {
            return Some(Charge { cost: max_cost, latency, ..Charge::default() });
        }
        Err(_) => return None,
    };
    let cost = match answer.cost {
        Some(cost) => cost,
        None if answer.prompt_tokens > 0 => {
            price.cost(answer.prompt_tokens as f64, answer.reply_tokens as f64)
        }
        None => max_cost,
    };
    let tokens = answer.prompt_tokens + answer.reply_tokens;
    // A cost is `metered` if it is exact: the provider reported it, or the request was free.
    Some(Charge { cost, metered: answer.cost.is_some() || max_cost == 0.0, tokens, latency })
}

/// Whether the server said that the input is too long for the model.
fn is_context_overflow(failure: &RequestFailure) -> bool {
    failure.status == Some(413)
        || (failure.status.is_some() && failure.cause.to_lowercase().contains("context"))
}
