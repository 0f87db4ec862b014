//! The work that was done in the vault, grouped by who did it.

use serde::Serialize;

use crate::error::Result;
use crate::git::{Action, Attribution, ChangeIds, CommitId, FileChangeKind, LoggedCommit};
use crate::vault::history::{NoteEdit, ReplayedChange, RevertTarget};
use crate::workspace::View;

/// Which work to list.
pub struct LogRequest<'a> {
    /// From this time on, in seconds since 1970.
    pub since: i64,
    /// Only that of the session, or the commit, with this id.
    pub only: Option<&'a str>,
    /// Whether each change comes with its notes before and after.
    pub with_edits: bool,
}

/// The work of one session, or what one person or program committed outside any.
#[derive(Serialize)]
pub struct SessionWork {
    /// The session's id.
    pub session: Option<String>,
    /// The client's name, or outside a session git's author.
    pub client: String,
    /// Oldest first.
    pub changes: Vec<LoggedChange>,
}

/// One change, or outside a session one commit.
#[derive(Serialize)]
pub struct LoggedChange {
    /// In seconds since 1970.
    pub time: i64,
    /// The commit that names it, if one does yet.
    pub commit: Option<CommitId>,
    /// A word for it, such as `append`, or `commit`.
    pub action: Action,
    /// A lesson's title or a commit's subject; may be empty.
    pub title: String,
    /// Whether a revert has taken it back.
    pub undone: bool,
    /// The files that it changed.
    pub files: Vec<LoggedFile>,
    /// If they were asked for.
    #[serde(skip)]
    pub edits: Vec<NoteEdit>,
}

/// What a change did to one file.
#[derive(Serialize)]
pub struct LoggedFile {
    /// From the vault's root.
    pub path: String,
    /// Where it was moved from.
    pub from: Option<String>,
    /// How many lines were written; not known outside a session.
    pub added: Option<usize>,
    /// How many lines were removed; not known outside a session.
    pub removed: Option<usize>,
}

/// The work that `request` asks for: the sessions, the latest first, and then the rest.
pub fn log(view: &View, request: &LogRequest) -> Result<Vec<SessionWork>> {
    let mut past = view.past()?;
    let (target, commits) = match request.only {
        Some(id) => past.back_to(id.trim())?,
        None => (RevertTarget::All, past.since(request.since)?),
    };
    let (mut all, mut undone) = (Vec::new(), ChangeIds::default());
    for commit in &commits {
        let mut replayed = if request.with_edits { past.replay(commit, &target)? } else { Vec::new() };
        for change in commit.attributions.iter().rev() {
            let is_undone = undone.contains(change);
            if !is_undone {
                undone.add_all(&change.undoes);
            }
            if target.includes(commit, change) {
                let edits = take_edits(&mut replayed, Some(change.time));
                let logged = LoggedChange { undone: is_undone, edits, ..in_session(commit, change) };
                add(&mut all, Some(&change.author.session), &change.author.client, logged);
            }
        }
        let rest = LoggedChange { edits: take_edits(&mut replayed, None), ..outside_sessions(commit) };
        if target.is_whole(commit) && !rest.files.is_empty() {
            add(&mut all, None, &commit.author, rest);
        }
    }
    for work in &mut all {
        work.changes.retain(|change| change.time >= request.since);
        work.changes.reverse();
        work.changes.sort_by_key(|change| change.time);
    }
    all.retain(|work| !work.changes.is_empty());
    all.sort_by_key(|work| work.session.is_none());
    Ok(all)
}

fn add(all: &mut Vec<SessionWork>, session: Option<&str>, client: &str, change: LoggedChange) {
    let is_theirs = |work: &&mut SessionWork| {
        work.session.as_deref() == session && (session.is_some() || work.client == client)
    };
    match all.iter_mut().rfind(is_theirs) {
        Some(work) => work.changes.push(change),
        None => all.push(SessionWork {
            session: session.map(str::to_owned),
            client: client.to_owned(),
            changes: vec![change],
        }),
    }
}

fn take_edits(replayed: &mut [ReplayedChange], time: Option<i64>) -> Vec<NoteEdit> {
    let own = replayed.iter_mut().find(|one| one.time == time);
    own.map_or(Vec::new(), |own| std::mem::take(&mut own.edits))
}

fn in_session(commit: &LoggedCommit, change: &Attribution) -> LoggedChange {
    let mut files = Vec::new();
    for note in &change.notes {
        let (added, removed) = (Some(note.footprint.lines_added()), Some(note.footprint.lines_removed()));
        files.push(LoggedFile { path: note.path.clone(), from: note.from.clone(), added, removed });
    }
    LoggedChange {
        time: change.time / 1_000_000,
        commit: (!commit.id.is_empty()).then(|| commit.id.shortened()),
        action: change.action.clone(),
        title: change.title.clone(),
        undone: false,
        files,
        edits: Vec::new(),
    }
}

/// What `commit` did that its trailers do not name. Obsidian's own settings change all day, and are left out.
fn outside_sessions(commit: &LoggedCommit) -> LoggedChange {
    let mut files = Vec::new();
    for file in
        commit.files.iter().filter(|file| !commit.names_change_to(&file.path) && !file.path.starts_with('.'))
    {
        let from = if let FileChangeKind::MovedFrom(from) = &file.fate { Some(from.clone()) } else { None };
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
