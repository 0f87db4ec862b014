//! `vault_patch`: find and replace, and properties.

use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Reach, Rewrite, check_content};
use super::tool::RunInProse;
use super::{Call, Prose, counted};
use crate::error::{Error, IfNotMeant, Result};
use crate::git::Subject;
use crate::markdown::{patch, properties};
use crate::notes::target::{self, nothing_to_change};
use crate::vault::{Address, Purpose};

const MAX_PATCHES: usize = 100;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Patch {
    project: Option<String>,
    /// context, roadmap, tasks or lessons.
    section: Option<String>,
    /// In the project, or from the vault's root. Wins over `section`.
    path: Option<String>,
    /// Text that stands once in the note; differences in whitespace are forgiven.
    find: Option<String>,
    /// Literal text; "" deletes.
    replace: Option<String>,
    /// Several edits, applied in order.
    patches: Vec<Swap>,
    /// YAML, such as "status: done". Other properties stay as they are.
    set_properties: Option<String>,
    remove_properties: Vec<String>,
    /// Default true.
    commit: Option<bool>,
    /// A repeat with the same key applies once.
    idempotency_key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Swap {
    find: String,
    replace: String,
}

impl RunInProse for Patch {
    fn run(mut self, call: &Call) -> Result<impl Prose + use<>> {
        call.workspace.config.check_writable()?;
        let swaps = self.take_swaps()?;
        let edits_properties = self.set_properties.is_some() || !self.remove_properties.is_empty();
        if swaps.is_empty() && !edits_properties {
            return Err(Error::refused(
                "Nothing to patch.",
                "Pass `find` and `replace`, `patches`, `set_properties` or `remove_properties`.",
            ));
        }
        check_content(
            swaps
                .iter()
                .flat_map(|swap| [swap.find.as_str(), &swap.replace])
                .chain(self.set_properties.as_deref()),
        )?;
        let project = call.project(self.project.as_deref())?;
        let path = call.vault()?.locate(
            Address {
                project: project.as_ref(),
                section: self.section.as_deref(),
                path: self.path.as_deref(),
            },
            Purpose::Note,
        )?;
        let work_out = |old: Option<&str>| {
            let mut text = old.ok_or_else(nothing_to_change)?.to_owned();
            for (number, swap) in (1..).zip(&swaps) {
                call.deadline.check()?;
                let which = if swaps.len() > 1 {
                    format!(" That was patch {number} of {}; none was applied.", swaps.len())
                } else {
                    String::new()
                };
                text = patch::apply(&text, &swap.find, &swap.replace)
                    .map_err(|error| Error { cause: error.cause + &which, ..error })?;
                crate::vault::write::check_size(&path, text.len())?;
            }
            let mut done = Vec::from_iter(
                (!swaps.is_empty()).then(|| format!("Applied {} to {path}.", counted(swaps.len(), "patch"))),
            );
            if edits_properties {
                let edited = properties::edit(
                    &text,
                    self.set_properties.as_deref().unwrap_or_default(),
                    &self.remove_properties,
                )?;
                done.push(if edited == text {
                    format!("The properties of {path} were already so.")
                } else {
                    format!("Updated the properties of {path}.")
                });
                text = edited;
            }
            Ok(Rewrite { text, message: Subject::Patch(path.as_str()).to_string(), reply: done.join(" ") })
        };
        let done = call.change(self.commit.unwrap_or(true), Reach::OneNote, |writer| {
            writer.rewrite(project.as_ref(), &path, work_out)
        });
        let view = call.view()?;
        done.map_err(|error| target::name_missing_note(view, error, &path, IfNotMeant::GiveWholePath))
    }
}

impl Patch {
    fn take_swaps(&mut self) -> Result<Vec<Swap>> {
        match (self.find.take(), self.replace.take()) {
            _ if self.patches.len() > MAX_PATCHES => Err(Error::refused(
                "There are more patches than the limit of 100 a call.",
                "Send them in several calls.",
            )),
            (Some(_), _) if !self.patches.is_empty() => {
                Err(Error::refused("Both `find` and `patches` were given.", "Put every edit in `patches`."))
            }
            (Some(find), Some(replace)) => Ok(vec![Swap { find, replace }]),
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
