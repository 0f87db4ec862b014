//! The words for a worker's bill, the budget and the providers.

use serde_json::{Value, json};

use crate::reply::layout::audience::Audience;
use crate::reply::layout::hints::error_text;
use crate::reply::layout::page::counted;
use crate::text::lines;
use crate::worker::{Availability, Bill, ListedModel, ProviderStatus, WorkerStatus};

/// Whether a provider's line lists the models that it offers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelList {
    /// It does.
    Listed,
    /// It does not.
    Omitted,
}

/// A line on the model, tokens, cost and time, and one more when the budget is nearly spent.
pub fn bill(bill: &Bill) -> String {
    let Bill { route, tokens, cost, .. } = bill;
    let estimated = if bill.is_estimated { " estimated" } else { "" };
    let cut = if bill.was_cut { "; truncated at max_tokens" } else { "" };
    let seconds = bill.elapsed.as_secs_f64();
    let mut text = format!("[{route}, {tokens} tokens, ${cost:.4}{estimated}, {seconds:.1}s{cut}]");
    if let Some((spent, budget)) = bill.nearly_spent {
        text += &format!("\nWarning: over 80% of the monthly budget is spent (${spent:.2} of ${budget:.2}).");
    }
    text
}

/// A line for the budget, and one for each provider.
pub fn status(status: &WorkerStatus, models: ModelList) -> String {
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
        text += &format!("\n- {}: {}", provider.provider.name(), availability(provider, models));
    }
    text
}

fn availability(provider: &ProviderStatus, models: ModelList) -> String {
    let ours = provider.models.join(", ");
    match &provider.availability {
        Availability::Off(reason) => (*reason).to_owned(),
        Availability::Down(cause) => format!("down: {cause}"),
        Availability::Up(_) if models == ModelList::Omitted => format!("reachable, using {ours}"),
        Availability::Up(listed) => {
            let listed = lines::shorten(&lines::one_line(&model_names(listed).join(", ")), 1500);
            format!("reachable, using {ours}; models: {listed}")
        }
    }
}

/// A provider, for a script.
pub fn provider_json(provider: &ProviderStatus) -> Value {
    let reach = match &provider.availability {
        Availability::Off(reason) => json!({ "off": reason }),
        Availability::Down(cause) => json!({ "down": cause }),
        Availability::Up(listed) => json!({ "up": model_names(listed) }),
    };
    json!({ "name": provider.provider.name(), "model": provider.models.join(", "), "reach": reach })
}

fn model_names(models: &[ListedModel]) -> Vec<String> {
    let name = |model: &ListedModel| {
        if model.runs_remotely { format!("{} (runs remotely)", model.name) } else { model.name.clone() }
    };
    models.iter().map(name).collect()
}
