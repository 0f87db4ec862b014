//! `capture_lesson`: records a lesson, has a worker extract some, or finds them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::{Error, Hint, Result};
use crate::markdown::lesson_format::Draft;
use crate::memory::lessons::{self, Extracted, RankBy};
use crate::notes::search::Search;
use crate::reply::Outcome;
use crate::reply::excerpts::Room;
use crate::workspace::Call;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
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
    /// Order for `find`; default best match.
    rank_by: Option<RankBy>,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        if [&self.title, &self.text, &self.find].into_iter().flatten().count() > 1 {
            return Err(Error::refused(
                "Only one of `title`, `text` and `find` can be given.",
                "Make one call for each.",
            ));
        }
        let limit = self.max_lessons.filter(|limit| *limit > 0).unwrap_or(5);
        if let Some(words) = &self.find {
            let (project, tags) = (self.project.as_deref(), self.tags.join(","));
            let search =
                Search { query: Some(words), project, tags: Some(&tags), limit, ..Search::default() };
            let found = lessons::find(call, &search, self.rank_by)?;
            return Ok(Outcome::Lessons { found, room: Room::of_reply(0), limit_argument: "max_lessons" });
        }
        let Some(project) = call.project(self.project.as_deref())? else {
            return Err(Error::refused("`project` is missing.", Hint::ListProjects));
        };
        if let Some(text) = &self.text {
            let min_confidence = self.min_confidence.unwrap_or(0.7);
            if min_confidence > 1.0 {
                return Err(Error::refused("`min_confidence` must be from 0 to 1.", "The default is 0.7."));
            }
            return Ok(match lessons::extract(call, &project, text, min_confidence, limit)? {
                Extracted::Recorded(changed) => Outcome::Changed(changed),
                Extracted::Nothing(extraction) => Outcome::NoLessons(extraction),
            });
        }
        let Self { title, context, problem, solution, tags, .. } = self;
        let draft = Draft { title: title.unwrap_or_default(), context, problem, solution, tags };
        lessons::record(call, &project, draft).map(Outcome::Changed)
    }
}
