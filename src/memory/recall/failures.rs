//! Recalls the lesson that records the error with which a command failed.

use std::cmp::Reverse;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::pool::MemoryPool;
use crate::search::similarity::error_lines::{ErrorLines, signature_of};

/// The memories that contain a line of the error in `output`, those that share the most words with it first. Only the
/// best one that is not retired is offered.
pub(super) fn find_candidates(output: &str, pool: &MemoryPool) -> Vec<RecallCandidate> {
    let error_lines = ErrorLines::parse(output);
    let error_signature = error_lines.signature();
    let signatures: Option<Vec<_>> = pool.index("error signatures", || {
        pool.memories.iter().map(|memory| signature_of(&memory.searchable_text(pool.view))).collect()
    });
    let mut matches = Vec::new();
    for (memory, signature) in pool.memories.iter().zip(signatures.unwrap_or_default()) {
        if signature.iter().any(|hash| error_signature.contains(hash))
            && let Some(shared) = error_lines.best_match_in(&memory.searchable_text(pool.view))
        {
            matches.push((memory, shared));
        }
    }
    matches.sort_by_key(|(_, shared)| Reverse(shared.matched_words));

    let mut candidates = Vec::new();
    let mut verdict = RecallVerdict::Offered;
    for (memory, shared) in matches {
        let candidate = RecallCandidate::new(memory, MatchEvidence::HasError(shared.line), verdict);
        if candidate.is_offered() {
            verdict = RecallVerdict::Outranked;
        }
        candidates.push(candidate);
    }
    candidates
}
