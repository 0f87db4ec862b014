//! The methods of [`View`] that ask the file system: they resolve projects and paths, and read single notes.

use std::hash::Hash;
use std::path::Path;

use super::View;
use crate::config::Scope;
use crate::error::{Error, Result};
use crate::markdown::document::tasks::TaskSettings;
use crate::vault::derived::{Cacheable, DerivedValues};
use crate::vault::{
    Address, Freshness, Note, NotePath, PeriodicNote, Project, Purpose, RegisteredProject, Section,
    TemplateSettings,
};

impl View<'_> {
    /// Resolves `name` to an existing project.
    pub fn project(&self, name: &str) -> Result<Project> {
        self.open.vault.project(name)
    }

    /// Whether any rule makes notes private.
    pub fn has_private_rules(&self) -> bool {
        !self.open.vault.private_rules().is_empty()
    }

    /// Fails if a private folder has been renamed since this view was made, because the view may then have shown that
    /// folder's notes.
    pub fn check_private_unmoved(&self) -> Result<()> {
        self.open.vault.check_no_private_rename()
    }

    /// The projects directly in each scope, in the scopes' order.
    pub fn projects(&self) -> Vec<Project> {
        self.open.vault.projects()
    }

    /// Every project, with the code repositories that it names. `freshness` says whether a cached list is good enough.
    pub fn registered_projects(&self, freshness: Freshness) -> Vec<RegisteredProject> {
        self.open.vault.registered_projects(&self.workspace.config.cache_dir, freshness)
    }

    /// The meta scope as a project, if it exists.
    pub fn meta_project(&self) -> Option<Project> {
        self.open.vault.meta_project()
    }

    /// The name that the trackers count a project's use under.
    pub fn tracker_name(&self, project: &Project) -> String {
        self.open.vault.tracker_names(project).swap_remove(0)
    }

    /// The innermost scope that `path` is in.
    pub fn scope_of(&self, path: &str) -> Option<&Scope> {
        self.open.vault.scope_of(path)
    }

    /// Resolves `path`, which is relative to the vault's root. No file need exist there.
    pub fn resolve_path(&self, path: &str) -> Result<NotePath> {
        self.open.vault.resolve_path(path)
    }

    /// Resolves a tool's `address` to a path in the vault. No file need exist there.
    pub fn locate(&self, address: Address, purpose: Purpose) -> Result<NotePath> {
        self.open.vault.locate(address, purpose)
    }

    /// The daily or weekly note that `name` refers to. `None` unless `name` has a form like `daily:today`.
    pub fn periodic_note(&self, name: &str) -> Result<Option<PeriodicNote>> {
        self.open.vault.periodic_note(name.trim())
    }

    /// The settings of Obsidian's Templates plugin.
    pub fn template_settings(&self) -> Result<TemplateSettings> {
        self.open.vault.template_settings()
    }

    /// The folders and notes that the vault's settings name as templates.
    pub fn template_locations(&self) -> Vec<String> {
        self.open.vault.template_locations()
    }

    /// The settings of the Tasks plugin.
    pub fn task_settings(&self) -> Result<TaskSettings> {
        self.open.vault.task_settings()
    }

    /// The folders directly in `folder`, in order.
    pub fn subfolders(&self, folder: &str) -> Vec<String> {
        self.open.vault.subfolders(folder)
    }

    /// The project whose folder is `folder`.
    pub fn project_at(&self, folder: &str) -> Project {
        self.open.vault.project_at(folder)
    }

    /// The project that contains the note at `path`, for a caller that named none.
    pub fn project_of(&self, path: &str) -> Option<Project> {
        self.open.vault.project_of(path)
    }

    /// The note at `path` as its file is now, or `None` if there is none.
    pub fn read(&self, path: &NotePath) -> Result<Option<Note>> {
        path.read()
    }

    /// The value called `name`: from the cache if it was stored for this `version` of its inputs, and otherwise from
    /// `compute`. The result is not cached if `version` is `None`, if `compute` returns `None`, or if a private folder
    /// has just been renamed, since the value may then contain private text.
    pub fn cached<T: Cacheable>(
        &self,
        name: impl Hash,
        version: Option<u64>,
        compute: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let Some(version) = version else { return compute() };
        let cache = self.open.cache();
        let values = DerivedValues::new(&cache, self.open.vault.private_rules());
        if let Some(value) = values.load(&name, version) {
            return Some(value);
        }
        let value = compute()?;
        if self.check_private_unmoved().is_ok() {
            values.store(&name, version, &value);
        }
        Some(value)
    }

    /// Reads the note at `path` once any save in progress has ended. `None` if there is no such note.
    pub fn read_when_saved(&self, path: &NotePath) -> Result<Option<Note>> {
        path.read_when_saved()
    }

    /// The text of the PDF at `path`, which must exist, as Markdown.
    pub fn pdf_text(&self, path: &NotePath) -> Result<String> {
        self.open.vault.pdf_text(&self.open.cache(), path, self.deadline)
    }

    /// The searchable notes at any depth in `folder`, sorted by path. This lists that folder alone and needs no
    /// catalog.
    pub fn notes_on_disk(&self, folder: &str) -> Result<Vec<NotePath>> {
        self.open.vault.notes_on_disk(folder, self.deadline)
    }

    /// Every name that the trackers may know a project by.
    pub fn tracker_names(&self, project: &Project) -> Vec<String> {
        self.open.vault.tracker_names(project)
    }

    /// The note that has the name of the project's folder, if there is one.
    pub fn main_note(&self, project: &Project) -> Option<NotePath> {
        self.open.vault.main_note(&project.folder)
    }

    /// The paths of the project's numbered section notes that are shadowed by a note with the section's plain name.
    pub fn shadowed_notes(&self, project: &Project) -> Vec<String> {
        self.open.vault.shadowed_notes(project)
    }

    /// Refuses a new note at `path` if another note already holds the same section of the project. For a move,
    /// `moved_from` is the old path, so that the note which holds the section may itself be moved to `path`.
    pub fn check_hides_no_section(&self, path: &NotePath, moved_from: Option<&NotePath>) -> Result<()> {
        if let Some(existing) = self.open.vault.other_section_note(path)
            && Some(&existing) != moved_from
        {
            return Err(Error::refused(
                format!(
                    "Nothing changed: {existing} holds that section of the project, and only one note can."
                ),
                "Write to that note, or choose another name.",
            ));
        }
        Ok(())
    }

    /// The scope called `name`.
    pub fn scope(&self, name: &str) -> Result<&Scope> {
        self.open.vault.scope(name)
    }

    /// The vault's folder.
    pub fn root(&self) -> &Path {
        self.open.root()
    }

    /// The rules in `.hiveignore` and among Obsidian's excluded files that cannot be understood.
    pub fn unusable_ignore_rules(&self) -> Vec<String> {
        self.open.vault.unusable_ignore_rules()
    }

    /// Resolves the `path` of a note, adding `.md` if it was left off.
    pub fn resolve_note_path(&self, path: &str) -> Result<NotePath> {
        self.open.vault.resolve_note_path(path)
    }

    /// The path of the note that holds a project's `section`. The note may not exist yet.
    pub fn section(&self, project: &Project, section: Section) -> Result<NotePath> {
        self.open.vault.section(project, section)
    }

    /// Resolves `name` to an existing project, or else to the location for a new project of that name.
    pub fn project_or_new(&self, name: &str) -> Result<Project> {
        self.open.vault.project_or_new(name)
    }

    /// Resolves the destination `to` of a move of `from`, like any other path. If `to` is a folder, `from` goes into
    /// it.
    pub fn destination(&self, from: &NotePath, project: Option<&Project>, to: &str) -> Result<NotePath> {
        self.open.vault.destination(from, project, to)
    }
}
