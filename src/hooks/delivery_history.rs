//! Reads from a session's log which texts hooks have already delivered to the model.

use std::collections::HashSet;

use super::event::Event;
use crate::clock;
use crate::workspace::hook_state::{LoggedEvent, TriggerKind};

/// With both the plugin and `setup` installed, each event arrives twice, at most this many seconds apart.
const DUPLICATE_WINDOW_SECONDS: i64 = 10;

/// What hooks had delivered to the model when an event arrived.
#[derive(Default)]
pub struct DeliveryHistory {
    /// The hash of each text that hooks have put into the model's current context.
    pub delivered_hashes: HashSet<u64>,
    /// Whether another hook has just logged the same event.
    pub is_duplicate_event: bool,
    /// Whether another hook has just logged the same event and replied to it.
    pub is_already_answered: bool,
}

impl DeliveryHistory {
    /// The history before `event`, from the earlier events in `log`. Only the events of the same agent since its last
    /// context reset count. If `event` is itself a new reset, the history is empty.
    pub fn before(event: &Event, log: &[LoggedEvent]) -> Self {
        let since_reset = current_context(event, log);
        let duplicate = find_duplicate(event, &since_reset);
        if event.trigger.resets_context() && duplicate.is_none() {
            return Self::default();
        }
        Self {
            delivered_hashes: since_reset.iter().flat_map(|logged| &logged.offered).copied().collect(),
            is_duplicate_event: duplicate.is_some(),
            is_already_answered: duplicate.is_some_and(|logged| !logged.offered.is_empty()),
        }
    }
}

/// The events in `log` of the agent that sent `event`, since its context was last reset.
pub fn current_context<'a>(event: &Event, log: &'a [LoggedEvent]) -> Vec<&'a LoggedEvent> {
    let mut agent_events: Vec<_> = log.iter().filter(|logged| logged.agent == event.origin.agent).collect();
    let last_reset = agent_events.iter().rposition(|logged| logged.begins_anew).unwrap_or(0);
    agent_events.split_off(last_reset)
}

/// The entry of `log` in which another hook has just recorded the same `event`, if there is one.
fn find_duplicate<'a>(event: &Event, log: &[&'a LoggedEvent]) -> Option<&'a LoggedEvent> {
    let is_duplicate = |logged: &&LoggedEvent| {
        logged.fingerprint == event.origin.fingerprint
            && clock::now() - logged.time <= DUPLICATE_WINDOW_SECONDS
    };
    let mut newest_first = log.iter().rev().copied();
    if event.trigger.kind() == TriggerKind::Start {
        // Two compactions have the same fingerprint, and only an event between them tells them apart. So only the
        // newest entry can be a duplicate.
        newest_first.next().filter(is_duplicate)
    } else {
        // Tools run in parallel, so other events can come between an event and its duplicate.
        newest_first.find(is_duplicate)
    }
}
