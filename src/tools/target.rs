//! Finds the note that a call means, offers near names when there is none, and counts its use.

use super::Call;
use crate::error::{Error, Kind, Result};
use crate::text::{fold_name, lines, nearest};
use crate::trackers::Access;
use crate::vault::links::Names;
use crate::vault::{self, Address, NotePath, Project, Purpose, Section};

/// A note, and the heading that its path named after a `#`.
pub struct Target {
    pub path: NotePath,
    pub heading: Option<String>,
}

impl Call<'_> {
    /// The note at `address`, which need not exist. `Note#Heading` is split only if `Note` does.
    fn target(&self, address: Address) -> Result<Target> {
        let vault = self.vault()?;
        let whole = vault.locate(address, Purpose::Note);
        if !whole.as_ref().is_ok_and(NotePath::exists) {
            for (name, heading) in splits(address.path.unwrap_or_default()) {
                if let Some(path) = vault
                    .locate(Address { path: Some(name), ..address }, Purpose::Note)
                    .ok()
                    .filter(NotePath::is_file)
                {
                    return Ok(Target { path, heading });
                }
            }
        }
        Ok(Target { path: whole?, heading: None })
    }

    /// The note that a read means, which may also give a note's name, a `[[link]]` or a `#heading`.
    pub(super) fn target_to_read(&self, address: Address) -> Result<Target> {
        let link = address
            .path
            .and_then(|path| path.trim().trim_start_matches('!').strip_prefix("[[")?.strip_suffix("]]"));
        let path =
            link.map(|link| link.split('|').next().unwrap_or(link).trim_end_matches('\\')).or(address.path);
        let target = self.target(Address { path, ..address })?;
        let Some(path) = path.filter(|_| !target.path.is_file()) else { return Ok(target) };
        let snapshot = self.snapshot()?;
        let names = Names::of(snapshot.paths());
        let folder = address.project.map_or("", |project| &project.folder);
        for (name, heading) in std::iter::once((path, None)).chain(splits(path)) {
            let mut found = names.candidates(&format!("{folder}/"), name.trim());
            // A plain path with a project means that project; only a link may lead out of it.
            if link.is_none() || found.iter().any(|path| vault::is_under(path, folder)) {
                found.retain(|path| vault::is_under(path, folder));
            }
            match found.as_slice() {
                [] => {}
                [only] => return Ok(Target { path: self.vault()?.place(only)?, heading }),
                several => {
                    let listed = lines::shorten(&several.join(", "), 1500);
                    return Err(Error::refused(
                        format!("Ambiguous: {} notes are called '{name}'.", several.len()),
                        format!("Pass one of: {listed}"),
                    ));
                }
            }
        }
        Ok(target)
    }

    /// `path`, or if nothing was ever there, the deleted note that `address` would have found while it existed.
    pub(super) fn or_deleted(&self, path: NotePath, address: Address) -> Result<NotePath> {
        if path.exists() {
            return Ok(path);
        }
        let vault = self.vault()?;
        let mut deleted = self.view()?.open.displaced().paths();
        deleted
            .extend(vault.repo().and_then(|repo| repo.deleted_paths(self.deadline).ok()).unwrap_or_default());
        // Finding a place lists its folder, so only the names that match are asked about.
        let is_gone = |gone: &str| vault.place(gone).is_ok_and(|place| !place.exists());
        let section = Section::of_file(vault::file_name(path.as_str())).filter(|_| address.path.is_none());
        let typed = address.path.map(|typed| fold_name(typed.trim_end_matches(".md")) + ".md");
        let tests: [&dyn Fn(&str) -> bool; 5] = [
            &|gone| gone == path.as_str(),
            &|gone| fold_name(gone) == fold_name(path.as_str()),
            &|gone| {
                section.is_some()
                    && vault::folder_of(gone) == vault::folder_of(path.as_str())
                    && Section::of_file(vault::file_name(gone)) == section
            },
            &|gone| Some(fold_name(gone)) == typed,
            &|gone| address.project.is_none() && Some(fold_name(vault::file_name(gone))) == typed,
        ];
        tests
            .iter()
            .find_map(|is_meant| deleted.iter().find(|gone| is_meant(gone) && is_gone(gone)))
            .map_or(Ok(path.clone()), |gone| vault.place(gone))
    }

    /// Gives [`absent`]'s error its words, once no lock is held.
    pub(super) fn explain(&self, error: Error, path: &NotePath, otherwise: &str) -> Error {
        if error.kind == Kind::Missing && error.cause == absent().cause {
            self.not_found(path, otherwise)
        } else {
            error
        }
    }

    /// The error for a note that is not there. It may read the whole vault, so never ask under a lock.
    pub(super) fn not_found(&self, path: &NotePath, otherwise: &str) -> Error {
        let named = self.vault().and_then(|vault| vault.place(path.as_str().trim_end_matches(".md")));
        if let Some(folder) = named.ok().filter(NotePath::is_folder) {
            return Error::new(
                Kind::Missing,
                format!("Note '{path}' not found: '{folder}' is a folder."),
                "vault_list shows what is in it.",
            );
        }
        let near =
            self.snapshot().ok().filter(|_| Section::of_file(vault::file_name(path.as_str())).is_none()).map(
                |snapshot| {
                    let beside_first =
                        snapshot.paths_under(vault::folder_of(path.as_str())).chain(snapshot.paths());
                    let mut seen = std::collections::HashSet::new();
                    nearest(
                        vault::stem(path.as_str()),
                        beside_first.filter(|path| seen.insert(*path)),
                        |path| vault::stem(path),
                        4,
                    )
                    .join(", ")
                },
            );
        let near =
            near.filter(|near| !near.is_empty()).map_or(String::new(), |near| format!("Nearest: {near}. "));
        Error::new(Kind::Missing, format!("Note '{path}' not found."), format!("{near}{otherwise}"))
    }

    /// Counts a use of a note towards its project's briefing, and returns the project's name in the trackers.
    pub(super) fn touch(&self, project: Option<&Project>, path: &str, access: Access) -> Option<String> {
        let vault = self.vault().ok()?;
        let project = project
            .filter(|project| project.relative(path).is_some())
            .cloned()
            .or_else(|| vault.project_of(path))?;
        let relative = project.relative(path)?;
        let name = vault.tracker_names(&project).into_iter().next()?;
        self.workspace.trackers.relevance.touch(
            &name,
            Section::of_file(relative).map_or(relative, |section| section.name()),
            access,
        );
        let _ = self.project.set(project.slug);
        Some(name)
    }
}

/// Each way of reading `path` as a name and a heading; a name can hold a `#` too.
fn splits(path: &str) -> impl Iterator<Item = (&str, Option<String>)> {
    path.match_indices('#')
        .take(4)
        .filter(|(at, _)| *at > 0)
        .map(|(at, _)| (&path[..at], Some(path[at + 1..].to_owned()).filter(|heading| !heading.is_empty())))
}

/// The error for a missing note while the write lock is held, when near names cannot be looked for.
pub fn absent() -> Error {
    Error::new(Kind::Missing, "Note not found.", "")
}
