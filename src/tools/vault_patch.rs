//! `vault_patch`: replaces text, edits properties, or renames a tag or a property.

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
    /// Replace every exact match outside link targets, in all notes under `path` (note, folder or glob), else `project`, else the vault.
    replace_all: bool,
    /// "old -> new", with its children, in the same notes and bases.
    rename_tag: Option<String>,
    /// "old -> new", likewise.
    rename_property: Option<String>,
    /// YAML, such as "status: done". Others stay. `path` may be a folder or glob.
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

    /// Patches one note, or many with `replace_all`, a rename or a folder's properties. A dry run returns a preview instead.
    fn run<'a>(mut self, call: &'a Call) -> Result<Outcome<'a>> {
        let replacements = self.take_replacements()?;
        let edits = Patch {
            replacements: &replacements,
            set_properties: self.set_properties.as_deref(),
            remove_properties: &self.remove_properties,
        };
        if replacements.is_empty()
            && !edits.edits_properties()
            && self.rename_tag.is_none()
            && self.rename_property.is_none()
        {
            return Err(Error::refused(
                "Nothing to patch.",
                "Pass `find` and `replace`, `patches`, `set_properties`, `remove_properties`, `rename_tag` or `rename_property`.",
            ));
        }
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let commit = CommitMode::from_argument(self.commit);
        match self.to_bulk_edit(call, name, &edits)? {
            Some(edit) if self.dry_run => bulk_edit::preview(call, name, &edit).map(Outcome::BulkEditPreview),
            Some(edit) => bulk_edit::apply(call, name, &edit, commit).map(Outcome::Changed),
            None if self.dry_run => {
                preview(call, name, &edits).map(|(path, texts)| Outcome::PatchPreview(path, texts))
            }
            None => patch(call, name, &edits, commit).map(Outcome::Changed),
        }
    }
}

impl Arguments {
    /// The arguments that set the properties in `yaml` on the note at `path`.
    pub fn set_properties(path: &str, yaml: &str) -> Self {
        Self { path: Some(path.to_owned()), set_properties: Some(yaml.to_owned()), ..Self::default() }
    }

    /// The edit to many notes that the arguments ask for; `None` if the call patches a single note.
    fn to_bulk_edit(&self, call: &Call, name: NoteName, edits: &Patch) -> Result<Option<BulkEdit>> {
        let combination_error = |name: &str| {
            Error::refused(
                format!("`{name}` does not go with other edits, so nothing changed."),
                "Send them in two calls.",
            )
        };
        let has_edits = edits.edits_properties() || !edits.replacements.is_empty();
        if let Some(rename) = &self.rename_property {
            if has_edits || self.rename_tag.is_some() {
                return Err(combination_error("rename_property"));
            }
            return bulk_edit::rename_property_edit(call, rename).map(Some);
        }
        if let Some(rename) = &self.rename_tag {
            if has_edits {
                return Err(combination_error("rename_tag"));
            }
            return bulk_edit::rename_tag_edit(call, rename).map(Some);
        }
        if edits.replacements.is_empty() && bulk_edit::names_many_notes(call, name)? {
            let set = edits.set_properties.unwrap_or_default();
            return bulk_edit::properties_edit(set, edits.remove_properties).map(Some);
        }
        if !self.replace_all {
            return Ok(None);
        }
        if edits.edits_properties() {
            return Err(combination_error("replace_all"));
        }
        bulk_edit::replace_all_edit(call, edits.replacements).map(Some)
    }

    /// Moves the replacements out of the arguments: the `find` and `replace` pair, or else `patches`.
    fn take_replacements(&mut self) -> Result<Vec<Replacement>> {
        if self.patches.len() > MAX_PATCHES {
            return Err(Error::refused(
                "There are more patches than the limit of 100 a call.",
                "Send them in several calls.",
            ));
        }
        match (self.find.take(), self.replace.take()) {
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
            // An empty `replace` without `find` counts as unset.
            (None, _) => Ok(std::mem::take(&mut self.patches)),
        }
    }
}
