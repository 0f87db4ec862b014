//! Lists every project with the repositories and aliases that its context note names. Hooks need this registry on each
//! event, so it is cached, and validating the cache costs one `stat` for each project.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::derived::hash_of;
use super::projects::MAX_PROJECT_DEPTH;
use super::{IMPORTED_FOLDER, Note, Section, Vault, file_name};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::platform::files::{self, Stamp};

/// When the cached registry expires. A new nested project changes no checked stamp, and is noticed only then.
const MAX_CACHE_AGE: Duration = Duration::from_secs(300);

/// One project in the registry.
#[derive(Serialize, Deserialize)]
pub struct RegisteredProject {
    /// The project's folder, relative to the vault's root.
    pub folder: String,
    /// The path of the project's context note, if it has one.
    pub context: Option<String>,
    /// The values of the context note's `repo` and `repos` properties.
    pub repos: Vec<String>,
    /// The values of the context note's `aliases` and `alias` properties.
    pub aliases: Vec<String>,
    /// The values of the context note's `sources` property, which name files in the code's repository.
    pub sources: Vec<String>,
}

/// Whether the caller accepts the cached registry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// Use the cache, as long as no context note has changed.
    Cached,
    /// List the folders again.
    Listed,
}

/// The content of the cache file.
#[derive(Serialize, Deserialize)]
struct CachedRegistry {
    projects: Vec<RegisteredProject>,
    /// The [`Vault::registry_fingerprint`] at the time when the projects were read.
    stamps: u64,
}

impl Vault {
    /// The project registry, from the cache if that is allowed and valid. Otherwise it is rebuilt and cached.
    pub fn registered_projects(&self, cache_dir: &Path, freshness: Freshness) -> Vec<RegisteredProject> {
        let vault_hash = xxh3_64(format!("{:?}{:?}", self.root, self.scopes).as_bytes());
        let cache_file = cache_dir.join(format!("projects/{vault_hash:016x}.json"));
        if freshness == Freshness::Cached
            && let Some(projects) = self.read_cached_registry(&cache_file)
        {
            return projects;
        }
        let started = SystemTime::now();
        let projects = self.build_registry();
        let stamps = self.registry_stamps(&projects);
        let registry = CachedRegistry { projects, stamps: self.registry_fingerprint(&stamps) };
        // A file that changed a moment ago could change again and keep its stamp, which would leave the cache stale.
        if stamps.iter().all(|stamp| stamp.is_settled(started))
            && self.check_no_private_rename().is_ok()
            && let Ok(bytes) = serde_json::to_vec(&registry)
        {
            let _ = files::write_private_file(&cache_file, &bytes);
        }
        registry.projects
    }

    /// The projects in `cache_file`, or `None` if it is unreadable, expired or out of date.
    fn read_cached_registry(&self, cache_file: &Path) -> Option<Vec<RegisteredProject>> {
        if files::age(cache_file) >= MAX_CACHE_AGE {
            return None;
        }
        let cached: CachedRegistry = serde_json::from_slice(&fs::read(cache_file).ok()?).ok()?;
        let fingerprint = self.registry_fingerprint(&self.registry_stamps(&cached.projects));
        if fingerprint == cached.stamps { Some(cached.projects) } else { None }
    }

    /// Reads all projects from disk: first those of [`Self::projects`], then nested folders that have project notes.
    fn build_registry(&self) -> Vec<RegisteredProject> {
        let mut projects = Vec::new();
        let mut seen = HashSet::new();
        let mut level: Vec<_> = self.projects().into_iter().map(|project| project.folder).collect();
        for depth in 1..=MAX_PROJECT_DEPTH {
            for folder in &level {
                let is_project = depth == 1 || self.has_project_notes(folder);
                if is_project && seen.insert(folder.clone()) {
                    projects.push(self.read_registered_project(folder));
                }
            }
            if depth < MAX_PROJECT_DEPTH {
                level = level.iter().flat_map(|folder| self.subfolders_of_listed(folder)).collect();
                // An imported `tasks.md` is not a section, and must not make its folder a project.
                level.retain(|folder| file_name(folder) != IMPORTED_FOLDER);
            }
        }
        projects
    }

    /// Builds the registry entry of the project in `folder` from its context note, which may be missing.
    fn read_registered_project(&self, folder: &str) -> RegisteredProject {
        let context_path = self.section(&self.project_at(folder), Section::Context).ok();
        let note = context_path.as_ref().and_then(|path| path.read().ok().flatten());
        let frontmatter = Frontmatter::parse(&note.as_ref().map(Note::text).unwrap_or_default());
        let values_of = |keys: [&str; 2]| {
            keys.into_iter().flat_map(|key| frontmatter.texts(key)).map(str::to_owned).collect()
        };
        RegisteredProject {
            folder: folder.to_owned(),
            context: if note.is_some() { context_path.map(|path| path.to_string()) } else { None },
            repos: values_of(["repo", "repos"]),
            aliases: values_of(["aliases", "alias"]),
            sources: frontmatter
                .texts("sources")
                .flat_map(|list| list.split(", "))
                .map(str::to_owned)
                .collect(),
        }
    }

    /// The stamps of every file and folder whose change invalidates the cached `projects`.
    fn registry_stamps(&self, projects: &[RegisteredProject]) -> Vec<Stamp> {
        let mut paths: Vec<_> = self.scopes.iter().map(|scope| scope.folder.as_str()).collect();
        let root_holds_projects =
            self.is_flat() || projects.iter().any(|project| self.scope_of(&project.folder).is_none());
        if root_holds_projects {
            paths.push("");
        }
        for project in projects {
            // Without a context note, the folder's stamp shows when one is created.
            paths.push(project.context.as_deref().unwrap_or(&project.folder));
        }
        let stamp_of =
            |path| fs::metadata(self.root.join(path)).map(|metadata| Stamp::from_metadata(&metadata));
        paths.into_iter().map(|path| stamp_of(path).unwrap_or_default()).collect()
    }

    /// Hashes `stamps` together with the privacy rules, which matter because a private project is not listed.
    fn registry_fingerprint(&self, stamps: &[Stamp]) -> u64 {
        hash_of(&(stamps, self.private_rules.fingerprint()))
    }
}
