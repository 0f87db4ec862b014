//! The change set of a move: one rename that decides it, then the notes whose links follow.

use super::WriteLock;
use super::change_set::{Change, Rework};
use crate::error::{Error, Hint, Result};
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::NotePath;
use crate::vault::catalog::Snapshot;
use crate::vault::relink::Relinker;

/// What a move consists of.
pub struct MovePlan {
    /// The rename, and then each note whose links must be respelt.
    pub changes: Vec<Change>,
    /// The paths of those notes, apart from the one that moves and the private ones.
    pub relinked: Vec<String>,
}

impl WriteLock<'_> {
    /// What renames a note and respells the links that this would break. `snapshot` is from under this lock.
    pub fn plan_move(&self, from: &NotePath, to: &NotePath, snapshot: &Snapshot) -> Result<MovePlan> {
        from.check_is_note()?;
        from.check_is_not_link()?;
        to.check_is_note()?;
        let is_respelling =
            fold_name(from.as_str()) == fold_name(to.as_str()) && !files::is_listed(to.absolute());
        if to.exists() && !is_respelling {
            return Err(Error::refused(format!("{to} already exists."), Hint::ChooseOtherDestination));
        }
        to.check_new_names()?;

        let mut changes = vec![Change::Move { from: from.clone(), to: to.clone() }];
        let mut relinked = Vec::new();
        let relinker = Relinker::new(snapshot, from.as_str(), to.as_str());
        for source in relinker.affected() {
            self.deadline.check()?;
            // A private file may be a symbolic link, and its note is dealt with under its own path.
            let Some(path) = self.vault.real_place(source).ok().filter(|path| path.as_str() == source) else {
                continue;
            };
            // What cannot be read has no links that we know of.
            let Ok(Some(old)) = self.read_when_saved(&path) else { continue };
            let swaps = relinker.swaps(source, &old.text());
            if swaps.is_empty() {
                continue;
            }
            let rework = Rework::Relink(swaps);
            let new = rework.apply(&path, &old).map_err(|error| self.not_moved(&path, error))?;
            let path = if path == *from {
                to.clone()
            } else {
                if !self.vault.is_private(source) {
                    relinked.push(source.to_owned());
                }
                path
            };
            changes.push(Change::Put { path, old: Some(old), new, rework: Some(rework) });
        }
        Ok(MovePlan { changes, relinked })
    }

    /// The error for a move that is refused because the linking note at `path` cannot be changed.
    pub(super) fn not_moved(&self, path: &NotePath, error: Error) -> Error {
        if self.vault.is_private(path.as_str()) {
            return Error::refused(
                "Not moved, since a link to it could not follow.",
                "Ask the user to move it.",
            );
        }
        Error {
            cause: format!("Not moved, since the links in {path} could not follow. {}", error.cause),
            ..error
        }
    }
}
