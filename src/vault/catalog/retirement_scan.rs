//! Finds out whether a note is retired while the catalog is still cold. Few notes mention a succession, and only
//! those are parsed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{SuccessionClaims, Successions};
use crate::deadline::Deadline;
use crate::markdown::document::Document;
use crate::markdown::document::metadata::Metadata;
use crate::markdown::indexed_part;
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::{Retirement, retiring_word};
use crate::vault::{NotePath, Vault};

static MENTIONS_SUPERSEDING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)super[sc]ede").expect("a constant pattern"));

impl Vault {
    /// Why the note at `path` is retired, judged from the files on disk instead of the catalog. `None` if the note is
    /// not retired or cannot be read in time.
    pub fn retirement_on_disk(&self, path: &NotePath, deadline: &Deadline) -> Option<Retirement> {
        let notes = self.notes_on_disk("", deadline).ok()?;
        // The catalog keeps the thread pool busy meanwhile, so the notes are read on this thread.
        let parsed: Vec<_> = notes.iter().map(|note| metadata_if_relevant(note, path, deadline)).collect();
        let position = notes.iter().position(|note| note.as_str() == path.as_str())?;
        let own_retiring_word =
            parsed[position].as_ref()?.note_status.word.as_deref().and_then(retiring_word);

        let mut claims = Vec::new();
        let mut paths_and_ids = Vec::new();
        for (note, metadata) in notes.iter().zip(&parsed) {
            let mut id = "";
            if let Some(metadata) = metadata {
                claims.push(SuccessionClaims::from_metadata(note.as_str(), metadata));
                id = &metadata.id;
            }
            paths_and_ids.push((note.as_str(), id));
        }
        Successions::from_claims(claims, paths_and_ids.into_iter())
            .retirement_at(path.as_str(), own_retiring_word)
    }
}

/// Parses the metadata of the note at `path` if that note is the `subject` of the question or mentions superseding.
/// `None` for any other note, for an unreadable one, and once `deadline` has passed.
fn metadata_if_relevant(path: &NotePath, subject: &NotePath, deadline: &Deadline) -> Option<Metadata> {
    deadline.check().ok()?;
    let note = path.read().ok().flatten()?;
    if path != subject && !MENTIONS_SUPERSEDING.is_match(&note.bytes) {
        return None;
    }
    let text = note.text();
    let text = indexed_part(&text);
    Some(Document::without_links_or_passages(text, Syntax::parse(text)).metadata)
}
