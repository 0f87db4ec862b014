//! Whether a merge that went through line by line still means what each side meant. In doubt, it does not.

use std::collections::{HashMap, HashSet};

use super::line_context;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{Node, YamlEntry, YamlValue};
use crate::text::lines;

/// How alike two headings or list items must be for one to count as the other, reworded or ticked.
const SAME_ITEM: f64 = 0.6;

/// Whether `merged` has the structure that `base` and the two sides call for.
pub fn is_sound([base, first, second]: [&str; 3], merged: &str) -> bool {
    has_each_sides_properties([base, first, second], merged) && keeps_parents([base, first, second], merged)
}

fn has_each_sides_properties(texts: [&str; 3], merged: &str) -> bool {
    let ([base, first, second], merged) = (texts.map(Frontmatter::of), Frontmatter::of(merged));
    if first.problem.is_some() || second.problem.is_some() {
        return true;
    }
    merged.problem.is_none() && are_merged([&base.entries, &first.entries, &second.entries], &merged.entries)
}

/// Whether each key has the value of the side that changed it.
fn are_merged(sides: [&[YamlEntry]; 3], merged: &[YamlEntry]) -> bool {
    let [base, first, second] = sides.map(by_key);
    let merged = by_key(merged);
    first.keys().chain(second.keys()).chain(merged.keys()).all(|key| {
        let [base, first, second, merged] =
            [&base, &first, &second, &merged].map(|all| all.get(key).copied());
        if first == base || first == second {
            return merged == second;
        }
        if second == base {
            return merged == first;
        }
        let (Some(first), Some(second), Some(merged)) = (first, second, merged) else { return false };
        match (&first.value, &second.value, &merged.value) {
            (YamlValue::List(first), YamlValue::List(second), YamlValue::List(merged)) => {
                merged.iter().all(|item| first.contains(item) || second.contains(item))
            }
            (YamlValue::Map(first), YamlValue::Map(second), YamlValue::Map(merged)) => {
                let base = if let Some(Node { value: YamlValue::Map(base), .. }) = base {
                    base.as_slice()
                } else {
                    &[]
                };
                are_merged([base, first, second], merged)
            }
            // Two edits to different lines of one long text.
            (YamlValue::Text(_), YamlValue::Text(_), YamlValue::Text(merged)) => merged.contains('\n'),
            _ => false,
        }
    })
}

fn by_key(entries: &[YamlEntry]) -> HashMap<&str, &Node> {
    entries.iter().map(|entry| (entry.key.as_str(), &entry.node)).collect()
}

/// Whether no line has come to stand under another heading or item, as when one side removed the
/// parent that the other added a child to.
fn keeps_parents([base, first, second]: [&str; 3], merged: &str) -> bool {
    let old_lines: HashSet<_> = lines::of(base).map(|line| line.text.trim()).chain([""]).collect();
    let old_children: HashSet<_> = with_parents(base).into_iter().map(|(line, _)| line).collect();
    let known: HashSet<_> = with_parents(first).into_iter().chain(with_parents(second)).collect();
    let (mut parents, mut children) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (line, parent) in &known {
        parents.entry(*line).or_default().push(*parent);
        children.entry(*parent).or_default().push(*line);
    }
    // A new parent may be the old one reworded. Then it is much like that, or has its children, or has none.
    let is_reworded = |line: &str, parent: &str| {
        let has_same_children = children
            .get(parent)
            .map_or(parent.starts_with('#'), |own| own.iter().any(|child| old_children.contains(child)));
        has_same_children || parents.get(line).is_some_and(|own| own.iter().any(|own| are_alike(own, parent)))
    };
    let mut moved = with_parents(merged).into_iter().filter(|pair| !known.contains(pair));
    moved.all(|(line, parent)| !old_lines.contains(parent) && is_reworded(line, parent))
}

fn are_alike(one: &str, other: &str) -> bool {
    let (one, other) = (wording(one), wording(other));
    !one.is_empty() && (other.starts_with(one) || strsim::sorensen_dice(one, other) >= SAME_ITEM)
}

/// A line without its list mark, its checkbox or its heading's marks.
fn wording(line: &str) -> &str {
    let words = line.trim_start_matches(['-', '*', '+', '#', '>', ' ']);
    let after_checkbox = words.strip_prefix('[').and_then(|rest| rest.get(1..)?.strip_prefix("] "));
    after_checkbox.unwrap_or(words)
}

/// Each line of the body with the line that it stands under, which is empty at the top.
fn with_parents(text: &str) -> Vec<(&str, &str)> {
    let body = &text[Frontmatter::of(text).body_start..];
    let all: Vec<_> = lines::of(body).map(|line| line.text.trim()).collect();
    let pairs = all
        .iter()
        .zip(line_context::of(body))
        .map(|(line, own)| (*line, own.parent.map_or("", |parent| all[parent])));
    pairs.filter(|(line, _)| !line.is_empty()).collect()
}
