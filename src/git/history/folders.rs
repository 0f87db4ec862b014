//! What became of files and of whole folders, which git itself does not track.

use std::collections::BTreeMap;

use git2::{ObjectType, Oid};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};

/// The id that git gives a file with these bytes.
pub fn blob_id_of(bytes: &[u8]) -> Option<String> {
    Some(Oid::hash_object(ObjectType::Blob, bytes).ok()?.to_string())
}

/// A file or a folder that a commit renamed.
pub struct CommittedRename {
    /// The commit.
    pub commit: CommitId,
    /// Its path before.
    pub from: String,
    /// Its path afterwards.
    pub to: String,
    /// Whether it is a folder.
    pub is_folder: bool,
}

impl Repo {
    /// What the last `limit` commits after `since` renamed, oldest first.
    pub fn renames(
        &self,
        since: Option<&CommitId>,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<Vec<CommittedRename>> {
        let listing = ["rev-list", "--reverse", "--ignore-missing", &format!("--max-count={limit}"), "HEAD"];
        let commits =
            self.git().args(listing).args(since.map(|since| format!("^{since}"))).bytes(deadline)?;
        // The limit is on comparing files that have changed as well, which takes quadratic time.
        let flags = [
            "diff-tree",
            "--stdin",
            "-r",
            "-z",
            "--relative",
            "-M",
            "-l200",
            "--name-status",
            "--diff-filter=R",
        ];
        let output = self.git().args(flags).input(commits).text(deadline)?;

        let mut by_commit = Vec::<(&str, Vec<_>)>::new();
        let mut fields = output.split_terminator('\0');
        while let Some(field) = fields.next() {
            match by_commit.last_mut() {
                Some((_, files)) if field.starts_with('R') => files.extend(fields.next().zip(fields.next())),
                _ => by_commit.push((field, Vec::new())),
            }
        }
        let mut renames = Vec::new();
        for (commit, mut files) in by_commit {
            let commit = CommitId::new(commit);
            let folders = self.renamed_folders(&commit, &files, deadline)?;
            files.retain(|(old, new)| !folders_above(old, new).iter().any(|pair| folders.contains(pair)));
            for (pairs, is_folder) in [(folders, true), (files, false)] {
                let renamed = |(from, to): (&str, &str)| CommittedRename {
                    commit: commit.clone(),
                    from: from.into(),
                    to: to.into(),
                    is_folder,
                };
                renames.extend(pairs.into_iter().map(renamed));
            }
        }
        Ok(renames)
    }

    /// A folder counts as renamed if most of its `files` went to a new one. Another may have taken its name at once.
    fn renamed_folders<'a>(
        &self,
        commit: &CommitId,
        files: &[(&'a str, &'a str)],
        deadline: &Deadline,
    ) -> Result<Vec<(&'a str, &'a str)>> {
        let mut moved_files = BTreeMap::<_, usize>::new();
        for pair in files.iter().flat_map(|(old, new)| folders_above(old, new)) {
            *moved_files.entry(pair).or_default() += 1;
        }
        let parent = format!("{commit}^");
        let mut folders = Vec::new();
        for ((from, to), moved) in moved_files {
            deadline.check()?;
            if self.blob_id(&parent, to, deadline).is_some() {
                continue;
            }
            let files_before = || -> Result<usize> {
                let listing = self.git().args(["ls-tree", "-r", "-z", "--name-only", &parent]).paths(&[from]);
                Ok(listing.text(deadline)?.matches('\0').count())
            };
            if self.blob_id(commit, from, deadline).is_none() || 2 * moved > files_before()? {
                folders.push((from, to));
            }
        }
        Ok(folders)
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
