//! Finds the project that one action concerns. A session that started above its repository, or that visits another one,
//! acts outside the repository of its working folder.

use std::path::Path;

use super::resolve::project_at;
use super::working_folder::WorkingFolder;
use crate::git::WorkTree;
use crate::vault::{Freshness, Project};
use crate::workspace::{Call, View};

/// Where an action takes place.
#[derive(Default)]
pub struct Workplace {
    /// The folder that stands for the code, if the caller has one.
    pub working_folder: Option<WorkingFolder>,
    /// That folder's project.
    pub project: Option<Project>,
    /// The work tree whose own lessons and decisions hold there.
    pub checkout: Option<WorkTree>,
}

impl Workplace {
    /// The caller's working folder and its project.
    pub fn of_caller(call: &Call) -> Self {
        Self::of_caller_with(call, Freshness::Cached)
    }

    /// Like [`Self::of_caller`], with the `freshness` that the list of projects must have.
    pub fn of_caller_with(call: &Call, freshness: Freshness) -> Self {
        let (Some(working_folder), Ok(view)) = (WorkingFolder::of_caller(call), call.view()) else {
            return Self::default();
        };
        let project = project_at(&working_folder, view, freshness);
        Self { checkout: working_folder.work_tree().cloned(), working_folder: Some(working_folder), project }
    }

    /// This workplace, unless `named` is another project than its own. Then it is that project, without any code.
    pub fn or_named(self, named: Option<Project>) -> Self {
        if named.is_none() || named == self.project {
            self
        } else {
            Self { project: named, ..Self::default() }
        }
    }

    /// The workplace of an action in `folder`, which is absolute or relative to the caller's working folder. That is the
    /// caller's own, unless `folder` is in another repository.
    pub fn at(call: &Call, folder: Option<&Path>) -> Self {
        let own = Self::of_caller(call);
        let (Some(folder), Some(own_folder), Ok(view)) = (folder, &own.working_folder, call.view()) else {
            return own;
        };
        let visited = WorkingFolder::discover(&own_folder.folder.join(folder), view.root());
        let Some(innermost) = visited.trees.first() else { return own };
        let is_in_own_code = visited.trees.iter().any(|tree| own_folder.is_in_repository_of(tree));
        let checkout = Some(innermost.clone());
        if own_folder.is_in_repository_of(innermost) {
            return Self { checkout, ..own };
        }
        if is_in_own_code && own.project.is_some() {
            return own;
        }
        let project = project_at(&visited, view, Freshness::Cached);
        // A repository that has no project belongs to the project of the folder that contains it.
        if project.is_none() && visited.folder.starts_with(&own_folder.folder) {
            return Self { checkout: own.checkout.clone().or(checkout), ..own };
        }
        Self { working_folder: Some(visited), project, checkout }
    }

    /// The project of the part of a monorepo that `folder` is in, if that is not this workplace's own project.
    pub fn other_part_at(&self, view: &View, folder: &Path) -> Option<Project> {
        let own_folder = self.working_folder.as_ref()?;
        let visited = WorkingFolder::discover(folder, view.root());
        if visited.folder == own_folder.folder || !own_folder.is_in_repository_of(visited.trees.first()?) {
            return None;
        }
        project_at(&visited, view, Freshness::Cached).filter(|project| Some(project) != self.project.as_ref())
    }
}
