//! Runs the CommonMark parser over a text.
//!
//! The parser builds a tree of its whole input, which takes up to 50 times the size of the text. So a very long text is
//! parsed in pieces that end between top-level blocks or list items; one table or quote is never split. The events differ
//! from those of a single parse in three ways. A list, and a paragraph that is longer than a piece, may come as several.
//! A link whose definition is in another piece has no destination. And an underline does not make a heading of all the
//! pieces of a paragraph.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pulldown_cmark::{BrokenLink, Event, Options, Parser, Tag};

use crate::text::lines;

/// The least length of a piece, apart from the last.
pub(super) const PIECE_BYTES: usize = 512 << 10;
const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

/// A link reference definition. These produce no events.
pub(super) struct Definition {
    pub range: Range<usize>,
    /// Whether a link or an image refers to it.
    pub is_used: bool,
}

/// Passes each event of `text` from the offset `start` on to `handle_event`, with its range in `text`, and returns the
/// definitions. A piece has at least `piece_bytes`.
pub(super) fn parse(
    text: &str,
    start: usize,
    piece_bytes: usize,
    mut handle_event: impl FnMut(Event, Range<usize>),
) -> Vec<Definition> {
    let pieces = split(text, start, piece_bytes);
    let definitions = find_definitions(text, &pieces);
    let mut used_labels = HashSet::new();
    for piece in pieces {
        let resolve_from_other_piece = (!definitions.is_empty()).then_some(|link: BrokenLink| {
            definitions.contains_key(&fold_label(&link.reference)).then(|| ("".into(), "".into()))
        });
        let parser =
            Parser::new_with_broken_link_callback(&text[piece.clone()], OPTIONS, resolve_from_other_piece);
        for (event, range) in parser.into_offset_iter() {
            if let Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) = &event
                && !id.is_empty()
            {
                used_labels.insert(fold_label(id));
            }
            handle_event(event, piece.start + range.start..piece.start + range.end);
        }
    }
    definitions
        .into_iter()
        .map(|(label, range)| Definition { range, is_used: used_labels.contains(&label) })
        .collect()
}

/// The ranges of the pieces of `text`, from the offset `start` on.
fn split(text: &str, mut start: usize, piece_bytes: usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    while start < text.len() {
        let end = start + first_piece(&text[start..], piece_bytes).len();
        pieces.push(start..end);
        start = end;
    }
    pieces
}

/// The range in `text` of the first definition of each folded label.
fn find_definitions(text: &str, pieces: &[Range<usize>]) -> HashMap<String, Range<usize>> {
    let mut definitions = HashMap::new();
    // Few notes have a definition, and the others are spared this second parse.
    for piece in pieces.iter().filter(|piece| text[piece.start..piece.end].contains("]:")) {
        let parser = Parser::new_ext(&text[piece.clone()], OPTIONS);
        for (label, definition) in parser.reference_definitions().iter() {
            let range = piece.start + definition.span.start..piece.start + definition.span.end;
            definitions.entry(fold_label(label)).or_insert(range);
        }
    }
    definitions
}

/// The form in which labels are compared. Both conversions together fold case, so that `ẞ` equals `ss`.
fn fold_label(label: &str) -> String {
    label.to_lowercase().to_uppercase()
}

/// The start of `text`, up to the first place after `piece_bytes` at which a new parse can begin.
fn first_piece(text: &str, piece_bytes: usize) -> &str {
    let mut window_bytes = piece_bytes + piece_bytes / 4;
    while window_bytes < text.len() {
        // Half a line could be taken for another kind of block.
        let window_end = lines::around(text, text.floor_char_boundary(window_bytes)).end;
        if let Some(end) = find_boundary(&text[..window_end], piece_bytes) {
            return &text[..end];
        }
        window_bytes = 2 * window_end;
    }
    text
}

/// The first line of `window` after `piece_bytes` that parses the same without the text before it. Such a line starts a
/// top-level block or an item of a top-level list, or continues a paragraph that is already as long as a piece.
fn find_boundary(window: &str, piece_bytes: usize) -> Option<usize> {
    let mut depth = 0;
    let mut paragraph_start = None;
    for (event, range) in Parser::new_ext(window, OPTIONS).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                let is_top_level = depth == 0 || (depth == 1 && tag == Tag::Item);
                if is_top_level && range.start >= piece_bytes && starts_line(window, range.start) {
                    return Some(range.start);
                }
                if depth == 0 {
                    paragraph_start = (tag == Tag::Paragraph).then_some(range.start);
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::SoftBreak | Event::HardBreak if depth == 1 => {
                let is_long = paragraph_start.is_some_and(|start| range.start - start >= piece_bytes);
                let next_line = lines::starting_at(window, range.end);
                if is_long && starts_line(window, range.end) && starts_paragraph(next_line.text) {
                    return Some(range.end);
                }
            }
            _ => {}
        }
    }
    None
}

fn starts_line(text: &str, offset: usize) -> bool {
    text[..offset].ends_with('\n')
}

/// Whether `line` would open a paragraph at the start of a text. Some lines that continue one would open code or a list.
fn starts_paragraph(line: &str) -> bool {
    Parser::new_ext(line, OPTIONS).next() == Some(Event::Start(Tag::Paragraph))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::TagEnd;

    use super::*;

    /// The events of `text`, without those of lists and paragraphs, which a split repeats or changes.
    fn events(text: &str, piece_bytes: usize) -> Vec<(String, usize)> {
        let mut events = Vec::new();
        parse(text, 0, piece_bytes, |event, range| match event {
            Event::Start(Tag::List(_) | Tag::Paragraph) | Event::End(TagEnd::List(_) | TagEnd::Paragraph) => {
            }
            event => events.push((format!("{event:?}"), range.start)),
        });
        events
    }

    #[test]
    fn pieces_give_the_events_of_a_single_parse() {
        let blocks = [
            "# Title\n",
            "Title\n===\n",
            "some *é*\n`code` [a](b)\n\n",
            "- item\n",
            "  - nested\n",
            "7. seventh\r\n",
            "> quote\n",
            "    indented\n\n",
            "```\n",
            "| a |\n|---|\n| b |\n\n",
            "<div>\n",
            "<!--\n",
            "-->\n\n",
            "\n",
        ];
        let text = prop::collection::vec(prop::sample::select(blocks.to_vec()), 0..60);
        proptest!(crate::seeded(500), |(blocks in text, piece_bytes in 40..120_usize)| {
            let text = blocks.concat();
            prop_assert_eq!(events(&text, piece_bytes), events(&text, text.len()));
        });
    }

    #[test]
    fn a_piece_ends_at_the_first_line_that_needs_nothing_before_it() {
        let tail = "\n\nmore".repeat(20);
        for (piece, rest) in [
            ("one\n\ntwo\n\n", "three"),
            ("- one\n  - nested\n  - nested\n", "- two"),
            ("```\none\n\ntwo\n\n# three\n```\n", "# four"),
            ("a long paragraph\n    not code\n2. no list, and `code\nin two lines`\n", "goes on"),
        ] {
            assert_eq!(first_piece(&format!("{piece}{rest}{tail}"), 8), piece);
        }
    }

    #[test]
    fn a_definition_is_used_by_a_reference_in_another_piece() {
        let text = format!(
            "[early]: a\n\nSee [Late].\n\n{}[x][EARLY]\n\n[late]: b\n[idle]: c\n[early]: d\n",
            "Text.\n\n".repeat(9)
        );
        let mut definitions = parse(&text, 0, 16, |_, _| {});
        definitions.sort_by_key(|definition| definition.range.start);
        let found: Vec<_> = definitions
            .iter()
            .map(|definition| (&text[definition.range.clone()], definition.is_used))
            .collect();
        assert_eq!(found, [("[early]: a", true), ("[late]: b", true), ("[idle]: c", false)]);
    }

    #[test]
    fn a_reference_to_another_piece_is_a_link_and_no_text() {
        let text = format!("## [1.0] - 2020\n\n{}[1.0]: a\n", "***\n".repeat(9));
        let mut heading = String::new();
        parse(&text, 0, 16, |event, _| {
            if let Event::Text(content) = event {
                heading += &content;
            }
        });
        assert_eq!(heading, "1.0 - 2020");
    }
}
