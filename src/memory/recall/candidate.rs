//! A memory beside a cue: what they have in common, and whether that is enough.

use super::memories::Memory;
use crate::git::CodeChange;
use crate::search::similarity::cosine::CosineMatch;

/// A memory that has something to do with a cue.
pub struct RecallCandidate {
    /// Which.
    pub memory: Memory,
    /// What the two have in common.
    pub evidence: MatchEvidence,
    /// Whether it is offered, or why not.
    pub verdict: RecallVerdict,
    /// What has changed of the code that it cites, if it is offered.
    pub code: Vec<(String, CodeChange)>,
}

/// What a memory has in common with a cue.
pub enum MatchEvidence {
    /// Words of the prompt.
    Words(CosineMatch),
    /// It cites the file with this path.
    Cites(String),
    /// It has this line of the error.
    HasError(String),
}

/// Whether a memory is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecallVerdict {
    /// It is.
    Offered,
    /// It no longer holds.
    Retired,
    /// The model has it already.
    GivenBefore,
    /// It is not alike enough.
    TooUnlike,
    /// It shares too few telling words.
    TooFewWords,
    /// Several others are nearly as close, so the prompt is about none of them in particular.
    OneOfMany,
    /// Closer ones have taken the places.
    Outranked,
}

impl RecallCandidate {
    /// `memory` with the `verdict` of a rule. No rule can offer a retired one.
    pub(super) fn new(memory: Memory, evidence: MatchEvidence, verdict: RecallVerdict) -> Self {
        let verdict = if memory.is_retired { RecallVerdict::Retired } else { verdict };
        Self { memory, evidence, verdict, code: Vec::new() }
    }

    /// Whether the model is to be told of it.
    pub fn is_offered(&self) -> bool {
        self.verdict == RecallVerdict::Offered
    }
}
