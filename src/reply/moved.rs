//! The words for a move.

use super::plurals::counted;
use crate::text::lines;
use crate::vault::is_note_name;
use crate::vault::write::Moved;

pub fn done(moved: &Moved) -> String {
    format!("Moved {}", details(moved, "Updated", 400))
}

pub fn preview(moved: &Moved) -> String {
    format!("Nothing changed. This would move {}", details(moved, "It would update", 4000))
}

fn details(
    Moved { from, to, files, relinked, staying, mentions }: &Moved,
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
    text + &mentioned(mentions)
}

/// A further line on the files that have an old name where it cannot be rewritten, if any do.
pub fn mentioned(paths: &[String]) -> String {
    if paths.is_empty() {
        return String::new();
    }
    format!(
        "\nThe old name stays in the code, text or settings of {}: {}",
        counted(paths.len(), "file"),
        listed(paths, 1500)
    )
}

fn listed(paths: &[String], room: usize) -> String {
    lines::shorten(&paths.join(", ").replace(char::is_control, " "), room)
}
