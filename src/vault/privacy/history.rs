//! What git knows of renames that no process saw, as in a new clone.

use std::collections::BTreeMap;
use std::path::Path;

use super::listing::FullListing;
use super::rules::{ANY_NAME, PrivateRules};
use super::rules_file::PRIVATE_FILE;
use super::tracked_paths::{SAMPLE_SIZE, TrackedPath, rest_under};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, CommittedRename, Repo};
use crate::vault::folder_of;

/// Renames are looked for in so many of the latest commits.
const MAX_COMMITS: usize = 2000;

/// The vault's history, read for one survey.
pub struct History<'a> {
    pub root: &'a Path,
    pub repo: &'a Repo,
    pub rules: &'a PrivateRules,
    pub listing: &'a FullListing,
    pub deadline: &'a Deadline,
}

impl History<'_> {
    /// What the commits after `since` renamed, each at its last path and with the former ones. Those of the `known` places
    /// are carried on.
    pub fn renamed_places(
        &self,
        since: Option<&CommitId>,
        known: &[TrackedPath],
    ) -> Result<Vec<TrackedPath>> {
        let mut renamed = Vec::<TrackedPath>::new();
        for rename in self.repo.renames(since, MAX_COMMITS, self.deadline)? {
            let is_followed = renamed.iter().any(|place| place.path == rename.from);
            if !is_followed && self.is_worth_following(&rename)? {
                let earlier = known.iter().find(|place| place.path == rename.from);
                renamed.push(TrackedPath {
                    path: rename.from.clone(),
                    former_paths: earlier.map(|place| place.former_paths.clone()).unwrap_or_default(),
                    is_folder: rename.is_folder,
                    ..TrackedPath::default()
                });
            }
            for place in &mut renamed {
                if let Some(rest) = rest_under(&place.path, &rename.from) {
                    place.move_to(&format!("{}{rest}", rename.to));
                }
            }
        }
        Ok(renamed)
    }

    fn is_worth_following(
        &self,
        CommittedRename { commit, from, is_folder, .. }: &CommittedRename,
    ) -> Result<bool> {
        let is_dragged_out = self.rules.hide(folder_of(from), true);
        if is_dragged_out || (!is_folder && !self.rules.name_outright(from)) {
            return Ok(false);
        }
        if !self.listing.has(from) {
            return Ok(true);
        }
        // The name is in use again. Today's rules are about the new one, so the rules of that time decide.
        let Some(text) = self.repo.file_at(commit, PRIVATE_FILE, self.deadline)? else { return Ok(false) };
        let then = PrivateRules::new(self.root, &[encoding_rs::UTF_8.decode(&text).0.into_owned()], &[]);
        let path = if *is_folder { format!("{from}/{ANY_NAME}.md") } else { from.clone() };
        Ok(then.covers(&path))
    }

    /// The folders with private files that the last commit has and the disk lacks.
    pub fn vanished_places(&self) -> Result<Vec<TrackedPath>> {
        let mut samples = BTreeMap::<String, Vec<(String, String)>>::new();
        for (path, id) in self.repo.deleted_files(self.deadline)? {
            if self.rules.covers(&path)
                && let Some(folder) = self.rules.folder_that_matters(&path)
                && !self.listing.has(folder)
            {
                samples.entry(folder.to_owned()).or_default().push((path[folder.len()..].to_owned(), id));
            }
        }
        let place = |(path, mut sample): (String, Vec<_>)| {
            sample.truncate(SAMPLE_SIZE);
            TrackedPath { path, is_folder: true, sample, ..TrackedPath::default() }
        };
        Ok(samples.into_iter().map(place).collect())
    }
}
