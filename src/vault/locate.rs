//! From a call's `project`, `section` and `path` to one place.

use super::path::{file_name, is_under, join};
use super::{NotePath, Project, Section, Vault};
use crate::error::{Error, Hint, Result};
use crate::text::fold_name;

/// How a call names a note.
#[derive(Clone, Copy, Debug, Default)]
pub struct Address<'a> {
    /// The project, if one was given.
    pub project: Option<&'a Project>,
    /// A section of it, used when there is no path.
    pub section: Option<&'a str>,
    /// A path from the project or from the root.
    pub path: Option<&'a str>,
}

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A note that may exist, inside the project or not.
    Note,
    /// A new note, which a namesake at the root must not draw out of its project.
    NewNote,
    /// A folder to list.
    Folder,
}

impl Vault {
    /// The place that `address` names. Nothing need exist there.
    pub fn locate(&self, address: Address, purpose: Purpose) -> Result<NotePath> {
        match (address.path, address.project, address.section) {
            (Some(path), project, _) if path.trim() == path => self.locate_path(project, path, purpose),
            // Spaces around a path are a slip, unless some name really has them.
            (Some(path), project, _) => match self.locate_path(project, path, purpose) {
                Ok(place) if place.exists() => Ok(place),
                _ => self.locate_path(project, path.trim(), purpose),
            },
            (None, Some(project), Some(section)) => self.section(project, Section::named(section)?),
            (None, Some(_), None) => Err(Error::refused("No note was named.", Hint::NameNoteInProject)),
            (None, None, _) => Err(Error::refused("No note was named.", Hint::NameNote)),
        }
    }

    /// The new place of `from`. `to` reads like any path; given a folder, the note keeps its name.
    pub fn destination(&self, from: &NotePath, project: Option<&Project>, to: &str) -> Result<NotePath> {
        let to = to.trim();
        let is_folder = to.ends_with('/')
            || (!super::is_note_name(to)
                && self.locate_path(project, to, Purpose::Folder).is_ok_and(|place| place.is_folder()));
        let to = if is_folder {
            format!("{}/{}", to.trim_end_matches('/'), file_name(from.as_str()))
        } else {
            to.to_owned()
        };
        let place = self.locate_path(project, &to, Purpose::NewNote)?;
        // Names match across case, so a change of case alone finds the note itself.
        let name = if super::is_note_name(&to) {
            file_name(&to).to_owned()
        } else {
            format!("{}.md", file_name(&to))
        };
        Ok(if place == *from { from.respelt(&name).unwrap_or(place) } else { place })
    }

    /// `path` with a project's label or slug at its start replaced by that project's
    /// folder, unless a real folder has that name.
    fn spelt_from_root(&self, project: Option<&Project>, path: &str) -> String {
        let Some((first, rest)) = path.split_once('/') else { return path.to_owned() };
        let is_real = |folder: &str| self.root.join(folder).join(first).exists();
        let scope = self.scopes.iter().find(|scope| {
            scope.name == first
                && self.root.join(&scope.folder).join(rest.split('/').next().unwrap_or(rest)).is_dir()
        });
        let own = project.filter(|project| project.slug == first).map(|project| &project.folder);
        let meant = own
            .or(scope.map(|scope| &scope.folder))
            .filter(|_| !is_real("") && !project.is_some_and(|project| is_real(&project.folder)));
        meant.map_or_else(|| path.to_owned(), |folder| join(folder, rest))
    }

    fn locate_path(&self, project: Option<&Project>, path: &str, purpose: Purpose) -> Result<NotePath> {
        let path = &self.spelt_from_root(project, path);
        let place =
            |path: &str| if purpose == Purpose::Folder { self.place(path) } else { self.note_place(path) };
        let is_absolute =
            path.starts_with(['/', '\\']) || path.starts_with("~/") || path.get(1..2) == Some(":");
        let Some(project) = project.filter(|_| !is_absolute) else { return place(path) };
        let from_root = fold_name(&path.replace('\\', "/"));
        let from_root = from_root.trim_start_matches("./");
        let starts_in = |folder: &str| is_under(&format!("{from_root}/"), &fold_name(folder));
        let is_printed =
            starts_in(&project.folder) || self.scopes.iter().any(|scope| starts_in(&scope.folder));
        let inside = place(&join(&project.folder, path));
        if is_printed {
            let printed = place(path)?;
            return Ok(inside.ok().filter(|inside| inside.exists() && !printed.exists()).unwrap_or(printed));
        }
        let inside = inside?;
        if inside.exists() || purpose == Purpose::NewNote {
            return Ok(inside);
        }
        Ok(place(path).ok().filter(NotePath::exists).unwrap_or(inside))
    }
}
