//! A note's date: from its properties, else its name, else git or its file.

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

const FILE: &str = "commit-times";
/// Git lists so many commits in a few seconds. A note that none of them changed goes by its file.
const MAX_COMMITS: usize = 20_000;
const MAX_REMEMBERED: usize = 20_000;

/// What this process has learnt from git.
#[derive(Default)]
pub struct NoteDates(Mutex<Learnt>);

#[derive(Default)]
struct Learnt {
    commits: Option<Archive<CommitTimes>>,
    /// When each note was written, by the hash of its path and the time of its file.
    written: HashMap<(u64, i64), i64>,
}

/// When each path was last committed. It is kept in the cache, since asking git takes longer than a search.
#[derive(rkyv::Archive, rkyv::Serialize)]
struct CommitTimes {
    up_to: String,
    /// By the hash of the path, in order.
    times: Vec<(u64, i64)>,
}

impl NoteDates {
    /// The date of `note`. Only a property gives a time of day.
    pub fn of(&self, note: Entry, repo: Option<&Repo>, cache: &Cache, deadline: &Deadline) -> DateTime {
        if let Some(dated) = note.dated() {
            return dated;
        }
        let day =
            dates::in_name(stem(note.path())).or_else(|| dates::in_name(note.path())).unwrap_or_else(|| {
                let written = repo
                    .and_then(|repo| deadline.lock(&self.0).ok()?.when_written(note, repo, cache, deadline));
                clock::local_time(written.unwrap_or(note.modified())).date()
            });
        day.to_datetime(Time::midnight())
    }
}

impl Learnt {
    /// A clone or a checkout makes every file new, so a note that is as git has it is as old as its commit.
    fn when_written(&mut self, note: Entry, repo: &Repo, cache: &Cache, deadline: &Deadline) -> Option<i64> {
        let key = (xxh3_64(note.path().as_bytes()), note.modified());
        if let Some(time) = self.written.get(&key) {
            return Some(*time);
        }
        let (committed, mut time) = (repo.committed(note.path(), deadline)?, note.modified());
        if repo.has_bytes(&committed, note.path(), note.text().as_bytes(), deadline) {
            self.catch_up(&committed.commit, repo, cache, deadline);
            let times = &self.commits.as_ref()?.times;
            if let Ok(index) = times.binary_search_by_key(&key.0, |row| row.0.to_native()) {
                time = time.min(times[index].1.to_native());
            }
        }
        if self.written.len() >= MAX_REMEMBERED {
            self.written.clear();
        }
        self.written.insert(key, time);
        Some(time)
    }

    fn catch_up(&mut self, head: &CommitId, repo: &Repo, cache: &Cache, deadline: &Deadline) {
        let is_current = |stored: &Archive<CommitTimes>| stored.blob().is_intact() && stored.up_to == **head;
        if self.commits.as_ref().is_some_and(is_current) {
            return;
        }
        self.commits = cache.open(FILE).and_then(Archive::check);
        if self.commits.as_ref().is_some_and(is_current) {
            return;
        }
        // After a reset or a switch of branches, the stored times are those of other commits.
        let known = self.commits.as_ref().filter(|stored| repo.descends_from(head, &stored.up_to, deadline));
        let Ok(newer) =
            repo.commit_times_after(known.map(|known| known.up_to.as_str()), MAX_COMMITS, deadline)
        else {
            self.commits = None;
            return;
        };
        let earlier = known.into_iter().flat_map(|known| known.times.iter());
        let mut times: BTreeMap<_, _> = earlier.map(|row| (row.0.to_native(), row.1.to_native())).collect();
        times.extend(newer.into_iter().map(|(path, last)| (xxh3_64(path.as_bytes()), last.time)));
        let stored = CommitTimes { up_to: head.to_string(), times: times.into_iter().collect() };
        let bytes = rkyv::to_bytes::<rkyv::rancor::Failure>(&stored).ok();
        self.commits = bytes.and_then(|bytes| cache.store(FILE, &bytes).ok()).and_then(Archive::check);
    }
}
