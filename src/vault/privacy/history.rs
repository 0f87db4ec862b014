//! Learns from git about renames of private paths that no process observed, as in a new clone.

use std::collections::BTreeMap;
use std::path::Path;

use super::listing::FullListing;
use super::rules::{ANY_NAME, PrivateRules};
use super::rules_file::PRIVATE_FILE;
use super::tracked_paths::{SAMPLE_SIZE, TrackedPath, suffix_under};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, CommittedRename, Repo};
use crate::vault::folder_of;

/// How many of the latest commits are searched for renames.
const MAX_COMMITS: usize = 2000;

/// What one scan of the vault needs in order to ask git about private paths.
pub struct RenameHistory<'a> {
    pub root: &'a Path,
    pub repo: &'a Repo,
    pub rules: &'a PrivateRules,
    pub listing: &'a FullListing,
    pub deadline: &'a Deadline,
}

impl RenameHistory<'_> {
    /// Replays the renames in the commits after `since`. Returns each path that privacy rules should follow, under its
    /// latest name and with its former names. A path that is already `tracked` keeps its recorded former names.
    pub fn renamed_paths(
        &self,
        since: Option<&CommitId>,
        tracked: &[TrackedPath],
    ) -> Result<Vec<TrackedPath>> {
        let mut followed = Vec::<TrackedPath>::new();
        for rename in self.repo.renames(since, MAX_COMMITS, self.deadline)? {
            let is_followed = followed.iter().any(|entry| entry.path == rename.from);
            if !is_followed && self.should_follow(&rename)? {
                let known = tracked.iter().find(|entry| entry.path == rename.from);
                followed.push(TrackedPath {
                    path: rename.from.clone(),
                    former_paths: known.map(|entry| entry.former_paths.clone()).unwrap_or_default(),
                    is_folder: rename.is_folder,
                    ..TrackedPath::default()
                });
            }
            for entry in &mut followed {
                if let Some(suffix) = suffix_under(&entry.path, &rename.from) {
                    entry.move_to(&format!("{}{suffix}", rename.to));
                }
            }
        }
        Ok(followed)
    }

    /// Whether the rules for the old path of `rename` should also apply to its new path. False for anything that was
    /// inside a private folder. A file qualifies only if a rule gives its full name.
    fn should_follow(&self, rename: &CommittedRename) -> Result<bool> {
        let CommittedRename { commit, from, is_folder, .. } = rename;
        let was_in_private_folder = self.rules.hides(folder_of(from), true);
        if was_in_private_folder || (!is_folder && !self.rules.hides_by_full_name(from)) {
            return Ok(false);
        }
        if !self.listing.contains(from) {
            return Ok(true);
        }
        // The old path is in use again, and the current rules may mean its new content. So the rename is followed only
        // if the `.hiveprivate` of the renaming commit hid the old path.
        let Some(bytes) = self.repo.file_at(commit, PRIVATE_FILE, self.deadline)? else { return Ok(false) };
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        let rules_at_commit = PrivateRules::new(self.root, &[text], &[]);
        let probe_path = if *is_folder { format!("{from}/{ANY_NAME}.md") } else { from.clone() };
        Ok(rules_at_commit.covers(&probe_path))
    }

    /// The folders with private files that are in the last commit but missing from the disk. Each has a sample of its
    /// committed files, by which it can be recognized under a new name.
    pub fn vanished_folders(&self) -> Result<Vec<TrackedPath>> {
        let mut samples = BTreeMap::<String, Vec<(String, String)>>::new();
        for (path, blob_id) in self.repo.deleted_files(self.deadline)? {
            if self.rules.covers(&path)
                && let Some(folder) = self.rules.folder_to_track(&path)
                && !self.listing.contains(folder)
            {
                samples
                    .entry(folder.to_owned())
                    .or_default()
                    .push((path[folder.len()..].to_owned(), blob_id));
            }
        }
        let mut folders = Vec::new();
        for (path, mut sample) in samples {
            sample.truncate(SAMPLE_SIZE);
            folders.push(TrackedPath { path, is_folder: true, sample, ..TrackedPath::default() });
        }
        Ok(folders)
    }
}
