//! Picks the memories that are likely to bear on a short prompt. None is certain enough for its text, but a title costs
//! little, and the model can open the one that fits.

use std::collections::HashMap;
use std::time::Duration;

use super::pool::MemoryPool;
use super::prompts::WordMatches;
use crate::deadline::Deadline;
use crate::markdown::document::Document;
use crate::markdown::indexed_part;
use crate::memory::sources::Memory;
use crate::search::passage_key;
use crate::text::is_unspaced;

const MAX_TITLES: usize = 3;
/// A BM25 score grows with the prompt's length, so a longer prompt gets no titles.
const MAX_PROMPT_WORDS: usize = 25;
/// The score that the likeliest memory needs: nearly that of two words which no other memory has.
const MIN_BEST_SCORE: f32 = 1.8;
/// The score that the others need to be named beside it.
const MIN_OTHER_SCORE: f32 = 0.6;
/// By meaning, a memory gains this much for each unit by which its cosine exceeds the usual one by [`NEUTRAL_LEAD`].
const MEANING_WEIGHT: f32 = 5.0;
/// Some memory leads by this much for any prompt, so a smaller lead lowers the score.
const NEUTRAL_LEAD: f32 = 0.12;
/// The usual cosine is computed as if this many more memories had that of nonsense, which matters if there are few.
const SMOOTHING_MEMORIES: f32 = 3.0;
/// How long a prompt waits for its embedding.
const EMBEDDING_TIMEOUT: Duration = Duration::from_millis(700);

/// The current memories that are likeliest to bear on `prompt`, best first, given those that share words with it. Empty if
/// the prompt is long, or none is likely enough.
pub(super) fn likely_memories<'a>(
    prompt: &str,
    word_matches: &WordMatches,
    pool: &'a MemoryPool,
) -> Vec<&'a Memory> {
    if word_count(prompt) > MAX_PROMPT_WORDS {
        return Vec::new();
    }
    let mut scores = scores_by_meaning(prompt, pool).unwrap_or_else(|| vec![0.0; pool.memories.len()]);
    for (index, word_match) in word_matches.iter().filter(|(_, found)| !found.distinctive_words.is_empty()) {
        scores[*index] += word_match.opening_score;
    }
    let mut ranked: Vec<_> =
        pool.memories.iter().zip(scores).filter(|(memory, _)| !memory.is_retired).collect();
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let best_score = ranked.first().map_or(0.0, |(_, score)| *score);
    if best_score < MIN_BEST_SCORE {
        return Vec::new();
    }
    ranked.retain(|(_, score)| *score >= MIN_OTHER_SCORE);
    ranked.into_iter().take(MAX_TITLES).map(|(memory, _)| memory).collect()
}

/// The number of words in `text`, also of those within a path or a formula. In a script without spaces, two characters count as a word.
fn word_count(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.count().max(text.matches(is_unspaced).count() / 2)
}

/// What the meaning of `prompt` adds to each memory's score, by the cosine of the memory's closest passage. A memory that
/// has no vector yet gets 0. `None` if semantic search is off or fails.
fn scores_by_meaning(prompt: &str, pool: &MemoryPool) -> Option<Vec<f32>> {
    if pool.memories.is_empty() || !pool.view.has_vectors() {
        return None;
    }
    let keys_by_memory = pool.index("passage keys", || passage_keys(pool))?;
    let deadline = Deadline::after(EMBEDDING_TIMEOUT.min(pool.view.deadline.remaining()));
    let found = pool.view.local_cosines(prompt, &keys_by_memory.concat(), &deadline)?;
    let mut passage_cosines = found.cosines.into_iter();
    let mut cosines = Vec::new();
    for keys in &keys_by_memory {
        cosines.push(passage_cosines.by_ref().take(keys.len()).flatten().reduce(f32::max));
    }
    let sum = cosines.iter().flatten().sum::<f32>() + SMOOTHING_MEMORIES * found.floor;
    let usual = sum / (cosines.iter().flatten().count() as f32 + SMOOTHING_MEMORIES);
    let score_of =
        |cosine: Option<f32>| cosine.map_or(0.0, |cosine| MEANING_WEIGHT * (cosine - usual - NEUTRAL_LEAD));
    Some(cosines.into_iter().map(score_of).collect())
}

/// For each memory, the keys under which the vectors of its passages are stored.
fn passage_keys(pool: &MemoryPool) -> Vec<Vec<u64>> {
    let mut passages_by_note = HashMap::new();
    let mut keys_by_memory = Vec::new();
    for memory in &pool.memories {
        // Only the vault's notes have vectors.
        let Some(path) = memory.note() else {
            keys_by_memory.push(Vec::new());
            continue;
        };
        let text = memory.note_text(pool.view).map_or("", |text| text);
        let passages = passages_by_note
            .entry(path.as_str())
            .or_insert_with(|| Document::parse(indexed_part(text)).passages);
        let first = passages.partition_point(|passage| passage.range.start < memory.range.start);
        // A decision's range starts below its title.
        let has_title_above = memory.lesson().is_none() && first > 0 && passages[first - 1].is_heading;
        let own = passages[first - usize::from(has_title_above)..]
            .iter()
            .take_while(|passage| passage.range.start < memory.range.end);
        keys_by_memory.push(own.map(|passage| passage_key(&text[passage.range.clone()])).collect());
    }
    keys_by_memory
}
