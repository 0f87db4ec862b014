//! Finds scopes and the projects in them.

use super::Vault;
use super::ignored::is_invisible;
use super::path_text::{file_name, is_under, join};
use crate::config::Scope;
use crate::error::{Error, ErrorKind, Hint, KnownProjects, Result};
use crate::text::{fold_name, lines, nearest};

/// The folder of a project that imports go to.
pub const IMPORTED_FOLDER: &str = "imported";

/// How many levels of folders are searched for projects.
pub(super) const MAX_PROJECT_DEPTH: usize = 3;
/// How many similarly named projects an error suggests.
const MAX_SUGGESTED_PROJECTS: usize = 5;
/// Without a similar name, an error lists all projects if there are at most this many.
const MAX_LISTED_PROJECTS: usize = 12;

/// The slug of the project that is the meta scope's own folder.
pub const META_SLUG: &str = "_meta";

/// A folder that holds one project's notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The project's folder, relative to the vault's root.
    pub folder: String,
    /// The project's path inside its scope.
    pub slug: String,
    /// The name of the project's scope, if it is in one.
    pub scope: Option<String>,
}

impl Project {
    /// Whether this is `_meta`, whose notes apply to every project.
    pub fn is_meta(&self) -> bool {
        self.slug == META_SLUG
    }

    /// The project's unambiguous name: `scope/slug`, or only the slug for `_meta` and for a project in no scope.
    pub fn label(&self) -> String {
        match &self.scope {
            Some(scope) if self.slug != META_SLUG => format!("{scope}/{}", self.slug),
            _ => self.slug.clone(),
        }
    }

    /// `path` relative to the project's folder, or `None` if it lies outside.
    pub fn relative_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.folder)?.strip_prefix('/')
    }
}

impl Vault {
    /// Finds the existing project called `name`, falling back to a top-level folder of that name.
    pub fn project(&self, name: &str) -> Result<Project> {
        let not_found = match self.find_project(name) {
            Err(error) if error.kind == ErrorKind::Missing => error,
            result => return result,
        };
        // Until a vault has a scope folder, every top-level folder is a project, and those names must keep working.
        let folders = self.unscoped_folders("");
        match folders.iter().find(|folder| loose_name(folder) == loose_name(name.trim())) {
            Some(folder) => Ok(self.project_at(folder)),
            None => Err(not_found),
        }
    }

    /// Finds the project called `name` among the folders that are in a scope or have project notes.
    fn find_project(&self, name: &str) -> Result<Project> {
        let name = name.trim().trim_end_matches('/');
        let (bases, slug) = self.parse_project_name(name)?;
        // A slug that cannot be a plain folder name is resolved as a path, which also rejects the invalid ones.
        let is_path = slug.contains(['/', '\\', '\0']) || slug.is_empty() || slug.starts_with('.');
        if is_path {
            self.find_project_by_path(name, &bases, slug)
        } else {
            self.find_project_by_folder_name(name, &bases, slug)
        }
    }

    /// Finds the project at the path `slug` under one of `bases`, or else at the path `name` under the root.
    fn find_project_by_path(&self, name: &str, bases: &[String], slug: &str) -> Result<Project> {
        for folder in bases.iter().map(|base| join(base, slug)).chain([name.to_owned()]) {
            if let Some(project) = self.existing_project_at(&folder)? {
                return Ok(project);
            }
        }
        Err(not_found_error(name, slug, &self.projects()))
    }

    /// Searches each of `bases` breadth-first for a folder called `slug`. If `name`, the project as the caller gave it,
    /// has no scope, the unscoped projects are searched next. Without an exact match, a unique match that ignores case
    /// and separators is accepted.
    fn find_project_by_folder_name(&self, name: &str, bases: &[String], slug: &str) -> Result<Project> {
        let mut candidates = Vec::new();
        for base in bases {
            // Most projects sit directly in their scope, and are found without listing anything.
            let direct_child = join(base, slug);
            if self.has_folder(&direct_child) {
                return self
                    .existing_project_at(&direct_child)?
                    .ok_or_else(|| not_found_error(name, slug, &[]));
            }
            let mut level = vec![base.clone()];
            while !level.is_empty() {
                level = level.iter().flat_map(|folder| self.subfolders(folder)).collect();
                if let Some(folder) = level.iter().find(|folder| file_name(folder) == slug) {
                    return Ok(self.project_at(folder));
                }
                candidates.extend(level.iter().map(|folder| self.project_at(folder)));
            }
        }
        let has_scope_prefix = slug != name;
        if !has_scope_prefix {
            let unscoped = self.unscoped_projects();
            if let Some(project) = unscoped.iter().find(|project| file_name(&project.folder) == slug) {
                return Ok(project.clone());
            }
            candidates.extend(unscoped);
        }
        candidates.sort_by(|a, b| a.folder.cmp(&b.folder));
        candidates.dedup();
        unique_loose_match(&candidates, slug).ok_or_else(|| not_found_error(name, slug, &candidates))
    }

    /// The project in `folder`, or `None` if that folder does not exist or is the root.
    fn existing_project_at(&self, folder: &str) -> Result<Option<Project>> {
        let path = self.resolve_path(folder)?;
        if !path.is_folder() || path.as_str().is_empty() {
            return Ok(None);
        }
        Ok(Some(self.project_at(path.as_str())))
    }

    /// Finds the project called `name`, or else returns where a new project of that name belongs. Creates nothing.
    pub fn project_or_new(&self, name: &str) -> Result<Project> {
        let name = name.trim().trim_end_matches('/');
        let not_found = match self.find_project(name) {
            Err(error) if error.kind == ErrorKind::Missing => error,
            result => return result,
        };
        let (bases, slug) = self.parse_project_name(name)?;
        // The meta scope gets a new project only when the caller names that scope.
        let is_meta = |base: &str| self.scope_of(base).is_some_and(|scope| scope.name == "meta");
        let base = bases.iter().find(|base| !is_meta(base)).or(bases.first());
        // A slug that already starts with a scope's folder is a path from the root.
        let folder = match base {
            Some(base) if self.scope_of(slug).is_none() => self.resolve_path(&join(base, slug))?,
            _ => self.resolve_path(slug)?,
        };
        if folder.as_str().is_empty() || slug.contains("..") {
            return Err(not_found);
        }
        Ok(self.project_at(folder.as_str()))
    }

    /// Lists the projects: the folders directly in each scope, in the scopes' order, and then the unscoped projects.
    pub fn projects(&self) -> Vec<Project> {
        let mut folders = Vec::new();
        for base in self.base_folders() {
            folders.extend(if base.is_empty() { self.unscoped_folders("") } else { self.subfolders(&base) });
        }
        folders.iter().map(|folder| self.project_at(folder)).chain(self.unscoped_projects()).collect()
    }

    /// The folders outside every scope that have project notes, as left from before the vault had scope folders.
    /// Empty for a flat vault, whose top-level folders are all projects anyway.
    fn unscoped_projects(&self) -> Vec<Project> {
        if self.is_flat() {
            return Vec::new();
        }
        let mut projects = Vec::new();
        let mut level = vec![String::new()];
        for _ in 0..MAX_PROJECT_DEPTH {
            level = level.iter().flat_map(|folder| self.unscoped_folders(folder)).collect();
            // An imported `tasks.md` is not a section, and must not make its folder a project.
            level.retain(|folder| file_name(folder) != IMPORTED_FOLDER);
            let project_folders = level.iter().filter(|folder| self.has_project_notes(folder));
            projects.extend(project_folders.map(|folder| self.project_at(folder)));
        }
        projects
    }

    /// The folders directly in `folder` that belong to no scope.
    fn unscoped_folders(&self, folder: &str) -> Vec<String> {
        let mut folders = self.subfolders(folder);
        folders.retain(|folder| self.scope_of(folder).is_none());
        folders
    }

    /// The project that the name `_meta` stands for: the meta scope's folder, or a top-level folder of that very name.
    /// If both exist, the first that has project notes is taken. `None` if neither exists.
    pub fn meta_project(&self) -> Option<Project> {
        let scope = self.scope("meta").ok()?;
        let mut folders = vec![scope.folder.as_str(), META_SLUG];
        folders.retain(|folder| self.has_folder(folder));
        if folders.len() > 1 {
            folders.sort_by_key(|folder| !self.has_project_notes(folder));
        }
        Some(self.project_at(folders.first()?))
    }

    /// The project that the note at `path` belongs to, for a caller that named none.
    pub fn project_of(&self, path: &str) -> Option<Project> {
        let innermost_base =
            self.base_folders().into_iter().filter(|base| is_under(path, base)).max_by_key(String::len);
        let Some(base) = innermost_base else { return self.unscoped_project_of(path) };
        let path_in_base = path[base.len()..].trim_start_matches('/');
        match path_in_base.split_once('/') {
            Some((slug, _)) => Some(self.project_at(&join(&base, slug))),
            // A note directly in a scope's folder has a project only in the meta scope.
            None => self.meta_project().filter(|meta| meta.folder == base),
        }
    }

    /// The innermost folder above `path` that has project notes, within the depth at which projects are looked for.
    fn unscoped_project_of(&self, path: &str) -> Option<Project> {
        let ancestors = path.match_indices('/').take(MAX_PROJECT_DEPTH).map(|(end, _)| &path[..end]);
        let folder = ancestors.filter(|folder| self.has_project_notes(folder)).last()?;
        Some(self.project_at(folder))
    }

    /// The names under which the usage statistics may have rows for `project`. New rows use the first name.
    pub fn tracker_names(&self, project: &Project) -> Vec<String> {
        let Some(scope) = &project.scope else { return vec![project.slug.clone()] };
        // A bare slug means the project in the first scope that has a folder of that name.
        let mut earlier_scopes = self.scopes.iter().take_while(|earlier| earlier.name != *scope);
        let is_slug_taken =
            earlier_scopes.any(|earlier| self.has_folder(&join(&earlier.folder, &project.slug)));
        let mut names = Vec::new();
        if !is_slug_taken {
            names.extend([project.slug.clone(), file_name(&project.slug).to_owned()]);
        }
        names.extend([format!("{scope}:{}", project.slug), project.label()]);
        names
    }

    /// The scope whose name or folder is `name`. The error lists all scopes.
    pub fn scope(&self, name: &str) -> Result<&Scope> {
        let is_named = |scope: &&Scope| scope.name.eq_ignore_ascii_case(name) || scope.folder == name;
        if let Some(scope) = self.scopes.iter().find(is_named) {
            return Ok(scope);
        }
        let names: Vec<_> = self.scopes.iter().map(|scope| scope.name.as_str()).collect();
        Err(Error::refused(
            format!("Unknown scope '{}'.", lines::shorten(name, 80)),
            format!("Scopes: {}.", names.join(", ")),
        ))
    }

    /// The innermost scope that `path` is in.
    pub fn scope_of(&self, path: &str) -> Option<&Scope> {
        self.scopes
            .iter()
            .filter(|scope| is_under(path, &scope.folder) || path == scope.folder)
            .max_by_key(|scope| scope.folder.len())
    }

    /// The folders whose subfolders are projects: the root if the vault is flat, then each scope folder that exists.
    fn base_folders(&self) -> Vec<String> {
        let mut bases = Vec::new();
        if self.is_flat() {
            bases.push(String::new());
        }
        for scope in &self.scopes {
            if self.has_folder(&scope.folder) {
                bases.push(scope.folder.clone());
            }
        }
        bases
    }

    /// Whether the vault has no scope folder for projects, so that its top-level folders are the projects. The meta
    /// scope does not count, since its folder holds notes that apply to all projects.
    pub(super) fn is_flat(&self) -> bool {
        !self.scopes.iter().any(|scope| scope.name != "meta" && self.has_folder(&scope.folder))
    }

    /// Splits a project's `name` into the folders to search and the slug to search for. `scope:slug`, `scope/slug` and
    /// `_meta` select one folder; any other name is a slug to search for in all base folders.
    fn parse_project_name<'a>(&self, name: &'a str) -> Result<(Vec<String>, &'a str)> {
        if name == META_SLUG {
            let scope_folder = &self.scope("meta")?.folder;
            let folder = self.meta_project().map_or_else(|| scope_folder.clone(), |meta| meta.folder);
            return Ok((vec![folder], ""));
        }
        let (scope, slug) = if let Some((scope_name, slug)) = name.split_once(':') {
            (self.scope(scope_name.trim())?, slug.trim())
        } else if let Some((scope_name, slug)) = name.split_once('/')
            && let Ok(scope) = self.scope(scope_name)
        {
            (scope, slug)
        } else {
            return Ok((self.base_folders(), name));
        };
        Ok((vec![scope.folder.clone()], slug))
    }

    /// Describes `folder` as a project, without checking that it exists.
    pub fn project_at(&self, folder: &str) -> Project {
        let scope = self.scope_of(folder);
        let slug = match scope {
            Some(scope) => {
                let path_in_scope = folder[scope.folder.len()..].trim_start_matches('/');
                if path_in_scope.is_empty() && scope.name == "meta" { META_SLUG } else { path_in_scope }
            }
            None => folder,
        };
        Project {
            folder: folder.to_owned(),
            slug: slug.to_owned(),
            scope: scope.map(|scope| scope.name.clone()),
        }
    }

    /// The sorted paths of the folders directly in `folder`, without private and invisible ones.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        if !self.resolve_path(folder).is_ok_and(|path| path.is_folder()) {
            return Vec::new();
        }
        self.subfolders_of_listed(folder)
    }

    /// Like [`Self::subfolders`], for a `folder` that came from that method and so need not be checked again.
    pub(super) fn subfolders_of_listed(&self, folder: &str) -> Vec<String> {
        let Some(listing) = self.folder_listings.listing(&self.root.join(folder)) else { return Vec::new() };
        let visible_names = listing.folder_names().filter(|name| !is_invisible(name));
        let mut folders: Vec<_> = visible_names.map(|name| join(folder, name)).collect();
        folders.retain(|folder| !self.is_private(folder));
        folders.sort();
        folders
    }
}

/// A project's `name` folded and without separators, for loose comparison.
pub fn loose_name(name: &str) -> String {
    fold_name(name).replace(['-', '_', ' '], "")
}

/// The only one of `candidates` whose folder name loosely matches `slug`. Top-level projects win over nested ones.
fn unique_loose_match(candidates: &[Project], slug: &str) -> Option<Project> {
    let mut matches: Vec<_> = candidates
        .iter()
        .filter(|project| loose_name(file_name(&project.folder)) == loose_name(slug))
        .collect();
    if matches.iter().any(|project| !project.slug.contains('/')) {
        matches.retain(|project| !project.slug.contains('/'));
    }
    match matches[..] {
        [only] => Some(only.clone()),
        _ => None,
    }
}

/// The error for the unknown project `name`. It suggests the `known` projects that are most like `slug`, or else all
/// top-level projects if they are few.
fn not_found_error(name: &str, slug: &str, known: &[Project]) -> Error {
    let similar =
        nearest(file_name(slug), known.iter(), |project| file_name(&project.folder), MAX_SUGGESTED_PROJECTS);
    let top_level: Vec<_> = known.iter().filter(|project| !project.slug.contains('/')).collect();
    let suggestions = if !similar.is_empty() {
        KnownProjects::Nearest(similar.into_iter().map(Project::label).collect())
    } else if (1..=MAX_LISTED_PROJECTS).contains(&top_level.len()) {
        KnownProjects::All(top_level.into_iter().map(Project::label).collect())
    } else {
        KnownProjects::Unlisted
    };
    Error::new(
        ErrorKind::Missing,
        format!("Project '{}' not found.", lines::shorten(name, 80)),
        Hint::ChooseProject(suggestions),
    )
}
