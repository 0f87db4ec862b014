//! Lists the projects, or the files in a folder.

use super::search::SearchRequest;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::query::{Paging, Table, overview};
use crate::search::{self, Paths};
use crate::text::fold_name;
use crate::vault::{self, Address, Project, Purpose, Section};
use crate::workspace::{Call, View};

/// Tags or properties in one reply.
const MAX_NAMES: usize = 300;

/// What was listed. Paths count from the vault's root, so that each works in any tool without a project.
pub enum Listing {
    /// The projects.
    Projects(ProjectList),
    /// What is directly in a folder.
    Folder { folder: String, entries: Entries },
    /// The files at any depth in a folder that match a glob.
    Matches { folder: String, pattern: String, files: Vec<String> },
    /// Names in the notes, each with how many have it.
    Counts(CountedKind, Table),
}

/// What can be counted.
#[derive(Clone, Copy)]
pub enum CountedKind {
    Tags,
    Properties,
}

/// The projects, and what else stands at the root.
pub struct ProjectList {
    /// In the order of their scopes.
    pub projects: Vec<ProjectSummary>,
    /// The notes and folders at the root that are neither scopes nor projects.
    pub at_root: Entries,
}

/// One project in the list.
pub struct ProjectSummary {
    /// Which one.
    pub project: Project,
    /// How many notes it has.
    pub notes: usize,
    /// The sections that it has.
    pub sections: Vec<Section>,
}

/// Some of what is directly in one folder.
pub struct Entries {
    /// Each with a final `/`, and with how many notes it holds.
    pub folders: Vec<(String, usize)>,
    /// Notes and attachments.
    pub files: Vec<String>,
}

/// Lists `path`, else the project's folder. With neither, a pattern covers the vault, and no pattern the projects.
pub fn list(
    call: &Call,
    project: Option<&str>,
    path: Option<&str>,
    pattern: Option<&str>,
) -> Result<Listing> {
    let (view, project) = (call.view()?, call.project(project)?);
    let folder = match (path.filter(|path| *path != "/"), &project) {
        (Some(path), _) => existing_folder(view, project.as_ref(), path)?,
        (None, Some(project)) => project.folder.clone(),
        (None, None) if pattern.is_some() => String::new(),
        (None, None) => return Ok(Listing::Projects(projects(view)?)),
    };
    let Some(pattern) = pattern else {
        return Ok(Listing::Folder { entries: entries(view, &folder)?, folder });
    };
    let glob = glob_at_any_depth(pattern)?;
    let files = listable_files(view, &folder, |path| glob.contain(path))?;
    Ok(Listing::Matches { folder, pattern: pattern.to_owned(), files })
}

/// Counts the names that match `pattern` in the notes of `path`, else of the project, else of the vault.
pub fn count(
    call: &Call,
    counted: CountedKind,
    project: Option<&str>,
    path: Option<&str>,
    pattern: Option<&str>,
    skip: usize,
) -> Result<Listing> {
    let view = call.view()?;
    let filter = SearchRequest { project, paths: path, ..SearchRequest::default() }.filter(call)?;
    let notes = view.notes_under("")?.filter(|note| filter.allows_whole(*note));
    let glob = pattern.map(|pattern| glob_at_any_depth(pattern.trim_start_matches('#'))).transpose()?;
    let (is_wanted, paging) =
        (|name: &str| glob.as_ref().is_none_or(|glob| glob.contain(name)), Paging { skip, limit: MAX_NAMES });
    let table = match counted {
        CountedKind::Tags => overview::tags(notes, is_wanted, paging)?,
        CountedKind::Properties => overview::properties(notes, is_wanted, paging)?,
    };
    Ok(Listing::Counts(counted, table))
}

/// Every project.
pub fn projects(view: &View) -> Result<ProjectList> {
    let mut projects = Vec::new();
    for project in view.projects().into_iter().chain(view.meta_project()) {
        let (notes, sections) = (view.notes_under(&project.folder)?.count(), sections_of(view, &project)?);
        projects.push(ProjectSummary { project, notes, sections });
    }
    let mut at_root = entries(view, "")?;
    at_root.folders.retain(|(path, _)| {
        let folder = path.trim_end_matches('/');
        view.scope_of(folder).is_none() && !projects.iter().any(|summary| summary.project.folder == folder)
    });
    at_root.files.retain(|path| vault::is_note_name(path));
    Ok(ProjectList { projects, at_root })
}

/// The sections that a project has, in their usual order.
pub fn sections_of(view: &View, project: &Project) -> Result<Vec<Section>> {
    let paths = view.paths_under(&project.folder)?;
    let mut found: Vec<_> = paths.filter_map(|path| Section::of_file(project.relative(path)?)).collect();
    found.extend(view.main_note(project).map(|_| Section::Context));
    Ok(Section::ALL.into_iter().filter(|section| found.contains(section)).collect())
}

/// The names of the projects that hold `typed`, those that start with it first.
pub fn project_names(view: &View, typed: &str) -> Vec<String> {
    let has_scope = typed.contains([':', '/']);
    let typed = fold_name(typed).replacen('/', ":", 1);
    let mut names = Vec::new();
    for project in view.projects().into_iter().chain(view.meta_project()) {
        let name =
            if has_scope { project.label().replacen('/', ":", 1) } else { view.tracker_name(&project) };
        if fold_name(&name).contains(&typed) {
            names.push(name);
        }
    }
    names.sort_by_key(|name| !fold_name(name).starts_with(&typed));
    names
}

fn existing_folder(view: &View, project: Option<&Project>, path: &str) -> Result<String> {
    let place = view.locate(Address { project, section: None, path: Some(path) }, Purpose::Folder)?;
    if place.is_folder() {
        return Ok(place.to_string());
    }
    let hint = if place.exists() { Hint::ReadAsFile } else { "List its parent to see what is there.".into() };
    Err(Error::new(ErrorKind::Missing, format!("Folder '{place}' not found."), hint))
}

fn entries(view: &View, folder: &str) -> Result<Entries> {
    let mut folders = Vec::new();
    for subfolder in view.subfolders(folder) {
        folders.push((format!("{subfolder}/"), view.notes_under(&subfolder)?.count()));
    }
    folders.sort();
    Ok(Entries { folders, files: listable_files(view, folder, |path| vault::folder_of(path) == folder)? })
}

/// Leaves out symbolic links that lead nowhere or out of the vault.
fn listable_files(view: &View, folder: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for path in view.paths_under(folder)?.filter(|path| is_wanted(path)) {
        if view.note(path)?.is_some() || view.place(path).is_ok_and(|place| place.exists()) {
            files.push(path.to_owned());
        }
    }
    Ok(files)
}

fn glob_at_any_depth(pattern: &str) -> Result<Paths> {
    search::check_length(pattern)?;
    Paths::matching(&[format!("**/{}", pattern.trim_start_matches("./").trim_start_matches("**/"))])
}
