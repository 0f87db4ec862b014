//! Reduces a client's event to what hooks act on: a start, a cue for recall, or a stop.

use std::path::PathBuf;

use super::shell;
use crate::clients::{CommandResult, CommandStatus, EventKind, EventOrigin, StartReason, ToolCall};
use crate::config::Config;
use crate::memory::recall::Cue;
use crate::search::similarity::error_lines::tells_of_error;
use crate::workspace::hook_state::TriggerKind;

/// One event that a hook acts on.
pub struct Event {
    /// What happened.
    pub occasion: Trigger,
    /// Where it happened.
    pub origin: EventOrigin,
}

/// What happened.
pub enum Trigger {
    /// The model needs a briefing.
    Start(StartReason),
    /// Something that a memory may bear on.
    Cue(Cue),
    /// The assistant has stopped with this message.
    Stop(String),
}

impl Event {
    /// The event for a client's event of this `kind`, or `None` if there is nothing to act on.
    pub fn new(kind: EventKind, origin: EventOrigin) -> Option<Self> {
        let occasion = match kind {
            EventKind::SessionStart(reason) => Trigger::Start(reason),
            EventKind::Prompt(prompt) => Trigger::Cue(Cue::Prompt(prompt)),
            EventKind::BeforeTool(call) | EventKind::AfterTool(call, None) => Trigger::Cue(files_cue(&call)?),
            EventKind::AfterTool(call, Some(result)) => {
                Trigger::Cue(failure_cue(&call, result).or_else(|| files_cue(&call))?)
            }
            EventKind::CommandFailed(output) => Trigger::Cue(Cue::Failure(output)),
            EventKind::Stop(message) => Trigger::Stop(message),
        };
        Some(Self { occasion, origin })
    }

    /// An event with `cue`, in the process's working folder and in a session of its own.
    pub fn of(cue: Cue) -> Self {
        Self { occasion: Trigger::Cue(cue), origin: EventOrigin::default() }
    }
}

impl Trigger {
    /// As the log has it.
    pub fn kind(&self) -> TriggerKind {
        match self {
            Self::Start(_) => TriggerKind::Start,
            Self::Cue(Cue::Prompt(_)) => TriggerKind::Prompt,
            Self::Cue(Cue::Files(_)) => TriggerKind::File,
            Self::Cue(Cue::Failure(_)) => TriggerKind::Failure,
            Self::Stop(_) => TriggerKind::Stop,
        }
    }

    /// Whether the user lets hooks act on it.
    pub fn is_wanted(&self, config: &Config) -> bool {
        match self.kind() {
            TriggerKind::Start => config.hook_briefing,
            TriggerKind::Prompt => config.hook_prompt,
            TriggerKind::File => config.hook_file,
            TriggerKind::Failure => config.hook_failure,
            TriggerKind::Stop => config.hook_last_words,
        }
    }

    /// Whether the model has lost what it was given before.
    pub fn begins_anew(&self) -> bool {
        matches!(self, Self::Start(StartReason::Cleared | StartReason::Compacted))
    }
}

/// The files that `call` reads or edits, if there are any.
fn files_cue(call: &ToolCall) -> Option<Cue> {
    let paths = match call {
        ToolCall::File(path) => vec![path.clone()],
        ToolCall::Command(text) | ToolCall::Patch(text) => shell::files_named(text),
        ToolCall::Other => Vec::new(),
    };
    if paths.is_empty() {
        return None;
    }
    Some(Cue::Files(paths.into_iter().map(PathBuf::from).collect()))
}

/// The output of a command that has failed. Where the exit code does not tell, the error lines of its output count.
fn failure_cue(call: &ToolCall, result: CommandResult) -> Option<Cue> {
    let ToolCall::Command(command) = call else { return None };
    if result.status == CommandStatus::Failed {
        return Some(Cue::Failure(result.output));
    }
    // A pipeline has the exit code of its last command, which hides an earlier one's failure.
    let may_have_failed = result.status == CommandStatus::Unknown || command.contains('|');
    if !may_have_failed || shell::only_looks(command) {
        return None;
    }
    let error_lines: Vec<_> = result.output.lines().filter(|line| tells_of_error(line)).collect();
    if error_lines.is_empty() {
        return None;
    }
    Some(Cue::Failure(error_lines.join("\n")))
}
