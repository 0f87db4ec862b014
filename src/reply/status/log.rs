//! The words of `hive-vault log`.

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
const FEWEST_ROWS: usize = 3;
/// The owner knows what they did themselves.
const ROWS_OUTSIDE_SESSIONS: usize = 4;
const ROW_CHARS: usize = 110;

/// What one session did to one file.
struct FileSummary<'a> {
    path: &'a str,
    lines: Option<(usize, usize)>,
    /// Each different thing that was done, and how often.
    deeds: Vec<(String, usize)>,
}

/// A few lines for each session: one for each file that it changed.
pub fn overview(all: &[SessionWork]) -> String {
    let room = (OVERVIEW_ROWS / all.len().max(1)).max(FEWEST_ROWS);
    let mut blocks = Vec::new();
    for work in all {
        let files = by_file(work);
        let room = if work.session.is_some() { room } else { room.min(ROWS_OUTSIDE_SESSIONS) };
        let shown = if files.len() > room { room - 1 } else { room };
        let width = files.iter().take(shown).map(|file| file.path.chars().count()).max().unwrap_or(0).min(50);
        let mut block = title(work);
        for FileSummary { path, lines, deeds } in files.iter().take(shown) {
            let deeds: Vec<_> = deeds
                .iter()
                .map(|(deed, times)| if *times > 1 { format!("{deed} ×{times}") } else { deed.clone() })
                .collect();
            let row =
                format!("  {:width$}  {:9} {}", lines::one_line(path), counts(*lines), deeds.join(", "));
            block += &format!("\n{}", lines::shorten(&row, ROW_CHARS.max(path.chars().count() + 30)));
        }
        if files.len() > shown {
            let how = work.session.as_ref().map_or("--patch".to_owned(), |id| format!("--session {id}"));
            block += &format!("\n  [truncated: {}; see {how}]", counted(files.len() - shown, "more file"));
        }
        blocks.push(block);
    }
    blocks.join("\n\n")
}

/// Every change, with its diff if that was asked for.
pub fn in_full(all: &[SessionWork]) -> String {
    let mut blocks = Vec::new();
    for work in all {
        let mut block = title(work);
        for change in &work.changes {
            let commit = change.commit.as_deref().unwrap_or("uncommitted");
            let when = clock::local_time(change.time).strftime("%F %R");
            block += &format!("\n{when} {commit} {}", deed(change, None));
            for LoggedFile { path, from, added, removed } in &change.files {
                let row = match from {
                    Some(from) => format!("{from} → {path}"),
                    None => format!("{path} {}", counts(added.zip(*removed))),
                };
                block += &format!("\n  {}", lines::one_line(&row));
            }
            if !change.edits.is_empty() {
                block += &format!("\n{}", patch(&change.edits).trim_end());
            }
        }
        blocks.push(block);
    }
    blocks.join("\n\n")
}

/// The same for a script.
pub fn as_json(all: &[SessionWork], with_patches: bool) -> Value {
    let mut sessions = json!(all);
    for (index, work) in all.iter().enumerate().filter(|_| with_patches) {
        for (nth, change) in work.changes.iter().enumerate() {
            sessions[index]["changes"][nth]["patch"] = patch(&change.edits).into();
        }
    }
    json!({ "sessions": sessions })
}

fn title(SessionWork { session, client, changes }: &SessionWork) -> String {
    let [first, last] =
        [changes.first(), changes.last()].map(|change| clock::local_time(change.map_or(0, |one| one.time)));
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

fn by_file(work: &SessionWork) -> Vec<FileSummary<'_>> {
    let (mut summaries, mut index_of) = (Vec::<FileSummary>::new(), HashMap::new());
    for change in &work.changes {
        // The notes that only had their links follow are left to the full listing.
        for file in change.files.iter().filter(|file| change.action != Action::Move || file.from.is_some()) {
            let index = *index_of.entry(file.path.as_str()).or_insert_with(|| {
                summaries.push(FileSummary { path: &file.path, lines: None, deeds: Vec::new() });
                summaries.len() - 1
            });
            let summary = &mut summaries[index];
            if let Some((added, removed)) = file.added.zip(file.removed) {
                let (all_added, all_removed) = summary.lines.unwrap_or_default();
                summary.lines = Some((all_added.saturating_add(added), all_removed.saturating_add(removed)));
            }
            let deed = deed(change, file.from.as_deref());
            match summary.deeds.iter_mut().find(|(own, _)| *own == deed) {
                Some((_, times)) => *times += 1,
                None => summary.deeds.push((deed, 1)),
            }
        }
    }
    summaries
}

fn deed(change: &LoggedChange, moved_from: Option<&str>) -> String {
    let words = match (moved_from, change.title.as_str()) {
        (Some(from), _) => format!("moved from {from}"),
        (None, "") => change.action.to_string(),
        (None, title) if change.action == Action::Revert => format!("revert {title}"),
        (None, title) => format!("{} \"{}\"", change.action, lines::shorten(title, 100)),
    };
    lines::one_line(&words) + if change.undone { " (undone)" } else { "" }
}

fn counts(lines: Option<(usize, usize)>) -> String {
    match lines {
        None | Some((0, 0)) => String::new(),
        Some((added, 0)) => format!("+{added}"),
        Some((0, removed)) => format!("-{removed}"),
        Some((added, removed)) => format!("+{added} -{removed}"),
    }
}

fn patch(edits: &[NoteEdit]) -> String {
    let text_of = |note: &Option<Note>| {
        note.as_ref().map_or(String::new(), |note| lines::with_ending(&note.text(), "\n"))
    };
    let diff = |NoteEdit { path, before, after }: &NoteEdit| {
        unified_diff((path, &text_of(before)), (path, &text_of(after)))
    };
    edits.iter().rev().map(diff).collect()
}
