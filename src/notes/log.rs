//! Lists the changes made in the vault, grouped by the session or author that made them.

use serde::Serialize;

use super::target;
use crate::error::Result;
use crate::git::{Action, Attribution, ChangeIds, CommitId, FileChangeKind, LoggedCommit};
use crate::vault::history::{NoteEdit, ReplayedChange, RevertTarget};
use crate::vault::{Address, Purpose, is_under};
use crate::workspace::View;

const MICROSECONDS_PER_SECOND: i64 = 1_000_000;

/// Which changes to list.
pub struct LogRequest<'a> {
    /// The earliest time to include, in seconds since 1970.
    pub since: i64,
    /// Limits the log to the session or the commit with this id.
    pub only: Option<&'a str>,
    /// Limits the log to the note or the folder with this name.
    pub path: Option<&'a str>,
    /// Whether to include each changed note's text before and after.
    pub with_edits: bool,
}

/// The work of one session, or what one person or program committed outside any.
#[derive(Serialize)]
pub struct SessionWork {
    /// The session's id; `None` outside a session.
    pub session: Option<String>,
    /// The client's name, or git's author outside a session.
    pub client: String,
    /// The changes, oldest first.
    pub changes: Vec<LoggedChange>,
}

/// One change, or outside a session one commit.
#[derive(Serialize)]
pub struct LoggedChange {
    /// When the change was made, in seconds since 1970.
    pub time: i64,
    /// The commit that records the change; `None` while it is uncommitted.
    pub commit: Option<CommitId>,
    /// The kind of change, such as `append`, or `commit` outside a session.
    pub action: Action,
    /// A lesson's title or a commit's subject; may be empty.
    pub title: String,
    /// Whether a revert has undone the change.
    pub undone: bool,
    /// The changed files.
    pub files: Vec<LoggedFile>,
    /// The notes before and after, if requested.
    #[serde(skip)]
    pub edits: Vec<NoteEdit>,
}

/// What a change did to one file.
#[derive(Serialize)]
pub struct LoggedFile {
    /// The path from the vault's root.
    pub path: String,
    /// The previous path, if the file was moved.
    pub from: Option<String>,
    /// How many lines were written; not known outside a session.
    pub added: Option<usize>,
    /// How many lines were removed; not known outside a session.
    pub removed: Option<usize>,
}

/// The changes that `request` asks for, grouped by author: first the sessions, the latest first, and then the authors
/// outside any session.
pub fn log(view: &View, request: &LogRequest) -> Result<Vec<SessionWork>> {
    let mut history = view.history()?;
    let (target, commits) = match request.only {
        Some(id) => history.resolve_target(id.trim())?,
        None => (RevertTarget::All, history.commits_since(request.since)?),
    };
    let mut followed = request.path.map(|name| resolve_path(view, name)).transpose()?;
    let mut groups = Vec::new();
    let mut undone = ChangeIds::default();
    // The walk goes from newest to oldest, so a revert is seen before the changes that it undoes.
    for commit in &commits {
        let mut replayed = if request.with_edits { history.replay(commit, &target)? } else { Vec::new() };
        for change in commit.attributions.iter().rev() {
            let is_undone = undone.contains(change);
            // A revert that was itself undone no longer undoes anything.
            if !is_undone {
                undone.add_all(&change.undoes);
            }
            if target.includes(commit, change) {
                let edits = take_edits(&mut replayed, Some(change.time));
                let mut logged = LoggedChange { undone: is_undone, edits, ..session_change(commit, change) };
                if followed.as_mut().is_none_or(|paths| logged.limit_to(paths)) {
                    add_to_group(&mut groups, Some(&change.author.session), &change.author.client, logged);
                }
            }
        }
        let mut unattributed =
            LoggedChange { edits: take_edits(&mut replayed, None), ..unattributed_change(commit) };
        if let Some(paths) = &mut followed {
            unattributed.limit_to(paths);
        }
        if target.includes_whole_commit(commit) && !unattributed.files.is_empty() {
            add_to_group(&mut groups, None, &commit.author, unattributed);
        }
    }
    for work in &mut groups {
        work.changes.retain(|change| change.time >= request.since);
        // The sort is stable, so reversing first puts changes within the same second oldest first.
        work.changes.reverse();
        work.changes.sort_by_key(|change| change.time);
    }
    groups.retain(|work| !work.changes.is_empty());
    groups.sort_by_key(|work| work.session.is_none());
    Ok(groups)
}

/// The path of the folder or the note called `name`, which may have been deleted, as a list for
/// [`LoggedChange::limit_to`].
fn resolve_path(view: &View, name: &str) -> Result<Vec<String>> {
    let address = Address { path: Some(name), ..Address::default() };
    let folder = view.locate(address, Purpose::Folder)?;
    let note = target::resolve_for_read(view, address)?.path;
    if note.is_file() {
        return Ok(vec![note.to_string()]);
    }
    if folder.is_folder() {
        return Ok(vec![folder.to_string()]);
    }
    // What no longer exists may have been either.
    Ok(vec![folder.to_string(), target::existing_or_deleted(view, note, address)?.to_string()])
}

impl LoggedChange {
    /// Keeps only the files at or under `paths`, and returns whether any is left. Changes must be passed newest first,
    /// since the former path of a moved file is added to `paths`.
    fn limit_to(&mut self, paths: &mut Vec<String>) -> bool {
        let is_followed = |file: &str| paths.iter().any(|path| file == path || is_under(file, path));
        self.files.retain(|file| is_followed(&file.path) || file.from.as_deref().is_some_and(is_followed));
        self.edits.retain(|edit| is_followed(&edit.path));
        let former_paths = self.files.iter().filter_map(|file| file.from.clone());
        let new_paths: Vec<_> = former_paths.filter(|path| !is_followed(path)).collect();
        paths.extend(new_paths);
        !self.files.is_empty()
    }
}

/// Adds `change` to the group of `session`, or without a session to the group of `client`. Starts that group if it is
/// missing.
fn add_to_group(groups: &mut Vec<SessionWork>, session: Option<&str>, client: &str, change: LoggedChange) {
    let is_same_author = |work: &&mut SessionWork| {
        work.session.as_deref() == session && (session.is_some() || work.client == client)
    };
    match groups.iter_mut().rfind(is_same_author) {
        Some(work) => work.changes.push(change),
        None => groups.push(SessionWork {
            session: session.map(str::to_owned),
            client: client.to_owned(),
            changes: vec![change],
        }),
    }
}

/// Takes the edits out of the change in `replayed` that was made at `time`. A `time` of `None` selects the change that
/// no session made.
fn take_edits(replayed: &mut [ReplayedChange], time: Option<i64>) -> Vec<NoteEdit> {
    match replayed.iter_mut().find(|change| change.time == time) {
        Some(change) => std::mem::take(&mut change.edits),
        None => Vec::new(),
    }
}

/// The log entry for a session's `change` in `commit`, without its edits and not marked as undone.
fn session_change(commit: &LoggedCommit, change: &Attribution) -> LoggedChange {
    let mut files = Vec::new();
    for note in &change.notes {
        let counts = note.footprint.line_counts();
        files.push(LoggedFile {
            path: note.path.clone(),
            from: note.from.clone(),
            added: Some(counts.added),
            removed: Some(counts.removed),
        });
    }
    LoggedChange {
        time: change.time / MICROSECONDS_PER_SECOND,
        commit: if commit.id.is_empty() { None } else { Some(commit.id.shortened()) },
        action: change.action.clone(),
        title: change.title.clone(),
        undone: false,
        files,
        edits: Vec::new(),
    }
}

/// The log entry for the files of `commit` that no trailer attributes to a session. Paths that start with a dot are
/// omitted, since Obsidian's settings change all day.
fn unattributed_change(commit: &LoggedCommit) -> LoggedChange {
    let mut files = Vec::new();
    for file in &commit.files {
        if commit.has_trailer_for(&file.path) || file.path.starts_with('.') {
            continue;
        }
        let from = if let FileChangeKind::MovedFrom(from) = &file.kind { Some(from.clone()) } else { None };
        files.push(LoggedFile { path: file.path.clone(), from, added: None, removed: None });
    }
    LoggedChange {
        time: commit.time,
        commit: Some(commit.id.shortened()),
        action: Action::Commit,
        title: commit.subject.clone(),
        undone: false,
        files,
        edits: Vec::new(),
    }
}
