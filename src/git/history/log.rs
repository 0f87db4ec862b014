//! Lists commits together with their trailers and the files that each changed.

use std::collections::HashSet;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::attribution::{Attribution, CHANGE_TRAILER, SESSION_TRAILER};
use crate::git::commit_id::CommitId;
use crate::git::message::{self, Subject, TRAILER};
use crate::git::repo::Repo;

/// NUL-separated id, time, author, subject, parents and body. An empty field marks the start of each commit, since no
/// status or path is empty.
const FORMAT: &str = "--format=%x00%H%x00%ct%x00%an%x00%s%x00%P%x00%b";

/// The most moves that a note is followed through, when a rebase has put an edit to it after them.
const MAX_MOVES_FOLLOWED: usize = 10;

/// Which commits to list.
#[derive(Clone, Copy)]
pub enum CommitSelection<'a> {
    /// Exactly these commits, in this order.
    Exactly(&'a [CommitId]),
    /// This commit, and every commit of HEAD that is not among its ancestors.
    BackTo(&'a CommitId),
    /// The commits made at this time or later, in seconds since 1970.
    Since(i64),
    /// `count` of the commits that changed something in `folder`, after skipping the newest `skip`.
    InFolder { folder: &'a str, skip: usize, count: usize },
}

/// A commit, as far as it concerns the vault.
#[derive(Clone, Debug, Default)]
pub struct LoggedCommit {
    /// The commit's id.
    pub id: CommitId,
    /// The commit time, in seconds since 1970.
    pub time: i64,
    /// The name of the commit's author.
    pub author: String,
    /// The first line of the commit's message.
    pub subject: String,
    /// The commit's parents. A merge has several, and lists no files.
    pub parents: Vec<CommitId>,
    /// Whether hive-vault made the commit.
    pub ours: bool,
    /// The changes that the commit's trailers record, oldest first.
    pub attributions: Vec<Attribution>,
    /// The files that differ from the parent commit.
    pub files: Vec<ChangedFile>,
}

/// A file that a commit changed.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// The file's path, relative to the vault's root.
    pub path: String,
    /// What the commit did to the file.
    pub kind: FileChangeKind,
}

/// What a commit did to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileChangeKind {
    /// The commit created the file.
    Added,
    /// The commit modified the file in place.
    Edited,
    /// The commit deleted the file.
    Deleted,
    /// The file exists after the commit, and its earlier state must not be revealed.
    Appeared,
    /// The commit moved the file from this path, and may have modified it too.
    MovedFrom(String),
}

impl Repo {
    /// The commits in `selection` with their files, newest first unless the selection gives an order.
    pub fn commits(&self, selection: CommitSelection, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() || matches!(selection, CommitSelection::Exactly([])) {
            return Ok(Vec::new());
        }
        let git = self.log_command().args([FORMAT, "--name-status", "--find-renames"]);
        let git = match selection {
            CommitSelection::Exactly(ids) => {
                let id_list = ids.iter().flat_map(|id| id.bytes().chain([b'\n'])).collect();
                git.args(["--no-walk=unsorted", "--stdin"]).input(id_list)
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

    /// The commits of the last 30 days that have change trailers and that only the reflog still reaches, as after a
    /// reset, a squash or an aborted rebase. They are newest first, without their files.
    pub fn dropped_commits(&self, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let grep = format!("--grep={CHANGE_TRAILER}");
        let git = self.log_command().args([FORMAT, "--no-patch", "--fixed-strings", &grep]);
        Ok(self.parse_log(&git.args(["--since=30.days", "--reflog", "--not", "HEAD", "--"]).text(deadline)?))
    }

    /// Updates the paths in `commit`'s trailers that a rebase has made stale. A rebase carries an edit over to the new
    /// path of a note that the other side moved, but the trailer keeps the old path.
    fn correct_rebased_paths(&self, commit: &mut LoggedCommit, deadline: &Deadline) -> Result<()> {
        let LoggedCommit { parents, attributions, files, .. } = commit;
        let Some(parent) = parents.first() else { return Ok(()) };
        if attributions.is_empty() {
            return Ok(());
        }
        let changed_paths: HashSet<_> = files.iter().map(|file| file.path.as_str()).collect();
        let trailer_paths: HashSet<_> =
            attributions.iter().flat_map(|change| &change.notes).map(|note| note.path.clone()).collect();
        if changed_paths.iter().all(|path| trailer_paths.contains(*path)) {
            return Ok(());
        }
        let changes_in_commit = attributions.iter_mut().filter(|change| !change.in_earlier_commit);
        for note in changes_in_commit.flat_map(|change| &mut change.notes) {
            // A path is stale if the trailer says that the note existed, yet the parent lacks the path and the commit
            // does not change it.
            let is_stale = note.footprint.before.is_some()
                && !changed_paths.contains(note.path.as_str())
                && self.blob_id(parent, &note.path, deadline).is_none();
            if is_stale
                && let Some(new_path) = self.path_after_moves(parent, &note.path, deadline)?
                && changed_paths.contains(new_path.as_str())
            {
                note.path = new_path;
            }
        }
        Ok(())
    }

    /// The path in `commit` of the note that was at `path` earlier, following its moves. `None` if the note was deleted
    /// or cannot be traced.
    pub fn path_after_moves(
        &self,
        commit: &CommitId,
        path: &str,
        deadline: &Deadline,
    ) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_MOVES_FOLLOWED {
            let Some(last_change) = self.log(commit, &path, 1, deadline)?.pop() else { break };
            if !last_change.deleted {
                return Ok(Some(path));
            }
            let git = self.log_command().args([
                FORMAT,
                "--name-status",
                "--find-renames",
                "--no-walk",
                &last_change.id,
            ]);
            let mut files = self.parse_log(&git.text(deadline)?).into_iter().flat_map(|commit| commit.files);
            match files.find(|file| matches!(&file.kind, FileChangeKind::MovedFrom(from) if *from == path)) {
                Some(moved) => path = moved.path,
                None => break,
            }
        }
        Ok(None)
    }

    /// The commits with changes by the sessions whose ids start with `id_prefix`, newest first, without their files.
    pub fn commits_of_sessions(&self, id_prefix: &str, deadline: &Deadline) -> Result<Vec<LoggedCommit>> {
        if self.head(deadline).is_none() || id_prefix.contains(char::is_control) {
            return Ok(Vec::new());
        }
        let grep = format!("--grep={SESSION_TRAILER}{id_prefix}");
        let git = self.log_command().args([FORMAT, "--no-patch", "--date-order", "--fixed-strings", &grep]);
        Ok(self.parse_log(&git.text(deadline)?))
    }

    /// Parses the output of a `git log` in [`FORMAT`], where `--name-status` rows may follow each commit's header.
    fn parse_log(&self, listing: &str) -> Vec<LoggedCommit> {
        let mut fields = listing.split('\0');
        let mut commits = Vec::new();
        while let Some(field) = fields.next() {
            // A file's row starts with a status letter, and a commit's header starts with an empty field.
            let Some(status) = field.trim_start_matches('\n').chars().next() else {
                commits.extend(self.parse_commit_header(&mut fields));
                continue;
            };
            let mut next_path = || fields.next().unwrap_or_default().to_owned();
            let kind = match status {
                'R' => FileChangeKind::MovedFrom(next_path()),
                'A' => FileChangeKind::Added,
                'D' => FileChangeKind::Deleted,
                _ => FileChangeKind::Edited,
            };
            let path = next_path();
            if let Some(commit) = commits.last_mut() {
                commit.files.push(ChangedFile { path, kind });
            }
        }
        for commit in &mut commits {
            commit.correct_moves();
        }
        commits
    }

    /// Consumes the six fields of [`FORMAT`] and builds a commit without files. `None` if the time is not a number.
    fn parse_commit_header<'a>(&self, fields: &mut impl Iterator<Item = &'a str>) -> Option<LoggedCommit> {
        let mut next_field = || fields.next().unwrap_or_default();
        let id = next_field();
        let time = next_field();
        let author = next_field();
        let subject = next_field();
        let parents = next_field();
        let body = next_field();
        Some(LoggedCommit {
            id: CommitId::new(id),
            time: time.parse().ok()?,
            author: author.to_owned(),
            subject: subject.to_owned(),
            parents: parents.split_whitespace().map(CommitId::new).collect(),
            ours: body.contains(TRAILER),
            attributions: Attribution::parse_trailers(body, &self.prefix),
            files: Vec::new(),
        })
    }
}

impl LoggedCommit {
    /// Whether a trailer records that this commit changed the note at `path`. Trailers for changes that an earlier
    /// commit already contained do not count.
    pub fn has_trailer_for(&self, path: &str) -> bool {
        self.attributions.iter().any(|change| !change.in_earlier_commit && change.touches(path))
    }

    /// Whether the commit changed a file at any depth in `folder`, or moved one out. The empty folder is the root.
    pub fn touches_folder(&self, folder: &str) -> bool {
        let is_inside = |path: &str| {
            folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        self.files.iter().any(|file| {
            is_inside(&file.path) || matches!(&file.kind, FileChangeKind::MovedFrom(from) if is_inside(from))
        })
    }

    /// Whether a tool deleted the note at `path` in this commit, according to a trailer or our subject. Such a note was
    /// not moved elsewhere.
    pub fn deletes_by_request(&self, path: &str) -> bool {
        let mut notes = self.attributions.iter().flat_map(|change| &change.notes);
        notes.any(|note| note.path == path && note.from.is_none() && note.footprint.after.is_none())
            || (self.ours && Subject::Delete(path).is_in(&self.subject))
    }

    /// The old and the new path, if hive-vault made the commit and its subject describes a move.
    pub fn stated_move(&self) -> Option<(&str, &str)> {
        if self.ours { message::stated_move(&self.subject) } else { None }
    }

    /// Replaces the moves that git guessed from similarity with those that our trailers and subject record.
    fn correct_moves(&mut self) {
        // First, where a trailer covers either path of a guessed move, the move is split into a deletion and an
        // addition.
        let mut files = Vec::new();
        for file in &self.files {
            if let FileChangeKind::MovedFrom(from) = &file.kind
                && (self.has_trailer_for(from) || self.has_trailer_for(&file.path))
            {
                files.push(ChangedFile { path: from.clone(), kind: FileChangeKind::Deleted });
                files.push(ChangedFile { path: file.path.clone(), kind: FileChangeKind::Added });
            } else {
                files.push(file.clone());
            }
        }
        // Then the deletion and the addition of each recorded move are joined into one move.
        let recorded_moves = self.attributions.iter().flat_map(Attribution::moves).chain(self.stated_move());
        for (from, to) in recorded_moves {
            let position = |path, kind| files.iter().position(|file| file.path == path && file.kind == kind);
            if let Some(deleted) = position(from, FileChangeKind::Deleted)
                && let Some(added) = position(to, FileChangeKind::Added)
            {
                files[added].kind = FileChangeKind::MovedFrom(from.to_owned());
                files.remove(deleted);
            }
        }
        self.files = files;
    }
}
