//! Whether a merge that went through line by line still means what each side meant. In doubt, it does not.

use std::collections::{HashMap, HashSet};

use super::frontmatter::Frontmatter;
use super::lines;
use super::yaml::{Entry, Node, Value};

/// How alike two list items must be for one to count as the other, reworded or ticked.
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
fn are_merged(sides: [&[Entry]; 3], merged: &[Entry]) -> bool {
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
            (Value::List(first), Value::List(second), Value::List(merged)) => {
                merged.iter().all(|item| first.contains(item) || second.contains(item))
            }
            (Value::Map(first), Value::Map(second), Value::Map(merged)) => {
                let base =
                    if let Some(Node { value: Value::Map(base), .. }) = base { base.as_slice() } else { &[] };
                are_merged([base, first, second], merged)
            }
            // Two edits to different lines of one long text.
            (Value::Text(_), Value::Text(_), Value::Text(merged)) => merged.contains('\n'),
            _ => false,
        }
    })
}

fn by_key(entries: &[Entry]) -> HashMap<&str, &Node> {
    entries.iter().map(|entry| (entry.key.as_str(), &entry.node)).collect()
}

/// Whether no line has come to stand under another heading or item, as when one side removed the
/// parent that the other added a child to.
fn keeps_parents([base, first, second]: [&str; 3], merged: &str) -> bool {
    let old_lines: HashSet<_> = lines::of(base).map(|line| line.text.trim()).chain([""]).collect();
    let known: HashSet<_> = with_parents(first).into_iter().chain(with_parents(second)).collect();
    let mut parents = HashMap::<_, Vec<_>>::new();
    for (line, parent) in &known {
        parents.entry(*line).or_default().push(*parent);
    }
    with_parents(merged).into_iter().filter(|pair| !known.contains(pair)).all(|(line, parent)| {
        let is_reworded =
            |own: &&str| strsim::sorensen_dice(own, parent) >= SAME_ITEM || own.get(5..) == parent.get(5..);
        // A new heading may have been renamed or put in above; a new item must be the old one reworded.
        !old_lines.contains(parent)
            && (parent.starts_with('#') || parents.get(line).is_some_and(|own| own.iter().any(is_reworded)))
    })
}

/// Each line of the body with the less indented line that it stands under, or else its heading.
fn with_parents(text: &str) -> Vec<(&str, &str)> {
    let (mut pairs, mut heading, mut above) = (Vec::new(), "", Vec::<(usize, &str)>::new());
    for line in lines::of(&text[Frontmatter::of(text).body_start..]) {
        let (words, indent) = (line.text.trim(), line.text.len() - line.text.trim_start().len());
        if words.is_empty() {
            continue;
        }
        while above.pop_if(|(own, _)| *own >= indent).is_some() {}
        if line.text.starts_with('#') && line.text.trim_start_matches('#').starts_with(' ') {
            heading = words;
        } else {
            pairs.push((words, above.last().map_or(heading, |(_, parent)| parent)));
            above.push((indent, words));
        }
    }
    pairs
}
