//! The fields that describe a tool call in a hook event. The clients share their names, and differ in the tools' names
//! and in the form of a command's result.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::command_output::WrappedOutput;
use super::event::{CommandResult, CommandStatus, EventKind, ShellCommand, ToolCall};
use crate::shell::Dialect;

/// The tools that run a shell command, in lower case.
const SHELL_TOOLS: [&str; 6] =
    ["bash", "powershell", "shell", "run_shell_command", "exec_command", "shell_command"];
/// The tools that read one file, in lower case.
const READ_TOOLS: [&str; 2] = ["read", "read_file"];
/// The tools that create, edit or delete one file, in lower case.
const WRITE_TOOLS: [&str; 9] = [
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "strreplace",
    "delete",
    "write_file",
    "replace",
    "edit_file",
];

/// The arguments in which a model only describes its call, and which it may word anew when it sends the call again.
const DESCRIPTIVE_ARGUMENTS: [&str; 4] = ["description", "instruction", "explanation", "justification"];

/// A tool call, and its result if it has run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolPayload {
    tool_name: String,
    tool_input: Value,
    #[serde(deserialize_with = "or_default")]
    tool_response: Option<Response>,
    /// Cursor sends the response here, as JSON in a string.
    #[serde(deserialize_with = "or_default")]
    tool_output: Option<String>,
    /// Copilot CLI sends the response here.
    #[serde(deserialize_with = "or_default")]
    tool_result: Option<Response>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    #[serde(deserialize_with = "or_default")]
    command: Option<Command>,
    #[serde(deserialize_with = "or_default")]
    file_path: Option<String>,
    #[serde(deserialize_with = "or_default")]
    notebook_path: Option<String>,
    #[serde(deserialize_with = "or_default")]
    absolute_path: Option<String>,
    #[serde(deserialize_with = "or_default")]
    target_file: Option<String>,
    #[serde(deserialize_with = "or_default")]
    path: Option<String>,
    /// The folder in which a command starts.
    #[serde(alias = "dir_path", alias = "working_directory", deserialize_with = "or_default")]
    workdir: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Line(String),
    /// A shell's arguments, the last of which is the line.
    Arguments(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Response {
    /// Codex sends the output alone.
    Output(String),
    Fields(Box<ResponseFields>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseFields {
    /// The text for the model, in Gemini CLI and Copilot CLI.
    #[serde(rename = "llmContent", alias = "text_result_for_llm", deserialize_with = "or_default")]
    llm_content: Option<String>,
    #[serde(deserialize_with = "or_default")]
    output: Option<String>,
    #[serde(deserialize_with = "or_default")]
    stdout: Option<String>,
    #[serde(deserialize_with = "or_default")]
    stderr: Option<String>,
    #[serde(deserialize_with = "or_default")]
    error: Option<ResponseError>,
    #[serde(deserialize_with = "or_default")]
    exit_code: Option<i64>,
    /// Cursor's name for the exit code.
    #[serde(rename = "exitCode", deserialize_with = "or_default")]
    cursor_exit_code: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    metadata: Option<ResponseMetadata>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ResponseError {
    Message(String),
    Details { message: Option<String> },
    Other(IgnoredAny),
}

#[derive(Deserialize)]
struct ResponseMetadata {
    exit_code: Option<i64>,
}

impl ToolPayload {
    /// What the tool was asked to do.
    fn call(&self) -> ToolCall {
        let name = self.tool_name.to_lowercase();
        if self.is_shell_tool() {
            ToolCall::Command(self.shell_command())
        } else if name == "apply_patch" || (name == "edit" && self.tool_input.is_string()) {
            // Copilot CLI sends a patch as the whole input of an `Edit`.
            ToolCall::Patch(
                self.tool_input.as_str().map_or_else(|| self.input().command_line(), str::to_owned),
            )
        } else if READ_TOOLS.contains(&name.as_str()) {
            self.input().file().map_or(ToolCall::Other, ToolCall::ReadFile)
        } else if WRITE_TOOLS.contains(&name.as_str()) {
            self.input().file().map_or(ToolCall::Other, ToolCall::WriteFile)
        } else {
            ToolCall::Other
        }
    }

    /// The event that the tool is about to run.
    pub fn into_before_event(mut self) -> EventKind {
        let call = self.call();
        let input = if let ToolCall::Command(command) = &call {
            format!("{:?} {}", command.folder, command.line.trim())
        } else {
            if let Some(arguments) = self.tool_input.as_object_mut() {
                arguments.retain(|name, _| !DESCRIPTIVE_ARGUMENTS.contains(&name.as_str()));
            }
            self.tool_input.sort_all_objects();
            self.tool_input.to_string()
        };
        EventKind::BeforeTool { call, input_hash: xxh3_64(input.as_bytes()) }
    }

    /// The event that the tool has run.
    pub fn into_after_event(self) -> EventKind {
        let call = self.call();
        if !self.is_shell_tool() {
            return EventKind::AfterTool(call, None);
        }
        let response = match self.tool_output {
            Some(text) => Some(serde_json::from_str(&text).unwrap_or(Response::Output(text))),
            None => self.tool_response.or(self.tool_result),
        };
        EventKind::AfterTool(call, response.map(Response::into_result))
    }

    /// The event that the tool has failed with `output`. `None` unless it runs a command, as an unknown tool with a
    /// `command` argument is taken to do.
    pub fn into_failure_event(self, output: String) -> Option<EventKind> {
        if !self.is_shell_tool() && !matches!(self.input().command, Some(Command::Line(_))) {
            return None;
        }
        let result = CommandResult { output, status: CommandStatus::Failed };
        Some(EventKind::AfterTool(ToolCall::Command(self.shell_command()), Some(result)))
    }

    fn shell_command(&self) -> ShellCommand {
        let input = self.input();
        let dialect = match self.tool_name.to_lowercase().as_str() {
            "bash" => Dialect::Bash,
            "powershell" => Dialect::PowerShell,
            _ => Dialect::NATIVE,
        };
        ShellCommand { line: input.command_line(), dialect, folder: input.workdir }
    }

    /// The arguments that hooks know.
    fn input(&self) -> ToolInput {
        ToolInput::deserialize(&self.tool_input).unwrap_or_default()
    }

    fn is_shell_tool(&self) -> bool {
        SHELL_TOOLS.contains(&self.tool_name.to_lowercase().as_str())
    }
}

impl ToolInput {
    fn command_line(&self) -> String {
        match &self.command {
            Some(Command::Line(line)) => line.clone(),
            Some(Command::Arguments(arguments)) => arguments.last().cloned().unwrap_or_default(),
            None => String::new(),
        }
    }

    fn file(&self) -> Option<String> {
        let fields =
            [&self.file_path, &self.notebook_path, &self.absolute_path, &self.target_file, &self.path];
        fields.into_iter().find_map(Clone::clone)
    }
}

impl Response {
    fn into_result(self) -> CommandResult {
        match self {
            Self::Output(text) => {
                let WrappedOutput { output, exit_code } = WrappedOutput::parse(&text);
                let status = exit_code.map_or(CommandStatus::Unknown, CommandStatus::of_exit_code);
                CommandResult { output, status }
            }
            Self::Fields(fields) => fields.into_result(),
        }
    }
}

impl ResponseFields {
    fn into_result(self) -> CommandResult {
        let has_error = self.error.is_some();
        let error_message = match self.error {
            Some(ResponseError::Message(message)) => Some(message),
            Some(ResponseError::Details { message }) => message,
            Some(ResponseError::Other(_)) | None => None,
        };
        let wrapped = self.llm_content.or(self.output).map(|text| WrappedOutput::parse(&text));
        let exit_code = self
            .exit_code
            .or(self.cursor_exit_code)
            .or(self.metadata.and_then(|metadata| metadata.exit_code))
            .or(wrapped.as_ref().and_then(|wrapped| wrapped.exit_code));
        let status = match exit_code {
            Some(code) => CommandStatus::of_exit_code(code),
            None if has_error => CommandStatus::Failed,
            None => CommandStatus::Succeeded,
        };
        let parts = [wrapped.map(|wrapped| wrapped.output), self.stdout, self.stderr, error_message];
        let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        CommandResult { output: parts.join("\n"), status }
    }
}

/// Reads a value of another type as missing. Each tool chooses the form of its own input and response.
fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(deserializer)?).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::CommandStatus::{Failed, Succeeded, Unknown};
    use super::*;

    #[test]
    fn each_clients_form_of_a_commands_result_is_read() {
        for (field, response, output, status) in [
            ("tool_response", json!({ "stdout": "exit code 3", "stderr": "" }), "exit code 3", Succeeded),
            ("tool_response", json!("boom"), "boom", Unknown),
            ("tool_response", json!("Process exited with code 0"), "", Succeeded),
            ("tool_response", json!({ "output": "boom", "metadata": { "exit_code": 2 } }), "boom", Failed),
            ("tool_response", json!({ "llmContent": "Command: x\nExit Code: 1" }), "", Failed),
            (
                "tool_result",
                json!({ "text_result_for_llm": "boom\n<shellId: 0 completed with exit code 1>" }),
                "boom",
                Failed,
            ),
            ("tool_response", json!({ "llmContent": [], "error": { "message": "boom" } }), "boom", Failed),
            ("tool_output", json!(r#"{"exitCode": 1, "stderr": "boom"}"#), "boom", Failed),
            (
                "tool_response",
                json!({ "stderr": "boom", "output": [], "exit_code": 1, "exitCode": 1 }),
                "boom",
                Failed,
            ),
            ("tool_response", json!({ "stderr": "boom", "error": true }), "boom", Failed),
            ("tool_output", json!("boom"), "boom", Unknown),
        ] {
            let sent = json!({ "tool_name": "Shell", "tool_input": { "command": ["sh", "-c", "x"], "path": [] }, field: response });
            let event = ToolPayload::deserialize(&sent).unwrap().into_after_event();
            let EventKind::AfterTool(ToolCall::Command(command), Some(result)) = event else {
                panic!("{sent}")
            };
            assert_eq!(
                (command.line.as_str(), result.output.as_str(), result.status),
                ("x", output, status),
                "{sent}"
            );
        }
    }
}
