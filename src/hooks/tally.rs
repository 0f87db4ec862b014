//! How often hooks have spoken lately, and how often they kept silent.

use std::path::Path;

use serde::Serialize;

use crate::clock;
use crate::config::Config;
use crate::workspace::hook_state::{self, KEPT_FOR, TriggerKind};

/// What hooks have done for one vault.
#[derive(Default, Serialize)]
pub struct HookStatistics {
    /// How far back it counts.
    pub days: u64,
    /// The sessions in which a hook ran.
    pub sessions: usize,
    /// The briefings that were given.
    pub briefings: usize,
    /// On prompts.
    pub prompts: TriggerCounts,
    /// On files that were read or edited.
    pub files: TriggerCounts,
    /// On commands that failed.
    pub failures: TriggerCounts,
}

/// What hooks have done on one kind of event.
#[derive(Default, Serialize)]
pub struct TriggerCounts {
    /// How often they said something.
    pub spoke: usize,
    /// How often they did not.
    pub silent: usize,
    /// The lessons and decisions that they offered.
    pub offered: usize,
}

impl HookStatistics {
    /// For the vault at `root`.
    pub fn of(config: &Config, root: &Path) -> Self {
        let mut tally = Self { days: KEPT_FOR.as_secs() / 86_400, ..Self::default() };
        let since = clock::now() - KEPT_FOR.as_secs().cast_signed();
        for mut events in hook_state::all_sessions(config, root) {
            events.retain(|event| event.time >= since);
            tally.sessions += usize::from(!events.is_empty());
            for event in events {
                let offered = event.offered.len();
                match event.occasion {
                    TriggerKind::Start => tally.briefings += usize::from(offered > 0),
                    TriggerKind::Prompt => tally.prompts.add(offered),
                    TriggerKind::File => tally.files.add(offered),
                    TriggerKind::Failure => tally.failures.add(offered),
                    TriggerKind::Stop => {}
                }
            }
        }
        tally
    }
}

impl TriggerCounts {
    fn add(&mut self, offered: usize) {
        self.offered += offered;
        if offered > 0 {
            self.spoke += 1;
        } else {
            self.silent += 1;
        }
    }
}
