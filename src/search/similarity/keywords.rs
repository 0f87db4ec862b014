//! The words that set a text apart from the rest of the vault.

use rustc_hash::FxHashMap;

use crate::search::bm25::idf;
use crate::search::index::Collection;
use crate::search::index::segment::Zone;
use crate::search::words::analyzer::{self, WordShape};
use crate::search::words::folding::fold;

/// The start of a longer text tells enough.
const MAX_BYTES: usize = 50_000;

/// Up to `limit` words that are common in `text` and rare in the notes, the most telling first. `text` is that of one of
/// them, so a word that only one note has leads nowhere.
pub fn words(collection: &Collection, text: &str, limit: usize) -> Vec<String> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let (language, mut counts) = (analyzer::language_of(text), FxHashMap::<String, (String, f32)>::default());
    analyzer::split(text, |word, shape| {
        let folded = fold(word);
        if shape != WordShape::Character
            && folded.len() > 2
            && folded.contains(char::is_alphabetic)
            && !language.is_stop_word(&folded)
        {
            counts.entry(language.term(&folded)).or_insert((folded, 0.0)).1 += 1.0;
        }
    });
    let (all, mut weighed) = (collection.tables().count() as f32, Vec::new());
    for (term, (word, count)) in counts {
        let mut notes = 0.0;
        collection.frequencies(Zone::Body, &term, |_, _| notes += 1.0);
        if notes > 1.0 {
            weighed.push(((1.0 + count.ln()) * idf(notes, all), word));
        }
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    weighed.into_iter().take(limit).map(|(_, word)| word).collect()
}
