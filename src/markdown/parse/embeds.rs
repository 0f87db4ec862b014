//! Finds the content that a note shows inline: embedded files, and bases in code blocks.

use std::ops::Range;

use super::links::{self, Link, LinkStyle, anchor_key};
use super::outline::{Heading, Outline, Syntax};
use crate::text::lines;

/// An embedded file or base in a note.
pub struct Embed {
    /// The range of the embed's whole source text in the note.
    pub range: Range<usize>,
    /// What the embed shows.
    pub source: EmbedSource,
}

/// What an embed shows.
pub enum EmbedSource {
    /// The target of this link.
    Link(Link),
    /// The base whose YAML is at this range of the note.
    Base(Range<usize>),
}

/// The visible embeds in the body of the note `text`, in order and without overlaps.
pub fn find_all(text: &str, Syntax { frontmatter, outline }: &Syntax) -> Vec<Embed> {
    let mut embeds = Vec::new();
    for link in links::find_all(text, frontmatter, outline) {
        if link.is_embed
            && !link.is_hidden
            && link.span.start >= frontmatter.body_start
            && let Some(range) = embed_range(&link, text)
        {
            embeds.push(Embed { range, source: EmbedSource::Link(link) });
        }
    }
    embeds.extend(
        base_blocks(text, outline).map(|(range, yaml)| Embed { range, source: EmbedSource::Base(yaml) }),
    );
    embeds.sort_by_key(|embed| embed.range.start);
    embeds.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    embeds
}

/// Each fenced code block with the language `base`, as the range of the whole block and the range of its YAML.
pub fn base_blocks(text: &str, outline: &Outline) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    outline.opaque.iter().filter_map(|block| {
        let source = text[block.clone()].trim_end();
        let opening = lines::starting_at(source, 0);
        let closing = lines::around(source, source.len());
        let is_base =
            opening.text.starts_with(['`', '~']) && opening.text.trim_matches(['`', '~', ' ']) == "base";
        if !is_base || opening.end > closing.start {
            return None;
        }
        let yaml = block.start + opening.end..block.start + closing.start;
        Some((block.start..block.start + source.len(), yaml))
    })
}

/// The range of the note `text` that an embed with `anchor` shows: the whole body if `anchor` is empty, else a `^block`
/// or a heading's section. A part of a heading's name does not match. `None` if nothing matches.
pub fn embedded_range(
    text: &str,
    Syntax { frontmatter, outline }: &Syntax,
    anchor: &str,
) -> Option<Range<usize>> {
    if anchor.is_empty() {
        return Some(frontmatter.body_start..text.len());
    }
    if anchor.starts_with('^') {
        return super::headings::section_range(text, outline, anchor).ok();
    }
    let is_named = |heading: &Heading, name: &str| {
        [&heading.text, &heading.plain].iter().any(|title| anchor_key(title) == anchor_key(name))
    };
    if let Some(heading) = outline.headings.iter().find(|heading| is_named(heading, anchor)) {
        return Some(heading.start..heading.body.end);
    }
    // In an anchor like `Parent#Child`, each name narrows the section.
    let mut section = 0..text.len();
    for name in anchor.split('#') {
        let heading = outline
            .headings
            .iter()
            .find(|heading| section.contains(&heading.start) && is_named(heading, name))?;
        section = heading.start..heading.body.end;
    }
    Some(section)
}

/// The range of the embed `link` in `text`, from its `!` to its closing bracket.
fn embed_range(link: &Link, text: &str) -> Option<Range<usize>> {
    let (open, close) = if link.style == LinkStyle::Wiki { ("![[", "]]") } else { ("![", ")") };
    let start = text[..link.span.start].rfind(open)?;
    let end = link.span.end + text[link.span.end..].find(close)? + close.len();
    Some(start..end)
}
