//! Appends to a note, or creates, replaces, deletes or restores it.

use std::collections::HashSet;

use super::bases;
use super::content::{check_content, new_note};
use super::restore;
use super::target::{self, NoteName, missing_under_lock};
use super::templates::{self, InitialText};
use crate::error::{Error, ErrorKind, Hint, MissingNoteAdvice, Result};
use crate::markdown::edit::sections;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::headings;
use crate::markdown::parse::outline::Outline;
use crate::text::lines;
use crate::vault::write::Change;
use crate::vault::{self, NotePath, Project, Purpose, Section};
use crate::workspace::change::{AppliedEdit, ChangeResult, CommitMode, PlannedEdit, Rewrite, Writer, change};
use crate::workspace::summary::{Summary, Template};
use crate::workspace::{Call, View};

/// An operation that changes one note.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    /// Adds text at the end of the note, or of a heading's section.
    Append { content: &'a str, heading: Option<&'a str> },
    /// Adds text right after the note's frontmatter, or right under a heading.
    Prepend { content: &'a str, heading: Option<&'a str> },
    /// Adds text at the end of the note, or creates a missing note with the frontmatter type `doc_type`.
    AppendOrCreate { content: &'a str, doc_type: Option<&'a str> },
    /// Creates the note. Creating a context note starts its project.
    Create { content: &'a str, doc_type: Option<&'a str> },
    /// Replaces the note's body, or the text under a heading.
    Replace { content: &'a str, heading: Option<&'a str> },
    /// Deletes the note, or one heading with its whole section.
    Delete { heading: Option<&'a str> },
    /// Restores the version `revision`, or without one undoes the client's last change.
    Restore { revision: Option<&'a str> },
}

impl<'a> Operation<'a> {
    /// The text that the operation writes; `None` for a delete or a restore.
    fn content(self) -> Option<&'a str> {
        match self {
            Self::Append { content, .. }
            | Self::Prepend { content, .. }
            | Self::AppendOrCreate { content, .. }
            | Self::Create { content, .. }
            | Self::Replace { content, .. } => Some(content),
            Self::Delete { .. } | Self::Restore { .. } => None,
        }
    }
}

/// Applies `operation` to the note called `name`. If the note is missing and has a `template` or is a daily note, an
/// operation that adds text creates it from the template.
pub fn write(
    call: &Call,
    name: NoteName,
    operation: Operation,
    template: Option<&str>,
    commit: CommitMode,
) -> Result<ChangeResult> {
    use Operation::{Append, AppendOrCreate, Create, Prepend, Replace};
    if let Some(content) = operation.content() {
        check_content([content])?;
    }
    let view = call.view()?;
    let is_create = matches!(operation, Create { .. });
    let project = match name.project {
        Some(project_name) if is_create && is_context(name) => Some(view.project_or_new(project_name)?),
        project_name => call.project(project_name)?,
    };
    let project = project.as_ref();
    let purpose = if is_create { Purpose::NewNote } else { Purpose::Note };
    let path = view.locate(name.address(project), purpose)?;
    let job = WriteJob { call, view, name, project, path, commit };

    if bases::is_base(&job.path) && operation.content().is_some() {
        return change(call, project, commit, |writer| job.write_base(writer, operation, template));
    }
    let periodic_note = match name.path {
        Some(path) => view.periodic_note(path)?,
        None => None,
    };
    let may_create =
        matches!(operation, Append { .. } | Prepend { .. } | AppendOrCreate { .. } | Create { .. });
    if may_create
        && !job.path.exists()
        && let Some(initial) = templates::initial_text(view, &job.path, template, periodic_note.as_ref())?
    {
        return change(call, project, commit, |writer| job.create_from_template(writer, &initial, operation));
    }
    let advice_if_missing = match operation {
        Append { .. } | Prepend { .. } | AppendOrCreate { .. } | Replace { .. } => MissingNoteAdvice::Create,
        _ => MissingNoteAdvice::List,
    };
    job.run(operation, purpose)
        .map_err(|error| target::complete_missing_note_error(call, error, &job.path, advice_if_missing))
}

/// Whether `name` refers to a project's context note, by its path or else by its section.
fn is_context(name: NoteName) -> bool {
    let section = match name.path {
        Some(path) => Section::from_file_name(path),
        None => name.section.and_then(|section| Section::parse(section).ok()),
    };
    section == Some(Section::Context)
}

/// One write operation's context, with the note's name resolved to `path`.
struct WriteJob<'a> {
    call: &'a Call<'a>,
    view: &'a View<'a>,
    name: NoteName<'a>,
    project: Option<&'a Project>,
    path: NotePath,
    commit: CommitMode,
}

impl WriteJob<'_> {
    /// Applies `operation` to the note as one change. `purpose` is how the note's name was resolved.
    fn run(&self, operation: Operation, purpose: Purpose) -> Result<ChangeResult> {
        let Self { call, project, commit, .. } = *self;
        // If the note may be created, its path is resolved again under the lock, so that two writers cannot
        // create it under two names.
        let locate_again = || self.view.locate(self.name.address(project), purpose);
        match operation {
            Operation::Append { content, heading } => {
                self.check_does_not_shadow_note()?;
                change(call, project, commit, |writer| {
                    let path = locate_again()?;
                    writer.rewrite(&path, |old| {
                        append_text(&path, old.ok_or_else(missing_under_lock)?, content, heading)
                    })
                })
            }
            Operation::Prepend { content, heading } => {
                self.check_does_not_shadow_note()?;
                change(call, project, commit, |writer| {
                    writer.rewrite(&self.path, |old| {
                        prepend_text(&self.path, old.ok_or_else(missing_under_lock)?, content, heading)
                    })
                })
            }
            Operation::AppendOrCreate { content, doc_type } => {
                self.check_does_not_shadow_note()?;
                change(call, project, commit, |writer| {
                    self.append_or_create(writer, &locate_again()?, content, doc_type)
                })
            }
            Operation::Create { content, doc_type } => change(call, project, commit, |writer| {
                self.create(writer, &locate_again()?, content, doc_type)
            }),
            Operation::Replace { content, heading } => {
                target::check_not_outside_project(call, self.name, project, &self.path)?;
                change(call, project, commit, |writer| match heading {
                    Some(heading) => self.replace_section(writer, heading, content),
                    None => self.replace_body(writer, content),
                })
            }
            Operation::Delete { heading: Some(heading) } => {
                target::check_not_outside_project(call, self.name, project, &self.path)?;
                change(call, project, commit, |writer| self.delete_section(writer, heading))
            }
            Operation::Delete { heading: None } => {
                target::check_not_outside_project(call, self.name, project, &self.path)?;
                let linked_from = self.view.linking_notes(self.path.as_str())?;
                change(call, project, commit, |writer| self.delete(writer, &linked_from))
            }
            Operation::Restore { revision } => {
                let path =
                    target::existing_or_deleted(self.view, self.path.clone(), self.name.address(project))?;
                // An error is deferred until the idempotency key is checked, since a repeated call may find
                // nothing left to restore.
                let plan = restore::plan(call, &path, revision).map_err(|error| {
                    let is_unknown = matches!(error.hint, Hint::UndoCreationOrMove) && !path.exists();
                    if is_unknown {
                        target::not_found(self.view, &path, MissingNoteAdvice::GiveWholePath)
                    } else {
                        error
                    }
                });
                change(call, project, commit, |writer| restore::apply(writer, &path, &plan?))
            }
        }
    }

    /// Creates or replaces a base with the content of `operation`, exactly as given. Any other way to add text is
    /// refused.
    fn write_base(
        &self,
        writer: &Writer,
        operation: Operation,
        template: Option<&str>,
    ) -> Result<AppliedEdit> {
        let path = &self.path;
        writer.rewrite(path, |old| {
            let (content, summary) = match (operation, old, template) {
                (Operation::Create { .. }, Some(_), _) => return Err(already_exists(path)),
                (
                    Operation::Create { content, .. } | Operation::AppendOrCreate { content, .. },
                    None,
                    None,
                ) => (content, Summary::Created(path.clone(), Template::None)),
                (Operation::Replace { content, heading: None }, Some(old), None) => {
                    self.call.session.reads.check_replace(path, old, &(0..old.len()))?;
                    (
                        content,
                        Summary::Replaced {
                            path: path.clone(),
                            heading: None,
                            dropped_subheadings: Vec::new(),
                        },
                    )
                }
                (Operation::Replace { .. }, None, _) => {
                    return Err(Error::new(ErrorKind::Missing, format!("{path} not found."), "Create it."));
                }
                _ => return Err(bases::not_markdown_error(path)),
            };
            bases::check_still_parses(self.call, path, "", content)?;
            Ok(Rewrite { text: content.to_owned(), summary })
        })
    }

    /// Refuses a bare name (no folder, extension or project) if no note at the root has it but a note elsewhere does.
    /// Reads accept bare names, so models write with them too, and a new note at the root would take over the links to
    /// the other note.
    fn check_does_not_shadow_note(&self) -> Result<()> {
        let is_bare_name =
            self.name.path.is_some_and(|path| !path.contains('/') && !vault::is_note_name(path));
        if !is_bare_name || self.project.is_some() || self.path.exists() {
            return Ok(());
        }
        match self.view.names()?.resolve("", self.path.as_str()) {
            Some(existing) if existing != self.path.as_str() => Err(Error::refused(
                format!("Note '{}' not found, but {existing} has that name.", self.path),
                Hint::GiveWholePathOrCreate,
            )),
            _ => Ok(()),
        }
    }

    /// The text and summary of a note that is created with `content` and no template.
    fn new_note_rewrite(&self, path: &NotePath, content: &str, doc_type: Option<&str>) -> Rewrite {
        Rewrite {
            text: new_note(self.view, path, content, doc_type),
            summary: Summary::Created(path.clone(), Template::None),
        }
    }

    /// Creates the note from the `initial` text plus the content of `operation`. If another writer has created the note
    /// meanwhile, the content is added to that note, or a `Create` fails.
    fn create_from_template(
        &self,
        writer: &Writer,
        initial: &InitialText,
        operation: Operation,
    ) -> Result<AppliedEdit> {
        let path = &self.path;
        let (content, heading, doc_type) = match operation {
            Operation::Prepend { content, heading } | Operation::Append { content, heading } => {
                (content, heading, None)
            }
            Operation::AppendOrCreate { content, doc_type } | Operation::Create { content, doc_type } => {
                (content, None, doc_type)
            }
            // The other operations need an existing note.
            _ => return Err(missing_under_lock()),
        };
        let add_text =
            if matches!(operation, Operation::Prepend { .. }) { prepend_text } else { append_text };
        writer.rewrite(path, |old| match old {
            Some(_) if matches!(operation, Operation::Create { .. }) => Err(already_exists(path)),
            Some(old) => add_text(path, old, content, heading),
            None => {
                let (template_text, body) = initial.with_properties_of(content)?;
                let combined = add_text(path, &template_text, body, heading)?;
                Ok(Rewrite {
                    text: new_note(self.view, path, &combined.text, doc_type),
                    summary: Summary::Created(path.clone(), initial.template.clone()),
                })
            }
        })
    }

    /// Creates the note at `path`, and fails if it exists.
    fn create(
        &self,
        writer: &Writer,
        path: &NotePath,
        content: &str,
        doc_type: Option<&str>,
    ) -> Result<AppliedEdit> {
        if path.is_file() {
            return Err(already_exists(path));
        }
        writer.rewrite(path, |old| match old {
            Some(_) => Err(already_exists(path)),
            None => Ok(self.new_note_rewrite(path, content, doc_type)),
        })
    }

    /// Appends `content` to the note at `path`, or creates the note with `content` and a final line break.
    fn append_or_create(
        &self,
        writer: &Writer,
        path: &NotePath,
        content: &str,
        doc_type: Option<&str>,
    ) -> Result<AppliedEdit> {
        writer.rewrite(path, |old| match old {
            Some(old) => append_text(path, old, content, None),
            None if lines::ends_at_line_start(content) => Ok(self.new_note_rewrite(path, content, doc_type)),
            None => Ok(self.new_note_rewrite(
                path,
                &format!("{content}{}", lines::dominant_ending(content)),
                doc_type,
            )),
        })
    }

    /// Replaces the note's body, which the client must have read. The frontmatter stays, unless `content` has its own.
    fn replace_body(&self, writer: &Writer, content: &str) -> Result<AppliedEdit> {
        let path = &self.path;
        let reads = &self.call.session.reads;
        let mut body_start = 0;
        let applied = writer.rewrite(path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            body_start =
                if Frontmatter::is_at_start_of(content) { 0 } else { Frontmatter::parse(old).body_start };
            reads.check_replace(path, old, &(body_start..old.len()))?;
            let has_line_break = old.contains(['\n', '\r']);
            let ending = lines::dominant_ending(if has_line_break { old } else { content });
            let mut written = old[..body_start].to_owned();
            // The closing `---` has no line break if the old note ended there.
            if !lines::ends_at_line_start(&written) {
                written += ending;
            }
            written += &lines::with_ending(content, ending);
            let summary =
                Summary::Replaced { path: path.clone(), heading: None, dropped_subheadings: Vec::new() };
            Ok(Rewrite { text: written, summary })
        })?;
        // Having written the whole text, the client knows it as well as if it had read it.
        let written = applied.text();
        reads.record_range(path, &written, &(body_start..written.len()));
        Ok(applied)
    }

    /// Replaces the text under `heading`, which the client must have read. The summary lists the subheadings that
    /// `content` drops.
    fn replace_section(&self, writer: &Writer, heading: &str, content: &str) -> Result<AppliedEdit> {
        let sent_headings: HashSet<_> =
            Outline::parse_note(content).headings.into_iter().map(|heading| heading.text).collect();
        writer.rewrite(&self.path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            let outline = Outline::parse_note(old);
            let heading = headings::find_to_change(old, &outline, heading)?;
            self.call.session.reads.check_replace(&self.path, old, &(heading.start..heading.body.end))?;
            let mut dropped_subheadings = Vec::new();
            for subheading in &outline.headings {
                if heading.body.contains(&subheading.start) && !sent_headings.contains(&subheading.text) {
                    dropped_subheadings.push(subheading.text.clone());
                }
            }
            Ok(Rewrite {
                text: sections::replace_under(old, &outline, heading, content)?,
                summary: Summary::Replaced {
                    path: self.path.clone(),
                    heading: Some(heading.text.clone()),
                    dropped_subheadings,
                },
            })
        })
    }

    /// Deletes `heading` and everything under it.
    fn delete_section(&self, writer: &Writer, heading: &str) -> Result<AppliedEdit> {
        writer.rewrite(&self.path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            let outline = Outline::parse_note(old);
            let heading = headings::find_by_full_name(old, &outline, heading)?;
            let subheadings =
                outline.headings.iter().filter(|subheading| heading.body.contains(&subheading.start));
            Ok(Rewrite {
                text: sections::remove(old, &outline, heading),
                summary: Summary::DeletedHeading {
                    path: self.path.clone(),
                    heading: heading.text.clone(),
                    subheadings: subheadings.map(|subheading| subheading.text.clone()).collect(),
                },
            })
        })
    }

    /// Deletes the note or attachment. `linked_from` lists the notes that link to it, for the summary.
    fn delete(&self, writer: &Writer, linked_from: &[String]) -> Result<AppliedEdit> {
        let path = &self.path;
        path.check_is_not_link()?;
        path.check_is_deletable()?;
        if path.size().is_some_and(|size| size > vault::MAX_NOTE_BYTES as u64) {
            return Err(Error::refused(
                format!(
                    "Not deleted: {path} is over the limit of 10 MB for a file that can be brought back."
                ),
                "Ask the user to delete it.",
            ));
        }
        let applied = writer.apply(|| {
            let old = writer.read(path)?.ok_or_else(missing_under_lock)?;
            Ok(PlannedEdit {
                changes: vec![Change::Remove { path: path.clone(), old }],
                summary: Summary::Deleted { path: path.clone(), linked_from: linked_from.to_vec() },
            })
        })?;
        self.call.session.reads.record_move(path, None);
        Ok(applied)
    }
}

fn already_exists(path: &NotePath) -> Error {
    Error::refused(format!("{path} already exists."), Hint::ChangeExisting)
}

/// The note's text `old` with `content` added at its end or at the end of the section `heading`, and the summary.
fn append_text(path: &NotePath, old: &str, content: &str, heading: Option<&str>) -> Result<Rewrite> {
    let path = path.clone();
    let Some(heading) = heading else {
        return Ok(Rewrite {
            text: sections::append(old, content),
            summary: Summary::Appended { path, heading: None },
        });
    };
    let outline = Outline::parse_note(old);
    let heading = headings::find_to_change(old, &outline, heading)?;
    Ok(Rewrite {
        text: sections::append_under(old, &outline, heading, content)?,
        summary: Summary::Appended { path, heading: Some(heading.text.clone()) },
    })
}

/// The note's text `old` with `content` added after the frontmatter or right under `heading`, and the summary.
fn prepend_text(path: &NotePath, old: &str, content: &str, heading: Option<&str>) -> Result<Rewrite> {
    let outline = Outline::parse_note(old);
    let heading = heading.map(|heading| headings::find_to_change(old, &outline, heading)).transpose()?;
    Ok(Rewrite {
        text: sections::prepend(old, &outline, heading, content)?,
        summary: Summary::Prepended {
            path: path.clone(),
            heading: heading.map(|heading| heading.text.clone()),
        },
    })
}
