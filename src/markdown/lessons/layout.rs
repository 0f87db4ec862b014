//! Adds a lesson to a file in the layout of the entries that it has: their heading level or list form, their way of writing
//! a date, and their order.

use std::ops::Range;

use jiff::civil::Date;

use super::lesson::{Lesson, LessonForm, without_comments};
use super::lists::item_content;
use super::{lessons_in, parse_lessons};
use crate::markdown::edit::sections;
use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// A lesson that is ready to be added to a file.
pub struct NewEntry {
    /// The day on which it was learnt.
    pub date: Date,
    /// Its title, on one line.
    pub title: String,
    /// The lines below its heading, with LF endings.
    pub body: String,
}

/// A file with one more lesson.
pub struct Addition {
    /// The file's new text.
    pub text: String,
    /// The lessons that the file had before, with their ranges in `text`.
    pub existing: Vec<Lesson>,
    /// The new lesson. `None` if an unclosed code fence or comment swallows it.
    pub added: Option<Lesson>,
}

impl NewEntry {
    /// A copy of `lesson` in the note `text` for other readers, without empty fields or its author's comments.
    /// It is dated `today` if it has no date.
    pub fn copy_of(lesson: &Lesson, text: &str, today: Date) -> Self {
        let visible = without_comments(&text[lesson.body()]);
        let visible = visible.replace("**Context:** \n", "").replace("**Problem:** \n", "");
        let indent =
            if lesson.form == LessonForm::Item { item_indent(&text[lesson.range.clone()]) } else { 0 };
        let mut body = String::new();
        let without_closing_divider = visible.trim().trim_end_matches("\n---").trim_end();
        // The copy is not a list item, so its lines lose the item's indent.
        for line in lines::of(without_closing_divider) {
            let spaces = line.text.len() - line.text.trim_start_matches(' ').len();
            body += &format!("{}\n", &line.text[spaces.min(indent)..]);
        }
        let title = lines::one_line(&without_comments(&lesson.title));
        Self { date: lesson.date().unwrap_or(today), title, body }
    }

    /// The lesson under a heading like `### [2026-03-01] Title`.
    pub fn in_own_form(&self) -> String {
        format!("### [{}] {}\n{}", self.date, self.title, self.body)
    }

    /// Adds the lesson to the file `text`, in the file's layout if it is then read back and changes no other entry.
    /// Otherwise it goes at the end, under a heading in the program's own form.
    pub fn add_to(&self, text: &str) -> Addition {
        let outline = Outline::parse_note(text);
        let lessons = lessons_in(text, &outline);
        let in_own_form = self.in_own_form();
        if let Some((at, block)) = self.place_among(&lessons, text) {
            let addition = Addition::parse(insert_lines(text, at, &block), at..at + block.len());
            let is_read_back = addition.added.as_ref().zip(parse_lessons(&in_own_form).first()).is_some_and(
                |(added, meant)| {
                    added.title == meant.title
                        && added.is_current() == meant.is_current()
                        && added.rule == meant.rule
                        && lines::one_line(&added.substance(&addition.text))
                            == lines::one_line(&meant.substance(&in_own_form))
                },
            );
            if is_read_back && headings_and_standing(&addition.existing) == headings_and_standing(&lessons) {
                return addition;
            }
        }
        let at = sections::end_for_appending(text, &outline);
        let follows_blank_line = lines::of(&text[..at]).last().is_none_or(|line| line.text.trim().is_empty());
        let separator = if follows_blank_line { "" } else { "\n" };
        Addition::parse(sections::append(text, &format!("{separator}{in_own_form}")), at..usize::MAX)
    }

    /// Where the lesson goes among the `lessons` of `text`, and its text in their form. `None` if it simply goes at the
    /// end, or their form is not one that can hold its fields.
    fn place_among(&self, lessons: &[Lesson], text: &str) -> Option<(usize, String)> {
        let is_newest_first = is_newest_first(lessons);
        let mut current = lessons.iter().filter(|lesson| lesson.is_current());
        let neighbour = if is_newest_first { lessons.first()? } else { current.next_back()? };
        let source = &text[neighbour.range.clone()];
        let block = match neighbour.form {
            LessonForm::Section(3) if neighbour.has_own_form() && !is_newest_first => return None,
            LessonForm::Section(level) => {
                format!("{} {}\n{}", "#".repeat(level.into()), self.heading_like(neighbour), self.body)
            }
            LessonForm::Item => {
                let marker = &source[..item_indent(source)];
                format!("{marker}[{}] **{}**\n{}", self.date, self.title, indented(&self.body, source))
            }
            LessonForm::Row | LessonForm::Paragraphs => return None,
        };
        let gap = if neighbour.form == LessonForm::Item { "" } else { "\n" };
        if is_newest_first {
            return Some((neighbour.range.start, format!("{block}{gap}")));
        }
        Some((lines::around(text, neighbour.range.end).end, format!("{gap}{block}")))
    }

    /// The lesson's heading, with the date where and how `model` has its own. That is `[date] Title` if it has none.
    fn heading_like(&self, model: &Lesson) -> String {
        let model_date = model.date().map(|date| date.to_string()).unwrap_or_default();
        if let Some((before, after)) = model.heading.split_once(&model.title)
            && !model_date.is_empty()
            && format!("{before}{after}").replace(&model_date, "").chars().all(|c| !c.is_alphanumeric())
            && (before.contains(&model_date) || after.contains(&model_date))
        {
            let [before, after] =
                [before, after].map(|part| part.replace(&model_date, &self.date.to_string()));
            return format!("{before}{}{after}", self.title);
        }
        format!("[{}] {}", self.date, self.title)
    }
}

impl Addition {
    /// Parses `text`, in which the new lesson starts within `inserted`.
    fn parse(text: String, inserted: Range<usize>) -> Self {
        let mut existing = parse_lessons(&text);
        let position = existing.iter().position(|lesson| inserted.contains(&lesson.range.start));
        let added = position.map(|index| existing.remove(index));
        Self { text, existing, added }
    }
}

/// Whether more of the dated `lessons` follow a later one than an earlier one.
pub fn is_newest_first(lessons: &[Lesson]) -> bool {
    let dates: Vec<_> = lessons.iter().filter_map(Lesson::date).collect();
    let falling = dates.windows(2).filter(|pair| pair[0] > pair[1]).count();
    falling > dates.windows(2).filter(|pair| pair[0] < pair[1]).count()
}

/// The heading of each of `lessons`, and whether it is current, to check that an edit has changed no more than it should.
pub(super) fn headings_and_standing(lessons: &[Lesson]) -> Vec<(String, bool)> {
    lessons.iter().map(|lesson| (lesson.heading.clone(), lesson.is_current())).collect()
}

/// The lines of `block`, indented so that they continue the list `item`.
pub(super) fn indented(block: &str, item: &str) -> String {
    let indent = " ".repeat(item_indent(item));
    let indent_line = |line: lines::Line| {
        if line.text.is_empty() { "\n".to_owned() } else { format!("{indent}{}\n", line.text) }
    };
    lines::of(block).map(indent_line).collect()
}

/// The width of the list marker that opens `item`, with the spaces around it.
fn item_indent(item: &str) -> usize {
    let line = lines::starting_at(item, 0).text;
    item_content(line.trim_start()).map_or(0, |content| line.len() - content.len())
}

/// Inserts the whole lines of `block` into `text` at the offset `at`, after a line break if one is needed. Their line endings
/// are converted to those of `text`.
fn insert_lines(text: &str, at: usize, block: &str) -> String {
    let line_break = if lines::ends_at_line_start(&text[..at]) { "" } else { "\n" };
    lines::splice(
        text,
        at..at,
        &lines::with_ending(&format!("{line_break}{block}"), lines::dominant_ending(text)),
    )
}
