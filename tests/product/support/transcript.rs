use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};

use super::Sandbox;

/// Counts the lines of all transcripts, so that each has an id of its own and a later time than those before it.
static LINE_COUNT: AtomicI64 = AtomicI64::new(0);

/// A session's transcript in Claude Code's format, which grows as the session goes on.
pub struct ClaudeTranscript<'a> {
    sandbox: &'a Sandbox,
    pub path: PathBuf,
    pub id: String,
    pub folder: PathBuf,
    pub days_ago: i64,
}

impl Sandbox {
    /// The transcript of the session `id` in `folder`, where Claude Code would keep it. It has no file yet.
    pub fn claude_transcript(&self, id: &str, folder: &Path) -> ClaudeTranscript<'_> {
        let name = folder.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = self.home.join(".claude/projects").join(name).join(format!("{id}.jsonl"));
        ClaudeTranscript { sandbox: self, path, id: id.to_owned(), folder: folder.to_owned(), days_ago: 2 }
    }
}

/// The time of a new line that was written `days_ago`.
pub fn next_timestamp(days_ago: i64) -> String {
    let midnight = (jiff::Timestamp::now().as_second() / 86_400 - days_ago) * 86_400_000;
    jiff::Timestamp::from_millisecond(midnight + LINE_COUNT.fetch_add(1, Ordering::SeqCst))
        .unwrap()
        .to_string()
}

impl ClaudeTranscript<'_> {
    pub fn append(&self, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.path)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
        self
    }

    /// The text of a line with `fields` and those that every line has.
    pub fn line(&self, mut fields: Value) -> String {
        let timestamp = next_timestamp(self.days_ago);
        let common =
            json!({ "uuid": timestamp, "timestamp": timestamp, "cwd": self.folder, "sessionId": self.id });
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        format!("{fields}\n")
    }

    pub fn write(&self, fields: Value) -> &Self {
        self.append(self.line(fields))
    }

    pub fn prompt(&self, text: &str) -> &Self {
        self.write(json!({ "type": "user", "origin": { "kind": "human" }, "message": { "content": text } }))
    }

    /// The lines of a call of `tool` and of its result.
    pub fn call_lines(&self, tool: &str, input: Value, output: &str, is_error: bool) -> [String; 2] {
        let id = format!("toolu_{}", LINE_COUNT.fetch_add(1, Ordering::SeqCst));
        let call = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
        let result =
            json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error });
        [
            self.line(json!({ "type": "assistant", "message": { "content": [call] } })),
            self.line(json!({ "type": "user", "message": { "content": [result] }, "toolUseResult": { "stdout": output } })),
        ]
    }

    pub fn works(&self, command: &str) -> &Self {
        self.append(self.call_lines("Bash", json!({ "command": command }), "ok", false).concat())
    }

    pub fn fails(&self, command: &str, error: &str) -> &Self {
        let output = format!("Exit code 1\n{error}");
        self.append(self.call_lines("Bash", json!({ "command": command }), &output, true).concat())
    }

    /// Sends the session's event `name` to the hook, and returns its whole answer.
    pub fn send(&self, name: &str) -> Value {
        self.sandbox.session(&self.id, &self.folder).answer(name, json!({ "transcript_path": self.path }))
    }
}
