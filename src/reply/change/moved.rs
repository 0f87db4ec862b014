//! Renders the result or the preview of a move.

use crate::reply::layout::page::counted;
use crate::text::lines;
use crate::vault::is_note_name;
use crate::vault::links::mentions::Mention;
use crate::vault::write::MoveSummary;

/// Renders a finished move, and the remaining mentions of the old name, each under its file's path after the move.
pub fn render_applied(moved: &MoveSummary) -> String {
    let current_path = |path: &str| match path.strip_prefix(moved.from.as_str()) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", moved.to),
        _ => path.to_owned(),
    };
    format!(
        "Moved {}{}",
        render_details(moved, "Updated", 400),
        render_mentions(&moved.mentions, current_path)
    )
}

/// Renders what a move would do.
pub fn render_preview(moved: &MoveSummary) -> String {
    format!(
        "Nothing changed. This would move {}{}",
        render_details(moved, "It would update", 4000),
        render_mentions(&moved.mentions, str::to_owned)
    )
}

/// Renders a move's source and destination, the files whose links it updates, and the files that stay behind.
/// `relink_verb` starts the sentence on the links, such as "Updated", and `max_chars` limits its list of files.
fn render_details(
    MoveSummary { from, to, files, relinked, unmovable, .. }: &MoveSummary,
    relink_verb: &str,
    max_chars: usize,
) -> String {
    let mut text = match files {
        Some(files) => format!("{from}/ → {to}/ ({}).", counted(*files, "file")),
        None => format!("{from} → {to}."),
    };
    if !relinked.is_empty() {
        let noun = if relinked.iter().all(|path| is_note_name(path)) { "note" } else { "file" };
        text += &format!(
            " {relink_verb} links in {}: {}",
            counted(relinked.len(), noun),
            join_paths(relinked, max_chars)
        );
    }
    if !unmovable.is_empty() {
        text += &format!("\nNo tool moves these, so they stay: {}", join_paths(unmovable, 500));
    }
    text
}

/// Renders the `mentions` of an old name that cannot be rewritten: a line for ordinary files and one for settings, each
/// starting with a line break. `current_path` maps a mention's path to the path to show.
pub fn render_mentions(mentions: &[Mention], current_path: impl Fn(&str) -> String) -> String {
    // Settings are in hidden files and folders.
    let (in_settings, in_files): (Vec<_>, Vec<_>) =
        mentions.iter().partition(|mention| mention.path.starts_with('.'));
    let render_locations = |mentions: Vec<&Mention>| {
        let locations: Vec<_> =
            mentions.iter().map(|Mention { path, line }| format!("{}:{line}", current_path(path))).collect();
        join_paths(&locations, 1500)
    };
    let mut text = String::new();
    if !in_files.is_empty() {
        text += &format!(
            "\nThe old name stays in the code or text of {}: {}",
            counted(in_files.len(), "file"),
            render_locations(in_files)
        );
    }
    if !in_settings.is_empty() {
        text += &format!(
            "\nThese settings go on using the old name until the user changes them: {}",
            render_locations(in_settings)
        );
    }
    text
}

/// Joins `paths` with commas on one line of at most `max_chars`.
fn join_paths(paths: &[String], max_chars: usize) -> String {
    lines::shorten(&paths.join(", ").replace(char::is_control, " "), max_chars)
}
