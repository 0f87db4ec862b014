//! A note's properties as the catalog keeps them: those of the frontmatter, and Dataview's `key:: value` fields.

use std::collections::HashMap;

use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::yaml::{self, Node};
use crate::text::lines;

const MAX_KEY_BYTES: usize = 80;
/// A field in brackets must close within so many bytes.
const MAX_BRACKETED_BYTES: usize = 1000;

/// One key and its value.
#[derive(Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Property {
    /// As it was typed.
    pub key: String,
    /// What it holds.
    pub value: PropertyValue,
}

/// A value as it was typed. What type it has is worked out when it is compared.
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
    /// The text that it is, or those in its list.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Bare(text) if yaml::is_null(text) => Vec::new(),
            Self::Text(text) | Self::Bare(text) => vec![text.trim()],
            Self::List(items) => items.iter().flat_map(Self::texts).collect(),
            Self::Map(_) => Vec::new(),
        }
    }

    fn of(node: &Node, yaml: &str) -> Self {
        if let Some(target) = node.unquoted_link(yaml) {
            return Self::Text(format!("[[{target}]]"));
        }
        match &node.value {
            yaml::YamlValue::Text(text) => Self::Text(text.clone()),
            yaml::YamlValue::Bare(text) => Self::Bare(text.clone()),
            yaml::YamlValue::List(items) => {
                Self::List(items.iter().map(|item| Self::of(item, yaml)).collect())
            }
            yaml::YamlValue::Map(entries) => Self::Map(of_entries(entries, yaml)),
        }
    }

    /// Commas make a list only of links, numbers and quoted texts, since a sentence has them too.
    fn of_field(text: &str) -> Self {
        let item = |text: &str| match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => Self::Text(quoted.to_owned()),
            None => Self::Bare(text.to_owned()),
        };
        let is_item = |text: &&str| {
            let is_between = |open, close| text.len() > 1 && text.starts_with(open) && text.ends_with(close);
            is_between("[[", "]]") || is_between("\"", "\"") || text.parse::<f64>().is_ok()
        };
        let items: Vec<_> = text.split(", ").map(str::trim).collect();
        if items.len() > 1 && items.iter().all(is_item) {
            Self::List(items.into_iter().map(item).collect())
        } else {
            item(text)
        }
    }
}

/// Those of the frontmatter, in order.
pub fn in_frontmatter(text: &str, frontmatter: &Frontmatter) -> Vec<Property> {
    of_entries(&frontmatter.entries, &text[frontmatter.yaml.clone()])
}

fn of_entries(entries: &[yaml::YamlEntry], yaml: &str) -> Vec<Property> {
    entries
        .iter()
        .map(|entry| Property { key: entry.key.clone(), value: PropertyValue::of(&entry.node, yaml) })
        .collect()
}

/// The fields from `start` on. Those on a line that starts at one of `task_starts` are that task's. A repeated key
/// makes a list.
pub fn in_body(text: &str, start: usize, outline: &Outline, task_starts: &[usize]) -> Vec<Property> {
    let (mut found, mut index_of) = (Vec::<(&str, Vec<PropertyValue>)>::new(), HashMap::new());
    let mut from = start;
    while let Some(at) = memchr::memmem::find(&text.as_bytes()[from..], b"::") {
        let line = lines::around(text, from + at);
        from = line.end;
        if task_starts.binary_search(&line.start).is_ok() {
            continue;
        }
        for field in
            fields_in(line.text).into_iter().filter(|field| !outline.is_opaque(line.start + field.at))
        {
            let index = *index_of.entry(field.key).or_insert(found.len());
            if index == found.len() {
                found.push((field.key, Vec::new()));
            }
            found[index].1.push(PropertyValue::of_field(field.value));
        }
    }
    let property = |(key, mut values): (&str, Vec<_>)| Property {
        key: key.to_owned(),
        value: if values.len() == 1 { values.remove(0) } else { PropertyValue::List(values) },
    };
    found.into_iter().map(property).collect()
}

/// One `key:: value`.
pub struct Field<'a> {
    /// Without emphasis.
    pub key: &'a str,
    /// Trimmed.
    pub value: &'a str,
    /// Where its `::` is in the line.
    pub at: usize,
    /// All of it, with any brackets.
    pub whole: std::ops::Range<usize>,
}

/// The fields in brackets or parentheses in `line`, or else the one that the whole line is.
pub fn fields_in(line: &str) -> Vec<Field<'_>> {
    let mut fields = Vec::<Field>::new();
    for (at, _) in line.match_indices("::") {
        if fields.last().is_none_or(|last| last.whole.end <= at) {
            fields.extend(bracketed(line, at));
        }
    }
    if fields.is_empty() {
        fields.extend(whole_line(line));
    }
    fields
}

fn bracketed(line: &str, at: usize) -> Option<Field<'_>> {
    let near = line.ceil_char_boundary(at.saturating_sub(MAX_KEY_BYTES));
    let open = near + line[near..at].rfind(['[', '('])?;
    let (opening, closing) = if line[open..].starts_with('[') { (b'[', b']') } else { (b'(', b')') };
    let mut depth = 0;
    let length = line.as_bytes()[open..].iter().take(MAX_BRACKETED_BYTES).position(|byte| {
        depth += i32::from(*byte == opening) - i32::from(*byte == closing);
        depth == 0
    })?;
    let value = line.get(at + 2..open + length)?;
    // `(std::move)` is code, and `[[a::b]]` a link.
    let is_field = if opening == b'[' { !line[..open].ends_with('[') } else { begins_value(value) };
    let key = key_in(&line[open + 1..at]).filter(|_| is_field)?;
    Some(Field { key, value: value.trim(), at, whole: open..open + length + 1 })
}

fn whole_line(line: &str) -> Option<Field<'_>> {
    let (before, value) = line.split_once("::").filter(|(_, value)| begins_value(value))?;
    let key = key_in(before.trim_start_matches([' ', '\t', '>', '-', '+']))?;
    Some(Field { key, value: value.trim(), at: before.len(), whole: 0..line.len() })
}

/// Whether `text`, which follows `::`, is no path in code such as `std::vector`.
fn begins_value(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_alphabetic() || "_{<:*".contains(c))
}

fn key_in(text: &str) -> Option<&str> {
    let key = text.trim_matches([' ', '*', '_', '=']);
    let is_key = key.len() <= MAX_KEY_BYTES
        && key.chars().all(|c| c.is_alphanumeric() || " _-/".contains(c) || !c.is_ascii());
    (is_key && !key.is_empty()).then_some(key)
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
