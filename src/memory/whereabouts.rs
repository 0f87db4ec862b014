//! Finds the project that a working folder belongs to.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::config;
use crate::git::{RemoteName, WorkTree, without_credentials};
use crate::vault::{Freshness, Project, Registered, file_name, loose_name};
use crate::workspace::{Call, View};

/// A working folder, and the repositories around it.
pub struct Whereabouts {
    folder: PathBuf,
    /// From the inside out.
    trees: Vec<WorkTree>,
}

/// How a project was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FoundBy {
    /// Its context note names this code as its `repo`.
    RepoProperty,
    /// One of that note's `aliases` is the code's name.
    Alias,
    /// It has the code's name, or the folder is its own.
    Name,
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

impl Whereabouts {
    /// Those of the caller, if its folder is known.
    pub fn of_caller(call: &Call) -> Option<Self> {
        Some(Self::of(Path::new(call.caller.folder.as_ref()?), call.view().ok()?.root()))
    }

    /// Those of `folder`. The repository of the `vault` holds no code, and neither does one of the home folder.
    pub fn of(folder: &Path, vault: &Path) -> Self {
        let (folder, home) = (real(folder), real(&config::home()));
        let trees =
            WorkTree::all_around(&folder).filter(|tree| tree.top != vault && tree.top != home).collect();
        Self { folder, trees }
    }

    /// The branch that is checked out there.
    pub fn branch(&self) -> Option<String> {
        self.trees.first()?.branch()
    }

    /// What a context note's `repo` would be for this folder, if it is in a repository.
    pub fn as_repo(&self) -> Option<String> {
        let tree = self.trees.first()?;
        let repository = match tree.remotes().first().filter(|url| !url.starts_with('.')) {
            Some(url) => without_credentials(url),
            None => tree.main_top.to_str()?.to_owned(),
        };
        let part = with_slashes(self.inside(tree));
        Some(if part.is_empty() { repository } else { format!("{repository}#{part}") })
    }

    /// The file at `path`, which may count from the working folder, unless it belongs to other code.
    pub fn code_file(&self, path: &Path) -> Option<CodeFile> {
        let typed = self.folder.join(path);
        // The file itself may be a link, or have just been deleted.
        let file = real(typed.parent()?).join(typed.file_name()?);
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

    /// The project that the work there is on.
    pub fn project(&self, view: &View, freshness: Freshness) -> Option<(Project, FoundBy)> {
        let register = view.register(freshness);
        let remotes: Vec<Vec<_>> = self
            .trees
            .iter()
            .map(|tree| tree.remotes().iter().map(|url| RemoteName::of(url)).collect())
            .collect();
        let (found, by) = match self.by_repo(&register, &remotes) {
            Some(found) => (found, FoundBy::RepoProperty),
            None => self.by_own_folder(&register, view).or_else(|| self.by_name(&register, &remotes))?,
        };
        Some((view.project_at(&found.folder), by))
    }

    /// The project whose `repo` comes closest to the folder; of several, the first.
    fn by_repo<'r>(&self, register: &'r [Registered], remotes: &[Vec<RemoteName>]) -> Option<&'r Registered> {
        let distances = register.iter().flat_map(|project| {
            project.repos.iter().filter_map(move |repo| Some((self.levels_below(repo, remotes)?, project)))
        });
        distances.min_by_key(|(levels, _)| *levels).map(|(_, project)| project)
    }

    /// How many levels the folder lies below what `repo` names, if it lies in that.
    fn levels_below(&self, repo: &str, remotes: &[Vec<RemoteName>]) -> Option<usize> {
        let (repository, part) = repo.trim().rsplit_once('#').unwrap_or((repo.trim(), ""));
        let part = part.trim_start_matches("./").trim_matches('/');
        let below =
            |folder: &Path, top: &Path| Some(folder.strip_prefix(top.join(part)).ok()?.iter().count());
        let remote = RemoteName::of(repository);
        for (tree, remotes) in self.trees.iter().zip(remotes) {
            if remotes.iter().any(|own| own.is_same_as(&remote)) {
                return below(&self.folder, &tree.top);
            }
        }
        if !repository.starts_with('~') && !Path::new(repository).is_absolute() {
            return None;
        }
        let top = real(&config::expand(repository));
        // A linked worktree stands for the same folder in the main one.
        let in_main_trees = self.trees.iter().map(|tree| tree.main_top.join(self.inside(tree)));
        let mut levels = in_main_trees.chain([self.folder.clone()]).filter_map(|folder| below(&folder, &top));
        // A folder's own name can hold a `#`.
        levels.next().or_else(|| Some(self.folder.strip_prefix(config::expand(repo)).ok()?.iter().count()))
    }

    /// For work inside the vault itself.
    fn by_own_folder<'r>(
        &self,
        register: &'r [Registered],
        view: &View,
    ) -> Option<(&'r Registered, FoundBy)> {
        let inside = self.folder.strip_prefix(view.root()).ok()?;
        let around = register.iter().filter(|project| inside.starts_with(&project.folder));
        Some((around.min_by_key(|project| Reverse(project.folder.len()))?, FoundBy::Name))
    }

    fn by_name<'r>(
        &self,
        register: &'r [Registered],
        remotes: &[Vec<RemoteName>],
    ) -> Option<(&'r Registered, FoundBy)> {
        let mut repositories = Vec::new();
        for (tree, remotes) in self.trees.iter().zip(remotes) {
            repositories.push(name_of(&tree.main_top).trim_end_matches(".git").to_owned());
            repositories.extend(remotes.iter().map(|remote| remote.repository().to_owned()));
        }
        let top = self.trees.first().map_or(real(&config::home()), |tree| tree.top.clone());
        let folders: Vec<_> =
            self.folder.ancestors().take_while(|above| *above != top).map(name_of).collect();

        let with_alias = |name: &String| {
            let name = loose_name(name);
            register.iter().find(|project| project.aliases.iter().any(|alias| loose_name(alias) == name))
        };
        let named = |name: &String| {
            let loose = loose_name(name);
            let exact = register.iter().find(|project| file_name(&project.folder) == name);
            exact.or_else(|| register.iter().find(|project| loose_name(file_name(&project.folder)) == loose))
        };
        if let Some(found) =
            repositories.iter().chain(&folders).filter(|name| !name.is_empty()).find_map(with_alias)
        {
            return Some((found, FoundBy::Alias));
        }
        // The folders further up have names like `Projects`, which any vault may have a folder of.
        let further_up = || folders.iter().filter_map(named).find(|project| project.context.is_some());
        let found = repositories.iter().chain(folders.first()).find_map(named).or_else(further_up)?;
        Some((found, FoundBy::Name))
    }

    /// The folder from the top of `tree`.
    fn inside(&self, tree: &WorkTree) -> &Path {
        self.folder.strip_prefix(&tree.top).unwrap_or(Path::new(""))
    }
}

fn real(folder: &Path) -> PathBuf {
    dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned())
}

fn with_slashes(path: &Path) -> String {
    path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
