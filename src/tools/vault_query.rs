//! `vault_query`: reads a note.

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::count_parser;
use super::tool::ToolArguments;
use crate::error::{Error, Result};
use crate::notes::read::{ContentOptions, ReadRequest, read};
use crate::notes::similar::similar;
use crate::notes::target::NoteName;
use crate::query::Paging;
use crate::reply::Outcome;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::Window;
use crate::workspace::Call;

/// Versions in one reply, unless `max_lines` asks for another number.
const DEFAULT_VERSIONS: usize = 30;
/// Rows of a base in one reply, unless `max_lines` asks for another number.
const DEFAULT_BASE_ROWS: usize = 100;
const SIMILAR_NOTES: usize = 10;
const MAX_PATHS: usize = 50;

/// The arguments of `vault_query`, and the flags of `hive-vault read`.
#[derive(Args, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Arguments {
    /// Slug or scope:slug; optional with `path`.
    #[arg(long, short, help = "The project that the path or section is in")]
    project: Option<String>,
    /// context (default), roadmap, tasks, handoff or lessons.
    #[arg(long, help = "context, roadmap, tasks, handoff or lessons")]
    section: Option<String>,
    /// A path, a note's name or a [[link]]. Wins over `section`.
    #[allow(rustdoc::broken_intra_doc_links, reason = "users read this, and the brackets are a wikilink")]
    #[arg(skip)]
    pub path: Option<String>,
    /// Several notes in one call.
    #[arg(skip)]
    pub paths: Vec<String>,
    /// Return only this heading's part: its text, a unique piece of it, "Parent > Child" or ^block.
    #[arg(long, help = "Only this heading's part")]
    heading: Option<String>,
    /// Default content. links includes backlinks; diff is since `revision`, or the last change;
    /// history names each session, and takes a folder, or no note for the whole vault; rows gives a .base's table
    /// (Name.base#View) or a canvas's cards.
    #[arg(long, value_enum, default_value_t, hide_default_value = true, help = "What to show")]
    view: ReadView,
    /// An old version, from view=history, or a date (YYYY-MM-DD).
    #[arg(long, help = "An old version, from --view history, or a date")]
    revision: Option<String>,
    /// First line, from 1; with `heading`, counted from it.
    #[arg(long, default_value_t, hide_default_value = true, help = "The first line, from 1")]
    #[arg(value_parser = count_parser())]
    offset: usize,
    /// First character of that line, from 1.
    #[arg(
        long,
        default_value_t,
        hide_default_value = true,
        help = "The first character of that line, from 1"
    )]
    #[arg(value_parser = count_parser())]
    column: usize,
    /// Default 0: no limit.
    #[arg(long, default_value_t, hide_default_value = true, help = "At most this many lines")]
    #[arg(value_parser = count_parser())]
    max_lines: usize,
    /// Put type, status and tags above the text.
    #[arg(skip)]
    include_metadata: bool,
    /// Fill in embedded notes and bases.
    #[arg(long, help = "Fill in embedded notes and bases")]
    expand: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReadView {
    #[default]
    Content,
    Outline,
    Links,
    History,
    Diff,
    Rows,
    Similar,
}

impl Arguments {
    /// Whether the reply is the note's own text, which a pipe must get unchanged.
    pub fn returns_note_text(&self) -> bool {
        matches!(self.view, ReadView::Content | ReadView::Diff)
    }
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_query";

    /// Reads the requested view of one note, or of each of `paths`. Reading several fails only if all of them fail.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let window =
            Window { offset: self.offset, column: self.column, max_lines: self.max_lines, max_chars: 0 };
        let request = match self.view {
            ReadView::Content => ReadRequest::Content(ContentOptions {
                heading: self.heading.as_deref(),
                with_metadata: self.include_metadata,
                is_expanded: self.expand,
            }),
            ReadView::Outline => ReadRequest::Outline,
            ReadView::Links => ReadRequest::Links,
            ReadView::History => ReadRequest::History { limit: window.last_line(DEFAULT_VERSIONS) },
            ReadView::Diff => ReadRequest::Diff,
            ReadView::Similar if !self.paths.is_empty() => {
                return Err(Error::refused("view=similar takes one note.", "Pass `path`."));
            }
            ReadView::Similar => {
                let found = similar(call, name, Paging { skip: self.offset, limit: SIMILAR_NOTES })?;
                return Ok(Outcome::Notes(found, ReplyBudget::for_reply(self.max_lines)));
            }
            ReadView::Rows => ReadRequest::Rows { name: self.heading.as_deref() },
        };
        // When a base is read as a table, `offset` and `max_lines` count rows and not lines.
        let row_paging = Paging {
            skip: self.offset.saturating_sub(1),
            limit: if self.max_lines == 0 { DEFAULT_BASE_ROWS } else { self.max_lines },
        };
        let read_note = |name| read(call, name, self.revision.as_deref(), request, row_paging);
        if self.paths.is_empty() {
            return Ok(Outcome::Reading(read_note(name)?, window));
        }
        if self.paths.len() > MAX_PATHS {
            return Err(Error::refused(
                "There are more `paths` than the limit of 50 a call.",
                "Send them in several calls.",
            ));
        }
        let mut results = Vec::new();
        for path in self.path.iter().chain(&self.paths) {
            call.deadline.check()?;
            results.push((path.clone(), read_note(NoteName { path: Some(path), ..name })));
        }
        if let (_, Err(first_error)) = &results[0]
            && results.iter().all(|(_, result)| result.is_err())
        {
            return Err(first_error.clone());
        }
        Ok(Outcome::Readings(results, window))
    }
}
