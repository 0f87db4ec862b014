//! Which lesson has the error that a command failed with.

use std::cmp::Reverse;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::memories::Memory;
use crate::search::similarity::error_lines::ErrorLines;

/// The `memories` that have a line of the error in `output`. The one that has most of it is offered.
pub(super) fn weigh(output: &str, memories: Vec<Memory>) -> Vec<RecallCandidate> {
    let failure = ErrorLines::of(output);
    let mut having = Vec::new();
    for memory in memories {
        if let Some(shared) = failure.shared_with(&memory.substance) {
            having.push((memory, shared));
        }
    }
    having.sort_by_key(|(_, shared)| Reverse(shared.words));

    let mut weighed = Vec::<RecallCandidate>::new();
    let mut verdict = RecallVerdict::Offered;
    for (memory, shared) in having {
        let one = RecallCandidate::new(memory, MatchEvidence::HasError(shared.line), verdict);
        if one.is_offered() {
            verdict = RecallVerdict::Outranked;
        }
        weighed.push(one);
    }
    weighed
}
