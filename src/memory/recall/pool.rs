//! The memories that a cue is compared with, and the cached indexes of their text.

use std::path::PathBuf;

use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::{self, Memory, Selection};
use crate::vault::derived::Cacheable;
use crate::workspace::{Call, View};

/// The memories that hold in one workplace.
pub(super) struct MemoryPool<'a> {
    pub view: &'a View<'a>,
    /// The vault's memories, starting with its newest lessons, and then those outside it.
    pub memories: Vec<Memory>,
    /// The project's folder and the checkout's, which name the pool in the cache.
    folders: (Option<String>, Option<PathBuf>),
}

impl<'a> MemoryPool<'a> {
    /// Loads the memories of `selection` that hold in `workplace`.
    pub fn load(call: &'a Call, workplace: &Workplace, selection: Selection) -> Result<Self> {
        let project_folder = workplace.project.as_ref().map(|project| project.folder.clone());
        let checkout_folder = workplace.checkout.as_ref().map(|tree| tree.root.clone());
        let memories = sources::memories_of(call, workplace, selection)?;
        Ok(Self { view: call.view()?, memories, folders: (project_folder, checkout_folder) })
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
