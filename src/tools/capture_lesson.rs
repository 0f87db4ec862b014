//! `capture_lesson`: records or corrects a lesson, has a worker extract some, or finds them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::ToolArguments;
use crate::error::{Error, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::markdown::lessons::rule::Rule;
use crate::memory::lessons::{self, LessonScope, RankBy, Requester};
use crate::memory::project::destination::project_for_lessons;
use crate::memory::rules;
use crate::notes::search::SearchRequest;
use crate::query::Paging;
use crate::reply::Outcome;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::text::lines;
use crate::workspace::Call;

const DEFAULT_MAX_LESSONS: usize = 5;
const DEFAULT_MIN_CONFIDENCE: f64 = 0.7;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// Default: the working folder's. _meta for a lesson that holds in every project.
    project: Option<String>,
    /// One line that states the lesson.
    title: Option<String>,
    /// What you were doing.
    context: String,
    /// What went wrong.
    problem: String,
    /// What works.
    solution: String,
    /// The error's exact text, to recall the lesson when it recurs.
    error: String,
    /// A standing instruction: every session gets it.
    rule: bool,
    /// Makes it a rule that denies these calls: a program, its first operands and flags ("git push --force"), or
    /// "edit:GLOB".
    stops: Vec<String>,
    /// Stop them only on these branches.
    on_branch: Vec<String>,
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
        let project = project_for_lessons(call, self.project.as_deref())?;
        if let Some(text) = &self.text {
            let min_confidence = self.min_confidence.unwrap_or(DEFAULT_MIN_CONFIDENCE);
            if min_confidence > 1.0 {
                return Err(Error::refused("`min_confidence` must be from 0 to 1.", "The default is 0.7."));
            }
            return lessons::extract(call, &project, text, min_confidence, limit).map(Outcome::Captured);
        }
        if let Some(title) = &self.retract {
            let reason = [self.context.trim(), self.problem.trim()].join(" ");
            return lessons::retract(call, &project, title, &reason, Requester::Assistant)
                .map(Outcome::Changed);
        }
        let files = lessons::resolve_cited_files(call, &self.files)?;
        let rule = rules::new_rule(self.rule, false, &self.stops, &self.on_branch)?;
        let Self { title, context, problem, solution, error, tags, replaces, .. } = self;
        let title = title.unwrap_or_default();
        let draft = LessonDraft { title, context, problem, solution, error, tags, files, rule };
        if let Some(rule) = &draft.rule
            && project.is_meta()
        {
            return Err(Error::refused(
                "Not saved: a rule for _meta would hold in every project, so only the user can make one.",
                format!("Ask the user to run: {}", command_for_user(&draft, rule)),
            ));
        }
        lessons::record(call, &project, draft, replaces.as_deref(), Requester::Assistant)
            .map(Outcome::Captured)
    }
}

/// The shell command with which the user can record `draft` as a rule of `_meta`, the project whose lessons hold
/// everywhere.
fn command_for_user(draft: &LessonDraft, rule: &Rule) -> String {
    let title = lines::one_line(&draft.title);
    let text = lines::one_line(&[draft.context.as_str(), &draft.problem, &draft.solution].join(" "));
    let mut words = vec!["hive-vault", "lessons", "add", "--project", "_meta", "--rule"];
    if !text.is_empty() {
        words.extend(["--text", &text]);
    }
    for (flag, values) in [("--stops", &rule.stops), ("--on-branch", &rule.branches)] {
        words.extend(values.iter().flat_map(|value| [flag, value]));
    }
    words.extend(["--", &title]);
    // Quoting fails only if a word contains a NUL character.
    shlex::try_join(words).unwrap_or("hive-vault lessons add --help".to_owned())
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
        let has_rule_or_error =
            self.rule || !self.stops.is_empty() || !self.on_branch.is_empty() || !self.error.is_empty();
        if has_rule_or_error && (extracts_or_finds || self.retract.is_some()) {
            return Err(Error::refused(
                "`rule`, `stops`, `on_branch` and `error` go with a new lesson's `title` only.",
                "Make one call for each.",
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
