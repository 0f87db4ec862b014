//! The memories that a cue is compared with, and the cached indexes of their text.

use crate::error::Result;
use crate::memory::sources::{self, Memory};
use crate::vault::Project;
use crate::vault::derived::Cacheable;
use crate::workspace::View;

/// The memories of one project and of `_meta`.
pub(super) struct MemoryPool<'a> {
    pub view: &'a View<'a>,
    /// The lessons, newest first, and then any decisions.
    pub memories: Vec<Memory>,
    /// The projects' folders, which name the pool in the cache.
    folders: Vec<String>,
}

impl<'a> MemoryPool<'a> {
    /// Loads the lessons of `project` and of `_meta`, and `with_decisions` their decisions too.
    pub fn load(view: &'a View, project: Option<&Project>, with_decisions: bool) -> Result<Self> {
        let projects = sources::with_meta(view, project);
        let notes = sources::project_notes(view, &projects)?;
        let mut memories = sources::lessons_among(view, &notes);
        if with_decisions {
            memories.extend(sources::decisions_among(view, &projects, &notes));
        }
        Ok(Self { view, memories, folders: projects.into_iter().map(|project| project.folder).collect() })
    }

    /// The index called `name`, which `build` makes from the memories' text. It is cached while they stay the same.
    /// `None` if a note has changed since its memories were parsed.
    pub fn index<T: Cacheable>(&self, name: &str, build: impl FnOnce() -> T) -> Option<T> {
        self.view.cached((name, &self.folders), Some(sources::version_of(&self.memories)), || {
            let is_current = self.memories.iter().all(|memory| memory.note_text(self.view).is_some());
            if is_current { Some(build()) } else { None }
        })
    }
}
