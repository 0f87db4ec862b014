//! Derives the normalized properties and tags of a note that filters and health checks compare.

use super::note_status::NoteStatus;
use crate::markdown::is_placeholder;
use crate::markdown::lessons::Lesson;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::retiring_word;
use crate::markdown::parse::{dates, tags};
use crate::text::{fold_name, lines};

/// The properties that say when a note was written or last reviewed.
const DATE_KEYS: [&str; 6] = ["created", "date", "updated", "modified", "last_modified", "last_verified"];

/// An unclear date is cut to this many characters in its problem's message.
const MAX_QUOTED_CHARS: usize = 40;

/// A note's properties and tags, normalized for comparison.
#[derive(Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Metadata {
    /// The `id` property, or empty.
    pub id: String,
    /// Each value of `type`, folded.
    pub kinds: Vec<String>,
    /// Each value of `status`, folded, reconciled with the status that the body states.
    pub statuses: Vec<String>,
    /// The note's status word, its successor and the notes that it supersedes.
    pub note_status: NoteStatus,
    /// Tags from every source.
    pub tags: Vec<String>,
    /// In a note of lessons, the tags outside any lesson, which therefore apply to all of them.
    pub shared_tags: Vec<String>,
    /// Other names of the note.
    pub aliases: Vec<String>,
    /// The latest of the date properties, as year, month, day, hour and minute.
    pub latest_date: Option<(i16, i8, i8, i8, i8)>,
    /// Each property that could not be read, as its line number and a message.
    pub problems: Vec<(usize, String)>,
}

/// Whether a property's folded `value` matches `query`. A `[[link]]` value also matches by its path, its note's name or
/// its label. Link brackets around `query` are ignored.
pub fn value_matches(value: &str, query: &str) -> bool {
    fn strip_brackets(link: &str) -> Option<&str> {
        link.strip_prefix("[[")?.strip_suffix("]]")
    }
    let query = strip_brackets(query).unwrap_or(query);
    let Some(link) = strip_brackets(value) else { return value == query };
    let (path, label) = link.split_once('|').unwrap_or((link, link));
    let note_name = path.rsplit('/').next().unwrap_or(path);
    [link, path, label, note_name].contains(&query)
}

impl Metadata {
    /// The metadata of a parsed note.
    pub fn parse(text: &str, frontmatter: &Frontmatter, outline: &Outline) -> Self {
        let aliases = ["aliases", "alias", "title"].iter().flat_map(|key| frontmatter.texts(key));
        let note_status = NoteStatus::parse(text, frontmatter, outline);
        let mut metadata = Self {
            id: frontmatter.texts("id").next().unwrap_or_default().to_owned(),
            kinds: folded_values(text, frontmatter, "type"),
            statuses: reconcile_statuses(
                folded_values(text, frontmatter, "status"),
                note_status.word.as_deref(),
            ),
            note_status,
            tags: tags_outside(&[], text, frontmatter, outline),
            shared_tags: Vec::new(),
            aliases: aliases.map(str::to_owned).collect(),
            latest_date: None,
            problems: Vec::new(),
        };
        if let Some(problem) = &frontmatter.problem {
            metadata.problems.push((problem.line, format!("Frontmatter is not valid: {}", problem.cause)));
        }
        metadata.read_dates(text, frontmatter);
        metadata
    }

    /// Sets `latest_date` to the latest date property of the note `text`, and records a problem for each unclear date.
    fn read_dates(&mut self, text: &str, frontmatter: &Frontmatter) {
        for entry in DATE_KEYS.iter().filter_map(|key| frontmatter.get(key)) {
            let value = entry.node.text().unwrap_or_default();
            if value.is_empty() || is_placeholder(value) {
                continue;
            }
            if let Some(date) = dates::parse(value) {
                let time = dates::time_in(value);
                self.latest_date = self.latest_date.max(Some((
                    date.year(),
                    date.month(),
                    date.day(),
                    time.hour(),
                    time.minute(),
                )));
            } else {
                let line = lines::number_at(text, frontmatter.yaml.start + entry.key_span.start);
                let value = lines::shorten(&lines::one_line(value), MAX_QUOTED_CHARS);
                self.problems
                    .push((line, format!("`{}: {value}` is not a clear date; write YYYY-MM-DD", entry.key)));
            }
        }
    }
}

/// The sorted tags of the note `text` that occur in its properties or outside its `lessons`.
pub(super) fn tags_outside(
    lessons: &[Lesson],
    text: &str,
    frontmatter: &Frontmatter,
    outline: &Outline,
) -> Vec<String> {
    let mut found = tags::in_properties(text, frontmatter);
    tags::in_body(text, frontmatter.body_start, outline, |offset, tag| {
        let index = lessons.partition_point(|lesson| lesson.range.end <= offset);
        if lessons.get(index).is_none_or(|lesson| offset < lesson.range.start) {
            found.insert(tag);
        }
    });
    found.into_iter().collect()
}

/// The values of the property `key`, folded for comparison.
fn folded_values(text: &str, frontmatter: &Frontmatter, key: &str) -> Vec<String> {
    frontmatter.values(text, key).iter().map(|value| fold_name(value)).collect()
}

/// Merges `word`, the status that the note as a whole states, into the `values` of its `status` property, and drops the
/// values that are out of date.
fn reconcile_statuses(mut values: Vec<String>, word: Option<&str>) -> Vec<String> {
    let Some(word) = word else { return values };
    // If the note is retired but no value of the property says so, values like `active` are out of date.
    if retiring_word(word).is_some() && !values.iter().any(|value| retiring_word(value).is_some()) {
        values.clear();
    }
    // A draft status is assumed to be older than any other. So any other `word` removes the draft values, and a draft
    // `word` is ignored if the property says `accepted`.
    let is_draft = |status: &str| ["draft", "proposed", "pending"].contains(&status);
    if !is_draft(word) {
        values.retain(|value| !is_draft(value));
    } else if values.iter().any(|value| value == "accepted") {
        return values;
    }
    if !values.iter().any(|value| value_matches(value, word)) {
        values.insert(0, word.to_owned());
    }
    values
}
