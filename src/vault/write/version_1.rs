//! Converts the intent that a killed process of version 1 leaves into the current format.

use std::fs;

use super::WriteLock;
use super::change_set::RepeatableEdit;
use super::intent::{
    ChangeRecord, Intent, StagedFile, Step, Version1Intent, Version1Move, Version1Step, digest,
};
use super::journal::OpenIntent;
use crate::error::{IoContext, Result};

impl WriteLock<'_> {
    /// Rewrites an open intent of version 1 in the current format, so that it is recovered like any other.
    pub(super) fn migrate_version_1_intent(&self) -> Result<()> {
        let Some(Version1Intent { mut record, step }) = self.journal.version_1_intent()? else {
            return Ok(());
        };
        record.is_move = matches!(step, Version1Step::Move(_));
        let steps = self.convert_version_1_step(&record, &step);
        // The name is fixed, so that a kill before the old file's removal does not lead to two copies of the intent.
        let mut open = OpenIntent::with_name("0-version-1", Intent { record, steps });
        self.journal.store_intent(&mut open)?;
        self.journal.remove_version_1_intent().cannot("take over an interrupted change")
    }

    /// Converts the single `step` of a version 1 intent into the equivalent current steps.
    fn convert_version_1_step(&self, record: &ChangeRecord, step: &Version1Step) -> Vec<Step> {
        // Version 1 renamed its staged files away, so a staged file that still exists has not been applied.
        let staged_file = |slot: &String| {
            let bytes = fs::read(self.journal.slot_path(slot)).unwrap_or_default();
            StagedFile { slot: slot.clone(), digest: digest(&bytes), inode: 0 }
        };
        let path = record.paths.first().cloned().unwrap_or_default();
        match step {
            Version1Step::None => Vec::new(),
            Version1Step::Put { staged: slot } => {
                vec![Step::Put { path, before: None, staged: staged_file(slot), rework: None }]
            }
            // Version 1 deleted a note outright, so there is no slot, and only the note's absence shows the removal.
            Version1Step::Remove => {
                vec![Step::Remove { path, before: String::new(), slot: "none".to_owned() }]
            }
            Version1Step::Move(Version1Move { from, to, inode, relinks }) => {
                let mut steps = vec![Step::Move { from: from.clone(), to: to.clone(), inode: *inode }];
                steps.extend(relinks.iter().map(|relink| Step::Put {
                    path: relink.path.clone(),
                    before: Some(relink.before.clone()),
                    staged: staged_file(&relink.staged),
                    rework: Some(RepeatableEdit::Relink(relink.swaps.clone())),
                }));
                steps
            }
        }
    }
}
