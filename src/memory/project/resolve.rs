//! Finds the project that a working folder belongs to. Hooks, tools and the command line all ask here.

use std::path::Path;

use super::working_folder::WorkingFolder;
use crate::config;
use crate::git::RemoteName;
use crate::platform::files::canonical_or_given;
use crate::vault::{Freshness, Project, RegisteredProject, file_name, loose_name};
use crate::workspace::View;

/// The project that the work at `place` is on.
pub fn project_at(place: &WorkingFolder, view: &View, freshness: Freshness) -> Option<Project> {
    let remotes =
        place.trees.iter().map(|tree| tree.remotes().iter().map(|url| RemoteName::of(url)).collect());
    let search = Search { place, remotes: remotes.collect(), register: &view.register(freshness) };
    let found = search
        .by_repo()
        .or_else(|| search.by_own_folder(view))
        .or_else(|| search.by_alias())
        .or_else(|| search.by_name())?;
    Some(view.project_at(&found.folder))
}

struct Search<'a> {
    place: &'a WorkingFolder,
    /// Those of each of its work trees.
    remotes: Vec<Vec<RemoteName>>,
    register: &'a [RegisteredProject],
}

impl Search<'_> {
    /// The project whose `repo` comes closest to the folder; of several, the first.
    fn by_repo(&self) -> Option<&RegisteredProject> {
        let mut distances = Vec::new();
        for project in self.register {
            distances
                .extend(project.repos.iter().filter_map(|repo| Some((self.levels_below(repo)?, project))));
        }
        distances.into_iter().min_by_key(|(levels, _)| *levels).map(|(_, project)| project)
    }

    /// How many levels the folder lies below what `repo` names, if it lies in that.
    fn levels_below(&self, repo: &str) -> Option<usize> {
        let WorkingFolder { folder, trees } = self.place;
        let below = |folder: &Path, top: &Path| Some(folder.strip_prefix(top).ok()?.iter().count());
        let (repository, part) = split_part(repo);
        if let Some(index) = self.tree_with_remote(repository) {
            return below(folder, &trees[index].top.join(part));
        }
        if !is_folder(repository) {
            return None;
        }
        let top = canonical_or_given(&config::expand(repository)).join(part);
        // A linked worktree stands for the same folder in the main one.
        let in_main_tree =
            trees.iter().find_map(|tree| below(&tree.main_top.join(self.place.inside(tree)), &top));
        // A folder's own name can hold a `#`.
        in_main_tree.or(below(folder, &top)).or(below(folder, &config::expand(repo)))
    }

    fn tree_with_remote(&self, repository: &str) -> Option<usize> {
        let wanted = RemoteName::of(repository);
        self.remotes.iter().position(|remotes| remotes.iter().any(|own| own.is_same_as(&wanted)))
    }

    /// For work inside the vault itself.
    fn by_own_folder(&self, view: &View) -> Option<&RegisteredProject> {
        let inside = self.place.folder.strip_prefix(view.root()).ok()?;
        let around = self.register.iter().filter(|project| inside.starts_with(&project.folder));
        around.max_by_key(|project| project.folder.len())
    }

    fn by_alias(&self) -> Option<&RegisteredProject> {
        let names = [self.repository_names(), self.folder_names()].concat();
        names.iter().filter(|name| !name.is_empty()).map(|name| loose_name(name)).find_map(|name| {
            self.candidates().find(|project| project.aliases.iter().any(|alias| loose_name(alias) == name))
        })
    }

    fn by_name(&self) -> Option<&RegisteredProject> {
        let folders = self.folder_names();
        let nearest = self.repository_names().iter().chain(folders.first()).find_map(|name| self.named(name));
        // The folders further up have names like `Projects`, which any vault may have a folder of.
        nearest.or_else(|| {
            folders.iter().filter_map(|name| self.named(name)).find(|project| project.context.is_some())
        })
    }

    fn named(&self, name: &str) -> Option<&RegisteredProject> {
        let exact = self.candidates().find(|project| file_name(&project.folder) == name);
        exact.or_else(|| {
            self.candidates().find(|project| loose_name(file_name(&project.folder)) == loose_name(name))
        })
    }

    /// The projects that a name may select. Two clients may each have a `shop`.
    fn candidates(&self) -> impl Iterator<Item = &RegisteredProject> {
        self.register.iter().filter(|project| !self.is_about_other_code(project))
    }

    /// Whether `project` says where its code is, and that is not this repository. A bare word says nothing.
    fn is_about_other_code(&self, project: &RegisteredProject) -> bool {
        let mut claims = project.repos.iter().map(|repo| split_part(repo).0).peekable();
        let is_other = |repository: &str| {
            (repository.contains(['/', ':']) || is_folder(repository)) && !self.is_own_repository(repository)
        };
        claims.peek().is_some() && claims.all(is_other)
    }

    /// Whether the remote or the folder `repository` is in one of the repositories around the working folder.
    fn is_own_repository(&self, repository: &str) -> bool {
        if self.tree_with_remote(repository).is_some() {
            return true;
        }
        is_folder(repository) && {
            let folder = canonical_or_given(&config::expand(repository));
            self.place.trees.iter().any(|tree| folder.starts_with(&tree.main_top))
        }
    }

    /// Those of the repositories' folders and remotes, from the inside out.
    fn repository_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (tree, remotes) in self.place.trees.iter().zip(&self.remotes) {
            names.push(name_of(&tree.main_top).trim_end_matches(".git").to_owned());
            names.extend(remotes.iter().map(|remote| remote.repository().to_owned()));
        }
        names
    }

    /// Those of the folder and the ones above it, below the home folder. Inside a repository there are none, since its
    /// subfolders have names like `docs` and `shop` whatever it is about.
    fn folder_names(&self) -> Vec<String> {
        if !self.place.trees.is_empty() {
            return Vec::new();
        }
        let home = canonical_or_given(&config::home());
        self.place.folder.ancestors().take_while(|above| *above != home).map(name_of).collect()
    }
}

/// The repository that a `repo` names, and the part of it after any `#`.
fn split_part(repo: &str) -> (&str, &str) {
    let (repository, part) = repo.trim().rsplit_once('#').unwrap_or((repo.trim(), ""));
    (repository, part.trim_start_matches("./").trim_matches('/'))
}

fn is_folder(repository: &str) -> bool {
    repository.starts_with('~') || Path::new(repository).is_absolute()
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
