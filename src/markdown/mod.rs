//! Parsing and editing of a note's text. Everything here is pure, and offsets are bytes.

pub mod dates;
pub mod frontmatter;
mod joining;
pub mod lessons;
pub mod lines;
pub mod links;
pub mod merge;
pub mod metadata;
mod opaque;
pub mod outline;
pub mod patch;
pub mod properties;
pub mod sections;
mod tags;
pub mod tasks;
mod yaml;

use unicode_normalization::UnicodeNormalization;

/// A name in the form in which names are compared: composed and in lower case.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.nfc().flat_map(char::to_lowercase).collect()
    }
}
