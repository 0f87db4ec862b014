//! The change set of a move: the renames, of which the first decides it, and then the files whose links follow.

use std::collections::{HashMap, HashSet};

use super::change_set::{Change, RepeatableEdit};
use super::checks::check_count;
use super::folder_contents::FolderContents;
use crate::deadline::Deadline;
use crate::error::{Error, Hint, Result};
use crate::git::Repo;
use crate::platform::files;
use crate::text::fold_name;
use crate::vault::catalog::Snapshot;
use crate::vault::links::mentions::{Mention, OldName};
use crate::vault::links::relink::{Moves, Relinker};
use crate::vault::{Note, NotePath, Vault, file_name, folder_of, is_note_name, is_under};

/// What a move does, as far as it is not private.
pub struct MoveSummary {
    /// The file or folder before.
    pub from: NotePath,
    /// The same afterwards.
    pub to: NotePath,
    /// For a folder, how many files go with it.
    pub files: Option<usize>,
    /// The other files whose links follow.
    pub relinked: Vec<String>,
    /// What stays in the folder, since no tool may move it.
    pub staying: Vec<String>,
    /// The files that have the old name where it cannot be rewritten, by their paths before.
    pub mentions: Vec<Mention>,
}

/// Works out moves in the vault as `snapshot` has it.
pub struct MovePlanner<'a> {
    /// The notes.
    pub vault: &'a Vault,
    /// Their repository.
    pub repo: Option<&'a Repo>,
    /// Taken under the write lock, if the plan is to be carried out.
    pub snapshot: &'a Snapshot,
    /// The call's.
    pub deadline: &'a Deadline,
}

impl MovePlanner<'_> {
    /// What renames a file or a folder, and respells the links that this would break.
    pub fn plan(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Change>, MoveSummary)> {
        from.check_is_open()?;
        from.check_is_not_link()?;
        to.check_is_open()?;
        let is_folder = from.is_folder();
        let (renames, staying) = if is_folder {
            self.renames_in(from, to)?
        } else {
            check_is_free(from, to)?;
            self.check_stays_out_of_git(from, to)?;
            (vec![(from.clone(), to.clone())], Vec::new())
        };
        to.check_new_names()?;
        self.check_commits_no_key(from, &renames)?;

        let new_places: HashMap<_, _> = renames.iter().map(|(from, to)| (from.as_str(), to)).collect();
        let moves = Moves {
            files: renames.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect(),
            folders: Vec::from_iter(is_folder.then_some((from.as_str(), to.as_str()))),
        };
        let relinks = self.relinks(moves)?;
        let old_name = match is_folder {
            true => OldName::of_folder(from.as_str(), to.as_str()),
            false => OldName::of_file(from.as_str(), to.as_str()),
        };
        let rewritten = relinks.iter().map(|relink| (relink.path.as_str(), &relink.new)).collect();
        let mentions = self.vault.mentions(&old_name, self.snapshot, &rewritten, self.deadline)?;

        let mut changes: Vec<_> =
            renames.iter().map(|(from, to)| Change::Move { from: from.clone(), to: to.clone() }).collect();
        let mut relinked = Vec::new();
        for Relink { path, old, new, rework } in relinks {
            if !new_places.contains_key(path.as_str()) && !self.vault.is_private(path.as_str()) {
                relinked.push(path.to_string());
            }
            let path = new_places.get(path.as_str()).map_or(path.clone(), |to| (*to).clone());
            changes.push(Change::Put { path, old: Some(old), new, rework: Some(rework) });
        }
        let (from, to) = (from.clone(), to.clone());
        if is_folder {
            changes.push(Change::MoveFolder { from: from.clone(), to: to.clone() });
        }
        let files = is_folder.then_some(renames.len());
        Ok((changes, MoveSummary { from, to, files, relinked, staying, mentions }))
    }

    /// The old and the new place of each file in the folder `from`, and what stays in it.
    fn renames_in(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Rename>, Vec<String>)> {
        if from == to || is_under(to.as_str(), from.as_str()) {
            return Err(Error::refused(
                format!("Not moved: the folder '{from}' cannot go into itself."),
                "To change only the case of its name, move it to another name first.",
            ));
        }
        let FolderContents { mut files, staying } = FolderContents::of(self.vault, from, self.deadline)?;
        if files.is_empty() {
            return Err(Error::refused(format!("Not moved: {from} holds no files."), Hint::ListFolder));
        }
        check_count(files.len())?;
        check_names_differ(&files)?;
        // Git may ignore an attachment, and a commit is known by its first file.
        files.sort_by_key(|file| !is_note_name(file.as_str()));
        let mut renames = Vec::new();
        for file in files {
            self.deadline.check()?;
            let place = self.vault.place(&format!("{to}{}", &file.as_str()[from.as_str().len()..]))?;
            place.check_is_open()?;
            check_is_free(&file, &place)?;
            self.check_stays_out_of_git(&file, &place)?;
            renames.push((file, place));
        }
        Ok((renames, staying))
    }

    /// The owner keeps a file out of git by its place, and a move would commit it at the new one.
    fn check_stays_out_of_git(&self, from: &NotePath, to: &NotePath) -> Result<()> {
        let Some(repo) = self.repo else { return Ok(()) };
        if repo.ignores(from.as_str(), self.deadline) && !repo.ignores(to.as_str(), self.deadline) {
            return Err(Error::refused(
                format!("Not moved: git ignores {from}, and would commit it as {to}."),
                "Ask the user to move it, or to have .gitignore cover the new place too.",
            ));
        }
        Ok(())
    }

    fn check_commits_no_key(&self, from: &NotePath, renames: &[Rename]) -> Result<()> {
        let Some(repo) = self.repo else { return Ok(()) };
        let attachments: HashSet<_> =
            renames.iter().map(|(from, _)| from.as_str()).filter(|path| !is_note_name(path)).collect();
        if attachments.is_empty() {
            return Ok(());
        }
        // A git that fails here cannot commit the move either.
        let mut status = repo.status(&[from.as_str()], self.deadline).unwrap_or_default();
        self.deadline.check()?;
        status.retain(|(path, _)| attachments.contains(path.as_str()));
        match self.vault.key_files(repo, &status, self.deadline)?.first() {
            Some(path) => Err(Error::refused(
                format!("Not moved: {path} holds a key, and the move would commit it."),
                "Ask the user to move it.",
            )),
            None => Ok(()),
        }
    }

    fn relinks(&self, moves: Moves) -> Result<Vec<Relink>> {
        let paths: Vec<_> = self.snapshot.paths().collect();
        let relinker = Relinker::new(self.vault, self.snapshot, &paths, moves);
        let mut relinks = Vec::new();
        for source in relinker.affected() {
            self.deadline.check()?;
            // A private file may be a symbolic link, and its note is dealt with under its own path.
            let Some(path) = self.vault.real_place(source).ok().filter(|path| path.as_str() == source) else {
                continue;
            };
            // What cannot be read has no links that we know of.
            let Ok(Some(old)) = path.read_when_saved() else { continue };
            let swaps = relinker.swaps(source, &old.text());
            if !swaps.is_empty() {
                let rework = RepeatableEdit::Relink(swaps);
                let new = rework.apply(&path, &old).map_err(|error| not_moved(self.vault, &path, error))?;
                relinks.extend((new != old).then_some(Relink { path, old, new, rework }));
            }
        }
        Ok(relinks)
    }
}

type Rename = (NotePath, NotePath);

/// A file whose links follow, at its place before the move.
struct Relink {
    path: NotePath,
    old: Note,
    new: Note,
    rework: RepeatableEdit,
}

fn check_is_free(from: &NotePath, to: &NotePath) -> Result<()> {
    if is_note_name(from.as_str()) {
        to.check_is_note()?;
    }
    let is_respelling =
        fold_name(from.as_str()) == fold_name(to.as_str()) && !files::is_listed(to.absolute());
    if to.exists() && !is_respelling {
        return Err(Error::refused(format!("{to} already exists."), Hint::ChooseOtherDestination));
    }
    let Some(file) = to.absolute().ancestors().skip(1).find(|above| above.is_file()) else { return Ok(()) };
    Err(Error::refused(
        format!(
            "Not moved: {to} would be inside the file {}.",
            file.file_name().unwrap_or_default().display()
        ),
        Hint::ChooseOtherDestination,
    ))
}

/// Names match across case and the spaces at their edges, so two such files or folders would become one.
fn check_names_differ(files: &[NotePath]) -> Result<()> {
    let mut spellings = HashMap::new();
    for file in files {
        let mut path = file.as_str();
        while !path.is_empty() {
            let key = (folder_of(path), fold_name(file_name(path).trim()));
            if let Some(other) = spellings.insert(key, path).filter(|other| *other != path) {
                return Err(Error::refused(
                    format!("Not moved: '{other}' and '{path}' differ only in case or spacing."),
                    "Move one of them to another name first.",
                ));
            }
            path = folder_of(path);
        }
    }
    Ok(())
}

/// The error for a move that is refused because the linking note at `path` cannot be changed.
pub(super) fn not_moved(vault: &Vault, path: &NotePath, error: Error) -> Error {
    if vault.is_private(path.as_str()) {
        return Error::refused("Not moved, since a link to it could not follow.", "Ask the user to move it.");
    }
    Error {
        cause: format!("Not moved, since the links in {path} could not follow. {}", error.cause),
        ..error
    }
}
