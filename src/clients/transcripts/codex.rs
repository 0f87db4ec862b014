//! Reads a line of a Codex transcript. Newer versions write one item for each prompt, command and edit. Older ones write
//! events, and a command's result on a line of its own.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::{Activity, PendingCommand, ReaderState, Record, parse, text_of};
use crate::clients::command_output::WrappedOutput;
use crate::clients::event::{CommandResult, CommandStatus};
use crate::shell::Dialect;

const SHELL_TOOLS: [&str; 3] = ["exec_command", "shell_command", "shell"];

#[derive(Deserialize)]
struct Line<'a> {
    timestamp: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    payload: Payload<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: Option<String>,
    session_id: Option<String>,
    cwd: Option<String>,
    /// `cli` or `vscode` for a person's session, `exec` for a script's, and an object for a subagent.
    source: Value,
    #[serde(borrow)]
    item: Option<Item<'a>>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    name: Option<&'a str>,
    call_id: Option<&'a str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: &'a str,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    command: Option<CommandLine>,
    /// A `file:` URL.
    cwd: Option<String>,
    exit_code: Option<i64>,
    aggregated_output: Option<String>,
}

#[derive(Deserialize)]
struct ShellArguments {
    #[serde(alias = "command")]
    cmd: CommandLine,
    workdir: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum CommandLine {
    Text(String),
    Words(Vec<String>),
}

/// The records in `text`, or `None` if it is no line of this format.
pub fn read_line(text: &str, state: &mut ReaderState) -> Option<Vec<Record>> {
    let Line { timestamp, kind, payload } = serde_json::from_str(text).ok()?;
    let record = match (kind, payload.kind) {
        // A subagent's file repeats its parent's first line after its own.
        ("session_meta", _) if state.session.is_empty() => {
            start_session(payload, state);
            None
        }
        ("turn_context", _) => {
            state.folder = payload.cwd?;
            None
        }
        ("event_msg", "item_completed") => read_item(payload.item?, timestamp, state),
        ("event_msg", "user_message") if !state.is_unattended => {
            let prompt = text_of(payload.message?);
            Record::new(&format!("{timestamp} {prompt}"), timestamp, &state.folder, Activity::typed(&prompt)?)
        }
        ("event_msg", "patch_apply_end") => Record::new("", timestamp, &state.folder, Activity::Edit),
        ("response_item", "function_call") if SHELL_TOOLS.contains(&payload.name?) => {
            let arguments: ShellArguments =
                serde_json::from_str(&parse::<String>(payload.arguments?)?).ok()?;
            let folder = Path::new(&state.folder).join(arguments.workdir.unwrap_or_default());
            let (line, dialect) = arguments.cmd.into_line();
            state.add_pending(PendingCommand {
                call_id: payload.call_id?.to_owned(),
                line,
                dialect,
                folder: folder.to_string_lossy().into_owned(),
            });
            None
        }
        ("response_item", "function_call_output") => finish_call(&payload, timestamp, state),
        _ => None,
    };
    Some(Vec::from_iter(record))
}

/// Takes the session's id and folder from the `payload` of its first line.
fn start_session(payload: Payload, state: &mut ReaderState) {
    let parent = payload.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(str::to_owned);
    state.is_unattended = payload.source.is_object() || payload.source == "exec" || payload.source == "mcp";
    state.session = parent.or(payload.session_id).or(payload.id).unwrap_or_default();
    state.folder = payload.cwd.unwrap_or_default();
}

/// The record for `item`, if it is a person's prompt, an edit, or a command that has run to its end.
fn read_item(item: Item, timestamp: &str, state: &mut ReaderState) -> Option<Record> {
    let mut folder = state.folder.clone();
    let activity = match item.kind {
        "UserMessage" if !state.is_unattended => Activity::typed(&text_of(item.content?))?,
        "FileChange" => Activity::Edit,
        "CommandExecution" => {
            // Some models' commands are written in the older form too.
            state.take_pending(item.id);
            // An interrupted command has the exit code -1, and a declined one has none.
            let status = CommandStatus::of_exit_code(item.exit_code.filter(|code| *code >= 0)?);
            if let Ok(url) = url::Url::parse(&item.cwd.unwrap_or_default())
                && let Ok(path) = url.to_file_path()
            {
                folder = path.to_string_lossy().into_owned();
            }
            let result = CommandResult { output: item.aggregated_output.unwrap_or_default(), status };
            let (line, dialect) = item.command?.into_line();
            Activity::Command { line, dialect, result }
        }
        _ => return None,
    };
    Record::new(item.id, timestamp, &folder, activity)
}

/// The record of the command whose output is in `payload`. `None` for another tool, and for a command that still runs.
fn finish_call(payload: &Payload, timestamp: &str, state: &mut ReaderState) -> Option<Record> {
    let command = state.take_pending(payload.call_id?)?;
    let WrappedOutput { output, exit_code } = WrappedOutput::parse(&text_of(payload.output?));
    let result = CommandResult { output, status: CommandStatus::of_exit_code(exit_code?) };
    let id = format!("{} {timestamp}", command.call_id);
    Record::new(
        &id,
        timestamp,
        &command.folder,
        Activity::Command { line: command.line, dialect: command.dialect, result },
    )
}

impl CommandLine {
    /// The line as the model wrote it, without the shell that Codex puts before it, and that shell's dialect.
    fn into_line(self) -> (String, Dialect) {
        match self {
            Self::Text(line) => (line, Dialect::NATIVE),
            Self::Words(words) => match words.as_slice() {
                [.., flag, script] if flag == "-lc" || flag == "-c" => (script.clone(), Dialect::Bash),
                [.., flag, script] if flag == "-Command" => (script.clone(), Dialect::PowerShell),
                _ => (shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(), Dialect::Bash),
            },
        }
    }
}
