//! Finds a session's last change to one note, following the note through its moves.

use super::replay::NoteEdit;
use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Action, Attribution, Author, ChangeIds, FileChangeKind, LoggedCommit, NoteChange};
use crate::text::footprint::{Footprint, LineRun};
use crate::vault::{Note, NotePath};

/// What a session last did to a note.
pub enum SessionChange {
    /// The session created, edited or deleted the note.
    Edit(SessionEdit),
    /// The session only moved the note, from this path.
    Move(String),
    /// The session only rewrote the note's links, by moving another note to this path.
    Relink(String),
}

/// A session's last change to a note's text.
pub struct SessionEdit {
    /// The note's path at the time.
    pub path: String,
    /// When the edit was made, in microseconds since 1970.
    time: i64,
    /// The lines that the edit wrote and removed, from its trailer.
    pub footprint: Footprint,
    /// Whether the edit was a restore or a revert.
    pub is_undo: bool,
    /// Whether no tool has changed the note's text since.
    pub is_latest: bool,
    /// The note before and after the edit, unless that text cannot be reconstructed.
    pub texts: Option<NoteEdit>,
}

/// The state of a walk back through one note's changes, in search of one session's last change.
struct NoteTrail {
    /// The note's path at the point that the walk has reached.
    path: String,
    /// Every path that the note has had from that point until now.
    all_paths: Vec<String>,
    /// The session's newest move of the note, or of a note that it links to.
    session_move: Option<SessionChange>,
    /// Whether the walk has passed another session's edit of the note.
    has_later_edit: bool,
}

impl VisibleHistory<'_> {
    /// The last change of `session` to the note at `note_path`; `None` if there is none, or its text is private now. An
    /// edit is returned even if the session moved notes later, since undoing only a move's link rewrites would break
    /// those links.
    pub fn last_change_by(&mut self, session: &str, note_path: &NotePath) -> Result<Option<SessionChange>> {
        let path = note_path.as_str();
        let current = self.note_on_disk(path);
        let commits = self.commits_back_to_session(session)?;
        let mut last_change = self.find_last_change(&commits, session, path, current.is_some())?;
        // A reset or a fixup can leave a later change in the note, and take its commit off the branch.
        let last_edit_time = match &last_change {
            Some(SessionChange::Edit(edit)) => edit.time,
            _ => i64::MIN,
        };
        if let Some(dropped) = self.newest_dropped_commit(&commits, session, path, last_edit_time)? {
            last_change = self.find_last_change(&[dropped], session, path, current.is_some())?;
        }
        if let Some(SessionChange::Edit(SessionEdit { texts: Some(texts), .. })) = &last_change
            && self.has_moved_to_private_note(texts, current)?
        {
            return Ok(None);
        }
        Ok(last_change)
    }

    /// Finds the last edit by `session` to the note at `path` whose commit the owner has dropped, as `git reset --soft`
    /// does, while the edit's text is still in the note. Returns that commit. Edits up to the time `since` are ignored, and
    /// so are those that one of `branch_commits` has too, as after a rebase.
    fn newest_dropped_commit(
        &self,
        branch_commits: &[LoggedCommit],
        session: &str,
        path: &str,
        since: i64,
    ) -> Result<Option<LoggedCommit>> {
        let on_branch: ChangeIds = branch_commits.iter().flat_map(|commit| &commit.attributions).collect();
        let is_wanted = |change: &Attribution| {
            change.author.session == session
                && change.time > since
                && !on_branch.contains(change)
                && change.notes.iter().any(|note| note.path == path && self.is_still_in_effect(note, path))
        };
        let dropped = self.dropped_versions(path, is_wanted)?;
        Ok(dropped.into_iter().max_by_key(|commit| commit.attributions.last().map(|change| change.time)))
    }

    /// Whether the text that `edit` wrote has moved to a private note, leaving only the stub `current`. For a deletion,
    /// whether the deleted text is in a private note now.
    fn has_moved_to_private_note(&self, edit: &NoteEdit, current: Option<Note>) -> Result<bool> {
        if self.vault.private_rules().is_empty() {
            return Ok(false);
        }
        match &edit.after {
            Some(after) => self.moved_text.has_left_stub(Some(after.clone()), current),
            None => self.moved_text.has_moved_to_private(&edit.path, || Ok(edit.before.clone())),
        }
    }

    /// Walks `commits`, newest first, following the note at `path` back through its moves. Returns the last edit of the
    /// note by `session`, or else that session's last move. `note_exists` says whether `path` is on disk now.
    fn find_last_change(
        &self,
        commits: &[LoggedCommit],
        session: &str,
        path: &str,
        note_exists: bool,
    ) -> Result<Option<SessionChange>> {
        let mut trail = NoteTrail {
            path: path.to_owned(),
            all_paths: vec![path.to_owned()],
            session_move: None,
            has_later_edit: false,
        };
        for commit in commits {
            trail.follow_manual_move(commit);
            for change in commit.attributions.iter().rev() {
                let is_by_session = change.author.session == session;
                for note_change in change.notes.iter().rev() {
                    if note_change.path != trail.path {
                        // Older changes at this path belong to the note that was moved away, so the walk ends. It goes
                        // on only if no note is there now and another session made the move.
                        let vacated_path = note_change.from.as_ref() == Some(&trail.path);
                        if vacated_path && (note_exists || is_by_session) {
                            return Ok(trail.session_move);
                        }
                    } else if note_change.from.is_some() || change.action == Action::Move {
                        trail.follow_tool_move(change, note_change, is_by_session);
                    } else if is_by_session {
                        return self.describe_session_edit(commit, change, note_change, trail).map(Some);
                    } else {
                        trail.has_later_edit = true;
                    }
                }
            }
        }
        Ok(trail.session_move)
    }

    /// The author of the latest tool change that left exactly the text `note` at `path`; a `note` of `None` means a
    /// deletion. The search covers the uncommitted changes and `committed_changes`, which are those of the note's last
    /// commit.
    pub fn author_of(
        &mut self,
        path: &str,
        note: Option<&Note>,
        committed_changes: &[Attribution],
    ) -> Result<Option<Author>> {
        let fingerprint = note.map(|note| LineRun::from_text(&note.text()));
        let produced_note = |edit: &NoteChange| {
            edit.path == path && edit.from.is_none() && edit.footprint.after == fingerprint
        };
        let uncommitted = self.uncommitted_changes()?.attributions;
        let latest = committed_changes
            .iter()
            .chain(&uncommitted)
            .filter(|change| change.notes.iter().any(produced_note))
            .max_by_key(|change| change.time);
        Ok(latest.map(|change| change.author.clone()))
    }

    /// Describes `note_change`, a session's edit within `change` of `commit`, with the note's text before and after it.
    /// If the edit created or deleted the note and `trail` has a later move by the session, returns that move instead.
    fn describe_session_edit(
        &self,
        commit: &LoggedCommit,
        change: &Attribution,
        note_change: &NoteChange,
        trail: NoteTrail,
    ) -> Result<SessionChange> {
        let footprint = &note_change.footprint;
        let creates_or_deletes = footprint.before.is_none() || footprint.after.is_none();
        if creates_or_deletes && let Some(session_move) = trail.session_move {
            return Ok(session_move);
        }
        // The edits to the commit's other notes need not be replayed.
        let mut narrowed = commit.clone();
        for attribution in &mut narrowed.attributions {
            attribution.notes.retain(|note| note.from.is_some() || trail.all_paths.contains(&note.path));
        }
        let is_this_change =
            |candidate: &Attribution| candidate.time == change.time && candidate.author == change.author;
        let replayed_changes = self.replay_attributed(&narrowed, is_this_change)?;
        let mut edits = replayed_changes.into_iter().flat_map(|replayed| replayed.edits);
        Ok(SessionChange::Edit(SessionEdit {
            path: note_change.path.clone(),
            time: change.time,
            footprint: footprint.clone(),
            is_undo: change.action.is_undo(),
            is_latest: !trail.has_later_edit,
            texts: edits.find(|edit| edit.path == note_change.path),
        }))
    }
}

impl NoteTrail {
    /// Steps back to the note's earlier path if `commit` moved the note without a tool, so that no trailer
    /// names the move.
    fn follow_manual_move(&mut self, commit: &LoggedCommit) {
        if let Some(file) = commit.files.iter().find(|file| file.path == self.path)
            && let FileChangeKind::MovedFrom(from) = &file.kind
            && !commit.has_trailer_for(&self.path)
        {
            self.step_back_to(from);
        }
    }

    /// Steps back over `note_change`, in which the move `change` renamed this note or rewrote its links. The walk goes
    /// newest first, so the first move with `is_by_session` is remembered as the session's newest.
    fn follow_tool_move(&mut self, change: &Attribution, note_change: &NoteChange, is_by_session: bool) {
        if is_by_session && self.session_move.is_none() {
            let move_of_this_note = change.moves().find(|(_, to)| *to == self.path);
            self.session_move = match move_of_this_note {
                Some((from, _)) => Some(SessionChange::Move(from.to_owned())),
                None => change.moves().next().map(|(_, to)| SessionChange::Relink(to.to_owned())),
            };
        }
        if let Some(from) = &note_change.from {
            self.step_back_to(from);
        }
    }

    /// Continues the walk under `former_path`, which the note had before a move.
    fn step_back_to(&mut self, former_path: &str) {
        former_path.clone_into(&mut self.path);
        self.all_paths.push(former_path.to_owned());
    }
}
