//! A hook event in a form that is the same for every client.

use std::path::PathBuf;

use serde::Deserialize;

use super::prompt_text::PromptText;
use crate::shell::Dialect;

/// What has happened in a session.
pub enum EventKind {
    /// The session has started or restarted.
    SessionStart(StartReason),
    /// A subagent has started, with a context of its own.
    SubagentStart,
    /// The user has sent this prompt.
    Prompt(PromptText),
    /// A tool is about to run. `input_hash` is the same for the same call, however the model describes it.
    BeforeTool { call: ToolCall, input_hash: u64 },
    /// A tool has run. There is a result only for a shell command.
    AfterTool(ToolCall, Option<CommandResult>),
    /// The assistant has ended its turn, with this message if the client sends one.
    Stop(Option<String>),
}

/// Why a session starts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum StartReason {
    /// It continues with its earlier context.
    #[serde(rename = "resume", alias = "fork")]
    Resumed,
    /// The user has emptied its context.
    #[serde(rename = "clear")]
    Cleared,
    /// A summary has replaced its context.
    #[serde(rename = "compact")]
    Compacted,
    /// It is new.
    #[default]
    #[serde(other)]
    New,
}

/// What a tool was asked to do.
pub enum ToolCall {
    /// Read the file at this path.
    ReadFile(String),
    /// Create or edit the file at this path.
    WriteFile(String),
    /// Run a shell command.
    Command(ShellCommand),
    /// Apply this patch, in the format of Codex's `apply_patch`.
    Patch(String),
    /// Anything else.
    Other,
}

/// A command line for a shell.
pub struct ShellCommand {
    /// The line, as the model wrote it.
    pub line: String,
    /// The shell that runs the line.
    pub dialect: Dialect,
    /// The folder in which the line starts, if the call names one. It may be relative to the working folder.
    pub folder: Option<String>,
}

/// How a shell command ended.
pub struct CommandResult {
    /// Its stdout and stderr.
    pub output: String,
    /// Whether it succeeded.
    pub status: CommandStatus,
}

/// Whether a shell command succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    /// Its exit code was 0.
    Succeeded,
    /// It had another exit code, or could not run.
    Failed,
    /// The client sent only its output.
    Unknown,
}

/// Where an event comes from.
#[derive(Clone, Default)]
pub struct EventOrigin {
    /// The session's id.
    pub session: Option<String>,
    /// The id of the subagent, which has a context of its own.
    pub agent: Option<String>,
    /// The working folder.
    pub folder: Option<String>,
    /// The path of the session's transcript, if its client's can be read.
    pub transcript: Option<PathBuf>,
    /// The id of the tool call, if the event is about one and the client gives them ids.
    pub call_id: Option<String>,
    /// Whether the session is known to be a script's, which no person watches. Set only for a start, a prompt or a stop.
    pub is_scripted: bool,
    /// Whether the client can show a hook's line to its user.
    pub shows_notices: bool,
    /// Whether the client has loaded Claude Code's auto memory by itself.
    pub has_auto_memory: bool,
    /// The hash of the event's bytes, which identifies a repeated delivery.
    pub fingerprint: u64,
}

/// What a hook has to say to a client.
pub enum HookAnswer {
    /// The call must not run, for this reason, which the model is given.
    Denial(String),
    /// Text for the model's context, a line for the user, both or neither.
    Remarks { context: Option<String>, notice: Option<String> },
}

impl HookAnswer {
    /// The answer of a hook that stays silent.
    pub const SILENCE: Self = Self::Remarks { context: None, notice: None };
}

impl CommandStatus {
    /// The status of a command that ended with `exit_code`.
    pub(super) fn of_exit_code(exit_code: i64) -> Self {
        if exit_code == 0 { Self::Succeeded } else { Self::Failed }
    }
}

/// `text`, unless it is missing or only whitespace.
pub(super) fn non_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}
