//! Recalls the memories that are clearly relevant to a prompt: those that are similar to it, share several distinctive
//! words with it, and stand out from the other memories.

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::pool::MemoryPool;
use crate::search::similarity::term_index::{ComparedText, TermIndex, WordMatch};

/// The similarity to the prompt that a memory needs to be offered.
pub const MIN_SIMILARITY: f32 = 0.17;
/// How many distinctive words a memory must share with the prompt.
const MIN_SHARED_WORDS: usize = 3;
/// From this similarity, as with a short prompt, one shared word fewer is enough.
const HIGH_SIMILARITY: f32 = 0.3;
/// A memory must be this many times as similar as the fourth best, unless it reaches [`DECISIVE_SIMILARITY`].
const MIN_LEAD_FACTOR: f32 = 1.2;
const DECISIVE_SIMILARITY: f32 = 0.5;
/// A second memory needs this share of the best one's similarity.
const MIN_SHARE_OF_BEST: f32 = 0.6;
const MAX_OFFERED: usize = 2;
/// Less similar memories are neither offered nor worth explaining.
const MAX_CANDIDATES: usize = 50;

/// The memories that share a word with a text, by their index in the pool, the most similar first.
pub(super) type WordMatches = Vec<(usize, WordMatch)>;

/// Judges the best [`MAX_CANDIDATES`] of the `ranked` memories, and returns each with its verdict. At most [`MAX_OFFERED`]
/// are offered.
pub(super) fn find_candidates(ranked: &WordMatches, pool: &MemoryPool) -> Vec<RecallCandidate> {
    let current_similarities: Vec<_> = ranked
        .iter()
        .filter(|(index, _)| !pool.memories[*index].is_retired)
        .map(|(_, word_match)| word_match.similarity)
        .collect();
    let best_similarity = current_similarities.first().copied().unwrap_or(0.0);
    // The fourth best is the baseline: a match that barely beats it has only words that many memories have.
    let fourth_best_similarity = current_similarities.get(3).copied().unwrap_or(0.0);

    let mut candidates = Vec::new();
    let mut offered_count = 0;
    for (index, word_match) in ranked.iter().take(MAX_CANDIDATES) {
        let mut verdict = verdict_for(word_match, fourth_best_similarity);
        let is_outranked =
            offered_count == MAX_OFFERED || word_match.similarity < MIN_SHARE_OF_BEST * best_similarity;
        if verdict == RecallVerdict::Offered && is_outranked {
            verdict = RecallVerdict::Outranked;
        }
        let candidate =
            RecallCandidate::new(&pool.memories[*index], MatchEvidence::Words(word_match.clone()), verdict);
        if candidate.is_offered() {
            offered_count += 1;
        }
        candidates.push(candidate);
    }
    candidates
}

/// Compares the words of `prompt` with those of each memory.
pub(super) fn match_words(prompt: &str, pool: &MemoryPool) -> WordMatches {
    let prompt_text = ComparedText {
        title: prompt.split_once('\n').map_or("", |(first_line, _)| first_line),
        body: prompt,
        setting: "",
    };
    let language = prompt_text.language();
    let index = pool.index(&format!("terms in language {}", language.0), || {
        let bodies: Vec<_> = pool.memories.iter().map(|memory| memory.searchable_text(pool.view)).collect();
        let mut texts = Vec::new();
        for (memory, body) in pool.memories.iter().zip(&bodies) {
            texts.push(ComparedText { title: &memory.title, body, setting: memory.context(pool.view) });
        }
        TermIndex::build(&texts, language)
    });
    let Some(index) = index else { return Vec::new() };
    let mut ranked = index.compare(&prompt_text);
    ranked.sort_by(|(_, a), (_, b)| b.similarity.total_cmp(&a.similarity));
    ranked
}

/// Decides whether a memory's match with the prompt is strong enough to offer it. The match needs a minimum
/// similarity, enough distinctive words, and either a clear lead over the fourth best memory or a decisive similarity.
fn verdict_for(word_match: &WordMatch, fourth_best_similarity: f32) -> RecallVerdict {
    let similarity = word_match.similarity;
    let words_needed = if similarity >= HIGH_SIMILARITY { MIN_SHARED_WORDS - 1 } else { MIN_SHARED_WORDS };
    if similarity < MIN_SIMILARITY {
        RecallVerdict::LowSimilarity
    } else if word_match.distinctive_words.len() < words_needed {
        RecallVerdict::TooFewWords
    } else if similarity < MIN_LEAD_FACTOR * fourth_best_similarity && similarity < DECISIVE_SIMILARITY {
        RecallVerdict::OneOfMany
    } else {
        RecallVerdict::Offered
    }
}
