//! Checks that a textually clean merge preserved each side's meaning: its properties and its nesting. A doubtful merge
//! fails the check.

use std::collections::{HashMap, HashSet};

use super::line_context;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{Node, YamlEntry, YamlValue};
use crate::text::lines;

/// The similarity at which a heading or list item counts as a reworded or ticked form of another.
const MIN_REWORDING_SIMILARITY: f64 = 0.6;

/// Whether `merged` keeps both sides' properties and the nesting of their lines. `versions` are the texts that were
/// merged: the base, the first side and the second side.
pub fn is_sound(versions: [&str; 3], merged: &str) -> bool {
    keeps_properties(versions, merged) && keeps_parents(versions, merged)
}

/// Whether the frontmatter of `merged` is valid and has each side's changes to `base`. True if a side's own frontmatter
/// is invalid, since nothing can be compared then.
fn keeps_properties([base, first, second]: [&str; 3], merged: &str) -> bool {
    let base = Frontmatter::parse(base);
    let first = Frontmatter::parse(first);
    let second = Frontmatter::parse(second);
    let merged = Frontmatter::parse(merged);
    if first.problem.is_some() || second.problem.is_some() {
        return true;
    }
    merged.problem.is_none()
        && is_map_merged([&base.entries, &first.entries, &second.entries], &merged.entries)
}

/// Whether every key in the YAML map `merged` has the value of the side that changed it from `base`, or a valid
/// combination if both sides did.
fn is_map_merged([base, first, second]: [&[YamlEntry]; 3], merged: &[YamlEntry]) -> bool {
    let base = nodes_by_key(base);
    let first = nodes_by_key(first);
    let second = nodes_by_key(second);
    let merged = nodes_by_key(merged);
    let mut keys = first.keys().chain(second.keys()).chain(merged.keys());
    keys.all(|key| {
        let versions = [base.get(key).copied(), first.get(key).copied(), second.get(key).copied()];
        is_value_merged(versions, merged.get(key).copied())
    })
}

/// Whether `merged` is a valid three-way merge of one key's values. `None` stands for a missing key.
fn is_value_merged([base, first, second]: [Option<&Node>; 3], merged: Option<&Node>) -> bool {
    if first == base || first == second {
        return merged == second;
    }
    if second == base {
        return merged == first;
    }
    // Both sides changed the value, in different ways.
    let (Some(first), Some(second), Some(merged)) = (first, second, merged) else { return false };
    match (&first.value, &second.value, &merged.value) {
        (YamlValue::List(first), YamlValue::List(second), YamlValue::List(merged)) => {
            // Either side may have removed items, so it is only checked that the merge has invented none.
            merged.iter().all(|item| first.contains(item) || second.contains(item))
        }
        (YamlValue::Map(first), YamlValue::Map(second), YamlValue::Map(merged)) => {
            let base = match base {
                Some(Node { value: YamlValue::Map(entries), .. }) => entries.as_slice(),
                _ => &[],
            };
            is_map_merged([base, first, second], merged)
        }
        // The line merge was clean, so for a multi-line text the sides have edited different lines.
        (YamlValue::Text(_), YamlValue::Text(_), YamlValue::Text(merged)) => merged.contains('\n'),
        _ => false,
    }
}

fn nodes_by_key(entries: &[YamlEntry]) -> HashMap<&str, &Node> {
    entries.iter().map(|entry| (entry.key.as_str(), &entry.node)).collect()
}

/// Whether every line of `merged` has the same parent, such as a heading or a list item, as on one of the sides, or a
/// rewording of that parent. This is false when one side removed a parent and the other added a child to it.
fn keeps_parents([base, first, second]: [&str; 3], merged: &str) -> bool {
    // The empty string is the parent of top-level lines, so it counts as a line of the base.
    let base_lines: HashSet<_> = lines::of(base).map(|line| line.text.trim()).chain([""]).collect();
    let base_children: HashSet<_> = lines_with_parents(base).into_iter().map(|(line, _)| line).collect();
    let side_pairs: HashSet<_> =
        lines_with_parents(first).into_iter().chain(lines_with_parents(second)).collect();
    let mut parents_of = HashMap::<_, Vec<_>>::new();
    let mut children_of = HashMap::<_, Vec<_>>::new();
    for (line, parent) in &side_pairs {
        parents_of.entry(*line).or_default().push(*parent);
        children_of.entry(*parent).or_default().push(*line);
    }
    for (line, parent) in lines_with_parents(merged) {
        if side_pairs.contains(&(line, parent)) {
            continue;
        }
        // Neither side has the line under this parent. A parent from the base is no rewording, so the line has moved.
        if base_lines.contains(parent) {
            return false;
        }
        // The parent is new. It counts as a rewording of the old parent if a side has a line of the base under it, if
        // it is a heading with no children on either side, or if it resembles the line's parent on a side.
        let replaces_old_parent = match children_of.get(parent) {
            Some(children) => children.iter().any(|child| base_children.contains(child)),
            None => parent.starts_with('#'),
        };
        let old_parents = parents_of.get(line).map_or(&[][..], Vec::as_slice);
        if !replaces_old_parent && !old_parents.iter().any(|old_parent| is_rewording(old_parent, parent)) {
            return false;
        }
    }
    true
}

/// Whether the line `new` extends or closely resembles the line `old`, ignoring their marks and checkboxes.
fn is_rewording(old: &str, new: &str) -> bool {
    let old = strip_line_marks(old);
    let new = strip_line_marks(new);
    !old.is_empty() && (new.starts_with(old) || strsim::sorensen_dice(old, new) >= MIN_REWORDING_SIMILARITY)
}

/// `line` without its list, quote or heading marks and its checkbox.
fn strip_line_marks(line: &str) -> &str {
    let words = line.trim_start_matches(['-', '*', '+', '#', '>', ' ']);
    let after_checkbox = words.strip_prefix('[').and_then(|rest| rest.get(1..)?.strip_prefix("] "));
    after_checkbox.unwrap_or(words)
}

/// Each non-blank line of the note's body, paired with the line that it is nested under. Both are trimmed, and the
/// parent of a top-level line is the empty string.
fn lines_with_parents(text: &str) -> Vec<(&str, &str)> {
    let body = &text[Frontmatter::parse(text).body_start..];
    let body_lines: Vec<_> = lines::of(body).map(|line| line.text.trim()).collect();
    let mut pairs = Vec::new();
    for (line, context) in body_lines.iter().zip(line_context::line_contexts(body)) {
        if !line.is_empty() {
            pairs.push((*line, context.parent.map_or("", |parent| body_lines[parent])));
        }
    }
    pairs
}
