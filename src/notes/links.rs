//! Collects a note's outgoing links, backlinks and broken links.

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
    /// The links to the note from other notes, at most one for each line.
    pub backlinks: Vec<(Entry<'a>, LinkRef<'a>)>,
    /// The broken links, each after its line number.
    pub broken: Vec<(usize, BrokenLink)>,
}

/// A link that works.
pub struct OutgoingLink {
    /// The link's line number, from 1.
    pub line: usize,
    /// The path of the file that the link opens.
    pub path: String,
    /// The heading or block; may be empty.
    pub anchor: String,
}

/// A link that does not work.
#[derive(Clone)]
pub struct BrokenLink {
    /// The file name that the link gives; empty for a link within the note.
    pub target: String,
    /// The heading or block; may be empty.
    pub anchor: String,
    /// Whether the link is a Markdown link rather than a wikilink.
    pub is_markdown: bool,
    /// Whether the file or the anchor is missing.
    pub missing: MissingTarget,
}

/// The part of a broken link's target that does not exist.
#[derive(Clone)]
pub enum MissingTarget {
    /// The file is missing. `likely` is the path that was probably meant.
    File { likely: Option<String> },
    /// The note at `path` lacks the heading or block. `likely` is the heading that was probably meant.
    Anchor { path: String, likely: Option<String> },
}

impl BrokenLink {
    /// Describes the broken `link` in the note at `source`, with a suggested correction. `destination` is the result of
    /// following the link.
    pub fn new(source: &str, link: LinkRef, destination: Destination, suggestions: &mut Suggestions) -> Self {
        let missing_target = match destination {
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
            missing: missing_target,
        }
    }
}

/// The links from and to the note at `path`. The outgoing ones come from `document`, which may be an old version.
pub fn collect_links<'a>(call: &'a Call, path: &str, document: &Document) -> Result<Links<'a>> {
    let graph = call.view()?.links()?;
    let mut backlinks = graph.backlinks(path);
    backlinks.dedup_by_key(|(note, link)| (note.path(), link.line));
    let mut links = Links { outgoing: Vec::new(), backlinks, broken: Vec::new() };
    let mut suggestions = graph.suggestions();
    let mut seen = HashSet::new();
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
            destination => {
                links.broken.push((link.line, BrokenLink::new(path, link, destination, &mut suggestions)))
            }
        }
    }
    Ok(links)
}
