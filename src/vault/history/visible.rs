//! Takes private notes out of commits, under the names that they had then too.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{ChangedFile, CommitId, CommitSelection, FileChangeKind, LoggedCommit, Repo};
use crate::text::footprint::LineRun;
use crate::vault::privacy::moved_text::{MovedTextDetector, lost_half};
use crate::vault::write::displaced::{DisplacedStore, DisplacedVersion};
use crate::vault::write::journal::Journal;
use crate::vault::{Note, NotePath, PRIVATE_FILE, Vault, is_under};

/// Stands for a subject that may speak of a private note.
const NEUTRAL_SUBJECT: &str = "changes";
/// A commit of more files is a bulk edit or a backup, and too slow to judge file by file unless that is needed.
const MANY_FILES: usize = 100;
/// Where Obsidian puts a deleted note, under its own name.
const TRASH: &str = ".trash/";

/// One walk from the present into the past. It learns the former names of private notes on its way, so it must
/// be given newer commits first.
pub struct VisibleHistory<'a> {
    pub(super) vault: &'a Vault,
    /// Without one, only the changes that the journal keeps are known.
    pub(super) repo: Option<&'a Repo>,
    pub(super) deadline: &'a Deadline,
    /// Set for a walk that may need what git does not hold yet, or never did.
    pub(super) local: Option<(&'a Journal, DisplacedStore)>,
    /// Every displaced text by its lines, read when one is not found under its note's path.
    pub(super) displaced_texts: OnceCell<HashMap<LineRun, DisplacedVersion>>,
    pub(super) departures: MovedTextDetector<'a>,
    /// The paths whose text may be shown, and so is compared in commits of any size.
    read_paths: Vec<String>,
    /// Whether each path that has been met is hidden, at the point that the walk has reached.
    is_hidden: HashMap<String, bool>,
}

impl<'a> VisibleHistory<'a> {
    /// A walk that has not begun.
    pub fn new(vault: &'a Vault, repo: Option<&'a Repo>, deadline: &'a Deadline) -> Self {
        Self {
            vault,
            repo,
            deadline,
            local: None,
            displaced_texts: OnceCell::new(),
            departures: MovedTextDetector::new(vault.private(), deadline),
            read_paths: Vec::new(),
            is_hidden: HashMap::new(),
        }
    }

    /// The same walk, which also knows the changes that no commit names and the text that they displaced.
    pub fn with_local(self, journal: &'a Journal, displaced: DisplacedStore) -> Self {
        Self { local: Some((journal, displaced)), ..self }
    }

    /// The same walk, for a reader of the file that has had these `paths`.
    pub fn reading(self, paths: Vec<String>) -> Self {
        Self { read_paths: paths, ..self }
    }

    /// Whether `version`, which the note at `path` had outside the branch's commits, is a private note's text now.
    pub fn is_private_text(&self, path: &str, version: Option<Note>) -> Result<bool> {
        let rules = self.vault.private();
        Ok(!rules.is_empty()
            && (rules.covers_former_path(path) || self.departures.is_private_now(path, || Ok(version))?))
    }

    /// Hides the past of the note at `path` if its last known text has gone private, and only a stub is on disk.
    pub fn check_for_stub(&mut self, path: &NotePath) -> Result<()> {
        let committed = self.head().map_or(Ok(None), |head| self.note_at(&head, path.as_str()))?;
        let displaced =
            || self.local.as_ref()?.1.versions(path.as_str()).iter().find_map(DisplacedVersion::read);
        if self.has_left_stub(committed.or_else(displaced), path)? {
            self.mark_departure(path.as_str(), true);
        }
        Ok(())
    }

    /// Whether this `earlier` text of the note at `path` has gone private, and only a stub is on disk.
    pub fn has_left_stub(&self, earlier: Option<Note>, path: &NotePath) -> Result<bool> {
        self.departures.has_left_stub(earlier, path.read().unwrap_or(None))
    }

    /// The commits of `selection` without what is private. One of which nothing is left has no files and names
    /// no change.
    pub fn commits(&mut self, selection: CommitSelection) -> Result<Vec<LoggedCommit>> {
        let Some(repo) = self.repo else { return Ok(Vec::new()) };
        let mut commits = repo.commits(selection, self.deadline)?;
        for commit in &mut commits {
            self.screen(commit)?;
        }
        Ok(commits)
    }

    /// The last `limit` commits that changed something visible in `folder`.
    pub fn of_folder(&mut self, folder: &str, limit: usize) -> Result<Vec<LoggedCommit>> {
        let (mut found, mut skip) = (Vec::new(), 0);
        while found.len() < limit {
            // Each round asks for more, in case most of the commits are private.
            let count = limit.max(skip).min(i32::MAX as usize);
            let commits = self.commits(CommitSelection::InFolder { folder, skip, count })?;
            let is_last_round = commits.len() < count;
            found.extend(commits.into_iter().filter(|commit| commit.touches_folder(folder)));
            if is_last_round {
                break;
            }
            skip += count;
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The subject that may be shown of `commit`, if that changed something visible in `folder`.
    pub fn subject_in_folder(&mut self, commit: &LoggedCommit, folder: &str) -> Result<Option<String>> {
        if commit.files.len() <= MANY_FILES {
            let mut commit = commit.clone();
            self.screen(&mut commit)?;
            return Ok(commit.touches_folder(folder).then_some(commit.subject));
        }
        for file in &commit.files {
            if let FileChangeKind::MovedFrom(from) = &file.fate {
                self.mark_departure(from, self.vault.private().covers(&file.path));
            }
        }
        for file in commit.files.iter().filter(|file| is_under(&file.path, folder)) {
            if !self.hides(&file.path, &commit.id)? {
                return Ok(Some(NEUTRAL_SUBJECT.to_owned()));
            }
        }
        Ok(None)
    }

    /// The file that `commit` has at `path`.
    pub(super) fn note_at(&self, commit: &CommitId, path: &str) -> Result<Option<Note>> {
        let Some(repo) = self.repo.filter(|_| !commit.is_empty()) else { return Ok(None) };
        Ok(repo.file_at(commit, path, self.deadline)?.map(|bytes| Note { bytes }))
    }

    pub(super) fn head(&self) -> Option<CommitId> {
        self.repo?.head(self.deadline)
    }

    pub(super) fn screen(&mut self, commit: &mut LoggedCommit) -> Result<()> {
        if self.vault.private().is_empty() {
            return Ok(());
        }
        // What a merge brought in is not listed, and could be anything.
        let mut may_tell = commit.parents.len() > 1;
        let adds_private = commit
            .files
            .iter()
            .any(|file| file.fate == FileChangeKind::Added && self.vault.private().covers(&file.path));
        let mut files = Vec::new();
        for file in &commit.files {
            self.deadline.check()?;
            may_tell |= file.path == PRIVATE_FILE || file.path.starts_with(TRASH);
            let Some(file) = outside_dot_folders(file) else { continue };
            let is_affordable = commit.files.len() <= MANY_FILES || self.read_paths.contains(&file.path);
            let compares_text = adds_private || (is_affordable && !self.is_tools_edit(commit, &file.path));
            let visible = self.visible_part(commit, &file, compares_text)?;
            may_tell |= visible.as_ref().is_none_or(|own| own.fate != file.fate);
            files.extend(visible);
        }
        commit.files = files;

        let mut attributions = std::mem::take(&mut commit.attributions);
        for change in attributions.iter_mut().rev() {
            let mut notes = Vec::new();
            for note in std::mem::take(&mut change.notes) {
                // A new note under the name that a private one had is not that one.
                let is_new_namesake = note.from.is_none()
                    && note.footprint.before.is_none()
                    && commit
                        .files
                        .iter()
                        .any(|file| file.fate == FileChangeKind::Appeared && file.path == note.path);
                let holder = commit.parents.first().filter(|_| commit.id.is_empty()).unwrap_or(&commit.id);
                let is_hidden = !is_new_namesake && self.hides(&note.path, holder)?;
                let came_from_hidden =
                    note.from.as_ref().is_some_and(|from| self.mark_departure(from, is_hidden));
                if is_hidden || came_from_hidden {
                    may_tell = true;
                } else {
                    notes.push(note);
                }
            }
            change.notes = notes;
        }
        attributions.retain(|change| !change.notes.is_empty());
        commit.attributions = attributions;

        // A move that private notes' links followed says nothing of them.
        let is_moved_here = |(from, to): (&str, &str)| {
            commit.files.iter().any(|file| {
                // A folder's path ends in a slash.
                let rest = file.path.strip_prefix(to).filter(|rest| rest.is_empty() || to.ends_with('/'));
                rest.is_some_and(|rest| file.fate == FileChangeKind::MovedFrom(format!("{from}{rest}")))
            })
        };
        if may_tell && !commit.stated_move().is_some_and(is_moved_here) {
            NEUTRAL_SUBJECT.clone_into(&mut commit.subject);
        }
        Ok(())
    }

    /// With `compares_text`, an edit that takes the place of text which is private now counts as a new file.
    fn visible_part(
        &mut self,
        commit: &LoggedCommit,
        file: &ChangedFile,
        compares_text: bool,
    ) -> Result<Option<ChangedFile>> {
        let path = &file.path;
        let is_hidden = match &file.fate {
            FileChangeKind::Deleted => {
                let last = || commit.parents.first().map_or(Ok(None), |parent| self.note_at(parent, path));
                let has_left = self.vault.private().covers_former_path(path)
                    || (!commit.deletes_by_request(path) && self.departures.is_private_now(path, last)?);
                self.mark_departure(path, has_left)
            }
            _ => self.hides(path, &commit.id)?,
        };
        if let FileChangeKind::MovedFrom(from) = &file.fate
            && self.mark_departure(from, is_hidden)
            && !is_hidden
        {
            return Ok(Some(ChangedFile { path: path.clone(), fate: FileChangeKind::Appeared }));
        }
        if !is_hidden
            && compares_text
            && file.fate == FileChangeKind::Edited
            && let Some(parent) = commit.parents.first()
            && self.may_have_lost_half(parent, &commit.id, path)
            && self.departures.has_left_stub(self.note_at(parent, path)?, self.note_at(&commit.id, path)?)?
        {
            self.mark_departure(path, true);
            return Ok(Some(ChangedFile { path: path.clone(), fate: FileChangeKind::Appeared }));
        }
        Ok((!is_hidden).then(|| file.clone()))
    }

    /// Whether a tool found the note at `path` just as the parent of `commit` has it, so that it had gone nowhere.
    fn is_tools_edit(&self, commit: &LoggedCommit, path: &str) -> bool {
        let mut changes = commit.attributions.iter().flat_map(|change| &change.notes);
        let Some(found) = changes.find(|note| note.path == path).and_then(|note| note.footprint.before)
        else {
            return false;
        };
        let in_parent = commit.parents.first().and_then(|parent| self.repo?.blob_at(parent, path));
        in_parent.is_some_and(|bytes| LineRun::of(&Note { bytes }.text()) == found)
    }

    /// A quick look that rules out most edits.
    fn may_have_lost_half(&self, parent: &CommitId, commit: &CommitId, path: &str) -> bool {
        match [parent, commit].map(|commit| self.repo?.blob_at(commit, path)) {
            [Some(old), Some(new)] => lost_half(&Note { bytes: old }, &Note { bytes: new }).is_some(),
            _ => true,
        }
    }

    /// Whether the file that `commit` has at `path` is hidden.
    fn hides(&mut self, path: &str, commit: &CommitId) -> Result<bool> {
        if let Some(is_hidden) = self.is_hidden.get(path) {
            return Ok(*is_hidden);
        }
        let is_gone = || self.vault.root().join(path).symlink_metadata().is_err();
        let rules = self.vault.private();
        let is_hidden = rules.covers(path)
            || (is_gone()
                && (rules.covers_former_path(path)
                    || self.departures.is_private_now(path, || self.note_at(commit, path))?));
        self.is_hidden.insert(path.to_owned(), is_hidden);
        Ok(is_hidden)
    }

    /// Notes that a file left `path` for a place that `is_hidden` or not, and says whether `path` is hidden before.
    fn mark_departure(&mut self, path: &str, is_hidden: bool) -> bool {
        let known = self.is_hidden.entry(path.to_owned()).or_default();
        *known |= is_hidden || self.vault.private().covers_former_path(path);
        *known
    }
}

/// `file` as it looks without the dot-folders, where the trash and plugins keep the names of private notes.
fn outside_dot_folders(file: &ChangedFile) -> Option<ChangedFile> {
    let is_dotted = |path: &str| path.starts_with('.') || path.contains("/.");
    match (&file.fate, is_dotted(&file.path)) {
        (FileChangeKind::MovedFrom(from), true) if !is_dotted(from) => {
            Some(ChangedFile { path: from.clone(), fate: FileChangeKind::Deleted })
        }
        (_, true) => None,
        (FileChangeKind::MovedFrom(from), false) if is_dotted(from) => {
            Some(ChangedFile { path: file.path.clone(), fate: FileChangeKind::Appeared })
        }
        (_, false) => Some(file.clone()),
    }
}
