//! Normalizes and compares names as people type them.
//!
//! The similarity here is deliberately loose, because it only ranks suggestions for a name that was not found. The typo
//! rules in `search/query/typo_model.rs` and `vault/links/misspelling.rs` must be stricter: they decide whether a word
//! or a link is a mistake at all, or names something else.

use unicode_normalization::UnicodeNormalization;

use super::lines;

/// Marks where a word may be broken, and is invisible anywhere else.
pub const SOFT_HYPHEN: char = '\u{ad}';
/// The similarity, from 0 to 1, that a name needs to be suggested in place of another.
const MIN_SIMILARITY: f64 = 0.6;
/// A requested name is cut to this many characters before it is compared.
const MAX_COMPARED_CHARS: usize = 100;

/// Normalizes a name for comparison: Unicode NFC, lower case and plain spaces. A no-break space looks like a plain one,
/// and Obsidian treats it as one.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        let plain_space = |c: char| if c.is_whitespace() && !c.is_control() { ' ' } else { c };
        name.nfc().flat_map(char::to_lowercase).map(plain_space).collect()
    }
}

/// Whether `c` belongs to a script in which spaces do not mark the words, such as Chinese, Japanese, Korean or Thai.
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E01}'..='\u{0EFF}' // Thai and Lao
        | '\u{1000}'..='\u{1049}' // Myanmar
        | '\u{1780}'..='\u{17D3}' // Khmer
        | '\u{1100}'..='\u{11FF}' | '\u{AC00}'..='\u{D7AF}' // Hangul
        | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}' // Kana
        | '\u{2E80}'..='\u{2FD5}' // Han radicals
        | '\u{3005}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}' // Han
    )
}

/// The runs of digits in `text`.
pub fn numbers_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_numeric()).filter(|digits| !digits.is_empty())
}

/// Up to `limit` of `candidates` whose names are similar to `requested`, most similar first.
pub fn nearest<T>(
    requested: &str,
    candidates: impl Iterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
    limit: usize,
) -> Vec<T> {
    let requested = fold_name(&lines::shorten(requested, MAX_COMPARED_CHARS));
    let mut scored = Vec::new();
    for candidate in candidates {
        let similarity = similarity(&requested, &fold_name(name_of(&candidate)));
        if similarity >= MIN_SIMILARITY {
            scored.push((similarity, candidate));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(limit).map(|(_, candidate)| candidate).collect()
}

/// The similarity of two folded names by edit distance, from 0 to 1. If one contains the other and both have at least
/// three bytes, the result is at least [`MIN_SIMILARITY`].
fn similarity(left: &str, right: &str) -> f64 {
    let mut by_spelling = 0.0;
    // Names of very different lengths cannot be close in spelling, and comparing them is slow.
    if left.len().abs_diff(right.len()) * 2 <= left.len().max(right.len()) {
        let max_chars = left.chars().count().max(right.chars().count()).max(1);
        by_spelling = 1.0 - strsim::osa_distance(left, right) as f64 / max_chars as f64;
    }
    let is_substring = left.len() > 2 && right.len() > 2 && (left.contains(right) || right.contains(left));
    if is_substring { MIN_SIMILARITY + (1.0 - MIN_SIMILARITY) * by_spelling } else { by_spelling }
}

/// Whether the space-separated `list` has `word`.
pub fn list_has(list: &str, word: &str) -> bool {
    // The substring search is much faster than splitting, and rules out most words.
    list.contains(word) && list.split(' ').any(|listed| listed == word)
}
