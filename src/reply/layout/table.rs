//! Renders a table in Markdown, and truncates it at a row.

use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use super::audience::Audience;
use super::excerpts::ReplyBudget;
use super::page::counted;
use super::rendered::{ExitVerdict, Reply, ShownTable};
use crate::query::{Cell, Table};
use crate::text::lines;

/// A longer value is cut, so that a row of 50 cells still fits in a reply.
const MAX_CELL_CHARS: usize = 300;
const MAX_TOTALS: usize = 50;
/// The most width to which a column is padded for a terminal.
const MAX_PADDED_WIDTH: usize = 60;
/// A Markdown table starts with its header and the rule under it.
const HEADER_LINES: usize = 2;

/// How the reader asks for the rows that did not fit.
#[derive(Clone, Copy)]
pub enum Continuation {
    /// With an `offset` that is the number of rows to skip.
    SkipCount,
    /// With an `offset` that is the number of the first row, from 1.
    RowNumber,
    /// By reading the base itself, since the table is embedded in a note and has no offset.
    EmbeddedBase,
}

/// Renders `table` in Markdown under `title`, with as many rows as fit in `budget`, followed by notices of what was
/// truncated. `noun` says what one row is, such as "note". For a terminal, the reply also has the table as JSON.
pub fn render(
    title: &str,
    table: &Table,
    noun: &str,
    continuation: Continuation,
    mut budget: ReplyBudget,
    audience: Audience,
) -> Reply {
    let data = if audience == Audience::Terminal { Some(as_json(table)) } else { None };
    if table.total == 0 {
        return Reply { data, verdict: ExitVerdict::NothingFound, ..Reply::from_text(title.to_owned()) };
    }
    let mut text = title.to_owned();
    for total in describe_totals(&table.totals) {
        text += &format!("\n{total}");
    }
    // A query that asks for nothing but totals has no rows.
    if table.rows.is_empty() {
        return Reply { data, ..Reply::from_text(text) };
    }
    text.push('\n');
    budget.take(&text);
    let table_start = text.len();
    let mut shown_rows = 0;
    for (index, cells) in cell_grid(table, audience).iter().enumerate() {
        let line = format!("| {} |", cells.join(" | "));
        let fits = budget.take(&line);
        // The header and the first row are always shown, or the next page would be this one again.
        if !fits && index > HEADER_LINES {
            break;
        }
        text += &format!("\n{line}");
        if index >= HEADER_LINES {
            shown_rows += 1;
        }
    }
    let shown_table =
        ShownTable { markdown: text[table_start..].to_owned(), rows: plain_cells(table, shown_rows) };
    let notices = truncation_notices(table, shown_rows, noun, continuation, audience);
    if !notices.is_empty() {
        text += &format!("\n\n{}", notices.join("\n"));
    }
    Reply { data, table: Some(shown_table), ..Reply::from_text(text) }
}

/// The cells of the header of `table` and of its first `row_count` rows, each on one line.
fn plain_cells(table: &Table, row_count: usize) -> Vec<Vec<String>> {
    let plain = |text: &str| shorten_cell(text).replace(char::is_control, " ");
    let mut rows = vec![table.columns.iter().map(|title| plain(title)).collect()];
    for row in &table.rows[..row_count] {
        rows.push(row.iter().map(|cell| plain(&cell.text)).collect());
    }
    rows
}

/// Renders each of `totals` with its title, as in `sum(price): 12`.
pub fn describe_totals(totals: &[(String, Cell)]) -> Vec<String> {
    let describe = |(title, value): &(String, Cell)| {
        let text = if value.text.is_empty() { "(none)" } else { &value.text };
        shorten_cell(&lines::one_line(&format!("{title}: {text}")))
    };
    totals.iter().take(MAX_TOTALS).map(describe).collect()
}

/// A line, starting with a line break, that counts and names the notes at `paths`, whose values a condition or a total
/// could not use. Empty if there are none.
pub fn unjudged_notice(paths: &[String]) -> String {
    if paths.is_empty() {
        return String::new();
    }
    format!(
        "\nCould not judge {} (invalid frontmatter, a value of another type, or an unclear date): {}",
        counted(paths.len(), "note"),
        lines::shorten(&lines::one_line(&paths.join(", ")), 400)
    )
}

/// The escaped cells of each line of the Markdown table: the header, the rule under it, and then the rows.
/// For a terminal, the columns are aligned.
fn cell_grid(table: &Table, audience: Audience) -> Vec<Vec<String>> {
    let header = table.columns.iter().map(|title| escape_cell(&shorten_cell(title), audience)).collect();
    let rule = vec!["---".to_owned(); table.columns.len()];
    let mut grid = vec![header, rule];
    for row in &table.rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            // The first column is a path, which is never cut.
            let text = if column == 0 { &cell.text } else { &shorten_cell(&cell.text) };
            cells.push(escape_cell(text, audience));
        }
        grid.push(cells);
    }
    if audience == Audience::Terminal {
        align(&mut grid);
    }
    grid
}

/// The notices below a table of which `shown_rows` rows were rendered: one if a shown value was cut, and one on how
/// to get the remaining rows if there are any.
fn truncation_notices(
    table: &Table,
    shown_rows: usize,
    noun: &str,
    continuation: Continuation,
    audience: Audience,
) -> Vec<String> {
    let mut notices = Vec::new();
    let mut shown_values = table.rows[..shown_rows].iter().flat_map(|row| &row[1..]);
    if shown_values.any(|cell| cell.text.chars().nth(MAX_CELL_CHARS).is_some()) {
        notices.push(format!(
            "[truncated: values that end in …; {} has them whole]",
            audience.pick("vault_query", "--json")
        ));
    }
    let next_row = table.skipped + shown_rows;
    if next_row < table.total {
        let omitted = counted(table.total - next_row, &format!("more {noun}"));
        let dashes = audience.pick("", "--");
        let next_step = match continuation {
            Continuation::SkipCount => format!("continue with {dashes}offset={next_row}"),
            Continuation::RowNumber => format!("continue with {dashes}offset={}", next_row + 1),
            Continuation::EmbeddedBase => "read the base, or search with its filter".to_owned(),
        };
        notices.push(format!("[truncated: {omitted}; {next_step}]"));
    }
    notices
}

/// The table as JSON, with an object for each row. Unlike the text, it is not cut to a reply's size.
fn as_json(table: &Table) -> Value {
    let row_object = |row: &Vec<Cell>| -> Map<_, _> {
        table.columns.iter().cloned().zip(row.iter().map(|cell| cell.json.clone())).collect()
    };
    let rows: Vec<_> = table.rows.iter().map(row_object).collect();
    let mut data =
        json!({ "total": table.total, "offset": table.skipped, "columns": table.columns, "rows": rows });
    if !table.totals.is_empty() {
        data["totals"] =
            table.totals.iter().map(|(title, cell)| (title.clone(), cell.json.clone())).collect();
    }
    data
}

fn shorten_cell(text: &str) -> String {
    lines::shorten(text.trim(), MAX_CELL_CHARS)
}

/// Puts `text` on one line and escapes its pipes, so that nothing in it can end a Markdown table's cell.
fn escape_cell(text: &str, audience: Audience) -> String {
    let single_line = lines::with_ending(text, audience.pick("<br>", " "))
        .replace(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c), " ");
    let mut pieces: Vec<_> = single_line.split('|').map(str::to_owned).collect();
    let pipe_count = pieces.len() - 1;
    // Backslashes directly before a pipe are doubled, or they would cancel its escape.
    for piece in &mut pieces[..pipe_count] {
        let trailing_backslashes = piece.len() - piece.trim_end_matches('\\').len();
        *piece += &"\\".repeat(trailing_backslashes);
    }
    pieces.join("\\|")
}

/// Pads the cells of each column to the same width. The second row is the rule under the header, and is padded with
/// dashes.
fn align(rows: &mut [Vec<String>]) {
    for column in 0..rows[0].len() {
        let width = rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(MAX_PADDED_WIDTH);
        for (index, row) in rows.iter_mut().enumerate() {
            let padding = width.saturating_sub(row[column].width());
            let filler = if index == 1 { "-" } else { " " };
            row[column] += &filler.repeat(padding);
        }
    }
}
