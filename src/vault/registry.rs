//! Every project with the code that its context note names. Hooks need this on each event, so it is cached, and
//! checking it costs one `stat` for each project.

use std::collections::HashSet;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::projects::LEVELS;
use super::{IMPORTED_FOLDER, Note, Section, Vault, file_name};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::platform::files::{self, Stamp};

/// A project inside another folder changes no stamp that is checked, and is noticed after this long.
const TRUSTED_FOR: Duration = Duration::from_secs(300);

/// One project.
#[derive(Serialize, Deserialize)]
pub struct RegisteredProject {
    /// From the vault's root.
    pub folder: String,
    /// The path of its context note, if it has one.
    pub context: Option<String>,
    /// That note's `repo`s.
    pub repos: Vec<String>,
    /// That note's `aliases`.
    pub aliases: Vec<String>,
}

/// Whether the cached register will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// It will, while no context note has changed.
    Cached,
    /// The folders are listed now.
    Listed,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    projects: Vec<RegisteredProject>,
    /// The hash of the stamps that they were read under.
    stamps: u64,
}

impl Vault {
    /// The folders directly in each scope, and then those further down that have a section.
    pub fn register(&self, cache_dir: &Path, freshness: Freshness) -> Vec<RegisteredProject> {
        let name = xxh3_64(format!("{:?}{:?}", self.root, self.scopes).as_bytes());
        let file = cache_dir.join(format!("projects/{name:016x}.json"));
        if freshness == Freshness::Cached
            && files::age(&file) < TRUSTED_FOR
            && let Some(stored) =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok())
            && self.hash_of(&self.stamps(&stored.projects)) == stored.stamps
        {
            return stored.projects;
        }
        let began = SystemTime::now();
        let projects = self.list_projects();
        let stamps = self.stamps(&projects);
        let stored = Stored { projects, stamps: self.hash_of(&stamps) };
        if stamps.iter().all(|stamp| stamp.is_settled(began))
            && self.check_private_unmoved().is_ok()
            && let Ok(bytes) = serde_json::to_vec(&stored)
        {
            let _ = files::put_private(&file, &bytes);
        }
        stored.projects
    }

    fn list_projects(&self) -> Vec<RegisteredProject> {
        let (mut projects, mut seen) = (Vec::new(), HashSet::new());
        let mut level: Vec<_> = self.projects().into_iter().map(|project| project.folder).collect();
        for depth in 1..=LEVELS {
            let is_new = |folder: &&String| seen.insert((*folder).clone());
            let folders =
                level.iter().filter(|folder| depth == 1 || self.has_project_notes(folder)).filter(is_new);
            projects.extend(folders.map(|folder| self.registered(folder)));
            if depth < LEVELS {
                level = level.iter().flat_map(|folder| self.subfolders(folder)).collect();
                // An imported `tasks.md` is no section.
                level.retain(|folder| file_name(folder) != IMPORTED_FOLDER);
            }
        }
        projects
    }

    fn registered(&self, folder: &str) -> RegisteredProject {
        let place = self.section(&self.project_at(folder), Section::Context).ok();
        let note = place.as_ref().and_then(|place| place.read().ok()?);
        let frontmatter = Frontmatter::of(&note.as_ref().map(Note::text).unwrap_or_default());
        let values = |keys: [&str; 2]| {
            keys.into_iter().flat_map(|key| frontmatter.texts(key)).map(str::to_owned).collect()
        };
        RegisteredProject {
            folder: folder.to_owned(),
            context: place.filter(|_| note.is_some()).map(|place| place.to_string()),
            repos: values(["repo", "repos"]),
            aliases: values(["aliases", "alias"]),
        }
    }

    /// Those of all that tells of `projects`. Where one has no context note, its folder shows the coming of one.
    fn stamps(&self, projects: &[RegisteredProject]) -> Vec<Stamp> {
        let mut paths: Vec<_> = self.scopes.iter().map(|scope| scope.folder.as_str()).collect();
        if self.is_flat() || projects.iter().any(|project| self.scope_of(&project.folder).is_none()) {
            paths.push("");
        }
        paths.extend(
            projects.iter().map(|project| project.context.as_ref().unwrap_or(&project.folder).as_str()),
        );
        let stamp = |path| fs::metadata(self.root.join(path)).map(|metadata| Stamp::of(&metadata));
        paths.into_iter().map(|path| stamp(path).unwrap_or_default()).collect()
    }

    /// The private rules count too, since a private project is not listed.
    fn hash_of(&self, stamps: &[Stamp]) -> u64 {
        let mut hasher = Xxh3::new();
        (stamps, self.private.fingerprint()).hash(&mut hasher);
        hasher.finish()
    }
}
