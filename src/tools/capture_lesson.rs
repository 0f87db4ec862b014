//! `capture_lesson`: records or corrects a lesson, has a worker extract some, or finds them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::ToolArguments;
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::memory::lessons::{self, LessonScope, RankBy};
use crate::notes::search::SearchRequest;
use crate::query::Paging;
use crate::reply::Outcome;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::workspace::Call;

const DEFAULT_MAX_LESSONS: usize = 5;
const DEFAULT_MIN_CONFIDENCE: f64 = 0.7;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// _meta for a lesson that holds in every project.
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
    /// Paths or globs of the code that it is about; a search for a path finds it.
    files: Vec<String>,
    /// Title of the lesson that this one corrects; `title` may be the same.
    replaces: Option<String>,
    /// Instead: title of a lesson that proved wrong; `context` says why.
    retract: Option<String>,
    /// Instead: a text to extract lessons from.
    text: Option<String>,
    /// For `text`; default 0.7.
    min_confidence: Option<f64>,
    /// Most lessons to extract or find; default 5.
    max_lessons: Option<usize>,
    /// Instead: return the lessons that match these words.
    find: Option<String>,
    /// Order for `find`; default best match.
    rank_by: Option<RankBy>,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "capture_lesson";

    /// Finds, extracts or retracts lessons if `find`, `text` or `retract` is given, and otherwise records one.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        self.check_single_action()?;
        let limit = self.max_lessons.filter(|limit| *limit > 0).unwrap_or(DEFAULT_MAX_LESSONS);
        if let Some(words) = &self.find {
            let tags = self.tags.join(",");
            let search = SearchRequest {
                query: Some(words),
                project: self.project.as_deref(),
                tags: Some(&tags),
                paging: Paging { skip: 0, limit },
                ..SearchRequest::default()
            };
            let found = lessons::find(call, &search, self.rank_by, LessonScope::WithMeta)?;
            return Ok(Outcome::Lessons {
                found,
                budget: ReplyBudget::for_reply(0),
                limit_argument: "max_lessons",
            });
        }
        let Some(project) = call.project(self.project.as_deref())? else {
            return Err(Error::refused("`project` is missing.", Hint::ListProjects));
        };
        if let Some(text) = &self.text {
            let min_confidence = self.min_confidence.unwrap_or(DEFAULT_MIN_CONFIDENCE);
            if min_confidence > 1.0 {
                return Err(Error::refused("`min_confidence` must be from 0 to 1.", "The default is 0.7."));
            }
            return lessons::extract(call, &project, text, min_confidence, limit).map(Outcome::Captured);
        }
        if let Some(title) = &self.retract {
            let reason = [self.context.trim(), self.problem.trim()].join(" ");
            return lessons::retract(call, &project, title, &reason).map(Outcome::Changed);
        }
        let files = lessons::resolve_cited_files(call, &self.files)?;
        let Self { title, context, problem, solution, tags, replaces, .. } = self;
        let draft = LessonDraft { title: title.unwrap_or_default(), context, problem, solution, tags, files };
        lessons::record(call, &project, draft, replaces.as_deref()).map(Outcome::Captured)
    }
}

impl Arguments {
    /// Refuses arguments that mix the tool's actions: recording, extracting, finding and retracting.
    fn check_single_action(&self) -> Result<()> {
        if [&self.title, &self.text, &self.find].into_iter().flatten().count() > 1 {
            return Err(Error::refused(
                "Only one of `title`, `text` and `find` can be given.",
                "Make one call for each.",
            ));
        }
        let extracts_or_finds = self.text.is_some() || self.find.is_some();
        let describes_new_lesson =
            self.title.is_some() || self.replaces.is_some() || !self.solution.trim().is_empty();
        if self.retract.is_some() && (extracts_or_finds || describes_new_lesson) {
            return Err(Error::refused(
                "`retract` takes only a reason, so nothing changed.",
                "To put a new lesson in its place, use `replaces`.",
            ));
        }
        if !self.files.is_empty() && (extracts_or_finds || self.retract.is_some()) {
            return Err(Error::refused(
                "`files` goes with a new lesson's `title` only.",
                "To find the lessons of a file, pass its path as `find`.",
            ));
        }
        if self.replaces.is_some() && extracts_or_finds {
            return Err(Error::refused(
                "`replaces` does not go with `text` or `find`.",
                "Give the new lesson's `title` and `solution`.",
            ));
        }
        Ok(())
    }
}
