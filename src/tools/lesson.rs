//! `capture_lesson`: records lessons, or finds them.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::Rewrite;
use super::tool::RunInProse;
use super::{Call, Prose};
use crate::error::{Error, Result};
use crate::git::Subject;
use crate::markdown::lessons::{self, Draft};
use crate::markdown::outline::Outline;
use crate::markdown::sections;
use crate::memory::lessons::{RankBy, find};
use crate::notes::content::check_content;
use crate::notes::search::Search;
use crate::reply::excerpts::Room;
use crate::reply::{Audience, Outcome};
use crate::search::texts;
use crate::text::lines;
use crate::vault::{Note, NotePath, Project, Section};

/// The share of words in common from which an older lesson is pointed out.
const VERY_SIMILAR: f32 = 0.6;
/// Two texts on one topic have a higher cosine than share of words, so a cosine counts for this much less.
const MEANING_DISCOUNT: f32 = 0.1;
const MAX_TITLE_CHARS: usize = 500;
const CORRUPTION_WARNING: &str =
    "\nPOSSIBLE_CORRUPTION: it holds tool-call markup; check it, and mend it with vault_patch.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capture {
    project: Option<String>,
    /// One line that states the lesson.
    title: Option<String>,
    /// What you were doing.
    context: String,
    /// What went wrong.
    problem: String,
    /// What works.
    solution: String,
    tags: Vec<String>,
    /// Instead: a text to extract lessons from.
    text: Option<String>,
    /// For `text`; default 0.7.
    min_confidence: Option<f64>,
    /// Most lessons to extract or find; default 5.
    max_lessons: Option<usize>,
    /// Instead: return the lessons that match these words.
    find: Option<String>,
    /// Order for `find`; default reinforcements.
    rank_by: Option<RankBy>,
}

impl RunInProse for Capture {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let project = call.project(self.project.as_deref())?;
        let limit = self.max_lessons.filter(|limit| *limit > 0).unwrap_or(5);
        if [&self.title, &self.text, &self.find].into_iter().flatten().count() > 1 {
            return Err(Error::refused(
                "Only one of `title`, `text` and `find` can be given.",
                "Make one call for each.",
            ));
        }
        if let Some(words) = &self.find {
            let tags = self.tags.join(",");
            let search = Search {
                query: Some(words),
                project: self.project.as_deref(),
                tags: Some(&tags),
                limit,
                ..Search::default()
            };
            let found = find(call, &search, self.rank_by.unwrap_or(RankBy::Reinforcements))?;
            let outcome = Outcome::Lessons { found, room: Room::of_reply(0), limit_argument: "max_lessons" };
            let reply = outcome.render(Audience::Model)?;
            crate::memory::shown::record(call, reply.shown);
            return Ok(reply.text);
        }
        call.workspace.config.check_writable()?;
        let project = project
            .ok_or_else(|| Error::refused("`project` is missing.", "vault_list shows the projects."))?;
        if let Some(text) = &self.text {
            return super::extract::capture(call, &project, text, self.min_confidence.unwrap_or(0.7), limit);
        }
        let draft = Draft {
            title: self.title.unwrap_or_default(),
            context: self.context,
            problem: self.problem,
            solution: self.solution,
            tags: self.tags,
        };
        check_draft(&draft)?;
        record(call, &project, &[draft], "")
    }
}

pub fn check_draft(draft: &Draft) -> Result<()> {
    check_content(
        [&draft.title, &draft.context, &draft.problem, &draft.solution]
            .into_iter()
            .chain(&draft.tags)
            .map(String::as_str),
    )?;
    if draft.title.trim().is_empty() || (draft.problem.trim().is_empty() && draft.solution.trim().is_empty())
    {
        return Err(Error::refused(
            "A lesson needs a `title`, and a `problem` or `solution`.",
            "Pass those, or `find` to look lessons up.",
        ));
    }
    if draft.written_title().chars().count() > MAX_TITLE_CHARS {
        return Err(Error::refused(
            "The title is over 500 characters.",
            "Move the detail to `problem` and `solution`.",
        ));
    }
    Ok(())
}

/// Appends those of `drafts` whose titles are new, in one commit. `remark` ends the reply.
pub fn record(call: &Call, project: &Project, drafts: &[Draft], remark: &str) -> Result<String> {
    let vault = call.vault()?;
    let today = crate::clock::today();
    // Judged before the lock is taken: it is only advice, and other writers would wait for it.
    let similar = similar_lessons(call, &vault.section(project, Section::Lessons)?, drafts);
    let mut added = Vec::new();
    let reply = call.change(true, |writer| {
        let path = vault.section(project, Section::Lessons)?;
        writer.rewrite(Some(project), &path, |old| {
            let kind = vault.scope_of(path.as_str()).map(|_| "lesson");
            let mut text = match old {
                Some(old) => old.to_owned(),
                None => crate::notes::content::new_note(call.view()?, &path, "# Lessons\n", kind),
            };
            let mut replies = Vec::new();
            added.clear();
            for (draft, similar) in drafts.iter().zip(&similar) {
                let title = draft.written_title();
                let Some(longer) = with_lesson(&text, draft, today, &path)? else {
                    replies.push(format!("Lesson already exists: '{title}'. Skipped as a duplicate."));
                    continue;
                };
                let warning = if draft.looks_corrupt() { CORRUPTION_WARNING } else { "" };
                replies.push(format!("Lesson captured: '{title}' → {path}{similar}{warning}"));
                added.push(draft);
                text = longer;
            }
            let titles: Vec<_> = drafts.iter().map(Draft::written_title).collect();
            let titles = &lines::shorten(&titles.join("; "), 100);
            let message = Subject::Lessons { project: &project.slug, titles }.to_string();
            Ok(Rewrite { text, message, reply: replies.join("\n") + remark })
        })
    })?;
    for name in vault.tracker_names(project).iter().take(1) {
        added.iter().for_each(|draft| call.workspace.trackers.lessons.register(name, &draft.heading(today)));
    }
    Ok(reply)
}

/// `text` with `draft` at its end, or `None` if it has a lesson of that title.
fn with_lesson(text: &str, draft: &Draft, today: Date, path: &NotePath) -> Result<Option<String>> {
    // A closing comment is rare, and only with one is the note parsed to find its end.
    let end = if text.contains("%%") {
        sections::end_for_appending(text, &Outline::of_note(text))
    } else {
        text.len()
    };
    let gap =
        if lines::of(&text[..end]).last().is_none_or(|line| line.text.trim().is_empty()) { "" } else { "\n" };
    let longer = sections::append(text, &format!("{gap}{}", draft.render(today)));
    let all = lessons::of(&longer, &Outline::of_note(&longer));
    let (older, newer) = all.split_at(all.partition_point(|lesson| lesson.range.start < end));
    let title = draft.written_title();
    if older.iter().any(|lesson| lesson.is_titled(&title)) {
        return Ok(None);
    }
    if newer.is_empty() {
        return Err(Error::refused(
            format!(
                "{path} ends inside a code fence or comment that is never closed, \
                 which would swallow the lesson."
            ),
            "Close it with vault_write, then try again.",
        ));
    }
    Ok(Some(longer))
}

/// For each draft, a line that names the older lesson which says much the same, or nothing.
fn similar_lessons(call: &Call, path: &NotePath, drafts: &[Draft]) -> Vec<String> {
    let note = Note::read(path).ok().flatten();
    let text = note.as_ref().map(Note::text).unwrap_or_default();
    let all = lessons::of(&text, &Outline::of_note(&text));
    let substance: Vec<_> = all.iter().map(|lesson| lesson.substance(&text)).collect();
    let others: Vec<_> = substance.iter().map(String::as_str).collect();
    let remark = |draft: &Draft| {
        let mut likeness = texts::likeness(&draft.substance(), &others);
        for (offset, cosine) in by_meaning(call, path, &draft.substance()).unwrap_or_default() {
            if let Some(index) = all.iter().position(|lesson| lesson.range.contains(&offset)) {
                likeness[index] = likeness[index].max(cosine - MEANING_DISCOUNT);
            }
        }
        let closest = all
            .iter()
            .zip(likeness)
            .filter(|(_, likeness)| *likeness >= VERY_SIMILAR)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        closest.map_or(String::new(), |(lesson, _)| {
            format!(
                "\nIt is very similar to '{}'; consider merging them.",
                lines::shorten(&lesson.heading, 200)
            )
        })
    };
    drafts.iter().map(remark).collect()
}

/// The offset and cosine of each passage of the note at `path`, when search by meaning is on.
fn by_meaning(call: &Call, path: &NotePath, text: &str) -> Option<Vec<(usize, f32)>> {
    let workspace = call.workspace;
    workspace.meaning.is_on(&workspace.catalog.cache(call.vault().ok()?)).then_some(())?;
    let snapshot = call.snapshot().ok()?;
    let collection = workspace.index.collection(&snapshot, call.deadline).ok()?;
    Some(
        workspace
            .meaning
            .similarity(&workspace.index, &snapshot, &collection, text, call.deadline)?
            .passages_of(&collection, path.as_str()),
    )
}
