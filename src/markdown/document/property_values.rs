//! Extracts a note's properties as the catalog stores them: the frontmatter's, and Dataview's `key:: value` fields.

use std::collections::HashMap;

use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::inline_fields::fields_in;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::yaml::{self, Node};
use crate::text::lines;

/// One key and its value.
#[derive(Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Property {
    /// The key as it was typed.
    pub key: String,
    /// The key's value.
    pub value: PropertyValue,
}

/// A value as it was typed. Its type is inferred only when it is compared.
#[derive(Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(serialize_bounds(__S: rkyv::ser::Writer + rkyv::ser::Allocator, __S::Error: rkyv::rancor::Source))]
#[rkyv(deserialize_bounds(__D::Error: rkyv::rancor::Source))]
#[rkyv(bytecheck(bounds(__C: rkyv::validation::ArchiveContext, __C::Error: rkyv::rancor::Source)))]
pub enum PropertyValue {
    /// Text, which may spell a link or a date.
    Text(String),
    /// Text without quotes, which may also spell a number, a boolean or nothing.
    Bare(String),
    /// A list.
    List(#[rkyv(omit_bounds)] Vec<PropertyValue>),
    /// Nested properties.
    Map(#[rkyv(omit_bounds)] Vec<Property>),
}

impl PropertyValue {
    /// The trimmed text of this scalar, or of each scalar in this list at any depth. Nulls and maps give nothing.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Bare(text) if yaml::is_null(text) => Vec::new(),
            Self::Text(text) | Self::Bare(text) => vec![text.trim()],
            Self::List(items) => items.iter().flat_map(Self::texts).collect(),
            Self::Map(_) => Vec::new(),
        }
    }

    /// Converts a `node` that was parsed from the source `yaml`. An unquoted `[[link]]` becomes text.
    fn from_yaml(node: &Node, yaml: &str) -> Self {
        if let Some(target) = node.unquoted_link(yaml) {
            return Self::Text(format!("[[{target}]]"));
        }
        match &node.value {
            yaml::YamlValue::Text(text) => Self::Text(text.clone()),
            yaml::YamlValue::Bare(text) => Self::Bare(text.clone()),
            yaml::YamlValue::List(items) => {
                Self::List(items.iter().map(|item| Self::from_yaml(item, yaml)).collect())
            }
            yaml::YamlValue::Map(entries) => Self::Map(properties_from_entries(entries, yaml)),
        }
    }

    /// Parses the value of a Dataview field. Commas make a list only if every item is a link, a number or quoted text,
    /// since a sentence has commas too.
    fn from_field_text(text: &str) -> Self {
        let parse_item = |text: &str| match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => Self::Text(quoted.to_owned()),
            None => Self::Bare(text.to_owned()),
        };
        let is_list_item = |text: &&str| {
            let is_between = |open, close| text.len() > 1 && text.starts_with(open) && text.ends_with(close);
            is_between("[[", "]]") || is_between("\"", "\"") || text.parse::<f64>().is_ok()
        };
        let items: Vec<_> = text.split(", ").map(str::trim).collect();
        if items.len() > 1 && items.iter().all(is_list_item) {
            Self::List(items.into_iter().map(parse_item).collect())
        } else {
            parse_item(text)
        }
    }
}

/// The properties in the frontmatter of the note `text`, in order.
pub fn in_frontmatter(text: &str, frontmatter: &Frontmatter) -> Vec<Property> {
    properties_from_entries(&frontmatter.entries, &text[frontmatter.yaml.clone()])
}

/// Converts `entries` that were parsed from the source `yaml`.
fn properties_from_entries(entries: &[yaml::YamlEntry], yaml: &str) -> Vec<Property> {
    entries
        .iter()
        .map(|entry| Property { key: entry.key.clone(), value: PropertyValue::from_yaml(&entry.node, yaml) })
        .collect()
}

/// The Dataview fields in `text` from the offset `start` on, in order of first appearance. A repeated key becomes a
/// list. Lines that start at one of the sorted `task_starts` are skipped, since their fields belong to the task.
pub fn in_body(text: &str, start: usize, outline: &Outline, task_starts: &[usize]) -> Vec<Property> {
    let mut values_by_key = Vec::<(&str, Vec<PropertyValue>)>::new();
    let mut index_by_key = HashMap::new();
    let mut search_start = start;
    while let Some(distance) = memchr::memmem::find(&text.as_bytes()[search_start..], b"::") {
        let line = lines::around(text, search_start + distance);
        search_start = line.end;
        if task_starts.binary_search(&line.start).is_ok() {
            continue;
        }
        for field in fields_in(line.text) {
            if outline.is_opaque(line.start + field.at) {
                continue;
            }
            let index = *index_by_key.entry(field.key).or_insert_with(|| {
                values_by_key.push((field.key, Vec::new()));
                values_by_key.len() - 1
            });
            let (_, values) = &mut values_by_key[index];
            values.push(PropertyValue::from_field_text(field.value));
        }
    }
    let to_property = |(key, mut values): (&str, Vec<_>)| Property {
        key: key.to_owned(),
        value: if values.len() == 1 { values.remove(0) } else { PropertyValue::List(values) },
    };
    values_by_key.into_iter().map(to_property).collect()
}

#[cfg(test)]
mod tests {
    use crate::markdown::document::Document;

    #[test]
    fn fields_are_found_in_their_three_forms_and_not_in_code() {
        let text = "**Mood**:: good, mostly\n- by:: [[A]], [[B]]\nRan [km:: 5] and (km:: [[6]]).\n\n\
                    std::vector (a::b) `[c:: 1]` [[d::e]]\n- [ ] Pay [due:: 2026-01-01]\n```\nf:: 1\n```\n";
        let fields = Document::parse(text).fields;
        let found: Vec<_> = fields.iter().map(|field| (field.key.as_str(), field.value.texts())).collect();
        assert_eq!(
            found,
            [("Mood", vec!["good, mostly"]), ("by", vec!["[[A]]", "[[B]]"]), ("km", vec!["5", "[[6]]"])]
        );
    }
}
