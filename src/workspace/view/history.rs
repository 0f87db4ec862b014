//! The past, and the state of the vault around its notes. These ask git and the journal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::commit::obsidian_git;
use crate::error::{Error, Result};
use crate::git::{CommitFilter, ExclusionReason, FileStatus, Revision};
use crate::logging::LogError;
use crate::vault::history::VisibleHistory;
use crate::vault::history::versions::Timeline;
use crate::vault::links::mentions::{Mention, OldName};
use crate::vault::revert::{self, Reversal, RevertPlan};
use crate::vault::write::{Change, MovePlanner, MoveSummary};
use crate::vault::{NotePath, is_note_name};
use crate::workspace::alerts::{self, Alert};
use crate::workspace::recency::{self, Edits, GitTimes, MaxAge};

use super::View;

/// How far back a revert looks for the version in which someone took a change back.
const VERSIONS_COMPARED: usize = 50;

impl View<'_> {
    /// The versions of the note at `path`, which may be deleted.
    pub fn timeline<'v>(&'v self, path: &'v NotePath) -> Timeline<'v> {
        let displaced = self.open.displaced();
        if !self.workspace.config.read_only {
            self.open.journal().collect_late_saves(path.as_str(), &displaced, self.deadline);
        }
        Timeline { path, vault: &self.open.vault, repo: self.open.repo(), displaced, deadline: self.deadline }
    }

    /// A walk through the vault's commits, or the error that says how to get some.
    pub fn past(&self) -> Result<VisibleHistory<'_>> {
        if self.open.repo().is_none() {
            return Err(Error::refused(
                "The vault is not a git repository, so only single notes have a history.",
                "`hive-vault init` makes it one.",
            ));
        }
        Ok(self.past_of_notes())
    }

    /// The same for questions about single notes, which need no repository.
    pub fn past_of_notes(&self) -> VisibleHistory<'_> {
        VisibleHistory::new(&self.open.vault, self.open.repo(), self.deadline)
            .with_local(self.open.journal(), self.open.displaced())
    }

    /// The changes that carry out `reversals` on the vault as it is now, whatever this view has seen before.
    pub fn plan_revert(&self, reversals: &[Reversal]) -> Result<RevertPlan> {
        let versions = |path: &NotePath| self.timeline(path).texts(VERSIONS_COMPARED);
        revert::plan(
            &self.open.vault,
            &*self.open.snapshot(self.deadline)?,
            reversals,
            &versions,
            self.deadline,
        )
    }

    /// What it takes to move a file or a folder with its links working, in the vault as it is now.
    pub fn plan_move(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Change>, MoveSummary)> {
        let (snapshot, deadline) = (&self.open.snapshot(self.deadline)?, self.deadline);
        MovePlanner { vault: &self.open.vault, repo: self.open.repo(), snapshot, deadline }.plan(from, to)
    }

    /// The files that hold `name` once `changes` are made.
    pub fn mentions(&self, name: &OldName, changes: &[Change]) -> Result<Vec<Mention>> {
        let rewritten =
            changes.iter().filter_map(|change| Some((change.path().as_str(), change.new_note()?)));
        self.open.vault.mentions(name, self.snapshot()?, &rewritten.collect(), self.deadline)
    }

    /// The files in `folder` that git's rules keep out.
    pub fn ignored_by_git(&self, folder: &str) -> Result<Vec<&str>> {
        let is_ignored = |path: &&str| self.open.repo().is_some_and(|repo| repo.ignores(path, self.deadline));
        Ok(self.paths_under(folder)?.filter(is_ignored).collect())
    }

    /// Whether the file at `path` is private, or a symbolic link to one that is.
    pub fn is_private(&self, path: &str) -> bool {
        self.has_private_rules() && self.place(path).is_ok_and(|place| place.is_private())
    }

    /// Whether `path`, which [`Self::paths_with_history`] gave, was a note that is not private now.
    pub fn had_note_at(&self, path: &NotePath) -> Result<bool> {
        Ok(!self.has_private_rules() || !self.timeline(path).versions(1)?.is_empty())
    }

    /// The paths that have earlier versions and may have no note any more.
    pub fn paths_with_history(&self) -> Vec<String> {
        let mut paths = self.open.displaced().paths();
        if let Some(repo) = self.open.repo() {
            paths.extend(repo.deleted_paths(self.deadline).unwrap_or_default());
        }
        paths.retain(|path| !self.open.vault.is_or_was_private(path));
        paths
    }

    /// The notes in `folder` that changed at the time `since` or later, committed or not, with when.
    pub fn changed_since(&self, folder: &str, since: i64) -> Result<HashMap<String, i64>> {
        let notes = self.notes_under(folder)?;
        let git = GitTimes::of(self.open.repo(), folder, since, CommitFilter::AnyChange, self.deadline)?;
        Ok(recency::changed_since(notes, git.as_ref(), since))
    }

    /// The notes in `folder` that git has seen edited since the time `since`. Adding one is no edit.
    pub fn edits_since(&self, folder: &str, since: i64, max_age: MaxAge) -> Result<Arc<Edits>> {
        let ask_git = || GitTimes::of(self.open.repo(), folder, since, CommitFilter::Edits, self.deadline);
        self.workspace.edits.get(folder, max_age, ask_git)
    }

    /// Whether the vault is in a repository.
    pub fn is_in_git(&self) -> bool {
        self.open.repo().is_some()
    }

    /// The notes in `folder` that differ from the current commit and are not ignored by git.
    pub fn uncommitted_notes(&self, folder: &str) -> Result<Vec<String>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut status = repo
            .status(&[folder], self.deadline)
            .map_err(|error| self.open.vault.private().discreet(error))?;
        status.retain(|(path, status)| {
            *status != FileStatus::Ignored
                && is_note_name(path)
                && !path.starts_with('.')
                && !self.is_private(path)
                && !self.open.vault.is_or_was_private(path)
        });
        Ok(status.into_iter().map(|(path, _)| path).collect())
    }

    /// How often the obsidian-git plugin is set to commit, if it is.
    pub fn obsidian_git_interval(&self) -> Option<Duration> {
        obsidian_git::interval(&self.open.vault)
    }

    /// What needs someone's attention now.
    pub fn alerts(&self) -> Vec<Alert> {
        alerts::of(self.open.journal(), self.open.vault.private())
    }

    /// The last `limit` commits to `folder`, newest first. `None` if the vault is not in git.
    pub fn recent_commits(&self, folder: &str, limit: usize) -> Option<Vec<Revision>> {
        let (repo, activity) = (self.open.repo()?, &self.workspace.activity);
        if !self.has_private_rules() {
            return Some(
                activity
                    .recent(repo, folder, limit, self.deadline)
                    .ok_or_log("a briefing lacks commits")
                    .unwrap_or_default(),
            );
        }
        // Some of them may be private, so more are looked at.
        let recent = activity.recent(repo, folder, 4 * limit, self.deadline).unwrap_or_default();
        let commits = activity.with_files(repo, &recent, self.deadline).unwrap_or_default();
        let mut past = VisibleHistory::new(&self.open.vault, Some(repo), self.deadline);
        let mut visible = Vec::new();
        for (mut revision, commit) in recent.into_iter().zip(commits) {
            if visible.len() == limit {
                break;
            }
            let Ok(subject) = past.subject_in_folder(&commit, folder) else { break };
            if let Some(subject) = subject {
                revision.subject = subject;
                visible.push(revision);
            }
        }
        Some(visible)
    }

    /// The notes, and with a final `/` the folders of notes, that a commit of everything leaves out.
    pub fn left_out_of_git(&self) -> Result<Vec<(String, ExclusionReason)>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut left_out = Vec::new();
        for (path, reason) in repo.left_out(self.deadline)? {
            if path.split('/').any(|part| part.starts_with('.')) || self.is_private(&path) {
                continue;
            }
            let has_notes = match path.strip_suffix('/') {
                Some(folder) => self.paths_under(folder)?.any(is_note_name),
                None => is_note_name(&path),
            };
            if has_notes {
                left_out.push((path, reason));
            }
        }
        Ok(left_out)
    }
}
