//! One entry of a file of lessons or decisions, and the fields that its lines give.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

use super::captions;
use super::cited_files::CitedFiles;
use super::rule::{self, Rule};
use super::status::LessonStatus;
use crate::markdown::parse::dates;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::{field_value, is_status_label};
use crate::markdown::parse::tags::LESSON_TAGS;
use crate::markdown::split_bold_label;
use crate::secrets::without_secrets;
use crate::text::citation::Citation;
use crate::text::{fold_name, lines};

/// The label of the field with an error's exact text.
pub(super) const ERROR: &str = "Error";

/// How an entry is set off from the others in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum LessonForm {
    /// It is the section under a heading of this level.
    Section(u8),
    /// It is a list item.
    Item,
    /// It is a row of a table.
    Row,
    /// It is a run of paragraphs or parts.
    #[default]
    Paragraphs,
}

/// A date as year, month and day, which can be cached.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct LessonDate(i16, i8, i8);

impl From<Date> for LessonDate {
    fn from(date: Date) -> Self {
        Self(date.year(), date.month(), date.day())
    }
}

/// A lesson, or an entry of a decision log, found in a note.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Lesson {
    /// The heading's text, such as `[date] Title`, or else the title. It is also the lesson's key in the tracker.
    pub heading: String,
    /// The heading without its date, or else the opening of the text.
    pub title: String,
    /// The date in the lesson's heading or opening, or in a heading above it.
    pub date: Option<LessonDate>,
    /// The heading that the lesson is grouped under, if that names a subject. Otherwise empty.
    pub topic: String,
    /// How the lesson is set off from the others.
    pub form: LessonForm,
    /// The lesson's range in the note, heading included.
    pub range: Range<usize>,
    /// The offset of the text after the title.
    pub body_start: usize,
    /// The folded tags in the lesson's own text.
    pub tags: BTreeSet<String>,
    /// Why the lesson is retired; `None` while it is current.
    pub status: Option<LessonStatus>,
    /// Whether it has a status that retires a decision, but not a lesson.
    pub is_retired_as_decision: bool,
    /// The code that the lesson is about.
    pub files: CitedFiles,
    /// Set if the lesson applies to every session.
    pub rule: Option<Rule>,
    /// The exact text of the error that the lesson is about, without a code fence around it. Empty if it has none.
    pub error: String,
}

impl Lesson {
    /// The lesson's date, if it has one.
    pub fn date(&self) -> Option<Date> {
        let LessonDate(year, month, day) = self.date?;
        Date::new(year, month, day).ok()
    }

    /// The lesson's range in the note without its title.
    pub fn body(&self) -> Range<usize> {
        self.body_start.clamp(self.range.start, self.range.end)..self.range.end
    }

    /// Whether the lesson has a heading like those that the program writes.
    pub(super) fn has_own_form(&self) -> bool {
        dates::split_heading(&self.heading).is_some()
    }

    /// Whether the lesson has not been retired.
    pub fn is_current(&self) -> bool {
        self.status.is_none()
    }

    /// A hash of the lesson's text in `note`, which is the same whether or not the note's secrets are masked. A
    /// corrected lesson has a new hash.
    pub fn hash(&self, note: &str) -> u64 {
        xxh3_64(without_secrets(&note[self.range.clone()]).as_bytes())
    }

    /// A hash of the lesson's words in `note`, which is the same for a copy in another layout and without comments.
    pub fn content_hash(&self, note: &str) -> u64 {
        content_hash_of(&self.substance(note))
    }

    /// The lesson's title and text in `note` on one line, without its date, its field labels, its Tags, Files,
    /// Applies and On branch lines, and a Status line that retires it.
    pub fn substance(&self, note: &str) -> String {
        let mut substance = self.title.clone();
        for line in lines::of(&note[self.body()]) {
            if line.text.trim_start().starts_with(LESSON_TAGS)
                || LessonStatus::parse_line(line.text).is_some()
                || CitedFiles::parse_line(line.text).is_some()
                || (self.rule.is_some()
                    && [rule::APPLIES, rule::ON_BRANCH]
                        .iter()
                        .any(|label| field_value(line.text, label).is_some()))
            {
                continue;
            }
            substance += " ";
            substance +=
                split_bold_label(line.text.trim_start()).map_or(line.text, |(_, value)| value).trim();
        }
        substance
    }

    /// Sets the fields that the lesson's lines in `note` give, outside code and comments. The last status and commit win,
    /// and the paths of all Files lines are kept.
    pub(super) fn read_fields(&mut self, note: &str, outline: &Outline) {
        let mut prose_lines = Vec::new();
        let mut error_lines = Vec::new();
        let mut is_in_error = false;
        let body = self.body();
        for line in lines::of(&note[body.clone()]) {
            let indent = line.text.len() - line.text.trim_start().len();
            let is_prose = !outline.is_opaque(body.start + line.start + indent);
            if is_prose {
                prose_lines.push(line.text);
            }
            if is_prose && let Some(value) = field_value(line.text, ERROR) {
                is_in_error = true;
                error_lines.push(value);
            } else if is_in_error {
                // The error goes on in a code block, or until the next field or blank line.
                let has_text = error_lines.iter().any(|line| !line.is_empty());
                let ends_error = line.text.contains("**") || (has_text && line.text.trim().is_empty());
                is_in_error = !(is_prose && ends_error);
                if is_in_error {
                    error_lines.push(line.text);
                }
            }
        }
        let mut is_under_status_heading = false;
        for line in prose_lines.iter().filter(|line| !line.trim().is_empty()) {
            let status = if is_under_status_heading {
                LessonStatus::parse_value(line)
            } else {
                LessonStatus::parse_line(line)
            };
            is_under_status_heading = line.starts_with('#') && is_status_label(line);
            if let Some(status) = status {
                self.status = Some(status);
            } else if let Some(files) = CitedFiles::parse_line(line) {
                let earlier = std::mem::replace(&mut self.files, files);
                self.files.paths.extend(earlier.paths);
            }
        }
        self.is_retired_as_decision = self.status.take_if(|status| status.is_ambiguous).is_some();
        self.rule = Rule::parse(&prose_lines);
        self.error = without_fence(error_lines.join("\n").trim()).to_owned();
    }

    /// Whether any of the searched `paths` matches a file, folder or glob that the lesson cites.
    pub fn cites_any(&self, paths: &[String]) -> bool {
        let matches_any_path = |citation: Citation| paths.iter().any(|path| citation.matches_search(path));
        !paths.is_empty() && self.files.paths.iter().map(|cited| Citation::new(cited)).any(matches_any_path)
    }

    /// Whether `title` is this lesson's, apart from case and spacing.
    pub fn is_titled(&self, title: &str) -> bool {
        fold_name(&self.title) == fold_name(captions::without_separator(&lines::one_line(title)))
    }
}

/// The [`Lesson::content_hash`] of a lesson whose title and text are `substance`.
pub fn content_hash_of(substance: &str) -> u64 {
    let has_comments = substance.contains("%%") || substance.contains("<!--");
    let visible = if has_comments { &without_comments(substance) } else { substance };
    xxh3_64(lines::one_line(visible).trim_end_matches(" ---").as_bytes())
}

/// `text` without its `%%` and HTML comments.
pub(super) fn without_comments(text: &str) -> String {
    // The line break keeps a `---` at the start from being read as frontmatter.
    let text = format!("\n{text}");
    let outline = Outline::parse_note(&text);
    let mut comments = outline.comments.clone();
    let mut comment_end = 0;
    for (start, _) in text.match_indices("<!--") {
        let is_code = |opaque: &Range<usize>| !text[opaque.clone()].trim_start().starts_with('<');
        if start >= comment_end && !outline.opaque_at(start).is_some_and(is_code) {
            comment_end = text[start..].find("-->").map_or(text.len(), |length| start + length + "-->".len());
            comments.push(start..comment_end);
        }
    }
    comments.sort_by_key(|comment| comment.start);
    let mut visible = String::new();
    let mut copied_up_to = 0;
    for comment in comments {
        visible += &text[copied_up_to..comment.start.max(copied_up_to)];
        copied_up_to = copied_up_to.max(comment.end);
    }
    visible + &text[copied_up_to..]
}

/// The code in `text` if that is a fenced code block, and otherwise `text`.
fn without_fence(text: &str) -> &str {
    let code = text.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
    match code {
        Some((code, _)) if text.starts_with("```") && text.ends_with("```") => code,
        _ => text,
    }
}
