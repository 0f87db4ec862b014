//! Appends to a note, or creates, replaces, deletes or restores it.

use std::collections::HashSet;

use super::content::{check_content, new_note};
use super::restore;
use super::target::{self, NoteName, missing_under_lock};
use super::templates::{self, InitialText};
use crate::error::{Error, Hint, MissingNoteAdvice, Result};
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

/// What to do to a note.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    /// Adds text at its end, or at the end of a heading.
    Append { content: &'a str, heading: Option<&'a str> },
    /// Adds text under its frontmatter, or right under a heading.
    Prepend { content: &'a str, heading: Option<&'a str> },
    /// Adds text at its end, or makes it with this frontmatter type if it is missing.
    AppendOrCreate { content: &'a str, doc_type: Option<&'a str> },
    /// Makes it. Making a context starts its project.
    Create { content: &'a str, doc_type: Option<&'a str> },
    /// Replaces its body, or a heading's.
    Replace { content: &'a str, heading: Option<&'a str> },

    /// Deletes it, or only one heading with all under that.
    Delete { heading: Option<&'a str> },
    /// Brings back a whole version, or without one undoes the client's last change.
    Restore { revision: Option<&'a str> },
}

/// Does `operation` to the note called `name`. If that makes it, it starts from `template`.
pub fn write(
    call: &Call,
    name: NoteName,
    operation: Operation,
    template: Option<&str>,
    commit: CommitMode,
) -> Result<ChangeResult> {
    use Operation::{Append, AppendOrCreate, Create, Prepend, Replace};
    if let Append { content, .. }
    | Prepend { content, .. }
    | AppendOrCreate { content, .. }
    | Create { content, .. }
    | Replace { content, .. } = operation
    {
        check_content([content])?;
    }
    let view = call.view()?;
    let (project, purpose) = match (operation, name.project) {
        (Create { .. }, Some(project)) if is_context(name) => {
            (Some(view.project_or_new(project)?), Purpose::NewNote)
        }
        (Create { .. }, project) => (call.project(project)?, Purpose::NewNote),
        (_, project) => (call.project(project)?, Purpose::Note),
    };
    let project = project.as_ref();
    let job = Job { call, view, name, project, path: view.locate(name.address(project), purpose)?, commit };
    let otherwise = match operation {
        Append { .. } | Prepend { .. } | AppendOrCreate { .. } | Replace { .. } => MissingNoteAdvice::Create,
        _ => MissingNoteAdvice::List,
    };
    let daily = name.path.map(|path| view.daily_note(path)).transpose()?.flatten();
    let may_create =
        matches!(operation, Append { .. } | Prepend { .. } | AppendOrCreate { .. } | Create { .. });
    if may_create
        && !job.path.exists()
        && let Some(start) = templates::start(view, &job.path, template, daily.as_ref())?
    {
        return change(call, project, commit, |writer| job.start_from(writer, &start, operation));
    }
    job.run(operation, purpose).map_err(|error| target::name_missing_note(call, error, &job.path, otherwise))
}

fn is_context(name: NoteName) -> bool {
    let section = match name.path {
        Some(path) => Section::of_file(path),
        None => name.section.and_then(|section| Section::named(section).ok()),
    };
    section == Some(Section::Context)
}

/// One write, with its note found.
struct Job<'a> {
    call: &'a Call<'a>,
    view: &'a View<'a>,
    name: NoteName<'a>,
    project: Option<&'a Project>,
    path: NotePath,
    commit: CommitMode,
}

impl Job<'_> {
    fn run(&self, operation: Operation, purpose: Purpose) -> Result<ChangeResult> {
        let Self { call, project, commit, .. } = *self;
        // Where a note may be made, its place is found again under the lock, so that no other writer makes its twin.
        let place_now = || self.view.locate(self.name.address(project), purpose);
        match operation {
            Operation::Append { content, heading } => {
                self.check_is_no_namesake()?;
                change(call, project, commit, |writer| {
                    let path = place_now()?;
                    writer.rewrite(&path, |old| {
                        appended(&path, old.ok_or_else(missing_under_lock)?, content, heading)
                    })
                })
            }
            Operation::Prepend { content, heading } => {
                self.check_is_no_namesake()?;
                change(call, project, commit, |writer| {
                    writer.rewrite(&self.path, |old| {
                        prepended(&self.path, old.ok_or_else(missing_under_lock)?, content, heading)
                    })
                })
            }
            Operation::AppendOrCreate { content, doc_type } => {
                self.check_is_no_namesake()?;
                change(call, project, commit, |writer| {
                    self.append_or_create(writer, &place_now()?, content, doc_type)
                })
            }
            Operation::Create { content, doc_type } => {
                change(call, project, commit, |writer| self.create(writer, &place_now()?, content, doc_type))
            }
            Operation::Replace { content, heading } => {
                target::check_is_meant(call, self.name, project, &self.path)?;
                change(call, project, commit, |writer| match heading {
                    Some(heading) => self.replace_under(writer, heading, content),
                    None => self.replace_body(writer, content),
                })
            }
            Operation::Delete { heading: Some(heading) } => {
                target::check_is_meant(call, self.name, project, &self.path)?;
                change(call, project, commit, |writer| self.delete_part(writer, heading))
            }
            Operation::Delete { heading: None } => {
                target::check_is_meant(call, self.name, project, &self.path)?;
                let linked_from = self.view.linking_notes(self.path.as_str())?;
                change(call, project, commit, |writer| self.delete(writer, &linked_from))
            }

            Operation::Restore { revision } => {
                let path = target::or_deleted(self.view, self.path.clone(), self.name.address(project))?;
                // An error waits until the key has been checked, since a repeat may find nothing left to restore.
                let plan = restore::plan(call, &path, revision);
                change(call, project, commit, |writer| restore::carry_out(writer, &path, &plan?))
            }
        }
    }

    /// Reads take a bare name, so models write with one too. A new note at the root would take over
    /// its namesake's links.
    fn check_is_no_namesake(&self) -> Result<()> {
        let is_bare_name =
            self.name.path.is_some_and(|typed| !typed.contains('/') && !vault::is_note_name(typed));
        if !is_bare_name || self.project.is_some() || self.path.exists() {
            return Ok(());
        }
        match self.view.names()?.resolve("", self.path.as_str()) {
            Some(other) if other != self.path.as_str() => Err(Error::refused(
                format!("Note '{}' not found, but {other} has that name.", self.path),
                Hint::NameNamesake,
            )),
            _ => Ok(()),
        }
    }

    fn created(&self, path: &NotePath, content: &str, doc_type: Option<&str>) -> Rewrite {
        Rewrite {
            text: new_note(self.view, path, content, doc_type),
            summary: Summary::Created(path.clone(), Template::None),
        }
    }

    /// Makes the note from `start`, and adds the text of `operation` to that. Another writer may have made it just now.
    fn start_from(&self, writer: &Writer, start: &InitialText, operation: Operation) -> Result<AppliedEdit> {
        let path = &self.path;
        let (content, heading, doc_type) = match operation {
            Operation::Prepend { content, heading } | Operation::Append { content, heading } => {
                (content, heading, None)
            }
            Operation::AppendOrCreate { content, doc_type } | Operation::Create { content, doc_type } => {
                (content, None, doc_type)
            }
            _ => return Err(missing_under_lock()),
        };
        let add = if matches!(operation, Operation::Prepend { .. }) { prepended } else { appended };
        writer.rewrite(path, |old| match old {
            Some(_) if matches!(operation, Operation::Create { .. }) => Err(already_exists(path)),
            Some(old) => add(path, old, content, heading),
            None => {
                let (start_text, content) = start.with_properties_of(content)?;
                let text =
                    new_note(self.view, path, &add(path, &start_text, content, heading)?.text, doc_type);
                Ok(Rewrite { text, summary: Summary::Created(path.clone(), start.template.clone()) })
            }
        })
    }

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
            None => Ok(self.created(path, content, doc_type)),
        })
    }

    fn append_or_create(
        &self,
        writer: &Writer,
        path: &NotePath,
        content: &str,
        doc_type: Option<&str>,
    ) -> Result<AppliedEdit> {
        writer.rewrite(path, |old| match old {
            Some(old) => appended(path, old, content, None),
            None if lines::is_ended(content) => Ok(self.created(path, content, doc_type)),
            None => Ok(self.created(path, &format!("{content}{}", lines::ending_of(content)), doc_type)),
        })
    }

    /// The note's frontmatter stays, unless `content` brings its own.
    fn replace_body(&self, writer: &Writer, content: &str) -> Result<AppliedEdit> {
        let (path, reads) = (&self.path, &self.call.session.reads);
        let mut body_start = 0;
        let landed = writer.rewrite(path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            body_start =
                if Frontmatter::is_brought_by(content) { 0 } else { Frontmatter::of(old).body_start };
            reads.check_replace(path, old, &(body_start..old.len()))?;
            let ending = lines::ending_of(if old.contains(['\n', '\r']) { old } else { content });
            let mut written = old[..body_start].to_owned();
            if !lines::is_ended(&written) {
                written += ending;
            }
            written += &lines::with_ending(content, ending);
            let summary =
                Summary::Replaced { path: path.clone(), heading: None, dropped_subheadings: Vec::new() };
            Ok(Rewrite { text: written, summary })
        })?;
        // Having written the whole text, the client knows it as well as if it had read it.
        let written = landed.text();
        reads.saw(path, &written, &(body_start..written.len()));
        Ok(landed)
    }

    fn replace_under(&self, writer: &Writer, heading: &str, content: &str) -> Result<AppliedEdit> {
        let sent_headings: HashSet<_> =
            Outline::of_note(content).headings.into_iter().map(|heading| heading.text).collect();
        writer.rewrite(&self.path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            let outline = Outline::of_note(old);
            let heading = headings::find_to_change(old, &outline, heading)?;
            self.call.session.reads.check_replace(&self.path, old, &(heading.start..heading.body.end))?;
            let mut dropped_subheadings = Vec::new();
            for inner in &outline.headings {
                if heading.body.contains(&inner.start) && !sent_headings.contains(&inner.text) {
                    dropped_subheadings.push(inner.text.clone());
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

    fn delete_part(&self, writer: &Writer, heading: &str) -> Result<AppliedEdit> {
        writer.rewrite(&self.path, |old| {
            let old = old.ok_or_else(missing_under_lock)?;
            let outline = Outline::of_note(old);
            let heading = headings::find_whole(old, &outline, heading)?;
            let inner = outline.headings.iter().filter(|inner| heading.body.contains(&inner.start));
            Ok(Rewrite {
                text: sections::remove(old, &outline, heading),
                summary: Summary::DeletedPart {
                    path: self.path.clone(),
                    heading: heading.text.clone(),
                    subheadings: inner.map(|inner| inner.text.clone()).collect(),
                },
            })
        })
    }

    fn delete(&self, writer: &Writer, linked_from: &[String]) -> Result<AppliedEdit> {
        let path = &self.path;
        path.check_is_not_link()?;
        let landed = writer.apply(|| {
            let old = writer.read(path)?.ok_or_else(missing_under_lock)?;
            Ok(PlannedEdit {
                changes: vec![Change::Remove { path: path.clone(), old }],
                summary: Summary::Deleted { path: path.clone(), linked_from: linked_from.to_vec() },
            })
        })?;
        self.call.session.reads.moved(path, None);
        Ok(landed)
    }
}

fn already_exists(path: &NotePath) -> Error {
    Error::refused(format!("{path} already exists."), Hint::ChangeExisting)
}

fn appended(path: &NotePath, old: &str, content: &str, heading: Option<&str>) -> Result<Rewrite> {
    let path = path.clone();
    let Some(heading) = heading else {
        return Ok(Rewrite {
            text: sections::append(old, content),
            summary: Summary::Appended { path, heading: None },
        });
    };
    let outline = Outline::of_note(old);
    let heading = headings::find_to_change(old, &outline, heading)?;
    Ok(Rewrite {
        text: sections::append_under(old, &outline, heading, content)?,
        summary: Summary::Appended { path, heading: Some(heading.text.clone()) },
    })
}

fn prepended(path: &NotePath, old: &str, content: &str, heading: Option<&str>) -> Result<Rewrite> {
    let outline = Outline::of_note(old);
    let heading = heading.map(|heading| headings::find_to_change(old, &outline, heading)).transpose()?;
    Ok(Rewrite {
        text: sections::prepend(old, &outline, heading, content)?,
        summary: Summary::Prepended {
            path: path.clone(),
            heading: heading.map(|heading| heading.text.clone()),
        },
    })
}
