//! Finds the heading, or the block, that a caller names.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::links::anchor_key;
use super::outline::{Heading, Outline};
use crate::error::{Error, HeadingMismatch, Hint, Result};
use crate::text::{fold_name, is_unspaced, lines, numbers_in};

const MAX_LISTED: usize = 60;

/// How closely a name matches a heading, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    Exact,
    ApartFromCase,
    Piece,
    ApartFromPunctuation,
}

/// Which pieces of a heading name it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pieces {
    /// Any, since reading the wrong part costs nothing.
    Any,
    /// Those that begin where a word does and split no number.
    FromWordStarts,
    /// None: only all of it.
    None,
}

/// The heading that a change names. `Resolved` is not `Unresolved`, nor `Step 1` `Step 10`.
pub fn find_to_change<'a>(text: &str, outline: &'a Outline, wanted: &str) -> Result<&'a Heading> {
    find(text, outline, wanted, Pieces::FromWordStarts)
}

/// The heading that `wanted` names in full, for a change that removes it.
pub fn find_whole<'a>(text: &str, outline: &'a Outline, wanted: &str) -> Result<&'a Heading> {
    find(text, outline, wanted, Pieces::None)
}

/// The heading that `wanted` names: by its source text, by a unique piece of it, or as `Parent > Child`.
fn find<'a>(text: &str, outline: &'a Outline, wanted: &str, pieces: Pieces) -> Result<&'a Heading> {
    let all = &outline.headings;
    let mut matches = best_matches(all, wanted, pieces);
    if matches.is_empty()
        && let Some(Ok(line)) = wanted.strip_prefix('L').map(str::parse::<usize>)
    {
        let mut numbering = lines::LineCounter::of(text);
        matches = all.iter().filter(|heading| numbering.at(heading.start) == line).collect();
    }
    match matches.as_slice() {
        [heading] => Ok(heading),
        [] if all.is_empty() => Err(Error::refused(
            format!("Heading '{wanted}' not found: the note has no headings."),
            Hint::OmitHeading,
        )),
        [] if let near @ [_, ..] = best_matches(all, wanted, Pieces::Any).as_slice() => {
            let part = if pieces == Pieces::None { "part of" } else { "part of a word or a number in" };
            Err(Error::refused(
                format!("Heading '{wanted}' not found: it is only {part} other headings."),
                choose_among(text, all, near, HeadingMismatch::InsideWord),
            ))
        }
        [] => Err(Error::refused(
            format!("Heading '{wanted}' not found."),
            choose_among(text, all, &Vec::from_iter(all), HeadingMismatch::Absent),
        )),
        _ => Err(Error::refused(
            format!("Ambiguous: {} headings match '{wanted}'.", matches.len()),
            choose_among(text, all, &matches, HeadingMismatch::Ambiguous),
        )),
    }
}

/// The text under a heading, with the heading, or the block that `^id` names.
pub fn part(text: &str, outline: &Outline, wanted: &str) -> Result<Range<usize>> {
    let Some(id) = wanted.trim_start_matches('#').strip_prefix('^') else {
        return find(text, outline, wanted, Pieces::Any).map(|heading| heading.start..heading.body.end);
    };
    let ids = outline.block_ids(text);
    match ids.iter().find(|(known, _)| known.eq_ignore_ascii_case(id)) {
        Some((_, block)) => Ok(block.start..lines::starting_at(text, block.end).end),
        None => {
            let known: Vec<_> = ids.iter().take(MAX_LISTED).map(|(id, _)| format!("^{id}")).collect();
            let hint = if known.is_empty() {
                "The note has no block ids.".to_owned()
            } else {
                format!("The note has: {}.", known.join(", "))
            };
            Err(Error::refused(format!("Block '^{id}' not found."), hint))
        }
    }
}

/// The matches of the first way of reading `wanted` that has any: as one name, as `Parent > Child`,
/// as `Parent#Child`, or as `#Name`.
fn best_matches<'a>(all: &'a [Heading], wanted: &str, pieces: Pieces) -> Vec<&'a Heading> {
    let mut readings = vec![vec![wanted.trim()]];
    for separator in [" > ", "#"] {
        let names: Vec<_> = wanted.split(separator).map(str::trim).filter(|name| !name.is_empty()).collect();
        if names.len() > 1 {
            readings.push(names);
        }
    }
    if let Some(name) = wanted.strip_prefix('#') {
        readings.push(vec![name]);
    }
    for names in readings {
        let matches = matching(all, &names, pieces);
        if !matches.is_empty() {
            return matches;
        }
    }
    Vec::new()
}

/// The headings that the last of `names` matches best, under ancestors that the others match.
fn matching<'a>(all: &'a [Heading], names: &[&str], pieces: Pieces) -> Vec<&'a Heading> {
    let Some((name, ancestors)) = names.split_last() else { return Vec::new() };
    let mut matches = Vec::new();
    for heading in all {
        let mut above = std::iter::successors(heading.parent, |index| all[*index].parent);
        let is_under_ancestors = ancestors
            .iter()
            .rev()
            .all(|name| above.any(|index| closeness(&all[index], name, pieces).is_some()));
        if is_under_ancestors && let Some(closeness) = closeness(heading, name, pieces) {
            matches.push((closeness, heading));
        }
    }
    let best = matches.iter().map(|(closeness, _)| *closeness).min();
    matches
        .into_iter()
        .filter(|(closeness, _)| Some(*closeness) == best)
        .map(|(_, heading)| heading)
        .collect()
}

/// `name` may start with the heading's marks, as in `## Setup`.
fn closeness(heading: &Heading, name: &str, pieces: Pieces) -> Option<Closeness> {
    let unmarked = name.trim_start_matches('#');
    let marks = if unmarked.starts_with(' ') { name.len() - unmarked.len() } else { 0 };
    let name = if marks > 0 { unmarked.trim() } else { name };
    if heading.text == name && (marks == 0 || marks == usize::from(heading.level)) {
        return Some(Closeness::Exact);
    }
    let (folded, source, plain) = (fold_name(name), fold_name(&heading.text), fold_name(&heading.plain));
    if folded == source || folded == plain {
        return Some(Closeness::ApartFromCase);
    }
    if pieces == Pieces::None {
        return None;
    }
    // Markup inside a word, as in `Un**resolved**`, begins no word for a reader.
    let searched = if plain.contains(&folded) { &plain } else { &source };
    if !name.is_empty() && has_piece(searched, &folded, pieces) {
        return Some(Closeness::Piece);
    }
    // A link's anchor has lost the heading's punctuation. A name that has its own, like `C++`, means it.
    let may_be_anchor = name.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
    let has_same_words = |own: &str| {
        anchor_key(own) == anchor_key(name) && (pieces == Pieces::Any || numbers_in(own).eq(numbers_in(name)))
    };
    (may_be_anchor && (has_same_words(&source) || has_same_words(&plain)))
        .then_some(Closeness::ApartFromPunctuation)
}

fn has_piece(heading: &str, piece: &str, pieces: Pieces) -> bool {
    let is_clean_cut = |(start, _): (usize, &str)| {
        let (before, after) = (&heading[..start], &heading[start + piece.len()..]);
        let is_negated = ["non-", "un-"].iter().any(|prefix| before.ends_with(prefix));
        let follows_letter = before.strip_suffix(['\'', '’']).unwrap_or(before).ends_with(is_spaced_letter);
        let is_inside_word = (follows_letter || is_negated) && piece.starts_with(is_spaced_letter);
        // `Phase I` is not `Phase II`, nor `Step 1` `Step 1a`.
        let last_word = piece.rsplit(' ').next().unwrap_or(piece);
        let is_roman = last_word.len() < piece.len() && last_word.chars().all(|c| "ivx".contains(c));
        let splits_numeral =
            (is_roman || piece.ends_with(char::is_numeric)) && after.starts_with(is_spaced_letter);
        !is_inside_word
            && !splits_numeral
            && !splits_number(before, &heading[start..])
            && !splits_number(&heading[..start + piece.len()], after)
    };
    heading.match_indices(piece).any(|found| pieces == Pieces::Any || is_clean_cut(found))
}

/// A letter or digit of a script that shows where its words begin.
fn is_spaced_letter(c: char) -> bool {
    // Korean is searched without its spaces, but it has them.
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

fn choose_among(text: &str, all: &[Heading], candidates: &[&Heading], miss: HeadingMismatch) -> Hint {
    let mut numbering = lines::LineCounter::of(text);
    let mut shown = Vec::new();
    for heading in candidates.iter().take(MAX_LISTED) {
        // A list of all the headings shows each parent anyway.
        let name = match heading.parent {
            Some(parent) if miss != HeadingMismatch::Absent => {
                format!("{} > {}", all[parent].text, heading.text)
            }
            _ => heading.text.clone(),
        };
        shown.push((numbering.at(heading.start), lines::shorten(&name, 120)));
    }
    Hint::ChooseHeading { miss, more: candidates.len() - shown.len(), shown }
}
