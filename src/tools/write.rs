//! `vault_write`: append, create, replace, move, delete and restore.

use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Reach, Rewrite, Writer, check_content};
use super::registry::Run;
use super::{Call, Outcome, counted, views};
use crate::error::{Error, Kind, Result};
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::outline::Outline;
use crate::markdown::{lines, sections};
use crate::vault::links::Graph;
use crate::vault::write::{Applied, Edit, Effect};
use crate::vault::{Address, Note, NotePath, Project, Purpose, Section};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Write {
    /// Markdown. A new note gets frontmatter; replace keeps the note's unless this brings its own.
    content: Option<String>,
    /// Must exist; create of section=context starts one.
    project: Option<String>,
    /// context, roadmap, tasks or lessons.
    section: Option<String>,
    /// In the project, or from the vault's root. Wins over `section`.
    path: Option<String>,
    /// Unset: append, creating the note if need be. move also rewrites links. restore undoes the last change or delete.
    operation: Option<Operation>,
    /// Append at the end of this heading, or replace only its body.
    heading: Option<String>,
    /// Frontmatter type of a new note, such as adr.
    doc_type: Option<String>,
    /// The new path, for move.
    to: Option<String>,
    /// The version to restore, from vault_query view=history.
    revision: Option<String>,
    /// Default true.
    commit: Option<bool>,
    /// A repeat with the same key applies once.
    idempotency_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Append,
    Create,
    Replace,
    Move,
    Delete,
    Restore,
}

/// The Python package's `vault_delete`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delete {
    project: Option<String>,
    path: Option<String>,
    commit: Option<bool>,
    idempotency_key: Option<String>,
}

impl Run for Delete {
    fn run(self, call: &Call) -> Result<impl Outcome + use<>> {
        let Self { project, path, commit, idempotency_key } = self;
        Write {
            project,
            path,
            commit,
            idempotency_key,
            operation: Some(Operation::Delete),
            ..Write::default()
        }
        .run(call)
    }
}

impl Run for Write {
    fn run(self, call: &Call) -> Result<impl Outcome + use<>> {
        call.hive.config.check_writable()?;
        let operation = self.operation.unwrap_or(Operation::Append);
        check_content(self.content.as_deref())?;
        let starts_project = operation == Operation::Create
            && self
                .path
                .as_deref()
                .map_or(self.section.as_deref().and_then(|name| Section::named(name).ok()), Section::of_file)
                == Some(Section::Context);
        let project = match &self.project {
            Some(name) if starts_project => Some(call.vault()?.project_or_new(name)?),
            name => call.project(name.as_deref())?,
        };
        let address = Address {
            project: project.as_ref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let purpose = if operation == Operation::Create { Purpose::NewNote } else { Purpose::Note };
        let target = call.target(address, purpose)?;
        let heading = self.heading.as_deref().or(target.heading.as_deref());
        self.check_arguments(operation, heading)?;
        let job = Job { call, request: &self, project: project.as_ref(), heading };
        // Found again under the lock, where no other writer can make a twin of a new name.
        let place = || call.target(address, purpose).map(|target| target.path);
        let commit = self.commit.unwrap_or(true);
        let done = match operation {
            Operation::Append => call.change(commit, Reach::OneNote, |writer| job.append(writer, &place()?)),
            Operation::Create => call.change(commit, Reach::OneNote, |writer| job.create(writer, &place()?)),
            Operation::Replace => {
                call.change(commit, Reach::OneNote, |writer| job.replace(writer, &target.path))
            }
            Operation::Delete => {
                let remark = job.linking_notes(&target.path)?;
                call.change(commit, Reach::OneNote, |writer| job.delete(writer, &target.path, &remark))
            }
            Operation::Restore => {
                let version = job.version_to_restore(&target.path);
                call.change(commit, Reach::OneNote, |writer| job.restore(writer, &target.path, version?))
            }
            // The catalog is warmed first, so that no lock is held through a cold start.
            Operation::Move => call.snapshot().map(drop).and_then(|()| {
                call.change(commit, Reach::ManyNotes, |writer| job.relocate(writer, &target.path))
            }),
        };
        let next = if matches!(operation, Operation::Append | Operation::Replace) {
            "To make it, use operation=create."
        } else {
            "vault_list shows what exists."
        };
        done.map_err(|error| {
            if error.kind == Kind::Missing && error.cause.is_empty() {
                call.not_found(&target.path, next)
            } else {
                error
            }
        })
    }
}

/// Stands for a missing note until the lock is released and near names can be looked for.
pub fn absent() -> Error {
    Error::new(Kind::Missing, "", "")
}

impl Write {
    /// An argument that the operation would ignore shows that the caller expects something else of it.
    fn check_arguments(&self, operation: Operation, heading: Option<&str>) -> Result<()> {
        use Operation::{Append, Create, Move, Replace, Restore};
        let has_text = self.content.as_deref().is_some_and(|content| !content.is_empty());
        let rules: [(_, _, &[Operation], _); 4] = [
            ("content", has_text, &[Append, Create, Replace], "append, create or replace"),
            (
                "heading",
                heading.is_some(),
                &[Append, Replace],
                "append or replace; to drop a heading's text, use vault_patch",
            ),
            ("to", self.to.is_some(), &[Move], "move"),
            ("revision", self.revision.is_some(), &[Restore], "restore"),
        ];
        if let Some((name, .., owners)) =
            rules.iter().find(|(_, given, allowed, _)| *given && !allowed.contains(&operation))
        {
            return Err(Error::refused(
                format!("`{name}` does not go with this operation, so nothing changed."),
                format!("It is for operation={owners}."),
            ));
        }
        match operation {
            Append if !has_text => Err(Error::refused(
                "There is no `content` to append.",
                "Pass it, or choose another `operation`.",
            )),
            Create | Replace if self.content.is_none() => {
                Err(Error::refused("`content` is missing.", "Pass the new text; \"\" means empty."))
            }
            Move if self.to.is_none() => Err(Error::refused("`to` is missing.", "Pass the note's new path.")),
            _ => Ok(()),
        }
    }
}

struct Job<'a> {
    call: &'a Call<'a>,
    request: &'a Write,
    project: Option<&'a Project>,
    heading: Option<&'a str>,
}

impl Job<'_> {
    fn content(&self) -> &str {
        self.request.content.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    fn created(&self, writer: &Writer, path: &NotePath, content: &str) -> Result<Rewrite> {
        let text = writer.new_note(path, content, self.request.doc_type.as_deref())?;
        Ok(Rewrite { text, action: format!("create {path}"), reply: format!("Created {path}.") })
    }

    fn create(&self, writer: &Writer, path: &NotePath) -> Result<Applied> {
        let exists = || {
            Error::refused(
                format!("{path} already exists."),
                "Append to it, patch it, or use operation=replace.",
            )
        };
        if path.is_file() {
            return Err(exists());
        }
        writer.rewrite(self.project, path, |old| {
            old.map_or_else(|| self.created(writer, path, self.content()), |_| Err(exists()))
        })
    }

    fn append(&self, writer: &Writer, path: &NotePath) -> Result<Applied> {
        let may_create =
            self.heading.is_none() && (self.request.operation.is_none() || self.request.path.is_none());
        writer.rewrite(self.project, path, |old| {
            let text = match (old, self.heading) {
                (None, _) if may_create => {
                    let ending =
                        if lines::is_ended(self.content()) { "" } else { lines::ending_of(self.content()) };
                    return self.created(writer, path, &format!("{}{ending}", self.content()));
                }
                (None, _) => return Err(absent()),
                (Some(old), None) => sections::append(old, self.content()),
                (Some(old), Some(heading)) => sections::append_under(
                    old,
                    sections::find(old, &Outline::of_note(old), heading)?,
                    self.content(),
                ),
            };
            Ok(Rewrite { text, action: format!("update {path}"), reply: format!("Updated {path} (append).") })
        })
    }

    fn replace(&self, writer: &Writer, path: &NotePath) -> Result<Applied> {
        let mut written = None;
        let applied = writer.rewrite(self.project, path, |old| {
            let old = old.ok_or_else(absent)?;
            let (range, text) = match self.heading {
                Some(heading) => {
                    let outline = Outline::of_note(old);
                    let heading = sections::find(old, &outline, heading)?;
                    (heading.start..heading.body.end, sections::replace_under(old, heading, self.content()))
                }
                None => {
                    let kept = if Frontmatter::of(self.content()).exists() {
                        ""
                    } else {
                        &old[..Frontmatter::of(old).body_start]
                    };
                    let ending =
                        lines::ending_of(if old.contains(['\n', '\r']) { old } else { self.content() });
                    (
                        kept.len()..old.len(),
                        [
                            kept,
                            if lines::is_ended(kept) { "" } else { ending },
                            &lines::with_ending(self.content(), ending),
                        ]
                        .concat(),
                    )
                }
            };
            self.call.reads.check_replace(path, old, &range)?;
            written = Some((text.clone(), range.start..(range.end + text.len()) - old.len()));
            Ok(Rewrite {
                text,
                action: format!("replace {path}"),
                reply: format!("Updated {path} (replace)."),
            })
        })?;
        // Writing the whole text makes it known; writing one heading of a note never read does not start a watch on the rest.
        if let Some((text, range)) = written.filter(|_| self.heading.is_none()) {
            self.call.reads.saw(path, &text, &range);
        }
        Ok(applied)
    }

    fn linking_notes(&self, path: &NotePath) -> Result<String> {
        let snapshot = self.call.snapshot()?;
        let mut sources: Vec<_> =
            Graph::of(&snapshot).backlinks(path.as_str()).iter().map(|(note, _)| note.path()).collect();
        sources.dedup();
        Ok(match sources.len() {
            0 => String::new(),
            count => format!(
                "\nStill linked from {}: {}",
                counted(count, "note"),
                lines::shorten(&sources.join(", "), 1500)
            ),
        })
    }

    fn delete(&self, writer: &Writer, path: &NotePath, remark: &str) -> Result<Applied> {
        let reply = format!("Deleted {path}. operation=restore brings it back.{remark}");
        let remove = |old: Option<&Note>| {
            old.map(|_| Edit {
                effect: Effect::Remove,
                message: format!("vault: delete {path}"),
                reply: reply.clone(),
            })
            .ok_or_else(absent)
        };
        writer
            .lock
            .edit(path, &writer.terms, &writer.displaced, remove)
            .inspect(|_| self.call.reads.moved(path, None))
    }

    fn version_to_restore(&self, path: &NotePath) -> Result<(String, Note)> {
        views::with_timeline(self.call, path, |timeline| {
            match &self.request.revision {
            Some(revision) => Ok((revision.clone(), timeline.at(revision)?)),
            None => timeline.before(Note::read(path)?.as_ref())?.ok_or_else(|| {
                Error::refused(format!("{path} has no earlier version to restore."), "Check its path; to undo its creation use operation=delete, or a move with operation=move.")
            }),
        }
        })
    }

    fn restore(&self, writer: &Writer, path: &NotePath, (name, note): (String, Note)) -> Result<Applied> {
        let edit = |_: Option<&Note>| {
            Ok(Edit {
                effect: Effect::Put(note.clone()),
                message: format!("vault: restore {path} to {name}"),
                reply: format!("Restored {path} to {name}."),
            })
        };
        writer.lock.edit(path, &writer.terms, &writer.displaced, edit)
    }

    fn relocate(&self, writer: &Writer, from: &NotePath) -> Result<Applied> {
        if !from.exists() {
            return Err(absent());
        }
        let to = self.call.vault()?.destination(
            from,
            self.project,
            self.request.to.as_deref().unwrap_or_default(),
        )?;
        let applied =
            writer.lock.move_note(from, &to, &*self.call.snapshot()?, &writer.terms, &writer.displaced)?;
        self.call.reads.moved(from, Some(&to));
        Ok(applied)
    }
}
