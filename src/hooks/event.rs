//! Reduces a client's event to what hooks act on: a start, a cue for recall, or a stop.

use std::path::PathBuf;

use super::shell;
use crate::clients::{CommandResult, CommandStatus, EventKind, EventOrigin, StartReason, ToolCall};
use crate::config::Config;
use crate::memory::recall::Cue;
use crate::search::similarity::error_lines::mentions_error;
use crate::workspace::hook_state::TriggerKind;

/// One event that a hook acts on.
pub struct Event {
    /// What the hook reacts to.
    pub trigger: Trigger,
    /// The session, agent and folder that the event comes from.
    pub origin: EventOrigin,
}

/// What a hook reacts to.
pub enum Trigger {
    /// A session has started or resumed, so the model needs a briefing.
    Start(StartReason),
    /// A prompt, file access or failure to which a memory may be relevant.
    Cue(Cue),
    /// The assistant has stopped with this message.
    Stop(String),
}

impl Event {
    /// Converts a client's event. Returns `None` if there is nothing to act on.
    pub fn new(kind: EventKind, origin: EventOrigin) -> Option<Self> {
        let trigger = match kind {
            EventKind::SessionStart(reason) => Trigger::Start(reason),
            EventKind::Prompt(prompt) => Trigger::Cue(Cue::Prompt(prompt)),
            EventKind::BeforeTool(call) | EventKind::AfterTool(call, None) => Trigger::Cue(files_cue(&call)?),
            EventKind::AfterTool(call, Some(result)) => {
                Trigger::Cue(failure_cue(&call, result).or_else(|| files_cue(&call))?)
            }
            EventKind::CommandFailed(output) => Trigger::Cue(Cue::Failure(output)),
            EventKind::Stop(message) => Trigger::Stop(message),
        };
        Some(Self { trigger, origin })
    }

    /// An event with `cue`, in the process's working folder and in a session of its own.
    pub fn from_cue(cue: Cue) -> Self {
        Self { trigger: Trigger::Cue(cue), origin: EventOrigin::default() }
    }
}

impl Trigger {
    /// The kind under which this trigger is recorded in the session's log.
    pub fn kind(&self) -> TriggerKind {
        match self {
            Self::Start(_) => TriggerKind::Start,
            Self::Cue(Cue::Prompt(_)) => TriggerKind::Prompt,
            Self::Cue(Cue::Files(_)) => TriggerKind::File,
            Self::Cue(Cue::Failure(_)) => TriggerKind::Failure,
            Self::Stop(_) => TriggerKind::Stop,
        }
    }

    /// Whether the user's settings enable the hook for this kind of trigger.
    pub fn is_enabled(&self, config: &Config) -> bool {
        match self.kind() {
            TriggerKind::Start => config.hook_briefing,
            TriggerKind::Prompt => config.hook_prompt,
            TriggerKind::File => config.hook_file,
            TriggerKind::Failure => config.hook_failure,
            TriggerKind::Stop => config.hook_last_words,
        }
    }

    /// Whether the model's context was cleared or compacted, so that it has lost what hooks delivered earlier.
    pub fn resets_context(&self) -> bool {
        matches!(self, Self::Start(StartReason::Cleared | StartReason::Compacted))
    }
}

/// A cue with the files that `call` reads or edits, or `None` if it names no file.
fn files_cue(call: &ToolCall) -> Option<Cue> {
    let paths = match call {
        ToolCall::File(path) => vec![path.clone()],
        ToolCall::Command(text) | ToolCall::Patch(text) => shell::files_viewed_or_patched(text),
        ToolCall::Other => Vec::new(),
    };
    if paths.is_empty() {
        return None;
    }
    Some(Cue::Files(paths.into_iter().map(PathBuf::from).collect()))
}

/// A cue with the output of a failed command, or `None` if `call` is not one. If the exit code is inconclusive, error
/// lines in the output count as a failure, and the cue holds only those lines.
fn failure_cue(call: &ToolCall, result: CommandResult) -> Option<Cue> {
    let ToolCall::Command(command) = call else { return None };
    if result.status == CommandStatus::Failed {
        return Some(Cue::Failure(result.output));
    }
    // A pipeline has the exit code of its last command, which hides an earlier one's failure.
    let may_have_failed = result.status == CommandStatus::Unknown || command.contains('|');
    if !may_have_failed || shell::views_or_searches_files(command) {
        return None;
    }
    let error_lines: Vec<_> = result.output.lines().filter(|line| mentions_error(line)).collect();
    if error_lines.is_empty() {
        return None;
    }
    Some(Cue::Failure(error_lines.join("\n")))
}
