//! The one CommonMark parse of a note: headings, blocks, code and links, with their offsets.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::comments_and_math::{self, Span, SpanKind};
use super::frontmatter::Frontmatter;
use crate::text::lines;

/// How often a note is parsed again because a fence inside a comment hid later comments.
const MAX_PASSES: usize = 8;

/// A heading and the part of the note that it governs.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Heading {
    /// From 1 to 6.
    pub level: u8,
    /// Its source text, without the `#` marks.
    pub text: String,
    /// Its text as a reader sees it.
    pub plain: String,
    /// The start of its line.
    pub start: usize,
    /// What follows it, up to the next heading of its level or above.
    pub body: Range<usize>,
    /// The heading that it stands under.
    pub parent: Option<usize>,
}

/// What a block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// A paragraph that stands by itself.
    Paragraph,
    /// A paragraph in a list item, a quote or a footnote.
    Nested,
    /// A row of a table.
    Row,
    /// HTML.
    Html,
    /// Code, or a comment or formula on lines of its own.
    Literal,
}

/// The structure of a note's body.
#[derive(Debug, Default)]
pub struct Outline {
    /// Headings in order; one inside a quote or a list divides nothing and is left out.
    pub headings: Vec<Heading>,
    /// The text of the headings that were left out, which links can still name.
    pub nested_headings: Vec<String>,
    /// Paragraphs, list items, table rows and code blocks, in order, from the start of their line.
    pub blocks: Vec<Range<usize>>,
    /// What each of `blocks` is.
    kinds: Vec<BlockKind>,
    /// Inline Markdown links and images.
    pub(super) inline_links: Vec<Range<usize>>,
    /// Link reference definitions that are in use.
    pub(super) definitions: Vec<Range<usize>>,
    /// Link reference definitions that nothing refers to.
    pub(super) unused_definitions: Vec<Range<usize>>,
    /// `%%` comments, with their marks.
    pub(in crate::markdown) comments: Vec<Range<usize>>,
    /// Code, math, comments and HTML, in order and apart.
    pub(super) opaque: Vec<Range<usize>>,
}

/// What the YAML and CommonMark parsers make of a note. Edits work on this.
pub struct Syntax {
    /// The block of properties.
    pub frontmatter: Frontmatter,
    /// The structure of the body.
    pub outline: Outline,
}

impl Syntax {
    /// Parses a note.
    pub fn of(text: &str) -> Self {
        let frontmatter = Frontmatter::of(text);
        Self { outline: Outline::of(text, &frontmatter), frontmatter }
    }
}

impl Outline {
    /// Parses the body of `text`.
    pub fn of(text: &str, frontmatter: &Frontmatter) -> Self {
        // The parser misreads fences in text whose lines end in a lone CR; the swap keeps offsets.
        let swapped = (!text.contains('\n')).then(|| text.replace('\r', "\n"));
        let (source, base) = (swapped.as_deref().unwrap_or(text), frontmatter.body_start);
        // Code hides comments and math, and they hide code, so the parser is asked where the code is first.
        let mut outline = Self::parse(text, source, base, &[]);
        let mut spans = Vec::<Span>::new();
        for pass in 1..=MAX_PASSES {
            let from = spans.last().map_or(base, |span| span.range.end);
            if !comments_and_math::may_be_in(&text[from..]) {
                break;
            }
            let mut found = comments_and_math::find(text, from, |at| outline.is_opaque(at));
            if found.is_empty() {
                break;
            }
            // After a fence that opens inside a span and runs on past it, the parser has misread the rest.
            let misread = found.iter().position(|span| outline.runs_past(span.range.end));
            if let Some(last_sound) = misread.filter(|_| pass < MAX_PASSES) {
                found.truncate(last_sound + 1);
            }
            spans.extend(found);
            outline = Self::parse(text, &comments_and_math::masked(source, &spans), base, &spans);
            if misread.is_none() {
                break;
            }
        }
        outline
    }

    /// Parses `source`, which is `text` with `spans` masked, from `base` on.
    fn parse(text: &str, source: &str, base: usize, spans: &[Span]) -> Self {
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
        let mut events = Parser::new_ext(&source[base..], options).into_offset_iter();
        let mut walk = Walk {
            text,
            spans,
            outline: Self::default(),
            containers: 0,
            run: None,
            plain: None,
            in_row: false,
            kind: None,
        };
        let mut references = Vec::new();
        for (event, range) in events.by_ref() {
            if let Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) = &event
                && !id.is_empty()
            {
                references.push(id.clone());
            }
            walk.step(event, base + range.start..base + range.end);
        }
        walk.end_run();
        let mut outline = walk.outline;
        let all = events.reference_definitions();
        let used: HashSet<_> = references.iter().filter_map(|id| Some(all.get(id)?.span.start)).collect();
        for (_, definition) in all.iter() {
            let list = if used.contains(&definition.span.start) {
                &mut outline.definitions
            } else {
                &mut outline.unused_definitions
            };
            list.push(base + definition.span.start..base + definition.span.end);
        }
        outline.add_spans(spans);
        outline.nest(text.len());
        outline
    }

    /// Parses `text` when its properties are of no interest.
    pub fn of_note(text: &str) -> Self {
        Self::of(text, &Frontmatter::of(text))
    }

    /// Whether `offset` is in code, math, a comment or HTML, where nothing is a link, tag or task.
    pub fn is_opaque(&self, offset: usize) -> bool {
        self.opaque_at(offset).is_some()
    }

    /// The code, math, comment or HTML that `offset` is in.
    pub(super) fn opaque_at(&self, offset: usize) -> Option<&Range<usize>> {
        let next = self.opaque.partition_point(|range| range.end <= offset);
        self.opaque.get(next).filter(|range| range.start <= offset)
    }

    /// The kind of the block that `offset` is in.
    pub(in crate::markdown) fn kind_at(&self, offset: usize) -> Option<BlockKind> {
        let index = self.blocks.partition_point(|block| block.end <= offset);
        self.blocks.get(index).filter(|block| block.start <= offset).map(|_| self.kinds[index])
    }

    /// Whether some code begins before `offset` and goes on after it.
    fn runs_past(&self, offset: usize) -> bool {
        self.opaque_at(offset).is_some_and(|range| range.start < offset)
    }

    fn add_spans(&mut self, spans: &[Span]) {
        let comments = spans.iter().filter(|span| span.kind == SpanKind::Comment);
        self.comments = comments.map(|span| span.range.clone()).collect();
        self.opaque.extend(spans.iter().map(|span| span.range.clone()));
        self.opaque.sort_by_key(|range| range.start);
        self.opaque.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
    }

    /// Each `^id` and the block that it names.
    pub fn block_ids<'a>(&self, text: &'a str) -> Vec<(&'a str, Range<usize>)> {
        let mut ids = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let source = &text[block.clone()];
            if !source.contains('^') {
                continue;
            }
            for line in lines::of(source) {
                let Some((before, id)) = line.text.trim_end_matches([' ', '\t', '|']).rsplit_once('^') else {
                    continue;
                };
                if is_block_id(id) && !self.is_opaque(block.start + line.start + before.len()) {
                    // On a line of its own, an id names the block above.
                    let alone = source.trim().len() == id.len() + 1 && index > 0;
                    ids.push((
                        id,
                        if alone { self.run_before(text, index)..block.end } else { block.clone() },
                    ));
                }
            }
        }
        ids
    }

    /// The start of the list, table or quote that ends just before block `index`.
    fn run_before(&self, text: &str, index: usize) -> usize {
        // A table's rule and a quote's empty line are no blocks, but they do not end the run.
        let is_filler = |line: lines::Line| {
            line.text.contains(['|', '>']) && line.text.chars().all(|c| "|>-: \t".contains(c))
        };
        let adjoin =
            |pair: &&[Range<usize>]| lines::of(&text[pair[0].end..pair[1].start]).skip(1).all(is_filler);
        let first = self.blocks[..index].windows(2).rev().take_while(adjoin).last();
        first.map_or(self.blocks[index - 1].start, |pair| pair[0].start)
    }

    fn nest(&mut self, end: usize) {
        let mut open = Vec::<usize>::new();
        for index in 0..self.headings.len() {
            let (level, start) = (self.headings[index].level, self.headings[index].start);
            while let Some(closed) = open.pop_if(|above| self.headings[*above].level >= level) {
                self.headings[closed].body.end = start;
            }
            self.headings[index].parent = open.last().copied();
            self.headings[index].body.end = end;
            open.push(index);
        }
    }
}

struct Walk<'a> {
    text: &'a str,
    spans: &'a [Span],
    outline: Outline,
    /// How many quotes, list items and footnotes are open.
    containers: usize,
    /// The inline content seen since the last block boundary.
    run: Option<Range<usize>>,
    /// The visible text of the heading being read.
    plain: Option<String>,
    in_row: bool,
    /// What the block being read is, unless it is a paragraph.
    kind: Option<BlockKind>,
}

impl Walk<'_> {
    fn step(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                if link_type == LinkType::Inline {
                    self.outline.inline_links.push(range.clone());
                }
                self.extend_run(range);
            }
            Event::Start(Tag::Emphasis | Tag::Strong) | Event::FootnoteReference(_) => self.extend_run(range),
            Event::Text(words) => self.words(&words, range),
            Event::SoftBreak | Event::HardBreak => {
                if let Some(plain) = &mut self.plain {
                    plain.push(' ');
                }
            }
            Event::Code(words) => {
                self.outline.opaque.push(range.clone());
                self.words(&words, range);
            }
            Event::InlineHtml(_) => {
                self.outline.opaque.push(range.clone());
                self.extend_run(range);
            }
            Event::End(TagEnd::Link | TagEnd::Image | TagEnd::Emphasis | TagEnd::Strong) | Event::Html(_) => {
            }
            Event::End(TagEnd::Heading(level)) => self.heading(level as u8, range),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                self.in_row = false;
                self.end_run();
            }
            _ if self.in_row => {}
            boundary => {
                self.end_run();
                self.enter(&boundary, range);
            }
        }
    }

    fn enter(&mut self, boundary: &Event, range: Range<usize>) {
        match boundary {
            Event::Start(Tag::Heading { .. }) => self.plain = Some(String::new()),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                let is_html = *boundary == Event::Start(Tag::HtmlBlock)
                    && self.text[range.clone()].trim_start().starts_with('<');
                self.kind = Some(if is_html { BlockKind::Html } else { BlockKind::Literal });
                self.outline.opaque.push(range.clone());
                self.run = Some(range);
            }
            Event::Start(Tag::TableHead | Tag::TableRow) => {
                (self.in_row, self.run, self.kind) = (true, Some(range), Some(BlockKind::Row));
            }
            Event::Start(Tag::BlockQuote(_) | Tag::Item | Tag::FootnoteDefinition(_)) => self.containers += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::Item | TagEnd::FootnoteDefinition) => {
                self.containers -= 1
            }
            _ => {}
        }
    }

    fn words(&mut self, words: &str, range: Range<usize>) {
        if self.plain.is_some() {
            let unmasked = self.unmasked(range.clone());
            self.plain.get_or_insert_default().push_str(unmasked.as_deref().unwrap_or(words));
        }
        self.extend_run(range);
    }

    /// What a reader sees of `range` if some of it is masked: its formulas, and none of its comments.
    fn unmasked(&self, range: Range<usize>) -> Option<String> {
        let first = self.spans.partition_point(|span| span.range.end <= range.start);
        let (mut seen, mut done) = (None::<String>, range.start);
        for span in self.spans[first..].iter().take_while(|span| span.range.start < range.end) {
            let masked = span.range.start.max(done)..span.range.end.min(range.end);
            let seen = seen.get_or_insert_default();
            seen.push_str(&self.text[done..masked.start]);
            if span.kind == SpanKind::Math {
                seen.push_str(self.text[masked.clone()].trim_matches('$'));
            }
            done = masked.end;
        }
        Some(seen? + &self.text[done..range.end])
    }

    fn extend_run(&mut self, range: Range<usize>) {
        let run = self.run.get_or_insert(range.clone());
        run.end = run.end.max(range.end);
    }

    fn end_run(&mut self) {
        let paragraph = if self.containers > 0 { BlockKind::Nested } else { BlockKind::Paragraph };
        let kind = self.kind.take().unwrap_or(paragraph);
        let Some(run) = self.run.take() else { return };
        let floor = self.outline.blocks.last().map_or(0, |block| block.end);
        let start = lines::around(self.text, run.start).start.max(floor);
        let length = self.text[start..run.end.max(start)].trim_end().len();
        if length > 0 {
            self.outline.blocks.push(start..start + length);
            self.outline.kinds.push(kind);
        }
    }

    fn heading(&mut self, level: u8, range: Range<usize>) {
        let plain = self.plain.take().unwrap_or_default().trim().to_owned();
        let text = lines::one_line(self.run.clone().map_or("", |run| &self.text[run]));
        if self.containers > 0 {
            self.outline.nested_headings.push(text);
            return self.end_run();
        }
        self.run = None;
        let start = lines::around(self.text, range.start).start;
        let body_start = lines::around(self.text, range.start + self.text[range].trim_end().len()).end;
        self.outline.headings.push(Heading {
            level,
            text,
            plain,
            start,
            body: body_start..body_start,
            parent: None,
        });
    }
}

/// Whether `id`, written after a `^`, can name a block.
pub(in crate::markdown) fn is_block_id(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headings(text: &str) -> Vec<String> {
        Outline::of_note(text).headings.into_iter().map(|heading| heading.plain).collect()
    }

    #[test]
    fn nothing_in_math_or_a_comment_is_a_heading() {
        assert_eq!(
            headings("# A\n$$\nx\n=\nb\n$$\n---\n%%\n# no\n%%\n---\n# B $x_é$ %% c %%\n"),
            ["A", "B x_é"]
        );
        assert_eq!(headings("%%\n```\n%%\n# A\n%%\n# no\n%%\n# B\n"), ["A", "B"]);
    }

    #[test]
    fn marks_in_code_open_nothing() {
        assert_eq!(headings("```mermaid\n%% note\n```\n# A\n`$$`\n\n# B\n`%%` $$\n"), ["A", "B"]);
    }
}
