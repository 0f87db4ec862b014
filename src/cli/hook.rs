//! `hook`: answers one event. A client shows what a hook complains of, and takes exit code 2 as a veto, so whatever
//! goes wrong ends in silence and 0.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::Value;

use super::{output, server};
use crate::clients::parse_hook_input;
use crate::config::Config;
use crate::deadline::{Deadline, supervisor};
use crate::error::{Error, IoContext, Result};
use crate::hooks::{self, Event};
use crate::logging::{self, LogError};
use crate::memory::recall::Cue;
use crate::workspace::Workspace;

/// Waits for git and for locks end after this long, which leaves time to answer without them.
const WORK_LIMIT: Duration = Duration::from_millis(1400);
/// The process ends after this long, even if a disk or its stdin keeps it waiting.
const PROCESS_LIMIT: Duration = Duration::from_millis(1600);
/// How long the line about that may take to write.
const LOG_LIMIT: Duration = Duration::from_millis(50);
const MAX_EVENT_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub struct HookCommand {
    /// Use this setting, as if it were in the environment
    #[arg(long = "env", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
    /// Tell why each lesson would be offered or not, and record nothing
    #[arg(long)]
    explain: bool,
    /// Explain this prompt, in place of an event on stdin
    #[arg(long, requires = "explain", group = "cue", value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Explain the reading of this file
    #[arg(long, requires = "explain", group = "cue", value_name = "PATH")]
    file: Option<PathBuf>,
    /// Explain a command's failure with this output
    #[arg(long, requires = "explain", group = "cue", value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
}

impl HookCommand {
    pub fn run(self) -> Result<ExitCode> {
        if self.explain {
            return self.explain();
        }
        if std::io::stdin().is_terminal() {
            output::remark("A client runs this, with an event on stdin; `hive-vault setup` arranges that.");
            return Ok(ExitCode::SUCCESS);
        }
        match run_with_timeout(PROCESS_LIMIT, move || self.answer()) {
            Ok(Some(answer)) => output::print_json(&answer),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => {}
            Err(RecvTimeoutError::Timeout) => {
                // The disk that held up the answer may hold up the log too.
                let _ = run_with_timeout(LOG_LIMIT, || tracing::warn!("a hook ran out of time"));
            }
        }
        supervisor::end_all();
        Ok(ExitCode::SUCCESS)
    }

    fn explain(self) -> Result<ExitCode> {
        let file = self.file.map(|file| Cue::Files(vec![std::path::absolute(&file).unwrap_or(file)]));
        let event = match self.prompt.map(Cue::Prompt).or(file).or(self.error.map(Cue::Failure)) {
            Some(cue) => Some(Event::of(cue)),
            None if std::io::stdin().is_terminal() => None,
            None => match parse_hook_input(&read_stdin().cannot("read stdin")?) {
                Ok(Some(sent)) => Event::new(sent.kind, sent.origin),
                _ => None,
            },
        };
        let event = event.ok_or_else(|| {
            Error::refused(
                "There is no event on stdin that a hook acts on.",
                "Give one as JSON, or use --prompt, --file or --error.",
            )
        })?;
        let workspace = server::for_command_with(Config::load_with(&self.variables)?);
        output::show(
            hooks::explain(&workspace, &event, &Deadline::after(workspace.config.tool_timeout))?.trim_start(),
        );
        Ok(ExitCode::SUCCESS)
    }

    /// The hook's output, or `None` for silence. The reason for an unintended silence is logged.
    fn answer(&self) -> Option<Value> {
        let deadline = Deadline::after(WORK_LIMIT);
        let input = read_stdin().cannot("read stdin");
        // Without the settings there is no place for a log. `doctor` reports that error.
        let config = Config::load_with(&self.variables).ok()?;
        logging::start_for_hook(&config);
        let input = input.ok_or_log("a hook got no event")?;
        let sent = match parse_hook_input(&input) {
            Ok(sent) => sent?,
            Err(error) => {
                // The error's message can quote a prompt.
                tracing::warn!(bytes = input.len(), error = ?error.classify(), "a hook could not parse its event");
                return None;
            }
        };
        let event = Event::new(sent.kind, sent.origin)?;
        let answer = hooks::answer(&Workspace::new(config), &event, &deadline);
        let text = answer.ok_or_log("a hook failed")??;
        Some(sent.output_format.with_context(&text))
    }
}

/// Runs `job` on a thread, which is left behind if it takes longer than `timeout`.
fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(job()));
    receiver.recv_timeout(timeout)
}

/// Whether the command line is a client's call of `hook`, whose mistakes must not end in an error.
pub fn is_called_by_client() -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    words.first().is_some_and(|command| command == "hook") && !words.iter().any(|word| word == "--explain")
}

fn read_stdin() -> std::io::Result<Vec<u8>> {
    let mut input = Vec::new();
    std::io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut input)?;
    Ok(input)
}

fn variable(assignment: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = assignment.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
