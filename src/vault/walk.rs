//! Lists one folder's notes from the disk. A hook's process is too short-lived for the catalog, which lists the
//! whole vault.

use std::fs;

use super::ignored::{IgnoreRules, RuleFiles, is_invisible};
use super::{NotePath, Vault, is_note_name};
use crate::deadline::Deadline;
use crate::error::Result;

impl Vault {
    /// Lists the notes at any depth in `folder`, sorted by path, without private and ignored notes.
    pub fn notes_on_disk(&self, folder: &str, deadline: &Deadline) -> Result<Vec<NotePath>> {
        let ignored = IgnoreRules::new(RuleFiles::read(&self.root));
        let mut notes = Vec::new();
        let mut folders = vec![self.resolve_path(folder)?];
        while let Some(folder) = folders.pop()
            && !folder.is_private()
        {
            deadline.check()?;
            for entry in fs::read_dir(folder.absolute()).into_iter().flatten().flatten() {
                let Ok(name) = entry.file_name().into_string() else { continue };
                let Ok(kind) = entry.file_type() else { continue };
                // A line break in a name would forge lines in every reply that prints it.
                if is_invisible(&name) || name.contains(['\n', '\r']) {
                    continue;
                }
                if kind.is_dir() {
                    folders.push(folder.child(&name));
                } else if kind.is_file() && is_note_name(&name) {
                    notes.push(folder.child(&name));
                }
            }
        }
        notes.retain(|note| !self.private_rules.covers(note.as_str()) && !ignored.covers(note.as_str()));
        notes.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
        Ok(notes)
    }
}
