//! What became of whole folders, which git itself does not track.

use std::collections::BTreeSet;

use git2::{ObjectType, Oid};

use super::{CommitId, Repo};
use crate::deadline::Deadline;
use crate::error::Result;

/// The id that git gives a file with these bytes.
pub fn blob_id_of(bytes: &[u8]) -> Option<String> {
    Some(Oid::hash_object(ObjectType::Blob, bytes).ok()?.to_string())
}

impl Repo {
    /// The old and the new path of each folder that one of the last `limit` commits after `since` renamed, oldest first.
    pub fn folder_renames(
        &self,
        since: Option<&CommitId>,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<Vec<(String, String)>> {
        let listing = ["rev-list", "--reverse", "--ignore-missing", &format!("--max-count={limit}"), "HEAD"];
        let commits =
            self.git().args(listing).args(since.map(|since| format!("^{since}"))).bytes(deadline)?;
        // Exact renames are quick to find, and a renamed folder has some.
        let flags =
            ["diff-tree", "--stdin", "-r", "-z", "--relative", "-M100%", "--name-status", "--diff-filter=R"];
        let output = self.git().args(flags).input(commits).text(deadline)?;

        let mut fields = output.split('\0');
        let mut commit = "";
        let mut tried = BTreeSet::new();
        let mut renames = Vec::new();
        while let Some(field) = fields.next() {
            if !field.starts_with('R') {
                commit = field;
                continue;
            }
            let (Some(old_file), Some(new_file)) = (fields.next(), fields.next()) else { break };
            for (from, to) in folders_above(old_file, new_file) {
                let is_rename = || {
                    self.blob_id(commit, from, deadline).is_none()
                        && self.blob_id(&format!("{commit}^"), to, deadline).is_none()
                };
                if tried.insert((commit, from, to)) && is_rename() {
                    renames.push((from.to_owned(), to.to_owned()));
                }
            }
            deadline.check()?;
        }
        Ok(renames)
    }

    /// The path and the blob's id of each file that the current commit has and the disk lacks.
    pub fn deleted_files(&self, deadline: &Deadline) -> Result<Vec<(String, String)>> {
        let flags =
            ["diff-index", "-z", "--raw", "--relative", "--no-renames", "--diff-filter=D", "HEAD", "--"];
        let output = self.git().args(flags).text(deadline)?;
        let fields: Vec<_> = output.split('\0').collect();
        let file = |row: &[&str]| Some((row[1].to_owned(), row[0].split(' ').nth(2)?.to_owned()));
        Ok(fields.chunks_exact(2).filter_map(file).collect())
    }

    /// Every folder of the vault in the current commit.
    pub fn committed_folders(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let output = self.git().args(["ls-tree", "-r", "-d", "-z", "--name-only", "HEAD"]).text(deadline)?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }
}

/// The pairs of folders, from the inside out, under which two paths are the same.
fn folders_above<'a>(mut old: &'a str, mut new: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut pairs = Vec::new();
    while let Some(((old_folder, old_name), (new_folder, new_name))) =
        old.rsplit_once('/').zip(new.rsplit_once('/'))
        && old_name == new_name
    {
        pairs.push((old_folder, new_folder));
        (old, new) = (old_folder, new_folder);
    }
    pairs
}
