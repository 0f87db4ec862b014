//! The intent that version 1 leaves when it is killed, and how it is taken over.

use std::fs;

use serde::{Deserialize, Serialize};

use super::WriteLock;
use super::change_set::Rework;
use super::intent::{self, Intent, Record, Staged, digest};
use super::journal::OpenIntent;
use crate::error::{Cannot, Result};
use crate::vault::relink::Swap;

/// The step on disk that decided whether its change happened. Records of today have `None`, or `Move`
/// with no relinks, which is all that version 1 needs in order to commit them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    None,
    Put { staged: String },
    Remove,
    Move(MovePlan),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MovePlan {
    pub from: String,
    pub to: String,
    pub inode: u64,
    pub relinks: Vec<Relink>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Relink {
    path: String,
    before: String,
    staged: String,
    swaps: Vec<Swap>,
}

impl WriteLock<'_> {
    /// Restates an open intent of version 1 as one of today's, to be settled like any other.
    pub(super) fn take_over_version_1(&self) -> Result<()> {
        let Some(record) = self.journal.version_1_intent()? else { return Ok(()) };
        let steps = self.steps_of(&record);
        // Under a fixed name, so that a kill before the removal does not make two of it.
        let mut open = OpenIntent::named("0-version-1", Intent { record, steps });
        self.journal.open_intent(&mut open)?;
        self.journal.remove_version_1_intent().cannot("take over an interrupted change")
    }

    fn steps_of(&self, record: &Record) -> Vec<intent::Step> {
        // Version 1 renamed its staged files away, so one that is still there has not landed.
        let staged = |slot: &String| {
            let bytes = fs::read(self.journal.slot(slot)).unwrap_or_default();
            Staged { slot: slot.clone(), digest: digest(&bytes), inode: 0 }
        };
        let path = record.paths.first().cloned().unwrap_or_default();
        match &record.step {
            Step::None => Vec::new(),
            Step::Put { staged: slot } => {
                vec![intent::Step::Put { path, before: None, staged: staged(slot), rework: None }]
            }
            // It deleted outright, so there is no slot, and only the note's absence tells.
            Step::Remove => {
                vec![intent::Step::Remove { path, before: String::new(), slot: "none".to_owned() }]
            }
            Step::Move(MovePlan { from, to, inode, relinks }) => {
                let mut steps =
                    vec![intent::Step::Move { from: from.clone(), to: to.clone(), inode: *inode }];
                steps.extend(relinks.iter().map(|relink| intent::Step::Put {
                    path: relink.path.clone(),
                    before: Some(relink.before.clone()),
                    staged: staged(&relink.staged),
                    rework: Some(Rework::Relink(relink.swaps.clone())),
                }));
                steps
            }
        }
    }
}
