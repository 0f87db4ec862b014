//! Replaces every match of a text in one note or base, apart from those in the targets of links.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::bases::edit_literals;
use super::patch::all_matches;
use super::references::names_a_file;
use crate::markdown::parse::embeds::base_blocks;
use crate::markdown::parse::links;
use crate::markdown::parse::outline::Syntax;
use crate::secrets;
use crate::text::lines;

/// A text that has one of these spells out a link, so its matches are meant to change the link.
const LINK_SYNTAX: [&str; 4] = ["[[", "]]", "](", "://"];

/// A longer replacement is prose, and no value that a base compares.
const MAX_LITERAL_BYTES: usize = 1000;

/// A note after a replacement.
pub struct Replaced {
    /// The note's new text.
    pub text: String,
    /// How many matches were replaced.
    pub count: usize,
    /// How many matches were left because they are in a link's target.
    pub kept_in_links: usize,
}

/// Replaces each exact match of `find` in the note `text`, apart from those in link targets and in `base` code blocks.
/// `None` if the result would have more than `max_bytes`.
pub fn replace_in_note(text: &str, find: &str, replacement: &str, max_bytes: usize) -> Option<Replaced> {
    let replacement = lines::with_ending(replacement, lines::dominant_ending(text));
    let mut matches = all_matches(text, find);
    let mut kept_in_links = 0;
    if !matches.is_empty() && !spells_link(find) && !is_key(find) {
        let syntax = Syntax::parse(text);
        let blocks: Vec<_> = base_blocks(text, &syntax.outline).map(|(_, yaml)| yaml).collect();
        matches.retain(|found| !overlaps_any(&blocks, found));
        let targets = link_targets(text, &syntax);
        kept_in_links = matches.extract_if(.., |found| overlaps_any(&targets, found)).count();
    }
    let count = matches.len();
    let removed_bytes: usize = matches.iter().map(Range::len).sum();
    let new_length = (text.len() - removed_bytes).saturating_add(count.saturating_mul(replacement.len()));
    if new_length > max_bytes {
        return None;
    }
    let edits = matches.into_iter().map(|range| (range, replacement.as_str())).collect();
    Some(Replaced { text: lines::splice_all(text, edits), count, kept_in_links })
}

/// Replaces `find` in the string literals of a base's `expression` that are compared with the notes' values.
/// Any other literal stays, such as a duration or the name of a file.
pub fn replace_in_expression(expression: &str, find: &str, replacement: &str) -> String {
    static BEFORE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:=\s*|\b(?:contains\w*|includes|startsWith|endsWith|hasTag)\([^()]*)$")
            .expect("a valid pattern")
    });
    // A literal cannot hold a line break, and a backslash would start an escape.
    if spells_link(find) || replacement.contains(['\n', '\r', '\\']) || replacement.len() > MAX_LITERAL_BYTES
    {
        return expression.to_owned();
    }
    edit_literals(expression, |before, literal| {
        let is_value = BEFORE_VALUE.is_match(before) && !names_a_file(before, literal);
        if is_value { Some(literal.replace(find, replacement)) } else { None }
    })
}

/// Whether `find` holds a key, which must be replaced wherever it is.
pub fn is_key(find: &str) -> bool {
    !secrets::find(find).is_empty()
}

fn spells_link(find: &str) -> bool {
    LINK_SYNTAX.iter().any(|syntax| find.contains(syntax))
}

/// The sorted ranges of the link targets in the note `text`, including web addresses outside code.
fn link_targets(text: &str, Syntax { frontmatter, outline }: &Syntax) -> Vec<Range<usize>> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\b[a-z]{2,12}://[^\s<>"'()\[\]|]+"#).expect("a valid pattern"));
    let mut targets: Vec<_> =
        links::find_all(text, frontmatter, outline).into_iter().map(|link| link.span).collect();
    let addresses = ADDRESS.find_iter(text).filter(|address| !outline.is_opaque(address.start()));
    targets.extend(addresses.map(|address| address.range()));
    targets.retain(|target| !target.is_empty());
    targets.sort_by_key(|target| target.end);
    targets
}

/// Whether `range` overlaps one of the sorted, disjoint `ranges`.
fn overlaps_any(ranges: &[Range<usize>], range: &Range<usize>) -> bool {
    let first_ending_later = ranges.partition_point(|other| other.end <= range.start);
    ranges.get(first_ending_later).is_some_and(|other| other.start < range.end)
}
