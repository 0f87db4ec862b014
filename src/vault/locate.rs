//! Resolves a call's `project`, `section` and `path` arguments to one path in the vault.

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
    /// A section of the project, used when there is no path.
    pub section: Option<&'a str>,
    /// A path relative to the project or to the vault's root.
    pub path: Option<&'a str>,
}

/// What the caller will do with a path, which decides how it is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A note that may exist, inside the project or not.
    Note,
    /// A new note, which belongs in the project even if a note at the root has its name.
    NewNote,
    /// A folder to list.
    Folder,
    /// The destination of a folder or an attachment. It resolves like a new note, but gets no `.md`.
    NewFolderOrAttachment,
}

impl Vault {
    /// Resolves `address` to a path, which need not exist. A given path takes precedence over a section, and may also
    /// be a daily note's name such as `daily:today`.
    pub fn locate(&self, address: Address, purpose: Purpose) -> Result<NotePath> {
        let Some(path) = address.path else {
            return match (address.project, address.section) {
                (Some(project), Some(section)) => self.section(project, Section::parse(section)?),
                (Some(_), None) => Err(Error::refused("No note was named.", Hint::NameNoteInProject)),
                (None, _) => Err(Error::refused("No note was named.", Hint::NameNote)),
            };
        };
        let trimmed = path.trim();
        if let Some(note) = self.periodic_note(trimmed)? {
            return Ok(note.path);
        }
        // Spaces around a path are a typo, unless an existing name really has them.
        if trimmed != path
            && let Ok(untrimmed) = self.locate_path(address.project, path, purpose)
            && untrimmed.exists()
        {
            return Ok(untrimmed);
        }
        self.locate_path(address.project, trimmed, purpose)
    }

    /// Resolves `to` as the destination of moving `from`. If `to` is a folder, `from` goes into it and keeps its name.
    pub fn destination(&self, from: &NotePath, project: Option<&Project>, to: &str) -> Result<NotePath> {
        // A lone `/` means the vault's root or the project's folder, not the root of the disk.
        let to = if to.trim() == "/" { "./" } else { to.trim() };
        let to_is_folder = to.ends_with('/')
            || (!is_note_name(to)
                && self.locate_path(project, to, Purpose::Folder).is_ok_and(|path| path.is_folder()));
        let to = if to_is_folder {
            format!("{}/{}", to.trim_end_matches('/'), file_name(from.as_str()))
        } else {
            to.to_owned()
        };
        if from.is_folder() {
            return self.locate_path(project, &to, Purpose::NewFolderOrAttachment);
        }
        let to_with_extension;
        let destination;
        if is_note_name(from.as_str()) {
            to_with_extension = if is_note_name(&to) { to.clone() } else { format!("{to}.md") };
            destination = self.locate_path(project, &to, Purpose::NewNote)?;
        } else {
            to_with_extension = with_extension_of(from, &to)?;
            destination = self.locate_path(project, &to_with_extension, Purpose::NewFolderOrAttachment)?;
        }
        // Paths resolve case-insensitively, so a rename that changes only the case resolves to `from` itself.
        if destination == *from
            && let Some(renamed) = from.with_equivalent_name(file_name(&to_with_extension))
        {
            return Ok(renamed);
        }
        Ok(destination)
    }

    /// Replaces a leading project slug or scope name in `path` with that project's or scope's folder. Returns `path`
    /// unchanged if its first component really exists at the root or in `project`.
    fn expand_project_prefix(&self, project: Option<&Project>, path: &str) -> String {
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
        let has_named_project =
            |scope: &&Scope| scope.name == first && self.has_folder(&join(&scope.folder, second));
        match self.scopes.iter().find(has_named_project) {
            Some(scope) => join(&scope.folder, rest),
            None => path.to_owned(),
        }
    }

    /// Resolves `path`. With a `project`, a relative path is read from the vault's root if it starts with the project's
    /// or a scope's folder, and otherwise from the project's folder. If nothing exists there but the other reading
    /// exists, that one wins, except that a new file never falls back from the project to the root.
    fn locate_path(&self, project: Option<&Project>, path: &str, purpose: Purpose) -> Result<NotePath> {
        let path = &self.expand_project_prefix(project, path);
        let resolve = |path: &str| match purpose {
            Purpose::Folder | Purpose::NewFolderOrAttachment => self.resolve_path(path),
            Purpose::Note | Purpose::NewNote => self.resolve_note_path(path),
        };
        let is_absolute =
            path.starts_with(['/', '\\']) || path.starts_with("~/") || path.get(1..2) == Some(":");
        let Some(project) = project else { return resolve(path) };
        if is_absolute {
            return resolve(path);
        }
        let from_root = || resolve(path);
        let from_project = || resolve(&join(&project.folder, path));
        if self.looks_root_relative(path, project) {
            return Ok(prefer_existing(from_root()?, from_project));
        }
        if matches!(purpose, Purpose::NewNote | Purpose::NewFolderOrAttachment) {
            return from_project();
        }
        Ok(prefer_existing(from_project()?, from_root))
    }

    /// Whether `path` starts with the project's folder or a scope's folder, as the paths in replies do.
    fn looks_root_relative(&self, path: &str, project: &Project) -> bool {
        let path = fold_name(&path.replace('\\', "/")) + "/";
        let starts_in = |folder: &str| is_under(path.trim_start_matches("./"), &fold_name(folder));
        starts_in(&project.folder) || self.scopes.iter().any(|scope| starts_in(&scope.folder))
    }
}

/// Returns `preferred`, unless it does not exist and `fallback` resolves to a path that does.
fn prefer_existing(preferred: NotePath, fallback: impl FnOnce() -> Result<NotePath>) -> NotePath {
    if !preferred.exists()
        && let Ok(fallback) = fallback()
        && fallback.exists()
    {
        return fallback;
    }
    preferred
}

/// Returns `to` with the extension of the attachment `from`, which tells programs what the file holds. Fails if `to`
/// has the extension of another known kind of file.
fn with_extension_of(from: &NotePath, to: &str) -> Result<String> {
    let extension = file_name(from.as_str()).rsplit_once('.').map(|(_, extension)| extension);
    if extension.is_some_and(|extension| has_extension(to, extension)) {
        return Ok(to.to_owned());
    }
    if is_note_name(to) || has_known_extension(to) {
        return Err(Error::refused(
            format!("Not moved: {from} would become another kind of file."),
            "Keep its extension.",
        ));
    }
    match extension {
        Some(extension) => Ok(format!("{to}.{extension}")),
        None => Ok(to.to_owned()),
    }
}
