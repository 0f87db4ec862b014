//! Tells whether an instruction is written down already, in a lesson or in one of the clients' rule files.

use std::path::Path;

use super::sentences::{count_shared, split_sentences, term_set_of};
use crate::clients;
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::memory::rules::rules_at;
use crate::memory::sources::{self, Memory, MemoryKind, Selection};
use crate::platform::files;
use crate::workspace::{Call, View};

/// A statement covers an instruction if it has this share of the instruction's terms, which is all of up to three.
const MIN_COVERED_SHARE: f32 = 0.7;
/// Bounds on the text that is compared, since a session's start may wait for it.
const MAX_LESSONS: usize = 500;
const MAX_LESSON_BYTES: usize = 1500;
const MAX_FILE_BYTES: usize = 100_000;

/// The sentences of lessons and rule files, each as its sorted terms.
#[derive(Default)]
pub(super) struct KnownStatements(Vec<Vec<u64>>);

impl KnownStatements {
    /// The statements of the current rules and lessons of the caller's workplace, and of the rule files at `root`.
    pub fn load(call: &Call, root: &Path) -> Result<Self> {
        let workplace = Workplace::of_caller(call);
        let mut memories = rules_at(call, &workplace)?;
        memories.extend(sources::memories_of(call, &workplace, Selection::All)?);
        memories.retain(|memory| !memory.is_retired && !matches!(memory.kind, MemoryKind::Decision { .. }));
        let mut known = Self::default();
        for memory in memories.iter().take(MAX_LESSONS) {
            known.add_memory(memory, call.view()?);
        }
        for text in clients::rule_files(root).iter().filter_map(|path| files::read_settings(path)) {
            known.add_text(&text[..text.floor_char_boundary(MAX_FILE_BYTES)]);
        }
        Ok(known)
    }

    /// Adds the title and the sentences of `memory`. A short one also counts as one statement.
    pub fn add_memory(&mut self, memory: &Memory, view: &View) {
        let text = memory.searchable_text(view);
        self.add_text(&text[..text.floor_char_boundary(MAX_LESSON_BYTES)]);
        if memory.rule().is_some() && text.len() <= MAX_LESSON_BYTES {
            self.0.push(term_set_of(&text));
        }
    }

    fn add_text(&mut self, text: &str) {
        for sentence in text.lines().flat_map(split_sentences) {
            self.0.push(term_set_of(sentence));
            // A clause such as "never pip" is a statement of its own.
            if sentence.contains(',') {
                self.0.extend(sentence.split(',').map(term_set_of));
            }
        }
    }

    /// Whether one statement has every one of the sorted `terms`.
    pub fn has_all(&self, terms: &[u64]) -> bool {
        !terms.is_empty() && self.0.iter().any(|statement| count_shared(terms, statement) == terms.len())
    }

    /// Whether one statement says what an instruction with the sorted `terms` does.
    pub fn covers(&self, terms: &[u64]) -> bool {
        self.0.iter().any(|statement| covers(statement, terms))
    }
}

/// Whether a `statement` has most of an instruction's `terms`. Both are sorted.
pub(super) fn covers(statement: &[u64], terms: &[u64]) -> bool {
    // One term says too little: "never commit" is not "never commit generated files".
    let is_too_vague = terms.is_empty() || (terms.len() == 1 && statement.len() > 2);
    !is_too_vague && count_shared(terms, statement) as f32 >= MIN_COVERED_SHARE * terms.len() as f32
}
