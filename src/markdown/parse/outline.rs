//! Parses a note's body as CommonMark into an [`Outline`]: its headings, blocks, code and links, with their offsets.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::comments_and_math::{self, Span, SpanKind};
use super::commonmark::{self, PIECE_BYTES};
use super::frontmatter::Frontmatter;
use crate::text::lines;

/// The most times that a note is reparsed because a fence inside a comment hid later comments.
const MAX_PASSES: usize = 8;

/// A heading and the section under it.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Heading {
    /// The heading's level, from 1 to 6.
    pub level: u8,
    /// The source text, without the `#` marks.
    pub text: String,
    /// The rendered text, without markup.
    pub plain: String,
    /// The offset of the heading's line.
    pub start: usize,
    /// The text after the heading, up to the next heading of the same or a higher level.
    pub body: Range<usize>,
    /// The index of the enclosing heading.
    pub parent: Option<usize>,
}

/// The kind of a block in an [`Outline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// A top-level paragraph.
    Paragraph,
    /// A paragraph in a list item, a quote or a footnote.
    Nested,
    /// A row of a table.
    Row,
    /// An HTML block.
    Html,
    /// Code, or a comment or formula on lines of its own.
    Literal,
}

/// The structure of a note's body.
#[derive(Debug, Default)]
pub struct Outline {
    /// The headings in order. A heading inside a quote or a list starts no section and is not listed.
    pub headings: Vec<Heading>,
    /// The text of each heading inside a quote or a list, which links can still name.
    pub nested_headings: Vec<String>,
    /// Paragraphs, list items, table rows and code blocks, in order, from the start of their line.
    pub blocks: Vec<Range<usize>>,
    /// The kind of each of `blocks`.
    block_kinds: Vec<BlockKind>,
    /// Inline Markdown links and images.
    pub(super) inline_links: Vec<Range<usize>>,
    /// Link reference definitions that are in use.
    pub(super) definitions: Vec<Range<usize>>,
    /// Link reference definitions that nothing refers to.
    pub(super) unused_definitions: Vec<Range<usize>>,
    /// `%%` comments, with their marks.
    pub(in crate::markdown) comments: Vec<Range<usize>>,
    /// Code, math, comments and HTML: the ranges in which nothing is Markdown. Sorted, and without overlaps.
    pub(super) opaque: Vec<Range<usize>>,
}

/// A note's parsed frontmatter and body, which edits work on.
pub struct Syntax {
    /// The block of properties.
    pub frontmatter: Frontmatter,
    /// The structure of the body.
    pub outline: Outline,
}

impl Syntax {
    /// Parses a note.
    pub fn parse(text: &str) -> Self {
        let frontmatter = Frontmatter::parse(text);
        Self { outline: Outline::parse(text, &frontmatter), frontmatter }
    }
}

impl Outline {
    /// Parses the body of the note `text`.
    ///
    /// A `%%` or `$` inside code opens no comment or math, and a fence inside a comment or math opens no code. So a
    /// first parse finds the code, then the comments and math outside it are masked, and the text is parsed again.
    pub fn parse(text: &str, frontmatter: &Frontmatter) -> Self {
        // The parser misreads fences in text whose lines end in a lone CR. Swapping in LF keeps all offsets.
        let with_lf = if text.contains('\n') { None } else { Some(text.replace('\r', "\n")) };
        let source = with_lf.as_deref().unwrap_or(text);
        let body_start = frontmatter.body_start;
        let mut outline = Self::parse_masked(text, source, body_start, &[]);
        let mut spans = Vec::<Span>::new();
        for pass in 1..=MAX_PASSES {
            let from = spans.last().map_or(body_start, |span| span.range.end);
            if !comments_and_math::may_be_in(&text[from..]) {
                break;
            }
            let mut new_spans = comments_and_math::find(text, from, |at| outline.is_opaque(at));
            if new_spans.is_empty() {
                break;
            }
            // If a fence opens inside a span and runs past its end, the parser has misread everything after that
            // span. The later spans are then dropped, and the next pass looks for them again.
            let misread_after =
                new_spans.iter().position(|span| outline.is_strictly_inside_opaque(span.range.end));
            if pass < MAX_PASSES
                && let Some(last_reliable) = misread_after
            {
                new_spans.truncate(last_reliable + 1);
            }
            spans.extend(new_spans);
            outline =
                Self::parse_masked(text, &comments_and_math::masked(source, &spans), body_start, &spans);
            if misread_after.is_none() {
                break;
            }
        }
        outline
    }

    /// Runs the CommonMark parser over `masked` from `body_start` on. `masked` is the note `text` with the
    /// comments and math in `spans` masked.
    fn parse_masked(text: &str, masked: &str, body_start: usize, spans: &[Span]) -> Self {
        let mut builder = OutlineBuilder {
            text,
            spans,
            outline: Self::default(),
            container_depth: 0,
            pending_block: None,
            heading_text: None,
            in_row: false,
            kind: None,
        };
        let definitions = commonmark::parse(masked, body_start, PIECE_BYTES, |event, range| {
            builder.handle_event(event, range)
        });
        builder.finish_block();
        let mut outline = builder.outline;
        for definition in definitions {
            let list =
                if definition.is_used { &mut outline.definitions } else { &mut outline.unused_definitions };
            list.push(definition.range);
        }
        outline.add_spans(spans);
        outline.nest_headings(text.len());
        outline
    }

    /// Parses the body of the note `text`, for a caller that does not need its frontmatter.
    pub fn parse_note(text: &str) -> Self {
        Self::parse(text, &Frontmatter::parse(text))
    }

    /// Whether `offset` is in code, math, a comment or HTML, where nothing is a link, tag or task.
    pub fn is_opaque(&self, offset: usize) -> bool {
        self.opaque_at(offset).is_some()
    }

    /// The range of code, math, comment or HTML that contains `offset`.
    pub(in crate::markdown) fn opaque_at(&self, offset: usize) -> Option<&Range<usize>> {
        let next = self.opaque.partition_point(|range| range.end <= offset);
        self.opaque.get(next).filter(|range| range.start <= offset)
    }

    /// The kind of the block that contains `offset`, or `None` between blocks.
    pub(in crate::markdown) fn kind_at(&self, offset: usize) -> Option<BlockKind> {
        let index = self.blocks.partition_point(|block| block.end <= offset);
        if self.blocks.get(index)?.start <= offset { Some(self.block_kinds[index]) } else { None }
    }

    /// Whether an opaque range starts before `offset` and continues after it.
    fn is_strictly_inside_opaque(&self, offset: usize) -> bool {
        self.opaque_at(offset).is_some_and(|range| range.start < offset)
    }

    /// Records the comments among `spans`, and merges all `spans` into the sorted opaque ranges.
    fn add_spans(&mut self, spans: &[Span]) {
        let comments = spans.iter().filter(|span| span.kind == SpanKind::Comment);
        self.comments = comments.map(|span| span.range.clone()).collect();
        self.opaque.extend(spans.iter().map(|span| span.range.clone()));
        self.opaque.sort_by_key(|range| range.start);
        // A range that overlaps the previous one is merged into it.
        self.opaque.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
    }

    /// Each block id in the note `text`, without its `^`, and the range of the block that it names.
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
                    // An id that is a block by itself names the list, table, quote or paragraph above it.
                    let names_block_above = source.trim().len() == id.len() + 1 && index > 0;
                    let start =
                        if names_block_above { self.start_of_group_before(text, index) } else { block.start };
                    ids.push((id, start..block.end));
                }
            }
        }
        ids
    }

    /// The start offset of the group of adjacent blocks, such as a list, table or quote, that ends with the block
    /// before `index`. `index` must not be 0.
    fn start_of_group_before(&self, text: &str, index: usize) -> usize {
        // A table's delimiter row and a quote's empty line are no blocks, but they do not end the group.
        let is_filler = |line: lines::Line| {
            line.text.contains(['|', '>']) && line.text.chars().all(|c| "|>-: \t".contains(c))
        };
        let mut first = index - 1;
        while first > 0 {
            let gap = &text[self.blocks[first - 1].end..self.blocks[first].start];
            // The gap's first line is only the remainder of the upper block's last line.
            if !lines::of(gap).skip(1).all(is_filler) {
                break;
            }
            first -= 1;
        }
        self.blocks[first].start
    }

    /// Sets each heading's parent and the end of its body. A body that no later heading ends runs to `text_end`.
    fn nest_headings(&mut self, text_end: usize) {
        let mut ancestors = Vec::<usize>::new();
        for index in 0..self.headings.len() {
            let Heading { level, start, .. } = self.headings[index];
            while let Some(closed) = ancestors.pop_if(|ancestor| self.headings[*ancestor].level >= level) {
                self.headings[closed].body.end = start;
            }
            self.headings[index].parent = ancestors.last().copied();
            self.headings[index].body.end = text_end;
            ancestors.push(index);
        }
    }
}

/// Builds an [`Outline`] from the CommonMark parser's events.
struct OutlineBuilder<'a> {
    text: &'a str,
    spans: &'a [Span],
    outline: Outline,
    /// How many quotes, list items and footnotes are open.
    container_depth: usize,
    /// The range of the content seen since the last block boundary.
    pending_block: Option<Range<usize>>,
    /// The rendered text so far, while a heading is being read.
    heading_text: Option<String>,
    in_row: bool,
    /// The kind of the pending block; `None` for a paragraph.
    kind: Option<BlockKind>,
}

impl OutlineBuilder<'_> {
    /// Processes one parser event, whose source is at `range` of the note.
    fn handle_event(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                if link_type == LinkType::Inline {
                    self.outline.inline_links.push(range.clone());
                }
                self.extend_block(range);
            }
            Event::Start(Tag::Emphasis | Tag::Strong) | Event::FootnoteReference(_) => {
                self.extend_block(range)
            }
            Event::Text(content) => self.add_text(&content, range),
            Event::SoftBreak | Event::HardBreak => {
                if let Some(heading_text) = &mut self.heading_text {
                    heading_text.push(' ');
                }
            }
            Event::Code(content) => {
                self.outline.opaque.push(range.clone());
                self.add_text(&content, range);
            }
            Event::InlineHtml(_) => {
                self.outline.opaque.push(range.clone());
                self.extend_block(range);
            }
            Event::End(TagEnd::Link | TagEnd::Image | TagEnd::Emphasis | TagEnd::Strong) | Event::Html(_) => {
            }
            Event::End(TagEnd::Heading(level)) => self.finish_heading(level as u8, range),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                self.in_row = false;
                self.finish_block();
            }
            // A table row is a single block, so the boundaries of its cells are ignored.
            _ if self.in_row => {}
            boundary => {
                self.finish_block();
                self.handle_boundary(&boundary, range);
            }
        }
    }

    /// Updates the state for an event that starts or ends a block or a container.
    fn handle_boundary(&mut self, boundary: &Event, range: Range<usize>) {
        match boundary {
            Event::Start(Tag::Heading { .. }) => self.heading_text = Some(String::new()),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                // A masked comment or formula also parses as an HTML block, but its original text starts with no `<`.
                let is_html = *boundary == Event::Start(Tag::HtmlBlock)
                    && self.text[range.clone()].trim_start().starts_with('<');
                self.kind = Some(if is_html { BlockKind::Html } else { BlockKind::Literal });
                self.outline.opaque.push(range.clone());
                self.pending_block = Some(range);
            }
            Event::Start(Tag::TableHead | Tag::TableRow) => {
                self.in_row = true;
                self.pending_block = Some(range);
                self.kind = Some(BlockKind::Row);
            }
            Event::Start(Tag::BlockQuote(_) | Tag::Item | Tag::FootnoteDefinition(_)) => {
                self.container_depth += 1
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::Item | TagEnd::FootnoteDefinition) => {
                self.container_depth -= 1
            }
            _ => {}
        }
    }

    /// Adds inline text or code at `range` to the pending block, and its rendered `content` to the heading being read,
    /// if any.
    fn add_text(&mut self, content: &str, range: Range<usize>) {
        if self.heading_text.is_some() {
            let unmasked = self.unmasked_text(range.clone());
            self.heading_text.get_or_insert_default().push_str(unmasked.as_deref().unwrap_or(content));
        }
        self.extend_block(range);
    }

    /// The original text at `range` as a reader sees it: without comments, and with formulas stripped of their `$`.
    /// `None` if no masked span overlaps `range`.
    fn unmasked_text(&self, range: Range<usize>) -> Option<String> {
        let first = self.spans.partition_point(|span| span.range.end <= range.start);
        if self.spans.get(first)?.range.start >= range.end {
            return None;
        }
        let mut visible = String::new();
        let mut copied_up_to = range.start;
        for span in self.spans[first..].iter().take_while(|span| span.range.start < range.end) {
            let masked = span.range.start.max(copied_up_to)..span.range.end.min(range.end);
            visible.push_str(&self.text[copied_up_to..masked.start]);
            if span.kind == SpanKind::Math {
                visible.push_str(self.text[masked.clone()].trim_matches('$'));
            }
            copied_up_to = masked.end;
        }
        Some(visible + &self.text[copied_up_to..range.end])
    }

    /// Extends the pending block to the end of `range`, or starts a block there.
    fn extend_block(&mut self, range: Range<usize>) {
        let block = self.pending_block.get_or_insert(range.clone());
        block.end = block.end.max(range.end);
    }

    /// Adds the pending block to the outline, unless it is blank. The block is extended to the start of its line, but
    /// not into the previous block, and trimmed at its end.
    fn finish_block(&mut self) {
        let paragraph_kind = if self.container_depth > 0 { BlockKind::Nested } else { BlockKind::Paragraph };
        let kind = self.kind.take().unwrap_or(paragraph_kind);
        let Some(pending_block) = self.pending_block.take() else { return };
        let previous_end = self.outline.blocks.last().map_or(0, |block| block.end);
        let start = lines::around(self.text, pending_block.start).start.max(previous_end);
        let length = self.text[start..pending_block.end.max(start)].trim_end().len();
        if length > 0 {
            self.outline.blocks.push(start..start + length);
            self.outline.block_kinds.push(kind);
        }
    }

    /// Adds the heading that ends with the event at `range`. A heading inside a quote or a list becomes an ordinary
    /// block, and only its text is recorded.
    fn finish_heading(&mut self, level: u8, range: Range<usize>) {
        let plain = self.heading_text.take().unwrap_or_default().trim().to_owned();
        let source = self.pending_block.clone().map_or("", |content| &self.text[content]);
        let text = lines::one_line(source);
        if self.container_depth > 0 {
            self.outline.nested_headings.push(text);
            self.finish_block();
            return;
        }
        self.pending_block = None;
        let start = lines::around(self.text, range.start).start;
        let heading_end = range.start + self.text[range].trim_end().len();
        let body_start = lines::around(self.text, heading_end).end;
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
        Outline::parse_note(text).headings.into_iter().map(|heading| heading.plain).collect()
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
