//! `vault_search`: finds notes, tasks or, with `rank_by`, lessons.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::count_parser;
use super::tool::ToolArguments;
use crate::error::{Error, Result};
use crate::memory::lessons::{self, CodeCheck, LessonScope, RankBy};
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::has_repository_sources;
use crate::notes::search::{self, SearchMode, SearchRequest};
use crate::notes::tasks::{self, TaskFilter};
use crate::query::{Paging, TableQuery};
use crate::reply::Outcome;
use crate::reply::layout::excerpts::{DEFAULT_MAX_LINES, ReplyBudget};
use crate::workspace::Call;

/// More hits than this cannot fit in one reply.
const MAX_HITS: usize = 4000;
const DEFAULT_HITS: usize = 10;
/// The default for tables, tasks, and a `where` condition without a query.
const DEFAULT_LISTING_HITS: usize = 50;

/// The arguments of `vault_search`, and the flags of `hive-vault search`.
#[derive(Args, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Arguments {
    /// Words, a question, or a whole pasted error.
    #[arg(skip)]
    pub query: Option<String>,
    /// true: by relevance. false: literal text only. Unset: literal hits if any, else by relevance.
    #[arg(skip)]
    pub ranked: Option<bool>,
    /// `query` is a regex; case is ignored.
    #[arg(long = "regex", help = "The query is a regular expression")]
    use_regex: bool,
    /// Only notes changed in the last N days, newest first.
    #[arg(
        long,
        value_name = "N",
        default_value_t,
        hide_default_value = true,
        help = "Only notes changed in the last N days"
    )]
    since_days: u32,
    #[arg(long, short, help = "Only in this project")]
    project: Option<String>,
    /// projects, work, meta or agents, unless configured otherwise.
    #[arg(long, help = "Only in this scope")]
    scope: Option<String>,
    /// Frontmatter type, such as adr.
    #[arg(long = "type", value_name = "TYPE", help = "Only notes of this type")]
    type_filter: Option<String>,
    #[arg(long = "status", value_name = "STATUS", help = "Only notes with this status")]
    status_filter: Option<String>,
    /// A parent tag matches its children.
    #[arg(long = "tag", value_name = "TAG", help = "Only notes with this tag")]
    tag_filter: Option<String>,
    /// A folder or glob; `!` before it leaves it out.
    #[arg(long, help = "Only in this folder or glob; with ! before it, anywhere else")]
    path: Option<String>,
    /// An Obsidian Bases expression: rating >= 7 && categories.contains(link("Books")) && file.hasTag("a") &&
    /// file.mtime > today() - "7d" && !note["due date"].isEmpty()
    #[serde(rename = "where")]
    #[arg(long = "where", value_name = "EXPRESSION")]
    #[arg(help = "Only notes for which this expression of Obsidian's Bases holds")]
    condition: Option<String>,
    /// Such as "rating desc, file.name".
    #[arg(long, allow_hyphen_values = true, value_name = "KEYS")]
    #[arg(help = "The order, such as \"rating desc, file.name\"")]
    sort: Option<String>,
    /// Gives a table, such as "rating, year", or totals: "sum(price), count()".
    #[arg(long, help = "Print a table with these columns or totals, such as \"year, sum(price)\"")]
    fields: Option<String>,
    /// Lists checkbox tasks by due date; `where` then also sees due, scheduled, done, priority and text.
    #[arg(long, num_args = 0..=1, default_missing_value = "open", help = "List tasks instead of notes")]
    tasks: Option<TaskFilter>,
    /// Default 10, or 50 with `where`, `fields` or `tasks`.
    #[arg(long = "limit", short = 'n', visible_alias = "max-results", value_name = "N")]
    #[arg(help = "Show at most N results, or with 0 as many as fit [default: 10, or 50 in a table]")]
    #[arg(value_parser = count_parser())]
    max_results: Option<usize>,
    /// Results to skip.
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true, help = "Skip N results")]
    #[arg(value_parser = count_parser())]
    offset: usize,
    /// Default 500; 0 shows every literal match.
    #[arg(skip)]
    pub max_lines: Option<usize>,
    /// Default bm25. The others search lessons only, and return them whole.
    #[arg(skip)]
    rank_by: Option<RankBy>,
}

impl Arguments {
    /// The mode that `use_regex` and `ranked` select. `use_regex` wins.
    fn search_mode(&self) -> SearchMode {
        if self.use_regex {
            return SearchMode::Regex;
        }
        match self.ranked {
            Some(true) => SearchMode::Ranked,
            Some(false) => SearchMode::Literal,
            None => SearchMode::Auto,
        }
    }

    /// The most hits to return. A `max_results` of 0 means as many as can fit, and a listing has a higher default.
    fn hit_limit(&self, table_query: &TableQuery) -> usize {
        let is_listing = self.tasks.is_some()
            || table_query.has_fields()
            || (table_query.has_condition() && self.query.is_none());
        match self.max_results {
            None if is_listing => DEFAULT_LISTING_HITS,
            None => DEFAULT_HITS,
            Some(0) => MAX_HITS,
            Some(limit) => limit.min(MAX_HITS),
        }
    }
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_search";

    /// Searches lessons if `rank_by` asks for a lesson order, tasks if `tasks` is given, and otherwise notes.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let table_query =
            TableQuery::parse(self.condition.as_deref(), self.sort.as_deref(), self.fields.as_deref())?;
        let search = SearchRequest {
            query: self.query.as_deref().filter(|query| !query.trim().is_empty()),
            mode: self.search_mode(),
            project: self.project.as_deref(),
            scope: self.scope.as_deref(),
            types: self.type_filter.as_deref(),
            statuses: self.status_filter.as_deref(),
            tags: self.tag_filter.as_deref(),
            since_days: self.since_days,
            paths: self.path.as_deref(),
            table_query: Some(&table_query),
            paging: Paging { skip: self.offset, limit: self.hit_limit(&table_query) },
        };
        let reply_budget = ReplyBudget::for_reply(self.max_lines.unwrap_or(DEFAULT_MAX_LINES));
        let searches_lessons = !matches!(self.rank_by, None | Some(RankBy::Bm25));
        if searches_lessons {
            if self.sort.is_some() || self.fields.is_some() || self.tasks.is_some() {
                return Err(Error::refused(
                    "`rank_by` gives whole lessons, in an order of its own.",
                    "Leave it out.",
                ));
            }
            let found = lessons::find(call, &search, self.rank_by, LessonScope::AsFiltered)?;
            return Ok(Outcome::Lessons { found, budget: reply_budget, limit_argument: "max_results" });
        }
        if let Some(task_filter) = self.tasks {
            return Ok(Outcome::Tasks(tasks::find(call, &search, &table_query, task_filter)?, reply_budget));
        }
        let mut notes = search::find(call, &search)?;
        // This marks the lessons among the hits whose cited code has changed since they were recorded.
        CodeCheck::with_short_timeout(call).annotate_hits(&mut notes.results.hits);
        notes.has_repository_sources =
            notes.results.total == 0 && has_repository_sources(call, &Workplace::of_caller(call));
        Ok(Outcome::Notes(notes, reply_budget))
    }
}
