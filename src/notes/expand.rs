//! Expands a note's embeds: other notes, parts of notes, and the rows of bases.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::markdown::parse::embeds::{self, Embed, EmbedSource};
use crate::markdown::parse::links::Link;
use crate::markdown::parse::outline::Syntax;
use crate::query::{BaseRows, Paging, base_rows};
use crate::vault::links::LinkNames;
use crate::vault::{has_extension, is_note_name};
use crate::workspace::View;

/// The limit on embeds within embeds.
const MAX_DEPTH: usize = 5;
/// The most embeds that one read expands.
const MAX_EMBEDS: usize = 200;
/// No more embeds are expanded once the notes read so far exceed this size.
const MAX_BYTES: usize = 2 << 20;
const MAX_BASE_ROWS: usize = 50;

/// One piece of a note whose embeds are expanded.
pub enum ExpandedPiece {
    /// Text of the note itself.
    Text(String),
    /// An expanded embed: its target as `path` or `path#anchor`, and the pieces that it shows.
    Embedded(String, Vec<ExpandedPiece>),
    /// The rows of a base.
    Rows(BaseRows),
    /// The reason why the embed at the end of the preceding text is not expanded.
    NotExpanded(NotExpandedReason),
}

/// Why an embed is not expanded.
pub enum NotExpandedReason {
    /// The embed is inside the text that it would show.
    Loop,
    /// A limit is reached.
    Limit,
    /// Reading the embed's target failed, with this error message.
    Failed(String),
}

/// Expands the embeds in the range `part` of `text`, which is the text of the note at `path`.
pub fn expand(view: &View, path: &str, text: &str, part: Range<usize>) -> Result<Vec<ExpandedPiece>> {
    let mut expansion =
        Expansion { view, names: view.names()?, stack: Vec::new(), embed_count: 0, bytes_read: 0 };
    expansion.expand_part(path, text, &Syntax::parse(text), part)
}

/// The state of one recursive expansion.
struct Expansion<'a> {
    view: &'a View<'a>,
    names: LinkNames<'a>,
    /// The path and range of each note that is being expanded, outermost first. It detects cycles.
    stack: Vec<(String, Range<usize>)>,
    /// How many embeds have been handled so far.
    embed_count: usize,
    /// The total size of the notes read so far.
    bytes_read: usize,
}

impl Expansion<'_> {
    /// Splits the range `part` of `text`, the note at `path`, into plain text and recursively expanded embeds. An embed
    /// that fails or exceeds a limit keeps its source text, followed by the reason.
    fn expand_part(
        &mut self,
        path: &str,
        text: &str,
        syntax: &Syntax,
        part: Range<usize>,
    ) -> Result<Vec<ExpandedPiece>> {
        // The frontmatter is left out of the recorded range, so that it equals the range that an embed of the whole
        // note shows.
        let start_in_body = part.start.max(syntax.frontmatter.body_start);
        self.stack.push((path.to_owned(), start_in_body..part.end));
        self.bytes_read += text.len();
        let mut pieces = Vec::new();
        let mut copied_up_to = part.start;
        for Embed { range, source } in embeds::find_all(text, syntax) {
            if range.start < part.start || range.end > part.end {
                continue;
            }
            self.view.deadline.check()?;
            let piece = match self.expand_embed(source, path, text) {
                Ok(None) => continue,
                Ok(Some(piece)) => piece,
                Err(error) if error.kind == ErrorKind::Expired => return Err(error),
                Err(error) => ExpandedPiece::NotExpanded(NotExpandedReason::Failed(error.cause)),
            };
            let text_end =
                if matches!(piece, ExpandedPiece::NotExpanded(_)) { range.end } else { range.start };
            pieces.push(ExpandedPiece::Text(text[copied_up_to..text_end].to_owned()));
            pieces.push(piece);
            copied_up_to = range.end;
            self.embed_count += 1;
        }
        pieces.push(ExpandedPiece::Text(text[copied_up_to..part.end].to_owned()));
        self.stack.pop();
        Ok(pieces)
    }

    /// Expands one embed in `text`, the note at `path`, unless a limit is reached. `None` if it has nothing to show.
    fn expand_embed(&mut self, embed: EmbedSource, path: &str, text: &str) -> Result<Option<ExpandedPiece>> {
        if self.embed_count >= MAX_EMBEDS || self.bytes_read > MAX_BYTES || self.stack.len() > MAX_DEPTH {
            return Ok(Some(ExpandedPiece::NotExpanded(NotExpandedReason::Limit)));
        }
        match embed {
            EmbedSource::Base(yaml) => self.expand_base(&text[yaml], "", path).map(Some),
            EmbedSource::Link(link) => self.expand_link(&link, path),
        }
    }

    /// Expands the note or base that `link` embeds in the note at `source`. `None` if the target is an attachment or is
    /// missing, or lacks the link's anchor.
    fn expand_link(&mut self, link: &Link, source: &str) -> Result<Option<ExpandedPiece>> {
        let target =
            if link.target.is_empty() { Some(source) } else { self.names.resolve(source, &link.target) };
        let Some(path) = target.filter(|path| is_note_name(path) || has_extension(path, "base")) else {
            return Ok(None);
        };
        let Some(note) = self.view.read(&self.view.resolve_path(path)?)? else { return Ok(None) };
        let text = note.text();
        let label = if link.anchor.is_empty() { path.to_owned() } else { format!("{path}#{}", link.anchor) };
        if !is_note_name(path) {
            let rows = self.expand_base(&text, &link.anchor, source)?;
            return Ok(Some(ExpandedPiece::Embedded(label, vec![rows])));
        }
        let syntax = Syntax::parse(&text);
        let Some(part) = embeds::embedded_range(&text, &syntax, &link.anchor) else { return Ok(None) };
        if self.stack.iter().any(|(outer_path, outer_part)| outer_path == path && *outer_part == part) {
            return Ok(Some(ExpandedPiece::NotExpanded(NotExpandedReason::Loop)));
        }
        Ok(Some(ExpandedPiece::Embedded(label, self.expand_part(path, &text, &syntax, part)?)))
    }

    /// The first rows of the base in `yaml`, as embedded in the note at `this_path`. An empty `view_name` means the
    /// first view.
    fn expand_base(&self, yaml: &str, view_name: &str, this_path: &str) -> Result<ExpandedPiece> {
        let view_name = if view_name.is_empty() { None } else { Some(view_name) };
        let paging = Paging { skip: 0, limit: MAX_BASE_ROWS };
        base_rows(self.view, yaml, view_name, this_path, paging).map(ExpandedPiece::Rows)
    }
}
