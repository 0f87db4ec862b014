//! A memory that was matched against a cue: the evidence for the match, and whether the memory is offered.

use crate::memory::sources::Memory;
use crate::search::similarity::term_index::WordMatch;

/// A memory that matches a cue at least weakly.
pub struct RecallCandidate {
    /// The lesson or decision.
    pub memory: Memory,
    /// What the memory has in common with the cue.
    pub evidence: MatchEvidence,
    /// Whether the memory is offered, or why not.
    pub verdict: RecallVerdict,
}

/// What a memory has in common with a cue.
#[derive(Clone)]
pub enum MatchEvidence {
    /// The memory shares words with the prompt.
    Words(WordMatch),
    /// The memory cites the file with this path.
    Cites(String),
    /// The memory contains this line of the error.
    HasError(String),
}

/// Whether a memory is offered to the model, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecallVerdict {
    /// The memory is offered.
    Offered,
    /// The memory is retired.
    Retired,
    /// The memory is already in the model's context.
    AlreadyDelivered,
    /// The memory's similarity to the prompt is below the threshold.
    LowSimilarity,
    /// The memory shares too few distinctive words with the prompt.
    TooFewWords,
    /// Several memories are nearly as similar, so the prompt is about none of them in particular.
    OneOfMany,
    /// Better matches are offered instead.
    Outranked,
}

impl RecallCandidate {
    /// A candidate with `verdict`, except that a retired memory always gets the verdict `Retired`.
    pub(super) fn new(memory: &Memory, evidence: MatchEvidence, verdict: RecallVerdict) -> Self {
        let verdict = if memory.is_retired { RecallVerdict::Retired } else { verdict };
        Self { memory: memory.clone(), evidence, verdict }
    }

    /// Whether the memory is to be shown to the model.
    pub fn is_offered(&self) -> bool {
        self.verdict == RecallVerdict::Offered
    }
}
