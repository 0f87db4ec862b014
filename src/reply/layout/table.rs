//! Lays a table out in Markdown, and cuts it at a row.

use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use super::audience::Audience;
use super::excerpts::ReplyBudget;
use super::page::counted;
use super::rendered::{ExitVerdict, Reply};
use crate::query::{Cell, Table};
use crate::text::lines;

/// A longer value is cut, so that a row of 50 still fits in a reply.
const MAX_CELL_CHARS: usize = 300;
/// A terminal's column is padded no wider.
const MAX_PADDED_WIDTH: usize = 60;

/// How the rows that a table leaves out are asked for.
#[derive(Clone, Copy)]
pub enum Offset {
    /// By how many to skip.
    Skips,
    /// By the number of the first, from 1.
    Numbers,
    /// By reading the base that they are embedded from.
    None,
}

/// `table` under `title`, with as many rows as there is `room` for. Each row is one `noun`.
pub fn render(
    title: &str,
    table: &Table,
    noun: &str,
    offset: Offset,
    mut room: ReplyBudget,
    audience: Audience,
) -> Reply {
    let data = (audience == Audience::Terminal).then(|| as_json(table));
    if table.total == 0 {
        return Reply { data, verdict: ExitVerdict::NothingFound, ..Reply::of(title.to_owned()) };
    }
    let mut all = vec![table.columns.iter().map(|title| in_cell(title, 1, audience)).collect::<Vec<_>>()];
    all.extend(
        table.rows.iter().map(|row| {
            row.iter().enumerate().map(|(nth, cell)| in_cell(&cell.text, nth, audience)).collect()
        }),
    );
    all.insert(1, vec!["---".to_owned(); table.columns.len()]);
    if audience == Audience::Terminal {
        align(&mut all);
    }

    let (mut text, mut shown) = (format!("{title}\n"), 0);
    room.take(&text);
    for (nth, cells) in all.iter().enumerate() {
        let line = format!("| {} |", cells.join(" | "));
        // The header and one row are shown in any case, or the next page would be this one again.
        if !room.take(&line) && nth > 2 {
            break;
        }
        text += &format!("\n{line}");
        shown = nth.saturating_sub(1);
    }
    let mut notices = Vec::new();
    if table.rows[..shown]
        .iter()
        .flat_map(|row| &row[1..])
        .any(|cell| cell.text.chars().nth(MAX_CELL_CHARS).is_some())
    {
        notices.push(format!(
            "[truncated: values that end in …; {} has them whole]",
            audience.pick("vault_query", "--json")
        ));
    }
    let next = table.skipped + shown;
    if next < table.total {
        let (left, dashes) = (counted(table.total - next, &format!("more {noun}")), audience.pick("", "--"));
        let how = match offset {
            Offset::Skips => format!("continue with {dashes}offset={next}"),
            Offset::Numbers => format!("continue with {dashes}offset={}", next + 1),
            Offset::None => "read the base, or search with its filter".to_owned(),
        };
        notices.push(format!("[truncated: {left}; {how}]"));
    }
    if !notices.is_empty() {
        text += &format!("\n\n{}", notices.join("\n"));
    }
    Reply { data, ..Reply::of(text) }
}

/// It is not cut to a reply's size.
fn as_json(table: &Table) -> Value {
    let object = |row: &Vec<Cell>| -> Map<_, _> {
        table.columns.iter().cloned().zip(row.iter().map(|cell| cell.json.clone())).collect()
    };
    json!({ "total": table.total, "offset": table.skipped, "columns": table.columns, "rows": Vec::from_iter(table.rows.iter().map(object)) })
}

/// `text` on one line, and with nothing in it that could end the cell. The first column, a path, is never cut.
fn in_cell(text: &str, column: usize, audience: Audience) -> String {
    let text = if column == 0 { text.to_owned() } else { lines::shorten(text.trim(), MAX_CELL_CHARS) };
    let text = lines::with_ending(&text, audience.pick("<br>", " "))
        .replace(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c), " ");
    // A backslash before a pipe would undo its escape.
    let mut pieces: Vec<_> = text.split('|').map(str::to_owned).collect();
    let before_pipes = pieces.len() - 1;
    for piece in &mut pieces[..before_pipes] {
        *piece += &"\\".repeat(piece.len() - piece.trim_end_matches('\\').len());
    }
    pieces.join("\\|")
}

/// Pads the cells of each column to one width. The second row is the rule under the header.
fn align(rows: &mut [Vec<String>]) {
    for column in 0..rows[0].len() {
        let width = rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(MAX_PADDED_WIDTH);
        for (nth, row) in rows.iter_mut().enumerate() {
            let padding = width.saturating_sub(row[column].width());
            row[column] += &(if nth == 1 { "-" } else { " " }).repeat(padding);
        }
    }
}
