//! Writes a lesson, and the line that retires one, so that they read back as they were meant.

use jiff::civil::Date;

use super::cited_files::CitedFiles;
use super::status::LessonStatus;
use super::{Lesson, parse_lessons};
use crate::markdown::edit::escaping::{contained, is_contained};
use crate::markdown::edit::sections;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::tags::LESSON_TAGS;
use crate::text::lines;

/// A lesson to be written.
#[derive(Clone, Debug, Default)]
pub struct LessonDraft {
    /// What it is about.
    pub title: String,
    /// What was being done.
    pub context: String,
    /// What went wrong.
    pub problem: String,
    /// What to do.
    pub solution: String,
    /// Its tags, with or without `#`.
    pub tags: Vec<String>,
    /// The code that it is about.
    pub files: CitedFiles,
}

impl LessonDraft {
    /// The title as it will read back: one line, with no closing `#` for Markdown to drop.
    pub fn written_title(&self) -> String {
        // Half a comment would hide the lessons that follow.
        let title = lines::one_line(&self.title);
        let title = if title.matches("%%").count() % 2 == 1 { title.replace("%%", "%\\%") } else { title };
        let kept = title.trim_end_matches('#');
        if kept.len() < title.len() && (kept.is_empty() || kept.ends_with(' ')) {
            format!("{kept}\\{}", &title[kept.len()..])
        } else {
            title
        }
    }

    /// The lesson's heading, without its marks.
    pub fn heading(&self, today: Date) -> String {
        format!("[{today}] {}", self.written_title())
    }

    /// Whether it has neither a problem nor a solution.
    pub fn says_nothing(&self) -> bool {
        self.problem.trim().is_empty() && self.solution.trim().is_empty()
    }

    /// Whether it has nothing but a title.
    pub fn is_only_a_title(&self) -> bool {
        self.says_nothing()
            && self.context.trim().is_empty()
            && self.tags.is_empty()
            && self.files.paths.is_empty()
    }

    /// What it says, in the form of [`Lesson::substance`].
    pub fn substance(&self) -> String {
        [&self.title, &self.context, &self.problem, &self.solution].map(String::as_str).join(" ")
    }

    /// Whether a client's tool-call markup seems to have leaked into the fields.
    pub fn looks_corrupt(&self) -> bool {
        const LEAKS: [&str; 9] = [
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
            .any(|field| LEAKS.iter().any(|leak| field.contains(leak)))
    }

    /// The lesson as Markdown, with LF endings.
    pub fn render(&self, today: Date) -> String {
        let values = [("Context", &self.context), ("Problem", &self.problem), ("Solution", &self.solution)];
        let mut fields = values.map(|(label, value)| field(label, value)).concat();
        // A `$$` or `%%` in one field can pair with one in another, and hide the start of a fence.
        if !is_contained(&fields) {
            let unpaired = |value: &str| value.replace("%%", "%\\%").replace("$$", "$\\$");
            fields = values.map(|(label, value)| field(label, &unpaired(value))).concat();
        }
        let mut text = format!("### {}\n{fields}", self.heading(today));
        let clean = |tag: &String| lines::one_line(&tag.replace(['`', '#', ','], " ")).replace(' ', "-");
        let tags: Vec<_> = self
            .tags
            .iter()
            .map(clean)
            .filter(|tag| !tag.is_empty())
            .map(|tag| format!("`#{tag}`"))
            .collect();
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

/// `text` with a line at the end of its `lesson` that gives it this `status`. `None` if no such line
/// would be read back, or it would hide another lesson.
pub fn with_status(text: &str, lesson: &Lesson, status: &str) -> Option<String> {
    let line = field(
        "Status",
        &lines::one_line(status).replace("%%", "%\\%").replace("$$", "$\\$").replace("<!--", "<\\!--"),
    );
    let own = &text[lesson.range.clone()];
    // A rule that sets it apart from the next lesson stays last.
    let before_rule = own
        .strip_suffix("---")
        .filter(|rest| lines::of(rest).last().is_some_and(|last| last.text.trim().is_empty()));
    let own = before_rule.unwrap_or(own).trim_end();
    let ending = lines::ending_of(text);
    let longer = sections::append(&format!("{own}{ending}"), &line);
    let at_end = lines::splice(text, lesson.range.start..lesson.range.start + own.len(), longer.trim_end());
    // For a lesson that ends inside a fence which is never closed.
    let heading = lines::starting_at(text, lesson.range.start);
    let heading_end = heading.start + heading.text.len();
    let under_heading =
        lines::splice(text, heading_end..heading_end, &format!("{ending}{}", line.trim_end()));

    let count = parse_lessons(text).len();
    [at_end, under_heading].into_iter().find(|edited| {
        let lessons = parse_lessons(edited);
        lessons.len() == count
            && lessons.iter().any(|own| {
                own.range.start == lesson.range.start && own.heading == lesson.heading && !own.is_current()
            })
    })
}

/// `value` with none of its later lines reading as a line of ours.
fn without_own_lines(value: &str) -> String {
    let outline = Outline::of_note(value);
    let mut escaped = Vec::new();
    for line in lines::of(value) {
        let is_ours = line.start > 0
            && (LessonStatus::in_line(line.text).is_some() || CitedFiles::in_line(line.text).is_some())
            && !outline.is_opaque(line.start + line.text.len() - line.text.trim_start().len());
        escaped.push(if is_ours { line.text.replacen(':', "\\:", 1) } else { line.text.to_owned() });
    }
    escaped.join("\n")
}

/// One labelled field that neither opens a heading nor swallows what follows it.
fn field(label: &str, value: &str) -> String {
    let value = without_own_lines(value.trim());
    let gap = if value.starts_with("```") || value.starts_with("~~~") { '\n' } else { ' ' };
    contained(&format!("**{label}:**{gap}{value}\n"))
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
            assert_eq!(field("S", &value), format!("**S:**\n{value}\n{closer}\n"));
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
            let outline = Outline::of_note(&text);
            prop_assert_eq!(outline.headings.len(), 2);
            prop_assert!(parse_lessons(&text)[0].is_titled(&draft.written_title()));
        }
    }
}
