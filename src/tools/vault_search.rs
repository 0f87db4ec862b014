//! `vault_search`: finds notes, or with `rank_by` lessons.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use super::vault_search::lessons::{CodeCheck, Reach};
use crate::error::{Error, Result};
use crate::memory::lessons::{self, RankBy};
use crate::notes::search::{self, Mode, Search};
use crate::notes::tasks::{self, Tasks};
use crate::query::{Paging, Question};
use crate::reply::Outcome;
use crate::reply::excerpts::{Room, USUAL_LINES};
use crate::workspace::Call;

/// More hits than this cannot fit in one reply.
const MAX_HITS: usize = 4000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// Words, a question, or a whole pasted error.
    query: Option<String>,
    /// true: by relevance. false: literal text only. Unset: literal hits if any, else by relevance.
    ranked: Option<bool>,
    /// `query` is a regex; case is ignored.
    use_regex: bool,
    /// Only notes changed in the last N days, newest first.
    since_days: u32,
    project: Option<String>,
    /// projects, work, meta or agents, unless configured otherwise.
    scope: Option<String>,
    /// Frontmatter type, such as adr.
    type_filter: Option<String>,
    status_filter: Option<String>,
    /// A parent tag matches its children.
    tag_filter: Option<String>,
    /// A folder or glob; `!` before it leaves it out.
    path: Option<String>,
    /// An Obsidian Bases expression: rating >= 7 && categories.contains(link("Books")) && file.hasTag("a") &&
    /// file.mtime > today() - "7d" && !note["due date"].isEmpty()
    #[serde(rename = "where")]
    condition: Option<String>,
    /// Such as "rating desc, file.name".
    sort: Option<String>,
    /// Gives a table, such as "rating, year".
    fields: Option<String>,
    /// Lists checkbox tasks by due date; `where` then also sees due, scheduled, done, priority and text.
    tasks: Option<Tasks>,
    /// Default 10, or 50 with `where`, `fields` or `tasks`.
    max_results: Option<usize>,
    /// Results to skip.
    offset: usize,
    /// Default 500; 0 shows every literal match.
    max_lines: Option<usize>,
    /// Default bm25. The others search lessons only, and return them whole.
    rank_by: Option<RankBy>,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let question =
            Question::parse(self.condition.as_deref(), self.sort.as_deref(), self.fields.as_deref())?;
        let is_listing = self.tasks.is_some()
            || !question.columns.is_empty()
            || (question.has_condition() && self.query.is_none());
        let limit = match self.max_results {
            None if is_listing => 50,
            None => 10,
            Some(0) => MAX_HITS,
            Some(limit) => limit.min(MAX_HITS),
        };
        let search = Search {
            query: self.query.as_deref().filter(|query| !query.trim().is_empty()),
            mode: match self.ranked {
                _ if self.use_regex => Mode::Regex,
                Some(true) => Mode::Ranked,
                Some(false) => Mode::Literal,
                None => Mode::Auto,
            },
            project: self.project.as_deref(),
            scope: self.scope.as_deref(),
            types: self.type_filter.as_deref(),
            statuses: self.status_filter.as_deref(),
            tags: self.tag_filter.as_deref(),
            since_days: self.since_days,
            paths: self.path.as_deref(),
            question: Some(&question),
            paging: Paging { skip: self.offset, limit },
        };
        let room = Room::of_reply(self.max_lines.unwrap_or(USUAL_LINES));
        Ok(match self.rank_by {
            None | Some(RankBy::Bm25) if let Some(wanted) = self.tasks => {
                Outcome::Tasks(tasks::find(call, &search, &question, wanted)?, room)
            }
            None | Some(RankBy::Bm25) => {
                let mut notes = search::find(call, &search)?;
                CodeCheck::brief(call).remark_on(&mut notes.found.hits);
                Outcome::Notes(notes, room)
            }
            Some(_) if self.sort.is_some() || self.fields.is_some() || self.tasks.is_some() => {
                return Err(Error::refused(
                    "`rank_by` gives whole lessons, in an order of its own.",
                    "Leave it out.",
                ));
            }
            Some(rank_by) => Outcome::Lessons {
                found: lessons::find(call, &search, Some(rank_by), Reach::AsFiltered)?,
                room,
                limit_argument: "max_results",
            },
        })
    }
}
