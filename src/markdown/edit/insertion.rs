//! Decides where added text goes and whether it needs a blank line, so that it does not merge with the note's blocks.

use std::ops::Range;

use crate::markdown::parse::outline::{BlockKind, Outline, is_block_id};
use crate::text::lines;

/// Whether `content`, inserted at the offset `at` of `text`, needs a blank line before it. Without one it would be
/// swallowed by the block above, or change that block's kind.
pub fn needs_blank_line(text: &str, outline: &Outline, at: usize, content: &str) -> bool {
    let first_line = lines::starting_at(content, 0).text;
    if at == 0 {
        return false;
    }
    let previous_line = lines::around(text, text.floor_char_boundary(at - 1));
    let above = previous_line.text.trim_end();
    if first_line.trim().is_empty() || above.is_empty() {
        return false;
    }
    let is_indented = first_line.starts_with([' ', '\t']);
    let first_kind = FirstLineKind::classify(content);
    // A table's delimiter row, such as `|---|`, is not in the outline's blocks, so it is recognized here.
    let is_table_delimiter = above.contains('|') && above.chars().all(|c| "|-: \t".contains(c));
    let kind_above = if is_table_delimiter {
        Some(BlockKind::Row)
    } else {
        outline.kind_at(previous_line.start + above.len() - 1)
    };
    match kind_above {
        None | Some(BlockKind::Literal) => false,
        // HTML goes on to the next blank line, unless it is a comment that has ended.
        Some(BlockKind::Html) => !above.ends_with("-->") && !first_line.trim_start().starts_with('<'),
        Some(BlockKind::Row) => match first_kind {
            FirstLineKind::Text => {
                // Text continues the table only if it is a row, and matches the row above in having a leading `|`.
                !first_line.contains('|') || above.starts_with('|') != first_line.starts_with('|')
            }
            FirstLineKind::Table | FirstLineKind::NeedsBlankLine => true,
            FirstLineKind::Underline | FirstLineKind::Callout | FirstLineKind::OtherBlock => false,
        },
        // Plain text appended to a paragraph is meant to continue it.
        Some(BlockKind::Paragraph) => match first_kind {
            FirstLineKind::Text => ends_in_block_id(above),
            FirstLineKind::Underline | FirstLineKind::Table | FirstLineKind::NeedsBlankLine => true,
            FirstLineKind::Callout | FirstLineKind::OtherBlock => false,
        },
        Some(BlockKind::Nested) if is_indented => false,
        Some(BlockKind::Nested) => match first_kind {
            FirstLineKind::Callout => above.trim_start().starts_with('>'),
            FirstLineKind::NeedsBlankLine => {
                above.trim_start().starts_with('>') || first_line.starts_with('<')
            }
            FirstLineKind::Text | FirstLineKind::Table => true,
            FirstLineKind::Underline => first_line.starts_with('='),
            FirstLineKind::OtherBlock => false,
        },
    }
}

/// The range of the `%%` comments that end the note, each starting its own line, up to the end of `text`. `None` if
/// there are none. Plugins keep their settings in such comments, and find them only at the end of the note.
pub fn closing_comments(text: &str, outline: &Outline) -> Option<Range<usize>> {
    let mut closing_start = None;
    for comment in outline.comments.iter().rev() {
        let line = lines::around(text, comment.start);
        let is_last = text[comment.end..closing_start.unwrap_or(text.len())].trim().is_empty();
        // A comment like `%% End Waypoint %%` ends a region that a plugin rewrites. It does not count, since text
        // inserted before it would be lost.
        let first_word =
            text[comment.clone()].trim_matches('%').split_whitespace().next().unwrap_or_default();
        let ends_region = first_word.eq_ignore_ascii_case("end") && comment.end <= line.end;
        if !is_last || ends_region || line.start != comment.start {
            break;
        }
        closing_start = Some(comment.start);
    }
    Some(closing_start?..text.len())
}

/// How the first line of added text behaves directly under a paragraph.
#[derive(Clone, Copy)]
enum FirstLineKind {
    /// Plain text, which continues the paragraph.
    Text,
    /// A line like `---` or `===`, which turns the paragraph into a heading.
    Underline,
    /// A table's header, which Obsidian sees only after a blank line.
    Table,
    /// A block that cannot interrupt a paragraph, such as indented code or a list that starts at 2.
    NeedsBlankLine,
    /// A callout, which a quote above it would absorb.
    Callout,
    /// Any other block.
    OtherBlock,
}

impl FirstLineKind {
    /// Classifies the first line of `content`, mostly by parsing it in small test documents.
    fn classify(content: &str) -> Self {
        let mut content_lines = lines::of(content).map(|line| line.text);
        let first = content_lines.next().unwrap_or_default();
        let second = content_lines.next().unwrap_or_default();
        if first.starts_with("%%") || first.starts_with("$$") {
            return Self::OtherBlock;
        }
        if first.trim_start_matches(['>', ' ']).starts_with("[!") && first.starts_with('>') {
            return Self::Callout;
        }
        let two_lines = Outline::parse_note(&format!("\n{first}\n{second}\n"));
        let middle_of_first = 1 + first.len() / 2;
        if two_lines.kind_at(middle_of_first) == Some(BlockKind::Row) {
            return Self::Table;
        }
        // The line is put directly under the paragraph `x`, to see what becomes of that paragraph.
        let under_paragraph = Outline::parse_note(&format!("x\n{first}\n"));
        if under_paragraph.headings.first().is_some_and(|heading| heading.start == 0) {
            return Self::Underline;
        }
        if under_paragraph.blocks.first().is_some_and(|paragraph| paragraph.end == "x".len()) {
            return Self::OtherBlock;
        }
        // The line continued the paragraph. It is plain text only if it also parses as a paragraph after a blank line;
        // otherwise it is code, a definition or a list.
        let separated = format!("x\n\n{first}\n");
        let kind_alone = Outline::parse_note(&separated).kind_at(separated.trim_end().len() - 1);
        if kind_alone == Some(BlockKind::Paragraph) { Self::Text } else { Self::NeedsBlankLine }
    }
}

/// Whether `line` ends in a `^id`. Such an id names its paragraph only while it is on the last line.
fn ends_in_block_id(line: &str) -> bool {
    let last_word = line.rsplit(' ').next().and_then(|word| word.strip_prefix('^'));
    last_word.is_some_and(is_block_id)
}

#[cfg(test)]
mod tests {
    use crate::markdown::edit::sections::append;

    #[test]
    fn text_that_goes_on_from_the_block_above_gets_no_blank_line() {
        let cases = [
            ("one\n", "two"),
            ("one\n", "- item"),
            ("one\n", "## Heading"),
            ("# Heading\n", "---"),
            ("- a\n", "- b"),
            ("- a\n", "  more of a"),
            ("- a\n", "---"),
            ("1. a\n", "2. b"),
            ("> a\n", "> b"),
            ("| a |\n|---|\n", "| 1 |"),
            ("```\ncode\n```\n", "text"),
            ("<!-- note -->\n", "text"),
            ("%% Begin Waypoint %%\n- a\n\n%% End Waypoint %%\n", "text"),
        ];
        for (above, content) in cases {
            assert_eq!(append(above, content), format!("{above}{content}\n"));
        }
    }

    #[test]
    fn text_that_would_fuse_with_the_block_above_gets_a_blank_line() {
        let cases = [
            ("one\n", "---"),
            ("one\n", "==="),
            ("one\n", "2. b"),
            ("one\n", "    code"),
            ("one\n", "[ref]: a.md"),
            ("one\n", "| a |\n|---|"),
            ("one ^id\n", "two"),
            ("- a\n", "text"),
            ("> a\n", "text"),
            ("| a |\n|---|\n", "use a | b"),
            ("> [!note]\n> a\n", "> [!tip]"),
            ("| a |\n|---|\n| 1 |\n", "text"),
            ("| a |\n|---|\n| 1 |\n", "| b |\n|---|"),
            ("<div>\n</div>\n", "## Heading"),
        ];
        for (above, content) in cases {
            assert_eq!(append(above, content), format!("{above}\n{content}\n"));
        }
        assert_eq!(append("one\r\ntwo", "---"), "one\r\ntwo\r\n\r\n---\r\n");
    }

    #[test]
    fn the_end_of_a_long_note_is_read_like_that_of_a_short_one() {
        let list = "- item\n".repeat(20_000);
        assert!(append(&list, "text").ends_with("item\n\ntext\n"));
        assert!(append(&format!("# T\n%%\n{list}%%\n"), "text").starts_with("# T\ntext\n"));
    }

    #[test]
    fn nothing_lands_behind_a_closing_comment() {
        let settings = "%% kanban:settings\n```\n{}\n```\n%%";
        assert_eq!(append(&format!("- a\n\n\n{settings}"), "- b"), format!("- a\n- b\n\n\n{settings}"));
        assert_eq!(append(settings, "text"), format!("text\n\n{settings}"));
    }
}
