//! Opens a repository with libgit2, and reuses the handle for the rest of a call.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use parking_lot::Mutex;

use crate::config;
use crate::platform::files;

/// The largest tree or commit that libgit2 may cache: enough for a folder of about 100,000 notes.
const MAX_CACHED_OBJECT_BYTES: usize = 8 << 20;

/// Lets libgit2 cache the trees of large folders, and the commits of large changes, whose trailers name every note. A
/// move would otherwise read both again for each note.
fn raise_cache_limits() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for kind in [git2::ObjectType::Tree, git2::ObjectType::Commit] {
            // SAFETY: it sets a global that only an open repository reads, and none is opened before this has returned.
            drop(unsafe { git2::opts::set_cache_object_limit(kind, MAX_CACHED_OBJECT_BYTES) });
        }
    });
}

/// Holds libgit2's repository handle between uses.
#[derive(Clone, Default)]
pub(super) struct Libgit2Slot(Arc<Mutex<Option<git2::Repository>>>);

/// A repository handle that is in use. Dropping it puts it back in its [`Libgit2Slot`].
pub(super) struct Libgit2Handle<'a> {
    handle: Option<git2::Repository>,
    slot: &'a Libgit2Slot,
}

impl Libgit2Slot {
    /// Takes the stored handle, or opens a new one if the slot is empty. `None` if libgit2 cannot open `git_dir`.
    pub fn take_or_open(&self, git_dir: &Path) -> Option<Libgit2Handle<'_>> {
        raise_cache_limits();
        let open =
            || git2::Repository::open_ext(git_dir, git2::RepositoryOpenFlags::NO_SEARCH, None::<&Path>).ok();
        let handle = self.0.lock().take().or_else(open)?;
        Some(Libgit2Handle { handle: Some(handle), slot: self })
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
        *self.slot.0.lock() = self.handle.take();
    }
}

impl fmt::Debug for Libgit2Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("libgit2")
    }
}

/// Whether the work tree at `root` contains the user's home folder. Such a repository is for dotfiles, and is often
/// public.
pub fn holds_home(root: &Path) -> bool {
    files::canonical(config::home()).is_ok_and(|home| home.starts_with(root))
}

/// The git directory of the work tree whose root is `folder`. `None` if `folder` is not the root of a work tree.
pub fn git_dir_at(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if !dot_git.exists() {
        return None;
    }
    // libgit2 splits its ceiling directories at `:`, which a folder's name may contain, so none are passed.
    let git_dir = git2::Repository::discover_path(folder, None::<&Path>).ok()?;
    // If the `.git` folder is not a valid repository, libgit2 skips it and finds a repository further up.
    if dot_git.is_dir() && files::canonical(dot_git).ok() != files::canonical(&git_dir).ok() {
        return None;
    }
    Some(git_dir)
}
