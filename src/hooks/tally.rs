//! How often hooks have spoken lately, and how often they kept silent.

use std::path::Path;

use serde::Serialize;

use crate::clock;
use crate::config::Config;
use crate::workspace::hook_state::{self, KEPT_FOR, OccasionKind};

/// What hooks have done for one vault.
#[derive(Default, Serialize)]
pub struct Tally {
    /// How far back it counts.
    pub days: u64,
    /// The sessions in which a hook ran.
    pub sessions: usize,
    /// The briefings that were given.
    pub briefings: usize,
    /// On prompts.
    pub prompts: Counts,
    /// On files that were read or edited.
    pub files: Counts,
    /// On commands that failed.
    pub failures: Counts,
}

/// What hooks have done on one kind of event.
#[derive(Default, Serialize)]
pub struct Counts {
    /// How often they said something.
    pub spoke: usize,
    /// How often they did not.
    pub silent: usize,
    /// The lessons and decisions that they offered.
    pub offered: usize,
}

impl Tally {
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
                    OccasionKind::Start => tally.briefings += usize::from(offered > 0),
                    OccasionKind::Prompt => tally.prompts.add(offered),
                    OccasionKind::File => tally.files.add(offered),
                    OccasionKind::Failure => tally.failures.add(offered),
                    OccasionKind::Stop => {}
                }
            }
        }
        tally
    }
}

impl Counts {
    fn add(&mut self, offered: usize) {
        self.offered += offered;
        if offered > 0 {
            self.spoke += 1;
        } else {
            self.silent += 1;
        }
    }
}
