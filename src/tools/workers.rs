//! `worker_status`: the budget, the providers and their models.

use schemars::JsonSchema;
use serde::Deserialize;

use super::registry::Run;
use super::{Call, Hive, Outcome, counted};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::text::lines;
use crate::worker::Availability;

#[derive(Deserialize, JsonSchema)]
pub struct WorkerStatus {
    include_models: Option<bool>,
}

impl Run for WorkerStatus {
    fn run(self, call: &Call) -> Result<impl Outcome + use<>> {
        Ok(format!(
            "# Worker Status\n{}",
            describe_workers(call.hive, self.include_models.unwrap_or(true), call.deadline)
        ))
    }
}

/// A line for the budget, and one for each provider.
pub fn describe_workers(hive: &Hive, with_models: bool, deadline: &Deadline) -> String {
    let mut rows = vec![match hive.workers.budget() {
        (Ok(month), budget) => format!(
            "- Budget: ${:.4} of ${budget:.2} spent this month (${:.4} \
             metered, ${:.4} estimated); {}, {} tokens",
            month.spent(),
            month.metered,
            month.estimated,
            counted(month.requests as usize, "request"),
            month.tokens
        ),
        (Err(error), _) => format!("- Budget: {error}"),
    }];
    for provider in hive.workers.probe(deadline) {
        let state = match provider.reach {
            Availability::Off(reason) => reason.to_owned(),
            Availability::Down(cause) => format!("down: {cause}"),
            Availability::Up(models) if with_models => format!(
                "reachable, using {}; models: {}",
                provider.model,
                lines::shorten(&lines::one_line(&models.join(", ")), 1500)
            ),
            Availability::Up(_) => format!("reachable, using {}", provider.model),
        };
        rows.push(format!("- {}: {state}", provider.name));
    }
    rows.join("\n")
}
