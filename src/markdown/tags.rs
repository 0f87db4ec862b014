//! Tags: in properties, inline, and on a lesson's Tags line.

use std::collections::BTreeSet;

use super::frontmatter::Frontmatter;
use super::outline::Outline;
use super::{fold_name, lines};

/// Every tag of a note, folded and without `#`.
pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<String> {
    let mut tags = BTreeSet::new();
    for key in ["tags", "tag"] {
        tags.extend(frontmatter.texts(key).flat_map(in_list));
        // `tags: #a #b` is a comment to YAML, but tags to whoever typed it.
        if let Some(entry) =
            frontmatter.get(key).filter(|entry| entry.node.items().iter().all(|item| item.text().is_none()))
        {
            let rest = lines::starting_at(text, frontmatter.yaml.start + entry.key_span.end).text;
            tags.extend(rest.split_whitespace().filter_map(|word| word.strip_prefix('#')).flat_map(in_list));
        }
    }
    let in_prose = |at: &usize| *at >= frontmatter.body_start && !outline.is_opaque(*at);
    for at in memchr::memchr_iter(b'#', text.as_bytes()).filter(in_prose) {
        if text[..at].chars().next_back().is_none_or(char::is_whitespace) {
            let name = text[at + 1..].split(|c| !is_tag_char(c)).next().unwrap_or_default();
            if !name.chars().all(|c| c.is_ascii_digit()) {
                tags.insert(fold_name(name));
            }
        }
    }
    for at in memchr::memmem::find_iter(text.as_bytes(), LESSON_TAGS).filter(in_prose) {
        if lines::is_ended(&text[..at]) {
            tags.extend(in_list(lines::starting_at(text, at + LESSON_TAGS.len()).text));
        }
    }
    tags.into_iter().collect()
}

/// What starts a lesson's line of tags.
pub const LESSON_TAGS: &str = "**Tags:**";

/// The tags in a list separated by commas or spaces.
fn in_list(list: &str) -> impl Iterator<Item = String> {
    let words = list.split(|c: char| c.is_whitespace() || ",;，、".contains(c));
    words
        .map(|word| fold_name(word.trim_matches(['#', '`', '"', '\'', '[', ']'])))
        .filter(|tag| !tag.is_empty())
}

fn is_tag_char(c: char) -> bool {
    let punctuation = c.is_whitespace()
        || matches!(c, '\u{2010}'..='\u{206F}' | '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{301F}'
            | '\u{FF01}'..='\u{FF0F}' | '\u{FF1A}'..='\u{FF1F}' | '«' | '»');
    c.is_alphanumeric() || "_-/".contains(c) || (!c.is_ascii() && !punctuation)
}
