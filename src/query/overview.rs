//! Counts how many notes use each tag and each property.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::properties;
use super::table::{Cell, Paging, Table};
use super::value::Value;
use crate::error::Result;
use crate::text::fold_name;
use crate::vault::catalog::Entry;

/// A tag or a property, and how many notes have it.
struct CountRow<'a> {
    name: &'a str,
    note_count: usize,
    /// The third column, which only properties have.
    extra_cell: Option<Cell>,
}

/// How the notes use one property.
struct PropertyUsage<'a> {
    /// The name as its first occurrence spells it.
    name: &'a str,
    note_count: usize,
    types: BTreeSet<&'static str>,
}

/// A table of the tags in `notes` that pass `is_wanted`, with their note counts, the most common first. A parent tag
/// counts the notes of its children, as a tag filter does.
pub fn tags<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    is_wanted: impl Fn(&str) -> bool,
    paging: Paging,
) -> Result<Table> {
    let mut note_counts = HashMap::<&str, usize>::new();
    for note in notes {
        let distinct_tags: HashSet<_> =
            note.tags().flat_map(tag_and_parents).filter(|tag| !tag.is_empty()).collect();
        for tag in distinct_tags {
            *note_counts.entry(tag).or_default() += 1;
        }
    }
    let mut rows = Vec::new();
    for (name, note_count) in note_counts {
        if is_wanted(name) {
            rows.push(CountRow { name, note_count, extra_cell: None });
        }
    }
    count_table(&["tag", "notes"], rows, paging)
}

/// For the tag `a/b/c`, yields `a`, `a/b` and `a/b/c`.
fn tag_and_parents(tag: &str) -> impl Iterator<Item = &str> {
    tag.match_indices('/').map(move |(slash, _)| &tag[..slash]).chain([tag])
}

/// A table of the properties in `notes` that pass `is_wanted`, with their note counts and value types, the most common
/// first.
pub fn properties<'a>(
    notes: impl Iterator<Item = Entry<'a>>,
    is_wanted: impl Fn(&str) -> bool,
    paging: Paging,
) -> Result<Table> {
    let mut rows = Vec::new();
    for PropertyUsage { name, note_count, mut types } in property_usage(notes).into_values() {
        if !is_wanted(name) {
            continue;
        }
        // Only the more specific of the two list types is shown.
        if types.contains("list of links") {
            types.remove("list");
        }
        let type_names: Vec<_> = types.into_iter().collect();
        rows.push(CountRow { name, note_count, extra_cell: Some(Cell::text(&type_names.join(", "))) });
    }
    count_table(&["property", "notes", "type"], rows, paging)
}

/// The usage of each property and inline field in `notes`, keyed by its case-folded name.
fn property_usage<'a>(notes: impl Iterator<Item = Entry<'a>>) -> HashMap<String, PropertyUsage<'a>> {
    let mut usage_by_name = HashMap::new();
    for note in notes {
        let mut seen_in_note = HashSet::new();
        for property in note.properties().iter().chain(note.fields()) {
            let folded_name = fold_name(&property.key);
            let initial_usage = PropertyUsage { name: &property.key, note_count: 0, types: BTreeSet::new() };
            let usage = usage_by_name.entry(folded_name.clone()).or_insert(initial_usage);
            if seen_in_note.insert(folded_name) {
                usage.note_count += 1;
            }
            let type_name = match properties::value_of(property, note.path()) {
                Value::Null => continue,
                Value::List(items) if matches!(items.first(), Some(Value::Link(_))) => "list of links",
                value => value.type_name(),
            };
            usage.types.insert(type_name);
        }
    }
    usage_by_name
}

/// Sorts `rows` by descending count and then by name, and builds the table for one page of them.
fn count_table(titles: &[&str], mut rows: Vec<CountRow>, paging: Paging) -> Result<Table> {
    rows.sort_by_key(|row| (Reverse(row.note_count), row.name));
    let mut table = Table {
        totals: Vec::new(),
        columns: titles.iter().map(ToString::to_string).collect(),
        rows: Vec::new(),
        skipped: paging.skip,
        total: rows.len(),
    };
    for row in paging.take_page(rows, table.total)? {
        let mut cells = vec![Cell::text(row.name), Cell::from_value(&Value::Number(row.note_count as f64))];
        cells.extend(row.extra_cell);
        table.rows.push(cells);
    }
    Ok(table)
}
