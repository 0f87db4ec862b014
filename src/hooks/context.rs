//! What the model has been given already, going by its session's log.

use std::collections::HashSet;

use super::event::Event;
use crate::clock;
use crate::workspace::hook_state::{LoggedEvent, TriggerKind};

/// With both the plugin and `setup` in place each event arrives twice, at most so many seconds apart.
const TWIN_SECONDS: i64 = 10;

/// The model's context at one event.
#[derive(Default)]
pub struct DeliveryHistory {
    /// The hash of each text that hooks have put into it.
    pub given: HashSet<u64>,
    /// Whether another hook has just had the same event.
    pub is_twin: bool,
    /// Whether that one has spoken.
    pub is_answered: bool,
}

impl DeliveryHistory {
    /// At `event`, which follows those in `log`.
    pub fn at(event: &Event, log: &[LoggedEvent]) -> Self {
        let own: Vec<_> = log.iter().filter(|logged| logged.agent == event.origin.agent).collect();
        let current = &own[own.iter().rposition(|logged| logged.begins_anew).unwrap_or(0)..];
        let twin = twin_of(event, current);
        let (is_twin, is_answered) = (twin.is_some(), twin.is_some_and(|twin| !twin.offered.is_empty()));
        if event.occasion.begins_anew() && !is_twin {
            return Self::default();
        }
        Self {
            given: current.iter().flat_map(|logged| &logged.offered).copied().collect(),
            is_twin,
            is_answered,
        }
    }
}

/// The same event, if another hook has just logged it.
fn twin_of<'a>(event: &Event, log: &[&'a LoggedEvent]) -> Option<&'a LoggedEvent> {
    let is_twin = |logged: &&LoggedEvent| {
        logged.fingerprint == event.origin.fingerprint && clock::now() - logged.time <= TWIN_SECONDS
    };
    let mut newest_first = log.iter().rev().copied();
    if event.occasion.kind() == TriggerKind::Start {
        // Two compactions look alike, and only an event between them tells them apart.
        newest_first.next().filter(is_twin)
    } else {
        // Tools run side by side, so other events can come between twins.
        newest_first.find(is_twin)
    }
}
