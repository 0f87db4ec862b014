//! Fills in what a note embeds: other notes, parts of them, and the rows of bases.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::markdown::parse::embeds::{self, Embed, EmbedSource};
use crate::markdown::parse::links::Link;
use crate::markdown::parse::outline::Syntax;
use crate::query::{BaseRows, Paging, base_rows};
use crate::vault::links::LinkNames;
use crate::vault::{has_extension, is_note_name};
use crate::workspace::View;

/// Embeds within embeds are followed so far.
const MAX_DEPTH: usize = 5;
/// No more embeds are filled in after so many, or after so much text.
const MAX_EMBEDS: usize = 200;
const MAX_BYTES: usize = 2 << 20;
const ROWS_OF_A_BASE: usize = 50;

/// A stretch of a note whose embeds are filled in.
pub enum ExpandedPiece {
    /// Its own text.
    Text(String),
    /// What the embed of this file, or part of one, shows.
    Embedded(String, Vec<ExpandedPiece>),
    /// The rows of a base.
    Rows(BaseRows),
    /// Why the embed before it is not filled in.
    LeftOut(NotExpandedReason),
}

/// Why an embed is not filled in.
pub enum NotExpandedReason {
    /// It is inside what it would show.
    Loop,
    /// A limit is reached.
    Limit,
    /// What it shows cannot be had, for this cause.
    Failed(String),
}

/// The `part` of `text`, which is that of the note at `path`, with its embeds filled in.
pub fn expand(view: &View, path: &str, text: &str, part: Range<usize>) -> Result<Vec<ExpandedPiece>> {
    let mut expansion = Expansion { view, names: view.names()?, open: Vec::new(), embeds: 0, bytes: 0 };
    expansion.pieces(path, text, &Syntax::of(text), part)
}

struct Expansion<'a> {
    view: &'a View<'a>,
    names: LinkNames<'a>,
    /// Each note that is being filled in, and which part of it.
    open: Vec<(String, Range<usize>)>,
    embeds: usize,
    bytes: usize,
}

impl Expansion<'_> {
    fn pieces(
        &mut self,
        path: &str,
        text: &str,
        syntax: &Syntax,
        part: Range<usize>,
    ) -> Result<Vec<ExpandedPiece>> {
        self.open.push((path.to_owned(), part.start.max(syntax.frontmatter.body_start)..part.end));
        self.bytes += text.len();
        let (mut pieces, mut copied) = (Vec::new(), part.start);
        for Embed { range, source } in embeds::of(text, syntax) {
            if range.start < part.start || range.end > part.end {
                continue;
            }
            self.view.deadline.check()?;
            let filled = match source {
                _ if self.embeds >= MAX_EMBEDS || self.bytes > MAX_BYTES || self.open.len() > MAX_DEPTH => {
                    Ok(Some(ExpandedPiece::LeftOut(NotExpandedReason::Limit)))
                }
                EmbedSource::Base(yaml) => self.rows(&text[yaml], "", path).map(Some),
                EmbedSource::Link(link) => self.follow(&link, path),
            };
            let piece = match filled {
                Ok(None) => continue,
                Ok(Some(piece)) => piece,
                Err(error) if error.kind == ErrorKind::Expired => return Err(error),
                Err(error) => ExpandedPiece::LeftOut(NotExpandedReason::Failed(error.cause)),
            };
            let own_end = if matches!(piece, ExpandedPiece::LeftOut(_)) { range.end } else { range.start };
            pieces.extend([ExpandedPiece::Text(text[copied..own_end].to_owned()), piece]);
            (copied, self.embeds) = (range.end, self.embeds + 1);
        }
        pieces.push(ExpandedPiece::Text(text[copied..part.end].to_owned()));
        self.open.pop();
        Ok(pieces)
    }

    /// What `link` in the note at `source` shows, unless that is an attachment or nothing.
    fn follow(&mut self, link: &Link, source: &str) -> Result<Option<ExpandedPiece>> {
        let target =
            if link.target.is_empty() { Some(source) } else { self.names.resolve(source, &link.target) };
        let Some(path) = target.filter(|path| is_note_name(path) || has_extension(path, "base")) else {
            return Ok(None);
        };
        let Some(note) = self.view.read(&self.view.place(path)?)? else { return Ok(None) };
        let (text, name) = (
            note.text(),
            if link.anchor.is_empty() { path.to_owned() } else { format!("{path}#{}", link.anchor) },
        );
        if !is_note_name(path) {
            return Ok(Some(ExpandedPiece::Embedded(name, vec![self.rows(&text, &link.anchor, source)?])));
        }
        let syntax = Syntax::of(&text);
        let Some(part) = embeds::part(&text, &syntax, &link.anchor) else { return Ok(None) };
        if self.open.iter().any(|(own, own_part)| own == path && *own_part == part) {
            return Ok(Some(ExpandedPiece::LeftOut(NotExpandedReason::Loop)));
        }
        Ok(Some(ExpandedPiece::Embedded(name, self.pieces(path, &text, &syntax, part)?)))
    }

    fn rows(&self, yaml: &str, name: &str, this: &str) -> Result<ExpandedPiece> {
        let name = Some(name).filter(|name| !name.is_empty());
        base_rows(self.view, yaml, name, this, Paging { skip: 0, limit: ROWS_OF_A_BASE })
            .map(ExpandedPiece::Rows)
    }
}
