//! A working folder, and the code around it.

use std::path::{Path, PathBuf};

use crate::config;
use crate::git::{WorkTree, without_credentials};
use crate::platform::files::canonical_or_given;
use crate::workspace::Call;

/// A working folder, and the repositories around it.
pub struct WorkingFolder {
    pub(in crate::memory) folder: PathBuf,
    /// From the inside out.
    pub(super) trees: Vec<WorkTree>,
}

/// A file of the code that is worked on. Its paths have `/`.
pub struct CodeFile {
    /// The top of its repository, or without one the working folder.
    pub top: PathBuf,
    /// Its path from there.
    pub from_top: String,
    /// Its path from the working folder, if it is inside.
    pub from_working_folder: Option<String>,
}

impl WorkingFolder {
    /// Those of the caller, if its folder is known.
    pub fn of_caller(call: &Call) -> Option<Self> {
        Some(Self::of(Path::new(call.caller.folder.as_ref()?), call.view().ok()?.root()))
    }

    /// Those of `folder`. The repository of the `vault` holds no code, and neither does one of the home folder.
    pub fn of(folder: &Path, vault: &Path) -> Self {
        let (folder, home) = (canonical_or_given(folder), canonical_or_given(&config::home()));
        let trees =
            WorkTree::all_around(&folder).filter(|tree| tree.top != vault && tree.top != home).collect();
        Self { folder, trees }
    }

    /// The branch that is checked out there.
    pub fn branch(&self) -> Option<String> {
        self.trees.first()?.branch()
    }

    /// The remote of its repository, or else that repository's folder.
    pub fn repository(&self) -> Option<String> {
        let tree = self.trees.first()?;
        match tree.remotes().first().filter(|url| !url.starts_with('.')) {
            Some(url) => Some(without_credentials(url)),
            None => tree.main_top.to_str().map(str::to_owned),
        }
    }

    /// What a context note's `repo` would be for this folder, if it is in a repository.
    pub fn as_repo(&self) -> Option<String> {
        let repository = self.repository()?;
        let part = with_slashes(self.inside(self.trees.first()?));
        Some(if part.is_empty() { repository } else { format!("{repository}#{part}") })
    }

    /// The file at `path`, which may count from the working folder, unless it belongs to other code.
    pub fn code_file(&self, path: &Path) -> Option<CodeFile> {
        let typed = self.folder.join(path);
        // The file itself may be a link, or have just been deleted.
        let file = canonical_or_given(typed.parent()?).join(typed.file_name()?);
        let is_own = |tree: &WorkTree| self.trees.iter().any(|own| own.main_top == tree.main_top);
        let top = match self.trees.first() {
            Some(_) => WorkTree::all_around(file.parent()?).find(is_own)?.top,
            None => self.folder.clone(),
        };
        Some(CodeFile {
            from_top: with_slashes(file.strip_prefix(&top).ok()?),
            from_working_folder: file.strip_prefix(&self.folder).ok().map(with_slashes),
            top,
        })
    }

    /// The folder from the top of `tree`.
    pub(in crate::memory) fn inside(&self, tree: &WorkTree) -> &Path {
        self.folder.strip_prefix(&tree.top).unwrap_or(Path::new(""))
    }
}

/// Whether `folder` is in the folder `start`, or in any worktree of the repository that `start` is in.
pub fn is_same_code(folder: &str, start: &str) -> bool {
    let [folder, start] = [folder, start].map(|path| canonical_or_given(Path::new(path)));
    let own = WorkTree::all_around(&start).next();
    folder.starts_with(&start)
        || own.is_some_and(|own| WorkTree::all_around(&folder).any(|tree| tree.main_top == own.main_top))
}

fn with_slashes(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}
