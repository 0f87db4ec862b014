//! The changes whose commits a reset, a squash or an aborted rebase has taken off the branch.

use std::collections::BTreeSet;

use super::visible::VisiblePast;
use crate::error::Result;
use crate::git::{Attribution, LoggedCommit, NoteChange};
use crate::text::footprint::{Footprint, Run};

impl VisiblePast<'_> {
    /// The notes that still show such a change, among those that `is_wanted`.
    pub fn notes_with_dropped_changes(
        &self,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<String>> {
        let mut paths = BTreeSet::new();
        for commit in self.dropped_commits()? {
            for note in
                commit.attributions.iter().filter(|change| is_wanted(change)).flat_map(|change| &change.notes)
            {
                self.deadline.check()?;
                if !self.vault.is_or_was_private(&note.path) && self.still_shows(note) {
                    paths.insert(note.path.clone());
                }
            }
        }
        Ok(paths.into_iter().collect())
    }

    /// Those commits that have a version of the note at `path` with a change that `is_wanted`, newest first. Each has
    /// only those changes.
    pub fn dropped_versions(
        &self,
        path: &str,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<LoggedCommit>> {
        let mut versions = Vec::new();
        for mut commit in self.dropped_commits()? {
            commit.attributions.retain(|change| change.touches(path) && is_wanted(change));
            if commit.attributions.is_empty() {
                continue;
            }
            let Some(note) = self.note_at(&commit.id, path)? else { continue };
            let rules = self.vault.private();
            if rules.is_empty()
                || !(rules.covers_former_path(path)
                    || self.departures.is_private_now(path, || Ok(Some(note)))?)
            {
                versions.push(commit);
            }
        }
        Ok(versions)
    }

    fn dropped_commits(&self) -> Result<Vec<LoggedCommit>> {
        self.repo.map_or(Ok(Vec::new()), |repo| repo.dropped_commits(self.deadline))
    }

    fn still_shows(&self, NoteChange { path, from, footprint }: &NoteChange) -> bool {
        let Some(note) = self.note_on_disk(path) else { return from.is_none() && footprint.after.is_none() };
        let text = note.text();
        let has_its_lines = || Footprint::is_any_lost(std::slice::from_ref(footprint), &text, "");
        match footprint.after {
            None => from.is_some(),
            Some(_) if footprint.lines_added() == 0 => footprint.before != Some(Run::of(&text)),
            Some(_) => has_its_lines(),
        }
    }
}
