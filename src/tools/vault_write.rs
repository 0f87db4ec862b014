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
use crate::vault::{Section, split_periodic_name};
use crate::workspace::Call;
use crate::workspace::change::CommitMode;

/// The arguments of `vault_write`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// Markdown, or a .base's YAML. A new note gets frontmatter; replace keeps the note's unless this brings its own.
    content: Option<String>,
    /// Must exist; create of section=context starts one.
    project: Option<String>,
    /// context, roadmap, tasks, lessons or handoff: where the work stands and what is next, for the next
    /// session. It replaces your own earlier handoff.
    section: Option<String>,
    /// In the project, or from the vault's root; daily:today (or yesterday, a date) or weekly:this, in any tool.
    /// Wins over `section`.
    path: Option<String>,
    /// Unset: append, creating the note if need be. move and delete take attachments too; move rewrites links. restore undoes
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

    /// Runs a hand-off, a move, a revert, or an operation on one note.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        self.check_no_unused_arguments()?;
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let commit = CommitMode::from_argument(self.commit);
        // A hand-off does not use `operation`, but relies on this check that its content is there.
        if let Some(operation) = self.note_operation()? {
            if self.is_handoff() {
                return hand_off(call, name.project, self.content_without_bom(), commit)
                    .map(Outcome::Changed);
            }
            return write(call, name, operation, self.template.as_deref(), commit).map(Outcome::Changed);
        }
        if self.verb() == Verb::Move {
            return match &self.to {
                Some(to) if self.dry_run => moving::preview(call, name, to).map(Outcome::MovePreview),
                Some(to) => moving::move_to(call, name, to, commit).map(Outcome::Changed),
                None => Err(Error::refused("`to` is missing.", "Pass the note's new path.")),
            };
        }
        // The only verb left is revert.
        match &self.revision {
            Some(id) if self.dry_run => revert::preview(call, id).map(Outcome::RevertPreview),
            Some(id) => revert::revert(call, id, commit).map(Outcome::Changed),
            None => Err(Error::refused("`revision` is missing.", Hint::ChooseSession(Vec::new()))),
        }
    }
}

impl Arguments {
    /// The arguments that revert the session or the commit `id`.
    pub fn revert(id: String, dry_run: bool) -> Self {
        Self { operation: Some(Verb::Revert), revision: Some(id), dry_run, ..Self::default() }
    }

    /// The arguments that restore the note at `path`, to `revision` if one is given.
    pub fn restore(path: String, revision: Option<String>) -> Self {
        Self { operation: Some(Verb::Restore), path: Some(path), revision, ..Self::default() }
    }

    /// The arguments that create `project` with `content` as its context note.
    pub fn create_project(project: &str, content: String) -> Self {
        Self {
            operation: Some(Verb::Create),
            project: Some(project.to_owned()),
            section: Some(Section::Context.name().to_owned()),
            content: Some(content),
            ..Self::default()
        }
    }

    /// The requested operation. The default is to append, or to create if there is a template and no content.
    fn verb(&self) -> Verb {
        match self.operation {
            Some(verb) => verb,
            None if self.template.is_some() && !self.has_text() => Verb::Create,
            None => Verb::Append,
        }
    }

    /// The content without a leading byte order mark; empty if there is none.
    fn content_without_bom(&self) -> &str {
        self.content.as_deref().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    /// Whether the call writes a hand-off: it appends to, creates or replaces the `handoff` section as a whole. Other
    /// operations edit that section's note like any other.
    fn is_handoff(&self) -> bool {
        matches!(self.verb(), Verb::Append | Verb::Create | Verb::Replace)
            && self.path.is_none()
            && self.heading.is_none()
            && self.section.as_deref().is_some_and(|name| Section::parse(name).ok() == Some(Section::Handoff))
    }

    fn has_text(&self) -> bool {
        self.content.as_deref().is_some_and(|content| !content.is_empty())
    }

    /// Refuses an argument that the operation would ignore, since the caller evidently expects another operation.
    fn check_no_unused_arguments(&self) -> Result<()> {
        let verb = self.verb();
        let (name, valid_operations) = if self.has_text()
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
            format!("It is for operation={valid_operations}."),
        ))
    }

    /// The operation on a single note, or `None` for a move or a revert, which can change many. Fails if the operation
    /// needs content and has none.
    fn note_operation(&self) -> Result<Option<Operation<'_>>> {
        let content = self.content_without_bom();
        let heading = self.heading.as_deref();
        let doc_type = self.doc_type.as_deref();
        // An append may create its note, except under a heading or with both `operation=append` and a `path`. In that
        // last case a missing note more likely means a mistyped path.
        let may_create = heading.is_none() && (self.operation.is_none() || self.path.is_none());
        let is_periodic_note = self.path.as_deref().and_then(split_periodic_name).is_some();
        let operation = match self.verb() {
            Verb::Append if !self.has_text() => {
                return Err(Error::refused(
                    "There is no `content` to append.",
                    "Pass it, or choose another `operation`.",
                ));
            }
            Verb::Prepend if !self.has_text() => {
                return Err(Error::refused("There is no `content` to prepend.", "Pass it."));
            }
            // A note that starts from a template needs no content, and a daily or weekly note may have a template configured.
            Verb::Create if self.template.is_some() || is_periodic_note => {
                Operation::Create { content, doc_type }
            }
            Verb::Create | Verb::Replace if self.content.is_none() => {
                return Err(Error::refused("`content` is missing.", "Pass the new text; \"\" means empty."));
            }
            Verb::Append if may_create => Operation::AppendOrCreate { content, doc_type },
            Verb::Append => Operation::Append { content, heading },
            Verb::Prepend => Operation::Prepend { content, heading },
            Verb::Create => Operation::Create { content, doc_type },
            Verb::Replace => Operation::Replace { content, heading },
            Verb::Delete => Operation::Delete { heading },
            Verb::Restore => Operation::Restore { revision: self.revision.as_deref() },
            Verb::Move | Verb::Revert => return Ok(None),
        };
        Ok(Some(operation))
    }
}
