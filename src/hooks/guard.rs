//! Decides whether to deny a call that breaks a rule. A denial must be cheap when it is wrong, so a call that the model
//! sends again goes through, and the rules that had stopped it stay quiet until the context is reset.

use super::delivery_history::current_context;
use super::event::Event;
use crate::clients::HookAnswer;
use crate::clock;
use crate::error::Result;
use crate::logging::LogError;
use crate::memory::rules::{Action, Violation, find_violations};
use crate::memory::shown;
use crate::reply::Reply;
use crate::reply::memory::denial;
use crate::workspace::Call;
use crate::workspace::hook_state::{self, GuardRecord, HookState, LoggedEvent, TriggerKind};
use crate::workspace::tallies::Tally;

/// In a client without call ids, the same call within this many milliseconds is one event that was delivered twice.
const DUPLICATE_WINDOW_MILLISECONDS: i64 = 1000;

/// What the guard does with one call.
struct Decision {
    /// The violations for which the call is denied.
    enforced: Vec<Violation>,
    /// What to log. `None` if the call changes nothing for later ones.
    record: Option<GuardRecord>,
}

/// Denies the `action` of `event` if it breaks a rule that has not given way, and otherwise stays silent. Most calls break
/// no rule, and touch no state.
pub fn answer(call: &Call, event: &Event, action: &Action, input_hash: u64) -> Result<HookAnswer> {
    let violations = find_violations(call, action)?;
    if violations.is_empty() {
        return Ok(HookAnswer::SILENCE);
    }
    let log = HookState::open(call).ok_or_log("only strict rules hold without the session's log");
    let earlier_events = log.as_ref().map(HookState::events).unwrap_or_default();
    let decision = decide(violations, event, input_hash, &earlier_events);
    let is_remembered = match (&log, &decision.record) {
        (Some(log), Some(record)) => {
            log.add(&logged(event, record)).ok_or_log("a denial was not logged").is_some()
        }
        (Some(_), None) => true,
        (None, _) => false,
    };
    let mut violations = decision.enforced;
    if !is_remembered {
        // Without a record, sending the call again would not help, and the session would be stuck.
        violations.retain(Violation::is_strict);
    }
    let Some(mut reply) = render(call, &violations) else { return Ok(HookAnswer::SILENCE) };
    call.view()?.check_private_unmoved()?;
    if let Some(log) = log
        && let Some(record) = decision.record
    {
        Tally::Stopped.add(call, &record.stopped_by);
        shown::record(call, std::mem::take(&mut reply.shown), &reply.text);
        log.save_hook_reads(call);
    }
    Ok(HookAnswer::Denial(reply.text))
}

/// Tells a person what [`answer`] would do with `action`. Nothing is logged.
pub fn explain(call: &Call, event: &Event, action: &Action, input_hash: u64) -> Result<String> {
    let violations = find_violations(call, action)?;
    if violations.is_empty() {
        return Ok(denial::render_none(action));
    }
    let decision = decide(violations, event, input_hash, &hook_state::events_of_session(call)?);
    Ok(match render(call, &decision.enforced) {
        Some(reply) => format!("The hook would deny it, and say:\n\n{}", reply.text),
        None => "A rule matches, but gives way, since this session has insisted on such a call.".to_owned(),
    })
}

/// Decides which `violations` to enforce on the call in `event`, given the session's `log`.
fn decide(mut violations: Vec<Violation>, event: &Event, input_hash: u64, log: &[LoggedEvent]) -> Decision {
    let time = jiff::Timestamp::now().as_millisecond();
    let call_id = event.origin.call_id.clone();
    let records: Vec<_> =
        current_context(event, log).into_iter().filter_map(|logged| logged.guard.as_ref()).collect();
    let same_call = records.iter().rfind(|record| record.input_hash == input_hash);
    let is_duplicate = same_call.is_some_and(|earlier| match (&earlier.call_id, &call_id) {
        (Some(earlier_id), Some(id)) => earlier_id == id,
        _ => (0..DUPLICATE_WINDOW_MILLISECONDS).contains(&(time - earlier.time)),
    });
    let mut waived = Vec::new();
    if !is_duplicate && let Some(earlier) = same_call {
        waived.clone_from(&earlier.stopped_by);
    }
    let has_given_way = |id| waived.contains(&id) || records.iter().any(|record| record.waived.contains(&id));
    violations.retain(|violation| violation.is_strict() || !has_given_way(violation.rule.id()));
    if is_duplicate || (violations.is_empty() && waived.is_empty()) {
        return Decision { enforced: violations, record: None };
    }
    // A call that a strict rule still stops has not gone through, so the other rules stay armed too.
    if violations.iter().any(Violation::is_strict) {
        waived.clear();
    }
    let stopped_by = violations.iter().map(|violation| violation.rule.id()).collect();
    Decision {
        enforced: violations,
        record: Some(GuardRecord { time, input_hash, call_id, stopped_by, waived }),
    }
}

/// The entry for the session's log.
fn logged(event: &Event, record: &GuardRecord) -> LoggedEvent {
    LoggedEvent {
        time: clock::now(),
        occasion: TriggerKind::Guard,
        fingerprint: event.origin.fingerprint,
        offered: Vec::new(),
        begins_anew: false,
        agent: event.origin.agent.clone(),
        guard: Some(record.clone()),
    }
}

/// The reason for denying a call with these `violations`. `None` if there are none, or their note has just changed.
fn render(call: &Call, violations: &[Violation]) -> Option<Reply> {
    let mut opened = Vec::new();
    for violation in violations {
        opened.extend(violation.rule.open(call).map(|rule| (violation.clone(), rule)));
    }
    if opened.is_empty() { None } else { Some(denial::render(&opened)) }
}
