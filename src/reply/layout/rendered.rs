//! The `Reply` type, which holds a rendered outcome.

use serde_json::{Value, json};

use crate::attachments::picture::Picture;
use crate::memory::shown::Shown;
use crate::memory::sources::OpenMemory;

/// The rendered answer to a call.
#[derive(Default)]
pub struct Reply {
    /// The text for a model or a terminal.
    pub text: String,
    /// The table in the text, for a terminal that can draw it.
    pub table: Option<ShownTable>,
    /// An image that follows the text.
    pub picture: Option<Picture>,
    /// A notice for a person. It is kept apart from `text`, which a pipe must receive unchanged.
    pub side_notice: Option<String>,
    /// Structured data for a script, if there is more to give than the text.
    pub data: Option<Value>,
    /// Decides a command's exit code.
    pub verdict: ExitVerdict,
    /// The notes and lessons that the text shows.
    pub shown: Vec<Shown>,
    /// The hashes of the lessons and decisions that the text gives, so that hooks do not repeat them.
    pub memory_hashes: Vec<u64>,
    /// The ids of the same memories, under which their showings are counted.
    pub memory_ids: Vec<u64>,
}

/// A table that is part of a reply's text.
pub struct ShownTable {
    /// The table as it stands in the text.
    pub markdown: String,
    /// The cells of its header and of each of its rows, without Markdown's escapes.
    pub rows: Vec<Vec<String>>,
}

/// What a successful call has found, as far as a command's exit code tells.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ExitVerdict {
    /// Nothing that calls for a failing exit code.
    #[default]
    Fine,
    /// A search has no hits.
    NothingFound,
    /// A check has findings.
    ProblemsFound,
}

impl Reply {
    /// A reply that has only a text.
    pub fn from_text(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// Records that the reply's text includes `memory`, so that hooks do not repeat it and its showing is counted.
    pub fn add_given(&mut self, memory: &OpenMemory) {
        self.memory_hashes.push(memory.hash);
        self.memory_ids.push(memory.id());
    }

    /// Adds the text and the hashes of `other` as a further paragraph.
    pub fn append(&mut self, other: Self) {
        if !self.text.is_empty() && !other.text.is_empty() {
            self.text += "\n\n";
        }
        self.text += &other.text;
        self.memory_hashes.extend(other.memory_hashes);
    }

    /// Copies the lines of `caveats` into the reply's JSON data, if the reply has such data. The reply's text is not
    /// changed, so it must already contain the caveats.
    pub fn with_caveats(mut self, caveats: &str) -> Self {
        if let Some(data) = &mut self.data
            && !caveats.is_empty()
        {
            data["caveats"] = caveats.trim().lines().collect();
        }
        self
    }

    /// What `--json` prints.
    pub fn into_json(self) -> Value {
        self.data.unwrap_or_else(|| json!({ "text": self.text }))
    }
}
