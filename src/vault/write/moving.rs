//! Plans the change set of a move: first the renames, and then the files whose links must be rewritten.

use std::collections::{HashMap, HashSet};

use super::change_set::{Change, RepeatableEdit};
use super::checks::check_file_count;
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

/// What a move does, without anything that is private.
pub struct MoveSummary {
    /// The old path of the file or folder.
    pub from: NotePath,
    /// The new path of the file or folder.
    pub to: NotePath,
    /// For a folder, the number of files that move with it.
    pub files: Option<usize>,
    /// The files that do not move, and whose links are rewritten.
    pub relinked: Vec<String>,
    /// The entries that stay in the old folder, since no tool may move them.
    pub unmovable: Vec<String>,
    /// The files that mention the old name where it cannot be rewritten, by their paths before the move.
    pub mentions: Vec<Mention>,
}

/// Plans moves in the vault as `snapshot` has it.
pub struct MovePlanner<'a> {
    /// The vault.
    pub vault: &'a Vault,
    /// The vault's repository.
    pub repo: Option<&'a Repo>,
    /// The catalog's snapshot. It must be taken under the write lock if the plan is to be applied.
    pub snapshot: &'a Snapshot,
    /// The call's deadline.
    pub deadline: &'a Deadline,
}

impl MovePlanner<'_> {
    /// Returns the changes that move a file or a folder and rewrite the links that would break, and their summary.
    pub fn plan(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Change>, MoveSummary)> {
        from.check_is_not_private()?;
        from.check_is_not_link()?;
        to.check_is_not_private()?;
        let is_folder = from.is_folder();
        let (renames, unmovable) = if is_folder {
            self.plan_folder_renames(from, to)?
        } else {
            check_target_is_free(from, to)?;
            self.check_stays_out_of_git(from, to)?;
            (vec![(from.clone(), to.clone())], Vec::new())
        };
        to.check_new_names()?;
        self.check_commits_no_secret(from, &renames)?;

        let relinks = self.plan_relinks(Moves {
            files: renames.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect(),
            folders: if is_folder { vec![(from.as_str(), to.as_str())] } else { Vec::new() },
        })?;
        let old_name = if is_folder {
            OldName::of_folder(from.as_str(), to.as_str())
        } else {
            OldName::of_file(from.as_str(), to.as_str())
        };
        let rewritten = relinks.iter().map(|relink| (relink.path.as_str(), &relink.new)).collect();
        let mentions = self.vault.mentions(&old_name, self.snapshot, &rewritten, self.deadline)?;

        let (mut changes, relinked) = self.build_changes(&renames, relinks);
        let mut file_count = None;
        if is_folder {
            changes.push(Change::MoveFolder { from: from.clone(), to: to.clone() });
            file_count = Some(renames.len());
        }
        Ok((
            changes,
            MoveSummary {
                from: from.clone(),
                to: to.clone(),
                files: file_count,
                relinked,
                unmovable,
                mentions,
            },
        ))
    }

    /// Returns the changes for `renames` and then for `relinks`, and the paths of the relinked files that neither move
    /// nor are private.
    fn build_changes(&self, renames: &[Rename], relinks: Vec<Relink>) -> (Vec<Change>, Vec<String>) {
        let new_paths: HashMap<_, _> = renames.iter().map(|(from, to)| (from.as_str(), to)).collect();
        let mut changes: Vec<_> =
            renames.iter().map(|(from, to)| Change::Move { from: from.clone(), to: to.clone() }).collect();
        let mut relinked = Vec::new();
        for Relink { mut path, old, new, edit } in relinks {
            if let Some(&new_path) = new_paths.get(path.as_str()) {
                path = new_path.clone();
            } else if !self.vault.is_private(path.as_str()) {
                relinked.push(path.to_string());
            }
            changes.push(Change::Put { path, old: Some(old), new, repeatable_edit: Some(edit) });
        }
        (changes, relinked)
    }

    /// Plans the move of the folder `from` to `to`. Returns the old and the new path of each file in the folder, and
    /// the entries that stay behind because no tool may move them.
    fn plan_folder_renames(&self, from: &NotePath, to: &NotePath) -> Result<(Vec<Rename>, Vec<String>)> {
        if from == to || is_under(to.as_str(), from.as_str()) {
            return Err(Error::refused(
                format!("Not moved: the folder '{from}' cannot go into itself."),
                "To change only the case of its name, move it to another name first.",
            ));
        }
        self.vault.check_holds_no_periodic_notes(from.as_str())?;
        let FolderContents { mut files, staying } = FolderContents::read(self.vault, from, self.deadline)?;
        if files.is_empty() {
            return Err(Error::refused(format!("Not moved: {from} holds no files."), Hint::ListFolder));
        }
        check_file_count(files.len())?;
        check_names_differ(&files)?;
        // Notes come first, because git may ignore an attachment, and a commit is identified by its first file.
        files.sort_by_key(|file| !is_note_name(file.as_str()));
        let mut renames = Vec::new();
        for file in files {
            self.deadline.check()?;
            let path_in_folder = &file.as_str()[from.as_str().len()..];
            let target = self.vault.resolve_path(&format!("{to}{path_in_folder}"))?;
            target.check_is_not_private()?;
            check_target_is_free(&file, &target)?;
            self.check_stays_out_of_git(&file, &target)?;
            renames.push((file, target));
        }
        Ok((renames, staying))
    }

    /// Refuses to move a file that git ignores to a path that git does not ignore, where the move would commit it.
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

    /// Refuses the move of `from` if one of the attachments among `renames` holds a secret that is not in git yet.
    fn check_commits_no_secret(&self, from: &NotePath, renames: &[Rename]) -> Result<()> {
        let Some(repo) = self.repo else { return Ok(()) };
        let attachments: HashSet<_> =
            renames.iter().map(|(from, _)| from.as_str()).filter(|path| !is_note_name(path)).collect();
        if attachments.is_empty() {
            return Ok(());
        }
        // If git fails here, it cannot commit the move either.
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

    /// Computes the new text of each file whose links `moves` would break.
    fn plan_relinks(&self, moves: Moves) -> Result<Vec<Relink>> {
        let paths: Vec<_> = self.snapshot.paths().collect();
        let relinker = Relinker::new(self.vault, self.snapshot, &paths, moves);
        let mut relinks = Vec::new();
        for source in relinker.affected_files() {
            self.deadline.check()?;
            // The links in private notes must be updated too.
            let Ok(path) = self.vault.resolve_ignoring_privacy(source) else { continue };
            // A symbolic link is skipped, since the note that it points to is handled under its own path.
            let is_symbolic_link = path.as_str() != source;
            if is_symbolic_link {
                continue;
            }
            // A file that cannot be read has no links that we know of.
            let Ok(Some(old)) = path.read_when_saved() else { continue };
            let replacements = relinker.replacements(source, &old.text());
            if replacements.is_empty() {
                continue;
            }
            let edit = RepeatableEdit::Relink(replacements);
            let new = edit.apply(&path, &old).map_err(|error| relink_error(self.vault, &path, error))?;
            if new != old {
                relinks.push(Relink { path, old, new, edit });
            }
        }
        Ok(relinks)
    }
}

/// The old and the new path of a file.
type Rename = (NotePath, NotePath);

/// A file whose links are rewritten.
struct Relink {
    /// The file's path before the move.
    path: NotePath,
    old: Note,
    new: Note,
    edit: RepeatableEdit,
}

/// Refuses to move the file `from` to `to` if `to` is taken or lies under a file, or if a note would lose its Markdown
/// extension. In a rename that changes only the case, `from` itself does not make `to` taken.
fn check_target_is_free(from: &NotePath, to: &NotePath) -> Result<()> {
    if is_note_name(from.as_str()) {
        to.check_is_note()?;
    }
    let changes_only_case =
        fold_name(from.as_str()) == fold_name(to.as_str()) && !files::has_exact_name(to.absolute());
    if to.exists() && !changes_only_case {
        return Err(Error::refused(format!("{to} already exists."), Hint::ChooseOtherDestination));
    }
    if let Some(file) = to.absolute().ancestors().skip(1).find(|ancestor| ancestor.is_file()) {
        let name = file.file_name().unwrap_or_default();
        return Err(Error::refused(
            format!("Not moved: {to} would be inside the file {}.", name.display()),
            Hint::ChooseOtherDestination,
        ));
    }
    Ok(())
}

/// Refuses `files` if two of them, or two of their folders, differ only in case or in the spaces around their names.
/// Such names match each other, so a move would merge the two.
fn check_names_differ(files: &[NotePath]) -> Result<()> {
    let mut spellings = HashMap::new();
    for file in files {
        let mut path = file.as_str();
        while !path.is_empty() {
            let key = (folder_of(path), fold_name(file_name(path).trim()));
            if let Some(other) = spellings.insert(key, path)
                && other != path
            {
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

/// Turns the `error` from rewriting the links in the note at `path` into the refusal of the whole move.
/// For a private note, neither the path nor the cause is revealed.
pub(super) fn relink_error(vault: &Vault, path: &NotePath, error: Error) -> Error {
    if vault.is_private(path.as_str()) {
        return Error::refused("Not moved, since a link to it could not follow.", "Ask the user to move it.");
    }
    Error {
        cause: format!("Not moved, since the links in {path} could not follow. {}", error.cause),
        ..error
    }
}
