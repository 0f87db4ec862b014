//! Resolves a name that a caller typed to a heading or a block of a note.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::links::anchor_key;
use super::outline::{Heading, Outline};
use crate::error::{Error, HeadingMismatch, Hint, Result};
use crate::text::{fold_name, is_unspaced, lines, numbers_in};

/// The most headings or block ids that an error lists.
const MAX_LISTED: usize = 60;
/// A heading in such a list is cut to this many characters.
const MAX_LISTED_CHARS: usize = 120;

/// How closely a name matches a heading, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchQuality {
    Exact,
    IgnoringCase,
    Substring,
    IgnoringPunctuation,
}

/// Which substrings of a heading are accepted as its name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SubstringRule {
    /// Any substring. This suits reads, since reading the wrong section does no harm.
    Any,
    /// Only a substring that starts at the start of a word and splits no number.
    AtWordStart,
    /// No substring: the name must be the whole heading.
    Forbidden,
}

/// Finds the heading that an edit targets by `name`. A partial name must start at a word and split no number, so
/// `Resolved` does not match `Unresolved`, and `Step 1` does not match `Step 10`.
pub fn find_to_change<'a>(text: &str, outline: &'a Outline, name: &str) -> Result<&'a Heading> {
    find(text, outline, name, SubstringRule::AtWordStart)
}

/// Finds the heading whose whole text is `name`, for an edit that removes it.
pub fn find_by_full_name<'a>(text: &str, outline: &'a Outline, name: &str) -> Result<&'a Heading> {
    find(text, outline, name, SubstringRule::Forbidden)
}

/// Finds the single heading that `name` identifies: by its text, by a substring that `rule` allows, as `Parent >
/// Child`, or by its line as in `L12`. The error lists the candidates.
fn find<'a>(text: &str, outline: &'a Outline, name: &str, rule: SubstringRule) -> Result<&'a Heading> {
    let headings = &outline.headings;
    let mut matches = best_matches(headings, name, rule);
    if matches.is_empty()
        && let Some(Ok(line)) = name.strip_prefix('L').map(str::parse::<usize>)
    {
        let mut line_counter = lines::LineCounter::new(text);
        matches = headings.iter().filter(|heading| line_counter.line_at(heading.start) == line).collect();
    }
    match matches.as_slice() {
        [heading] => Ok(heading),
        [] => Err(not_found_error(text, headings, name, rule)),
        _ => Err(Error::refused(
            format!("Ambiguous: {} headings match '{name}'.", matches.len()),
            choose_heading_hint(text, headings, &matches, HeadingMismatch::Ambiguous),
        )),
    }
}

/// The error for a `name` that matches none of `headings` under `rule`. It lists the headings that contain the name, or
/// else all headings.
fn not_found_error(text: &str, headings: &[Heading], name: &str, rule: SubstringRule) -> Error {
    if headings.is_empty() {
        return Error::refused(
            format!("Heading '{name}' not found: the note has no headings."),
            Hint::OmitHeading,
        );
    }
    let loose_matches = best_matches(headings, name, SubstringRule::Any);
    if !loose_matches.is_empty() {
        let part = if rule == SubstringRule::Forbidden { "part of" } else { "part of a word or a number in" };
        return Error::refused(
            format!("Heading '{name}' not found: it is only {part} other headings."),
            choose_heading_hint(text, headings, &loose_matches, HeadingMismatch::InsideWord),
        );
    }
    let candidates: Vec<_> = headings.iter().collect();
    Error::refused(
        format!("Heading '{name}' not found."),
        choose_heading_hint(text, headings, &candidates, HeadingMismatch::Absent),
    )
}

/// The range of the section that `name` identifies, heading included, or of the block if `name` is a `^id`. The error
/// lists what the note has instead.
pub fn section_range(text: &str, outline: &Outline, name: &str) -> Result<Range<usize>> {
    let Some(id) = name.trim_start_matches('#').strip_prefix('^') else {
        return find(text, outline, name, SubstringRule::Any).map(|heading| heading.start..heading.body.end);
    };
    let ids = outline.block_ids(text);
    match ids.iter().find(|(block_id, _)| block_id.eq_ignore_ascii_case(id)) {
        Some((_, block)) => Ok(block.start..lines::starting_at(text, block.end).end),
        None => {
            let known_ids: Vec<_> = ids.iter().take(MAX_LISTED).map(|(id, _)| format!("^{id}")).collect();
            let hint = if known_ids.is_empty() {
                "The note has no block ids.".to_owned()
            } else {
                format!("The note has: {}.", known_ids.join(", "))
            };
            Err(Error::refused(format!("Block '^{id}' not found."), hint))
        }
    }
}

/// The headings that `query` matches best. It is tried as one name, as `Parent > Child`, as `Parent#Child` and as
/// `#Name`, and the first interpretation that matches anything wins.
fn best_matches<'a>(headings: &'a [Heading], query: &str, rule: SubstringRule) -> Vec<&'a Heading> {
    let mut interpretations = vec![vec![query.trim()]];
    for separator in [" > ", "#"] {
        let names: Vec<_> = query.split(separator).map(str::trim).filter(|name| !name.is_empty()).collect();
        if names.len() > 1 {
            interpretations.push(names);
        }
    }
    if let Some(name) = query.strip_prefix('#') {
        interpretations.push(vec![name]);
    }
    for names in interpretations {
        let matches = match_path(headings, &names, rule);
        if !matches.is_empty() {
            return matches;
        }
    }
    Vec::new()
}

/// The headings that match the last name of `path` best, among those whose ancestors match the earlier names in order.
/// The path may skip ancestors.
fn match_path<'a>(headings: &'a [Heading], path: &[&str], rule: SubstringRule) -> Vec<&'a Heading> {
    let Some((name, ancestor_names)) = path.split_last() else { return Vec::new() };
    let mut matches = Vec::new();
    for heading in headings {
        // The iterator is shared, so each name is looked for above the previous name's match.
        let mut ancestors = std::iter::successors(heading.parent, |index| headings[*index].parent);
        let ancestors_match = ancestor_names
            .iter()
            .rev()
            .all(|name| ancestors.any(|index| match_quality(&headings[index], name, rule).is_some()));
        if ancestors_match && let Some(quality) = match_quality(heading, name, rule) {
            matches.push((quality, heading));
        }
    }
    let best = matches.iter().map(|(quality, _)| *quality).min();
    matches.retain(|(quality, _)| Some(*quality) == best);
    matches.into_iter().map(|(_, heading)| heading).collect()
}

/// How closely `name` matches `heading`, or `None` if it does not. `name` may start with heading marks, as in `##
/// Setup`.
fn match_quality(heading: &Heading, name: &str, rule: SubstringRule) -> Option<MatchQuality> {
    let unmarked = name.trim_start_matches('#');
    let mark_count = if unmarked.starts_with(' ') { name.len() - unmarked.len() } else { 0 };
    let name = if mark_count > 0 { unmarked.trim() } else { name };
    if heading.text == name && (mark_count == 0 || mark_count == usize::from(heading.level)) {
        return Some(MatchQuality::Exact);
    }
    let folded_name = fold_name(name);
    let source = fold_name(&heading.text);
    let plain = fold_name(&heading.plain);
    if folded_name == source || folded_name == plain {
        return Some(MatchQuality::IgnoringCase);
    }
    if rule == SubstringRule::Forbidden {
        return None;
    }
    // The plain text is preferred, since markup inside a word, as in `Un**resolved**`, would look like a word's start.
    let haystack = if plain.contains(&folded_name) { &plain } else { &source };
    if !name.is_empty() && contains_substring(haystack, &folded_name, rule) {
        return Some(MatchQuality::Substring);
    }
    // Punctuation is ignored only if `name` has none, as in a link's anchor. A name like `C++` is meant literally.
    let may_be_anchor = name.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
    // For an edit the numbers must match too, since `1.2` and `12` are equal without punctuation.
    let has_same_words = |title: &str| {
        anchor_key(title) == anchor_key(name)
            && (rule == SubstringRule::Any || numbers_in(title).eq(numbers_in(name)))
    };
    if may_be_anchor && (has_same_words(&source) || has_same_words(&plain)) {
        return Some(MatchQuality::IgnoringPunctuation);
    }
    None
}

/// Whether `substring` occurs in `heading` at a position that `rule` allows.
fn contains_substring(heading: &str, substring: &str, rule: SubstringRule) -> bool {
    heading.match_indices(substring).any(|(start, _)| {
        rule == SubstringRule::Any || has_clean_boundaries(heading, start..start + substring.len())
    })
}

/// Whether `range` of the lower-case `heading` starts at the start of a word and splits no number at either end.
fn has_clean_boundaries(heading: &str, range: Range<usize>) -> bool {
    let before = &heading[..range.start];
    let substring = &heading[range.clone()];
    let after = &heading[range.end..];

    // An apostrophe or a negating prefix does not start a new word, so `blocking` does not match `non-blocking`.
    let is_negated = ["non-", "un-"].iter().any(|prefix| before.ends_with(prefix));
    let follows_letter = before.strip_suffix(['\'', '’']).unwrap_or(before).ends_with(is_spaced_letter);
    let starts_inside_word = (follows_letter || is_negated) && substring.starts_with(is_spaced_letter);

    // `Phase I` must not match `Phase II`, and `Step 1` must not match `Step 1a`.
    let last_word = substring.rsplit(' ').next().unwrap_or(substring);
    let ends_in_roman = last_word.len() < substring.len() && last_word.chars().all(|c| "ivx".contains(c));
    let splits_numeral =
        (ends_in_roman || substring.ends_with(char::is_numeric)) && after.starts_with(is_spaced_letter);

    !starts_inside_word
        && !splits_numeral
        && !splits_number(before, &heading[range.start..])
        && !splits_number(&heading[..range.end], after)
}

/// Whether `c` is a letter, digit or combining mark of a script that separates its words with spaces.
fn is_spaced_letter(c: char) -> bool {
    // `is_unspaced` includes Korean for the purposes of search, but Korean is written with spaces.
    let is_hangul = ('\u{AC00}'..='\u{D7AF}').contains(&c);
    (c.is_alphanumeric() || is_combining_mark(c)) && (is_hangul || !is_unspaced(c))
}

/// Whether one number, such as `10` or `1.5`, runs from the end of `left` into `right`.
fn splits_number(left: &str, right: &str) -> bool {
    let joins =
        |left: &str, right: &str| left.ends_with(char::is_numeric) && right.starts_with(char::is_numeric);
    let separators = ['.', ','];
    joins(left, right.strip_prefix(separators).unwrap_or(right))
        || joins(left.strip_suffix(separators).unwrap_or(left), right)
}

/// Builds the hint that lists `candidates` with their line numbers. `headings` are all headings of the note `text`.
fn choose_heading_hint(
    text: &str,
    headings: &[Heading],
    candidates: &[&Heading],
    mismatch: HeadingMismatch,
) -> Hint {
    let mut line_counter = lines::LineCounter::new(text);
    let mut shown = Vec::new();
    for heading in candidates.iter().take(MAX_LISTED) {
        // For an absent heading all headings are listed, so the parents need not be repeated.
        let name = match heading.parent {
            Some(parent) if mismatch != HeadingMismatch::Absent => {
                format!("{} > {}", headings[parent].text, heading.text)
            }
            _ => heading.text.clone(),
        };
        shown.push((line_counter.line_at(heading.start), lines::shorten(&name, MAX_LISTED_CHARS)));
    }
    Hint::ChooseHeading { mismatch, more: candidates.len() - shown.len(), shown }
}
