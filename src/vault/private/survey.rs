//! Finds the places that private rules depend on, and follows them when they are renamed.
//!
//! A survey lists the whole vault, so it is stored and renewed only now and then. In between, a call checks that each
//! place is still where it was.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::listing::Listing;
use super::places::{Place, SAMPLE_SIZE};
use super::rules::{ANY_NAME, PrivateRules};
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::vault::{file_name, folder_of, stem};

/// A new private folder that no rule names outright is known after so many seconds.
const RENEWED_AFTER: i64 = 60;
/// A checkout removes the old folder before it makes the new one, so for so many seconds every call looks for a lost place.
const SOUGHT_FOR: i64 = 10;
/// Renames are looked for in so many of the latest commits.
const MAX_COMMITS: usize = 2000;
const GIT_TIMEOUT: Duration = Duration::from_secs(5);

/// What was found. It is a stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub places: Vec<Place>,
    /// In seconds since 1970.
    time: i64,
    /// Those of the rules' plain paths that existed.
    present_paths: Vec<String>,
    /// The hash of each folder's path. A renamed folder has a new one.
    folders: BTreeSet<u64>,
    /// The commit up to which git's renames have been taken in.
    known_commit: Option<CommitId>,
}

impl Survey {
    /// Whether the vault may have changed in a way that matters to `rules`.
    pub fn is_outdated(&self, root: &Path, rules: &PrivateRules) -> bool {
        let now = clock::now();
        let needs_search = |place: &Place| match place.lost_at {
            Some(time) => now - time < SOUGHT_FOR || root.join(&place.path).exists(),
            None => !place.is_in_place(root),
        };
        !(0..RENEWED_AFTER).contains(&(now - self.time))
            || self.places.iter().any(needs_search)
            || present_paths(root, rules) != self.present_paths
    }

    /// Has the next survey read git's renames anew, since other ones matter to other rules.
    pub fn forget_commits(&mut self) {
        self.known_commit = None;
    }

    /// Surveys the vault under these versions of the rules, and returns the rules that result.
    pub fn renew(&mut self, root: &Path, texts: &[String]) -> PrivateRules {
        // These come first, so that a folder which appears during the survey calls for another.
        self.present_paths = present_paths(root, &PrivateRules::new(root, texts, &[]));
        let mut listing = Listing::of(root);
        self.follow_renames(root, &listing);
        // A listing can miss a folder that moves while it is made.
        if self.places.iter().any(|place| place.lost_at.is_none() && !listing.has(&place.path)) {
            listing = Listing::of(root);
            self.follow_renames(root, &listing);
        }
        let mut rules = PrivateRules::new(root, texts, &self.places);
        let mut private_files = listing.files_where(|path| rules.covers(path));

        // Git knows of renames that no process saw, as in a new clone.
        if (self.known_commit.is_none() || !rules.idle_lines(root, &private_files).is_empty())
            && let Some(repo) = Repo::discover(root)
        {
            if let Err(error) = self.learn_from_git(&repo, &rules, &listing) {
                tracing::warn!(error = ?error.kind, "git's renames of private folders were not read");
            }
            self.follow_renames(root, &listing);
            rules = PrivateRules::new(root, texts, &self.places);
            private_files = listing.files_where(|path| rules.covers(path));
        }

        self.record_places(root, &rules, &listing, &private_files);
        if !self.places.iter().any(|place| place.lost_at.is_some_and(|time| clock::now() - time < SOUGHT_FOR))
        {
            self.folders = listing.folders.iter().map(|folder| hash_of(folder)).collect();
        }
        self.time = clock::now();
        PrivateRules::new(root, texts, &self.places)
    }

    /// Gives each place that has left its path the one where it is now.
    fn follow_renames(&mut self, root: &Path, listing: &Listing) {
        for place in self.places.iter_mut().filter(|place| !place.is_in_place(root)) {
            let of_its_kind = if place.is_folder { &listing.folders } else { &listing.files };
            let is_new =
                |folder: &&String| !self.folders.contains(&hash_of(folder)) && **folder != place.path;
            // A folder that is only copied, or made again by a checkout, still has its files at its own path.
            let copy = || {
                let mut new_folders = listing.folders.iter().filter(is_new);
                new_folders
                    .find(|folder| place.has_copy_at(root, folder))
                    .filter(|_| !place.has_copy_at(root, &place.path))
            };
            if let Some(path) = of_its_kind.iter().find(|path| place.is_at(root, path)).or_else(copy) {
                place.move_to(path);
            }
        }
    }

    /// Adds the renames that were committed, and the private folders of the last commit that are gone from the disk.
    fn learn_from_git(&mut self, repo: &Repo, rules: &PrivateRules, listing: &Listing) -> Result<()> {
        let deadline = &Deadline::after(GIT_TIMEOUT);
        let Some(head) = repo.head(deadline) else { return Ok(()) };
        let since = self.known_commit.replace(head.clone());
        let is_gone = |path: &str| !listing.has(path);
        if since.as_ref() != Some(&head) {
            for (from, to) in repo.folder_renames(since.as_ref(), MAX_COMMITS, deadline)? {
                if is_gone(&from) {
                    self.add_rename(from, &to);
                }
            }
        }

        let mut gone = BTreeMap::<String, Vec<(String, String)>>::new();
        for (path, id) in repo.deleted_files(deadline)?.into_iter().filter(|(path, _)| rules.covers(path)) {
            let Some(folder) = folder_that_matters(rules, &path).filter(|folder| is_gone(folder)) else {
                continue;
            };
            gone.entry(folder.to_owned()).or_default().push((path[folder.len()..].to_owned(), id));
        }
        if !gone.is_empty() && self.folders.is_empty() {
            self.folders = repo.committed_folders(deadline)?.iter().map(|folder| hash_of(folder)).collect();
        }
        for (path, mut sample) in gone {
            sample.truncate(SAMPLE_SIZE);
            match self.places.iter_mut().find(|place| place.path == path) {
                Some(place) if place.sample.is_empty() => place.sample = sample,
                Some(_) => {}
                None => self.places.push(Place { path, is_folder: true, sample, ..Place::default() }),
            }
        }
        Ok(())
    }

    fn add_rename(&mut self, from: String, to: &str) {
        match self.places.iter_mut().find(|place| place.path == from) {
            Some(place) => place.move_to(to),
            None => self.places.push(Place {
                path: to.to_owned(),
                former_paths: vec![from],
                is_folder: true,
                ..Place::default()
            }),
        }
    }

    /// Replaces the places with those that `rules` depend on now, which keep their former paths.
    fn record_places(
        &mut self,
        root: &Path,
        rules: &PrivateRules,
        listing: &Listing,
        private_files: &[String],
    ) {
        let mut folders = BTreeSet::new();
        let is_outermost =
            |folder: &&String| rules.hide(folder, true) && !rules.hide(folder_of(folder), true);
        folders.extend(listing.folders.iter().filter(is_outermost).map(String::as_str));
        folders.extend(private_files.iter().filter_map(|file| folder_that_matters(rules, file)));
        let files_under = |place: &str| -> Vec<&str> {
            let prefix = format!("{place}/");
            let later = &private_files[private_files.partition_point(|file| *file < prefix)..];
            later.iter().map(String::as_str).take_while(|file| file.starts_with(&prefix)).collect()
        };
        let renamed = self.places.iter().filter(|place| !place.former_paths.is_empty());
        folders.extend(renamed.map(|place| place.path.as_str()).filter(|path| !files_under(path).is_empty()));

        let mut places = BTreeMap::new();
        for folder in folders {
            places.insert(folder.to_owned(), Place::observe(root, folder, true, &files_under(folder)));
        }
        for file in private_files.iter().filter(|file| is_named_by_rule(rules, file)) {
            places.insert(file.clone(), Place::observe(root, file, false, &[]));
        }
        for earlier in std::mem::take(&mut self.places) {
            if let Some(place) = places.get_mut(&earlier.path) {
                for former in earlier.former_paths {
                    place.add_former_path(former);
                }
                // It has been renamed again since it was listed, and only the earlier record can find it.
                if place.identity.is_none() && place.sample.is_empty() {
                    (place.identity, place.sample) = (earlier.identity, earlier.sample);
                }
            } else if !listing.has(&earlier.path) && is_worth_seeking(rules, &earlier) {
                let lost_at = if listing.is_disturbed {
                    earlier.lost_at
                } else {
                    earlier.lost_at.or(Some(clock::now()))
                };
                places.insert(earlier.path.clone(), Place { lost_at, ..earlier });
            }
        }
        self.places = places.into_values().collect();
    }
}

/// The folder whose rename would expose the private `file`: the outermost private one above it, or else its own.
fn folder_that_matters<'a>(rules: &PrivateRules, file: &'a str) -> Option<&'a str> {
    let mut above = file.match_indices('/').map(|(end, _)| &file[..end]);
    let is_private_anywhere = || rules.covers(&format!("{ANY_NAME}/{}", file_name(file)));
    let own = || Some(folder_of(file)).filter(|folder| !folder.is_empty() && !is_private_anywhere());
    above.find(|folder| rules.hide(folder, true)).or_else(own)
}

/// Whether the private `file` is so by its whole name. To rename one out of a pattern like `*.private.md` is to publish it.
fn is_named_by_rule(rules: &PrivateRules, file: &str) -> bool {
    let name_start = file.len() - file_name(file).len();
    let stem_end = name_start + stem(file).len();
    [name_start, stem_end]
        .iter()
        .all(|at| !rules.covers(&format!("{}{ANY_NAME}{}", &file[..*at], &file[*at..])))
}

/// Whether `place`, which is gone, would still be private, and could be known again.
fn is_worth_seeking(rules: &PrivateRules, place: &Place) -> bool {
    let has_private_file =
        place.sample.iter().any(|(rest, _)| rules.covers(&format!("{}{rest}", place.path)));
    has_private_file || (place.identity.is_some() && rules.hide(&place.path, place.is_folder))
}

fn present_paths(root: &Path, rules: &PrivateRules) -> Vec<String> {
    rules.plain_paths().filter(|path| root.join(path).exists()).cloned().collect()
}

fn hash_of(folder: &str) -> u64 {
    xxh3_64(folder.as_bytes())
}
