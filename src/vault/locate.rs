//! From a call's `project`, `section` and `path` to one place.

use super::path::{file_name, is_under, join};
use super::{NotePath, Project, Section, Vault};
use crate::config::Scope;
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
    /// A new note, which belongs in the project even if a note at the root has its name.
    NewNote,
    /// A folder to list.
    Folder,
}

impl Vault {
    /// The place that `address` names. Nothing need exist there.
    pub fn locate(&self, address: Address, purpose: Purpose) -> Result<NotePath> {
        match (address.path, address.project, address.section) {
            (Some(path), ..) if let Some(daily) = self.daily_note(path.trim())? => Ok(daily.path),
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
        let exists = |folder: &str, name: &str| {
            self.root.join(folder).join(name).exists() && !self.is_private(&join(folder, name))
        };
        if exists("", first) || project.is_some_and(|project| exists(&project.folder, first)) {
            return path.to_owned();
        }
        if let Some(project) = project
            && project.slug == first
        {
            return join(&project.folder, rest);
        }
        let second = rest.split('/').next().unwrap_or(rest);
        let is_meant = |scope: &&Scope| scope.name == first && self.has_folder(&join(&scope.folder, second));
        match self.scopes.iter().find(is_meant) {
            Some(scope) => join(&scope.folder, rest),
            None => path.to_owned(),
        }
    }

    /// With a project, a path can count from that project or from the root. The likelier reading wins unless
    /// only the other one exists.
    fn locate_path(&self, project: Option<&Project>, path: &str, purpose: Purpose) -> Result<NotePath> {
        let path = &self.spelt_from_root(project, path);
        let place =
            |path: &str| if purpose == Purpose::Folder { self.place(path) } else { self.note_place(path) };
        let is_absolute =
            path.starts_with(['/', '\\']) || path.starts_with("~/") || path.get(1..2) == Some(":");
        let project = match project {
            Some(project) if !is_absolute => project,
            _ => return place(path),
        };
        let (from_root, from_project) = (|| place(path), || place(&join(&project.folder, path)));
        if self.looks_whole(path, project) {
            let likelier = from_root()?;
            return Ok(if_only_it_exists(from_project, &likelier).unwrap_or(likelier));
        }
        let likelier = from_project()?;
        if purpose == Purpose::NewNote {
            return Ok(likelier);
        }
        Ok(if_only_it_exists(from_root, &likelier).unwrap_or(likelier))
    }

    /// Whether `path` starts with the project's folder or a scope's, as the paths in replies do.
    fn looks_whole(&self, path: &str, project: &Project) -> bool {
        let path = fold_name(&path.replace('\\', "/")) + "/";
        let starts_in = |folder: &str| is_under(path.trim_start_matches("./"), &fold_name(folder));
        starts_in(&project.folder) || self.scopes.iter().any(|scope| starts_in(&scope.folder))
    }
}

/// The `other` place, if something is there and nothing is at the `likelier` one.
fn if_only_it_exists(other: impl FnOnce() -> Result<NotePath>, likelier: &NotePath) -> Option<NotePath> {
    if likelier.exists() { None } else { other().ok().filter(NotePath::exists) }
}
