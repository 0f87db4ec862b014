//! Where added text must stand so that it stays what it is, and leaves the note's blocks as they are.

use std::ops::Range;

use crate::markdown::parse::outline::{BlockKind, Outline, is_block_id};
use crate::text::lines;

/// Whether `content`, put on the line at `at`, would be swallowed by the block above or change what that is.
pub fn needs_blank_line(text: &str, outline: &Outline, at: usize, content: &str) -> bool {
    let first = lines::starting_at(content, 0).text;
    let Some(last) = at.checked_sub(1).map(|end| lines::around(text, text.floor_char_boundary(end))) else {
        return false;
    };
    let above = last.text.trim_end();
    if first.trim().is_empty() || above.is_empty() {
        return false;
    }
    let is_indented = first.starts_with([' ', '\t']);
    let start = Start::of(content);
    // A table's rule is no block of its own, but what follows it is a row.
    let is_rule = above.contains('|') && above.chars().all(|c| "|-: \t".contains(c));
    let kind = if is_rule { Some(BlockKind::Row) } else { outline.kind_at(last.start + above.len() - 1) };
    match kind {
        None | Some(BlockKind::Literal) => false,
        // HTML goes on to the next blank line, unless it is a comment that has ended.
        Some(BlockKind::Html) => !above.ends_with("-->") && !first.trim_start().starts_with('<'),
        Some(BlockKind::Row) => match start {
            Start::Text => !first.contains('|') || above.starts_with('|') != first.starts_with('|'),
            Start::Table | Start::AfterBlankLine => true,
            Start::Underline | Start::Callout | Start::Block => false,
        },
        // A second line of a paragraph is what an append has always meant.
        Some(BlockKind::Paragraph) => match start {
            Start::Text => ends_in_block_id(above),
            Start::Underline | Start::Table | Start::AfterBlankLine => true,
            Start::Callout | Start::Block => false,
        },
        Some(BlockKind::Nested) => match start {
            _ if is_indented => false,
            Start::Callout => above.trim_start().starts_with('>'),
            Start::AfterBlankLine => above.trim_start().starts_with('>') || first.starts_with('<'),
            Start::Text | Start::Table => true,
            Start::Underline => first.starts_with('='),
            Start::Block => false,
        },
    }
}

/// The comments on lines of their own that end the note. Plugins keep their settings there, and stop
/// finding them if anything follows.
pub fn closing_comments(text: &str, outline: &Outline) -> Option<Range<usize>> {
    let mut start = None;
    for comment in outline.comments.iter().rev() {
        let line = lines::around(text, comment.start);
        let is_last = text[comment.end..start.unwrap_or(text.len())].trim().is_empty();
        // Before `%% End Waypoint %%` and its like, text would be in a region that a plugin rewrites.
        let first_word =
            text[comment.clone()].trim_matches('%').split_whitespace().next().unwrap_or_default();
        let ends_region = first_word.eq_ignore_ascii_case("end") && comment.end <= line.end;
        if !is_last || ends_region || line.start != comment.start {
            break;
        }
        start = Some(comment.start);
    }
    Some(start?..text.len())
}

/// How the first line of added text behaves directly under a paragraph.
#[derive(Clone, Copy)]
enum Start {
    /// It goes on with the paragraph.
    Text,
    /// It makes the paragraph a heading.
    Underline,
    /// A table's header, which Obsidian sees only after a blank line.
    Table,
    /// A block that cannot interrupt a paragraph, such as indented code or a list that starts at 2.
    AfterBlankLine,
    /// A callout, which a quote above would take in.
    Callout,
    /// Any other block.
    Block,
}

impl Start {
    fn of(content: &str) -> Self {
        let mut all = lines::of(content).map(|line| line.text);
        let (first, second) = (all.next().unwrap_or_default(), all.next().unwrap_or_default());
        if first.starts_with("%%") || first.starts_with("$$") {
            return Self::Block;
        }
        if first.trim_start_matches(['>', ' ']).starts_with("[!") && first.starts_with('>') {
            return Self::Callout;
        }
        if Outline::of_note(&format!("\n{first}\n{second}\n")).kind_at(1 + first.len() / 2)
            == Some(BlockKind::Row)
        {
            return Self::Table;
        }
        let (joined, apart) = (format!("x\n{first}\n"), format!("x\n\n{first}\n"));
        let outline = Outline::of_note(&joined);
        if outline.headings.first().is_some_and(|heading| heading.start == 0) {
            return Self::Underline;
        }
        if outline.blocks.first().is_some_and(|paragraph| paragraph.end == 1) {
            return Self::Block;
        }
        let own_kind = Outline::of_note(&apart).kind_at(apart.trim_end().len() - 1);
        // A few spaces only indent a second line, but a definition or a list is no paragraph at all.
        if own_kind == Some(BlockKind::Paragraph) { Self::Text } else { Self::AfterBlankLine }
    }
}

/// Such an id names its paragraph only from the paragraph's last line.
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
