//! One timeline for a note, from its commits and from the versions that git never saw.

use jiff::civil::Date;

use super::VisibleHistory;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::{Error, Hint, Result};
use crate::git::{
    Attribution, ChangeIds, ChangedFile, CommitId, CommitSelection, FileChangeKind, LoggedCommit, Repo,
    Revision,
};
use crate::text::lines;
use crate::vault::write::displaced::{DisplacedStore, DisplacedVersion};
use crate::vault::{Note, NotePath, Vault};

/// The prefix of a displaced version's name.
pub const DISPLACED_PREFIX: &str = "kept-";
/// How many versions are searched for a revision, a note's earlier name, or the version before the last change.
const MAX_SEARCHED: usize = 500;

/// A limit that stands for all versions, since no note has that many.
const ALL_VERSIONS: usize = 1_000_000;
/// How many versions are read first when the one that is wanted is nearly always among the latest.
const RECENT_VERSIONS: usize = 4;
const MICROS_PER_SECOND: i64 = 1_000_000;
/// The most changes that are counted since a revision, because each one has to be read.
pub const MAX_COUNTED: usize = 100;

/// One point on the timeline.
#[derive(Clone, Debug)]
pub enum Version {
    /// A commit that changed the note.
    Commit(Revision),
    /// Text that a change displaced before git had it.
    Displaced(DisplacedVersion),
    /// A commit of ours that is no longer on the branch, with only its changes to the note.
    Dropped(LoggedCommit),
}

impl Version {
    /// The name by which a tool's `revision` argument refers to this version.
    pub fn name(&self) -> String {
        match self {
            Self::Commit(revision) => revision.id.shortened().to_string(),
            Self::Dropped(commit) => commit.id.shortened().to_string(),
            Self::Displaced(kept) => format!("{DISPLACED_PREFIX}{}", kept.micros),
        }
    }

    /// When the version was committed or displaced, in seconds since 1970.
    pub fn time(&self) -> i64 {
        match self {
            Self::Commit(revision) => revision.time,
            Self::Dropped(commit) => commit.time,
            Self::Displaced(kept) => kept.micros / MICROS_PER_SECOND,
        }
    }
}

/// The commits of a note that may be shown.
#[derive(Default)]
struct VisibleCommits {
    /// The commits, newest first.
    visible: Vec<Revision>,
    /// Set if the note that had this path until this time, in seconds since 1970, is private.
    hidden_until: Option<i64>,
}

/// The refusal of a `revision` that cannot be read. `problem` completes the sentence that starts with its name.
fn revision_error(revision: &str, problem: &str) -> Error {
    Error::refused(format!("Revision '{}' {problem}.", lines::shorten(revision, 80)), Hint::ListRevisions)
}

/// The history of one note.
pub struct Timeline<'a> {
    /// The note's path. The note may have been deleted.
    pub path: &'a NotePath,
    /// The vault.
    pub vault: &'a Vault,
    /// The vault's repository.
    pub repo: Option<&'a Repo>,
    /// The vault's displaced text.
    pub displaced: DisplacedStore,
    /// The call's deadline.
    pub deadline: &'a Deadline,
}

impl Timeline<'_> {
    /// The last `limit` versions of the note that can be restored, newest first. Besides [`Self::versions`], these
    /// include texts that were only staged in git, and commits that have left the branch.
    pub fn restorable_versions(&self, limit: usize) -> Result<Vec<Version>> {
        let commits = self.visible_commits(limit)?;
        let extra_versions = self.dropped_and_staged_versions(&commits)?;
        let mut versions = self.merge_with_displaced(commits, limit)?;
        for extra in extra_versions {
            let first_older = versions.iter().position(|version| version.time() < extra.time());
            versions.insert(first_older.unwrap_or(versions.len()), extra);
        }
        versions.truncate(limit);
        Ok(versions)
    }

    /// The versions that did not lead to the current note: commits that have left the branch with a change that is not
    /// in `commits`, and texts that were only in git's index. Private ones are omitted.
    fn dropped_and_staged_versions(&self, commits: &VisibleCommits) -> Result<Vec<Version>> {
        let on_branch: ChangeIds = commits.visible.iter().flat_map(|commit| &commit.attributions).collect();
        // A commit that was rebased or squashed lives on in one whose trailers name its changes.
        let is_dropped = |change: &Attribution| {
            !on_branch.contains(change)
                && commits.hidden_until.is_none_or(|until| change.time / MICROS_PER_SECOND > until)
        };
        let history = VisibleHistory::new(self.vault, self.repo_unless_private(), self.deadline);
        let dropped = history.dropped_versions(self.path.as_str(), is_dropped)?;
        let mut versions: Vec<_> = dropped.into_iter().map(Version::Dropped).collect();
        for displaced in self.visible_displaced(commits.visible.first(), commits.hidden_until)? {
            if displaced.was_staged() && !history.is_private_text(self.path.as_str(), displaced.read())? {
                versions.push(Version::Displaced(displaced));
            }
        }
        Ok(versions)
    }

    /// The vault's repository, or `None` if the note is private, so that none of its commits are read.
    fn repo_unless_private(&self) -> Option<&Repo> {
        let repo = self.repo?;
        if self.path.is_private() { None } else { Some(repo) }
    }

    /// The last `limit` commits and displaced versions that led to the current note, newest first.
    pub fn versions(&self, limit: usize) -> Result<Vec<Version>> {
        self.merge_with_displaced(self.visible_commits(limit)?, limit)
    }

    /// Merges `commits` with the note's displaced versions, and returns the last `limit` of them, newest first.
    fn merge_with_displaced(&self, commits: VisibleCommits, limit: usize) -> Result<Vec<Version>> {
        let displaced_versions = self.visible_displaced(commits.visible.first(), commits.hidden_until)?;
        let mut remaining_commits = commits.visible.into_iter().peekable();
        let mut versions = Vec::new();
        for displaced in displaced_versions {
            if displaced.was_staged() {
                continue;
            }
            while let Some(commit) =
                remaining_commits.next_if(|commit| self.is_newer_than(commit, &displaced))
            {
                versions.push(Version::Commit(commit));
            }
            if versions.len() >= limit {
                break;
            }
            let is_append_marker = displaced.is_append_marker();
            versions.push(Version::Displaced(displaced));
            // A marker whose text cannot be recovered, as after a hand edit to the start of the note, is left out.
            if is_append_marker && self.read_oldest(&versions)?.is_none() {
                versions.pop();
            }
        }
        versions.extend(remaining_commits.map(Version::Commit));
        versions.truncate(limit);
        Ok(versions)
    }

    /// The texts of the last `limit` versions, newest first. A deletion has no text, and is skipped.
    pub fn texts(&self, limit: usize) -> Result<Vec<Note>> {
        let versions = self.versions(limit)?;
        let mut texts = Vec::new();
        for position in 0..versions.len() {
            texts.extend(self.read_oldest(&versions[..=position])?);
        }
        Ok(texts)
    }

    /// Reads the note at `revision`: a name from [`Self::versions`], anything that names a commit, or a date.
    pub fn read_at(&self, revision: &str) -> Result<Note> {
        match self.resolve_revision(revision)? {
            Some(name) => self.read_revision(&name),
            None => self.path.read()?.ok_or_else(|| {
                Error::refused(format!("{} was deleted by then.", self.path), Hint::ListRevisions)
            }),
        }
    }

    /// Resolves a date in `revision` to the name of the version that was current at the end of that day. `None` means
    /// the note as it is now. Anything else, including a date that also names a commit, is returned as it is.
    pub fn resolve_revision(&self, revision: &str) -> Result<Option<String>> {
        let revision = revision.trim();
        let Some(day) = clock::parse_day(revision) else { return Ok(Some(revision.to_owned())) };
        if let Some(repo) = self.repo
            && repo.resolve_commit(revision, self.deadline)?.is_some()
        {
            return Ok(Some(revision.to_owned()));
        }
        if self.path.modified().is_some_and(|modified| modified <= clock::end_of(day)) {
            return Ok(None);
        }
        self.version_at_end_of(day)
    }

    /// The name of the version that was current at the end of `day`, or `None` for the note as it is now.
    /// Refuses a day on which the note did not exist.
    fn version_at_end_of(&self, day: Date) -> Result<Option<String>> {
        let is_old_enough = |version: &Version| version.time() <= clock::end_of(day);
        let mut versions = self.versions(MAX_SEARCHED)?;
        if versions.len() >= MAX_SEARCHED && !versions.iter().any(is_old_enough) {
            versions = self.versions(ALL_VERSIONS)?;
        }
        let no_version_error = |reason: String| {
            Error::refused(format!("{} has no version on {day}: {reason}.", self.path), Hint::ListRevisions)
        };
        let date_of = |version: &Version| clock::local_time(version.time()).date();
        let Some(position) = versions.iter().position(is_old_enough) else {
            let reason = match versions.last() {
                Some(oldest) => format!("its first is {}, of {}", oldest.name(), date_of(oldest)),
                None => "it has no history".to_owned(),
            };
            return Err(no_version_error(reason));
        };
        let version = &versions[position];
        match version {
            Version::Commit(commit) if commit.deleted => {
                Err(no_version_error(format!("it was deleted on {}", date_of(version))))
            }
            Version::Commit(_) => Ok(Some(version.name())),
            // This text had been replaced by then, so the next newer version was current, or else the note on disk.
            Version::Displaced(_) | Version::Dropped(_) => Ok(versions[..position].last().map(Version::name)),
        }
    }

    /// Reads the note at `revision`, which is the name of a displaced version or anything that names a commit.
    fn read_revision(&self, revision: &str) -> Result<Note> {
        if revision.starts_with(DISPLACED_PREFIX) {
            return self.read_displaced_version(revision);
        }
        let Some(repo) = self.repo else {
            return Err(revision_error(revision, "not found: the vault is not in git"));
        };
        // `HEAD^{/text}` searches the subjects of all commits, private ones too.
        let is_allowed = self.vault.private_rules().is_empty() || !revision.contains("^{/");
        let id = match repo.resolve_commit(revision, self.deadline)? {
            Some(id) if is_allowed => id,
            _ => return Err(revision_error(revision, "not found")),
        };
        self.read_from_commit(repo, &id)?.ok_or_else(|| {
            revision_error(revision, &format!("does not hold {}; take an earlier one", self.path))
        })
    }

    /// Reads the displaced version called `name`, which may be one that was only staged.
    fn read_displaced_version(&self, name: &str) -> Result<Note> {
        let mut versions = self.versions(MAX_SEARCHED)?;
        if versions.iter().all(|version| version.name() != name) {
            versions = self.restorable_versions(MAX_SEARCHED)?;
        }
        let Some(position) = versions.iter().position(|version| version.name() == name) else {
            return Err(revision_error(name, "not found"));
        };
        self.read_oldest(&versions[..=position])?.ok_or_else(|| revision_error(name, "is no longer kept"))
    }

    /// Reads the note from the commit `id`, under any path that it has had. `None` if that commit lacks the note, or
    /// the text there is private.
    fn read_from_commit(&self, repo: &Repo, id: &CommitId) -> Result<Option<Note>> {
        let VisibleCommits { visible, hidden_until } = self.visible_commits(MAX_SEARCHED)?;
        // If the earlier history is hidden, only the oldest visible commit and its descendants may be read.
        let may_read = match (hidden_until, visible.last()) {
            (Some(_), Some(oldest)) => repo.is_ancestor(&oldest.id, id, self.deadline)?,
            (Some(_), None) => false,
            (None, _) => !self.path.is_private(),
        };
        if !may_read {
            return Ok(None);
        }
        // The note's path in that very commit is tried first, then its current path, then all its earlier ones.
        let mut paths: Vec<_> =
            visible.iter().filter(|commit| commit.id == *id).map(|commit| commit.path.as_str()).collect();
        paths.push(self.path.as_str());
        paths.extend(visible.iter().map(|commit| commit.path.as_str()));
        paths.dedup();
        for path in paths {
            let Some(bytes) = repo.file_at(id, path, self.deadline)? else { continue };
            let note = Note { bytes };
            if self.is_private_off_branch(repo, id, &note)? {
                return Ok(None);
            }
            return Ok(Some(note));
        }
        Ok(None)
    }

    /// Whether the commit `id` is off the branch, and the `note` read from it has text that is private now. The commits
    /// on the branch need no such check, since `visible_commits` has left out the private ones.
    fn is_private_off_branch(&self, repo: &Repo, id: &CommitId, note: &Note) -> Result<bool> {
        if self.vault.private_rules().is_empty() {
            return Ok(false);
        }
        let Some(head) = repo.head(self.deadline) else { return Ok(false) };
        if repo.is_ancestor(id, &head, self.deadline)? {
            return Ok(false);
        }
        VisibleHistory::new(self.vault, None, self.deadline)
            .is_private_text(self.path.as_str(), Some(note.clone()))
    }

    /// The name and the text of the newest version that differs from `current`, which is `None` for a deleted note.
    pub fn last_differing_version(&self, current: Option<&Note>) -> Result<Option<(String, Note)>> {
        // That version is nearly always among the last few, and a long history is slow to read.
        for limit in [RECENT_VERSIONS, MAX_SEARCHED] {
            let versions = self.versions(limit)?;
            for (position, version) in versions.iter().enumerate() {
                let Some(note) = self.read_oldest(&versions[..=position])? else { continue };
                if current.is_none_or(|current| current.bytes != note.bytes) {
                    return Ok(Some((version.name(), note)));
                }
            }
            if versions.len() < limit {
                break;
            }
        }
        Ok(None)
    }

    /// The path that the note had at the version called `name`, and how many versions ago that was. `None` if the note
    /// had its current path then, or if `name` is not one of the note's commits.
    pub fn former_path(&self, name: &str) -> Result<Option<(String, usize)>> {
        let versions = self.versions(MAX_SEARCHED)?;
        let Some(versions_ago) = versions.iter().position(|version| version.name() == name) else {
            return Ok(None);
        };
        match &versions[versions_ago] {
            Version::Commit(commit) if commit.path != self.path.as_str() => {
                Ok(Some((commit.path.clone(), versions_ago)))
            }
            _ => Ok(None),
        }
    }

    /// How many changes of the note's text led from `revision` to `current`, counting no further than [`MAX_COUNTED`].
    pub fn changes_since(&self, revision: &str, current: Option<&Note>) -> Result<usize> {
        let revision_commit = match self.repo {
            Some(repo) if !revision.starts_with(DISPLACED_PREFIX) => {
                repo.resolve_commit(revision, self.deadline)?
            }
            _ => None,
        };
        let versions = self.versions(MAX_SEARCHED)?;
        let mut count = 0;
        let mut newer_text = current.cloned();
        for (position, version) in versions.iter().enumerate() {
            let text = self.read_oldest(&versions[..=position])?;
            // A move, or a commit of text that was displaced before, is a version but not a change.
            if text != newer_text {
                count += 1;
            }
            let has_reached_revision = match (version, self.repo, &revision_commit) {
                (Version::Commit(commit), Some(repo), Some(id)) => {
                    repo.is_ancestor(&commit.id, id, self.deadline)?
                }
                _ => version.name() == revision,
            };
            if has_reached_revision || count == MAX_COUNTED {
                break;
            }
            newer_text = text;
        }
        Ok(count)
    }

    /// The note's last `limit` commits, cut off where the note was private or its path belonged to a private note.
    fn visible_commits(&self, limit: usize) -> Result<VisibleCommits> {
        let Some(repo) = self.repo_unless_private() else { return Ok(VisibleCommits::default()) };
        let revisions = repo.history(self.path.as_str(), limit, self.deadline)?;
        if self.vault.private_rules().is_empty() {
            return Ok(VisibleCommits { visible: revisions, hidden_until: None });
        }
        let ids: Vec<_> = revisions.iter().map(|revision| revision.id.clone()).collect();
        let mut paths: Vec<_> = revisions.iter().map(|revision| revision.path.clone()).collect();
        paths.dedup();
        let mut history = VisibleHistory::new(self.vault, Some(repo), self.deadline).with_shown_paths(paths);
        history.hide_if_stub(self.path)?;
        let screened = history.commits(CommitSelection::Exactly(&ids))?;
        Ok(self.cut_at_first_hidden(revisions, screened))
    }

    /// Keeps those of the note's `revisions`, newest first, that are newer than the first one in which the note is
    /// hidden. `screened` has the same commits in the same order without their private parts, and supplies the subjects
    /// and attributions.
    fn cut_at_first_hidden(
        &self,
        mut revisions: Vec<Revision>,
        screened: Vec<LoggedCommit>,
    ) -> VisibleCommits {
        // A merge does not list its files, so it counts as visible only if the next older commit does.
        let mut confirmed_count = 0;
        for (position, commit) in screened.into_iter().enumerate().take(revisions.len()) {
            let path = &revisions[position].path;
            let is_this_note = |file: &ChangedFile| {
                file.path == *path || file.kind == FileChangeKind::MovedFrom(path.clone())
            };
            let is_merge = commit.parents.len() > 1 && !self.vault.private_rules().covers(path);
            if !is_merge && !commit.files.iter().any(is_this_note) {
                revisions.truncate(confirmed_count);
                // Text displaced between the hidden commit and the next visible one belongs to the private note too.
                let hidden_until = match revisions.last() {
                    Some(oldest_visible) => oldest_visible.time,
                    // With no visible commit, newer displaced text may be shown only if a note is at the path now.
                    None if self.path.exists() => commit.time,
                    None => i64::MAX,
                };
                return VisibleCommits { visible: revisions, hidden_until: Some(hidden_until) };
            }
            revisions[position].subject = commit.subject;
            revisions[position].attributions = commit.attributions;
            if !is_merge {
                confirmed_count = position + 1;
            }
        }
        VisibleCommits { visible: revisions, hidden_until: None }
    }

    /// The note's displaced versions, newest first, without those of a private note. `last_commit` is the note's newest
    /// visible commit. Versions displaced at or before the time `hidden_until` are omitted.
    fn visible_displaced(
        &self,
        last_commit: Option<&Revision>,
        hidden_until: Option<i64>,
    ) -> Result<Vec<DisplacedVersion>> {
        if self.path.is_private() {
            return Ok(Vec::new());
        }
        let mut versions = self.displaced.versions(self.path.as_str());
        if let Some(hidden_until) = hidden_until {
            versions.retain(|version| version.micros / MICROS_PER_SECOND > hidden_until);
        }
        // With no commit of the note, only its latest displaced text can show that it has moved to a private note.
        if last_commit.is_none() && !self.vault.private_rules().is_empty() && !versions.is_empty() {
            let history = VisibleHistory::new(self.vault, None, self.deadline);
            let latest_text = versions.iter().find_map(DisplacedVersion::read);
            let has_become_private = history.is_stub_of(latest_text.clone(), self.path)?
                || (!self.path.exists() && history.is_private_text(self.path.as_str(), latest_text)?);
            if has_become_private {
                versions.clear();
            }
        }
        Ok(versions)
    }

    /// Reads the text of the oldest of `versions`, which come newest first. The newer ones are needed to recover the
    /// text before an append. `None` for a deletion, and for a commit off the branch, which is read by its id instead.
    fn read_oldest(&self, versions: &[Version]) -> Result<Option<Note>> {
        let Some((oldest, newer_versions)) = versions.split_last() else { return Ok(None) };
        match (oldest, self.repo) {
            (Version::Commit(commit), Some(repo)) if !commit.deleted => {
                Ok(repo.file_at(&commit.id, &commit.path, self.deadline)?.map(|bytes| Note { bytes }))
            }
            (Version::Commit(_) | Version::Dropped(_), _) => Ok(None),
            (Version::Displaced(displaced), _) if displaced.is_append_marker() => {
                Ok(self.recover_prefix(displaced, newer_versions))
            }
            (Version::Displaced(displaced), _) => Ok(displaced.read()),
        }
    }

    /// Recovers the text before an append, which `marker` identifies. It is looked for at the start of the current
    /// note, and then of the two oldest of `newer_versions` (newest first) that are not append markers themselves.
    fn recover_prefix(&self, marker: &DisplacedVersion, newer_versions: &[Version]) -> Option<Note> {
        if let Ok(Some(current)) = self.path.read()
            && let Some(prefix) = marker.recover_prefix_from(&current)
        {
            return Some(prefix);
        }
        let has_full_text =
            |version: &&Version| !matches!(version, Version::Displaced(kept) if kept.is_append_marker());
        for version in newer_versions.iter().rev().filter(has_full_text).take(2) {
            if let Ok(Some(note)) = self.read_oldest(std::slice::from_ref(version))
                && let Some(prefix) = marker.recover_prefix_from(&note)
            {
                return Some(prefix);
            }
        }
        None
    }

    /// Whether `commit` is newer than the version `displaced`. Commit times are whole seconds, so within the same
    /// second ancestry decides: the commit is older if it was already on the branch when the version was displaced.
    fn is_newer_than(&self, commit: &Revision, displaced: &DisplacedVersion) -> bool {
        let displaced_at = displaced.micros / MICROS_PER_SECOND;
        match (self.repo, &displaced.commit) {
            (Some(repo), Some(head_then)) if commit.time == displaced_at => {
                !repo.is_ancestor(&commit.id, head_then, self.deadline).unwrap_or(false)
            }
            _ => commit.time >= displaced_at,
        }
    }
}
