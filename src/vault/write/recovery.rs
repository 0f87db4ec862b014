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
    /// Recovers each intent that a killed process left open. The change is finished, unless its first step was never
    /// applied or the owner has discarded the applied steps.
    pub(super) fn recover_open_intents(&self) -> Result<()> {
        self.migrate_version_1_intent()?;
        for mut open in self.journal.open_intents()? {
            let _exit_guard = deadline::delay_exit();
            let has_begun = self.is_first_step_applied(&open.intent.steps);
            if !has_begun {
                self.cancel_change_set(&open)?;
            } else if !self.are_applied_steps_discarded(&open.intent) {
                self.apply_remaining_steps(&mut open);
                self.journal.close_intent(&open)?;
            } else if self.may_discarded_steps_return(&open.intent) {
                // The steps may come back from a stash or a rebase, so the intent stays open for a later lock holder.
                continue;
            } else {
                self.abandon_remaining_steps(&open)?;
            }
            tracing::warn!(landed = has_begun, paths = ?open.intent.record.paths, "settled an interrupted change");
        }
        Ok(())
    }

    /// Whether the first of `steps` was applied. True if there are no steps.
    fn is_first_step_applied(&self, steps: &[Step]) -> bool {
        // If a later step is applied, so was the first, even if an editor has since moved the first note back.
        let is_any_put_applied =
            steps.iter().any(|step| matches!(step, Step::Put { .. }) && self.is_step_applied(step));
        is_any_put_applied || steps.first().is_none_or(|first| self.is_step_applied(first))
    }

    /// Whether `intent` is only partly applied, and its applied steps have been undone since, as by `git reset --hard`.
    /// A reset leaves untracked notes as they are, so steps on such notes may still be in effect.
    fn are_applied_steps_discarded(&self, intent: &Intent) -> bool {
        let file_steps = intent.steps.iter().filter(|step| !matches!(step, Step::MoveFolder { .. }));
        let (applied, remaining): (Vec<_>, Vec<_>) = file_steps.partition(|step| self.is_step_applied(step));
        let (undone, still_in_effect): (Vec<_>, Vec<_>) =
            applied.into_iter().partition(|step| self.is_step_undone(step, intent));
        let is_untracked = |step: &Step| {
            let original_path = if let Step::Move { from, .. } = step { from } else { step.path() };
            self.journal.repo().is_some() && self.committed_before_change(original_path, intent).is_none()
        };
        !remaining.is_empty() && !undone.is_empty() && still_in_effect.into_iter().all(is_untracked)
    }

    /// Whether the file of `applied_step` is back in its earlier state, as it was on disk or in git before `intent`.
    fn is_step_undone(&self, applied_step: &Step, intent: &Intent) -> bool {
        let read = |path: &str| std::fs::read(self.vault.root.join(path)).ok();
        match applied_step {
            Step::Put { path, before, staged, .. } => {
                let Some(current) = read(path) else { return true };
                let current_digest = digest(&current);
                if current_digest == staged.digest {
                    return false;
                }
                before.as_ref() == Some(&current_digest)
                    || self.committed_before_change(path, intent) == Some(current)
            }
            Step::Remove { path, .. } => read(path).is_some(),
            Step::Move { from, to, .. } => {
                if !files::has_exact_name(&self.vault.root.join(from)) {
                    return false;
                }
                // A file at the old path is not proof enough: a click on an outdated link creates an empty note there.
                // So the file must also have the moved note's content.
                let Some(at_old_path) = read(from) else { return false };
                read(to).as_ref() == Some(&at_old_path)
                    || self.committed_before_change(from, intent) == Some(at_old_path)
            }
            Step::MoveFolder { .. } => false,
        }
    }

    /// The bytes at `path` in the commit that was current when `intent` began. `None` if git does not have them.
    fn committed_before_change(&self, path: &str, intent: &Intent) -> Option<Vec<u8>> {
        let repo = self.journal.repo()?;
        let head = intent.record.head.as_ref()?;
        repo.file_at(head, path, self.deadline).unwrap_or(None)
    }

    /// Whether the undone steps of `intent` may come back: a rebase or the like is under way, or the intent is less
    /// than a day old and the latest stash has a note that the intent wrote.
    fn may_discarded_steps_return(&self, intent: &Intent) -> bool {
        let is_recent = clock::now() - intent.record.time < clock::DAY;
        if self.is_git_mid_operation() {
            return true;
        }
        is_recent && intent.steps.iter().any(|step| self.is_step_applied(step) && self.is_stashed(step))
    }

    /// Whether the latest stash has exactly the bytes that `step` writes.
    fn is_stashed(&self, step: &Step) -> bool {
        let Step::Put { path, staged, .. } = step else { return false };
        let Some(repo) = self.journal.repo() else { return false };
        let stashed = repo.file_at(&CommitId::new("refs/stash"), path, self.deadline).unwrap_or(None);
        stashed.is_some_and(|bytes| digest(&bytes) == staged.digest)
    }

    /// Removes an intent whose applied steps the owner has discarded, without applying the rest, and
    /// releases its slots.
    fn abandon_remaining_steps(&self, open: &OpenIntent) -> Result<()> {
        self.journal.remove_intent(open).cannot("cancel an interrupted change")?;
        for step in &open.intent.steps {
            // A moved note is back under its old name, where its displaced versions still are.
            if matches!(step, Step::Move { .. }) {
                continue;
            }
            if self.is_step_applied(step) {
                self.clean_up_applied_step(step);
            } else {
                self.clean_up_unapplied_step(step);
            }
        }
        Ok(())
    }
}
