//! What a client's event says that one of its tools has done.

use std::path::PathBuf;

use serde_json::Value;

use super::shell;
use crate::memory::recall::Cue;
use crate::search::errors::tells_of_error;

/// In lower case, the tools that run a command.
const SHELLS: [&str; 6] =
    ["bash", "powershell", "shell", "run_shell_command", "exec_command", "shell_command"];
/// Those that read or edit the one file that they name.
const FILE_TOOLS: [&str; 10] = [
    "read",
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "strreplace",
    "read_file",
    "write_file",
    "replace",
    "edit_file",
];
const PATH_FIELDS: [&str; 5] = ["file_path", "notebook_path", "absolute_path", "target_file", "path"];
/// What clients put before a command's exit code, in lower case.
const EXIT_LABELS: [&str; 2] = ["exit code", "process exited with code"];

/// The files that the tool has read or edited.
pub fn files(sent: &Value) -> Option<Cue> {
    let tool = tool_name(sent);
    let paths = if FILE_TOOLS.contains(&tool.as_str()) {
        Vec::from_iter(
            PATH_FIELDS.iter().find_map(|field| sent["tool_input"][field].as_str()).map(str::to_owned),
        )
    } else if SHELLS.contains(&tool.as_str()) || tool == "apply_patch" {
        shell::files_named(&command(sent))
    } else {
        Vec::new()
    };
    (!paths.is_empty()).then(|| Cue::Files(paths.into_iter().map(PathBuf::from).collect()))
}

/// The failure in an event that is only sent for one.
pub fn reported_failure(sent: &Value) -> Option<Cue> {
    let is_command = SHELLS.contains(&tool_name(sent).as_str()) || sent["tool_input"]["command"].is_string();
    let output = sent["error"].as_str().filter(|_| is_command && sent["is_interrupt"] != true)?;
    Some(Cue::Failure(output.to_owned()))
}

/// The failure in an event that is sent whatever the command's outcome.
pub fn failure(sent: &Value) -> Option<Cue> {
    if !SHELLS.contains(&tool_name(sent).as_str()) {
        return None;
    }
    // Cursor sends the outcome as JSON in a string.
    let embedded =
        sent["tool_output"].as_str().map(|text| serde_json::from_str(text).unwrap_or(Value::from(text)));
    let outcome = embedded.as_ref().unwrap_or(&sent["tool_response"]);
    let output = output_in(outcome);
    let code = exit_code(outcome, &output);
    if code.is_some_and(|code| code != 0) || (code.is_none() && !outcome["error"].is_null()) {
        return Some(Cue::Failure(output));
    }
    // Codex sends the output alone, and a pipe hides a failure. Then only error lines count, unless they were looked up.
    let command = command(sent);
    let is_outcome_unknown = (code.is_none() && outcome.is_string()) || command.contains('|');
    if !is_outcome_unknown || shell::only_looks(&command) {
        return None;
    }
    let errors: Vec<_> = output.lines().filter(|line| tells_of_error(line)).collect();
    (!errors.is_empty()).then(|| Cue::Failure(errors.join("\n")))
}

fn tool_name(sent: &Value) -> String {
    sent["tool_name"].as_str().unwrap_or_default().to_lowercase()
}

/// It may come as a line, or as words of which the last is a shell's line.
fn command(sent: &Value) -> String {
    let command = &sent["tool_input"]["command"];
    let last_word = command.as_array().and_then(|words| words.last());
    last_word.unwrap_or(command).as_str().unwrap_or_default().to_owned()
}

fn output_in(outcome: &Value) -> String {
    let pointers = ["", "/llmContent", "/output", "/stdout", "/stderr", "/error", "/error/message"];
    let texts: Vec<_> = pointers.iter().filter_map(|pointer| outcome.pointer(pointer)?.as_str()).collect();
    // Gemini CLI repeats the command, which is no part of its error.
    let texts = texts.iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with("Command: "));
    texts.collect::<Vec<_>>().join("\n")
}

fn exit_code(outcome: &Value, output: &str) -> Option<i64> {
    let pointers = ["/exit_code", "/exitCode", "/metadata/exit_code"];
    let in_field = pointers.iter().find_map(|pointer| outcome.pointer(pointer)?.as_i64());
    let in_line = |line: &str| {
        let label = EXIT_LABELS
            .iter()
            .find(|label| line.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label)))?;
        line[label.len()..].trim_matches([':', ' ']).parse().ok()
    };
    // Claude Code sends its streams apart, and only when the command has succeeded.
    in_field.or_else(|| output.lines().filter(|_| outcome["stdout"].is_null()).find_map(in_line))
}
