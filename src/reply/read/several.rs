//! Several notes in one reply, which share its room.

use serde_json::json;

use crate::error::Result;
use crate::notes::read::{NoteView, ReadResult};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::hints::error_text;
use crate::reply::layout::page::{PAGE_CHARS, Window};
use crate::reply::layout::rendered::Reply;
use crate::reply::read;
use crate::text::lines;

/// What is kept back for each note: its name, a notice of a cut, and any lines above its text.
const RESERVE: usize = 150;
const LEAST_ROOM: usize = 100;
const MAX_ERROR_CHARS: usize = 300;

/// Each of `readings` under its path, or under the name that it was not found by.
pub fn render(readings: Vec<(String, Result<ReadResult>)>, window: Window, audience: Audience) -> Reply {
    let mut waiting: Vec<_> = readings.into_iter().enumerate().collect();
    // The short ones come first, so that what they leave goes to the others.
    waiting.sort_by_key(|(_, (_, reading))| match reading {
        Ok(ReadResult { aspect: NoteView::Content(content), .. }) => content.part.len(),
        _ => 0,
    });
    let (mut room, mut parts, mut all) = (PAGE_CHARS, Vec::new(), Reply::default());
    for (left, (index, (typed, reading))) in (1..=waiting.len()).rev().zip(waiting) {
        let name = reading
            .as_ref()
            .map_or_else(|_| lines::shorten(&lines::one_line(&typed), 200), |read| read.path.to_string());
        let max_chars = (room / left).saturating_sub(RESERVE + name.chars().count()).max(LEAST_ROOM);
        let (text, data) =
            match reading.and_then(|read| read::render(read, Window { max_chars, ..window }, audience)) {
                Ok(reply) if reply.picture.is_some() => {
                    ("[an image; read it by itself]".to_owned(), reply.into_json())
                }
                Ok(mut reply) => {
                    all.shown.append(&mut reply.shown);
                    (
                        reply.aside.iter().chain([&reply.text]).cloned().collect::<Vec<_>>().join("\n"),
                        reply.into_json(),
                    )
                }
                Err(error) => {
                    let text = lines::shorten(&error_text(&error, audience), MAX_ERROR_CHARS);
                    (format!("[not read: {text}]"), json!({ "path": typed, "error": error.cause }))
                }
            };
        let text = format!("==> {name} <==\n{}", text.trim_end());
        room = room.saturating_sub(text.chars().count() + 2);
        parts.push((index, text, data));
    }
    parts.sort_by_key(|(index, ..)| *index);
    let (texts, notes): (Vec<_>, Vec<_>) = parts.into_iter().map(|(_, text, data)| (text, data)).unzip();
    Reply { text: texts.join("\n\n"), data: Some(json!({ "notes": notes })), ..all }
}
