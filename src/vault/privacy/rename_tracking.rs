//! Finds the files and folders that private rules depend on, and follows them when they are renamed.
//!
//! A scan lists the whole vault, so its result is stored and only renewed now and then. In between, each call checks
//! that every tracked path is still where it was.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::history::RenameHistory;
use super::listing::{FullListing, Identities};
use super::rules::PrivateRules;
use super::rules_file::GIT_TIMEOUT;
use super::tracked_paths::TrackedPath;
use crate::clock;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::vault::folder_of;

/// The seconds between scans. A new private folder that no rule names in full is tracked after this long.
const RESCAN_INTERVAL: i64 = 60;
/// For this many seconds after a path is lost, every call scans for it, because a checkout removes the old folder
/// before it creates the new one.
const LOST_SEARCH_PERIOD: i64 = 10;
/// The seconds after which a lost path is not tracked any more.
const LOST_RETENTION: i64 = 30 * clock::DAY;

/// The result of the last scan. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RenameTracker {
    /// The files and folders that are tracked.
    pub places: Vec<TrackedPath>,
    /// The time of the scan, in seconds since 1970.
    time: i64,
    /// The rules' plain paths that existed at that time.
    present_paths: Vec<String>,
    /// The hash of each folder's path. Only a folder that is not among these can be a renamed copy.
    folders: BTreeSet<u64>,
    /// The commit up to which git's renames have been merged in.
    known_commit: Option<CommitId>,
}

impl RenameTracker {
    /// Whether a new scan is needed: the last one is too old, or the vault has changed in a way that affects `rules`.
    pub fn is_outdated(&self, root: &Path, rules: &PrivateRules) -> bool {
        let now = clock::now();
        let needs_scan = |tracked: &TrackedPath| match tracked.lost_at {
            // A lost path needs a scan just after it went missing, and when it has come back.
            Some(lost_at) => now - lost_at < LOST_SEARCH_PERIOD || root.join(&tracked.path).exists(),
            // A checkout can move a folder's files away and put others in it. The folder then keeps its inode, and only
            // the missing sample file shows the move.
            None => !tracked.is_unmoved(root) || !tracked.has_first_sample(root),
        };
        let is_recent = (0..RESCAN_INTERVAL).contains(&(now - self.time));
        !is_recent
            || self.places.iter().any(needs_scan)
            || existing_plain_paths(root, rules) != self.present_paths
    }

    /// Makes the next scan read git's renames from the start, since changed rules make other renames relevant.
    pub fn forget_commits(&mut self) {
        self.known_commit = None;
    }

    /// Scans the vault under `rule_versions`, the texts of `.hiveprivate` that are in force. Updates the tracked paths
    /// from the disk and from git, and returns the rules with all known renames applied.
    pub fn rescan(&mut self, root: &Path, rule_versions: &[String]) -> PrivateRules {
        // This is recorded first, so that a folder which appears during the scan triggers another scan.
        self.present_paths = existing_plain_paths(root, &PrivateRules::new(root, rule_versions, &[]));
        let listing = self.list_and_follow_renames(root);
        let mut rules = PrivateRules::new(root, rule_versions, &self.places);
        let mut private_files = listing.files_where(|path| rules.covers(path));

        let from_git = self.paths_from_git(root, &rules, &listing, &private_files);
        if !from_git.is_empty() {
            self.merge_tracked_paths(from_git);
            self.follow_renames(root, &listing);
            rules = PrivateRules::new(root, rule_versions, &self.places);
            private_files = listing.files_where(|path| rules.covers(path));
        }

        let observed = self.observe_paths(root, &rules, &listing, &private_files);
        self.replace_tracked_paths(observed, &rules, &listing);
        // A lost folder is searched for only among the folders that `self.folders` lacks. So that set stays as it is
        // while a search is going on.
        if !self.has_recently_lost_path() {
            self.folders = listing.folders.iter().map(|folder| folder_hash(folder)).collect();
        }
        self.time = clock::now();
        PrivateRules::new(root, rule_versions, &self.places)
    }

    /// Whether a tracked path was lost so recently that every call still searches for it.
    fn has_recently_lost_path(&self) -> bool {
        let mut loss_times = self.places.iter().filter_map(|tracked| tracked.lost_at);
        loss_times.any(|lost_at| clock::now() - lost_at < LOST_SEARCH_PERIOD)
    }

    /// Lists the vault and updates the tracked paths that have moved. If one is then missing, both steps are repeated
    /// once, because a listing can miss a folder that moves while it is made.
    fn list_and_follow_renames(&mut self, root: &Path) -> FullListing {
        let mut listing = FullListing::read(root);
        self.follow_renames(root, &listing);
        if self.places.iter().any(|tracked| tracked.lost_at.is_none() && !listing.contains(&tracked.path)) {
            listing = FullListing::read(root);
            self.follow_renames(root, &listing);
        }
        listing
    }

    /// Updates each tracked path that has moved to its location in `listing`, found by identity or else by content.
    fn follow_renames(&mut self, root: &Path, listing: &FullListing) {
        let identities = LazyCell::new(|| Identities::read(root, listing));
        for tracked in &mut self.places {
            if tracked.is_unmoved(root) {
                continue;
            }
            if let Some(identity) = &tracked.identity
                && let Some(new_path) = identities.path_of(identity)
            {
                tracked.move_to(new_path);
                continue;
            }
            // A search by content needs a sample. It is skipped if the sampled files are still at the tracked path, as
            // when a checkout has recreated the folder.
            if tracked.sample.is_empty() || tracked.has_copy_at(root, &tracked.path) {
                continue;
            }
            let copy = if tracked.is_folder {
                let mut new_folders =
                    listing.folders.iter().filter(|folder| !self.folders.contains(&folder_hash(folder)));
                new_folders.find(|folder| tracked.has_copy_at(root, folder)).map(String::as_str)
            } else {
                identities.files_of_size(tracked.size).find(|file| tracked.has_copy_at(root, file))
            };
            if let Some(new_path) = copy {
                tracked.move_to(new_path);
            }
        }
    }

    /// The paths that git shows as renamed or vanished. If git fails, this logs a warning and returns those found so
    /// far.
    fn paths_from_git(
        &mut self,
        root: &Path,
        rules: &PrivateRules,
        listing: &FullListing,
        private_files: &[String],
    ) -> Vec<TrackedPath> {
        let Some(repo) = Repo::discover(root) else { return Vec::new() };
        let deadline = Deadline::after(GIT_TIMEOUT);
        let history = RenameHistory { root, repo: &repo, rules, listing, deadline: &deadline };
        let mut found = Vec::new();
        if let Err(error) = self.read_history(&history, private_files, &mut found) {
            tracing::warn!(error = ?error.kind, "git's renames of private folders were not read");
        }
        found
    }

    /// Appends to `found` the paths that were renamed in commits since the last scan. If some rule matches none of the
    /// `private_files`, it also appends the committed private folders that have vanished from the disk.
    fn read_history(
        &mut self,
        history: &RenameHistory,
        private_files: &[String],
        found: &mut Vec<TrackedPath>,
    ) -> Result<()> {
        let RenameHistory { repo, rules, deadline, .. } = history;
        let Some(head) = repo.head(deadline) else { return Ok(()) };
        let previous_head = self.known_commit.replace(head.clone());
        if previous_head.as_ref() != Some(&head) {
            found.extend(history.renamed_paths(previous_head.as_ref(), &self.places)?);
        }
        // Finding vanished folders makes git look at every file, and can only help a rule that matches nothing.
        if !rules.unmatched_lines(private_files).is_empty() {
            found.extend(history.vanished_folders()?);
            // Without an earlier scan, the last commit tells which folders are old and so cannot be a renamed copy.
            if self.folders.is_empty() {
                self.folders =
                    repo.committed_folders(deadline)?.iter().map(|folder| folder_hash(folder)).collect();
            }
        }
        Ok(())
    }

    /// Starts to track `additions`. An addition whose path is tracked already is merged into the existing record.
    fn merge_tracked_paths(&mut self, additions: Vec<TrackedPath>) {
        for addition in additions {
            match self.places.iter_mut().find(|tracked| tracked.path == addition.path) {
                Some(tracked) => tracked.merge(addition),
                None => self.places.push(addition),
            }
        }
    }

    /// Fresh records, keyed by path, of the folders and files that `rules` currently depend on.
    fn observe_paths(
        &self,
        root: &Path,
        rules: &PrivateRules,
        listing: &FullListing,
        private_files: &[String],
    ) -> BTreeMap<String, TrackedPath> {
        let mut observed = BTreeMap::new();
        for folder in self.folders_to_track(rules, listing, private_files) {
            let files = files_under(private_files, folder);
            observed.insert(folder.to_owned(), TrackedPath::observe(root, folder, true, &files));
        }
        for file in private_files.iter().filter(|file| rules.hides_by_full_name(file)) {
            observed.insert(file.clone(), TrackedPath::observe(root, file, false, &[file]));
        }
        observed
    }

    /// The folders whose rename could expose private files, and all their ancestors.
    fn folders_to_track<'a>(
        &'a self,
        rules: &PrivateRules,
        listing: &'a FullListing,
        private_files: &'a [String],
    ) -> BTreeSet<&'a str> {
        let mut folders = BTreeSet::new();
        for folder in &listing.folders {
            let is_outermost_private = rules.hides(folder, true) && !rules.hides(folder_of(folder), true);
            if is_outermost_private {
                folders.insert(folder.as_str());
            }
        }
        folders.extend(private_files.iter().filter_map(|file| rules.folder_to_track(file)));
        for tracked in &self.places {
            let was_renamed = !tracked.former_paths.is_empty();
            if was_renamed && !files_under(private_files, &tracked.path).is_empty() {
                folders.insert(tracked.path.as_str());
            }
        }
        // A rule such as `Journal/20*/` must also follow `Journal`, for the folders that are yet to be made in it.
        for folder in folders.clone() {
            folders.extend(folder.match_indices('/').map(|(end, _)| &folder[..end]));
        }
        folders
    }

    /// Replaces the tracked paths with the `observed` ones, which inherit the former paths of their earlier records. A
    /// vanished path that is worth searching for is kept and marked as lost, until [`LOST_RETENTION`] has passed.
    fn replace_tracked_paths(
        &mut self,
        mut observed: BTreeMap<String, TrackedPath>,
        rules: &PrivateRules,
        listing: &FullListing,
    ) {
        let now = clock::now();
        for earlier in std::mem::take(&mut self.places) {
            if let Some(current) = observed.get_mut(&earlier.path) {
                current.merge(earlier);
            } else if !listing.contains(&earlier.path) && should_search_for(rules, &earlier) {
                // A listing that was disturbed by a rename does not prove that the path is lost.
                let lost_at = if listing.changed_while_listing {
                    earlier.lost_at
                } else {
                    earlier.lost_at.or(Some(now))
                };
                if lost_at.is_none_or(|time| now - time < LOST_RETENTION) {
                    observed.insert(earlier.path.clone(), TrackedPath { lost_at, ..earlier });
                }
            }
        }
        self.places = observed.into_values().collect();
    }
}

/// The paths among `sorted_files` that lie in `folder`, at any depth.
fn files_under<'a>(sorted_files: &'a [String], folder: &str) -> Vec<&'a str> {
    let prefix = format!("{folder}/");
    let start = sorted_files.partition_point(|file| *file < prefix);
    sorted_files[start..].iter().map(String::as_str).take_while(|file| file.starts_with(&prefix)).collect()
}

/// Whether the `lost` path would still be private, and has a sample or an identity by which to recognize it.
fn should_search_for(rules: &PrivateRules, lost: &TrackedPath) -> bool {
    let has_private_sample =
        lost.sample.iter().any(|(suffix, _)| rules.covers(&format!("{}{suffix}", lost.path)));
    has_private_sample || (lost.identity.is_some() && rules.hides(&lost.path, lost.is_folder))
}

/// The paths that `rules` name without wildcards and that exist on disk.
fn existing_plain_paths(root: &Path, rules: &PrivateRules) -> Vec<String> {
    rules.plain_paths().filter(|path| root.join(path).exists()).cloned().collect()
}

fn folder_hash(folder: &str) -> u64 {
    xxh3_64(folder.as_bytes())
}
