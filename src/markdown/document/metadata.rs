//! What filters and health checks know about a note.

use super::note_status::NoteStatus;
use crate::markdown::is_placeholder;
use crate::markdown::lessons::Lesson;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::retiring_word;
use crate::markdown::parse::{dates, tags};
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
    /// Each value of `status`, folded, and what else the note says of its standing.
    pub statuses: Vec<String>,
    /// Whether it is retired, and which notes it names for that.
    pub standing: NoteStatus,
    /// Tags from every source.
    pub tags: Vec<String>,
    /// Its tags that stand in no lesson, and so hold for every one.
    pub shared_tags: Vec<String>,
    /// Other names of the note.
    pub aliases: Vec<String>,
    /// The latest of its dates, as year, month, day, hour and minute.
    pub dated: Option<(i16, i8, i8, i8, i8)>,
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
        let standing = NoteStatus::of(text, frontmatter, outline);
        let mut metadata = Self {
            id: frontmatter.texts("id").next().unwrap_or_default().to_owned(),
            kinds: folded_values(text, frontmatter, "type"),
            statuses: statuses(folded_values(text, frontmatter, "status"), standing.word.as_deref()),
            standing,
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
                let time = dates::time_in(value);
                self.dated =
                    self.dated.max(Some((date.year(), date.month(), date.day(), time.hour(), time.minute())));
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

fn folded_values(text: &str, frontmatter: &Frontmatter, key: &str) -> Vec<String> {
    frontmatter.values(text, key).iter().map(|value| fold_name(value)).collect()
}

/// The `stored` values of `status`, with the `word` that the whole note amounts to. If that retires the note,
/// a stored `active` is out of date.
fn statuses(mut stored: Vec<String>, word: Option<&str>) -> Vec<String> {
    let Some(word) = word else { return stored };
    if retiring_word(word).is_some() && !stored.iter().any(|value| retiring_word(value).is_some()) {
        stored.clear();
    }
    // Where the two differ, the one that has come further was written later.
    let is_early = |status: &str| ["draft", "proposed"].contains(&status);
    if !is_early(word) {
        stored.retain(|value| !is_early(value));
    } else if stored.iter().any(|value| value == "accepted") {
        return stored;
    }
    if !stored.iter().any(|value| is_value(value, word)) {
        stored.insert(0, word.to_owned());
    }
    stored
}
