//! Finds the commits that a session's or a commit's id stands for.

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display};

use super::visible::VisiblePast;
use crate::error::{Error, Hint, Kind, Result};
use crate::git::{Attribution, CommitId, LoggedCommit, Selection};
use crate::text::{lines, nearest};

/// A shorter start of a session's id could be a slip.
const SHORTEST_START: usize = 6;
/// Sessions are offered from so many of the latest commits.
const COMMITS_OFFERED_FROM: usize = 200;
const MAX_OFFERED: usize = 8;

/// Whose changes are meant.
#[derive(Clone)]
pub enum Target {
    /// Those of the session with this whole id.
    Session(String),
    /// Those of this commit.
    Commit(CommitId),
    /// Everyone's.
    All,
}

impl VisiblePast<'_> {
    /// What `id` means, with every commit from the present back to its first change. Sessions are tried first.
    /// The first commit is [`Self::uncommitted`].
    pub fn back_to(&mut self, id: &str) -> Result<(Target, Vec<LoggedCommit>)> {
        let mut commits = vec![self.uncommitted()?];
        let named = self.repo.commits_of_sessions(id, self.deadline)?;
        let target = match session_meant(id, commits.iter().chain(&named))? {
            Some(session) => Target::Session(session),
            None => Target::Commit(self.commit_meant(id)?),
        };
        let oldest = match &target {
            Target::Session(_) | Target::All => {
                named.iter().rfind(|commit| target.has_part_in(commit)).map(|commit| &commit.id)
            }
            Target::Commit(commit) => Some(commit),
        };
        if let Some(oldest) = oldest {
            commits.extend(self.commits(Selection::BackTo(oldest))?);
        }
        drop_repeats(&mut commits);
        // All that it did may be private.
        if !commits.iter().any(|commit| target.has_part_in(commit)) {
            return Err(self.unknown(id)?);
        }
        Ok((target, commits))
    }

    /// [`Self::uncommitted`], and then the commits since the time `since`.
    pub fn since(&mut self, since: i64) -> Result<Vec<LoggedCommit>> {
        let mut commits = vec![self.uncommitted()?];
        commits.extend(self.commits(Selection::Since(since))?);
        drop_repeats(&mut commits);
        Ok(commits)
    }

    /// The changes that no commit names yet, as a commit with no id on top of the current one.
    fn uncommitted(&mut self) -> Result<LoggedCommit> {
        let mut commit =
            LoggedCommit { parents: Vec::from_iter(self.repo.head(self.deadline)), ..Default::default() };
        if let Some((journal, _)) = &self.local {
            commit
                .attributions
                .extend(journal.pending().into_iter().filter_map(|pending| pending.record.attribution));
            commit.attributions.extend(journal.unnamed(None).into_iter().map(|change| change.attribution));
            commit.attributions.sort_by_key(|change| change.time);
        }
        self.screen(&mut commit)?;
        Ok(commit)
    }

    fn commit_meant(&self, id: &str) -> Result<CommitId> {
        let head = self.repo.head(self.deadline);
        // `HEAD^{/text}` searches the subjects of all commits, private ones too.
        match (self.repo.commit_id(id, self.deadline)?, head) {
            (Some(commit), Some(head))
                if !id.contains("^{/") && self.repo.is_ancestor(&commit, &head, self.deadline)? =>
            {
                Ok(commit)
            }
            _ => Err(self.unknown(id)?),
        }
    }

    fn unknown(&self, id: &str) -> Result<Error> {
        let mut latest = Vec::new();
        for commit in
            VisiblePast::new(self.vault, self.repo, self.deadline).of_folder("", COMMITS_OFFERED_FROM)?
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
        Ok(Error::new(Kind::Missing, cause, Hint::ChooseSession(offered)))
    }
}

impl Target {
    /// Whether `change`, which `commit` names, is one of its changes.
    pub fn includes(&self, commit: &LoggedCommit, change: &Attribution) -> bool {
        match self {
            Self::Session(session) => change.author.session == *session,
            Self::Commit(id) => commit.id == *id && !change.in_earlier_commit,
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

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all changes"),
            Self::Session(id) => write!(f, "session {id}"),
            Self::Commit(id) => write!(f, "commit {}", id.shortened()),
        }
    }
}
