//! `session_briefing`: what an assistant needs to know of a project, in one short reply.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::RunInProse;
use super::{Call, Prose, counted};
use crate::error::Result;
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::outline::Outline;
use crate::markdown::{lessons, tasks};
use crate::memory::health::stale;
use crate::notes::list;
use crate::reply::page::rows_within;
use crate::reply::{Audience, health};
use crate::text::lines;
use crate::vault::{Note, Project, Section};
use crate::workspace::MaxAge;

const MAX_CHARS: usize = 6000;
/// What a part's heading and its notice of a cut may add to it.
const PART_OVERHEAD: usize = 110;
const CONTEXT_CHARS: usize = 1200;
const TASK_CHARS: usize = 1600;
const MAX_LESSONS: usize = 5;
const MAX_LISTED: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub struct Briefing {
    /// Slug or scope:slug. Unset: the project named like the working folder, else a list of projects.
    project: Option<String>,
}

impl RunInProse for Briefing {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let from_folder = || call.project(call.workspace.config.client_folder.as_deref()).ok().flatten();
        let Some(project) = call.project(self.project.as_deref())?.or_else(from_folder) else {
            let rows: Vec<_> = crate::reply::listing::project_rows(&list::projects(call.view()?)?);
            return Ok(format!(
                "# Session Briefing\nCall again with `project`, one of:\n{}",
                rows_within(&rows, MAX_CHARS - 200, "line", "see vault_list")
            ));
        };
        let names = call.vault()?.tracker_names(&project);
        let scores = call.workspace.trackers.relevance.scores(&names);
        call.workspace.trackers.relevance.decay();
        let brief = Brief { call, project: &project, names: &names };

        let title = format!("# Session Briefing — {}", lines::shorten(&project.slug, 100));
        let rest = [
            ("Most Used Notes", brief.most_used(&scores)),
            ("Recent Vault Activity", brief.activity()),
            ("Project Health", brief.health()?),
        ];
        let context = brief.section(Section::Context, |text| head(text, CONTEXT_CHARS, Section::Context));
        let size = |text: &str| text.chars().count() + 30;
        let room = MAX_CHARS.saturating_sub(
            size(&title)
                + size(&context)
                + rest.iter().map(|(_, text)| size(text)).sum::<usize>()
                + 2 * PART_OVERHEAD,
        );
        let tasks = brief.section(Section::Tasks, |text| Brief::tasks(text, TASK_CHARS.min(room / 2)));
        let lessons = brief.section(Section::Lessons, |text| {
            brief.lessons(text, room.saturating_sub(tasks.chars().count()))
        });

        let score = |section: Section| scores.get(section.name()).copied().unwrap_or_default();
        let mut parts = [
            ("Context", context, score(Section::Context)),
            ("Active Tasks", tasks, score(Section::Tasks)),
            ("Recent Lessons", lessons, score(Section::Lessons)),
        ];
        parts.sort_by(|a, b| b.2.total_cmp(&a.2));
        let all = parts
            .into_iter()
            .map(|(heading, text, _)| (heading, text))
            .chain(rest)
            .filter(|(_, text)| !text.is_empty());
        Ok(all.fold(title, |reply, (heading, text)| format!("{reply}\n\n## {heading}\n{text}")))
    }
}

struct Brief<'a> {
    call: &'a Call<'a>,
    project: &'a Project,
    names: &'a [String],
}

impl Brief<'_> {
    /// What `show` makes of a section's body, or why there is none.
    fn section(&self, section: Section, show: impl FnOnce(&str) -> String) -> String {
        let read = self
            .call
            .vault()
            .and_then(|vault| vault.section(self.project, section))
            .and_then(|path| Ok((Note::read(&path)?, path)));
        match read {
            Err(error) => lines::shorten(&error.cause, 200),
            Ok((None, _)) => "None yet.".to_owned(),
            Ok((Some(note), path)) => {
                let text = note.text();
                let body = Frontmatter::of(&text).body_start..text.len();
                let shown = show(&lines::with_ending(&text[body.clone()], "\n"));
                if shows_all(&shown, &text[body.clone()]) {
                    self.call.session.reads.saw(&path, &text, &body);
                } else {
                    self.call.session.reads.glimpsed(&path, &text);
                }
                shown
            }
        }
    }

    fn tasks(text: &str, room: usize) -> String {
        let (open, done): (Vec<_>, Vec<_>) =
            tasks::of(text, 0, &Outline::of_note(text)).into_iter().partition(|task| task.is_open);
        if open.is_empty() && done.is_empty() {
            return head(text, room, Section::Tasks);
        }
        let mut rows: Vec<_> =
            open.iter().map(|task| lines::shorten(&text[task.range.clone()], 300)).collect();
        let cut = rows_within(&rows, room, "open task", "vault_query section=tasks");
        rows = vec![if open.is_empty() { "None open.".to_owned() } else { cut }];
        rows.extend((!done.is_empty()).then(|| format!("({} done)", done.len())));
        rows.join("\n")
    }

    /// The newest lessons that fit whole. One that is too long for that is named.
    fn lessons(&self, text: &str, mut room: usize) -> String {
        let mut all = lessons::of(text, &Outline::of_note(text));
        if all.is_empty() {
            return head(text, room.min(TASK_CHARS), Section::Lessons);
        }
        all.sort_by_key(|lesson| std::cmp::Reverse((lesson.date(), lesson.range.start)));
        let mut shown = Vec::new();
        for lesson in all.iter().take(MAX_LESSONS) {
            let whole = &text[lesson.range.clone()];
            let is_whole = whole.chars().count() < room;
            let row = if is_whole {
                whole.to_owned()
            } else {
                format!("- {} [truncated: read it with `heading`]", lines::shorten(&lesson.heading, 100))
            };
            let Some(left) = room.checked_sub(row.chars().count() + 1) else { break };
            room = left;
            shown.push(row);
            self.names
                .iter()
                .take(usize::from(is_whole))
                .for_each(|name| self.call.workspace.trackers.lessons.reinforce(name, &lesson.heading));
        }
        if shown.len() < all.len() {
            shown.push(format!(
                "[truncated: {}; capture_lesson `find` searches them]",
                counted(all.len() - shown.len(), "older lesson")
            ));
        }
        shown.join("\n")
    }

    fn most_used(&self, scores: &HashMap<String, f64>) -> String {
        let mut notes: Vec<_> = scores.iter().filter(|(name, _)| Section::named(name).is_err()).collect();
        notes.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
        let place = |name: &str| {
            self.call
                .vault()
                .ok()?
                .note_place(&format!("{}/{name}", self.project.folder))
                .ok()
                .filter(|place| place.is_file())
        };
        let rows: Vec<_> = notes
            .iter()
            .take(50)
            .filter_map(|(name, _)| place(name))
            .take(MAX_LISTED)
            .map(|place| format!("- {place}"))
            .collect();
        rows_within(&rows, 500, "note", "see vault_list")
    }

    fn activity(&self) -> String {
        let Some(repo) = self.call.vault().ok().and_then(|vault| vault.repo()) else {
            return "The vault is not in git.".to_owned();
        };
        let commits = self
            .call
            .workspace
            .activity
            .recent(&repo, &self.project.folder, MAX_LISTED, self.call.deadline)
            .unwrap_or_default();
        let in_project = format!("{}/", self.project.folder);
        let row = |commit: &crate::git::Revision| {
            format!(
                "- {} {}",
                crate::clock::local_time(commit.time).date(),
                lines::shorten(&commit.subject.replace(&in_project, ""), 100)
            )
        };
        let mut rows: Vec<_> = commits.iter().map(row).collect();
        rows.dedup();
        if rows.is_empty() { "None lately.".to_owned() } else { rows.join("\n") }
    }

    fn health(&self) -> Result<String> {
        let snapshot = self.call.snapshot()?;
        let stale = stale::notes(self.call, &self.project.folder, MaxAge::TenMinutes)?.len();
        let mut rows = vec![format!(
            "- Files: {} in {}/",
            snapshot.notes_under(&self.project.folder).count(),
            lines::shorten(&self.project.folder, 150)
        )];
        rows.extend((stale > 0).then(|| format!("- Stale: {stale}")));
        rows.extend(
            self.call
                .view()?
                .alerts()
                .iter()
                .map(|alert| lines::shorten(&health::alert(alert, Audience::Model), 300)),
        );
        Ok(rows.join("\n"))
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

/// The start of a section, with its headings pushed below the briefing's own.
fn head(text: &str, room: usize, section: Section) -> String {
    let outline = Outline::of_note(text);
    let is_heading = |start| outline.headings.binary_search_by_key(&start, |heading| heading.start).is_ok();
    let row =
        |line: lines::Line| match line.text.trim_start().strip_prefix('#').filter(|_| is_heading(line.start))
        {
            Some(rest) => format!("### {}", rest.trim_start_matches(['#', ' '])),
            None => lines::shorten(line.text.trim_end(), room.saturating_sub(200).max(100)),
        };
    let rows: Vec<_> = lines::of(text).filter(|line| !line.text.trim().is_empty()).map(row).collect();
    let long = lines::of(text)
        .filter(|line| line.text.trim_end().chars().count() > room.saturating_sub(200).max(100))
        .count();
    let rows: Vec<_> = rows
        .into_iter()
        .chain((long > 0).then(|| {
            format!("[truncated: {}; vault_query section={}]", counted(long, "long line"), section.name())
        }))
        .collect();
    if rows.is_empty() {
        "Empty.".to_owned()
    } else {
        rows_within(&rows, room, "line", &format!("vault_query section={}", section.name()))
    }
}
