//! Compares names as people type them.

use unicode_normalization::UnicodeNormalization;

use super::lines;

/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const NEAR: f64 = 0.6;

/// A name in the form in which names are compared: composed, in lower case, and with plain spaces.
/// A no-break space looks like any other, and Obsidian takes it for one.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        let plain = |c: char| if c.is_whitespace() && !c.is_control() { ' ' } else { c };
        name.nfc().flat_map(char::to_lowercase).map(plain).collect()
    }
}

/// Chinese, Japanese, Korean and Thai, where spaces do not show the words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E01}'..='\u{0EFF}' | '\u{1000}'..='\u{1049}' | '\u{1780}'..='\u{17D3}' | '\u{1100}'..='\u{11FF}' | '\u{3005}'
        | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}'
        | '\u{20000}'..='\u{323AF}')
}

/// The runs of digits in `text`.
pub fn numbers_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_numeric()).filter(|digits| !digits.is_empty())
}

/// Up to `limit` of `candidates` whose `name` is most like `wanted`, best first.
pub fn nearest<T>(
    wanted: &str,
    candidates: impl Iterator<Item = T>,
    name: impl Fn(&T) -> &str,
    limit: usize,
) -> Vec<T> {
    let wanted = fold_name(&lines::shorten(wanted, 100));
    let mut near = Vec::new();
    for candidate in candidates {
        let likeness = likeness(&wanted, &fold_name(name(&candidate)));
        if likeness >= NEAR {
            near.push((likeness, candidate));
        }
    }
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(limit).map(|(_, candidate)| candidate).collect()
}

/// From 0 to 1. A name that holds the other is always near it.
fn likeness(one: &str, other: &str) -> f64 {
    let mut spelling = 0.0;
    // Names of very different lengths cannot be near in spelling, and comparing them is slow.
    if one.len().abs_diff(other.len()) * 2 <= one.len().max(other.len()) {
        let longer = one.chars().count().max(other.chars().count()).max(1);
        spelling = 1.0 - strsim::osa_distance(one, other) as f64 / longer as f64;
    }
    let holds_other = one.len() > 2 && other.len() > 2 && (one.contains(other) || other.contains(one));
    if holds_other { NEAR + (1.0 - NEAR) * spelling } else { spelling }
}
