//! What has happened in a session, in no client's words.

use crate::config::Config;
use crate::memory::recall::Cue;
use crate::workspace::hook_log::OccasionKind;

/// One event that a hook acts on.
pub struct Event {
    /// What the client calls it.
    pub name: String,
    /// What happened.
    pub occasion: Occasion,
    /// The session's id.
    pub session: Option<String>,
    /// The subagent that it happened in, whose context is its own.
    pub agent: Option<String>,
    /// The working folder.
    pub folder: Option<String>,
    /// The hash of the event as it was sent.
    pub fingerprint: u64,
}

/// What happened.
pub enum Occasion {
    /// The model needs a briefing.
    Start(Start),
    /// Something that a memory may bear on.
    Cue(Cue),
    /// The assistant has stopped with this message.
    Stop(String),
}

/// How a session starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// For the first time.
    New,
    /// With its earlier context.
    Resumed,
    /// With an emptied context, for new work.
    Cleared,
    /// With a summary in place of its context.
    Compacted,
}

impl Event {
    /// One that brings `cue` in the process's working folder, and in a session of its own.
    pub fn of(cue: Cue) -> Self {
        Self {
            name: String::new(),
            occasion: Occasion::Cue(cue),
            session: None,
            agent: None,
            folder: None,
            fingerprint: 0,
        }
    }
}

impl Occasion {
    /// As the log has it.
    pub fn kind(&self) -> OccasionKind {
        match self {
            Self::Start(_) => OccasionKind::Start,
            Self::Cue(Cue::Prompt(_)) => OccasionKind::Prompt,
            Self::Cue(Cue::Files(_)) => OccasionKind::File,
            Self::Cue(Cue::Failure(_)) => OccasionKind::Failure,
            Self::Stop(_) => OccasionKind::Stop,
        }
    }

    /// Whether the user lets hooks act on it.
    pub fn is_wanted(&self, config: &Config) -> bool {
        match self.kind() {
            OccasionKind::Start => config.hook_briefing,
            OccasionKind::Prompt => config.hook_prompt,
            OccasionKind::File => config.hook_file,
            OccasionKind::Failure => config.hook_failure,
            OccasionKind::Stop => config.hook_last_words,
        }
    }

    /// Whether the model has lost what it was given before.
    pub fn begins_anew(&self) -> bool {
        matches!(self, Self::Start(Start::Cleared | Start::Compacted))
    }
}
