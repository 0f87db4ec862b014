//! From a call's `project`, `section` and `path` to one place.

use super::path_text::{file_name, has_extension, has_known_extension, is_note_name, is_under, join};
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
    /// Where a folder or an attachment is to go. It is placed as a new note is, and gets no `.md`.
    NewPlace,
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

    /// The new place of `from`. `to` reads like any path; given a folder, `from` goes into it under its own name.
    pub fn destination(&self, from: &NotePath, project: Option<&Project>, to: &str) -> Result<NotePath> {
        let to = if to.trim() == "/" { "./" } else { to.trim() };
        let is_folder = to.ends_with('/')
            || (!is_note_name(to)
                && self.locate_path(project, to, Purpose::Folder).is_ok_and(|place| place.is_folder()));
        let to = if is_folder {
            format!("{}/{}", to.trim_end_matches('/'), file_name(from.as_str()))
        } else {
            to.to_owned()
        };
        if from.is_folder() {
            return self.locate_path(project, &to, Purpose::NewPlace);
        }
        let (place, name) = if is_note_name(from.as_str()) {
            let name = if is_note_name(&to) { to.clone() } else { format!("{to}.md") };
            (self.locate_path(project, &to, Purpose::NewNote)?, name)
        } else {
            let name = with_extension_of(from, &to)?;
            (self.locate_path(project, &name, Purpose::NewPlace)?, name)
        };
        // Names match across case, so a change of case alone finds the file itself.
        Ok(if place == *from { from.respelt(file_name(&name)).unwrap_or(place) } else { place })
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
        let place = |path: &str| {
            if matches!(purpose, Purpose::Folder | Purpose::NewPlace) {
                self.place(path)
            } else {
                self.note_place(path)
            }
        };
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
        if matches!(purpose, Purpose::NewNote | Purpose::NewPlace) {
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

/// `to` as the new name of the attachment at `from`. Its extension tells programs what it holds, so that stays.
fn with_extension_of(from: &NotePath, to: &str) -> Result<String> {
    let extension = file_name(from.as_str()).rsplit_once('.').map(|(_, extension)| extension);
    match extension {
        Some(extension) if has_extension(to, extension) => Ok(to.to_owned()),
        _ if is_note_name(to) || has_known_extension(to) => Err(Error::refused(
            format!("Not moved: {from} would become another kind of file."),
            "Keep its extension.",
        )),
        Some(extension) => Ok(format!("{to}.{extension}")),
        None => Ok(to.to_owned()),
    }
}
