//! Finds renamed and deleted files, and infers the renames of whole folders, which git does not track.

use std::collections::BTreeMap;

use git2::{ObjectType, Oid};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::{CommitId, Repo};

/// The blob id that git gives a file with these bytes.
pub fn blob_id_of(bytes: &[u8]) -> Option<String> {
    Some(Oid::hash_object(ObjectType::Blob, bytes).ok()?.to_string())
}

/// The old and the new path of a rename.
type PathPair<'a> = (&'a str, &'a str);

/// A file or a folder that a commit renamed.
pub struct CommittedRename {
    /// The commit that made the rename.
    pub commit: CommitId,
    /// The old path.
    pub from: String,
    /// The new path.
    pub to: String,
    /// Whether the paths are those of a folder.
    pub is_folder: bool,
}

impl Repo {
    /// The renames in the last `limit` commits after `since`, oldest first. A renamed folder is listed once, in place
    /// of its files.
    pub fn renames(
        &self,
        since: Option<&CommitId>,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<Vec<CommittedRename>> {
        let listing = self.list_file_renames(since, limit, deadline)?;
        let mut renames = Vec::new();
        for (commit, mut files) in parse_renames_by_commit(&listing) {
            let commit = CommitId::new(commit);
            let folders = self.renamed_folders(&commit, &files, deadline)?;
            let moved_with_folder =
                |old, new| implied_folder_renames(old, new).iter().any(|pair| folders.contains(pair));
            files.retain(|(old, new)| !moved_with_folder(old, new));
            for (pairs, is_folder) in [(folders, true), (files, false)] {
                for (from, to) in pairs {
                    renames.push(CommittedRename {
                        commit: commit.clone(),
                        from: from.into(),
                        to: to.into(),
                        is_folder,
                    });
                }
            }
        }
        Ok(renames)
    }

    /// The raw `git diff-tree` listing of the file renames in the last `limit` commits after `since`, oldest first.
    fn list_file_renames(
        &self,
        since: Option<&CommitId>,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<String> {
        let mut rev_list = self.git().args([
            "rev-list",
            "--reverse",
            "--ignore-missing",
            &format!("--max-count={limit}"),
            "HEAD",
        ]);
        if let Some(since) = since {
            rev_list = rev_list.args([format!("^{since}")]);
        }
        let commit_ids = rev_list.bytes(deadline)?;
        // `-l200` limits the comparison of files that were both renamed and edited, which takes quadratic time.
        self.git()
            .args(["diff-tree", "--stdin", "-r", "-z", "--relative"])
            .args(["-M", "-l200", "--name-status", "--diff-filter=R"])
            .input(commit_ids)
            .text(deadline)
    }

    /// The folders that `commit` renamed, inferred from its `file_renames`. A folder counts as renamed if the new
    /// folder did not exist before, and the old folder is gone or lost most of its files to the new one. The old folder
    /// may still exist because the same commit can give its name to another folder.
    fn renamed_folders<'a>(
        &self,
        commit: &CommitId,
        file_renames: &[PathPair<'a>],
        deadline: &Deadline,
    ) -> Result<Vec<PathPair<'a>>> {
        let mut moved_file_counts = BTreeMap::<_, usize>::new();
        for candidate in file_renames.iter().flat_map(|(old, new)| implied_folder_renames(old, new)) {
            *moved_file_counts.entry(candidate).or_default() += 1;
        }
        let parent = format!("{commit}^");
        let mut folders = Vec::new();
        for ((from, to), moved_files) in moved_file_counts {
            deadline.check()?;
            let target_existed = self.blob_id(&parent, to, deadline).is_some();
            if target_existed {
                continue;
            }
            let source_is_gone = self.blob_id(commit, from, deadline).is_none();
            if source_is_gone || 2 * moved_files > self.count_files(&parent, from, deadline)? {
                folders.push((from, to));
            }
        }
        Ok(folders)
    }

    /// How many files `revision` has at any depth in `folder`.
    fn count_files(&self, revision: &str, folder: &str, deadline: &Deadline) -> Result<usize> {
        let git = self.git().args(["ls-tree", "-r", "-z", "--name-only", revision]).paths(&[folder]);
        Ok(git.text(deadline)?.matches('\0').count())
    }

    /// The path and the blob id of each file that is in HEAD and missing on disk.
    pub fn deleted_files(&self, deadline: &Deadline) -> Result<Vec<(String, String)>> {
        let args =
            ["diff-index", "-z", "--raw", "--relative", "--no-renames", "--diff-filter=D", "HEAD", "--"];
        let listing = self.git().args(args).text(deadline)?;
        let mut fields = listing.split('\0');
        let mut deleted = Vec::new();
        while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
            // The header is `:<old mode> <new mode> <old id> <new id> <status>`.
            if let Some(old_id) = header.split(' ').nth(2) {
                deleted.push((path.to_owned(), old_id.to_owned()));
            }
        }
        Ok(deleted)
    }

    /// Every folder of the vault in the current commit.
    pub fn committed_folders(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let output = self.git().args(["ls-tree", "-r", "-d", "-z", "--name-only", "HEAD"]).text(deadline)?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }
}

/// Parses a `git diff-tree --stdin -z --name-status` listing into each commit's id and its file renames.
fn parse_renames_by_commit(listing: &str) -> Vec<(&str, Vec<PathPair<'_>>)> {
    let mut commits = Vec::<(&str, Vec<_>)>::new();
    let mut fields = listing.split_terminator('\0');
    while let Some(field) = fields.next() {
        // A field is either a status such as `R100`, which two paths follow, or the id of the next commit.
        if field.starts_with('R')
            && let Some((_, renames)) = commits.last_mut()
        {
            if let (Some(old), Some(new)) = (fields.next(), fields.next()) {
                renames.push((old, new));
            }
        } else {
            commits.push((field, Vec::new()));
        }
    }
    commits
}

/// The folder renames that could explain a file's rename from `old` to `new`, innermost first. For `a/x/n.md` and
/// `b/x/n.md`, they are `a/x` to `b/x`, and `a` to `b`.
fn implied_folder_renames<'a>(mut old: &'a str, mut new: &'a str) -> Vec<PathPair<'a>> {
    let mut pairs = Vec::new();
    while let Some((old_folder, old_name)) = old.rsplit_once('/')
        && let Some((new_folder, new_name)) = new.rsplit_once('/')
        && old_name == new_name
    {
        pairs.push((old_folder, new_folder));
        old = old_folder;
        new = new_folder;
    }
    pairs
}
