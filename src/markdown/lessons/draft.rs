//! Renders a lesson, and the status line that retires one, escaped so that both parse back as they were meant.

use jiff::civil::Date;

use super::cited_files::CitedFiles;
use super::layout::{NewEntry, headings_and_standing, indented};
use super::lesson::{ERROR, Lesson, LessonForm};
use super::parse_lessons;
use super::rule::{self, Rule};
use super::status::LessonStatus;
use crate::markdown::edit::escaping::{escape_block, escape_line_starts, is_contained};
use crate::markdown::edit::sections;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::field_value;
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
    /// Set if the lesson applies to every session.
    pub rule: Option<Rule>,
    /// The exact text of the error that it is about.
    pub error: String,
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
            && self.rule.is_none()
            && self.error.trim().is_empty()
    }

    /// The title and the text fields joined by spaces, comparable with [`Lesson::substance`].
    pub fn substance(&self) -> String {
        [&self.title, &self.context, &self.problem, &self.solution, &self.error].map(String::as_str).join(" ")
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

    /// The lesson as Markdown, dated `today`.
    pub fn render(&self, today: Date) -> NewEntry {
        let entry =
            NewEntry { date: today, title: self.written_title(), body: self.render_body(str::to_owned) };
        if is_contained(&entry.body) && self.is_read_back_from(&entry.in_own_form()) {
            return entry;
        }
        // A `$$` or `%%` in one field can pair with one in another, and like an HTML block hide the start of a fence. And what is code in a
        // value alone may not be code after its label.
        let escape_all = |value: &str| {
            let value = value.trim().replace("%%", "%\\%").replace("$$", "$\\$");
            escape_reserved_lines(&escape_line_starts(&value, "`~<", |_| false), |_| false)
        };
        NewEntry { body: self.render_body(escape_all), ..entry }
    }

    /// Whether the rendered `text` parses as a lesson that has the draft's rule, files and error, and no others.
    fn is_read_back_from(&self, text: &str) -> bool {
        let [lesson] = &parse_lessons(text)[..] else { return false };
        lesson.is_current()
            && lesson.rule == self.rule
            && lesson.files.paths == self.files.paths
            && lines::one_line(&lesson.error) == lines::one_line(&self.error)
    }

    /// All that stands below the heading, with `escape` applied to the free text. A plain lesson has Context, Problem and
    /// Solution even if some are empty. A rule has only those with text, since every session pays for it.
    fn render_body(&self, escape: impl Fn(&str) -> String) -> String {
        let mut fields =
            vec![("Context", &self.context), ("Problem", &self.problem), ("Solution", &self.solution)];
        if self.rule.is_some() || self.lacks_problem_and_solution() {
            fields.retain(|(_, value)| !value.trim().is_empty());
        }
        let opening: String =
            fields.iter().map(|(label, value)| render_field(label, &escape(value))).collect();
        let closing = self.render_closing_lines();
        // Only a blank line ends an HTML block, or keeps a stray backtick from pairing with a later one.
        let is_swallowed = Outline::parse_note(&format!("{opening}{closing}")).is_opaque(opening.len());
        let separator = if is_swallowed && !closing.starts_with("<!--") { "\n" } else { "" };
        format!("{opening}{separator}{closing}")
    }

    /// The lines after the solution, which the program acts on.
    fn render_closing_lines(&self) -> String {
        let mut text = render_error(self.error.trim());
        if let Some(rule) = &self.rule {
            text += &rule.to_string();
        }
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
}

/// Renders the Error field, or nothing for an empty `error`. A text that Markdown could change goes into a code block,
/// since failures are matched with its exact form.
fn render_error(error: &str) -> String {
    let is_plain_line = !error.contains(['\n', '\r', '`', '<', '%', '$', '~']) && !error.contains("[[");
    if error.is_empty() {
        String::new()
    } else if is_plain_line {
        format!("**{ERROR}:** {error}\n")
    } else {
        let longest_run = error.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("**{ERROR}:**\n{fence}\n{}\n{fence}\n", lines::with_ending(error, "\n"))
    }
}

/// Renders `tag` as a `#name` in backticks, with hyphens between its words. `None` if the name would be empty.
fn render_tag(tag: &str) -> Option<String> {
    let name = lines::one_line(&tag.replace(['`', '#', ','], " ")).replace(' ', "-");
    if name.is_empty() { None } else { Some(format!("`#{name}`")) }
}

/// The note `text` with a `**Status:**` line that retires `lesson`. The line goes at the lesson's end, or else under
/// its heading. `None` if it would not parse back in either position, or would change another lesson.
pub fn with_status(text: &str, lesson: &Lesson, status: &str) -> Option<String> {
    let status =
        lines::one_line(status).replace("%%", "%\\%").replace("$$", "$\\$").replace("<!--", "<\\!--");
    let status_line = render_field("Status", &status);
    let ending = lines::dominant_ending(text);
    let start = lesson.range.start;

    let status_line =
        if lesson.form == LessonForm::Item { indented(&status_line, &text[start..]) } else { status_line };

    // A rule that separates the lesson from the next one stays last.
    let old_lesson = strip_closing_rule(&text[lesson.range.clone()]).trim_end();
    let new_lesson = match lesson.form {
        LessonForm::Row => return None,
        LessonForm::Item => format!("{old_lesson}{ending}{status_line}"),
        _ => sections::append(&format!("{old_lesson}{ending}"), &status_line),
    };
    let at_end = lines::splice(text, start..start + old_lesson.len(), new_lesson.trim_end());

    // This fallback serves a lesson that ends inside an unclosed code fence.
    let heading_end = start + lines::starting_at(text, start).text.len();
    let under_heading =
        lines::splice(text, heading_end..heading_end, &format!("{ending}{}", status_line.trim_end()));

    let mut expected = Vec::new();
    for parsed in parse_lessons(text) {
        let stays_current = parsed.is_current() && parsed.range.start != start;
        expected.push((parsed.heading, stays_current));
    }
    [at_end, under_heading]
        .into_iter()
        .find(|edited| headings_and_standing(&parse_lessons(edited)) == expected)
}

/// `lesson` without its final `---`, if that follows a blank line.
fn strip_closing_rule(lesson: &str) -> &str {
    match lesson.strip_suffix("---") {
        Some(rest) if lines::of(rest).last().is_some_and(|last| last.text.trim().is_empty()) => rest,
        _ => lesson,
    }
}

/// Escapes the colon in each line of `value` that would parse as a field that the program acts on. The first line, which
/// follows a label, and the lines at an offset for which `is_code` is true are left alone.
fn escape_reserved_lines(value: &str, is_code: impl Fn(usize) -> bool) -> String {
    let is_reserved = |line: &str| {
        let labels = [rule::APPLIES, rule::STOPS, rule::ON_BRANCH, rule::ON_BRANCHES, ERROR];
        LessonStatus::parse_line(line).is_some()
            || CitedFiles::parse_line(line).is_some()
            || labels.iter().any(|label| field_value(line, label).is_some())
    };
    let mut escaped = Vec::new();
    for line in lines::of(value) {
        let content_start = line.start + line.text.len() - line.text.trim_start().len();
        let must_escape = line.start > 0 && is_reserved(line.text) && !is_code(content_start);
        escaped.push(if must_escape { line.text.replacen(':', "\\:", 1) } else { line.text.to_owned() });
    }
    escaped.join("\n")
}

/// Renders `**label:** value`, escaped so that it neither contains a heading nor swallows the text after it.
fn render_field(label: &str, value: &str) -> String {
    let outline = Outline::parse_note(value.trim());
    let value = escape_reserved_lines(value.trim(), |offset| outline.is_opaque(offset));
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
        assert_eq!(draft.render(DAY).in_own_form(), wanted);
    }

    #[test]
    fn what_a_field_leaves_open_is_closed_and_its_code_stays_as_typed() {
        for (open, closer) in [("````sh\n# d", "````"), ("~~~\nx", "~~~"), ("<!-- note", "-->")] {
            let value = format!("```sh\n# c\n```\n{open}");
            assert_eq!(render_field("S", &value), format!("**S:**\n{value}\n{closer}\n"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]
        #[test]
        fn no_field_opens_a_heading_or_hides_the_next_lesson(
            fields in prop::collection::vec("(\n|\r| |  |x|#|### |```|~~~|---|===|- |> |<!--|<pre>|%%|\\$\\$|1\\. ){0,9}", 4),
        ) {
            let [title, context, problem, solution] = fields.try_into().unwrap();
            let draft = LessonDraft { title: format!("t{title}"), context, problem, solution, ..LessonDraft::default() };
            let text = format!("{}\n### [2026-03-07] Next\n100%% x$$\n", draft.render(DAY).in_own_form());
            let outline = Outline::parse_note(&text);
            prop_assert_eq!(outline.headings.len(), 2);
            prop_assert!(parse_lessons(&text)[0].is_titled(&draft.written_title()));
        }

        #[test]
        fn a_rule_and_an_error_come_only_from_their_own_arguments(
            fields in prop::collection::vec(
                "(\n|\n\n|\r|    |x|`|```|~~~|- |> |<!--|-->|<div>|%%|\\$\\$|\n\\*\\*(Applies:\\*\\* strictly|Stops:\\*\\* `ls`|Error:\\*\\* y)){0,7}",
                5,
            ),
            is_rule: bool,
        ) {
            let [title, context, problem, solution, error] = fields.try_into().unwrap();
            let rule = is_rule.then(|| Rule { stops: vec!["a %% b".into()], ..Rule::default() });
            let title = format!("t{title}");
            let draft = LessonDraft { title, context, problem, solution, error, rule, ..LessonDraft::default() };
            let text = format!("{}\n### [2026-03-07] Next\n100%% x$$\n", draft.render(DAY).in_own_form());
            let lessons = parse_lessons(&text);
            prop_assert_eq!(lessons.len(), 2, "{}", text);
            prop_assert_eq!(&lessons[0].rule, &draft.rule, "{}", text);
            prop_assert_eq!(lines::one_line(&lessons[0].error), lines::one_line(&draft.error), "{}", text);
        }
    }
}
