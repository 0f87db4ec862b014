//! The methods of [`View`] that ask git and the journal: history, uncommitted changes, and plans for moves and reverts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::View;
use crate::commit::obsidian_git;
use crate::error::{Error, Result};
use crate::git::{CommitFilter, ExclusionReason, FileStatus, Repo, Revision};
use crate::logging::LogError;
use crate::vault::history::VisibleHistory;
use crate::vault::history::versions::Timeline;
use crate::vault::links::mentions::{Mention, OldName};
use crate::vault::revert::{self, Reversal, RevertPlan};
use crate::vault::write::{Change, MovePlanner, MoveSummary};
use crate::vault::{NotePath, is_note_name};
use crate::workspace::alerts::{self, Alert};
use crate::workspace::recency::{self, Edits, GitTimes, MaxAge};

/// How many versions of a note a revert searches for the one in which someone undid a change.
const VERSIONS_COMPARED: usize = 50;
/// With privacy rules, this many times the wanted number of commits are read, since some of them may be hidden.
const OVERFETCH_FACTOR: usize = 4;

impl View<'_> {
    /// The versions of the note at `path`, which may have been deleted. An editor may have saved into the note's old
    /// file after we replaced that file, so any such text is first collected as a version.
    pub fn timeline<'v>(&'v self, path: &'v NotePath) -> Timeline<'v> {
        let displaced = self.open.displaced();
        if !self.workspace.config.read_only {
            self.open.journal().collect_late_saves(path.as_str(), &displaced, self.deadline);
        }
        Timeline { path, vault: &self.open.vault, repo: self.open.repo(), displaced, deadline: self.deadline }
    }

    /// The vault's history without private notes. Fails if the vault is not in a repository.
    pub fn history(&self) -> Result<VisibleHistory<'_>> {
        if self.open.repo().is_none() {
            return Err(Error::refused(
                "The vault is not a git repository, so only single notes have a history.",
                "`hive-vault init` makes it one.",
            ));
        }
        Ok(self.note_history())
    }

    /// The vault's history without private notes, for questions about single notes. It works without a repository.
    pub fn note_history(&self) -> VisibleHistory<'_> {
        VisibleHistory::new(&self.open.vault, self.open.repo(), self.deadline)
            .with_local_records(self.open.journal(), self.open.displaced())
    }

    /// Plans the changes that apply `reversals`. It uses a fresh snapshot, not the one that this view may have taken.
    pub fn plan_revert(&self, reversals: &[Reversal]) -> Result<RevertPlan> {
        let snapshot = self.open.snapshot(self.deadline)?;
        let recent_texts = |path: &NotePath| self.timeline(path).texts(VERSIONS_COMPARED);
        revert::plan(&self.open.vault, &snapshot, reversals, &recent_texts, self.deadline)
    }

    /// Plans the changes that move a file or a folder and keep its links working. It uses a fresh snapshot.
    pub fn plan_move(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Change>, MoveSummary)> {
        let snapshot = &self.open.snapshot(self.deadline)?;
        let planner = MovePlanner {
            vault: &self.open.vault,
            repo: self.open.repo(),
            snapshot,
            deadline: self.deadline,
        };
        planner.plan(from, to)
    }

    /// The files that will still mention the old `name` after `changes` are applied.
    pub fn mentions(&self, name: &OldName, changes: &[Change]) -> Result<Vec<Mention>> {
        let rewritten =
            changes.iter().filter_map(|change| Some((change.path().as_str(), change.new_note()?)));
        self.open.vault.mentions(name, self.snapshot()?, &rewritten.collect(), self.deadline)
    }

    /// The files at any depth in `folder` that git ignores.
    pub fn ignored_by_git(&self, folder: &str) -> Result<Vec<&str>> {
        let is_ignored = |path: &&str| self.open.repo().is_some_and(|repo| repo.ignores(path, self.deadline));
        Ok(self.paths_under(folder)?.filter(is_ignored).collect())
    }

    /// Whether the file at `path` is private, or a symbolic link to one that is.
    pub fn is_private(&self, path: &str) -> bool {
        self.has_private_rules() && self.resolve_path(path).is_ok_and(|resolved| resolved.is_private())
    }

    /// Whether `path`, which came from [`Self::paths_with_history`], has a version that may be shown. Without privacy
    /// rules that is always so, and the history is not read.
    pub fn had_note_at(&self, path: &NotePath) -> Result<bool> {
        Ok(!self.has_private_rules() || !self.timeline(path).versions(1)?.is_empty())
    }

    /// The non-private paths that were deleted in a recent commit, or that have displaced text: a version that was
    /// overwritten before git saw it. The notes at those paths may no longer exist.
    pub fn paths_with_history(&self) -> Vec<String> {
        let mut paths = self.open.displaced().paths();
        if let Some(repo) = self.open.repo() {
            paths.extend(repo.deleted_paths(self.deadline).unwrap_or_default());
        }
        paths.retain(|path| !self.open.vault.is_or_was_private(path));
        paths
    }

    /// The path and the change time of each note in `folder` that changed at `since` or later, committed or not.
    pub fn changed_since(&self, folder: &str, since: i64) -> Result<HashMap<String, i64>> {
        let notes = self.notes_under(folder)?;
        let git = GitTimes::read(self.open.repo(), folder, since, CommitFilter::AnyChange, self.deadline)?;
        Ok(recency::changed_since(notes, git.as_ref(), since))
    }

    /// The notes in `folder` that git reports as edited since the time `since`. Adding a note is not an edit. `max_age`
    /// says whether a cached answer is good enough.
    pub fn edits_since(&self, folder: &str, since: i64, max_age: MaxAge) -> Result<Arc<Edits>> {
        let ask_git = || GitTimes::read(self.open.repo(), folder, since, CommitFilter::Edits, self.deadline);
        self.workspace.edits.get(folder, max_age, ask_git)
    }

    /// Whether the vault is in a repository.
    pub fn is_in_git(&self) -> bool {
        self.open.repo().is_some()
    }

    /// The non-private notes in `folder` that differ from HEAD and are not ignored by git.
    pub fn uncommitted_notes(&self, folder: &str) -> Result<Vec<String>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut status = repo
            .status(&[folder], self.deadline)
            .map_err(|error| self.open.vault.private_rules().redact_error(error))?;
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

    /// The problems with git and the journal that need someone's attention now.
    pub fn alerts(&self) -> Vec<Alert> {
        alerts::collect(self.open.journal(), self.open.vault.private_rules())
    }

    /// The last `limit` commits to `folder`, newest first, without what they reveal of private notes. `None` if the
    /// vault is not in a repository.
    pub fn recent_commits(&self, folder: &str, limit: usize) -> Option<Vec<Revision>> {
        let repo = self.open.repo()?;
        if self.has_private_rules() {
            return Some(self.recent_visible_commits(repo, folder, limit));
        }
        let recent = self.workspace.activity.recent(repo, folder, limit, self.deadline);
        Some(recent.ok_or_log("a briefing lacks commits").unwrap_or_default())
    }

    /// Up to `limit` recent commits that changed something non-private in `folder`, each with a subject that may be
    /// shown. An error ends the list early.
    fn recent_visible_commits(&self, repo: &Repo, folder: &str, limit: usize) -> Vec<Revision> {
        let activity = &self.workspace.activity;
        let recent =
            activity.recent(repo, folder, OVERFETCH_FACTOR * limit, self.deadline).unwrap_or_default();
        let commits = activity.with_files(repo, &recent, self.deadline).unwrap_or_default();
        let mut history = VisibleHistory::new(&self.open.vault, Some(repo), self.deadline);
        let mut visible = Vec::new();
        for (mut revision, commit) in recent.into_iter().zip(commits) {
            if visible.len() == limit {
                break;
            }
            let Ok(visible_subject) = history.subject_in_folder(&commit, folder) else { break };
            if let Some(subject) = visible_subject {
                revision.subject = subject;
                visible.push(revision);
            }
        }
        visible
    }

    /// The notes, and the folders with notes, that a commit of the whole vault excludes, each with the reason. A
    /// folder's path ends in `/`. Hidden and private paths are omitted.
    pub fn excluded_from_git(&self) -> Result<Vec<(String, ExclusionReason)>> {
        let Some(repo) = self.open.repo() else { return Ok(Vec::new()) };
        let mut excluded = Vec::new();
        for (path, reason) in repo.excluded_paths(self.deadline)? {
            if path.split('/').any(|part| part.starts_with('.')) || self.is_private(&path) {
                continue;
            }
            let has_notes = match path.strip_suffix('/') {
                Some(folder) => self.paths_under(folder)?.any(is_note_name),
                None => is_note_name(&path),
            };
            if has_notes {
                excluded.push((path, reason));
            }
        }
        Ok(excluded)
    }
}
