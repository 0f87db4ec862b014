use std::io::Write;
use std::path::Path;
use std::process::{Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::Sandbox;

/// A client's session, as its hooks see it.
pub struct HookSession<'a> {
    sandbox: &'a Sandbox,
    common: Value,
    call_count: AtomicUsize,
    pub variables: Vec<(&'a str, &'a str)>,
}

impl Sandbox {
    /// The session `id` of a client that works in `folder`.
    pub fn session(&self, id: &str, folder: &Path) -> HookSession<'_> {
        HookSession {
            sandbox: self,
            common: json!({ "session_id": id, "cwd": folder }),
            call_count: AtomicUsize::new(0),
            variables: Vec::new(),
        }
    }

    /// Runs the program with `input` on its stdin.
    pub fn feed(&self, words: &[&str], variables: &[(&str, &str)], input: &[u8]) -> Output {
        let mut command = self.program(words, variables);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A program that has refused its flags reads nothing.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }
}

impl HookSession<'_> {
    /// The hook's whole answer to the event `name`; null if it says nothing.
    #[track_caller]
    pub fn answer(&self, name: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = name.into();
        fields.as_object_mut().unwrap().extend(self.common.as_object().unwrap().clone());
        let output = self.sandbox.feed(&["hook"], &self.variables, fields.to_string().as_bytes());
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
    }

    /// The reason for which a new call of `tool` is denied; empty if it may go ahead.
    #[track_caller]
    pub fn denial(&self, tool: &str, input: Value) -> String {
        let call_id = self.call_count.fetch_add(1, Ordering::SeqCst).to_string();
        let answer = self
            .answer("PreToolUse", json!({ "tool_name": tool, "tool_input": input, "tool_use_id": call_id }));
        if answer.is_null() {
            return String::new();
        }
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
        answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().to_owned()
    }

    /// The reason for which the command `line` is denied; empty if it may go ahead.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.denial("Bash", json!({ "command": line }))
    }

    /// What the model is told of the event `name`; empty if nothing.
    #[track_caller]
    pub fn event(&self, name: &str, fields: Value) -> String {
        let mut answer = self.answer(name, fields);
        if let Some(parts) = answer.as_object_mut() {
            parts.remove("systemMessage");
        }
        if answer.is_null() || answer == json!({}) {
            return String::new();
        }
        let text = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert_eq!(
            answer,
            json!({ "hookSpecificOutput": { "hookEventName": name, "additionalContext": text } })
        );
        text.to_owned()
    }

    #[track_caller]
    pub fn start(&self, source: &str) -> String {
        self.event("SessionStart", json!({ "source": source }))
    }

    #[track_caller]
    pub fn prompt(&self, prompt: &str) -> String {
        self.event("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        self.event(
            "PostToolUse",
            json!({ "tool_name": "Read", "tool_input": { "file_path": file.as_ref() } }),
        )
    }

    #[track_caller]
    pub fn fail(&self, error: &str) -> String {
        self.fail_in("make", error)
    }

    #[track_caller]
    pub fn fail_in(&self, command: &str, error: &str) -> String {
        self.event(
            "PostToolUseFailure",
            json!({ "tool_name": "Bash", "tool_input": { "command": command }, "error": error }),
        )
    }
}
