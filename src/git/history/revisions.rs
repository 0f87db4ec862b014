//! Reads the past: which commits touched a path, and what it held then.

use std::collections::{BinaryHeap, HashMap, HashSet};

use git2::Oid;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::attribution::Attribution;
use crate::git::command::Git;
use crate::git::message::{self, TRAILER};
use crate::git::{CommitId, Repo};

/// A briefing looks back over no more commits than this.
const ACTIVITY_REACH: usize = 2000;
const FORMAT: &str = "--format=%x01%H%x00%ct%x00%an%x00%s%x00%b";
/// Keeps the user's settings from changing what `git log` prints.
const PLAIN_LOG: [&str; 6] = ["log", "-z", "--no-color", "--no-show-signature", "--no-renames", "--relative"];

/// A commit that touched a path.
#[derive(Clone, Debug, Default)]
pub struct Revision {
    /// The commit's id.
    pub id: CommitId,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// Who wrote it.
    pub author: String,
    /// The first line of its message.
    pub subject: String,
    /// Whether hive-vault made it.
    pub ours: bool,
    /// The changes that its trailers name.
    pub attributions: Vec<Attribution>,
    /// The name that the note had then.
    pub path: String,
    /// Whether it deleted the note.
    pub deleted: bool,
    added: bool,
}

/// The last commit of a path.
#[derive(Clone, Copy)]
pub struct LastCommit {
    /// In seconds since 1970.
    pub time: i64,
    /// Whether it began the repository, and so only took in what was there before.
    pub is_first: bool,
}

/// Which commits to a path count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitFilter {
    /// All of them.
    AnyChange,
    /// Those that changed a file which was there before.
    Edits,
}

impl Repo {
    /// The last `limit` commits that changed a note, newest first, across renames.
    pub fn history(&self, path: &str, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        let mut next = self.head(deadline).map(|head| (head.to_string(), self.spelling(path)));
        let mut revisions = Vec::new();
        // Not `--follow`: it diffs every commit, and takes a copy of a template for a rename.
        while let Some((from, path)) = next.take().filter(|_| revisions.len() < limit) {
            for revision in self.log(&from, &path, limit - revisions.len(), deadline)? {
                let earlier_name =
                    if revision.added { self.renamed_from(&revision, deadline)? } else { None };
                next = earlier_name.map(|name| (format!("{}^", revision.id), name));
                revisions.push(revision);
                if next.is_some() {
                    break;
                }
            }
        }
        Ok(revisions)
    }

    /// The commits that have changed `path` since the time `since`, oldest first.
    pub fn commits_since(&self, path: &str, since: i64, deadline: &Deadline) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", "--reverse", &format!("--max-age={since}"), "HEAD"]);
        Ok(git.paths(&[path]).text(deadline)?.lines().map(CommitId::new).collect())
    }

    /// The last commits of the whole vault.
    pub fn latest(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        self.head(deadline).map_or(Ok(Vec::new()), |head| self.log(&head, "", limit, deadline))
    }

    /// The changes that the last `limit` commits name.
    pub fn latest_attributions(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Attribution>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let log = self.log_command().args(["--format=%b", &format!("--max-count={limit}")]);
        Ok(Attribution::read(&log.text(deadline)?.replace('\0', "\n"), &self.prefix))
    }

    /// When each path under `folder` was last committed, for commits after `since`.
    pub fn commit_times(
        &self,
        folder: &str,
        since: i64,
        counted: CommitFilter,
        deadline: &Deadline,
    ) -> Result<HashMap<String, LastCommit>> {
        let mut limits = vec![format!("--max-age={}", since.max(0))];
        limits.extend((counted == CommitFilter::Edits).then(|| "--diff-filter=M".to_owned()));
        self.last_commits(folder, &limits, deadline)
    }

    /// The last commit to each path, among the newest `count` that `known` does not reach.
    pub fn commit_times_after(
        &self,
        known: Option<&str>,
        count: usize,
        deadline: &Deadline,
    ) -> Result<HashMap<String, LastCommit>> {
        let mut limits = vec![format!("--max-count={count}"), "HEAD".to_owned()];
        limits.extend(known.map(|known| format!("^{known}")));
        self.last_commits("", &limits, deadline)
    }

    /// Whether `ancestor` is `commit` or comes before it.
    pub fn descends_from(&self, commit: &CommitId, ancestor: &str, deadline: &Deadline) -> bool {
        self.git().args(["merge-base", "--is-ancestor", ancestor, commit]).bytes(deadline).is_ok()
    }

    fn last_commits(
        &self,
        folder: &str,
        limits: &[String],
        deadline: &Deadline,
    ) -> Result<HashMap<String, LastCommit>> {
        let mut times = HashMap::new();
        if self.head(deadline).is_none() {
            return Ok(times);
        }
        let git = self.log_command().args(["--format=%x01%ct %P", "--name-only"]).args(limits);
        for commit in git.paths(&[folder]).text(deadline)?.split('\x01') {
            let mut fields = commit.split('\0').map(|field| field.trim_start_matches('\n'));
            let Some((time, parents)) = fields.next().and_then(|head| head.split_once(' ')) else { continue };
            let Ok(time) = time.parse() else { continue };
            for path in fields.filter(|path| !path.is_empty()) {
                times.entry(path.to_owned()).or_insert(LastCommit { time, is_first: parents.is_empty() });
            }
        }
        Ok(times)
    }

    /// The paths that the last commits to delete anything deleted, newest first.
    pub fn deleted_paths(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let listing = self
            .log_command()
            .args(["--max-count=200", "--format=", "--name-only", "--diff-filter=D"])
            .paths(&[""])
            .text(deadline)?;
        Ok(listing.split('\0').map(str::trim).filter(|path| !path.is_empty()).map(str::to_owned).collect())
    }

    /// The commit that a revision names, such as an id, a tag or `HEAD~2`.
    pub fn commit_id(&self, revision: &str, deadline: &Deadline) -> Result<Option<CommitId>> {
        if revision.starts_with('-') || revision.contains([':', '\0']) {
            return Ok(None);
        }
        let output = self
            .git()
            .args(["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
            .run(deadline)?;
        Ok(output.succeeded().then(|| CommitId::new(String::from_utf8_lossy(&output.stdout).trim())))
    }

    /// Whether `ancestor` is `commit` or came before it.
    pub fn is_ancestor(&self, ancestor: &CommitId, commit: &CommitId, deadline: &Deadline) -> Result<bool> {
        Ok(self.git().args(["merge-base", "--is-ancestor", ancestor, commit]).run(deadline)?.succeeded())
    }

    /// The bytes of `path` at `commit`, as a checkout would write them.
    pub(in crate::git) fn show(&self, commit: &CommitId, path: &str, deadline: &Deadline) -> Result<Vec<u8>> {
        Git::at(self.top())
            .args(["cat-file", "--filters", &format!("{commit}:{}{path}", self.prefix)])
            .bytes(deadline)
    }

    pub(in crate::git) fn log_command<'a>(&self) -> Git<'a> {
        self.git().setting("log.follow=false").setting("log.showRoot=true").args(PLAIN_LOG)
    }

    /// The last `limit` commits up to `from` that changed what is at `path`.
    pub fn log(&self, from: &str, path: &str, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        let git = self.log_command().args([FORMAT, "--name-status", &format!("--max-count={limit}"), from]);
        let parse = |commit: &str| {
            let mut fields = commit.split('\0');
            let mut field = || fields.next().unwrap_or_default().trim().to_owned();
            let (id, time, author, subject, body, change) =
                (field(), field().parse().ok()?, field(), field(), field(), field());
            let (ours, deleted, added) = (body.contains(TRAILER), change == "D", change == "A");
            Some(Revision {
                id: CommitId::new(id),
                time,
                author,
                subject,
                ours,
                attributions: Attribution::read(&body, &self.prefix),
                path: path.to_owned(),
                deleted,
                added,
            })
        };
        Ok(git.paths(&[path]).text(deadline)?.split('\x01').filter_map(parse).collect())
    }

    fn renamed_from(&self, revision: &Revision, deadline: &Deadline) -> Result<Option<String>> {
        // Our own moves say so, which also covers a short note that rewritten links made unrecognisable.
        if revision.ours
            && let Some(from) = message::moved_from(&revision.subject, &revision.path)
        {
            return Ok(Some(from.to_owned()));
        }
        let mut notes = revision.attributions.iter().flat_map(|change| &change.notes);
        if let Some(moved) = notes.find(|note| note.path == revision.path && note.from.is_some()) {
            return Ok(moved.from.clone());
        }
        let flags = [
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--relative",
            "--no-commit-id",
            "--name-status",
            "--diff-filter=R",
            &revision.id,
        ];
        let listing = self.git().args(flags).text(deadline)?;
        let fields: Vec<_> = listing.split('\0').collect();
        Ok(fields
            .chunks_exact(3)
            .find(|rename| rename[2] == revision.path)
            .map(|rename| rename[1].to_owned()))
    }

    /// [`Self::log`] without a process, ending at the commit that `known` is as of.
    pub(super) fn walk(
        &self,
        head: &str,
        folder: &str,
        limit: usize,
        known: Option<(CommitId, Vec<Revision>)>,
    ) -> Option<Vec<Revision>> {
        let library = self.library()?;
        let (known_id, known) = known.unwrap_or_default();
        let mut queue = BinaryHeap::from([(0, head.parse::<Oid>().ok()?)]);
        let (mut seen, mut revisions) = (HashSet::new(), Vec::new());
        while let Some((_, id)) =
            queue.pop().filter(|_| revisions.len() < limit && seen.len() < ACTIVITY_REACH)
        {
            if queue.is_empty() && CommitId::new(id) == known_id {
                revisions.extend(known);
                break;
            }
            let commit = library.find_commit(id).ok()?;
            let own = self.entry_id(&commit, folder);
            let mut parents: Vec<_> = commit.parents().collect();
            // As git does: a commit that has the folder as one parent had it leads only to that parent.
            match parents.iter().position(|parent| self.entry_id(parent, folder) == own) {
                Some(same) => parents = vec![parents.swap_remove(same)],
                None if own.is_none() && parents.is_empty() => {}
                None => {
                    let subject =
                        String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned();
                    revisions.push(Revision {
                        id: CommitId::new(id),
                        time: commit.time().seconds(),
                        subject,
                        ..Revision::default()
                    });
                }
            }
            queue.extend(
                parents
                    .iter()
                    .filter(|parent| seen.insert(parent.id()))
                    .map(|parent| (parent.time().seconds(), parent.id())),
            );
        }
        revisions.truncate(limit);
        Some(revisions)
    }
}
