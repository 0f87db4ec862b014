//! The context of one tool call: the caller, its session, the deadline and a view of the vault.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::caller::Caller;
use super::handle::Workspace;
use super::new_project::NewProject;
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

/// How long a search waits for git to list a file's renames, which is slow in a long history.
const RENAME_LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);
/// How long a process's first call waits for the write lock, to recover an interrupted change.
const RECOVERY_TIMEOUT: Duration = Duration::from_millis(200);

/// The context of one tool call.
pub struct Call<'a> {
    /// The state that the process keeps between calls.
    pub workspace: &'a Workspace,
    /// What the calling client has read.
    pub session: &'a Session,
    /// The identity and the settings of the calling client.
    pub caller: &'a Caller,
    /// Screens the text that the call stores for secrets.
    pub screening: Arc<Screening>,
    /// When the call must be over.
    pub deadline: &'a Deadline,
    /// The project that the call's change is to start, once that has been chosen.
    pub new_project: Arc<OnceLock<NewProject>>,
    pub(super) key: Option<IdempotencyKey>,
    /// Words the reply to a change, which is stored with the idempotency key.
    pub(super) describe: Describe,
    /// The vault, or why it cannot be opened. Only the calls that need the vault fail with that error.
    view: Result<View<'a>>,
    /// The slug of the project that the call turned out to be about.
    project: OnceLock<String>,
}

impl<'a> Call<'a> {
    /// Creates a call with a fresh view of the vault and no idempotency key.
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
            new_project: Arc::default(),
            key: None,
            describe,
            view: View::open(workspace, deadline),
            project: OnceLock::new(),
        }
    }

    /// Prepares to run a tool with the idempotency `key`. The first call of a process also recovers any interrupted
    /// change.
    pub fn begin(&mut self, key: Option<IdempotencyKey>) {
        self.key = key;
        // A killed process may have left a move half done, and even a read must not see that state.
        self.workspace.first_call.call_once(|| {
            if let Ok(view) = &self.view {
                view.open.recover_interrupted_change(RECOVERY_TIMEOUT, self.deadline);
            }
        });
        if self.is_repeat() {
            self.deadline.mark_changed();
        }
    }

    /// A copy of this call with a fresh view of the vault. Use it after a wait, since a view keeps its first snapshot.
    pub fn with_fresh_view(&self) -> Self {
        Self {
            key: self.key.clone(),
            screening: Arc::clone(&self.screening),
            new_project: Arc::clone(&self.new_project),
            ..Self::new(self.workspace, self.session, self.caller, self.deadline, self.describe)
        }
    }

    /// The call's view of the vault, or the error that opening the vault gave.
    pub fn view(&self) -> Result<&View<'a>> {
        self.view.as_ref().map_err(Clone::clone)
    }

    /// Resolves the project called `name`, which may be the new project that this call is about to start, and counts
    /// the call's usage under that project. `None` if no name was given.
    pub fn project(&self, name: Option<&str>) -> Result<Option<Project>> {
        let view = self.view()?;
        let Some(name) = name else { return Ok(None) };
        let project = match self.new_project.get() {
            Some(new) if new.project.label() == name => new.project.clone(),
            _ => view.project(name)?,
        };
        let _ = self.project.set(project.slug.clone());
        Ok(Some(project))
    }

    /// The repository of the code that the caller works on, if there is one.
    pub fn checkout(&self) -> Option<Checkout> {
        let working_folder = Path::new(self.caller.folder.as_ref()?);
        let vault_root = self.view().ok()?.root();
        Checkout::containing(working_folder, vault_root)
    }

    /// The file paths that `query` mentions, followed by the paths that those files had before they were renamed in the
    /// caller's repository. Renames that git cannot find quickly are omitted.
    pub fn cited_and_former_paths(&self, query: &str) -> Vec<String> {
        let cited_paths = citation::paths_in(query);
        let mut paths: Vec<_> = cited_paths.iter().map(ToString::to_string).collect();
        if !cited_paths.is_empty()
            && let Some(checkout) = self.checkout()
        {
            let deadline = Deadline::after(RENAME_LOOKUP_TIMEOUT.min(self.deadline.remaining() / 2));
            for path in cited_paths {
                paths.extend(checkout.former_paths(path, &deadline).unwrap_or_default());
            }
        }
        paths
    }

    /// Counts an `access` to the note at `path` in the relevance tracker that ranks briefings. The access counts
    /// towards `named_project` if that project contains the note, or else towards the note's own project.
    pub fn record_access(&self, named_project: Option<&Project>, path: &NotePath, access: Access) {
        let Ok(view) = self.view() else { return };
        let project = match named_project {
            Some(project) if project.relative_path(path.as_str()).is_some() => Some(project.clone()),
            _ => view.project_of(path.as_str()),
        };
        let Some(project) = project else { return };
        let Some(relative_path) = project.relative_path(path.as_str()) else { return };
        let section_or_path =
            Section::from_file_name(relative_path).map_or(relative_path, |section| section.name());
        self.workspace.trackers.relevance.record_access(
            &view.tracker_name(&project),
            section_or_path,
            access,
        );
        let _ = self.project.set(project.slug);
    }

    /// The slug that the call's usage is counted under; empty if it was about no project.
    pub fn project_slug(&self) -> &str {
        self.project.get().map_or("", String::as_str)
    }

    /// Whether a change has already been made with this call's idempotency key.
    pub fn is_repeat(&self) -> bool {
        match (&self.key, &self.view) {
            (Some(key), Ok(view)) => view.open.journal().has_key(key),
            _ => false,
        }
    }
}
