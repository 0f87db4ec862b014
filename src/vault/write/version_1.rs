//! The intent that version 1 leaves when it is killed, and how it is taken over.

use std::fs;

use super::WriteLock;
use super::change_set::RepeatableEdit;
use super::intent::{
    ChangeRecord, Intent, StagedFile, Step, Version1Intent, Version1Move, Version1Step, digest,
};
use super::journal::OpenIntent;
use crate::error::{IoContext, Result};

impl WriteLock<'_> {
    /// Restates an open intent of version 1 as one of today's, to be settled like any other.
    pub(super) fn take_over_version_1(&self) -> Result<()> {
        let Some(Version1Intent { mut record, step }) = self.journal.version_1_intent()? else {
            return Ok(());
        };
        record.is_move = matches!(step, Version1Step::Move(_));
        let steps = self.steps_of(&record, &step);
        // Under a fixed name, so that a kill before the removal does not make two of it.
        let mut open = OpenIntent::named("0-version-1", Intent { record, steps });
        self.journal.open_intent(&mut open)?;
        self.journal.remove_version_1_intent().cannot("take over an interrupted change")
    }

    fn steps_of(&self, record: &ChangeRecord, step: &Version1Step) -> Vec<Step> {
        // Version 1 renamed its staged files away, so one that is still there has not landed.
        let staged = |slot: &String| {
            let bytes = fs::read(self.journal.slot(slot)).unwrap_or_default();
            StagedFile { slot: slot.clone(), digest: digest(&bytes), inode: 0 }
        };
        let path = record.paths.first().cloned().unwrap_or_default();
        match step {
            Version1Step::None => Vec::new(),
            Version1Step::Put { staged: slot } => {
                vec![Step::Put { path, before: None, staged: staged(slot), rework: None }]
            }
            // It deleted outright, so there is no slot, and only the note's absence tells.
            Version1Step::Remove => {
                vec![Step::Remove { path, before: String::new(), slot: "none".to_owned() }]
            }
            Version1Step::Move(Version1Move { from, to, inode, relinks }) => {
                let mut steps = vec![Step::Move { from: from.clone(), to: to.clone(), inode: *inode }];
                steps.extend(relinks.iter().map(|relink| Step::Put {
                    path: relink.path.clone(),
                    before: Some(relink.before.clone()),
                    staged: staged(&relink.staged),
                    rework: Some(RepeatableEdit::Relink(relink.swaps.clone())),
                }));
                steps
            }
        }
    }
}
