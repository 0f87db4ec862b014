//! Handles one hook event: computes the reply, omits what the session has already received, and logs the event.

use xxhash_rust::xxh3::xxh3_64;

use super::delivery_history::DeliveryHistory;
use super::event::{Event, Trigger};
use super::{guard, learning};
use crate::clients::{HookAnswer, StartReason};
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::logging::{self, LogError};
use crate::memory::briefing::{Advice, Briefing, brief_for_hook, brief_for_subagent, last_words};
use crate::memory::project::working_folder::is_same_codebase;
use crate::memory::recall::{Cue, Recall, recall};
use crate::memory::{rules, shown};
use crate::reply::memory::explanation;
use crate::reply::{self, Audience, Reply};
use crate::workspace::hook_state::{self, HookState, LoggedEvent};
use crate::workspace::tallies::Tally;
use crate::workspace::{Call, Caller, Session, Workspace};

/// What the hook says to `event`.
pub fn answer(workspace: &Workspace, event: &Event, deadline: &Deadline) -> Result<HookAnswer> {
    let is_enabled = event.trigger.is_enabled(&workspace.config);
    // A context reset is logged even if its hook is off, so that other hooks may offer their memories again.
    let is_logged = is_enabled || event.trigger.resets_context();
    if !is_logged && !event.can_notify_user() && learning::reading_time(&event.trigger).is_none() {
        return Ok(HookAnswer::SILENCE);
    }
    let session = Session::default();
    let caller = caller_for(workspace, event);
    let call = Call::new(workspace, &session, &caller, deadline, reply::change::describe);
    if let Trigger::Action { action, input_hash } = &event.trigger {
        return guard::answer(&call, event, action, *input_hash);
    }
    learning::update_digest(&call, event);
    let context = if is_logged { context_for(&call, event)? } else { None };
    let notice = if event.can_notify_user() {
        let announcement = announce_new_rules(&call).ok_or_log("no rule was announced").flatten();
        announcement.or_else(|| learning::reminder(&call, event))
    } else {
        None
    };
    Ok(HookAnswer::Remarks { context, notice })
}

/// The line that tells the user of the rules that are new, if there are any.
fn announce_new_rules(call: &Call) -> Result<Option<String>> {
    let new_rules = rules::take_unannounced(call)?;
    call.view()?.check_private_unmoved()?;
    Ok(reply::memory::rules::render_announcement(&new_rules))
}

/// The text to add to the model's context for `event`, if any. The event is logged, so that later hooks of the session do
/// not repeat the text.
fn context_for(call: &Call, event: &Event) -> Result<Option<String>> {
    let is_enabled = event.trigger.is_enabled(&call.workspace.config);
    let log = match (HookState::open(call), &event.trigger) {
        (Ok(log), _) => log,
        // Sessions start rarely, so a briefing is not repeated often even without the log.
        (Err(error), Trigger::Start(_) | Trigger::SubagentStart) if is_enabled => {
            logging::warn_of(&error, "a briefing is given without the session's log");
            return Ok(text_unless_empty(act_on_trigger(call, event, &DeliveryHistory::default())?));
        }
        (Err(error), _) => return Err(error),
    };
    if let Trigger::Start(reason) = event.trigger {
        log.link_to_earlier_session(call, reason == StartReason::New);
    }
    let history = DeliveryHistory::before(event, &log.events());
    let mut reply = if is_enabled { act_on_trigger(call, event, &history)? } else { Reply::default() };
    call.view()?.check_private_unmoved()?;
    if !history.is_duplicate_event || !reply.memory_hashes.is_empty() {
        log.add(&LoggedEvent {
            time: clock::now(),
            occasion: event.trigger.kind(),
            fingerprint: event.origin.fingerprint,
            offered: reply.memory_hashes.clone(),
            begins_anew: event.trigger.resets_context() && !history.is_duplicate_event,
            agent: event.origin.agent.clone(),
            guard: None,
        })?;
    }
    Tally::Shown.add(call, &reply.memory_ids);
    shown::record(call, std::mem::take(&mut reply.shown), &reply.text);
    log.save_hook_reads(call);
    Ok(text_unless_empty(reply))
}

/// Renders a briefing for a start, renders recalled memories for a cue, or stores the last words for a stop.
/// An empty reply means that the hook stays silent.
fn act_on_trigger(call: &Call, event: &Event, history: &DeliveryHistory) -> Result<Reply> {
    match &event.trigger {
        Trigger::Start(reason) => briefing_reply(call, event, *reason, history),
        Trigger::SubagentStart => Ok(unless_delivered(&brief_for_subagent(call)?, history)),
        Trigger::Cue(_) if history.is_already_answered => Ok(Reply::default()),
        Trigger::Cue(cue) => Ok(reply_to_cue(call, event, cue, history)?.1),
        Trigger::Action { .. } | Trigger::Stop(None) => Ok(Reply::default()),
        Trigger::Stop(Some(message)) => {
            last_words::store(call, message)?;
            // A client would take any reply to a stop as a reason for another turn.
            Ok(Reply::default())
        }
    }
}

/// The memories that `cue` recalls, and the reply that gives them with what earlier sessions have taught.
fn reply_to_cue(call: &Call, event: &Event, cue: &Cue, history: &DeliveryHistory) -> Result<(Recall, Reply)> {
    let recalled = recall(call, cue, &history.delivered_hashes)?;
    let mut reply = reply::memory::recall::render(&recalled);
    reply.append(learning::remarks_on(call, event, cue, &history.delivered_hashes)?);
    Ok((recalled, reply))
}

/// Explains to a person what [`answer`] would do with `event`, and why. The event is not logged.
pub fn explain(workspace: &Workspace, event: &Event, deadline: &Deadline) -> Result<String> {
    if !event.trigger.is_enabled(&workspace.config) {
        return Ok(format!(
            "A HIVE_HOOK_ setting turns this hook off.{}",
            explanation::render_hook_output("")
        ));
    }
    let session = Session::default();
    let caller = caller_for(workspace, event);
    let call = Call::new(workspace, &session, &caller, deadline, reply::change::describe);
    let history = DeliveryHistory::before(event, &hook_state::events_of_session(&call)?);
    Ok(match &event.trigger {
        Trigger::Start(reason) => {
            explanation::render_hook_output(&briefing_reply(&call, event, *reason, &history)?.text)
        }
        Trigger::SubagentStart => {
            explanation::render_hook_output(&unless_delivered(&brief_for_subagent(&call)?, &history).text)
        }
        Trigger::Cue(cue) => {
            let (recalled, reply) = reply_to_cue(&call, event, cue, &history)?;
            explanation::render(cue, &recalled, &reply.text)
        }
        Trigger::Action { action, input_hash } => guard::explain(&call, event, action, *input_hash)?,
        Trigger::Stop(_) => {
            "The hook would keep these last words for the project, and say nothing.".to_owned()
        }
    })
}

/// The caller on whose behalf the hook runs: the session and working folder of `event`, or defaults where it has none.
fn caller_for(workspace: &Workspace, event: &Event) -> Caller {
    let session_id = match (&event.origin.session, &event.trigger) {
        (Some(id), _) => id.clone(),
        // A call that is sent again must meet its denial, also in a client that names no session.
        (None, Trigger::Action { input_hash, .. }) => format!("call-{input_hash:x}"),
        (None, _) => Caller::new_session_id(),
    };
    let mut caller = Caller::new(&workspace.config, "hook", &session_id);
    let Some(current_folder) = &event.origin.folder else { return caller };
    // A session that stops while it visits other code leaves its last words to the project that it started in.
    if let Some(start_folder) = &workspace.config.session_folder
        && matches!(event.trigger, Trigger::Stop(_))
        && !is_same_codebase(current_folder, start_folder)
    {
        caller.folder = Some(start_folder.clone());
    } else {
        caller.folder = Some(current_folder.clone());
    }
    caller
}

/// Renders the briefing for a session start, and prunes old hook state. The reply is empty if there is nothing to say,
/// or if `history` shows that the model already has this exact briefing.
fn briefing_reply(
    call: &Call,
    event: &Event,
    reason: StartReason,
    history: &DeliveryHistory,
) -> Result<Reply> {
    hook_state::prune(&call.workspace.config);
    let advice = match reason {
        StartReason::New | StartReason::Cleared => Advice::HowToStart,
        StartReason::Resumed | StartReason::Compacted => Advice::None,
    };
    let reply = unless_delivered(&brief_for_hook(call, advice, event.origin.has_auto_memory)?, history);
    if !reply.text.is_empty() {
        call.workspace.flush();
    }
    Ok(reply)
}

/// Renders `briefing`, unless `history` shows that the model already has exactly this one.
fn unless_delivered(briefing: &Briefing, history: &DeliveryHistory) -> Reply {
    let mut reply = reply::memory::briefing::render(briefing, Audience::Model);
    let briefing_hash = xxh3_64(reply.text.as_bytes());
    if reply.text.is_empty() || history.delivered_hashes.contains(&briefing_hash) {
        return Reply::default();
    }
    reply.memory_hashes.insert(0, briefing_hash);
    reply
}

fn text_unless_empty(reply: Reply) -> Option<String> {
    if reply.text.is_empty() { None } else { Some(reply.text) }
}
