//! Resolves the id of a session or a commit, and collects the commits from the present back to its first change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{self, Display};

use super::visible::{LocalRecords, VisibleHistory};
use crate::clock;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::git::{Action, Attribution, ChangeIds, CommitId, CommitSelection, LoggedCommit};
use crate::text::{lines, nearest};

/// The shortest prefix that may stand for a session's id. A shorter one could be a typo.
const MIN_PREFIX_LENGTH: usize = 6;
/// How many of the latest commits are searched for sessions to suggest in an error.
const RECENT_COMMITS: usize = 200;
const MAX_SUGGESTIONS: usize = 8;
/// An older change is too long ago for anyone to mean it by the last one.
const LAST_CHANGE_DAYS: i64 = 14;

/// The set of changes that a revert or a log is about.
#[derive(Clone)]
pub enum RevertTarget {
    /// The changes of the session with this full id.
    Session(String),
    /// The changes of this commit.
    Commit(CommitId),
    /// One change, as its session and its time.
    Change(String, i64),
    /// All changes.
    All,
}

impl VisibleHistory<'_> {
    /// Resolves `id` to a session or else a commit, and returns that target with every commit from the present back to
    /// its first change. The list starts with the pseudo-commit of [`Self::uncommitted_changes`].
    pub fn resolve_target(&mut self, id: &str) -> Result<(RevertTarget, Vec<LoggedCommit>)> {
        let uncommitted = self.uncommitted_changes()?;
        let session_commits = self.commits_of_sessions(id)?;
        let target = match resolve_session(id, session_commits.iter().chain([&uncommitted]))? {
            Some(session) => RevertTarget::Session(session),
            None => RevertTarget::Commit(self.resolve_commit(id)?),
        };
        let commits = self.commits_back_to_target(&target, uncommitted, &session_commits)?;
        // If all of the target's changes are private, it is reported as unknown.
        if !commits.iter().any(|commit| target.has_changes_in(commit)) {
            return Err(self.unknown_id_error(id)?);
        }
        Ok((target, commits))
    }

    /// Finds the latest change that is neither a revert nor reverted, of `session` or else of any. Returns it as a target,
    /// with the commits that [`Self::resolve_target`] gives.
    pub fn resolve_last_change(
        &mut self,
        session: Option<&str>,
    ) -> Result<(RevertTarget, Vec<LoggedCommit>)> {
        // A `VisibleHistory` must see commits newest first, and `self` walks them again below.
        let mut history = VisibleHistory::new(self.vault, self.repo, self.deadline);
        let mut recent_commits = vec![self.uncommitted_changes()?];
        recent_commits
            .extend(history.commits(CommitSelection::Since(clock::now() - LAST_CHANGE_DAYS * clock::DAY))?);
        remove_duplicate_changes(&mut recent_commits);
        let mut undone = ChangeIds::default();
        for change in recent_commits.iter().flat_map(|commit| commit.attributions.iter().rev()) {
            if undone.contains(change) {
                continue;
            }
            undone.add_all(&change.undoes);
            if change.action != Action::Revert && session.is_none_or(|id| id == change.author.session) {
                let target = RevertTarget::Change(change.author.session.clone(), change.time);
                let uncommitted = self.uncommitted_changes()?;
                let session_commits = self.commits_of_sessions(&change.author.session)?;
                let commits = self.commits_back_to_target(&target, uncommitted, &session_commits)?;
                return Ok((target, commits));
            }
        }
        let cause = format!("No change is left to take back from the last {LAST_CHANGE_DAYS} days.");
        Err(Error::new(ErrorKind::Missing, cause, "Name a session or a commit."))
    }

    /// The uncommitted changes, and then every commit from the present back to the first change of the session with the
    /// full id `session`. The session need not have changed anything.
    pub(super) fn commits_back_to_session(&mut self, session: &str) -> Result<Vec<LoggedCommit>> {
        let uncommitted = self.uncommitted_changes()?;
        let session_commits = self.commits_of_sessions(session)?;
        self.commits_back_to_target(&RevertTarget::Session(session.to_owned()), uncommitted, &session_commits)
    }

    /// Returns `uncommitted`, and then the commits from the present back to the first change of `target`, all without
    /// their private parts. If `target` is a session, `session_commits` must have every commit that names one of its
    /// changes, newest first.
    fn commits_back_to_target(
        &mut self,
        target: &RevertTarget,
        mut uncommitted: LoggedCommit,
        session_commits: &[LoggedCommit],
    ) -> Result<Vec<LoggedCommit>> {
        if !self.vault.private_rules().is_empty() {
            self.hide_stubs_changed_by(session_commits.iter().chain([&uncommitted]))?;
            self.screen(&mut uncommitted)?;
        }
        let oldest = match target {
            RevertTarget::Session(_) | RevertTarget::Change(..) | RevertTarget::All => {
                session_commits.iter().rfind(|commit| target.has_changes_in(commit)).map(|commit| &commit.id)
            }
            RevertTarget::Commit(commit) => Some(commit),
        };
        let mut commits = vec![uncommitted];
        if let Some(oldest) = oldest {
            let committed = self.commits(CommitSelection::BackTo(oldest))?;
            commits.extend(sort_target_side_last(committed, target));
        }
        remove_duplicate_changes(&mut commits);
        Ok(commits)
    }

    /// Hides the history of each note that the trailers of `commits` name, if its text has since moved to a private
    /// note and left only a stub.
    fn hide_stubs_changed_by<'c>(&mut self, commits: impl Iterator<Item = &'c LoggedCommit>) -> Result<()> {
        let changes = commits.flat_map(|commit| &commit.attributions);
        let paths: BTreeSet<_> =
            changes.flat_map(|change| &change.notes).map(|note| note.path.as_str()).collect();
        for path in paths {
            let Ok(path) = self.vault.resolve_path(path) else { continue };
            self.deadline.check()?;
            self.hide_if_stub(&path)?;
        }
        Ok(())
    }

    /// The commits that name a change of any session whose id starts with `id_prefix`, newest first. Their private
    /// parts are not removed.
    fn commits_of_sessions(&self, id_prefix: &str) -> Result<Vec<LoggedCommit>> {
        let Some(repo) = self.repo else { return Ok(Vec::new()) };
        repo.commits_of_sessions(id_prefix, self.deadline)
    }

    /// The pseudo-commit of [`Self::uncommitted_changes`], and then the commits since the time `since`, newest first.
    pub fn commits_since(&mut self, since: i64) -> Result<Vec<LoggedCommit>> {
        let mut commits = vec![self.uncommitted_changes()?];
        commits.extend(self.commits(CommitSelection::Since(since))?);
        remove_duplicate_changes(&mut commits);
        Ok(commits)
    }

    /// The journal's changes that no commit names yet, without private ones, in the form of a commit. This
    /// pseudo-commit has an empty id, and the current commit as its parent.
    pub(super) fn uncommitted_changes(&mut self) -> Result<LoggedCommit> {
        let mut commit = LoggedCommit::default();
        if let Some(head) = self.head() {
            commit.parents.push(head);
        }
        if let Some(LocalRecords { journal, .. }) = &self.local {
            let queued = journal.outbox_entries().into_iter().filter_map(|entry| entry.record.attribution);
            let unattributed =
                journal.unattributed_changes(None).into_iter().map(|change| change.attribution);
            commit.attributions.extend(queued.chain(unattributed));
            commit.attributions.sort_by_key(|change| change.time);
        }
        self.screen(&mut commit)?;
        Ok(commit)
    }

    /// Resolves `id` to a commit on the current branch, or fails with the error for an unknown id.
    fn resolve_commit(&self, id: &str) -> Result<CommitId> {
        // The form `HEAD^{/text}` is refused because it searches the subjects of all commits, private ones too.
        if let Some(repo) = self.repo
            && let Some(head) = self.head()
            && let Some(commit) = repo.resolve_commit(id, self.deadline)?
            && !id.contains("^{/")
            && repo.is_ancestor(&commit, &head, self.deadline)?
        {
            return Ok(commit);
        }
        Err(self.unknown_id_error(id)?)
    }

    /// Builds the error for an `id` that names no session or commit on this branch. If the session's commits have left
    /// the branch, the error lists the notes that still have its changes. Otherwise it suggests other sessions.
    fn unknown_id_error(&self, id: &str) -> Result<Error> {
        let matches_id =
            |session: &str| session == id || (id.len() >= MIN_PREFIX_LENGTH && session.starts_with(id));
        let notes = self.notes_with_dropped_changes(|change| matches_id(&change.author.session))?;
        if !notes.is_empty() {
            let cause = format!(
                "The commits of session {id} are no longer on this branch, as after a squash. \
                 Its changes are still in: {}.",
                lines::shorten(&notes.join(", "), 1500)
            );
            return Ok(Error::refused(cause, "Take back the commit that holds them now, or edit the notes."));
        }
        let recent_sessions = self.recent_sessions()?;
        let mut suggestions = nearest(id, recent_sessions.iter().cloned(), String::as_str, MAX_SUGGESTIONS);
        if suggestions.is_empty() {
            suggestions = recent_sessions.into_iter().take(MAX_SUGGESTIONS).collect();
        }
        let cause = format!(
            "No session, and no commit of this branch that changed a file, is called '{}'.",
            lines::shorten(id, 80)
        );
        Ok(Error::new(ErrorKind::Missing, cause, Hint::ChooseSession(suggestions)))
    }

    /// The ids of the sessions with a visible change in the latest commits, newest first.
    fn recent_sessions(&self) -> Result<Vec<String>> {
        // A `VisibleHistory` must see commits newest first, and `self` may be past them, so a new one is used.
        let mut history = VisibleHistory::new(self.vault, self.repo, self.deadline);
        let mut sessions = Vec::new();
        for commit in history.commits_in_folder("", RECENT_COMMITS)? {
            for change in commit.attributions.into_iter().rev() {
                if !sessions.contains(&change.author.session) {
                    sessions.push(change.author.session);
                }
            }
        }
        Ok(sessions)
    }
}

impl RevertTarget {
    /// Whether `change`, which the trailers of `commit` name, belongs to this target.
    pub fn includes(&self, commit: &LoggedCommit, change: &Attribution) -> bool {
        match self {
            Self::Session(session) => change.author.session == *session,
            Self::Change(session, time) => change.author.session == *session && change.time == *time,
            Self::Commit(id) => {
                commit.id == *id && !change.in_earlier_commit && !is_bundled_with_revert(commit, change)
            }
            Self::All => true,
        }
    }

    /// Whether all of `commit` belongs to this target, including the part that its trailers do not name.
    pub fn includes_whole_commit(&self, commit: &LoggedCommit) -> bool {
        match self {
            Self::Session(_) | Self::Change(..) => false,
            Self::Commit(id) => commit.id == *id,
            Self::All => true,
        }
    }

    /// Whether `commit` has anything that belongs to this target. A change in its trailers counts if the target
    /// includes it. If the target is the whole commit, any changed file counts too, and so does being a merge.
    fn has_changes_in(&self, commit: &LoggedCommit) -> bool {
        commit.attributions.iter().any(|change| self.includes(commit, change))
            || (self.includes_whole_commit(commit) && (!commit.files.is_empty() || commit.parents.len() > 1))
    }
}

/// Whether `change` was still uncommitted when the revert that ends `commit` ran, and so was swept into that commit.
///
/// That happens if the revert undoes `change` or touches one of its notes. Such a commit counts as the revert only, so
/// that undoing the commit restores the notes to their state just before the revert.
fn is_bundled_with_revert(commit: &LoggedCommit, change: &Attribution) -> bool {
    let Some(revert) = commit.attributions.last().filter(|last| last.action == Action::Revert) else {
        return false;
    };
    let is_the_revert_itself = revert.time == change.time;
    let shares_a_note = change.notes.iter().any(|note| revert.touches(&note.path));
    !is_the_revert_itself && (revert.undoes.contains(change) || shares_a_note)
}

/// Sorts `commits`, which are newest first, topologically: children before parents, and the side of a merge that has
/// changes of `target` after the other side. What the other side did, such as a move, then counts as later, whatever
/// the clocks said.
fn sort_target_side_last(commits: Vec<LoggedCommit>, target: &RevertTarget) -> Vec<LoggedCommit> {
    let position_by_id: HashMap<_, _> =
        commits.iter().enumerate().map(|(position, commit)| (commit.id.to_string(), position)).collect();
    let parent_positions = |commit: &LoggedCommit| -> Vec<usize> {
        commit.parents.iter().filter_map(|parent| position_by_id.get(&parent.to_string()).copied()).collect()
    };
    let mut unsorted_children = vec![0; commits.len()];
    for parent in commits.iter().flat_map(parent_positions) {
        unsorted_children[parent] += 1;
    }
    // A commit is ready once all its children are sorted. Among the ready ones, those of `target` go last.
    let sort_key = |position: usize| (target.has_changes_in(&commits[position]), position);
    let mut ready: BTreeSet<_> =
        (0..commits.len()).filter(|position| unsorted_children[*position] == 0).map(sort_key).collect();
    let mut sorted = Vec::new();
    while let Some((_, position)) = ready.pop_first() {
        for parent in parent_positions(&commits[position]) {
            unsorted_children[parent] -= 1;
            if unsorted_children[parent] == 0 {
                ready.insert(sort_key(parent));
            }
        }
        sorted.push(commits[position].clone());
    }
    sorted
}

/// The session in `commits` whose id is `id`, or else the only one whose id starts with `id`. `None` if there is no
/// such session or the prefix is too short. An ambiguous prefix is an error.
fn resolve_session<'a>(id: &str, commits: impl Iterator<Item = &'a LoggedCommit>) -> Result<Option<String>> {
    let sessions =
        commits.flat_map(|commit| &commit.attributions).map(|change| change.author.session.as_str());
    let matching: BTreeSet<_> = sessions.filter(|session| session.starts_with(id)).collect();
    if matching.contains(id) {
        return Ok(Some(id.to_owned()));
    }
    if id.len() < MIN_PREFIX_LENGTH {
        return Ok(None);
    }
    if matching.len() > 1 {
        return Err(Error::refused(
            format!("Ambiguous: {} sessions begin with '{id}'.", matching.len()),
            Hint::ChooseSession(matching.into_iter().take(MAX_SUGGESTIONS).map(str::to_owned).collect()),
        ));
    }
    Ok(matching.first().map(|session| session.to_string()))
}

/// Keeps each change only in the oldest of `commits` (newest first) that names it, since that commit holds it.
/// Two commits can name one change after a crash or a cherry-pick.
fn remove_duplicate_changes(commits: &mut [LoggedCommit]) {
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
            Self::Change(id, _) => write!(f, "the last change of session {id}"),
            Self::Commit(id) => write!(f, "commit {}", id.shortened()),
        }
    }
}
