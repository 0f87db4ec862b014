//! What a worker is asked for, and what that came to.

use std::time::Duration;

/// What a call asks of a worker.
pub struct Job<'a> {
    /// `auto`, a route's name or a model's id.
    pub model: &'a str,
    /// The most that one reply may hold.
    pub max_tokens: u32,
    /// The most that the whole call may cost, in USD; 0 keeps `auto` off paid routes.
    pub max_cost: f64,
    /// Whose text it sends.
    pub material: TextOrigin,
    /// What it is for, as the ledger records it.
    pub kind: JobKind,
    /// The JSON schema of a reply, if it is to be data.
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
    /// As the ledger stores it.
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
    /// Prompts and replies together.
    pub tokens: i64,
    /// In USD.
    pub cost: f64,
    /// Whether we worked the cost out because the provider did not report it.
    pub is_estimated: bool,
    /// How long it took.
    pub elapsed: Duration,
    /// Whether a reply stopped at its limit of tokens.
    pub was_cut: bool,
    /// What is spent this month and the budget, in USD, once most of the budget is gone.
    pub nearly_spent: Option<(f64, f64)>,
}

/// Whose text a job sends to a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextOrigin {
    /// Notes, or text that is to become a note. OpenRouter gets it only with the user's consent.
    Private,
    /// Only what the caller passed for this job.
    CallersOwn,
}
