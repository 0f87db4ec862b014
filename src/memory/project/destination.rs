//! Chooses the project that a call writes to. A repository that has none gets one with its first write.

use super::working_folder::WorkingFolder;
use super::workplace::Workplace;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::git::RemoteName;
use crate::notes::content::new_note;
use crate::secrets::without_secrets;
use crate::vault::{Freshness, META_SLUG, Project, Section, file_name, loose_name, sanitize_name};
use crate::workspace::change::between_changes;
use crate::workspace::{Call, NewProject, View};

/// The highest number that is put after a name that is taken.
const MAX_NAME_NUMBER: usize = 100;

/// The project called `name`, or else that of the caller's working folder, which the call may have to start. `name` may
/// also be the one that such a new project gets.
pub fn named_or_current(call: &Call, name: Option<&str>) -> Result<Project> {
    let not_found = match call.project(name) {
        Ok(Some(project)) => return Ok(project),
        Ok(None) => Error::refused(
            "The working folder has no project in the vault, so one must be named.",
            Hint::NameProject,
        ),
        Err(error) if error.kind == ErrorKind::Missing => error,
        Err(error) => return Err(error),
    };
    let workplace = Workplace::of_caller(call);
    let project = match workplace.project {
        Some(project) => Some(project),
        // Another session may be starting the project right now, and it must not get a twin.
        None if workplace.checkout.is_some() => between_changes(call, || current_or_new(call))?,
        None => None,
    };
    let is_meant =
        |project: &Project| name.is_none_or(|name| loose_name(name.trim()) == loose_name(&project.slug));
    project.filter(is_meant).ok_or(not_found)
}

/// The project of the caller's working folder, by a fresh listing. If there is none, a new one that `call` then starts.
fn current_or_new(call: &Call) -> Option<Project> {
    let workplace = Workplace::of_caller_with(call, Freshness::Listed);
    if workplace.project.is_some() {
        return workplace.project;
    }
    let new = plan_project(call.view().ok()?, &workplace.working_folder?)?;
    Some(call.new_project.get_or_init(|| new).project.clone())
}

/// The project whose lessons a call changes, as [`named_or_current`] finds it. `_meta` need not exist yet.
pub fn project_for_lessons(call: &Call, name: Option<&str>) -> Result<Project> {
    let view = call.view()?;
    if name.map(str::trim) == Some(META_SLUG) && view.meta_project().is_none() {
        return view.project_or_new(META_SLUG);
    }
    named_or_current(call, name)
}

/// The workplace whose lessons are listed: that of the project called `name`, or else the caller's, which needs no project
/// if it is in a repository.
pub fn workplace_for_lessons(call: &Call, name: Option<&str>) -> Result<Workplace> {
    let own = Workplace::of_caller(call);
    if name.is_none() && own.checkout.is_some() {
        return Ok(own);
    }
    Ok(workplace_of(call, &project_for_lessons(call, name)?))
}

/// The workplace of `project`, which has the caller's code if it is that code's project, or is about to become that.
pub fn workplace_of(call: &Call, project: &Project) -> Workplace {
    let is_new = call.new_project.get().is_some_and(|new| new.project == *project);
    Workplace::of_caller(call).or_named(if is_new { None } else { Some(project.clone()) })
}

/// A project for the repository around `folder`, under the first free name: the repository's, then that with its owner's,
/// then with a number. `None` if there is no repository, or it holds the vault's own notes there.
fn plan_project(view: &View, folder: &WorkingFolder) -> Option<NewProject> {
    if folder.folder.starts_with(view.root()) {
        return None;
    }
    let mut repo = folder.repository()?;
    // A remote with a key in its path can be neither stored nor matched once that is masked.
    if without_secrets(&repo) != repo {
        repo = folder.work_tree()?.main_root.to_str()?.to_owned();
    }
    let remote = RemoteName::parse(&repo.replace('\\', "/"));
    let name = sanitize_name(remote.repository());
    let mut names = vec![name.clone()];
    if let Some(owner) = remote.path().rsplit('/').nth(1) {
        names.push(sanitize_name(&format!("{owner}-{name}")));
    }
    names.extend((2..=MAX_NAME_NUMBER).map(|number| format!("{name}-{number}")));
    let project = names.iter().find_map(|name| free_project(view, name))?;
    let context = view.section(&project, Section::Context).ok()?;
    let context_text = new_note(view, &context, &format!("# {}\n", project.slug), None);
    Some(NewProject { project, context, context_text, repo })
}

/// The project that `name` would start. `None` if the name is that of a project, a scope, a file or a private folder.
fn free_project(view: &View, name: &str) -> Option<Project> {
    let project = view.project_or_new(name).ok()?;
    let folder = view.resolve_path(&project.folder).ok()?;
    let is_free =
        file_name(&project.slug) == name && !project.is_meta() && !folder.exists() && !folder.is_private();
    if is_free { Some(project) } else { None }
}
