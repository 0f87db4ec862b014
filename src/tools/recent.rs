//! When notes last changed. A clone or a checkout resets file times, so git is asked first.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use parking_lot::Mutex;

use super::Call;
use crate::clock::{self, DAY, local_time};
use crate::error::Result;
use crate::git::Counted;
use crate::markdown::metadata::is_value;
use crate::vault::catalog::{Entry, Snapshot};
use crate::workspace::GitTimes;

/// How long a briefing may rely on what git said about edits.
const REMEMBERED_FOR: i64 = 600;
/// Notes in these states are meant to stay as they are.
const SETTLED: [&str; 6] = ["completed", "done", "accepted", "deprecated", "archived", "superseded"];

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
            let git = GitTimes::of(call.view()?.open.repo(), folder, since, Counted::Edits, call.deadline)?;
            let answer = (now, Arc::new(git.unwrap_or_default().changed_paths()));
            EDITED.lock().insert(folder.to_owned(), Clone::clone(&answer));
            answer
        }
    };
    old.retain(|(note, _)| !edited.contains(note.path()) && !(at + 1..=now).contains(&note.modified()));
    Ok(old)
}
