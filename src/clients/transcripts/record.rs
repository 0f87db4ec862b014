//! What a transcript tells, in a form that is the same for every client.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::clients::event::CommandResult;
use crate::clients::prompt_text::PromptText;
use crate::shell::Dialect;

/// The most calls that a reader waits for, and the most finished ones that it remembers.
const MAX_REMEMBERED_CALLS: usize = 30;

/// One thing that happened in a session.
pub struct Record {
    /// The same for every copy of the record, as a forked session or a subagent makes them.
    pub id: u64,
    /// When it happened, in milliseconds since 1970.
    pub time: i64,
    /// The folder in which it happened.
    pub folder: String,
    /// What happened.
    pub activity: Activity,
}

/// What a person or an assistant did.
pub enum Activity {
    /// A person typed these words.
    Prompt(String),
    /// The assistant ran this command line to its end.
    Command { line: String, dialect: Dialect, result: CommandResult },
    /// The assistant changed a file.
    Edit,
}

/// What a reader must remember from earlier lines. It is stored with the reader's position.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderState {
    /// The id of the session, which its subagents share. Empty until a line has told it.
    pub session: String,
    /// The session's latest working folder.
    pub folder: String,
    /// The commands whose results have not been read yet.
    pub pending: Vec<PendingCommand>,
    /// Whether the prompts come from a script or a parent agent.
    pub(super) is_unattended: bool,
    /// The hashes of the latest calls that have been reported, for a client that writes a call more than once.
    finished_calls: Vec<u64>,
}

/// A command that has been started.
#[derive(Serialize, Deserialize)]
pub struct PendingCommand {
    pub(super) call_id: String,
    /// The command line.
    pub line: String,
    #[serde(default)]
    pub(super) dialect: Dialect,
    pub(super) folder: String,
}

impl ReaderState {
    /// Remembers `command` until its result is read.
    pub(super) fn add_pending(&mut self, command: PendingCommand) {
        if self.pending.len() >= MAX_REMEMBERED_CALLS {
            self.pending.remove(0);
        }
        self.pending.push(command);
    }

    /// The command with `call_id`, which is no longer pending afterwards.
    pub(super) fn take_pending(&mut self, call_id: &str) -> Option<PendingCommand> {
        let position = self.pending.iter().position(|command| command.call_id == call_id)?;
        Some(self.pending.remove(position))
    }

    /// Records that the call with `call_id` has finished. False if that was known.
    pub(super) fn mark_finished(&mut self, call_id: &str) -> bool {
        let hash = xxh3_64(call_id.as_bytes());
        if self.finished_calls.contains(&hash) {
            return false;
        }
        if self.finished_calls.len() >= MAX_REMEMBERED_CALLS {
            self.finished_calls.remove(0);
        }
        self.finished_calls.push(hash);
        true
    }
}

impl Record {
    /// A record that its client knows by `id`. `None` unless `timestamp` is a time in RFC 3339.
    pub(super) fn new(id: &str, timestamp: &str, folder: &str, activity: Activity) -> Option<Self> {
        let time = timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond();
        Some(Self { id: xxh3_64(id.as_bytes()), time, folder: folder.to_owned(), activity })
    }
}

impl Activity {
    /// The prompt in `text`, without what the client has added or the user has pasted. `None` if nothing is left.
    pub(super) fn typed(text: &str) -> Option<Self> {
        let typed = PromptText::parse(text)?.typed;
        if typed.is_empty() { None } else { Some(Self::Prompt(typed)) }
    }
}

/// The parts of a message that are text.
#[derive(Deserialize)]
struct TextPart {
    text: Option<String>,
}

/// The text of `content`, which is a string or a list of parts. Parts without text, such as images, are left out.
pub(super) fn text_of(content: &RawValue) -> String {
    if let Some(text) = parse::<String>(content) {
        return text;
    }
    let parts: Vec<TextPart> = parse(content).unwrap_or_default();
    parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n")
}

/// `json` as a `T`, or `None` if it has another form.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}
