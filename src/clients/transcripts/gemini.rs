//! Reads a line of a Gemini CLI transcript. It writes a message again whenever one of its calls changes, and its lines name
//! no working folder.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::record::{Activity, ReaderState, Record, parse, text_of};
use crate::clients::command_output::WrappedOutput;
use crate::clients::event::{CommandResult, CommandStatus};
use crate::shell::Dialect;

/// What a hook has added to a command's output starts with this.
const HOOK_CONTEXT_TAG: &str = "<hook_context>";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    /// Only the first line has this.
    session_id: Option<String>,
    /// In the first line, `main` or `subagent`.
    kind: Option<&'a str>,
    id: &'a str,
    timestamp: &'a str,
    #[serde(rename = "type")]
    author: &'a str,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    /// What the user has typed, if `content` has more than that.
    #[serde(borrow)]
    display_content: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall<'a> {
    id: &'a str,
    name: &'a str,
    /// `success` for every command that has run, whatever its exit code.
    status: &'a str,
    timestamp: &'a str,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ShellArguments {
    command: String,
    dir_path: Option<String>,
    is_background: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultPart {
    function_response: FunctionResponse,
}

#[derive(Deserialize)]
struct FunctionResponse {
    response: Response,
}

#[derive(Deserialize)]
struct Response {
    output: String,
}

/// The records in `text`, or `None` if it is no line of this format.
pub fn read_line(text: &str, state: &mut ReaderState) -> Option<Vec<Record>> {
    let line: Line = serde_json::from_str(text).ok()?;
    if let Some(session) = line.session_id {
        state.session = session;
        state.is_unattended = line.kind == Some("subagent");
    }
    let mut records = Vec::new();
    if line.author == "user" && !state.is_unattended {
        let typed = text_of(line.display_content.or(line.content)?);
        if !typed.starts_with("<session_context>")
            && let Some(prompt) = Activity::typed(&typed)
        {
            let id = format!("{} {}", line.id, line.timestamp);
            records.extend(Record::new(&id, line.timestamp, &state.folder, prompt));
        }
    }
    for call in &line.tool_calls {
        if call.status == "success" && state.mark_finished(call.id) {
            records.extend(read_call(call, &state.folder));
        }
    }
    Some(records)
}

/// The record for a `call` that has finished, if it is an edit or a command. `root` is the session's folder.
fn read_call(call: &ToolCall, root: &str) -> Option<Record> {
    if ["replace", "write_file"].contains(&call.name) {
        return Record::new(call.id, call.timestamp, root, Activity::Edit);
    }
    if call.name != "run_shell_command" {
        return None;
    }
    let ShellArguments { command, dir_path, is_background } = parse(call.args?)?;
    if is_background == Some(true) {
        return None;
    }
    let text = parse::<Vec<ResultPart>>(call.result?)?.pop()?.function_response.response.output;
    let without_hook_text = text.split(HOOK_CONTEXT_TAG).next().unwrap_or_default();
    let WrappedOutput { output, exit_code } = WrappedOutput::parse(without_hook_text.trim_end());
    let result = CommandResult { output, status: CommandStatus::of_exit_code(exit_code.unwrap_or(0)) };
    let folder = Path::new(root).join(dir_path.unwrap_or_default());
    Record::new(
        call.id,
        call.timestamp,
        &folder.to_string_lossy(),
        Activity::Command { line: command, dialect: Dialect::NATIVE, result },
    )
}
