//! Tags: in properties, inline, and on a lesson's Tags line.

use std::collections::BTreeSet;
use std::ops::Range;

use super::frontmatter::Frontmatter;
use super::outline::{BlockKind, Outline};
use crate::text::{fold_name, lines};

/// The tags that the properties give to the whole note.
pub fn in_properties(text: &str, frontmatter: &Frontmatter) -> BTreeSet<String> {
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
    tags
}

/// Calls `found` with the offset and the name of each tag from `start` on.
pub fn in_body(text: &str, start: usize, outline: &Outline, mut found: impl FnMut(usize, String)) {
    ranges_in_body(text, start, outline, |name| found(name.start, fold_name(&text[name])));
}

/// Calls `found` with the place of each tag's name from `start` on.
pub(in crate::markdown) fn ranges_in_body(
    text: &str,
    start: usize,
    outline: &Outline,
    mut found: impl FnMut(Range<usize>),
) {
    let in_prose = |at: &usize| *at >= start && !outline.is_opaque(*at);
    let mut linked = Linked::of(text, outline);
    for at in memchr::memchr_iter(b'#', text.as_bytes()).filter(in_prose) {
        if let Some(name) = inline_tag(text, at, outline)
            && !linked.covers(at)
        {
            found(at + 1..at + 1 + name.len());
        }
    }
    for at in memchr::memmem::find_iter(text.as_bytes(), LESSON_TAGS).filter(in_prose) {
        if lines::is_ended(&text[..at]) {
            let list = lines::starting_at(text, at + LESSON_TAGS.len());
            for name in ranges_in_list(text, list.start..list.start + list.text.len()) {
                found(name);
            }
        }
    }
}

/// The tags that begin words of `line`, as they are written.
pub fn in_line(line: &str) -> impl Iterator<Item = &str> {
    let names =
        line.split_whitespace().filter_map(|word| word.strip_prefix('#')?.split(|c| !is_tag_char(c)).next());
    names.filter(|name| !name.chars().all(|c| c.is_ascii_digit()))
}

/// The name of the tag whose `#` is at `at`. It must begin a word, perhaps inside emphasis or a table's cell.
fn inline_tag<'a>(text: &'a str, at: usize, outline: &Outline) -> Option<&'a str> {
    let before = text[..at].trim_end_matches(['*', '_', '=', '~']);
    let marks = &text[before.len()..at];
    let begins_word = match before.chars().next_back() {
        None | Some('>') => true,
        Some('|') => outline.kind_at(at) == Some(BlockKind::Row),
        Some(last) => last.is_whitespace() || marks.starts_with("**"),
    };
    // One of these alone is no emphasis, as in `color =#fff`.
    if !begins_word || ["=", "~"].contains(&marks) {
        return None;
    }
    let name = text[at + 1..].split(|c| !is_tag_char(c)).next()?;
    let name = if marks.contains('_') { name.trim_end_matches('_') } else { name };
    (!name.chars().all(|c| c.is_ascii_digit())).then_some(name)
}

/// The links of a note, in which `#` is an anchor or part of a label.
struct Linked(std::iter::Peekable<std::vec::IntoIter<Range<usize>>>);

impl Linked {
    fn of(text: &str, outline: &Outline) -> Self {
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

    /// Offsets must be asked for in order.
    fn covers(&mut self, at: usize) -> bool {
        while self.0.next_if(|range| range.end <= at).is_some() {}
        self.0.peek().is_some_and(|range| range.start <= at)
    }
}

/// What starts a lesson's line of tags.
pub const LESSON_TAGS: &str = "**Tags:**";

/// The tags in a list separated by commas or spaces.
fn in_list(list: &str) -> impl Iterator<Item = String> {
    ranges_in_list(list, 0..list.len()).map(|name| fold_name(&list[name]))
}

/// The place of each of them, for the list that stands at `list` of `text`.
pub(in crate::markdown) fn ranges_in_list(
    text: &str,
    list: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    const MARKS: [char; 6] = ['#', '`', '"', '\'', '[', ']'];
    let is_separator = |c: char| c.is_whitespace() || ",;，、".contains(c);
    let mut end = list.start;
    text[list].split_inclusive(is_separator).filter_map(move |word| {
        end += word.len();
        let start = end - word.trim_start_matches(MARKS).len();
        let name = text[start..end].trim_end_matches(is_separator).trim_end_matches(MARKS);
        (!name.is_empty()).then(|| start..start + name.len())
    })
}

pub(in crate::markdown) fn is_tag_char(c: char) -> bool {
    let punctuation = c.is_whitespace()
        || matches!(c, '\u{2010}'..='\u{206F}' | '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{301F}'
            | '\u{FF01}'..='\u{FF0F}' | '\u{FF1A}'..='\u{FF1F}' | '«' | '»');
    c.is_alphanumeric() || "_-/".contains(c) || (!c.is_ascii() && !punctuation)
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
        of(text, &Frontmatter::of(text), &Outline::of_note(text)).join(" ")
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
