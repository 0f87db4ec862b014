//! `vault_write`: append, create, replace, move, delete and restore.

use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Reach, Rewrite, Writer, check_content};
use super::registry::Run;
use super::target::absent;
use super::{Call, Outcome, counted, views};
use crate::error::{Error, Kind, Result};
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::outline::Outline;
use crate::markdown::{lines, sections};
use crate::vault::links::{Graph, Names};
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
    /// Unset: append, creating the note if need be. move also rewrites links. restore brings back the text before the last edit or delete.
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
        // Asked again under the lock where a note may be made, so that no other writer makes its twin.
        let place = || call.vault()?.locate(address, purpose);
        let (path, heading) = (place()?, self.heading.as_deref());
        self.check_arguments(operation, heading)?;
        let job = Job { call, request: &self, project: project.as_ref(), heading };
        let commit = self.commit.unwrap_or(true);
        let done = match operation {
            Operation::Append => job
                .check_is_no_namesake(&path)
                .and_then(|()| call.change(commit, Reach::OneNote, |writer| job.append(writer, &place()?))),
            Operation::Create => call.change(commit, Reach::OneNote, |writer| job.create(writer, &place()?)),
            Operation::Replace => call.change(commit, Reach::OneNote, |writer| job.replace(writer, &path)),
            Operation::Delete => {
                let remark = job.linking_notes(&path)?;
                call.change(commit, Reach::OneNote, |writer| job.delete(writer, &path, &remark))
            }
            Operation::Restore => {
                let path = call.or_deleted(path.clone(), address)?;
                let current = Note::read(&path)?;
                let version = job.version_to_restore(&path, current.as_ref());
                call.change(commit, Reach::OneNote, |writer| {
                    job.restore(writer, &path, current.as_ref(), version?)
                })
            }
            // The catalog is warmed first, so that no lock is held through a cold start.
            Operation::Move => call
                .snapshot()
                .map(drop)
                .and_then(|()| call.change(commit, Reach::ManyNotes, |writer| job.relocate(writer, &path))),
        };
        let next = if matches!(operation, Operation::Append | Operation::Replace) {
            "To make it, use operation=create."
        } else {
            "vault_list shows what exists."
        };
        done.map_err(|error| call.explain(error, &path, next))
    }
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

    /// Reads take a bare name, so models write with one too. A new note at the root would take over its namesake's links.
    fn check_is_no_namesake(&self, path: &NotePath) -> Result<()> {
        let is_bare = self.project.is_none()
            && self
                .request
                .path
                .as_deref()
                .is_some_and(|typed| !typed.contains('/') && !crate::vault::is_note_name(typed));
        if !is_bare || path.exists() {
            return Ok(());
        }
        let snapshot = self.call.snapshot()?;
        match Names::of(snapshot.paths()).resolve("", path.as_str()).filter(|other| *other != path.as_str()) {
            Some(other) => Err(Error::refused(
                format!("Note '{path}' not found, but {other} has that name."),
                "Pass its whole path, or use operation=create for a second one.",
            )),
            None => Ok(()),
        }
    }

    fn append(&self, writer: &Writer, path: &NotePath) -> Result<Applied> {
        let may_create =
            self.heading.is_none() && (self.request.operation.is_none() || self.request.path.is_none());
        writer.rewrite(self.project, path, |old| {
            let (text, place) = match (old, self.heading) {
                (None, _) if may_create => {
                    let ending =
                        if lines::is_ended(self.content()) { "" } else { lines::ending_of(self.content()) };
                    return self.created(writer, path, &format!("{}{ending}", self.content()));
                }
                (None, _) => return Err(absent()),
                (Some(old), None) => (sections::append(old, self.content()), String::new()),
                (Some(old), Some(heading)) => {
                    let outline = Outline::of_note(old);
                    let heading = sections::find(old, &outline, heading)?;
                    (
                        sections::append_under(old, heading, self.content())?,
                        format!(" under '{}'", lines::shorten(&heading.text, 100)),
                    )
                }
            };
            Ok(Rewrite {
                text,
                action: format!("update {path}"),
                reply: format!("Updated {path} (append{place})."),
            })
        })
    }

    fn replace(&self, writer: &Writer, path: &NotePath) -> Result<Applied> {
        let mut written = None;
        let applied = writer.rewrite(self.project, path, |old| {
            let old = old.ok_or_else(absent)?;
            let (text, place) = match self.heading {
                Some(heading) => self.replace_under(path, old, heading)?,
                None => {
                    let kept = if Frontmatter::is_brought_by(self.content()) {
                        ""
                    } else {
                        &old[..Frontmatter::of(old).body_start]
                    };
                    self.call.reads.check_replace(path, old, &(kept.len()..old.len()))?;
                    let ending =
                        lines::ending_of(if old.contains(['\n', '\r']) { old } else { self.content() });
                    let text = [
                        kept,
                        if lines::is_ended(kept) { "" } else { ending },
                        &lines::with_ending(self.content(), ending),
                    ]
                    .concat();
                    written = Some((kept.len()..text.len(), text.clone()));
                    (text, String::new())
                }
            };
            Ok(Rewrite {
                text,
                action: format!("replace {path}"),
                reply: format!("Updated {path} (replace{place})."),
            })
        })?;
        // Having written the whole text, the client knows it as well as if it had read it.
        written.iter().for_each(|(range, text)| self.call.reads.saw(path, text, range));
        Ok(applied)
    }

    /// The new text, and words on what was replaced: a heading may be matched loosely, and its body holds its subheadings.
    fn replace_under(&self, path: &NotePath, old: &str, heading: &str) -> Result<(String, String)> {
        let outline = Outline::of_note(old);
        let heading = sections::find(old, &outline, heading)?;
        self.call.reads.check_replace(path, old, &(heading.start..heading.body.end))?;
        let inside = outline
            .headings
            .iter()
            .filter(|inner| heading.body.contains(&inner.start) && !self.content().contains(&inner.text));
        let dropped: Vec<_> = inside.map(|inner| inner.text.as_str()).collect();
        let dropped = if dropped.is_empty() {
            String::new()
        } else {
            format!(", dropping its subheadings {}", lines::shorten(&dropped.join(", "), 300))
        };
        Ok((
            sections::replace_under(old, heading, self.content())?,
            format!(" under '{}'{dropped}", lines::shorten(&heading.text, 100)),
        ))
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
        path.check_is_not_link()?;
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

    fn version_to_restore(&self, path: &NotePath, current: Option<&Note>) -> Result<(String, Note)> {
        views::with_timeline(self.call, path, |timeline| {
            match &self.request.revision {
            Some(revision) => Ok((revision.clone(), timeline.at(revision)?)),
            None => timeline.before(current)?.ok_or_else(|| {
                Error::refused(format!("{path} has no earlier version to restore."), "Check its path; to undo its creation use operation=delete, or a move with operation=move.")
            }),
        }
        })
    }

    /// The version was chosen outside the lock, while the note was `chosen_at`.
    fn restore(
        &self,
        writer: &Writer,
        path: &NotePath,
        chosen_at: Option<&Note>,
        (name, note): (String, Note),
    ) -> Result<Applied> {
        let edit = |current: Option<&Note>| {
            if self.request.revision.is_none() && current != chosen_at {
                return Err(Error::new(
                    Kind::Busy,
                    format!("{path} changed just now, so its last change is another one."),
                    "Check view=history, and pass `revision`.",
                ));
            }
            Ok(Edit {
                effect: Effect::PutBack(note.clone()),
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
