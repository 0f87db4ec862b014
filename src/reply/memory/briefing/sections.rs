//! Renders a section's note for a briefing, cut to a given budget.

use std::collections::HashSet;
use std::ops::Range;

use crate::clock;
use crate::markdown::document::tasks::Task;
use crate::markdown::prose::Prose;
use crate::markdown::{handoffs, visible_lines};
use crate::memory::briefing::SectionNote;
use crate::memory::briefing::agenda::{self, OpenTask};
use crate::memory::shown::Shown;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::page::{counted, rows_within};
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;
use crate::vault::{Project, Section};

/// The length of a truncation notice, without the command for reading the rest.
const NOTICE_CHARS: usize = 55;
const MAX_TASK_CHARS: usize = 600;
/// The first hand-off's share of the budget, where a second one has 1.
const FIRST_HANDOFF_WEIGHT: usize = 3;

/// Renders a section's note at any length.
pub struct SectionRenderer<'a> {
    note: &'a SectionNote,
    section: Section,
    audience: Audience,
    /// The tool call or command that reads the whole note, for truncation notices.
    how_to_read: String,
    /// The branch that the client works on.
    branch: Option<&'a str>,
    /// The position of the session's own hand-off, counted from the newest.
    own_handoff: Option<usize>,
    /// Whether counts are left out, and a note without content renders as no text.
    is_terse: bool,
    /// Whether the note's open tasks are omitted from its text, since the briefing lists them under their own heading.
    omits_tasks: bool,
}

impl<'a> SectionRenderer<'a> {
    /// A renderer for `note` as `section` of `project`. Its truncation notices refer to the note by project and
    /// section.
    pub fn new(note: &'a SectionNote, project: &Project, section: Section, audience: Audience) -> Self {
        let name = section.name();
        let label = lines::shorten(&project.label(), 100);
        // Only a NUL cannot be quoted, and no folder's name has one.
        let quoted = shlex::try_quote(&label).unwrap_or_default();
        let how_to_read = audience.pick(
            format!("vault_query project={quoted} section={name}"),
            format!("hive-vault read -p {quoted} --section {name}"),
        );
        Self {
            note,
            section,
            audience,
            how_to_read,
            branch: None,
            own_handoff: None,
            is_terse: false,
            omits_tasks: false,
        }
    }

    /// Makes truncation notices refer to the note by its path, for a note that the section's name may not lead to.
    pub fn addressed_by_path(self) -> Self {
        let path = lines::shorten(self.note.path.as_str(), 200);
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        let how_to_read =
            self.audience.pick(format!("vault_query path={quoted}"), format!("hive-vault read {quoted}"));
        Self { how_to_read, ..self }
    }

    /// Omits the note's open tasks from its text, for a note whose tasks the briefing lists elsewhere.
    pub fn without_tasks(self) -> Self {
        Self { omits_tasks: self.has_open_tasks(), ..self }
    }

    pub fn has_open_tasks(&self) -> bool {
        self.note.document.tasks.iter().any(Task::is_open)
    }

    /// Prefers the session's `own_handoff`, and then the one that was left on `branch`.
    pub fn preferring(self, own_handoff: Option<usize>, branch: Option<&'a str>) -> Self {
        Self { own_handoff, branch, ..self }
    }

    /// Leaves out counts and remarks on empty notes, if `is_terse`.
    pub fn terse(self, is_terse: bool) -> Self {
        Self { is_terse, ..self }
    }

    /// Renders as much of the note as fits in `budget` characters, including the notice of what was cut.
    pub fn render_within(&self, budget: usize) -> String {
        let render = |budget| match self.section {
            Section::Tasks if !self.note.document.tasks.is_empty() => self.render_tasks(budget),
            Section::Handoff => self.render_handoffs(budget),
            _ if self.is_terse && has_only_title(self.note) => String::new(),
            _ => self.render_opening(budget),
        };
        let text = render(budget);
        if text.chars().count() <= budget {
            return text;
        }
        // A truncation notice can push the text over the budget, so the second attempt leaves space for one.
        lines::shorten(
            &render(budget.saturating_sub(NOTICE_CHARS + self.how_to_read.chars().count())),
            budget,
        )
    }

    /// What the `rendered` text shows of the note: its whole body if no line is missing or masked, or else an extract.
    pub fn shown_by(&self, rendered: &str) -> Shown {
        let SectionNote { path, text, unmasked_text, document, .. } = self.note;
        if let Some(stored_text) = unmasked_text {
            return Shown::Extract { path: path.clone(), text: stored_text.as_str().into() };
        }
        let body = document.body_start..text.len();
        if contains_every_line(rendered, &text[body.clone()]) {
            Shown::Text { path: path.clone(), text: text.as_str().into(), range: body }
        } else {
            Shown::Extract { path: path.clone(), text: text.as_str().into() }
        }
    }

    /// Renders as much of the start of the note's body as fits in `budget`.
    fn render_opening(&self, budget: usize) -> String {
        self.render_range(self.note.document.body_start..self.note.text.len(), budget)
    }

    /// Renders `range` of the note. If it exceeds `budget`, only its first sentences are shown, with a notice of how
    /// many lines remain.
    fn render_range(&self, range: Range<usize>, budget: usize) -> String {
        let source = self.source_for_briefing(range);
        let all_lines = visible_lines(&source);
        if all_lines.is_empty() {
            return if self.is_terse { "" } else { "Empty." }.to_owned();
        }
        let full_text = all_lines.join("\n");
        if full_text.chars().count() <= budget {
            return full_text;
        }
        let notice = |count| format!("[truncated: {}; {}]", counted(count, "more line"), self.how_to_read);
        let text_budget = budget.saturating_sub(notice(all_lines.len()).chars().count() + 1);
        let excerpt = Prose::parse(&source, text_budget).leading_excerpt(text_budget);
        let complete_lines =
            excerpt.lines().zip(&all_lines).filter(|(shown, original)| shown == *original).count();
        let text = format!("{excerpt}\n{}", notice(all_lines.len() - complete_lines));
        text.trim_start_matches('\n').to_owned()
    }

    /// The lines in `range` of the note, with every heading at level 3, so that it ranks below the briefing's own
    /// headings. With `omits_tasks`, open tasks and the lines under them are dropped.
    fn source_for_briefing(&self, range: Range<usize>) -> String {
        let SectionNote { text, document, .. } = self.note;
        let mut omitted_tasks =
            document.tasks.iter().filter(|task| self.omits_tasks && task.is_open()).peekable();
        let mut source = String::new();
        let mut skip_until = 0;
        for line in lines::of(&text[range.clone()]) {
            let line_start = range.start + line.start;
            let line_end = range.start + line.end;
            // A subtask starts before `skip_until`, and is already skipped with its parent.
            if let Some(task) = omitted_tasks.next_if(|task| task.range.start < line_end)
                && line_start >= skip_until
            {
                skip_until = task.end_of_item(text);
            }
            if line_start < skip_until {
                continue;
            }
            let is_heading =
                document.headings.binary_search_by_key(&line_start, |heading| heading.start).is_ok();
            if is_heading && let Some(title) = line.text.trim_start().strip_prefix('#') {
                source += &format!("### {}\n", title.trim_start_matches(['#', ' ']));
            } else {
                source.extend([line.text, "\n"]);
            }
        }
        source
    }

    /// Renders the preferred hand-off, and then the newest of all if that is a different one. A
    /// note without hand-offs is rendered as plain text.
    fn render_handoffs(&self, total_budget: usize) -> String {
        let newest_first = self.note.handoffs();
        if newest_first.is_empty() {
            return self.render_opening(total_budget);
        }
        let is_on_branch = |handoff: &handoffs::Handoff| {
            self.branch.is_some() && handoff.signature.branch.as_deref() == self.branch
        };
        let chosen = match self.own_handoff.or(newest_first.iter().position(is_on_branch)) {
            None | Some(0) => vec![&newest_first[0]],
            Some(index) => vec![&newest_first[index], &newest_first[0]],
        };
        let render_chosen = |rank: usize, share: usize| {
            let caption = format!("### {}", chosen[rank].signature.caption());
            // The caption and the body each end in a line break.
            let body_budget = share.saturating_sub(caption.chars().count() + 2);
            format!("{caption}\n{}\n", self.render_range(chosen[rank].body.clone(), body_budget))
        };
        let mut requests = Vec::new();
        for rank in 0..chosen.len() {
            requests.push(BudgetRequest {
                full_length: render_chosen(rank, total_budget).chars().count(),
                weight: if rank == 0 { FIRST_HANDOFF_WEIGHT } else { 1 },
            });
        }
        let mut text = budget::divide(total_budget, &requests, render_chosen).concat();
        if newest_first.len() > chosen.len() && !self.is_terse {
            text += &format!("({} earlier in {})", newest_first.len() - chosen.len(), self.note.path);
        }
        text.trim_end().to_owned()
    }

    /// Renders as many open tasks as fit in `budget`, the most urgent first, followed by the number of done tasks.
    fn render_tasks(&self, budget: usize) -> String {
        let rows = self.open_task_rows();
        let mut text = rows_within(&rows, budget, "open task", &self.how_to_read);
        if self.is_terse {
            return text;
        }
        if rows.is_empty() {
            text += "None open.";
        }
        let task_count = self.note.document.tasks.len();
        if rows.len() < task_count {
            text += &format!("\n({} done)", task_count - rows.len());
        }
        text
    }

    /// One row for each open task, the most urgent first. A row starts with the task's heading if that differs from
    /// the previous row's, and a long task is cut.
    fn open_task_rows(&self) -> Vec<String> {
        let SectionNote { text, document, .. } = self.note;
        // The note's title says nothing that the briefing's own heading does not.
        let is_title = |index: &usize| *index == 0 && document.headings[0].level == 1;
        let mut rows = Vec::new();
        let mut previous_heading = None;
        for OpenTask { range, heading } in agenda::open_tasks(text, document, clock::today()) {
            let heading = heading.filter(|index| !is_title(index));
            let mut row = String::new();
            if heading != previous_heading {
                let name = heading.map_or("Other tasks", |index| &document.headings[index].text);
                row = format!("### {}\n", lines::shorten(name, 100));
                previous_heading = heading;
            }
            let task_text = &text[range];
            let excerpt = Prose::parse(task_text, MAX_TASK_CHARS).leading_excerpt(MAX_TASK_CHARS);
            row += &excerpt;
            let was_cut = excerpt != visible_lines(task_text).join("\n");
            if was_cut && !excerpt.ends_with('…') {
                row += " […]";
            }
            rows.push(row);
        }
        rows
    }
}

/// Whether the note has no text after its frontmatter, apart from at most one opening heading.
pub fn has_only_title(SectionNote { text, document, .. }: &SectionNote) -> bool {
    let content_start = match document.headings.first() {
        Some(title) if text[document.body_start..title.start].trim().is_empty() => title.body.start,
        _ => document.body_start,
    };
    text[content_start..].trim().is_empty()
}

/// Whether `rendered` contains every non-blank line of `body` apart from its title, so that it counts as reading the
/// whole note. Heading marks and surrounding spaces are ignored.
pub fn contains_every_line(rendered: &str, body: &str) -> bool {
    fn content_of(line: &str) -> &str {
        line.trim_start_matches(['#', ' ']).trim()
    }
    let rendered_lines: HashSet<_> = rendered.lines().map(content_of).collect();
    let mut body_lines =
        lines::of(body).map(|line| line.text).filter(|line| !line.trim().is_empty()).peekable();
    let _title = body_lines.next_if(|first| first.starts_with("# "));
    body_lines.map(content_of).all(|content| content.is_empty() || rendered_lines.contains(content))
}
