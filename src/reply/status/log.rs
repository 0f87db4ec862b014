//! Renders the output of `hive-vault log`.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::clock;
use crate::git::Action;
use crate::notes::log::{LoggedChange, LoggedFile, SessionWork};
use crate::reply::layout::page::counted;
use crate::reply::read::history::unified_diff;
use crate::text::lines;
use crate::vault::Note;
use crate::vault::history::NoteEdit;

/// The rows that the sessions of an overview share, so that a day fits on one screen.
const OVERVIEW_ROWS: usize = 30;
const MIN_ROWS_PER_SESSION: usize = 3;
/// Commits outside sessions get few rows, since the owner knows what they did themselves.
const MAX_ROWS_OUTSIDE_SESSIONS: usize = 4;
const ROW_CHARS: usize = 110;
/// A row with a long path may exceed [`ROW_CHARS`], so that this much of it follows the path.
const MIN_CHARS_BESIDE_PATH: usize = 30;
/// The most width to which the column of paths is padded.
const MAX_PATH_WIDTH: usize = 50;

/// What one session did to one file.
struct FileSummary<'a> {
    path: &'a str,
    /// The numbers of lines added and removed, if they are known.
    line_counts: Option<(usize, usize)>,
    /// Each distinct action on the file, and how often it was done.
    actions: Vec<(String, usize)>,
}

/// Renders a short block for each session, with a row for each file that it changed. The sessions share a fixed
/// number of rows.
pub fn render_overview(sessions: &[SessionWork]) -> String {
    let rows_per_session = (OVERVIEW_ROWS / sessions.len().max(1)).max(MIN_ROWS_PER_SESSION);
    let mut blocks = Vec::new();
    for work in sessions {
        let max_rows = if work.session.is_some() {
            rows_per_session
        } else {
            rows_per_session.min(MAX_ROWS_OUTSIDE_SESSIONS)
        };
        blocks.push(overview_block(work, max_rows));
    }
    blocks.join("\n\n")
}

/// Renders a session's title and at most `max_rows` rows: one for each changed file, and if not all fit, a notice as
/// the last row.
fn overview_block(work: &SessionWork, max_rows: usize) -> String {
    let files = summarize_by_file(work);
    let shown_files = if files.len() > max_rows { &files[..max_rows - 1] } else { &files[..] };
    let longest_path = shown_files.iter().map(|file| file.path.chars().count()).max().unwrap_or(0);
    let mut block = session_title(work);
    for file in shown_files {
        block += &format!("\n{}", file_row(file, longest_path.min(MAX_PATH_WIDTH)));
    }
    if files.len() > shown_files.len() {
        let flag = work.session.as_ref().map_or("--patch".to_owned(), |id| format!("--session {id}"));
        block += &format!(
            "\n  [truncated: {}; see {flag}]",
            counted(files.len() - shown_files.len(), "more file")
        );
    }
    block
}

/// Renders a file's path, padded to `width`, with its line counts and what was done to it.
fn file_row(FileSummary { path, line_counts, actions }: &FileSummary, width: usize) -> String {
    let actions: Vec<_> = actions
        .iter()
        .map(|(action, times)| if *times > 1 { format!("{action} ×{times}") } else { action.clone() })
        .collect();
    let row = format!(
        "  {:width$}  {:9} {}",
        lines::one_line(path),
        render_line_counts(*line_counts),
        actions.join(", ")
    );
    lines::shorten(&row, ROW_CHARS.max(path.chars().count() + MIN_CHARS_BESIDE_PATH))
}

/// Renders every change of each session, with its files, and with its diff if the edits were loaded.
pub fn render_in_full(sessions: &[SessionWork]) -> String {
    let mut blocks = Vec::new();
    for work in sessions {
        let mut block = session_title(work);
        for change in &work.changes {
            let commit = change.commit.as_deref().unwrap_or("uncommitted");
            let when = clock::local_time(change.time).strftime("%F %R");
            block += &format!("\n{when} {commit} {}", describe_action(change, None));
            for LoggedFile { path, from, added, removed } in &change.files {
                let row = match from {
                    Some(from) => format!("{from} → {path}"),
                    None => format!("{path} {}", render_line_counts(added.zip(*removed))),
                };
                block += &format!("\n  {}", lines::one_line(&row));
            }
            if !change.edits.is_empty() {
                block += &format!("\n{}", render_patch(&change.edits).trim_end());
            }
        }
        blocks.push(block);
    }
    blocks.join("\n\n")
}

/// The `sessions` as JSON for a script. If `with_patches` is set, each change also has its diff.
pub fn as_json(sessions: &[SessionWork], with_patches: bool) -> Value {
    let mut sessions_json = json!(sessions);
    if with_patches {
        for (session_index, work) in sessions.iter().enumerate() {
            for (change_index, change) in work.changes.iter().enumerate() {
                sessions_json[session_index]["changes"][change_index]["patch"] =
                    render_patch(&change.edits).into();
            }
        }
    }
    json!({ "sessions": sessions_json })
}

/// A session's title line: its id, client, time span and number of changes. Commits outside sessions have no id.
fn session_title(SessionWork { session, client, changes }: &SessionWork) -> String {
    let first = clock::local_time(changes.first().map_or(0, |change| change.time));
    let last = clock::local_time(changes.last().map_or(0, |change| change.time));
    let mut span = first.strftime("%F %R").to_string();
    if first.date() != last.date() {
        span += &last.strftime(" to %F %R").to_string();
    } else if (first.hour(), first.minute()) != (last.hour(), last.minute()) {
        span += &last.strftime("-%R").to_string();
    }
    match session {
        Some(id) => format!("# {id}  {client}  {span}  {}", counted(changes.len(), "change")),
        None => format!("# {client}, in no session  {span}  {}", counted(changes.len(), "commit")),
    }
}

/// Sums up a session's changes for each file, in the order in which the files first appear.
fn summarize_by_file(work: &SessionWork) -> Vec<FileSummary<'_>> {
    let mut summaries = Vec::<FileSummary>::new();
    let mut index_by_path = HashMap::new();
    for change in &work.changes {
        for file in &change.files {
            // A move also edits the notes that link to the moved file. Only the full listing shows those notes.
            if change.action == Action::Move && file.from.is_none() {
                continue;
            }
            let index = *index_by_path.entry(file.path.as_str()).or_insert_with(|| {
                summaries.push(FileSummary { path: &file.path, line_counts: None, actions: Vec::new() });
                summaries.len() - 1
            });
            let summary = &mut summaries[index];
            if let Some((added, removed)) = file.added.zip(file.removed) {
                let (total_added, total_removed) = summary.line_counts.unwrap_or_default();
                summary.line_counts =
                    Some((total_added.saturating_add(added), total_removed.saturating_add(removed)));
            }
            let action = describe_action(change, file.from.as_deref());
            match summary.actions.iter_mut().find(|(existing, _)| *existing == action) {
                Some((_, times)) => *times += 1,
                None => summary.actions.push((action, 1)),
            }
        }
    }
    summaries
}

/// Describes `change` in a few words, such as its action and title, and says if it was undone. `moved_from` is the
/// former path of a file that the change moved.
fn describe_action(change: &LoggedChange, moved_from: Option<&str>) -> String {
    let description = match (moved_from, change.title.as_str()) {
        (Some(from), _) => format!("moved from {from}"),
        (None, "") => change.action.to_string(),
        (None, title) if change.action == Action::Revert => format!("revert {title}"),
        (None, title) => format!("{} \"{}\"", change.action, lines::shorten(title, 100)),
    };
    lines::one_line(&description) + if change.undone { " (undone)" } else { "" }
}

/// Renders the numbers of added and removed lines as `+3 -1`, omitting a zero.
fn render_line_counts(line_counts: Option<(usize, usize)>) -> String {
    match line_counts {
        None | Some((0, 0)) => String::new(),
        Some((added, 0)) => format!("+{added}"),
        Some((0, removed)) => format!("-{removed}"),
        Some((added, removed)) => format!("+{added} -{removed}"),
    }
}

/// The unified diffs of `edits`, last edit first. A session's edits are listed in the order of undoing them, so this
/// restores the order in which they were made.
fn render_patch(edits: &[NoteEdit]) -> String {
    let text_of = |note: &Option<Note>| match note {
        Some(note) if note.bytes.contains(&0) => "[binary]\n".to_owned(),
        Some(note) => lines::with_ending(&note.text(), "\n"),
        None => String::new(),
    };
    let diff = |NoteEdit { path, before, after }: &NoteEdit| {
        unified_diff((path, &text_of(before)), (path, &text_of(after)))
    };
    edits.iter().rev().map(diff).collect()
}
