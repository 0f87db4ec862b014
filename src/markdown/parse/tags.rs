//! Finds a note's tags: in its properties, inline, and on a lesson's `**Tags:**` line.

use std::collections::BTreeSet;
use std::ops::Range;

use super::frontmatter::Frontmatter;
use super::outline::{BlockKind, Outline};
use crate::text::{fold_name, lines};

/// The folded tags in the `tags` and `tag` properties of the note `text`.
pub fn in_properties(text: &str, frontmatter: &Frontmatter) -> BTreeSet<String> {
    let mut tags = BTreeSet::new();
    for key in ["tags", "tag"] {
        tags.extend(frontmatter.texts(key).flat_map(in_list));
        // YAML reads `tags: #a #b` as an empty value and a comment, but its author meant tags.
        if let Some(entry) = frontmatter.get(key)
            && entry.node.items().iter().all(|item| item.text().is_none())
        {
            let rest = lines::starting_at(text, frontmatter.yaml.start + entry.key_span.end).text;
            tags.extend(rest.split_whitespace().filter_map(|word| word.strip_prefix('#')).flat_map(in_list));
        }
    }
    tags
}

/// Calls `on_tag` with the offset and the folded name of each tag in `text` from the offset `start` on.
pub fn in_body(text: &str, start: usize, outline: &Outline, mut on_tag: impl FnMut(usize, String)) {
    ranges_in_body(text, start, outline, |name| on_tag(name.start, fold_name(&text[name])));
}

/// Calls `on_tag` with the range of each tag's name from the offset `start` on: first the inline tags, then the entries
/// of `**Tags:**` lines. Code, comments and links are skipped.
pub(in crate::markdown) fn ranges_in_body(
    text: &str,
    start: usize,
    outline: &Outline,
    mut on_tag: impl FnMut(Range<usize>),
) {
    let is_in_prose = |at: &usize| *at >= start && !outline.is_opaque(*at);
    let mut link_ranges = LinkRanges::new(text, outline);
    for at in memchr::memchr_iter(b'#', text.as_bytes()).filter(is_in_prose) {
        if let Some(name) = inline_tag(text, at, outline)
            && !link_ranges.covers(at)
        {
            on_tag(at + 1..at + 1 + name.len());
        }
    }
    for at in memchr::memmem::find_iter(text.as_bytes(), LESSON_TAGS).filter(is_in_prose) {
        if lines::ends_at_line_start(&text[..at]) {
            let list = lines::starting_at(text, at + LESSON_TAGS.len());
            for name in ranges_in_list(text, list.start..list.start + list.text.len()) {
                on_tag(name);
            }
        }
    }
}

/// The names of the `#tags` that start a word in `line`, in their original case. A number like `#12` is no tag.
pub fn in_line(line: &str) -> impl Iterator<Item = &str> {
    let names =
        line.split_whitespace().filter_map(|word| word.strip_prefix('#')?.split(|c| !is_tag_char(c)).next());
    names.filter(|name| !name.chars().all(|c| c.is_ascii_digit()))
}

/// The name of the tag whose `#` is at the offset `at`, or `None` if that `#` starts no tag. A tag must start a word,
/// possibly inside emphasis or a table cell, and must not be all digits.
fn inline_tag<'a>(text: &'a str, at: usize, outline: &Outline) -> Option<&'a str> {
    let before = text[..at].trim_end_matches(['*', '_', '=', '~']);
    let emphasis_marks = &text[before.len()..at];
    let begins_word = match before.chars().next_back() {
        None | Some('>') => true,
        Some('|') => outline.kind_at(at) == Some(BlockKind::Row),
        Some(last) => last.is_whitespace() || emphasis_marks.starts_with("**"),
    };
    // A single `=` or `~` is no emphasis, as in `color =#fff`.
    if !begins_word || ["=", "~"].contains(&emphasis_marks) {
        return None;
    }
    let name = text[at + 1..].split(|c| !is_tag_char(c)).next()?;
    // In `_#tag_` the final `_` closes the emphasis, and is not part of the name.
    let name = if emphasis_marks.contains('_') { name.trim_end_matches('_') } else { name };
    (!name.chars().all(|c| c.is_ascii_digit())).then_some(name)
}

/// A cursor over the ranges of a note's links, inside which `#` starts an anchor or is part of a label.
struct LinkRanges(std::iter::Peekable<std::vec::IntoIter<Range<usize>>>);

impl LinkRanges {
    /// Collects the Markdown links and wikilinks of the note `text`, in order.
    fn new(text: &str, outline: &Outline) -> Self {
        let mut ranges = outline.inline_links.clone();
        for (open, _) in text.match_indices("[[") {
            let length = text[open + 2..].find(['[', ']', '\n', '\r']).unwrap_or_default();
            if text[open + 2 + length..].starts_with("]]") {
                ranges.push(open..open + 2 + length);
            }
        }
        ranges.sort_by_key(|range| range.start);
        Self(ranges.into_iter().peekable())
    }

    /// Whether the offset `at` is inside a link. Offsets must be passed in ascending order.
    fn covers(&mut self, at: usize) -> bool {
        while self.0.next_if(|range| range.end <= at).is_some() {}
        self.0.peek().is_some_and(|range| range.start <= at)
    }
}

/// The label that starts a lesson's line of tags.
pub const LESSON_TAGS: &str = "**Tags:**";

/// The folded tags in a `list` that is separated by commas or spaces.
fn in_list(list: &str) -> impl Iterator<Item = String> {
    ranges_in_list(list, 0..list.len()).map(|name| fold_name(&list[name]))
}

/// The range of each tag name in the comma- or space-separated list at `list` of `text`. The ranges exclude any `#`,
/// quotes and brackets around a name.
pub(in crate::markdown) fn ranges_in_list(
    text: &str,
    list: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    const DECORATIONS: [char; 6] = ['#', '`', '"', '\'', '[', ']'];
    let is_separator = |c: char| c.is_whitespace() || ",;，、".contains(c);
    let mut word_end = list.start;
    text[list].split_inclusive(is_separator).filter_map(move |word| {
        word_end += word.len();
        let start = word_end - word.trim_start_matches(DECORATIONS).len();
        let name = text[start..word_end].trim_end_matches(is_separator).trim_end_matches(DECORATIONS);
        if name.is_empty() { None } else { Some(start..start + name.len()) }
    })
}

/// Whether `c` may appear in a tag: a letter, a digit, `_`, `-`, `/`, or a non-ASCII symbol such as an emoji.
pub(in crate::markdown) fn is_tag_char(c: char) -> bool {
    let is_punctuation = c.is_whitespace()
        || matches!(c, '\u{2010}'..='\u{206F}' | '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{301F}'
            | '\u{FF01}'..='\u{FF0F}' | '\u{FF1A}'..='\u{FF1F}' | '«' | '»');
    c.is_alphanumeric() || "_-/".contains(c) || (!c.is_ascii() && !is_punctuation)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Vec<String> {
        let mut tags = in_properties(text, frontmatter);
        in_body(text, frontmatter.body_start, outline, |_, tag| {
            tags.insert(tag);
        });
        tags.into_iter().collect()
    }

    fn tags(text: &str) -> String {
        of(text, &Frontmatter::parse(text), &Outline::parse_note(text)).join(" ")
    }

    #[test]
    fn a_tag_may_stand_beside_markup() {
        assert_eq!(
            tags("|x|y|\n|-|-|\n|#a|#b|\n\n**#c** _#d_ ==#e== ~~#f~~\n>#g\n\n**Topic:**#h"),
            "a b c d e f g h"
        );
    }

    #[test]
    fn a_hash_in_a_link_a_word_or_a_comment_is_no_tag() {
        assert_eq!(
            tags("[[Plan|step #a]] [[Plan #b]] [see #c](x.md) x|#d a_#e =#fff %% #g %% $ #1 [^#h]"),
            ""
        );
    }
}
