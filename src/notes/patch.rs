//! Applies find-and-replace edits and property edits to one note.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bases;
use super::content::check_content;
use super::target::{self, NoteName};
use crate::error::{Error, Hint, MissingNoteAdvice, Result};
use crate::markdown;
use crate::markdown::edit::properties;
use crate::vault::write::{check_frontmatter, check_size};
use crate::vault::{NotePath, Project, Purpose};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::{PropertyEdit, Summary};

/// A set of edits to one note, which apply together or not at all.
pub struct Patch<'a> {
    /// The text replacements, applied in order.
    pub replacements: &'a [Replacement],
    /// The YAML of properties to add or change.
    pub set_properties: Option<&'a str>,
    /// The keys of properties to remove.
    pub remove_properties: &'a [String],
}

/// A text that occurs once in the note, and the text that replaces it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub find: String,
    pub replace: String,
}

/// Applies `edits` to the note called `name`.
pub fn patch(call: &Call, name: NoteName, edits: &Patch, commit: CommitMode) -> Result<ChangeResult> {
    let project = call.project(name.project)?;
    let path = edits.check_and_locate(call, name, project.as_ref())?;
    let result = change(call, project.as_ref(), commit, |writer| {
        writer.rewrite(&path, |old| edits.apply(call, &path, old.ok_or_else(target::missing_under_lock)?))
    });
    result.map_err(|error| {
        target::complete_missing_note_error(call, error, &path, MissingNoteAdvice::GiveWholePath)
    })
}

/// A dry run of [`patch`]. Returns the note's path, and its text before and after the edits.
pub fn preview(call: &Call, name: NoteName, edits: &Patch) -> Result<(NotePath, [String; 2])> {
    let project = call.project(name.project)?;
    let path = edits.check_and_locate(call, name, project.as_ref())?;
    let note = target::read_existing(call.view()?, &path)?;
    path.check_is_editable()?;
    let old = note.editable_text(&path)?;
    let new = call.screening.screen_note(old, edits.apply(call, &path, old)?.text)?;
    check_frontmatter(old, &new)?;
    Ok((path, [old.to_owned(), new]))
}

impl Patch<'_> {
    /// Whether the patch sets or removes any property.
    pub fn edits_properties(&self) -> bool {
        self.set_properties.is_some() || !self.remove_properties.is_empty()
    }

    /// Checks that the patch's texts are acceptable content, and resolves `name` to the note's path.
    fn check_and_locate(&self, call: &Call, name: NoteName, project: Option<&Project>) -> Result<NotePath> {
        let texts = self
            .replacements
            .iter()
            .flat_map(|replacement| [replacement.find.as_str(), &replacement.replace]);
        check_content(texts.chain(self.set_properties))?;
        call.view()?.locate(name.address(project), Purpose::Note)
    }

    /// Applies the replacements and then the property edits to `old`, the text of the note at `path`.
    fn apply(&self, call: &Call, path: &NotePath, old: &str) -> Result<Rewrite> {
        let mut text = old.to_owned();
        for (index, replacement) in self.replacements.iter().enumerate() {
            call.deadline.check()?;
            text = match markdown::edit::patch::apply(&text, &replacement.find, &replacement.replace) {
                Ok(patched) => patched,
                Err(error) => {
                    // With any other hint, the error may quote the note or give its line numbers. The note is then
                    // recorded as seen by the client, but none of its lines counts as read.
                    if !matches!(error.hint, Hint::ReadBeforePatching) {
                        call.session.reads.record_passages(path.as_str(), old, &[]);
                    }
                    return Err(self.add_patch_number(error, index));
                }
            };
            check_size(path, text.len())?;
        }
        let mut properties = None;
        if self.edits_properties() {
            if bases::is_base(path) {
                return Err(bases::not_markdown_error(path));
            }
            let edited =
                properties::edit(&text, self.set_properties.unwrap_or_default(), self.remove_properties)?;
            properties = Some(if edited == text { PropertyEdit::Unchanged } else { PropertyEdit::Changed });
            text = edited;
        }
        bases::check_still_parses(call, path, old, &text)?;
        Ok(Rewrite {
            text,
            summary: Summary::Patched { path: path.clone(), patches: self.replacements.len(), properties },
        })
    }

    /// Adds the number of the failed replacement, which is at `index`, to the message of `error` if the patch has
    /// several.
    fn add_patch_number(&self, mut error: Error, index: usize) -> Error {
        if self.replacements.len() > 1 {
            error.cause +=
                &format!(" That was patch {} of {}; none was applied.", index + 1, self.replacements.len());
        }
        error
    }
}
