//! Renders a worker's bill, the monthly budget and the state of the providers.

use serde_json::{Value, json};

use crate::reply::layout::audience::Audience;
use crate::reply::layout::hints::error_text;
use crate::reply::layout::page::counted;
use crate::text::lines;
use crate::worker::{Availability, Bill, ListedModel, ProviderStatus, WorkerStatus};

/// Whether a provider's line lists the models that it offers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelList {
    /// The models are listed.
    Listed,
    /// The models are not listed.
    Omitted,
}

/// Renders a line with the model, tokens, cost and time, and a warning if the monthly budget is nearly spent.
pub fn render_bill(bill: &Bill) -> String {
    let Bill { route, tokens, cost, .. } = bill;
    let estimated = if bill.is_estimated { " estimated" } else { "" };
    let truncated = if bill.was_truncated { "; truncated at max_tokens" } else { "" };
    let seconds = bill.elapsed.as_secs_f64();
    let mut text = format!("[{route}, {tokens} tokens, ${cost:.4}{estimated}, {seconds:.1}s{truncated}]");
    if let Some((spent, budget)) = bill.budget_warning {
        text += &format!("\nWarning: over 80% of the monthly budget is spent (${spent:.2} of ${budget:.2}).");
    }
    text
}

/// Renders a line for this month's spending, and one for each provider.
pub fn render_status(status: &WorkerStatus, models: ModelList) -> String {
    let mut text = match &status.month {
        Ok(month) => format!(
            "- Budget: ${:.4} of ${:.2} spent this month (${:.4} metered, ${:.4} estimated); {}, {} tokens",
            month.spent(),
            status.budget,
            month.metered,
            month.estimated,
            counted(month.requests as usize, "request"),
            month.tokens
        ),
        Err(error) => format!("- Budget: {}", error_text(error, Audience::Model)),
    };
    for provider in &status.providers {
        text += &format!("\n- {}: {}", provider.provider.name(), render_availability(provider, models));
    }
    text
}

/// Says whether `provider` is off, down or reachable, and for a reachable one which models are in use.
fn render_availability(provider: &ProviderStatus, models: ModelList) -> String {
    let models_in_use = provider.models.join(", ");
    match &provider.availability {
        Availability::Off(reason) => (*reason).to_owned(),
        Availability::Down(cause) => format!("down: {cause}"),
        Availability::Up(_) if models == ModelList::Omitted => format!("reachable, using {models_in_use}"),
        Availability::Up(listed) => {
            let listed = lines::shorten(&lines::one_line(&model_names(listed).join(", ")), 1500);
            format!("reachable, using {models_in_use}; models: {listed}")
        }
    }
}

/// A provider's name, models in use and reachability, as JSON for a script.
pub fn provider_json(provider: &ProviderStatus) -> Value {
    let reach = match &provider.availability {
        Availability::Off(reason) => json!({ "off": reason }),
        Availability::Down(cause) => json!({ "down": cause }),
        Availability::Up(listed) => json!({ "up": model_names(listed) }),
    };
    json!({ "name": provider.provider.name(), "model": provider.models.join(", "), "reach": reach })
}

/// The name of each model, with a mark on those that run remotely.
fn model_names(models: &[ListedModel]) -> Vec<String> {
    let name = |model: &ListedModel| {
        if model.runs_remotely { format!("{} (runs remotely)", model.name) } else { model.name.clone() }
    };
    models.iter().map(name).collect()
}
