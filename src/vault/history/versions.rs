//! One timeline for a note, from its commits and from the versions that git never saw.

use jiff::civil::Date;

use super::VisibleHistory;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::{Error, Hint, Result};
use crate::git::{
    Attribution, ChangeIds, ChangedFile, CommitSelection, FileChangeKind, LoggedCommit, Repo, Revision,
};
use crate::text::lines;
use crate::vault::write::displaced::{DisplacedStore, DisplacedVersion};
use crate::vault::{Note, NotePath, Vault};

/// Starts the name of a displaced version.
pub const KEPT_MARK: &str = "kept-";
/// How far back a revision's earlier name, or the version before the last change, is looked for.
const MAX_SEARCHED: usize = 500;

/// More than any note has.
const MAX_VERSIONS: usize = 1_000_000;
/// Each change that is counted has to be read.
pub const MAX_COUNTED: usize = 100;

/// One point on the timeline.
#[derive(Clone, Debug)]
pub enum Version {
    /// A commit that changed the note.
    Commit(Revision),
    /// Text that a change displaced before git had it.
    Kept(DisplacedVersion),
    /// A commit of ours that is no longer on the branch, with only its changes to the note.
    Dropped(LoggedCommit),
}

impl Version {
    /// What `revision` takes.
    pub fn name(&self) -> String {
        match self {
            Self::Commit(revision) => revision.id.shortened().to_string(),
            Self::Dropped(commit) => commit.id.shortened().to_string(),
            Self::Kept(kept) => format!("{KEPT_MARK}{}", kept.micros),
        }
    }

    /// When it was committed or displaced, in seconds since 1970.
    pub fn time(&self) -> i64 {
        match self {
            Self::Commit(revision) => revision.time,
            Self::Dropped(commit) => commit.time,
            Self::Kept(kept) => kept.micros / 1_000_000,
        }
    }
}

/// A note's commits, newest first.
#[derive(Default)]
struct Commits {
    visible: Vec<Revision>,
    /// Set if what had its name up to this time is private.
    hidden_until: Option<i64>,
}

/// The past of one note.
pub struct Timeline<'a> {
    /// The note, which may be deleted.
    pub path: &'a NotePath,
    /// Its vault.
    pub vault: &'a Vault,
    /// Its repository.
    pub repo: Option<&'a Repo>,
    /// Its displaced versions.
    pub displaced: DisplacedStore,
    /// The call's deadline.
    pub deadline: &'a Deadline,
}

impl Timeline<'_> {
    /// The last `limit` of all that can be had again, newest first. Beside [`Self::versions`], those are texts that were
    /// only staged, and commits that have left the branch.
    pub fn history(&self, limit: usize) -> Result<Vec<Version>> {
        let commits = self.commits(limit)?;
        let named: ChangeIds = commits.visible.iter().flat_map(|commit| &commit.attributions).collect();
        // A commit that was rebased or squashed lives on in one that names its changes.
        let is_lost = |change: &Attribution| {
            !named.contains(change)
                && commits.hidden_until.is_none_or(|until| change.time / 1_000_000 > until)
        };
        let past =
            VisibleHistory::new(self.vault, self.repo.filter(|_| !self.path.is_private()), self.deadline);
        let mut aside: Vec<_> =
            past.dropped_versions(self.path.as_str(), is_lost)?.into_iter().map(Version::Dropped).collect();
        let kept = self.visible_kept(commits.visible.first(), commits.hidden_until)?;
        for staged in kept.into_iter().filter(DisplacedVersion::was_staged) {
            if !past.is_private_text(self.path.as_str(), staged.read())? {
                aside.push(Version::Kept(staged));
            }
        }
        let mut all = self.with_kept(commits, limit)?;
        for version in aside {
            let position = all.iter().position(|other| other.time() < version.time());
            all.insert(position.unwrap_or(all.len()), version);
        }
        all.truncate(limit);
        Ok(all)
    }

    /// The last `limit` versions that led to the note, newest first.
    pub fn versions(&self, limit: usize) -> Result<Vec<Version>> {
        self.with_kept(self.commits(limit)?, limit)
    }

    fn with_kept(&self, Commits { visible, hidden_until }: Commits, limit: usize) -> Result<Vec<Version>> {
        let mut commits = visible.into_iter().peekable();
        let mut versions = Vec::new();
        for kept in
            self.visible_kept(commits.peek(), hidden_until)?.into_iter().filter(|kept| !kept.was_staged())
        {
            while let Some(commit) = commits.next_if(|commit| self.came_after(commit, &kept)) {
                versions.push(Version::Commit(commit));
            }
            if versions.len() >= limit {
                break;
            }
            let is_prefix = kept.is_prefix();
            versions.push(Version::Kept(kept));
            // What an append displaced is lost once the start of the note has been edited by hand.
            if is_prefix && self.read(&versions)?.is_none() {
                versions.pop();
            }
        }
        versions.extend(commits.map(Version::Commit));
        versions.truncate(limit);
        Ok(versions)
    }

    /// The texts of the last `limit` versions, newest first.
    pub fn texts(&self, limit: usize) -> Result<Vec<Note>> {
        let (versions, mut texts) = (self.versions(limit)?, Vec::new());
        for position in 0..versions.len() {
            texts.extend(self.read(&versions[..=position])?);
        }
        Ok(texts)
    }

    /// The note at `revision`: a name from [`Self::versions`], anything that names a commit, or a date.
    pub fn at(&self, revision: &str) -> Result<Note> {
        match self.version_named(revision)? {
            Some(name) => self.version(&name),
            None => self.path.read()?.ok_or_else(|| {
                Error::refused(format!("{} was deleted by then.", self.path), Hint::ListRevisions)
            }),
        }
    }

    /// `revision`, or for a date the name of the version that stood at its end. `None` is the note as it is now.
    pub fn version_named(&self, revision: &str) -> Result<Option<String>> {
        let revision = revision.trim();
        let Some(day) = clock::day_named(revision) else { return Ok(Some(revision.to_owned())) };
        if let Some(repo) = self.repo
            && repo.commit_id(revision, self.deadline)?.is_some()
        {
            return Ok(Some(revision.to_owned()));
        }
        if self.path.modified().is_some_and(|modified| modified <= clock::end_of(day)) {
            return Ok(None);
        }
        self.version_at_end_of(day)
    }

    fn version_at_end_of(&self, day: Date) -> Result<Option<String>> {
        let is_by_then = |version: &Version| version.time() <= clock::end_of(day);
        let mut versions = self.versions(MAX_SEARCHED)?;
        if versions.len() >= MAX_SEARCHED && !versions.iter().any(is_by_then) {
            versions = self.versions(MAX_VERSIONS)?;
        }
        let refuse = |reason: String| {
            Err(Error::refused(
                format!("{} has no version on {day}: {reason}.", self.path),
                Hint::ListRevisions,
            ))
        };
        let dated = |version: &Version| clock::local_time(version.time()).date();
        let Some(position) = versions.iter().position(is_by_then) else {
            return refuse(match versions.last() {
                Some(first) => format!("its first is {}, of {}", first.name(), dated(first)),
                None => "it has no history".to_owned(),
            });
        };
        match &versions[position] {
            last @ Version::Commit(commit) if commit.deleted => {
                refuse(format!("it was deleted on {}", dated(last)))
            }
            last @ Version::Commit(_) => Ok(Some(last.name())),
            // That text had been displaced by then, so the next version stood in its place.
            Version::Kept(_) | Version::Dropped(_) => Ok(versions[..position].last().map(Version::name)),
        }
    }

    fn version(&self, revision: &str) -> Result<Note> {
        let unknown = |cause: &str| {
            Error::refused(
                format!("Revision '{}' {cause}.", lines::shorten(revision, 80)),
                Hint::ListRevisions,
            )
        };
        if revision.starts_with(KEPT_MARK) {
            let mut versions = self.versions(MAX_SEARCHED)?;
            if versions.iter().all(|version| version.name() != revision) {
                versions = self.history(MAX_SEARCHED)?;
            }
            let position = versions
                .iter()
                .position(|version| version.name() == revision)
                .ok_or_else(|| unknown("not found"))?;
            return self.read(&versions[..=position])?.ok_or_else(|| unknown("is no longer kept"));
        }
        let repo = self.repo.ok_or_else(|| unknown("not found: the vault is not in git"))?;
        // `HEAD^{/text}` searches the subjects of all commits, private ones too.
        let is_allowed = self.vault.private().is_empty() || !revision.contains("^{/");
        let id = repo
            .commit_id(revision, self.deadline)?
            .filter(|_| is_allowed)
            .ok_or_else(|| unknown("not found"))?;
        let lacking = || unknown(&format!("does not hold {}; take an earlier one", self.path));
        let Commits { visible, hidden_until } = self.commits(MAX_SEARCHED)?;
        let is_cut = hidden_until.is_some();
        let is_in_reach = match visible.last() {
            Some(oldest) if is_cut => repo.is_ancestor(&oldest.id, &id, self.deadline)?,
            _ => !is_cut && !self.path.is_private(),
        };
        if !is_in_reach {
            return Err(lacking());
        }
        let own = visible.iter().filter(|commit| commit.id == id).map(|commit| commit.path.as_str());
        let mut names: Vec<_> = own
            .chain([self.path.as_str()])
            .chain(visible.iter().map(|commit| commit.path.as_str()))
            .collect();
        names.dedup();
        for name in names {
            if let Some(bytes) = repo.file_at(&id, name, self.deadline)? {
                let note = Note { bytes };
                // The note's own commits have been screened, but one that is off the branch has not.
                if !self.vault.private().is_empty()
                    && let Some(head) = repo.head(self.deadline)
                    && !repo.is_ancestor(&id, &head, self.deadline)?
                    && VisibleHistory::new(self.vault, None, self.deadline)
                        .is_private_text(self.path.as_str(), Some(note.clone()))?
                {
                    break;
                }
                return Ok(note);
            }
        }
        Err(lacking())
    }

    /// The newest version that differs from `current`, with its name.
    pub fn before(&self, current: Option<&Note>) -> Result<Option<(String, Note)>> {
        // It is nearly always among the last few, and a long history is slow to read.
        for limit in [4, MAX_SEARCHED] {
            let versions = self.versions(limit)?;
            for (position, version) in versions.iter().enumerate() {
                if let Some(note) = self
                    .read(&versions[..=position])?
                    .filter(|note| current.is_none_or(|current| current.bytes != note.bytes))
                {
                    return Ok(Some((version.name(), note)));
                }
            }
            if versions.len() < limit {
                break;
            }
        }
        Ok(None)
    }

    /// The other path that the note had at the version called `name`, and how many versions ago that was.
    pub fn former_path(&self, name: &str) -> Result<Option<(String, usize)>> {
        let named =
            self.versions(MAX_SEARCHED)?.into_iter().enumerate().find(|(_, version)| version.name() == name);
        Ok(match named {
            Some((ago, Version::Commit(commit))) if commit.path != self.path.as_str() => {
                Some((commit.path, ago))
            }
            _ => None,
        })
    }

    /// How many changes led from `revision` to `current`, counting no further than [`MAX_COUNTED`].
    pub fn changes_since(&self, revision: &str, current: Option<&Note>) -> Result<usize> {
        let commit = match self.repo {
            Some(repo) if !revision.starts_with(KEPT_MARK) => {
                repo.commit_id(revision, self.deadline)?.map(|id| (repo, id))
            }
            _ => None,
        };
        let versions = self.versions(MAX_SEARCHED)?;
        let (mut count, mut later) = (0, current.cloned());
        for (position, version) in versions.iter().enumerate() {
            let note = self.read(&versions[..=position])?;
            // A move, or a commit of text that was kept before, is a version but no change.
            if note != later {
                count += 1;
            }
            let is_reached = match (version, &commit) {
                (Version::Commit(own), Some((repo, id))) => repo.is_ancestor(&own.id, id, self.deadline)?,
                _ => version.name() == revision,
            };
            if is_reached || count == MAX_COUNTED {
                break;
            }
            later = note;
        }
        Ok(count)
    }

    /// The note's last `limit` commits, as far back as it has not been a private note or had the name of one.
    fn commits(&self, limit: usize) -> Result<Commits> {
        let Some(repo) = self.repo.filter(|_| !self.path.is_private()) else { return Ok(Commits::default()) };
        let mut visible = repo.history(self.path.as_str(), limit, self.deadline)?;
        if self.vault.private().is_empty() {
            return Ok(Commits { visible, hidden_until: None });
        }
        let ids: Vec<_> = visible.iter().map(|revision| revision.id.clone()).collect();
        let mut paths: Vec<_> = visible.iter().map(|revision| revision.path.clone()).collect();
        paths.dedup();
        let mut past = VisibleHistory::new(self.vault, Some(repo), self.deadline).reading(paths);
        past.check_for_stub(self.path)?;
        let screened = past.commits(CommitSelection::Just(&ids))?;
        let mut judged = 0;
        for (position, commit) in screened.into_iter().enumerate().take(visible.len()) {
            let path = &visible[position].path;
            let is_about_it = |file: &ChangedFile| {
                file.path == *path || file.fate == FileChangeKind::MovedFrom(path.clone())
            };
            let is_merge = commit.parents.len() > 1 && !self.vault.private().covers(path);
            if !is_merge && !commit.files.iter().any(is_about_it) {
                // A merge is judged by the commit before it.
                visible.truncate(judged);
                // What was displaced between that commit and the next is the private note's too.
                let is_gone = visible.is_empty() && !self.path.exists();
                let until = visible.last().map_or(commit.time, |next| next.time);
                return Ok(Commits { visible, hidden_until: Some(if is_gone { i64::MAX } else { until }) });
            }
            (visible[position].subject, visible[position].attributions) =
                (commit.subject, commit.attributions);
            if !is_merge {
                judged = position + 1;
            }
        }
        Ok(Commits { visible, hidden_until: None })
    }

    /// Its displaced versions that are not those of a private note.
    fn visible_kept(
        &self,
        last_commit: Option<&Revision>,
        hidden_until: Option<i64>,
    ) -> Result<Vec<DisplacedVersion>> {
        if self.path.is_private() {
            return Ok(Vec::new());
        }
        let mut all = self.displaced.versions(self.path.as_str());
        all.retain(|kept| hidden_until.is_none_or(|until| kept.micros / 1_000_000 > until));
        // With no commit of the note, only its latest displaced text can tell that it has gone private.
        if last_commit.is_none() && !self.vault.private().is_empty() && !all.is_empty() {
            let past = VisibleHistory::new(self.vault, None, self.deadline);
            let latest = all.iter().find_map(DisplacedVersion::read);
            if past.has_left_stub(latest.clone(), self.path)?
                || (!self.path.exists() && past.is_private_text(self.path.as_str(), latest)?)
            {
                all.clear();
            }
        }
        Ok(all)
    }

    /// The bytes of the last of `versions`, which come newest first; `None` for a deletion, and for a commit off the branch,
    /// which is read by its id.
    fn read(&self, versions: &[Version]) -> Result<Option<Note>> {
        let Some((version, later)) = versions.split_last() else { return Ok(None) };
        match (version, self.repo) {
            (Version::Commit(commit), Some(repo)) if !commit.deleted => {
                Ok(repo.file_at(&commit.id, &commit.path, self.deadline)?.map(|bytes| Note { bytes }))
            }
            (Version::Commit(_) | Version::Dropped(_), _) => Ok(None),
            (Version::Kept(kept), _) if kept.is_prefix() => Ok(self.find_prefix(kept, later)),
            (Version::Kept(kept), _) => Ok(kept.read()),
        }
    }

    /// What an append displaced is the start of the note now, or of one of the next two whole versions.
    fn find_prefix(&self, kept: &DisplacedVersion, later: &[Version]) -> Option<Note> {
        if let Ok(Some(now)) = self.path.read()
            && let Some(found) = kept.recover_prefix_from(&now)
        {
            return Some(found);
        }
        let whole =
            later.iter().rev().filter(|version| !matches!(version, Version::Kept(kept) if kept.is_prefix()));
        for version in whole.take(2) {
            if let Ok(Some(note)) = self.read(std::slice::from_ref(version))
                && let Some(found) = kept.recover_prefix_from(&note)
            {
                return Some(found);
            }
        }
        None
    }

    /// Commit times are whole seconds, so within one it is ancestry that decides.
    fn came_after(&self, commit: &Revision, kept: &DisplacedVersion) -> bool {
        let displaced_at = kept.micros / 1_000_000;
        match (self.repo, &kept.commit) {
            (Some(repo), Some(then)) if commit.time == displaced_at => {
                !repo.is_ancestor(&commit.id, then, self.deadline).unwrap_or(false)
            }
            _ => commit.time >= displaced_at,
        }
    }
}
