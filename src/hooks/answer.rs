//! The way of every event: what there is to say, less what has been said, and a line in the log.

use xxhash_rust::xxh3::xxh3_64;

use super::context::DeliveryHistory;
use super::event::{Event, Trigger};
use crate::clients::StartReason;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::memory::briefing::{Advice, brief_unasked, last_words};
use crate::memory::project::working_folder::is_same_code;
use crate::memory::recall::recall;
use crate::memory::shown;
use crate::reply::memory::explanation;
use crate::reply::{self, Audience, Reply};
use crate::workspace::hook_state::{self, HookState, LoggedEvent};
use crate::workspace::{Call, Caller, Session, Workspace};

/// What to tell the model of `event`, if anything.
pub fn answer(workspace: &Workspace, event: &Event, deadline: &Deadline) -> Result<Option<String>> {
    let is_wanted = event.occasion.is_wanted(&workspace.config);
    if !is_wanted && !event.occasion.begins_anew() {
        return Ok(None);
    }
    let (session, caller) = (Session::default(), caller_of(workspace, event));
    let call = Call::new(workspace, &session, &caller, deadline, reply::change::describe);
    let log = match (HookState::open(&call), &event.occasion) {
        (Ok(log), _) => log,
        // A session starts seldom, so a briefing needs no log to be rare.
        (Err(error), Trigger::Start(start)) if is_wanted => {
            tracing::warn!(cause = error.cause, "a briefing is given without the session's log");
            return Ok(text_unless_empty(briefing(&call, *start, &DeliveryHistory::default())?));
        }
        (Err(error), _) => return Err(error),
    };
    if let Trigger::Start(start) = event.occasion {
        log.link_to_earlier_session(&call, start == StartReason::New);
    }
    let context = DeliveryHistory::at(event, &log.events());
    let mut reply = match &event.occasion {
        _ if !is_wanted => Reply::default(),
        Trigger::Start(start) => briefing(&call, *start, &context)?,
        Trigger::Cue(_) if context.is_answered => Reply::default(),
        Trigger::Cue(cue) => reply::memory::recall::render(&recall(&call, cue, &context.given)?),
        // A client would take anything that is said now as a reason for another turn.
        Trigger::Stop(message) => last_words::keep(&call, message).map(|()| Reply::default())?,
    };
    call.view()?.check_private_unmoved()?;
    if !context.is_twin || !reply.memory_hashes.is_empty() {
        log.add(&LoggedEvent {
            time: clock::now(),
            occasion: event.occasion.kind(),
            fingerprint: event.origin.fingerprint,
            offered: reply.memory_hashes.clone(),
            begins_anew: event.occasion.begins_anew() && !context.is_twin,
            agent: event.origin.agent.clone(),
        })?;
    }
    shown::record(&call, std::mem::take(&mut reply.shown), &reply.text);
    log.leave_showings(&call);
    Ok(text_unless_empty(reply))
}

/// What [`answer`] would do with `event` and why, for a person. Nothing is logged.
pub fn explain(workspace: &Workspace, event: &Event, deadline: &Deadline) -> Result<String> {
    if !event.occasion.is_wanted(&workspace.config) {
        return Ok(format!("A HIVE_HOOK_ setting turns this hook off.{}", explanation::outcome("")));
    }
    let (session, caller) = (Session::default(), caller_of(workspace, event));
    let call = Call::new(workspace, &session, &caller, deadline, reply::change::describe);
    let context = DeliveryHistory::at(event, &hook_state::events_of_session(&call)?);
    Ok(match &event.occasion {
        Trigger::Start(start) => explanation::outcome(&briefing(&call, *start, &context)?.text),
        Trigger::Cue(cue) => explanation::render(cue, &recall(&call, cue, &context.given)?),
        Trigger::Stop(_) => {
            "The hook would keep these last words for the project, and say nothing.".to_owned()
        }
    })
}

fn caller_of(workspace: &Workspace, event: &Event) -> Caller {
    let session = event.origin.session.clone().unwrap_or_else(Caller::new_session_id);
    let caller = Caller::new(&workspace.config, "hook", &session);
    let folder = match (&event.origin.folder, &workspace.config.session_folder) {
        // A session that only visits other code is still about its own, and so are its last words.
        (Some(now), Some(began))
            if matches!(event.occasion, Trigger::Stop(_)) && !is_same_code(now, began) =>
        {
            Some(began.clone())
        }
        (now, _) => now.clone().or(caller.folder.clone()),
    };
    Caller { folder, ..caller }
}

fn briefing(call: &Call, start: StartReason, context: &DeliveryHistory) -> Result<Reply> {
    hook_state::prune(&call.workspace.config);
    let advice = match start {
        StartReason::New | StartReason::Cleared => Advice::HowToStart,
        StartReason::Resumed | StartReason::Compacted => Advice::None,
    };
    let briefing = brief_unasked(call, advice)?;
    let mut reply = reply::memory::briefing::render(&briefing, Audience::Model);
    let hash = xxh3_64(reply.text.as_bytes());
    if reply.text.is_empty() || context.given.contains(&hash) {
        return Ok(Reply::default());
    }
    call.workspace.flush();
    reply.memory_hashes.insert(0, hash);
    Ok(reply)
}

fn text_unless_empty(reply: Reply) -> Option<String> {
    if reply.text.is_empty() { None } else { Some(reply.text) }
}
