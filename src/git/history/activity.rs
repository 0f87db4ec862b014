//! Caches the latest commits of a folder, so that a briefing asks git only about new commits.

use std::collections::HashMap;
use std::sync::Arc;

use git2::{ObjectType, Repository, Tree};
use parking_lot::Mutex;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::message::TRAILER;
use crate::git::{
    Attribution, ChangedFile, CommitId, CommitSelection, FileChangeKind, LoggedCommit, Repo, Revision,
};

/// The cache of commits is cleared above this size, which is enough for the briefings of a few projects.
const MAX_CACHED_COMMITS: usize = 100;

/// One process's cache of recent commits.
#[derive(Default)]
pub struct ActivityCache {
    /// For each folder and limit that was asked for: HEAD at that time, and the folder's latest commits.
    latest: Mutex<HashMap<FolderAndLimit, (CommitId, Vec<Revision>)>>,
    /// Commits with their files, by id. Git is slow to list the files of a commit of the whole vault.
    commits: Mutex<HashMap<String, Arc<LoggedCommit>>>,
}

type FolderAndLimit = (String, usize);

impl ActivityCache {
    /// The last `limit` commits under `folder`, newest first. Only the commits made since the last call are read.
    pub fn recent(
        &self,
        repo: &Repo,
        folder: &str,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<Vec<Revision>> {
        let Some(head) = repo.head(deadline) else { return Ok(Vec::new()) };
        let key = (folder.to_owned(), limit);
        let cached = self.latest.lock().get(&key).cloned();
        let revisions = match repo.log_in_process(&head, folder, limit, cached) {
            Some(revisions) => revisions,
            None => repo.log(&head, folder, limit, deadline)?,
        };
        self.latest.lock().insert(key, (head, revisions.clone()));
        Ok(revisions)
    }

    /// The full commit, with all its changed files, for each of `revisions` in order. The result stops at the first
    /// commit that cannot be read.
    pub fn with_files(
        &self,
        repo: &Repo,
        revisions: &[Revision],
        deadline: &Deadline,
    ) -> Result<Vec<Arc<LoggedCommit>>> {
        let mut cache = deadline.lock(&self.commits)?;
        if cache.len() > MAX_CACHED_COMMITS {
            cache.clear();
        }
        let mut loaded = Vec::new();
        let mut ids_for_git = Vec::new();
        for Revision { id, .. } in revisions {
            if cache.contains_key(&id.to_string()) {
                continue;
            }
            match repo.read_commit_in_process(id) {
                Some(commit) => loaded.push(commit),
                None => ids_for_git.push(id.clone()),
            }
        }
        loaded.extend(repo.commits(CommitSelection::Exactly(&ids_for_git), deadline)?);
        for commit in loaded {
            cache.insert(commit.id.to_string(), Arc::new(commit));
        }
        Ok(revisions.iter().map_while(|revision| cache.get(&revision.id.to_string()).cloned()).collect())
    }
}

impl Repo {
    /// Reads the commit `id` and its changed files with libgit2 instead of a git process. `None` for a merge, and for a
    /// commit that deletes a file: the deletion may be half of a rename, and renames are left to the git program.
    fn read_commit_in_process(&self, id: &CommitId) -> Option<LoggedCommit> {
        let libgit2 = self.libgit2()?;
        let commit =
            libgit2.find_commit(id.parse().ok()?).ok().filter(|commit| commit.parent_count() <= 1)?;
        let old_tree = commit.parents().next().and_then(|parent| self.vault_tree(&libgit2, &parent));
        let new_tree = self.vault_tree(&libgit2, &commit)?;
        let mut files = Vec::new();
        add_changed_files(&libgit2, old_tree.as_ref(), &new_tree, "", &mut files)?;
        let message = String::from_utf8_lossy(commit.message_bytes());
        Some(LoggedCommit {
            id: id.clone(),
            time: commit.time().seconds(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
            subject: String::from_utf8_lossy(commit.summary_bytes()?).into_owned(),
            parents: commit.parent_ids().map(CommitId::new).collect(),
            ours: message.contains(TRAILER),
            attributions: Attribution::parse_trailers(&message, &self.prefix),
            files,
        })
    }
}

/// Appends to `files` the files that were added or edited between the trees `old` and `new` of `folder`, recursively.
/// Returns `None` if an entry was deleted or changed its type, or if a tree is unreadable.
///
/// libgit2's own diff is not used, because it visits every file, even in unchanged folders.
fn add_changed_files(
    libgit2: &Repository,
    old: Option<&Tree>,
    new: &Tree,
    folder: &str,
    files: &mut Vec<ChangedFile>,
) -> Option<()> {
    let mut surviving_entries = 0;
    for entry in new {
        let old_entry = old.and_then(|old| old.get_name_bytes(entry.name_bytes()));
        if let Some(old_entry) = &old_entry {
            surviving_entries += 1;
            if old_entry.id() == entry.id() {
                continue;
            }
            if old_entry.kind() != entry.kind() {
                return None;
            }
        }
        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Tree) {
            let old_subtree = match old_entry {
                Some(old_entry) => Some(libgit2.find_tree(old_entry.id()).ok()?),
                None => None,
            };
            let new_subtree = libgit2.find_tree(entry.id()).ok()?;
            add_changed_files(libgit2, old_subtree.as_ref(), &new_subtree, &format!("{path}/"), files)?;
        } else {
            let kind = if old_entry.is_some() { FileChangeKind::Edited } else { FileChangeKind::Added };
            files.push(ChangedFile { path, kind });
        }
    }
    // `surviving_entries` counts the entries of `old` that `new` has too.
    let has_deletions = surviving_entries != old.map_or(0, Tree::len);
    if has_deletions { None } else { Some(()) }
}
