//! `vault_write`: checks the arguments, finds the note, and runs the operation that was asked for.

use schemars::JsonSchema;
use serde::Deserialize;

use super::change::Reach;
use super::operations::Job;
use super::tool::RunInProse;
use super::{Call, Prose, restore};
use crate::error::{Error, IfNotMeant, Result};
use crate::notes::content::check_content;
use crate::notes::target;
use crate::vault::{Address, Purpose, Section};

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
    /// Unset: append, creating the note if need be. move also rewrites links. restore undoes
    /// your last edit or delete of the note, keeping others' later edits.
    operation: Option<Operation>,
    /// Append at the end of this heading, or replace only its body.
    heading: Option<String>,
    /// Frontmatter type of a new note, such as adr.
    doc_type: Option<String>,
    /// The new path, for move.
    to: Option<String>,
    /// Restore this whole version instead, from vault_query view=history.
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

impl RunInProse for Delete {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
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

impl RunInProse for Write {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        call.workspace.config.check_writable()?;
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
        let job = Job {
            call,
            project: project.as_ref(),
            heading,
            content: self.content.as_deref().unwrap_or_default().trim_start_matches('\u{feff}'),
            doc_type: self.doc_type.as_deref(),
        };
        if matches!(operation, Operation::Replace | Operation::Delete | Operation::Move) && !call.is_repeat()
        {
            job.check_is_meant(&path, self.path.as_deref())?;
        }
        let commit = self.commit.unwrap_or(true);
        let done = match operation {
            Operation::Append => {
                let may_create = heading.is_none() && (self.operation.is_none() || self.path.is_none());
                job.check_is_no_namesake(&path, self.path.as_deref())?;
                call.change(commit, Reach::OneNote, |writer| job.append(writer, &place()?, may_create))
            }
            Operation::Create => call.change(commit, Reach::OneNote, |writer| job.create(writer, &place()?)),
            Operation::Replace => call.change(commit, Reach::OneNote, |writer| job.replace(writer, &path)),
            Operation::Delete => {
                let remark = job.linking_notes(&path)?;
                call.change(commit, Reach::OneNote, |writer| job.delete(writer, &path, &remark))
            }
            Operation::Restore => {
                let path = target::or_deleted(call.view()?, path.clone(), address)?;
                // An error waits until the key has been checked, since a repeat may find nothing left to restore.
                let plan = restore::plan(call, &path, self.revision.as_deref());
                call.change(commit, Reach::OneNote, |writer| {
                    restore::carry_out(writer, project.as_ref(), &path, &plan?)
                })
            }
            Operation::Move => {
                // The catalog is warmed first, so that no lock is held through a cold start.
                call.snapshot()?;
                let to = self.to.as_deref().unwrap_or_default();
                call.change(commit, Reach::ManyNotes, |writer| job.relocate(writer, &path, to))
            }
        };
        let next = if matches!(operation, Operation::Append | Operation::Replace) {
            IfNotMeant::Create
        } else {
            IfNotMeant::List
        };
        let view = call.view()?;
        done.map_err(|error| target::name_missing_note(view, error, &path, next))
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
