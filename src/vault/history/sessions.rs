//! Finds the commits that a session's or a commit's id stands for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{self, Display};

use super::visible::VisibleHistory;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::git::{Action, Attribution, CommitId, CommitSelection, LoggedCommit};
use crate::text::{lines, nearest};

/// A shorter start of a session's id could be a slip.
const SHORTEST_START: usize = 6;
/// Sessions are offered from so many of the latest commits.
const COMMITS_OFFERED_FROM: usize = 200;
const MAX_OFFERED: usize = 8;

/// Whose changes are meant.
#[derive(Clone)]
pub enum RevertTarget {
    /// Those of the session with this whole id.
    Session(String),
    /// Those of this commit.
    Commit(CommitId),
    /// Everyone's.
    All,
}

impl VisibleHistory<'_> {
    /// What `id` means, with every commit from the present back to its first change. Sessions are tried first.
    /// The first commit is [`Self::uncommitted`].
    pub fn back_to(&mut self, id: &str) -> Result<(RevertTarget, Vec<LoggedCommit>)> {
        let uncommitted = self.uncommitted()?;
        let named = self.commits_of_sessions(id)?;
        let target = match session_meant(id, named.iter().chain([&uncommitted]))? {
            Some(session) => RevertTarget::Session(session),
            None => RevertTarget::Commit(self.commit_meant(id)?),
        };
        let commits = self.back_to_first(&target, uncommitted, &named)?;
        // All that it did may be private.
        if !commits.iter().any(|commit| target.has_part_in(commit)) {
            return Err(self.unknown(id)?);
        }
        Ok((target, commits))
    }

    /// As [`Self::back_to`] for the session with this whole id, which need not have changed anything.
    pub(super) fn back_to_session(&mut self, session: &str) -> Result<Vec<LoggedCommit>> {
        let uncommitted = self.uncommitted()?;
        let named = self.commits_of_sessions(session)?;
        self.back_to_first(&RevertTarget::Session(session.to_owned()), uncommitted, &named)
    }

    /// `named` has every commit that names a change of `target`, if that is a session.
    fn back_to_first(
        &mut self,
        target: &RevertTarget,
        mut uncommitted: LoggedCommit,
        named: &[LoggedCommit],
    ) -> Result<Vec<LoggedCommit>> {
        if !self.vault.private().is_empty() {
            let changes = named.iter().chain([&uncommitted]).flat_map(|commit| &commit.attributions);
            let paths: BTreeSet<_> =
                changes.flat_map(|change| &change.notes).map(|note| note.path.as_str()).collect();
            for place in paths.into_iter().filter_map(|path| self.vault.place(path).ok()) {
                self.deadline.check()?;
                self.check_for_stub(&place)?;
            }
            self.screen(&mut uncommitted)?;
        }
        let oldest = match target {
            RevertTarget::Session(_) | RevertTarget::All => {
                named.iter().rfind(|commit| target.has_part_in(commit)).map(|commit| &commit.id)
            }
            RevertTarget::Commit(commit) => Some(commit),
        };
        let mut commits = vec![uncommitted];
        if let Some(oldest) = oldest {
            commits.extend(own_side_last(self.commits(CommitSelection::BackTo(oldest))?, target));
        }
        drop_repeats(&mut commits);
        Ok(commits)
    }

    fn commits_of_sessions(&self, start: &str) -> Result<Vec<LoggedCommit>> {
        self.repo.map_or(Ok(Vec::new()), |repo| repo.commits_of_sessions(start, self.deadline))
    }

    /// [`Self::uncommitted`], and then the commits since the time `since`.
    pub fn since(&mut self, since: i64) -> Result<Vec<LoggedCommit>> {
        let mut commits = vec![self.uncommitted()?];
        commits.extend(self.commits(CommitSelection::Since(since))?);
        drop_repeats(&mut commits);
        Ok(commits)
    }

    /// The changes that no commit names yet, as a commit with no id on top of the current one.
    pub(super) fn uncommitted(&mut self) -> Result<LoggedCommit> {
        let mut commit = LoggedCommit { parents: Vec::from_iter(self.head()), ..Default::default() };
        if let Some((journal, _)) = &self.local {
            commit
                .attributions
                .extend(journal.pending().into_iter().filter_map(|pending| pending.record.attribution));
            commit
                .attributions
                .extend(journal.unattributed_changes(None).into_iter().map(|change| change.attribution));
            commit.attributions.sort_by_key(|change| change.time);
        }
        self.screen(&mut commit)?;
        Ok(commit)
    }

    fn commit_meant(&self, id: &str) -> Result<CommitId> {
        let Some((repo, head)) = self.repo.zip(self.head()) else { return Err(self.unknown(id)?) };
        // `HEAD^{/text}` searches the subjects of all commits, private ones too.
        match repo.commit_id(id, self.deadline)? {
            Some(commit) if !id.contains("^{/") && repo.is_ancestor(&commit, &head, self.deadline)? => {
                Ok(commit)
            }
            _ => Err(self.unknown(id)?),
        }
    }

    fn unknown(&self, id: &str) -> Result<Error> {
        let is_meant =
            |session: &str| session == id || (id.len() >= SHORTEST_START && session.starts_with(id));
        let notes = self.notes_with_dropped_changes(|change| is_meant(&change.author.session))?;
        if !notes.is_empty() {
            return Ok(Error::refused(
                format!(
                    "The commits of session {id} are no longer on this branch, as after a squash. Its changes are still in: {}.",
                    lines::shorten(&notes.join(", "), 1500)
                ),
                "Take back the commit that holds them now, or edit the notes.",
            ));
        }
        let mut latest = Vec::new();
        for commit in
            VisibleHistory::new(self.vault, self.repo, self.deadline).of_folder("", COMMITS_OFFERED_FROM)?
        {
            for change in commit.attributions.into_iter().rev() {
                if !latest.contains(&change.author.session) {
                    latest.push(change.author.session);
                }
            }
        }
        let mut offered = nearest(id, latest.iter().cloned(), String::as_str, MAX_OFFERED);
        if offered.is_empty() {
            offered = latest.into_iter().take(MAX_OFFERED).collect();
        }
        let cause = format!(
            "No session, and no commit of this branch that changed a file, is called '{}'.",
            lines::shorten(id, 80)
        );
        Ok(Error::new(ErrorKind::Missing, cause, Hint::ChooseSession(offered)))
    }
}

impl RevertTarget {
    /// Whether `change`, which `commit` names, is one of its changes.
    pub fn includes(&self, commit: &LoggedCommit, change: &Attribution) -> bool {
        match self {
            Self::Session(session) => change.author.session == *session,
            Self::Commit(id) => {
                commit.id == *id && !change.in_earlier_commit && !is_swept_into_undo(commit, change)
            }
            Self::All => true,
        }
    }

    /// Whether all of `commit` is meant, with what its trailers do not name.
    pub fn is_whole(&self, commit: &LoggedCommit) -> bool {
        match self {
            Self::Session(_) => false,
            Self::Commit(id) => commit.id == *id,
            Self::All => true,
        }
    }

    fn has_part_in(&self, commit: &LoggedCommit) -> bool {
        commit.attributions.iter().any(|change| self.includes(commit, change))
            || (self.is_whole(commit) && (!commit.files.is_empty() || commit.parents.len() > 1))
    }
}

/// An undo commits the notes that it changes, with whatever in them was waiting for a commit. Its commit stands for
/// the undo alone, so that undoing it gives back the notes as they were.
fn is_swept_into_undo(commit: &LoggedCommit, change: &Attribution) -> bool {
    let Some(undo) = commit.attributions.last().filter(|last| last.action == Action::Revert) else {
        return false;
    };
    undo.time != change.time
        && (undo.undoes.contains(change) || change.notes.iter().any(|note| undo.touches(&note.path)))
}

/// `commits`, which are newest first, with the side of a merge that has changes of `target` after the other side.
/// What the other side did, such as a move, then counts as later, whatever the clocks said.
fn own_side_last(commits: Vec<LoggedCommit>, target: &RevertTarget) -> Vec<LoggedCommit> {
    let positions: HashMap<_, _> =
        commits.iter().enumerate().map(|(position, commit)| (commit.id.to_string(), position)).collect();
    let parents_of = |commit: &LoggedCommit| -> Vec<usize> {
        commit.parents.iter().filter_map(|parent| positions.get(&parent.to_string()).copied()).collect()
    };
    let mut children = vec![0; commits.len()];
    for parent in commits.iter().flat_map(parents_of) {
        children[parent] += 1;
    }
    let priority = |position: usize| (target.has_part_in(&commits[position]), position);
    let mut ready: BTreeSet<_> =
        (0..commits.len()).filter(|position| children[*position] == 0).map(priority).collect();
    let mut ordered = Vec::new();
    while let Some((_, position)) = ready.pop_first() {
        for parent in parents_of(&commits[position]) {
            children[parent] -= 1;
            if children[parent] == 0 {
                ready.insert(priority(parent));
            }
        }
        ordered.push(commits[position].clone());
    }
    ordered
}

/// The session whose id is `id`, or else the only one that begins so.
fn session_meant<'a>(id: &str, commits: impl Iterator<Item = &'a LoggedCommit>) -> Result<Option<String>> {
    let all = commits.flat_map(|commit| &commit.attributions).map(|change| change.author.session.as_str());
    let fitting: BTreeSet<_> = all.filter(|session| session.starts_with(id)).collect();
    if fitting.contains(id) {
        return Ok(Some(id.to_owned()));
    }
    let fitting: Vec<_> = fitting.into_iter().map(str::to_owned).collect();
    match fitting.as_slice() {
        _ if id.len() < SHORTEST_START => Ok(None),
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        _ => Err(Error::refused(
            format!("Ambiguous: {} sessions begin with '{id}'.", fitting.len()),
            Hint::ChooseSession(fitting.into_iter().take(MAX_OFFERED).collect()),
        )),
    }
}

/// After a crash or a cherry-pick two commits can name one change. The older one holds it.
fn drop_repeats(commits: &mut [LoggedCommit]) {
    let mut seen = HashSet::new();
    for commit in commits.iter_mut().rev() {
        commit.attributions.retain(|change| seen.insert((change.time, change.author.session.clone())));
    }
}

impl Display for RevertTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all changes"),
            Self::Session(id) => write!(f, "session {id}"),
            Self::Commit(id) => write!(f, "commit {}", id.shortened()),
        }
    }
}
