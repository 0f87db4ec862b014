//! libgit2's handle on the repository, opened once for a call.

use std::path::{Path, PathBuf};

use crate::config;
use crate::platform::files;

use std::fmt;
use std::ops::Deref;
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
pub(super) struct Libgit2Slot(Arc<Mutex<Option<git2::Repository>>>);

/// The handle while it is in use.
pub(super) struct Libgit2Handle<'a> {
    handle: Option<git2::Repository>,
    idle: &'a Libgit2Slot,
}

impl Libgit2Slot {
    pub fn take_or_open(&self, git_dir: &Path) -> Option<Libgit2Handle<'_>> {
        cache_large_folders();
        let open =
            || git2::Repository::open_ext(git_dir, git2::RepositoryOpenFlags::NO_SEARCH, None::<&Path>).ok();
        let handle = self.0.lock().take().or_else(open)?;
        Some(Libgit2Handle { handle: Some(handle), idle: self })
    }
}

impl Deref for Libgit2Handle<'_> {
    type Target = git2::Repository;

    fn deref(&self) -> &git2::Repository {
        self.handle.as_ref().expect("the handle is taken only on drop")
    }
}

impl Drop for Libgit2Handle<'_> {
    fn drop(&mut self) {
        *self.idle.0.lock() = self.handle.take();
    }
}

impl fmt::Debug for Libgit2Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("libgit2")
    }
}

/// Whether the work tree at `top` holds the user's home folder. Such a repository is for dotfiles, and often public.
pub fn holds_home(top: &Path) -> bool {
    files::canonical(config::home()).is_ok_and(|home| home.starts_with(top))
}

/// The git folder of the work tree whose top is `folder`, if it is the top of one.
pub fn git_dir_at(folder: &Path) -> Option<PathBuf> {
    let own = folder.join(".git");
    if !own.exists() {
        return None;
    }
    // libgit2 takes its ceilings as a list split at `:`, which a folder's name may hold, so it gets none.
    let git_dir = git2::Repository::discover_path(folder, None::<&Path>).ok()?;
    // Past a `.git` folder that is no repository, it has gone on to one further up.
    if own.is_dir() && files::canonical(own).ok() != files::canonical(&git_dir).ok() {
        return None;
    }
    Some(git_dir)
}
