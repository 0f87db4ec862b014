//! Finds the notes that are like one note, by searching for its telling words.

use super::search::{FoundNotes, MatchMethod};
use super::target::{self, NoteName};
use crate::error::Result;
use crate::query::Paging;
use crate::search::Paths;
use crate::vault::stem;
use crate::workspace::Call;

const WORDS: usize = 25;

/// The other notes that are most like the one called `name`.
pub fn similar<'a>(call: &'a Call, name: NoteName, paging: Paging) -> Result<FoundNotes<'a>> {
    let (view, project) = (call.view()?, call.project(name.project)?);
    let path = target::to_read(view, name.address(project.as_ref()))?.path;
    let text = match view.entry(path.as_str())? {
        Some(note) => note.text().to_owned(),
        None => target::read_existing(view, &path)?.text().into_owned(),
    };
    let mut filter = view.open_filter()?;
    filter.paths.unwanted.push(Paths::At(path.to_string()));
    let words = view.telling_words(&format!("{}\n{text}", stem(path.as_str())), WORDS)?;
    let mut found = view.rank(&words.join(" "), &filter, paging.end())?;
    found.hits = paging.of(found.hits, found.total)?;
    let (method, reasons) = (MatchMethod::Similar, found.hits.iter().map(|_| Vec::new()).collect());
    Ok(FoundNotes {
        excluded: 0,
        dates: found.hits.iter().map(|hit| view.date_of(hit.note).date()).collect(),
        method,
        found,
        filter,
        skipped: paging.skip,
        is_sorted: false,
        reasons,
        table: None,
        unread_pdfs: 0,
        slips: Vec::new(),
    })
}
