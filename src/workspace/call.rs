//! What one call to a tool works with.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::caller::Caller;
use super::handle::Workspace;
use super::screening::Screening;
use super::session::Session;
use super::summary::Describe;
use super::view::View;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::Checkout;
use crate::text::citation;
use crate::trackers::Access;
use crate::vault::write::IdempotencyKey;
use crate::vault::{NotePath, Project, Section};

/// How long a search waits for the renames in a long history.
const RENAMES_PATIENCE: Duration = Duration::from_millis(500);

/// One call.
pub struct Call<'a> {
    /// What the process keeps.
    pub workspace: &'a Workspace,
    /// What the calling client has read.
    pub session: &'a Session,
    /// Who that client is.
    pub caller: &'a Caller,
    /// Looks for keys in what the call stores.
    pub screening: Arc<Screening>,
    /// When the call must be over.
    pub deadline: &'a Deadline,
    pub(super) key: Option<IdempotencyKey>,
    pub(super) describe: Describe,
    /// An error only for the calls that need the vault.
    view: Result<View<'a>>,
    /// The slug of the project that the call turned out to be about.
    project: OnceLock<String>,
}

impl<'a> Call<'a> {
    /// A call that has not begun.
    pub fn new(
        workspace: &'a Workspace,
        session: &'a Session,
        caller: &'a Caller,
        deadline: &'a Deadline,
        describe: Describe,
    ) -> Self {
        Self {
            workspace,
            session,
            caller,
            screening: Arc::new(Screening::new(caller.secrets)),
            deadline,
            key: None,
            describe,
            view: View::of(workspace, deadline),
            project: OnceLock::new(),
        }
    }

    /// Gets ready to run a tool under this idempotency key.
    pub fn begin(&mut self, key: Option<IdempotencyKey>) {
        self.key = key;
        // A killed process may have left half a move, which not even a read should see.
        self.workspace.first_call.call_once(|| {
            if let Ok(view) = &self.view {
                view.open.settle_interrupted_change(Duration::from_millis(200), self.deadline);
            }
        });
        if self.is_repeat() {
            self.deadline.inherit_change();
        }
    }

    /// The same call on the vault as it is now, for what follows a wait. A view keeps what it has once seen.
    pub fn renewed(&self) -> Self {
        Self {
            key: self.key.clone(),
            screening: Arc::clone(&self.screening),
            ..Self::new(self.workspace, self.session, self.caller, self.deadline, self.describe)
        }
    }

    /// The vault.
    pub fn view(&self) -> Result<&View<'a>> {
        self.view.as_ref().map_err(Clone::clone)
    }

    /// The project that `name` means, if a name was given.
    pub fn project(&self, name: Option<&str>) -> Result<Option<Project>> {
        let view = self.view()?;
        let Some(name) = name else { return Ok(None) };
        let project = view.project(name)?;
        let _ = self.project.set(project.slug.clone());
        Ok(Some(project))
    }

    /// The repository of the code that the caller works on, if there is one.
    pub fn checkout(&self) -> Option<Checkout> {
        Checkout::around(Path::new(self.caller.folder.as_ref()?), self.view().ok()?.root())
    }

    /// The paths in `query`, and those that their files had before in the caller's code, as far as git tells quickly.
    pub fn paths_meant(&self, query: &str) -> Vec<String> {
        let typed = citation::paths_in(query);
        let mut paths: Vec<_> = typed.iter().map(ToString::to_string).collect();
        if !typed.is_empty()
            && let Some(checkout) = self.checkout()
        {
            let deadline = Deadline::after(RENAMES_PATIENCE.min(self.deadline.remaining() / 2));
            for path in typed {
                paths.extend(checkout.former_paths(path, &deadline).unwrap_or_default());
            }
        }
        paths
    }

    /// Counts a use of a note towards the briefing of `project`, or of the project that the note is in.
    pub fn count_use(&self, project: Option<&Project>, path: &NotePath, access: Access) {
        let Ok(view) = self.view() else { return };
        let project = match project {
            Some(project) if project.relative(path.as_str()).is_some() => Some(project.clone()),
            _ => view.project_of(path.as_str()),
        };
        if let Some(project) = project
            && let Some(relative) = project.relative(path.as_str())
        {
            let part = Section::of_file(relative).map_or(relative, |section| section.name());
            self.workspace.trackers.relevance.touch(&view.tracker_name(&project), part, access);
            let _ = self.project.set(project.slug);
        }
    }

    /// The slug that the call's usage is counted under; empty if it was about no project.
    pub fn project_slug(&self) -> &str {
        self.project.get().map_or("", String::as_str)
    }

    /// Whether a change has been made under this call's key.
    pub fn is_repeat(&self) -> bool {
        match (&self.key, &self.view) {
            (Some(key), Ok(view)) => view.open.journal().knows(key),
            _ => false,
        }
    }
}
