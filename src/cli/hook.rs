//! `hook`: answers one event from a client. A client shows a hook's errors to the user and takes exit code 2 as a veto,
//! so every failure ends with no output and exit code 0.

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
use crate::hooks::trial::{TRIAL_EVENT, answer_trial};
use crate::hooks::{self, Event, Trigger};
use crate::logging::{self, LogError};
use crate::memory::recall::{Cue, Prompt};
use crate::memory::rules::Action;
use crate::shell::Dialect;
use crate::workspace::Workspace;

/// Waits for git and for locks end after this long, which leaves time to answer without them.
const WORK_TIMEOUT: Duration = Duration::from_millis(1400);
/// The process ends after this long, even if a disk or its stdin keeps it waiting.
const PROCESS_TIMEOUT: Duration = Duration::from_millis(1600);
/// How long writing the log line about a timeout may take.
const LOG_TIMEOUT: Duration = Duration::from_millis(50);
const MAX_EVENT_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
pub struct HookCommand {
    /// Use this setting, as if it were in the environment
    #[arg(long = "env", value_name = "NAME=VALUE", value_parser = parse_variable)]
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
    /// Say which rule would stop this command line
    #[arg(long, requires = "explain", group = "cue", value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// Say which rule would stop an edit of this file
    #[arg(long, requires = "explain", group = "cue", value_name = "PATH")]
    edit: Option<PathBuf>,
}

impl HookCommand {
    /// Answers the event on stdin within [`PROCESS_TIMEOUT`]. Only `--explain` can fail.
    pub fn run(self) -> Result<ExitCode> {
        if self.explain {
            return self.explain();
        }
        if std::io::stdin().is_terminal() {
            output::print_to_stderr(
                "A client runs this, with an event on stdin; `hive-vault setup` arranges that.",
            );
            return Ok(ExitCode::SUCCESS);
        }
        match run_with_timeout(PROCESS_TIMEOUT, move || self.answer()) {
            Ok(Some(answer)) => output::print_json(&answer),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => {}
            Err(RecvTimeoutError::Timeout) => {
                // The disk that held up the answer may hold up the log too.
                let _ = run_with_timeout(LOG_TIMEOUT, || tracing::warn!("a hook ran out of time"));
            }
        }
        supervisor::end_all();
        Ok(ExitCode::SUCCESS)
    }

    /// Prints why each lesson would be offered or not for the event that the flags, or else stdin, describe.
    fn explain(self) -> Result<ExitCode> {
        let event = match self.trigger_from_flags() {
            Some(trigger) => Some(Event::from_trigger(trigger)),
            None if std::io::stdin().is_terminal() => None,
            None => match parse_hook_input(&read_stdin().cannot("read stdin")?) {
                Ok(Some(hook_event)) => Event::new(hook_event.kind, hook_event.origin),
                _ => None,
            },
        };
        let event = event.ok_or_else(|| {
            Error::refused(
                "There is no event on stdin that a hook acts on.",
                "Give one as JSON, or use --prompt, --file, --error, --command or --edit.",
            )
        })?;
        let workspace = server::workspace_with_config(Config::load_with(&self.variables)?);
        let deadline = Deadline::after(workspace.config.tool_timeout);
        let explanation = hooks::explain(&workspace, &event, &deadline)?;
        output::print_styled(explanation.trim_start());
        Ok(ExitCode::SUCCESS)
    }

    /// The trigger that a flag of `--explain` describes, if one is given.
    fn trigger_from_flags(&self) -> Option<Trigger> {
        let absolute = |path: &PathBuf| vec![std::path::absolute(path).unwrap_or(path.clone())];
        let action = |action| Trigger::Action { action, input_hash: 0 };
        if let Some(prompt) = &self.prompt {
            Some(Trigger::Cue(Cue::Prompt(Prompt::new(prompt, ""))))
        } else if let Some(file) = &self.file {
            Some(Trigger::Cue(Cue::Files(absolute(file))))
        } else if let Some(output) = &self.error {
            Some(Trigger::Cue(Cue::Failure {
                command: String::new(),
                dialect: Dialect::NATIVE,
                output: output.clone(),
                folder: None,
            }))
        } else if let Some(line) = &self.command {
            Some(action(Action::Command {
                line: line.clone(),
                dialect: Dialect::NATIVE,
                folder: PathBuf::new(),
            }))
        } else {
            self.edit.as_ref().map(|file| action(Action::Edit(absolute(file))))
        }
    }

    /// Reads the event on stdin and returns the JSON to print. `None` if the hook has nothing to say, or after an
    /// error, which is logged.
    fn answer(&self) -> Option<Value> {
        let deadline = Deadline::after(WORK_TIMEOUT);
        // Without the settings there is no place for a log. `doctor` reports that error.
        let config = Config::load_with(&self.variables).inspect(logging::start_for_hook);
        // The event is read even then, so that the client does not write to a closed pipe.
        let input = read_stdin().cannot("read stdin").ok_or_log("a hook got no event")?;
        if input == TRIAL_EVENT.as_bytes() {
            return serde_json::to_value(answer_trial(config, &deadline)).ok();
        }
        let config = config.ok()?;
        let hook_event = match parse_hook_input(&input) {
            Ok(hook_event) => hook_event?,
            Err(error) => {
                // The error's message can quote a prompt, so only its category is logged.
                tracing::warn!(bytes = input.len(), error = ?error.classify(), "a hook could not parse its event");
                return None;
            }
        };
        let event = Event::new(hook_event.kind, hook_event.origin)?;
        let answer = hooks::answer(&Workspace::new(config), &event, &deadline);
        hook_event.output_format.render(&answer.ok_or_log("a hook failed")?)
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

/// Whether the process was started as `hook` without `--explain`, which is how a client calls it.
pub fn is_called_by_client() -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    words.first().is_some_and(|command| command == "hook") && !words.iter().any(|word| word == "--explain")
}

/// Reads stdin to its end, or up to [`MAX_EVENT_BYTES`].
fn read_stdin() -> std::io::Result<Vec<u8>> {
    let mut input = Vec::new();
    std::io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut input)?;
    Ok(input)
}

/// Splits the `NAME=VALUE` of `--env` into the name and the value.
fn parse_variable(assignment: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = assignment.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
