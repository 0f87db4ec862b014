//! Finishes or drops the changes that a killed process left open.

use super::WriteLock;
use super::intent::{Step, digest};
use super::journal::OpenIntent;
use crate::deadline;
use crate::error::{Cannot, Result};
use crate::platform::files;
use crate::vault::Note;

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
            tracing::warn!(landed, paths = ?open.intent.record.paths, "settling an interrupted change");
            if !landed {
                self.cancel(&open)?;
            } else if !self.is_beginning_discarded(steps) {
                self.finish(&mut open);
                self.journal.close_intent(&open)?;
            } else if !self.is_git_mid_operation() {
                // A rebase may only have stashed it, so that case is judged once the rebase has ended.
                self.drop_rest(&open)?;
            }
        }
        Ok(())
    }

    /// Whether steps remain, and at least half of the landed ones have been undone, as by `git reset --hard`. That
    /// leaves untracked notes as they are, so not all need be.
    fn is_beginning_discarded(&self, steps: &[Step]) -> bool {
        let of_files = steps.iter().filter(|step| !matches!(step, Step::MoveFolder { .. }));
        let (landed, remaining): (Vec<_>, Vec<_>) = of_files.partition(|step| self.has_landed(step));
        !remaining.is_empty() && 2 * landed.iter().filter(|step| self.is_undone(step)).count() >= landed.len()
    }

    fn is_undone(&self, landed: &Step) -> bool {
        let file = |path: &str| self.vault.root.join(path);
        match landed {
            Step::Put { path, before, staged, .. } => {
                let Ok((note, _)) = Note::read_file(&file(path)) else { return true };
                let now = digest(&note.bytes);
                now != staged.digest && (before.as_ref() == Some(&now) || self.is_as_committed(path, &note))
            }
            Step::Remove { path, .. } => file(path).exists(),
            Step::Move { from, .. } => files::is_listed(&file(from)),
            Step::MoveFolder { .. } => false,
        }
    }

    fn is_as_committed(&self, path: &str, note: &Note) -> bool {
        let Some(repo) = self.journal.repo() else { return false };
        let committed = repo.committed(path, self.deadline);
        committed.is_some_and(|committed| repo.has_bytes(&committed, path, &note.bytes, self.deadline))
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
