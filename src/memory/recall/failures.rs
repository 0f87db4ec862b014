//! Recalls the lesson that records the error with which a command failed.

use std::cmp::Reverse;

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::pool::MemoryPool;
use crate::search::similarity::error_lines::{ErrorLines, SharedError, signature_of};

/// Where a lesson has the error. The surest place sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ErrorPlace {
    /// Its Error field has the exact text.
    ExactField,
    /// Its Error field has the error with other names or numbers.
    Field,
    /// Its other text has the error.
    Text,
}

/// The memories that have the error in `output`: by [`ErrorPlace`], and then those that share the most words with it
/// first. Only the best one that is not retired is offered.
pub(super) fn find_candidates(output: &str, pool: &MemoryPool) -> Vec<RecallCandidate> {
    let error_lines = ErrorLines::parse(output);
    let error_signature = error_lines.signature();
    let signatures: Option<Vec<_>> = pool.index("error signatures", || {
        pool.memories.iter().map(|memory| signature_of(&memory.searchable_text(pool.view))).collect()
    });
    let mut matches = Vec::new();
    for (memory, signature) in pool.memories.iter().zip(signatures.unwrap_or_default()) {
        let error_field = memory.lesson().map_or("", |lesson| &lesson.error);
        if error_lines.has_exactly(error_field) {
            let matched_words = error_field.split_whitespace().count();
            matches.push((
                memory,
                ErrorPlace::ExactField,
                SharedError { line: error_field.to_owned(), matched_words },
            ));
        } else if signature.iter().any(|hash| error_signature.contains(hash)) {
            if let Some(shared) = error_lines.best_match_in(error_field) {
                matches.push((memory, ErrorPlace::Field, shared));
            } else if let Some(shared) = error_lines.best_match_in(&memory.searchable_text(pool.view)) {
                matches.push((memory, ErrorPlace::Text, shared));
            }
        }
    }
    matches.sort_by_key(|(_, place, shared)| (*place, Reverse(shared.matched_words)));

    let mut candidates = Vec::new();
    let mut verdict = RecallVerdict::Offered;
    for (memory, _, shared) in matches {
        let candidate = RecallCandidate::new(memory, MatchEvidence::HasError(shared.line), verdict);
        if candidate.is_offered() {
            verdict = RecallVerdict::Outranked;
        }
        candidates.push(candidate);
    }
    candidates
}
