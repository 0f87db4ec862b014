//! An outcome, rendered.

use serde_json::{Value, json};

use crate::attachments::picture::Picture;
use crate::memory::shown::Shown;

/// What a call answers.
#[derive(Default)]
pub struct Reply {
    /// For a model or a terminal.
    pub text: String,
    /// An image that follows the text.
    pub picture: Option<Picture>,
    /// For a person, apart from the text, which a pipe must get as it is.
    pub aside: Option<String>,
    /// For a script, if there is more to it than the text.
    pub data: Option<Value>,
    /// What a command's exit code tells of it.
    pub verdict: ExitVerdict,
    /// The notes and lessons that the text shows.
    pub shown: Vec<Shown>,
    /// The hashes of the lessons and decisions that the text gives, so that hooks do not repeat them.
    pub memory_hashes: Vec<u64>,
}

/// What a call that succeeded has found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ExitVerdict {
    /// What was hoped for.
    #[default]
    Fine,
    /// A search has no hits.
    NothingFound,
    /// A check has findings.
    ProblemsFound,
}

impl Reply {
    /// A reply that is only its text.
    pub fn of(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// The same, with the lines of `caveats`, which its text has, in its data too.
    pub fn with_caveats(mut self, caveats: &str) -> Self {
        if let Some(data) = self.data.as_mut().filter(|_| !caveats.is_empty()) {
            data["caveats"] = caveats.trim().lines().collect();
        }
        self
    }

    /// What `--json` prints.
    pub fn into_json(self) -> Value {
        self.data.unwrap_or_else(|| json!({ "text": self.text }))
    }
}
