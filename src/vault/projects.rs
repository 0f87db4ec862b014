//! Scopes, the projects in them, and a project's sections.

use std::fs;

use super::ignored::is_invisible;
use super::path_text::{file_name, folder_of, is_under, join};
use super::{NotePath, Vault};
use crate::config::Scope;
use crate::error::{Error, ErrorKind, Hint, KnownProjects, Result};
use crate::text::{fold_name, lines, nearest};

/// The folder of a project that imports go to.
pub const IMPORTED_FOLDER: &str = "imported";

/// Projects are looked for in so many levels of folders.
pub(super) const LEVELS: usize = 3;

const META: &str = "_meta";

/// A folder that holds one project's notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// From the vault's root.
    pub folder: String,
    /// Its path inside its scope.
    pub slug: String,
    /// The name of its scope, if it is in one.
    pub scope: Option<String>,
}

/// The notes that every project may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// What the project is.
    Context,
    /// Where it is going.
    Roadmap,
    /// What is to do.
    Tasks,
    /// Where each session left the work.
    Handoff,
    /// What was learnt.
    Lessons,
}

impl Section {
    /// In the order in which they are listed.
    pub const ALL: [Self; 5] = [Self::Context, Self::Roadmap, Self::Tasks, Self::Handoff, Self::Lessons];

    /// What callers call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Roadmap => "roadmap",
            Self::Tasks => "tasks",
            Self::Handoff => "handoff",
            Self::Lessons => "lessons",
        }
    }

    /// The file that holds it unless `<name>.md` exists.
    pub fn numbered_file(self) -> &'static str {
        match self {
            Self::Context => "00-context.md",
            Self::Roadmap => "10-roadmap.md",
            Self::Tasks => "11-tasks.md",
            Self::Handoff => "12-handoff.md",
            Self::Lessons => "90-lessons.md",
        }
    }

    /// The files that can hold it.
    pub(super) fn file_names(self) -> [String; 2] {
        [format!("{}.md", self.name()), self.numbered_file().to_owned()]
    }

    /// The section that a caller means.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|section| section.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::refused(format!("Unknown section '{}'.", lines::shorten(name, 80)), Hint::ChooseSection)
        })
    }

    /// The section that a file of this name would be.
    pub fn of_file(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL.into_iter().find(|section| {
            name == section.numbered_file() || name.strip_suffix(".md") == Some(section.name())
        })
    }
}

/// Whether the note at `path` is a project's note of lessons.
pub fn holds_lessons(path: &str) -> bool {
    Section::of_file(file_name(path)) == Some(Section::Lessons)
}

impl Project {
    /// `scope/slug`, which names it without doubt.
    pub fn label(&self) -> String {
        match &self.scope {
            Some(scope) if self.slug != META => format!("{scope}/{}", self.slug),
            _ => self.slug.clone(),
        }
    }

    /// `path` from the project's folder, if it is inside.
    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.folder)?.strip_prefix('/')
    }
}

impl Vault {
    /// The project that `name` means.
    pub fn project(&self, name: &str) -> Result<Project> {
        match self.known_project(name) {
            // Before the vault had a scope folder, every top-level folder was a project, and its name still means it.
            Err(error) if error.kind == ErrorKind::Missing => {
                let folders = self.unscoped_folders("");
                let named = folders.iter().find(|folder| loose_name(folder) == loose_name(name.trim()));
                named.map(|folder| self.project_at(folder)).ok_or(error)
            }
            found => found,
        }
    }

    /// The same among the folders that are in a scope or have a project's notes.
    fn known_project(&self, name: &str) -> Result<Project> {
        let name = name.trim().trim_end_matches('/');
        let (bases, slug) = self.bases_for(name)?;
        let is_path = slug.contains(['/', '\\', '\0']) || slug.is_empty() || slug.starts_with('.');
        if is_path {
            for folder in bases.iter().map(|base| join(base, slug)).chain([name.to_owned()]) {
                if let Some(project) = self.project_in(&folder)? {
                    return Ok(project);
                }
            }
            return Err(not_found(name, slug, &self.projects()));
        }
        // Each scope is searched level by level for a folder of that name. Failing that, a loose match will do.
        let mut passed = Vec::new();
        for base in &bases {
            // Most projects sit directly in their scope, and are found without listing anything.
            if self.has_folder(&join(base, slug)) {
                return self.project_in(&join(base, slug))?.ok_or_else(|| not_found(name, slug, &[]));
            }
            let mut level = vec![base.clone()];
            while !level.is_empty() {
                level = level.iter().flat_map(|folder| self.subfolders(folder)).collect();
                if let Some(folder) = level.iter().find(|folder| file_name(folder) == slug) {
                    return Ok(self.project_at(folder));
                }
                passed.extend(level.iter().map(|folder| self.project_at(folder)));
            }
        }
        if slug == name {
            let unscoped = self.unscoped_projects();
            if let Some(project) = unscoped.iter().find(|project| file_name(&project.folder) == slug) {
                return Ok(project.clone());
            }
            passed.extend(unscoped);
        }
        passed.sort_by(|a, b| a.folder.cmp(&b.folder));
        passed.dedup();
        let mut alike: Vec<_> = passed
            .iter()
            .filter(|project| loose_name(file_name(&project.folder)) == loose_name(slug))
            .collect();
        if alike.iter().any(|project| !project.slug.contains('/')) {
            alike.retain(|project| !project.slug.contains('/'));
        }
        match alike.as_slice() {
            [only] => Ok((*only).clone()),
            _ => Err(not_found(name, slug, &passed)),
        }
    }

    /// The project in `folder`, if that exists and is not the root.
    fn project_in(&self, folder: &str) -> Result<Option<Project>> {
        let place = self.place(folder)?;
        Ok((place.is_folder() && !place.as_str().is_empty()).then(|| self.project_at(place.as_str())))
    }

    /// The project that `name` means, or where a new one of that name goes.
    pub fn project_or_new(&self, name: &str) -> Result<Project> {
        let name = name.trim().trim_end_matches('/');
        let missing = match self.known_project(name) {
            Err(error) if error.kind == ErrorKind::Missing => error,
            found => return found,
        };
        let (bases, slug) = self.bases_for(name)?;
        // The scope of `_meta` gets a new project only when it is named.
        let is_meta = |base: &&String| self.scope_of(base).is_some_and(|scope| scope.name == "meta");
        let place = match bases.iter().find(|base| !is_meta(base)).or(bases.first()) {
            Some(base) if self.scope_of(slug).is_none() => self.place(&join(base, slug))?,
            _ => self.place(slug)?,
        };
        if place.as_str().is_empty() || slug.contains("..") {
            return Err(missing);
        }
        Ok(self.project_at(place.as_str()))
    }

    /// The folders directly in each scope, in the scopes' order, and then the projects outside them.
    pub fn projects(&self) -> Vec<Project> {
        let mut folders = Vec::new();
        for base in self.bases() {
            folders.extend(if base.is_empty() { self.unscoped_folders("") } else { self.subfolders(&base) });
        }
        folders.iter().map(|folder| self.project_at(folder)).chain(self.unscoped_projects()).collect()
    }

    /// In a vault with scope folders, the other folders that have a project's notes. They were made while it had none.
    fn unscoped_projects(&self) -> Vec<Project> {
        let mut projects = Vec::new();
        let mut level = if self.is_flat() { Vec::new() } else { vec![String::new()] };
        for _ in 0..LEVELS {
            level = level.iter().flat_map(|folder| self.unscoped_folders(folder)).collect();
            // An imported `tasks.md` is no section.
            level.retain(|folder| file_name(folder) != IMPORTED_FOLDER);
            let own = level.iter().filter(|folder| self.has_project_notes(folder));
            projects.extend(own.map(|folder| self.project_at(folder)));
        }
        projects
    }

    /// The folders directly in `folder` that belong to no scope.
    fn unscoped_folders(&self, folder: &str) -> Vec<String> {
        let mut folders = self.subfolders(folder);
        folders.retain(|folder| self.scope_of(folder).is_none());
        folders
    }

    /// Whether `folder` has a section or a main note.
    pub(super) fn has_project_notes(&self, folder: &str) -> bool {
        let mut names = Section::ALL.into_iter().flat_map(Section::file_names);
        names.any(|name| self.root.join(folder).join(name).is_file()) || self.main_note(folder).is_some()
    }

    /// The note in `folder` that has the folder's name, as Obsidian's folder notes do.
    pub fn main_note(&self, folder: &str) -> Option<NotePath> {
        let name = format!("{}.md", file_name(folder));
        self.place(&join(folder, &name))
            .ok()
            .filter(|note| note.is_file() && Section::of_file(&name).is_none())
    }

    /// The meta scope as a project, if it exists.
    pub fn meta_project(&self) -> Option<Project> {
        self.scope("meta")
            .ok()
            .filter(|scope| self.has_folder(&scope.folder))
            .map(|scope| self.project_at(&scope.folder))
    }

    /// The project that a note belongs to when the caller named none.
    pub fn project_of(&self, path: &str) -> Option<Project> {
        let Some(base) = self.bases().into_iter().filter(|base| is_under(path, base)).max_by_key(String::len)
        else {
            let above = path.match_indices('/').take(LEVELS).map(|(end, _)| &path[..end]);
            return above
                .filter(|folder| self.has_project_notes(folder))
                .last()
                .map(|folder| self.project_at(folder));
        };
        match path[base.len()..].trim_start_matches('/').split_once('/') {
            Some((slug, _)) => Some(self.project_at(&join(&base, slug))),
            None => self.meta_project().filter(|meta| meta.folder == base),
        }
    }

    /// The names that trackers may know a project by. New rows go under the first.
    pub fn tracker_names(&self, project: &Project) -> Vec<String> {
        let Some(scope) = &project.scope else { return vec![project.slug.clone()] };
        let mut earlier_scopes = self.scopes.iter().take_while(|earlier| earlier.name != *scope);
        let mut names = Vec::new();
        // A bare name means the project in the first scope that has one.
        if !earlier_scopes.any(|earlier| self.has_folder(&join(&earlier.folder, &project.slug))) {
            names.extend([project.slug.clone(), file_name(&project.slug).to_owned()]);
        }
        names.extend([format!("{scope}:{}", project.slug), project.label()]);
        names
    }

    /// The note that holds a section, which may not exist yet. Without a context, a project's main note serves as that.
    pub fn section(&self, project: &Project, section: Section) -> Result<NotePath> {
        if let Ok(plain) = self.place(&format!("{}/{}.md", project.folder, section.name()))
            && plain.is_file()
        {
            return Ok(plain);
        }
        let numbered = self.place(&join(&project.folder, section.numbered_file()))?;
        let is_wanting = section == Section::Context && !numbered.is_file();
        Ok(is_wanting.then(|| self.main_note(&project.folder)).flatten().unwrap_or(numbered))
    }

    /// The paths of the project's numbered notes that a note with the section's plain name wins over.
    pub fn shadowed_notes(&self, project: &Project) -> Vec<String> {
        let is_there = |path: &String| self.root.join(path).is_file() && !self.is_private(path);
        let pairs = Section::ALL.map(|section| section.file_names().map(|name| join(&project.folder, &name)));
        pairs.into_iter().filter(|pair| pair.iter().all(is_there)).map(|[_, numbered]| numbered).collect()
    }

    /// The existing note that holds the section which a note at `path` would hold too.
    pub fn other_section_note(&self, path: &NotePath) -> Option<NotePath> {
        let (folder, section) = (folder_of(path.as_str()), Section::of_file(file_name(path.as_str()))?);
        let mut places =
            section.file_names().into_iter().filter_map(|name| self.place(&join(folder, &name)).ok());
        let main_note = || self.main_note(folder).filter(|_| section == Section::Context);
        places.find(|other| other.is_file() && other != path).or_else(main_note)
    }

    /// The scope called `name`, or whose folder that is.
    pub fn scope(&self, name: &str) -> Result<&Scope> {
        self.scopes
            .iter()
            .find(|scope| scope.name.eq_ignore_ascii_case(name) || scope.folder == name)
            .ok_or_else(|| {
                let names: Vec<_> = self.scopes.iter().map(|scope| scope.name.as_str()).collect();
                Error::refused(
                    format!("Unknown scope '{}'.", lines::shorten(name, 80)),
                    format!("Scopes: {}.", names.join(", ")),
                )
            })
    }

    /// The innermost scope that `path` is in.
    pub fn scope_of(&self, path: &str) -> Option<&Scope> {
        self.scopes
            .iter()
            .filter(|scope| is_under(path, &scope.folder) || path == scope.folder)
            .max_by_key(|scope| scope.folder.len())
    }

    /// The scope folders that exist, after the root if the vault is flat.
    fn bases(&self) -> Vec<String> {
        let folders =
            self.scopes.iter().map(|scope| scope.folder.clone()).filter(|folder| self.has_folder(folder));
        self.is_flat().then(String::new).into_iter().chain(folders).collect()
    }

    /// Whether the vault has no scope folder for projects. That of `_meta` does not count, since any vault can have rules.
    pub(super) fn is_flat(&self) -> bool {
        !self.scopes.iter().any(|scope| scope.name != "meta" && self.has_folder(&scope.folder))
    }

    /// Where to look for the project `name`, and its slug.
    fn bases_for<'a>(&self, name: &'a str) -> Result<(Vec<String>, &'a str)> {
        let (scope, slug) = match (name.split_once(':'), name.split_once('/')) {
            _ if name == META => (self.scope("meta")?, ""),
            (Some((scope, slug)), _) => (self.scope(scope.trim())?, slug.trim()),
            (None, Some((first, slug))) if let Ok(scope) = self.scope(first) => (scope, slug),
            _ => return Ok((self.bases(), name)),
        };
        Ok((vec![scope.folder.clone()], slug))
    }

    /// The project whose folder this is.
    pub fn project_at(&self, folder: &str) -> Project {
        let scope = self.scope_of(folder);
        let slug = match scope.map(|scope| (scope, folder[scope.folder.len()..].trim_start_matches('/'))) {
            Some((scope, "")) if scope.name == "meta" => META,
            Some((_, slug)) => slug,
            None => folder,
        };
        Project {
            folder: folder.to_owned(),
            slug: slug.to_owned(),
            scope: scope.map(|scope| scope.name.clone()),
        }
    }

    /// The folders directly in `folder`, in order.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        let mut folders = Vec::new();
        if !self.place(folder).is_ok_and(|place| place.is_folder()) {
            return folders;
        }
        for entry in fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Some(name) = entry.file_name().to_str()
                && !is_invisible(name)
                && !self.is_private(&join(folder, name))
            {
                folders.push(join(folder, name));
            }
        }
        folders.sort();
        folders
    }
}

/// What is left of a project's name without its case and separators.
pub fn loose_name(name: &str) -> String {
    fold_name(name).replace(['-', '_', ' '], "")
}

fn not_found(name: &str, slug: &str, known: &[Project]) -> Error {
    let near = nearest(file_name(slug), known.iter(), |project| file_name(&project.folder), 5);
    let top: Vec<_> = known.iter().filter(|project| !project.slug.contains('/')).collect();
    let offer = if !near.is_empty() {
        KnownProjects::Nearest(near.into_iter().map(Project::label).collect())
    } else if (1..=12).contains(&top.len()) {
        KnownProjects::All(top.into_iter().map(Project::label).collect())
    } else {
        KnownProjects::Unlisted
    };
    Error::new(
        ErrorKind::Missing,
        format!("Project '{}' not found.", lines::shorten(name, 80)),
        Hint::ChooseProject(offer),
    )
}
