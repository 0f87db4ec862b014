//! Reads a line of a Claude Code transcript. A command and its result are on different lines.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::record::{Activity, PendingCommand, ReaderState, Record, parse, text_of};
use crate::clients::event::{CommandResult, CommandStatus};
use crate::shell::Dialect;

const EDIT_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
/// The starts of the user lines that Claude Code writes itself. Older versions mark them in no other way.
const GENERATED_OPENINGS: [&str; 8] = [
    "[Request interrupted",
    "Base directory for this skill",
    "Caveat: The messages below",
    "Implement the following plan:",
    "Stop hook feedback:",
    "This session is being continued",
    "Unknown skill:",
    "<",
];
/// The start of the result of a call that the user has rejected.
const REJECTION_OPENING: &str = "The user doesn't want to proceed";
/// In older versions, the user's words follow this in that result.
const FEEDBACK_LABEL: &str = "the user said:";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    uuid: String,
    timestamp: &'a str,
    cwd: Option<String>,
    session_id: Option<String>,
    entrypoint: Option<String>,
    origin: Option<Origin>,
    prompt_source: Option<String>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    user_feedback: Option<String>,
    /// Set if the user or a hook has ended the call.
    tool_denial_kind: Option<String>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    attachment: Option<Attachment<'a>>,
}

#[derive(Deserialize)]
struct Origin {
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    origin: Option<Origin>,
    command_mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(alias = "tool_use_id")]
    id: &'a str,
    name: &'a str,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct ShellInput {
    command: String,
    run_in_background: Option<bool>,
}

/// The records in `text`, or `None` if it is no line of this format.
pub fn read_line(text: &str, state: &mut ReaderState) -> Option<Vec<Record>> {
    if state.pending.is_empty() && is_plain_tool_result(text) {
        return Some(Vec::new());
    }
    let mut line: Line = serde_json::from_str(text).ok()?;
    if let Some(folder) = line.cwd.take() {
        state.folder = folder;
    }
    if let Some(session) = line.session_id.take() {
        state.session = session;
    }
    let mut records = Vec::new();
    let mut typed = line.user_feedback.take();
    match (line.kind, &line.message, &line.attachment) {
        ("assistant", Some(message), _) => {
            for call in blocks_of(message, "tool_use") {
                records.extend(start_call(&call, line.timestamp, state));
            }
        }
        ("user", Some(message), _) => {
            let results = blocks_of(message, "tool_result");
            if typed.is_none() && results.is_empty() && line.is_from_person(line.origin.as_ref()) {
                typed = unless_generated(text_of(message.content));
                // A call that has no result by the next turn will never get one.
                state.pending.clear();
            }
            for result in results {
                typed = typed.or_else(|| feedback_in(&result));
                records.extend(finish_call(&result, &line, state));
            }
        }
        ("attachment", _, Some(attachment)) if attachment.kind == "queued_command" => {
            let is_prompt = attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
            if is_prompt && line.is_from_person(attachment.origin.as_ref()) {
                typed = unless_generated(text_of(attachment.prompt?));
            }
        }
        _ => {}
    }
    if let Some(prompt) = typed.as_deref().and_then(Activity::typed) {
        let id = format!("{} {}", line.uuid, line.timestamp);
        records.extend(Record::new(&id, line.timestamp, &state.folder, prompt));
    }
    Some(records)
}

/// Whether the line `text` is a tool's result with no error and no words of the user. Such lines are most of a transcript,
/// and tell nothing unless a command awaits its result, so they are recognized without parsing. The quotes in these
/// patterns would be escaped inside a string.
fn is_plain_tool_result(text: &str) -> bool {
    static FINDERS: LazyLock<[Finder; 3]> = LazyLock::new(|| {
        [r#""type":"tool_result""#, r#""is_error":true"#, r#""userFeedback""#].map(Finder::new)
    });
    let [result, error, feedback] = &*FINDERS;
    let has = |finder: &Finder| finder.find(text.as_bytes()).is_some();
    has(result) && !has(error) && !has(feedback)
}

impl Line<'_> {
    /// Whether a person has sent the prompt in this line, which has this `origin` unless the version is old.
    fn is_from_person(&self, origin: Option<&Origin>) -> bool {
        if [self.is_sidechain, self.is_meta, self.is_compact_summary].contains(&Some(true)) {
            return false;
        }
        if let Some(origin) = origin {
            return origin.kind.as_deref() == Some("human");
        }
        let is_from_script =
            |source: &Option<String>| source.as_ref().is_some_and(|name| name.starts_with("sdk"));
        !is_from_script(&self.prompt_source) && !is_from_script(&self.entrypoint)
    }
}

/// The blocks of `message` that have this `kind`.
fn blocks_of<'a>(message: &Message<'a>, kind: &str) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block> = parse(message.content).unwrap_or_default();
    blocks.retain(|block| block.kind == kind);
    blocks
}

/// `prompt`, unless Claude Code has written it. A paste or a note of the editor may stand before a person's words.
fn unless_generated(prompt: String) -> Option<String> {
    let Activity::Prompt(typed) = Activity::typed(&prompt)? else { return None };
    if GENERATED_OPENINGS.iter().any(|opening| typed.starts_with(opening)) { None } else { Some(typed) }
}

/// What the user typed when rejecting the call with this `result`.
fn feedback_in(result: &Block) -> Option<String> {
    if result.is_error != Some(true) {
        return None;
    }
    let text = text_of(result.content?);
    let (_, feedback) = text.strip_prefix(REJECTION_OPENING)?.split_once(FEEDBACK_LABEL)?;
    Some(feedback.to_owned())
}

/// Remembers `call` if it is a command. Returns the record for it if it is an edit.
fn start_call(call: &Block, timestamp: &str, state: &mut ReaderState) -> Option<Record> {
    if EDIT_TOOLS.contains(&call.name) {
        return Record::new(call.id, timestamp, &state.folder, Activity::Edit);
    }
    let dialect = match call.name {
        "Bash" => Dialect::Bash,
        "PowerShell" => Dialect::PowerShell,
        _ => return None,
    };
    let ShellInput { command, run_in_background } = parse(call.input?)?;
    // The result of a command in the background says only that it has started.
    if run_in_background != Some(true) {
        state.add_pending(PendingCommand {
            call_id: call.id.to_owned(),
            line: command,
            dialect,
            folder: state.folder.clone(),
        });
    }
    None
}

/// The record of the command that has ended with `result`. `None` for another tool, and for a command that was denied or
/// interrupted.
fn finish_call(result: &Block, line: &Line, state: &mut ReaderState) -> Option<Record> {
    let command = state.take_pending(result.id)?;
    let output = result.content.map(text_of).unwrap_or_default();
    let status = match result.is_error {
        Some(true) if output.starts_with("Exit code ") && line.tool_denial_kind.is_none() => {
            CommandStatus::Failed
        }
        Some(true) => return None,
        _ => CommandStatus::Succeeded,
    };
    let activity = Activity::Command {
        line: command.line,
        dialect: command.dialect,
        result: CommandResult { output, status },
    };
    Record::new(&format!("{} {}", result.id, line.timestamp), line.timestamp, &command.folder, activity)
}
