//! Which notes have not been touched for a long time.

use jiff::civil::Date;

use crate::clock::{self, DAY};
use crate::error::Result;
use crate::markdown::document::metadata::is_value;
use crate::vault::catalog::Entry;
use crate::workspace::{Call, MaxAge};

/// Notes with one of these statuses are meant to stay as they are, and so are retired ones.
const FINISHED: [&str; 3] = ["completed", "done", "accepted"];

/// The notes in `folder` that are not finished, whose date is past the threshold, and which git has not seen
/// edited since. A note's date is the latest in its properties, else its file's. They come by path.
pub fn notes<'a>(call: &'a Call, folder: &str, max_age: MaxAge) -> Result<Vec<(Entry<'a>, Date)>> {
    let view = call.view()?;
    let since = clock::now() - i64::from(call.workspace.config.stale_days) * DAY;
    let threshold = clock::local_time(since).date();
    let mut old = Vec::new();
    let successions = view.successions()?;
    for note in view.notes_under(folder)?.filter(|note| !is_finished(*note) && !successions.is_retired(*note))
    {
        let date = match note.dated().map(|dated| dated.date()) {
            Some(date) => date,
            None if note.modified() < since => clock::local_time(note.modified()).date(),
            None => continue,
        };
        if date < threshold {
            old.push((note, date));
        }
    }
    if !old.is_empty() {
        let edits = view.edits_since(folder, since, max_age)?;
        old.retain(|(note, _)| !edits.include(*note));
    }
    Ok(old)
}

fn is_finished(note: Entry) -> bool {
    note.statuses().any(|status| FINISHED.iter().any(|finished| is_value(status, finished)))
}
