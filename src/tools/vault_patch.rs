//! `vault_patch`: find and replace, properties and tags.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::ToolArguments;
use crate::error::{Error, Result};
use crate::notes::bulk_edit;
use crate::notes::patch::{Patch, Replacement, patch, preview};
use crate::notes::target::NoteName;
use crate::reply::Outcome;
use crate::vault::write::BulkEdit;
use crate::workspace::Call;
use crate::workspace::change::CommitMode;

const MAX_PATCHES: usize = 100;

/// The arguments of `vault_patch`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    project: Option<String>,
    /// context, roadmap, tasks, handoff or lessons.
    section: Option<String>,
    /// In the project, or from the vault's root. Wins over `section`.
    path: Option<String>,
    /// Text that stands once in the note; differences in whitespace are forgiven.
    find: Option<String>,
    /// Literal text; "" deletes.
    replace: Option<String>,
    /// Several edits, applied in order.
    patches: Vec<Replacement>,
    /// Replace every exact match, in all notes under `path` (note, folder or glob), else `project`, else the vault.
    replace_all: bool,
    /// "old -> new", with its children, in the same notes.
    rename_tag: Option<String>,
    /// YAML, such as "status: done". Other properties stay as they are.
    set_properties: Option<String>,
    remove_properties: Vec<String>,
    /// Only show what would change.
    dry_run: bool,
    /// Default true.
    commit: Option<bool>,
    /// A repeat with the same key applies once.
    idempotency_key: Option<String>,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_patch";

    fn run<'a>(mut self, call: &'a Call) -> Result<Outcome<'a>> {
        let replacements = self.take_replacements()?;
        let edits = Patch {
            replacements: &replacements,
            set_properties: self.set_properties.as_deref(),
            remove_properties: &self.remove_properties,
        };
        if replacements.is_empty() && !edits.edits_properties() && self.rename_tag.is_none() {
            return Err(Error::refused(
                "Nothing to patch.",
                "Pass `find` and `replace`, `patches`, `set_properties`, `remove_properties` or `rename_tag`.",
            ));
        }
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let commit = CommitMode::from_argument(self.commit);
        match self.sweep(call, &edits)? {
            Some(sweep) if self.dry_run => bulk_edit::preview(call, name, &sweep).map(Outcome::SweepPreview),
            Some(sweep) => bulk_edit::sweep(call, name, &sweep, commit).map(Outcome::Changed),
            None if self.dry_run => {
                preview(call, name, &edits).map(|(path, texts)| Outcome::PatchPreview(path, texts))
            }
            None => patch(call, name, &edits, commit).map(Outcome::Changed),
        }
    }
}

impl Arguments {
    /// The call that sets the properties in `yaml` on the note at `path`.
    pub fn set_properties(path: &str, yaml: &str) -> Self {
        Self { path: Some(path.to_owned()), set_properties: Some(yaml.to_owned()), ..Self::default() }
    }

    /// The edit to many notes that is asked for, if one is.
    fn sweep(&self, call: &Call, edits: &Patch) -> Result<Option<BulkEdit>> {
        let alone = |name: &str| {
            Error::refused(
                format!("`{name}` does not go with other edits, so nothing changed."),
                "Send them in two calls.",
            )
        };
        match &self.rename_tag {
            Some(_) if edits.edits_properties() || !edits.replacements.is_empty() => Err(alone("rename_tag")),
            Some(typed) => bulk_edit::renaming_tag(call, typed).map(Some),
            None if !self.replace_all => Ok(None),
            None if edits.edits_properties() => Err(alone("replace_all")),
            None => bulk_edit::replacing(call, edits.replacements).map(Some),
        }
    }

    fn take_replacements(&mut self) -> Result<Vec<Replacement>> {
        match (self.find.take(), self.replace.take()) {
            _ if self.patches.len() > MAX_PATCHES => Err(Error::refused(
                "There are more patches than the limit of 100 a call.",
                "Send them in several calls.",
            )),
            (Some(_), _) if !self.patches.is_empty() => {
                Err(Error::refused("Both `find` and `patches` were given.", "Put every edit in `patches`."))
            }
            (Some(find), Some(replace)) => Ok(vec![Replacement { find, replace }]),
            (Some(_), None) => Err(Error::refused(
                "`replace` is missing.",
                "Pass the new text, or \"\" to delete the match.",
            )),
            (None, Some(replace)) if !replace.is_empty() => Err(Error::refused(
                "`find` is missing or empty.",
                "Give the text to replace; to add text, use vault_write.",
            )),
            (None, _) => Ok(std::mem::take(&mut self.patches)),
        }
    }
}
