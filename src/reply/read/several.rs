//! Renders several notes in one reply, dividing its budget among them.

use serde_json::{Value, json};

use crate::error::Result;
use crate::memory::shown::Shown;
use crate::notes::read::{NoteView, ReadResult};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::hints::error_text;
use crate::reply::layout::page::{PAGE_CHARS, Window};
use crate::reply::layout::rendered::Reply;
use crate::reply::read;
use crate::text::lines;

/// Reserved for each note beside its name: the marks around the name, a truncation notice, and any lines above its
/// text.
const OVERHEAD_CHARS: usize = 150;
const MIN_NOTE_CHARS: usize = 100;
const MAX_ERROR_CHARS: usize = 300;
/// Stands between two notes.
const SEPARATOR: &str = "\n\n";

/// Renders `readings` in their order, each under its path, or under the requested name if it could not be read.
/// Each gets an equal share of the budget, and what a short note leaves unused goes to the longer ones.
pub fn render(readings: Vec<(String, Result<ReadResult>)>, window: Window, audience: Audience) -> Reply {
    let count = readings.len();
    let mut shortest_first: Vec<_> = readings.into_iter().enumerate().collect();
    shortest_first.sort_by_key(|(_, (_, reading))| match reading {
        Ok(ReadResult { view: NoteView::Content(content), .. }) => content.part.len(),
        _ => 0,
    });
    let mut budget = PAGE_CHARS;
    let mut texts = vec![String::new(); count];
    let mut notes_data = vec![Value::Null; count];
    let mut shown = Vec::new();
    for (rendered_count, (index, (requested_name, reading))) in shortest_first.into_iter().enumerate() {
        let name = match &reading {
            Ok(result) => result.path.to_string(),
            Err(_) => lines::shorten(&lines::one_line(&requested_name), 200),
        };
        let share = budget / (count - rendered_count);
        let max_chars = share.saturating_sub(OVERHEAD_CHARS + name.chars().count()).max(MIN_NOTE_CHARS);
        let reply = reading.and_then(|result| read::render(result, Window { max_chars, ..window }, audience));
        let (body, data) = text_and_json(reply, &requested_name, audience, &mut shown);
        let text = format!("==> {name} <==\n{}", body.trim_end());
        budget = budget.saturating_sub(text.chars().count() + SEPARATOR.len());
        texts[index] = text;
        notes_data[index] = data;
    }
    Reply { shown, data: Some(json!({ "notes": notes_data })), ..Reply::from_text(texts.join(SEPARATOR)) }
}

/// The text and the JSON that stand for one note's `reply` in the combined reply. An image or an error becomes a short
/// notice. What the text shows of notes is appended to `shown`.
fn text_and_json(
    reply: Result<Reply>,
    requested_name: &str,
    audience: Audience,
    shown: &mut Vec<Shown>,
) -> (String, Value) {
    match reply {
        Ok(reply) if reply.picture.is_some() => {
            ("[an image; read it by itself]".to_owned(), reply.into_json())
        }
        Ok(mut reply) => {
            shown.append(&mut reply.shown);
            let text = match &reply.side_notice {
                Some(notice) => format!("{notice}\n{}", reply.text),
                None => reply.text.clone(),
            };
            (text, reply.into_json())
        }
        Err(error) => {
            let message = lines::shorten(&error_text(&error, audience), MAX_ERROR_CHARS);
            (format!("[not read: {message}]"), json!({ "path": requested_name, "error": error.cause }))
        }
    }
}
