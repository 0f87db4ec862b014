//! Picks the words that set a note apart from the rest of the vault.

use rustc_hash::FxHashMap;

use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::fold;

/// The start of a longer text is enough to find its keywords.
const MAX_BYTES: usize = 50_000;
const MIN_WORD_BYTES: usize = 3;

/// Up to `limit` words of a note's `text` with the highest tf-idf, best first. A word that only one note has is
/// skipped, since that note is the one that `text` comes from.
pub fn distinctive_words(collection: &Collection, text: &str, limit: usize) -> Vec<String> {
    let counts = count_terms(&text[..text.floor_char_boundary(MAX_BYTES)]);
    let note_count = collection.tables().count() as f32;
    let mut scored_words = Vec::new();
    for (term, (word, count)) in counts {
        let mut matching_notes = 0.0;
        collection.for_each_frequency(Zone::Body, &term, |_, _| matching_notes += 1.0);
        if matching_notes > 1.0 {
            scored_words.push(((1.0 + count.ln()) * idf(matching_notes, note_count), word));
        }
    }
    scored_words.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored_words.into_iter().take(limit).map(|(_, word)| word).collect()
}

/// Maps each term of `text` to its first folded spelling and its count. Stop words, numbers and very short words are
/// skipped.
fn count_terms(text: &str) -> FxHashMap<String, (String, f32)> {
    let language = analyzer::language_of(text);
    let mut counts = FxHashMap::default();
    analyzer::for_each_word(text, |word, shape| {
        let folded = fold(word);
        if shape != WordShape::Character
            && folded.len() >= MIN_WORD_BYTES
            && folded.contains(char::is_alphabetic)
            && !language.is_stop_word(&folded)
        {
            let (_, count) = counts.entry(language.term(&folded)).or_insert((folded, 0.0));
            *count += 1.0;
        }
    });
    counts
}
