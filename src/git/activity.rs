//! The latest commits of a folder, remembered so that a briefing asks git only about new ones.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{CommitId, LoggedCommit, Repo, Revision, Selection};
use crate::deadline::Deadline;
use crate::error::Result;

/// Enough for the briefings of a few projects.
const MAX_REMEMBERED: usize = 100;

/// What one process remembers.
#[derive(Default)]
pub struct Activity {
    /// The latest commits of each folder that was asked about, as of some commit.
    latest: Mutex<HashMap<FolderAndLimit, (CommitId, Vec<Revision>)>>,
    /// By their ids. Listing the files of a commit of the whole vault takes git long.
    commits: Mutex<HashMap<String, Arc<LoggedCommit>>>,
}

type FolderAndLimit = (String, usize);

impl Activity {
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
        let unknown: Vec<_> = ids().filter(|id| !commits.contains_key(&id.to_string())).cloned().collect();
        for commit in repo.commits(Selection::Just(&unknown), deadline)? {
            commits.insert(commit.id.to_string(), Arc::new(commit));
        }
        Ok(ids().map_while(|id| commits.get(&id.to_string()).cloned()).collect())
    }
}
