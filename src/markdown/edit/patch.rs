//! Finds and replaces text in a note, once or everywhere. When the text is not there, the error shows the closest
//! passage.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::lines;

/// The search for a single match stops counting at this many.
const MAX_MATCHES: usize = 20;
/// A passage that is less similar to the missing text than this, in percent, is not suggested.
const MIN_SIMILARITY_PERCENT: usize = 25;
/// How many bytes of the same line are shown on either side of the closest passage.
const CONTEXT_BYTES: usize = 120;
/// Texts are cut to this many characters before their edit distance is computed.
const MAX_COMPARED_CHARS: usize = 1000;
/// The closest passage is cut to this many characters in an error.
const MAX_SHOWN_CHARS: usize = 2000;

/// `text` with the single match of `find` replaced by `replacement`. Tries an exact match first, and then a match in
/// the body that ignores differences in whitespace. Fails if there is no match or more than one, but exact matches in
/// the frontmatter do not count if the body has one.
pub fn apply(text: &str, find: &str, replacement: &str) -> Result<String> {
    if find.is_empty() {
        return Err(Error::refused("`find` is empty.", Hint::GiveTextToReplace));
    }
    let ending = lines::dominant_ending(text);
    let replacement = lines::with_ending(replacement, ending);
    let find_with_note_endings = lines::with_ending(find, ending);
    let body_start = Frontmatter::parse(text).body_start;
    let exact_matches_from = |from| {
        let matches = occurrences(text, &find_with_note_endings, from);
        if matches.is_empty() { occurrences(text, find, from) } else { matches }
    };
    let mut matches = exact_matches_from(0);
    if matches.len() > 1 {
        // Matches in the body take precedence over those in the frontmatter.
        let in_body = exact_matches_from(body_start);
        if !in_body.is_empty() {
            matches = in_body;
        }
    }
    let is_exact = !matches.is_empty();
    if !is_exact {
        matches = whitespace_tolerant_matches(text, find, body_start);
    }
    match matches.as_slice() {
        [] => Err(not_found_error(text, find)),
        [range] if is_exact => Ok(lines::splice(text, range.clone(), &replacement)),
        [range] => {
            let (range, replacement) = fit_edges(text, range.clone(), &find_with_note_endings, &replacement);
            let replacement = reindent(replacement, find.trim(), text[range.clone()].trim());
            Ok(lines::splice(text, range, &replacement))
        }
        _ => Err(ambiguous_error(text, &matches)),
    }
}

/// The non-overlapping exact matches of `find` in `text`. `find` is tried with the text's line endings first, and else
/// as it was typed.
pub(super) fn all_matches(text: &str, find: &str) -> Vec<Range<usize>> {
    let find_with_note_endings = lines::with_ending(find, lines::dominant_ending(text));
    let needle = if text.contains(&find_with_note_endings) { &find_with_note_endings } else { find };
    let ranges = memchr::memmem::find_iter(text.as_bytes(), needle).map(|start| start..start + needle.len());
    ranges.filter(|range| !range.is_empty() && !splits_crlf(text, range)).collect()
}

/// Whether either end of `range` lies between the CR and the LF of a line ending.
fn splits_crlf(text: &str, range: &Range<usize>) -> bool {
    lines::splits_ending(text, range.start) || lines::splits_ending(text, range.end)
}

/// The offset of each match of `needle` in `haystack` from the offset `from` on, overlapping matches included.
fn overlapping_starts<'a>(
    haystack: &'a str,
    needle: &'a str,
    mut from: usize,
) -> impl Iterator<Item = usize> + 'a {
    let finder = memchr::memmem::Finder::new(needle);
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.as_bytes().get(from..)?)?;
        from = start + 1;
        Some(start)
    })
}

/// Up to [`MAX_MATCHES`] exact matches of `needle` in `text` from the offset `from` on. They may overlap.
fn occurrences(text: &str, needle: &str, from: usize) -> Vec<Range<usize>> {
    overlapping_starts(text, needle, from)
        .map(|start| start..start + needle.len())
        .filter(|range| !splits_crlf(text, range))
        .take(MAX_MATCHES)
        .collect()
}

/// Up to [`MAX_MATCHES`] matches of `find` in `text` from `body_start` on, with each run of whitespace treated as one
/// space. The ranges exclude any whitespace at the edges of `find`.
fn whitespace_tolerant_matches(text: &str, find: &str, body_start: usize) -> Vec<Range<usize>> {
    let words = lines::one_line(find);
    if words.is_empty() {
        return Vec::new();
    }
    let space_before = if find.starts_with(char::is_whitespace) { " " } else { "" };
    let space_after = if find.ends_with(char::is_whitespace) { " " } else { "" };
    let needle = format!("{space_before}{words}{space_after}");

    // The search runs on a copy of the body with one space around each word. `word_starts` has each word's offset in
    // the copy and in `text`.
    let mut collapsed = String::from(" ");
    let mut word_starts = Vec::new();
    for word in text[body_start..].split_whitespace() {
        word_starts.push((collapsed.len(), offset_in(text, word)));
        collapsed.extend([word, " "]);
    }
    let to_text_offset = |offset: usize| {
        let word = word_starts.partition_point(|(in_collapsed, _)| *in_collapsed <= offset) - 1;
        let (in_collapsed, in_text) = word_starts[word];
        in_text + offset - in_collapsed
    };
    let mut matches = Vec::new();
    for start in overlapping_starts(&collapsed, &needle, 0).take(MAX_MATCHES) {
        let first_byte = start + space_before.len();
        let last_byte = first_byte + words.len() - 1;
        matches.push(to_text_offset(first_byte)..to_text_offset(last_byte) + 1);
    }
    matches
}

/// The offset of `slice`, which must be a subslice of `text`, within `text`.
fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

/// Handles the whitespace at each edge of `find` for a whitespace-tolerant match, whose `range` covers only words. If
/// `replacement` has the same whitespace at that edge, it is stripped from `replacement`, so the note keeps its own.
/// Otherwise `range` is extended over the note's whitespace. Returns the range to replace and the text to put there.
fn fit_edges<'a>(
    text: &str,
    mut range: Range<usize>,
    find: &str,
    mut replacement: &'a str,
) -> (Range<usize>, &'a str) {
    let leading = leading_whitespace(find);
    let trailing = &find[find.trim_end().len()..];
    let count_line_breaks = |whitespace: &str| lines::number_at(whitespace, whitespace.len()) - 1;
    match replacement.strip_prefix(leading) {
        Some(rest) => replacement = rest,
        None => range.start = trim_end_whitespace(&text[..range.start], count_line_breaks(leading)).len(),
    }
    match replacement.strip_suffix(trailing) {
        Some(rest) => replacement = rest,
        None => {
            range.end =
                text.len() - trim_start_whitespace(&text[range.end..], count_line_breaks(trailing)).len()
        }
    }
    // Deleting from the middle of a line must not join the words on either side.
    let joins_words = replacement.is_empty()
        && text[..range.start].ends_with(|c: char| !c.is_whitespace())
        && text[range.end..].starts_with(|c: char| !c.is_whitespace());
    if joins_words && !trailing.is_empty() {
        range.start += leading_whitespace(&text[range.clone()]).len();
    }
    (range, replacement)
}

/// `text` without its trailing spaces and tabs, and up to `line_breaks` line endings before those.
fn trim_end_whitespace(text: &str, line_breaks: usize) -> &str {
    let mut rest = text.trim_end_matches([' ', '\t']);
    for _ in 0..line_breaks {
        rest = rest.strip_suffix("\r\n").or_else(|| rest.strip_suffix(['\n', '\r'])).unwrap_or(rest);
    }
    rest
}

/// `text` without its leading spaces and tabs, and up to `line_breaks` line endings after those.
fn trim_start_whitespace(text: &str, line_breaks: usize) -> &str {
    let mut rest = text.trim_start_matches([' ', '\t']);
    for _ in 0..line_breaks {
        rest = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\n', '\r'])).unwrap_or(rest);
    }
    rest
}

fn leading_whitespace(text: &str) -> &str {
    &text[..text.len() - text.trim_start().len()]
}

/// Converts the indentation of `replacement` from the caller's style to the note's. The mapping comes from pairing the
/// lines of `find` with those of `matched`, the note's text that it matched.
fn reindent(replacement: &str, find: &str, matched: &str) -> String {
    fn indents_after_first_line(text: &str) -> Vec<&str> {
        lines::of(text).skip(1).map(|line| leading_whitespace(line.text)).collect()
    }
    let typed_indents = indents_after_first_line(find);
    let note_indents = indents_after_first_line(matched);
    let mut typed_to_note = HashMap::new();
    // Lines can be paired only if both texts have equally many. Otherwise the indentation stays as it was typed.
    if typed_indents.len() == note_indents.len() {
        typed_to_note
            .extend(typed_indents.into_iter().zip(note_indents).filter(|(typed, _)| !typed.is_empty()));
    }
    let mut reindented = String::new();
    for line in lines::of(replacement) {
        let indent = leading_whitespace(line.text);
        let known_prefixes = typed_to_note.iter().filter(|(typed, _)| indent.starts_with(**typed));
        match known_prefixes.max_by_key(|(typed, _)| typed.len()) {
            // The first line continues the text before the match, so its whitespace is no indentation.
            Some((typed, in_note)) if line.start > 0 => reindented += &convert_indent(indent, typed, in_note),
            _ => reindented += indent,
        }
        reindented += &replacement[line.start + indent.len()..line.end];
    }
    reindented
}

/// `indent` with its prefix `typed` replaced by `in_note`, the note's form of the same indentation.
fn convert_indent(indent: &str, typed: &str, in_note: &str) -> String {
    let remainder = &indent[typed.len()..];
    let tabs = in_note.matches('\t').count();
    // If the note uses tabs and the caller spaces, the remainder is converted to tabs at the same ratio.
    if tabs > 0 && !indent.contains('\t') {
        let extra_tabs = (remainder.len() * tabs).div_ceil(typed.len());
        return format!("{in_note}{}", "\t".repeat(extra_tabs));
    }
    format!("{in_note}{remainder}")
}

/// The error for a `find` with several `matches`, which lists their lines.
fn ambiguous_error(text: &str, matches: &[Range<usize>]) -> Error {
    let mut line_counter = lines::LineCounter::new(text);
    let mut line_numbers: Vec<_> =
        matches.iter().map(|range| line_counter.line_at(range.start).to_string()).collect();
    line_numbers.dedup();
    let more = if matches.len() == MAX_MATCHES { " or more" } else { "" };
    Error::refused(
        format!(
            "Ambiguous: `find` matches {}{more} times, on lines {}.",
            matches.len(),
            line_numbers.join(", ")
        ),
        "Add neighbouring text so that it matches once.",
    )
}

/// The error for a `find` that is not in `text`. Its hint shows the most similar passage, if there is one.
fn not_found_error(text: &str, find: &str) -> Error {
    let hint = match closest_passage(text, find) {
        Some((range, similarity)) => format!(
            "Closest passage ({similarity}% similar, line {}):\n{}",
            lines::number_at(text, range.start),
            lines::shorten(&lines::with_ending(&text[range], "\n"), MAX_SHOWN_CHARS)
        )
        .into(),
        None => Hint::ReadBeforePatching,
    };
    Error::refused("`find` text not found.", hint)
}

/// The range of the passage of `text` that most resembles `find`, with some context, and its similarity in percent.
/// `None` if no passage is similar enough.
fn closest_passage(text: &str, find: &str) -> Option<(Range<usize>, usize)> {
    let best_match = text[best_trigram_window(text, find)?].trim();
    let start = offset_in(text, best_match);
    let line_start = lines::around(text, start).start;
    let rest_of_line = lines::starting_at(text, start + best_match.len());
    let shown_start = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
    let shown_end = rest_of_line.start + rest_of_line.text.floor_char_boundary(CONTEXT_BYTES);
    // `find` did not match, so 100% is never reported.
    let similarity = similarity_percent(find, best_match)
        .max(similarity_percent(find, &text[shown_start..shown_end]))
        .min(99);
    if similarity < MIN_SIMILARITY_PERCENT {
        return None;
    }
    Some((shown_start..shown_end, similarity))
}

/// The similarity of two texts by edit distance, from 0 to 100, ignoring differences in whitespace.
fn similarity_percent(left: &str, right: &str) -> usize {
    let sample = |text: &str| lines::shorten(&lines::one_line(text), MAX_COMPARED_CHARS);
    (strsim::normalized_levenshtein(&sample(left), &sample(right)) * 100.0) as usize
}

/// Slides a window as long as `find` over `text`, and returns the range where it shares the most trigrams with `find`.
/// `None` if they share none.
fn best_trigram_window(text: &str, find: &str) -> Option<Range<usize>> {
    if find.len() < 3 {
        return None;
    }
    let trigram = |bytes: &[u8]| [0, 1, 2].map(|index| bytes[index].to_ascii_lowercase());
    // For each trigram of `find`, this counts the copies that the window lacks. A surplus makes the count negative.
    let mut missing = HashMap::<_, i32, rustc_hash::FxBuildHasher>::default();
    for bytes in find.as_bytes().windows(3) {
        *missing.entry(trigram(bytes)).or_default() += 1;
    }
    let bytes = text.as_bytes();
    let trigrams_per_window = find.len() - 2;
    let mut shared = 0;
    let mut most_shared = 0;
    let mut best_end = 0;
    for (index, entering) in bytes.windows(3).enumerate() {
        if let Some(leaving) = index.checked_sub(trigrams_per_window)
            && let Some(count) = missing.get_mut(&trigram(&bytes[leaving..]))
        {
            *count += 1;
            shared -= usize::from(*count > 0);
        }
        if let Some(count) = missing.get_mut(&trigram(entering)) {
            shared += usize::from(*count > 0);
            *count -= 1;
        }
        if shared > most_shared {
            most_shared = shared;
            best_end = index + 3;
        }
    }
    // The best window ends at a shared trigram, but may start on text that matches nothing, which is skipped.
    let is_shared_at = |at: &usize| bytes[*at..].len() >= 3 && missing.contains_key(&trigram(&bytes[*at..]));
    let start = (best_end.saturating_sub(find.len())..best_end).find(is_shared_at)?;
    Some(text.floor_char_boundary(start)..text.ceil_char_boundary(best_end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::reply::{Audience, error_text, hint_text};

    fn patched(text: &str, find: &str, replacement: &str) -> String {
        apply(text, find, replacement).unwrap_or_else(|error| error_text(&error, Audience::Model))
    }

    #[test]
    fn the_body_settles_text_that_also_stands_in_the_frontmatter() {
        assert_eq!(patched("---\nid: cat\n---\ncat\n", "cat", "dog"), "---\nid: cat\n---\ndog\n");
        assert_eq!(
            patched("---\r\na: 1\r\nb: 2\r\n---\r\n", "1\nb: 2", "3\nb: 4"),
            "---\r\na: 3\r\nb: 4\r\n---\r\n"
        );
    }

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert!(patched("x\naaa\n", "aa", "b").starts_with("Ambiguous: `find` matches 2 times, on lines 2."));
    }

    #[test]
    fn deleting_a_line_tolerantly_takes_its_ending_along() {
        assert_eq!(patched("a\r\n-  b c \r\nd\r\n", "- b c\n", ""), "a\r\nd\r\n");
        assert_eq!(patched("a\n\t- b  c \nd\n", "  - b c\n", "  - e\n"), "a\n\t- e \nd\n");
    }

    #[test]
    fn a_tolerant_patch_keeps_words_apart_and_the_notes_indentation() {
        assert_eq!(patched("intro TODO  item end", "\nTODO item\n", ""), "intro end");
        assert_eq!(patched("\t- a\n\t- b\n", "  - a\n  - b", "  - a\n  - b\n  - c"), "\t- a\n\t- b\n\t- c\n");
        assert_eq!(patched("\t- a\n\t- b\n", "  - a\n  - b", "  - a\n    - c"), "\t- a\n\t\t- c\n");
    }

    #[test]
    fn a_miss_shows_the_closest_line() {
        let reply =
            patched("# Shop\n\nNever deploy on Friday.\n\nOr on Monday.\n", "Never deploy on Fridays!", "x");
        assert!(reply.ends_with("(91% similar, line 3):\nNever deploy on Friday."), "{reply}");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]
        #[test]
        fn no_patch_changes_a_byte_outside_its_match(
            before in "([a-zé日]{1,4}( |  |\t|\n|\r\n| \r\n)){0,8}",
            gaps in prop::collection::vec("( |  |\t|\n|\r\n| \r\n){1,2}", 2),
            after in "(( |\n|\r\n)[a-zé日]{0,4}){0,8}",
            replacement in "[$&\\\\1a-z]{0,6}",
        ) {
            let text = format!("{before}ÜNE{}TWO{}三{after}", gaps[0], gaps[1]);
            prop_assert_eq!(patched(&text, "ÜNE TWO\n三", &replacement), format!("{before}{replacement}{after}"));
        }

        #[test]
        fn any_find_gives_an_edit_or_a_reason(text in "[ab é日\r\n-]{0,30}", find in "[ab é日\r\n]{0,8}") {
            match apply(&text, &find, "X") {
                Ok(edited) => prop_assert!(edited.split_once('X').is_some_and(|(before, after)| text.starts_with(before) && text.ends_with(after))),
                Err(error) => prop_assert!(!hint_text(&error.hint, Audience::Model).is_empty()),
            }
        }
    }
}
