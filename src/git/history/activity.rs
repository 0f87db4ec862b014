//! The latest commits of a folder, remembered so that a briefing asks git only about new ones.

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

/// Enough for the briefings of a few projects.
const MAX_REMEMBERED: usize = 100;

/// What one process remembers.
#[derive(Default)]
pub struct ActivityCache {
    /// The latest commits of each folder that was asked about, as of some commit.
    latest: Mutex<HashMap<FolderAndLimit, (CommitId, Vec<Revision>)>>,
    /// By their ids. Listing the files of a commit of the whole vault takes git long.
    commits: Mutex<HashMap<String, Arc<LoggedCommit>>>,
}

type FolderAndLimit = (String, usize);

impl ActivityCache {
    /// The last `limit` commits under `folder`. Only commits made since the last call are looked at.
    pub fn recent(
        &self,
        repo: &Repo,
        folder: &str,
        limit: usize,
        deadline: &Deadline,
    ) -> Result<Vec<Revision>> {
        let Some(head) = repo.head(deadline) else { return Ok(Vec::new()) };
        let key = (folder.to_owned(), limit);
        let known = self.latest.lock().get(&key).cloned();
        let revisions = match repo.walk(&head, folder, limit, known) {
            Some(revisions) => revisions,
            None => repo.log(&head, folder, limit, deadline)?,
        };
        self.latest.lock().insert(key, (head, revisions.clone()));
        Ok(revisions)
    }

    /// Each of `revisions` with all the files that it changed.
    pub fn with_files(
        &self,
        repo: &Repo,
        revisions: &[Revision],
        deadline: &Deadline,
    ) -> Result<Vec<Arc<LoggedCommit>>> {
        let mut commits = deadline.lock(&self.commits)?;
        if commits.len() > MAX_REMEMBERED {
            commits.clear();
        }
        let ids = || revisions.iter().map(|revision| &revision.id);
        let mut read = Vec::new();
        let mut for_git = Vec::new();
        for id in ids().filter(|id| !commits.contains_key(&id.to_string())) {
            match repo.commit_without_deletions(id) {
                Some(commit) => read.push(commit),
                None => for_git.push(id.clone()),
            }
        }
        read.extend(repo.commits(CommitSelection::Just(&for_git), deadline)?);
        commits.extend(read.into_iter().map(|commit| (commit.id.to_string(), Arc::new(commit))));
        Ok(ids().map_while(|id| commits.get(&id.to_string()).cloned()).collect())
    }
}

impl Repo {
    /// The commit `id` as [`Self::commits`] gives it, read without a process. `None` for a merge, and for a commit that
    /// deletes a file, since only git finds renames.
    fn commit_without_deletions(&self, id: &CommitId) -> Option<LoggedCommit> {
        let library = self.library()?;
        let commit =
            library.find_commit(id.parse().ok()?).ok().filter(|commit| commit.parent_count() <= 1)?;
        let vault_in = |commit: &git2::Commit| match self.prefix.as_str() {
            "" => library.find_tree(commit.tree_id()).ok(),
            _ => library.find_tree(self.entry_id(commit, "")?).ok(),
        };
        let mut files = Vec::new();
        let before = commit.parents().next().and_then(|parent| vault_in(&parent));
        add_changed_files(&library, before.as_ref(), &vault_in(&commit)?, "", &mut files)?;
        let message = String::from_utf8_lossy(commit.message_bytes());
        Some(LoggedCommit {
            id: id.clone(),
            time: commit.time().seconds(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
            subject: String::from_utf8_lossy(commit.summary_bytes()?).into_owned(),
            parents: commit.parent_ids().map(CommitId::new).collect(),
            ours: message.contains(TRAILER),
            attributions: Attribution::read(&message, &self.prefix),
            files,
        })
    }
}

/// Adds the files under `folder` that differ between two trees, or gives `None` if one was deleted. libgit2's own diff
/// visits every file, also in folders that are the same.
fn add_changed_files(
    library: &Repository,
    old: Option<&Tree>,
    new: &Tree,
    folder: &str,
    files: &mut Vec<ChangedFile>,
) -> Option<()> {
    let mut kept = 0;
    for entry in new {
        let before = old.and_then(|old| old.get_name_bytes(entry.name_bytes()));
        kept += usize::from(before.is_some());
        if before.as_ref().is_some_and(|before| before.id() == entry.id()) {
            continue;
        }
        if before.as_ref().is_some_and(|before| before.kind() != entry.kind()) {
            return None;
        }
        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Tree) {
            let before = before.map(|before| library.find_tree(before.id())).transpose().ok()?;
            add_changed_files(
                library,
                before.as_ref(),
                &library.find_tree(entry.id()).ok()?,
                &format!("{path}/"),
                files,
            )?;
        } else {
            files.push(ChangedFile {
                path,
                fate: if before.is_some() { FileChangeKind::Edited } else { FileChangeKind::Added },
            });
        }
    }
    (kept == old.map_or(0, Tree::len)).then_some(())
}
