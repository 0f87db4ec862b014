//! Reads one note: its text, outline, links, history or diff.
//!
//! The text comes from the file and not from the catalog, so that a read never waits for the vault to be parsed.

use std::ops::Range;

use super::expand::{ExpandedPiece, expand};
use super::links::{self, Links};
use super::target::{self, NoteName};
use crate::attachments::picture::{self, Picture};
use crate::attachments::{canvas, pdf};
use crate::deadline::supervisor::Input;
use crate::error::{Error, Hint, MissingNoteAdvice, Result};
use crate::git::LoggedCommit;
use crate::markdown::document::Document;
use crate::markdown::indexed_part;
use crate::markdown::lessons::{self, Lesson};
use crate::markdown::parse::headings;
use crate::markdown::parse::outline::{Heading, Outline, Syntax};
use crate::markdown::parse::status_words::Retirement;
use crate::query::{BaseRows, Paging, base_rows};
use crate::text::numbers_in;
use crate::trackers::Access;
use crate::vault::history::versions::Version;
use crate::vault::{self, Note, NotePath};
use crate::workspace::{Call, View};

/// What is wanted of the note.
#[derive(Clone, Copy)]
pub enum ReadRequest<'a> {
    /// Its text.
    Content(ContentOptions<'a>),
    /// Its headings.
    Outline,
    /// The links from it and to it.
    Links,
    /// At most so many of its versions, since the rest of a long history is slow to read.
    History { limit: usize },
    /// What has changed since the revision, or in its last change.
    Diff,
    /// The rows of this view of a base, or of its first.
    Rows { name: Option<&'a str> },
}

/// What is wanted of a note's text.
#[derive(Clone, Copy)]
pub struct ContentOptions<'a> {
    /// Only the part under this heading, or this block.
    pub heading: Option<&'a str>,
    /// Whether its properties and tags are wanted too.
    pub with_metadata: bool,
    /// Whether its embeds are to be filled in.
    pub is_expanded: bool,
}

/// What was read.
pub struct ReadResult<'a> {
    /// The note, or for a history the folder.
    pub path: NotePath,
    /// What was wanted of it.
    pub aspect: NoteView<'a>,
    /// Set if the note no longer holds.
    pub retired: Option<Retirement>,
}

/// One way of looking at a note.
pub enum NoteView<'a> {
    /// Its text.
    Content(NoteContent),
    /// Its headings, with the text that they count in.
    Outline { text: String, headings: Vec<Heading> },
    /// Its links.
    Links(Links<'a>),
    /// Its latest versions, newest first.
    History { versions: Vec<Version>, has_older: bool },
    /// The latest commits to a folder, newest first.
    FolderHistory { commits: Vec<LoggedCommit>, has_older: bool },
    /// An earlier version with its name, unless the note is new, and the note now, unless it is deleted.
    Diff { earlier: Option<(String, Note)>, current: Option<Note> },
    /// An image.
    Picture(Picture),
    /// Some rows of a base.
    Rows(BaseRows),
}

/// A note's text.
pub struct NoteContent {
    /// All of it.
    pub text: String,
    /// What was asked for.
    pub part: Range<usize>,
    /// False for an old version, and for text that was made of a file.
    pub is_current: bool,
    /// Its properties and tags, if they were asked for.
    pub document: Option<Box<Document>>,
    /// Its lessons, if it is a project's note of lessons.
    pub lessons: Vec<Lesson>,
    /// That part with its embeds filled in, if that was asked for and it has any.
    pub expanded: Option<Vec<ExpandedPiece>>,
}

impl NoteContent {
    /// Markdown that was made of another kind of file, or its part under `heading`.
    fn derived(text: String, heading: Option<&str>) -> Result<Self> {
        let part = heading
            .map_or(Ok(0..text.len()), |heading| headings::part(&text, &Outline::of_note(&text), heading))?;
        Ok(Self { text, part, is_current: false, document: None, lessons: Vec::new(), expanded: None })
    }
}

/// Reads the note called `name`, as it is now or as it was at `revision`. Of a base, these `rows` are wanted.
pub fn read<'a>(
    call: &'a Call,
    name: NoteName,
    revision: Option<&str>,
    wanted: ReadRequest,
    rows: Paging,
) -> Result<ReadResult<'a>> {
    let (view, project) = (call.view()?, call.project(name.project)?);
    let address = name.address(project.as_ref());
    if let ReadRequest::History { limit } = wanted
        && let Some(folder) = target::folder_for_history(view, address)?
    {
        let mut commits = view.past()?.of_folder(folder.as_str(), limit + 1)?;
        let has_older = commits.len() > limit;
        commits.truncate(limit);
        return Ok(ReadResult {
            path: folder,
            aspect: NoteView::FolderHistory { commits, has_older },
            retired: None,
        });
    }
    let target = target::to_read(view, address)?;
    let mut path = target.path;
    if revision.is_some() || matches!(wanted, ReadRequest::History { .. } | ReadRequest::Diff) {
        path = target::or_deleted(view, path, address)?;
    }
    let aspect = match wanted {
        ReadRequest::Rows { name } => {
            rows_of(view, &path, revision, name.or(target.heading.as_deref()), rows)?
        }
        ReadRequest::Content(wanted) if vault::has_extension(path.as_str(), "pdf") => {
            let page = wanted.heading.or(target.heading.as_deref()).map(page_heading);
            NoteView::Content(NoteContent::derived(text_of(view, &path, revision)?, page.as_deref())?)
        }
        ReadRequest::Content(_)
            if picture::EXTENSIONS.iter().any(|extension| vault::has_extension(path.as_str(), extension)) =>
        {
            NoteView::Picture(picture_at(view, &path, revision)?)
        }
        ReadRequest::Content(_)
            if target.heading.is_some() && vault::has_extension(path.as_str(), "base") =>
        {
            rows_of(view, &path, revision, target.heading.as_deref(), rows)?
        }
        ReadRequest::History { limit } => history(view, &path, limit)?,
        ReadRequest::Diff => diff(view, &path, revision)?,
        ReadRequest::Outline => {
            let text = text_of(view, &path, revision)?;
            NoteView::Outline { headings: Outline::of_note(&text).headings, text }
        }
        ReadRequest::Links => {
            let document = Document::parse(indexed_part(&text_of(view, &path, revision)?));
            NoteView::Links(links::of(call, path.as_str(), &document)?)
        }
        ReadRequest::Content(wanted) => {
            let wanted = ContentOptions { heading: wanted.heading.or(target.heading.as_deref()), ..wanted };
            let mut content = content(view, &path, revision, wanted)?;
            if wanted.is_expanded && vault::is_note_name(path.as_str()) {
                let pieces = expand(view, path.as_str(), &content.text, content.part.clone())?;
                content.expanded = Some(pieces).filter(|pieces| pieces.len() > 1);
            }
            if content.is_current {
                call.count_use(project.as_ref(), &path, Access::Read);
            }
            NoteView::Content(content)
        }
    };
    let shows_text = matches!(wanted, ReadRequest::Content(_) | ReadRequest::Outline) && revision.is_none();
    let retired = if shows_text { view.retirement_of(&path) } else { None };
    Ok(ReadResult { path, aspect, retired })
}

fn rows_of(
    view: &View,
    path: &NotePath,
    revision: Option<&str>,
    name: Option<&str>,
    paging: Paging,
) -> Result<NoteView<'static>> {
    let source = text_of(view, path, revision)?;
    if vault::has_extension(path.as_str(), "canvas") {
        return Ok(NoteView::Content(NoteContent::derived(canvas::as_markdown(&source)?, name)?));
    }
    if !vault::has_extension(path.as_str(), "base") {
        return Err(Error::refused(
            format!("{path} is no base and no canvas, so it has no rows."),
            Hint::ExpandEmbeds,
        ));
    }
    base_rows(view, &source, name, path.as_str(), paging).map(NoteView::Rows)
}

fn picture_at(view: &View, path: &NotePath, revision: Option<&str>) -> Result<Picture> {
    let bytes = match revision {
        Some(revision) => view.timeline(path).at(revision)?.bytes,
        None if path.is_file() => path.read_attachment(picture::MAX_FILE_BYTES)?.ok_or_else(|| {
            Error::refused("The image is over the limit of 100 MB.", "Ask the user for a smaller copy.")
        })?,
        None => return Err(target::not_found(view, path, MissingNoteAdvice::Search)),
    };
    Picture::of(bytes)
}

/// The heading of the page that is called `3`, `page 3` or, as in a link, `page=3`.
fn page_heading(typed: &str) -> String {
    numbers_in(typed).next().map_or(typed.to_owned(), |number| format!("Page {number}"))
}

fn text_of(view: &View, path: &NotePath, revision: Option<&str>) -> Result<String> {
    let is_pdf = vault::has_extension(path.as_str(), "pdf");
    let note = match revision {
        None if is_pdf && path.is_file() => return view.pdf_text(path),
        Some(revision) if is_pdf => {
            return pdf::extract(Input::Bytes(view.timeline(path).at(revision)?.bytes), view.deadline)?
                .as_markdown();
        }
        Some(revision) => view.timeline(path).at(revision)?,
        None => target::read_existing(view, path)?,
    };
    Ok(note.text().into_owned())
}

fn content(
    view: &View,
    path: &NotePath,
    revision: Option<&str>,
    wanted: ContentOptions,
) -> Result<NoteContent> {
    let text = text_of(view, path, revision)?;
    if text.contains('\0') && !vault::is_note_name(path.as_str()) {
        return Err(Error::refused(format!("{path} is not text."), Hint::ListLinkingNotes));
    }
    let holds_lessons = vault::holds_lessons(path.as_str());
    let mut content = NoteContent {
        part: 0..text.len(),
        text,
        is_current: revision.is_none(),
        document: None,
        lessons: Vec::new(),
        expanded: None,
    };
    if wanted.heading.is_none() && !wanted.with_metadata && !holds_lessons {
        return Ok(content);
    }
    let syntax = Syntax::of(&content.text);
    if let Some(heading) = wanted.heading {
        content.part = headings::part(&content.text, &syntax.outline, heading)?;
    }
    if holds_lessons {
        content.lessons = lessons::lessons_in(&content.text, &syntax.outline);
    }
    if wanted.with_metadata {
        content.document = Some(Box::new(Document::without_links_or_passages(&content.text, syntax)));
    }
    Ok(content)
}

fn history(view: &View, path: &NotePath, limit: usize) -> Result<NoteView<'static>> {
    let mut versions = view.timeline(path).history(limit + 1)?;
    if versions.is_empty() && !path.is_file() {
        return Err(target::not_found(view, path, MissingNoteAdvice::Nothing));
    }
    let has_older = versions.len() > limit;
    versions.truncate(limit);
    Ok(NoteView::History { versions, has_older })
}

fn diff(view: &View, path: &NotePath, revision: Option<&str>) -> Result<NoteView<'static>> {
    let (current, timeline) = (view.read(path)?, view.timeline(path));
    let earlier = match revision {
        Some(revision) => Some((revision.to_owned(), timeline.at(revision)?)),
        None => timeline.before(current.as_ref())?,
    };
    if current.is_none() && earlier.is_none() {
        return Err(target::not_found(view, path, MissingNoteAdvice::Nothing));
    }
    Ok(NoteView::Diff { earlier, current })
}
