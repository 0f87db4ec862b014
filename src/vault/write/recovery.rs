//! Finishes or drops the changes that a killed process left open.

use super::WriteLock;
use super::intent::{Intent, Step, digest};
use super::journal::OpenIntent;
use crate::clock;
use crate::deadline;
use crate::error::{IoContext, Result};
use crate::git::CommitId;
use crate::platform::files;

impl WriteLock<'_> {
    /// Finishes each open change, unless it never began or the owner has discarded its beginning.
    pub(super) fn settle(&self) -> Result<()> {
        self.take_over_version_1()?;
        for mut open in self.journal.open_intents()? {
            let _landing = deadline::delay_exit();
            let steps = &open.intent.steps;
            // If a later step has landed, so has the first, even if an editor has since moved its note back.
            let has_followed =
                steps.iter().any(|step| matches!(step, Step::Put { .. }) && self.has_landed(step));
            let landed = has_followed || steps.first().is_none_or(|first| self.has_landed(first));
            if !landed {
                self.cancel(&open)?;
            } else if !self.is_beginning_discarded(&open.intent) {
                self.finish(&mut open);
                self.journal.close_intent(&open)?;
            } else if self.may_come_back(&open.intent) {
                continue;
            } else {
                self.drop_rest(&open)?;
            }
            tracing::warn!(landed, paths = ?open.intent.record.paths, "settled an interrupted change");
        }
        Ok(())
    }

    /// Whether steps remain, and the landed ones have been undone, as by `git reset --hard`. That leaves untracked notes as
    /// they are, so those do not count.
    fn is_beginning_discarded(&self, intent: &Intent) -> bool {
        let of_files = intent.steps.iter().filter(|step| !matches!(step, Step::MoveFolder { .. }));
        let (landed, remaining): (Vec<_>, Vec<_>) = of_files.partition(|step| self.has_landed(step));
        let (undone, standing): (Vec<_>, Vec<_>) =
            landed.into_iter().partition(|step| self.is_undone(step, intent));
        let is_untracked = |step: &&Step| {
            let path = if let Step::Move { from, .. } = step { from } else { step.path() };
            self.journal.repo().is_some() && self.committed_then(path, intent).is_none()
        };
        !remaining.is_empty() && !undone.is_empty() && standing.iter().all(is_untracked)
    }

    fn is_undone(&self, landed: &Step, intent: &Intent) -> bool {
        let read = |path: &str| std::fs::read(self.vault.root.join(path)).ok();
        match landed {
            Step::Put { path, before, staged, .. } => read(path).is_none_or(|now| {
                let own = digest(&now);
                own != staged.digest
                    && (before.as_ref() == Some(&own) || self.committed_then(path, intent) == Some(now))
            }),
            Step::Remove { path, .. } => read(path).is_some(),
            // A click on a link that has not followed yet makes an empty note under the old name.
            Step::Move { from, to, .. } => {
                let is_back =
                    |now| Some(&now) == read(to).as_ref() || self.committed_then(from, intent) == Some(now);
                files::is_listed(&self.vault.root.join(from)) && read(from).is_some_and(is_back)
            }
            Step::MoveFolder { .. } => false,
        }
    }

    /// What git had at `path` when the change began.
    fn committed_then(&self, path: &str, intent: &Intent) -> Option<Vec<u8>> {
        self.journal.repo()?.file_at(intent.record.head.as_ref()?, path, self.deadline).ok()?
    }

    /// Whether the beginning is only put aside, by a rebase that is under way or in a stash of today.
    fn may_come_back(&self, intent: &Intent) -> bool {
        let is_stashed = |step: &Step| {
            let (Step::Put { path, staged, .. }, Some(repo)) = (step, self.journal.repo()) else {
                return false;
            };
            let stashed = repo.file_at(&CommitId::new("refs/stash"), path, self.deadline).unwrap_or(None);
            stashed.is_some_and(|bytes| digest(&bytes) == staged.digest)
        };
        let is_recent = clock::now() - intent.record.time < clock::DAY;
        self.is_git_mid_operation()
            || (is_recent && intent.steps.iter().filter(|step| self.has_landed(step)).any(is_stashed))
    }

    fn drop_rest(&self, open: &OpenIntent) -> Result<()> {
        self.journal.cancel_intent(open).cannot("cancel an interrupted change")?;
        for step in &open.intent.steps {
            match step {
                // The note is back under its old name, where its displaced versions are.
                Step::Move { .. } => {}
                _ if self.has_landed(step) => self.tidy_after(step),
                _ => self.release_unlanded(step),
            }
        }
        Ok(())
    }
}
