use std::io::Write;
use std::path::Path;
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use super::Sandbox;

/// A client's session, as its hooks see it.
pub struct HookSession<'a> {
    sandbox: &'a Sandbox,
    common: Value,
    pub variables: Vec<(&'a str, &'a str)>,
}

impl Sandbox {
    /// The session `id` of a client that works in `folder`.
    pub fn session(&self, id: &str, folder: &Path) -> HookSession<'_> {
        HookSession {
            sandbox: self,
            common: json!({ "session_id": id, "cwd": folder }),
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
    /// What the model is told of the event `name`; empty if nothing.
    #[track_caller]
    pub fn event(&self, name: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = name.into();
        fields.as_object_mut().unwrap().extend(self.common.as_object().unwrap().clone());
        let output = self.sandbox.feed(&["hook"], &self.variables, fields.to_string().as_bytes());
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        if output.stdout.is_empty() {
            return String::new();
        }
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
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
        self.event(
            "PostToolUseFailure",
            json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "error": error }),
        )
    }
}
