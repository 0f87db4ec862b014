//! libgit2's handle on the repository, opened once for a call.

use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Once};

use parking_lot::Mutex;

/// The listing of a folder of about 100,000 notes.
const LARGEST_CACHED_FOLDER: usize = 8 << 20;

/// Has libgit2 remember the listings of large folders too, which a move would otherwise read again for each note.
fn cache_large_folders() {
    static ONCE: Once = Once::new();
    // SAFETY: it sets a global that only an open repository reads, and none is opened before this has returned.
    ONCE.call_once(|| {
        drop(unsafe { git2::opts::set_cache_object_limit(git2::ObjectType::Tree, LARGEST_CACHED_FOLDER) })
    });
}

/// The handle while nobody is using it.
#[derive(Clone, Default)]
pub(super) struct IdleLibrary(Arc<Mutex<Option<git2::Repository>>>);

/// The handle while it is in use.
pub(super) struct Library<'a> {
    handle: Option<git2::Repository>,
    idle: &'a IdleLibrary,
}

impl IdleLibrary {
    pub fn take_or_open(&self, git_dir: &Path) -> Option<Library<'_>> {
        cache_large_folders();
        let open =
            || git2::Repository::open_ext(git_dir, git2::RepositoryOpenFlags::NO_SEARCH, None::<&Path>).ok();
        let handle = self.0.lock().take().or_else(open)?;
        Some(Library { handle: Some(handle), idle: self })
    }
}

impl Deref for Library<'_> {
    type Target = git2::Repository;

    fn deref(&self) -> &git2::Repository {
        self.handle.as_ref().expect("the handle is taken only on drop")
    }
}

impl Drop for Library<'_> {
    fn drop(&mut self) {
        *self.idle.0.lock() = self.handle.take();
    }
}

impl fmt::Debug for IdleLibrary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("libgit2")
    }
}
