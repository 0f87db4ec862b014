//! Finds the notes that are similar to a given note, by searching for its distinctive terms.

use super::search::{FoundNotes, MatchMethod};
use super::target::{self, NoteName};
use crate::error::Result;
use crate::query::Paging;
use crate::search::Paths;
use crate::vault::stem;
use crate::workspace::Call;

/// How many of the note's distinctive terms make up the search query.
const QUERY_TERMS: usize = 25;

/// The other notes that are most similar to the note called `name`, the best first.
pub fn similar<'a>(call: &'a Call, name: NoteName, paging: Paging) -> Result<FoundNotes<'a>> {
    let view = call.view()?;
    let project = call.project(name.project)?;
    let path = target::resolve_for_read(view, name.address(project.as_ref()))?.path;
    let text = match view.entry(path.as_str())? {
        Some(note) => note.text().to_owned(),
        None => target::read_existing(view, &path)?.text().into_owned(),
    };
    let mut filter = view.unrestricted_filter()?;
    filter.paths.exclude.push(Paths::At(path.to_string()));
    let terms = view.distinctive_words(&format!("{}\n{text}", stem(path.as_str())), QUERY_TERMS)?;
    let mut similar_notes = view.rank(&terms.join(" "), &filter, paging.end())?;
    similar_notes.hits = paging.take_page(similar_notes.hits, similar_notes.total)?;
    Ok(FoundNotes {
        has_repository_sources: false,
        method: MatchMethod::Similar,
        dates: similar_notes.hits.iter().map(|hit| view.date_of(hit.note).date()).collect(),
        reasons: similar_notes.hits.iter().map(|_| Vec::new()).collect(),
        results: similar_notes,
        filter,
        skipped: paging.skip,
        is_sorted: false,
        table: None,
        unread_pdfs: 0,
        excluded: 0,
        likely_mistakes: Vec::new(),
        unjudged_paths: Vec::new(),
    })
}
