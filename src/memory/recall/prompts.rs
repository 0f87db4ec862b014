//! Which memories clearly bear on a prompt: those that are much like it, by several telling words, and more so
//! than the rest.

use super::candidate::{MatchEvidence, RecallCandidate, RecallVerdict};
use super::memories::Memory;
use crate::search::similarity::cosine::{self, ComparedText, CosineMatch};

/// The likeness that a memory needs.
pub const MIN_LIKENESS: f32 = 0.17;
/// How many telling words it must share. Above [`HIGH_LIKENESS`], as with a short prompt, one less will do.
const MIN_WORDS: usize = 3;
const HIGH_LIKENESS: f32 = 0.3;
/// It must be so many times as alike as the fourth closest, unless it is beyond doubt.
const LEAD: f32 = 1.2;
const BEYOND_DOUBT: f32 = 0.5;
/// A second memory needs this share of the first one's likeness.
const SECOND_SHARE: f32 = 0.6;
const MAX_OFFERED: usize = 2;
/// What follows in a longer prompt is pasted material.
const MAX_PROMPT_BYTES: usize = 16_000;

/// The `memories` that share a word with `prompt`, the closest first.
pub(super) fn weigh(prompt: &str, memories: Vec<Memory>) -> Vec<RecallCandidate> {
    let prompt = prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)].trim();
    let asked = ComparedText {
        title: prompt.split_once('\n').map_or("", |(first_line, _)| first_line),
        body: prompt,
        setting: "",
    };
    let texts: Vec<_> = memories
        .iter()
        .map(|memory| ComparedText {
            title: &memory.title,
            body: &memory.substance,
            setting: memory.setting(),
        })
        .collect();
    let resemblances = cosine::compare(&asked, &texts);
    let mut ranked: Vec<_> =
        memories.into_iter().zip(resemblances).filter(|(_, own)| own.likeness > 0.0).collect();
    ranked.sort_by(|a, b| b.1.likeness.total_cmp(&a.1.likeness));

    let current: Vec<_> =
        ranked.iter().filter(|(memory, _)| !memory.is_retired).map(|(_, own)| own.likeness).collect();
    let [first, fourth] = [0, 3].map(|rank| current.get(rank).copied().unwrap_or(0.0));
    let (mut weighed, mut offered) = (Vec::new(), 0);
    for (memory, own) in ranked {
        let mut verdict = judge(&own, fourth);
        if verdict == RecallVerdict::Offered
            && (offered == MAX_OFFERED || own.likeness < SECOND_SHARE * first)
        {
            verdict = RecallVerdict::Outranked;
        }
        let one = RecallCandidate::new(memory, MatchEvidence::Words(own), verdict);
        offered += usize::from(one.is_offered());
        weighed.push(one);
    }
    weighed
}

fn judge(CosineMatch { likeness, telling_words }: &CosineMatch, fourth: f32) -> RecallVerdict {
    let words_needed = if *likeness >= HIGH_LIKENESS { MIN_WORDS - 1 } else { MIN_WORDS };
    if *likeness < MIN_LIKENESS {
        RecallVerdict::TooUnlike
    } else if telling_words.len() < words_needed {
        RecallVerdict::TooFewWords
    } else if *likeness < LEAD * fourth && *likeness < BEYOND_DOUBT {
        RecallVerdict::OneOfMany
    } else {
        RecallVerdict::Offered
    }
}
