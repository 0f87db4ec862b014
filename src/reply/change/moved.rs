//! The words for a move.

use crate::reply::layout::page::counted;
use crate::text::lines;
use crate::vault::is_note_name;
use crate::vault::links::mentions::Mention;
use crate::vault::write::MoveSummary;

pub fn done(moved: &MoveSummary) -> String {
    let now_at = |path: &str| match path.strip_prefix(moved.from.as_str()) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", moved.to),
        _ => path.to_owned(),
    };
    format!("Moved {}{}", details(moved, "Updated", 400), mentioned(&moved.mentions, now_at))
}

pub fn preview(moved: &MoveSummary) -> String {
    format!(
        "Nothing changed. This would move {}{}",
        details(moved, "It would update", 4000),
        mentioned(&moved.mentions, str::to_owned)
    )
}

fn details(
    MoveSummary { from, to, files, relinked, staying, .. }: &MoveSummary,
    update: &str,
    room: usize,
) -> String {
    let mut text = match files {
        Some(files) => format!("{from}/ → {to}/ ({}).", counted(*files, "file")),
        None => format!("{from} → {to}."),
    };
    if !relinked.is_empty() {
        let noun = if relinked.iter().all(|path| is_note_name(path)) { "note" } else { "file" };
        text += &format!(" {update} links in {}: {}", counted(relinked.len(), noun), listed(relinked, room));
    }
    if !staying.is_empty() {
        text += &format!("\nNo tool moves these, so they stay: {}", listed(staying, 500));
    }
    text
}

/// A further line on the files that have an old name where it cannot be rewritten, if any do.
pub fn mentioned(mentions: &[Mention], now_at: impl Fn(&str) -> String) -> String {
    let (settings, files): (Vec<_>, Vec<_>) =
        mentions.iter().partition(|mention| mention.path.starts_with('.'));
    let places = |mentions: Vec<&Mention>| {
        let places: Vec<_> =
            mentions.iter().map(|Mention { path, line }| format!("{}:{line}", now_at(path))).collect();
        listed(&places, 1500)
    };
    let mut text = String::new();
    if !files.is_empty() {
        text += &format!(
            "\nThe old name stays in the code or text of {}: {}",
            counted(files.len(), "file"),
            places(files)
        );
    }
    if !settings.is_empty() {
        text += &format!(
            "\nThese settings go on using the old name until the user changes them: {}",
            places(settings)
        );
    }
    text
}

fn listed(paths: &[String], room: usize) -> String {
    lines::shorten(&paths.join(", ").replace(char::is_control, " "), room)
}
