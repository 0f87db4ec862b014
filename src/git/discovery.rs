//! Asks git's library what is a repository. A `.git` that is empty or damaged is none.

use std::path::{Path, PathBuf};

use crate::config;
use crate::platform::files;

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
