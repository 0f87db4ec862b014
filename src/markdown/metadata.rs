//! What filters and health checks know about a note.

use super::frontmatter::Frontmatter;
use super::lesson_format::Lesson;
use super::outline::Outline;
use super::yaml::Entry;
use super::{dates, is_placeholder, tags};
use crate::text::{fold_name, lines};

/// Properties that say when a note was written or last looked at.
const DATE_KEYS: [&str; 6] = ["created", "date", "updated", "modified", "last_modified", "last_verified"];

/// A note's properties in the forms that are compared.
#[derive(Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Metadata {
    /// `id`, or empty.
    pub id: String,
    /// Each value of `type`, folded.
    pub kinds: Vec<String>,
    /// Each value of `status`, folded.
    pub statuses: Vec<String>,
    /// Tags from every source.
    pub tags: Vec<String>,
    /// Its tags that stand in no lesson, and so hold for every one.
    pub shared_tags: Vec<String>,
    /// Other names of the note.
    pub aliases: Vec<String>,
    /// The latest of its dates, as year, month and day.
    pub dated: Option<(i16, i8, i8)>,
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
    pub fn of(text: &str, frontmatter: &Frontmatter, outline: &Outline, lessons: &[Lesson]) -> Self {
        let (tags, shared_tags) = all_and_shared_tags(text, frontmatter, outline, lessons);
        let aliases = ["aliases", "alias", "title"].iter().flat_map(|key| frontmatter.texts(key));
        let mut metadata = Self {
            id: frontmatter.texts("id").next().unwrap_or_default().to_owned(),
            kinds: folded_values(text, frontmatter, "type"),
            statuses: folded_values(text, frontmatter, "status"),
            tags,
            shared_tags,
            aliases: aliases.map(str::to_owned).collect(),
            dated: None,
            problems: Vec::new(),
        };
        if let Some(problem) = &frontmatter.problem {
            metadata.problems.push((problem.line, format!("Frontmatter is not valid: {}", problem.cause)));
        }
        metadata.read_dates(text, frontmatter);
        metadata
    }

    fn read_dates(&mut self, text: &str, frontmatter: &Frontmatter) {
        for entry in DATE_KEYS.iter().filter_map(|key| frontmatter.get(key)) {
            let value = entry.node.text().unwrap_or_default();
            if value.is_empty() || is_placeholder(value) {
                continue;
            }
            if let Some(date) = dates::parse(value) {
                self.dated = self.dated.max(Some((date.year(), date.month(), date.day())));
            } else {
                let line = lines::number_at(text, frontmatter.yaml.start + entry.key_span.start);
                let value = lines::shorten(&lines::one_line(value), 40);
                self.problems
                    .push((line, format!("`{}: {value}` is not a clear date; write YYYY-MM-DD", entry.key)));
            }
        }
    }
}

fn all_and_shared_tags(
    text: &str,
    frontmatter: &Frontmatter,
    outline: &Outline,
    lessons: &[Lesson],
) -> (Vec<String>, Vec<String>) {
    let mut all = tags::in_properties(text, frontmatter);
    let mut shared = all.clone();
    tags::in_body(text, frontmatter.body_start, outline, |at, tag| {
        let next = lessons.partition_point(|lesson| lesson.range.end <= at);
        if lessons.get(next).is_none_or(|lesson| at < lesson.range.start) {
            shared.insert(tag.clone());
        }
        all.insert(tag);
    });
    (Vec::from_iter(all), Vec::from_iter(shared))
}

/// The values of one property. A `[[link]]` without quotes is one value, though YAML reads it as a list.
fn folded_values(text: &str, frontmatter: &Frontmatter, key: &str) -> Vec<String> {
    let Some(Entry { node, .. }) = frontmatter.get(key) else { return Vec::new() };
    let yaml = &text[frontmatter.yaml.clone()];
    let items = if node.unquoted_link(yaml).is_some() { std::slice::from_ref(node) } else { node.items() };
    let mut values = Vec::new();
    for item in items {
        let value = match item.unquoted_link(yaml) {
            Some(link) => fold_name(&format!("[[{link}]]")),
            None => fold_name(item.text().unwrap_or_default().trim()),
        };
        if !value.is_empty() {
            values.push(value);
        }
    }
    values
}
