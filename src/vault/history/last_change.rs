//! Finds the last change to one note, through its moves.

use super::replay::NoteEdit;
use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Action, Attribution, Author, ChangeIds, FileChangeKind, LoggedCommit, NoteChange};
use crate::text::footprint::{Footprint, LineRun};
use crate::vault::{Note, NotePath};

/// What a session last did to a note.
pub enum OwnChange {
    /// It made, edited or deleted it.
    Edit(OwnEdit),
    /// It only moved it, from this path.
    Move(String),
    /// It only respelt its links, by moving the note that is now at this path.
    Relink(String),
}

/// A session's last change to a note's text.
pub struct OwnEdit {
    /// The note's path at the time.
    pub path: String,
    time: i64,
    /// What its trailer says of the lines.
    pub footprint: Footprint,
    /// Whether it was a restore or a revert.
    pub is_undo: bool,
    /// Whether no tool has changed the note's text since.
    pub is_latest: bool,
    /// The note before and after it, unless that text is not to be had.
    pub texts: Option<NoteEdit>,
}

/// The way back along one note's changes.
struct Trail {
    /// The note's path at this point of the past.
    path: String,
    /// Every path that it has had since.
    paths: Vec<String>,
    /// The newest move that the session has made of it, or of a note that it links to.
    own_move: Option<OwnChange>,
    has_later_edit: bool,
}

impl VisibleHistory<'_> {
    /// The last change of `session` to the note at `place`. An edit counts before the session's later moves, since
    /// taking their links back would break them.
    pub fn last_change_by(&mut self, session: &str, place: &NotePath) -> Result<Option<OwnChange>> {
        let (path, current) = (place.as_str(), self.note_on_disk(place.as_str()));
        let commits = self.back_to_session(session)?;
        let mut last = self.last_among(&commits, session, path, current.is_some())?;
        // A reset or a fixup can leave a later change in the note, and take its commit off the branch.
        let named: ChangeIds = commits.iter().flat_map(|commit| &commit.attributions).collect();
        let since = if let Some(OwnChange::Edit(edit)) = &last { edit.time } else { i64::MIN };
        let is_later = |change: &Attribution| {
            change.author.session == session
                && change.time > since
                && !named.contains(change)
                && change.notes.iter().any(|note| note.path == path && self.still_shows(note, path))
        };
        let dropped = self.dropped_versions(path, is_later)?;
        if let Some(newest) =
            dropped.iter().max_by_key(|commit| commit.attributions.last().map(|change| change.time))
        {
            last = self.last_among(std::slice::from_ref(newest), session, path, current.is_some())?;
        }
        if let Some(OwnChange::Edit(OwnEdit { texts: Some(texts), .. })) = &last
            && self.has_gone_private(texts, current)?
        {
            return Ok(None);
        }
        Ok(last)
    }

    /// Whether the text of `edit` lives on in a private note, and `current` is what was left in its place.
    fn has_gone_private(&self, edit: &NoteEdit, current: Option<Note>) -> Result<bool> {
        if self.vault.private().is_empty() {
            return Ok(false);
        }
        match &edit.after {
            Some(after) => self.departures.has_left_stub(Some(after.clone()), current),
            None => self.departures.is_private_now(&edit.path, || Ok(edit.before.clone())),
        }
    }

    fn last_among(
        &self,
        commits: &[LoggedCommit],
        session: &str,
        path: &str,
        exists: bool,
    ) -> Result<Option<OwnChange>> {
        let mut trail = Trail {
            path: path.to_owned(),
            paths: vec![path.to_owned()],
            own_move: None,
            has_later_edit: false,
        };
        for commit in commits {
            trail.follow_move_by_hand(commit);
            for change in commit.attributions.iter().rev() {
                let is_own = change.author.session == session;
                for note in change.notes.iter().rev() {
                    if note.path != trail.path {
                        // What had this path before the move is another note.
                        if note.from.as_ref() == Some(&trail.path) && (exists || is_own) {
                            return Ok(trail.own_move);
                        }
                    } else if note.from.is_some() || change.action == Action::Move {
                        trail.follow_move(change, note, is_own);
                    } else if is_own {
                        return self.own_edit(commit, change, note, trail).map(Some);
                    } else {
                        trail.has_later_edit = true;
                    }
                }
            }
        }
        Ok(trail.own_move)
    }

    /// Who made the change that left `note` at `path`, if a tool did. `named` are the changes of its last commit.
    pub fn author_of(
        &mut self,
        path: &str,
        note: Option<&Note>,
        named: &[Attribution],
    ) -> Result<Option<Author>> {
        let left = note.map(|note| LineRun::of(&note.text()));
        let has_left_it = |change: &&Attribution| {
            change
                .notes
                .iter()
                .any(|own| own.path == path && own.from.is_none() && own.footprint.after == left)
        };
        let uncommitted = self.uncommitted()?.attributions;
        let last = named.iter().chain(&uncommitted).filter(has_left_it).max_by_key(|change| change.time);
        Ok(last.map(|change| change.author.clone()))
    }

    fn own_edit(
        &self,
        commit: &LoggedCommit,
        change: &Attribution,
        note: &NoteChange,
        trail: Trail,
    ) -> Result<OwnChange> {
        let is_edit = note.footprint.before.is_some() && note.footprint.after.is_some();
        if let Some(own_move) = trail.own_move.filter(|_| !is_edit) {
            return Ok(own_move);
        }
        // The commit's other notes need not be replayed.
        let mut narrowed = commit.clone();
        for own in &mut narrowed.attributions {
            own.notes.retain(|own| own.from.is_some() || trail.paths.contains(&own.path));
        }
        let is_it = |own: &Attribution| own.time == change.time && own.author == change.author;
        let replayed = self.replay_changes(&narrowed, is_it)?;
        Ok(OwnChange::Edit(OwnEdit {
            path: note.path.clone(),
            time: change.time,
            footprint: note.footprint.clone(),
            is_undo: change.action.is_undo(),
            is_latest: !trail.has_later_edit,
            texts: replayed.into_iter().flat_map(|own| own.edits).find(|edit| edit.path == note.path),
        }))
    }
}

impl Trail {
    fn follow_move_by_hand(&mut self, commit: &LoggedCommit) {
        let file = commit.files.iter().find(|file| file.path == self.path);
        if let Some(FileChangeKind::MovedFrom(from)) = file.map(|file| &file.fate)
            && !commit.names_change_to(&self.path)
        {
            self.go_back_to(from);
        }
    }

    /// `note` is a part of `change` that moved this note, or had its links follow.
    fn follow_move(&mut self, change: &Attribution, note: &NoteChange, is_own: bool) {
        if is_own && self.own_move.is_none() {
            let own_former = change.moves().find(|(_, to)| *to == self.path);
            self.own_move = match own_former {
                Some((from, _)) => Some(OwnChange::Move(from.to_owned())),
                None => change.moves().next().map(|(_, to)| OwnChange::Relink(to.to_owned())),
            };
        }
        if let Some(from) = &note.from {
            self.go_back_to(from);
        }
    }

    fn go_back_to(&mut self, path: &str) {
        path.clone_into(&mut self.path);
        self.paths.push(path.to_owned());
    }
}
