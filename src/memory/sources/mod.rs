//! Reads a project's lessons and decisions as [`Memory`] values, for hooks, briefings and rules.
//!
//! `lessons.rs` and `decisions.rs` parse notes into entries, which are cached for as long as those notes are unchanged.
//! A memory has a title and a place in its note, and the note's text is read only if the memory is shown or compared.
//! Only the project's folder is listed, so the cost does not depend on the rest of the vault. Read `memory.rs` first.

mod decisions;
mod lessons;
mod memory;

pub use self::decisions::{decisions_among, retired_among};
pub use self::lessons::{lessons_among, rules_in, rules_in_text};
pub use self::memory::{Memory, MemoryEntry, MemoryKind, OpenMemory, version_of};
use crate::error::Result;
use crate::vault::{NotePath, Project, Section};
use crate::workspace::View;

/// `project`, if there is one, and then `_meta`, whose memories hold in every project.
pub fn with_meta(view: &View, project: Option<&Project>) -> Vec<Project> {
    let meta = view.meta_project().filter(|meta| Some(meta) != project);
    project.cloned().into_iter().chain(meta).collect()
}

/// The paths of the searchable notes of `projects`, sorted and without duplicates.
pub fn project_notes(view: &View, projects: &[Project]) -> Result<Vec<NotePath>> {
    let mut notes = Vec::new();
    for project in projects {
        notes.extend(view.notes_on_disk(&project.folder)?);
        // The listing omits a lessons note that is a symbolic link, so that note is added by name.
        notes.extend(view.section(project, Section::Lessons).ok().filter(NotePath::is_file));
    }
    notes.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    notes.dedup_by(|a, b| a.as_str() == b.as_str());
    Ok(notes)
}
