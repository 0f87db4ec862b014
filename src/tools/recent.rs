//! When notes last changed. A clone or a checkout resets file times, so git is asked first.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use parking_lot::Mutex;

use super::Call;
use crate::clock::{self, DAY, local_time};
use crate::error::{Kind, Result};
use crate::git::{FileStatus, IgnoredPaths, LastCommit};
use crate::markdown::metadata::is_value;
use crate::vault::catalog::{Entry, Snapshot};

/// How long a briefing may rely on what git said about edits.
const REMEMBERED_FOR: i64 = 600;
/// Notes in these states are meant to stay as they are.
const SETTLED: [&str; 6] = ["completed", "done", "accepted", "deprecated", "archived", "superseded"];

/// The notes under `folder` that changed in the last `days` days, committed or not, with when.
pub fn changed_within(
    call: &Call,
    snapshot: &Snapshot,
    folder: &str,
    days: u32,
) -> Result<HashMap<String, i64>> {
    let since = clock::now() - i64::from(days) * DAY;
    let git = ask_git(call, folder, since, false)?;
    let ignored = IgnoredPaths::among(git.iter().flat_map(|(_, status)| status));
    let when = |note: Entry| {
        let Some((committed, status)) = &git else { return Some(note.modified()) };
        // A vault that is put in git has old notes, and only their files know how old.
        let changed =
            |last: &LastCommit| if last.is_first { last.time.min(note.modified()) } else { last.time };
        let committed = committed.get(note.path()).map(changed);
        if status.contains_key(note.path()) || ignored.covers(note.path()) {
            committed.max(Some(note.modified()))
        } else {
            committed
        }
    };
    Ok(snapshot
        .notes_under(folder)
        .filter_map(|note| Some((note.path().to_owned(), when(note).filter(|time| *time >= since)?)))
        .collect())
}

type GitView = (HashMap<String, LastCommit>, HashMap<String, FileStatus>);

/// Commit times and uncommitted paths, or `None` where git cannot say.
fn ask_git(call: &Call, folder: &str, since: i64, edits_only: bool) -> Result<Option<GitView>> {
    let Some(repo) = call.vault()?.repo() else { return Ok(None) };
    let ask = || {
        Ok((
            repo.commit_times(folder, since, edits_only, call.deadline)?,
            repo.status(&[folder], call.deadline)?.into_iter().collect(),
        ))
    };
    ask()
        .map(Some)
        .or_else(|error: crate::error::Error| if error.kind == Kind::Expired { Err(error) } else { Ok(None) })
}

type Paths = Arc<HashSet<String>>;

/// By folder: when git was asked, and the notes that it knew to be edited within the stale threshold.
static EDITED: LazyLock<Mutex<HashMap<String, (i64, Paths)>>> = LazyLock::new(Mutex::default);

/// Whether an answer from git that is a few minutes old will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    Now,
    Lately,
}

/// The open notes under `folder` whose latest date, or file time without one, is past the threshold,
/// and which git has not seen edited since.
pub fn stale<'a>(
    call: &Call,
    snapshot: &'a Snapshot,
    folder: &str,
    asked: Asked,
) -> Result<Vec<(Entry<'a>, Date)>> {
    let now = clock::now();
    let since = now - i64::from(call.workspace.config.stale_days) * DAY;
    let cutoff = local_time(since).date();
    let old_date = |note: Entry| {
        note.dated()
            .or_else(|| (note.modified() < since).then(|| local_time(note.modified()).date()))
            .filter(|date| *date < cutoff)
    };
    let open = snapshot.notes_under(folder).filter(|note| {
        !note.statuses().any(|status| SETTLED.iter().any(|settled| is_value(status, settled)))
    });
    let mut old: Vec<_> = open.filter_map(|note| Some((note, old_date(note)?))).collect();
    if old.is_empty() {
        return Ok(old);
    }
    let remembered = EDITED
        .lock()
        .get(folder)
        .filter(|(at, _)| asked == Asked::Lately && now - at < REMEMBERED_FOR)
        .cloned();
    let (at, edited) = match remembered {
        Some(remembered) => remembered,
        None => {
            let (committed, status) = ask_git(call, folder, since, true)?.unwrap_or_default();
            let changed =
                status.into_iter().filter(|(_, state)| *state == FileStatus::Changed).map(|(path, _)| path);
            let answer = (now, Arc::new(committed.into_keys().chain(changed).collect()));
            EDITED.lock().insert(folder.to_owned(), Clone::clone(&answer));
            answer
        }
    };
    old.retain(|(note, _)| !edited.contains(note.path()) && !(at + 1..=now).contains(&note.modified()));
    Ok(old)
}
