//! What a briefing shows of each section's note, in the room that it is given.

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
use crate::reply::layout::caveats;
use crate::reply::layout::page::{counted, rows_within};
use crate::search::AnnotatedLesson;
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;
use crate::vault::{Project, Section};

/// What a notice of a cut takes, apart from saying how to read the rest.
const NOTICE_CHARS: usize = 55;
const MAX_TASK_CHARS: usize = 600;

/// The part of a note that fits in the briefing.
#[derive(Clone, Default)]
pub struct FittedText {
    pub text: String,
    /// The hashes of the lessons that `text` gives in full.
    pub lesson_hashes: Vec<u64>,
}

impl From<String> for FittedText {
    fn from(text: String) -> Self {
        Self { text, lesson_hashes: Vec::new() }
    }
}

/// A section's note, ready to be cut to any length.
pub struct Extract<'a> {
    note: &'a SectionNote,
    section: Section,
    audience: Audience,
    how_to_read: String,
    branch: Option<&'a str>,
    /// Whether the note's tasks are left out of its text, since they have a heading of their own.
    omits_tasks: bool,
}

impl<'a> Extract<'a> {
    pub fn new(note: &'a SectionNote, project: &Project, section: Section, audience: Audience) -> Self {
        let (name, label) = (section.name(), lines::shorten(&project.label(), 100));
        // Only a NUL cannot be quoted, and no folder's name has one.
        let quoted = shlex::try_quote(&label).unwrap_or_default();
        let how_to_read = audience.pick(
            format!("vault_query project={quoted} section={name}"),
            format!("hive-vault read -p {quoted} --section {name}"),
        );
        Self { note, section, audience, how_to_read, branch: None, omits_tasks: false }
    }

    /// For a note that its section's name may not lead to.
    pub fn by_path(self) -> Self {
        let path = lines::shorten(self.note.path.as_str(), 200);
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        let how_to_read =
            self.audience.pick(format!("vault_query path={quoted}"), format!("hive-vault read {quoted}"));
        Self { how_to_read, ..self }
    }

    /// For a note whose open tasks the briefing lists elsewhere.
    pub fn without_tasks(self) -> Self {
        Self { omits_tasks: self.has_open_tasks(), ..self }
    }

    pub fn has_open_tasks(&self) -> bool {
        self.note.document.tasks.iter().any(Task::is_open)
    }

    pub fn is_of(&self, note: &SectionNote) -> bool {
        self.note.path == note.path
    }

    /// For a client that works on `branch`.
    pub fn on(self, branch: Option<&'a str>) -> Self {
        Self { branch, ..self }
    }

    /// As much as fits in `room` characters, with the notice of what does not.
    pub fn within(&self, room: usize) -> FittedText {
        let document = &self.note.document;
        let render = |room| match self.section {
            Section::Tasks if !document.tasks.is_empty() => self.tasks(room).into(),
            Section::Lessons if !document.lessons.is_empty() => self.lessons(room),
            Section::Handoff => self.handoffs(room).into(),
            _ => self.opening(room).into(),
        };
        let fitted: FittedText = render(room);
        if fitted.text.chars().count() <= room {
            return fitted;
        }
        let mut shorter = render(room.saturating_sub(NOTICE_CHARS + self.how_to_read.chars().count()));
        shorter.text = lines::shorten(&shorter.text, room);
        shorter
    }

    /// What the client has seen of the note, once it is given `rows`.
    pub fn shown_by(&self, rows: &str) -> Vec<Shown> {
        let SectionNote { path, text, unmasked, document, .. } = self.note;
        if let Some(stored) = unmasked {
            return vec![Shown::Extract { path: path.clone(), text: stored.clone() }];
        }
        let (path, text, body) = (path.clone(), text.clone(), document.body_start..text.len());
        if shows_all(rows, &text[body.clone()]) {
            vec![Shown::Text { path, text, range: body }]
        } else {
            vec![Shown::Extract { path, text }]
        }
    }

    /// The start of the note.
    fn opening(&self, room: usize) -> String {
        self.lines_of(self.note.document.body_start..self.note.text.len(), room)
    }

    /// The first sentences in `range`, with their headings pushed below the briefing's own.
    fn lines_of(&self, range: Range<usize>, room: usize) -> String {
        let SectionNote { text, document, .. } = self.note;
        let mut tasks = document.tasks.iter().filter(|task| self.omits_tasks && task.is_open()).peekable();
        let (mut source, mut task_end) = (String::new(), 0);
        for line in lines::of(&text[range.clone()]) {
            let start = range.start + line.start;
            if let Some(task) = tasks.next_if(|task| task.range.start < range.start + line.end)
                && start >= task_end
            {
                task_end = task.end_of_item(text);
            }
            if start < task_end {
                continue;
            }
            let is_heading = document.headings.binary_search_by_key(&start, |heading| heading.start).is_ok();
            match line.text.trim_start().strip_prefix('#').filter(|_| is_heading) {
                Some(title) => source += &format!("### {}\n", title.trim_start_matches(['#', ' '])),
                None => source.extend([line.text, "\n"]),
            }
        }
        let all = visible_lines(&source);
        let whole = all.join("\n");
        if whole.chars().count() <= room {
            return if all.is_empty() { "Empty.".to_owned() } else { whole };
        }
        let notice = |lines| format!("[truncated: {}; {}]", counted(lines, "more line"), self.how_to_read);
        let room = room.saturating_sub(notice(all.len()).chars().count() + 1);
        let shown = Prose::of(&source, room).start(room);
        let whole_lines = shown.lines().zip(&all).filter(|(shown, line)| shown == *line).count();
        format!("{shown}\n{}", notice(all.len() - whole_lines)).trim_start_matches('\n').to_owned()
    }

    /// The newest on the client's branch, and then the newest of all if that is another.
    fn handoffs(&self, room: usize) -> String {
        let all = handoffs::of(&self.note.text, &self.note.document.headings);
        if all.is_empty() {
            return self.opening(room);
        }
        let is_on_branch = |handoff: &handoffs::Handoff| {
            self.branch.is_some() && handoff.signature.branch.as_deref() == self.branch
        };
        let chosen = match all.iter().position(is_on_branch) {
            None | Some(0) => vec![0],
            Some(older) => vec![older, 0],
        };
        let render = |rank: usize, room: usize| {
            let handoff = &all[chosen[rank]];
            let caption = format!("### {}", handoff.signature.caption());
            let rest = room.saturating_sub(caption.chars().count() + 2);
            format!("{caption}\n{}\n", self.lines_of(handoff.body.clone(), rest))
        };
        let claim = |rank| BudgetRequest {
            need: render(rank, room).chars().count(),
            weight: if rank == 0 { 3 } else { 1 },
        };
        let claims: Vec<_> = (0..chosen.len()).map(claim).collect();
        let mut text = budget::divide(room, &claims, render).concat();
        if all.len() > chosen.len() {
            text += &format!("({} earlier in {})", all.len() - chosen.len(), self.note.path);
        }
        text.trim_end().to_owned()
    }

    fn tasks(&self, room: usize) -> String {
        let SectionNote { text, document, .. } = self.note;
        // The note's title says nothing that the briefing's own heading does not.
        let is_title = |index: &usize| *index == 0 && document.headings[0].level == 1;
        let (mut rows, mut last_heading) = (Vec::new(), None);
        for OpenTask { range, heading } in agenda::open_tasks(text, document, clock::today()) {
            let heading = heading.filter(|index| !is_title(index));
            let mut row = String::new();
            if heading != last_heading {
                let name = heading.map_or("Other tasks", |index| &document.headings[index].text);
                (row, last_heading) = (format!("### {}\n", lines::shorten(name, 100)), heading);
            }
            let start = Prose::of(&text[range.clone()], MAX_TASK_CHARS).start(MAX_TASK_CHARS);
            row += &start;
            if start != visible_lines(&text[range]).join("\n") && !start.ends_with('…') {
                row += " […]";
            }
            rows.push(row);
        }
        let mut text = rows_within(&rows, room, "open task", &self.how_to_read);
        if rows.is_empty() {
            text += "None open.";
        }
        if rows.len() < document.tasks.len() {
            text += &format!("\n({} done)", document.tasks.len() - rows.len());
        }
        text
    }

    /// The newest lessons that fit whole. One that is too long for that is named.
    fn lessons(&self, mut room: usize) -> FittedText {
        let note = self.note;
        if note.newest_lessons.is_empty() {
            return "None current.".to_owned().into();
        }
        let mut rows = Vec::new();
        let mut lesson_hashes = Vec::new();
        for AnnotatedLesson { lesson, code, .. } in &note.newest_lessons {
            let mut row = lines::with_ending(&note.text[lesson.range.clone()], "\n");
            row.extend(caveats::of_code(code).map(|remark| format!("\n({remark})")));
            if row.chars().count() >= room {
                let argument = self.audience.pick("`heading`", "--heading");
                row = format!(
                    "- {} [truncated: read it with {argument}]",
                    lines::shorten(&lesson.heading, 100)
                );
            } else {
                lesson_hashes.push(lesson.hash(&note.text));
            }
            let Some(left) = room.checked_sub(row.chars().count() + 1) else { break };
            room = left;
            rows.push(row);
        }
        let current = note.document.lessons.iter().filter(|lesson| lesson.is_current()).count();
        if rows.len() < current {
            let older = counted(current - rows.len(), "older lesson");
            let next =
                self.audience.pick("capture_lesson `find` searches them", "hive-vault search finds them");
            rows.push(format!("[truncated: {older}; {next}]"));
        }
        FittedText { text: rows.join("\n"), lesson_hashes }
    }
}

/// Whether `shown` has every line of `body` but its title, so that it counts as reading the note.
fn shows_all(shown: &str, body: &str) -> bool {
    fn words(line: &str) -> &str {
        line.trim_start_matches(['#', ' ']).trim()
    }
    let rows: HashSet<_> = shown.lines().map(words).chain([""]).collect();
    let mut filled = lines::of(body).map(|line| line.text).filter(|line| !line.trim().is_empty()).peekable();
    filled.next_if(|first| first.starts_with("# "));
    filled.all(|line| rows.contains(words(line)))
}
