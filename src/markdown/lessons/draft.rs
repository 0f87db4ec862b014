//! Renders a lesson, and the status line that retires one, escaped so that both parse back as they were meant.

use jiff::civil::Date;

use super::cited_files::CitedFiles;
use super::status::LessonStatus;
use super::{Lesson, parse_lessons};
use crate::markdown::edit::escaping::{escape_block, is_contained};
use crate::markdown::edit::sections;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::tags::LESSON_TAGS;
use crate::text::lines;

/// A lesson to be written.
#[derive(Clone, Debug, Default)]
pub struct LessonDraft {
    /// What the lesson is about.
    pub title: String,
    /// What was being done.
    pub context: String,
    /// What went wrong.
    pub problem: String,
    /// What to do.
    pub solution: String,
    /// The lesson's tags, with or without `#`.
    pub tags: Vec<String>,
    /// The code that the lesson is about.
    pub files: CitedFiles,
}

impl LessonDraft {
    /// The title as it is written in the heading: on one line, and escaped so that it parses back whole.
    pub fn written_title(&self) -> String {
        let mut title = lines::one_line(&self.title);
        // An unpaired `%%` would open a comment that hides the following lessons.
        if title.matches("%%").count() % 2 == 1 {
            title = title.replace("%%", "%\\%");
        }
        // Markdown drops a heading's closing `#` marks, unless they are escaped.
        let (words, closing_marks) = title.split_at(title.trim_end_matches('#').len());
        if !closing_marks.is_empty() && (words.is_empty() || words.ends_with(' ')) {
            format!("{words}\\{closing_marks}")
        } else {
            title
        }
    }

    /// The lesson's heading, without its marks.
    pub fn heading(&self, today: Date) -> String {
        format!("[{today}] {}", self.written_title())
    }

    /// Whether the draft has neither a problem nor a solution.
    pub fn lacks_problem_and_solution(&self) -> bool {
        self.problem.trim().is_empty() && self.solution.trim().is_empty()
    }

    /// Whether every field but the title is empty.
    pub fn is_only_a_title(&self) -> bool {
        self.lacks_problem_and_solution()
            && self.context.trim().is_empty()
            && self.tags.is_empty()
            && self.files.paths.is_empty()
    }

    /// The title, context, problem and solution joined by spaces, comparable with [`Lesson::substance`].
    pub fn substance(&self) -> String {
        [&self.title, &self.context, &self.problem, &self.solution].map(String::as_str).join(" ")
    }

    /// Whether a client's tool-call markup seems to have leaked into the fields.
    pub fn looks_corrupt(&self) -> bool {
        const TOOL_CALL_MARKUP: [&str; 9] = [
            "</parameter>",
            "<parameter name=",
            "</invoke>",
            "<invoke name=",
            "function_calls>",
            "</title>\n",
            "</context>",
            "</problem>",
            "</solution>",
        ];
        [&self.title, &self.context, &self.problem, &self.solution]
            .iter()
            .any(|field| TOOL_CALL_MARKUP.iter().any(|markup| field.contains(markup)))
    }

    /// The lesson as Markdown, with LF endings.
    pub fn render(&self, today: Date) -> String {
        let mut text = format!("### {}\n{}", self.heading(today), self.render_fields());
        let tags: Vec<_> = self.tags.iter().filter_map(|tag| render_tag(tag)).collect();
        if !tags.is_empty() {
            text += &format!("{LESSON_TAGS} {}\n", tags.join(" "));
        }
        if !self.files.paths.is_empty() {
            text += &format!("{}\n", self.files);
        }
        if self.looks_corrupt() {
            text += "<!-- POSSIBLE_CORRUPTION: tool-call markup in this lesson -->\n";
        }
        text
    }

    /// The Context, Problem and Solution fields as Markdown.
    fn render_fields(&self) -> String {
        let fields = [("Context", &self.context), ("Problem", &self.problem), ("Solution", &self.solution)];
        let rendered: String = fields.iter().map(|(label, value)| render_field(label, value)).collect();
        if is_contained(&rendered) {
            return rendered;
        }
        // A `$$` or `%%` in one field can pair with one in another, and hide the start of a fence.
        let escape_marks = |value: &str| value.replace("%%", "%\\%").replace("$$", "$\\$");
        fields.iter().map(|(label, value)| render_field(label, &escape_marks(value))).collect()
    }
}

/// Renders `tag` as a `#name` in backticks, with hyphens between its words. `None` if the name would be empty.
fn render_tag(tag: &str) -> Option<String> {
    let name = lines::one_line(&tag.replace(['`', '#', ','], " ")).replace(' ', "-");
    if name.is_empty() { None } else { Some(format!("`#{name}`")) }
}

/// The note `text` with a `**Status:**` line that retires `lesson`. The line goes at the lesson's end, or else under
/// its heading. `None` if it would not parse back in either position, or would hide another lesson.
pub fn with_status(text: &str, lesson: &Lesson, status: &str) -> Option<String> {
    let status =
        lines::one_line(status).replace("%%", "%\\%").replace("$$", "$\\$").replace("<!--", "<\\!--");
    let status_line = render_field("Status", &status);
    let ending = lines::dominant_ending(text);
    let start = lesson.range.start;

    // A rule that separates the lesson from the next one stays last.
    let old_lesson = strip_closing_rule(&text[lesson.range.clone()]).trim_end();
    let new_lesson = sections::append(&format!("{old_lesson}{ending}"), &status_line);
    let at_end = lines::splice(text, start..start + old_lesson.len(), new_lesson.trim_end());

    // This fallback serves a lesson that ends inside an unclosed code fence.
    let heading_end = start + lines::starting_at(text, start).text.len();
    let under_heading =
        lines::splice(text, heading_end..heading_end, &format!("{ending}{}", status_line.trim_end()));

    let lesson_count = parse_lessons(text).len();
    let is_retired_lesson = |parsed: &Lesson| {
        parsed.range.start == start && parsed.heading == lesson.heading && !parsed.is_current()
    };
    [at_end, under_heading].into_iter().find(|edited| {
        let lessons = parse_lessons(edited);
        lessons.len() == lesson_count && lessons.iter().any(is_retired_lesson)
    })
}

/// `lesson` without its final `---`, if that follows a blank line.
fn strip_closing_rule(lesson: &str) -> &str {
    match lesson.strip_suffix("---") {
        Some(rest) if lines::of(rest).last().is_some_and(|last| last.text.trim().is_empty()) => rest,
        _ => lesson,
    }
}

/// Escapes the colon in each line of a field's `value` that would parse as the lesson's Status or Files line. The first
/// line and lines in code are left alone.
fn escape_reserved_lines(value: &str) -> String {
    let outline = Outline::parse_note(value);
    let mut escaped = Vec::new();
    for line in lines::of(value) {
        let is_reserved = line.start > 0
            && (LessonStatus::parse_line(line.text).is_some() || CitedFiles::parse_line(line.text).is_some())
            && !outline.is_opaque(line.start + line.text.len() - line.text.trim_start().len());
        escaped.push(if is_reserved { line.text.replacen(':', "\\:", 1) } else { line.text.to_owned() });
    }
    escaped.join("\n")
}

/// Renders `**label:** value`, escaped so that it neither contains a heading nor swallows the text after it.
fn render_field(label: &str, value: &str) -> String {
    let value = escape_reserved_lines(value.trim());
    let separator = if value.starts_with("```") || value.starts_with("~~~") { '\n' } else { ' ' };
    escape_block(&format!("**{label}:**{separator}{value}\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DAY: Date = jiff::civil::date(2026, 3, 6);

    #[test]
    fn code_in_a_closed_fence_is_written_as_typed() {
        let draft = LessonDraft {
            title: "T".into(),
            context: "c".into(),
            problem: "p\n# no".into(),
            solution: "```sh\n# yes\n```".into(),
            tags: vec!["#a b".into()],
            ..LessonDraft::default()
        };
        let wanted = "### [2026-03-06] T\n**Context:** c\n**Problem:** p\n\\# no\n**Solution:**\n```sh\n# yes\n```\n**Tags:** `#a-b`\n";
        assert_eq!(draft.render(DAY), wanted);
    }

    #[test]
    fn what_a_field_leaves_open_is_closed_and_its_code_stays_as_typed() {
        for (open, closer) in [("````sh\n# d", "````"), ("~~~\nx", "~~~"), ("<!-- note", "-->")] {
            let value = format!("```sh\n# c\n```\n{open}");
            assert_eq!(render_field("S", &value), format!("**S:**\n{value}\n{closer}\n"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn no_field_opens_a_heading_or_hides_the_next_lesson(
            fields in prop::collection::vec("(\n|\r| |  |x|#|### |```|~~~|---|===|- |> |<!--|<pre>|%%|\\$\\$|1\\. ){0,9}", 4),
        ) {
            let [title, context, problem, solution] = fields.try_into().unwrap();
            let draft = LessonDraft { title: format!("t{title}"), context, problem, solution, ..LessonDraft::default() };
            let text = format!("{}\n### [2026-03-07] Next\n100%% x$$\n", draft.render(DAY));
            let outline = Outline::parse_note(&text);
            prop_assert_eq!(outline.headings.len(), 2);
            prop_assert!(parse_lessons(&text)[0].is_titled(&draft.written_title()));
        }
    }
}
