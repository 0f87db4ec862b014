//! Find and replace, once or everywhere, which says what it found when the text is not there.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::lines;

/// More matches than this are not counted.
const ENOUGH: usize = 20;

/// `text` with the one match of `find` replaced by `replacement`.
pub fn apply(text: &str, find: &str, replacement: &str) -> Result<String> {
    if find.is_empty() {
        return Err(Error::refused("`find` is empty.", Hint::GiveTextToReplace));
    }
    let ending = lines::ending_of(text);
    let replacement = lines::with_ending(replacement, ending);
    let native = lines::with_ending(find, ending);
    let body_start = Frontmatter::of(text).body_start;
    let exact = |from| {
        let found = occurrences(text, &native, from);
        if found.is_empty() { occurrences(text, find, from) } else { found }
    };
    let mut found = exact(0);
    if found.len() > 1 {
        found = Some(exact(body_start)).filter(|in_body| !in_body.is_empty()).unwrap_or(found);
    }
    let is_exact = !found.is_empty();
    if !is_exact {
        found = tolerant(text, find, body_start);
    }
    let (range, replacement) = match found.as_slice() {
        [] => return Err(not_found(text, find)),
        [range] if is_exact => return Ok(lines::splice(text, range.clone(), &replacement)),
        [range] => fit_edges(text, range.clone(), &native, &replacement),
        _ => return Err(ambiguous(text, &found)),
    };
    Ok(lines::splice(text, range.clone(), &reindent(replacement, find.trim(), text[range].trim())))
}

/// Where `find` stands exactly, whichever line endings it was typed with.
fn all_matches(text: &str, find: &str) -> Vec<Range<usize>> {
    let native = lines::with_ending(find, lines::ending_of(text));
    let needle = if text.contains(&native) { &native } else { find };
    let ranges = memchr::memmem::find_iter(text.as_bytes(), needle).map(|start| start..start + needle.len());
    let keeps_endings = |range: &Range<usize>| {
        !lines::splits_ending(text, range.start) && !lines::splits_ending(text, range.end)
    };
    ranges.filter(|range| !range.is_empty() && keeps_endings(range)).collect()
}

/// `text` with each of [`all_matches`] replaced, and how many there were. `None` if that would pass `max_bytes`.
pub fn apply_everywhere(
    text: &str,
    find: &str,
    replacement: &str,
    max_bytes: usize,
) -> Option<(String, usize)> {
    let replacement = lines::with_ending(replacement, lines::ending_of(text));
    let found = all_matches(text, find);
    let (count, removed) = (found.len(), found.iter().map(Range::len).sum::<usize>());
    if (text.len() - removed).saturating_add(count.saturating_mul(replacement.len())) > max_bytes {
        return None;
    }
    Some((
        lines::splice_all(text, found.into_iter().map(|range| (range, replacement.as_str())).collect()),
        count,
    ))
}

/// Where `needle` stands, overlapping matches included.
fn starts<'a>(haystack: &'a str, needle: &'a str, mut from: usize) -> impl Iterator<Item = usize> + 'a {
    let finder = memchr::memmem::Finder::new(needle);
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.as_bytes().get(from..)?)?;
        from = start + 1;
        Some(start)
    })
}

fn occurrences(text: &str, needle: &str, from: usize) -> Vec<Range<usize>> {
    let keeps_endings = |range: &Range<usize>| {
        !lines::splits_ending(text, range.start) && !lines::splits_ending(text, range.end)
    };
    starts(text, needle, from)
        .map(|start| start..start + needle.len())
        .filter(keeps_endings)
        .take(ENOUGH)
        .collect()
}

/// Matches in the body with each run of whitespace taken as one space, mapped back to the original.
fn tolerant(text: &str, find: &str, body_start: usize) -> Vec<Range<usize>> {
    let words = lines::one_line(find);
    if words.is_empty() {
        return Vec::new();
    }
    let pad = |is_spaced: bool| if is_spaced { " " } else { "" };
    let (before, after) =
        (pad(find.starts_with(char::is_whitespace)), pad(find.ends_with(char::is_whitespace)));
    let mut squeezed = String::from(" ");
    // Where each word starts in `squeezed`, and in `text`.
    let mut places = Vec::new();
    for word in text[body_start..].split_whitespace() {
        places.push((squeezed.len(), word.as_ptr().addr() - text.as_ptr().addr()));
        squeezed.extend([word, " "]);
    }
    let original = |offset: usize| {
        let (here, there) = places[places.partition_point(|(here, _)| *here <= offset) - 1];
        there + offset - here
    };
    let needle = format!("{before}{words}{after}");
    let found = starts(&squeezed, &needle, 0).map(|start| start + before.len());
    found.map(|start| original(start)..original(start + words.len() - 1) + 1).take(ENOUGH).collect()
}

/// A tolerant match covers words only. Whitespace at an edge of `find` that the replacement repeats
/// is left as the note has it; otherwise the match takes in as many line endings as `find` had.
fn fit_edges<'a>(
    text: &str,
    mut range: Range<usize>,
    find: &str,
    mut replacement: &'a str,
) -> (Range<usize>, &'a str) {
    const BLANKS: [char; 2] = [' ', '\t'];
    let (leading, trailing) = (&find[..find.len() - find.trim_start().len()], &find[find.trim_end().len()..]);
    let endings = |edge: &str| lines::number_at(edge, edge.len()) - 1;
    match replacement.strip_prefix(leading) {
        Some(rest) => replacement = rest,
        None => {
            let mut before = text[..range.start].trim_end_matches(BLANKS);
            for _ in 0..endings(leading) {
                before = before
                    .strip_suffix("\r\n")
                    .or_else(|| before.strip_suffix(['\n', '\r']))
                    .unwrap_or(before);
            }
            range.start = before.len();
        }
    }
    match replacement.strip_suffix(trailing) {
        Some(rest) => replacement = rest,
        None => {
            let mut after = text[range.end..].trim_start_matches(BLANKS);
            for _ in 0..endings(trailing) {
                after =
                    after.strip_prefix("\r\n").or_else(|| after.strip_prefix(['\n', '\r'])).unwrap_or(after);
            }
            range.end = text.len() - after.len();
        }
    }
    // Deleting from the middle of a line must not join the words on either side.
    if replacement.is_empty()
        && text[..range.start].ends_with(|c: char| !c.is_whitespace())
        && text[range.end..].starts_with(|c: char| !c.is_whitespace())
    {
        let removed = &text[range.clone()];
        range.start += if trailing.is_empty() { 0 } else { removed.len() - removed.trim_start().len() };
    }
    (range, replacement)
}

/// `replacement` with the note's own indentation, wherever `find` had other indentation for the same line.
fn reindent(replacement: &str, find: &str, matched: &str) -> String {
    fn indents(text: &str) -> Vec<&str> {
        lines::of(text)
            .skip(1)
            .map(|line| &line.text[..line.text.len() - line.text.trim_start().len()])
            .collect()
    }
    let (typed, real) = (indents(find), indents(matched));
    let mut real_for = HashMap::new();
    if typed.len() == real.len() {
        real_for.extend(typed.into_iter().zip(real).filter(|(typed, _)| !typed.is_empty()));
    }
    let mut fitted = String::new();
    for line in lines::of(replacement) {
        let indent = &line.text[..line.text.len() - line.text.trim_start().len()];
        let known = real_for.iter().filter(|(typed, _)| indent.starts_with(**typed));
        match known.max_by_key(|(typed, _)| typed.len()) {
            // The first line goes on from the text before the match, so its indentation is not ours.
            Some((typed, real)) if line.start > 0 => fitted += &real_indent(indent, typed, real),
            _ => fitted += indent,
        }
        fitted += &replacement[line.start + indent.len()..line.end];
    }
    fitted
}

/// `indent`, whose start is `typed`, with that start as the note really has it.
fn real_indent(indent: &str, typed: &str, real: &str) -> String {
    let (deeper, tabs) = (&indent[typed.len()..], real.matches('\t').count());
    // A level deeper than any in `find` takes tabs where the note has them.
    if tabs > 0 && !indent.contains('\t') {
        return format!("{real}{}", "\t".repeat((deeper.len() * tabs).div_ceil(typed.len())));
    }
    format!("{real}{deeper}")
}

fn ambiguous(text: &str, found: &[Range<usize>]) -> Error {
    let mut numbering = lines::LineCounter::of(text);
    let mut numbers: Vec<_> = found.iter().map(|range| numbering.at(range.start).to_string()).collect();
    numbers.dedup();
    let more = if found.len() == ENOUGH { " or more" } else { "" };
    Error::refused(
        format!("Ambiguous: `find` matches {}{more} times, on lines {}.", found.len(), numbers.join(", ")),
        "Add neighbouring text so that it matches once.",
    )
}

fn not_found(text: &str, find: &str) -> Error {
    let hint = match closest(text, find) {
        Some((range, similarity)) => format!(
            "Closest passage ({similarity}% similar, line {}):\n{}",
            lines::number_at(text, range.start),
            lines::shorten(&lines::with_ending(&text[range], "\n"), 2000)
        )
        .into(),
        None => Hint::ReadBeforePatching,
    };
    Error::refused("`find` text not found.", hint)
}

/// The stretch of `text` that shares most trigrams with `find`, and how alike they are in percent.
fn closest(text: &str, find: &str) -> Option<(Range<usize>, usize)> {
    let gram = |bytes: &[u8]| [0, 1, 2].map(|index| bytes[index].to_ascii_lowercase());
    let mut unmatched = HashMap::<_, i32, rustc_hash::FxBuildHasher>::default();
    for bytes in find.as_bytes().windows(3) {
        *unmatched.entry(gram(bytes)).or_default() += 1;
    }
    let width = find.len().checked_sub(2).filter(|width| *width > 0)?;
    // A window as long as `find` slides over the text. `unmatched` counts the trigrams of `find` that it lacks,
    // and `best` is the most that it has shared, with where it ended then.
    let (mut shared, mut best) = (0, (0, 0));
    for (index, bytes) in text.as_bytes().windows(3).enumerate() {
        if let Some(count) =
            index.checked_sub(width).and_then(|left| unmatched.get_mut(&gram(&text.as_bytes()[left..])))
        {
            *count += 1;
            shared -= usize::from(*count > 0);
        }
        if let Some(count) = unmatched.get_mut(&gram(bytes)) {
            shared += usize::from(*count > 0);
            *count -= 1;
        }
        if shared > best.0 {
            best = (shared, index + 3);
        }
    }
    // The window ends at its last match, so it may start early, on text that matches nothing.
    let matches_here = |at: &usize| {
        text.as_bytes()[*at..].len() >= 3 && unmatched.contains_key(&gram(&text.as_bytes()[*at..]))
    };
    let start = text.floor_char_boundary((best.1.saturating_sub(find.len())..best.1).find(matches_here)?);
    let core = text[start..text.ceil_char_boundary(best.1)].trim();
    let start = core.as_ptr().addr() - text.as_ptr().addr();
    let sample = |passage: &str| lines::shorten(&lines::one_line(passage), 1000);
    let (line_start, rest) = (lines::around(text, start).start, lines::starting_at(text, start + core.len()));
    let shown = text.ceil_char_boundary(line_start.max(start.saturating_sub(120)))
        ..rest.start + rest.text.floor_char_boundary(120);
    let likeness =
        |passage: &str| (strsim::normalized_levenshtein(&sample(find), &sample(passage)) * 100.0) as usize;
    let similarity = likeness(core).max(likeness(&text[shown.clone()])).min(99);
    (similarity >= 25).then_some((shown, similarity))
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
