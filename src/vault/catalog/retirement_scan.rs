//! Finds out whether a note is retired while the catalog is still cold. Few notes speak of a succession, and only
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

static SUCCESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)super[sc]ede").expect("a constant pattern"));

impl Vault {
    /// Why the note at `path` no longer holds, if it does not, going by the files themselves.
    pub fn retirement_on_disk(&self, path: &NotePath, deadline: &Deadline) -> Option<Retirement> {
        let notes = self.notes_on_disk("", deadline).ok()?;
        let skim = |place: &NotePath| {
            deadline.check().ok()?;
            let note = place.read().ok()?.filter(|note| place == path || SUCCESSION.is_match(&note.bytes))?;
            let text = note.text();
            let text = indexed_part(&text);
            Some(Document::without_links_or_passages(text, Syntax::of(text)).metadata)
        };
        // The catalog keeps the pool's threads busy meanwhile, so this one does the reading.
        let skimmed: Vec<Option<Metadata>> = notes.iter().map(skim).collect();
        let all = || notes.iter().map(NotePath::as_str).zip(&skimmed);
        let claims =
            all().filter_map(|(path, metadata)| Some(SuccessionClaims::of(path, metadata.as_ref()?)));
        let ids = all().map(|(path, metadata)| (path, metadata.as_ref().map_or("", |metadata| &metadata.id)));
        let own = all().find(|(own, _)| *own == path.as_str())?.1.as_ref()?;
        let own_word = own.standing.word.as_deref().and_then(retiring_word);
        Successions::by_claims(claims.collect(), ids).retirement_at(path.as_str(), own_word)
    }
}
