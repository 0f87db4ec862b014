//! Lists the projects, the files in a folder, or the tags and properties in use.

use super::search::SearchRequest;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::query::{Paging, Table, overview};
use crate::search::{self, Paths};
use crate::text::fold_name;
use crate::vault::{self, Address, Project, Purpose, Section};
use crate::workspace::{Call, View};

/// The most tags or properties in one reply.
const MAX_NAMES: usize = 300;

/// The result of a listing. Paths are from the vault's root, so that each works in any tool without a project.
pub enum Listing {
    /// The projects.
    Projects(ProjectList),
    /// The direct children of a folder.
    Folder { folder: String, entries: Entries },
    /// The files at any depth in a folder that match a glob.
    Matches { folder: String, pattern: String, files: Vec<String> },
    /// Tags or properties, each with the number of notes that have it.
    Counts(CountedKind, Table),
}

/// Which names a listing counts.
#[derive(Clone, Copy)]
pub enum CountedKind {
    Tags,
    Properties,
}

/// The projects, and the other entries at the vault's root.
pub struct ProjectList {
    /// The projects, in the order of their scopes.
    pub projects: Vec<ProjectSummary>,
    /// The notes and folders at the root that are neither scopes nor projects.
    pub at_root: Entries,
}

/// One project in the list.
pub struct ProjectSummary {
    /// The project.
    pub project: Project,
    /// How many notes the project has.
    pub notes: usize,
    /// The sections that the project has a note for.
    pub sections: Vec<Section>,
}

/// Direct children of one folder.
pub struct Entries {
    /// Each subfolder's path with a final `/`, and how many notes it holds.
    pub folders: Vec<(String, usize)>,
    /// Notes and attachments.
    pub files: Vec<String>,
}

/// Lists the folder `path`, or else the project's folder: its direct children, or with a `pattern` the matching files
/// at any depth. Without a path or a project, a `pattern` searches the whole vault. With none of the three, the
/// projects are listed.
pub fn list(
    call: &Call,
    project: Option<&str>,
    path: Option<&str>,
    pattern: Option<&str>,
) -> Result<Listing> {
    let view = call.view()?;
    let project = call.project(project)?;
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
    let files = listable_files(view, &folder, |path| glob.contains(path))?;
    Ok(Listing::Matches { folder, pattern: pattern.to_owned(), files })
}

/// Counts the notes that have each tag or property matching `pattern`, under `path`, else in the project, else in the
/// vault. The first `skip` names are omitted.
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
    let notes = view.notes_under("")?.filter(|note| filter.meets_note_conditions(*note));
    let glob = pattern.map(|pattern| glob_at_any_depth(pattern.trim_start_matches('#'))).transpose()?;
    let is_wanted = |name: &str| glob.as_ref().is_none_or(|glob| glob.contains(name));
    let paging = Paging { skip, limit: MAX_NAMES };
    let table = match counted {
        CountedKind::Tags => overview::tags(notes, is_wanted, paging)?,
        CountedKind::Properties => overview::properties(notes, is_wanted, paging)?,
    };
    Ok(Listing::Counts(counted, table))
}

/// Every project with its note count and sections, and the notes and folders at the root that belong to no scope or
/// project.
pub fn projects(view: &View) -> Result<ProjectList> {
    let mut projects = Vec::new();
    for project in projects_with_meta(view) {
        let notes = view.notes_under(&project.folder)?.count();
        let sections = sections_of(view, &project)?;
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

/// Every project, with `_meta` last unless it is an ordinary folder among them.
fn projects_with_meta(view: &View) -> Vec<Project> {
    let mut projects = view.projects();
    let meta = view.meta_project().filter(|meta| !projects.contains(meta));
    projects.extend(meta);
    projects
}

/// The sections (standard notes, such as the roadmap) that `project` has, in their usual order.
pub fn sections_of(view: &View, project: &Project) -> Result<Vec<Section>> {
    let paths = view.paths_under(&project.folder)?;
    let mut present: Vec<_> =
        paths.filter_map(|path| Section::from_file_name(project.relative_path(path)?)).collect();
    if view.main_note(project).is_some() {
        present.push(Section::Context);
    }
    Ok(Section::ALL.into_iter().filter(|section| present.contains(section)).collect())
}

/// The project names that contain `input`, for completion. Names that start with it come first. If `input` has a scope,
/// the names have the form `scope:slug`.
pub fn project_names(view: &View, input: &str) -> Vec<String> {
    let has_scope = input.contains([':', '/']);
    let input = fold_name(input).replacen('/', ":", 1);
    let mut names = Vec::new();
    for project in projects_with_meta(view) {
        let name =
            if has_scope { project.label().replacen('/', ":", 1) } else { view.tracker_name(&project) };
        if fold_name(&name).contains(&input) {
            names.push(name);
        }
    }
    names.sort_by_key(|name| !fold_name(name).starts_with(&input));
    names
}

/// Resolves `path` to a folder's path from the vault's root, and fails if there is no such folder.
fn existing_folder(view: &View, project: Option<&Project>, path: &str) -> Result<String> {
    let folder = view.locate(Address { project, section: None, path: Some(path) }, Purpose::Folder)?;
    if folder.is_folder() {
        return Ok(folder.to_string());
    }
    let hint =
        if folder.exists() { Hint::ReadAsFile } else { "List its parent to see what is there.".into() };
    Err(Error::new(ErrorKind::Missing, format!("Folder '{folder}' not found."), hint))
}

/// The subfolders and files directly in `folder`.
fn entries(view: &View, folder: &str) -> Result<Entries> {
    let mut folders = Vec::new();
    for subfolder in view.subfolders(folder) {
        folders.push((format!("{subfolder}/"), view.notes_under(&subfolder)?.count()));
    }
    folders.sort();
    Ok(Entries { folders, files: listable_files(view, folder, |path| vault::folder_of(path) == folder)? })
}

/// The files at any depth in `folder` that pass `is_wanted`, without symbolic links that are broken or leave the vault.
fn listable_files(view: &View, folder: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for path in view.paths_under(folder)?.filter(|path| is_wanted(path)) {
        if view.note(path)?.is_some() || view.resolve_path(path).is_ok_and(|resolved| resolved.exists()) {
            files.push(path.to_owned());
        }
    }
    Ok(files)
}

/// Compiles `pattern` to a glob that matches in any folder.
fn glob_at_any_depth(pattern: &str) -> Result<Paths> {
    search::check_pattern_length(pattern)?;
    Paths::from_globs(&[format!("**/{}", pattern.trim_start_matches("./").trim_start_matches("**/"))])
}
