//! The description of a job for a worker, and the bill for a finished job.

use std::time::Duration;

/// What a call asks of a worker.
pub struct Job<'a> {
    /// `auto`, a route's name or a model's id.
    pub model: &'a str,
    /// The most tokens that one reply may hold.
    pub max_tokens: u32,
    /// The most that the whole call may cost, in USD; 0 keeps `auto` off paid routes.
    pub max_cost: f64,
    /// Where the job's text comes from, which decides the providers that may see it.
    pub text_origin: TextOrigin,
    /// The job's purpose, as the ledger records it.
    pub kind: JobKind,
    /// The JSON schema that a reply must follow, or `None` for free text.
    pub schema: Option<&'a serde_json::Value>,
}

/// The kinds of work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    /// The caller's own prompt.
    General,
    /// A note's summary.
    Summary,
    /// An answer from passages.
    Question,
    /// Lessons from a text.
    Lessons,
}

impl JobKind {
    /// The name under which the ledger records this kind.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Summary => "summary",
            Self::Question => "question",
            Self::Lessons => "lessons",
        }
    }
}

/// What a finished job used.
#[derive(Clone)]
pub struct Bill {
    /// The model and its provider.
    pub route: String,
    /// The tokens of all prompts and replies.
    pub tokens: i64,
    /// The total cost, in USD.
    pub cost: f64,
    /// Whether the cost is our estimate, because the provider did not report it.
    pub is_estimated: bool,
    /// How long the job took.
    pub elapsed: Duration,
    /// Whether a reply stopped at its limit of tokens.
    pub was_truncated: bool,
    /// This month's spending and the budget, in USD. `None` until most of the budget is spent.
    pub budget_warning: Option<(f64, f64)>,
}

/// Whose text a job sends to a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextOrigin {
    /// Notes, or text that is to become a note. OpenRouter gets it only with the user's consent.
    Private,
    /// Only what the caller passed for this job.
    CallersOwn,
}
