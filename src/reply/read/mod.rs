//! Renders what was read from the vault. `render` passes each view of a note to its renderer (content and outlines
//! here, and the others in `base.rs`, `history.rs` and `links.rs`), cuts the text to a page, and adds a notice if the
//! note is retired. `several.rs` does that for many notes, and `listing.rs` renders listings. Read `render` first.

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
use super::layout::table::Continuation;
use crate::attachments::picture::Picture;
use crate::error::Result;
use crate::markdown::document::Document;
use crate::markdown::parse::dates;
use crate::markdown::parse::outline::Heading;
use crate::markdown::parse::status_words::Retirement;
use crate::memory::shown::Shown;
use crate::notes::read::{NoteContent, NoteView, ReadResult};
use crate::text::lines::{self, LineCounter};
use crate::vault::NotePath;

/// Renders the part of a note's view that `window` selects, with a notice if the note is retired. Fails if the window
/// starts past the end.
pub fn render(
    ReadResult { path, view, retired }: ReadResult,
    window: Window,
    audience: Audience,
) -> Result<Reply> {
    let paged = |text: String| Ok(Reply::from_text(Page::cut(&text, window)?.render(&text, audience)));
    let older_notice = |has_older: bool, shown_count: usize| {
        if has_older { history::older_notice(shown_count + 1, audience) } else { String::new() }
    };
    let shown_indirectly = notes_shown_indirectly(&path, &view);
    let mut reply = match view {
        NoteView::Content(content) => render_content(&path, content, window, audience),
        NoteView::Rows(rows) => {
            return Ok(base::render(&rows, Continuation::RowNumber, window.char_budget(), audience));
        }
        NoteView::Picture(picture) => Ok(render_picture(&path, picture, audience)),
        NoteView::Outline { text, headings } => paged(render_outline(&path, &text, &headings)),
        NoteView::Links(note_links) => paged(links::render(&path, &note_links)),
        NoteView::History { versions, has_older } => {
            paged(history::render_versions(&path, &versions) + &older_notice(has_older, versions.len()))
        }
        NoteView::FolderHistory { commits, has_older } => {
            paged(history::render_commits(&path, &commits) + &older_notice(has_older, commits.len()))
        }
        NoteView::Diff { earlier, current } => {
            paged(history::render_diff(&path, earlier.as_ref(), current.as_ref()))
        }
    }?;
    reply.shown.extend(shown_indirectly);
    let mut data = json!({ "path": path.as_str(), "text": reply.text });
    if let Some(retirement) = retired {
        data["remark"] = caveats::of_retired_note(&retirement).into();
        add_retirement_notice(&mut reply, &retirement, audience);
    }
    reply.data = Some(data);
    Ok(reply)
}

/// Tells the reader that the note in `reply` is retired. A model gets the notice above the text. A terminal gets it as
/// a side notice, so that piped text stays unchanged. No notice is added if the text itself states the retirement, so
/// that such a note is returned exactly as it is stored.
fn add_retirement_notice(reply: &mut Reply, retirement: &Retirement, audience: Audience) {
    // If only the successor declares the replacement, this note does not name its successor. The notice is then needed
    // even if the text contains the status word, such as "superseded".
    let text_states_retirement =
        reply.text.to_lowercase().contains(&retirement.word) && !retirement.is_declared_by_successor;
    if text_states_retirement {
        return;
    }
    let notice = caveats::retired_note_notice(retirement);
    match audience {
        Audience::Model => reply.text = format!("{notice}\n{}", reply.text),
        Audience::Terminal => reply.side_notice = Some(notice),
    }
}

/// A reply with `picture` and a line that gives its size. A model is also told the size that it was scaled to.
fn render_picture(path: &NotePath, picture: Picture, audience: Audience) -> Reply {
    let (width, height) = picture.size;
    let mut text = format!("{path}: an image of {width}×{height} pixels");
    if let Some((scaled_width, scaled_height)) = picture.scaled_to
        && audience == Audience::Model
    {
        text += &format!(", shown as {scaled_width}×{scaled_height}");
    }
    Reply { picture: Some(picture), ..Reply::from_text(text) }
}

/// The notes that `view` tells the reader about without giving their stored text: the note at `path` for an outline or
/// a diff, the notes that link to it for the links view, and the embedded notes for expanded content.
fn notes_shown_indirectly(path: &NotePath, view: &NoteView) -> Vec<Shown> {
    match view {
        NoteView::Outline { .. } | NoteView::Diff { .. } => vec![Shown::overview(path.as_str())],
        NoteView::Links(links) => {
            links.backlinks.iter().map(|(note, _)| Shown::overview(note.path())).collect()
        }
        NoteView::Content(NoteContent { expanded: Some(pieces), .. }) => expanded::embedded_notes(pieces),
        _ => Vec::new(),
    }
}

/// Renders the page of a note's `content` that `window` selects, under a line of metadata if that was requested.
/// The reply's `shown` lists the text and lessons that the page contains.
fn render_content(
    path: &NotePath,
    content: NoteContent,
    window: Window,
    audience: Audience,
) -> Result<Reply> {
    let NoteContent { text, part, is_current, document, lessons, expanded } = content;
    let mut reply =
        Reply::from_text(document.map_or(String::new(), |document| metadata_line(path, &document)));
    if let Some(pieces) = expanded {
        let expanded_text = expanded::render(&pieces, audience);
        reply.text += &Page::cut(&expanded_text, window)?.render(&expanded_text, audience);
        if is_current {
            // The session does not record this as a read of the whole note, since writing the expanded text back would
            // replace the embeds with copies.
            reply.shown.push(Shown::Extract { path: path.clone(), text: text.into() });
        }
        return Ok(reply);
    }
    let page = Page::cut(&text[part.clone()], window)?;
    if text.is_empty() {
        reply.text += "[empty note]";
    } else {
        reply.text += &page.render(&text[part.clone()], audience);
    }
    let shown_range = part.start + page.range.start..part.start + page.range.end;
    if is_current {
        for lesson in lessons {
            if lesson.is_current() && shown_range.contains(&lesson.range.start) {
                reply.shown.push(Shown::Lesson { path: path.to_string(), heading: lesson.heading });
            }
        }
        reply.shown.push(Shown::Text { path: path.clone(), text: text.into(), range: shown_range });
    } else {
        // An old version, or converted text, is recorded as a passage. Only the lines that the current note still has
        // at that place then count as seen.
        let passage = lines::with_ending(&text[shown_range.clone()], "\n");
        reply.shown.push(Shown::passage(path.as_str(), lines::number_at(&text, shown_range.start), &passage));
    }
    Ok(reply)
}

/// Renders a note's type, status, tags, creation date, first problem and path on one line, followed by a blank line.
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

/// Renders the size of the note `text`, and a line for each heading with its line number and its section's length in
/// characters.
fn render_outline(path: &NotePath, text: &str, headings: &[Heading]) -> String {
    let mut outline = format!(
        "{path}: {}, {}",
        counted(lines::of(text).count(), "line"),
        counted(text.chars().count(), "character")
    );
    if headings.is_empty() {
        outline += ", no headings";
    }
    let mut line_counter = LineCounter::new(text);
    for heading in headings {
        let line = line_counter.line_at(heading.start);
        let marks = "#".repeat(heading.level.into());
        let section_chars = text[heading.start..heading.body.end].chars().count();
        outline += &format!("\nL{line} {marks} {} ({section_chars})", lines::shorten(&heading.text, 300));
    }
    outline
}
