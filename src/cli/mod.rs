//! The command line. Only this module prints.
//!
//! Start with [`run`] in this file, which parses the arguments and dispatches to the file of the subcommand. A
//! subcommand gets its workspace from `server.rs`, makes a call into the modules below, and prints the result through
//! `output.rs`. With no arguments, the program serves MCP on stdin and stdout.

mod config;
mod doctor;
mod hook;
mod import;
mod index;
mod init;
mod learn;
mod lessons;
mod log;
mod merge_driver;
mod output;
mod screen;
mod server;
mod service;
mod setup;
mod status;
mod sync;
mod tools;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::attachments::pdf;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};

/// Lasting, shared memory for coding assistants, in your own Markdown vault.
///
/// With no arguments, this is an MCP server on stdin and stdout. Start with `hive-vault setup`.
#[derive(Parser)]
#[command(name = "hive-vault", bin_name = "hive-vault", version)]
#[command(after_help = "Exit codes: 0 success; 1 nothing found, or a fault found; 2 bad \
     usage, a bad setting or an error.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make or adopt a vault
    Init(init::InitCommand),
    /// Register the server and its hooks with your clients
    Setup(setup::SetupCommand),
    /// Copy ADRs, a CLAUDE.md or other Markdown into a project
    Import(import::ImportCommand),
    /// Check the setup, and say how to fix what is wrong
    Doctor,
    /// List every setting with its value and its source
    Config(output::Format),
    /// Search the notes
    Search(tools::SearchCommand),
    /// Print a note, one heading of it, or its outline, links, history or diff
    Read(tools::ReadCommand),
    /// List projects, files, tags or properties
    List(tools::ListCommand),
    /// Print a project's briefing
    Brief(tools::BriefCommand),
    /// List a project's rules and lessons, or add or retract one
    Lessons(lessons::LessonsCommand),
    /// Review the rules and fixes that this repository's past sessions suggest
    Learn(learn::LearnCommand),
    /// Report on the vault, or list the findings of its checks
    Health(tools::HealthCommand),
    /// Show what each session changed, or the changes to one note or folder
    Log(log::LogCommand),
    /// Take back the last change, a session or a commit, and keep all others
    Undo(tools::UndoCommand),
    /// Bring back a note's previous version, or an older one
    Restore(tools::RestoreCommand),
    /// Show the outbox, index, hooks, budget, workers and daemon
    Status(output::Format),
    /// Build the caches now
    Index(index::IndexCommand),
    /// Commit, fetch, rebase and push
    Sync,
    /// Run the daemon: one warm process for all clients of this vault
    Serve,
    /// Be an MCP server on stdio that uses the daemon when it runs
    Client,
    /// Have the system keep the daemon running
    #[command(subcommand)]
    Service(service::ServiceCommand),
    /// Answer a client's hook event, given as JSON on stdin
    Hook(hook::HookCommand),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    MergeDriver(merge_driver::MergeDriverCommand),
    #[command(hide = true, name = pdf::SUBCOMMAND)]
    PdfText,
}

/// Runs the program with the process's arguments, and returns its exit code.
pub fn run() -> ExitCode {
    crate::fail_point::arm();
    crate::platform::allocator::limit_retention();
    // A panic's message can quote a note, so its control characters must be replaced like those of any other output.
    std::panic::set_hook(Box::new(|panic| output::print_to_stderr(&format!("hive-vault {panic}"))));
    // Only an empty command line serves, so that a typo can never start a server that waits on stdin.
    let outcome = if std::env::args_os().len() > 1 {
        match Arguments::try_parse() {
            Ok(arguments) => arguments.command.run(),
            // A client takes a hook's exit code 2 as a veto, so a hook's usage error must exit with 0.
            Err(usage_error) if usage_error.use_stderr() && hook::is_called_by_client() => {
                let _ = usage_error.print();
                Ok(ExitCode::SUCCESS)
            }
            Err(usage_error) => usage_error.exit(),
        }
    } else {
        if std::io::stdin().is_terminal() {
            output::print_to_stderr(
                "hive-vault is waiting for an MCP client's messages on stdin; Ctrl-C ends it.\n\
                 `hive-vault setup` registers it with your clients, and `hive-vault --help` lists the commands.",
            );
        }
        Config::load().and_then(server::run_stdio)
    };
    outcome.unwrap_or_else(|error: Error| {
        output::print_error(&error);
        ExitCode::from(if error.kind == ErrorKind::Missing { 1 } else { 2 })
    })
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "hive-vault", &mut script);
                output::print_code(&String::from_utf8_lossy(&script));
                Ok(ExitCode::SUCCESS)
            }
            Self::MergeDriver(command) => command.run(),
            Self::PdfText => {
                output::print_json(&serde_json::json!(pdf::extract_from_stdin()));
                Ok(ExitCode::SUCCESS)
            }
            Self::Serve => server::run_daemon(Config::load()?),
            Self::Client => server::run_relay(Config::load()?),
            Self::Doctor => Ok(doctor::run()),
            Self::Config(format) => config::run(&format),
            Self::Hook(command) => command.run(),
            Self::Setup(command) => command.run(),
            Self::Import(command) => command.run(),
            Self::Init(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Read(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Brief(command) => command.run(),
            Self::Lessons(command) => command.run(),
            Self::Learn(command) => command.run(),
            Self::Health(command) => command.run(),
            Self::Log(command) => command.run(),
            Self::Undo(command) => command.run(),
            Self::Restore(command) => command.run(),
            Self::Status(format) => status::run(&format),
            Self::Index(command) => command.run(),
            Self::Sync => sync::run(),
            Self::Service(action) => action.run(),
        }
    }
}
