//! Reduces a client's event to what hooks act on: a start, an action to guard, a cue for recall, or a stop.

use std::path::Path;

use super::tool_cues::{cue_after, patched_files};
use crate::clients::{EventKind, EventOrigin, PromptText, ShellCommand, StartReason, ToolCall};
use crate::config::Config;
use crate::memory::recall::{Cue, Prompt};
use crate::memory::rules::Action;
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
    /// A subagent has started, so it needs the rules.
    SubagentStart,
    /// A command or an edit is about to happen. `input_hash` is the same if the call is sent again.
    Action { action: Action, input_hash: u64 },
    /// A prompt, file access or failure to which a memory may be relevant.
    Cue(Cue),
    /// The assistant has stopped with this message if the client sends one.
    Stop(Option<String>),
}

impl Event {
    /// Converts a client's event. Returns `None` if there is nothing to act on.
    pub fn new(kind: EventKind, origin: EventOrigin) -> Option<Self> {
        let working_folder = Path::new(origin.folder.as_deref().unwrap_or("."));
        let trigger = match kind {
            EventKind::SessionStart(reason) => Trigger::Start(reason),
            EventKind::Prompt(PromptText { typed, pasted }) => {
                Trigger::Cue(Cue::Prompt(Prompt::new(&typed, &pasted)))
            }
            EventKind::BeforeTool { call, input_hash } => {
                Trigger::Action { action: action_of(call)?, input_hash }
            }
            EventKind::AfterTool(call, result) => Trigger::Cue(cue_after(&call, result, working_folder)?),
            EventKind::SubagentStart => Trigger::SubagentStart,
            // The end of a script's run or of a subagent's task says nothing of where a person's work stands.
            EventKind::Stop(_) if origin.agent.is_some() => return None,
            EventKind::Stop(_) if origin.is_scripted => Trigger::Stop(None),
            EventKind::Stop(message) => Trigger::Stop(message),
        };
        Some(Self { trigger, origin })
    }

    /// Whether a line for the user, in answer to this event, reaches a person.
    pub fn can_notify_user(&self) -> bool {
        let is_between_turns = matches!(self.trigger, Trigger::Start(_) | Trigger::Stop(_));
        is_between_turns && self.origin.shows_notices && !self.origin.is_scripted
    }

    /// An event with `trigger`, in the process's working folder and in a session of its own.
    pub fn from_trigger(trigger: Trigger) -> Self {
        Self { trigger, origin: EventOrigin::default() }
    }
}

impl Trigger {
    /// The kind under which this trigger is recorded in the session's log.
    pub fn kind(&self) -> TriggerKind {
        match self {
            Self::Start(_) | Self::SubagentStart => TriggerKind::Start,
            Self::Cue(Cue::Prompt(_)) => TriggerKind::Prompt,
            Self::Cue(Cue::Files(_)) => TriggerKind::File,
            Self::Cue(Cue::Failure { .. }) => TriggerKind::Failure,
            Self::Stop(_) => TriggerKind::Stop,
            Self::Action { .. } => TriggerKind::Guard,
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
            TriggerKind::Guard => config.hook_guard,
        }
    }

    /// Whether the model's context was cleared or compacted, so that it has lost what hooks delivered earlier.
    pub fn resets_context(&self) -> bool {
        matches!(self, Self::Start(StartReason::Cleared | StartReason::Compacted))
    }
}

/// What `call` does that a rule could stop, or `None` if it only reads.
fn action_of(call: ToolCall) -> Option<Action> {
    match call {
        ToolCall::Command(ShellCommand { line, dialect, folder }) => {
            Some(Action::Command { line, dialect, folder: folder.unwrap_or_default().into() })
        }
        ToolCall::WriteFile(path) => Some(Action::Edit(vec![path.into()])),
        ToolCall::Patch(patch) => Some(Action::Edit(patched_files(&patch))),
        ToolCall::ReadFile(_) | ToolCall::Other => None,
    }
}
