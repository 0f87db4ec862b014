//! Lists commits with all that each of them changed.

use std::collections::HashSet;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::attribution::{Attribution, CHANGE_TRAILER, SESSION_TRAILER};
use crate::git::commit_id::CommitId;
use crate::git::message::{self, Subject, TRAILER};
use crate::git::repo::Repo;

/// Each commit starts with an empty field, which no status or path is.
const FORMAT: &str = "--format=%x00%H%x00%ct%x00%an%x00%s%x00%P%x00%b";

/// A note is followed through no more moves than this, when a rebase has put its edit after them.
const MAX_MOVES_FOLLOWED: usize = 10;

/// Which commits to list.
#[derive(Clone, Copy)]
pub enum CommitSelection<'a> {
    /// These, in this order.
    Just(&'a [CommitId]),
    /// This one and all that are not among its ancestors.
    BackTo(&'a CommitId),
    /// Those that were committed at this time or later.
    Since(i64),
    /// So many of those that changed something in a folder, after skipping the newest.
    InFolder { folder: &'a str, skip: usize, count: usize },
}

/// A commit, as far as it concerns the vault.
#[derive(Clone, Debug, Default)]
pub struct LoggedCommit {
    /// Its id.
    pub id: CommitId,
    /// When it was committed, in seconds since 1970.
    pub time: i64,

    /// Who git says wrote it.
    pub author: String,
    /// The first line of its message.
    pub subject: String,
    /// A merge has several, and lists no files.
    pub parents: Vec<CommitId>,
    /// Whether hive-vault made it.
    pub ours: bool,
    /// The changes that its trailers name, oldest first.
    pub attributions: Vec<Attribution>,
    /// What differs from its parent.
    pub files: Vec<ChangedFile>,
}

/// A file that a commit changed.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// From the vault's root.
    pub path: String,
    /// What happened to it.
    pub fate: FileChangeKind,
}

/// What a commit did to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileChangeKind {
    /// It made it.
    Added,
    /// It changed it in its place.
    Edited,
    /// It removed it.
    Deleted,
    /// It is there, and what it was before must not be told.
    Appeared,
    /// It moved it from this path, and may have changed it too.
    MovedFrom(String),
}

impl Repo {
    /// The commits of `selection`, newest first unless it gives the order.
    pub fn commits(&self, selection: CommitSelection, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() || matches!(selection, CommitSelection::Just([])) {
            return Ok(Vec::new());
        }
        let git = self.log_command().args([FORMAT, "--name-status", "--find-renames"]);
        let git = match selection {
            CommitSelection::Just(ids) => {
                let listed = ids.iter().flat_map(|id| id.bytes().chain([b'\n'])).collect();
                git.args(["--no-walk=unsorted", "--stdin"]).input(listed)
            }
            CommitSelection::Since(time) => git.args([format!("--max-age={}", time.max(0))]),
            CommitSelection::BackTo(oldest) => {
                git.args(["--date-order", "HEAD", "--not", &format!("{oldest}^@"), "--"])
            }
            CommitSelection::InFolder { folder, skip, count } => git
                .args(["--full-diff".to_owned(), format!("--skip={skip}"), format!("--max-count={count}")])
                .paths(&[folder]),
        };
        let mut commits = self.parse_log(&git.text(deadline)?);
        for commit in &mut commits {
            self.correct_rebased_paths(commit, deadline)?;
        }
        Ok(commits)
    }

    /// The commits of the last month that name changes and that only the reflog still reaches from here, as after a
    /// reset, a squash or an aborted rebase. They are newest first, without their files.
    pub fn dropped_commits(&self, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let grep = format!("--grep={CHANGE_TRAILER}");
        let git = self.log_command().args([FORMAT, "--no-patch", "--fixed-strings", &grep]);
        Ok(self.parse_log(&git.args(["--since=30.days", "--reflog", "--not", "HEAD", "--"]).text(deadline)?))
    }

    /// A rebase carries an edit over to the new name of a note that the other side has moved, but its trailer keeps the old.
    fn correct_rebased_paths(&self, commit: &mut LoggedCommit, deadline: &Deadline) -> Result<()> {
        let LoggedCommit { parents, attributions, files, .. } = commit;
        let Some(parent) = parents.first() else { return Ok(()) };
        if attributions.is_empty() {
            return Ok(());
        }
        let changed: HashSet<_> = files.iter().map(|file| file.path.as_str()).collect();
        let named: HashSet<_> =
            attributions.iter().flat_map(|change| &change.notes).map(|note| note.path.clone()).collect();
        if changed.iter().all(|path| named.contains(*path)) {
            return Ok(());
        }
        let own = attributions.iter_mut().filter(|change| !change.in_earlier_commit);
        for note in own.flat_map(|change| &mut change.notes) {
            if note.footprint.before.is_some()
                && !changed.contains(note.path.as_str())
                && self.blob_id(parent, &note.path, deadline).is_none()
                && let Some(now) = self.path_after_moves(parent, &note.path, deadline)?
                && changed.contains(now.as_str())
            {
                note.path = now;
            }
        }
        Ok(())
    }

    /// Where `commit` has the note that was moved away from `path` before it.
    pub fn path_after_moves(
        &self,
        commit: &CommitId,
        path: &str,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_MOVES_FOLLOWED {
            let Some(last) = self.log(commit, &path, 1, deadline)?.pop() else { break };
            if !last.deleted {
                return Ok(Some(path));
            }
            let git =
                self.log_command().args([FORMAT, "--name-status", "--find-renames", "--no-walk", &last.id]);
            let mut files = self.parse_log(&git.text(deadline)?).into_iter().flat_map(|commit| commit.files);
            match files.find(|file| matches!(&file.fate, FileChangeKind::MovedFrom(from) if *from == path)) {
                Some(moved) => path = moved.path,
                None => break,
            }
        }
        Ok(None)
    }

    /// The commits that name changes of the sessions whose ids begin with `start`, newest first, without their files.
    pub fn commits_of_sessions(&self, start: &str, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() || start.contains(char::is_control) {
            return Ok(Vec::new());
        }
        let grep = format!("--grep={SESSION_TRAILER}{start}");
        let git = self.log_command().args([FORMAT, "--no-patch", "--date-order", "--fixed-strings", &grep]);
        Ok(self.parse_log(&git.text(deadline)?))
    }

    fn parse_log(&self, listing: &str) -> Vec<LoggedCommit> {
        let mut fields = listing.split('\0');
        let mut commits = Vec::new();
        while let Some(field) = fields.next() {
            let mut next = || fields.next().unwrap_or_default().to_owned();
            let (path, fate) = match field.trim_start_matches('\n').chars().next() {
                None => {
                    commits.extend(self.commit_of([next(), next(), next(), next(), next(), next()]));
                    continue;
                }
                Some('R') => {
                    let from = next();
                    (next(), FileChangeKind::MovedFrom(from))
                }
                Some('A') => (next(), FileChangeKind::Added),
                Some('D') => (next(), FileChangeKind::Deleted),
                Some(_) => (next(), FileChangeKind::Edited),
            };
            if let Some(commit) = commits.last_mut() {
                commit.files.push(ChangedFile { path, fate });
            }
        }
        for commit in &mut commits {
            commit.correct_moves();
        }
        commits
    }

    fn commit_of(&self, [id, time, author, subject, parents, body]: [String; 6]) -> Option<LoggedCommit> {
        Some(LoggedCommit {
            id: CommitId::new(id),
            time: time.parse().ok()?,
            author,
            subject,
            parents: parents.split_whitespace().map(CommitId::new).collect(),
            ours: body.contains(TRAILER),
            attributions: Attribution::read(&body, &self.prefix),
            files: Vec::new(),
        })
    }
}

impl LoggedCommit {
    /// Whether one of the changes that it names and holds is to the note at `path`.
    pub fn names_change_to(&self, path: &str) -> bool {
        self.attributions.iter().any(|change| !change.in_earlier_commit && change.touches(path))
    }

    /// Whether it changed a file at any depth in `folder`, or moved one out. The empty folder is the root.
    pub fn touches_folder(&self, folder: &str) -> bool {
        let is_inside = |path: &str| {
            folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        self.files.iter().any(|file| {
            is_inside(&file.path) || matches!(&file.fate, FileChangeKind::MovedFrom(from) if is_inside(from))
        })
    }

    /// Whether a tool was asked to delete the note at `path`, so that it went nowhere else.
    pub fn deletes_by_request(&self, path: &str) -> bool {
        let mut notes = self.attributions.iter().flat_map(|change| &change.notes);
        notes.any(|note| note.path == path && note.from.is_none() && note.footprint.after.is_none())
            || (self.ours && Subject::Delete(path).is_in(&self.subject))
    }

    /// The old and the new path, if its subject is ours and states a move.
    pub fn stated_move(&self) -> Option<(&str, &str)> {
        message::stated_move(&self.subject).filter(|_| self.ours)
    }

    /// Git guesses moves from likeness. Where we made the change, we know.
    fn correct_moves(&mut self) {
        let mut known: Vec<_> = self.attributions.iter().flat_map(Attribution::moves).collect();
        known.extend(self.stated_move());

        let mut files = Vec::new();
        for ChangedFile { path, fate } in self.files.iter().cloned() {
            match fate {
                FileChangeKind::MovedFrom(from)
                    if self.names_change_to(&from) || self.names_change_to(&path) =>
                {
                    files.push(ChangedFile { path: from, fate: FileChangeKind::Deleted });
                    files.push(ChangedFile { path, fate: FileChangeKind::Added });
                }
                fate => files.push(ChangedFile { path, fate }),
            }
        }
        for (from, to) in known {
            let find = |path, fate| files.iter().position(|file| file.path == path && file.fate == fate);
            if let (Some(deleted), Some(added)) =
                (find(from, FileChangeKind::Deleted), find(to, FileChangeKind::Added))
            {
                files[added].fate = FileChangeKind::MovedFrom(from.to_owned());
                files.remove(deleted);
            }
        }
        self.files = files;
    }
}
