//! The words around a note that was read.

mod base;
mod expanded;
pub mod history;
pub mod links;
pub mod listing;
pub mod several;

use serde_json::json;

use super::layout::audience::Audience;
use super::layout::caveats;
use super::layout::page::{Page, Window, counted};
use super::layout::rendered::Reply;
use super::layout::table::Offset;
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::parse::dates;
use crate::markdown::parse::outline::Heading;
use crate::memory::shown::Shown;
use crate::notes::read::{NoteContent, NoteView, ReadResult};
use crate::text::lines::{self, LineCounter};
use crate::vault::NotePath;

pub fn render(
    ReadResult { path, aspect, retired }: ReadResult,
    window: Window,
    audience: Audience,
) -> Result<Reply> {
    let paged = |whole: String| Ok(Reply::of(Page::of(&whole, window)?.render(&whole, audience)));
    let older = |has_older: bool, shown: usize| {
        if has_older { history::older_notice(shown + 1, audience) } else { String::new() }
    };
    let glimpsed = glimpsed(&path, &aspect);
    let mut reply = match aspect {
        NoteView::Content(content) => note_text(&path, content, window, audience),
        NoteView::Rows(rows) => return Ok(base::render(&rows, Offset::Numbers, window.room(), audience)),
        NoteView::Picture(picture) => {
            let ((width, height), mut scaled) = (picture.size, String::new());
            scaled.extend(
                picture
                    .scaled_to
                    .filter(|_| audience == Audience::Model)
                    .map(|(width, height)| format!(", shown as {width}×{height}")),
            );
            Ok(Reply {
                picture: Some(picture),
                ..Reply::of(format!("{path}: an image of {width}×{height} pixels{scaled}"))
            })
        }
        NoteView::Outline { text, headings } => paged(outline(&path, &text, &headings)),
        NoteView::Links(found) => paged(links::text(&path, &found)),
        NoteView::History { versions, has_older } => {
            paged(history::versions(&path, &versions) + &older(has_older, versions.len()))
        }
        NoteView::FolderHistory { commits, has_older } => {
            paged(history::commits(&path, &commits) + &older(has_older, commits.len()))
        }
        NoteView::Diff { earlier, current } => {
            paged(history::diff(&path, earlier.as_ref(), current.as_ref()))
        }
    }?;
    reply.shown.extend(glimpsed);
    let mut data = json!({ "path": path.as_str(), "text": reply.text });
    if let Some(retired) = retired {
        data["remark"] = caveats::of_note(&retired).into();
        // A note that says so itself comes back as it is stored, with nothing added.
        let says_so = reply.text.to_lowercase().contains(&retired.word) && !retired.is_claimed;
        match audience {
            _ if says_so => {}
            Audience::Model => reply.text = format!("{}\n{}", caveats::notice(&retired), reply.text),
            Audience::Terminal => reply.aside = Some(caveats::notice(&retired)),
        }
    }
    reply.data = Some(data);
    Ok(reply)
}

/// What `aspect` shows of notes beside the text of the one at `path`.
fn glimpsed(path: &NotePath, aspect: &NoteView) -> Vec<Shown> {
    match aspect {
        NoteView::Outline { .. } | NoteView::Diff { .. } => vec![Shown::glimpse(path.as_str())],
        NoteView::Links(found) => {
            found.backlinks.iter().map(|(note, _)| Shown::glimpse(note.path())).collect()
        }
        NoteView::Content(NoteContent { expanded: Some(pieces), .. }) => expanded::embedded_notes(pieces),
        _ => Vec::new(),
    }
}

fn note_text(path: &NotePath, content: NoteContent, window: Window, audience: Audience) -> Result<Reply> {
    let NoteContent { text, part, is_current, document, lessons, expanded } = content;
    let mut reply = Reply::of(document.map_or(String::new(), |document| metadata_line(path, &document)));
    if let Some(pieces) = expanded {
        let whole = expanded::text(&pieces, audience);
        reply.text += &Page::of(&whole, window)?.render(&whole, audience);
        // Writing this back would put copies in the place of the embeds.
        reply.shown.extend(is_current.then(|| Shown::Extract { path: path.clone(), text }));
        return Ok(reply);
    }
    let page = Page::of(&text[part.clone()], window)?;
    if text.is_empty() {
        reply.text += "[empty note]";
    } else {
        reply.text += &page.render(&text[part.clone()], audience);
    }
    let range = part.start + page.range.start..part.start + page.range.end;
    if is_current {
        for lesson in
            lessons.into_iter().filter(|lesson| lesson.is_current() && range.contains(&lesson.range.start))
        {
            reply.shown.push(Shown::Lesson { path: path.to_string(), heading: lesson.heading });
        }
        reply.shown.push(Shown::Text { path: path.clone(), text, range });
    } else {
        // What an earlier version has in the same lines is known of the note as it is now.
        let shown = lines::with_ending(&text[range.clone()], "\n");
        reply.shown.push(Shown::passage(path.as_str(), lines::number_at(&text, range.start), &shown));
    }
    Ok(reply)
}

fn metadata_line(path: &NotePath, document: &Document) -> String {
    let metadata = &document.metadata;
    let mut fields = Vec::new();
    if !metadata.kinds.is_empty() {
        fields.push(format!("type={}", metadata.kinds.join(" ")));
    }
    if !metadata.statuses.is_empty() {
        fields.push(format!("status={}", metadata.statuses.join(" ")));
    }
    if !metadata.tags.is_empty() {
        fields.push(format!("tags=[{}]", metadata.tags.join(", ")));
    }
    if let Some(created) = document.property("created").first().and_then(|value| dates::parse(value)) {
        fields.push(format!("created={created}"));
    }
    if let Some((line, cause)) = metadata.problems.first() {
        fields.push(format!("problem=line {line}: {cause}"));
    }
    fields.push(format!("path={path}"));
    format!("**Metadata:** {}\n\n", lines::shorten(&lines::one_line(&fields.join(", ")), 800))
}

fn outline(path: &NotePath, text: &str, headings: &[Heading]) -> String {
    let mut reply = format!(
        "{path}: {}, {}",
        counted(lines::of(text).count(), "line"),
        counted(text.chars().count(), "character")
    );
    if headings.is_empty() {
        reply += ", no headings";
    }
    let mut numbering = LineCounter::of(text);
    for heading in headings {
        let (line, marks) = (numbering.at(heading.start), "#".repeat(heading.level.into()));
        let size = text[heading.start..heading.body.end].chars().count();
        reply += &format!("\nL{line} {marks} {} ({size})", lines::shorten(&heading.text, 300));
    }
    reply
}
