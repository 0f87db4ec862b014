//! Fits text and tables to the width of a terminal.

use std::io::{IsTerminal, stderr, stdout};

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use terminal_size::terminal_size_of;
use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

/// The width of a terminal that does not tell its own, as a serial line or a container's may not.
const DEFAULT_WIDTH: usize = 80;
/// A narrower terminal is treated as this wide, since wrapping would leave nothing readable.
const MIN_WIDTH: usize = 30;
/// A table splits only longer words than this, such as addresses.
const MAX_WHOLE_WORD_WIDTH: usize = 24;
/// The width of a column's padding and of one border.
const COLUMN_FRAME_WIDTH: usize = 3;
/// Stands in for a space at which a line must not break.
const UNBREAKABLE_SPACE: &str = "\u{a0}";

/// The width of the terminal that `stream` is, in columns. `None` for a pipe or a file.
pub fn width_of(stream: Stream) -> Option<usize> {
    let (is_terminal, size) = match stream {
        Stream::Output => (stdout().is_terminal(), terminal_size_of(stdout())),
        Stream::Error => (stderr().is_terminal(), terminal_size_of(stderr())),
    };
    let width = size.map_or(DEFAULT_WIDTH, |(width, _)| usize::from(width.0));
    if is_terminal { Some(width.max(MIN_WIDTH)) } else { None }
}

/// One of the program's output streams.
#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

/// Breaks `line` at spaces into lines of at most `width`, which are indented to its text. A path, and a command in
/// backticks, stay whole so that they can be copied.
pub fn wrap(line: &str, width: Option<usize>) -> Vec<String> {
    let Some(width) = width else { return vec![line.to_owned()] };
    let content = line.trim_start_matches(' ');
    let is_item = content.starts_with(['-', '[', '#', '§']) || line.contains("  ");
    let indent = " ".repeat((line.len() - content.len() + if is_item { 2 } else { 0 }).min(width / 2));
    let mut pieces: Vec<_> = line.split('`').map(str::to_owned).collect();
    let closed_count = pieces.len() - 1;
    for code in pieces[..closed_count].iter_mut().skip(1).step_by(2) {
        if code.len() + indent.len() + "``.".len() <= width {
            *code = code.replace(' ', UNBREAKABLE_SPACE);
        }
    }
    let options = Options::new(width)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&pieces.join("`"), options)
        .iter()
        .map(|part| part.replace(UNBREAKABLE_SPACE, " "))
        .collect()
}

/// Lays out `rows`, of which the first is the header, as a table of at most `width`. Long cells wrap between words. If
/// the columns are too many for that, each row becomes a list.
pub fn table(rows: &[Vec<String>], width: usize) -> String {
    let [header, body @ ..] = rows else { return String::new() };
    let min_width_of = |column: usize| {
        let words = rows.iter().flat_map(|row| row[column].split(' '));
        words.map(UnicodeWidthStr::width).max().unwrap_or(0).clamp(1, MAX_WHOLE_WORD_WIDTH)
    };
    let min_widths: Vec<_> = (0..header.len()).map(min_width_of).collect();
    if min_widths.iter().map(|min_width| min_width + COLUMN_FRAME_WIDTH).sum::<usize>() >= width {
        return body.iter().map(|row| row_as_list(header, row, width)).collect::<Vec<_>>().join("\n");
    }
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED);
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width as u16);
    table.set_header(header).add_rows(body);
    // A constraint counts the padding, and not the border.
    let to_constraint = |min_width: &usize| {
        ColumnConstraint::LowerBoundary(Width::Fixed((min_width + COLUMN_FRAME_WIDTH - 1) as u16))
    };
    table.set_constraints(min_widths.iter().map(to_constraint));
    table.to_string()
}

/// The first cell of `row`, and under it each other cell that has a value, with its title from `header`.
fn row_as_list(header: &[String], row: &[String], width: usize) -> String {
    let mut lines = Vec::from_iter(row.first().cloned());
    for (title, cell) in header.iter().zip(row).skip(1).filter(|(_, cell)| !cell.is_empty()) {
        lines.extend(wrap(&format!("  {title}: {cell}"), Some(width)));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_wraps_under_its_text_and_keeps_a_command_whole() {
        let line = "[fault] hooks: none is set. Run `hive-vault setup claude` again.";
        assert_eq!(
            wrap(line, Some(40)),
            ["[fault] hooks: none is set. Run", "  `hive-vault setup claude` again."]
        );
        assert_eq!(wrap(line, None), [line]);
    }

    #[test]
    fn a_table_fits_the_width_and_keeps_every_word() {
        let long = "高速道路 ".repeat(20) + "end";
        let rows = [vec!["path".to_owned(), "task".to_owned()], vec!["Shelf/Dune.md".to_owned(), long]];
        let text = table(&rows, 60);
        assert!(text.lines().all(|line| line.width() <= 60), "{text}");
        assert_eq!(text.matches("高速道路").count(), 20);
        assert!(text.contains("Shelf/Dune.md") && text.contains("end"));
    }

    #[test]
    fn too_many_columns_become_a_list_so_that_no_date_is_split() {
        let rows = [["path", "read", "due", "note"], ["a.md", "2026-03-15", "2026-04-01", ""]];
        let rows = rows.map(|row| row.map(str::to_owned).to_vec());
        assert_eq!(table(&rows, 40), "a.md\n  read: 2026-03-15\n  due: 2026-04-01");
        assert!(table(&rows, 41).contains("│ a.md ┆ 2026-03-15 ┆ 2026-04-01 ┆      │"));
    }
}
