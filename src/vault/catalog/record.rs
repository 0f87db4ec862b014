//! One note as the catalog stores it.

use std::path::Path;
use std::time::SystemTime;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

use super::listing::Listed;
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::indexed_part;
use crate::markdown::links::{self, Style, anchor_key};
use crate::markdown::metadata::Metadata;
use crate::markdown::outline::Outline;
use crate::platform::files::Stamp;
use crate::text::{fold_name, lines};
use crate::vault::Note;

#[derive(Default, rkyv::Archive, rkyv::Serialize)]
pub struct Record {
    pub path: String,
    stamp: Stamp,
    /// False if it was read so soon after a change that a second one could have the same stamp.
    settled: bool,
    readable: bool,
    pub text: String,
    has_frontmatter: bool,
    id: String,
    kinds: Vec<String>,
    statuses: Vec<String>,
    tags: Vec<String>,
    aliases: Vec<String>,
    dated: Option<(i16, i8, i8)>,
    problems: Vec<(u32, String)>,
    links: Vec<OwnedLink>,
    anchors: Vec<u64>,
}

/// A link, with its place in its note.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct OwnedLink {
    target: String,
    anchor: String,
    line: u32,
    offset: u32,
    is_markdown: bool,
    is_hidden: bool,
}

/// A link, borrowed from the catalog or from an [`OwnedLink`].
#[derive(Clone, Copy)]
pub struct LinkRef<'a> {
    /// The file that it names; empty for the note itself.
    pub target: &'a str,
    /// The heading or block; may be empty.
    pub anchor: &'a str,
    /// Its line, from 1.
    pub line: usize,
    /// Where it stands in the text.
    pub offset: usize,
    /// Whether it is a Markdown link, not a wikilink.
    pub is_markdown: bool,
}

impl OwnedLink {
    /// Borrows it.
    pub fn as_ref(&self) -> LinkRef<'_> {
        LinkRef {
            target: &self.target,
            anchor: &self.anchor,
            line: self.line as usize,
            offset: self.offset as usize,
            is_markdown: self.is_markdown,
        }
    }
}

/// The links that a reader sees in a text that may not be in the catalog, such as an old version.
pub fn links_in(text: &str) -> Vec<OwnedLink> {
    Record::parse(text.to_owned()).links.into_iter().filter(|link| !link.is_hidden).collect()
}

/// What a heading, or a block's `^id`, is looked up by.
pub fn anchor_hash(anchor: &str) -> u64 {
    xxh3_64(if anchor.starts_with('^') { fold_name(anchor) } else { anchor_key(anchor) }.as_bytes())
}

impl Record {
    /// Reads and parses a note. Whatever is wrong with it costs this record only.
    pub fn read(root: &Path, file: &Listed) -> Self {
        let now = SystemTime::now();
        let path = file.path.clone();
        let unread = |cause: String| Self {
            path: file.path.clone(),
            stamp: file.stamp,
            problems: vec![(1, cause)],
            ..Self::default()
        };
        match Note::read_file(&root.join(&path)) {
            Ok((note, metadata)) => {
                let stamp = Stamp::of(&metadata);
                let mut record = std::panic::catch_unwind(|| Self::parse(note.text().into_owned()))
                    .unwrap_or_else(|_| unread("Not searched: it could not be parsed".to_owned()));
                if note.utf8().is_none() {
                    record.problems.push((1, "Not UTF-8, so it can be read but not edited".to_owned()));
                }
                Self { path, stamp, settled: stamp.is_settled(now), ..record }
            }
            Err(error) => {
                unread(crate::error::Error::io("search it", &error).cause.trim_end_matches('.').to_owned())
            }
        }
    }

    fn parse(whole: String) -> Self {
        let text = indexed_part(&whole);
        let frontmatter = Frontmatter::of(text);
        let outline = Outline::of(text, &frontmatter);
        let mut metadata = Metadata::of(text, &frontmatter, &outline);
        if text.len() < whole.len() {
            let cause = "Over the limit of 250,000 lines, links and cells, so from here on only literal search finds it";
            metadata.problems.push((lines::number_at(text, text.len()), cause.to_owned()));
        }
        let mut numbering = lines::Numbering::of(text);
        let store = |link: links::Link| OwnedLink {
            line: numbering.at(link.span.start) as u32,
            offset: link.span.start as u32,
            is_markdown: link.style != Style::Wiki,
            is_hidden: link.is_hidden,
            target: link.target,
            anchor: link.anchor,
        };
        let links = links::of(text, &frontmatter, &outline).into_iter().map(store).collect();
        let headings = outline
            .headings
            .iter()
            .flat_map(|heading| [&heading.text, &heading.plain])
            .chain(&outline.nested_headings);
        let blocks = outline.block_ids(text).into_iter().map(|(id, _)| anchor_hash(&format!("^{id}")));
        let mut anchors: Vec<_> =
            headings.map(|heading| xxh3_64(anchor_key(heading).as_bytes())).chain(blocks).collect();
        anchors.sort_unstable();
        anchors.dedup();
        Self {
            readable: true,
            has_frontmatter: frontmatter.exists() && frontmatter.problem.is_none(),
            id: metadata.id,
            kinds: metadata.kinds,
            statuses: metadata.statuses,
            tags: metadata.tags,
            aliases: metadata.aliases,
            dated: metadata.dated.map(|date| (date.year(), date.month(), date.day())),
            problems: metadata.problems.into_iter().map(|(line, cause)| (line as u32, cause)).collect(),
            links,
            anchors,
            text: whole,
            ..Self::default()
        }
    }
}

/// A note in the catalog.
#[derive(Clone, Copy)]
pub struct Entry<'a>(pub(super) &'a ArchivedRecord);

impl<'a> Entry<'a> {
    /// From the vault's root.
    pub fn path(self) -> &'a str {
        &self.0.path
    }

    /// Its whole text, decoded.
    pub fn text(self) -> &'a str {
        &self.0.text
    }

    /// False if it is too large or could not be opened, and has no text here.
    pub fn is_readable(self) -> bool {
        self.0.readable
    }

    /// Whether it has frontmatter that parses.
    pub fn has_frontmatter(self) -> bool {
        self.0.has_frontmatter
    }

    /// Its `id`, or nothing.
    pub fn id(self) -> &'a str {
        &self.0.id
    }

    /// The folded values of its `type`.
    pub fn kinds(self) -> impl Iterator<Item = &'a str> {
        self.0.kinds.iter().map(|kind| kind.as_str())
    }

    /// The folded values of its `status`.
    pub fn statuses(self) -> impl Iterator<Item = &'a str> {
        self.0.statuses.iter().map(|status| status.as_str())
    }

    /// The status which says that something else has taken its place, if it has one.
    pub fn retired_as(self) -> Option<&'a str> {
        let words = ["archived", "deprecated", "superseded"];
        self.statuses()
            .find(|status| words.iter().any(|word| status.trim_start_matches('[').starts_with(word)))
    }

    /// Whether something else has taken its place.
    pub fn is_retired(self) -> bool {
        self.retired_as().is_some()
    }

    /// Its folded tags.
    pub fn tags(self) -> impl Iterator<Item = &'a str> {
        self.0.tags.iter().map(|tag| tag.as_str())
    }

    /// Its other names.
    pub fn aliases(self) -> impl Iterator<Item = &'a str> {
        self.0.aliases.iter().map(|alias| alias.as_str())
    }

    /// The latest date in its properties.
    pub fn dated(self) -> Option<Date> {
        self.0.dated.as_ref().and_then(|date| Date::new(date.0.into(), date.1, date.2).ok())
    }

    /// When its file was last written, in seconds since 1970.
    pub fn modified(self) -> i64 {
        self.0.stamp.modified.to_native() / 1_000_000_000
    }

    /// What could not be read, by line.
    pub fn problems(self) -> impl Iterator<Item = (u32, &'a str)> {
        self.0.problems.iter().map(|problem| (problem.0.into(), problem.1.as_str()))
    }

    /// What each of its links names, those in comments too.
    pub fn link_targets(self) -> impl Iterator<Item = &'a str> {
        self.0.links.iter().map(|link| link.target.as_str())
    }

    /// The links that a reader sees, in order.
    pub fn links(self) -> impl Iterator<Item = LinkRef<'a>> {
        let number = |stored: rkyv::rend::u32_le| stored.to_native() as usize;
        self.0.links.iter().filter(|link| !link.is_hidden).map(move |link| LinkRef {
            target: &link.target,
            anchor: &link.anchor,
            line: number(link.line),
            offset: number(link.offset),
            is_markdown: link.is_markdown,
        })
    }

    /// Whether it has the heading or block with this [`anchor_hash`].
    pub fn has_anchor(self, hash: u64) -> bool {
        self.0.anchors.binary_search_by_key(&hash, |anchor| anchor.to_native()).is_ok()
    }

    pub(super) fn stamp(self) -> Stamp {
        let stamp = &self.0.stamp;
        Stamp {
            size: stamp.size.into(),
            modified: stamp.modified.into(),
            changed: stamp.changed.into(),
            inode: stamp.inode.into(),
        }
    }

    /// Whether this record is true of the file that now has `stamp`.
    pub(super) fn is_current(self, root: &Path, stamp: Stamp) -> bool {
        let has_same_text = || {
            Note::read_file(&root.join(self.path()))
                .map_or(!self.is_readable(), |(note, _)| self.is_readable() && note.text() == self.text())
        };
        self.0.stamp == stamp && (self.0.settled || has_same_text())
    }
}
