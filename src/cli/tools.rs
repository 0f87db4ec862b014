//! The commands that call a tool: `search`, `read`, `list`, `brief`, `health`, `undo` and `restore`.
//!
//! Their flags are defined with the tool's arguments, in `tools/`. This file adds only the forms that suit a shell
//! better, such as a query that is typed as several words.

use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, Format};
use super::server;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::reply::{Audience, ExitVerdict, Reply};
use crate::tools::{
    self, Request, ToolArguments, session_briefing, vault_health, vault_list, vault_query, vault_search,
    vault_write,
};
use crate::workspace::{Caller, OpenVault, Session, Workspace};

#[derive(Args)]
pub struct SearchCommand {
    /// Keywords or a whole question
    query: Vec<String>,
    /// Rank by relevance, even if some note holds the text itself
    #[arg(long, conflicts_with_all = ["literal", "use_regex"])]
    ranked: bool,
    /// Find the text itself only
    #[arg(long)]
    literal: bool,
    #[command(flatten)]
    arguments: vault_search::Arguments,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct ReadCommand {
    #[arg(help = "A path, a note's name or a [[link]]; or several")]
    path: Vec<String>,
    #[command(flatten)]
    arguments: vault_query::Arguments,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct ListCommand {
    #[command(flatten)]
    arguments: vault_list::Arguments,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct BriefCommand {
    #[command(flatten)]
    arguments: session_briefing::Arguments,
    #[arg(long = "project", short, hide = true, conflicts_with = "project")]
    project_flag: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct HealthCommand {
    #[command(flatten)]
    arguments: vault_health::Arguments,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct UndoCommand {
    /// `last` for the latest change, or a session's id, the start of one, or a commit
    #[arg(value_name = "last|ID")]
    id: String,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct RestoreCommand {
    /// The note or attachment, which may have been deleted
    path: String,
    /// A commit from `hive-vault log PATH`, or a date [default: the version before the last change]
    #[arg(long, value_name = "REVISION")]
    revision: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Calls the tool that takes `arguments`, and flushes the workspace. The arguments are passed as JSON, so they go
/// through the same checks as a client's.
pub fn call<A: ToolArguments + Serialize>(workspace: &Workspace, arguments: A) -> Result<Reply> {
    let Value::Object(arguments) = json!(arguments) else {
        return Err(Error::failed(format!("The arguments of {} are no object.", A::TOOL), ""));
    };
    let request = Request {
        tool: A::TOOL,
        arguments,
        key: None,
        session: &Session::default(),
        caller: &Caller::at_command_line(&workspace.config),
        deadline: &Deadline::after(workspace.config.tool_timeout),
        audience: Audience::Terminal,
    };
    let reply = tools::call(workspace, request);
    workspace.flush();
    reply.unwrap_or_else(|| Err(Error::failed(format!("There is no tool {}.", A::TOOL), "")))
}

/// Calls a tool and prints its reply: as JSON if `format` asks for that, and otherwise with `print_text`.
fn call_and_print(
    workspace: &Workspace,
    arguments: impl ToolArguments + Serialize,
    format: &Format,
    print_text: fn(&Reply),
) -> Result<ExitCode> {
    let reply = call(workspace, arguments).inspect_err(|error| format.print_json_error(error))?;
    let code = if reply.verdict == ExitVerdict::Fine { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if format.json {
        output::print_json(&reply.into_json());
    } else {
        if let Some(aside) = &reply.side_notice {
            output::print_to_stderr(aside);
        }
        print_text(&reply);
    }
    Ok(code)
}

impl SearchCommand {
    /// Calls `vault_search` with the query's words joined, and prints the reply.
    pub fn run(self) -> Result<ExitCode> {
        let mut arguments = self.arguments;
        arguments.query = Some(self.query.join(" "));
        if self.ranked || self.literal {
            arguments.ranked = Some(self.ranked);
        }
        // A terminal has room for every literal match.
        arguments.max_lines = Some(0);
        call_and_print(&*server::open_workspace()?, arguments, &self.format, output::print_reply)
    }
}

impl ReadCommand {
    /// Calls `vault_query` for the given paths, and prints the reply. A note's text reaches a pipe unchanged.
    pub fn run(self) -> Result<ExitCode> {
        let mut arguments = self.arguments;
        let mut paths = self.path.into_iter();
        arguments.path = paths.next();
        arguments.paths = paths.collect();
        let print_note = |reply: &Reply| output::print_note(&reply.text);
        let print_text = if arguments.returns_note_text() { print_note } else { output::print_reply };
        call_and_print(&*server::open_workspace()?, arguments, &self.format, print_text)
    }
}

impl ListCommand {
    /// Calls `vault_list`, and prints the reply.
    pub fn run(self) -> Result<ExitCode> {
        call_and_print(&*server::open_workspace()?, self.arguments, &self.format, output::print_reply)
    }
}

impl BriefCommand {
    /// Calls `session_briefing`, and prints the reply. The project can be given by position or with `--project`.
    pub fn run(self) -> Result<ExitCode> {
        let mut arguments = self.arguments;
        arguments.project = arguments.project.or(self.project_flag);
        call_and_print(&*server::open_workspace()?, arguments, &self.format, output::print_reply)
    }
}

impl HealthCommand {
    /// Calls `vault_health`, and prints the reply.
    pub fn run(self) -> Result<ExitCode> {
        call_and_print(&*server::open_workspace()?, self.arguments, &self.format, output::print_reply)
    }
}

impl UndoCommand {
    /// Reverts a session or a commit through `vault_write`, and prints the reply.
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::open_workspace()?;
        let arguments = vault_write::Arguments::revert(self.id, self.dry_run);
        let code = call_and_print(&workspace, arguments, &self.format, output::print_reply)?;
        let has_private_rules = !OpenVault::open(&workspace)?.vault.private_rules().is_empty();
        if has_private_rules {
            output::print_to_stderr("Private notes are left as they are, apart from their links.");
        }
        Ok(code)
    }
}

impl RestoreCommand {
    /// Restores a note through `vault_write`, and prints the reply.
    pub fn run(self) -> Result<ExitCode> {
        let arguments = vault_write::Arguments::restore(self.path, self.revision);
        call_and_print(&*server::open_workspace()?, arguments, &self.format, output::print_reply)
    }
}
