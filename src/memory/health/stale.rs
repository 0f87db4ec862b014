//! Finds the notes that have not been touched for a long time.

use jiff::civil::Date;

use crate::clock::{self, DAY};
use crate::error::Result;
use crate::markdown::document::metadata::value_matches;
use crate::vault::catalog::Entry;
use crate::workspace::{Call, MaxAge};

/// Notes with one of these statuses are meant to stay as they are, so they are never stale.
const FINISHED_STATUSES: [&str; 3] = ["completed", "done", "accepted"];

/// The stale notes in `folder`, sorted by path, each with its date: the latest in its properties, or else its file's.
/// A note is stale if it is neither finished nor retired, its date is over `stale_days` ago, and git has seen no edit
/// to it in that time. `max_age` limits how old a cached list of git's edits may be.
pub fn find_notes<'a>(call: &'a Call, folder: &str, max_age: MaxAge) -> Result<Vec<(Entry<'a>, Date)>> {
    let view = call.view()?;
    let cutoff_time = clock::now() - i64::from(call.workspace.config.stale_days) * DAY;
    let cutoff_date = clock::local_time(cutoff_time).date();
    let mut stale_notes = Vec::new();
    let successions = view.successions()?;
    for note in view.notes_under(folder)? {
        if is_finished(note) || successions.is_retired(note) {
            continue;
        }
        let date = match note.latest_date() {
            Some(property_time) => property_time.date(),
            None if note.modified() < cutoff_time => clock::local_time(note.modified()).date(),
            None => continue,
        };
        if date < cutoff_date {
            stale_notes.push((note, date));
        }
    }
    if !stale_notes.is_empty() {
        let recent_edits = view.edits_since(folder, cutoff_time, max_age)?;
        stale_notes.retain(|(note, _)| !recent_edits.contains(*note));
    }
    Ok(stale_notes)
}

fn is_finished(note: Entry) -> bool {
    note.statuses().any(|status| FINISHED_STATUSES.iter().any(|finished| value_matches(status, finished)))
}
