//! Finds the project that a working folder belongs to. Hooks, tools and the command line all ask here.

use std::path::Path;

use super::working_folder::WorkingFolder;
use crate::config;
use crate::git::RemoteName;
use crate::platform::files::canonical_or_given;
use crate::vault::{Freshness, Project, RegisteredProject, file_name, loose_name};
use crate::workspace::View;

/// The project that `working_folder` belongs to. The first rule that matches decides: a project's `repo` property, the
/// project's own folder in the vault, one of its aliases, or its name.
pub fn project_at(working_folder: &WorkingFolder, view: &View, freshness: Freshness) -> Option<Project> {
    let mut remotes = Vec::new();
    for tree in &working_folder.trees {
        remotes.push(tree.remotes().iter().map(|url| RemoteName::parse(url)).collect());
    }
    let resolver =
        ProjectResolver { working_folder, remotes, register: &view.registered_projects(freshness) };
    let project = resolver
        .by_repo()
        .or_else(|| resolver.by_vault_folder(view))
        .or_else(|| resolver.by_alias())
        .or_else(|| resolver.by_name())?;
    Some(view.project_at(&project.folder))
}

/// The projects that `project` is a part of: those of the same repository whose folder in it encloses the `#subfolder`
/// of `project`.
pub fn enclosing_projects(project: &Project, view: &View) -> Vec<Project> {
    let register = view.registered_projects(Freshness::Cached);
    let Some(part) = register.iter().find(|registered| registered.folder == project.folder) else {
        return Vec::new();
    };
    let enclosing = register
        .iter()
        .filter(|outer| outer.folder != part.folder && part.repos.iter().any(|repo| encloses(outer, repo)));
    enclosing.map(|outer| view.project_at(&outer.folder)).collect()
}

/// Whether the `outer` project stands for a folder above the one that `repo` names, in the same repository.
fn encloses(outer: &RegisteredProject, repo: &str) -> bool {
    let (repository, subfolder) = split_subfolder(repo);
    if subfolder.is_empty() {
        return false;
    }
    let remote = RemoteName::parse(repository);
    if outer.repos.is_empty() {
        return loose_name(file_name(&outer.folder)) == loose_name(remote.repository());
    }
    outer.repos.iter().map(|repo| split_subfolder(repo)).any(|(outer_repository, outer_subfolder)| {
        (outer_repository == repository || RemoteName::parse(outer_repository).is_same_as(&remote))
            && outer_subfolder != subfolder
            && Path::new(subfolder).starts_with(outer_subfolder)
    })
}

/// Matches one working folder against the vault's projects.
struct ProjectResolver<'a> {
    working_folder: &'a WorkingFolder,
    /// The remotes of each work tree in `working_folder.trees`, in the same order.
    remotes: Vec<Vec<RemoteName>>,
    register: &'a [RegisteredProject],
}

impl ProjectResolver<'_> {
    /// The project whose `repo` encloses the working folder most closely. The first project wins a tie.
    fn by_repo(&self) -> Option<&RegisteredProject> {
        let mut distances = Vec::new();
        for project in self.register {
            for repo in &project.repos {
                if let Some(levels) = self.levels_below(repo) {
                    distances.push((levels, project));
                }
            }
        }
        distances.into_iter().min_by_key(|(levels, _)| *levels).map(|(_, project)| project)
    }

    /// How many levels the working folder lies below the folder that `repo` names, or `None` if it lies outside.
    /// `repo` is a remote or a local path, optionally followed by `#subfolder`.
    fn levels_below(&self, repo: &str) -> Option<usize> {
        let WorkingFolder { folder, trees } = self.working_folder;
        let depth_in = |folder: &Path, root: &Path| Some(folder.strip_prefix(root).ok()?.iter().count());
        let (repository, subfolder) = split_subfolder(repo);
        if let Some(index) = self.tree_with_remote(repository) {
            return depth_in(folder, &trees[index].root.join(subfolder));
        }
        if !is_local_path(repository) {
            return None;
        }
        let root = canonical_or_given(&config::expand_path(repository)).join(subfolder);
        // A folder in a linked worktree stands for the same folder in the main worktree.
        let depth_in_main_tree = trees.iter().find_map(|tree| {
            let folder_in_main_tree = tree.main_root.join(self.working_folder.relative_to(tree));
            depth_in(&folder_in_main_tree, &root)
        });
        // The `#` may be part of a folder's name, so `repo` is also tried as a whole.
        depth_in_main_tree.or(depth_in(folder, &root)).or(depth_in(folder, &config::expand_path(repo)))
    }

    /// The index of the innermost enclosing work tree that has `repository` as a remote.
    fn tree_with_remote(&self, repository: &str) -> Option<usize> {
        let remote_name = RemoteName::parse(repository);
        self.remotes.iter().position(|remotes| remotes.iter().any(|remote| remote.is_same_as(&remote_name)))
    }

    /// For a working folder inside the vault itself, the innermost project that contains it.
    fn by_vault_folder(&self, view: &View) -> Option<&RegisteredProject> {
        let path_in_vault = self.working_folder.folder.strip_prefix(view.root()).ok()?;
        let enclosing = self.register.iter().filter(|project| path_in_vault.starts_with(&project.folder));
        enclosing.max_by_key(|project| project.folder.len())
    }

    /// The project that has the name of an enclosing repository or folder as an alias. The innermost name wins.
    fn by_alias(&self) -> Option<&RegisteredProject> {
        let names = [self.repository_names(), self.folder_names()].concat();
        for name in names.iter().filter(|name| !name.is_empty()) {
            let name = loose_name(name);
            for project in self.candidates() {
                if project.aliases.iter().any(|alias| loose_name(alias) == name) {
                    return Some(project);
                }
            }
        }
        None
    }

    /// The project that is named like an enclosing repository or the working folder, or else like a folder further up.
    fn by_name(&self) -> Option<&RegisteredProject> {
        let folder_names = self.folder_names();
        for name in self.repository_names().iter().chain(folder_names.first()) {
            if let Some(project) = self.find_named(name) {
                return Some(project);
            }
        }
        // Folders further up have generic names like `Projects`, so they match only a project with a context note.
        folder_names.iter().filter_map(|name| self.find_named(name)).find(|project| project.context.is_some())
    }

    /// The candidate project whose folder is called `name`. An exact match wins over a loose one.
    fn find_named(&self, name: &str) -> Option<&RegisteredProject> {
        let exact = self.candidates().find(|project| file_name(&project.folder) == name);
        exact.or_else(|| {
            self.candidates().find(|project| loose_name(file_name(&project.folder)) == loose_name(name))
        })
    }

    /// The projects that a name or alias may select. Those that belong to other repositories are excluded, since two
    /// clients may each have a `shop`.
    fn candidates(&self) -> impl Iterator<Item = &RegisteredProject> {
        self.register.iter().filter(|project| !self.names_only_other_repositories(project))
    }

    /// Whether `project` has `repo` values, and each of them names a repository that does not enclose the working
    /// folder. A bare word does not count as naming a repository.
    fn names_only_other_repositories(&self, project: &RegisteredProject) -> bool {
        let names_other_repository = |repo: &String| {
            let (repository, _) = split_subfolder(repo);
            let is_remote_or_path = repository.contains(['/', ':']) || is_local_path(repository);
            is_remote_or_path && !self.is_enclosing_repository(repository)
        };
        !project.repos.is_empty() && project.repos.iter().all(names_other_repository)
    }

    /// Whether `repository`, a remote or a local path, belongs to one of the repositories around the working folder.
    fn is_enclosing_repository(&self, repository: &str) -> bool {
        if self.tree_with_remote(repository).is_some() {
            return true;
        }
        if !is_local_path(repository) {
            return false;
        }
        let folder = canonical_or_given(&config::expand_path(repository));
        self.working_folder.trees.iter().any(|tree| folder.starts_with(&tree.main_root))
    }

    /// The folder names and remote names of the enclosing repositories, innermost first.
    fn repository_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (tree, remotes) in self.working_folder.trees.iter().zip(&self.remotes) {
            names.push(folder_name(&tree.main_root).trim_end_matches(".git").to_owned());
            names.extend(remotes.iter().map(|remote| remote.repository().to_owned()));
        }
        names
    }

    /// The names of the working folder and its ancestors below the home folder, innermost first. Empty inside a
    /// repository, since its subfolders have names like `docs` and `shop` whatever it is about.
    fn folder_names(&self) -> Vec<String> {
        if !self.working_folder.trees.is_empty() {
            return Vec::new();
        }
        let home = canonical_or_given(&config::home());
        self.working_folder.folder.ancestors().take_while(|above| *above != home).map(folder_name).collect()
    }
}

/// Splits a `repo` value of the form `repository#subfolder`. Without a `#`, the subfolder is empty.
fn split_subfolder(repo: &str) -> (&str, &str) {
    let (repository, subfolder) = repo.trim().rsplit_once('#').unwrap_or((repo.trim(), ""));
    (repository, subfolder.trim_start_matches("./").trim_matches('/'))
}

fn is_local_path(repository: &str) -> bool {
    repository.starts_with('~') || Path::new(repository).is_absolute()
}

fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
