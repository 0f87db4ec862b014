//! The links from a note and to it, and what is wrong with a broken one.

use std::collections::HashSet;

use crate::error::Result;
use crate::markdown::document::Document;
use crate::vault::catalog::{Entry, LinkRef};
use crate::vault::links::{Destination, Suggestions};
use crate::workspace::Call;

/// The links of one note.
pub struct Links<'a> {
    /// The first link to each file or anchor.
    pub outgoing: Vec<OutgoingLink>,
    /// The first link to it on each line of another note.
    pub backlinks: Vec<(Entry<'a>, LinkRef<'a>)>,
    /// With their lines.
    pub broken: Vec<(usize, BrokenLink)>,
}

/// A link that works.
pub struct OutgoingLink {
    /// Its line, from 1.
    pub line: usize,
    /// The file that it opens.
    pub path: String,
    /// The heading or block; may be empty.
    pub anchor: String,
}

/// A link that does not work.
#[derive(Clone)]
pub struct BrokenLink {
    /// The file that it names; empty for the note itself.
    pub target: String,
    /// The heading or block; may be empty.
    pub anchor: String,
    /// Whether it is a Markdown link, not a wikilink.
    pub is_markdown: bool,
    /// What is not there.
    pub lack: MissingTarget,
}

/// What a broken link does not find.
#[derive(Clone)]
pub enum MissingTarget {
    /// Its file. It was probably meant for the file at `likely`.
    File { likely: Option<String> },
    /// Its heading or block, in the note at `path`. It was probably meant for the heading `likely`.
    Anchor { path: String, likely: Option<String> },
}

impl BrokenLink {
    /// The link in the note at `source`, which leads to `end`.
    pub fn of(source: &str, link: LinkRef, end: Destination, suggestions: &mut Suggestions) -> Self {
        let lack = match end {
            Destination::NoAnchor(path) => MissingTarget::Anchor {
                path: path.to_owned(),
                likely: suggestions.heading(path, link.anchor).map(str::to_owned),
            },
            _ => MissingTarget::File { likely: suggestions.target(source, link.target).map(str::to_owned) },
        };
        Self {
            target: link.target.to_owned(),
            anchor: link.anchor.to_owned(),
            is_markdown: link.is_markdown,
            lack,
        }
    }
}

/// The links of the note at `path`, as `document` has it. That may be an old version.
pub fn of<'a>(call: &'a Call, path: &str, document: &Document) -> Result<Links<'a>> {
    let graph = call.view()?.links()?;
    let mut backlinks = graph.backlinks(path);
    backlinks.dedup_by_key(|(note, link)| (note.path(), link.line));
    let mut links = Links { outgoing: Vec::new(), backlinks, broken: Vec::new() };
    let (mut suggestions, mut seen) = (graph.suggestions(), HashSet::new());
    for link in document.visible_links().map(LinkRef::from) {
        call.deadline.check()?;
        match graph.follow(path, link) {
            Destination::Found(file) if seen.insert((file, link.anchor)) => {
                links.outgoing.push(OutgoingLink {
                    line: link.line,
                    path: file.to_owned(),
                    anchor: link.anchor.to_owned(),
                });
            }
            Destination::Found(_) | Destination::Elsewhere => {}
            end => links.broken.push((link.line, BrokenLink::of(path, link, end, &mut suggestions))),
        }
    }
    Ok(links)
}
