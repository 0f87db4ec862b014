//! Lists the commits that touched a path, and resolves revisions to commits.

use std::collections::{BinaryHeap, HashMap, HashSet};

use git2::Oid;

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::attribution::Attribution;
use crate::git::command::Git;
use crate::git::message::{self, TRAILER};
use crate::git::{CommitId, Repo};

/// The most commits that are visited to find a folder's recent activity for a briefing.
const MAX_COMMITS_WALKED: usize = 2000;
/// Starts each commit with `\x01`, followed by its id, time, author, subject and body, separated by NUL.
const FORMAT: &str = "--format=%x01%H%x00%ct%x00%an%x00%s%x00%b";
/// Arguments that keep the user's settings from changing what `git log` prints.
const PLAIN_LOG_ARGS: [&str; 6] =
    ["log", "-z", "--no-color", "--no-show-signature", "--no-renames", "--relative"];

/// A commit that touched a path.
#[derive(Clone, Debug, Default)]
pub struct Revision {
    /// The commit's id.
    pub id: CommitId,
    /// The commit time, in seconds since 1970.
    pub time: i64,
    /// The name of the commit's author.
    pub author: String,
    /// The first line of the commit's message.
    pub subject: String,
    /// Whether hive-vault made the commit.
    pub ours: bool,
    /// The changes that the commit's trailers record.
    pub attributions: Vec<Attribution>,
    /// The path that the note had in this commit.
    pub path: String,
    /// Whether the commit deleted the note.
    pub deleted: bool,
    /// Whether the commit created the path, possibly by a rename.
    added: bool,
}

/// The last commit of a path.
#[derive(Clone, Copy)]
pub struct LastCommit {
    /// The commit time, in seconds since 1970.
    pub time: i64,
    /// Whether this is a root commit, which only imported files that existed before.
    pub is_root: bool,
}

/// Which commits to a path count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitFilter {
    /// Every commit that touched the path.
    AnyChange,
    /// Only the commits that modified an existing file.
    Edits,
}

impl Repo {
    /// The last `limit` commits that changed the note at `path`, newest first, following it back through renames.
    pub fn history(&self, path: &str, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        // The revision to log from next, and the note's path at that revision.
        let mut next_start = self.head(deadline).map(|head| (head.to_string(), self.git_spelling(path)));
        let mut revisions = Vec::new();
        // `--follow` is not used, because it diffs every commit and mistakes a copy of a template for a rename.
        while revisions.len() < limit
            && let Some((start, path)) = next_start.take()
        {
            for revision in self.log(&start, &path, limit - revisions.len(), deadline)? {
                if revision.added
                    && let Some(old_path) = self.renamed_from(&revision, deadline)?
                {
                    next_start = Some((format!("{}^", revision.id), old_path));
                    revisions.push(revision);
                    break;
                }
                revisions.push(revision);
            }
        }
        Ok(revisions)
    }

    /// The commits that have changed `path` since the time `since`, oldest first.
    pub fn commits_since(&self, path: &str, since: i64, deadline: &Deadline) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", "--reverse", &format!("--max-age={since}"), "HEAD"]);
        Ok(git.paths(&[path]).text(deadline)?.lines().map(CommitId::new).collect())
    }

    /// The last `limit` commits that changed anything in the vault, newest first.
    pub fn latest_commits(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        let Some(head) = self.head(deadline) else { return Ok(Vec::new()) };
        self.log(&head, "", limit, deadline)
    }

    /// The changes that the trailers of the last `limit` commits record.
    pub fn latest_attributions(&self, limit: usize, deadline: &Deadline) -> Result<Vec<Attribution>> {
        if self.head(deadline).is_none() {
            return Ok(Vec::new());
        }
        let log = self.log_command().args(["--format=%b", &format!("--max-count={limit}")]);
        Ok(Attribution::parse_trailers(&log.text(deadline)?.replace('\0', "\n"), &self.prefix))
    }

    /// The last commit of each path under `folder`, among the commits since the time `since` that pass `filter`.
    pub fn commit_times(
        &self,
        folder: &str,
        since: i64,
        filter: CommitFilter,
        deadline: &Deadline,
    ) -> Result<HashMap<String, LastCommit>> {
        let mut limits = vec![format!("--max-age={}", since.max(0))];
        if filter == CommitFilter::Edits {
            limits.push("--diff-filter=M".to_owned());
        }
        self.last_commit_by_path(folder, &limits, deadline)
    }

    /// The last commit of each path, among the newest `count` commits after the commit `known`. Without `known`, the
    /// newest `count` commits of the whole history are searched.
    pub fn commit_times_after(
        &self,
        known: Option<&str>,
        count: usize,
        deadline: &Deadline,
    ) -> Result<HashMap<String, LastCommit>> {
        let mut limits = vec![format!("--max-count={count}"), "HEAD".to_owned()];
        if let Some(known) = known {
            limits.push(format!("^{known}"));
        }
        self.last_commit_by_path("", &limits, deadline)
    }

    /// Whether `commit` is `ancestor` or descends from it. False if git cannot tell.
    pub fn descends_from(&self, commit: &CommitId, ancestor: &str, deadline: &Deadline) -> bool {
        self.git().args(["merge-base", "--is-ancestor", ancestor, commit]).bytes(deadline).is_ok()
    }

    /// The newest commit of each path under `folder`, among the commits that the `git log` arguments `limits` select.
    fn last_commit_by_path(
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
        let log = git.paths(&[folder]).text(deadline)?;
        // Each commit is a header `<time> <parents>` followed by its paths. The newest commit comes first.
        for commit in log.split('\x01') {
            let mut fields = commit.split('\0').map(|field| field.trim_start_matches('\n'));
            let Some((time, parents)) = fields.next().and_then(|header| header.split_once(' ')) else {
                continue;
            };
            let Ok(time) = time.parse() else { continue };
            for path in fields.filter(|path| !path.is_empty()) {
                times.entry(path.to_owned()).or_insert(LastCommit { time, is_root: parents.is_empty() });
            }
        }
        Ok(times)
    }

    /// The paths that were deleted by the last 200 commits that deleted anything, newest first.
    pub fn deleted_paths(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let listing = self
            .log_command()
            .args(["--max-count=200", "--format=", "--name-only", "--diff-filter=D"])
            .paths(&[""])
            .text(deadline)?;
        Ok(listing.split('\0').map(str::trim).filter(|path| !path.is_empty()).map(str::to_owned).collect())
    }

    /// Resolves a `revision`, such as an id, a tag or `HEAD~2`, to a commit. `None` if it names no commit.
    pub fn resolve_commit(&self, revision: &str, deadline: &Deadline) -> Result<Option<CommitId>> {
        if revision.starts_with('-') || revision.contains([':', '\0']) {
            return Ok(None);
        }
        let output = self
            .git()
            .args(["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
            .run(deadline)?;
        if !output.succeeded() {
            return Ok(None);
        }
        Ok(Some(CommitId::new(String::from_utf8_lossy(&output.stdout).trim())))
    }

    /// Whether `ancestor` is `commit` or one of its ancestors.
    pub fn is_ancestor(&self, ancestor: &CommitId, commit: &CommitId, deadline: &Deadline) -> Result<bool> {
        Ok(self.git().args(["merge-base", "--is-ancestor", ancestor, commit]).run(deadline)?.succeeded())
    }

    /// The bytes of `path` at `commit`, as a checkout would write them.
    pub(in crate::git) fn show(&self, commit: &CommitId, path: &str, deadline: &Deadline) -> Result<Vec<u8>> {
        Git::at(self.work_tree_root())
            .args(["cat-file", "--filters", &format!("{commit}:{}{path}", self.prefix)])
            .bytes(deadline)
    }

    /// Starts a `git log` in the vault, whose output is NUL-separated and independent of the user's settings.
    pub(in crate::git) fn log_command<'a>(&self) -> Git<'a> {
        self.git().setting("log.follow=false").setting("log.showRoot=true").args(PLAIN_LOG_ARGS)
    }

    /// The last `limit` commits that changed `path`, going back from the revision `from`. Renames are not followed.
    pub fn log(&self, from: &str, path: &str, limit: usize, deadline: &Deadline) -> Result<Vec<Revision>> {
        let git = self.log_command().args([FORMAT, "--name-status", &format!("--max-count={limit}"), from]);
        let log = git.paths(&[path]).text(deadline)?;
        Ok(log.split('\x01').filter_map(|record| self.parse_revision(record, path)).collect())
    }

    /// Parses one commit's `record` in the log of `path`: the fields of [`FORMAT`], and then the path's status letter.
    fn parse_revision(&self, record: &str, path: &str) -> Option<Revision> {
        let mut fields = record.split('\0');
        let mut next_field = || fields.next().unwrap_or_default().trim();
        let id = next_field();
        let time = next_field().parse().ok()?;
        let author = next_field();
        let subject = next_field();
        let body = next_field();
        let status = next_field();
        Some(Revision {
            id: CommitId::new(id),
            time,
            author: author.to_owned(),
            subject: subject.to_owned(),
            ours: body.contains(TRAILER),
            attributions: Attribution::parse_trailers(body, &self.prefix),
            path: path.to_owned(),
            deleted: status == "D",
            added: status == "A",
        })
    }

    /// The note's old path, if `revision` created its path by a rename.
    fn renamed_from(&self, revision: &Revision, deadline: &Deadline) -> Result<Option<String>> {
        // Our own commits record their moves. That is checked first, because git misses the rename of a short note
        // whose links were rewritten.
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
        for [_status, old_path, new_path] in fields.as_chunks().0 {
            if *new_path == revision.path {
                return Ok(Some((*old_path).to_owned()));
            }
        }
        Ok(None)
    }

    /// The last `limit` commits that changed `folder`, going back from `head` with libgit2 instead of a git process.
    /// Only the id, time and subject of each revision are set. `None` if libgit2 cannot read the history.
    ///
    /// `cached` is an earlier head and the result for it, which is reused if the walk reaches that commit.
    pub(super) fn log_in_process(
        &self,
        head: &str,
        folder: &str,
        limit: usize,
        cached: Option<(CommitId, Vec<Revision>)>,
    ) -> Option<Vec<Revision>> {
        let libgit2 = self.libgit2()?;
        let (cached_head, cached_revisions) = cached.unwrap_or_default();
        let mut newest_first = BinaryHeap::from([(0, head.parse::<Oid>().ok()?)]);
        let mut seen = HashSet::new();
        let mut revisions = Vec::new();
        while revisions.len() < limit
            && seen.len() < MAX_COMMITS_WALKED
            && let Some((_time, id)) = newest_first.pop()
        {
            // The cached result covers the rest of the history only if no other branch remains to be walked.
            if newest_first.is_empty() && CommitId::new(id) == cached_head {
                revisions.extend(cached_revisions);
                break;
            }
            let commit = libgit2.find_commit(id).ok()?;
            let folder_tree = self.tree_entry_id(&commit, folder);
            let mut parents: Vec<_> = commit.parents().collect();
            let unchanged_parent =
                parents.iter().position(|parent| self.tree_entry_id(parent, folder) == folder_tree);
            if let Some(index) = unchanged_parent {
                // As in git's history simplification, only the parent with the same folder contents is followed.
                parents = vec![parents.swap_remove(index)];
            } else if folder_tree.is_some() || !parents.is_empty() {
                // The commit changed the folder: it differs from every parent there, or is a root commit that has the
                // folder.
                revisions.push(Revision {
                    id: CommitId::new(id),
                    time: commit.time().seconds(),
                    subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned(),
                    ..Revision::default()
                });
            }
            for parent in &parents {
                if seen.insert(parent.id()) {
                    newest_first.push((parent.time().seconds(), parent.id()));
                }
            }
        }
        revisions.truncate(limit);
        Some(revisions)
    }
}
