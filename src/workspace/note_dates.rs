//! Determines a note's date: from its properties, else its name, else git or its file's modification time.

use std::collections::{BTreeMap, HashMap};

use jiff::civil::{DateTime, Time};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::cache::{Archive, Cache};
use crate::clock;
use crate::deadline::Deadline;
use crate::git::{CommitId, Repo};
use crate::markdown::parse::dates;
use crate::vault::catalog::Entry;
use crate::vault::stem;

const CACHE_FILE: &str = "commit-times";
/// The most commits to read, which takes git a few seconds. A note that none of them changed is dated by its file.
const MAX_COMMITS: usize = 20_000;
const MAX_CACHED_NOTES: usize = 20_000;

/// Dates notes, and caches what this process has learnt from git for that.
#[derive(Default)]
pub struct NoteDates(Mutex<WriteTimeCache>);

#[derive(Default)]
struct WriteTimeCache {
    commit_times: Option<Archive<CommitTimes>>,
    /// When each note was written, keyed by the hash of its path and its file's modification time.
    by_file_version: HashMap<(u64, i64), i64>,
}

/// When each path was last committed. This is stored in the cache folder, since asking git takes longer than a search.
#[derive(rkyv::Archive, rkyv::Serialize)]
struct CommitTimes {
    /// The id of the newest commit that `times` includes.
    up_to: String,
    /// Pairs of a path's hash and its last commit time, sorted by hash.
    times: Vec<(u64, i64)>,
}

impl NoteDates {
    /// The date of `note`: from its properties, else its name or path, else when it was last written. Only a property
    /// gives a time of day; the other dates are at midnight. `find_repo` is called only if git must be asked.
    pub fn date_of<'r>(
        &self,
        note: Entry,
        find_repo: impl FnOnce() -> Option<&'r Repo>,
        cache: &Cache,
        deadline: &Deadline,
    ) -> DateTime {
        if let Some(from_property) = note.latest_date() {
            return from_property;
        }
        if let Some(day) = dates::in_name(stem(note.path())).or_else(|| dates::in_name(note.path())) {
            return day.to_datetime(Time::midnight());
        }
        let mut written_at = note.modified();
        if let Some(repo) = find_repo()
            && let Ok(mut write_times) = deadline.lock(&self.0)
            && let Some(time) = write_times.write_time(note, repo, cache, deadline)
        {
            written_at = time;
        }
        clock::local_time(written_at).date().to_datetime(Time::midnight())
    }
}

impl WriteTimeCache {
    /// When `note` was last written, in seconds since 1970. That is the file's modification time, except that a note
    /// that matches HEAD is no newer than its last commit, since a clone or a checkout resets file times. `None` if git
    /// cannot tell.
    fn write_time(&mut self, note: Entry, repo: &Repo, cache: &Cache, deadline: &Deadline) -> Option<i64> {
        let path_hash = xxh3_64(note.path().as_bytes());
        let file_version = (path_hash, note.modified());
        if let Some(time) = self.by_file_version.get(&file_version) {
            return Some(*time);
        }
        let committed = repo.committed_note(note.path(), deadline)?;
        let mut time = note.modified();
        if repo.has_bytes(&committed, note.path(), note.text().as_bytes(), deadline) {
            self.update_commit_times(&committed.commit, repo, cache, deadline);
            let times = &self.commit_times.as_ref()?.times;
            if let Ok(index) = times.binary_search_by_key(&path_hash, |row| row.0.to_native()) {
                let committed_at = times[index].1.to_native();
                time = time.min(committed_at);
            }
        }
        if self.by_file_version.len() >= MAX_CACHED_NOTES {
            self.by_file_version.clear();
        }
        self.by_file_version.insert(file_version, time);
        Some(time)
    }

    /// Brings `self.commit_times` up to the commit `head`: from the cache file if that file is current, or else by
    /// asking git for the newer commits and storing the result. On failure, `self.commit_times` is set to `None`.
    fn update_commit_times(&mut self, head: &CommitId, repo: &Repo, cache: &Cache, deadline: &Deadline) {
        let is_current = |stored: &Archive<CommitTimes>| stored.blob().is_intact() && stored.up_to == **head;
        if self.commit_times.as_ref().is_some_and(is_current) {
            return;
        }
        self.commit_times = cache.open(CACHE_FILE).and_then(Archive::check);
        if self.commit_times.as_ref().is_some_and(is_current) {
            return;
        }
        // After a reset or a switch of branches, the stored times belong to other commits and cannot be extended.
        let base =
            self.commit_times.as_ref().filter(|stored| repo.descends_from(head, &stored.up_to, deadline));
        let base_commit = base.map(|base| base.up_to.as_str());
        let Ok(newer_times) = repo.commit_times_after(base_commit, MAX_COMMITS, deadline) else {
            self.commit_times = None;
            return;
        };
        let mut times = BTreeMap::new();
        if let Some(base) = base {
            times = base.times.iter().map(|row| (row.0.to_native(), row.1.to_native())).collect();
        }
        for (path, last_commit) in newer_times {
            times.insert(xxh3_64(path.as_bytes()), last_commit.time);
        }
        let updated = CommitTimes { up_to: head.to_string(), times: times.into_iter().collect() };
        let bytes = rkyv::to_bytes::<rkyv::rancor::Failure>(&updated).ok();
        self.commit_times =
            bytes.and_then(|bytes| cache.store(CACHE_FILE, &bytes).ok()).and_then(Archive::check);
    }
}
