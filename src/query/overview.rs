//! Which tags and properties some notes have, and how many of them have each.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::properties;
use super::table::{Cell, Paging, Table};
use super::value::Value;
use crate::error::Result;
use crate::text::fold_name;
use crate::vault::catalog::Entry;

/// Each tag of `notes`, the commonest first. A parent counts the notes of its children, as a filter does.
pub fn tags<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    is_wanted: impl Fn(&str) -> bool,
    paging: Paging,
) -> Result<Table> {
    let mut counts = HashMap::<&str, usize>::new();
    for note in notes {
        let with_parents = |tag: &'a str| tag.match_indices('/').map(move |(at, _)| &tag[..at]).chain([tag]);
        for tag in note.tags().flat_map(with_parents).filter(|tag| !tag.is_empty()).collect::<HashSet<_>>() {
            *counts.entry(tag).or_default() += 1;
        }
    }
    let rows =
        counts.into_iter().filter(|(tag, _)| is_wanted(tag)).map(|(tag, count)| (count, tag, Vec::new()));
    table(&["tag", "notes"], rows.collect(), paging)
}

/// Each property of `notes` with the types of its values, the commonest first.
pub fn properties<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    is_wanted: impl Fn(&str) -> bool,
    paging: Paging,
) -> Result<Table> {
    let mut known = HashMap::<String, (&str, usize, BTreeSet<&str>)>::new();
    for note in notes {
        let mut seen = HashSet::new();
        for property in note.properties().iter().chain(note.fields()) {
            let name = fold_name(&property.key);
            let is_first = seen.insert(name.clone());
            let (_, count, types) = known.entry(name).or_insert((&property.key, 0, BTreeSet::new()));
            *count += usize::from(is_first);
            types.extend(match properties::value_of(property, note.path()) {
                Value::Null => None,
                Value::List(items) if matches!(items.first(), Some(Value::Link(_))) => Some("list of links"),
                value => Some(value.type_name()),
            });
        }
    }
    let row = |(key, count, mut types): (&'a str, usize, BTreeSet<&str>)| {
        if types.contains("list of links") {
            types.remove("list");
        }
        (count, key, vec![Cell::text(&Vec::from_iter(types).join(", "))])
    };
    table(
        &["property", "notes", "type"],
        known.into_values().filter(|(key, ..)| is_wanted(key)).map(row).collect(),
        paging,
    )
}

/// Each of `rows` is a count, a name and its other cells.
fn table(columns: &[&str], mut rows: Vec<(usize, &str, Vec<Cell>)>, paging: Paging) -> Result<Table> {
    rows.sort_by_key(|(count, name, _)| (Reverse(*count), *name));
    let mut table = Table {
        columns: columns.iter().map(ToString::to_string).collect(),
        rows: Vec::new(),
        skipped: paging.skip,
        total: rows.len(),
    };
    for (count, name, others) in paging.of(rows, table.total)? {
        table.rows.push(
            [Cell::text(name), Cell::of(&Value::Number(count as f64))].into_iter().chain(others).collect(),
        );
    }
    Ok(table)
}
