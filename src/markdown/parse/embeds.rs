//! What a note shows in place: embedded files, and bases in code blocks.

use std::ops::Range;

use super::links::{self, Link, LinkStyle, anchor_key};
use super::outline::{Heading, Outline, Syntax};
use crate::text::lines;

/// One such thing, and all the text that stands for it.
pub struct Embed {
    /// Where it is.
    pub range: Range<usize>,
    /// What it shows.
    pub source: EmbedSource,
}

/// What an embed shows.
pub enum EmbedSource {
    /// What this link leads to.
    Link(Link),
    /// The base whose YAML stands here.
    Base(Range<usize>),
}

/// Those in the body of `text`, in order.
pub fn of(text: &str, Syntax { frontmatter, outline }: &Syntax) -> Vec<Embed> {
    let mut embeds = Vec::new();
    for link in links::of(text, frontmatter, outline) {
        if link.is_embed
            && !link.is_hidden
            && link.span.start >= frontmatter.body_start
            && let Some(range) = whole_of(&link, text)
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

/// Each code block of the language `base`, and its YAML.
pub fn base_blocks(text: &str, outline: &Outline) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    outline.opaque.iter().filter_map(|block| {
        let source = text[block.clone()].trim_end();
        let (first, last) = (lines::starting_at(source, 0), lines::around(source, source.len()));
        let is_base =
            first.text.starts_with(['`', '~']) && first.text.trim_matches(['`', '~', ' ']) == "base";
        (is_base && first.end <= last.start).then(|| {
            (block.start..block.start + source.len(), block.start + first.end..block.start + last.start)
        })
    })
}

/// The part of `text` that an embed with `anchor` shows. Unlike a read, it takes no piece of a heading.
pub fn part(text: &str, Syntax { frontmatter, outline }: &Syntax, anchor: &str) -> Option<Range<usize>> {
    if anchor.is_empty() {
        return Some(frontmatter.body_start..text.len());
    }
    if anchor.starts_with('^') {
        return super::headings::part(text, outline, anchor).ok();
    }
    let is_named = |heading: &Heading, name: &str| {
        [&heading.text, &heading.plain].iter().any(|own| anchor_key(own) == anchor_key(name))
    };
    let whole = outline.headings.iter().find(|heading| is_named(heading, anchor));
    let mut within = 0..text.len();
    for name in anchor.split('#').filter(|_| whole.is_none()) {
        let heading = outline
            .headings
            .iter()
            .find(|heading| within.contains(&heading.start) && is_named(heading, name))?;
        within = heading.start..heading.body.end;
    }
    Some(whole.map_or(within, |heading| heading.start..heading.body.end))
}

fn whole_of(link: &Link, text: &str) -> Option<Range<usize>> {
    let (open, close) = if link.style == LinkStyle::Wiki { ("![[", "]]") } else { ("![", ")") };
    Some(
        text[..link.span.start].rfind(open)?
            ..link.span.end + text[link.span.end..].find(close)? + close.len(),
    )
}
