//! Screens commits: removes the private notes from them, also under the names that those notes had at the time.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{ChangedFile, CommitId, CommitSelection, FileChangeKind, LoggedCommit, NoteChange, Repo};
use crate::text::footprint::LineRun;
use crate::vault::privacy::moved_text::{MovedTextDetector, removed_text_if_half};
use crate::vault::write::displaced::{DisplacedStore, DisplacedVersion};
use crate::vault::write::journal::Journal;
use crate::vault::{Note, NotePath, PRIVATE_FILE, Vault, is_under};

/// Replaces a commit subject that may mention a private note.
const NEUTRAL_SUBJECT: &str = "changes";
/// A commit of more files is a bulk edit or a backup, and too slow to judge file by file unless that is needed.
const MANY_FILES: usize = 100;
/// Where Obsidian puts a deleted note, under its own name.
const TRASH: &str = ".trash/";

/// One walk through the commits from newest to oldest, which hides private notes. It learns the former names of
/// private notes on its way, so it must be given newer commits first.
pub struct VisibleHistory<'a> {
    pub(super) vault: &'a Vault,
    /// Without a repository, only the changes that the journal keeps are known.
    pub(super) repo: Option<&'a Repo>,
    pub(super) deadline: &'a Deadline,
    /// Set for a walk that may need what git does not hold yet, or never did.
    pub(super) local: Option<LocalRecords<'a>>,
    /// Every displaced version by its line count and hash, read when a text is not found under its note's path.
    pub(super) displaced_by_fingerprint: OnceCell<HashMap<LineRun, DisplacedVersion>>,
    pub(super) moved_text: MovedTextDetector<'a>,
    /// The paths whose text may be shown, and so is compared with private notes in commits of any size.
    shown_paths: Vec<String>,
    /// Whether each path that has been met is hidden, at the point that the walk has reached.
    hidden_by_path: HashMap<String, bool>,
}

/// What only this machine knows of the vault's history.
pub(super) struct LocalRecords<'a> {
    pub journal: &'a Journal,
    pub displaced: DisplacedStore,
}

impl<'a> VisibleHistory<'a> {
    /// Starts a walk at the present.
    pub fn new(vault: &'a Vault, repo: Option<&'a Repo>, deadline: &'a Deadline) -> Self {
        Self {
            vault,
            repo,
            deadline,
            local: None,
            displaced_by_fingerprint: OnceCell::new(),
            moved_text: MovedTextDetector::new(vault.private_rules(), deadline),
            shown_paths: Vec::new(),
            hidden_by_path: HashMap::new(),
        }
    }

    /// Lets the walk also see the journal's changes, which no commit names yet, and the text that changes displaced.
    pub fn with_local_records(self, journal: &'a Journal, displaced: DisplacedStore) -> Self {
        Self { local: Some(LocalRecords { journal, displaced }), ..self }
    }

    /// Declares that the caller may show old text of the notes at `paths`. Their edits are then checked for text that
    /// moved to a private note even in very large commits, where that check is otherwise skipped.
    pub fn with_shown_paths(self, paths: Vec<String>) -> Self {
        Self { shown_paths: paths, ..self }
    }

    /// Whether `version`, a text that the note at `path` had outside the branch's commits, must be hidden: the path was
    /// a private note's, or the text is in a private note now.
    pub fn is_private_text(&self, path: &str, version: Option<Note>) -> Result<bool> {
        let rules = self.vault.private_rules();
        if rules.is_empty() {
            return Ok(false);
        }
        Ok(rules.covers_former_path(path) || self.moved_text.has_moved_to_private(path, || Ok(version))?)
    }

    /// Hides the history of the note at `path` if its last committed text, or else its last displaced text, has moved
    /// to a private note and only a stub is left on disk.
    pub fn hide_if_stub(&mut self, path: &NotePath) -> Result<()> {
        let mut last_text = match self.head() {
            Some(head) => self.note_at(&head, path.as_str())?,
            None => None,
        };
        if last_text.is_none()
            && let Some(local) = &self.local
        {
            last_text = local.displaced.versions(path.as_str()).iter().find_map(DisplacedVersion::read);
        }
        if self.is_stub_of(last_text, path)? {
            // The text's move is recorded like a file's move to a hidden path, which hides `path` in older commits.
            self.record_move_from(path.as_str(), true);
        }
        Ok(())
    }

    /// Whether the note on disk at `path` is only a stub of its `earlier` text, which has moved to a private note.
    pub fn is_stub_of(&self, earlier: Option<Note>, path: &NotePath) -> Result<bool> {
        self.moved_text.has_left_stub(earlier, path.read().unwrap_or(None))
    }

    /// The commits of `selection`, with everything private removed. A commit that is wholly private stays in the list,
    /// with no files and no attributions.
    pub fn commits(&mut self, selection: CommitSelection) -> Result<Vec<LoggedCommit>> {
        let Some(repo) = self.repo else { return Ok(Vec::new()) };
        let mut commits = repo.commits(selection, self.deadline)?;
        for commit in &mut commits {
            self.screen(commit)?;
        }
        Ok(commits)
    }

    /// The last `limit` commits that changed something visible in `folder`.
    pub fn commits_in_folder(&mut self, folder: &str, limit: usize) -> Result<Vec<LoggedCommit>> {
        let mut found = Vec::new();
        let mut skip = 0;
        while found.len() < limit {
            // Each page is as large as all earlier ones together, in case most of the commits are private.
            let count = limit.max(skip).min(i32::MAX as usize);
            let page = self.commits(CommitSelection::InFolder { folder, skip, count })?;
            let is_last_page = page.len() < count;
            found.extend(page.into_iter().filter(|commit| commit.touches_folder(folder)));
            if is_last_page {
                break;
            }
            skip += count;
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The subject that may be shown for `commit`, or `None` if the commit changed nothing visible in `folder`.
    pub fn subject_in_folder(&mut self, commit: &LoggedCommit, folder: &str) -> Result<Option<String>> {
        if commit.files.len() <= MANY_FILES {
            let mut commit = commit.clone();
            self.screen(&mut commit)?;
            return Ok(if commit.touches_folder(folder) { Some(commit.subject) } else { None });
        }
        // A large commit is too slow to screen fully, so its subject is never shown. Its moves are still recorded.
        for file in &commit.files {
            if let FileChangeKind::MovedFrom(from) = &file.kind {
                self.record_move_from(from, self.vault.private_rules().covers(&file.path));
            }
        }
        for file in commit.files.iter().filter(|file| is_under(&file.path, folder)) {
            if !self.is_hidden(&file.path, &commit.id)? {
                return Ok(Some(NEUTRAL_SUBJECT.to_owned()));
            }
        }
        Ok(None)
    }

    /// The file that `commit` has at `path`. `None` if there is none, or if `commit` is the empty id of
    /// uncommitted changes.
    pub(super) fn note_at(&self, commit: &CommitId, path: &str) -> Result<Option<Note>> {
        let Some(repo) = self.repo else { return Ok(None) };
        if commit.is_empty() {
            return Ok(None);
        }
        Ok(repo.file_at(commit, path, self.deadline)?.map(|bytes| Note { bytes }))
    }

    /// The current commit. `None` without a repository, or before its first commit.
    pub(super) fn head(&self) -> Option<CommitId> {
        self.repo?.head(self.deadline)
    }

    /// Removes the private notes from the files and attributions of `commit`, and replaces its subject if that may
    /// mention one of them.
    pub(super) fn screen(&mut self, commit: &mut LoggedCommit) -> Result<()> {
        if self.vault.private_rules().is_empty() {
            return Ok(());
        }
        // What a merge brought in is not listed, and could be anything.
        let is_merge = commit.parents.len() > 1;
        let had_private_files = self.screen_files(commit)?;
        let had_private_changes = self.screen_attributions(commit)?;
        let may_mention_private = is_merge || had_private_files || had_private_changes;
        // The subject of a visible move says nothing of the private notes whose links followed it.
        if may_mention_private && !subject_states_visible_move(commit) {
            NEUTRAL_SUBJECT.clone_into(&mut commit.subject);
        }
        Ok(())
    }

    /// Removes private files and dot-folders from the file list of `commit`. Returns whether the commit involved
    /// anything that may be private: a hidden file, the private rules or the trash.
    fn screen_files(&mut self, commit: &mut LoggedCommit) -> Result<bool> {
        let adds_private_file = commit
            .files
            .iter()
            .any(|file| file.kind == FileChangeKind::Added && self.vault.private_rules().covers(&file.path));
        let mut involves_private = false;
        let mut visible_files = Vec::new();
        for file in &commit.files {
            self.deadline.check()?;
            involves_private |= file.path == PRIVATE_FILE || file.path.starts_with(TRASH);
            let Some(file) = without_dot_folders(file) else { continue };
            let is_worth_comparing =
                commit.files.len() <= MANY_FILES || self.shown_paths.contains(&file.path);
            // Comparing an edit with the private notes is slow, so it is done only where text may have moved into one.
            let compare_text =
                adds_private_file || (is_worth_comparing && !self.is_edited_by_tool(commit, &file.path));
            match self.screen_file(commit, &file, compare_text)? {
                Some(visible_file) => {
                    // The kind changes to `Appeared` if the file's earlier state is private.
                    involves_private |= visible_file.kind != file.kind;
                    visible_files.push(visible_file);
                }
                None => involves_private = true,
            }
        }
        commit.files = visible_files;
        Ok(involves_private)
    }

    /// Removes the changes to private notes from the attributions of `commit`, whose files must be screened already.
    /// Returns whether there were any.
    fn screen_attributions(&mut self, commit: &mut LoggedCommit) -> Result<bool> {
        let mut has_removed_any = false;
        let mut attributions = std::mem::take(&mut commit.attributions);
        for change in attributions.iter_mut().rev() {
            for note_change in std::mem::take(&mut change.notes) {
                if self.screen_note_change(commit, &note_change)? {
                    change.notes.push(note_change);
                } else {
                    has_removed_any = true;
                }
            }
        }
        attributions.retain(|change| !change.notes.is_empty());
        commit.attributions = attributions;
        Ok(has_removed_any)
    }

    /// Whether `change`, from a trailer of `commit`, may be shown: neither its path nor, for a move, its source is hidden. A
    /// move to a hidden path also hides its source in all older commits.
    fn screen_note_change(&mut self, commit: &LoggedCommit, change: &NoteChange) -> Result<bool> {
        let creates_note = change.from.is_none() && change.footprint.before.is_none();
        // A new note under the name that a private note used to have is not that private note.
        let is_new_under_reused_name = creates_note
            && commit
                .files
                .iter()
                .any(|file| file.kind == FileChangeKind::Appeared && file.path == change.path);
        // Uncommitted changes have no commit id, so their notes are looked up in the current commit.
        let lookup_commit = match commit.parents.first() {
            Some(parent) if commit.id.is_empty() => parent,
            _ => &commit.id,
        };
        let is_hidden = !is_new_under_reused_name && self.is_hidden(&change.path, lookup_commit)?;
        let Some(from) = &change.from else { return Ok(!is_hidden) };
        let is_source_hidden = self.record_move_from(from, is_hidden);
        Ok(!is_hidden && !is_source_hidden)
    }

    /// What may be shown of the change to `file` in `commit`; `None` if the file is hidden. The change gets the kind
    /// `Appeared`, which conceals the earlier state, if the file was moved from a hidden path. With `compare_text`, the
    /// same holds for an edit that moved the file's text to a private note.
    fn screen_file(
        &mut self,
        commit: &LoggedCommit,
        file: &ChangedFile,
        compare_text: bool,
    ) -> Result<Option<ChangedFile>> {
        let path = &file.path;
        let is_hidden = if file.kind == FileChangeKind::Deleted {
            let went_private = self.was_deleted_into_private(commit, path)?;
            self.record_move_from(path, went_private)
        } else {
            self.is_hidden(path, &commit.id)?
        };
        let is_source_hidden = match &file.kind {
            FileChangeKind::MovedFrom(from) => self.record_move_from(from, is_hidden),
            _ => false,
        };
        if is_hidden {
            return Ok(None);
        }
        let as_appeared = || ChangedFile { path: path.clone(), kind: FileChangeKind::Appeared };
        if is_source_hidden {
            return Ok(Some(as_appeared()));
        }
        if compare_text && file.kind == FileChangeKind::Edited && self.was_reduced_to_stub(commit, path)? {
            self.record_move_from(path, true);
            return Ok(Some(as_appeared()));
        }
        Ok(Some(file.clone()))
    }

    /// Whether the file at `path`, which `commit` deletes, was private or lives on as a private note.
    fn was_deleted_into_private(&self, commit: &LoggedCommit, path: &str) -> Result<bool> {
        if self.vault.private_rules().covers_former_path(path) {
            return Ok(true);
        }
        if commit.deletes_by_request(path) {
            return Ok(false);
        }
        let last_text = || match commit.parents.first() {
            Some(parent) => self.note_at(parent, path),
            None => Ok(None),
        };
        self.moved_text.has_moved_to_private(path, last_text)
    }

    /// Whether `commit` left only a stub of the note at `path`, and the text that it removed is in a private note now.
    fn was_reduced_to_stub(&self, commit: &LoggedCommit, path: &str) -> Result<bool> {
        let Some(parent) = commit.parents.first() else { return Ok(false) };
        if !self.may_have_lost_half(parent, &commit.id, path) {
            return Ok(false);
        }
        self.moved_text.has_left_stub(self.note_at(parent, path)?, self.note_at(&commit.id, path)?)
    }

    /// Whether a tool's first edit to `path` in `commit` started from exactly the text in the parent commit. If so,
    /// nobody had moved text out of the note by hand before that edit.
    fn is_edited_by_tool(&self, commit: &LoggedCommit, path: &str) -> bool {
        let mut note_changes = commit.attributions.iter().flat_map(|change| &change.notes);
        let Some(first_edit) = note_changes.find(|change| change.path == path) else { return false };
        let Some(lines_before_edit) = first_edit.footprint.before else { return false };
        let (Some(repo), Some(parent)) = (self.repo, commit.parents.first()) else { return false };
        repo.blob_at(parent, path)
            .is_some_and(|bytes| LineRun::from_text(&Note { bytes }.text()) == lines_before_edit)
    }

    /// Whether the note at `path` may have lost half of its text between `parent` and `commit`. This quick check starts
    /// no git process and rules out most edits. It returns true if either version cannot be read that way.
    fn may_have_lost_half(&self, parent: &CommitId, commit: &CommitId, path: &str) -> bool {
        let Some(repo) = self.repo else { return true };
        match (repo.blob_at(parent, path), repo.blob_at(commit, path)) {
            (Some(old), Some(new)) => {
                removed_text_if_half(&Note { bytes: old }, &Note { bytes: new }).is_some()
            }
            _ => true,
        }
    }

    /// Whether the file that `commit` has at `path` must be hidden: the path is private, or the file is gone from disk
    /// and was private or lives on as a private note. The answer is remembered for the rest of the walk.
    fn is_hidden(&mut self, path: &str, commit: &CommitId) -> Result<bool> {
        if let Some(is_hidden) = self.hidden_by_path.get(path) {
            return Ok(*is_hidden);
        }
        let rules = self.vault.private_rules();
        let is_hidden = if rules.covers(path) {
            true
        } else if self.vault.root().join(path).symlink_metadata().is_ok() {
            false
        } else {
            rules.covers_former_path(path)
                || self.moved_text.has_moved_to_private(path, || self.note_at(commit, path))?
        };
        self.hidden_by_path.insert(path.to_owned(), is_hidden);
        Ok(is_hidden)
    }

    /// Records that a file moved away from `path`. If its destination is hidden, or `path` used to be private, `path`
    /// is hidden in all older commits. Returns whether `path` is hidden from here on.
    fn record_move_from(&mut self, path: &str, is_destination_hidden: bool) -> bool {
        let is_hidden = self.hidden_by_path.entry(path.to_owned()).or_default();
        *is_hidden |= is_destination_hidden || self.vault.private_rules().covers_former_path(path);
        *is_hidden
    }
}

/// Whether the subject of the screened `commit` states a move of a file or folder that its visible files confirm.
fn subject_states_visible_move(commit: &LoggedCommit) -> bool {
    let Some((from, to)) = commit.stated_move() else { return false };
    let is_folder_move = to.ends_with('/');
    commit.files.iter().any(|file| {
        let Some(remainder) = file.path.strip_prefix(to) else { return false };
        (is_folder_move || remainder.is_empty())
            && file.kind == FileChangeKind::MovedFrom(format!("{from}{remainder}"))
    })
}

/// The change to `file` as it would look if dot-files and dot-folders did not exist: a move into one is a deletion, a
/// move out of one is `Appeared`, and a change within them is `None`. They are hidden because the trash and plugins
/// keep the names of private notes there.
fn without_dot_folders(file: &ChangedFile) -> Option<ChangedFile> {
    let is_dotted = |path: &str| path.starts_with('.') || path.contains("/.");
    if let FileChangeKind::MovedFrom(from) = &file.kind {
        if !is_dotted(from) && is_dotted(&file.path) {
            return Some(ChangedFile { path: from.clone(), kind: FileChangeKind::Deleted });
        }
        if is_dotted(from) && !is_dotted(&file.path) {
            return Some(ChangedFile { path: file.path.clone(), kind: FileChangeKind::Appeared });
        }
    }
    if is_dotted(&file.path) { None } else { Some(file.clone()) }
}
