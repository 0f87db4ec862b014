//! Reads the rules that hold in a project.

use crate::error::Result;
use crate::memory::project::resolve::enclosing_projects;
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::{self, Memory};
use crate::vault::{Project, Section};
use crate::workspace::{Call, View};

/// The current rules that hold in `workplace`: the user's own, and then those of its checkout.
pub fn rules_at(call: &Call, workplace: &Workplace) -> Result<Vec<Memory>> {
    let mut rules = rules_of(call.view()?, workplace.project.as_ref());
    rules.extend(sources::repository_rules(call, workplace));
    Ok(rules)
}

/// The current rules of `project`, of `_meta`, and of the projects that it is a part of in a monorepo, each newest first.
/// Only a project's own lessons note can hold rules: another note of lessons in its folder may be a subproject's, or a copy
/// of a stranger's file.
pub fn rules_of(view: &View, project: Option<&Project>) -> Vec<Memory> {
    let mut projects = sources::with_meta(view, project);
    if let Some(project) = project {
        projects.extend(enclosing_projects(project, view));
    }
    let mut rules = Vec::new();
    for project in &projects {
        if let Ok(path) = view.section(project, Section::Lessons) {
            rules.extend(sources::rules_in(view, &path));
        }
    }
    rules
}
