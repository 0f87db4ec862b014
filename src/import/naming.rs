//! The names of originals. A repeat knows a file by its name, which for one in a repository is the same in every clone.

use std::path::{Path, PathBuf};

use crate::config;
use crate::git::{RemoteName, WorkTree};
use crate::platform::files;
use crate::vault::file_name;

/// Names the files in and around one folder.
pub(super) struct Naming {
    folder: PathBuf,
    /// The top and the name of the repository that the folder is in.
    repository: Option<(PathBuf, String)>,
    home: PathBuf,
}

impl Naming {
    pub fn around(folder: &Path) -> Self {
        let home = files::canonical(config::home()).unwrap_or_default();
        // A home folder that is kept in git is no project's code.
        let tree = WorkTree::all_around(folder).next().filter(|tree| tree.top != home);
        let repository = tree.map(|tree| {
            let name = match tree.remotes().first() {
                Some(remote) => RemoteName::of(remote).path().to_owned(),
                None => on_this_machine(&tree.main_top, &home),
            };
            (tree.top, name)
        });
        Self { folder: folder.to_owned(), repository, home }
    }

    /// The top of the repository, from which a link that starts with `/` counts.
    pub fn top(&self) -> Option<&Path> {
        self.repository.as_ref().map(|(top, _)| top.as_path())
    }

    pub fn name_of(&self, file: &Path) -> String {
        match &self.repository {
            Some((top, name)) if file.starts_with(top) => format!("{name}/{}", from(top, file)),
            _ => on_this_machine(file, &self.home),
        }
    }

    /// The end of its name, which is the path that its copy should have among the imported notes.
    pub fn short_name_of(&self, file: &Path) -> String {
        match &self.repository {
            Some((top, name)) => format!("{}/{}", file_name(name), from(top, file)),
            None => from(self.folder.parent().unwrap_or(&self.folder), file),
        }
    }

    /// Whether `name` is that of a file in the folder which is not there any more.
    pub fn has_lost(&self, name: &str) -> bool {
        let own = format!("{}/", self.name_of(&self.folder).trim_end_matches('/'));
        name.strip_prefix(&own).is_some_and(|inside| !self.folder.join(inside).exists())
    }
}

fn on_this_machine(path: &Path, home: &Path) -> String {
    if path.starts_with(home) { format!("~/{}", from(home, path)) } else { path.display().to_string() }
}

/// The way from `folder` down to `path`, with `/`.
fn from(folder: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}
