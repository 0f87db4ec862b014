//! `vault_write`: appends to a note, or creates, replaces, moves, deletes or restores it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::ToolArguments;
use crate::error::{Error, Hint, Result};
use crate::memory::briefing::handoff::hand_off;
use crate::notes::target::NoteName;
use crate::notes::write::{Operation, write};
use crate::notes::{moving, revert};
use crate::reply::Outcome;
use crate::vault::Section;
use crate::workspace::Call;
use crate::workspace::change::CommitMode;

/// The arguments of `vault_write`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// Markdown. A new note gets frontmatter; replace keeps the note's unless this brings its own.
    content: Option<String>,
    /// Must exist; create of section=context starts one.
    project: Option<String>,
    /// context, roadmap, tasks, lessons or handoff: where the work stands and what is next, for the next
    /// session. It replaces your own earlier handoff.
    section: Option<String>,
    /// In the project, or from the vault's root; daily:today (or yesterday, a date) is the daily note, in any tool.
    /// Wins over `section`.
    path: Option<String>,
    /// Unset: append, creating the note if need be. move takes attachments too, and rewrites links. restore undoes
    /// your last edit or delete of the note, keeping others' later edits. revert does so for a whole session or commit.
    operation: Option<Verb>,
    /// Append, prepend, replace or delete only under this heading.
    heading: Option<String>,
    /// Frontmatter type of a new note, such as adr.
    doc_type: Option<String>,
    /// A note that create starts from; {{title}}, {{date}} and {{time}} are filled in.
    template: Option<String>,
    /// The new path, for move.
    to: Option<String>,
    /// From vault_query view=history: a whole version to restore instead, or the session or commit to revert.
    revision: Option<String>,
    /// Only show what move or revert would do.
    dry_run: bool,
    /// Default true.
    commit: Option<bool>,
    /// A repeat with the same key applies once.
    idempotency_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Append,
    Prepend,
    Create,
    Replace,
    Move,
    Delete,
    Restore,
    Revert,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_write";

    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        self.refuse_unused()?;
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let commit = CommitMode::from_argument(self.commit);
        if self.is_handoff() && self.operation()?.is_some() {
            let content = self.content.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
            return hand_off(call, name.project, content, commit).map(Outcome::Changed);
        }
        if self.verb() == Verb::Move {
            return match &self.to {
                Some(to) if self.dry_run => moving::preview(call, name, to).map(Outcome::MovePreview),
                Some(to) => moving::move_to(call, name, to, commit).map(Outcome::Changed),
                None => Err(Error::refused("`to` is missing.", "Pass the note's new path.")),
            };
        }
        match (self.operation()?, &self.revision) {
            (Some(operation), _) => {
                write(call, name, operation, self.template.as_deref(), commit).map(Outcome::Changed)
            }
            (None, Some(id)) if self.dry_run => revert::preview(call, id).map(Outcome::RevertPreview),
            (None, Some(id)) => revert::revert(call, id, commit).map(Outcome::Changed),
            (None, None) => Err(Error::refused("`revision` is missing.", Hint::ChooseSession(Vec::new()))),
        }
    }
}

impl Arguments {
    /// The call that reverts the session or the commit called `id`.
    pub fn revert(id: String, dry_run: bool) -> Self {
        Self { operation: Some(Verb::Revert), revision: Some(id), dry_run, ..Self::default() }
    }

    /// The call that starts `project` with this text as its context.
    pub fn create_project(project: &str, content: String) -> Self {
        Self {
            operation: Some(Verb::Create),
            project: Some(project.to_owned()),
            section: Some(Section::Context.name().to_owned()),
            content: Some(content),
            ..Self::default()
        }
    }

    fn verb(&self) -> Verb {
        self.operation.unwrap_or(if self.template.is_some() && !self.has_text() {
            Verb::Create
        } else {
            Verb::Append
        })
    }

    /// Text for that section is a hand-off, whichever way it is written. Anything else edits its note as any other.
    fn is_handoff(&self) -> bool {
        matches!(self.verb(), Verb::Append | Verb::Create | Verb::Replace)
            && self.path.is_none()
            && self.heading.is_none()
            && self.section.as_deref().is_some_and(|name| Section::named(name).ok() == Some(Section::Handoff))
    }

    fn has_text(&self) -> bool {
        self.content.as_deref().is_some_and(|content| !content.is_empty())
    }

    /// An argument that the operation would ignore shows that the caller expects something else of it.
    fn refuse_unused(&self) -> Result<()> {
        let verb = self.verb();
        let (name, owners) = if self.has_text()
            && !matches!(verb, Verb::Append | Verb::Prepend | Verb::Create | Verb::Replace)
        {
            ("content", "append, prepend, create or replace")
        } else if self.heading.is_some()
            && !matches!(verb, Verb::Append | Verb::Prepend | Verb::Replace | Verb::Delete)
        {
            ("heading", "append, prepend, replace or delete")
        } else if self.template.is_some() && verb != Verb::Create && self.operation.is_some() {
            ("template", "create")
        } else if self.to.is_some() && verb != Verb::Move {
            ("to", "move")
        } else if self.revision.is_some() && !matches!(verb, Verb::Restore | Verb::Revert) {
            ("revision", "restore or revert")
        } else if self.dry_run && !matches!(verb, Verb::Move | Verb::Revert) {
            ("dry_run", "move or revert")
        } else if verb == Verb::Revert && (self.path.is_some() || self.section.is_some()) {
            (if self.path.is_some() { "path" } else { "section" }, "restore; revert covers every note")
        } else {
            return Ok(());
        };
        Err(Error::refused(
            format!("`{name}` does not go with this operation, so nothing changed."),
            format!("It is for operation={owners}."),
        ))
    }

    /// What is to be done to the one note. `None` for a move or a revert, which can change many.
    fn operation(&self) -> Result<Option<Operation<'_>>> {
        let content = self.content.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
        let (heading, doc_type) = (self.heading.as_deref(), self.doc_type.as_deref());
        // A path that an explicit append does not find is more likely mistyped than new.
        let may_create = heading.is_none() && (self.operation.is_none() || self.path.is_none());
        let operation = match self.verb() {
            Verb::Append if !self.has_text() => Err(Error::refused(
                "There is no `content` to append.",
                "Pass it, or choose another `operation`.",
            )),
            Verb::Prepend if !self.has_text() => {
                Err(Error::refused("There is no `content` to prepend.", "Pass it."))
            }
            Verb::Prepend => Ok(Operation::Prepend { content, heading }),
            Verb::Create
                if self.template.is_some()
                    || self.path.as_deref().is_some_and(|path| path.starts_with("daily:")) =>
            {
                Ok(Operation::Create { content, doc_type })
            }
            Verb::Create | Verb::Replace if self.content.is_none() => {
                Err(Error::refused("`content` is missing.", "Pass the new text; \"\" means empty."))
            }
            Verb::Append if may_create => Ok(Operation::AppendOrCreate { content, doc_type }),
            Verb::Append => Ok(Operation::Append { content, heading }),
            Verb::Create => Ok(Operation::Create { content, doc_type }),
            Verb::Replace => Ok(Operation::Replace { content, heading }),
            Verb::Delete => Ok(Operation::Delete { heading }),
            Verb::Restore => Ok(Operation::Restore { revision: self.revision.as_deref() }),
            Verb::Move | Verb::Revert => return Ok(None),
        };
        operation.map(Some)
    }
}
