//! Fits a briefing into one short reply.

use std::collections::HashSet;

use super::audience::Audience;
use super::page::rows_within;
use super::plurals::counted;
use super::rendered::Reply;
use super::{doubts, health, listing};
use crate::clock;
use crate::markdown::status::Retired;
use crate::memory::briefing::{Briefing, Meta, Part, ProjectBriefing, SectionNote};
use crate::memory::shown::Shown;
use crate::search::JudgedLesson;
use crate::text::lines;
use crate::vault::{self, NotePath, Section};

const MAX_CHARS: usize = 6000;
/// What a part's heading and the blank line before it take.
const HEADING_CHARS: usize = 30;
/// What a part's heading and its notice of a cut may add to it.
const PART_OVERHEAD: usize = 110;
const CONTEXT_CHARS: usize = 1200;
const TASK_CHARS: usize = 1600;
/// For each of the two parts from `_meta`.
const META_CHARS: usize = 700;

pub fn render(briefing: &Briefing, audience: Audience) -> Reply {
    match briefing {
        Briefing::Of(briefing) => Layout { briefing, audience, shown: Vec::new() }.reply(),
        Briefing::NoProject(projects) => {
            let again = audience.pick("Call again with `project`", "Run it again with a project");
            let rest = audience.pick("see vault_list", "see hive-vault health");
            let rows = rows_within(&listing::project_rows(projects, audience), MAX_CHARS - 200, "line", rest);
            Reply::of(format!("# Session Briefing\n{again}, one of:\n{rows}"))
        }
    }
}

struct Layout<'a> {
    briefing: &'a ProjectBriefing,
    audience: Audience,
    shown: Vec<Shown>,
}

impl Layout<'_> {
    /// The short parts and the context take what they need. The tasks get up to half of the rest.
    fn reply(mut self) -> Reply {
        let ProjectBriefing { project, context, tasks, lessons, .. } = self.briefing;
        let mut text = format!("# Session Briefing — {}", lines::shorten(&project.slug, 100));
        let (rules, general_lessons) = self.meta();
        let short_parts = [
            ("Standing Rules", rules),
            ("Lessons From Every Project", general_lessons),
            ("Most Used Notes", self.most_used()),
            ("Recent Vault Activity", self.activity()),
            ("Project Health", self.health()),
        ];
        let context_text =
            self.part(context, |layout, note| layout.opening(note, Section::Context, CONTEXT_CHARS));
        let mut used = 2 * PART_OVERHEAD;
        for part in short_parts.iter().map(|(_, part)| part).chain([&text, &context_text]) {
            used += part.chars().count() + HEADING_CHARS;
        }
        let mut room = MAX_CHARS.saturating_sub(used);
        let tasks_text = self.part(tasks, |layout, note| layout.tasks(note, TASK_CHARS.min(room / 2)));
        room = room.saturating_sub(tasks_text.chars().count());
        let lessons_text = self.part(lessons, |layout, note| layout.lessons(note, room));

        let mut by_use = [
            (context.score, ("Context", context_text)),
            (tasks.score, ("Active Tasks", tasks_text)),
            (lessons.score, ("Recent Lessons", lessons_text)),
        ];
        by_use.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (heading, part) in by_use.into_iter().map(|(_, part)| part).chain(short_parts) {
            if !part.is_empty() {
                text += &format!("\n\n## {heading}\n{part}");
            }
        }
        Reply { shown: self.shown, ..Reply::of(text) }
    }

    /// The standing rules and the lessons of `_meta`, each empty if it has none.
    fn meta(&mut self) -> (String, String) {
        let Some(Meta { rules, lessons, .. }) = &self.briefing.meta else { return Default::default() };
        let rules = rules
            .as_ref()
            .map(|note| self.note(note, |layout, note| layout.opening(note, Section::Context, META_CHARS)));
        let lessons = lessons.as_ref().filter(|note| !note.newest_lessons.is_empty());
        let lessons = lessons.map(|note| self.note(note, |layout, note| layout.lessons(note, META_CHARS)));
        (rules.unwrap_or_default(), lessons.unwrap_or_default())
    }

    /// What `show` makes of a section's note, or why there is none.
    fn part(&mut self, part: &Part, show: impl FnOnce(&Self, &SectionNote) -> String) -> String {
        match &part.note {
            Ok(Some(note)) => self.note(note, show),
            Ok(None) => "None yet.".to_owned(),
            Err(error) => lines::shorten(&error.cause, 200),
        }
    }

    /// What `show` makes of `note`, which the client has then seen.
    fn note(&mut self, note: &SectionNote, show: impl FnOnce(&Self, &SectionNote) -> String) -> String {
        let rows = show(self, note);
        let (path, text, body) =
            (note.path.clone(), note.text.clone(), note.document.body_start..note.text.len());
        if shows_all(&rows, &text[body.clone()]) {
            self.shown.push(Shown::Text { path, text, range: body });
        } else {
            self.shown.push(Shown::Extract { path, text });
        }
        rows
    }

    /// The start of a note, with its headings pushed below the briefing's own.
    fn opening(&self, note: &SectionNote, section: Section, room: usize) -> String {
        let SectionNote { text, document, .. } = note;
        let longest_line = room.saturating_sub(200).max(100);
        let (mut rows, mut long_lines) = (Vec::new(), 0);
        for line in lines::of(text).filter(|line| line.start >= document.body_start) {
            let words = line.text.trim_end();
            if words.chars().count() > longest_line {
                long_lines += 1;
            }
            let is_heading =
                document.headings.binary_search_by_key(&line.start, |heading| heading.start).is_ok();
            if is_heading && let Some(title) = line.text.trim_start().strip_prefix('#') {
                rows.push(format!("### {}", title.trim_start_matches(['#', ' '])));
            } else if !words.is_empty() {
                rows.push(lines::shorten(words, longest_line));
            }
        }
        if rows.is_empty() {
            return "Empty.".to_owned();
        }
        let read_it = self.how_to_read(note, section);
        if long_lines > 0 {
            rows.push(format!("[truncated: {}; {read_it}]", counted(long_lines, "long line")));
        }
        rows_within(&rows, room, "line", &read_it)
    }

    fn tasks(&self, note: &SectionNote, room: usize) -> String {
        let tasks = &note.document.tasks;
        if tasks.is_empty() {
            return self.opening(note, Section::Tasks, room);
        }
        let open = tasks.iter().filter(|task| task.is_open);
        let rows: Vec<_> = open.map(|task| lines::shorten(&note.text[task.range.clone()], 300)).collect();
        let mut text = if rows.is_empty() {
            "None open.".to_owned()
        } else {
            rows_within(&rows, room, "open task", &self.how_to_read(note, Section::Tasks))
        };
        if rows.len() < tasks.len() {
            text += &format!("\n({} done)", tasks.len() - rows.len());
        }
        text
    }

    /// The newest lessons that fit whole. One that is too long for that is named.
    fn lessons(&self, note: &SectionNote, mut room: usize) -> String {
        if note.document.lessons.is_empty() {
            return self.opening(note, Section::Lessons, room.min(TASK_CHARS));
        }
        if note.newest_lessons.is_empty() {
            return "None current.".to_owned();
        }
        let mut rows = Vec::new();
        for JudgedLesson { lesson, code, .. } in &note.newest_lessons {
            let mut row = lines::with_ending(&note.text[lesson.range.clone()], "\n");
            row.extend(doubts::of_code(code).map(|remark| format!("\n({remark})")));
            if row.chars().count() >= room {
                let argument = self.audience.pick("`heading`", "--heading");
                row = format!(
                    "- {} [truncated: read it with {argument}]",
                    lines::shorten(&lesson.heading, 100)
                );
            }
            let Some(left) = room.checked_sub(row.chars().count() + 1) else { break };
            room = left;
            rows.push(row);
        }
        let current = note.document.lessons.iter().filter(|lesson| lesson.status.is_none()).count();
        if rows.len() < current {
            let older = counted(current - rows.len(), "older lesson");
            let next =
                self.audience.pick("capture_lesson `find` searches them", "hive-vault search finds them");
            rows.push(format!("[truncated: {older}; {next}]"));
        }
        rows.join("\n")
    }

    fn most_used(&self) -> String {
        let row = |(path, retired): &(NotePath, Option<Retired>)| match retired {
            Some(retired) => format!("- {path} ({})", doubts::of_note(retired)),
            None => format!("- {path}"),
        };
        let rows: Vec<_> = self.briefing.most_used.iter().map(row).collect();
        rows_within(&rows, 500, "note", self.audience.pick("see vault_list", "these are used most"))
    }

    fn activity(&self) -> String {
        let Some(commits) = &self.briefing.commits else { return "The vault is not in git.".to_owned() };
        let in_project = format!("{}/", self.briefing.project.folder);
        let mut rows = Vec::new();
        for commit in commits.iter().filter(|commit| !self.briefing.names_retired_lesson(&commit.subject)) {
            let subject = lines::shorten(&commit.subject.replace(&in_project, ""), 100);
            rows.push(format!("- {} {subject}", clock::local_time(commit.time).date()));
        }
        rows.dedup();
        if rows.is_empty() { "None lately.".to_owned() } else { rows.join("\n") }
    }

    fn health(&self) -> String {
        let ProjectBriefing { project, notes, stale, alerts, .. } = self.briefing;
        let mut text = format!("- Files: {notes} in {}/", lines::shorten(&project.folder, 150));
        if *stale > 0 {
            text += &format!("\n- Stale: {stale}");
        }
        for alert in alerts {
            text += &format!("\n{}", lines::shorten(&health::alert(alert, self.audience), 300));
        }
        text
    }

    fn how_to_read(&self, note: &SectionNote, section: Section) -> String {
        if let Some(meta) = &self.briefing.meta
            && vault::folder_of(note.path.as_str()) == meta.project.folder
        {
            return self.audience.pick(
                format!("vault_query project=_meta section={}", section.name()),
                format!("hive-vault read -p _meta --section {}", section.name()),
            );
        }
        let (name, label) = (section.name(), self.briefing.project.label());
        // Only a NUL cannot be quoted, and no folder's name has one.
        let project = shlex::try_quote(&label).unwrap_or_default();
        self.audience.pick(
            format!("vault_query section={name}"),
            format!("hive-vault read -p {project} --section {name}"),
        )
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
