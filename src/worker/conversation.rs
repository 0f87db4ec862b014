//! One job on one route: its requests, what each may cost, and what they came to.

use std::time::{Duration, Instant};

use super::prices::Price;
use super::providers::{LEDGER_PATIENCE, Providers};
use super::routes::{self, Provider, Route};
use super::{Bill, Job, RequestFailure, chat, text};
use crate::deadline::Deadline;
use crate::error::Hint;
use crate::trackers::Charge;

/// No text is sent in more pieces than this.
const MAX_PIECES: usize = 40;
/// The share of the budget from which replies warn.
const NEARLY_SPENT: f64 = 0.8;
const SMALLEST_PIECE_TOKENS: usize = 200;

/// The requests of one job to one model.
pub struct Conversation<'a> {
    providers: &'a Providers,
    route: &'a Route,
    job: &'a Job<'a>,
    deadline: &'a Deadline,
    /// How long one request may take, when that must leave time for another route.
    patience: Option<Duration>,
    total: Charge,
    was_cut: bool,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        providers: &'a Providers,
        route: &'a Route,
        job: &'a Job,
        patience: Option<Duration>,
        deadline: &'a Deadline,
    ) -> Self {
        Self {
            providers,
            route,
            job,
            deadline,
            patience,
            total: Charge { metered: true, ..Charge::default() },
            was_cut: false,
        }
    }

    /// The model's answer to `material` under `instruction`, which may be empty.
    pub fn ask(&mut self, instruction: &str, material: &str) -> Result<String, RequestFailure> {
        self.ask_masked(instruction, &self.providers.secrets.outgoing(material))
    }

    /// The same for `material` whose keys are masked already.
    fn ask_masked(&mut self, instruction: &str, material: &str) -> Result<String, RequestFailure> {
        let label = self.route.label();
        let mut dialect = self.providers.dialects.lock().get(&label).copied().unwrap_or_default();
        loop {
            let failure = match self.ask_in(dialect, instruction, material) {
                Ok(answer) => {
                    self.providers.dialects.lock().insert(label, dialect);
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            let is_refusal = matches!(failure.status, Some(400 | 422));
            let may_be_about_schema =
                (is_refusal || matches!(failure.status, Some(500 | 501))) && !is_overflow(&failure);
            if is_refusal
                && !dialect.wants_max_completion_tokens
                && failure.cause.contains("max_completion_tokens")
            {
                dialect.wants_max_completion_tokens = true;
            } else if may_be_about_schema && self.job.schema.is_some() && !dialect.refuses_schema {
                dialect.refuses_schema = true;
            } else {
                return Err(failure);
            }
        }
    }

    fn ask_in(
        &mut self,
        dialect: chat::Dialect,
        instruction: &str,
        material: &str,
    ) -> Result<String, RequestFailure> {
        let Providers { config, http, ledger, .. } = self.providers;
        let (model, purpose) = (&self.route.model, self.job.kind.name());
        let (path, mut body) =
            chat::request(self.route, dialect, instruction, material, self.job.max_tokens)?;
        let patience = || LEDGER_PATIENCE.min(self.deadline.remaining().max(Duration::from_millis(100)));
        let price = self.price()?;
        if matches!(self.route.provider, Provider::OpenRouterFree | Provider::OpenRouterPaid) {
            body["provider"] = serde_json::json!({ "max_price": price.as_limit() });
        }
        let schema = self.job.schema.filter(|_| !dialect.refuses_schema);
        if let Some(schema) = schema {
            chat::require_schema(self.route, &mut body, schema);
        }
        let schema_bytes = schema.map_or(0, |schema| schema.to_string().len());
        let worst = price.at_worst(instruction.len() + material.len() + schema_bytes, self.job.max_tokens);
        self.check_may_spend(worst)?;
        // The user's own server has no price list. If it reports costs, its dearest request so far is reserved.
        let is_custom = self.route.provider == Provider::Custom;
        let worst = if is_custom { ledger.dearest(model, patience()) } else { worst };
        if is_custom && self.route.may_cost {
            self.check_may_spend(worst)?;
        }
        let reservation =
            (worst > 0.0).then(|| ledger.reserve(model, purpose, worst, config.budget, patience()));
        let reservation = reservation.transpose().map_err(|error| match error.hint {
            Hint::Advice(advice) => RequestFailure::new(format!("{} {advice}", error.cause)),
            _ => RequestFailure::new(error.cause),
        })?;

        let started = Instant::now();
        let answer = http
            .request(self.route.provider.endpoint(config), path, Some(&body), self.patience, self.deadline)
            .map(|body| chat::answer(self.route, &body));
        let charge = charge_for(&answer, price, worst, started.elapsed());
        if let Some(reservation) = reservation {
            ledger.settle(reservation, charge, patience());
        } else if let Some(charge) = charge {
            ledger.record(model, purpose, charge, patience());
        }
        if let Some(charge) = charge {
            self.total.cost += charge.cost;
            self.total.metered &= charge.metered;
            self.total.tokens += charge.tokens;
        }
        let answer = answer?;
        self.was_cut |= answer.is_cut;
        // Behind `/v1`, Ollama cuts a long prompt in silence, and only its count shows it.
        if is_custom && (1000..text::tokens_in(material) / 4).contains(&(answer.prompt_tokens as usize)) {
            return Err(RequestFailure::new(format!(
                "the input is too long: it read only {} tokens",
                answer.prompt_tokens
            )));
        }
        if answer.text.is_empty() {
            Err(RequestFailure::new("its reply was empty"))
        } else {
            Ok(http.redact_answer(&answer.text))
        }
    }

    /// An answer for each piece of `material`, cut to what the model can take.
    pub fn ask_in_pieces(
        &mut self,
        instruction: &str,
        material: &str,
    ) -> Result<Vec<String>, RequestFailure> {
        let room = match self.route.provider {
            // Its context is unknown, and may be Ollama's silent 4,096 behind `/v1`.
            Provider::Custom => 3000,
            Provider::Ollama => 5500,
            Provider::OpenRouterFree | Provider::OpenRouterPaid => 24_000,
        };
        let material = self.providers.secrets.outgoing(material);
        let mut waiting: Vec<_> = text::pieces(&material, room).into_iter().rev().collect();
        // Stopping at the cap halfway would pay for answers that are of no use.
        let price = self.price()?;
        let worst = |piece: &&str| price.at_worst(instruction.len() + piece.len(), self.job.max_tokens);
        self.check_may_spend(waiting.iter().map(worst).sum())?;
        let mut answers = Vec::new();
        while let Some(piece) = waiting.pop() {
            if answers.len() + waiting.len() >= MAX_PIECES {
                return Err(RequestFailure::new(format!(
                    "the input is too long: it would take over {MAX_PIECES} requests"
                )));
            }
            match self.ask_masked(instruction, piece) {
                Ok(answer) => answers.push(answer),
                Err(failure)
                    if is_overflow(&failure) && text::tokens_in(piece) > 2 * SMALLEST_PIECE_TOKENS =>
                {
                    waiting.extend(text::pieces(piece, text::tokens_in(piece) * 3 / 5).into_iter().rev());
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(answers)
    }

    fn check_may_spend(&self, worst: f64) -> Result<(), RequestFailure> {
        let is_over_cap = self.job.max_cost > 0.0 && self.total.cost + worst > self.job.max_cost;
        if worst > 0.0 && (!self.route.may_cost || is_over_cap) {
            return Err(RequestFailure::new(format!(
                "it could cost ${:.4}, over max_cost_per_request; raise that or lower max_tokens",
                self.total.cost + worst
            )));
        }
        Ok(())
    }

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
        prices.of(&self.route.model, http, &config.openrouter, self.deadline)
    }

    /// Words on what a job that failed has cost all the same, if anything.
    pub(super) fn wasted(&self) -> String {
        if self.total.cost > 0.0 {
            format!(" (${:.4} is counted for it)", self.total.cost)
        } else {
            String::new()
        }
    }

    pub(super) fn bill(&self, elapsed: Duration) -> Bill {
        let Providers { config, ledger, .. } = self.providers;
        let spent = ledger.month(Duration::from_millis(200)).map_or(0.0, |month| month.spent());
        Bill {
            route: self.route.label(),
            tokens: self.total.tokens,
            cost: self.total.cost,
            is_estimated: !self.total.metered,
            elapsed,
            was_cut: self.was_cut,
            nearly_spent: (spent > NEARLY_SPENT * config.budget).then_some((spent, config.budget)),
        }
    }
}

/// What a request came to: as the provider reported, else by its tokens, else at its `worst`.
/// `None` for a failure that cost nothing.
fn charge_for(
    answer: &Result<chat::ChatAnswer, RequestFailure>,
    price: Price,
    worst: f64,
    latency: Duration,
) -> Option<Charge> {
    let answer = match answer {
        Ok(answer) => answer,
        Err(failure) if failure.may_be_billed && worst > 0.0 => {
            return Some(Charge { cost: worst, latency, ..Charge::default() });
        }
        Err(_) => return None,
    };
    let cost = match answer.cost {
        Some(cost) => cost,
        None if answer.prompt_tokens > 0 => price.of(answer.prompt_tokens as f64, answer.reply_tokens as f64),
        None => worst,
    };
    let tokens = answer.prompt_tokens + answer.reply_tokens;
    Some(Charge { cost, metered: answer.cost.is_some() || worst == 0.0, tokens, latency })
}

/// Whether the server said that the input is too long for the model.
fn is_overflow(failure: &RequestFailure) -> bool {
    failure.status == Some(413)
        || (failure.status.is_some() && failure.cause.to_lowercase().contains("context"))
}
