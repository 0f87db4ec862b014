//! Finds the places that private rules depend on, and follows them when they are renamed.
//!
//! A survey lists the whole vault, so it is stored and renewed only now and then. In between, a call checks that each
//! place is still where it was.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::history::History;
use super::listing::{FullListing, Identities};
use super::rules::PrivateRules;
use super::rules_file::GIT_TIMEOUT;
use super::tracked_paths::TrackedPath;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::vault::folder_of;

/// A new private folder that no rule names outright is known after so many seconds.
const RENEWED_AFTER: i64 = 60;
/// A checkout removes the old folder before it makes the new one, so for so many seconds every call looks for a lost place.
const SOUGHT_FOR: i64 = 10;
/// A place that has been lost for 30 days is not looked for any more.
const FORGOTTEN_AFTER: i64 = 30 * 86_400;

/// What was found. It is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RenameTracker {
    pub places: Vec<TrackedPath>,
    /// In seconds since 1970.
    time: i64,
    /// Those of the rules' plain paths that existed.
    present_paths: Vec<String>,
    /// The hash of each folder's path. A renamed folder has a new one.
    folders: BTreeSet<u64>,
    /// The commit up to which git's renames have been taken in.
    known_commit: Option<CommitId>,
}

impl RenameTracker {
    /// Whether the vault may have changed in a way that matters to `rules`.
    pub fn is_outdated(&self, root: &Path, rules: &PrivateRules) -> bool {
        let now = clock::now();
        let needs_search = |place: &TrackedPath| match place.lost_at {
            Some(time) => now - time < SOUGHT_FOR || root.join(&place.path).exists(),
            // A checkout can rename a folder and fill the old one anew, which then keeps its identity.
            None => !place.is_in_place(root) || !place.has_first_sample(root),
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
        let mut listing = FullListing::of(root);
        self.follow_renames(root, &listing);
        // A listing can miss a folder that moves while it is made.
        if self.places.iter().any(|place| place.lost_at.is_none() && !listing.has(&place.path)) {
            listing = FullListing::of(root);
            self.follow_renames(root, &listing);
        }
        let mut rules = PrivateRules::new(root, texts, &self.places);
        let mut private_files = listing.files_where(|path| rules.covers(path));

        if let Some(repo) = Repo::discover(root) {
            let history = History {
                root,
                repo: &repo,
                rules: &rules,
                listing: &listing,
                deadline: &Deadline::after(GIT_TIMEOUT),
            };
            let mut learned = Vec::new();
            if let Err(error) = self.learn_from(&history, &private_files, &mut learned) {
                tracing::warn!(error = ?error.kind, "git's renames of private folders were not read");
            }
            if !learned.is_empty() {
                self.add_places(learned);
                self.follow_renames(root, &listing);
                rules = PrivateRules::new(root, texts, &self.places);
                private_files = listing.files_where(|path| rules.covers(path));
            }
        }

        let observed = self.observe_places(root, &rules, &listing, &private_files);
        self.replace_places(observed, &rules, &listing);
        if !self.places.iter().any(|place| place.lost_at.is_some_and(|time| clock::now() - time < SOUGHT_FOR))
        {
            self.folders = listing.folders.iter().map(|folder| hash_of(folder)).collect();
        }
        self.time = clock::now();
        PrivateRules::new(root, texts, &self.places)
    }

    /// Gives each place that has left its path the one where it is now.
    fn follow_renames(&mut self, root: &Path, listing: &FullListing) {
        let identities = LazyCell::new(|| Identities::of(root, listing));
        for place in self.places.iter_mut().filter(|place| !place.is_in_place(root)) {
            let same = place.identity.as_ref().and_then(|identity| identities.path_of(identity));
            // What is only copied, or made again by a checkout, still has its content at its own path.
            let copy = || {
                if place.sample.is_empty() || place.has_copy_at(root, &place.path) {
                    return None;
                }
                if place.is_folder {
                    let mut new_folders =
                        listing.folders.iter().filter(|folder| !self.folders.contains(&hash_of(folder)));
                    new_folders.find(|folder| place.has_copy_at(root, folder)).map(String::as_str)
                } else {
                    identities.files_of_size(place.size).find(|file| place.has_copy_at(root, file))
                }
            };
            if let Some(path) = same.or_else(copy) {
                place.move_to(path);
            }
        }
    }

    /// Adds to `learned` the places that git knows under other paths.
    fn learn_from(
        &mut self,
        history: &History,
        private_files: &[String],
        learned: &mut Vec<TrackedPath>,
    ) -> Result<()> {
        let History { repo, rules, deadline, .. } = history;
        let Some(head) = repo.head(deadline) else { return Ok(()) };
        let since = self.known_commit.replace(head.clone());
        if since.as_ref() != Some(&head) {
            learned.extend(history.renamed_places(since.as_ref(), &self.places)?);
        }
        // This has git look at every file, and can only help a rule that matches nothing.
        if !rules.idle_lines(private_files).is_empty() {
            learned.extend(history.vanished_places()?);
            if self.folders.is_empty() {
                self.folders =
                    repo.committed_folders(deadline)?.iter().map(|folder| hash_of(folder)).collect();
            }
        }
        Ok(())
    }

    fn add_places(&mut self, places: Vec<TrackedPath>) {
        for place in places {
            match self.places.iter_mut().find(|known| known.path == place.path) {
                Some(known) => known.take_over_from(place),
                None => self.places.push(place),
            }
        }
    }

    /// The places that `rules` depend on now, by their paths.
    fn observe_places(
        &self,
        root: &Path,
        rules: &PrivateRules,
        listing: &FullListing,
        private_files: &[String],
    ) -> BTreeMap<String, TrackedPath> {
        let files_under = |place: &str| -> Vec<&str> {
            let prefix = format!("{place}/");
            let later = &private_files[private_files.partition_point(|file| *file < prefix)..];
            later.iter().map(String::as_str).take_while(|file| file.starts_with(&prefix)).collect()
        };
        let is_outermost =
            |folder: &&String| rules.hide(folder, true) && !rules.hide(folder_of(folder), true);
        let mut folders: BTreeSet<_> =
            listing.folders.iter().filter(is_outermost).map(String::as_str).collect();
        folders.extend(private_files.iter().filter_map(|file| rules.folder_that_matters(file)));
        let renamed = self.places.iter().filter(|place| !place.former_paths.is_empty());
        folders.extend(renamed.map(|place| place.path.as_str()).filter(|path| !files_under(path).is_empty()));
        // A rule such as `Journal/20*/` must also follow `Journal`, for the folders that are yet to be made in it.
        for folder in folders.clone() {
            folders.extend(folder.match_indices('/').map(|(end, _)| &folder[..end]));
        }

        let mut places = BTreeMap::new();
        for folder in folders {
            places.insert(folder.to_owned(), TrackedPath::observe(root, folder, true, &files_under(folder)));
        }
        for file in private_files.iter().filter(|file| rules.name_outright(file)) {
            places.insert(file.clone(), TrackedPath::observe(root, file, false, &[file]));
        }
        places
    }

    /// Puts the `observed` places in the stead of the earlier ones. They keep their former paths, and one that is gone
    /// stays as lost.
    fn replace_places(
        &mut self,
        mut observed: BTreeMap<String, TrackedPath>,
        rules: &PrivateRules,
        listing: &FullListing,
    ) {
        let now = clock::now();
        for earlier in std::mem::take(&mut self.places) {
            if let Some(place) = observed.get_mut(&earlier.path) {
                place.take_over_from(earlier);
            } else if !listing.has(&earlier.path) && is_worth_seeking(rules, &earlier) {
                let lost_at =
                    if listing.is_disturbed { earlier.lost_at } else { earlier.lost_at.or(Some(now)) };
                if lost_at.is_none_or(|time| now - time < FORGOTTEN_AFTER) {
                    observed.insert(earlier.path.clone(), TrackedPath { lost_at, ..earlier });
                }
            }
        }
        self.places = observed.into_values().collect();
    }
}

/// Whether `place`, which is gone, would still be private, and could be known again.
fn is_worth_seeking(rules: &PrivateRules, place: &TrackedPath) -> bool {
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
