//! JSON as JavaScript writes it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An escaped backslash is matched too, so that the `u` after it is not taken for an escape.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("a constant pattern")
});

/// `json` with the replacement character for each lone surrogate, which is as long. JavaScript leaves one when it cuts a
/// text through an emoji, and parsers refuse that.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(json, |found: &Captures| {
        if found.get(1).is_some() { r"\ufffd" } else { &found[0] }.to_owned()
    })
}
