//! Works out the text of each note just before and just after a change.
//!
//! A commit shows only the sum of its changes and of the owner's edits. So its changes are taken out of its
//! notes one by one, the newest first, by the footprints in its trailers.

use std::collections::{HashMap, HashSet};

use super::sessions::RevertTarget;
use super::visible::VisibleHistory;
use crate::error::Result;
use crate::git::{Attribution, FileChangeKind, LoggedCommit, NoteChange};
use crate::text::footprint::{Footprint, LineRun};
use crate::vault::write::displaced::DisplacedVersion;
use crate::vault::{Note, is_note_name, may_hold_links};

/// A change that a later commit names may lie so many versions of its note further back.
const VERSIONS_SEARCHED: usize = 12;

/// A note at one time, or `None` while there was none.
type NoteState = Option<Note>;

/// One change in full.
#[derive(Default)]
pub struct ReplayedChange {
    /// Its time, which names it. `None` stands for all of a commit that its trailers do not name.
    pub time: Option<i64>,
    /// The old and the new path of each note that it moved.
    pub moves: Vec<(String, String)>,
    /// The same for each folder.
    pub folders: Vec<(String, String)>,
    /// What it did to the notes after those moves.
    pub edits: Vec<NoteEdit>,
    /// The notes whose text before it is not to be had.
    pub lost: Vec<String>,
}

/// One note before and after a change. `None` is no note.
pub struct NoteEdit {
    /// From the vault's root.
    pub path: String,
    /// What the change found.
    pub before: Option<Note>,
    /// What it left.
    pub after: Option<Note>,
}

/// The way back through one commit.
struct Replay<'a> {
    past: &'a VisibleHistory<'a>,
    commit: &'a LoggedCommit,
    /// Each note as it was before the changes that have been taken out so far.
    notes: HashMap<String, NoteState>,
    /// The changes to notes, by index and path, that were taken out together with a later one.
    covered: HashSet<(usize, String)>,
    /// The displaced versions of each note that has been asked about, oldest first.
    displaced: HashMap<String, Vec<DisplacedVersion>>,
}

impl VisibleHistory<'_> {
    /// The changes of `commit`, newest first. Those that are not among the `wanted` have only their moves.
    pub fn replay(&self, commit: &LoggedCommit, wanted: &RevertTarget) -> Result<Vec<ReplayedChange>> {
        let mut all = vec![self.unnamed_part(commit, wanted.is_whole(commit))?];
        all.extend(self.replay_changes(commit, |change| wanted.includes(commit, change))?);
        Ok(all)
    }

    /// The same for only the changes that its trailers name.
    pub(super) fn replay_changes(
        &self,
        commit: &LoggedCommit,
        is_wanted: impl Fn(&Attribution) -> bool,
    ) -> Result<Vec<ReplayedChange>> {
        let is_wanted: Vec<_> = commit.attributions.iter().map(is_wanted).collect();
        let mut replay = Replay {
            past: self,
            commit,
            notes: HashMap::new(),
            covered: HashSet::new(),
            displaced: HashMap::new(),
        };
        let mut all = Vec::new();
        for (index, change) in commit.attributions.iter().enumerate().rev() {
            let mut replayed = ReplayedChange {
                time: Some(change.time),
                folders: change.folders.clone(),
                ..ReplayedChange::default()
            };
            for note in change.notes.iter().rev() {
                self.deadline.check()?;
                let is_needed = is_wanted[..=index].contains(&true);
                if let Some(from) = &note.from {
                    replayed.moves.push((from.clone(), note.path.clone()));
                    if is_needed && may_hold_links(from) {
                        replay.move_back(&note.path, from)?;
                    }
                } else if is_needed && !replay.covered.contains(&(index, note.path.clone())) {
                    match replay.take_out(index, note, &is_wanted)? {
                        _ if !is_wanted[index] => {}
                        Some(edit) => replayed.edits.push(edit),
                        None => replayed.lost.push(note.path.clone()),
                    }
                }
            }
            all.push(replayed);
        }
        Ok(all)
    }

    /// What `commit` did to the notes that its trailers do not name.
    fn unnamed_part(&self, commit: &LoggedCommit, with_edits: bool) -> Result<ReplayedChange> {
        let mut replayed = ReplayedChange::default();
        for file in
            commit.files.iter().filter(|file| is_note_name(&file.path) && !commit.names_change_to(&file.path))
        {
            self.deadline.check()?;
            let mut path_before = &file.path;
            if let FileChangeKind::MovedFrom(from) = &file.fate {
                replayed.moves.push((from.clone(), file.path.clone()));
                path_before = from;
            }
            if !with_edits {
                continue;
            }
            if file.fate == FileChangeKind::Appeared {
                replayed.lost.push(file.path.clone());
                continue;
            }
            let before = match commit.parents.first() {
                Some(parent) if file.fate != FileChangeKind::Added => self.note_at(parent, path_before)?,
                _ => None,
            };
            let after = self.note_at(&commit.id, &file.path)?;
            if before != after {
                replayed.edits.push(NoteEdit { path: file.path.clone(), before, after });
            }
        }
        Ok(replayed)
    }

    pub(super) fn note_on_disk(&self, path: &str) -> Option<Note> {
        self.vault.place(path).ok()?.read().ok()?
    }

    /// The displaced text of any note that has just these lines. Versions follow their note through later moves, so
    /// its path then does not find them.
    fn displaced_text(&self, lines: LineRun) -> Option<Note> {
        let (_, displaced) = self.local.as_ref()?;
        let texts = self.displaced_texts.get_or_init(|| {
            let all = displaced.versions_of_notes(|path| !self.vault.is_private(path));
            let in_time = all.into_iter().take_while(|_| self.deadline.check().is_ok());
            in_time.filter_map(|kept| Some((whole(&kept.read()?), kept))).collect()
        });
        texts.get(&lines)?.read()
    }
}

impl Replay<'_> {
    fn note(&self, path: &str) -> Result<Option<Note>> {
        match self.notes.get(path) {
            Some(note) => Ok(note.clone()),
            None if self.commit.id.is_empty() => Ok(self.past.note_on_disk(path)),
            None => self.past.note_at(&self.commit.id, path),
        }
    }

    fn move_back(&mut self, to: &str, from: &str) -> Result<()> {
        self.notes.insert(from.to_owned(), self.note(to)?);
        self.notes.insert(to.to_owned(), None);
        Ok(())
    }

    /// Takes what the change at `index` did to one note out of that note.
    fn take_out(
        &mut self,
        index: usize,
        change: &NoteChange,
        is_wanted: &[bool],
    ) -> Result<Option<NoteEdit>> {
        let (path, after) = (&change.path, self.note(&change.path)?);
        let time = self.commit.attributions[index].time;
        // What the change itself displaced comes first, since only that is right to the byte.
        let mut earlier = self.displaced_since(time, path, after.as_ref(), 1);
        earlier.extend(self.in_parent(path)?);
        let mut before = self.before(index, change, after.as_ref(), &earlier, is_wanted);
        if before.is_none() {
            earlier.extend(self.displaced_since(time, path, after.as_ref(), VERSIONS_SEARCHED));
            earlier.extend(self.further_back(change)?);
            before = self.before(index, change, after.as_ref(), &earlier, is_wanted);
        }
        if let Some(before) = before {
            self.notes.insert(path.clone(), before.clone());
            return Ok(Some(NoteEdit { path: path.clone(), before, after }));
        }
        // This commit does not show the change, but another version of the note may.
        let versions = earlier.iter().cloned().chain(self.past.note_on_disk(path)).map(Some);
        for version in [None].into_iter().chain(versions) {
            if let Some(before) = without(&change.footprint, version.as_ref(), &earlier) {
                return Ok(Some(NoteEdit { path: path.clone(), before, after: version }));
            }
        }
        // Someone may have discarded it, and then nothing is left to take back.
        let is_discarded = after.as_ref().map(whole) == change.footprint.before;
        Ok(is_discarded.then(|| NoteEdit { path: path.clone(), before: after.clone(), after }))
    }

    /// The note before the change at `index`, or before the run of changes that this one ends. What a session
    /// wrote and changed again before a commit is in no commit, but the text before all of that is.
    fn before(
        &mut self,
        index: usize,
        change: &NoteChange,
        after: Option<&Note>,
        earlier: &[Note],
        is_wanted: &[bool],
    ) -> Option<NoteState> {
        if let Some(before) = without(&change.footprint, after, earlier) {
            return Some(before);
        }
        let (mut reached, mut run) = (after.map(whole), Vec::new());
        for (own_index, own) in self.commit.attributions[..=index].iter().enumerate().rev() {
            let Some(note) = own.notes.iter().rfind(|note| note.path == change.path) else { continue };
            if note.from.is_some()
                || note.footprint.after != reached
                || is_wanted[own_index] != is_wanted[index]
            {
                return None;
            }
            reached = note.footprint.before;
            run.push((own_index, change.path.clone()));
            if let Some(before) = version_among(reached, earlier) {
                self.covered.extend(run);
                return Some(before);
            }
        }
        None
    }

    /// What the commit's parent has at `path`, and at the paths that the commit moved that note from.
    fn in_parent(&self, path: &str) -> Result<Vec<Note>> {
        let Some(parent) = self.commit.parents.first() else { return Ok(Vec::new()) };
        let mut paths = vec![path];
        for change in self.commit.attributions.iter().rev() {
            let former: Vec<_> =
                change.moves().filter(|(_, to)| paths.contains(to)).map(|(from, _)| from).collect();
            paths.extend(former);
        }
        let mut found = Vec::new();
        for path in paths {
            found.extend(self.past.note_at(parent, path)?);
        }
        Ok(found)
    }

    /// The first `count` versions of the note at `path` that were displaced at `time` or later. What an append
    /// displaced is found at the start of the `later` text.
    fn displaced_since(&mut self, time: i64, path: &str, later: Option<&Note>, count: usize) -> Vec<Note> {
        let Some((_, displaced)) = &self.past.local else { return Vec::new() };
        let all = self.displaced.entry(path.to_owned()).or_insert_with(|| {
            displaced.versions(path).into_iter().rev().filter(|kept| !kept.was_staged()).collect()
        });
        let since = all[all.partition_point(|kept| kept.micros < time)..].iter().take(count);
        since.filter_map(|kept| kept.read().or_else(|| kept.recover_prefix_from(later?))).collect()
    }

    /// Other versions that may show `change` or have what it removed: displaced ones under any path, and those in
    /// older commits.
    fn further_back(&self, change: &NoteChange) -> Result<Vec<Note>> {
        let (path, footprint) = (&change.path, &change.footprint);
        let both_sides = [footprint.before, footprint.after].into_iter().flatten();
        let mut found: Vec<_> = both_sides.filter_map(|lines| self.past.displaced_text(lines)).collect();
        if let Some((repo, parent)) = self.past.repo.zip(self.commit.parents.first()) {
            for revision in repo.log(parent, path, VERSIONS_SEARCHED, self.past.deadline)? {
                found.extend(self.past.note_at(&revision.id, path)?);
            }
        }
        Ok(found)
    }
}

/// The note `after` a change without that change, if it shows the change and `earlier` has what that removed.
fn without(footprint: &Footprint, after: Option<&Note>, earlier: &[Note]) -> Option<NoteState> {
    if after.map(whole) == footprint.after
        && let Some(before) = version_among(footprint.before, earlier)
    {
        return Some(before);
    }
    let after = after.filter(|_| footprint.after.is_some())?;
    let earlier: Vec<_> = earlier.iter().map(|note| note.text().into_owned()).collect();
    let text = footprint.take_out_of(after.utf8()?, &earlier)?;
    Some(Some(Note::with_text(Some(after), &text)))
}

/// The version that has the lines of `wanted`, where `None` is no note.
fn version_among(wanted: Option<LineRun>, versions: &[Note]) -> Option<NoteState> {
    let Some(wanted) = wanted else { return Some(None) };
    versions.iter().find(|note| whole(note) == wanted).map(|note| Some(note.clone()))
}

fn whole(note: &Note) -> LineRun {
    LineRun::of(&note.text())
}
