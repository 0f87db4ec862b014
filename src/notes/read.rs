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

/// Which view of a note is requested.
#[derive(Clone, Copy)]
pub enum ReadRequest<'a> {
    /// The note's text.
    Content(ContentOptions<'a>),
    /// The note's headings.
    Outline,
    /// The links from and to the note.
    Links,
    /// At most `limit` versions, since a long history is slow to read.
    History { limit: usize },
    /// The changes since the given revision, or else the note's last change.
    Diff,
    /// The rows of the base's view `name`, or of its first view. For a canvas, its cards.
    Rows { name: Option<&'a str> },
}

/// The options for reading a note's text.
#[derive(Clone, Copy)]
pub struct ContentOptions<'a> {
    /// Limits the text to this heading's section, or to this block.
    pub heading: Option<&'a str>,
    /// Whether to return the note's properties and tags too.
    pub with_metadata: bool,
    /// Whether to replace embeds with what they show.
    pub is_expanded: bool,
}

/// The result of reading a note.
pub struct ReadResult<'a> {
    /// The note's path, or the folder's for a folder history.
    pub path: NotePath,
    /// The requested view of the note.
    pub view: NoteView<'a>,
    /// Set if the note is retired, so that its content is not to be relied on.
    pub retired: Option<Retirement>,
}

/// The data of one view of a note.
pub enum NoteView<'a> {
    /// The note's text.
    Content(NoteContent),
    /// The note's headings, and the text that their offsets refer to.
    Outline { text: String, headings: Vec<Heading> },
    /// The links from and to the note.
    Links(Links<'a>),
    /// The note's latest versions, newest first.
    History { versions: Vec<Version>, has_older: bool },
    /// The latest commits to a folder, newest first.
    FolderHistory { commits: Vec<LoggedCommit>, has_older: bool },
    /// An earlier version with its name, and the current note. `earlier` is `None` for a new note, and `current` for a
    /// deleted one.
    Diff { earlier: Option<(String, Note)>, current: Option<Note> },
    /// An image.
    Picture(Picture),
    /// One page of a base's rows.
    Rows(BaseRows),
}

/// A note's text.
pub struct NoteContent {
    /// The whole text.
    pub text: String,
    /// The byte range that was requested.
    pub part: Range<usize>,
    /// False for an old version, and for text converted from a PDF or a canvas.
    pub is_current: bool,
    /// The note's properties and tags, if requested.
    pub document: Option<Box<Document>>,
    /// The note's lessons, if it is a project's lessons note.
    pub lessons: Vec<Lesson>,
    /// The requested range with its embeds expanded, if that was requested and it has any.
    pub expanded: Option<Vec<ExpandedPiece>>,
}

impl NoteContent {
    /// The content for Markdown that was converted from a PDF or a canvas, limited to `heading` if one is given.
    fn from_converted(text: String, heading: Option<&str>) -> Result<Self> {
        let part = match heading {
            Some(heading) => headings::section_range(&text, &Outline::parse_note(&text), heading)?,
            None => 0..text.len(),
        };
        Ok(Self { text, part, is_current: false, document: None, lessons: Vec::new(), expanded: None })
    }
}

/// Reads the requested view of the note called `name`, as it is now or as it was at `revision`. `row_paging` applies to
/// the rows of a base.
pub fn read<'a>(
    call: &'a Call,
    name: NoteName,
    revision: Option<&str>,
    request: ReadRequest,
    row_paging: Paging,
) -> Result<ReadResult<'a>> {
    let view = call.view()?;
    let project = call.project(name.project)?;
    let address = name.address(project.as_ref());
    if let ReadRequest::History { limit } = request
        && let Some(folder) = target::folder_for_history(view, address)?
    {
        return read_folder_history(view, folder, limit);
    }
    let target = target::resolve_for_read(view, address)?;
    let anchor = target.heading.as_deref();
    let mut path = target.path;
    if revision.is_some() || matches!(request, ReadRequest::History { .. } | ReadRequest::Diff) {
        path = target::existing_or_deleted(view, path, address)?;
    }
    let has_extension = |extension: &str| vault::has_extension(path.as_str(), extension);
    let note_view = match request {
        ReadRequest::Rows { name } => read_rows(view, &path, revision, name.or(anchor), row_paging)?,
        ReadRequest::History { limit } => read_history(view, &path, limit)?,
        ReadRequest::Diff => read_diff(view, &path, revision)?,
        ReadRequest::Outline => {
            let text = read_text(view, &path, revision)?;
            NoteView::Outline { headings: Outline::parse_note(&text).headings, text }
        }
        ReadRequest::Links => {
            let document = Document::parse(indexed_part(&read_text(view, &path, revision)?));
            NoteView::Links(links::collect_links(call, path.as_str(), &document)?)
        }
        ReadRequest::Content(options) if has_extension("pdf") => {
            let page = options.heading.or(anchor).map(page_heading);
            NoteView::Content(NoteContent::from_converted(
                read_text(view, &path, revision)?,
                page.as_deref(),
            )?)
        }
        ReadRequest::Content(_) if picture::EXTENSIONS.iter().copied().any(has_extension) => {
            NoteView::Picture(read_picture(view, &path, revision)?)
        }
        ReadRequest::Content(_) if anchor.is_some() && has_extension("base") => {
            read_rows(view, &path, revision, anchor, row_paging)?
        }
        ReadRequest::Content(options) => {
            let options = ContentOptions { heading: options.heading.or(anchor), ..options };
            let mut content = read_content(view, &path, revision, options)?;
            if options.is_expanded {
                content.expanded = expand_embeds(view, &path, &content)?;
            }
            if content.is_current {
                call.record_access(project.as_ref(), &path, Access::Read);
            }
            NoteView::Content(content)
        }
    };
    let shows_current_text =
        matches!(request, ReadRequest::Content(_) | ReadRequest::Outline) && revision.is_none();
    let retired = if shows_current_text { view.retirement_of(&path) } else { None };
    Ok(ReadResult { path, view: note_view, retired })
}

/// The latest `limit` commits that changed `folder`.
fn read_folder_history(view: &View, folder: NotePath, limit: usize) -> Result<ReadResult<'static>> {
    let mut commits = view.history()?.commits_in_folder(folder.as_str(), limit + 1)?;
    let has_older = commits.len() > limit;
    commits.truncate(limit);
    Ok(ReadResult { path: folder, view: NoteView::FolderHistory { commits, has_older }, retired: None })
}

/// The requested range of `content` with its embeds expanded. `None` if the file is not a note, or the range has no
/// embed to expand.
fn expand_embeds(view: &View, path: &NotePath, content: &NoteContent) -> Result<Option<Vec<ExpandedPiece>>> {
    if !vault::is_note_name(path.as_str()) {
        return Ok(None);
    }
    let pieces = expand(view, path.as_str(), &content.text, content.part.clone())?;
    // Text without an expandable embed comes back as a single piece.
    Ok(if pieces.len() > 1 { Some(pieces) } else { None })
}

/// Reads the rows of the base at `path`, in its view called `name`. For a canvas, returns its cards as Markdown,
/// limited to the heading `name`. Other files are refused.
fn read_rows(
    view: &View,
    path: &NotePath,
    revision: Option<&str>,
    name: Option<&str>,
    paging: Paging,
) -> Result<NoteView<'static>> {
    let source = read_text(view, path, revision)?;
    if vault::has_extension(path.as_str(), "canvas") {
        return Ok(NoteView::Content(NoteContent::from_converted(canvas::as_markdown(&source)?, name)?));
    }
    if !vault::has_extension(path.as_str(), "base") {
        return Err(Error::refused(
            format!("{path} is no base and no canvas, so it has no rows."),
            Hint::ExpandEmbeds,
        ));
    }
    base_rows(view, &source, name, path.as_str(), paging).map(NoteView::Rows)
}

/// Reads the image at `path`, as it is now or as it was at `revision`.
fn read_picture(view: &View, path: &NotePath, revision: Option<&str>) -> Result<Picture> {
    let bytes = match revision {
        Some(revision) => view.timeline(path).read_at(revision)?.bytes,
        None if path.is_file() => path.read_attachment(picture::MAX_FILE_BYTES)?.ok_or_else(|| {
            Error::refused("The image is over the limit of 100 MB.", "Ask the user for a smaller copy.")
        })?,
        None => return Err(target::not_found(view, path, MissingNoteAdvice::Search)),
    };
    Picture::from_bytes(bytes)
}

/// The heading `Page 3` for a PDF page that is written as `3`, `page 3` or, as in a link, `page=3`.
fn page_heading(page: &str) -> String {
    numbers_in(page).next().map_or(page.to_owned(), |number| format!("Page {number}"))
}

/// The text of the file at `path`, as it is now or as it was at `revision`. A PDF is converted to Markdown.
fn read_text(view: &View, path: &NotePath, revision: Option<&str>) -> Result<String> {
    let is_pdf = vault::has_extension(path.as_str(), "pdf");
    let Some(revision) = revision else {
        if is_pdf && path.is_file() {
            return view.pdf_text(path);
        }
        return Ok(target::read_existing(view, path)?.text().into_owned());
    };
    let version = view.timeline(path).read_at(revision)?;
    if is_pdf {
        return pdf::extract(Input::Bytes(version.bytes), view.deadline)?.as_markdown();
    }
    Ok(version.text().into_owned())
}

/// Reads the text at `path`, and parses it only if a heading, metadata or lessons are needed. Embeds are not expanded.
fn read_content(
    view: &View,
    path: &NotePath,
    revision: Option<&str>,
    options: ContentOptions,
) -> Result<NoteContent> {
    let text = read_text(view, path, revision)?;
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
    if options.heading.is_none() && !options.with_metadata && !holds_lessons {
        return Ok(content);
    }
    let syntax = Syntax::parse(&content.text);
    if let Some(heading) = options.heading {
        content.part = headings::section_range(&content.text, &syntax.outline, heading)?;
    }
    if holds_lessons {
        content.lessons = lessons::lessons_in(&content.text, &syntax.outline);
    }
    if options.with_metadata {
        content.document = Some(Box::new(Document::without_links_or_passages(&content.text, syntax)));
    }
    Ok(content)
}

/// The latest `limit` versions of the note at `path`. Fails if the note does not exist and has no history.
fn read_history(view: &View, path: &NotePath, limit: usize) -> Result<NoteView<'static>> {
    let mut versions = view.timeline(path).restorable_versions(limit + 1)?;
    if versions.is_empty() && !path.is_file() {
        return Err(target::not_found(view, path, MissingNoteAdvice::Nothing));
    }
    let has_older = versions.len() > limit;
    versions.truncate(limit);
    Ok(NoteView::History { versions, has_older })
}

/// The current note at `path`, and the version to compare it with: `revision`, or else the previous version.
fn read_diff(view: &View, path: &NotePath, revision: Option<&str>) -> Result<NoteView<'static>> {
    let current = view.read(path)?;
    let timeline = view.timeline(path);
    let earlier = match revision {
        Some(revision) => Some((revision.to_owned(), timeline.read_at(revision)?)),
        None => timeline.last_differing_version(current.as_ref())?,
    };
    if current.is_none() && earlier.is_none() {
        return Err(target::not_found(view, path, MissingNoteAdvice::Nothing));
    }
    Ok(NoteView::Diff { earlier, current })
}
