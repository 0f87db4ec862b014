//! The hooks' part in learning from sessions: when transcripts are read, and what is said of them.

use std::collections::HashSet;
use std::time::Duration;

use super::event::{Event, Trigger};
use crate::clients::StartReason;
use crate::clients::transcripts::Transcript;
use crate::error::Result;
use crate::logging::LogError;
use crate::memory::learning::{self, Scope};
use crate::memory::recall::Cue;
use crate::reply::Reply;
use crate::reply::memory::learning::{render_cures, render_notice, render_reminder};
use crate::workspace::Call;

/// How long transcripts are read before a briefing or the answer to a failure, which are still to be made.
const READING_TIME_BEFORE_ANSWER: Duration = Duration::from_millis(250);
/// How long they are read at a stop.
const READING_TIME_AT_STOP: Duration = Duration::from_millis(700);
/// Suggestions are looked for only if the hook has this much time left.
const TIME_FOR_REMINDER: Duration = Duration::from_millis(900);

/// How long a hook for `trigger` may read transcripts. `None` if it reads none.
pub fn reading_time(trigger: &Trigger) -> Option<Duration> {
    match trigger {
        Trigger::Start(_) | Trigger::Cue(Cue::Failure { .. }) => Some(READING_TIME_BEFORE_ANSWER),
        Trigger::Stop(_) => Some(READING_TIME_AT_STOP),
        _ => None,
    }
}

/// Brings the digest up to date as far as `event` has time for. A failure is logged, and a later hook goes on.
pub fn update_digest(call: &Call, event: &Event) {
    let Some(time_limit) = reading_time(&event.trigger) else { return };
    let Some(scope) = Scope::of_caller(call) else { return };
    // What has been kept expires even while nothing new is read.
    if matches!(event.trigger, Trigger::Start(_)) {
        learning::remove_expired(&scope).ok_or_log("the digest's expired rows were not erased");
    }
    if call.workspace.config.learn_from_sessions {
        let own = event.origin.transcript.as_deref().and_then(Transcript::at);
        learning::catch_up(&scope, own.as_ref(), time_limit).ok_or_log("transcripts were not read");
    }
}

/// What there is to add to the lessons for `cue`: that a prompt may state a rule, or what cured a failure before. A text
/// whose hash is in `delivered_hashes` is not repeated.
pub fn remarks_on(call: &Call, event: &Event, cue: &Cue, delivered_hashes: &HashSet<u64>) -> Result<Reply> {
    let config = &call.workspace.config;
    match cue {
        Cue::Prompt(prompt) if config.hook_notice && !config.read_only && !event.origin.is_scripted => {
            let notice = learning::notice_rule(call, &prompt.typed)?;
            let new_notice = notice.filter(|notice| !delivered_hashes.contains(&notice.hash));
            Ok(new_notice.as_ref().map(render_notice).unwrap_or_default())
        }
        Cue::Failure { command, dialect, output, folder } => {
            let mut cures = learning::cures_for(call, command, *dialect, folder.as_deref(), output);
            cures.retain(|past| !delivered_hashes.contains(&past.hash()));
            Ok(render_cures(&cures))
        }
        _ => Ok(Reply::default()),
    }
}

/// The weekly line that tells the user of waiting suggestions, if `event` is a start at which one is due.
pub fn reminder(call: &Call, event: &Event) -> Option<String> {
    let is_start = matches!(event.trigger, Trigger::Start(reason) if reason != StartReason::Compacted);
    if !is_start
        || !call.workspace.config.learn_from_sessions
        || call.deadline.remaining() < TIME_FOR_REMINDER
    {
        return None;
    }
    let count =
        learning::take_reminder(call, &Scope::of_caller(call)?).ok_or_log("no reminder was given")??;
    Some(render_reminder(count))
}
