//! What filters and health checks know about a note.

use jiff::civil::Date;

use super::frontmatter::Frontmatter;
use super::outline::Outline;
use super::yaml::Node;
use super::{dates, is_placeholder, tags};
use crate::text::{fold_name, lines};

/// Properties that say when a note was written or last looked at.
const DATE_KEYS: [&str; 6] = ["created", "date", "updated", "modified", "last_modified", "last_verified"];

/// A note's properties in the forms that are compared.
#[derive(Debug)]
pub struct Metadata {
    /// `id`, or empty.
    pub id: String,
    /// Each value of `type`, folded.
    pub kinds: Vec<String>,
    /// Each value of `status`, folded.
    pub statuses: Vec<String>,
    /// Tags from every source.
    pub tags: Vec<String>,
    /// Other names of the note.
    pub aliases: Vec<String>,
    /// The latest of its dates.
    pub dated: Option<Date>,
    /// What could not be read: the line, and a sentence.
    pub problems: Vec<(usize, String)>,
}

/// Whether a property's folded `value` is `wanted`. A link goes by its path, its note's name and its label.
pub fn is_value(value: &str, wanted: &str) -> bool {
    fn inside(link: &str) -> Option<&str> {
        link.strip_prefix("[[")?.strip_suffix("]]")
    }
    let wanted = inside(wanted).unwrap_or(wanted);
    let Some(link) = inside(value) else { return value == wanted };
    let (path, label) = link.split_once('|').unwrap_or((link, link));
    [link, path, label, path.rsplit('/').next().unwrap_or(path)].contains(&wanted)
}

impl Metadata {
    /// The metadata of a parsed note.
    pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Self {
        let first = |key| frontmatter.texts(key).next().unwrap_or_default();
        let values = |key| {
            let Some(entry) = frontmatter.get(key) else { return Vec::new() };
            let yaml = &text[frontmatter.yaml.clone()];
            let items = if entry.node.unquoted_link(yaml).is_some() {
                std::slice::from_ref(&entry.node)
            } else {
                entry.node.items()
            };
            let value = |item: &Node| match item.unquoted_link(yaml) {
                Some(link) => Some(format!("[[{link}]]")),
                None => item.text().map(str::to_owned),
            };
            items
                .iter()
                .filter_map(value)
                .map(|value| fold_name(value.trim()))
                .filter(|value| !value.is_empty())
                .collect()
        };
        let broken = frontmatter
            .problem
            .iter()
            .map(|problem| (problem.line, format!("Frontmatter is not valid: {}", problem.cause)));
        let mut problems: Vec<_> = broken.collect();
        let mut dated = None;
        for entry in DATE_KEYS.iter().filter_map(|key| frontmatter.get(key)) {
            let Some(value) = entry.node.text().filter(|value| !value.is_empty() && !is_placeholder(value))
            else {
                continue;
            };
            match dates::parse(value) {
                Some(date) => dated = dated.max(Some(date)),
                None => problems.push((
                    lines::number_at(text, frontmatter.yaml.start + entry.key_span.start),
                    format!(
                        "`{}: {}` is not a clear date; write YYYY-MM-DD",
                        entry.key,
                        lines::shorten(&lines::one_line(value), 40)
                    ),
                )),
            }
        }
        Self {
            id: first("id").to_owned(),
            kinds: values("type"),
            statuses: values("status"),
            tags: tags::of(text, frontmatter, outline),
            aliases: ["aliases", "alias", "title"]
                .iter()
                .flat_map(|key| frontmatter.texts(key))
                .map(str::to_owned)
                .collect(),
            dated,
            problems,
        }
    }
}
