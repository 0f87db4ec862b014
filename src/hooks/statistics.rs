//! Counts from the session logs how often hooks have replied recently, and how often they stayed silent.

use std::path::Path;

use serde::Serialize;

use crate::clock;
use crate::config::Config;
use crate::workspace::hook_state::{self, RETENTION, TriggerKind};

/// What hooks have done for one vault.
#[derive(Default, Serialize)]
pub struct HookStatistics {
    /// How many days the counts cover.
    pub days: u64,
    /// The number of sessions in which a hook ran.
    pub sessions: usize,
    /// The number of briefings that were delivered.
    pub briefings: usize,
    /// The number of calls that a rule has stopped.
    pub stopped: usize,
    /// The counts for prompts.
    pub prompts: TriggerCounts,
    /// The counts for files that were read or edited.
    pub files: TriggerCounts,
    /// The counts for commands that failed.
    pub failures: TriggerCounts,
}

/// What hooks have done on one kind of event.
#[derive(Default, Serialize)]
pub struct TriggerCounts {
    /// The number of events at which a hook offered something.
    pub spoke: usize,
    /// The number of events at which a hook offered nothing.
    pub silent: usize,
    /// The total number of lessons, decisions, cures and notices offered.
    pub offered: usize,
}

impl HookStatistics {
    /// Counts the recent events in all session logs of the vault at `root`.
    pub fn from_logs(config: &Config, root: &Path) -> Self {
        let mut statistics =
            Self { days: RETENTION.as_secs() / clock::DAY.cast_unsigned(), ..Self::default() };
        let since = clock::now() - RETENTION.as_secs().cast_signed();
        for mut events in hook_state::all_sessions(config, root) {
            events.retain(|event| event.time >= since);
            statistics.sessions += usize::from(!events.is_empty());
            for event in events {
                let offered = event.offered.len();
                match event.occasion {
                    TriggerKind::Start => statistics.briefings += usize::from(offered > 0),
                    TriggerKind::Prompt => statistics.prompts.add(offered),
                    TriggerKind::File => statistics.files.add(offered),
                    TriggerKind::Failure => statistics.failures.add(offered),
                    TriggerKind::Guard => {
                        statistics.stopped +=
                            usize::from(event.guard.is_some_and(|guard| !guard.stopped_by.is_empty()));
                    }
                    TriggerKind::Stop => {}
                }
            }
        }
        statistics
    }
}

impl TriggerCounts {
    /// Counts one event at which a hook offered `offered` memories.
    fn add(&mut self, offered: usize) {
        self.offered += offered;
        if offered > 0 {
            self.spoke += 1;
        } else {
            self.silent += 1;
        }
    }
}
