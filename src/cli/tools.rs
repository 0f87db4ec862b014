//! `search`, `read`, `list`, `brief`, `health` and `undo`: flags in, the tool's own reply out.

use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};

use super::output::{self, Format};
use super::server;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::reply::{Audience, Reply, Verdict};
use crate::tools::{self, Request};
use crate::workspace::{Caller, OpenVault, Session, Workspace};

#[derive(Args)]
pub struct Search {
    /// Keywords or a whole question
    query: Vec<String>,
    /// Rank by relevance, even if some note holds the text itself
    #[arg(long, conflicts_with_all = ["literal", "regex"])]
    ranked: bool,
    /// Find the text itself only
    #[arg(long)]
    literal: bool,
    /// The query is a regular expression
    #[arg(long)]
    regex: bool,
    /// Only in this project
    #[arg(long, short)]
    project: Option<String>,
    /// Only in this scope
    #[arg(long)]
    scope: Option<String>,
    /// Only notes of this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only notes with this status
    #[arg(long)]
    status: Option<String>,
    /// Only notes with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only notes changed in the last N days
    #[arg(long, value_name = "N")]
    since_days: Option<u32>,
    /// Only in this folder or glob; with ! before it, anywhere else
    #[arg(long)]
    path: Option<String>,
    /// Only notes for which this expression of Obsidian's Bases holds
    #[arg(long = "where", value_name = "EXPRESSION")]
    condition: Option<String>,
    /// The order, such as "rating desc, file.name"
    #[arg(long, allow_hyphen_values = true, value_name = "KEYS")]
    sort: Option<String>,
    /// Print a table with these columns, such as "rating, year"
    #[arg(long)]
    fields: Option<String>,
    /// List tasks instead of notes
    #[arg(long, num_args = 0..=1, default_missing_value = "open", value_parser = tools::choices("vault_search", "tasks"))]
    tasks: Option<String>,
    /// Skip N results
    #[arg(long, value_name = "N")]
    offset: Option<u32>,
    /// Show at most N results, or with 0 as many as fit [default: 10, or 50 in a table]
    #[arg(long, short = 'n', visible_alias = "max-results", value_name = "N")]
    limit: Option<u32>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Read {
    /// A path, a note's name or a [[link]]; or several
    #[allow(rustdoc::broken_intra_doc_links, reason = "users read this, and the brackets are a wikilink")]
    path: Vec<String>,
    /// The project that the path or section is in
    #[arg(long, short)]
    project: Option<String>,
    /// context, roadmap, tasks, handoff or lessons
    #[arg(long)]
    section: Option<String>,
    /// Only this heading's part
    #[arg(long)]
    heading: Option<String>,
    /// What to show
    #[arg(long, value_parser = tools::choices("vault_query", "view"))]
    view: Option<String>,
    /// Fill in embedded notes and bases
    #[arg(long)]
    expand: bool,
    /// An old version, from --view history, or a date
    #[arg(long)]
    revision: Option<String>,
    /// The first line, from 1
    #[arg(long)]
    offset: Option<u32>,
    /// The first character of that line, from 1
    #[arg(long)]
    column: Option<u32>,
    /// At most this many lines
    #[arg(long)]
    max_lines: Option<u32>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct List {
    /// A folder [default: the project's, or else the projects]
    path: Option<String>,
    /// Only in this project
    #[arg(long, short)]
    project: Option<String>,
    /// What to list
    #[arg(long, value_parser = tools::choices("vault_list", "view"))]
    view: Option<String>,
    /// Only the names that match this glob
    #[arg(long)]
    pattern: Option<String>,
    /// Skip N rows
    #[arg(long, value_name = "N")]
    offset: Option<u32>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Brief {
    /// [default: the project of the working folder]
    project: Option<String>,
    #[arg(long = "project", short, hide = true, conflicts_with = "project")]
    project_flag: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Health {
    /// Only this project
    #[arg(long, short)]
    project: Option<String>,
    /// List each finding of these checks, and exit 1 if there are any
    #[arg(long, visible_alias = "check", value_delimiter = ',', value_parser = tools::choices("vault_health", "checks"))]
    checks: Vec<String>,
    /// Show at most N findings [default: 50]
    #[arg(long, value_name = "N")]
    max_issues: Option<u32>,
    /// Add calls and reply sizes
    #[arg(long)]
    usage: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Undo {
    /// A session's id, the start of one, or a commit
    id: String,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

/// Calls a tool as a client would.
pub fn call(workspace: &Workspace, tool: &str, arguments: Value) -> Result<Reply> {
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let reply = tools::call(
        workspace,
        Request {
            tool,
            arguments,
            key: None,
            session: &Session::default(),
            caller: &Caller::at_command_line(&workspace.config),
            deadline: &Deadline::after(workspace.config.tool_timeout),
            audience: Audience::Terminal,
        },
    );
    workspace.flush();
    reply.unwrap_or_else(|| Err(Error::failed(format!("There is no tool {tool}."), "")))
}

/// Prints a tool's reply, with `show` unless JSON is wanted, or its error.
fn report(
    workspace: &Workspace,
    tool: &str,
    arguments: Value,
    format: &Format,
    show: fn(&str),
) -> Result<ExitCode> {
    let reply = call(workspace, tool, arguments).inspect_err(|error| format.report(error))?;
    let code = if reply.verdict == Verdict::Fine { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if format.json {
        output::print_json(&reply.into_json());
    } else {
        if let Some(aside) = &reply.aside {
            output::remark(aside);
        }
        show(&reply.text);
    }
    Ok(code)
}

impl Search {
    pub fn run(self) -> Result<ExitCode> {
        let arguments = json!({
            "query": self.query.join(" "),
            "ranked": (self.ranked || self.literal).then_some(self.ranked),
            "use_regex": self.regex,
            "project": self.project,
            "scope": self.scope,
            "type_filter": self.kind,
            "status_filter": self.status,
            "tag_filter": self.tag,
            "since_days": self.since_days,
            "path": self.path,
        "where": self.condition,
        "sort": self.sort,
                    "fields": self.fields,
        "tasks": self.tasks,
        "offset": self.offset,
            "max_results": self.limit,
            "max_lines": 0,
        });
        report(&*server::for_command()?, "vault_search", arguments, &self.format, output::show)
    }
}

impl Read {
    pub fn run(self) -> Result<ExitCode> {
        let arguments = json!({ "path": self.path.first(), "paths": self.path.get(1..), "project": self.project, "section": self.section,
            "heading": self.heading,
            "view": self.view,
        "expand": self.expand,
            "revision": self.revision,
            "offset": self.offset,
            "column": self.column,
            "max_lines": self.max_lines,
        });
        let is_notes_own_text = matches!(self.view.as_deref(), None | Some("content" | "diff"));
        let show = if is_notes_own_text { output::show_note } else { output::show };
        report(&*server::for_command()?, "vault_query", arguments, &self.format, show)
    }
}

impl List {
    pub fn run(self) -> Result<ExitCode> {
        let Self { path, project, view, pattern, offset, format } = self;
        let arguments =
            json!({ "path": path, "project": project, "view": view, "pattern": pattern, "offset": offset });
        report(&*server::for_command()?, "vault_list", arguments, &format, output::show)
    }
}

impl Brief {
    pub fn run(self) -> Result<ExitCode> {
        let arguments = json!({ "project": self.project.or(self.project_flag) });
        report(&*server::for_command()?, "session_briefing", arguments, &self.format, output::show)
    }
}

impl Health {
    pub fn run(self) -> Result<ExitCode> {
        let arguments = json!({
            "project": self.project,
            "checks": self.checks,
            "max_issues": self.max_issues,
            "include_usage": self.usage,
        });
        report(&*server::for_command()?, "vault_health", arguments, &self.format, output::show)
    }
}

impl Undo {
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::for_command()?;
        let arguments = json!({ "operation": "revert", "revision": self.id, "dry_run": self.dry_run });
        let code = report(&workspace, "vault_write", arguments, &self.format, output::show)?;
        if !OpenVault::of(&workspace)?.vault.private().is_empty() {
            output::remark("Private notes are left as they are, apart from their links.");
        }
        Ok(code)
    }
}
