//! Repairs JSON that JavaScript writes but strict parsers refuse.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Matches an escaped backslash, a surrogate pair or, as group 1, a lone surrogate. The backslash is matched so that a
/// `u` after it is not taken for an escape.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("a constant pattern")
});

/// Replaces each lone surrogate escape in `json` with `\ufffd`, which has the same length. JavaScript leaves a lone
/// surrogate when it cuts a string through an emoji, and parsers refuse it.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(json, |found: &Captures| {
        let is_lone_surrogate = found.get(1).is_some();
        if is_lone_surrogate { r"\ufffd".to_owned() } else { found[0].to_owned() }
    })
}
